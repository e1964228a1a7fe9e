"""Print, as Markdown, the runs that each case takes to find and how its repaired twin fares."""

import argparse
import re
import statistics

from kconc_lab import Guest, Result, hunt
from kconc_lab.cases import Case, case_named, cases
from kconc_lab.hunting.exploration import Effort
from kconc_lab.hunting.search import Search
from kconc_lab.hunting.target import Target

KINDS = ("reordering", "interleaving")


def describe_twin(twin: Result) -> str:
    if twin.finding:
        return f"{twin.finding.title}, in run {twin.runs}"
    state = ", complete" if twin.complete else ", exhausted" if twin.exhausted else ""
    forbidden = twin.account.forbidden.total()
    return f"silent for {twin.runs} runs{state}" + f", {forbidden} FORBIDDEN" * bool(forbidden)


def runs_to_find(guest: Guest, case: Case, effort: Effort) -> int | None:
    """Shrinking a finding counts no runs, so the search alone will do."""
    (search := Search(guest)).explore(Target.of(case), effort)
    title = search.result().title
    assert not search.account.forbidden, search.account.forbidden_litmus
    return search.runs if title and re.search(case.expected, title) else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="cases to measure (default: all)")
    parser.add_argument("--kind", choices=KINDS, help="only the cases of this kind")
    parser.add_argument("--seeds", type=int, default=10, help="hunts of each case")
    parser.add_argument("--strategy", default="default")
    args = parser.parse_args()

    means = []
    print("| Case | Found | Mean runs | Most runs | Repaired twin |\n|---|---|---|---|---|")
    with Guest.boot() as guest:
        for case in [*map(case_named, args.names)] or cases():
            if args.kind not in (None, case.kind):
                continue
            efforts = (Effort(args.strategy, seed=seed) for seed in range(args.seeds))
            runs = [count for effort in efforts if (count := runs_to_find(guest, case, effort))]
            effort = "- | -"
            if runs:
                means.append(statistics.mean(runs))
                effort = f"{means[-1]:.1f} | {max(runs)}"
            twin = describe_twin(hunt(guest, case, fixed=True, strategy=args.strategy))
            print(
                f"| `{case.name}` | {len(runs)} of {args.seeds} | {effort} | {twin} |", flush=True
            )
    if means:
        print(f"\nMean over the {len(means)} cases found: {statistics.mean(means):.1f} runs.")


if __name__ == "__main__":
    main()
