import pytest
from litmus.embedded.programs import litmus

from kconc_lab.litmus import load
from kconc_lab.litmus.embedded import emulate

BOTH_ONE = r"exists (0:r0=1 /\ 1:r0=1)"
ANSWER = "r0 = READ_ONCE(*y); smp_mb(); WRITE_ONCE(*x, 1);"


@pytest.mark.parametrize(
    ("shape", "reason"),
    [
        ("IRIW+rmbs", "stores to x and y, and the emulator has one store history"),
        ("WRC+data+rmb", "one store history"),
        ("2+2W+wmbs", "one store history"),
    ],
)
def test_a_classic_shape_beyond_the_emulator_says_why(shape, reason):
    outcomes = emulate(load(shape))
    assert outcomes.observation == "Never"
    assert outcomes.notes[0].startswith("LKMM also allows") and reason in outcomes.notes[0]


@pytest.mark.parametrize(
    ("first", "reason"),
    [
        (
            "r0 = READ_ONCE(*x); if (r0) WRITE_ONCE(*z, 1); WRITE_ONCE(*y, 1);",
            "P0's WRITE_ONCE(*y, 1) (line 3) before READ_ONCE(*x) (line 3), and in the emulator a",
        ),
        ("r0 = READ_ONCE(*x); cmpxchg_relaxed(y, r0 & 0, 1);", "stores only once it has compared"),
        ("r0 = READ_ONCE(*x); *(z + (r0 & 0)) = 1; WRITE_ONCE(*y, *z);", "through a plain access"),
        ("r0 = READ_ONCE(*x); if (r0 == 5) r1 = 1; WRITE_ONCE(*y, 1);", "a branch orders all"),
        ("r0 = READ_ONCE(*x); *z = r0; if (*z == 5) r1 = 1; WRITE_ONCE(*y, 1);", "a branch"),
    ],
)
def test_a_rule_that_orders_more_than_lkmm_is_named(first, reason):
    (note,) = emulate(litmus(first, ANSWER, ending=BOTH_ONE)).notes
    assert "0:r0=1; 1:r0=1" in note and reason in note


def test_a_load_that_would_fall_into_a_later_section_is_named():
    def emulated(start):
        return emulate(
            litmus(
                f"{start} WRITE_ONCE(*y, 1); rcu_read_unlock();",
                "r0 = READ_ONCE(*y); synchronize_rcu(); WRITE_ONCE(*z, 1);",
                "rcu_read_lock(); r0 = READ_ONCE(*z); WRITE_ONCE(*x, 1); rcu_read_unlock();",
                ending=r"exists (0:r0=1 /\ 1:r0=1 /\ 2:r0=1)",
            )
        )

    assert emulated("rcu_read_lock(); r0 = READ_ONCE(*x);").positive
    late = emulated("r0 = READ_ONCE(*x); rcu_read_lock();")
    assert not late.positive and "before it enters rcu_read_lock()" in late.notes[0]


@pytest.mark.parametrize(
    "shape", ["MP", "SB", "LB", "MP+wmb+rmb", "SB+unlock-lock", "RCU+gp", "RCU+2readers"]
)
def test_there_is_no_note_where_the_models_agree(shape):
    assert emulate(load(shape)).notes == ()


def test_the_state_asked_for_comes_first_and_the_rest_are_counted():
    pairs = ("xy", "yx", "zi", "iz")
    threads = [f"r0 = READ_ONCE(*{a}); if (r0) r1 = 1; WRITE_ONCE(*{b}, 1);" for a, b in pairs]
    notes = emulate(litmus(*threads, ending=r"exists (0:r0=1 /\ 1:r0=1 /\ 2:r0=1 /\ 3:r0=1)")).notes
    assert "0:r0=1; 1:r0=1; 2:r0=1; 3:r0=1," in notes[0]
    assert len(notes) == 4 and notes[-1].startswith("LKMM allows 4 more")


def test_a_thin_air_value_is_explained():
    threads = ("r0 = *x; *y = r0;", "r0 = *y; *x = r0;")
    (note,) = emulate(litmus(*threads, ending="exists (0:r0=1)")).notes
    assert "thin air" in note


def test_a_data_race_is_flagged():
    assert "data-race" in emulate(load("MP+race")).flags
