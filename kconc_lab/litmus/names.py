"""Which registers a thread sets, and the likely slips among the names that a test uses."""

from collections.abc import Iterator

from kconc_lab.litmus.expressions import Expression, registers_of
from kconc_lab.litmus.program import Assign, Load, Lock, Rmw, Test, Thread, observed_registers

_OPERANDS = ("address", "value", "guard", "condition")


def assigned_registers(thread: Thread) -> set[str]:
    """Name the registers that a thread's source sets."""
    names = (step.register for step in thread.code if isinstance(step, Assign | Load | Rmw | Lock))
    return {name for name in names if name and not name.startswith("%")}


def unset_registers(test: Test) -> Iterator[str]:
    """Remark on each register that is used but never set. It holds 0, as in herd7."""
    for number, thread in enumerate(test.threads):
        used = set(observed_registers(test, number))
        for step in thread.code:
            operands: list[Expression | None] = [getattr(step, name, None) for name in _OPERANDS]
            used.update(*(registers_of(operand) for operand in operands if operand))
        for name in sorted(used - assigned_registers(thread) - set(thread.registers)):
            if name in test.memory:
                yield f"{name} is not a parameter of P{number}, so there it is a register of 0."
            elif not name.startswith("%"):
                yield f"P{number} never sets {name}, so it holds 0."
