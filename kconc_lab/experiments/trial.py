"""One strategy on one target with one seed."""

from __future__ import annotations

import gc
import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import numpy as np

from kconc_lab.core.errors import InputError
from kconc_lab.core.machine import Machine
from kconc_lab.core.run import Run
from kconc_lab.experiments.fingerprint import fingerprint
from kconc_lab.experiments.inputs import recorder
from kconc_lab.experiments.plan import Code
from kconc_lab.hunting.exploration import Effort, Exploration, Guard
from kconc_lab.hunting.target import Target
from kconc_lab.litmus.embedded import EmbeddedMachine
from kconc_lab.native.coverage import Coverage
from kconc_lab.strategies.blame import blaming
from kconc_lab.strategies.registry import (
    StrategyName,
    file_of,
    forget_files,
    metric_named,
    strategy_named,
)
from kconc_lab.system.one_off import one_off_seconds
from kconc_lab.trace.metrics import Metric
from kconc_lab.workers.bench import Bench

_WARM_UP_RUNS = 10


@dataclass(frozen=True)
class Task:
    """All that a worker needs. `kernel` is None for the embedded machine.

    `pickled` holds the strategy and the metric, each as a name or as an object.
    """

    target: Target
    strategy: Code
    metric: Code
    pickled: bytes
    seed: int
    runs: int
    kernel: str | None
    timeout: float
    patience: float

    def run(self, bench: Bench) -> TrialResult:
        # A worker's first runs import modules and fill caches, which no one strategy must pay for.
        warm = bench.kept.setdefault(Task, set())
        if (self.target, self.strategy) not in warm:
            self._run(bench, min(self.runs, _WARM_UP_RUNS))
            warm.add((self.target, self.strategy))
        result = self._run(bench, self.runs)
        is_users = self.strategy.fingerprint or self.metric.fingerprint
        return replace(result, inputs=recorder().stamps()) if is_users else result

    def _run(self, bench: Bench, runs: int) -> TrialResult:
        @contextmanager
        def guard() -> Iterator[None]:
            with bench.guard(), recorder().recording():
                yield

        strategy, metric = self._load()
        effort, machine = Effort(strategy, runs, self.seed), self._machine(bench, strategy)
        return run_trial(machine, self.target, effort, metric, guard)

    def _load(self) -> tuple[StrategyName, Metric]:
        """Load the user's code afresh, so that no trial inherits another's globals."""
        files = [code for code in (self.strategy, self.metric) if file_of(code.given)]
        with blaming(), recorder().recording():
            strategy, metric = pickle.loads(self.pickled)
        forget_files()
        with recorder().recording(tuple(str(file_of(code.given)) for code in files)):
            strategy_named(strategy)
            metric = metric_named(metric)
        for code in files:
            if not code.sent and fingerprint(code.given) != code.fingerprint:
                raise InputError(
                    f"{file_of(code.given)} was edited during the comparison. Run it again."
                )
        return strategy, metric

    def _machine(self, bench: Bench, strategy: StrategyName) -> Machine:
        if self.kernel is None:
            # The first run reads the test.
            (machine := EmbeddedMachine()).run(self.target.scenario, self.target.serial)
            return machine
        guest = bench.guest(parallel=strategy_named(strategy).parallel)
        guest.timeout = self.timeout
        guest.reset(self.target.scenario)
        # Collecting what an earlier trial left would be charged to this one.
        gc.collect()
        return guest


@dataclass(frozen=True)
class TrialResult:
    """`title` is the first report's. `coverage` has the metric's total after each run.

    `overlapped` counts the runs in which one thread was traced between two events of another.
    `inputs` has the stamp of each thing that the user's code read.
    """

    runs: int = 0
    seconds: float = 0.0
    title: str | None = None
    exhausted_at: int | None = None
    overlapped: int = 0
    coverage: tuple[int, ...] = ()
    error: str | None = None
    inputs: dict[str, str] = field(default_factory=dict)
    reused: bool = False


def run_trial(
    machine: Machine, target: Target, effort: Effort, metric: Metric, guard: Guard
) -> TrialResult:
    """Stop at the kernel's first report. None is confirmed, since parallel runs could not be."""
    exploration, coverage = Exploration(machine, target, effort, guard), Coverage()
    result, totals = TrialResult(), []
    one_off, counted = 0.0, one_off_seconds()
    for run in exploration:
        one_off += one_off_seconds() - counted
        with guard():
            coverage.add(metric(run))
        counted = one_off_seconds()
        totals.append(len(coverage))
        result = replace(result, overlapped=result.overlapped + _overlaps(run))
        if run.report:
            result = replace(result, title=run.report.title)
            break
    return replace(
        result,
        runs=exploration.runs,
        seconds=exploration.seconds - one_off,
        exhausted_at=exploration.exhausted_at,
        coverage=tuple(totals),
    )


def _overlaps(run: Run) -> bool:
    threads = run.columns["thread"][run.columns["site"] != 0]
    return bool(np.count_nonzero(threads[1:] != threads[:-1]) >= max(len(np.unique(threads)), 1))
