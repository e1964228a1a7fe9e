"""Random schedules, for bugs that take more accesses in one order than a segment has."""

from dataclasses import replace

import numpy as np

from kconc_lab.core.run import Run
from kconc_lab.core.schedule import Hold, OldRead, Point, Schedule
from kconc_lab.native.structs import Array
from kconc_lab.strategies import tuning
from kconc_lab.strategies.strategy import Strategy
from kconc_lab.trace.graph import Graph, Plan
from kconc_lab.trace.labels import point_of
from kconc_lab.trace.points import schedule_for
from kconc_lab.trace.roles import READS, WRITES

_MAX_GRAPHS = 32
_MAX_DIRECTIVES = 256


class ThenDeeper(Strategy):
    """Once `first` is exhausted, shuffles the shared accesses of some earlier run, without end.

    Half of those schedules also hold some stores and give some loads old values.
    """

    def __init__(self, first: Strategy, seed: int) -> None:
        super().__init__(first.base, seed)
        self.has_taken_over = False
        self._first = first
        self._graphs: dict[bytes, Graph] = {}

    def propose(self) -> Schedule:
        if not self.has_taken_over and (planned := self._first.propose()):
            return planned
        self.has_taken_over = True
        if not self._graphs:
            return self.base
        graph = self.random.choice(list(self._graphs.values()))
        schedule = schedule_for(graph, self._shuffle(graph), self.base)
        schedule = replace(schedule, switches=schedule.switches[:_MAX_DIRECTIVES])
        if self.random.random() < 0.5:
            return schedule
        stores = self._sample(graph, graph.vertices["role"] & ~np.uint8(READS) == WRITES)
        loads = self._sample(graph, graph.vertices["role"] == READS)
        reads = (OldRead(load, self.random.randint(1, tuning.RANDOM_AGE)) for load in loads)
        return replace(schedule, holds=tuple(map(Hold, stores)), old_reads=tuple(reads))

    def observe(self, run: Run) -> None:
        """Keep a graph for each set of shared accesses, which stands for a pair of paths."""
        if not self.has_taken_over:
            self._first.observe(run)
            return
        graph = Graph(run)
        self._graphs[np.sort(graph.vertices["label"]).tobytes()] = graph
        if len(self._graphs) > _MAX_GRAPHS:
            del self._graphs[self.random.choice(list(self._graphs))]

    def is_complete(self) -> bool:
        return self._first.is_complete()

    def runs_left(self) -> int | None:
        return None

    def blind_spots(self) -> list[str]:
        return self._first.blind_spots()

    def _shuffle(self, graph: Graph) -> Array:
        """Cut the threads into stretches, and deal those out in an order that locks allow."""
        vertices = graph.vertices
        # The odds of a cut differ from run to run: some bugs need long stretches, some none.
        odds = min(1.0, 2 * max(len(vertices), 1) ** -self.random.random())
        stretches: dict[int, list[list[int]]] = {}
        for vertex, thread in enumerate(vertices["thread"].tolist()):
            own = stretches.setdefault(thread, [])
            if not own or self.random.random() < odds:
                own.append([])
            own[-1].append(vertex)
        turns = [thread for thread, own in stretches.items() for _ in own]
        self.random.shuffle(turns)
        plan, previous = Plan(graph), None
        for thread in turns:
            stretch = stretches[thread].pop(0)
            if previous:
                plan.add([(previous[-1], stretch[0])])
            previous = stretch
        return plan.sort(sticky=True)

    def _sample(self, graph: Graph, among: Array) -> list[Point]:
        labels = graph.vertices["label"][among].tolist()
        count = self.random.randint(0, min(len(labels), _MAX_DIRECTIVES))
        return [point_of(label) for label in sorted(self.random.sample(labels, count))]
