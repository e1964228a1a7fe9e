"""Orders of more than four accesses to one location, which no segment holds."""

import itertools
from collections import defaultdict

import numpy as np

from kconc_lab.core.run import Run
from kconc_lab.core.schedule import Schedule
from kconc_lab.core.words import counted
from kconc_lab.strategies import tuning
from kconc_lab.strategies.profiling import Profiling
from kconc_lab.trace.graph import Graph, Plan
from kconc_lab.trace.points import schedule_for
from kconc_lab.trace.roles import LOCK, READS, WRITES


class Lockstep(Profiling):
    """Makes two threads alternate on a location, on as many locations in one run as fit."""

    def __init__(self, base: Schedule, seed: int) -> None:
        super().__init__(base, seed)
        self._waiting: dict[tuple[int, ...], tuple[Graph, list[int]]] = {}
        self._made = 0

    def explore(self) -> Schedule | None:
        while self._waiting and self._made < tuning.LOCKSTEP_RUNS:
            chains = self.random.sample(list(self._waiting.items()), len(self._waiting))
            first, (graph, chain) = chains[0]
            del self._waiting[first]
            if not (plan := Plan(graph)).add(itertools.pairwise(chain)):
                continue
            for labels, (source, chain) in chains[1:]:
                if source is graph and plan.add(itertools.pairwise(chain)):
                    del self._waiting[labels]
            self._made += 1
            return schedule_for(graph, plan.sort(sticky=True), self.base)
        return None

    def observe(self, run: Run) -> None:
        super().observe(run)
        if not run.schedule.is_serial:
            return
        vertices = (graph := Graph(run)).vertices
        roles = vertices["role"]
        locations: dict[int, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
        for vertex in np.flatnonzero(
            (roles & (READS | WRITES) != 0) & (roles & LOCK == 0)
        ).tolist():
            locations[vertices["address"][vertex]][vertices["thread"][vertex]].append(vertex)
        for threads in locations.values():
            for one, other in itertools.permutations(threads.values(), 2):
                chain = [*itertools.chain(*zip(one, other, strict=False)), *one[len(other) :][:1]]
                if len(chain := chain[: tuning.LOCKSTEP_LENGTHS[-1]]) in tuning.LOCKSTEP_LENGTHS:
                    self._waiting[tuple(vertices["label"][chain].tolist())] = graph, chain

    def blind_spots(self) -> list[str]:
        orders = counted(len(self._waiting), "order")
        return [f"{orders} in which threads alternate on one location"] * bool(self._waiting)
