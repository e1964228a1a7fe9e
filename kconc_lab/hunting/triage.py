"""From a run with a report to a finding: confirm it, shrink it, and class it."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

from kconc_lab.core.finding import Finding
from kconc_lab.core.machine import Machine
from kconc_lab.core.run import Run
from kconc_lab.core.schedule import Point, Schedule
from kconc_lab.programs.program import lacks_a_race
from kconc_lab.trace.execution import Execution
from kconc_lab.trace.points import as_traced
from kconc_lab.trace.trace import Trace

_CONFIRMATIONS_TRIED = 3
_MAX_SHRINKING_RUNS = 60
_MAX_PLAIN_NEIGHBOURS = 8


def repeat(machine: Machine, failure: Run, schedule: Schedule) -> Run | None:
    """Run a schedule, and return the run if it gives the same report as `failure`."""
    assert failure.report
    run = machine.run(failure.scenario, schedule)
    return run if run.report and run.report.title == failure.report.title else None


def confirm(machine: Machine, failure: Run) -> Run | None:
    """Return a second run with the same report. One that cannot be had again is no finding."""
    # Only the first attempt starts from the snapshot. If a serial run fails later than that,
    # the cause is what earlier runs left behind.
    tries = 1 if failure.schedule.is_serial else _CONFIRMATIONS_TRIED
    schedule = as_traced(failure) if failure.schedule.is_parallel else failure.schedule
    attempts = (repeat(machine, failure, schedule) for _ in range(tries))
    return next(filter(None, attempts), None)


def triage(machine: Machine, failure: Run) -> tuple[Finding, Run]:
    """Return the finding with the fewest directives, and its run."""
    if lacks_a_race(failure.scenario):
        return Finding.of(failure, "sequential"), failure
    run = _shrink(machine, failure)
    if not run.schedule.holds and not run.schedule.old_reads:
        return Finding.of(run, "interleaving"), run
    trace = Trace(run)
    execution = Execution(trace)
    if execution.has_cycle():
        # No barrier cures a report that plain switches give too.
        nearby = itertools.islice(_plain_neighbours(trace), _MAX_PLAIN_NEIGHBOURS)
        plain = next(filter(None, (repeat(machine, run, schedule) for schedule in nearby)), None)
        if not plain:
            return Finding.of(run, "reordering"), run
    else:
        plain = repeat(machine, run, execution.as_interleaving())
    if plain:
        run = _shrink(machine, plain)
    return Finding.of(run, "interleaving"), run


def _plain_neighbours(trace: Trace) -> Iterator[Schedule]:
    """Reorder nothing, and hand over before a store that was held or after a load that was old."""
    schedule = replace(trace.run.schedule, holds=(), old_reads=())
    for event in trace.events:
        if (event.held and event.writes) or event.old:
            for index, switch in enumerate(schedule.switches):
                if switch.point.thread == event.thread:
                    yield _moved(schedule, index, point=event.point, after=event.old)


def _shrink(machine: Machine, run: Run) -> Run:
    tried = {run.schedule}
    while len(tried) <= _MAX_SHRINKING_RUNS:
        smaller = next((s for s in _smaller_schedules(run) if s not in tried), None)
        if not smaller:
            break
        tried.add(smaller)
        run = repeat(machine, run, smaller) or run
    return run


def _smaller_schedules(run: Run) -> Iterator[Schedule]:
    """Leave out what had no effect, then ever smaller stretches of each kind of directive."""
    schedule = run.schedule
    parts = {name: getattr(schedule, name) for name in ("holds", "old_reads", "switches")}
    if run.missed:
        used = {name: [d for d in part if d not in run.missed] for name, part in parts.items()}
        yield replace(schedule, **used)  # type: ignore[arg-type]
    for name, part in parts.items():
        length = len(part)
        while length:
            for start in range(0, len(part), length):
                yield replace(schedule, **{name: part[:start] + part[start + length :]})
            length //= 2
    yield from _earlier_switches(run)


def _earlier_switches(run: Run) -> Iterator[Schedule]:
    """Move each switch back to just after the last access that another thread cares about."""
    switches, trace = run.schedule.switches, Trace(run)
    for index, switch in enumerate(switches):
        events = trace.threads[switch.point.thread]
        at = next((event.index for event in events if event.point == switch.point), -1)
        contested = [event for event in events if event.rivals and event.index <= at]
        if switch.after and contested:
            yield _moved(run.schedule, index, point=contested[-1].point, after=True)


def _moved(schedule: Schedule, index: int, *, point: Point, after: bool) -> Schedule:
    switches = list(schedule.switches)
    switches[index] = replace(switches[index], point=point, after=after)
    return replace(schedule, switches=tuple(switches))
