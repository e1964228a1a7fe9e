"""A machine whose reports have passed exact LKMM."""

from dataclasses import dataclass, replace

from kconc_lab.core.finding import Finding
from kconc_lab.core.machine import Machine
from kconc_lab.core.run import Run
from kconc_lab.core.scenario import Scenario
from kconc_lab.core.schedule import Schedule
from kconc_lab.core.site import Site
from kconc_lab.hunting.account import Account
from kconc_lab.judging.judge import judge


@dataclass(frozen=True)
class Judged:
    """A failing run that LKMM forbids comes out void, and is counted in the account."""

    machine: Machine
    account: Account

    def run(self, scenario: Scenario, schedule: Schedule | None = None) -> Run:
        return self.passed(self.machine.run(scenario, schedule))

    def find_site(self, scenario: Scenario, site: Site, finding: Finding | None = None) -> Site:
        return self.machine.find_site(scenario, site, finding)

    def passed(self, run: Run) -> Run:
        if not run.report or not (litmus := judge(run).forbidden):
            return run
        self.account.add_forbidden(run.report.title, litmus)
        return replace(run, report=None, void=True)
