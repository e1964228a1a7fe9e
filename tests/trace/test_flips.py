import itertools
import pickle

import pytest
from support import litmus

from kconc_lab import Forbidden, InputError, RunGraph, Schedule
from kconc_lab.litmus.embedded import EmbeddedMachine

MACHINE = EmbeddedMachine()
# CVE-2017-17712 in outline: A reads a flag twice and writes other data, and B writes both.
WORKED_EXAMPLE = litmus(
    "r0 = READ_ONCE(*x); r1 = READ_ONCE(*x); WRITE_ONCE(*y, 1);",
    "WRITE_ONCE(*x, 1); WRITE_ONCE(*y, 2);",
    exists="0:r0=0 /\\ 0:r1=1",
)
NAMES = ["B1", "B2", "A2", "A4", "A6"]


def shown_by(graph, schedule):
    run = MACHINE.run(graph.run.scenario, schedule)
    assert run.deviations() == []
    return RunGraph(run).segments().hashes


def test_the_worked_example():
    graph = RunGraph(MACHINE.run(WORKED_EXAMPLE, Schedule(order=[1, 0])))
    name = dict(zip(graph.vertices, NAMES, strict=True))
    assert [{name[vertex] for vertex in segment.vertices} for segment in graph.segments()] == [
        {"B1", "A2", "A4"},
        {"B1", "A2", "A6", "B2"},
        {"B1", "A4", "A6", "B2"},
    ]

    first = graph.segments()[0]
    to_a2, to_a4 = first.edges
    assert first.mutants() == [first.mutant(to_a2), first.mutant(to_a2, to_a4)]
    assert MACHINE.run(WORKED_EXAMPLE, first.flip(to_a2)).report
    assert not MACHINE.run(WORKED_EXAMPLE, first.flip(to_a2, to_a4)).report
    with pytest.raises(Forbidden, match="cycle") as refusal:
        first.flip(to_a4)
    assert [name[vertex] for vertex in refusal.value.cycle] == ["A2", "A4", "B1"]
    assert pickle.loads(pickle.dumps(refusal.value)).cycle == refusal.value.cycle


def test_a_flip_in_the_whole_graph_takes_along_the_edges_that_it_must():
    graph = RunGraph(MACHINE.run(WORKED_EXAMPLE, Schedule(order=[1, 0])))
    run = MACHINE.run(WORKED_EXAMPLE, graph.flip(graph.edges[1]))
    assert [edge.first.thread for edge in RunGraph(run).edges] == [0, 0, 1]


LOCKED = "spin_lock(m); spin_unlock(m); spin_lock(l); {}; spin_unlock(l);"
SCENARIOS = {
    "worked": WORKED_EXAMPLE,
    "locks": litmus(
        LOCKED.format("r0 = READ_ONCE(*x); r1 = READ_ONCE(*y)") + " WRITE_ONCE(*z, 1);",
        "r0 = READ_ONCE(*z); " + LOCKED.format("WRITE_ONCE(*x, 1); WRITE_ONCE(*y, 1)"),
    ),
    "four threads": litmus(
        "WRITE_ONCE(*x, 1); r0 = READ_ONCE(*z);",
        "r0 = READ_ONCE(*x); WRITE_ONCE(*y, 1);",
        "r0 = READ_ONCE(*y); WRITE_ONCE(*z, 1);",
        "WRITE_ONCE(*y, 2); r0 = READ_ONCE(*x);",
    ),
}


@pytest.mark.parametrize("name", SCENARIOS)
def test_the_schedule_of_every_mutant_gives_that_mutant(name):
    graph = RunGraph(MACHINE.run(SCENARIOS[name]))
    mutants = [mutant for segment in graph.segments() for mutant in segment.mutants()]
    assert len(mutants) > 5
    for mutant in mutants:
        assert mutant.hash in shown_by(graph, mutant.flip())


@pytest.mark.parametrize("name", SCENARIOS)
def test_recomposition_runs_many_mutants_at_once_and_the_rest_wait(name):
    graph = RunGraph(MACHINE.run(SCENARIOS[name]))
    waiting = mutants = [mutant for segment in graph.segments() for mutant in segment.mutants()]
    for rounds in itertools.count(1):
        result = graph.recompose(waiting)
        hashes = shown_by(graph, result.schedule)
        assert result.merged[0] == waiting[0]
        assert all(mutant.hash in hashes for mutant in result.merged)
        if not (waiting := result.waiting):
            assert 1 < rounds < len(mutants)
            break


def test_a_flip_inside_two_critical_sections_names_their_lock():
    graph = RunGraph(MACHINE.run(SCENARIOS["locks"]))
    (segment,) = (s for s in graph.segments() if {v.site.field for v in s.vertices} == {"x", "y"})
    with pytest.raises(Forbidden, match="a lock forbids") as refusal:
        segment.flip(segment.edges[1])
    assert [(lock.thread, lock.site.field) for lock in refusal.value.locks] == [(0, "l"), (1, "l")]
    assert segment.mutants() == [segment.mutant(*segment.edges)]


def test_parts_of_another_graph_are_refused():
    graph, other = (RunGraph(MACHINE.run(SCENARIOS[name])) for name in ("worked", "four threads"))
    with pytest.raises(InputError, match="not in this segment"):
        graph.segments()[0].flip(other.edges[-1])
    with pytest.raises(InputError, match="not in this graph"):
        graph.flip(other.edges[-1])
    with pytest.raises(InputError, match="not in this graph"):
        graph.recompose(other.segments()[-1:])
