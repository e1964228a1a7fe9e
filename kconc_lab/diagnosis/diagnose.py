"""Hunting, then trying barriers, then writing and compiling the best."""

import contextlib
import itertools
import os
import posixpath
from collections.abc import Iterable
from dataclasses import replace

from kconc_lab.core.errors import InputError
from kconc_lab.core.finding import Finding
from kconc_lab.core.machine import Machine, Rebuildable
from kconc_lab.core.run import Run
from kconc_lab.diagnosis.cycle import Cycle, Pair
from kconc_lab.diagnosis.export import as_litmus, lkmm_allows
from kconc_lab.diagnosis.patch import edited_files, unified_diff
from kconc_lab.diagnosis.result import Access, Diagnosis, Side
from kconc_lab.diagnosis.trials import Trials
from kconc_lab.hunting.exploration import Effort
from kconc_lab.hunting.hunt import Hunt, hunt, search
from kconc_lab.hunting.replay import replay
from kconc_lab.hunting.target import Named, Target
from kconc_lab.hunting.triage import triage
from kconc_lab.programs.descriptions import Descriptions
from kconc_lab.strategies.registry import StrategyName
from kconc_lab.trace.trace import Trace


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
) -> Diagnosis:
    """Find a bug, or take a finding, and name the weakest barriers that cure it.

    The arguments are those of `hunt`; `runs` limits each hunt. `confirm` compiles the best
    fix, which may rebuild some of the kernel, and hunts once more.
    """
    effort = Effort(strategy, runs, seed)
    subject = read_subject(target, fixed=fixed, without=without, added=added)
    if isinstance(subject, Finding):
        first = _revive(machine, subject)
    else:
        first = hunt(machine, subject, **vars(effort))
    if not first.run or not first.finding or first.finding.kind != "reordering":
        return Diagnosis(first)

    # A program's hunt may have chosen the racing pair.
    subject = Target(first.run.scenario, first.run.schedule.without, first.run.schedule.added)
    cycle = Cycle(first.run, _serial_traces(machine, subject, first.run.threads))
    diagnosis = Diagnosis(
        first,
        tuple(_side(cycle, pair) for pair in cycle.pairs),
        as_litmus(cycle),
        lkmm_allows(cycle),
        tuple(Trials(machine, subject, effort).run(cycle)),
    )
    # With barriers off or added, what ran is not what the source says.
    if not diagnosis.fixes or subject.without or subject.added:
        return diagnosis
    read = first.run.source_lines
    edits = {fix: edited for fix in diagnosis.fixes if (edited := edited_files(fix, read))}
    best = edits.get(diagnosis.fixes[0])
    return replace(
        diagnosis,
        diffs={fix: unified_diff(edited, read) for fix, edited in edits.items()},
        confirmation=_hunt_edited(machine, subject, best, effort) if best and confirm else None,
    )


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


def _revive(machine: Machine, finding: Finding) -> Hunt:
    again = replay(machine, finding)
    if not again.reproduced:
        raise InputError(f"the finding does not replay here. Diagnose its scenario.\n{again!r}")
    shrunk, run = triage(machine, again.run)
    return Hunt(shrunk, run, 1, again.seconds, False, run.warnings, ())


def _serial_traces(machine: Machine, target: Target, threads: int) -> list[Trace]:
    orders = itertools.permutations(range(threads))
    runs = (machine.run(target.scenario, replace(target.serial, order=order)) for order in orders)
    return [Trace(run) for run in runs if not run.report]


def _side(cycle: Cycle, pair: Pair) -> Side:
    run: Run = cycle.trace.run
    sites = (cycle.site(pair.first), cycle.site(pair.second))
    first, second = (Access(site, run.source_line(site.frame).strip()) for site in sites)
    return Side(pair.first.thread, first, second, pair.is_reordered)


def _hunt_edited(
    machine: Machine, target: Target, edited: dict[str, list[str]], effort: Effort
) -> Hunt:
    texts = {file: "\n".join(lines) for file, lines in edited.items()}
    scenario = target.scenario
    source = texts.pop(posixpath.normpath(scenario.name), scenario.source)
    with contextlib.ExitStack() as stack:
        if texts:
            if not isinstance(machine, Rebuildable):
                raise InputError("this machine cannot rebuild its kernel, so it cannot confirm.")
            machine = stack.enter_context(machine.rebuilt(texts))
        return search(machine, Target(replace(scenario, source=source)), effort)
