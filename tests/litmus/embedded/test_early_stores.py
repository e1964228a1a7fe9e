"""Early stores as a stepper's moves and as a schedule's directives."""

from dataclasses import replace

import pytest
from litmus.embedded.programs import litmus, scenario

from kconc_lab.core.errors import InputError
from kconc_lab.core.schedule import EarlyStore, OldRead, Point, Schedule, Switch
from kconc_lab.litmus import load
from kconc_lab.litmus.embedded import EmbeddedMachine, Stepper

LOAD, STORE = "r0 = READ_ONCE(*x);", "WRITE_ONCE(*y, 1);"
ANSWER = "r0 = READ_ONCE(*y); smp_mb(); WRITE_ONCE(*x, 1);"
BOTH_ONE = r"exists (0:r0=1 /\ 1:r0=1)"
machine = EmbeddedMachine()


def stepper(first, second=ANSWER, **options):
    return Stepper(litmus(first, second, ending=BOTH_ONE), **options)


def steps(stepped, *threads):
    return [stepped.step(thread) for thread in threads]


def refusal(stepped, move):
    before = (stepped.state, stepped.moves)
    with pytest.raises(InputError) as refused:
        move(stepped)
    assert (stepped.state, stepped.moves) == before
    return str(refused.value)


def test_a_store_goes_early_and_is_reached_later():
    stepped = stepper(f"{LOAD} {STORE}")
    assert str(stepped.store_early(0)) == "P0: WRITE_ONCE(*y, 1) (line 3) commits early y=1"
    state = stepped.state
    assert [(store.location, store.value) for store in state.threads[0].early] == [("y", 1)]
    assert "reads from before it" in state.history["y"][1].out_of_reach[0]
    last = steps(stepped, 1, 1, 1, 0, 0)[-1]
    assert last.early and not last.commit and stepped.outcome == {"0:r0": 1, "1:r0": 1}
    assert [stepped.state.history[name][1].time for name in "yx"] == [1, 2]


@pytest.mark.parametrize(
    ("first", "reason"),
    [
        (f"{LOAD} smp_mb(); {STORE}", "is kept in order by smp_mb() (line 3)"),
        (f"{LOAD} xchg(z, 1); {STORE}", "is kept in order by xchg(z, 1)"),
        (f"{LOAD} atomic_inc(z); smp_mb__after_atomic(); {STORE}", "by smp_mb__after_atomic()"),
        (f"{LOAD} WRITE_ONCE(*z, 1); smp_wmb(); {STORE}", "earlier access by smp_wmb()"),
        (f"{LOAD} WRITE_ONCE(*z, 1); smp_store_release(y, 1);", "is a release"),
        (f"{LOAD} xchg(y, 1);", "xchg(y, 1) (line 3) is fully ordered"),
        (f"{LOAD} if (r0) {STORE}", "WRITE_ONCE(*y, 1) (line 3) is behind a branch"),
        (f"{LOAD} if (!r0) {STORE}", "comes after a branch on READ_ONCE(*x)"),
        (f"{LOAD} WRITE_ONCE(*y, r0);", "gets its value from READ_ONCE(*x)"),
        (f"r0 = smp_load_acquire(x); {STORE}", "is kept in order by smp_load_acquire(x)"),
        (f"{LOAD} smp_store_release(y, 1);", "is a release"),
        (LOAD, "it has no such store left"),
        (f"{STORE} {LOAD}", "no load comes before"),
        (f"{LOAD} spin_lock(l); spin_lock(l); {STORE}", "it waits at spin_lock(l)"),
    ],
)
def test_a_store_that_cannot_go_early_says_why(first, reason):
    assert reason in refusal(stepper(first), lambda stepped: stepped.store_early(0, "y"))


@pytest.mark.parametrize("model", ["sc", "tso", "pso"])
def test_only_the_emulator_stores_early(model):
    stepped = stepper(f"{LOAD} {STORE}", model=model)
    assert "no store passes a load" in refusal(stepped, lambda stepped: stepped.store_early(0))


@pytest.mark.parametrize(
    ("first", "reason"),
    [
        (f"{LOAD} WRITE_ONCE(*y, 1 + (r0 & 0));", "gets its value from READ_ONCE(*x)"),
        (f"{LOAD} WRITE_ONCE(*(y + (r0 & 0)), 1);", "gets its address from READ_ONCE(*x)"),
        (f"{LOAD} if (r0 < 5) {STORE}", "comes after a branch on READ_ONCE(*x)"),
        (f"r0 = smp_load_acquire(x); {STORE}", "is kept in order by smp_load_acquire(x)"),
    ],
)
def test_a_load_that_the_store_follows_reads_only_from_before_it(first, reason):
    stepped = stepper(f"r1 = READ_ONCE(*z); {first}")
    stepped.store_early(0)
    steps(stepped, 1, 1, 1, 0)
    assert reason in refusal(stepped, lambda stepped: stepped.step(0))
    assert stepped.step(0, age=1).read == 0


def test_stores_behind_a_write_barrier_go_early_in_their_order():
    stepped = stepper(f"{LOAD} WRITE_ONCE(*z, 1); smp_wmb(); {STORE}")
    assert [stepped.store_early(0).location for _ in range(2)] == ["z", "y"]


def test_an_update_goes_early_but_an_unlock_passes_no_load():
    stepped = stepper(f"spin_lock(l); {LOAD} atomic_inc(y); spin_unlock(l);", "atomic_inc(y);")
    stepped.step(0)
    assert str(stepped.store_early(0, "y")).endswith("commits early y=1")
    assert "is a release" in refusal(stepped, lambda stepped: stepped.store_early(0, "l"))
    assert (stepped.step(1).written, steps(stepped, 0, 0)[-1].read) == (2, 0)


def test_nobody_takes_a_lock_that_an_early_store_is_inside():
    stepped = stepper(f"{LOAD} spin_lock(l); {STORE} spin_unlock(l);", "spin_lock(l);")
    stepped.store_early(0, "y")
    assert "P0 has made WRITE_ONCE(*y, 1) (line 3) early" in stepped.state.threads[1].waiting
    steps(stepped, 0, 0, 0, 0, 1)
    assert stepped.outcome


def test_two_threads_do_not_both_store_early_inside_one_lock():
    inside = "r0 = READ_ONCE(*i); spin_lock(l); WRITE_ONCE(*{}, 1); spin_unlock(l);"
    stepped = stepper(inside.format("x"), inside.format("y"))
    stepped.store_early(0, "x")
    assert "not both" in refusal(stepped, lambda stepped: stepped.store_early(1, "y"))


@pytest.mark.parametrize(("second", "offered"), [(ANSWER, True), ("r0 = READ_ONCE(*y);", False)])
def test_a_store_passes_a_cmpxchg_if_another_thread_can_make_that_fail(second, offered):
    stepped = stepper(f"r0 = cmpxchg(x, 0, 5); {STORE}", second)
    assert any(move.early for move in stepped.moves) == offered
    if offered:
        stepped.store_early(0)
        assert "kept in order by cmpxchg" in stepped.state.threads[0].waiting
        steps(stepped, 1, 1, 1, 0, 0)
        assert stepped.outcome == {"0:r0": 1, "1:r0": 1}


def test_a_route_reorders_no_more_than_it_must():
    stepped = Stepper(load("LB"))
    stepped.go_to()
    assert sum(move.commit and move.early for move in stepped.taken) == 1
    stepped.go_to("0:r0=1; 1:r0=0;")
    assert not any(move.early or move.hold or move.age for move in stepped.taken)


def early_run(first, site, value=1, second=ANSWER, **fields):
    """P1 runs first, and P0's store at this site is made just before P1's first access."""
    racing = scenario(first, second, ending=BOTH_ONE)
    before = machine.run(racing, Schedule(order=[1])).point(0)
    early = EarlyStore(Point(0, site), before, value, **{"size": 8} | fields)
    return machine.run(racing, Schedule(order=[1], early_stores=[early]))


def test_a_trace_has_the_commit_before_the_store_and_loads_name_the_store():
    run = early_run(f"{LOAD} {STORE}", 2)
    assert run.report and not run.void and run.missed == ()
    commit, store = run.events[run.events.early].itertuples()
    assert (commit.Index, commit.kind, commit.thread, commit.value) == (0, "commit", 0, 1)
    assert store.kind == "store" and commit.store == run.events.store[1] == store.Index


@pytest.mark.parametrize(
    ("first", "site", "value"),
    [
        (f"{LOAD} {STORE}", 2, 7),
        (f"{LOAD} WRITE_ONCE(*z, 1);", 2, 1),
        (f"{LOAD} smp_mb(); {STORE}", 3, 1),
        (f"{LOAD} WRITE_ONCE(*y, r0);", 2, 1),
        (f"{LOAD} if (r0) {STORE}", 2, 1),
        (f"{LOAD} if (!r0) {STORE}", 2, 1),
        (f"{LOAD} r1 = READ_ONCE(**p); {STORE}", 4, 1),
        (f"{LOAD} xchg(y, 1);", 2, 1),
        (f"{LOAD} smp_rmb(); xchg_relaxed(z, 1); smp_wmb(); {STORE}", 5, 1),
        (f"{LOAD} smp_rmb(); cmpxchg(z, 5, 1); WRITE_ONCE(*z, 1); smp_wmb(); {STORE}", 6, 1),
    ],
)
def test_a_run_that_does_not_make_the_store_is_void(first, site, value):
    run = early_run(first, site, value)
    assert run.void and run.report is None and run.missed == run.schedule.early_stores
    with pytest.raises(InputError, match="is void"):
        machine.replay(run.scenario, run.schedule)


@pytest.mark.parametrize("fields", [{"offset": 4}, {"size": 4}, {"base": Point(0, 1)}])
def test_a_store_that_cannot_be_made_is_only_missed(fields):
    run = early_run(f"{LOAD} {STORE}", 2, **fields)
    assert not run.void and run.missed == run.schedule.early_stores


def test_an_offset_and_a_base_lead_to_other_locations():
    racing = scenario(
        f"{LOAD} WRITE_ONCE(*p, y);", "r1 = READ_ONCE(*q); r0 = READ_ONCE(*p);", initial="q = x;"
    )
    address = machine.run(racing).events.address
    distance = int(machine.run(racing).events.value[1]) - int(address[0])
    early = EarlyStore(Point(0, 2), Point(1, 4), distance, 8, base=Point(1, 3))
    replayed = machine.replay(racing, Schedule(order=[1], early_stores=[early]))
    assert replayed.state.threads[1].registers["r0"] == "y"
    sooner = EarlyStore(
        Point(0, 2), Point(1, 3), int(address[0]) + distance, 8, int(address[1]) - int(address[4])
    )
    assert machine.run(racing, Schedule(order=[1], early_stores=[sooner])).missed == ()


@pytest.mark.parametrize(("extra", "void"), [("", False), ("r1 = READ_ONCE(*z);", True)])
def test_a_store_on_the_way_goes_early_by_itself_if_nobody_touches_it(extra, void):
    run = early_run(f"{LOAD} WRITE_ONCE(*z, 1); smp_wmb(); {STORE}", 4, second=ANSWER + extra)
    assert run.void == void and bool(run.report) != void
    if not void:
        replayed = machine.replay(run.scenario, run.schedule)
        assert [move.location for move in replayed.taken[:2] if move.early] == ["z", "y"]
        while replayed.taken:
            assert replayed.undo() in replayed.moves


def test_a_run_that_copies_the_load_on_the_way_opens_in_a_stepper():
    run = early_run(f"{LOAD} *z = r0; {STORE}", 3)
    assert machine.replay(run.scenario, run.schedule).outcome == {"0:r0": 1, "1:r0": 1}


def test_a_schedule_makes_an_unlock_early():
    racing = scenario(
        f"spin_lock(l); {LOAD} spin_unlock(l);",
        "spin_lock(l); WRITE_ONCE(*x, 1);",
        ending="exists (0:r0=1)",
    )
    early = EarlyStore(Point(0, 3), Point(1, 4), 0, 8)
    schedule = Schedule(switches=[Switch(Point(0, 2), 1)], early_stores=[early])
    assert machine.run(racing, schedule).void
    weakened = replace(schedule, old_reads=[OldRead(Point(0, 2))])
    assert not machine.run(racing, weakened).void
