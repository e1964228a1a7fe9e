"""Print, as Markdown, how long a guest takes to boot, compile, run and restore."""

import argparse
import os
import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from kconc_lab import Guest, Scenario, build
from kconc_lab.cases.catalogue import case_named
from kconc_lab.guest import qemu
from kconc_lab.guest.home import Home

MAILBOX = Path(__file__).resolve().parent.parent / "examples/mailbox.c"
RUNS = 200

Seconds = tuple[float, float]
"""By the clock, and of CPU time: this process's, its compilers' and QEMU's."""


def qemu_cpu(guest: Guest) -> float:
    record = Home(guest.name).record()
    assert record
    fields = Path(f"/proc/{record.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def now(guest: Guest | None) -> Seconds:
    return time.perf_counter(), sum(os.times()[:4]) + (qemu_cpu(guest) if guest else 0)


def since(start: Seconds, guest: Guest, count: int = 1) -> Seconds:
    end = now(guest)
    return (end[0] - start[0]) / count, (end[1] - start[1]) / count


def timed(guest: Guest, action: Callable[[], object], count: int = 1) -> Seconds:
    start = now(guest)
    for _ in range(count):
        action()
    return since(start, guest, count)


def trial() -> Iterator[tuple[str, Seconds]]:
    scenarios = {
        "`mailbox.c` (kernel code)": Scenario.from_file(MAILBOX),
        "`watch_queue` (system calls)": case_named("watch_queue").scenario,
    }
    kernel = build()
    qemu.snapshot_of(kernel).memory.unlink(missing_ok=True)
    start = now(None)
    with Guest.boot(kernel=kernel) as guest:
        yield "a kernel's first guest: boot and snapshot", since(start, guest)
    start = now(None)
    with Guest.boot(kernel=kernel) as guest:
        yield "a later guest, from that snapshot", since(start, guest)
        for name, scenario in scenarios.items():
            yield f"compile {name}", timed(guest, partial(guest.compile, scenario))
            run = partial(guest.run, scenario)
            run()
            yield f"a run of {name}", timed(guest, run, RUNS)
            guest.reset()
            yield f"restore, load and run {name}", timed(guest, run)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=5, help="guests to take the median of")
    trials = [dict(trial()) for _ in range(parser.parse_args().trials)]
    print("| Step | Clock, ms | CPU, ms |\n|---|--:|--:|")
    for step in trials[0]:
        clock, cpu = (1000 * statistics.median(t[step][n] for t in trials) for n in (0, 1))
        rate = f" ({1000 / clock:.0f} a second)" if step.startswith("a run") else ""
        print(f"| {step} | {clock:,.1f}{rate} | {cpu:,.1f} |")


if __name__ == "__main__":
    main()
