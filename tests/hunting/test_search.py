"""What becomes of a report when something else goes wrong, on the embedded machine."""

import dataclasses

import pytest
from support import litmus

from kconc_lab import Finding, GuestError, diagnose, hunt
from kconc_lab.litmus.embedded import EmbeddedMachine

RACY = litmus(
    "WRITE_ONCE(*x, 1); WRITE_ONCE(*y, 1);",
    "r0 = smp_load_acquire(y); r1 = READ_ONCE(*x);",
    exists=r"1:r0=1 /\ 1:r1=0",
)


class Dies(EmbeddedMachine):
    """It raises once it has given this many reports."""

    def __init__(self, reports, error):
        super().__init__()
        self.left, self.error = reports, error

    def run(self, scenario, schedule=None):
        if not self.left:
            raise self.error
        run = super().run(scenario, schedule)
        self.left -= bool(run.report)
        return run


@pytest.mark.parametrize("reports", [1, 2, 3])
def test_an_error_after_a_report_becomes_a_note(reports):
    diagnosis = diagnose(Dies(reports, GuestError("QEMU died.")), RACY)
    assert (diagnosis.hunt.found, diagnosis.hunt.exit_status) == (True, 1)
    assert "ended early: QEMU died" in repr(diagnosis)
    assert not diagnosis.fixes


def test_an_error_before_any_report_is_an_error():
    with pytest.raises(GuestError):
        hunt(Dies(0, GuestError("QEMU died.")), RACY)


def test_an_interrupt_prints_and_keeps_the_first_report(tmp_path, capsys):
    with pytest.raises(KeyboardInterrupt):
        hunt(Dies(1, KeyboardInterrupt()), RACY, save=tmp_path / "bug.json")
    assert Finding.load(tmp_path / "bug.json").title in capsys.readouterr().err


def test_other_reports_overwrite_no_file(tmp_path):
    class Varies(EmbeddedMachine):
        titles = iter(["first in f"])

        def run(self, scenario, schedule=None):
            if report := (run := super().run(scenario, schedule)).report:
                report = dataclasses.replace(report, title=next(self.titles, "later in g"))
            return dataclasses.replace(run, report=report)

    (tmp_path / "bug-2.json").write_text("mine")
    hunt(Varies(), RACY, save=tmp_path / "bug.json")
    assert (tmp_path / "bug-2.json").read_text() == "mine"
    assert Finding.load(tmp_path / "bug.json").title == "later in g"
    assert Finding.load(tmp_path / "bug-3.json").title == "first in f"


def test_a_search_gives_up_when_its_runs_keep_timing_out():
    class Slow(EmbeddedMachine):
        def run(self, scenario, schedule=None):
            return dataclasses.replace(super().run(scenario, schedule), report=None, timed_out=True)

    result = hunt(Slow(), RACY, runs=100)
    assert (result.found, result.runs) == (False, 8)
    assert "stopped after 8 runs timed out" in repr(result)
