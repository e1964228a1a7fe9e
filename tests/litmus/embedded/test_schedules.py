from dataclasses import replace

import pytest
from litmus.embedded.programs import scenario

from kconc_lab.core.errors import InputError
from kconc_lab.core.scenario import Scenario
from kconc_lab.core.schedule import END, EVERY, Hold, OldRead, Point, Schedule, Switch
from kconc_lab.litmus.embedded import EmbeddedMachine

STALE = r"exists (1:r0=1 /\ 1:r1=0)"
# P0 is on lines 3 and 4, and P1 on lines 5 and 6.
BARE = scenario(
    "WRITE_ONCE(*x, 1);\nWRITE_ONCE(*y, 1);",
    "r0 = READ_ONCE(*y);\nr1 = READ_ONCE(*x);",
    ending=STALE,
)
STORE_X, STORE_Y, LOAD_Y, LOAD_X = Point(0, 1), Point(0, 2), Point(1, 3), Point(1, 4)
STORE_TEST = Schedule(holds=[Hold(STORE_X)], switches=[Switch(STORE_Y, 1, after=True)])
LOAD_TEST = Schedule(old_reads=[OldRead(LOAD_X)])
machine = EmbeddedMachine()


def story(run):
    rows = run.table().itertuples()
    return [f"{row.thread} {row.kind} {row.field}".strip() for row in rows]


def test_with_no_schedule_the_threads_run_in_turn():
    run = machine.run(BARE)
    assert story(run) == [
        "0 store x",
        "0 store y",
        "0 end",
        "0 switch",
        "1 load y",
        "1 load x",
        "1 end",
    ]
    assert [run.point(row) for row in (0, 1, 4, 5)] == [STORE_X, STORE_Y, LOAD_Y, LOAD_X]
    assert list(run.events.store[4:6]) == [1, 0] and list(run.table().line[:2]) == [3, 4]
    assert run.source_line(run.site(STORE_Y.site).frame) == "WRITE_ONCE(*y, 1); }"
    assert run.report is None and run.missed == ()
    assert story(machine.run(BARE, Schedule(order=[1])))[0] == "1 load y"


def test_a_held_store_commits_when_its_thread_ends():
    run = machine.run(BARE, STORE_TEST)
    assert story(run)[-2:] == ["0 commit x", "0 end"]
    assert list(run.events.held).count(True) == 1 and run.events.store.iat[-2] == 0
    assert list(run.events.reason.dropna()) == ["planned", "finished"]
    assert (run.report.title, run.report.text) == (r"test: 1:r0=1 /\ 1:r1=0", "1:r0=1; 1:r1=0;")


@pytest.mark.parametrize(("until", "reported"), [(LOAD_X, False), (Point(1, END), True)])
def test_a_hold_ends_at_its_point(until, reported):
    run = machine.run(BARE, replace(STORE_TEST, holds=[Hold(STORE_X, until)]))
    assert bool(run.report) == reported and story(run).index("0 commit x") < story(run).index(
        "1 end"
    )


def test_an_old_read_goes_back_as_far_as_it_can():
    run = machine.run(BARE, Schedule(old_reads=[OldRead(replace(LOAD_X, occurrence=EVERY), 9)]))
    (old,) = run.events[run.events.old].itertuples()
    assert (old.value, old.other, old.store) == (0, 1, -1) and run.report


def test_directives_that_do_nothing_are_missed():
    late, early = Switch(LOAD_X, 0), Switch(STORE_Y, 1)
    idle = {"holds": [Hold(LOAD_Y), Hold(Point(0, 1, 2))], "old_reads": [OldRead(LOAD_Y)]}
    run = machine.run(BARE, Schedule(switches=[late, early], **idle))
    assert run.missed == (*idle["holds"], late, *idle["old_reads"])


@pytest.mark.parametrize(("model", "reported"), [("sc", False), ("tso", False), ("pso", True)])
def test_the_model_decides_what_a_schedule_can_do(model, reported):
    assert bool(EmbeddedMachine(model=model).run(BARE, STORE_TEST).report) == reported


@pytest.mark.parametrize(
    ("schedule", "barrier", "line", "helps"),
    [
        (STORE_TEST, "smp_wmb", 4, True),
        (STORE_TEST, "release", 4, True),
        (STORE_TEST, "smp_wmb", "P0~(*y, 1)", True),
        (STORE_TEST, "smp_wmb", 3, False),
        (STORE_TEST, "smp_rmb", 4, False),
        (LOAD_TEST, "smp_rmb", 6, True),
        (LOAD_TEST, "smp_mb", 6, True),
        (LOAD_TEST, "acquire", 5, True),
        (LOAD_TEST, "acquire", 6, False),
    ],
)
def test_an_added_barrier_helps_only_in_the_right_place(schedule, barrier, line, helps):
    run = machine.run(BARE, replace(schedule, added=[f"{barrier}@test.litmus:{line}"]))
    assert bool(run.report) != helps and run.events.added.sum() == 1
    assert set(run.events.occurrence) == {0, 1}


@pytest.mark.parametrize("place", ["test.litmus:4", "test.litmus:P0", "test.litmus:P0~release(y"])
def test_a_barrier_switched_off_orders_nothing(place):
    fixed = Scenario(BARE.source.replace("WRITE_ONCE(*y", "smp_store_release(y"), "a/test.litmus")
    assert machine.run(fixed, STORE_TEST).report is None
    run = machine.run(fixed, replace(STORE_TEST, without=[place]))
    assert run.report and list(run.events.order[run.events.disabled]) == ["release"]


def test_a_thread_that_must_wait_hands_back():
    locked = scenario(*["spin_lock(l); (*x)++; spin_unlock(l);"] * 2, ending="forall (x=2)")
    schedule = Schedule(switches=[Switch(Point(0, 3), 1)], holds=[Hold(Point(0, 4))])
    run = machine.run(locked, schedule)
    assert list(run.events.reason.dropna()) == ["planned", "spun", "finished"]
    assert run.report is None and run.missed == ()


def test_a_forall_is_reported_when_it_fails():
    racy = scenario("(*x)++;", "(*x)++;", ending="forall (x=2)")
    assert machine.run(racy).report is None
    assert machine.run(racy, Schedule(switches=[Switch(Point(0, 2), 1)])).report.text == "[x]=1;"


def test_a_deadlock_and_a_bad_pointer_are_reported_with_their_line():
    stuck = machine.run(scenario("spin_lock(l);", "spin_lock(l);")).report
    assert (stuck.title, stuck.stack[0].line) == ("test: deadlock", 4)
    crash = machine.run(scenario("r0 = **p;", "*p = x;")).report
    assert "P0 uses a pointer" in crash.title and crash.stack[0].line == 3


def test_a_run_opens_in_a_stepper():
    stepper = machine.replay(BARE, STORE_TEST)
    assert stepper.outcome == {"1:r0": 1, "1:r1": 0}
    assert stepper.undo().commit and stepper.state.threads[0].buffer


def test_a_site_is_found_after_an_edit():
    site = machine.run(BARE).site(LOAD_X.site)
    edited = Scenario(BARE.source.replace("\nWRITE", "\nsmp_wmb();\nWRITE"), "other.litmus")
    assert machine.find_site(edited, site).id == LOAD_X.site + 1
    with pytest.raises(InputError, match="no match for the load of x"):
        machine.find_site(scenario("*x = 1;"), site)


@pytest.mark.parametrize(
    ("schedule", "message"),
    [
        (Schedule(order=[2]), "has threads 0 to 1"),
        (Schedule(holds=[Hold(Point(0, 99))]), "has no site 99"),
        (Schedule(old_reads=[OldRead(LOAD_X, -1)]), "age of at least 1"),
        (Schedule(without=["test.litmus:3"]), "no barrier at test.litmus:3. The test has none"),
        (Schedule(without=["other.c:3"]), "no place in this test"),
        (Schedule(added=["sfence@test.litmus:3"]), "one of smp_wmb"),
        (Schedule(added=["acquire@test.litmus:4"]), "no load at .* nearest: test.litmus:5"),
    ],
)
def test_a_schedule_that_does_not_fit_is_refused(schedule, message):
    with pytest.raises(InputError, match=message):
        machine.run(BARE, schedule)


def test_macros_are_refused():
    with pytest.raises(InputError, match="no macros"):
        machine.run(BARE.define("FIXED"))


def test_a_trace_names_the_loads_that_each_access_depends_on():
    reader = (
        "r0 = READ_ONCE(*y); r1 = READ_ONCE(*x); r2 = READ_ONCE(*(z + (r0 & r1 & 0))); "
        "if (r1) { smp_wmb(); WRITE_ONCE(*i, r2); } WRITE_ONCE(*z, 1);"
    )
    events = machine.run(scenario("WRITE_ONCE(*x, 1); WRITE_ONCE(*y, 1);", reader)).events
    sources = events[["address_source", "data_source", "control_source"]][4:10]
    # Of two loads it is the one whose store is later, and a barrier does not end a branch's turn.
    assert sources.to_numpy().tolist() == [
        [-1, -1, -1],
        [-1, -1, -1],
        [4, -1, -1],
        [-1, -1, 5],
        [-1, 6, 5],
        [-1, -1, -1],
    ]


def test_a_trace_tells_the_kinds_of_update_apart():
    updates = "atomic_inc(x); atomic_inc_return(x); xchg(x, 0); cmpxchg(x, 0, 1); cmpxchg(x, 0, 1);"
    events = machine.run(scenario(updates)).events[:5]
    flags = [list(events.index[events[flag]]) for flag in ("no_return", "exchange", "failed")]
    assert flags == [[0], [2, 3], [4]]


@pytest.mark.parametrize(("expected", "old"), [(1, True), (0, False)])
def test_a_cmpxchg_reads_an_old_value_only_if_it_then_fails(expected, old):
    racing = scenario("WRITE_ONCE(*x, 1);", f"r0 = cmpxchg(x, {expected}, 2);")
    run = machine.run(racing, Schedule(old_reads=[OldRead(Point(1, 2))]))
    assert run.events.failed.any() and run.events.old.any() == old and bool(run.missed) != old


def test_a_held_unlock_lets_a_later_store_out_first():
    racing = scenario(
        "spin_lock(l); WRITE_ONCE(*x, 1); spin_unlock(l); WRITE_ONCE(*y, 1);",
        "r0 = READ_ONCE(*y); smp_rmb(); r1 = READ_ONCE(*x);",
        ending=STALE,
    )
    switched = Schedule(holds=[Hold(Point(0, 2))], switches=[Switch(Point(0, 4), 1, after=True)])
    assert machine.run(racing, switched).report is None
    assert machine.run(racing, switched + Schedule(holds=[Hold(Point(0, 3))])).report
