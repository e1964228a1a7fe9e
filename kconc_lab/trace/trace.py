"""A run's events as plain objects, with what strategies ask about them worked out."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from kconc_lab.core.run import Run
from kconc_lab.core.schedule import Point

_MAX_BYTES = 4096
_FULL = {"mb", "before_atomic", "after_atomic", "after_spinlock", "grace_period"}
_DRAINING = {"release", "wmb", *_FULL}
_CLOSING = {"acquire", "rmb", *_FULL}


@dataclass(eq=False, slots=True)
class Event:
    """One row of Run.events."""

    index: int
    thread: int
    kind: str
    order: str
    site: int
    occurrence: int
    address: int
    size: int
    value: int
    other: int
    store: int
    held: bool
    old: bool
    disabled: bool
    added: bool
    failed: bool
    shared: bool
    bad_address: bool
    reason: str
    locks: frozenset[int] = frozenset()
    """The locks that its thread holds alone."""
    rivals: dict[int, tuple[Event, Event]] = field(default_factory=dict)
    """For each other thread, its first and last access that conflicts with this one."""

    @property
    def point(self) -> Point:
        return Point(self.thread, self.site, self.occurrence)

    @property
    def reads(self) -> bool:
        return self.kind in ("load", "update") and not self.bad_address

    @property
    def writes(self) -> bool:
        return self.kind in ("store", "update") and not (self.failed or self.bad_address)

    @property
    def bytes(self) -> range:
        return range(self.address, self.address + min(self.size, _MAX_BYTES))

    @property
    def drains(self) -> bool:
        """Whether the thread's held stores commit before this event."""
        return self._orders(_DRAINING) or self.kind == "end"

    @property
    def closes(self) -> bool:
        """Whether the thread's version window closes with this event."""
        return self._orders(_CLOSING) or self.kind == "end"

    def overlaps(self, other: Event) -> bool:
        return self.address < other.bytes.stop and other.address < self.bytes.stop

    def _orders(self, orders: set[str]) -> bool:
        if self.kind == "switch":
            return self.reason in ("slept", "spun")
        return self.order in orders and not (self.disabled or self.failed or self.kind == "commit")


_COLUMNS = Event.__match_args__[1:-2]


class Trace:
    """The events of one run, in all and by thread."""

    def __init__(self, run: Run) -> None:
        self.run = run
        rows = zip(*map(run.columns.tolist, _COLUMNS), strict=True)
        self.events = [Event(index, *row) for index, row in enumerate(rows)]
        self.threads: list[list[Event]] = [[] for _ in range(run.threads)]
        for event in self.events:
            self.threads[event.thread].append(event)
        for events in self.threads:
            _note_locks(events)
        _note_rivals(self.events)

    def contested(self) -> Iterator[Event]:
        """Yield the accesses that conflict with another thread's."""
        return (event for event in self.events if event.rivals)


def _note_locks(events: list[Event]) -> None:
    held: frozenset[int] = frozenset()
    for event in events:
        if event.kind == "lock" and not event.failed and not event.shared:
            held |= {event.address}
        elif event.kind == "unlock":
            held -= {event.address}
        event.locks = held


def _note_rivals(events: list[Event]) -> None:
    """Accesses of one range, thread and direction have the same rivals, and share them."""
    alike: dict[tuple[int, int, int, bool], list[Event]] = defaultdict(list)
    for event in events:
        if event.size and ((writes := event.writes) or event.reads):
            stop = event.address + min(event.size, _MAX_BYTES)
            alike[event.address, stop, event.thread, writes].append(event)
    overlapping: list[tuple[int, int, int, bool]] = []
    for key in sorted(alike):
        start, _, thread, writes = key
        overlapping = [earlier for earlier in overlapping if earlier[1] > start]
        for earlier in overlapping:
            if earlier[2] != thread and (writes or earlier[3]):
                _widen(alike[key][0].rivals, alike[earlier])
                _widen(alike[earlier][0].rivals, alike[key])
        overlapping.append(key)
    for first, *rest in alike.values():
        for access in rest:
            access.rivals = first.rivals


def _widen(rivals: dict[int, tuple[Event, Event]], more: list[Event]) -> None:
    first, last = rivals.get(more[0].thread, (more[0], more[-1]))
    rivals[more[0].thread] = (
        first if first.index < more[0].index else more[0],
        last if last.index > more[-1].index else more[-1],
    )
