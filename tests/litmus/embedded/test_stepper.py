import pytest
from litmus.embedded.programs import litmus

from kconc_lab.core.errors import InputError
from kconc_lab.litmus import load
from kconc_lab.litmus.embedded import Stepper

WRITER = "WRITE_ONCE(*x, 1); WRITE_ONCE(*y, 1);"
READER = "r0 = READ_ONCE(*y); r1 = READ_ONCE(*x);"
STALE = r"exists (1:r0=1 /\ 1:r1=0)"


def stepper(*threads, **options):
    return Stepper(litmus(*threads, ending=STALE), **options)


def step_all(machine, *threads):
    for thread in threads:
        machine.step(thread)
    return machine


def test_it_lists_each_way_to_go_on():
    machine = stepper(WRITER, "r0 = READ_ONCE(*x);")
    machine.step(0)
    machine.step(0, hold=True)
    assert [str(move) for move in machine.moves] == [
        "P0: WRITE_ONCE(*y, 1) (line 3) commits y=1",
        "P1: READ_ONCE(*x) (line 4) reads x=1",
        "P1: READ_ONCE(*x) (line 4) reads the old x=0",
    ]


def test_a_held_store_shows_in_the_buffer_and_then_in_the_history():
    machine = stepper(WRITER, READER)
    machine.step(0, hold=True)
    state = step_all(machine, 0, 1, 1).state
    assert [(held.location, held.value) for held in state.threads[0].buffer] == [("x", 1)]
    assert (state.variables["x"], state.variables["y"]) == (0, 1)
    assert state.threads[1].registers == {"r0": 1, "r1": 0}
    assert "buffer: x=1" in repr(machine) and machine.outcome is None
    machine.commit(0, "x")
    assert [(v.value, v.time) for v in machine.state.history["x"]] == [(0, 0), (1, 2)]
    assert machine.outcome == {"1:r0": 1, "1:r1": 0} and machine.moves == ()


@pytest.mark.parametrize(
    ("first", "hold", "model", "reason"),
    [
        ("smp_mb();", False, "oemu", "overwritten at time 1, and smp_mb() (line 4) moved P1's"),
        ("r0 = READ_ONCE(*x);", False, "oemu", "already read or written a newer version of x"),
        ("WRITE_ONCE(*x, 2);", True, "oemu", "P1 holds a store to x"),
        ("r0 = READ_ONCE(*y);", False, "tso", "under TSO a load reads only the newest"),
    ],
)
def test_a_version_out_of_reach_says_why(first, hold, model, reason):
    machine = step_all(stepper(WRITER, f"{first} r1 = READ_ONCE(*x);", model=model), 0)
    assert (1 in machine.state.history["x"][0].out_of_reach) == (model == "tso")
    machine.step(1, hold=hold)
    assert reason in machine.state.history["x"][0].out_of_reach[1]
    with pytest.raises(InputError) as refusal:
        machine.step(1, age=1)
    assert reason in str(refusal.value)


@pytest.mark.parametrize(
    ("first", "second", "steps", "reason"),
    [
        ("spin_lock(l); spin_unlock(l);", "spin_lock(l);", [0], "the lock l is taken"),
        (
            "rcu_read_lock(); rcu_read_unlock();",
            "synchronize_rcu();",
            [0, 1],
            "P0 entered on line 3",
        ),
    ],
)
def test_a_waiting_thread_says_what_for(first, second, steps, reason):
    machine = step_all(stepper(first, second), *steps)
    with pytest.raises(InputError, match=reason):
        machine.step(1)
    assert step_all(machine, 0).state.threads[1].waiting is None


def test_an_update_commits_another_threads_held_one_and_reads_it():
    machine = stepper("atomic_inc(x);", "r0 = atomic_inc_return_relaxed(x);")
    machine.step(0, hold=True)
    move = machine.step(1)
    assert (move.read, move.written) == (1, 2) and machine.state.threads[0].buffer == ()


def test_it_goes_past_a_section_that_is_never_ended():
    machine = stepper("rcu_read_lock(); synchronize_rcu(); if (r0) rcu_read_unlock();", READER)
    machine.go_to("1:r0=0")
    assert machine.outcome == {"1:r0": 0, "1:r1": 0}


def test_under_tso_stores_queue_and_commit_in_order():
    machine = stepper(WRITER, READER, model="tso")
    machine.step(0, hold=True)
    assert machine.step(0).hold
    with pytest.raises(InputError, match="Commit its store to x first"):
        machine.commit(0, "y")
    assert machine.commit(0).location == "x"


def test_it_goes_to_an_outcome_holding_only_what_it_steps_past():
    machine = Stepper(load("MP"), model="pso")
    machine.go_to()
    assert [move.hold for move in machine.taken if move.thread == 0] == [True, False, False]
    assert list(machine.outcome.values()) == [1, 0]
    machine.reset()
    assert machine.state == Stepper(load("MP"), model="pso").state


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda machine: machine.step(2), "no thread 2: choose 0 to 1"),
        (lambda machine: machine.step(1, hold=True), "no store that can be held"),
        (lambda machine: machine.step(0, age=1), "it reads nothing"),
        (lambda machine: machine.step(1, age=3), "y has no version of age 3"),
        (lambda machine: machine.commit(0), "P0 holds no store"),
        (lambda machine: machine.undo(), "nothing to undo"),
        (lambda machine: machine.go_to("1:r0=7"), "no run as oemu ends in 1:r0=7"),
        (
            lambda machine: machine.take(step_all(stepper(WRITER, READER), 0).moves[0]),
            "cannot happen",
        ),
        (lambda _: stepper(WRITER, READER, model="lkmm"), "choose from oemu, pso, tso, sc"),
        (lambda _: Stepper("MP"), "make one with load or parse"),
    ],
)
def test_a_refusal_names_the_cause_and_changes_nothing(misuse, message):
    machine = stepper(WRITER, READER)
    before = machine.state
    with pytest.raises(InputError, match=message):
        misuse(machine)
    assert machine.state == before
