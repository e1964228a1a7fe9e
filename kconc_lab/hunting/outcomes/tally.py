"""Sorting runs by what they came to."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field

from kconc_lab.core.run import Run
from kconc_lab.judging.cycle import shortest_cycle
from kconc_lab.judging.judge import judge
from kconc_lab.trace.execution import Execution
from kconc_lab.trace.values import PRINTED, Values, loads_of, results_of

MAX_OUTCOMES = 256

Items = frozenset[tuple[str, int]]


@dataclass
class Sighting:
    """The simplest run with some values. It has the `loads` on its cycle if only those differ."""

    values: Values
    run: Run
    is_reordering: bool
    loads: Values = field(default_factory=dict)

    @property
    def title(self) -> str | None:
        return self.run.report.title if self.run.report else None

    @property
    def key(self) -> Hashable:
        return self.title or (frozenset(self.values.items()), frozenset(self.loads.items()))


class Tally:
    """`unstable` names the values that differ even between runs of one schedule."""

    def __init__(self, unstable: Iterable[str] = ()) -> None:
        self.unstable = set(unstable)
        self.observes = self.is_full = False
        self.forbidden: str | None = None
        self._sightings: dict[Hashable, Sighting] = {}
        self._interleaved: set[Items] = set()

    def add(self, run: Run) -> None:
        if run.void or run.timed_out:
            return
        values = {} if run.report else self._stable(results_of(run))
        self.observes |= bool(run.observed) or any(name.startswith(PRINTED) for name in values)
        is_reordering = run.schedule.reorders and Execution(run).has_cycle()
        self._keep(Sighting(values, run, is_reordering))
        if run.report or self.observes:
            return
        loads = loads_of(run)
        if not is_reordering:
            self._interleaved.add(frozenset(loads.values()))
            return
        ends = (
            end.index for pair in shortest_cycle(run).pairs for end in (pair.first, pair.second)
        )
        if on_cycle := dict(loads[row] for row in ends if row in loads):
            self._keep(Sighting(values, run, True, on_cycle))

    def sightings(self) -> list[Sighting]:
        """List the interleavings first. Loads are listed only where the results show nothing."""
        kept = [seen for seen in self._sightings.values() if self._says_something(seen)]
        return sorted(kept, key=lambda seen: (seen.is_reordering, bool(seen.title)))

    def beyond(self, other: "Tally") -> list[Sighting]:
        """List the sightings that another tally lacks."""
        known = {seen.key for seen in other.sightings()}
        return [seen for seen in self.sightings() if seen.key not in known]

    def _says_something(self, seen: Sighting) -> bool:
        if not seen.loads:
            return True
        by_results = self._sightings.get((frozenset(seen.values.items()), frozenset()))
        if self.observes or not by_results or by_results.is_reordering:
            return False
        return not any(loads.issuperset(seen.loads.items()) for loads in self._interleaved)

    def _stable(self, values: Values) -> Values:
        return {name: value for name, value in values.items() if is_stable(name, self.unstable)}

    def _keep(self, new: Sighting) -> None:
        known = self._sightings.get(new.key)
        if not known and len(self._sightings) >= MAX_OUTCOMES:
            self.is_full = True
        elif not known or _cost(new) < _cost(known):
            if new.is_reordering and (litmus := judge(new.run).forbidden):
                self.forbidden = litmus
            else:
                self._sightings[new.key] = new


def is_stable(name: str, unstable: set[str]) -> bool:
    """A line with a time or an address in it is another line in each run."""
    return not (name in unstable or (name.startswith(PRINTED) and PRINTED in unstable))


def differing(one: Run, other: Run) -> set[str]:
    """Name the results in which two runs differ."""
    names = {name for name, _ in results_of(one).items() ^ results_of(other).items()}
    return {PRINTED if name.startswith(PRINTED) else name for name in names}


def _cost(seen: Sighting) -> tuple[bool, int, int]:
    plan = seen.run.schedule
    reorderings = len(plan.holds) + len(plan.old_reads) + len(plan.early_stores)
    return seen.is_reordering, reorderings, len(plan.switches)
