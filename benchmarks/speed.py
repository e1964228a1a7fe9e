"""Print, as Markdown, how long a user waits: for a command, a guest, a run and a large trace."""

import argparse
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from kconc_lab import Guest, Scenario, build, hunt, segment_coverage
from kconc_lab.guest import qemu
from kconc_lab.hunting.target import Target

MAILBOX = Path(__file__).resolve().parent.parent / "examples/mailbox.c"
LONG_RUN = """
#include <linux/kconc.h>
static int own[2][64], shared;
static void work(int id)
{
	for (int n = 0; n < EVENTS / 2; n++)
		WRITE_ONCE(*(n % 1000 ? &own[id][n % 64] : &shared), n);
}
void thread0(void) { work(0); }
void thread1(void) { work(1); }
"""


def timed(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def python(*arguments: str) -> None:
    subprocess.run([sys.executable, *arguments], check=True, stdout=subprocess.DEVNULL)


def waits() -> Iterator[tuple[str, float]]:
    yield "`import kconc_lab`, with Python's start", timed(lambda: python("-c", "import kconc_lab"))
    yield "`kconc --help`", timed(lambda: python("-m", "kconc_lab", "--help"))
    qemu.snapshot_of(build()).memory.unlink(missing_ok=True)
    for which in ("a kernel's first guest: boot and snapshot", "a later guest"):
        start = time.perf_counter()
        with Guest.boot():
            yield which, time.perf_counter() - start
    with Guest.boot() as guest:
        for name, target in (("mailbox.c", Target.of(MAILBOX)), ("watch_queue", None)):
            found = hunt(guest, target or name).finding
            assert found and guest.run(found.scenario, found.schedule).report
            yield f"`{name}`: the run after a crash", timed(partial(guest.run, found.scenario))
            edited = replace(found.scenario, source=f"{found.scenario.source}\nint edited;")
            yield f"`{name}`: from an edit to its first run", timed(partial(guest.run, edited))


def mebibytes(counter: str) -> float:
    found = re.search(rf"{counter}:\s+(\d+)", Path("/proc/self/status").read_text())
    assert found
    return int(found[1]) / 1024


def measure_long_run(events: int) -> None:
    """Call in a new process: one that has freed memory would use it again unseen."""
    scenario = Scenario(LONG_RUN, "long.c", (f"EVENTS={events}",))
    with Guest.boot() as guest:
        guest.timeout = 60
        hunt(guest, Scenario(LONG_RUN, "long.c", ("EVENTS=10",)), runs=3)
        guest.reset(scenario)
        Path("/proc/self/clear_refs").write_text("5")
        cells = [f"{mebibytes('VmRSS'):.0f} MiB"]
        for work in (
            lambda: segment_coverage(guest.run(scenario)),
            lambda: hunt(guest, scenario, runs=20),
        ):
            cells += [f"{timed(work):.2f} s", f"{mebibytes('VmHWM'):.0f} MiB"]
    print(f"| {events:,} | {' | '.join(cells)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=5, help="how many to take the median of")
    parser.add_argument("--events", type=int, help="only measure one run of this length")
    args = parser.parse_args()
    if args.events:
        return measure_long_run(args.events)
    trials = [dict(waits()) for _ in range(args.trials)]
    print("| Wait | Median | Longest |\n|---|--:|--:|")
    for wait in trials[0]:
        times = [trial[wait] for trial in trials]
        print(f"| {wait} | {statistics.median(times):.2f} s | {max(times):.2f} s |")
    print("\n| Events | Before | A run and its segments | Peak | A hunt of 20 runs | Peak |")
    print("|--:|--:|--:|--:|--:|--:|", flush=True)
    for events in (250_000, 500_000, 1_000_000):
        subprocess.run([sys.executable, __file__, f"--events={events}"], check=True)
    return None


if __name__ == "__main__":
    main()
