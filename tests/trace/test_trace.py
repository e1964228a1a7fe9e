"""The native analyses, against the plainest way to say the same."""

import itertools
import random

import networkx as nx
import pytest
from segment_reference import event, run_of

from kconc_lab.native._trace import lib
from kconc_lab.trace.execution import Execution
from kconc_lab.trace.locks import Held, exclude
from kconc_lab.trace.trace import Trace


def random_accesses(seed):
    chance = random.Random(seed)
    draw = chance.choice
    return [
        event(draw([0, 1, 2]), draw(["load", "store", "update"]), 1 + n % 5, *draw(PLACES))
        for n in range(chance.randrange(40))
    ]


PLACES = [(64, 4), (68, 4), (64, 8), (66, 1), (60, 16), (128, 8), (136, 8)]


@pytest.mark.parametrize("seed", range(20))
def test_rivals_are_each_other_threads_first_and_last_conflict(seed):
    run = run_of(random_accesses(seed), threads=3)
    trace = Trace.of(run)
    events = trace.events(range(len(run.columns)))
    for one in events:
        met = [e for e in events if e.thread != one.thread and e.overlaps(one)]
        met = [other for other in met if one.writes or other.writes]
        by_thread = {e.thread: [o for o in met if o.thread == e.thread] for e in met}
        assert trace.rivals(one) == {t: (own[0], own[-1]) for t, own in by_thread.items()}
        assert one.contested == bool(met)


@pytest.mark.parametrize("seed", range(20))
def test_happens_before_orders_each_conflict_as_it_ran(seed):
    run = run_of(random_accesses(seed), threads=3)
    execution, events = Execution(run), Trace.of(run).events(range(len(run.columns)))
    order = nx.DiGraph([*execution.edges.tolist(), *execution.program_order().tolist()])
    assert not execution.has_cycle()
    for one, other in itertools.combinations(events, 2):
        if one.thread != other.thread and one.overlaps(other) and (one.writes or other.writes):
            assert nx.has_path(order, one.index, other.index)


def test_locks_may_be_dropped_in_any_order():
    calls = [("lock", 8), ("lock", 16), ("unlock", 8), ("load", 64), ("unlock", 16), ("load", 64)]
    run = run_of([event(0, kind, 1, address, size=0) for kind, address in calls])
    held = [sorted(lock for lock, _ in Trace.of(run).locks(row)) for row in range(len(calls))]
    assert held == [[8], [8, 16], [16], [16], [], []]
    assert Trace.of(run).locksets.partner.tolist() == [2, 4, 0, -1, 1, -1]


def test_a_failed_trylock_holds_nothing():
    run = run_of([event(0, "lock", 1, 8, 0, lib.KCONC_EVENT_FAILED), event(0, "load", 2, 64)])
    assert not Trace.of(run).locks(1)


@pytest.mark.parametrize(("one", "other"), list(itertools.product([False, True], repeat=2)))
def test_only_two_readers_share_a_lock(one, other):
    assert exclude({Held(8, one)}, {Held(8, other)}) == (not (one and other))
    assert not exclude({Held(8, one)}, {Held(16, other)})


def test_a_free_conflicts_with_all_that_it_frees():
    uses = [event(0, "load", 1, address) for address in (60, 64, 124, 128)]
    run = run_of([*uses, event(1, "free", 2, 64, 64), event(1, "free", 2, 128, 0)])
    assert (Trace.of(run).conflicts.meets != 0).tolist() == [False, True, True, False, True, False]
