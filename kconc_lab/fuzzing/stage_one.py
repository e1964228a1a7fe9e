"""Stage one: single programs under KCOV, for new code, and for pairs of calls that share memory."""

import time
from dataclasses import dataclass

import numpy as np

from kconc_lab.fuzzing.bitmap import BLOCK_BITS, Bitmap, block_at
from kconc_lab.fuzzing.harvest import Candidate, Discovery
from kconc_lab.fuzzing.mutation import mutated
from kconc_lab.fuzzing.rig import BurstJob, Rig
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

    def work(self, rig: Rig) -> None:
        deadline, seen = time.monotonic() + self.seconds, Bitmap(BLOCK_BITS)
        seen.add(self.blocks)
        for text in self.given:
            with rig.losable():
                _try(rig, in_sequence(rig.calls_in(text)), seen, profile=True)
        parents = [rig.calls_in(text) for text in self.parents]
        while time.monotonic() < deadline:
            if parents and rig.random.random() > _GENERATED_SHARE:
                calls = mutated(rig.random.choice(parents), rig.generator, parents)
            else:
                calls = rig.generator.program()
            with rig.losable():
                parents += _try(rig, calls, seen, profile=rig.random.random() < _PROFILED_SHARE)


def _try(rig: Rig, calls: Calls, seen: Bitmap, *, profile: bool) -> list[Calls]:
    """Run a program, and return the parts of it that reach new code."""
    covered, found = rig.cover(calls), []
    if covered.report:
        _judge_crash(rig, calls, covered)
        return []
    for number in range(len(covered.blocks)):
        if len(fresh := rig.unsteady.fresh(seen.fresh(_blocks(covered, number)))):
            found += _keep(rig, calls[: number + 1], fresh, seen)
    if (found or profile) and covered.errors.count(0) > 1:
        _offer_pairs(rig, calls)
    return found


def _blocks(covered: Covered, call: int) -> Array:
    return block_at(covered.blocks[call]) if covered.blocks else np.empty(0, np.uint32)


def _keep(rig: Rig, calls: Calls, fresh: Array, seen: Bitmap) -> list[Calls]:
    def reached(fewer: Calls) -> Array:
        covered = rig.cover(fewer)
        if covered.report:
            _judge_crash(rig, fewer, covered)
        return fresh[np.isin(fresh, _blocks(covered, -1))]

    # Some blocks are reached only now and then: when a cache is cold, or a table grows.
    again = reached(calls)
    rig.unsteady.add(np.setdiff1d(fresh, again))
    if not len(fresh := again):
        return []
    last = [len(calls) - 1]
    calls = without_needless_calls(calls, last, lambda fewer: len(reached(fewer)) == len(fresh))
    rig.harvest.discoveries.append(Discovery(text_of(calls), seen.add(fresh)))
    return [calls]


def _offer_pairs(rig: Rig, calls: Calls) -> None:
    run = rig.run(rig.scenario(calls), rig.settings.base)
    if run.report:
        rig.judge(run)
    text, pairs = text_of(calls), pairs_in(run, calls, rig.settings.expected)
    for pair in sorted(pairs, key=lambda pair: pair.promise(rig.offered), reverse=True):
        if any(rig.offered[key] < _OFFERS_OF_A_CONFLICT for key in pair.conflicts):
            rig.harvest.candidates.append(Candidate(text, pair))
            rig.offered.update(pair.conflicts.keys())


def _judge_crash(rig: Rig, calls: Calls, covered: Covered) -> None:
    """A finding needs a traced run. That starts from the snapshot, so it is the second sighting."""
    assert covered.report
    title, scenario = covered.report.title, rig.scenario(calls)
    if title not in rig.known_titles:
        run = rig.run(scenario, rig.settings.base)
        if run.report:
            rig.judge(run)
        if run.report and run.report.title == title:
            return
        rig.harvest.unconfirmed.append((covered.report, scenario.source))
    rig.harvest.sightings[title] += 1
