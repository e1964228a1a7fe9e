"""One strategy on one target with one seed."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from kconc_lab.core.machine import Machine
from kconc_lab.core.run import Run
from kconc_lab.hunting.exploration import Effort, Exploration, Guard
from kconc_lab.hunting.target import Target
from kconc_lab.litmus.embedded import EmbeddedMachine
from kconc_lab.native.coverage import Coverage
from kconc_lab.strategies.registry import StrategyName, metric_named, strategy_named
from kconc_lab.trace.metrics import Metric
from kconc_lab.workers.bench import Bench


@dataclass(frozen=True)
class Task:
    """All that a worker needs. `kernel` is None for the embedded machine."""

    target: Target
    strategy: StrategyName
    seed: int
    runs: int
    metric: str | Metric
    kernel: str | None
    timeout: float
    patience: float

    def run(self, bench: Bench) -> Outcome:
        return run_trial(self._machine(bench), self, metric_named(self.metric), bench.guard)

    def _machine(self, bench: Bench) -> Machine:
        if self.kernel is None:
            # The first run imports modules, which must not count against one strategy.
            (machine := EmbeddedMachine()).run(self.target.scenario, self.target.serial)
            return machine
        guest = bench.guest(parallel=strategy_named(self.strategy).parallel)
        guest.timeout = self.timeout
        guest.reset(self.target.scenario)
        return guest


@dataclass(frozen=True)
class Outcome:
    """`title` is the first report's. `coverage` has the metric's total after each run.

    `overlapped` counts the runs in which one thread was traced between two events of another.
    """

    runs: int = 0
    seconds: float = 0.0
    title: str | None = None
    exhausted_at: int | None = None
    overlapped: int = 0
    coverage: tuple[int, ...] = ()
    error: str | None = None


def run_trial(machine: Machine, task: Task, metric: Metric, guard: Guard) -> Outcome:
    """Stop at the kernel's first report. None is confirmed, since parallel runs could not be."""
    effort = Effort(task.strategy, task.runs, task.seed)
    exploration, coverage = Exploration(machine, task.target, effort, guard), Coverage()
    outcome, totals = Outcome(), []
    for run in exploration:
        with guard():
            coverage.add(metric(run))
        totals.append(len(coverage))
        outcome = replace(outcome, overlapped=outcome.overlapped + _overlaps(run))
        if run.report:
            outcome = replace(outcome, title=run.report.title)
            break
    return replace(
        outcome,
        runs=exploration.runs,
        seconds=exploration.seconds,
        exhausted_at=exploration.exhausted_at,
        coverage=tuple(totals),
    )


def _overlaps(run: Run) -> bool:
    threads = run.columns["thread"][run.columns["site"] != 0]
    return bool(np.count_nonzero(threads[1:] != threads[:-1]) >= max(len(np.unique(threads)), 1))
