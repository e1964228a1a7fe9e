"""Stage two: pairs of calls, raced by a strategy for as long as that shows new segments."""

from dataclasses import dataclass

import numpy as np

from kconc_lab.fuzzing.fuzzer import BurstJob, Fuzzer
from kconc_lab.fuzzing.messages import Candidate
from kconc_lab.hunting.exploration import Effort, Exploration
from kconc_lab.hunting.target import Target
from kconc_lab.programs.calls import raced
from kconc_lab.strategies.registry import strategy_named
from kconc_lab.trace.metrics import segment_coverage

_RUNS_A_PAIR = 16
_RUNS_A_FAVOURED_PAIR = 40
_BARREN_RUNS = 4
# A strategy may take longer over one such run than over a hundred other pairs.
_MAX_EVENTS = 20_000


@dataclass(frozen=True)
class Race(BurstJob):
    candidates: tuple[Candidate, ...]

    def work(self, fuzzer: Fuzzer) -> None:
        for candidate in self.candidates:
            with fuzzer.surviving_hangs():
                _race(fuzzer, candidate)


def _race(fuzzer: Fuzzer, candidate: Candidate) -> None:
    pair, settings = candidate.pair, fuzzer.settings
    calls = raced(fuzzer.calls_in(candidate.text)[: pair.second + 1], pair.first, pair.second)
    assert calls
    target = Target(fuzzer.scenario(calls), settings.base.without, settings.base.added)
    budget = round(_RUNS_A_PAIR + pair.favour * (_RUNS_A_FAVOURED_PAIR - _RUNS_A_PAIR))
    effort = Effort(strategy_named(settings.strategy), budget, fuzzer.random.getrandbits(32))
    barren = 0
    for run in Exploration(fuzzer, target, effort, fuzzer.worker.guard):
        if run.report:
            fuzzer.judge(run)
            return
        if run.timed_out or len(run.columns) > _MAX_EVENTS:
            return
        fresh = fuzzer.segments.add(np.asarray(segment_coverage(run)))
        fuzzer.results.segments.append(fresh)
        barren = 0 if len(fresh) else barren + 1
        if barren >= _BARREN_RUNS * budget // _RUNS_A_PAIR:
            return
