"""Replay each case's finding in a new guest, and print, as Markdown, how often it came back."""

import argparse
import os
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from kconc_lab import Guest, build, hunt, replay
from kconc_lab.cases import cases


def replay_case(name: str, times: int) -> str:
    with Guest.boot() as guest:
        finding = hunt(guest, name).finding
    if not finding:
        return "not found"
    with Guest.boot() as guest:
        result = replay(guest, finding, times=times)
    return " ".join([f"{result.reproduced} of {times}", *map(str, result.other_reports)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[case.name for case in cases()])
    parser.add_argument("--times", type=int, default=100)
    parser.add_argument(
        "--jobs", type=int, default=2 * (os.cpu_count() or 1), help="the default overloads the host"
    )
    args = parser.parse_args()
    build()
    print("| Case | Reproduced |\n|---|--:|")
    with ProcessPoolExecutor(args.jobs) as pool:
        results = pool.map(partial(replay_case, times=args.times), args.names)
        for name, result in zip(args.names, results, strict=True):
            print(f"| `{name}` | {result} |", flush=True)


if __name__ == "__main__":
    main()
