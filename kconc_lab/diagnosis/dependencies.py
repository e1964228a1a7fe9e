"""Dependencies, found by comparing runs. One trace cannot show them.

If a single load read something else in another run, that load decided whatever its thread then
did differently.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from kconc_lab.core.run import Run
from kconc_lab.core.schedule import Point
from kconc_lab.core.site import Frame
from kconc_lab.trace.event import Event
from kconc_lab.trace.pointers import KERNEL_SPACE, OBJECT_BYTES
from kconc_lab.trace.roles import ON_DATA
from kconc_lab.trace.trace import Trace

_STATIC_DATA = 0xFFFFFFFF80000000


@dataclass(frozen=True)
class Dependency:
    """`load` decides the address of `access`, the data that it stores, or whether it is made."""

    load: Event
    access: Event
    kind: Literal["address", "data", "control"]


def reads_pointer(load: Event) -> bool:
    return load.size == 8 and load.value >= KERNEL_SPACE


def dependencies(run: Run, others: Iterable[Run]) -> set[Dependency]:
    """Find the dependencies of a run that these runs, which ended well, give evidence of."""
    return {
        dependency
        for other in others
        for thread in range(run.threads)
        for dependency in _differences(_Path(run, thread), _Path(other, thread))
    }


class _Path:
    """One thread's accesses, in terms that do not change with what the allocator returned."""

    def __init__(self, run: Run, thread: int) -> None:
        self._run, trace = run, Trace.of(run)
        own = trace.rows_of(thread)
        accesses = trace.events(own[trace.roles[own] & ON_DATA != 0])
        self.accesses = {event.point: event for event in accesses}

    def reading(self, load: Event) -> int | Point | None:
        if reads_pointer(load) and load.value < _STATIC_DATA:
            return self._run.point(load.store) if load.store >= 0 else None
        return load.other if load.kind == "update" else load.value

    def line(self, access: Event) -> Frame:
        return self._run.site(access.site).frame

    def lines_stored_after(self, point: Point) -> set[Frame]:
        start = self.accesses[point].index
        return {self.line(e) for e in self.accesses.values() if e.writes and e.index > start}


def _differences(mine: _Path, theirs: _Path) -> Iterator[Dependency]:
    cause: Event | None = None
    stored_anyway: set[Frame] = set()
    pointers: list[tuple[int, int]] = []
    for point, access in mine.accesses.items():
        twin = theirs.accesses.get(point)
        if not twin:
            # A compiler may take a plain store out of its branch.
            is_marked_store = access.writes and access.order != "plain"
            if not cause:
                return
            if is_marked_store and mine.line(access) not in stored_anyway:
                yield Dependency(cause, access, "control")
            continue
        if cause and _has_moved(access, twin, pointers):
            yield Dependency(cause, access, "address")
        if cause and _stores_another_number(access, twin):
            yield Dependency(cause, access, "data")
        if access.reads and mine.reading(access) != theirs.reading(twin):
            if cause or access.order == "plain":
                return
            cause, stored_anyway = access, theirs.lines_stored_after(point)
        elif access.kind == "load" and reads_pointer(access):
            pointers.append((access.value, twin.value))


def _stores_another_number(access: Event, twin: Event) -> bool:
    """A pointer may differ for no better reason than the allocator's."""
    is_marked_store = access.kind == "store" and access.order != "plain"
    return is_marked_store and access.value != twin.value and access.value < KERNEL_SPACE


def _has_moved(access: Event, twin: Event, pointers: list[tuple[int, int]]) -> bool:
    if access.address >= _STATIC_DATA and twin.address >= _STATIC_DATA:
        return access.address != twin.address
    offsets = [(access.address - mine, twin.address - theirs) for mine, theirs in pointers]
    inside = [pair for pair in offsets if all(0 <= offset < OBJECT_BYTES for offset in pair)]
    return bool(inside) and all(mine != theirs for mine, theirs in inside)
