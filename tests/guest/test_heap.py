"""Allocations and frees are events, and a free conflicts like a write."""

import pytest
from support import module, rows

from kconc_lab import RunGraph, hunt

pytestmark = pytest.mark.live

USES_AND_FREES = module("""
    static struct item { long a, b; } *shared;
    static DEFINE_SPINLOCK(lock);
    static struct item *take(bool remove)
    {
        struct item *item;
        spin_lock(&lock);
        item = shared;
        if (remove) shared = NULL;
    #ifdef FIXED
        else if (item) { READ_ONCE(item->b); item = NULL; }
    #endif
        spin_unlock(&lock);
        return item;
    }
    void setup(void) { shared = kzalloc(sizeof(*shared), GFP_KERNEL); }
    void thread0(void) { struct item *item = take(false); if (item) READ_ONCE(item->b); }
    void thread1(void) { kfree(take(true)); }
""")


@pytest.mark.parametrize(
    ("allocate", "free", "size"),
    [
        ("kmalloc(64, GFP_KERNEL)", "kfree(p)", 64),
        ("kvzalloc(128, GFP_KERNEL)", "kvfree(p)", 128),
        ("(void *)__get_free_page(GFP_KERNEL)", "free_page((unsigned long)p)", 4096),
        ("alloc_pages(GFP_KERNEL, 1)", "__free_pages(p, 1)", 8192),
    ],
)
def test_each_has_its_line_and_its_extent(guest, allocate, free, size):
    run = guest.run(
        module(f"""
        #include <linux/gfp.h>
        void *p;
        void thread0(void) {{ p = {allocate}; }}
        void thread1(void) {{ {free}; kfree(NULL); }}
    """)
    )
    (made,) = rows(run, kind="alloc", file="test.c").itertuples()
    freed, nothing = rows(run, kind="free", file="test.c").itertuples()
    assert (made.line, made.size, freed.line, freed.address) == (4, size, 5, made.address)
    assert (freed.size, nothing.size) == (size, 0)


def test_a_free_has_an_edge_from_a_use(guest):
    edges = RunGraph(guest.run(USES_AND_FREES)).edges
    assert ("item.b", "free") in [(edge.first.site.field, edge.second.site.kind) for edge in edges]


def test_segfuzz_finds_a_use_after_free_and_not_in_its_twin(guest):
    assert "use-after-free" in hunt(guest, USES_AND_FREES, strategy="segfuzz").title
    assert not hunt(guest, USES_AND_FREES.define("FIXED"), strategy="segfuzz").found
