"""Trying candidate fixes, from the weakest up."""

import heapq
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace

from kconc_lab.core.machine import Machine
from kconc_lab.diagnosis.barrier import Fix, cost
from kconc_lab.diagnosis.candidates import candidates
from kconc_lab.diagnosis.cycle import Cycle
from kconc_lab.diagnosis.export import lkmm_allows
from kconc_lab.hunting.exploration import Effort
from kconc_lab.hunting.result import Result
from kconc_lab.hunting.search import Search
from kconc_lab.hunting.target import Target
from kconc_lab.system.progress import progress_bar

MAX_TRIALS = 40
_FIXES_WANTED = 3
_MAX_CYCLES = 4
_SHORT_HUNT = 200


@dataclass(frozen=True)
class Trial:
    """A candidate, and the hunt with it."""

    fix: Fix
    result: Result
    lkmm_forbids: bool

    @property
    def held(self) -> bool:
        """The emulator's silence alone proves nothing, and nor does a barrier that never ran."""
        reached = all(self.result.reached.get(str(barrier)) for barrier in self.fix)
        return not self.result.found and reached and self.lkmm_forbids


class Trials:
    """If a candidate cures its cycle and another appears, it is extended to cure that too."""

    def __init__(self, machine: Machine, target: Target, effort: Effort) -> None:
        self._machine, self._target, self._effort = machine, target, effort
        self._queue: list[tuple[tuple[int, ...], int, Fix, tuple[Cycle, ...]]] = []
        self._arrivals = itertools.count()
        self.done: list[Trial] = []

    def run(self, cycle: Cycle) -> None:
        self._extend((), (cycle,))
        with progress_bar("Trying barriers", None, "candidates", delay=5, leave=False) as bar:
            for fix, cycles in itertools.islice(self._worth_trying(), MAX_TRIALS):
                self.done.append(self._try(fix, cycles))
                bar.update()

    def _extend(self, fix: Fix, cycles: tuple[Cycle, ...]) -> None:
        for more in candidates(cycles[-1]):
            # The new barriers may cure the earlier cycles too.
            alone = [more] if fix and _forbids(cycles, more) else []
            for extended in (*alone, tuple(dict.fromkeys(fix + more))):
                entry = (cost(extended), next(self._arrivals), extended, cycles)
                heapq.heappush(self._queue, entry)

    def _worth_trying(self) -> Iterator[tuple[Fix, tuple[Cycle, ...]]]:
        while self._queue and sum(trial.held for trial in self.done) < _FIXES_WANTED:
            _, _, fix, cycles = heapq.heappop(self._queue)
            words = _words(fix)
            if any(
                set(trial.fix) == set(fix)
                or (trial.held and set(trial.fix) < set(fix))
                or (trial.held and _words(trial.fix) == words)
                for trial in self.done
            ):
                continue
            # One refutation of each kind is evidence enough, and each costs a restore.
            if self._is_refuted_alike(words) and not _forbids(cycles, fix):
                continue
            yield fix, cycles

    def _is_refuted_alike(self, words: list[str]) -> bool:
        return any(not trial.lkmm_forbids and _words(trial.fix) == words for trial in self.done)

    def _effort_for(self, can_hold: bool) -> Effort:
        """Only the fix that will come first needs the whole hunt."""
        if can_hold and not any(trial.held for trial in self.done):
            return self._effort
        strategy = "ozz" if self._effort.strategy == "default" else self._effort.strategy
        runs = min(self._effort.runs or _SHORT_HUNT, _SHORT_HUNT)
        return replace(self._effort, strategy=strategy, runs=runs)

    def _try(self, fix: Fix, cycles: tuple[Cycle, ...]) -> Trial:
        target = self._target.changed(added=map(str, fix))
        forbids = _forbids(cycles, fix)
        known = cycles[-1].run
        assert known.report
        search = Search(self._machine)
        with search.keeping_reports():
            again = replace(known.schedule, added=target.added)
            if not search.repeat(known.scenario, again, known.report).report:
                search.explore(target, self._effort_for(forbids))
                if search.failure and forbids and len(cycles) < _MAX_CYCLES:
                    self._cure_the_next(search, fix, cycles)
        return Trial(fix, search.result(), forbids)

    def _cure_the_next(self, search: Search, fix: Fix, cycles: tuple[Cycle, ...]) -> None:
        search.shrink()
        result = search.result()
        if result.run and result.finding and result.finding.kind == "reordering":
            self._extend(fix, (*cycles, Cycle(result.run, cycles[0].serial, fix)))


def _words(fix: Fix) -> list[str]:
    """Name a fix's barriers, wherever they stand."""
    return sorted(barrier.barrier for barrier in fix)


def _forbids(cycles: tuple[Cycle, ...], fix: Fix) -> bool:
    return not any(lkmm_allows(cycle, fix) for cycle in cycles)
