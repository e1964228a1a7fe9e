"""Running a strategy until it finds a bug or has no more to propose."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Protocol, runtime_checkable

from kconc_lab.core.files import File
from kconc_lab.core.machine import Machine
from kconc_lab.hunting.exploration import DEFAULT_RUNS, Effort
from kconc_lab.hunting.pairs import Pair, pairs_in
from kconc_lab.hunting.result import Result
from kconc_lab.hunting.saving import Saver
from kconc_lab.hunting.search import Search
from kconc_lab.hunting.target import Named, Target
from kconc_lab.programs.program import lacks_a_race, program_in
from kconc_lab.reports.expected import Expected
from kconc_lab.strategies.registry import StrategyName, strategy_named

_RUNS_A_PAIR = 200


@runtime_checkable
class Advising(Protocol):
    """A machine that knows which of its code is traced."""

    def advice(self, expected: Expected) -> list[str]:
        """Say what to build, so that the code of this report is there and traced."""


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
    expect: Expected | File | None = None,
    save: File | None = None,
) -> Result:
    """Search a scenario, a scenario's file or a case for a bug, in at most `runs` runs (2,000).

    `strategy` is a name, FILE.py:Name, or a subclass of Strategy.
    Given `runs`, the default strategy spends those left after exhaustion on random schedules.
    `fixed` takes a case's repaired twin. `without` holds places whose barriers are switched
    off, and `added` barriers to add, as in Schedule. `expect` is a crash report, or its file.
    A finding is written to `save` as soon as the kernel reports.
    A program with no racing pair has its pairs raced in turn.
    """
    changed = Target.of(target, fixed=fixed).changed(without, added)
    effort, expected = Effort(strategy, runs, seed), Expected.of(expect) if expect else None
    search = Search(machine, saver=Saver(save) if save else None)
    if expected and isinstance(machine, Advising):
        search.account.notes |= dict.fromkeys(machine.advice(expected))
    with search.keeping_reports():
        look_for_a_bug(search, changed, effort, expected)
        search.shrink()
    result = search.result()
    if expected and result.finding:
        return replace(result, likeness=expected.likeness(result.finding.report))
    return result


def look_for_a_bug(
    search: Search, target: Target, effort: Effort, expected: Expected | None = None
) -> None:
    """Hunt, but stop at a report that comes again, and shrink nothing."""
    if lacks_a_race(target.scenario):
        _race_each_pair(search, target, effort, expected)
    else:
        search.explore(target, effort)


def _race_each_pair(
    search: Search, target: Target, effort: Effort, expected: Expected | None
) -> None:
    program = program_in(target.scenario)
    assert program
    profile = search.attempt(target.scenario, target.serial)
    pairs = sorted(pairs_in(profile, program.calls, expected), key=Pair.promise, reverse=True)
    search.unexplored["pairs of calls that shared no memory in sequence"] = None
    search.complete = False
    if not pairs:
        search.await_callbacks(profile)
    exhausted = not profile.report
    for pair in pairs:
        left = (effort.runs or DEFAULT_RUNS) - search.runs
        if search.is_over or left < 1:
            exhausted = False
            break
        scenario = program.race(pair.first, pair.second).scenario()
        raced = replace(target, scenario=replace(scenario, reverts=target.scenario.reverts))
        # As a class, the default strategy stops when it is exhausted.
        share = Effort(strategy_named(effort.strategy), min(left, _RUNS_A_PAIR), effort.seed)
        search.explore(raced, share)
        exhausted &= search.exhausted
    search.exhausted = exhausted
