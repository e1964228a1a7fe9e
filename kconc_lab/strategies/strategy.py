"""The interface of every strategy. docs/strategies.md has its guarantees."""

import random
from collections.abc import Iterable
from typing import ClassVar

from kconc_lab.core.run import Run
from kconc_lab.core.schedule import Schedule
from kconc_lab.native.coverage import Coverage
from kconc_lab.trace.metrics import segment_coverage


class Strategy:
    """Proposes one schedule at a time, and sees its run before proposing the next.

    `base` is the serial schedule. Draw all chance from `self.random`, so that a seed repeats.
    Set `parallel` in a subclass that proposes Parallel policies, to get a guest for them.
    """

    parallel: ClassVar[bool] = False

    def __init__(self, base: Schedule, seed: int) -> None:
        self.base = base
        self.random = random.Random(seed)
        self.coverage = Coverage()

    def propose(self) -> Schedule | None:
        """Return the next schedule to try, or None when there is none left. Override this."""
        return None

    def observe(self, run: Run) -> None:
        """Learn from the run of the last proposal."""

    def blind_spots(self) -> list[str]:
        """Say what this strategy does not try, even when it is exhausted."""
        return []

    def is_complete(self) -> bool:
        """Say whether the runs so far have left out no execution that the emulator allows."""
        return False

    def runs_left(self) -> int | None:
        """Estimate how many more schedules there are to propose, for the progress bar."""
        return None

    def metric(self, run: Run) -> Iterable[int]:
        """Name the run's features for `cover`: its segments, unless you override this."""
        return segment_coverage(run)

    def cover(self, run: Run) -> int:
        """Add the run's features to `coverage`, and count the new ones."""
        return self.coverage.add(self.metric(run))
