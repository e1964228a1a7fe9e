"""The default strategy: three searches take turns."""

import itertools

from kconc_lab.core.run import Run
from kconc_lab.core.schedule import Schedule
from kconc_lab.strategies import tuning
from kconc_lab.strategies.lockstep import Lockstep
from kconc_lab.strategies.ozz.search import INTERLEAVINGS, Ozz
from kconc_lab.strategies.profiling import Profiling
from kconc_lab.strategies.segfuzz.search import SegFuzz
from kconc_lab.strategies.strategy import Strategy


class Combined(Profiling):
    """They all see the first two serial runs. No serial run costs a turn."""

    def __init__(self, base: Schedule, seed: int) -> None:
        super().__init__(base, seed)
        kinds = {"ozz": Ozz, "segfuzz": SegFuzz, "lockstep": Lockstep}
        self._members: dict[str, Strategy] = {name: of(base, seed) for name, of in kinds.items()}
        self._active = set(self._members)
        self._turns = itertools.chain(tuning.OPENING_TURNS, itertools.cycle(tuning.LATER_TURNS))
        self._current = next(self._turns)

    def explore(self) -> Schedule | None:
        while self._active:
            if self._current in self._active:
                if schedule := self._members[self._current].propose():
                    return schedule
                self._active.remove(self._current)
            self._current = next(self._turns)
        return None

    def observe(self, run: Run) -> None:
        for name in self._members if self.is_profiling else [self._current]:
            self._members[name].observe(run)
        super().observe(run)
        if not run.schedule.is_serial:
            self._current = next(self._turns)

    def blind_spots(self) -> list[str]:
        spots = (spot for member in self._members.values() for spot in member.blind_spots())
        return [spot for spot in spots if spot != INTERLEAVINGS]
