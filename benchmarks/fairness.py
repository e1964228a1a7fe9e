"""Compare a strategy with itself. Fail unless the runs are equal and the seconds within 25%."""

import argparse
import sys

from kconc_lab import compare

TOLERANCE = 1.25


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", default=["cve_2017_17712", "watch_queue"])
    parser.add_argument("--strategy", default="default")
    parser.add_argument("--trials", type=int, default=5)
    args = parser.parse_args()
    twins = {"first": args.strategy, "second": args.strategy}
    result = compare(args.targets, twins, trials=args.trials, runs=200)
    is_fair = not result.errors
    print("| Target | Runs | Seconds | Ratio |\n|---|--:|--:|--:|")
    for target, trials in result.trials.groupby("target", sort=False):
        first, second = (trials[trials["strategy"] == name] for name in twins)
        seconds = first["seconds"].sum(), second["seconds"].sum()
        ratio = max(seconds) / max(min(seconds), 1e-9)
        is_fair &= first["runs"].tolist() == second["runs"].tolist() and ratio <= TOLERANCE
        runs = f"{first['runs'].sum()} and {second['runs'].sum()}"
        print(f"| `{target}` | {runs} | {seconds[0]:.2f} and {seconds[1]:.2f} | {ratio:.2f} |")
    print(*result.errors, "The comparison is fair." if is_fair else "It is NOT fair.", sep="\n")
    return 0 if is_fair else 1


if __name__ == "__main__":
    sys.exit(main())
