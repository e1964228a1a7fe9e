"""Hold the guest's outcomes of random kernel scenarios against exact LKMM, both ways.

Fails if one is forbidden, or if a search that called itself complete left one out.
"""

import argparse
import statistics
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from kconc_lab import Guest

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))
from generated_scenarios import Verdict, generate, judge


def judge_each(seeds: range) -> dict[int, Verdict]:
    verdicts = {}
    with Guest.boot() as guest:
        for seed in seeds:
            verdict = verdicts[seed] = judge(guest, generate(seed))
            if verdict.forbidden or verdict.missing or verdict.gaps:
                print(f"seed {seed}: {verdict}", file=sys.stderr, flush=True)
    return verdicts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0, help="the first")
    parser.add_argument("--jobs", type=int, default=2)
    args = parser.parse_args()
    seeds = range(args.seed, args.seed + args.programs)
    with ProcessPoolExecutor(args.jobs) as pool:
        shares = pool.map(judge_each, [seeds[job :: args.jobs] for job in range(args.jobs)])
        verdicts = [verdict for share in shares for verdict in share.values()]
    complete = [verdict for verdict in verdicts if not verdict.gaps]
    forbidden = sum(len(verdict.forbidden) for verdict in verdicts)
    missing = sum(len(verdict.missing) for verdict in complete)
    runs = [verdict.runs for verdict in complete]
    figures = {
        "programs": len(verdicts),
        "outcomes that LKMM allows with one copy": sum(verdict.one_copy for verdict in verdicts),
        "of those, outcomes that no interleaving gives": sum(verdict.weak for verdict in verdicts),
        "outcomes shown that LKMM forbids": forbidden,
        "complete searches": len(complete),
        "outcomes missing from those": missing,
        "outcomes missing from the others": sum(len(v.missing) for v in verdicts) - missing,
        "runs of a complete search, median and most": f"{statistics.median(runs):g}, {max(runs)}",
    }
    print("| Measure | Result |\n|---|--:|")
    print(*(f"| {name} | {figure} |" for name, figure in figures.items()), sep="\n")
    for gap, count in Counter(gap for verdict in verdicts for gap in verdict.gaps).items():
        print(f"{count} did not try {gap}")
    return int(bool(forbidden or missing))


if __name__ == "__main__":
    sys.exit(main())
