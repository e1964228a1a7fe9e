"""Use after free, which segments can miss: freeing is no access, so it has no edges."""

from collections import Counter
from dataclasses import replace

import numpy as np

from kconc_lab.core.run import Run
from kconc_lab.core.schedule import Schedule, Switch
from kconc_lab.strategies.profiling import Profiling
from kconc_lab.trace.graph import READS, WRITES, Graph, point_of
from kconc_lab.trace.pointers import OBJECT_BYTES, is_pointer

_MAX_SCHEDULES = 64


class StalePointers(Profiling):
    """Stops a thread between loading a pointer and using it, and runs one that replaces it."""

    def __init__(self, base: Schedule, seed: int) -> None:
        super().__init__(base, seed)
        self._locations: dict[Switch, int] = {}
        self._tried: set[Switch] = set()

    def explore(self) -> Schedule | None:
        untried = [switch for switch in self._locations if switch not in self._tried]
        if not untried or len(self._tried) >= _MAX_SCHEDULES:
            return None
        # A pointer that is loaded again and again is likely to be held by a reference.
        loads = Counter(self._locations.values())
        switch = min(reversed(untried), key=lambda switch: loads[self._locations[switch]])
        self._tried.add(switch)
        return replace(self.base, order=(switch.point.thread,), switches=(switch,))

    def observe(self, run: Run) -> None:
        super().observe(run)
        if not run.schedule.is_serial:
            return
        graph = Graph(run)
        vertices, edges, before = graph.vertices, graph.edges, graph.values
        threads, addresses, values = (run.columns[c] for c in ("thread", "address", "value"))
        loads, stores = edges["first"], edges["second"]
        replaced = (vertices["role"][loads] == READS) & (vertices["role"][stores] & WRITES != 0)
        replaced &= is_pointer(before[loads]) & (values[vertices["event"][stores]] != before[loads])
        for load, store in zip(loads[replaced].tolist(), stores[replaced].tolist(), strict=True):
            row, thread = vertices["event"][load], vertices["thread"][load]
            inside = addresses[row + 1 :] - before[load] < np.uint64(OBJECT_BYTES)
            if (inside & (threads[row + 1 :] == thread)).any():
                point = point_of(int(vertices["label"][load]))
                switch = Switch(point, int(vertices["thread"][store]), after=True)
                self._locations[switch] = int(vertices["address"][load])

    def blind_spots(self) -> list[str]:
        left = len(self._locations) - len(self._tried)
        return [f"{left} loads of a pointer that another thread replaces"] * bool(left)
