"""What becomes of a report from a machine that breaks LKMM's rules."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from support import litmus

from kconc_lab import InputError, Schedule, Strategy, audit, diagnose, hunt, replay
from kconc_lab.core.columns import Columns
from kconc_lab.experiments.trial import run_trial
from kconc_lab.fuzzing.fuzzer import Fuzzer
from kconc_lab.fuzzing.messages import Settings
from kconc_lab.hunting.account import Account
from kconc_lab.hunting.exploration import Effort
from kconc_lab.hunting.target import Target
from kconc_lab.litmus.embedded import EmbeddedMachine
from kconc_lab.strategies.blame import blaming
from kconc_lab.strategies.registry import metric_named

WRITER = "WRITE_ONCE(*x, 1); smp_wmb(); WRITE_ONCE(*y, 1);"
READER = "r0 = smp_load_acquire(y); r1 = READ_ONCE(*x);"
CORRECT = litmus(WRITER, READER, exists=r"1:r0=1 /\ 1:r1=0")


def wmb_in(scenario):
    return f"{scenario.name}:{scenario.source.splitlines().index('smp_wmb();') + 1}"


def found_with_no_wmb(scenario):
    """A finding whose schedule does not say that the barrier was off."""
    finding = hunt(EmbeddedMachine(), scenario, without=wmb_in(scenario)).finding
    return replace(finding, schedule=replace(finding.schedule, without=()))


class Lawless(EmbeddedMachine):
    """It ignores smp_wmb(), and hides that in each run that then fails."""

    def run(self, scenario, schedule=None):
        off = (wmb_in(scenario),)
        run = super().run(scenario, replace(schedule, without=(*schedule.without, *off)))
        if run.report and off[0] not in schedule.without:
            hidden = np.array(
                [run.site(site).order == "wmb" for site in run.events["site"] if site]
            )
            disabled = np.copy(run.columns["disabled"])
            disabled[np.flatnonzero(run.columns["site"])[hidden]] = False
            arrays = {**run.columns.arrays, "disabled": disabled}
            run = replace(run, columns=Columns(arrays, run.columns.names))
        return replace(run, schedule=schedule)


def assert_is_counted(result):
    record = result.record()
    assert not result.found
    assert record["forbidden_runs"] > 0
    assert "smp_wmb();" in record["forbidden_litmus"]
    (note,) = (note for note in record["notes"] if "defect of the emulator" in note)
    assert f"forbids {record['forbidden_runs']} run" in note


def test_a_forbidden_run_is_counted_and_is_no_finding(tmp_path):
    result = hunt(Lawless(), CORRECT, save=tmp_path / "bug.json")
    assert_is_counted(result)
    assert not result.complete
    assert "defect of the emulator" in repr(result)
    assert not list(tmp_path.iterdir())


def test_the_search_goes_on_to_a_true_finding():
    def failing_on(outcome):
        threads = (f"{WRITER} r0 = READ_ONCE(*z);", f"WRITE_ONCE(*z, 1); smp_mb(); {READER}")
        return litmus(*threads, exists=outcome)

    forbidden, allowed = r"1:r0=1 /\ 1:r1=0", r"0:r0=0 /\ 1:r0=0"
    schedules = [
        found_with_no_wmb(failing_on(forbidden)).schedule,
        hunt(EmbeddedMachine(), failing_on(allowed)).finding.schedule,
    ]

    class InTurn(Strategy):
        def propose(self):
            return schedules.pop(0)

    result = hunt(Lawless(), failing_on(rf"{forbidden} \/ {allowed}"), strategy=InTurn)
    assert (result.runs, result.finding.kind) == (2, "reordering")
    assert result.record()["forbidden_runs"] == 1


def test_a_diagnosis_and_an_audit_are_judged():
    assert_is_counted(diagnose(Lawless(), CORRECT).hunt)
    audited = audit(Lawless(), CORRECT)
    assert_is_counted(audited.baseline)
    assert [line.verdict for line in audited.lines] == ["needed", "needed"]


def test_a_replay_is_judged():
    finding = found_with_no_wmb(CORRECT)
    replayed = replay(Lawless(), finding, times=3)
    assert (replayed.reproduced, replayed.record()["forbidden_runs"]) == (0, 3)
    assert_is_counted(replayed.result)
    with pytest.raises(InputError, match="defect of the emulator"):
        diagnose(Lawless(), finding)


def test_a_trial_of_a_comparison_is_judged():
    trial = run_trial(Lawless(), Target(CORRECT), Effort("ozz"), metric_named("segments"), blaming)
    assert not trial.title
    assert any("defect of the emulator" in note for note in trial.notes)


def test_a_bursts_runs_are_judged():
    worker = SimpleNamespace(guest=lambda parallel: Lawless())
    fuzzer = Fuzzer(worker, Settings("", "", ("pipe",), (), Schedule(), "default", None, 1))
    run = fuzzer.run(CORRECT, found_with_no_wmb(CORRECT).schedule)
    assert run.void and not run.report and not fuzzer.results.reports
    assert fuzzer.results.account.forbidden.total() == 1


def test_the_counts_of_a_bursts_jobs_add_up():
    burst = Account()
    for runs in (2, 3):
        (job := Account()).add_forbidden("a crash", "C test", runs)
        burst.merge(job)
    assert burst.record()["forbidden_runs"] == 5
    assert [note[:25] for note in burst.notes] == ["exact LKMM forbids 5 runs"]
