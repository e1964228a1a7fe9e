import re

import pytest

from kconc_lab import hunt
from kconc_lab.cases.catalogue import cases
from kconc_lab.hunting.exploration import Effort
from kconc_lab.hunting.hunt import search
from kconc_lab.hunting.target import Target
from kconc_lab.trace.execution import Execution
from kconc_lab.trace.trace import Trace

pytestmark = pytest.mark.live

RUNS_TO_FIND = 100
RUNS_FOR_A_TWIN = 20
REORDERINGS = [case for case in cases() if case.kind == "reordering"]
each_case = pytest.mark.parametrize("case", REORDERINGS, ids=lambda case: case.name)


@each_case
def test_the_bug_is_found(guest, case):
    # Shrinking would take most of the time. benchmarks/diagnosis.py does that for each case.
    run = search(guest, Target.of(case), Effort("ozz", RUNS_TO_FIND)).run
    assert run
    assert re.search(case.expected, run.report.title)
    assert Execution(Trace(run)).has_cycle()


@each_case
def test_the_repaired_twin_is_silent(guest, case):
    result = hunt(guest, case.name, fixed=True, runs=RUNS_FOR_A_TWIN)
    assert result.finding is None
    assert result.notes == ()
