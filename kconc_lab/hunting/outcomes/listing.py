"""A scenario's outcomes, as people and scripts read them."""

from collections.abc import Iterator
from dataclasses import dataclass

from kconc_lab.core.finding import Finding
from kconc_lab.core.run import Run
from kconc_lab.core.site import Frame
from kconc_lab.core.words import counted
from kconc_lab.hunting.account import section
from kconc_lab.hunting.result import Result

_CHANGE_MARKS = {"added": "+", "removed": "-", None: " "}


@dataclass(frozen=True, repr=False)
class Outcome:
    """One distinct result, and a run that has it.

    `kind` is "interleaving" if plain switches gave it, and else "reordering"; `pairs` then has the
    accesses that swapped. `title` is that of a report. `change` is "added" or "removed" if it
    came only with the changed barriers, or only without them. `finding` is the run as one that
    fails on this outcome, to step, diagnose or save.
    """

    values: dict[str, int]
    printed: tuple[str, ...]
    title: str | None
    kind: str
    pairs: tuple[tuple[Frame, Frame], ...]
    run: Run
    finding: Finding
    change: str | None = None

    @property
    def text(self) -> str:
        parts = [f"{name} = {value}" for name, value in self.values.items()]
        parts += [f'prints "{line}"' for line in self.printed]
        return self.title or ", ".join(parts) or "no values"

    def swaps(self) -> list[str]:
        return [f"{second.place} before {first.place}" for first, second in self.pairs]

    def record(self) -> dict[str, object]:
        """Give the keys that --json prints."""
        pairs = [[{"file": at.file, "line": at.line} for at in pair] for pair in self.pairs]
        record: dict[str, object] = {"values": self.values, "kind": self.kind}
        optional = {
            "pairs": pairs,
            "printed": self.printed,
            "title": self.title,
            "change": self.change,
        }
        return record | {key: value for key, value in optional.items() if value}

    def __repr__(self) -> str:
        swaps = f" ({'; '.join(self.swaps())})" if self.pairs else ""
        return f"{self.kind:12}  {self.text}{swaps}"


@dataclass(frozen=True, repr=False)
class Outcomes:
    """`result` says what was searched, and `baseline` the same with no barrier changed."""

    outcomes: tuple[Outcome, ...]
    result: Result
    baseline: Result | None = None

    def __iter__(self) -> Iterator[Outcome]:
        return iter(self.outcomes)

    def __len__(self) -> int:
        return len(self.outcomes)

    def __getitem__(self, index: int) -> Outcome:
        return self.outcomes[index]

    @property
    def added(self) -> tuple[Outcome, ...]:
        return tuple(outcome for outcome in self if outcome.change == "added")

    @property
    def removed(self) -> tuple[Outcome, ...]:
        return tuple(outcome for outcome in self if outcome.change == "removed")

    @property
    def complete(self) -> bool:
        return all(result.complete for result in self._results())

    def records(self) -> list[dict[str, object]]:
        """Give the lines that --json prints."""
        searched = {"complete": self.complete, "runs": self.runs, "notes": self.notes()}
        reached = {"reached": self.result.reached} if self.result.reached else {}
        return [outcome.record() | searched | reached for outcome in self]

    @property
    def runs(self) -> int:
        return sum(result.runs for result in self._results())

    def verdict(self) -> list[str]:
        """Say what was searched, and what a change of barriers came to."""
        lines = self.result.account.cautions()
        extent = "The search is complete."
        if not self.complete:
            extent = "The search is not complete, so there may be more, and an interleaving may"
            extent += " yet give what is listed as a reordering."
        lines.append(f"{counted(len(self), 'outcome')} in {counted(self.runs, 'run')}. {extent}")
        if self.baseline:
            added, removed = (counted(len(part), "outcome") for part in (self.added, self.removed))
            lines.append(f"The change adds {added} and removes {removed}.")
        return lines

    def notes(self) -> list[str]:
        return list(dict.fromkeys(note for result in self._results() for note in result.notes))

    def __repr__(self) -> str:
        width = len(str(len(self)))
        rows = [f"{_CHANGE_MARKS[at.change]} {n:{width}}  {at!r}" for n, at in enumerate(self)]
        notes = (f"Note: {note}." for note in self.notes())
        unexplored = section("Not explored", self.result.unexplored)
        return "\n".join([*self.verdict(), *rows, *notes, *unexplored])

    def _results(self) -> list[Result]:
        return [self.result, *filter(None, [self.baseline])]
