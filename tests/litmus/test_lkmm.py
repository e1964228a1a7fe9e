"""Each rule of LKMM, with a test that it forbids and a near twin that it does not reach."""

import pytest
from litmus.build import litmus

from kconc_lab.litmus import check, explain

PUBLISH = "W x 1; smp_wmb(); W y 1;"
CONSUME = "R r0 y; smp_rmb(); R r1 x;"


def store_buffering(middle):
    threads = (f"W x 1; {middle} R r0 y;", "W y 1; smp_mb(); R r0 x;")
    return litmus(*threads, exists="0:r0=0, 1:r0=0")


def load_buffering(rest):
    return litmus(f"R r0 x; {rest}", "R r0 y; smp_mb(); W x 1;", exists="0:r0=1, 1:r0=1")


def reader(body, writer=PUBLISH, others=()):
    return litmus(writer, body, *others, exists="1:r0=1, 1:r1=0")


def writer(body):
    return reader(CONSUME, body)


def release_sequence(middle):
    return litmus(PUBLISH, CONSUME, middle, exists="1:r0=2, 1:r1=0, 2:r0=1")


def handover(fence):
    first = "spin_lock(l); W x 1; W a 1; spin_unlock(l);"
    second = f"spin_lock(l); {fence} R r1 a; R r0 y; spin_unlock(l);"
    return litmus(first, second, "W y 1; smp_mb(); R r0 x;", exists="1:r1=1, 1:r0=0, 2:r0=0")


def ring(*kinds):
    """Load buffering through grace periods (G) and readers (R), of RCU or of an srcu_struct."""
    names, threads = "xyzab", []
    for number, kind in enumerate(kinds):
        load, store = f"R r0 {names[number]};", f"W {names[(number + 1) % len(kinds)]} 1;"
        domain = kind[1:]
        if kind[0] == "G":
            wait = f"synchronize_srcu({domain});" if domain else "synchronize_rcu();"
            threads.append(load + wait + store)
        elif domain:
            threads.append(
                f"r1 = srcu_read_lock({domain}); {load} {store} srcu_read_unlock({domain}, r1);"
            )
        else:
            threads.append(f"rcu_read_lock(); {load} {store} rcu_read_unlock();")
    return litmus(*threads, exists=", ".join(f"{n}:r0=1" for n in range(len(kinds))))


def rcu_reader(body):
    return reader(body, "W x 1; synchronize_rcu(); W y 1;")


RULES = {
    "a full RMW": (store_buffering, "r1 = xchg(z, 1);", "r1 = xchg_acquire(z, 1);"),
    "a failed cmpxchg": (store_buffering, "cmpxchg(z, 0, 1);", "cmpxchg(z, 5, 1);"),
    "a failed add_unless": (
        store_buffering,
        "atomic_add_unless(z, 1, 5);",
        "atomic_add_unless(z, 1, 0);",
    ),
    "before_atomic": (
        store_buffering,
        "smp_mb__before_atomic(); atomic_inc(z);",
        "atomic_inc(z); smp_mb__before_atomic();",
    ),
    "after_atomic": (
        store_buffering,
        "cmpxchg(z, 5, 1); smp_mb__after_atomic();",
        "spin_lock(l); smp_mb__after_atomic();",
    ),
    "after_spinlock": (store_buffering, "spin_lock(l); smp_mb__after_spinlock();", "spin_lock(l);"),
    "after_unlock_lock": (
        store_buffering,
        "spin_lock(l); spin_unlock(l); spin_lock(m); smp_mb__after_unlock_lock();",
        "spin_lock(m); smp_mb__after_unlock_lock();",
    ),
    "after_unlock_lock across CPUs": (handover, "smp_mb__after_unlock_lock();", ""),
    "after_srcu_read_unlock": (
        store_buffering,
        "srcu_read_unlock(s, srcu_read_lock(s)); smp_mb__after_srcu_read_unlock();",
        "srcu_read_unlock(s, srcu_read_lock(s));",
    ),
    "a grace period as a barrier": (store_buffering, "synchronize_srcu(s);", "barrier();"),
    "unlock then lock": (
        writer,
        "spin_lock(l); W x 1; spin_unlock(l); spin_lock(m); W y 1;",
        "W x 1; smp_store_release(l, 1); smp_load_acquire(l); W y 1;",
    ),
    "control ends with the if": (load_buffering, "if (r0) W y 1;", "if (r0) W z 1; W y 1;"),
    "control covers the else": (
        load_buffering,
        "if (!r0) W z 1; else { if (1) W y 1; }",
        "if (!r0) r1 = 2; else r1 = 1; W y r1;",
    ),
    "a fake data dependency": (load_buffering, "W y 1 + r0 - r0;", "r0 = r0; W y 1;"),
    "a dependency through memory": (
        load_buffering,
        "*z = r0; if (*z) W y 1;",
        "*z = r0; *z = 1; if (*z) W y 1;",
    ),
    "an address, a plain write and wmb": (
        load_buffering,
        "*(z + (r0 ^ r0)) = 1; smp_wmb(); W y 1;",
        "*z = 1; smp_wmb(); W y 1;",
    ),
    "an address inside a condition": (
        load_buffering,
        "if (!*(z + (r0 ^ r0))) W y 1;",
        "if (!*z) W y 1;",
    ),
    "an address dependency": (
        reader,
        "R r0 y; r1 = READ_ONCE(*(x + (r0 & 0)));",
        "R r0 y; r1 = 5; if (r0) R r1 x;",
    ),
    "data, then reading it back": (
        reader,
        "R r0 y; W z r0; r2 = smp_load_acquire(z); R r1 x;",
        "R r0 y; W z 1; r2 = smp_load_acquire(z); R r1 x;",
    ),
    "rmb and a void RMW": (
        lambda rmw: litmus(PUBLISH, f"{rmw} smp_rmb(); R r1 x;", exists="y=2, 1:r1=0"),
        "atomic_inc_return_relaxed(y);",
        "atomic_inc(y);",
    ),
    "a failed acquire": (
        reader,
        "r0 = cmpxchg_acquire(y, 1, 2); R r1 x;",
        "r0 = cmpxchg_acquire(y, 5, 2); R r1 x;",
    ),
    "an RMW passes ordering on": (release_sequence, "r0 = xchg_relaxed(y, 2);", "R r0 y; W y 2;"),
    "a failed trylock": (
        lambda fence: litmus(
            "W x 1; smp_wmb(); spin_lock(l);",
            f"r0 = spin_trylock(l); {fence} R r1 x;",
            exists="1:r0=0, 1:r1=0",
        ),
        "smp_rmb();",
        "",
    ),
    "nested readers": (
        rcu_reader,
        "rcu_read_lock(); rcu_read_lock(); R r1 x; rcu_read_unlock(); R r0 y; rcu_read_unlock();",
        "rcu_read_lock(); R r1 x; rcu_read_unlock(); rcu_read_lock(); R r0 y; rcu_read_unlock();",
    ),
    "as many grace periods as readers": (
        lambda kinds: ring(*kinds.split()),
        "G G R R",
        "G G R R R",
    ),
    "one srcu_struct": (lambda kinds: ring(*kinds.split()), "Gs Rs", "Gs Rt"),
    "RCU is not SRCU": (lambda kinds: ring(*kinds.split()), "G Gs Rs R", "G Gs R Rs"),
    "plain coherence": (
        lambda fence: reader(
            f"r1 = 5; R r0 y; {fence} if (r0) r1 = *x;", "*x = 1; smp_wmb(); W y 1;"
        ),
        "smp_rmb();",
        "barrier();",
    ),
}


@pytest.mark.parametrize("rule", RULES)
def test_a_rule_forbids_this_much_and_no_more(rule):
    shape, forbidden, allowed = RULES[rule]
    assert check(shape(forbidden)).observation == "Never"
    assert explain(shape(forbidden)).cycle
    assert check(shape(allowed)).observation == "Sometimes"


def test_an_srcu_section_may_end_in_another_thread():
    def handed_over(index):
        return litmus(
            "r2 = srcu_down_read(s); W z r2; R r0 y; smp_store_release(a, 1);",
            f"r2 = smp_load_acquire(a); R r1 x; srcu_up_read(s, {index});",
            "W y 1; synchronize_srcu(s); W x 1;",
            exists="0:r0=0, 1:r1=1",
            tail="filter 1:r2=1",
        )

    passed, lost = check(handed_over("READ_ONCE(*z)")), check(handed_over("0"))
    assert (passed.observation, passed.flags) == ("Never", ())
    assert lost.observation == "Sometimes"
    assert lost.flags == ("unmatched-srcu-lock", "unmatched-srcu-unlock")


@pytest.mark.parametrize(
    ("threads", "flags"),
    [
        (("*x = 1;", "R r0 x;"), "data-race"),
        (("*x = 1;", "*x = 2;"), "data-race"),
        (("r0 = *x;", "r0 = *x;"), ""),
        (("*x = 1; smp_wmb(); W y 1;", "R r0 y; smp_rmb(); if (r0) r1 = *x;"), ""),
        (("*x = 1; smp_wmb(); W y 1;", "R r0 y; smp_rmb(); if (r0) *x = 2;"), "data-race"),
        (("r1 = *x; smp_wmb(); W y 1;", "if (smp_load_acquire(y)) W x 1;"), "data-race"),
        (("r1 = *x; smp_store_release(y, 1);", "if (READ_ONCE(*y)) W x 1;"), ""),
        (("r1 = *x; smp_store_release(y, 1);", "if (READ_ONCE(*y)) *x = 1;"), "data-race"),
        (("*x = 1; R r0 x;",), "mixed-accesses"),
        (("*x = 1; barrier(); R r0 x;",), ""),
        (("spin_unlock(l);",), "unmatched-unlock"),
        (("spin_lock(l);", "R r0 l;"), "mixed-lock-accesses"),
        (("spin_lock(m);",), "lock-final"),
        (("rcu_read_lock();",), "unmatched-rcu-lock"),
        (("rcu_read_lock();", "rcu_read_unlock();"), "unmatched-rcu-lock unmatched-rcu-unlock"),
        (("rcu_read_lock(); synchronize_srcu(s); rcu_read_unlock();",), "invalid-sleep"),
        (("synchronize_srcu(s); rcu_read_lock(); rcu_read_unlock();",), ""),
        (("srcu_read_unlock(s, srcu_read_lock(s) + 1);",), "srcu-bad-value-match"),
        (
            ("r0 = srcu_read_lock(s); srcu_read_unlock(s, r0); srcu_read_unlock(s, r0);",),
            "multiple-srcu-matches",
        ),
    ],
)
def test_flags(threads, flags):
    assert check(litmus(*threads, tail="locations [m]")).flags == tuple(flags.split())


def test_a_race_is_found_even_where_it_leaves_the_final_state_alone():
    first = "spin_lock(l); spin_unlock(l); *x = 1;"
    second = "*x = 1; spin_lock(l); spin_unlock(l);"
    for threads in ((first, second), (second, first)):
        assert check(litmus(*threads, exists="x=1")).flags == ("data-race",)


def test_a_race_that_the_filter_drops_is_not_flagged():
    threads = ("*x = 1; smp_store_release(y, 1);", "r0 = smp_load_acquire(y); r1 = *x;")
    assert check(litmus(*threads)).flags == ("data-race",)
    assert check(litmus(*threads, tail="filter 1:r0=1")).flags == ()


@pytest.mark.parametrize("model", ["lkmm", "pso", "tso", "sc"])
@pytest.mark.parametrize(
    "threads",
    [
        ("spin_lock(l); spin_lock(l);",),
        ("spin_lock(l);", "spin_lock(l);"),
        ("rcu_read_lock(); synchronize_rcu(); rcu_read_unlock();",),
    ],
)
def test_a_deadlock_has_no_final_state(threads, model):
    outcomes = check(litmus(*threads), model=model)
    assert (outcomes.states, outcomes.observation) == ((), "Never")
    assert "every execution deadlocks" in str(outcomes)


def test_load_buffering_through_branches_and_pointers():
    branches = litmus(
        "R r0 x; if (r0) r1 = 5; W y 1;", "R r0 y; if (r0) r1 = 6; W x 1;", exists="0:r1=5, 1:r1=6"
    )
    assert len(check(branches).states) == 4
    pointers = litmus(
        "R r0 p; r1 = READ_ONCE(*r0); W q b;",
        "R r0 q; r1 = READ_ONCE(*r0); W p b;",
        init="p = a; q = a; b = 7;",
        exists="0:r1=7, 1:r1=7",
    )
    assert check(pointers).matching == {"0:r1=7; 1:r1=7;"}
    assert not check(pointers, model="pso").matching


def test_plain_copies_round_a_cycle_give_a_thin_air_value():
    outcomes = check(litmus("r0 = *x; *y = r0;", "r0 = *y; *x = r0;", exists="0:r0=1:r0"))
    assert outcomes.states == ("0:r0=0; 1:r0=0;", "0:r0=S1; 1:r0=S1;")
    assert "thin air" in outcomes.notes[0]


@pytest.mark.parametrize(
    ("threads", "states", "note"),
    [
        (("W p x;", "R r0 p; r1 = *r0;"), ("1:r0=x;",), "P1 uses a pointer that points to no"),
        (("W x 1;", "R r0 x; W y 1 / r0;"), ("1:r0=1;",), "P1 divides by zero"),
        (("W x 1;", "R r0 x; r1 = *(y + r0);"), ("1:r0=0;",), "moves an address"),
        (("*y = *x * 2;", "r0 = *y; *x = r0;"), ("1:r0=0;",), "out of thin air"),
        (("W x 1;", "R r1 x;"), ("1:r0=0;",), "P1 never sets r0"),
    ],
)
def test_what_is_left_out_or_assumed_is_said(threads, states, note):
    outcomes = check(litmus(*threads, tail="locations [1:r0]"))
    assert outcomes.states == states
    assert note in " ".join(outcomes.notes)


def test_a_null_pointer_that_no_allowed_execution_meets_is_no_fault():
    test = litmus(
        "W p x; smp_store_release(y, 1);",
        "if (smp_load_acquire(y)) r0 = *READ_ONCE(*p);",
        exists="1:r0=0",
    )
    assert check(test).notes == ()
