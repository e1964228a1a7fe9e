"""Hunting in the background."""

from dataclasses import replace

from kconc_lab.core.finding import Finding
from kconc_lab.core.machine import Machine
from kconc_lab.core.run import Run
from kconc_lab.core.scenario import Scenario
from kconc_lab.core.schedule import Schedule
from kconc_lab.core.site import Site
from kconc_lab.hunting.background import Background, Found, Sample
from kconc_lab.hunting.exploration import Effort
from kconc_lab.hunting.hunt import search
from kconc_lab.hunting.target import Target
from kconc_lab.hunting.triage import triage
from kconc_lab.native.coverage import Coverage
from kconc_lab.trace.metrics import segment_coverage


class _Stopped(Exception):
    pass


class BackgroundHunt(Background):
    """After a finding it hunts again with the next seed, until `runs` are spent.

    The runs that shrink a finding are not counted.
    """

    def __init__(self, machine: Machine, target: Target, effort: Effort, runs: int) -> None:
        super().__init__()
        self._machine, self._target, self._effort, self._budget = machine, target, effort, runs
        self._coverage = Coverage()
        self._begin()

    def run(self, scenario: Scenario, schedule: Schedule | None = None) -> Run:
        """The hunt's machine is this object, so that it can count and hold up each run."""
        self._wait_while_paused()
        if self.state == "stopping":
            raise _Stopped
        run = self._machine.run(scenario, schedule)
        self._coverage.add(segment_coverage(run))
        self._record(Sample(self._seconds(), self.latest.runs + 1, len(self._coverage)))
        return run

    def find_site(self, scenario: Scenario, site: Site, finding: Finding | None = None) -> Site:
        return self._machine.find_site(scenario, site, finding)

    def _work(self) -> str:
        try:
            return self._hunt()
        except _Stopped:
            return ""

    def _hunt(self) -> str:
        effort = self._effort
        while (left := self._budget - self.latest.runs) > 0:
            result = search(self, self._target, replace(effort, runs=effort.runs and left))
            if not result.run or not result.run.report:
                ending = "Nothing is left to try" if result.exhausted else "Its runs are spent"
                return f"{ending}. Not explored: {'; '.join(result.unexplored)}."
            self._keep(result.run, result.run.report.title)
            effort = replace(effort, seed=effort.seed + 1)
        return "Its runs are spent."

    def _keep(self, run: Run, title: str) -> None:
        if known := self.found.get(title):
            self.found = self.found | {title: replace(known, times=known.times + 1)}
            return
        # A stop while shrinking must not lose the finding, so that part runs to its end.
        first_run = self.latest.runs
        self.found = self.found | {title: Found(triage(self._machine, run)[0], first_run)}
