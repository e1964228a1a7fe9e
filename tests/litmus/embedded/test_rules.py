"""Each ordering, beside the nearest program that lacks it."""

import pytest
from litmus.embedded.programs import litmus

from kconc_lab.litmus import check, load
from kconc_lab.litmus.embedded import explore

STALE = r"exists (1:r0=1 /\ 1:r1=0)"
BOTH_ZERO = r"exists (0:r0=0 /\ 1:r0=0)"
PUBLISH = "WRITE_ONCE(*x, 1); smp_wmb(); WRITE_ONCE(*y, 1);"
CONSUME = "r0 = READ_ONCE(*y); smp_rmb(); r1 = READ_ONCE(*x);"
FENCED = "WRITE_ONCE(*y, 1); smp_mb(); r0 = READ_ONCE(*x);"


def shows(*threads, **parts):
    outcomes = explore(litmus(*threads, **parts))
    assert outcomes.states
    return outcomes.observation != "Never"


@pytest.mark.parametrize(
    ("shape", "models"),
    [
        ("SB", {"tso", "pso", "oemu"}),
        ("MP", {"pso", "oemu"}),
        ("MP+wmb", {"oemu"}),
        ("IRIW", {"oemu"}),
        ("MP+wmb+rmb", set()),
        ("LB", {"oemu"}),
        ("SB+unlock-lock", {"oemu"}),
        ("LB+ctrl+mb", set()),
    ],
)
def test_each_weak_shape_appears_from_its_model_on(shape, models):
    verdicts = {m: explore(load(shape), model=m).observation for m in ("sc", "tso", "pso", "oemu")}
    assert {model for model in verdicts if verdicts[model] != "Never"} == models


@pytest.mark.parametrize(
    ("second_load", "stale"),
    [
        ("r1 = READ_ONCE(*x);", True),
        ("if (r0) r1 = READ_ONCE(*x);", True),
        ("WRITE_ONCE(*z, r0); r1 = READ_ONCE(*x);", True),
        ("r2 = r0; r2 = 0; r1 = READ_ONCE(*(x + r2));", True),
        ("r1 = READ_ONCE(*(x + (r0 & 0)));", False),
        ("r2 = 0; if (r0) r2 = r0 - 1; r1 = READ_ONCE(*(x + r2));", False),
        ("r1 = cmpxchg(x + (r0 & 0), 5, 6);", False),
        ("WRITE_ONCE(*z, r0); r2 = READ_ONCE(*z); r1 = READ_ONCE(*(x + (r2 & 0)));", False),
        ("WRITE_ONCE(*(z + (r0 & 0)), 0); r2 = READ_ONCE(*z); r1 = READ_ONCE(*(x + r2));", False),
    ],
)
def test_only_an_address_dependency_orders_loads(second_load, stale):
    assert shows(PUBLISH, f"r0 = READ_ONCE(*y); {second_load}", ending=STALE) == stale


@pytest.mark.parametrize(
    ("between", "reorders"),
    [
        ("xchg(z, 1);", False),
        ("cmpxchg(z, 0, 1);", False),
        ("atomic_inc(z); smp_mb__after_atomic();", False),
        ("smp_mb__before_atomic(); atomic_inc(z);", False),
        ("spin_lock(l); smp_mb__after_spinlock(); spin_unlock(l);", False),
        ("synchronize_rcu();", False),
        ("cmpxchg(z, 5, 1);", True),
        ("xchg_relaxed(z, 1);", True),
        ("xchg_acquire(z, 1);", True),
        ("smp_mb__after_atomic();", True),
        ("spin_lock(l); spin_unlock(l);", True),
        ("spin_lock(l); spin_unlock(l); spin_lock(m); smp_mb__after_unlock_lock();", False),
        ("k = srcu_read_lock(s); srcu_read_unlock(s, k); smp_mb__after_srcu_read_unlock();", False),
        ("spin_lock(l); smp_mb__after_unlock_lock();", True),
        ("spin_lock(l); smp_mb__after_atomic();", True),
        ("smp_mb__after_srcu_read_unlock();", True),
        ("smp_wmb(); smp_rmb();", True),
        ("smp_store_release(z, 1); r1 = smp_load_acquire(z);", True),
        ("smp_wmb();", True),
        ("smp_rmb();", True),
    ],
)
def test_only_a_full_barrier_orders_a_store_before_a_load(between, reorders):
    first = f"WRITE_ONCE(*x, 1); {between} r0 = READ_ONCE(*y);"
    assert shows(first, FENCED, ending=BOTH_ZERO) == reorders


LOAD, STORE = "r0 = READ_ONCE(*x);", "WRITE_ONCE(*y, 1);"


@pytest.mark.parametrize(
    ("first", "reorders"),
    [
        (f"{LOAD} smp_store_release(y, 1);", False),
        (f"r0 = smp_load_acquire(x); {STORE}", False),
        (f"{LOAD} WRITE_ONCE(*y, r0 | 1);", False),
        (f"{LOAD} WRITE_ONCE(*(y + (r0 & 0)), 1);", False),
        (f"{LOAD} if (r0) {STORE}", False),
        (f"{LOAD} WRITE_ONCE(*z, r0); WRITE_ONCE(*y, READ_ONCE(*z) | 1);", False),
        (f"{LOAD} WRITE_ONCE(*z, r0); smp_wmb(); {STORE}", False),
        (f"{LOAD} smp_rmb(); xchg_relaxed(y, 1);", False),
        (f"{LOAD} spin_lock(l); spin_unlock(l); spin_lock(m); {STORE}", False),
        (f"{LOAD} cmpxchg(z, 0, 1); {STORE}", False),
        (f"{LOAD} atomic_inc(z); smp_mb__after_atomic(); {STORE}", False),
        (f"{LOAD} smp_mb__before_atomic(); atomic_inc(y);", False),
        (f"{LOAD} smp_rmb(); {STORE}", True),
        (f"{LOAD} smp_rmb(); atomic_inc(y);", True),
        (f"{LOAD} WRITE_ONCE(*z, 1); smp_wmb(); {STORE}", True),
        (f"{LOAD} smp_store_release(z, 1); {STORE}", True),
        (f"{LOAD} r1 = smp_load_acquire(z); {STORE}", True),
        (f"{LOAD} spin_lock(l); {STORE} spin_unlock(l);", True),
        (f"{LOAD} xchg_acquire(y, 1);", True),
        (f"{LOAD} cmpxchg(z, 5, 1); {STORE}", True),
        (f"r0 = cmpxchg(x, 0, 5); {STORE}", True),
        (f"{LOAD} r1 = READ_ONCE(*(z + (r0 & 0))); {STORE}", True),
        (f"{LOAD} WRITE_ONCE(*z, r0); {STORE}", True),
        (f"atomic_inc(z); {LOAD} smp_mb__after_atomic(); {STORE}", True),
        (f"{LOAD} smp_mb__before_atomic(); {STORE} atomic_inc(z);", True),
    ],
)
def test_a_store_passes_a_load_unless_lkmm_orders_them(first, reorders):
    second = "r0 = READ_ONCE(*y); smp_mb(); WRITE_ONCE(*x, 1);"
    ending = r"exists (0:r0=1 /\ 1:r0=1)"
    assert shows(first, second, ending=ending) == reorders
    assert bool(check(litmus(first, second, ending=ending)).positive) == reorders


def test_a_store_passes_a_pointer_that_is_null_so_far():
    first = f"r0 = READ_ONCE(*p); r1 = READ_ONCE(*r0); {STORE}"
    second = "r0 = READ_ONCE(*y); smp_mb(); WRITE_ONCE(*p, x);"
    assert "1:r0=1;" in explore(litmus(first, second, ending="exists (1:r0=1)")).states


def test_an_unlock_orders_the_store_that_takes_the_next_lock():
    first = "spin_lock(l); WRITE_ONCE(*x, 1); spin_unlock(l); spin_lock(m); spin_unlock(m);"
    assert not shows(first, "r0 = spin_is_locked(m); smp_rmb(); r1 = READ_ONCE(*x);", ending=STALE)


@pytest.mark.parametrize(
    ("opening", "closing", "wait", "ordered"),
    [
        ("rcu_read_lock();", "rcu_read_unlock();", "synchronize_rcu();", True),
        ("k = srcu_read_lock(s);", "srcu_read_unlock(s, k);", "synchronize_srcu(s);", True),
        ("k = srcu_read_lock(s);", "srcu_read_unlock(s, k);", "synchronize_srcu(t);", False),
        ("rcu_read_lock();", "rcu_read_unlock();", "synchronize_srcu(s);", False),
        ("rcu_read_lock(); rcu_read_unlock();", "", "synchronize_rcu();", False),
        ("rcu_read_lock();", "", "synchronize_rcu();", False),
    ],
)
def test_a_grace_period_orders_only_its_own_readers(opening, closing, wait, ordered):
    reader = f"{opening} r0 = READ_ONCE(*y); r1 = READ_ONCE(*x); {closing}"
    assert shows(PUBLISH.replace("smp_wmb();", wait), reader, ending=STALE) != ordered
    writer = f"{opening} WRITE_ONCE(*x, 1); WRITE_ONCE(*y, 1); {closing}"
    assert shows(writer, CONSUME.replace("smp_rmb();", wait), ending=STALE) != ordered


def test_an_srcu_section_follows_its_index_into_another_thread():
    def spans(index):
        return shows(
            "k = srcu_down_read(s); r0 = READ_ONCE(*x); *i = k; smp_store_release(z, 1);",
            "r1 = smp_load_acquire(z); r0 = READ_ONCE(*y);"
            f"if (r1) {{ k = *i; srcu_up_read(s, {index}); }}",
            "WRITE_ONCE(*x, 1); synchronize_srcu(s); WRITE_ONCE(*y, 1);",
            ending=r"exists (0:r0=0 /\ 1:r1=1 /\ 1:r0=1)",
        )

    assert (spans("k"), spans("0")) == (False, True)


def test_a_second_unlock_of_an_index_extends_its_section():
    reader = (
        "k = srcu_read_lock(s); r1 = READ_ONCE(*x); srcu_read_unlock(s, k); "
        "r0 = READ_ONCE(*y); srcu_read_unlock(s, k);"
    )
    assert not shows(
        PUBLISH.replace("smp_wmb", "synchronize_srcu").replace("()", "(s)"), reader, ending=STALE
    )


@pytest.mark.parametrize(("pointer", "target"), ["xy", "yx"])
def test_the_search_tells_histories_apart_by_their_order(pointer, target):
    writer = "WRITE_ONCE(*x, 1); WRITE_ONCE(*y, 1); smp_wmb(); WRITE_ONCE(*z, 1);"
    reader = f"r2 = READ_ONCE(*z); r0 = READ_ONCE(*{pointer}); r1 = *({target} + (r0 & 0));"
    assert shows(writer, reader, ending=f"filter (1:r2=1) {STALE}")


@pytest.mark.parametrize("order", [1, -1])
def test_the_search_tells_histories_apart_by_when_a_grace_period_began(order):
    writers = [PUBLISH, "synchronize_rcu(); WRITE_ONCE(*z, 1);"][::order]
    reader = "r0 = READ_ONCE(*y) + READ_ONCE(*z); rcu_read_lock(); r1 = *x; rcu_read_unlock();"
    assert shows(*writers, reader, ending=r"exists (2:r0=2 /\ 2:r1=0)")


@pytest.mark.parametrize("order", [1, -1])
def test_the_search_keeps_old_values_past_an_update_that_a_read_barrier_passes_by(order):
    threads = [PUBLISH, "atomic_inc(y); smp_rmb(); r1 = READ_ONCE(*x);"][::order]
    assert shows(*threads, ending=rf"exists (y=2 /\ {int(order > 0)}:r1=0)")


def test_held_updates_lose_no_increment():
    outcomes = explore(litmus(*["atomic_inc(x); atomic_inc(x);"] * 3, ending="exists (x=6)"))
    assert outcomes.states == ("[x]=6;",)


def test_deadlocked_and_filtered_runs_have_no_state():
    assert explore(litmus("spin_lock(l);", "spin_lock(l);", ending="exists (x=0)")).states == ()
    ending = "filter (1:r0=1) exists (1:r1=0)"
    assert explore(litmus(PUBLISH, CONSUME, ending=ending)).states == ("1:r1=1;",)


@pytest.mark.parametrize(
    ("reader", "note"),
    [
        ("r0 = READ_ONCE(**p);", "P1 uses a pointer that points to no location (line 4"),
        ("r0 = 1 / READ_ONCE(*y) - 1;", "P1 divides by zero"),
    ],
)
def test_runs_with_a_fault_have_a_note_and_no_state(reader, note):
    outcomes = explore(
        litmus("WRITE_ONCE(*p, x); WRITE_ONCE(*y, 1);", reader, ending="exists (1:r0=0)")
    )
    assert outcomes.states == ("1:r0=0;",)
    assert note in outcomes.notes[0]
