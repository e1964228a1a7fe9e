"""The exhaustive search on the embedded machine, whose own explorer knows every outcome."""

import pytest
from generated_scenarios import generate
from support import STRESS, litmus

from kconc_lab import Scenario, hunt
from kconc_lab.hunting.exploration import Effort, Exploration
from kconc_lab.hunting.target import Target
from kconc_lab.litmus.embedded import EmbeddedMachine, explore
from kconc_lab.litmus.outcomes import format_state

MACHINE = EmbeddedMachine()
LOAD_BUFFERING = ("r0 = READ_ONCE(*x); WRITE_ONCE(*y, 1);", "r0 = READ_ONCE(*y); %s")


@pytest.mark.parametrize("seed", range(40 * STRESS))
def test_it_reaches_every_outcome_of_the_machine(seed):
    test = generate(seed).test
    scenario = Scenario(test.source, "generated.litmus")
    exploration = Exploration(MACHINE, Target(scenario), Effort("complete"))
    runs = [run for run in exploration if not run.void]
    shown = {format_state(test, MACHINE.replay(scenario, run.schedule).outcome) for run in runs}
    assert exploration.is_complete(), exploration.blind_spots()
    assert shown == set(explore(test).states)


@pytest.mark.parametrize("strategy", ["default", "complete"])
def test_a_value_that_only_an_early_store_gives_is_read(strategy):
    first, second = LOAD_BUFFERING
    bug = litmus(first, second % "WRITE_ONCE(*x, r0 + 6);", exists="0:r0=7")
    assert hunt(MACHINE, bug, strategy=strategy).finding.schedule.early_stores
    twin = hunt(MACHINE, bug, strategy=strategy, added=["release@test.litmus:P0~WRITE_ONCE"])
    assert twin.complete and twin.exhausted and not twin.found
    assert "The search is complete" in repr(twin)
    assert twin.record()["complete"]


def test_a_search_that_runs_out_of_runs_is_not_complete():
    threads = ("WRITE_ONCE(*x, 1); r0 = READ_ONCE(*y);", "WRITE_ONCE(*y, 1); r0 = READ_ONCE(*x);")
    assert hunt(MACHINE, litmus(*threads), strategy="complete", runs=9).complete
    assert not hunt(MACHINE, litmus(*threads), strategy="complete", runs=3).complete
    assert not hunt(MACHINE, litmus(*threads), strategy="ozz").complete


def test_a_scenario_that_is_too_large_says_so():
    loads = " ".join(["r0 = READ_ONCE(*x);"] * 70)
    result = hunt(MACHINE, litmus(loads, "WRITE_ONCE(*x, 1);"), strategy="complete", runs=5)
    assert not result.complete
    assert "every execution, since the scenario is too large" in result.unexplored


def test_a_grace_period_leaves_it_incomplete():
    writer = "WRITE_ONCE(*x, 1); synchronize_rcu(); WRITE_ONCE(*y, 1);"
    reader = "rcu_read_lock(); r0 = READ_ONCE(*y); r1 = READ_ONCE(*x); rcu_read_unlock();"
    result = hunt(MACHINE, litmus(writer, reader, exists="1:r0=1 /\\ 1:r1=0"))
    assert not result.found and not result.complete
    assert any("grace periods" in spot for spot in result.unexplored)
