"""The plans that are worth trying for a test."""

import random
from collections.abc import Iterable, Iterator
from dataclasses import replace

from kconc_lab.core.views import Move
from kconc_lab.litmus.embedded import Stepper
from kconc_lab.litmus.embedded.actions import actions_in, lower
from kconc_lab.litmus.expressions import Constant
from kconc_lab.litmus.live.statements import Action, is_srcu
from kconc_lab.litmus.live.steps import Plan, Step
from kconc_lab.litmus.program import (
    Branch,
    Fence,
    FenceKind,
    Instruction,
    Load,
    Lock,
    Order,
    Rmw,
    Store,
    Test,
)

_ORDERING = (Order.ACQUIRE, Order.RELEASE, Order.FULL)
_SECTION_BOUNDS = (FenceKind.RCU_LOCK, FenceKind.RCU_UNLOCK)
_OLDEST = 3


def route_to(test: Test, state: str, model: str = "oemu") -> Plan:
    """Give the steps by which the embedded machine reaches one of its states."""
    stepper = Stepper(test, model=model)
    stepper.go_to(state)
    indices = _indices_by_site(test)
    steps = [_step(move, indices[move.statement.site.id]) for move in stepper.taken]
    # A grace period takes two moves. The guest's RCU decides on the second.
    return tuple(dict.fromkeys(steps))


def weakenings(test: Test) -> Iterator[Test]:
    """Yield the test without each barrier in turn, then without each thread's, then without any.

    A route to a state that only such a test has would show it if those barriers failed in the
    guest. Locks and dependencies stay.
    """
    by_thread = [
        [(number, index) for index, step in enumerate(thread.code) if _weakened(step) != step]
        for number, thread in enumerate(test.threads)
    ]
    every = [place for places in by_thread for place in places]
    singles = ([(n, at)] for n, at in every if not _bounds_section(test.threads[n].code[at]))
    for places in filter(None, dict.fromkeys(map(frozenset, [*singles, *by_thread, every]))):
        threads = []
        for number, thread in enumerate(test.threads):
            steps = enumerate(thread.code)
            code = (_weakened(step) if (number, at) in places else step for at, step in steps)
            threads.append(replace(thread, code=tuple(code)))
        yield replace(test, threads=tuple(threads))


def without_dependencies(test: Test) -> Iterator[Test]:
    """Yield the test with each thread's branches taken, and its computed stores writing 1, in turn.

    A route with an early store to a state that only such a test has would show a lost dependency.
    """
    for number, thread in enumerate(test.threads):
        if (code := tuple(map(_independent, thread.code))) != thread.code:
            threads = list(test.threads)
            threads[number] = replace(thread, code=code)
            yield replace(test, threads=tuple(threads))


def against_dependencies(test: Test) -> Iterator[Plan]:
    """For each load through a pointer, run its thread last and ask for an old value there."""
    count = len(test.threads)
    for number, thread in enumerate(test.threads):
        plan = serial(test, ((number + 1 + turn) % count for turn in range(count)))
        for index, load in enumerate(thread.code):
            if isinstance(load, Load) and not isinstance(load.address, Constant):
                aimed = Step(number, index)
                yield tuple(replace(step, age=_OLDEST) if step == aimed else step for step in plan)


def serial(test: Test, order: Iterable[int]) -> Plan:
    """Run the threads one after another."""
    return tuple(Step(thread, index) for thread in order for index in _actions(test, thread))


def at_random(test: Test, dice: random.Random) -> Plan:
    """Switch, hold and read old at random, whatever the barriers and locks say."""
    left = {n: actions for n in range(len(test.threads)) if (actions := _actions(test, n))}
    switching, holding, ageing = dice.uniform(0.2, 0.8), dice.random(), dice.random()
    steps: list[Step] = []
    held: list[Step] = []
    thread = None
    while left:
        if thread not in left or dice.random() < switching:
            thread = dice.choice(list(left))
        assert thread is not None
        index = left[thread].pop(0)
        action = test.threads[thread].code[index]
        hold = isinstance(action, Store | Rmw | Lock) and dice.random() < holding
        age = dice.randint(1, _OLDEST) if dice.random() < ageing else 0
        steps.append(Step(thread, index, hold, age))
        held += [Step(thread, index, commit=True)] * hold
        if held and dice.random() < (1 - holding) / 2:
            steps.append(held.pop(dice.randrange(len(held))))
        if not left[thread]:
            del left[thread]
    return (*steps, *dice.sample(held, len(held)))


def _step(move: Move, index: int) -> Step:
    step = Step(move.thread, index, move.hold, move.age, move.commit)
    if move.commit and move.early and move.location and move.written is not None:
        return replace(step, early=(move.location, move.written))
    return step


def _independent(step: Instruction) -> Instruction:
    if isinstance(step, Branch):
        return replace(step, condition=Constant(1))
    if isinstance(step, Store) and not is_srcu(step) and not isinstance(step.value, Constant):
        return replace(step, value=Constant(1))
    return step


def _weakened(step: Instruction) -> Instruction:
    if isinstance(step, Fence) or is_srcu(step):
        return Fence(step.place, FenceKind.COMPILER)
    if isinstance(step, Load | Store | Rmw) and step.order in _ORDERING:
        return replace(step, order=Order.ONCE)
    return step


def _bounds_section(step: Instruction) -> bool:
    return is_srcu(step) or (isinstance(step, Fence) and step.kind in _SECTION_BOUNDS)


def _actions(test: Test, thread: int) -> list[int]:
    code = test.threads[thread].code
    return [index for index, step in enumerate(code) if isinstance(step, Action)]


def _indices_by_site(test: Test) -> dict[int, int]:
    indices = {}
    for thread, lowered in zip(test.threads, lower(test), strict=True):
        # Only smp_store_mb() puts two instructions in one place.
        by_place = {
            (step.place, isinstance(step, Fence)): index
            for index, step in enumerate(thread.code)
            if isinstance(step, Action)
        }
        for action in actions_in(lowered):
            indices[action.site] = by_place[action.place, not (action.reads or action.writes)]
    return indices
