"""Print how quickly the core decodes events and hashes segments, beside plain networkx."""

import random
import sys
import timeit
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

from kconc_lab import RunGraph, Schedule
from kconc_lab.native._trace import ffi
from kconc_lab.native.events import decode
from kconc_lab.strategies.registry import STRATEGIES

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests"))
reference = import_module("segment_reference")

EVENTS = 1 << 20
SITES = 2000
ACCESSES = 120


def best_seconds(action: Callable[[], object], times: int) -> float:
    return min(timeit.repeat(action, number=1, repeat=times))


def peak_mib() -> int:
    """Give the most resident memory since the last call."""
    status = Path("/proc/self/status").read_text()
    Path("/proc/self/clear_refs").write_text("5")
    return int(status.partition("VmHWM:")[2].split()[0]) >> 10


def accesses(count: int, locations: int) -> list[dict[str, int]]:
    choose = random.Random(0)
    return [
        reference.event(
            n * 2 // count,
            choose.choice(["load", "load", "store"]),
            choose.randint(1, SITES),
            8 * choose.randrange(locations),
        )
        for n in range(count)
    ]


def main() -> None:
    events = ffi.new("struct kconc_event[]", accesses(EVENTS, 4096))
    seconds = best_seconds(lambda: decode(events, EVENTS), 10)
    print(f"decoding {EVENTS:,} events: {EVENTS / seconds / 1e6:.1f} million a second")

    run = reference.run_of(accesses(ACCESSES, 12))
    hashes = set(RunGraph(run).segments().hashes.tolist())
    assert hashes == reference.hashes_of(run)
    core = best_seconds(lambda: RunGraph(run).segments(), 10)
    plain = best_seconds(lambda: reference.hashes_of(run), 3)
    print(
        f"hashing {len(hashes):,} segments: core {1000 * core:.1f} ms, "
        f"networkx {1000 * plain:.0f} ms, {plain / core:.0f} times as long"
    )

    huge = reference.run_of(accesses(20_000, 64))
    peak_mib()
    before, strategy = peak_mib(), STRATEGIES["segfuzz"](Schedule(), 0)
    strategy.observe(huge)
    strategy.observe(huge)
    strategy.propose()
    print(f"planning from 20,000 shared accesses: {peak_mib() - before} MiB more at the peak")
    print(*strategy.blind_spots()[1:], sep="\n")


if __name__ == "__main__":
    main()
