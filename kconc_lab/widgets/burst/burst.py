"""A hunt in the background."""

import functools
from collections.abc import Iterable
from pathlib import Path

from kconc_lab.core.machine import Machine
from kconc_lab.hunting.background_hunt import BackgroundHunt
from kconc_lab.hunting.exploration import DEFAULT_RUNS, Effort
from kconc_lab.hunting.target import Named
from kconc_lab.litmus import Test
from kconc_lab.strategies.registry import StrategyName, name_of
from kconc_lab.widgets.burst.controls import BurstView
from kconc_lab.widgets.subjects import machine_and_target


class Burst(BurstView):
    """Takes the arguments of `hunt`, and begins at `start()`, which returns at once.

    After a finding it goes on with the next seed, until it has made `runs` runs (2,000).
    """

    def __init__(
        self,
        subject: Named | Test,
        *,
        guest: Machine | None = None,
        strategy: StrategyName = "default",
        runs: int | None = None,
        seed: int = 0,
        fixed: bool = False,
        without: Iterable[str] = (),
        added: Iterable[str] = (),
    ) -> None:
        machine, target = machine_and_target(subject, guest, fixed)
        target, effort = target.changed(without, added), Effort(strategy, runs, seed)
        title = f"{Path(target.scenario.name).name}, strategy {name_of(strategy)}"
        begin = functools.partial(BackgroundHunt, machine, target, effort, runs or DEFAULT_RUNS)
        super().__init__(title, begin, ("segments", "rate"), guest)
