"""How a run ended, read from what the threads reported in its trace."""

from enum import IntEnum
from typing import NamedTuple

from kconc_lab.core.errors import GuestError
from kconc_lab.core.run import Run
from kconc_lab.litmus.expressions import wrap
from kconc_lab.litmus.outcomes import FinalState, final_state
from kconc_lab.litmus.program import Test, observed_registers


class Status(IntEnum):
    """As in harness.c."""

    FINISHED = 0
    UNDEFINED = 1
    DEADLOCKED = 2
    UNPAIRED = 3
    SLEPT_LOCKED = 4


class Ending(NamedTuple):
    """`state` means something only if every thread finished."""

    status: Status
    state: FinalState


def reports_of(run: Run, report_site: int) -> list[list[int]]:
    """List the numbers that each thread reported. The first says which test it ran."""
    sites, threads, values = (run.columns[name] for name in ("site", "thread", "value"))
    reported = sites == report_site
    return [
        [wrap(value) for value in values[reported & (threads == thread)].tolist()]
        for thread in range(run.threads)
    ]


def read_ending(test: Test, reports: list[list[int]]) -> Ending:
    """Make sense of the reports of one run of a test."""
    registers, statuses, memory = [], [], []
    for thread, numbers in enumerate(reports):
        names = observed_registers(test, thread)
        if len(numbers) < len(names) + 2:
            raise _incomplete(f"the registers of P{thread}")
        status, *rest = numbers[len(names) + 1 :]
        registers.append(dict(zip(names, numbers[1:], strict=False)))
        statuses.append(Status(status))
        memory += rest
    if len(memory) < 2 * len(test.memory):
        raise _incomplete("the final memory")
    locations = dict(zip(memory[::2], test.memory, strict=False))
    words = final_state(test, registers, dict(zip(test.memory, memory[1::2], strict=False)))
    state = {cell: locations.get(int(word), word) for cell, word in words.items()}
    return Ending(max(statuses), state)


def _incomplete(what: str) -> GuestError:
    return GuestError(f"the guest's trace lacks {what}. Start a new guest.")
