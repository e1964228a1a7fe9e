"""What the strategy must reach in a guest: paths behind a failed trylock, and quiet lines."""

import pytest
from support import module

from kconc_lab import hunt

pytestmark = pytest.mark.live


@pytest.mark.parametrize(("barrier", "found"), [("barrier()", True), ("smp_mb()", False)])
def test_a_request_left_for_a_locks_owner_is_lost_without_a_full_barrier(guest, barrier, found):
    scenario = module(f"""
        static DEFINE_SPINLOCK(busy);
        static int requested, left, served;
        void setup(void) {{ requested = left = served = 0; }}
        void thread0(void) {{
            spin_lock(&busy);
            spin_unlock(&busy);
            {barrier};
            served = READ_ONCE(requested);
        }}
        void thread1(void) {{
            if (!spin_trylock(&busy)) {{
                xchg(&requested, 1);
                left = !spin_trylock(&busy);
            }}
            if (!left) spin_unlock(&busy);
        }}
        void check(void) {{ KCONC_ASSERT(!left || served); }}
    """)
    assert hunt(guest, scenario, strategy="ozz").found == found


@pytest.mark.parametrize(("barrier", "found"), [("barrier()", True), ("smp_wmb()", False)])
def test_a_missing_barrier_is_found_among_shared_statistics(guest, barrier, found):
    scenario = module(f"""
        static int payload, posted, statistics[8];
        static noinline void count(void) {{
            for (int n = 0; n < 80; n++)
                WRITE_ONCE(statistics[n & 7], READ_ONCE(statistics[n & 7]) + n);
        }}
        void setup(void) {{ payload = posted = 0; memset(statistics, 0, sizeof(statistics)); }}
        void thread0(void)
        {{ count(); WRITE_ONCE(payload, 1); {barrier}; WRITE_ONCE(posted, 1); count(); }}
        void thread1(void)
        {{ count(); if (smp_load_acquire(&posted)) KCONC_ASSERT(READ_ONCE(payload)); count(); }}
    """)
    assert hunt(guest, scenario, strategy="ozz", runs=20).found == found
