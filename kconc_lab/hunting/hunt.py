"""Running a strategy until it finds a bug or has nothing left to try."""

import os
import time
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Protocol, runtime_checkable

from kconc_lab.core.finding import Finding
from kconc_lab.core.machine import Machine
from kconc_lab.core.run import Run
from kconc_lab.hunting.exploration import DEFAULT_RUNS, Effort, Exploration
from kconc_lab.hunting.pairs import Pair, pairs_in
from kconc_lab.hunting.target import Named, Target
from kconc_lab.hunting.triage import confirm, triage
from kconc_lab.programs.program import lacks_a_race, program_in
from kconc_lab.reports.expected import Expected, Likeness
from kconc_lab.strategies.registry import StrategyName, strategy_named
from kconc_lab.system.progress import progress_bar

_RUNS_A_PAIR = 200
NEVER_SEEN = (
    "load-store reordering",
    "background threads, timers and devices as parties to the race",
    "migration between CPUs",
    "user memory",
    "accesses in code that is not instrumented",
)


@runtime_checkable
class Advising(Protocol):
    """A machine that knows which of its code is traced."""

    def advice(self, expected: Expected) -> list[str]:
        """Say what to build, so that the code of this report is there and traced."""


@dataclass(frozen=True, repr=False)
class Hunt:
    """What a hunt came to.

    `runs` and `seconds` cover the search, profiling included, but not the shrinking of a
    finding. `run` is the finding's. `notes` names limits that were reached. `likeness`
    compares the finding with the report that was expected.
    """

    finding: Finding | None
    run: Run | None
    runs: int
    seconds: float
    exhausted: bool
    notes: tuple[str, ...]
    unexplored: tuple[str, ...]
    likeness: Likeness | None = None

    @property
    def found(self) -> bool:
        return self.finding is not None

    def __repr__(self) -> str:
        effort = f"{self.runs} runs ({self.seconds:.1f} s)"
        notes = [f"Note: {note}." for note in self.notes]
        if self.finding:
            likeness = [str(self.likeness)] if self.likeness else []
            return "\n".join([f"Found in {effort}: {self.finding!r}", *likeness, *notes])
        state = "Nothing is left to try." if self.exhausted else "More is left to try."
        unexplored = [f"  {spot}" for spot in self.unexplored]
        return "\n".join([f"No failure in {effort}. {state}", *notes, "Not explored:", *unexplored])


def hunt(
    machine: Machine,
    target: Named | Target,
    *,
    strategy: StrategyName = "default",
    runs: int | None = None,
    seed: int = 0,
    fixed: bool = False,
    without: Iterable[str] = (),
    added: Iterable[str] = (),
    expect: Expected | str | os.PathLike[str] | None = None,
) -> Hunt:
    """Search a scenario, a scenario's file or a case for a bug, in at most `runs` runs (2,000).

    `strategy` is a name, FILE.py:Name, or a subclass of Strategy.
    Given `runs`, the default strategy spends those left after exhaustion on random schedules.
    `fixed` takes a case's repaired twin. `without` holds places whose barriers are switched
    off, and `added` barriers to add, as in Schedule. `expect` is a crash report, or its file.
    A program with no racing pair has its pairs raced in turn.
    """
    changed = Target.of(target, fixed=fixed).changed(without, added)
    effort, expected = Effort(strategy, runs, seed), Expected.of(expect) if expect else None
    if lacks_a_race(changed.scenario):
        result = _search_pairs(machine, changed, effort, expected)
    else:
        result = search(machine, changed, effort)
    if expected and isinstance(machine, Advising):
        result = replace(result, notes=(*machine.advice(expected), *result.notes))
    if not result.run:
        return result
    finding, run = triage(machine, result.run)
    likeness = expected.likeness(finding.report) if expected else None
    return replace(result, finding=finding, run=run, unexplored=(), likeness=likeness)


def _search_pairs(
    machine: Machine, target: Target, effort: Effort, expected: Expected | None
) -> Hunt:
    started, program = time.perf_counter(), program_in(target.scenario)
    assert program
    profile = machine.run(target.scenario, target.serial)
    failure = confirm(machine, profile) if profile.report else None
    pairs = sorted(pairs_in(profile, program.calls, expected), key=Pair.promise, reverse=True)
    runs, notes, exhausted = 1, dict.fromkeys(profile.warnings), True
    unexplored = dict.fromkeys(["pairs of calls that shared no memory in sequence", *NEVER_SEEN])
    for pair in pairs:
        left = (effort.runs or DEFAULT_RUNS) - runs
        if failure or left < 1:
            exhausted = False
            break
        scenario = program.race(pair.first, pair.second).scenario()
        raced = replace(target, scenario=replace(scenario, reverts=target.scenario.reverts))
        # As a class, the default strategy stops when it is exhausted.
        share = Effort(strategy_named(effort.strategy), min(left, _RUNS_A_PAIR), effort.seed)
        result = search(machine, raced, share)
        runs, failure, exhausted = runs + result.runs, result.run, exhausted and result.exhausted
        notes |= dict.fromkeys(result.notes)
        unexplored |= dict.fromkeys(result.unexplored)
    seconds = time.perf_counter() - started
    return Hunt(None, failure, runs, seconds, exhausted, tuple(notes), tuple(unexplored))


def search(machine: Machine, target: Target, effort: Effort) -> Hunt:
    """Hunt, but stop at a confirmed report: the result has its run, and no finding yet."""
    exploration = Exploration(machine, target, effort)
    notes: dict[str, None] = {}
    failure = None
    with progress_bar("Hunting", None, "runs", delay=5, leave=False) as bar:
        for run in exploration:
            bar.update()
            notes |= dict.fromkeys(run.warnings)
            if run.report:
                if failure := confirm(machine, run):
                    break
                notes[f'"{run.report.title}" was seen once, and could not be had again'] = None
    unexplored = (*exploration.blind_spots(), *NEVER_SEEN)
    runs, seconds, exhausted = exploration.runs, exploration.seconds, exploration.exhausted_at
    return Hunt(None, failure, runs, seconds, exhausted is not None, tuple(notes), unexplored)
