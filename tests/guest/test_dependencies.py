"""A load is no older than the store that its address was computed from. No other binds it."""

import pytest
from support import module, point, rows

from kconc_lab import OldRead, Schedule, Switch, hunt

pytestmark = pytest.mark.live

# Each gets from `p`, a pointer to `data` that has just been published, to an address `q`.
DEPENDS = {
    "q = p": True,
    "q = &container_of(p, struct item, data)->data": True,
    "q = same(p)": True,
    "q = second(&item.data, p)": True,
    "q = eighth(0, 0, 0, 0, 0, 0, 0, p)": True,
    "q = indirect(p)": True,
    "q = wrapped(p).pointer": True,
    "q = listed(1, p)": True,
    "WRITE_ONCE(kept, p); q = READ_ONCE(kept)": True,
    "xchg_relaxed(&kept, p); q = xchg_relaxed(&kept, NULL)": True,
    "int *volatile local = p; q = local": True,
    "int *local; keep(&local, p); q = local": True,
    "int *local = p; q = fetch(&local)": True,
    "int *from[4] = { p }; copy(boxes, from); q = READ_ONCE(boxes[0])": True,
    "int *to[4]; boxes[0] = p; copy(to, boxes); q = to[0]": True,
    "this_cpu_write(own, p); q = this_cpu_read(own)": True,
    "long zero = (long)p; OPTIMIZER_HIDE_VAR(zero); q = &item.data + (zero & 1)": True,
    "q = (int *)skip_spaces((char *)p)": True,
    "q = &item.data": False,
    "WRITE_ONCE(kept, p); q = &item.data": False,
    "same(p); q = same(&item.data)": False,
    "q = second(p, &item.data)": False,
    "READ_ONCE(*(p + 1)); q = &item.data": False,
    "memcpy(boxes, boxes + 2, (long)p & 8); q = &item.data": False,
}


def test_just_a_true_dependency_keeps_a_load_from_an_old_value(guest):
    cases = "\n".join(f"case {n}: {{ {code}; break; }}" for n, code in enumerate(DEPENDS))
    scenario = module(f"""
        #include <linux/percpu.h>
        struct item {{ int other, data, beside; }} item;
        struct wrapper {{ long pad; int *pointer; }};
        int *published, *kept, *boxes[4], warm, step = -2;
        DEFINE_PER_CPU(int *, own);
        #define OPAQUE noinline __weak
        OPAQUE int *same(int *p) {{ return p; }}
        OPAQUE int *second(int *p, int *q) {{ return q; }}
        OPAQUE int *eighth(long a, long b, long c, long d, long e, long f, long g, int *p)
        {{ return p; }}
        OPAQUE struct wrapper wrapped(int *p) {{ return (struct wrapper){{ 1, p }}; }}
        OPAQUE int *listed(int n, ...)
        {{ va_list l; int *p; va_start(l, n); p = va_arg(l, int *); va_end(l); return p; }}
        OPAQUE void keep(int **place, int *p) {{ *place = p; }}
        OPAQUE int *fetch(int **place) {{ return *place; }}
        OPAQUE void copy(int **to, int **from) {{ memcpy(to, from, 32); }}
        OPAQUE int peek(int *q) {{ return READ_ONCE(*q); }}
        int *(*indirect)(int *) = same;
        void setup(void) {{ step++; item.data = 0; published = NULL; }}
        void thread0(void)
        {{ WRITE_ONCE(item.data, 1); smp_store_release(&published, &item.data); }}
        void thread1(void) {{
            int *p, *q = &item.data;
            READ_ONCE(warm);
            if (!(p = READ_ONCE(published))) return;
            switch (step) {{ {cases} }}
            peek(q);
        }}
    """)
    guest.reset()
    profile = guest.run(scenario)
    schedule = Schedule(
        order=[1],
        switches=[Switch(point(profile, field="warm"), to=0)],
        old_reads=[OldRead(point(profile, function="peek"))],
    )
    is_new = {
        code: rows(guest.run(scenario, schedule), function="peek")["value"].item() == 1
        for code in DEPENDS
    }
    assert is_new == DEPENDS


PER_CPU = """
    #include <linux/percpu.h>
    static int * __percpu *slot;
    static int data, warm;
    void setup(void) { data = 0; slot = alloc_percpu(int *); }
    void thread0(void) {
        WRITE_ONCE(warm, 1);
        WRITE_ONCE(data, 42);
        PUBLISH(*per_cpu_ptr(slot, 2), &data);
    }
    void thread1(void) {
        int *p;
        READ_ONCE(warm);
        if ((p = this_cpu_read(*slot))) KCONC_ASSERT(READ_ONCE(*p) == 42);
    }
    void teardown(void) { free_percpu(slot); }
"""


@pytest.mark.parametrize(
    ("publish", "found"), [("WRITE_ONCE(x, v)", True), ("smp_store_release(&x, v)", False)]
)
def test_a_pointer_read_with_this_cpu_read_needs_only_its_release(guest, publish, found):
    assert hunt(guest, module(PER_CPU, [f"PUBLISH(x, v)={publish}"])).found == found


@pytest.mark.parametrize(("barrier", "found"), [("barrier()", True), ("smp_rmb()", False)])
def test_a_later_call_rcu_closes_no_other_threads_window(guest, barrier, found):
    scenario = module(f"""
        static int message, flag;
        static struct item {{ struct rcu_head head; }} *item;
        void setup(void) {{ message = flag = 0; item = kzalloc(sizeof(*item), GFP_KERNEL); }}
        void thread0(void)
        {{ WRITE_ONCE(message, 1); smp_store_release(&flag, 1); kfree_rcu(item, head); }}
        void thread1(void)
        {{ if (READ_ONCE(flag)) {{ {barrier}; KCONC_ASSERT(READ_ONCE(message)); }} }}
    """)
    assert hunt(guest, scenario).found == found


@pytest.mark.parametrize("wait", ["rcu_barrier()", "msleep(30)", "synchronize_rcu()"])
def test_no_reader_is_given_a_pointer_that_a_callback_has_freed(guest, wait):
    scenario = module(f"""
        #include <linux/delay.h>
        static struct item {{ struct rcu_head head; int live; }} __rcu *shared;
        static int warm;
        static void release(struct rcu_head *head) {{ kfree(head); }}
        void setup(void) {{ RCU_INIT_POINTER(shared, kzalloc(sizeof(struct item), GFP_KERNEL)); }}
        void thread0(void) {{
            struct item *old = rcu_replace_pointer(shared, NULL, true);
            call_rcu(&old->head, release);
            WRITE_ONCE(warm, 1);
            {wait};
        }}
        void thread1(void) {{
            struct item *item;
            READ_ONCE(warm);
            mdelay(40);
            rcu_read_lock();
            if ((item = rcu_dereference(shared))) READ_ONCE(item->live);
            rcu_read_unlock();
        }}
    """)
    assert not hunt(guest, scenario).found
