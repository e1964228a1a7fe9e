"""What one thread does between its actions: registers, branches and addresses."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from kconc_lab.litmus.crashes import BAD_POINTER
from kconc_lab.litmus.embedded.actions import Action, Code
from kconc_lab.litmus.embedded.lookahead import Locations, look_ahead
from kconc_lab.litmus.embedded.rules import rule_for
from kconc_lab.litmus.expressions import (
    Expression,
    UndefinedValue,
    Value,
    evaluate,
    registers_of,
)
from kconc_lab.litmus.outcomes import BAD_ARITHMETIC
from kconc_lab.litmus.program import OLD, Assign, Branch, Jump, Test, observed_registers
from kconc_lab.native._embedded import lib

_UNDEFINED: int = 1 << lib.MACHINE_SECTIONS


class Datum(NamedTuple):
    """A value, with marks that spread to whatever is computed from it.

    There is a mark for each SRCU section, as LKMM pairs a lock with the unlock that gets its
    index, and one for a result that is undefined.
    """

    value: Value
    marks: int = 0

    @property
    def defined(self) -> bool:
        return not self.marks & _UNDEFINED


class Context(NamedTuple):
    """A thread at an action or at its end, unless it is stuck on a `fault`."""

    thread: int
    position: int
    registers: frozenset[tuple[str, Datum]]
    sections: int = 0  # The RCU sections that it is in.
    divide: int = 0  # The position of its last barrier that divides stores.
    fault: str = ""


class Effect(NamedTuple):
    """What an action stores, and where it leaves the thread. None if the thread must wait."""

    written: Datum | None
    context: Context | None


class _Fault(Exception):
    """The thread cannot go on. The message completes "P0 ..."."""


class Interpreter:
    """Runs one thread. A `forgetful` one drops registers that no longer matter."""

    def __init__(
        self,
        test: Test,
        number: int,
        code: Code,
        model: str,
        locations: Locations,
        first_section: int,
        forgetful: bool,
    ) -> None:
        self.code, self._number, self._test, self._forgetful = code, number, test, forgetful
        actions = {at: step for at, step in enumerate(code) if isinstance(step, Action)}
        self.rules = {at: rule_for(action, model) for at, action in actions.items()}
        opening = [at for at, action in actions.items() if action.opens]
        self.sections = {at: 1 << first_section + index for index, at in enumerate(opening)}
        self.srcu_sections = sum(self.sections[at] for at in opening if actions[at].reads)
        self._observed = frozenset(observed_registers(test, number))
        self.ahead, self.dependencies = look_ahead(code, self.rules, self._observed, locations)

    def start(self) -> Context:
        """Run to the first action."""
        initial = self._test.threads[self._number].registers
        registers = {name: Datum(value) for name, value in initial.items()}
        return self._run(Context(self._number, 0, frozenset()), registers)

    def action(self, context: Context) -> Action | None:
        """Return what the thread does next, if it can do anything."""
        step = self.code[context.position] if context.position < len(self.code) else None
        return step if isinstance(step, Action) and not context.fault else None

    def compute(self, context: Context, expression: Expression) -> Datum:
        """Evaluate an operand of the next action."""
        return _compute(expression, dict(context.registers))

    def perform(self, context: Context, read: Datum) -> Effect:
        """Do the next action, given what it reads, and run on to the one after."""
        action, position = self.action(context), context.position
        assert action is not None
        registers = dict(context.registers)
        operands = registers | {OLD.name: read}
        written = None if action.value is None else _compute(action.value, operands)
        if action.guard is not None:
            guard = _compute(action.guard, operands)
            if not guard.defined:
                return Effect(None, context._replace(fault=BAD_ARITHMETIC))
            if guard.value == 0:
                if action.waits:
                    return Effect(None, None)
                written = None
        if action.register is not None:
            value, marks = _compute(action.result, operands)
            registers[action.register] = Datum(value, marks | self.sections.get(position, 0))
        if action.closes and written is not None:
            written = Datum(written.value, written.marks & _UNDEFINED)
        sections = context.sections
        if action.address is None:
            sections = sections & ~self.closes(context) | self.sections.get(position, 0)
        divide = position if self.rules[position].divides else context.divide
        after = context._replace(position=position + 1, sections=sections, divide=divide)
        return Effect(written, self._run(after, registers))

    def closes(self, context: Context) -> int:
        """Give the sections that the next action ends: the innermost, or those of an index."""
        action = self.action(context)
        if action is None or not action.closes:
            return 0
        if action.value is not None:
            return self.compute(context, action.value).marks & ~_UNDEFINED
        return 1 << context.sections.bit_length() >> 1

    def _run(self, context: Context, registers: dict[str, Datum]) -> Context:
        position, fault = context.position, ""
        try:
            while position < len(self.code) and not isinstance(step := self.code[position], Action):
                position = _follow(step, position, registers)
            for datum in self._needed(position, registers):
                _require(datum)
        except _Fault as error:
            fault = str(error)
        live = self.ahead[position].live
        kept = (item for item in registers.items() if item[0] in live or not self._forgetful)
        return context._replace(position=position, registers=frozenset(kept), fault=fault)

    def _needed(self, position: int, registers: Mapping[str, Datum]) -> Iterator[Datum]:
        if position == len(self.code):
            yield from (registers[name] for name in self._observed if name in registers)
        elif isinstance(step := self.code[position], Action) and step.address is not None:
            yield (address := _compute(step.address, registers))
            if address.value not in self._test.memory:
                raise _Fault(BAD_POINTER)


def _follow(step: Assign | Branch | Jump, position: int, registers: dict[str, Datum]) -> int:
    if isinstance(step, Jump):
        return step.target
    if isinstance(step, Assign):
        registers[step.register] = _compute(step.value, registers)
    elif _require(_compute(step.condition, registers)) == 0:
        return step.otherwise
    return position + 1


def _require(datum: Datum) -> Value:
    if not datum.defined:
        raise _Fault(BAD_ARITHMETIC)
    return datum.value


def _compute(expression: Expression, registers: Mapping[str, Datum]) -> Datum:
    values, marks = {}, 0
    for name in registers_of(expression) & registers.keys():
        values[name] = registers[name].value
        marks |= registers[name].marks
    try:
        return Datum(evaluate(expression, values), marks)
    except UndefinedValue:
        return Datum(0, marks | _UNDEFINED)
