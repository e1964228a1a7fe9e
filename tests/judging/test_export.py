"""The judge against exact LKMM on the source, on real traces that are forged to close a cycle.

No machine makes a forbidden run, so only a forged one shows that the export is strong enough.
"""

from dataclasses import replace

import numpy as np
import pytest
from support import module, rows

from kconc_lab import litmus
from kconc_lab.core.columns import Columns
from kconc_lab.judging.judge import judge

pytestmark = pytest.mark.live

PAIRS = ("store_store", "store_load", "load_load", "load_store")
GAPS = [
    "smp_wmb(); smp_rmb();",
    "smp_rmb(); r = smp_load_acquire(p);",
    "r = smp_load_acquire(p); smp_store_release(q, 1);",
    "smp_store_release(p, 1); r = smp_load_acquire(p);",
    "smp_store_release(p, 1); smp_wmb();",
    "smp_mb__before_atomic(); smp_mb__after_atomic();",
    "smp_mb__before_atomic(); WRITE_ONCE(*p, 1); atomic_inc(n);",
    "atomic_inc(n); smp_mb__before_atomic();",
    "atomic_inc(n); WRITE_ONCE(*p, 1); smp_mb__after_atomic();",
    "r = cmpxchg(p, 7, 8);",
    "r = cmpxchg(p, 7, 8); smp_mb__after_atomic();",
    "r = xchg_acquire(p, 1); r = xchg_release(q, 1);",
    "r = atomic_inc_return(n);",
    "spin_lock(l); spin_unlock(l);",
    "spin_lock(l); spin_unlock(l); spin_lock(m); spin_unlock(m);",
    "spin_lock(l); spin_lock(m); spin_unlock(m); spin_unlock(l);",
    "spin_lock(l); smp_mb__after_spinlock(); spin_unlock(l);",
    "spin_lock(l); smp_mb__after_atomic(); spin_unlock(l);",
    "spin_lock(l); spin_unlock(l); smp_wmb();",
    "rcu_read_lock(); rcu_read_unlock();",
]
PRIVATE = """
    static int r, own[2], *p = own, *q = own + 1;
    static atomic_t counter, *n = &counter;
    static DEFINE_SPINLOCK(one);
    static DEFINE_SPINLOCK(two);
    static spinlock_t *l = &one, *m = &two;
"""


def forged(run, field):
    """Make thread1's access to the field come before thread0's, although it ran later."""
    mine, theirs = (rows(run, thread=thread, field=field).index[0] for thread in (0, 1))
    arrays = {name: np.copy(column) for name, column in run.columns.arrays.items()}
    if run.events["kind"][mine] == "store":
        arrays["old"][theirs], arrays["store"][theirs], arrays["value"][theirs] = True, -1, 0
    else:
        arrays["early"][theirs], arrays["store"][mine] = True, theirs
    return replace(run, columns=Columns(arrays, run.columns.names))


def bodies(pair, gap, x, y):
    """thread0 has the pair with the gap in it. thread1 is fully ordered, and sees both."""
    first, second = (kind == "store" for kind in pair.split("_"))

    def access(stores, name, register):
        return f"WRITE_ONCE({name}, 1);" if stores else f"{register} = READ_ONCE({name});"

    return (
        f"{access(first, x, 'r0')} {gap} {access(second, y, 'r1')}",
        f"{access(not second, y, 'r1')} smp_mb(); {access(not first, x, 'r0')}",
    )


def lkmm_allows(pair, gap):
    first, second = (kind == "store" for kind in pair.split("_"))
    head = "(int *x, int *y, int *p, int *q, atomic_t *n, spinlock_t *l, spinlock_t *m)"
    threads = (
        f"P{number}{head} {{ int r; int r0; int r1; {body} }}"
        for number, body in enumerate(bodies(pair, gap, "*x", "*y"))
    )
    outcome = f"{'1:r0=0' if first else '0:r0=1'} /\\ {'1:r1=1' if second else '0:r1=0'}"
    test = litmus.parse("\n".join(["C pair", "{}", *threads, f"exists ({outcome})"]))
    return litmus.check(test).observation != "Never"


@pytest.mark.parametrize("gap", GAPS)
def test_what_stands_between_two_accesses_has_lkmms_strength(guest, gap):
    threads = zip(*(bodies(pair, gap, f"{pair}_x", f"{pair}_y") for pair in PAIRS), strict=True)
    source = PRIVATE + "".join(f"static int {pair}_x, {pair}_y;\n" for pair in PAIRS)
    for number, parts in enumerate(threads):
        source += f"void thread{number}(void) {{ int r0, r1; {' smp_mb(); '.join(parts)} }}\n"
    run = guest.run(module(source))
    verdicts = {pair: not judge(forged(run, f"{pair}_x")).forbidden for pair in PAIRS}
    assert verdicts == {pair: lkmm_allows(pair, gap) for pair in PAIRS}


ORDERED = {
    "WRITE_ONCE(y[0], READ_ONCE(x) + 1);": True,
    "WRITE_ONCE(y[READ_ONCE(x) & 1], 1);": True,
    "if (!READ_ONCE(x)) WRITE_ONCE(y[0], 1);": True,
    "if (!READ_ONCE(x)) { WRITE_ONCE(*p, 1); READ_ONCE(*q); WRITE_ONCE(y[0], 1); }": True,
    "WRITE_ONCE(*p, READ_ONCE(x)); WRITE_ONCE(y[0], READ_ONCE(*p) + 1);": True,
    "WRITE_ONCE(y[READ_ONCE(own[READ_ONCE(x) & 1]) & 1], 1);": True,
    "WRITE_ONCE(y[0], passed_on(READ_ONCE(x)));": True,
    "smp_load_acquire(&own[READ_ONCE(x) & 1]); WRITE_ONCE(y[0], 1);": True,
    "WRITE_ONCE(*p, READ_ONCE(x)); smp_wmb(); WRITE_ONCE(y[0], 1);": True,
    "WRITE_ONCE(*p, READ_ONCE(x)); WRITE_ONCE(y[0], 1);": False,
    "KCONC_ASSERT(!READ_ONCE(x)); WRITE_ONCE(y[0], 1);": False,
    "if (!READ_ONCE(x)) y[0] = 1;": False,
    "xchg_relaxed(&x, 0); smp_rmb(); smp_load_acquire(p); WRITE_ONCE(y[0], 1);": True,
}


@pytest.mark.parametrize("code", ORDERED)
def test_a_dependency_orders_a_load_before_a_store(guest, code):
    scenario = module(f"""
        {PRIVATE}
        static int x, y[2];
        static noinline int passed_on(int value) {{ return value + 1; }}
        void thread0(void) {{ {code} }}
        void thread1(void) {{ if (smp_load_acquire(&y[0])) WRITE_ONCE(x, 1); }}
    """)
    run = guest.run(scenario)
    if "xchg" in code:
        # An update reads the store just before its own, so that one must be held.
        arrays = {name: np.copy(column) for name, column in run.columns.arrays.items()}
        arrays["held"][rows(run, thread=0, field="x").index[0]] = True
        run = replace(run, columns=Columns(arrays, run.columns.names))
    else:
        run = forged(run, "x")
    assert bool(judge(run).forbidden) == ORDERED[code]


@pytest.mark.parametrize(
    ("writer", "reader", "is_forbidden"),
    [
        ("spin_lock(l); X; spin_unlock(l);", "spin_lock(l); spin_unlock(l);", True),
        ("X; spin_lock(l); spin_unlock(l);", "spin_lock(l); spin_unlock(l);", True),
        ("spin_lock(l); X; spin_unlock(l);", "spin_lock(m); spin_unlock(m);", False),
        ("write_lock(&rw); X; write_unlock(&rw);", "read_lock(&rw); read_unlock(&rw);", True),
        ("X; smp_wmb(); atomic_inc(n);", "atomic_inc(n); smp_rmb();", False),
        ("X; smp_wmb(); atomic_inc(n);", "atomic_fetch_inc_relaxed(n); smp_rmb();", True),
        ("X; smp_wmb(); WRITE_ONCE(*p, 1);", "cmpxchg(p, 7, 8);", False),
        ("X; smp_wmb(); WRITE_ONCE(*p, 1);", "cmpxchg(p, 7, 8); smp_rmb();", True),
    ],
)
def test_a_lock_or_an_atomic_may_pass_a_store_on(guest, writer, reader, is_forbidden):
    scenario = module(f"""
        {PRIVATE}
        static DEFINE_RWLOCK(rw);
        static int x;
        void thread0(void) {{ {writer.replace("X", "WRITE_ONCE(x, 1)")} }}
        void thread1(void) {{ {reader} READ_ONCE(x); }}
    """)
    assert bool(judge(forged(guest.run(scenario), "x")).forbidden) == is_forbidden


@pytest.mark.parametrize("barrier", ["smp_wmb()", "barrier()"])
def test_too_many_accesses_are_judged_in_parts(guest, barrier):
    scenario = module(f"""
        static int x, flag, noise[8];
        static void chatter(void) {{
            for (int i = 0; i < 100; i++)
                WRITE_ONCE(noise[i % 8], READ_ONCE(noise[i % 8]) + 1);
        }}
        void thread0(void) {{ WRITE_ONCE(x, 1); chatter(); {barrier}; WRITE_ONCE(flag, 1); }}
        void thread1(void) {{ smp_load_acquire(&flag); chatter(); READ_ONCE(x); }}
    """)
    judgement = judge(forged(guest.run(scenario), "x"))
    assert bool(judgement.forbidden) == (barrier == "smp_wmb()")
    if not judgement.forbidden:
        assert "too many for exact LKMM" in judgement.notes()[0]
