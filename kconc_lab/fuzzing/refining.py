"""From a suspect to a finding: a smaller program and schedule, a kind, and a rate."""

from dataclasses import dataclass, replace

from kconc_lab.core.finding import Finding
from kconc_lab.core.run import Run
from kconc_lab.fuzzing.rig import BurstJob, Rig
from kconc_lab.fuzzing.shrinking import with_plain_buffers, without_needless_calls
from kconc_lab.hunting.replay import replay, schedule_on
from kconc_lab.hunting.triage import triage
from kconc_lab.programs.calls import Calls
from kconc_lab.programs.program import Program

_REPLAYS = 5
_TRIES = 3


@dataclass(frozen=True)
class Refine(BurstJob):
    """A suspect that does not come back leaves the harvest with no finding."""

    suspect: Finding

    def work(self, rig: Rig) -> None:
        original, schedule = self.suspect.scenario, schedule_on(rig, self.suspect)
        program = Program.parse(original.source)
        failure: Run | None = None

        def fails(calls: Calls) -> bool:
            nonlocal failure
            scenario = replace(Program(calls).scenario(), reverts=original.reverts)
            with rig.losable():
                run = rig.run(scenario, schedule)
                if run.report and run.report.title == self.suspect.title:
                    failure = run
                    return True
            return False

        with_plain_buffers(without_needless_calls(program.calls, program.racing, fails), fails)
        if failure or any(fails(program.calls) for _ in range(_TRIES)):
            assert failure
            finding, _ = triage(rig, failure)
            reproduced = replay(rig, finding, times=_REPLAYS).reproduced
            rig.harvest.finding = replace(finding, replays=_REPLAYS, reproduced=reproduced)
