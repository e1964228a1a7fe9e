"""Running every strategy on every target with every seed."""

import os
import platform
import subprocess
from collections.abc import Iterable, Mapping
from concurrent.futures import as_completed
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

from kconc_lab.cases import Case, case_named
from kconc_lab.core.errors import InputError, KconcError
from kconc_lab.core.files import File
from kconc_lab.core.limits import check_timeout
from kconc_lab.core.scenario import Scenario
from kconc_lab.experiments import journal
from kconc_lab.experiments.comparison import Comparison
from kconc_lab.experiments.fingerprint import fingerprint
from kconc_lab.experiments.plan import Code, Environment, Plan, Slot, Subject
from kconc_lab.experiments.trial import Outcome, Task
from kconc_lab.hunting.exploration import Effort
from kconc_lab.hunting.target import Named, Target, several
from kconc_lab.litmus import Test, load, shapes
from kconc_lab.strategies.registry import (
    StrategyName,
    file_of,
    metric_named,
    name_of,
    portable,
    strategy_named,
)
from kconc_lab.system.progress import progress_bar, say
from kconc_lab.trace.metrics import Metric
from kconc_lab.workers.child import pack
from kconc_lab.workers.opening import open_pool

MAX_TRIALS = 1_000_000


def compare(
    targets: Named | Test | Iterable[Named | Test],
    strategies: StrategyName | Iterable[StrategyName] | Mapping[str, StrategyName],
    *,
    trials: int = 10,
    runs: int = 500,
    seed: int = 0,
    metric: str | Metric = "segments",
    fixed: bool = False,
    without: Iterable[str] = (),
    added: Iterable[str] = (),
    defines: Iterable[str] = (),
    kernel: str = "default",
    jobs: int = 1,
    timeout: float = 5.0,
    patience: float = 30.0,
    out: File | None = None,
    scheduler: str | None = None,
) -> Comparison:
    """Give each strategy `trials` hunts of at most `runs` runs on each target.

    A litmus test runs on the embedded machine, and anything else on one of `jobs` guests. A
    mapping gives the strategies names of your own. `out` keeps each trial as it ends, and
    supplies those that it already has. A strategy's call may take `patience` seconds. With
    the address of a Dask `scheduler`, its workers take the place of `jobs`.
    """
    Effort(runs=runs)
    check_timeout(timeout)
    subjects = [_subject(named, fixed) for named in several(targets)]
    subjects = [replace(s, target=s.target.changed(without, added, defines)) for s in subjects]
    if not isinstance(strategies, Mapping):
        listed: tuple[StrategyName, ...] = several(strategies)
        _check_names([name_of(strategy) for strategy in listed], "strategy")
        strategies = {name_of(strategy): strategy for strategy in listed}
    _check_names([subject.name for subject in subjects], "target")
    if not 0 < trials * len(subjects) * len(strategies) <= MAX_TRIALS:
        raise InputError(f"a comparison has 1 to {MAX_TRIALS:,} trials in all. Change `trials`.")
    if jobs < 1 or not 0 < patience <= 86400:
        raise InputError("jobs must be at least 1, and patience from 0 to 86,400 seconds.")
    metric_named(metric)
    for name, strategy in strategies.items():
        if strategy_named(strategy).parallel and any(subject.is_litmus for subject in subjects):
            raise InputError(
                f"{name} runs threads in parallel, so it needs C scenarios as targets."
            )
    kept = _kept(out)

    environment, folder = _environment(kernel, subjects)
    plan = Plan(
        tuple(subjects),
        tuple(_code(name, strategy) for name, strategy in strategies.items()),
        _code(name_of(metric), metric),
        tuple(range(seed, seed + trials)),
        runs,
        float(timeout),
        jobs,
        kernel,
        environment,
    )

    def task(slot: Slot) -> Task:
        strategy = slot.strategy.given or strategies[slot.strategy.name]
        where = None if slot.subject.is_litmus else folder
        measure = plan.metric.given or metric
        if scheduler:
            strategy, measure = portable(strategy), portable(measure)
        return Task(
            slot.subject.target, strategy, slot.seed, runs, measure, where, timeout, patience
        )

    return _carry_out(plan, {slot: task(slot) for slot in plan.slots()}, kept, out, scheduler)


def repeat_comparison(
    file: File,
    *,
    out: File | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    patience: float = 30.0,
) -> Comparison:
    """Run the last comparison of a file again. With that file as `out`, only finish it."""
    plan = Comparison.load(file).plan
    for code in (*plan.strategies, plan.metric):
        if not code.given:
            raise InputError(
                f"{code.name} was a Python object. Run the code that compared it again."
            )
        if fingerprint(code.given) != code.fingerprint:
            say(f"Note: {file_of(code.given)} has been edited since.")
    result = compare(
        plan.subjects,  # type: ignore[arg-type]
        {code.name: code.given for code in plan.strategies},
        trials=len(plan.seeds),
        runs=plan.runs,
        seed=min(plan.seeds, default=0),
        metric=plan.metric.given,
        kernel=plan.kernel,
        jobs=jobs or plan.jobs,
        timeout=plan.timeout,
        patience=patience,
        out=out,
        scheduler=scheduler,
    )
    for name, then in vars(plan.environment).items():
        if (now := getattr(result.plan.environment, name)) != then:
            say(f"Note: {name} was {then}, and is now {now}.")
    return result


def _carry_out(
    plan: Plan,
    tasks: dict[Slot, Task],
    kept: dict[str, Outcome],
    out: File | None,
    scheduler: str | None,
) -> Comparison:
    samples = {slot.strategy: task for slot, task in tasks.items()}
    for task in samples.values():
        pack(task)
    parallel = {code for code, task in samples.items() if strategy_named(task.strategy).parallel}
    done = {slot: kept[slot.key] for slot in tasks if slot.key in kept}
    if out:
        journal.append_plan(Path(out), plan, done)
    left = [slot for slot in tasks if slot not in done]
    # A parallel guest needs a core for each thread, and must not be starved by another.
    batches = [
        ([slot for slot in left if slot.strategy not in parallel], plan.jobs),
        ([slot for slot in left if slot.strategy in parallel], max(1, plan.jobs // 2)),
    ]
    with progress_bar("Comparing", len(left), "trials", delay=2, leave=False) as bar:
        for slots, jobs in (batch for batch in batches if batch[0]):
            with open_pool(min(jobs, len(slots)), scheduler) as pool:
                futures = {pool.submit(tasks[slot]): slot for slot in slots}
                for future in as_completed(futures):
                    slot, answer = futures[future], future.result()
                    failed = isinstance(answer, KconcError)
                    done[slot] = outcome = Outcome(error=str(answer)) if failed else answer
                    if out:
                        journal.append_trial(Path(out), slot, outcome)
                    bar.update()
    return Comparison(plan, {slot.names: outcome for slot, outcome in done.items()})


def _check_names(names: list[str], what: str) -> None:
    if not names:
        raise InputError(f"there is no {what} to compare. Give at least one.")
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"the {what} {twice[0]} is given twice. Give each a name of its own.")


def _subject(named: Named | Test | Subject, fixed: bool) -> Subject:
    if isinstance(named, Subject):
        return named
    if isinstance(named, str) and not Path(named).is_file() and named in shapes():
        named = replace(load(named), file=f"{named}.litmus")
    if isinstance(named, Test):
        return Subject(named.name, "", Target.of(Scenario(named.source, named.file), fixed=fixed))
    target = Target.of(named, fixed=fixed)
    case = case_named(named) if isinstance(named, str) and not Path(named).is_file() else named
    if isinstance(case, Case):
        return Subject(case.name, case.kind, target)
    return Subject(" -D ".join([target.scenario.name, *target.scenario.defines]), "", target)


def _code(name: str, chosen: StrategyName | Metric) -> Code:
    given = chosen if isinstance(chosen, str) else ""
    if file := file_of(given):
        given = f"{file.resolve()}:{given.rpartition(':')[2]}"
    return Code(name, given, fingerprint(chosen))


def _kept(out: File | None) -> dict[str, Outcome]:
    """A trial that failed is tried again."""
    if not out or not Path(out).exists() or not Path(out).stat().st_size:
        return {}
    return {key: kept for key, kept in journal.read(Path(out))[2].items() if not kept.error}


def _environment(kernel_name: str, subjects: list[Subject]) -> tuple[Environment, str | None]:
    """Also build the kernel, and compile the targets, so that a mistake shows before any trial."""
    host = f"{platform.system()} {platform.machine()}, {os.cpu_count()} CPUs"
    bare = Environment(version("kconc-lab"), platform.python_version(), "", "", "", host)
    if all(subject.is_litmus for subject in subjects):
        return bare, None
    from kconc_lab.building import tools
    from kconc_lab.building.builder import kernel_named
    from kconc_lab.guest.prepared import Prepared

    tools.require(tools.TO_BOOT)
    kernel = kernel_named(kernel_name)
    for target in (subject.target for subject in subjects if not subject.is_litmus):
        Prepared(target.scenario, kernel).planner.directives(target.serial)
    qemu = subprocess.check_output([tools.QEMU, "--version"], text=True).partition("\n")[0]
    return replace(bare, kernel=kernel.hash, linux=kernel.release, qemu=qemu), str(kernel.folder)
