import json

import pytest
from support import kconc, module, program

from kconc_lab import Finding, audit, diagnose, outcomes, replay

pytestmark = pytest.mark.live

SLEEP_AND_WAKE = """
    static int asleep, work, saw_work, saw_sleeper;
    void setup(void) { asleep = work = 0; }
    void thread0(void) {
        WRITE_ONCE(asleep, 1);
        smp_mb();
        saw_work = READ_ONCE(work);
    }
    void thread1(void) {
        WRITE_ONCE(work, 1);
        saw_sleeper = READ_ONCE(asleep);
    }
"""
OBSERVING = "void check(void) { KCONC_OBSERVE(saw_work); KCONC_OBSERVE(saw_sleeper); }"
LOST = {"saw_work": 0, "saw_sleeper": 0}


def kinds(listed):
    return {tuple(outcome.values.values()): outcome.kind for outcome in listed}


def test_each_outcome_says_whether_it_takes_a_reordering(guest):
    listed = outcomes(guest, module(SLEEP_AND_WAKE + OBSERVING))
    assert listed.complete
    plain = dict.fromkeys([(0, 1), (1, 0), (1, 1)], "interleaving")
    assert kinds(listed) == plain | {(0, 0): "reordering"}
    assert listed[-1].values == LOST
    assert [(first.line, second.line) for first, second in listed[-1].pairs] == [(10, 11)]


def test_an_outcome_is_a_finding_to_save_replay_and_diagnose(guest, tmp_path):
    outcomes(guest, module(SLEEP_AND_WAKE + OBSERVING))[-1].finding.save(tmp_path / "lost.json")
    finding = Finding.load(tmp_path / "lost.json")
    assert finding.title == "the outcome saw_work = 0, saw_sleeper = 0"
    assert replay(guest, finding).reproduced
    assert [(at.barrier, at.line) for at in diagnose(guest, finding).fixes[0]] == [("smp_mb", 11)]


@pytest.mark.parametrize(("barrier", "removed"), [("smp_mb", [LOST]), ("smp_wmb", [])])
def test_an_added_barrier_removes_what_it_forbids(guest, barrier, removed):
    listed = outcomes(guest, module(SLEEP_AND_WAKE + OBSERVING), added=f"{barrier}@test.c:11")
    assert [outcome.values for outcome in listed.removed] == removed
    assert not listed.added


def test_with_nothing_observed_the_loads_stand_in(guest):
    source = SLEEP_AND_WAKE.replace("saw_work, saw_sleeper;", "unused; int saw_work, saw_sleeper;")
    plain, reordered = outcomes(guest, module(source))
    assert (plain.kind, plain.values) == ("interleaving", {})
    assert reordered.values == {
        "thread0: load of work in thread0": 0,
        "thread1: load of asleep in thread1": 0,
    }
    assert replay(guest, reordered.finding).reproduced


def test_an_audit_needs_no_assertion(guest):
    source = SLEEP_AND_WAKE.replace("saw_sleeper = READ", "smp_mb();\nsaw_sleeper = READ")
    source = source.replace("WRITE_ONCE(asleep, 1);", "smp_wmb();\nWRITE_ONCE(asleep, 1);")
    audited = audit(guest, module(source + OBSERVING))
    verdicts = [line.verdict for line in audited.lines]
    assert verdicts == ["not needed here", "forbids an outcome", "forbids an outcome"]
    assert [outcome.values for outcome in audited.lines[1].outcomes] == [LOST]
    assert "With it off: reordering    saw_work = 0, saw_sleeper = 0" in repr(audited)
    assert not audited.found


def test_threads_that_observe_the_same_text_are_told_apart(guest):
    scenario = module("""
        static atomic_t next;
        static void take(void) { KCONC_OBSERVE(atomic_inc_return(&next)); }
        void setup(void) { atomic_set(&next, 0); }
        void thread0(void) { take(); }
        void thread1(void) { take(); KCONC_OBSERVE(-7); }
    """)
    first = outcomes(guest, scenario)[0].values
    assert first == {f"thread{n}: atomic_inc_return(&next)": n + 1 for n in (0, 1)} | {"-7": -7}


def test_a_crash_is_one_outcome_among_others(guest):
    scenario = module("""
        static int one = 1, *at;
        void setup(void) { at = &one; }
        void thread0(void) { WRITE_ONCE(at, NULL); WRITE_ONCE(at, &one); }
        void thread1(void) { KCONC_OBSERVE(*READ_ONCE(at)); }
    """)
    listed = outcomes(guest, scenario)
    assert listed[0].values == {"*READ_ONCE(at)": 1}
    assert "NULL pointer dereference" in listed[1].title
    assert not listed.complete


def test_a_user_program_has_its_calls_and_its_output_but_not_what_leaks(guest):
    scenario = program("""
        #include <fcntl.h>
        #include <stdio.h>
        #include <unistd.h>
        static int ends[2];
        void setup(void) { KCONC_ASSERT(!pipe(ends) && !fcntl(ends[0], F_SETFL, O_NONBLOCK)); }
        void thread0(void) { (void)!write(ends[1], "ab", 2); }
        static char got[4];
        static long length;
        void thread1(void) { length = read(ends[0], got, 3); KCONC_OBSERVE(ends[0]); }
        void check(void) { printf("%s\\n", length > 0 ? "got some" : "got none"); }
    """)
    listed = outcomes(guest, scenario, runs=30)
    shown = {(outcome.values["thread1: read()"], outcome.printed) for outcome in listed}
    assert shown == {(2, ("got some",)), (-11, ("got none",))}
    assert listed.notes() == ["left out, as they differ under one schedule: thread1: ends[0]"]


def test_the_command_prints_a_line_for_each(guest, tmp_path):
    (tmp_path / "wake.c").write_text(module(SLEEP_AND_WAKE + OBSERVING).source)
    done = kconc(
        "outcomes", "wake.c", "--json", "--guest", guest.name, "--save", "out", cwd=tmp_path
    )
    records = [json.loads(line) for line in done.stdout.splitlines()]
    assert (done.returncode, len(records)) == (0, 4)
    assert records[-1]["pairs"] == [[{"file": "wake.c", "line": line} for line in (10, 11)]]
    assert Finding.load(tmp_path / "out/3.json").kind == "reordering"
    assert "has files in it" in kconc("outcomes", "wake.c", "--save", "out", cwd=tmp_path).stderr
