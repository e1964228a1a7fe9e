"""What a widget is opened on: a litmus test with no guest, or a C scenario with one."""

import os
from pathlib import Path

from kconc_lab import litmus
from kconc_lab.core.errors import InputError
from kconc_lab.core.machine import Machine
from kconc_lab.core.scenario import Scenario
from kconc_lab.hunting.target import Named, Target
from kconc_lab.litmus.embedded import EmbeddedMachine
from kconc_lab.litmus.errors import refuse_failed_cell

_NEEDS_GUEST = "is not a litmus test, so it needs a guest. Run %boot, and give guest=guest."


def litmus_test(subject: Named | litmus.Test) -> litmus.Test:
    """Read a test, a file of one, its name in the library, or a scenario that holds one."""
    refuse_failed_cell(subject)
    if isinstance(subject, litmus.Test):
        return subject
    if isinstance(subject, Scenario) and subject.is_litmus:
        return litmus.parse(subject.source, subject.name)
    if not isinstance(subject, str | os.PathLike):
        raise InputError(f"{getattr(subject, 'name', repr(subject))} {_NEEDS_GUEST}")
    try:
        test = litmus.load(subject)
        # Every line that a widget names would carry the whole path.
        return litmus.parse(test.source, Path(test.file).name)
    except InputError as error:
        try:
            is_c = not Target.of(subject).scenario.is_litmus
        except InputError:
            is_c = False
        raise InputError(f"{os.fspath(subject)} {_NEEDS_GUEST}") if is_c else error from None


def machine_and_target(
    subject: Named | litmus.Test, guest: Machine | None, fixed: bool
) -> tuple[Machine, Target]:
    if guest is not None and not isinstance(subject, litmus.Test):
        return guest, Target.of(subject, fixed=fixed)
    if guest is not None:
        raise InputError("a guest runs C scenarios here. Leave out guest= for a litmus test.")
    test = litmus_test(subject)
    return EmbeddedMachine(), Target.of(Scenario(test.source, test.file), fixed=fixed)
