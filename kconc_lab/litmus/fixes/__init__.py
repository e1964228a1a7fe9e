"""The cheapest barriers that make LKMM forbid an outcome."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

from kconc_lab.core.errors import InputError
from kconc_lab.core.schedule import FENCES
from kconc_lab.litmus.errors import LitmusLimitError
from kconc_lab.litmus.exact.search import Progress, caveats, is_reachable
from kconc_lab.litmus.fixes.barriers import Barrier, possible_barriers, with_barriers
from kconc_lab.litmus.fixes.cheapest import COSTS, Choice, cheapest_sets
from kconc_lab.litmus.goals import asking_for
from kconc_lab.litmus.program import Test


@dataclass(frozen=True)
class Fix:
    """Barriers that forbid the outcome, none of which can be left out.

    `notes` says what is still wrong with the test once they are in, such as a data race.
    """

    barriers: tuple[Barrier, ...]
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, repr=False)
class Advice:
    """`fixes` is cheapest first, and empty if no barrier is `needed` or none helps."""

    outcome: str
    needed: bool
    fixes: tuple[Fix, ...] = ()
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        if not self.needed:
            lines = [f"LKMM already forbids {self.outcome}: no barrier is needed."]
        elif not self.fixes:
            lines = [f"No barriers make LKMM forbid {self.outcome}."]
        else:
            lines = [f"Each of these makes LKMM forbid {self.outcome}, cheapest first:"]
        for rank, fix in enumerate(self.fixes, 1):
            entries = [*map(str, fix.barriers), *(f"Note: {note}" for note in fix.notes)]
            lines += [f"{rank:2}. {entries[0]}", *(f"    {entry}" for entry in entries[1:])]
        return "\n".join([*lines, *(f"Note: {note}" for note in self.notes)])


def cheapest_barriers(
    test: Test, outcome: str | None = None, *, limit: int = 5, progress: Progress | None = None
) -> Advice:
    """Find up to `limit` sets of barriers that forbid an outcome under exact LKMM.

    `outcome` is as for explain(). Sets are ranked by their number of smp_mb, then of release and
    acquire, then of smp_wmb and smp_rmb.
    """
    if limit < 1:
        raise InputError(f"cannot look for {limit} sets of barriers: give a limit of 1 or more")
    test = asking_for(test, outcome)
    text = test.condition.text
    if not is_reachable(test, "lkmm", progress):
        return Advice(text, False, notes=caveats(test, "lkmm", progress))
    if is_reachable(test, "sc", progress):
        note = "A plain interleaving of the threads gives it: it takes a lock or a new algorithm."
        return Advice(text, True, notes=(note,))

    options = list(possible_barriers(test))
    found: list[list[Barrier]] = []

    def pick(choice: Choice) -> list[Barrier]:
        return [options[index] for index in sorted(choice)]

    def works(choice: Choice) -> bool:
        if progress:
            progress(len(found) / limit, 0)
        barriers = pick(choice)
        fenced = with_barriers(test, _without_implied(barriers, barriers))
        return not is_reachable(fenced, "lkmm", progress)

    def may_work(choice: Choice) -> bool:
        try:
            return works(choice)
        except LitmusLimitError:  # So many barriers at once can push a test past the limits.
            return True

    def rejected(choice: Choice) -> bool:
        barriers = pick(choice)
        return _clash(barriers) or any(_covers(barriers, fix) for fix in found)

    costs = [COSTS[option.kind] for option in options]
    for choice in cheapest_sets(costs, works, may_work, rejected):
        found.append(pick(choice))
        if len(found) == limit:
            break
    fixes = (Fix(tuple(fix), caveats(with_barriers(test, fix), "lkmm", progress)) for fix in found)
    return Advice(text, True, tuple(fixes))


def _without_implied(barriers: Sequence[Barrier], by: Sequence[Barrier]) -> list[Barrier]:
    """Leave out each smp_wmb and smp_rmb whose place has an smp_mb in `by`."""
    full = {(barrier.thread, barrier._index) for barrier in by if barrier.kind == "smp_mb"}
    return [
        barrier
        for barrier in barriers
        if barrier.kind not in ("smp_wmb", "smp_rmb")
        or (barrier.thread, barrier._index) not in full
    ]


def _covers(barriers: Sequence[Barrier], fix: Sequence[Barrier]) -> bool:
    return all(barrier in barriers for barrier in _without_implied(fix, barriers))


def _clash(barriers: Sequence[Barrier]) -> bool:
    """Say whether one access would have to be both a release and an acquire."""
    upgrades = [barrier for barrier in barriers if barrier.kind not in FENCES]
    return any((a.thread, a._index) == (b.thread, b._index) for a, b in combinations(upgrades, 2))
