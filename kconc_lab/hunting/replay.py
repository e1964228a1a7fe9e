"""Running a finding again."""

from collections import Counter
from dataclasses import dataclass

from kconc_lab.core.errors import InputError
from kconc_lab.core.files import File
from kconc_lab.core.finding import Finding
from kconc_lab.core.machine import Machine
from kconc_lab.core.run import Run
from kconc_lab.core.schedule import Schedule
from kconc_lab.hunting.result import Result
from kconc_lab.hunting.saving import Saver
from kconc_lab.hunting.search import Search
from kconc_lab.reports import same_crash
from kconc_lab.system.progress import progress_bar


@dataclass(frozen=True, repr=False)
class Replay:
    """How often a finding came back, and how often the kernel gave other reports, by title.

    `run` is the last that showed the finding, or else another report, or else the last of all.
    """

    finding: Finding
    times: int
    reproduced: int
    run: Run
    other_reports: tuple[tuple[str, int], ...]
    result: Result

    def record(self) -> dict[str, object]:
        """Give the keys that --json prints."""
        counts = {"times": self.times, "reproduced": self.reproduced}
        return {"title": self.finding.title} | self.result.record() | counts

    def __repr__(self) -> str:
        lines = [] if self.result.found else self.result.account.cautions()
        lines.append(f"Reproduced {self.reproduced} of {self.times} times: {self.finding.title}")
        lines += [
            f"The kernel failed in another way, {n} times: {t}" for t, n in self.other_reports
        ]
        if not self.reproduced and self.run.missed:
            lines.append(f"{len(self.run.missed)} of the schedule's directives had no effect.")
        if not self.reproduced:
            lines += [f"  {deviation}" for deviation in self.run.deviations()]
        if not self.reproduced and self.run.machine != self.finding.machine:
            lines.append(f"It was found on {self.finding.machine}, not on {self.run.machine}.")
        return "\n".join([*lines, *(f"Note: {note}." for note in self.result.notes)])


def schedule_on(machine: Machine, finding: Finding) -> Schedule:
    """Return a finding's schedule, with its sites as this machine numbers them."""
    ids = {site.id: machine.find_site(finding.scenario, site, finding).id for site in finding.sites}
    return finding.schedule.with_sites(ids.__getitem__)


def replay(
    machine: Machine, finding: Finding | File, *, times: int = 1, save: File | None = None
) -> Replay:
    """Run a finding, or the file of one, and count the runs that give its report.

    What the kernel reports now, be it the same or not, is written to `save`.
    """
    if times < 1:
        raise InputError(f"a replay needs at least one run, not {times}.")
    if not isinstance(finding, Finding):
        finding = Finding.load(finding)
    schedule = schedule_on(machine, finding)
    search = Search(machine, saver=Saver(save) if save else None)
    others: Counter[str] = Counter()
    reproduced, shown = 0, None
    bar = progress_bar("Replaying", times, "runs", delay=5, leave=False)
    with search.keeping_reports(), bar:
        for _ in range(times):
            run = search.repeat(finding.scenario, schedule, finding.report)
            if run.report and same_crash(finding.report, run.report):
                reproduced, shown = reproduced + 1, run
            elif run.report:
                others[run.report.title] += 1
            if not reproduced and (run.report or not others):
                shown = run
            bar.update()
    result = search.result()
    shown = shown or result.run
    assert shown
    return Replay(finding, result.runs, reproduced, shown, tuple(others.items()), result)
