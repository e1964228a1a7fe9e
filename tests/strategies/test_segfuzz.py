"""The strategies that search interleavings, on the embedded machine and in a guest."""

from dataclasses import replace

import pytest
from support import ROOT, kconc_json, litmus, module

from kconc_lab import hunt
from kconc_lab.litmus.embedded import EmbeddedMachine
from kconc_lab.strategies.default import Combined

READ_TWICE = ROOT / "examples/read_twice.c"
INCREMENT = "r0 = READ_ONCE(*x); WRITE_ONCE(*x, r0 + 1);"
LOCKED_INCREMENT = f"spin_lock(l); {INCREMENT} spin_unlock(l);"
# Each store must fall between two loads: seven accesses in one order.
STAIRS = litmus(
    "WRITE_ONCE(*x, 1); WRITE_ONCE(*x, 2); WRITE_ONCE(*x, 3); WRITE_ONCE(*x, 4);",
    "r0 = READ_ONCE(*x); r1 = READ_ONCE(*x); r2 = READ_ONCE(*x); r3 = READ_ONCE(*x);",
    exists="1:r0=0 /\\ 1:r1=1 /\\ 1:r2=2 /\\ 1:r3=3",
)
UNEVEN_STAIRS = replace(
    STAIRS, source=STAIRS.source.replace("1:r2=2 /\\ 1:r3=3", "1:r2=3 /\\ 1:r3=4")
)


@pytest.mark.parametrize("strategy", ["segfuzz", "default"])
@pytest.mark.parametrize("threads", [2, 3, 4])
def test_a_lost_update_is_found_and_a_lock_cures_it(threads, strategy):
    lost = f"x={threads - 1}"
    racy = hunt(EmbeddedMachine(), litmus(*[INCREMENT] * threads, exists=lost), strategy=strategy)
    assert racy.finding.kind == "interleaving"
    cured = litmus(*[LOCKED_INCREMENT] * threads, exists=lost)
    locked = hunt(EmbeddedMachine(), cured, strategy=strategy)
    assert locked.exhausted
    assert not locked.found
    assert locked.complete == (strategy == "default")
    assert locked.complete or "orders that take more than four accesses" in repr(locked)


def test_only_default_finds_both_kinds():
    passing = litmus(
        "WRITE_ONCE(*x, 1); WRITE_ONCE(*y, 1);",
        "r0 = READ_ONCE(*y); r1 = READ_ONCE(*x);",
        exists="1:r0=1 /\\ 1:r1=0",
    )
    assert not hunt(EmbeddedMachine(), passing, strategy="segfuzz").found
    assert hunt(EmbeddedMachine(), passing).finding.kind == "reordering"


def test_default_spends_the_runs_that_it_is_given_after_exhaustion():
    silent = litmus(LOCKED_INCREMENT, LOCKED_INCREMENT, exists="x=1")
    assert hunt(EmbeddedMachine(), silent).runs < 50
    assert hunt(EmbeddedMachine(), silent, strategy="segfuzz", runs=50).runs < 50
    deeper = hunt(EmbeddedMachine(), silent, runs=50)
    assert (deeper.runs, deeper.exhausted, deeper.found) == (50, True, False)


def test_default_reaches_orders_that_no_segment_holds():
    assert not hunt(EmbeddedMachine(), STAIRS, strategy="segfuzz").found
    assert hunt(EmbeddedMachine(), STAIRS).found
    assert hunt(EmbeddedMachine(), UNEVEN_STAIRS).found


def test_what_is_left_of_a_budget_goes_to_random_schedules(monkeypatch):
    monkeypatch.setattr(Combined, "_limits", (0, 0))
    assert not hunt(EmbeddedMachine(), UNEVEN_STAIRS).found
    assert hunt(EmbeddedMachine(), UNEVEN_STAIRS, runs=2000).found


@pytest.mark.live
@pytest.mark.parametrize(("defines", "status"), [([], 1), (["-D", "FIXED"], 0)])
def test_reading_twice_is_an_interleaving(guest, defines, status):
    ended, answer = kconc_json("hunt", READ_TWICE, *defines, "--guest", guest.name)
    assert ended == status
    assert answer["kind"] == "interleaving" if status else answer["exhausted"]


@pytest.mark.live
@pytest.mark.parametrize("is_fixed", [False, True])
def test_a_late_round_of_a_loop_can_be_split(guest, is_fixed):
    source = """
        static int round, copy;
        void setup(void) { round = copy = 0; }
        void thread0(void) {
            for (int n = 1; n <= 8; n++) {
                WRITE_ONCE(FIRST, n);
                WRITE_ONCE(SECOND, n);
            }
        }
        void thread1(void) {
            if (READ_ONCE(round) == 6)
                KCONC_ASSERT(READ_ONCE(copy) >= 6);
        }
    """
    names = ("copy", "round") if is_fixed else ("round", "copy")
    scenario = module(source, [f"FIRST={names[0]}", f"SECOND={names[1]}"])
    assert hunt(guest, scenario, strategy="segfuzz").found != is_fixed


@pytest.mark.live
@pytest.mark.parametrize(("inner", "outer", "found"), [("a", "b", True), ("b", "a", False)])
def test_a_deadlock_is_a_finding_and_waiting_for_a_parked_thread_is_not(guest, inner, outer, found):
    # Lockdep does not watch semaphores, so only the right interleaving shows this.
    scenario = module(f"""
        #include <linux/semaphore.h>
        static struct semaphore a, b;
        static int count;
        static void both(struct semaphore *outer, struct semaphore *inner) {{
            down(outer); WRITE_ONCE(count, READ_ONCE(count) + 1);
            down(inner); up(inner); up(outer);
        }}
        void setup(void) {{ sema_init(&a, 1); sema_init(&b, 1); count = 0; }}
        void thread0(void) {{ both(&a, &b); }}
        void thread1(void) {{ both(&{outer}, &{inner}); }}
    """)
    assert hunt(guest, scenario, strategy="segfuzz").found == found
