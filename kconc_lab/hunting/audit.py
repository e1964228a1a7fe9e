"""Switching off each barrier that a scenario executes, to see what breaks."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

from kconc_lab.core.errors import InputError
from kconc_lab.core.finding import Finding
from kconc_lab.core.machine import Machine
from kconc_lab.core.run import Run
from kconc_lab.core.scenario import Scenario
from kconc_lab.core.schedule import Schedule
from kconc_lab.core.site import Site
from kconc_lab.hunting.exploration import Effort
from kconc_lab.hunting.hunt import search
from kconc_lab.hunting.target import Named, Target, several
from kconc_lab.hunting.triage import repeat
from kconc_lab.strategies.registry import StrategyName
from kconc_lab.system.progress import progress_bar


@dataclass(frozen=True)
class Verdict:
    """One line's barriers, and the hunt without them. `title` is the report, if it gave one."""

    place: str
    function: str
    barrier: str
    runs: int
    exhausted: bool
    title: str | None

    @property
    def outcome(self) -> str:
        if self.title:
            return f"{self.title}, in run {self.runs}"
        return f"no failure in {self.runs} runs"


@dataclass(frozen=True, repr=False)
class Audit:
    """A verdict for each line with a barrier, in the order of the source."""

    verdicts: tuple[Verdict, ...]

    @property
    def found(self) -> bool:
        return any(verdict.title for verdict in self.verdicts)

    def __repr__(self) -> str:
        rows = [("Place", "Function", "Barrier", "With it off")]
        rows += [(v.place, v.function, v.barrier, v.outcome) for v in self.verdicts]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        table = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        caveat = (
            "A barrier with no failure may still order something that this scenario never does."
        )
        return "\n".join([*table, "", caveat])


class _Recorder:
    """A machine that notes which barriers its runs execute."""

    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._seen = {0}
        self.barriers: list[Site] = []

    def run(self, scenario: Scenario, schedule: Schedule | None = None) -> Run:
        run = self._machine.run(scenario, schedule)
        executed = set(run.columns["site"][~run.columns["disabled"]].tolist())
        self.barriers += [site for site in map(run.site, executed - self._seen) if site.is_barrier]
        self._seen |= executed
        return run

    def find_site(self, scenario: Scenario, site: Site, finding: Finding | None = None) -> Site:
        return self._machine.find_site(scenario, site, finding)


def _is_under(file: str, paths: Iterable[str]) -> bool:
    return any(f"/{path.strip('/')}/" in f"/{file}/" for path in paths)


def _refuse_if_failing(run: Run | None) -> None:
    if run and run.report:
        raise InputError(
            f"{run.scenario.name} fails before any barrier is switched off "
            f"({run.report.title}). Use `kconc diagnose` first, or --fixed for a case."
        )


def audit(
    machine: Machine,
    target: Named | Target,
    files: Iterable[str] = (),
    *,
    strategy: StrategyName = "default",
    runs: int | None = None,
    seed: int = 0,
    fixed: bool = False,
    without: Iterable[str] = (),
    added: Iterable[str] = (),
) -> Audit:
    """Hunt once for each barrier that the target executes in these files or folders, or in any.

    The other arguments are those of `hunt`.
    """
    effort = Effort(strategy, runs, seed)
    subject = Target.of(target, fixed=fixed).changed(without, added)
    paths = several(files)
    recorder = _Recorder(machine)
    baseline = search(recorder, subject, effort)
    _refuse_if_failing(baseline.run)
    by_line: dict[str, Site] = {
        site.written_at.place: site
        for site in sorted(recorder.barriers, key=lambda s: (s.written_at.file, s.written_at.line))
        if site.written_at.line
        and (
            not paths or _is_under(site.written_at.file, paths) or _is_under(site.frame.file, paths)
        )
    }
    if not by_line:
        elsewhere = ", ".join(sorted({site.frame.file for site in recorder.barriers})) or "no file"
        raise InputError(
            f"{subject.scenario.name} executes no barrier there. It executes some in {elsewhere}."
        )

    verdicts = []
    with progress_bar("Auditing", len(by_line), "barriers", delay=5, leave=False) as bar:
        for place, site in by_line.items():
            result = search(machine, subject.changed(without=place), effort)
            if failure := result.run:
                # This hunt may have come upon a bug that the first one missed.
                restored = replace(failure.schedule, without=subject.without)
                _refuse_if_failing(repeat(machine, failure, restored))
            title = result.run.report.title if result.run and result.run.report else None
            kind = site.order if site.kind == "barrier" else f"{site.order} {site.kind}"
            function = site.written_at.function
            verdicts.append(Verdict(place, function, kind, result.runs, result.exhausted, title))
            bar.update()
    return Audit(tuple(verdicts))
