"""Compare every strategy on the suite, and print the tables of docs/strategies.md as Markdown."""

import argparse
import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from kconc_lab import Comparison, compare
from kconc_lab.cases import suite
from kconc_lab.strategies.registry import STRATEGIES
from kconc_lab.system.paths import cache_folder

RUNS = 200
INTERLEAVINGS = "kind == 'interleaving'"


def print_row(cells: Iterable[object]) -> None:
    print(f"| {' | '.join(map(str, cells))} |")


def cell(row: Any) -> str:
    if not row.found:
        return "-"
    median = f">{RUNS}" if math.isnan(row.median_runs) else f"{row.median_runs:.0f}"
    return median if row.found == row.trials else f"{median} ({row.found})"


def print_table(result: Comparison, held_out: list[str]) -> None:
    print_row(["Target", *(f"`{name}`" for name in STRATEGIES)])
    print_row(["---", *["--:"] * len(STRATEGIES)])
    for target, rows in result.summary().groupby("target", sort=False):
        print_row([f"`{target}`{' †' * (target in held_out)}", *map(cell, rows.itertuples())])
    for half, where in (("Tuning", "not in"), ("Held-out", "in")):
        ratios = result.ratios("default", where=f"target {where} {held_out}")
        for cost in ("runs", "seconds"):
            print_row([f"**{half}: {cost}**", *(f"{ratio:.1f}x" for ratio in ratios[cost])])
    print(f"\n{ratios.round(1).to_string(index=False)}\n")


def print_claims(result: Comparison) -> None:
    trials = result.trials
    real = "not target.str.startswith('planted')"
    for name, where in (("all interleavings", INTERLEAVINGS), ("those in Linux", real)):
        ratios = result.ratios("segfuzz", where=where).round(1)
        print(f"Against segfuzz, on {name}:\n{ratios.to_string(index=False)}\n")
        alias = trials.query(f"{where} and strategy == 'alias'")
        missed = alias.query("not found")
        print(
            f"alias finds nothing in {len(missed)} of {len(alias)} trials, on "
            f"{missed['target'].nunique()} targets. {missed['exhausted_at'].count()} of those are "
            f"exhausted, after a median of {missed['exhausted_at'].median()} runs.\n"
        )

    free = trials.query("strategy in ('krace', 'naive')").groupby("strategy")
    print(f"Runs that overlapped: {(free['overlapped'].sum() / free['runs'].sum()).to_dict()}")


def print_reordering_claims(result: Comparison) -> None:
    trials = result.trials
    # To a strategy that reorders nothing, a reordering case is a clean input.
    clean = trials.query("not found")
    ends = clean.groupby(["strategy", "target"])[["runs", "coverage"]].mean()
    for strategy in ("snowboard", "krace", "random"):
        share = np.exp(np.log(ends.loc[strategy] / ends.loc["segfuzz"]).mean())
        print(f"On clean inputs, {strategy} over segfuzz: {share.round(2).to_dict()}")
    exhausted = clean.groupby("strategy")["exhausted_at"].count().to_dict()
    print(f"Trials that were exhausted there: {exhausted}\n")

    ozz = trials.query("strategy == 'ozz'")
    ranks = (ozz["runs"] - 2).value_counts().sort_index().to_dict()
    print(f"ozz takes a mean of {ozz['runs'].mean():.1f} runs. Trials by the hint's rank: {ranks}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--trials", type=int, default=6, help="on each interleaving bug")
    parser.add_argument("--out", type=Path, default=cache_folder() / "suite.jsonl")
    args = parser.parse_args()

    def compare_on(kind: str, trials: int) -> Comparison:
        targets = [case for case in suite("all") if case.kind == kind]
        result = compare(
            targets, list(STRATEGIES), trials=trials, runs=RUNS, jobs=args.jobs, out=args.out
        )
        print(*result.errors, sep="\n")
        return result

    interleavings = compare_on("interleaving", args.trials)
    print_table(interleavings, [case.name for case in suite("held-out")])
    print_claims(interleavings)
    # Most strategies spend their whole budget on these.
    print_reordering_claims(compare_on("reordering", 1))


if __name__ == "__main__":
    main()
