"""A test's final states, under any model that needs no guest."""

from dataclasses import replace

from kconc_lab.litmus.exact.search import Progress, outcomes
from kconc_lab.litmus.names import likely_slips
from kconc_lab.litmus.outcomes import Outcomes
from kconc_lab.litmus.program import Test, require_test


def check_on_host(test: Test, model: str, progress: Progress | None = None) -> Outcomes:
    """List the final states, with notes on the likely slips in the test."""
    require_test(test)
    if model == "oemu":
        from kconc_lab.litmus.embedded import emulate  # The exact models start faster without it.

        found = emulate(test, progress=progress)
    else:
        found = outcomes(test, model, progress)
    notes = [*found.notes, *likely_slips(test)]
    if not test.shown:
        notes.append("The test asks about nothing: end it with a line such as exists (x=1).")
    if not found.states and not found.notes:
        filtered = " or fails the filter" if test.filter else ""
        notes.append(f"There is no final state: every execution deadlocks{filtered}.")
    return replace(found, notes=tuple(notes))
