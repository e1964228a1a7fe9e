"""The strategy and the diagnosis on the embedded machine, judged by the exact models."""

import pytest
from litmus.build import text

from kconc_lab import InputError, Scenario, audit, diagnose, hunt, litmus
from kconc_lab.diagnosis.barrier import Barrier, cost
from kconc_lab.litmus.embedded import EmbeddedMachine, explore
from kconc_lab.litmus.fixes.barriers import possible_barriers, with_barriers

STALE = "exists (1:r0=1 /\\ 1:r1=0)"
LIBRARY = {name: litmus.load(name) for name in litmus.shapes()}
LIBRARY = {name: test for name, test in LIBRARY.items() if len(test.threads) > 1}
WEAK = [
    name
    for name, test in LIBRARY.items()
    if explore(test).observation != "Never" and explore(test, model="sc").observation == "Never"
    # No search plans a cycle of three threads around a grace period.
    if name != "RCU+2readers"
]
FORBIDDEN = [name for name, test in LIBRARY.items() if litmus.check(test).observation == "Never"]


def scenario(source):
    return Scenario(source, "t.litmus")


def ozz(function, source, **options):
    return function(EmbeddedMachine(), scenario(source), strategy="ozz", **options)


@pytest.mark.parametrize("name", WEAK)
def test_the_first_fix_is_as_cheap_as_any_and_cures_the_original_test(name):
    test = LIBRARY[name]
    result = diagnose(EmbeddedMachine(), scenario(test.source))
    assert result.lkmm_allows

    fix = {(barrier.barrier, barrier.line) for barrier in result.fixes[0]}
    chosen = [b for b in possible_barriers(test) if (b.kind, b.place.line) in fix]
    assert litmus.check(with_barriers(test, chosen)).observation == "Never"
    cheapest = litmus.cheapest_barriers(test).fixes[0].barriers
    assert cost(result.fixes[0]) == cost(Barrier(b.kind, "", 0) for b in cheapest)


@pytest.mark.parametrize("name", FORBIDDEN)
def test_an_outcome_that_lkmm_forbids_is_never_found(name):
    result = ozz(hunt, LIBRARY[name].source)
    assert (result.found, result.exhausted) == (False, True)


BEYOND_ONE_SLIDING_BARRIER = {
    "a later store is held and an earlier one is not": text(
        "W x 1; W y 1; W z 1;",
        "r0 = READ_ONCE(*z); smp_rmb(); r1 = READ_ONCE(*y); smp_rmb(); r2 = READ_ONCE(*x);",
        tail="exists (1:r0=1 /\\ 1:r1=0 /\\ 1:r2=1)",
    ),
    "the reader's path shows only while the writer is half done": text(
        "W x 1; smp_wmb(); W y 1; smp_wmb(); W y 2;",
        "r1 = 5; r0 = READ_ONCE(*y); if (r0 == 1) r1 = READ_ONCE(*x);",
        tail=STALE,
    ),
    "only that path shows which store to hold": text(
        "W x 1; W y 1; smp_wmb(); W y 2;",
        "r1 = 5; r0 = smp_load_acquire(y); if (r0 == 1) r1 = READ_ONCE(*x);",
        tail=STALE,
    ),
    "the old load goes through a pointer that its own thread stored": text(
        "W x 1; smp_wmb(); W y 1;",
        "r0 = READ_ONCE(*y); WRITE_ONCE(*z, x); r2 = READ_ONCE(*z); r1 = READ_ONCE(*r2);",
        tail=STALE,
    ),
    "both threads hold a store": text(
        "W x 1; W y 1; r0 = smp_load_acquire(a); r1 = READ_ONCE(*z);",
        "r0 = smp_load_acquire(y); r1 = READ_ONCE(*x); smp_mb(); W z 1; W a 1;",
        tail="exists (0:r0=1 /\\ 0:r1=0 /\\ 1:r0=1 /\\ 1:r1=0)",
    ),
}


@pytest.mark.parametrize("shape", BEYOND_ONE_SLIDING_BARRIER)
def test_it_finds_what_one_sliding_barrier_cannot(shape):
    assert ozz(hunt, BEYOND_ONE_SLIDING_BARRIER[shape]).finding.kind == "reordering"


@pytest.mark.parametrize("name", ["S+wmb+data", "MP+wmb+rmb"])
def test_a_barrier_that_was_switched_off_is_the_whole_fix(name):
    result = ozz(diagnose, LIBRARY[name].source, without="t.litmus:P0")
    assert [barrier.barrier for barrier in result.fixes[0]] == ["smp_wmb"]
    assert "There is no patch" in repr(result)


def test_an_audit_tables_each_barrier():
    source = text(
        "W x 1;\nsmp_wmb();\nW y 1;\nsmp_mb();\nW z 1;",
        "r0 = smp_load_acquire(y);\nr1 = READ_ONCE(*x);",
        tail=STALE,
    )
    lines = ozz(audit, source).lines
    broke = [(line.barrier, line.result.found) for line in lines]
    assert broke == [("wmb", True), ("mb", False), ("acquire load", True)]
    assert lines[1].result.summary.startswith(f"no failure in {lines[1].result.runs} runs")


@pytest.mark.parametrize(
    ("between", "stand_ins"),
    [
        ("smp_wmb();\nsmp_mb();", ["the mb at t.litmus", "the wmb at t.litmus"]),
        ("smp_wmb();\nW z 1;\nsmp_rmb();", []),
    ],
)
def test_an_audit_names_the_barrier_that_stands_in(between, stand_ins):
    reader = "r0 = smp_load_acquire(y);\nr1 = READ_ONCE(*x);"
    audited = ozz(audit, text(f"W x 1;\n{between}\nW y 1;", reader, tail=STALE))
    names = [name.rpartition(":")[0] for line in audited.lines for name in line.stand_ins]
    assert names == stand_ins
    assert ("Standing in for it" in repr(audited)) == bool(stand_ins)


def test_an_audit_of_a_scenario_that_fails_as_it_is_gives_that_failure():
    audited = ozz(audit, LIBRARY["MP+wmb"].source)
    assert (audited.found, audited.lines, audited.result.exit_status) == (True, (), 1)
    assert "fails with no barrier switched off" in repr(audited)


def test_an_audit_of_a_file_with_no_barrier_names_those_that_have_one():
    with pytest.raises(InputError, match=r"no barrier there.*t\.litmus"):
        ozz(audit, LIBRARY["MP+wmb+rmb"].source, files="fs/pipe.c")
