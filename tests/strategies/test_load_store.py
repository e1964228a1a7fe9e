"""Load-store reordering in the guest, as drivers would have it. Each bug has a silent twin."""

import pytest
from support import module, point

from kconc_lab import EarlyStore, Finding, Schedule, hunt, replay

pytestmark = pytest.mark.live

BUGS = {
    "a ring's tail": """
        static int slots[4];
        static unsigned int tail;
        void setup(void) { slots[0] = 1; tail = 0; }
        void thread0(void) {
            unsigned int at = READ_ONCE(tail);
            int item = READ_ONCE(slots[at % 4]);
            KCONC_ASSERT(item > 0 && item != 2);
            PUBLISH(tail, at + 1);
        }
        void thread1(void) { if (smp_load_acquire(&tail)) WRITE_ONCE(slots[0], 2); }
    """,
    "a reference count": """
        static struct buffer { atomic_t users; int length; } *buffer;
        int total;
        void setup(void) {
            buffer = kzalloc(sizeof(*buffer), GFP_KERNEL);
            atomic_set(&buffer->users, 2);
        }
        void thread0(void) {
            struct buffer *own = buffer;
            total = READ_ONCE(own->length);
        #ifdef FIXED
            smp_mb__before_atomic();
        #endif
            atomic_dec(&own->users);
        }
        void thread1(void) { if (atomic_dec_and_test(&buffer->users)) kfree(buffer); }
    """,
    "a lock bit": """
        static unsigned long flags;
        static int owner, seen[2];
        static void section(int id) {
            if (test_and_set_bit_lock(3, &flags))
                return;
            WRITE_ONCE(owner, id);
            smp_wmb();
            seen[id] = READ_ONCE(owner);
            smp_wmb();
        #ifdef FIXED
            clear_bit_unlock(3, &flags);
        #else
            clear_bit(3, &flags);
        #endif
        }
        void setup(void) { flags = 0; seen[0] = 0; seen[1] = 1; }
        void thread0(void) { section(0); }
        void thread1(void) { section(1); }
        void check(void) { KCONC_ASSERT(seen[0] == 0 && seen[1] == 1); }
    """,
    "a pointer given back to a pool": """
        static struct request { long pad[3], status; } *current_one, *spare;
        static noinline long status_of(struct request *r) { return READ_ONCE(r->status); }
        void setup(void) { current_one = kzalloc(sizeof(*spare), GFP_KERNEL); spare = NULL; }
        void thread0(void) {
            struct request *r = READ_ONCE(current_one);
            long status = status_of(r);
            PUBLISH(spare, r);
            KCONC_ASSERT(!status);
        }
        void thread1(void) {
            struct request *r = xchg(&spare, NULL);
            if (r)
                r->status = -EINPROGRESS;
        }
        void teardown(void) { kfree(current_one); }
    """,
    "an exchange": """
        static int data, done;
        void setup(void) { data = done = 0; }
        void thread0(void) {
            int got = READ_ONCE(data);
        #ifdef FIXED
            int was = xchg_release(&done, 1);
        #else
            int was = xchg_acquire(&done, 1);
        #endif
            KCONC_ASSERT(!got || was);
        }
        void thread1(void) { if (READ_ONCE(done)) WRITE_ONCE(data, 1); }
    """,
}
PUBLISH = """
    #ifdef FIXED
    #define PUBLISH(variable, value) smp_store_release(&(variable), value)
    #else
    #define PUBLISH WRITE_ONCE
    #endif
"""
ORDERED = {
    "a branch in a callee": "if (is_set(&x)) WRITE_ONCE(y, 1);",
    "a branch on a truth value": "bool ok = READ_ONCE(x) < 2 && yes(); if (ok) put(&y);",
    "a switch": "switch (READ_ONCE(x)) { case 0: case 1: put(&y); break; case 7: yes(); }",
    "an indirect call": "calls[READ_ONCE(x)](&y);",
    "a value that is kept in memory": "kept = READ_ONCE(x); yes(); WRITE_ONCE(y, kept | 1);",
    "a cmpxchg that failed on the way": "kept = READ_ONCE(x); smp_rmb(); cmpxchg(&z, 5, 1); "
    "WRITE_ONCE(z, 1); smp_wmb(); WRITE_ONCE(y, 1);",
    "an unlock and a lock": "spin_lock(&a); kept = x; spin_unlock(&a); spin_lock(&b); y = 1; "
    "spin_unlock(&b);",
}


@pytest.mark.parametrize("name", BUGS)
def test_a_store_that_passes_a_load_is_found_and_replays(guest, name, tmp_path):
    result = hunt(guest, module(PUBLISH + BUGS[name]), save=tmp_path / "found.json")
    assert result.finding.kind == "reordering"
    assert result.finding.schedule.early_stores
    assert replay(guest, Finding.load(tmp_path / "found.json"), times=2).reproduced == 2


def test_a_late_load_of_freed_memory_is_reported_where_it_is(guest):
    report = hunt(guest, module(BUGS["a reference count"])).finding.report
    assert "slab-use-after-free" in report.title
    assert "Read of size 4" in report.text


@pytest.mark.parametrize("name", BUGS)
def test_its_twin_is_silent_after_a_complete_search(guest, name):
    result = hunt(guest, module(PUBLISH + BUGS[name], ("FIXED",)))
    assert not result.found
    assert result.complete


def test_the_early_store_itself_may_be_to_memory_that_is_then_freed(guest):
    source = BUGS["a reference count"].replace("own->length", "elsewhere")
    source = source.replace("int total;", "int total, elsewhere;")
    source = source.replace("kfree(buffer);", "{ elsewhere = 1; kfree(buffer); }")
    result = hunt(guest, module(source))
    assert not result.found
    assert result.complete


@pytest.mark.parametrize("name", ORDERED)
def test_a_run_is_void_if_the_store_depends_on_the_load(guest, name):
    scenario = module(f"""
        int x, y, z, kept;
        static DEFINE_SPINLOCK(a);
        static DEFINE_SPINLOCK(b);
        noinline bool yes(void) {{ barrier(); return kept < 9; }}
        noinline bool is_set(int *p) {{ if (READ_ONCE(*p) < 2) return yes(); return false; }}
        noinline void put(int *p) {{ WRITE_ONCE(*p, 1); }}
        void (*calls[2])(int *) = {{ put, put }};
        void setup(void) {{ x = y = kept = 0; }}
        void thread0(void) {{ {ORDERED[name]} }}
        void thread1(void) {{ if (READ_ONCE(y)) WRITE_ONCE(x, 1); }}
    """)
    serial = guest.run(scenario)
    store = serial.point(serial.events.query("thread == 0 and kind == 'store'").index[-1])
    early = EarlyStore(store, point(serial, thread=1, kind="load"), 1, 4)
    run = guest.run(scenario, Schedule(order=(1, 0), early_stores=[early]))
    assert run.void
    assert run.missed == (early,)
    assert "a barrier or a dependency" in run.deviations()[0]


def test_the_hypervisor_engine_makes_early_stores_too(guest, monkeypatch):
    finding = hunt(guest, module(PUBLISH + BUGS["a ring's tail"])).finding
    monkeypatch.setattr(guest, "engine", "hypervisor")
    assert replay(guest, finding).reproduced
