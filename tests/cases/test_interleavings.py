"""One seed of each interleaving case. benchmarks/cases.py has ten, and whole twins."""

import re

import pytest

from kconc_lab import hunt
from kconc_lab.cases import cases
from kconc_lab.hunting.exploration import Effort
from kconc_lab.hunting.hunt import search
from kconc_lab.hunting.target import Target
from kconc_lab.hunting.triage import triage

pytestmark = pytest.mark.live

RUNS_TO_FIND = 40
RUNS_FOR_A_TWIN = 20
INTERLEAVINGS = [case for case in cases() if case.kind == "interleaving"]
each_case = pytest.mark.parametrize("case", INTERLEAVINGS, ids=lambda case: case.name)


@each_case
def test_the_bug_is_found(guest, case):
    run = search(guest, Target.of(case), Effort("default", RUNS_TO_FIND)).run
    assert run
    assert re.search(case.expected, run.report.title)
    # Triage is slow, and has a choice to make only if something was reordered.
    if run.schedule.holds or run.schedule.old_reads:
        assert triage(guest, run)[0].kind == "interleaving"


@each_case
def test_the_repaired_twin_is_silent(guest, case):
    assert not hunt(guest, case.name, fixed=True, runs=RUNS_FOR_A_TWIN).found
