"""A run's graph in the native core, its segments, and plans for another order."""

import functools
from collections.abc import Callable, Iterable
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from kconc_lab.core.run import Run
from kconc_lab.core.schedule import Point
from kconc_lab.native._segments import ffi, lib
from kconc_lab.native.enums import KINDS
from kconc_lab.native.structs import Array, check_memory, copy_of, dtype_of, owned

READS: int = lib.ROLE_READS
WRITES: int = lib.ROLE_WRITES
LOCK: int = lib.ROLE_LOCK
UNLOCK: int = lib.ROLE_UNLOCK
END: int = lib.ROLE_END
NO_VERTEX: int = lib.GRAPH_NO_VERTEX
EDGE = dtype_of(ffi.typeof("struct edge"))
PAIRS = tuple(zip(lib.pair_low, lib.pair_high, strict=True))
"""The two vertices that each bit of a shape stands for."""

_OVERHEAD = 2048
_VERTEX = dtype_of(ffi.typeof("struct vertex"))
_SEGMENT = dtype_of(ffi.typeof("struct segment"))
_ROLES = {
    "load": READS,
    "store": WRITES,
    "update": READS | WRITES,
    "lock": LOCK | WRITES,
    "unlock": UNLOCK,
    "end": END,
}
_ROLE_OF_KIND = np.array([_ROLES.get(kind, 0) for kind in KINDS.values()], np.uint8)
_Derived = TypeVar("_Derived")


def _once_per_run(derive: Callable[[Run], _Derived]) -> Callable[[Run], _Derived]:
    """Several strategies and a metric read each run."""
    known: WeakKeyDictionary[Run, _Derived] = WeakKeyDictionary()

    @functools.wraps(derive)
    def remembered(run: Run) -> _Derived:
        if run not in known:
            known[run] = derive(run)
        return known[run]

    return remembered


def label_of(point: Point) -> int:
    """Pack a point into the number that stands for it in a hash."""
    return int(point.thread << lib.LABEL_THREAD | point.site << lib.LABEL_SITE | point.occurrence)


def point_of(label: int) -> Point:
    thread, rest = divmod(label, 1 << lib.LABEL_THREAD)
    return Point(thread, *divmod(rest, 1 << lib.LABEL_SITE))


@_once_per_run
def labels_of(run: Run) -> Array:
    """Give each event's label."""
    thread, site, occurrence = (
        run.columns[column].astype(np.uint64) for column in ("thread", "site", "occurrence")
    )
    labels: Array = thread << np.uint64(lib.LABEL_THREAD) | site << np.uint64(lib.LABEL_SITE)
    return labels | occurrence


@_once_per_run
def values_read(run: Run) -> Array:
    """Give, for each event, what memory held before it."""
    events = run.columns
    return np.where(events.where("kind", "load"), events["value"], events["other"])


@_once_per_run
def _graph_columns(run: Run) -> dict[str, Any]:
    return {
        "role": ffi.from_buffer("uint8_t[]", _roles_of(run)),
        "label": ffi.from_buffer("uint64_t[]", labels_of(run)),
        "address": ffi.from_buffer("uint64_t[]", run.columns["address"]),
        # A lock has no size.
        "size": ffi.from_buffer("uint32_t[]", np.maximum(run.columns["size"], 1)),
    }


def _roles_of(run: Run) -> Array:
    events = run.columns
    roles: Array = _ROLE_OF_KIND[events["kind"]]
    roles[(roles == LOCK | WRITES) & events["shared"]] = LOCK | READS
    _open_tried_locks(run, roles)
    roles[events["failed"]] = READS
    roles[events["bad_address"] | (events["occurrence"] == 0)] = 0
    _drop_spinning(run, roles)
    return roles


def _drop_spinning(run: Run, roles: Array) -> None:
    """Of the loads with which a thread waited in vain, only the first round counts."""
    events = run.columns
    spun = np.flatnonzero(events.where("reason", "spun"))
    if not len(spun):
        return
    breaks = np.flatnonzero((roles & WRITES != 0) | events.where("kind", "switch"))
    after_break = np.concatenate([[0], breaks + 1])
    waiting = np.zeros(len(roles), bool)
    for start, stop in zip(after_break[np.searchsorted(breaks, spun)], spun, strict=True):
        waiting[start:stop] = True
    again = run.events.loc[waiting, ["thread", "site", "address", "value"]].duplicated().to_numpy()
    roles[np.flatnonzero(waiting)[again]] = 0


def _open_tried_locks(run: Run, roles: Array) -> None:
    """A thread that only tries a lock, or looks at it, can do so inside another's section."""
    sites, addresses = run.columns["site"], run.columns["address"]
    locks = roles & LOCK != 0
    if not locks.any():
        return
    trying = [site for site in np.unique(sites[locks]).tolist() if _is_trylock(run, site)]
    roles[locks & np.isin(sites, trying)] = READS | WRITES
    looked_at = addresses[roles & (READS | LOCK) == READS]
    unlocks = np.flatnonzero(roles == UNLOCK)
    roles[unlocks[np.isin(addresses[unlocks], looked_at)]] |= WRITES


def _is_trylock(run: Run, site: int) -> bool:
    frames = run.site(site).frames
    return bool(frames) and "trylock" in frames[0].function + run.source_line(frames[0])


class Graph:
    """`vertices` and `edges` are arrays of the structures in graph.h. The run is not kept."""

    def __init__(self, run: Run) -> None:
        columns = _graph_columns(run)
        events = ffi.new("struct graph_events *", {"count": len(run.columns), **columns})
        self.c = owned("graph", lib.graph_deinit)
        check_memory(lib.graph_init(self.c, events))
        self.threads = run.threads
        self.vertices = copy_of(self.c.vertices, self.c.vertex_count, _VERTEX)
        self.values: Array = values_read(run)[self.vertices["event"]]

    def next_in_thread(self, vertex: int) -> int | None:
        thread, position = self.c.vertices[vertex].thread, self.c.vertices[vertex].position + 1
        return int(self.c.threads[thread][position]) if position < self.c.lengths[thread] else None

    @property
    def edges(self) -> Array:
        return copy_of(self.c.edges, self.c.edge_count, EDGE)

    @property
    def nbytes(self) -> int:
        """The memory that it takes, here and in the core."""
        return int(_OVERHEAD + 3 * self.vertices.nbytes + self.c.edge_count * EDGE.itemsize)

    def weigh(self, weights: Array) -> None:
        """Give each edge a weight. Heavier ones are paired, and their mutants run, first."""
        edges = self.edges
        edges["weight"] = weights
        ffi.memmove(self.c.edges, edges, edges.nbytes)

    def segments(self, max_vertices: int = lib.SEGMENT_VERTICES) -> Array:
        """List the segments. One that two pairs of edges give is there twice."""
        edges = self.c.edge_count
        room = min(max(edges, edges * (edges - 1) // 2), lib.SEGMENT_MAX_PER_GRAPH)
        segments = np.empty(room, _SEGMENT)
        buffer = ffi.from_buffer("struct segment[]", segments)
        count = lib.graph_segments(self.c, max_vertices, buffer)
        check_memory(count >= 0)
        return segments[:count]

    def left_out(self) -> dict[str, int]:
        """Count what the graph's limits cut off."""
        counts = {
            "shared accesses": self.c.accesses_left_out,
            "edges": self.c.edges_left_out,
            "pairs of edges": lib.graph_pairs_left_out(self.c),
        }
        return {what: count for what, count in counts.items() if count}


class Plan:
    """An order for a graph's vertices that stays acyclic and keeps critical sections apart."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self.c = owned("plan", lib.plan_deinit)
        check_memory(lib.plan_init(self.c, graph.c))

    def add(self, edges: Iterable[tuple[int, int]]) -> bool:
        """Put each first vertex before its second: all of them, or if that cannot be, none."""
        fits = all(lib.plan_add(self.c, first, second) for first, second in edges)
        lib.plan_commit(self.c)
        return fits

    @property
    def clash(self) -> tuple[int, ...]:
        """After a refusal, two acquisitions of a lock that had a part in it, if one did."""
        return tuple(vertex for vertex in self.c.clash if vertex != NO_VERTEX)

    def sort(self, *, sticky: bool = False) -> Array:
        """List all the vertices in an order that fits. plan.h has the choices."""
        sequence = np.empty(len(self._graph.vertices), np.uint16)
        lib.plan_sort(self.c, sticky, ffi.from_buffer("uint16_t[]", sequence))
        return sequence
