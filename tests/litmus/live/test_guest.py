"""Litmus tests in the guest, judged by the exact models."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output
from litmus.build import text

from kconc_lab import GuestError, InputError, Schedule, litmus
from kconc_lab.cli import main
from kconc_lab.litmus.live import explore_each, plans
from kconc_lab.litmus.live.module import Module
from kconc_lab.litmus.outcomes import format_state
from kconc_lab.litmus.reader.primitives import PRIMITIVES
from kconc_lab.magics.litmus import LitmusMagics

pytestmark = pytest.mark.live

PUBLISH = "W x 1; smp_wmb(); W y 1;"
STALE = "exists (1:r0=1 /\\ 1:r1=0)"
OBSERVER = "r0 = smp_load_acquire(y); W x 1;"
BOTH = "exists (0:r0=1 /\\ 1:r0=1)"
CLASSICS = (
    *("MP+wmb", "MP+wmb+ctrl", "MP+wmb+rmb", "MP+locks", "MP+plain", "SB", "SB+mbs", "2+2W"),
    *("CoWW", "RCU+publish", "RCU+gp", "SRCU+gp", "LB", "LB+ctrl+mb", "S", "SB+rel+acq"),
)
SHAPES = {name: litmus.load(name) for name in CLASSICS}
SHAPES |= {
    name: litmus.parse(source)
    for name, source in {
        "false dependency": text(
            PUBLISH, "r0 = READ_ONCE(*y); r2 = r0 ^ r0; r1 = READ_ONCE(*(x + r2));", tail=STALE
        ),
        "grace period between two loads": text(
            "W x 1; synchronize_rcu(); W y 1;",
            "r0 = READ_ONCE(*x); r1 = READ_ONCE(*y);",
            tail="exists (1:r0=0 /\\ 1:r1=1)",
        ),
        "early store after a read barrier": text(
            "r0 = READ_ONCE(*x); smp_rmb(); W y 1;", OBSERVER, tail=BOTH
        ),
        "early store after arithmetic": text(
            "r0 = READ_ONCE(*x); r1 = 6 / (r0 + 1); W y 1;", OBSERVER, tail=BOTH
        ),
        "early update": text("r0 = READ_ONCE(*x); atomic_inc(y);", OBSERVER, tail=BOTH),
        "early pointer": text(
            "r0 = READ_ONCE(*x); WRITE_ONCE(*y, z);", OBSERVER, tail="exists (0:r0=1 /\\ 1:r0=z)"
        ),
        "computed store": text(
            "r0 = READ_ONCE(*x); WRITE_ONCE(*y, (r0 ^ r0) + 1);", OBSERVER, tail=BOTH
        ),
        "the same store on both sides of a branch": text(
            "r0 = READ_ONCE(*x); if (r0) WRITE_ONCE(*y, 1); else WRITE_ONCE(*y, 1);",
            OBSERVER,
            tail=BOTH,
        ),
        "held unlock": text(
            "spin_lock(x); spin_unlock(x); W y 1;",
            "r0 = smp_load_acquire(y); r1 = spin_is_locked(x);",
            tail="exists (1:r0=1 /\\ 1:r1=1)",
        ),
        "old cmpxchg": text(PUBLISH, "r0 = READ_ONCE(*y); r1 = cmpxchg(x, 1, 2);", tail=STALE),
        "locks in both orders": text(
            "spin_lock(x); spin_lock(y); W z 1; spin_unlock(x); spin_unlock(y);",
            "spin_lock(y); spin_lock(x); W z 2; spin_unlock(x); spin_unlock(y);",
            tail="exists z=1",
        ),
        "trylock": text(
            "spin_lock(x); spin_unlock(x);",
            "r0 = spin_trylock(x); if (r0) spin_unlock(x); else r1 = spin_is_locked(x);",
            tail=STALE,
        ),
        "null pointer": text(
            "WRITE_ONCE(*y, x);", "r0 = READ_ONCE(*y); r1 = READ_ONCE(*r0);", tail=STALE
        ),
        "division": text("W x 2;", "r0 = READ_ONCE(*x); r1 = -7 / r0;", tail=STALE),
        "filter": text("W x 1;", "r0 = READ_ONCE(*x); r1 = 5;", tail=f"filter (1:r0=1) {STALE}"),
    }.items()
}
NOT_IN_A_KERNEL = {
    "do not pair up": litmus.parse(text("spin_lock(x); rcu_read_lock();")),
    "under a spinlock": litmus.parse(text("spin_lock(x); synchronize_rcu(); spin_unlock(x);")),
}


@pytest.fixture(scope="module")
def explored(guest):
    tests = SHAPES | NOT_IN_A_KERNEL
    results = dict(explore_each(dict(enumerate(tests.values())), guest))
    return {name: results[index] for index, name in enumerate(tests)}


@pytest.mark.parametrize("name", SHAPES)
def test_the_guest_shows_the_states_of_the_embedded_machine(explored, name):
    live, test = explored[name], SHAPES[name]
    assert live.states == litmus.check(test, model="oemu").states
    assert set(live.states) <= set(litmus.check(test).states)
    assert not [note for note in live.notes if "the kernel reports" in note]


@pytest.mark.parametrize("message", NOT_IN_A_KERNEL)
def test_a_test_that_would_break_the_kernel_is_refused(explored, message):
    assert isinstance(explored[message], InputError)
    assert message in str(explored[message])


def test_one_of_two_overlapping_readers_outlasts_a_grace_period(guest):
    test = litmus.parse(
        text(
            "W x 1; synchronize_rcu(); W y 1;",
            "rcu_read_lock(); r0 = READ_ONCE(*x); r1 = READ_ONCE(*z); rcu_read_unlock();",
            "rcu_read_lock(); W z 1; r0 = READ_ONCE(*y); rcu_read_unlock();",
            tail="exists (1:r0=0 /\\ 1:r1=1 /\\ 2:r0=1)",
        )
    )
    live = litmus.check(test, live=guest)
    assert live.observation == "Sometimes"
    assert set(live.states) <= set(litmus.check(test).states)


def test_every_atomic_operation_computes_what_the_model_says(guest):
    names = [name for name in PRIMITIVES if "atomic_" in name or "xchg" in name]
    names = [name for name in names if PRIMITIVES[name].parameters]
    tests = []
    for start in range(0, len(names), 4):
        calls = []
        for name in names[start : start + 4]:
            kinds, returns = PRIMITIVES[name].parameters, PRIMITIVES[name].returns
            # These operands make a comparison fail, then succeed.
            for operands in map(iter, [(3, 6), (6, -9)]):
                arguments = ", ".join("x" if kind == "p" else str(next(operands)) for kind in kinds)
                calls.append(f"W x 6; {'r1 = ' * returns}{name}({arguments});")
                calls.append("r0 = (r0 * 31 + r1) * 31 + READ_ONCE(*x);")
        tests.append(litmus.parse(text(" ".join(calls), tail="exists 0:r0=0")))
    module = Module(tests, guest)
    assert len(tests) > 10
    for number, test in enumerate(tests):
        ending = module.run(number, plans.serial(test, [0]))
        assert (format_state(test, ending.state),) == litmus.check(test, model="sc").states


class Meddler:
    """A guest with something changed on the way in or out."""

    def __init__(self, guest, *, source=str, schedule=None, column=None):
        self.guest, self.source, self.schedule, self.column = guest, source, schedule, column

    def run(self, scenario, schedule=None):
        scenario = replace(scenario, source=self.source(scenario.source))
        run = self.guest.run(scenario, self.schedule(schedule) if self.schedule else schedule)
        if not self.column:
            return run
        arrays = {name: self.column(name, array) for name, array in run.columns.arrays.items()}
        return replace(run, columns=replace(run.columns, arrays=arrays))


def test_states_are_read_from_the_trace(guest):
    def ones_to_sevens(name, array):
        return np.where(array == 1, 7, array) if name == "value" else array

    outcomes = litmus.check(litmus.load("MP"), live=Meddler(guest, column=ones_to_sevens))
    assert outcomes.states == tuple(f"1:r0={a}; 1:r1={b};" for a in (0, 7) for b in (0, 7))


def test_a_state_that_no_run_showed_is_not_listed(guest):
    def in_order(schedule):
        return schedule and Schedule(schedule.order, schedule.switches)

    test = litmus.load("MP")
    outcomes = litmus.check(test, live=Meddler(guest, schedule=in_order))
    assert outcomes.states == litmus.check(test, model="sc").states
    assert "also reaches '1:r0=1; 1:r1=0;'" in outcomes.notes[1]


def test_a_trace_that_is_cut_short_gives_no_states(guest):
    cut = Meddler(guest, column=lambda name, array: array[:-4])
    with pytest.raises(GuestError, match="trace lacks the final memory"):
        litmus.check(litmus.load("MP"), live=cut)


@pytest.mark.parametrize(
    ("name", "ordering", "instead"),
    [
        ("MP+wmb+rmb", "smp_wmb()", ""),
        ("MP+wmb+rmb", "smp_rmb()", ""),
        ("RCU+gp", "synchronize_rcu()", ""),
        ("false dependency", "tied(r", "(r"),
        ("computed store", "tied(r", "(r"),
        ("LB+ctrl+mb", "if (!tied(r", "if (!untied(r"),
        ("LB+ctrl+mb", "smp_mb()", ""),
    ],
)
def test_ordering_that_failed_in_the_guest_would_be_caught(guest, name, ordering, instead):
    broken = Meddler(
        guest, source=lambda source: re.sub(rf"\b{re.escape(ordering)}", instead, source)
    )
    outcomes = litmus.check(SHAPES[name], live=broken)
    assert outcomes.observation == "Sometimes"
    assert "LKMM forbids" in outcomes.notes[1]


def test_a_test_that_does_not_compile_leaves_the_others(guest):
    older = Meddler(guest, source=lambda source: source.replace("smp_wmb", "no_such_barrier"))
    results = dict(explore_each({0: litmus.load("MP+wmb"), 1: litmus.load("MP")}, older))
    assert "MP+wmb.litmus: this kernel cannot run the test" in str(results[0])
    assert results[1].observation == "Sometimes"


def test_the_command_answers_in_the_order_of_its_files(guest, capsys):
    files = ["SB", "WRC", "unknown", "LB"]
    assert main(["litmus", "--json", "--live", "--guest", guest.name, *files]) == 2
    records = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert [record["file"] for record in records] == files
    observations = [record.get("observation") for record in records]
    assert observations == ["Sometimes", "Sometimes", None, "Sometimes"]
    assert records[0]["model"] == "oemu"
    assert guest.kernel.release in records[0]["notes"][0]


def test_the_magic_uses_the_notebooks_guest(guest, tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    shell = InteractiveShell.instance()
    shell.user_ns["guest"] = guest
    try:
        shell.register_magics(LitmusMagics)
        with capture_output() as shown:
            shell.run_cell_magic("litmus", "--live", litmus.load("MP").source)
    finally:
        InteractiveShell.clear_instance()
    printed = shown.outputs[0].data["text/plain"]
    assert "Observation MP Sometimes" in printed
    assert guest.kernel.release in printed
