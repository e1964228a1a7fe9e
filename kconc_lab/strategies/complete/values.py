"""What each access of a run read and wrote, in terms that hold from run to run.

A thread that reads the same contents takes the same path. Contents are given byte by byte, since
accesses may overlap in part.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence

from kconc_lab.trace.event import Event
from kconc_lab.trace.pointers import is_allocated

Contents = tuple[Hashable, ...]

INITIAL, OWN, FREED = "initial", "own", "freed"
LOCKED, UNLOCKED = "locked", "unlocked"
WORD = 8


class Unrepeatable(Exception):
    """What a thread did does not follow from what the trace says that it read."""


def span_of(event: Event) -> range:
    """Give the bytes that an event accesses. A lock stands at its first."""
    if event.kind in ("lock", "unlock"):
        return range(event.address, event.address + 1)
    is_access = event.reads or event.writes or event.kind == "free"
    return event.bytes if is_access else range(0)


class Memory:
    """Takes a run's events in order, and says what each read and wrote."""

    def __init__(self, events: Sequence[Event]) -> None:
        self._events = events
        self._locks = {event.address for event in events if event.kind in ("lock", "unlock")}
        self._accessed = {at for e in events if e.kind != "free" for at in span_of(e)}
        self._written: dict[int, dict[int, Hashable]] = {}
        self._committed_at: dict[int, int] = {}
        self._history: dict[int, list[int]] = defaultdict(list)
        self._held: list[Event] = []

    def read(self, event: Event) -> Contents:
        """Give the contents that an event reads, if any."""
        if event.kind == "lock":
            return (LOCKED if event.failed else UNLOCKED,)
        return tuple(self._byte_read(event, at) for at in event.bytes) if event.reads else ()

    def write(self, event: Event, path: Hashable) -> dict[int, Hashable]:
        """Give what an event writes, by offset. `path` stands for its thread's past."""
        contents = self._contents(event, path)
        self._written[event.index] = contents
        if event.held:
            self._held.append(event)
        elif not event.early:
            self._commit(event.index, event.index)
        return contents

    def commit(self, event: Event) -> None:
        if not event.early:
            self._held = [held for held in self._held if held.index != event.store]
            return self._commit(event.store, event.index)
        # In a void run the store itself may differ, or never come.
        store = self._events[event.store] if event.store >= 0 else event
        self._written[event.index] = self._bytes_of(store if store.value == event.value else event)
        self._committed_at[store.index] = event.index
        return self._commit(event.index, event.index)

    def survivors(self) -> set[tuple[int, int]]:
        """Give the row and the offset of each byte that was the last to be written."""
        lasts = ((at, self._events[rows[-1]]) for at, rows in self._history.items() if rows)
        return {(e.store if e.kind == "commit" else e.index, at - e.address) for at, e in lasts}

    def _commit(self, row: int, at_row: int) -> None:
        self._committed_at[row] = at_row
        for offset in self._written.get(row, ()):
            self._history[self._events[row].address + offset].append(row)

    def _byte_read(self, load: Event, at: int) -> Hashable:
        byte = (load.other if load.writes else load.value) >> 8 * (at - load.address) & 0xFF
        if at in self._locks:
            return LOCKED if byte else UNLOCKED
        if not (source := self._source(load, at)):
            return INITIAL
        written = self._written[source.index][at - source.address]
        if isinstance(written, int) and written != byte and load.size <= WORD:
            raise Unrepeatable
        return OWN if source.thread == load.thread else written

    def _source(self, load: Event, at: int) -> Event | None:
        if own := [held for held in self._held if held.thread == load.thread and at in held.bytes]:
            return own[-1]
        rows = self._history[at]
        if load.old or load.early:
            newest = self._committed_at.get(load.store, -1)
            rows = [row for row in rows if self._committed_at[row] <= newest]
        return self._events[rows[-1]] if rows else None

    def _contents(self, event: Event, path: Hashable) -> dict[int, Hashable]:
        if event.kind == "free":
            return {at - event.address: FREED for at in self._accessed if at in event.bytes}
        if event.kind in ("lock", "unlock"):
            return {} if event.failed else {0: LOCKED if event.kind == "lock" else UNLOCKED}
        if not event.writes:
            return {}
        # The trace has only the first word of a long store.
        if event.size > WORD:
            return {offset: (path, offset) for offset in range(event.size)}
        return self._bytes_of(event)

    def _bytes_of(self, store: Event) -> dict[int, Hashable]:
        if is_allocated(store.value):
            origin = self._origin(store)
            return {offset: (origin, offset) for offset in range(store.size)}
        return dict(enumerate(store.value.to_bytes(WORD, "little")[: store.size]))

    def _origin(self, store: Event) -> Hashable:
        """Name a pointer by the access that first had it, since its value differs between runs."""
        event, passed = store, set[int]()
        while event.index not in passed:
            passed.add(event.index)
            row = event.store if event.kind == "load" else event.data_source
            if row >= 0 and self._events[row].value == store.value:
                event = self._events[row]
        return event.point
