"""The cycle in a failing run: which accesses were reordered, and who saw it."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import networkx as nx
import numpy as np
from scipy.sparse import coo_array, csgraph

from kconc_lab.core.run import Run
from kconc_lab.core.site import Site
from kconc_lab.diagnosis.barrier import Fix
from kconc_lab.diagnosis.dependencies import dependencies
from kconc_lab.trace.event import Event
from kconc_lab.trace.execution import Execution
from kconc_lab.trace.trace import Trace

_MAX_ACCESSES = 20
_THREAD_CHANGE_COST = 1000


@dataclass(frozen=True)
class Pair:
    """Two accesses of one thread, where the cycle enters it and where it leaves."""

    first: Event
    second: Event

    @property
    def is_reordered(self) -> bool:
        return self.first.held or self.second.old


class Cycle:
    """A cycle of po, rf, co and fr through a held store or an old load, with fewest threads.

    `accesses` has all that lie on any cycle with it, if they are few, since a barrier
    beside any of them may be what forbids the run. `on_trial` holds the barriers that
    were added to the run as a candidate, and are no part of the code. `serial` holds runs
    to compare with, for dependencies.
    """

    def __init__(self, run: Run, serial: Sequence[Run], on_trial: Fix = ()) -> None:
        self.run, self.serial, self.on_trial = run, serial, on_trial
        self.dependencies = dependencies(run, serial)
        self.execution = Execution(run)
        candidates = [
            (*_shortest_through(graph, event), set(graph))
            for graph in _components(self.execution, Trace.of(run))
            for event in graph
            if event.held or event.old
        ]
        _, path, component = min(candidates, key=lambda candidate: candidate[0])

        start = next(n for n, event in enumerate(path) if event.thread != path[n - 1].thread)
        by_thread = itertools.groupby(path[start:] + path[:start], lambda event: event.thread)
        stretches = [list(events) for _, events in by_thread]
        spans = [Pair(events[0], events[-1]) for events in stretches]
        for index in range(len(spans)):
            spans[index - 1], spans[index] = self._widened(
                spans[index - 1], spans[index], component
            )
        pairs = [span for span in spans if span.first is not span.second]
        self.pairs = sorted(pairs, key=lambda pair: not pair.is_reordered)
        ends = {event for span in spans for event in (span.first, span.second)}
        self.accesses = set(component) if len(component) <= _MAX_ACCESSES else ends

    def _widened(self, source: Pair, target: Pair, component: set[Event]) -> tuple[Pair, Pair]:
        """Link two threads where the second first meets the first.

        A reader that checks a flag and then reads several fields is on a cycle through any two
        of them. The barrier belongs at the flag.
        """
        if source.second.old or target.first.held:
            return source, target
        links = []
        for location in self.execution.locations(component):
            near = location[:_MAX_ACCESSES]
            met = [
                (mine, theirs)
                for mine, theirs in itertools.combinations(near, 2)
                if (mine.thread, theirs.thread) == (source.first.thread, target.first.thread)
                and (mine.writes or theirs.writes)
                and mine.index > source.first.index
                and theirs.index < target.second.index
            ]
            if met:
                earliest = min(theirs.index for _, theirs in met)
                links.append((earliest, max(met, key=lambda link: (link[1].index, link[0].index))))
        if not links:
            return source, target
        mine, theirs = min(links, key=lambda link: link[0])[1]
        return Pair(source.first, mine), Pair(theirs, target.second)

    def site(self, event: Event) -> Site:
        return self.run.site(event.site)

    def between(self, first: Event, last: Event) -> list[Event]:
        """List one thread's events from `first` to `last`, both included."""
        own = self.run.columns["thread"][first.index : last.index + 1] == first.thread
        return Trace.of(self.run).events(first.index + np.flatnonzero(own))


def _components(execution: Execution, trace: Trace) -> Iterator["nx.DiGraph[Event]"]:
    """Yield each largest set of events that lie on cycles with one another, with its edges."""
    edges = np.concatenate([execution.program_order(), execution.edges])
    size = len(trace.columns)
    matrix = coo_array((np.ones(len(edges), bool), tuple(edges.T)), shape=(size, size))
    _, component = csgraph.connected_components(matrix, connection="strong")
    edges = edges[component[edges[:, 0]] == component[edges[:, 1]]]
    for number in dict.fromkeys(component[np.unique(edges)].tolist()):
        own = edges[component[edges[:, 0]] == number]
        graph: nx.DiGraph[Event] = nx.DiGraph()
        graph.add_nodes_from(trace.events(np.unique(own)))
        graph.add_edges_from(zip(trace.events(own[:, 0]), trace.events(own[:, 1]), strict=True))
        yield graph


def _shortest_through(graph: "nx.DiGraph[Event]", event: Event) -> tuple[float, list[Event]]:
    def cost(source: Event, target: Event, _: object = None) -> int:
        return 1 if source.thread == target.thread else _THREAD_CHANGE_COST

    costs, paths = nx.single_source_dijkstra(graph, event, weight=cost)
    assert isinstance(costs, dict) and isinstance(paths, dict)
    last = min(graph.predecessors(event), key=lambda e: (costs[e] + cost(e, event), e.index))
    return costs[last] + cost(last, event), paths[last]
