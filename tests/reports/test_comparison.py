import pytest

from kconc_lab.core.report import Report
from kconc_lab.core.site import Frame
from kconc_lab.reports import same_crash
from kconc_lab.reports.console import parse_report

UAF = "BUG: KASAN: slab-use-after-free in f+0x1/0x2"
RCU = "WARNING: suspicious RCU usage\n-----\n"


def crash(opening, *calls, at="0x11/0x90"):
    """Each call lists what was inlined into its last function, innermost first."""
    frames = {call.split()[-1]: call.split() for call in calls}
    lines = [*opening.split("\n"), "Call Trace:", *(f" {name}+{at}" for name in frames)]
    return parse_report(
        "".join(f"[ 1.000000] {line}\n" for line in lines),
        lambda address: [
            Frame(name, "a.h" if "helper" in name else "a.c") for name in frames[address.function]
        ],
    )


def warning(place, at="0x11/0x90"):
    return crash(f"WARNING: CPU: 0 PID: 1 at {place} f+{at}", "f", at=at)


def assertion(condition, line=7, at="0x11/0x90"):
    opening = f"Kernel panic - not syncing: KCONC_ASSERT failed in f at a.c:{line}: {condition}"
    return crash(opening, "panic", "kconc_fail", "f", at=at)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (crash(UAF, "f.isra.0", "g"), crash(UAF, "f.llvm.123", "h")),
        (crash(UAF, "f", "g"), crash(UAF, "f g")),
        (crash(UAF, "helper f", "g"), crash(UAF, "helper f g h")),
        (crash(UAF, "helper1 f"), crash(UAF, "helper2 f")),
        (crash(UAF, "list_del", "f"), crash(UAF, "list_del f")),
        (crash(UAF, "__se_sys_read"), crash(UAF, "__do_sys_read __x64_sys_read")),
        (crash(UAF, "f"), crash("BUG: KASAN: use-after-free in f", "f")),
        (warning("a.c:1"), warning("./a.c:9")),
        (warning("a.c:1"), warning("a.c:9", "0x31/0xb0")),
        (assertion("x in y"), assertion("x in y", line=9)),
        (
            Report("thread1 never woke in f", (Frame("f"),), ""),
            Report("thread1 never woke in g", (Frame("f"), Frame("g")), "other words"),
        ),
    ],
)
def test_one_crash_is_the_same_in_every_build(one, other):
    assert same_crash(one, other)
    assert same_crash(other, one)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (crash(UAF, "f", "g"), crash(UAF, "g")),
        (crash(UAF, "f", "h"), crash(UAF, "g", "h")),
        (crash(UAF, "f h"), crash(UAF, "g h")),
        (crash(UAF, "helper f"), crash(UAF, "helper g")),
        (crash(UAF, "kfree", "f"), crash(UAF, "kfree", "g")),
        (crash(UAF, "f"), crash("BUG: KASAN: slab-out-of-bounds in f", "f")),
        (crash(f"{RCU}a.c:1 one rule!", "f"), crash(f"{RCU}a.c:1 another rule!", "f")),
        (crash(UAF, "f"), warning("a.c:1")),
        (warning("a.c:1"), warning("a.h:1")),
        (warning("a.c:1"), warning("a.c:2", "0x31/0x90")),
        (assertion("x == 1"), assertion("x == 2")),
        (assertion("x"), assertion("x", line=9, at="0x31/0x90")),
        (Report("thread0 never woke in f", (), ""), Report("thread1 never woke in f", (), "")),
        (Report("kernel panic: one", (), ""), Report("kernel panic: another", (), "")),
    ],
)
def test_other_faults_functions_and_assertions_are_other_crashes(one, other):
    assert not same_crash(one, other)
    assert not same_crash(other, one)
