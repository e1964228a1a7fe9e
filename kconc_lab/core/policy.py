"""Ways to schedule a run that decide as it goes, whatever paths the threads take."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from kconc_lab.core.errors import InputError

MAX_DROPS = 16


class Policy:
    """One of the classes below. `sites` are those at which it decides."""

    if TYPE_CHECKING:

        @property
        def sites(self) -> tuple[int, ...]: ...


def _check_odds(odds: float) -> float:
    if not 0 <= odds <= 1:
        raise InputError(f"odds of {odds!r} are not between 0 and 1.")
    return float(odds)


@dataclass(frozen=True, init=False)
class RandomSwitches(Policy):
    """Before each visit to a site, hand over to a random other thread, with that site's odds."""

    odds: tuple[tuple[int, float], ...]
    seed: int

    def __init__(self, odds: Mapping[int, float], seed: int) -> None:
        pairs = sorted((int(site), _check_odds(value)) for site, value in odds.items())
        vars(self).update(odds=tuple(pairs), seed=seed)

    @property
    def sites(self) -> tuple[int, ...]:
        return tuple(site for site, _ in self.odds)


@dataclass(frozen=True, init=False)
class Priorities(Policy):
    """Before each visit to one of `sites`, hand over to the first thread that can run.

    The schedule's `order` ranks the threads. Visits count from 1, over all threads, and at
    each of `drops` the running thread goes to the end of the ranking.
    """

    sites: tuple[int, ...]
    drops: tuple[int, ...]

    def __init__(self, sites: Iterable[int], drops: Iterable[int]) -> None:
        vars(self).update(sites=tuple(sorted(set(map(int, sites)))), drops=tuple(sorted(drops)))
        if len(self.drops) > MAX_DROPS or not all(0 < drop < 1 << 32 for drop in self.drops):
            raise InputError(f"give at most {MAX_DROPS} drops, each a visit's number from 1.")


@dataclass(frozen=True)
class Parallel(Policy):
    """Let all threads run at once, with no turns and no reordering.

    Before each traced access, with these `odds`, a thread waits until the others have made a
    random number of accesses, up to `longest`.
    """

    odds: float = 0.0
    longest: int = 1
    seed: int = 0

    def __post_init__(self) -> None:
        _check_odds(self.odds)
        if not 0 < self.longest < 1 << 32:
            raise InputError(f"a delay cannot last {self.longest} accesses. Give 1 or more.")

    @property
    def sites(self) -> tuple[int, ...]:
        return ()
