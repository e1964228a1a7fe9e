"""A worker's guest and memory, as the jobs of a burst use them."""

import contextlib
import functools
import random
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from kconc_lab.core.errors import GuestError, ScenarioError
from kconc_lab.core.finding import Finding
from kconc_lab.core.run import Run
from kconc_lab.core.scenario import Scenario
from kconc_lab.core.schedule import Schedule
from kconc_lab.core.site import Site
from kconc_lab.fuzzing.bitmap import BLOCK_BITS, SEGMENT_BITS, Bitmap
from kconc_lab.fuzzing.generation import Generator
from kconc_lab.fuzzing.harvest import Harvest, Settings
from kconc_lab.guest.guest import Guest
from kconc_lab.guest.image import Covered
from kconc_lab.hunting.triage import confirm
from kconc_lab.programs.calls import Calls
from kconc_lab.programs.descriptions import descriptions_in
from kconc_lab.programs.program import Program
from kconc_lab.strategies.registry import strategy_named
from kconc_lab.workers.bench import Bench

# What programs leave in the guest, despite its tidying, goes with a restore.
_RUNS_BETWEEN_RESTORES = 5000


class Rig:
    """It is a Machine that counts its runs. `harvest` and `known_titles` are the present job's."""

    def __init__(self, bench: Bench, settings: Settings) -> None:
        self.bench, self.settings = bench, settings
        self.harvest = Harvest()
        self.known_titles: set[str] = set()
        self.random = random.Random()
        self.segments, self.unsteady = Bitmap(SEGMENT_BITS), Bitmap(BLOCK_BITS)
        self.offered: Counter[int] = Counter()
        described = descriptions_in(settings.descriptions)
        self.generator = Generator(described.chosen(settings.groups), self.random)
        self.calls_in = functools.lru_cache(1024)(
            lambda text: Program.parse(text, descriptions=described).calls
        )
        self._parallel = strategy_named(settings.strategy).parallel
        self._runs = 0

    def scenario(self, calls: Calls) -> Scenario:
        return replace(Program(calls).scenario(), reverts=self.settings.reverts)

    def run(self, scenario: Scenario, schedule: Schedule | None = None) -> Run:
        return self._guest_for_a_run().run(scenario, schedule)

    def find_site(self, scenario: Scenario, site: Site, finding: Finding | None = None) -> Site:
        return self.bench.guest(parallel=self._parallel).find_site(scenario, site, finding)

    def cover(self, calls: Calls) -> Covered:
        return self._guest_for_a_run().cover(Program(calls), self.settings.reverts)

    @contextlib.contextmanager
    def losable(self) -> Iterator[None]:
        """Give up what is inside if a program hangs, or the executor or QEMU dies."""
        try:
            yield
        except (GuestError, ScenarioError) as error:
            self.harvest.lost.append(str(error))

    def judge(self, failure: Run) -> None:
        """Count a run's report. One with a new title is a suspect if it comes again."""
        assert failure.report
        title = failure.report.title
        self.harvest.sightings[title] += 1
        if title in self.known_titles:
            return
        if again := confirm(self, failure):
            self.known_titles.add(title)
            self.harvest.suspects.append(Finding.of(again, "unclassified"))
        else:
            self.harvest.unconfirmed.append((failure.report, failure.scenario.source))

    def _guest_for_a_run(self) -> Guest:
        guest = self.bench.guest(parallel=self._parallel)
        guest.timeout = self.settings.timeout
        self._runs, self.harvest.runs = self._runs + 1, self.harvest.runs + 1
        if self._runs % _RUNS_BETWEEN_RESTORES == 0:
            guest.reset()
        return guest


@dataclass(frozen=True)
class BurstJob:
    settings: Settings
    seed: int
    known_titles: Collection[str]

    @property
    def kernel(self) -> str:
        return self.settings.kernel

    @property
    def patience(self) -> float:
        return self.settings.patience

    def run(self, bench: Bench) -> Harvest:
        # A worker's process serves one burst.
        rig: Rig = bench.kept.get(Rig) or bench.kept.setdefault(Rig, Rig(bench, self.settings))
        rig.harvest, rig.known_titles = Harvest(), set(self.known_titles)
        rig.random.seed(self.seed)
        self.work(rig)
        return rig.harvest

    def work(self, rig: Rig) -> None:
        """Add to the rig's harvest."""
