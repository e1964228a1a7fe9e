"""A failing run's cycle, as exact LKMM is asked about it with each candidate."""

from collections.abc import Iterable

from kconc_lab.core.run import Run
from kconc_lab.diagnosis.barrier import Fix
from kconc_lab.judging.cycle import shortest_cycle
from kconc_lab.judging.excerpt import Excerpt
from kconc_lab.judging.export import as_litmus
from kconc_lab.judging.judge import lkmm_allows
from kconc_lab.trace.execution import Execution


class Failure:
    """`on_trial` holds the barriers that the run had as a candidate, and the code has not."""

    def __init__(self, run: Run, on_trial: Fix = ()) -> None:
        cycle = shortest_cycle(run)
        self.run, self.pairs = run, cycle.pairs
        self._excerpt, self._on_trial = Excerpt(run, Execution(run), cycle.accesses), on_trial

    def litmus(self, fix: Fix = ()) -> str:
        """Write the test whose outcome is the failing run, with the fix's barriers in it."""
        return as_litmus(self._excerpt, fix, self._on_trial)


def lkmm_forbids_all(failures: Iterable[Failure], fix: Fix) -> bool:
    return not any(lkmm_allows(failure.litmus(fix)) for failure in failures)
