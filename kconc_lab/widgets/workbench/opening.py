"""From whatever a user names to a session on the right machine."""

import os
from collections.abc import Iterable
from typing import cast

from kconc_lab.core.errors import InputError
from kconc_lab.core.finding import Finding
from kconc_lab.hunting.replay import schedule_on
from kconc_lab.hunting.stepping import Steppable, step
from kconc_lab.hunting.target import Named, Target
from kconc_lab.litmus import Test
from kconc_lab.litmus.embedded import EmbeddedMachine, Stepper
from kconc_lab.widgets.subjects import litmus_test
from kconc_lab.widgets.workbench.sessions import (
    EmbeddedSession,
    GuestSession,
    GuestStepper,
    Session,
)


def open_session(
    subject: Named | Test | Finding,
    guest: object,
    model: str,
    fixed: bool,
    without: Iterable[str],
    added: Iterable[str],
) -> Session:
    if isinstance(subject, str | os.PathLike) and Finding.is_in(subject):
        subject = Finding.load(subject)
    if guest is not None:
        if isinstance(subject, Test) or model != "oemu":
            raise InputError(
                "a guest steps C scenarios, as oemu. Leave out guest= for litmus tests."
            )
        live = cast(Steppable[GuestStepper], guest)
        return GuestSession(step(live, subject, fixed=fixed, without=without, added=added))
    if fixed:
        raise InputError("only a case has a repaired twin. Give guest=, or use added=.")
    if not isinstance(subject, Finding):
        test = litmus_test(subject)
        return EmbeddedSession(Stepper(test, model=model, without=without, added=added))
    litmus_test(subject.scenario)
    machine, scenario = EmbeddedMachine(model=model), subject.scenario
    schedule = schedule_on(machine, subject) + Target(scenario).changed(without, added).serial
    stepper = machine.replay(scenario, schedule)
    route = stepper.taken
    stepper.reset()
    return EmbeddedSession(stepper, route)
