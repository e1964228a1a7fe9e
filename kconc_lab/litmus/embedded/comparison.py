"""The emulator's outcomes, set against LKMM's."""

from dataclasses import replace

from kconc_lab.litmus.embedded.exploration import explore
from kconc_lab.litmus.embedded.gaps import describe_gaps
from kconc_lab.litmus.errors import LitmusLimitError
from kconc_lab.litmus.exact.search import Progress, outcomes
from kconc_lab.litmus.outcomes import Outcomes
from kconc_lab.litmus.program import Test


def emulate(test: Test, *, progress: Progress | None = None) -> Outcomes:
    """List what the emulator can show, with LKMM's flags and a note on what else LKMM allows."""
    shown = explore(test, progress=progress)
    try:
        allowed = outcomes(test, "lkmm", progress)
    except LitmusLimitError:
        note = "The test is too large for the exact model, so LKMM may allow more than is shown."
        return replace(shown, notes=(*shown.notes, note))
    notes = (*shown.notes, *describe_gaps(shown, allowed, progress))
    undecided = shown.undecided and allowed.undecided
    return replace(shown, flags=allowed.flags, notes=notes, undecided=undecided)
