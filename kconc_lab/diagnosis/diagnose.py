"""Hunting, then trying barriers, then writing and compiling the best."""

import contextlib
import os
import posixpath
from collections.abc import Iterable, Iterator
from dataclasses import replace

from kconc_lab.core.errors import InputError
from kconc_lab.core.files import File
from kconc_lab.core.finding import Finding
from kconc_lab.core.machine import Machine, Rebuildable
from kconc_lab.core.run import Run
from kconc_lab.diagnosis.failure import Failure
from kconc_lab.diagnosis.patch import edited_files, unified_diff
from kconc_lab.diagnosis.result import Access, Diagnosis, Side
from kconc_lab.diagnosis.trials import Trials
from kconc_lab.hunting.exploration import Effort
from kconc_lab.hunting.hunt import look_for_a_bug
from kconc_lab.hunting.replay import schedule_on
from kconc_lab.hunting.result import Result
from kconc_lab.hunting.saving import Saver
from kconc_lab.hunting.search import Search
from kconc_lab.hunting.target import Named, Target
from kconc_lab.judging.cycle import Pair
from kconc_lab.judging.judge import lkmm_allows
from kconc_lab.programs.descriptions import Descriptions
from kconc_lab.strategies.registry import StrategyName


def diagnose(
    machine: Machine,
    target: Named | Target | Finding,
    *,
    strategy: StrategyName = "default",
    runs: int | None = None,
    seed: int = 0,
    fixed: bool = False,
    without: Iterable[str] = (),
    added: Iterable[str] = (),
    confirm: bool = False,
    save: File | None = None,
) -> Diagnosis:
    """Find a bug, or take a finding, and name the weakest barriers that cure it.

    The arguments are those of `hunt`; `runs` limits each hunt. `confirm` compiles the best
    fix, which may rebuild some of the kernel, and hunts once more.
    """
    effort = Effort(strategy, runs, seed)
    subject = read_subject(target, fixed=fixed, without=without, added=added)
    search = Search(machine, saver=Saver(save) if save else None)
    stages = [Diagnosis(Result())]
    with search.keeping_reports():
        if isinstance(subject, Finding):
            _revive(search, subject)
        else:
            look_for_a_bug(search, subject, effort)
        search.shrink()
        # Each stage adds to the last, so that an error loses only its own.
        stages.extend(_stages(machine, search, effort, confirm))
    return replace(stages[-1], hunt=search.result())


def _stages(machine: Machine, search: Search, effort: Effort, confirm: bool) -> Iterator[Diagnosis]:
    first, run = search.result(), search.failure
    if not run or not first.finding or first.finding.kind != "reordering":
        return
    # A program's hunt may have chosen the racing pair.
    subject = Target(run.scenario, run.schedule.without, run.schedule.added)
    failure = Failure(run)
    sides, litmus = tuple(_side(run, pair) for pair in failure.pairs), failure.litmus()
    yield (diagnosis := Diagnosis(first, sides, litmus, lkmm_allows(litmus)))

    (trials := Trials(machine, subject, effort)).run(failure)
    yield (diagnosis := replace(diagnosis, trials=tuple(trials.done)))
    # With barriers off or added, what ran is not what the source says.
    if not diagnosis.fixes or subject.without or subject.added:
        return
    read = run.source_lines
    edits = {fix: edited for fix in diagnosis.fixes if (edited := edited_files(fix, read))}
    diffs = {fix: unified_diff(edited, read) for fix, edited in edits.items()}
    yield (diagnosis := replace(diagnosis, diffs=diffs))
    if confirm and (best := edits.get(diagnosis.fixes[0])):
        yield replace(diagnosis, confirmation=_hunt_edited(machine, subject, best, effort))


def read_subject(
    target: Named | Target | Finding,
    *,
    fixed: bool = False,
    without: Iterable[str] = (),
    added: Iterable[str] = (),
    defines: Iterable[str] = (),
    descriptions: Descriptions | None = None,
) -> Target | Finding:
    """Read what there is to diagnose. A file that holds JSON is a finding."""
    if isinstance(target, str | os.PathLike) and Finding.is_in(target):
        target = Finding.load(target)
    if not isinstance(target, Finding):
        read = Target.of(target, fixed=fixed, descriptions=descriptions)
        return read.changed(without, added, defines)
    if fixed or any(map(tuple, (without, added, defines))):
        raise InputError(
            "a finding has its own macros and barriers. To change them, diagnose its scenario."
        )
    return target


def _revive(search: Search, finding: Finding) -> None:
    run = search.attempt(finding.scenario, schedule_on(search, finding))
    if not run.report:
        causes = [*run.deviations(), *search.account.notes]
        raise InputError(
            "\n  ".join(["the finding does not replay here. Diagnose its scenario.", *causes])
        )


def _side(run: Run, pair: Pair) -> Side:
    sites = (run.site(pair.first.site), run.site(pair.second.site))
    first, second = (Access(site, run.source_line(site.frame).strip()) for site in sites)
    return Side(pair.first.thread, first, second, pair.reordering)


def _hunt_edited(
    machine: Machine, target: Target, edited: dict[str, list[str]], effort: Effort
) -> Result:
    texts = {file: "\n".join(lines) for file, lines in edited.items()}
    scenario = target.scenario
    source = texts.pop(posixpath.normpath(scenario.name), scenario.source)
    with contextlib.ExitStack() as stack:
        if texts:
            if not isinstance(machine, Rebuildable):
                raise InputError("this machine cannot rebuild its kernel, so it cannot confirm.")
            machine = stack.enter_context(machine.rebuilt(texts))
        search = Search(machine)
        with search.keeping_reports():
            search.explore(Target(replace(scenario, source=source)), effort)
        return search.result()
