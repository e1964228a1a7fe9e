import pytest
from generated_scenarios import generate, judge
from support import STRESS

pytestmark = pytest.mark.live

# An update goes early after a read that only it makes possible; a store passes smp_rmb() and a
# plain load of its address; a store passes an update.
HARD_ONES = (642, 1494, 894, 1111)


@pytest.mark.parametrize("seed", [*range(22 * STRESS), *HARD_ONES])
def test_the_guest_shows_what_lkmm_allows_with_one_copy_and_nothing_that_it_forbids(guest, seed):
    program = generate(seed)
    verdict = judge(guest, program, "default" if seed % 2 else "complete")
    assert (verdict.forbidden, verdict.missing, verdict.gaps) == (set(), set(), []), (
        program.scenario.source
    )
