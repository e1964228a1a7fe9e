"""OZZ's hypothetical barrier tests: suppose a barrier is missing, and force what it would forbid.

A group is a thread's accesses between two real barriers. The hypothetical barrier slides
through each group. The store test holds the stores before it, and lets the other threads
run at the group's end. The load test lets them run at the group's start, and gives old
values to the loads after it.
"""

import bisect
import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from math import inf

from kconc_lab.core.schedule import END, Hold, OldRead, Point, Schedule, Switch
from kconc_lab.trace.trace import Event, Trace

MAX_GROUP = 64
"""Of a longer group's shared accesses, half this many at each end are tried."""

_OLDEST = 1 << 16
_LOOP_TURNS_KEPT = 2


class Tier(IntEnum):
    """Hints are tried in this order."""

    CYCLE = 0
    """Another thread's accesses complete a cycle with the reordered pair."""
    SLID = 1
    SUBSET = 2
    """Part of what the sliding barrier reorders: one access alone, or all but one."""
    CUT = 3
    """No reordering yet: the others see a thread half done, and may take a path to test."""


@dataclass(frozen=True)
class Hint:
    """A schedule to try, and how many accesses it reorders."""

    schedule: Schedule
    tier: Tier
    reordered: int


class HintMaker:
    """Makes the hints that extend one run's schedule.

    `shared` holds the points that met another thread in any run so far, since a thread may
    take a shorter path in this one.
    """

    def __init__(self, trace: Trace, shared: set[Point]) -> None:
        self._trace, self._shared = trace, shared
        self._schedule = trace.run.schedule
        self._order = self._schedule.full_order(trace.run.threads)
        planned = [event.index for event in trace.events if event.reason == "planned"]
        self._last_planned = max(planned, default=-1)
        self._ends = {event.thread: event.index for event in trace.events if event.kind == "end"}
        self._locks_taken = [_first_acquisitions(events) for events in trace.threads]
        self.cut_groups = False

    def hints(self) -> Iterator[Hint]:
        for events in self._trace.threads:
            for group in _store_groups(events):
                yield from self._store_tests(group)
            for group in _load_groups(events):
                yield from self._load_tests(group)
            if self._schedule.is_serial:
                yield from self._cuts(events)
            else:
                yield from self._holds_over_switches(events)

    def _shared_among(self, events: Sequence[Event]) -> list[Event]:
        shared = list(_without_spins(e for e in events if e.rivals or e.point in self._shared))
        if len(shared) > MAX_GROUP:
            self.cut_groups = True
            del shared[MAX_GROUP // 2 : -MAX_GROUP // 2]
        return shared

    def _waiting_at(self, event: Event) -> list[int]:
        others = (thread for thread in self._order if thread != event.thread)
        return [thread for thread in others if self._ends.get(thread, inf) > event.index]

    def _cuts(self, events: list[Event]) -> Iterator[Hint]:
        for stop in self._shared_among(events)[:-1]:
            if (waiting := self._waiting_at(stop)) and not _is_locked_in(stop, stop):
                switches = _detour(stop, waiting, after=True)
                yield Hint(replace(self._schedule, switches=switches), Tier.CUT, 0)

    def _holds_over_switches(self, events: list[Event]) -> Iterator[Hint]:
        """Where the run already parks a thread, hold the stores that it could still be holding."""
        pending: list[Event] = []
        for event in events:
            if event.drains:
                pending = []
            if event.writes and not event.held and not (event.drains and event.closes):
                pending.append(event)
            if event.reason == "planned":
                stores = self._shared_among(pending)
                prefixes = (stores[:count] for count in range(2, len(stores)))
                for held in (*prefixes, *([store] for store in stores)):
                    holds = (*self._schedule.holds, *(Hold(store.point) for store in held))
                    yield Hint(replace(self._schedule, holds=holds), Tier.SUBSET, len(held))

    def _store_tests(self, group: list[Event]) -> Iterator[Hint]:
        last = group[-1]
        waiting = self._waiting_at(last)
        if not waiting or last.index < self._last_planned:
            return
        shared = self._shared_among(group)
        stores = [event for event in shared if event.writes and not _is_locked_in(event, last)]

        def hint(held: Sequence[Event], stop: Event, tier: Tier) -> Hint:
            if tier is Tier.SLID:
                later = (event for event in shared if event.index > held[0].index)
                visible = [event for event in later if not any(map(event.overlaps, held))]
                if self._completes_cycle(visible, held, stop):
                    tier = Tier.CYCLE
            holds = (*self._schedule.holds, *(Hold(event.point) for event in held))
            switches = (*self._schedule.switches, *_detour(stop, waiting, after=True))
            return Hint(replace(self._schedule, holds=holds, switches=switches), tier, len(held))

        for count in range(len(stores), 0, -1):
            # Holding a thread's last accesses is the same as switching before them.
            if stores[count - 1] is not last:
                yield hint(stores[:count], last, Tier.SLID)
        for store in stores:
            stops = [event for event in shared if event.index > store.index]
            for stop in stops:
                if stop.index > self._last_planned:
                    yield hint([store], stop, Tier.SUBSET)
            others = [other for other in stores if other is not store]
            if others and others[0].index < store.index:
                yield hint(others, last, Tier.SUBSET)

    def _load_tests(self, group: list[Event]) -> Iterator[Hint]:
        shared = self._shared_among(group)
        if len(shared) < 2:
            return
        stop = shared[0]
        stale = [event for event in shared[1:] if self._can_be_old(event, stop)]
        start = self._with_others_inside(stop) or self._schedule
        if start is self._schedule:
            stale = [load for load in stale if self._is_overwritten_in_window(load)]
        # Reading back a pointer that it stored moves a thread's window, unless the store is held.
        sources = {event.store for event in group if event.reads}
        reread = [e for e in group if e.index in sources and not e.rivals and e.index > stop.index]

        def hint(old: Sequence[Event], tier: Tier) -> Hint:
            if tier is Tier.SLID:
                earlier = (event for event in shared if event.index < old[-1].index)
                fresh = [event for event in earlier if not any(map(event.overlaps, old))]
                if self._completes_cycle(old, fresh, stop):
                    tier = Tier.CYCLE
            reads = (*start.old_reads, *map(_old_read, old))
            holds = (*start.holds, *(Hold(s.point) for s in reread if s.index < old[-1].index))
            return Hint(replace(start, holds=holds, old_reads=reads), tier, len(old))

        for first in range(len(stale)):
            yield hint(stale[first:], Tier.SLID)
        for load in stale:
            yield hint([load], Tier.SUBSET)
            yield Hint(
                replace(start, old_reads=(*start.old_reads, OldRead(load.point))), Tier.SUBSET, 0
            )
            if others := [other for other in stale if other is not load]:
                yield hint(others, Tier.SUBSET)

    def _can_be_old(self, access: Event, parked_at: Event) -> bool:
        """A read-modify-write reads the newest value, and no load goes behind its own store."""
        if access.kind != "load" or _is_locked_in(access, parked_at):
            return False
        source = self._trace.events[access.store] if access.store >= 0 else None
        return not (source and source.thread == access.thread and source.index >= parked_at.index)

    def _is_overwritten_in_window(self, load: Event) -> bool:
        if load.store < 0 or load.old or load.index < self._last_planned:
            return False
        own, source = self._trace.threads[load.thread], self._trace.events[load.store]
        earlier = reversed(range(bisect.bisect_left(own, load.index, key=lambda e: e.index)))
        opened = next((own[at].index for at in earlier if own[at].closes), 0)
        return source.held or source.index > max(opened, own[0].index)

    def _completes_cycle(
        self, met_first: Sequence[Event], met_later: Sequence[Event], parked_at: Event
    ) -> bool:
        """Whether some thread conflicts with one of the first, and then with one of the others.

        It must get there without any lock that the parked thread holds.
        """
        for thread, locks in enumerate(self._locks_taken):
            blocked = min((locks[lock] for lock in parked_at.locks & locks.keys()), default=inf)
            firsts = (event.rivals[thread][0] for event in met_first if thread in event.rivals)
            opened = min((first.index for first in firsts), default=inf)
            spans = (event.rivals[thread] for event in met_later if thread in event.rivals)
            if any(opened < z.index and max(opened, a.index) < blocked for a, z in spans):
                return True
        return False

    def _with_others_inside(self, access: Event) -> Schedule | None:
        """Rearrange a run so that the threads that ran earlier run just before this access."""
        own = self._trace.threads[access.thread]
        earlier = self._order[: self._order.index(access.thread)]
        if not earlier:
            return None
        if self._schedule.is_serial:
            switches = _detour(access, earlier, after=False)
        elif any(event.kind == "switch" and event.index < access.index for event in own):
            return None
        else:
            switches = (Switch(access.point, earlier[0]), *self._handovers(until=own[0]))
        order = (access.thread, *(thread for thread in self._order if thread != access.thread))
        return replace(self._schedule, order=order, switches=switches)

    def _handovers(self, until: Event) -> Iterator[Switch]:
        """Give the run's switches, and spell out who followed a thread that ended before then."""
        planned = iter(self._schedule.switches)
        for event in self._trace.events[: until.index]:
            if event.reason == "planned":
                yield from itertools.islice((s for s in planned if s.point.site != END), 1)
            elif event.reason == "finished":
                yield Switch(Point(event.thread, END), event.value, after=True)
        yield from planned


def _detour(at: Event, threads: Sequence[int], *, after: bool) -> tuple[Switch, ...]:
    """Park a thread while each of these runs to its end."""
    onward = itertools.pairwise(threads)
    return (
        Switch(at.point, threads[0], after),
        *(Switch(Point(ending, END), following, True) for ending, following in onward),
    )


def _without_spins(events: Iterable[Event]) -> Iterator[Event]:
    """Leave out the later turns of a loop that waits."""
    turns: Counter[tuple[int, int, int]] = Counter()
    for event in events:
        sight = (event.site, event.address, event.value)
        if sight not in turns and any(count > 1 for count in turns.values()):
            turns.clear()
        turns[sight] += 1
        if turns[sight] <= _LOOP_TURNS_KEPT:
            yield event


def _old_read(load: Event) -> OldRead:
    """Read the oldest value, unless later stores only brought it back."""
    first = min((first for first, _ in load.rivals.values()), key=lambda e: e.index, default=None)
    restored = first and first.bytes == load.bytes and first.other == load.value != first.value
    return OldRead(load.point, 1 if restored else _OLDEST)


def _first_acquisitions(events: list[Event]) -> dict[int, int]:
    """Map each lock that a thread takes to the index at which it first does."""
    return {event.address: event.index for event in reversed(events) if event.kind == "lock"}


def _is_locked_in(access: Event, parked_at: Event) -> bool:
    """Whether the access's rivals all need a lock that its thread holds while it is parked."""
    rivals = [rival for span in access.rivals.values() for rival in span]
    return bool(rivals) and all(rival.locks & access.locks & parked_at.locks for rival in rivals)


def _joins_a_group(event: Event) -> bool:
    """Every access does, unless it is fully ordered."""
    return (event.reads or event.writes) and not (event.drains and event.closes)


def _store_groups(events: list[Event]) -> Iterator[list[Event]]:
    """A release starts a group.

    The part before a lock is a group too, as the others may need that lock to go on.
    """
    group: list[Event] = []
    for event in events:
        if group and (event.drains or event.kind == "lock"):
            yield group
            group = [] if event.drains else [*group]
        if _joins_a_group(event):
            group.append(event)


def _load_groups(events: list[Event]) -> Iterator[list[Event]]:
    """An acquire ends a group. Stores belong too, as a load may pass one even across a release.

    The part after an unlock is a group too, as the others may need that lock to go on.
    """
    group: list[Event] = []
    starts = {0}
    for event in events:
        if _joins_a_group(event):
            group.append(event)
        if event.kind == "unlock":
            starts.add(len(group))
        if event.closes:
            yield from (group[start:] for start in sorted(starts))
            group, starts = [], {0}
