"""The stores that a thread has ahead, and what keeps each from passing its next load."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from kconc_lab.core.run import Run
from kconc_lab.core.schedule import Point
from kconc_lab.guest.stepping.locations import WORD
from kconc_lab.native.structs import Array
from kconc_lab.trace.event import Event
from kconc_lab.trace.relative import row_of
from kconc_lab.trace.trace import Trace

_EVENTS_AHEAD = 500
_FULL = ("mb", "grace_period")


@dataclass(frozen=True)
class StoreAhead:
    """`point` is what the store will be in the stepper's run, and `event` what it was in `run`.

    If it `is_fenced`, its obstacle keeps all later stores in place too.
    """

    run: Run
    event: Event
    point: Point
    obstacle: str | None
    is_fenced: bool


def foreseen(
    known: Sequence[Run], now: Run, thread: int, site: int, made: Sequence[Point]
) -> Iterator[StoreAhead]:
    """Yield what followed this site in other runs: those with the same path, if there are any."""
    path = _path(now, thread)
    next_point = Point(thread, site, int((path == site).sum()) + 1)
    rows = {run: row for run in known if (row := row_of(run.columns, next_point)) is not None}
    alike = [run for run in rows if np.array_equal(_path(run, thread)[: len(path)], path)]
    for run in alike or rows:
        stores = stores_ahead(run, thread, rows[run], now, made)
        yield from takewhile(lambda store: not store.is_fenced, stores)


def stores_ahead(
    run: Run, thread: int, first_row: int, now: Run, made: Sequence[Point]
) -> Iterator[StoreAhead]:
    """Yield a thread's stores from a row on, for a stepper whose run so far is `now`.

    Those already `made` early are left out. A trace names one source for each dependency, so only
    the guest can say for sure that a store with no obstacle may be early.
    """
    trace, order, path = Trace.of(run), _Order(run), _path(now, thread)
    own = trace.rows_of(thread)
    visits: dict[int, int] = {}
    for event in trace.events(own[own >= first_row][:_EVENTS_AHEAD]):
        order.arrive(event)
        if event.writes:
            visits[event.site] = visits.get(event.site, int((path == event.site).sum())) + 1
            if (point := Point(thread, event.site, visits[event.site])) in made:
                continue
            yield StoreAhead(run, event, point, order.obstacle_to(event), bool(order.barrier))
        order.leave(event)


def _path(run: Run, thread: int) -> Array:
    events = run.columns
    sites: Array = events["site"][(events["thread"] == thread) & (events["occurrence"] > 0)]
    return sites


class _Order:
    """Follows a thread's events, and knows which of them must come after its first load."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._load: Event | None = None
        self._later: set[int] = set()
        self._stores: list[Event] = []
        self._orders_loads = self._has_unlocked = False
        self.barrier: str | None = None

    def arrive(self, event: Event) -> None:
        if event.control_source in self._later:
            self._stop(f"a branch before line {self._line(event)} depends on that load")
        if event.kind == "unseen" and event.order == "rmb":
            self._stop("code that is not traced comes first, and may order it")
        elif _order_of(event) in _FULL:
            self._stop(f"{self._name(event)} is a full barrier")
        elif event.kind == "lock" and self._has_unlocked and not event.failed:
            self._stop(f"an unlock and then {self._name(event)} order it after that load")

    def obstacle_to(self, store: Event) -> str | None:
        if self.barrier:
            return self.barrier
        if not self._load:
            return "no load comes before it. To let it pass a store, hold that one"
        if _order_of(store) == "release":
            return "it is a release, which comes after all earlier accesses"
        if store.address_source in self._later or store.data_source in self._later:
            part = "address" if store.address_source in self._later else "value"
            return f"its {part} depends on {self._name(self._load)}"
        if store.overlaps(self._load):
            return f"{self._name(self._load)} reads the same location"
        if earlier := next((other for other in self._stores if other.overlaps(store)), None):
            return f"{self._name(earlier)} writes the same location first"
        if store.address % WORD + store.size > WORD:
            return "only a store of one word can be early"
        return None

    def leave(self, event: Event) -> None:
        order = _order_of(event)
        if event.reads and not self._load:
            self._load = event
            self._later.add(event.index)
        sources = {event.address_source, event.data_source, event.store if event.reads else -1}
        is_release = event.writes and order == "release" and self._load is not None
        if sources & self._later or is_release or (event.reads and self._orders_loads):
            self._later.add(event.index)
        if event.writes:
            self._stores.append(event)
        self._orders_loads |= order == "rmb" and self._load is not None
        self._has_unlocked |= event.kind == "unlock" and self._load is not None
        if order == "acquire" and event.index in self._later:
            self._stop(f"{self._name(event)} is an acquire, which comes before all later accesses")
        elif order == "wmb" and any(store.index in self._later for store in self._stores):
            self._stop(f"{self._name(event)} keeps it behind a store that follows that load")

    def _stop(self, reason: str) -> None:
        self.barrier = self.barrier or reason

    def _line(self, event: Event) -> int:
        return self._run.site(event.site).frame.line

    def _name(self, event: Event) -> str:
        return f"the {self._run.site(event.site)}" if event.site else "code that is not traced"


def _order_of(event: Event) -> str:
    in_force = not (event.disabled or event.failed or event.kind in ("commit", "unseen"))
    return event.order if in_force else "relaxed"
