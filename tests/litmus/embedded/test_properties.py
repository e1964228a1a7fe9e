"""Seeded random programs, judged by the exact models and by the machine's other ways of running."""

import random
from itertools import pairwise

import pytest
from litmus.embedded.programs import irregular
from litmus.generate import BARRIERS, generate, program, render

from kconc_lab.core.scenario import Scenario
from kconc_lab.core.schedule import END, Hold, OldRead, Point, Schedule, Switch
from kconc_lab.litmus import check, parse
from kconc_lab.litmus.embedded import EmbeddedMachine, Stepper, explore
from kconc_lab.litmus.outcomes import format_state

MODELS = ("oemu", "pso", "tso", "sc")


def programs(count, unmatched=False):
    for seed in range(count):
        yield irregular(seed, 5 + seed % 3, unmatched) if seed % 2 else parse(generate(seed))


def states(test, model="oemu"):
    return set(explore(test, model=model).states)


def test_the_emulator_lies_between_sc_and_lkmm():
    weak = 0
    for test in programs(500, unmatched=True):
        sc, shown, lkmm = set(check(test, model="sc").states), states(test), set(check(test).states)
        assert sc <= shown <= lkmm, test
        weak += sc < shown
    assert weak > 50


@pytest.mark.parametrize("model", ["sc", "tso", "pso"])
def test_the_machine_and_the_exact_model_agree(model):
    for test in programs(150, unmatched=True):
        assert states(test, model) == set(check(test, model=model).states), test


def test_adding_a_barrier_never_adds_an_outcome():
    helped = 0
    for seed in range(150):
        rng, threads = random.Random(seed), program(seed)
        before = states(parse(render(threads)))
        for body in threads:
            body.insert(rng.randrange(1, len(body)), rng.choice(BARRIERS))
        after = states(parse(render(threads)))
        assert after <= before, render(threads)
        helped += after < before
    assert helped > 3


def walk(stepper, seen):
    """Try every move, with none of the search's short cuts."""
    state = stepper.state
    key = (repr(state), *(tuple(v.out_of_reach) for vs in state.history.values() for v in vs))
    key += (frozenset(stepper.taken),)
    if key not in seen:
        seen[key] = stepper.outcome
        for move in stepper.moves:
            stepper.take(move)
            walk(stepper, seen)
            stepper.undo()
    return seen


def test_the_search_finds_just_what_trying_every_move_finds():
    for seed in range(12):
        test = parse(render([body[:3] for body in program(seed, ("barriers", "atomics"))[:2]]))
        endings = walk(Stepper(test), {}).values()
        assert {format_state(test, end) for end in endings if end} == states(test), test


def test_random_steps_end_in_an_explored_outcome_and_undo_retraces_them():
    for seed, test in enumerate(programs(80)):
        rng, stepper = random.Random(seed), Stepper(test, model=MODELS[seed // 2 % 4])
        trail = []
        while stepper.moves:
            trail.append((stepper.state, stepper.moves))
            stepper.take(rng.choice(stepper.moves))
        if stepper.outcome:
            assert format_state(test, stepper.outcome) in states(test, stepper.model), test
        while trail:
            stepper.undo()
            assert (stepper.state, stepper.moves) == trail.pop(), test


def schedule_of(moves):
    """Write a finished run's moves as directives."""
    steps = [move for move in moves if not move.commit]
    points = {step: Point(step.thread, step.statement.site.id) for step in steps}
    last = Point(steps[-1].thread, END)
    holds = [
        Hold(
            Point(move.thread, move.statement.site.id),
            next((points[later] for later in moves[index:] if later in points), last),
        )
        for index, move in enumerate(moves)
        if move.commit
    ]
    ended = {hold.point for hold in holds}
    return Schedule(
        order=[steps[0].thread],
        switches=[Switch(points[a], b.thread, True) for a, b in pairwise(steps)],
        holds=holds + [Hold(points[s]) for s in steps if s.hold and points[s] not in ended],
        old_reads=[OldRead(points[step], step.age) for step in steps if step.age],
    )


def test_every_outcome_is_reached_by_stepping_and_by_a_schedule():
    for seed, test in enumerate(programs(32)):
        stepper = Stepper(test, model=MODELS[seed // 2 % 4 if seed % 3 else 0])
        machine = EmbeddedMachine(model=stepper.model)
        for state in explore(test, model=stepper.model).states:
            stepper.go_to(state)
            assert format_state(test, stepper.outcome) == state, test
            replayed = machine.replay(Scenario(test.source), schedule_of(stepper.taken))
            assert replayed.outcome == stepper.outcome, test
