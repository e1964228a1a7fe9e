"""The ozz strategy: profile every serial order, then try hints, the most promising first."""

import heapq
import itertools
from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import replace

from kconc_lab.core.run import Run
from kconc_lab.core.schedule import Hold, OldRead, Point, Schedule, Switch
from kconc_lab.strategies.ozz.hints import MAX_GROUP, HintMaker, Tier
from kconc_lab.strategies.strategy import Strategy
from kconc_lab.trace.trace import Trace

INTERLEAVINGS = "interleavings that need switches other than those of a barrier test"

_MAX_DEPTH = 2

_Reorderings = frozenset[Hold | OldRead]


class _Tried:
    """The schedules that have run, and those that would only repeat one of their runs.

    Leaving out reorderings that had no effect on a run gives the same run.
    """

    def __init__(self) -> None:
        self._claimed: set[Schedule] = set()
        self._effects: dict[Schedule, list[tuple[_Reorderings, set[Point]]]] = defaultdict(list)

    def claim(self, schedule: Schedule) -> bool:
        """Say whether the schedule is worth a run, and take it as run from now on."""
        if schedule in self._claimed:
            return False
        self._claimed.add(schedule)
        asked = _reorderings(schedule)
        return not any(
            effective <= asked and all(extra.point in idle for extra in asked - effective)
            for effective, idle in self._effects[_switches_only(schedule)]
        )

    def learn(self, trace: Trace) -> None:
        """Note which of a run's reorderings another thread could tell from program order."""
        noticed = {
            event.point
            for event in trace.events
            if event.old
            or (event.held and any(last.index > event.index for _, last in event.rivals.values()))
        }
        asked = _reorderings(trace.run.schedule)
        effective = frozenset(directive for directive in asked if directive.point in noticed)
        idle = {directive.point for directive in asked - effective}
        self._effects[_switches_only(trace.run.schedule)].append((effective, idle))


def _reorderings(schedule: Schedule) -> _Reorderings:
    return frozenset((*schedule.holds, *schedule.old_reads))


def _refused_holds(trace: Trace) -> Iterator[str]:
    """Name the places of shared stores that the machine was asked to hold, and would not."""
    refused = {missed.point for missed in trace.run.missed if isinstance(missed, Hold)}
    for event in trace.contested() if refused else ():
        if event.writes and event.point in refused:
            yield trace.run.site(event.site).frame.place


def _switches_only(schedule: Schedule) -> Schedule:
    return replace(schedule, holds=(), old_reads=())


class Ozz(Strategy):
    """A hint's run that shows something new gets hints of its own, on top of the first.

    That puts hypothetical barriers into several threads at once. `base` carries the
    barriers that are off or added. The seed only breaks ties.
    """

    def __init__(self, base: Schedule, seed: int) -> None:
        super().__init__(base, seed)
        self._orders: list[tuple[int, ...]] | None = None
        self._profiles: list[Trace] = []
        self._shared: set[Point] = set()
        self._behaviours: set[Hashable] = set()
        self._queue: list[tuple[int, int, int, float, Schedule]] = []
        self._tried = _Tried()
        self._depth = 0
        self._cut_groups = False
        self._never_held: set[str] = set()

    def propose(self) -> Schedule | None:
        if self._orders is None:
            return self.base
        if self._orders:
            return Schedule(self._orders.pop(0), without=self.base.without, added=self.base.added)
        while self._queue:
            self._depth, *_, schedule = heapq.heappop(self._queue)
            if self._tried.claim(schedule):
                return schedule
        return None

    def observe(self, run: Run) -> None:
        if self._orders is None:
            self._orders = list(itertools.permutations(range(run.threads)))[1:]
        trace = Trace(run)
        self._tried.learn(trace)
        self._never_held.update(_refused_holds(trace))
        if self._depth >= _MAX_DEPTH:
            return
        unseen = {event.point for event in trace.contested()} - self._shared
        self._shared |= unseen
        is_new = self._note_behaviours(trace)
        if self._depth:
            if is_new and not any(isinstance(missed, Switch) for missed in run.missed):
                # On known paths, subsets on top of every hint would take most of the runs.
                self._queue_hints(trace, Tier.SUBSET if unseen else Tier.SLID)
            return
        self._profiles.append(trace)
        while not self._orders and self._profiles:
            self._queue_hints(self._profiles.pop(), Tier.CUT)

    def blind_spots(self) -> list[str]:
        spots = [INTERLEAVINGS]
        if self._cut_groups:
            spots.append(f"the middle of groups of over {MAX_GROUP} shared accesses")
        if self._never_held:
            places = ", ".join(sorted(self._never_held))
            spots.append(f"delaying the stores at {places}: too large, or to a CPU's own memory")
        return spots

    def _note_behaviours(self, trace: Trace) -> bool:
        """Record which stores the loads of all threads read, taken together. Say if that is new."""
        sources = frozenset(
            (event.thread, event.site, trace.events[event.store].site if event.store >= 0 else None)
            for event in trace.contested()
            if event.reads
        )
        is_new = sources not in self._behaviours
        self._behaviours.add(sources)
        return is_new

    def _queue_hints(self, trace: Trace, last_tier: Tier) -> None:
        maker = HintMaker(trace, self._shared)
        for hint in (hint for hint in maker.hints() if hint.tier <= last_tier):
            rank = (self._depth + 1, hint.tier, -hint.reordered, self.random.random())
            heapq.heappush(self._queue, (*rank, hint.schedule))
        self._cut_groups |= maker.cut_groups
