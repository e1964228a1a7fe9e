"""A run as a graph of po, rf, co and fr, to tell reorderings from interleavings."""

import itertools
import math
from collections import defaultdict
from dataclasses import replace

import networkx as nx

from kconc_lab.core.schedule import Schedule, Switch
from kconc_lab.trace.trace import Event, Trace


class Execution:
    """The contested accesses, locks and thread ends of a run, and the order among them."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._commits = {e.store: e.index for e in trace.events if e.kind == "commit"}
        self.graph: nx.DiGraph[Event] = nx.DiGraph()
        nodes = [e for e in trace.events if e.rivals or e.kind in ("lock", "unlock", "end")]
        self.graph.add_nodes_from(nodes)

        by_thread: dict[int, list[Event]] = defaultdict(list)
        by_lock: dict[int, list[Event]] = defaultdict(list)
        by_byte: dict[int, list[Event]] = defaultdict(list)
        for event in nodes:
            by_thread[event.thread].append(event)
            if event.kind in ("lock", "unlock"):
                by_lock[event.address].append(event)
            for byte in event.bytes if event.rivals else ():
                by_byte[byte].append(event)
        for chain in (*by_lock.values(), *by_thread.values()):
            self.graph.add_edges_from(itertools.pairwise(chain))
        self.locations = [
            sorted(accesses, key=self._moment)
            for accesses in dict.fromkeys(map(tuple, by_byte.values()))
        ]
        """For each set of bytes that is accessed as one: its accesses, in memory's order."""
        self.locks = list(by_lock.values())
        for accesses in self.locations:
            self._order_location(accesses)

    def _visible_at(self, store: Event) -> float:
        return self._commits.get(store.index, math.inf) if store.held else store.index

    def _read_at(self, load: Event) -> float:
        """A time at which memory held what the load read."""
        if load.store < 0:
            return -1 if load.old else load.index
        source = self._visible_at(self._trace.events[load.store])
        return source if load.old or source > load.index else load.index

    def _moment(self, access: Event) -> tuple[float, float, bool]:
        if access.writes:
            return (self._visible_at(access), access.index, False)
        at = self._read_at(access)
        # Stores still held at the end share one time, so a load goes with its source.
        return (at, access.store if at == math.inf else math.inf, True)

    def _order_location(self, accesses: list[Event]) -> None:
        last_store, readers = None, list[Event]()
        for access in accesses:
            if last_store:
                self.graph.add_edge(last_store, access)
            if access.writes:
                self.graph.add_edges_from((reader, access) for reader in readers)
                last_store, readers = access, []
            else:
                readers.append(access)

    def has_cycle(self) -> bool:
        """Whether no interleaving of the threads could give this run."""
        return not nx.is_directed_acyclic_graph(self.graph)

    def as_interleaving(self) -> Schedule:
        """Sort a run that has no cycle into plain switches, as few as come easily."""
        blockers = dict(self.graph.in_degree)
        ready = [(event.index, event) for event, count in blockers.items() if not count]
        sequence: list[Event] = []
        while ready:
            staying = [item for item in ready if sequence and item[1].thread == sequence[-1].thread]
            item = min(staying or ready, key=lambda item: item[0])
            ready.remove(item)
            sequence.append(item[1])
            for successor in self.graph.successors(item[1]):
                blockers[successor] -= 1
                if not blockers[successor]:
                    ready.append((successor.index, successor))

        switches = []
        for position, (event, following) in enumerate(itertools.pairwise(sequence)):
            if event.thread != following.thread:
                # Stopping late keeps the work between two contested accesses with the first.
                rest = (later for later in sequence[position + 1 :] if later.thread == event.thread)
                stop = next(rest, None)
                switches.append(Switch((stop or event).point, following.thread, after=not stop))
        return replace(
            self._trace.run.schedule,
            order=tuple(dict.fromkeys(event.thread for event in sequence)),
            switches=tuple(switches),
            holds=(),
            old_reads=(),
        )
