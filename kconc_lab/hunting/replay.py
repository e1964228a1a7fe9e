"""Running a finding again."""

import os
import time
from collections import Counter
from dataclasses import dataclass

from kconc_lab.core.errors import InputError
from kconc_lab.core.finding import Finding
from kconc_lab.core.machine import Machine
from kconc_lab.core.run import Run
from kconc_lab.core.schedule import Schedule
from kconc_lab.system.progress import progress_bar


@dataclass(frozen=True, repr=False)
class Replay:
    """How often a finding came back. `run` is the last that showed it, or else the last."""

    finding: Finding
    times: int
    reproduced: int
    seconds: float
    run: Run
    other_reports: tuple[tuple[str, int], ...]

    def __repr__(self) -> str:
        lines = [f"Reproduced {self.reproduced} of {self.times} times: {self.finding.title}"]
        lines += [f"Instead, {count} times: {title}" for title, count in self.other_reports]
        if not self.reproduced and self.run.missed:
            lines.append(f"{len(self.run.missed)} of the schedule's directives had no effect.")
        if not self.reproduced:
            lines += [f"  {deviation}" for deviation in self.run.deviations()]
        if not self.reproduced and self.run.machine != self.finding.machine:
            lines.append(f"It was found on {self.finding.machine}, not on {self.run.machine}.")
        return "\n".join(lines)


def schedule_on(machine: Machine, finding: Finding) -> Schedule:
    """Return a finding's schedule, with its sites as this machine numbers them."""
    ids = {site.id: machine.find_site(finding.scenario, site, finding).id for site in finding.sites}
    return finding.schedule.with_sites(ids.__getitem__)


def replay(
    machine: Machine, finding: Finding | str | os.PathLike[str], *, times: int = 1
) -> Replay:
    """Run a finding, or the file of one, and count the runs that give its report."""
    if times < 1:
        raise InputError(f"a replay needs at least one run, not {times}.")
    if not isinstance(finding, Finding):
        finding = Finding.load(finding)
    schedule = schedule_on(machine, finding)
    titles: Counter[str] = Counter()
    started = time.perf_counter()
    with progress_bar("Replaying", times, "runs", delay=5, leave=False) as bar:
        for _ in range(times):
            run = machine.run(finding.scenario, schedule)
            title = run.report.title if run.report else ""
            if title == finding.title or not titles[finding.title]:
                shown = run
            titles[title] += 1
            bar.update()
    others = tuple(item for item in titles.items() if item[0] not in ("", finding.title))
    return Replay(
        finding, times, titles[finding.title], time.perf_counter() - started, shown, others
    )
