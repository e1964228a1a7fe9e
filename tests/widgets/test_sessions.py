"""The moves behind the workbench's buttons, with no browser."""

from kconc_lab import litmus
from kconc_lab.litmus.embedded import Stepper
from kconc_lab.widgets.workbench.sessions import EmbeddedSession

PRIVATE_X = """
C private
{}
P0(int *first, int *x, int *flag) {
    WRITE_ONCE(*first, 1);
    WRITE_ONCE(*x, 1);
    WRITE_ONCE(*flag, 1);
}
P1(int *flag) {
    int r0 = xchg(flag, 2);
}
exists (1:r0=1)
"""


def test_a_location_is_not_shared_for_being_part_of_a_word_in_another_thread():
    session = EmbeddedSession(Stepper(litmus.parse(PRIVATE_X)))
    session.step_to_shared(0, hold=False)
    assert [move.location for move in session.stepper.taken] == ["first", "x"]
