"""Early stores, held unlocks and updates that fail, in the live stepper."""

import pytest
from support import module

from kconc_lab import (
    Finding,
    InputError,
    Schedule,
    delay_store_at,
    read_old_value_at,
    replay,
    step,
    store_early_at,
    switch_at,
)

pytestmark = pytest.mark.live


def load_buffering(first):
    """thread0 is `first`, on line 5. It fails if each thread reads the other's store."""
    return module(f"""
        static int x, y, z, a, b;
        void setup(void) {{ x = y = z = a = b = 0; }}
        void thread0(void) {{
            {first}
        }}
        void thread1(void) {{
            b = smp_load_acquire(&y);
            WRITE_ONCE(x, 1);
            WRITE_ONCE(z, 1);
        }}
        void check(void) {{ KCONC_ASSERT(!(a && b)); }}
    """)


LB = load_buffering("int r = READ_ONCE(x); WRITE_ONCE(y, 1); a = r;")


def offered(stepper):
    return [(move.thread, move.location) for move in stepper.moves if move.commit and move.early]


def early(stepper, thread):
    return [(store.location, store.value) for store in stepper.state.threads[thread].early]


def run_out(stepper, thread):
    while stepper.state.threads[thread].next:
        stepper.step(thread)


def followed(guest, finding):
    stepper = step(guest, finding)
    while not stepper.is_over:
        assert stepper.is_on_route
        stepper.follow()
    assert stepper.run.report.title == finding.title
    return stepper.taken


def test_a_store_passes_a_load_and_the_run_is_saved_replayed_and_followed(guest, tmp_path):
    stepper = step(guest, LB)
    assert offered(stepper) == [(0, "y")]
    assert str(stepper.take(stepper.moves[-1])).endswith("commits early y=1")
    assert early(stepper, 0) == [("y", 1)] and stepper.read("y") == 1 and not offered(stepper)
    assert "its own early store" in stepper.state.history["y"][-1].out_of_reach[0]
    assert len(stepper.run.schedule.early_stores) == 1
    run_out(stepper, 1)
    assert stepper.step(0).read == 1
    assert [(move.early, move.hold) for move in stepper.moves] == [(True, False)]
    with pytest.raises(InputError, match="has been made early"):
        stepper.step(0, hold=True)
    assert str(stepper.step(0)).endswith("has already stored y=1")
    assert not early(stepper, 0)
    run = stepper.finish()
    assert "KCONC_ASSERT" in run.report.title and not run.void

    Finding.of(run, "reordering").save(tmp_path / "lb.json")
    finding = Finding.load(tmp_path / "lb.json")
    assert replay(guest, finding, times=2).reproduced == 2
    assert [move.commit for move in followed(guest, finding) if move.early] == [True, False]

    stepper.reset()
    assert not early(stepper, 0) and stepper.read("y") == 0


@pytest.mark.parametrize(
    ("first", "reason"),
    [
        ("a = READ_ONCE(x); smp_mb(); WRITE_ONCE(y, 1);", "is a full barrier"),
        ("a = smp_load_acquire(&x); WRITE_ONCE(y, 1);", "is an acquire"),
        ("a = READ_ONCE(x); smp_store_release(&y, 1);", "it is a release"),
        ("WRITE_ONCE(y, READ_ONCE(x) + 1);", "its value depends on the load of x"),
        ("if (READ_ONCE(x) != 7) WRITE_ONCE(y, 1);", "a branch"),
        ("a = READ_ONCE(y); WRITE_ONCE(y, 1);", "reads the same location"),
        ("WRITE_ONCE(x, 2); WRITE_ONCE(y, 1);", "no load comes before it"),
        ("a = READ_ONCE(x);", "no store to y ahead"),
    ],
)
def test_a_store_that_is_ordered_is_not_offered_and_says_why(guest, first, reason):
    stepper = step(guest, load_buffering(first))
    assert not offered(stepper)
    with pytest.raises(InputError, match=reason):
        stepper.store_early(0, "y")
    assert not stepper.taken and stepper.read("y") == 0


def test_a_store_behind_a_write_barrier_waits_for_a_held_one(guest):
    stepper = step(
        guest, load_buffering("WRITE_ONCE(z, 2); smp_wmb(); READ_ONCE(x); WRITE_ONCE(y, 1);")
    )
    stepper.step(0, hold=True)
    stepper.step(0)
    with pytest.raises(InputError, match="void"):
        stepper.store_early(0)
    assert len(stepper.taken) == 2 and not early(stepper, 0)
    stepper.commit(0)
    assert stepper.store_early(0).location == "y"


@pytest.mark.parametrize(
    ("rest", "reason"),
    [
        ("smp_load_acquire(&z); WRITE_ONCE(y, 1);", "would keep it after an access"),
        ("WRITE_ONCE(y, READ_ONCE(z) + 1);", "would store 2 there, not 1"),
        ("if (!READ_ONCE(z)) WRITE_ONCE(y, 1);", "end without making that store"),
    ],
)
def test_a_move_that_would_break_an_early_store_is_refused(guest, rest, reason):
    stepper = step(guest, load_buffering(f"a = READ_ONCE(x); {rest}"))
    stepper.store_early(0, "y")
    run_out(stepper, 1)
    stepper.step(0)
    stepper.step(0)
    taken = stepper.taken
    with pytest.raises(InputError, match=f"void.*{reason}"):
        stepper.step(0)
    with pytest.raises(InputError, match="void"):
        stepper.finish()
    assert stepper.taken == taken and not stepper.is_over
    # The load of z can come before the store all the same, and the load of x after both.
    assert stepper.step(0, age=1).read == 0
    assert "KCONC_ASSERT" in stepper.finish().report.title


def test_a_store_on_a_path_that_only_a_race_takes_can_be_early(guest):
    stepper = step(
        guest,
        module("""
            static int busy, x, y, a, b;
            void setup(void) { busy = x = y = a = b = 0; }
            void thread0(void) {
                if (READ_ONCE(busy)) {
                    a = READ_ONCE(x);
                    WRITE_ONCE(y, 1);
                }
            }
            void thread1(void) {
                WRITE_ONCE(busy, 1);
                b = smp_load_acquire(&y);
                WRITE_ONCE(x, 1);
                WRITE_ONCE(busy, 0);
            }
            void check(void) { KCONC_ASSERT(!(a && b)); }
        """),
    )
    stepper.step(1)
    stepper.step(0)
    assert stepper.store_early(0).location == "y"
    run_out(stepper, 1)
    run = stepper.finish()
    assert replay(guest, Finding.of(run, "reordering")).reproduced == 1


RECYCLED = module("""
    struct item { int value; };
    static struct pool { struct item *free; } *pool;
    static struct item *item;
    void setup(void) {
        pool = kzalloc(sizeof(*pool), GFP_KERNEL);
        item = kzalloc(sizeof(*item), GFP_KERNEL);
    }
    void thread0(void) {
        struct pool *to = READ_ONCE(pool);
        struct item *mine = READ_ONCE(item);
        int value = READ_ONCE(mine->value);
        WRITE_ONCE(to->free, mine);
        KCONC_ASSERT(!value);
    }
    void thread1(void) {
        struct item *reused = smp_load_acquire(&pool->free);
        if (reused)
            WRITE_ONCE(reused->value, 1);
    }
""")


def test_an_early_store_of_a_heap_pointer_replays_on_another_heap(guest):
    stepper = step(guest, RECYCLED)
    stepper.step(0)
    stepper.step(0)
    assert stepper.store_early(0).location == "pool.free"
    run_out(stepper, 1)
    run = stepper.finish()
    assert run.report
    # Nothing is freed, so each run has other objects.
    serial = guest.run(RECYCLED)
    assert guest.run(RECYCLED, run.schedule).report
    followed(guest, Finding.of(run, "reordering"))

    by_hand = switch_at(serial, "test.c:12", to=1)
    by_hand += store_early_at(serial, "test.c:13", before="test.c:17")
    guest.run(RECYCLED)
    guest.run(RECYCLED)
    assert guest.run(RECYCLED, by_hand).report


def test_an_unlock_is_held_until_it_commits(guest):
    scenario = module("""
        static DEFINE_SPINLOCK(lock);
        static int done;
        void setup(void) { done = 0; }
        void thread0(void) {
            spin_lock(&lock);
            spin_unlock(&lock);
            WRITE_ONCE(done, 1);
        }
        void thread1(void) {
            if (smp_load_acquire(&done))
                KCONC_ASSERT(!spin_is_locked(&lock));
        }
    """)
    stepper = step(guest, scenario)
    stepper.step(0)
    assert stepper.step(0, hold=True).hold
    stepper.step(0)
    assert [(at.location, at.value) for at in stepper.state.threads[0].buffer] == [
        ("lock", "unlocked")
    ]
    stepper.step(1)
    stepper.step(1)
    assert replay(guest, Finding.of(stepper.run, "reordering")).reproduced == 1
    stepper.undo()
    stepper.commit(0, "lock")
    assert not stepper.finish().report

    serial = guest.run(scenario)
    plan = delay_store_at(serial, "test.c:7") + switch_at(serial, "test.c:8", to=1, after=True)
    taken = followed(guest, Finding.of(guest.run(scenario, plan), "reordering"))
    assert [move.statement.site.kind for move in taken if move.hold] == ["unlock"]


def test_a_cmpxchg_reads_an_old_version_only_if_it_then_fails(guest):
    scenario = module("""
        static int state, flag;
        void setup(void) { state = flag = 0; }
        void thread0(void) {
            WRITE_ONCE(state, 2);
            WRITE_ONCE(state, 1);
            WRITE_ONCE(state, 2);
            smp_store_release(&flag, 1);
        }
        void thread1(void) {
            if (READ_ONCE(flag))
                KCONC_ASSERT(cmpxchg(&state, 2, 3) == 2);
        }
    """)
    stepper = step(guest, scenario)
    run_out(stepper, 0)
    stepper.step(1)
    steps = [(move.age, move.read, move.written) for move in stepper.moves]
    assert steps == [(0, 2, "?"), (1, 1, None), (3, 0, None)]
    with pytest.raises(InputError, match="an update that writes reads only the newest"):
        stepper.step(1, age=2)
    assert stepper.step(1, age=1).read == 1
    assert replay(guest, Finding.of(stepper.run, "reordering")).reproduced == 1

    plan = Schedule() + read_old_value_at(guest.run(scenario), "test.c:12", age=3)
    assert followed(guest, Finding.of(guest.run(scenario, plan), "reordering"))[-1].read == 0
