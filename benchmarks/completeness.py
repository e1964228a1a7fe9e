"""Hold the guest's outcomes of random kernel scenarios against exact LKMM, both ways.

Fails if one is forbidden, or if a search that called itself complete left one out.
"""

import argparse
import re
import statistics
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from kconc_lab import Guest, Run, Scenario, Schedule, Switch

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))
from generated_scenarios import PRELUDE, Program, Verdict, generate, judge

# To compile and load a module takes far longer than to search a program, so many share one.
PROGRAMS_A_MODULE = 25
_OWN_NAMES = re.compile(r"\b(word|state|s|saw|get|put|setup|check|teardown|thread\d)\b")
_CHOOSER = """
#define UNTRACED static noinline __attribute__((disable_sanitizer_instrumentation))
static int chosen, inside, moves_on, turnstile;
UNTRACED void enter(void) { moves_on |= inside++; }
UNTRACED void leave(void) { inside--; }
UNTRACED int which(void) { return chosen; }
#define THREAD(n) \\
    void thread##n(void) { enter(); READ_ONCE(turnstile); leave(); programs[which()][3 + n](); }
void setup(void) { programs[chosen][0](); }
void check(void) { programs[chosen][1](); }
void teardown(void) { programs[chosen][2](); chosen += moves_on; moves_on = 0; }
"""


class Batch:
    """A machine for programs in one module. Two threads at its turnstile choose the next."""

    def __init__(self, guest: Guest, programs: list[Program]) -> None:
        threads = [f"thread{n}" for n in range(len(programs[0].test.threads))]
        sources = [program.scenario.source.removeprefix(PRELUDE) for program in programs]
        names = ("setup", "check", "teardown", *threads)
        rows = (", ".join(f"{name}_{n}" for name in names) for n in range(len(programs)))
        parts = [
            PRELUDE,
            *(_OWN_NAMES.sub(rf"\1_{n}", source) for n, source in enumerate(sources)),
            f"static void (*const programs[][6])(void) = {{ {{ {' }, { '.join(rows)} }} }};",
            _CHOOSER,
            *(f"THREAD({n})" for n in range(len(threads))),
        ]
        self._guest, self._module = guest, Scenario("\n".join(parts), "batch.c")
        self._numbers = {program.scenario: n for n, program in enumerate(programs)}
        self._move_on = Schedule(switches=(Switch(guest.run(self._module).point(0), 1),))
        self._chosen = 0

    def run(self, scenario: Scenario, schedule: Schedule | None = None) -> Run:
        for _ in range(self._chosen, self._numbers[scenario]):
            self._guest.run(self._module, self._move_on)
        run = self._guest.run(self._module, schedule)
        # After a void run the module is loaded afresh.
        self._chosen = 0 if run.void else self._numbers[scenario]
        return run


def judge_each(seeds: range) -> dict[int, Verdict]:
    programs = {seed: generate(seed) for seed in seeds}
    verdicts = {}
    with Guest.boot() as guest:
        for threads in (2, 3):
            alike = [seed for seed in seeds if len(programs[seed].test.threads) == threads]
            for start in range(0, len(alike), PROGRAMS_A_MODULE):
                together = alike[start : start + PROGRAMS_A_MODULE]
                batch = Batch(guest, [programs[seed] for seed in together])
                for seed in together:
                    verdict = verdicts[seed] = judge(batch, programs[seed])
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
