"""What a diagnosis came to, and its text for a mailing list."""

import re
import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from kconc_lab.core.schedule import FENCES, Schedule
from kconc_lab.core.site import Site
from kconc_lab.diagnosis.barrier import Barrier, Fix
from kconc_lab.diagnosis.trials import Trial
from kconc_lab.hunting.result import Result

_WIDTH = 72
_FRAMES_SHOWN = 6
_NO_ACCESSES = ("lock", "unlock", "free")
_CLAIMS = {
    "store-store": "{} A became visible after {} B",
    "store-load": "{} A became visible after {} B was done",
    "load-load": "{1} B read a value from before {0} A",
    "load-store": "{1} B became visible before {0} A was done",
}


@dataclass(frozen=True)
class Access:
    """One of the accesses on the cycle, with its line of source."""

    site: Site
    source: str


@dataclass(frozen=True)
class Side:
    """A thread's two accesses on the cycle, in program order.

    `reordering` is "store-store", "store-load", "load-load", "load-store" or None.
    """

    thread: int
    first: Access
    second: Access
    reordering: str | None

    @property
    def reordered(self) -> bool:
        return self.reordering is not None


@dataclass(frozen=True, repr=False)
class Diagnosis:
    """The hunt, and for a reordering: its accesses, its litmus test, and the candidates tried.

    `lkmm_allows` is exact LKMM's word on the bug. `diffs` has a patch for each fix that has one
    obvious edit, and `confirmation` is the hunt on the code with the best fix's patch.
    """

    hunt: Result
    sides: tuple[Side, ...] = ()
    litmus: str | None = None
    lkmm_allows: bool | None = None
    trials: tuple[Trial, ...] = ()
    diffs: Mapping[Fix, str] = field(default_factory=dict)
    confirmation: Result | None = None

    @property
    def fixes(self) -> list[Fix]:
        """The sets of barriers that held in the guest and under LKMM, best first."""
        return [trial.fix for trial in self.trials if trial.held]

    @property
    def diff(self) -> str | None:
        """The best fix as a patch."""
        return self.diffs.get(self.fixes[0]) if self.fixes else None

    def remarks(self) -> list[str]:
        """Give the other reports of the first hunt, and the notes of all."""
        later = [*(trial.result for trial in self.trials), *filter(None, [self.confirmation])]
        notes = (f"Note: {note}." for result in later for note in result.notes)
        every = dict.fromkeys([*self.hunt.remarks(), *notes])
        return [remark if "\n" in remark else _prose(remark) for remark in every]

    def record(self) -> dict[str, object]:
        """Give the keys that --json prints."""
        trials = [
            trial.result.record()
            | {"fix": [vars(barrier) for barrier in trial.fix], "failure": trial.result.title}
            | {"lkmm_forbids": trial.lkmm_forbids, "held": trial.held}
            | {"diff": self.diffs.get(trial.fix)}
            for trial in self.trials
        ]
        return self.hunt.record() | {
            "fixes": [trial["fix"] for trial in trials if trial["held"]],
            "trials": trials,
            "reorderings": [side.reordering for side in self.sides if side.reordering],
            "litmus": self.litmus,
            "lkmm_allows": self.lkmm_allows,
            "diff": self.diff,
            "confirmed": self.confirmation and not self.confirmation.found,
            "confirmation": self.confirmation and self.confirmation.record(),
            "report": repr(self),
        }

    def __repr__(self) -> str:
        return "\n\n".join(_paragraphs(self))


def _prose(text: str, first: str = "", rest: str = "") -> str:
    return textwrap.fill(
        text,
        _WIDTH,
        initial_indent=first,
        subsequent_indent=rest,
        break_long_words=False,
        break_on_hyphens=False,
    )


def _paragraphs(diagnosis: Diagnosis) -> Iterator[str]:
    finding = diagnosis.hunt.finding
    lacks_its_cycle = finding and finding.kind == "reordering" and not diagnosis.sides
    if not finding or not diagnosis.hunt.reproducible or lacks_its_cycle:
        yield repr(diagnosis.hunt)
        return
    yield "\n".join(repr(finding.report).split("\n")[: _FRAMES_SHOWN + 1])
    changes = [f"the barriers at {place} switched off" for place in finding.schedule.without]
    changes += [f"{barrier} added" for barrier in finding.schedule.added]
    yield _prose(
        f"This ran on {finding.machine}, with reordering emulated at the strengths that the Linux "
        "Kernel Memory Model (LKMM) gives each primitive. It was not seen on weakly ordered "
        f"hardware. The scenario is {finding.scenario.name}"
        f"{''.join(f', with {change}' for change in changes)}."
    )
    if finding.kind != "reordering":
        yield "It needs no reordering, only this interleaving, so no barrier helps:"
        steps = finding.steps() or ["the threads run one after another"]
        yield "\n".join(_prose(step, "  - ", "    ") for step in steps)
        yield from diagnosis.remarks()
        return

    yield from map(_side, diagnosis.sides)
    if diagnosis.lkmm_allows:
        yield "Exact LKMM allows this execution: see the litmus test below."
    else:
        yield _prose(
            "CAUTION: exact LKMM forbids the litmus test below, which was made from this "
            "execution. Do not rely on this report."
        )
    yield from _verdicts(diagnosis.trials, diagnosis.diffs)
    if diagnosis.fixes and any(_could_move(b, diagnosis.sides) for b in diagnosis.fixes[0]):
        yield _prose(
            "For this execution a fence does as well anywhere between its two accesses. It may "
            "read better in the caller, but only a line with an access of its own can be tried."
        )
    yield from _patch(diagnosis, finding.schedule)
    yield from diagnosis.remarks()
    yield "The litmus test, with every access marked:"
    yield (diagnosis.litmus or "").rstrip()


def _could_move(barrier: Barrier, sides: tuple[Side, ...]) -> bool:
    """Whether it is a fence at a pair's second access, with the first in another function."""
    return barrier.barrier in FENCES and any(
        barrier.is_at(side.second.site)
        and side.first.site.frames[-1].function != side.second.site.frames[-1].function
        for side in sides
    )


def _side(side: Side) -> str:
    claim = f"thread{side.thread} made these in program order:"
    if side.reordering:
        kinds = zip((side.first, side.second), side.reordering.split("-"), strict=True)
        nouns = (a.site.kind if a.site.kind in _NO_ACCESSES else kind for a, kind in kinds)
        claim = f"In thread{side.thread}, {_CLAIMS[side.reordering].format(*nouns)}:"
    lines = [claim, ""]
    labels = ("A:", "B:") if side.reordered else ("1.", "2.")
    for label, access in zip(labels, (side.first, side.second), strict=True):
        lines.append(_prose(str(access.site), f"  {label} ", "     "))
        if access.source:
            lines.append(f"         {access.source}")
    return "\n".join(lines)


def _fix_in_words(fix: Fix) -> str:
    return " and ".join(
        f"{b.barrier}() before {b.file}:{b.line}"
        if b.barrier in FENCES
        else f"{b.barrier} on the access at {b.file}:{b.line}"
        for b in fix
    )


def _outcome(result: Result) -> str:
    caveats = [*result.account.cautions(), *(f"Also: {f.title}." for f in result.findings[1:])]
    return " ".join([result.summary, *(f"({caveat})" for caveat in caveats)])


def _entry(trial: Trial, bullet: str) -> str:
    guest = f"{'failed again: ' * trial.result.found}{_outcome(trial.result)}"
    model = "LKMM forbids the execution" if trial.lkmm_forbids else "LKMM still allows it"
    indent = " " * len(bullet)
    heading = _prose(_fix_in_words(trial.fix), bullet, indent)
    return f"{heading}\n{_prose(f'{guest}; {model}', indent + '  ', indent + '  ')}"


def _new_code(diff: str) -> str:
    added = (line[1:].strip() for line in diff.split("\n") if re.match(r"\+\s", line))
    return "".join(f"\n         {line}" for line in added)


def _verdicts(trials: tuple[Trial, ...], diffs: Mapping[Fix, str]) -> Iterator[str]:
    if held := [trial for trial in trials if trial.held]:
        yield "Fixes that held, weakest first:"
        yield "\n".join(
            _entry(trial, f"  {n}. ") + _new_code(diffs.get(trial.fix, ""))
            for n, trial in enumerate(held, start=1)
        )
    elif trials:
        yield "No candidate held, so barriers alone may not be the cure."
    if failed := [trial for trial in trials if not trial.held]:
        yield "Candidates that did not hold:"
        yield "\n".join(_entry(trial, "  - ") for trial in failed)


def _patch(diagnosis: Diagnosis, schedule: Schedule) -> Iterator[str]:
    if not diagnosis.fixes:
        return
    if not diagnosis.diff:
        cause = "the first fix has no one obvious edit"
        if schedule.without or schedule.added:
            cause = "barriers were switched off or added, so the source is not what ran"
        yield _prose(f"There is no patch to show or to compile: {cause}.")
        return
    confirmation = diagnosis.confirmation
    if not confirmation:
        status = "It has not been compiled: --confirm does that, and hunts again."
    elif confirmation.found:
        status = f"Compiled and hunted again, it STILL FAILS: {_outcome(confirmation)}."
    else:
        status = f"Compiled and hunted again, it gave {_outcome(confirmation)}."
    yield _prose(f"The first fix as a patch. {status}")
    yield diagnosis.diff
