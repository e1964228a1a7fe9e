import pytest

from kconc_lab.diagnosis.barrier import Barrier
from kconc_lab.diagnosis.patch import edited_files, unified_diff


def edit(word, above, line):
    fix = (Barrier(word, "f.c", 3),)
    edited = edited_files(fix, lambda file: ["{", above, line, "}"])
    return edited and edited["f.c"][2:-1]


@pytest.mark.parametrize(
    ("word", "line", "result"),
    [
        ("release", "\tWRITE_ONCE(p->x, 1);", "\tsmp_store_release(&p->x, 1);"),
        ("release", "\tWRITE_ONCE(*p, 1);", "\tsmp_store_release(p, 1);"),
        ("release", "\tp->a[i] = q; /* hi */", "\tsmp_store_release(&p->a[i], q); /* hi */"),
        ("release", "\tclear_bit(BUSY, &f);", "\tclear_bit_unlock(BUSY, &f);"),
        ("release", "\tlist_add(&n->l, h);", "\tlist_add_rcu(&n->l, h);"),
        ("release", "\tatomic_set(&n, 0);", "\tatomic_set_release(&n, 0);"),
        ("acquire", "\tif (READ_ONCE(x))", "\tif (smp_load_acquire(&x))"),
        ("acquire", "\tif (test_bit(1, f))", "\tif (test_bit_acquire(1, f))"),
    ],
)
def test_an_access_is_strengthened_in_the_kernels_idiom(word, line, result):
    assert edit(word, "\tf();", line) == [result]


@pytest.mark.parametrize(
    ("word", "above", "line", "fence"),
    [
        ("smp_wmb", "\tf(); /* a note */", "\tx = 1;", "\tsmp_wmb();"),
        ("smp_mb", "\tset_bit(1, &f);", "\tif (y)", "\tsmp_mb__after_atomic();"),
        ("smp_mb", "\tx = 1;", "\tatomic_dec(&n);", "\tsmp_mb__before_atomic();"),
        ("smp_mb", "\tatomic_set(&n, 1);", "\tif (y)", "\tsmp_mb();"),
    ],
)
def test_a_fence_goes_on_a_line_of_its_own(word, above, line, fence):
    assert edit(word, above, line) == [fence, line]


@pytest.mark.parametrize(
    ("word", "above", "line"),
    [
        ("smp_rmb", "\twhile (flag)", "\t\tuse(data);"),
        ("smp_rmb", "\tif (flag)", "\t\tuse(data,"),
        ("smp_rmb", "\tif (f(flag)", "\t    && data);"),
        ("smp_wmb", "int x;", "void thread0(void) { x = 1; }"),
        ("smp_rmb", "\tif (flag &&", "\t    data)"),
        ("smp_rmb", "\tf();", "\t} else if (data) {"),
        ("acquire", "\tf();", "\tif (READ_ONCE(a) && READ_ONCE(b))"),
        ("release", "\tf();", "\tpublish(p);"),
        ("release", "\tf();", "\tx = y = 1;"),
    ],
)
def test_an_edit_that_is_not_obvious_is_not_made(word, above, line):
    assert edit(word, above, line) is None


def test_an_if_gets_braces_for_a_fence_unless_an_else_follows():
    fix = (Barrier("smp_rmb", "f.c", 2),)
    lines = ["\tif (flag)", "\t\tuse(data);"]
    edited = edited_files(fix, lambda file: lines)
    assert edited["f.c"] == ["\tif (flag) {", "\t\tsmp_rmb();", "\t\tuse(data);", "\t}"]
    assert edited_files(fix, lambda file: [*lines, "\telse", "\t\twait();"]) is None


@pytest.mark.parametrize(
    ("file", "path"),
    [("fs/f.c", "fs/f.c"), ("/home/me/f.c", "f.c"), ("../f.c", "f.c"), ("my f.c", "my f.c\t")],
)
def test_a_diff_names_a_path_that_patch_accepts(file, path):
    diff = unified_diff({file: ["new"]}, lambda file: ["old"])
    assert diff.startswith(f"--- a/{path}\n+++ b/{path}\n")
