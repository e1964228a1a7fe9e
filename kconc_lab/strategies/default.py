"""The default strategy: four searches take turns."""

import itertools

from kconc_lab.core.run import Run
from kconc_lab.core.schedule import Schedule
from kconc_lab.strategies.lockstep import Lockstep
from kconc_lab.strategies.ozz.search import INTERLEAVINGS, Ozz
from kconc_lab.strategies.segfuzz.search import SegFuzz
from kconc_lab.strategies.stale_pointers import StalePointers
from kconc_lab.strategies.strategy import Strategy


class Combined(Strategy):
    """They share their serial runs, which cost nobody a turn."""

    def __init__(self, base: Schedule, seed: int) -> None:
        super().__init__(base, seed)
        ozz, segfuzz = Ozz(base, seed), SegFuzz(base, seed)
        stale, lockstep = StalePointers(base, seed), Lockstep(base, seed)
        self._members: list[Strategy] = [ozz, segfuzz, stale, lockstep]
        self._active = list(self._members)
        # Most reorderings fall to one of the first two hints.
        opening = [segfuzz, ozz, segfuzz, ozz, stale, lockstep]
        later = [*[segfuzz] * 3, ozz, *[segfuzz] * 2, stale, lockstep]
        self._turns = itertools.chain(opening, itertools.cycle(later))
        self._current: Strategy = next(self._turns)
        self._serial_runs: dict[Schedule, Run] = {}

    def propose(self) -> Schedule | None:
        while self._active:
            if self._current not in self._active:
                self._current = next(self._turns)
            elif (schedule := self._current.propose()) is None:
                self._active.remove(self._current)
            elif run := self._serial_runs.get(schedule):
                self._current.observe(run)
            else:
                return schedule
        return None

    def observe(self, run: Run) -> None:
        self._current.observe(run)
        if not run.schedule.is_serial:
            self._current = next(self._turns)
        else:
            self._serial_runs[run.schedule] = run

    def blind_spots(self) -> list[str]:
        spots = (spot for member in self._members for spot in member.blind_spots())
        return [spot for spot in spots if spot != INTERLEAVINGS]
