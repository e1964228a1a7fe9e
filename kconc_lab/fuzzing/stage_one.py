"""Stage one: single programs under KCOV, for new code, and for pairs of calls that share memory."""

import time
from dataclasses import dataclass

import numpy as np

from kconc_lab.core.finding import Finding
from kconc_lab.fuzzing.bitmap import BLOCK_BITS, Bitmap, block_at
from kconc_lab.fuzzing.fuzzer import BurstJob, Fuzzer
from kconc_lab.fuzzing.messages import Candidate, Discovery
from kconc_lab.fuzzing.mutation import mutated
from kconc_lab.fuzzing.shrinking import without_needless_calls
from kconc_lab.guest.image import Covered
from kconc_lab.hunting.pairs import pairs_in
from kconc_lab.native.structs import Array
from kconc_lab.programs.calls import Calls, in_sequence
from kconc_lab.programs.writing import text_of

_GENERATED_SHARE = 0.15
_PROFILED_SHARE = 0.5
_OFFERS_OF_A_CONFLICT = 3


@dataclass(frozen=True)
class Widen(BurstJob):
    """Runs the `given` programs, and then mutants of the `parents` for some `seconds`."""

    blocks: Array
    given: tuple[str, ...]
    parents: tuple[str, ...]
    seconds: float

    def work(self, fuzzer: Fuzzer) -> None:
        deadline, seen = time.monotonic() + self.seconds, Bitmap(BLOCK_BITS)
        seen.add(self.blocks)
        for text in self.given:
            with fuzzer.surviving_hangs():
                _try(fuzzer, in_sequence(fuzzer.calls_in(text)), seen, profile=True)
        parents = [fuzzer.calls_in(text) for text in self.parents]
        while time.monotonic() < deadline:
            if parents and fuzzer.random.random() > _GENERATED_SHARE:
                calls = mutated(fuzzer.random.choice(parents), fuzzer.generator, parents)
            else:
                calls = fuzzer.generator.program()
            with fuzzer.surviving_hangs():
                parents += _try(
                    fuzzer, calls, seen, profile=fuzzer.random.random() < _PROFILED_SHARE
                )


def _try(fuzzer: Fuzzer, calls: Calls, seen: Bitmap, *, profile: bool) -> list[Calls]:
    """Run a program, and return the parts of it that reach new code."""
    covered, found = fuzzer.cover(calls), []
    if covered.report:
        _judge_crash(fuzzer, calls, covered)
        return []
    for number in range(len(covered.blocks)):
        if len(fresh := fuzzer.unsteady.fresh(seen.fresh(_blocks(covered, number)))):
            found += _keep(fuzzer, calls[: number + 1], fresh, seen)
    if (found or profile) and covered.errors.count(0) > 1:
        _offer_pairs(fuzzer, calls)
    return found


def _blocks(covered: Covered, call: int) -> Array:
    return block_at(covered.blocks[call]) if covered.blocks else np.empty(0, np.uint32)


def _keep(fuzzer: Fuzzer, calls: Calls, fresh: Array, seen: Bitmap) -> list[Calls]:
    def reached(fewer: Calls) -> Array:
        covered = fuzzer.cover(fewer)
        if covered.report:
            _judge_crash(fuzzer, fewer, covered)
        return fresh[np.isin(fresh, _blocks(covered, -1))]

    # Some blocks are reached only now and then: when a cache is cold, or a table grows.
    again = reached(calls)
    fuzzer.unsteady.add(np.setdiff1d(fresh, again))
    if not len(fresh := again):
        return []
    last = [len(calls) - 1]
    calls = without_needless_calls(calls, last, lambda fewer: len(reached(fewer)) == len(fresh))
    fuzzer.results.discoveries.append(Discovery(text_of(calls), seen.add(fresh)))
    return [calls]


def _offer_pairs(fuzzer: Fuzzer, calls: Calls) -> None:
    run = fuzzer.run(fuzzer.scenario(calls), fuzzer.settings.base)
    if run.report:
        fuzzer.judge(run)
    text, pairs = text_of(calls), pairs_in(run, calls, fuzzer.settings.expected)
    for pair in sorted(pairs, key=lambda pair: pair.promise(fuzzer.offered), reverse=True):
        if any(fuzzer.offered[key] < _OFFERS_OF_A_CONFLICT for key in pair.conflicts):
            fuzzer.results.candidates.append(Candidate(text, pair))
            fuzzer.offered.update(pair.conflicts.keys())


def _judge_crash(fuzzer: Fuzzer, calls: Calls, covered: Covered) -> None:
    """A finding needs a traced run. That starts from the snapshot, so it is the second sighting."""
    assert covered.report
    title, scenario = covered.report.title, fuzzer.scenario(calls)
    if title not in fuzzer.known_titles:
        run = fuzzer.run(scenario, fuzzer.settings.base)
        if run.report:
            fuzzer.judge(run)
        if run.report and run.report.title == title:
            return
        finding = Finding(scenario, run.schedule, covered.report, "sequential", (), run.machine)
        fuzzer.results.reports.append(finding)
    fuzzer.results.sightings[title] += 1
