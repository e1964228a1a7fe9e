"""One event as an object, for code that follows a few of a run's events by hand."""

from __future__ import annotations

from dataclasses import dataclass

from kconc_lab.core.schedule import Point


@dataclass(eq=False, slots=True)
class Event:
    """A row of Run.events, and what the trace knows of it.

    `reads` and `writes` are of data, not locks. `drains` says that it orders earlier stores,
    and `closes` that it orders later loads. A `contested` access
    conflicts with another thread's access to data.
    """

    index: int
    reads: bool
    writes: bool
    drains: bool
    closes: bool
    contested: bool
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
    address_source: int
    data_source: int
    control_source: int
    held: bool
    old: bool
    early: bool
    no_return: bool
    exchange: bool
    disabled: bool
    added: bool
    failed: bool
    shared: bool
    bad_address: bool
    reason: str

    @property
    def point(self) -> Point:
        return Point(self.thread, self.site, self.occurrence)

    @property
    def bytes(self) -> range:
        return range(self.address, self.address + self.size)

    def overlaps(self, other: Event) -> bool:
        return self.address < other.bytes.stop and other.address < self.bytes.stop


COLUMNS = Event.__match_args__[Event.__match_args__.index("thread") :]
"""The fields that come straight from the run."""
