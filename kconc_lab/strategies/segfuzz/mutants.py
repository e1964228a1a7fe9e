"""The mutants that wait for a run. mutants.h says what becomes of them."""

from typing import Any

import numpy as np

from kconc_lab.native._segments import ffi, lib
from kconc_lab.native.coverage import Coverage
from kconc_lab.native.structs import Array, check_memory, owned
from kconc_lab.trace.graph import NO_VERTEX, Graph, Plan

MAX_SOURCES = 1 << 16

Guards = tuple[Array, Array]
"""The two arrays of struct guards."""


class Pool:
    """A source is a number below MAX_SOURCES for the graph that a mutant came from."""

    def __init__(self, coverage: Coverage) -> None:
        self._coverage = coverage
        self._names: dict[int, int] = {}
        self._last_named: tuple[Graph, int, Any, object] | None = None
        self.c = owned("pool", lib.pool_deinit)
        lib.pool_init(self.c)

    @property
    def unreached(self) -> int:
        """How many mutants had a schedule to themselves, in vain."""
        return int(self.c.unreached)

    @property
    def left_out(self) -> int:
        """How many mutants, or whole segments, there was no room for."""
        return int(self.c.left_out + self.c.families.refused + self._coverage.left_out)

    def __len__(self) -> int:
        return int(self.c.count - self.c.first)

    def mutate(self, graph: Graph, source: int, segments: Array) -> int:
        """Cover the segments, queue the unseen mutants of the new ones, and count those."""
        for label in graph.vertices["label"].tolist():
            self._names.setdefault(label, len(self._names))
        self._last_named = None
        buffer = ffi.from_buffer("struct segment[]", segments)
        named = self._named(graph, source)
        return int(lib.pool_mutate(self.c, self._coverage._set, named, buffer, len(segments)))

    def best_source(self) -> int | None:
        """Return the source of the best mutant, or None if no mutant is left."""
        check_memory(lib.pool_sort(self.c))
        return int(self.c.mutants[self.c.first].source) if self.c.first < self.c.count else None

    def recompose(self, graph: Graph, source: int, guards: Guards, *, merge: bool) -> Plan | None:
        """Plan a run from the best source. After None, ask for the best source again."""
        plan = Plan(graph)
        buffers = [
            ffi.from_buffer("uint32_t[]", guards[0]),
            ffi.from_buffer("struct edge[]", guards[1]),
        ]
        c_guards = ffi.new("struct guards *", buffers)
        planned = lib.pool_recompose(self.c, self._named(graph, source), c_guards, merge, plan.c)
        return plan if planned else None

    def settle(self, graph: Graph, *, excused: bool) -> None:
        """Drop the mutants that a run showed, and move down those planned in vain."""
        lib.pool_settle(self.c, self._named(graph, 0), excused)

    def pass_over(self) -> None:
        """Take the last plan as run in vain."""
        lib.pool_pass(self.c)

    def sources_in_use(self) -> set[int]:
        in_use = np.zeros(MAX_SOURCES, bool)
        lib.pool_mark_sources(self.c, ffi.from_buffer("bool[]", in_use))
        return set(np.flatnonzero(in_use).tolist())

    def _named(self, graph: Graph, source: int) -> Any:
        if not self._last_named or self._last_named[:2] != (graph, source):
            unnamed = len(self._names)
            labels = graph.vertices["label"].tolist()
            names = np.array([self._names.get(label, unnamed) for label in labels], np.uint32)
            vertices = np.full(unnamed + 1, NO_VERTEX, np.uint16)
            vertices[names] = np.arange(len(names))
            buffers = ffi.from_buffer("uint32_t[]", names), ffi.from_buffer("uint16_t[]", vertices)
            named = ffi.new("struct named_graph *", [graph.c, *buffers, source])
            self._last_named = (graph, source, named, buffers)
        return self._last_named[2]
