import pytest

from kconc_lab.core.site import Frame
from kconc_lab.reports.console import parse_report

TRACE = """Call Trace:
 <TASK>
 dump_stack_lvl+0x10/0x20
 ? guess+0x1/0x9
 kasan_report+0x10/0x20
 culprit+0x21/0x80 [scenario]
 caller+0x31/0x90
 </TASK>"""
BAD_SHADOW = "Oops: general protection fault, probably for non-canonical address 0xdffffc0000000001"


def parse(text):
    console = "".join(f"[   12.000345] {line}\r\n" for line in text.splitlines())
    return parse_report(console, lambda at: [Frame(at.function, "f.c", at.offset)])


@pytest.mark.parametrize(
    ("opening", "title"),
    [
        ("BUG: KASAN: slab-use-after-free in culprit+0x21/0x80", "KASAN: slab-use-after-free"),
        ("BUG: KASAN: null-ptr-deref in culprit+0x21/0x80", "NULL pointer dereference"),
        ("BUG: kernel NULL pointer dereference, address: 08", "NULL pointer dereference"),
        ("Oops: general protection fault, probably for 0xdead", "general protection fault"),
        (f"{BAD_SHADOW}\nKASAN: null-ptr-deref in range [0x8-0xf]", "NULL pointer dereference"),
        (f"{BAD_SHADOW}\nKASAN: maybe wild-memory-access in range", "KASAN: wild-memory-access"),
        ("list_del corruption. next->prev should be ffff8", "list_del corruption"),
        ("WARNING: CPU: 1 PID: 5 at a.c:3 culprit+0x21/0x80", "WARNING"),
        ("WARNING: possible recursive locking detected", "possible recursive locking detected"),
        ("BUG: scheduling while atomic: scenario/5/0x2", "scheduling while atomic"),
        ("kconc: thread1 is still asleep", "thread1 never woke"),
    ],
)
def test_the_title_names_the_fault_and_the_function_but_no_address(opening, title):
    assert parse(f"unrelated\n{opening}\n{TRACE}").title == f"{title} in culprit"


def test_the_stack_leaves_out_guesses_and_messengers_and_points_inside_each_call():
    report = parse(f"BUG: KASAN: slab-out-of-bounds in culprit+0x21/0x80\n{TRACE}")
    assert [(f.function, f.line) for f in report.stack] == [("culprit", 0x20), ("caller", 0x30)]


@pytest.mark.parametrize(("freer", "blamed"), [("kfree", "culprit"), ("kfree_skb", "kfree_skb")])
def test_a_bad_free_is_blamed_on_the_allocators_caller(freer, blamed):
    trace = TRACE.replace(" culprit", f" {freer}+0x11/0x40\n culprit")
    report = parse(f"BUG: KASAN: double-free in {freer}+0x11/0x40\n{trace}")
    assert report.title == f"KASAN: double-free in {blamed}"


def test_a_faulting_instruction_is_exact():
    report = parse(f"kernel BUG at a.c:1!\nRIP: 0010:faulty+0x5/0x10\n{TRACE}")
    assert (report.title, report.stack[0].line) == ("kernel BUG in faulty", 5)


def test_the_first_report_wins_over_the_panic_that_follows_it():
    report = parse(f"WARNING: CPU: 1 PID: 2\n{TRACE}\nKernel panic - not syncing: on warn\n{TRACE}")
    assert report.title == "WARNING in culprit"


def test_an_assertion_gives_its_own_line():
    report = parse("Kernel panic - not syncing: KCONC_ASSERT failed in check at a b.c:7: x ? 1 : 0")
    assert report.title == "KCONC_ASSERT(x ? 1 : 0) failed in check"
    assert report.stack == (Frame("check", "a b.c", 7),)


def test_what_a_scenario_prints_is_no_report():
    assert parse_report(f"BUG: KASAN: not really in f+0x1/0x2\n{TRACE}", list) is None
    assert parse("BUG: only a message from pr_info()") is None
