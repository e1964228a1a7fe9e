"""Compile the C of one thread to flat instructions."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import NamedTuple, NoReturn

from kconc_lab.litmus.expressions import Binary, Constant, Expression, Register, wrap
from kconc_lab.litmus.program import (
    Assign,
    Branch,
    Instruction,
    Jump,
    Load,
    Lock,
    Order,
    Place,
    Rmw,
    Store,
)
from kconc_lab.litmus.reader.declarations import is_type_word, skip_type
from kconc_lab.litmus.reader.primitives import PRIMITIVES
from kconc_lab.litmus.reader.scanner import Scanner

_LEVELS = ("||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %")
_PRECEDENCE = {symbol: rank for rank, level in enumerate(_LEVELS, 1) for symbol in level.split()}
_UPDATES = {f"{symbol}=": symbol for symbol in ("+", "-", "*", "&", "|", "^", "<<", ">>")}
_NAMED_CONSTANTS = {"NULL": 0, "false": 0, "true": 1}
_JUMPS = ("while", "for", "do", "goto", "switch", "return", "break", "continue")
_ZERO = Constant(0)
_MAX_OPERATORS = 100


class _Pointee(NamedTuple):
    """*address, before it is known whether it is loaded, stored to or given to a primitive."""

    address: Expression
    place: Place


class _Void(NamedTuple):
    """What a primitive without a result evaluates to."""

    name: str
    offset: int


_Operand = Expression | _Pointee | _Void


class BodyCompiler:
    """Reads statements from the scanner and appends their instructions to `code`."""

    def __init__(
        self, scanner: Scanner, parameters: Collection[str], registers: Collection[str]
    ) -> None:
        self.code: list[Instruction] = []
        self.places: dict[int, Place] = {}
        self._registers = set(registers)
        self._scanner = scanner
        self._parameters = parameters
        self._temporaries = self._operators = 0
        # Where each parameter was assigned to, if it has not been used as a pointer since.
        self._repointed: dict[str, int] = {}

    def body(self) -> None:
        """Compile up to the thread's closing brace, and leave that unread."""
        self._statements()
        for name, offset in self._repointed.items():
            self._refuse_assignment(name, offset)

    def _refuse_assignment(self, name: str, offset: int) -> NoReturn:
        self._scanner.fail(
            f"this sets the pointer {name}, and stores nothing: write WRITE_ONCE(*{name}, ...) or "
            f"*{name} = ... to store, or use a register such as r0",
            offset,
        )

    def _statements(self) -> None:
        while self._scanner.token != "}":
            if not self._scanner.token:
                self._scanner.expected("'}'")
            self._statement()

    def _statement(self) -> None:
        scanner = self._scanner
        self._operators = 0
        if scanner.accept("{"):
            self._statements()
            scanner.take()
        elif scanner.token == "if":
            self._if()
        elif scanner.token in _JUMPS:
            scanner.fail(
                f"'{scanner.token}' is not supported: a litmus test has no loops or jumps. Write "
                "one pass with if, and keep the runs you want with a filter clause"
            )
        elif scanner.token in ("exists", "forall") and scanner.peek() != "=":
            scanner.expected("'}' to end the thread")
        elif not scanner.accept(";"):
            start, index = scanner.start, len(self.code)
            if scanner.token not in PRIMITIVES and skip_type(scanner):
                self._declarators()
            else:
                self._simple_statement()
            if index < len(self.code):
                self.places[index] = scanner.place(start)
            scanner.expect(";")

    def _declarators(self) -> None:
        scanner = self._scanner
        while True:
            start = scanner.start
            register = self._define(scanner.name("the name of a register"))
            if scanner.accept("="):
                self._assign(register, self._value(), start)
            if not scanner.accept(","):
                return
            while scanner.accept("*"):
                pass

    def _define(self, name: str) -> str:
        # Control only moves forward, so the uses of a parameter so far were rightly constants.
        self._registers.add(name)
        return name

    def _simple_statement(self) -> None:
        scanner = self._scanner
        start = scanner.start
        if scanner.at_name() and scanner.peek() in ("=", "++", "--", *_UPDATES):
            register = self._define(scanner.take())
            if register in self._parameters and scanner.token != "=":
                self._refuse_assignment(register, start)
            self._assign(register, self._new_value(Register(register)), start)
            return
        target = self._conditional()
        if isinstance(target, _Pointee) and scanner.token in ("=", "++", "--", *_UPDATES):
            if scanner.token in ("++", "--") and scanner.text[start] == "*":
                scanner.fail("this moves the pointer: expected (*x)++ or *x += 1")
            value = self._new_value(target)
            self.code.append(Store(scanner.place(start), target.address, value, Order.PLAIN))
        elif isinstance(target, _Pointee):
            self._load(target)

    def _new_value(self, target: _Operand) -> Expression:
        symbol = self._scanner.take()
        if symbol == "=":
            return self._value()
        if symbol in _UPDATES:
            return Binary(_UPDATES[symbol], self._load(target), self._value())
        return Binary(symbol[0], self._load(target), Constant(1))

    def _assign(self, register: str, value: Expression, start: int) -> None:
        if register in self._parameters:
            if isinstance(value, Constant) and isinstance(value.value, int):
                self._refuse_assignment(register, start)
            self._repointed.setdefault(register, start)
        last = self.code[-1] if self.code else None
        if (
            isinstance(last, Load | Rmw | Lock)
            and value == Register(f"%{self._temporaries}")
            and value == Register(last.register or "")
        ):
            self.code[-1] = replace(last, register=register)
        else:
            self.code.append(Assign(self._scanner.place(start), register, value))

    def _if(self) -> None:
        scanner = self._scanner
        start, index = scanner.start, len(self.code)
        scanner.take()
        scanner.expect("(")
        condition = self._value()
        scanner.expect(")")
        place = self.places[index] = scanner.place(start)
        branch = self._arm(place, self._statement)
        if scanner.accept("else"):
            self._join(place, condition, branch, self._arm(place, self._statement))
        else:
            self._join(place, condition, branch, None)

    def _arm(self, place: Place, compile_arm: Callable[[], None]) -> int:
        """Compile an arm behind a slot for the branch or jump that skips it."""
        slot = len(self.code)
        self.code.append(Jump(place, slot))
        compile_arm()
        return slot

    def _join(self, place: Place, condition: Expression, branch: int, jump: int | None) -> None:
        end = len(self.code)
        self.code[branch] = Branch(place, condition, end if jump is None else jump + 1, end)
        if jump is not None:
            self.code[jump] = Jump(place, end)

    def _temporary(self) -> str:
        self._temporaries += 1
        return f"%{self._temporaries}"

    def _value(self) -> Expression:
        return self._load(self._conditional())

    def _load(self, operand: _Operand) -> Expression:
        if isinstance(operand, _Void):
            self._scanner.fail(f"expected a value, but {operand.name}() has none", operand.offset)
        if not isinstance(operand, _Pointee):
            return operand
        register = self._temporary()
        self.code.append(Load(operand.place, register, operand.address, Order.PLAIN))
        return Register(register)

    def _conditional(self) -> _Operand:
        scanner = self._scanner
        start = scanner.start
        operand = self._binary(1)
        if scanner.token != "?":
            return operand
        condition, place, result = self._load(operand), scanner.place(start), self._temporary()

        def arm() -> None:
            value = self._value()
            # The result depends on the condition too, though its value does not show it.
            tied = Binary("+", value, Binary("&", condition, _ZERO))
            self.code.append(Assign(place, result, tied))

        scanner.take()
        branch = self._arm(place, arm)
        scanner.expect(":")
        self._join(place, condition, branch, self._arm(place, arm))
        return Register(result)

    def _operator(self) -> str:
        # Expressions are walked by recursion, so their depth has a bound.
        self._operators += 1
        if self._operators > _MAX_OPERATORS:
            self._scanner.fail(f"expected at most {_MAX_OPERATORS} operators in a statement")
        return self._scanner.take()

    def _binary(self, lowest: int) -> _Operand:
        scanner = self._scanner
        start = scanner.start
        operand = self._unary()
        while (rank := _PRECEDENCE.get(scanner.token, 0)) >= lowest:
            left, place, symbol = self._load(operand), scanner.place(start), self._operator()
            if symbol in ("&&", "||"):
                operand = self._short_circuit(symbol, left, place)
            else:
                operand = Binary(symbol, left, self._load(self._binary(rank + 1)))
        return operand

    def _short_circuit(self, symbol: str, left: Expression, place: Place) -> Expression:
        slot = len(self.code)
        self.code.append(Jump(place, slot))
        right = self._load(self._binary(_PRECEDENCE[symbol] + 1))
        if len(self.code) == slot + 1:
            self.code.pop()
            return Binary(symbol, left, right)
        result = self._temporary()
        self.code.append(Assign(place, result, right))
        self._join(place, left if symbol == "&&" else Binary("==", left, _ZERO), slot, None)
        return Binary(symbol, left, Register(result))

    def _unary(self) -> _Operand:
        scanner = self._scanner
        start = scanner.start
        if scanner.token not in ("*", "&", "-", "+", "!", "~"):
            return self._primary()
        symbol, operand = self._operator(), self._unary()
        if symbol == "&":
            if not isinstance(operand, _Pointee):
                scanner.fail("expected x, not &x: a thread's parameters are addresses", start)
            return operand.address
        value = self._load(operand)
        if symbol == "*":
            return _Pointee(self._address(value, start), scanner.place(start))
        if symbol == "!":
            return Binary("==", value, _ZERO)
        if symbol == "~":
            return Binary("^", value, Constant(-1))
        if symbol == "-" and isinstance(value, Constant) and isinstance(value.value, int):
            return Constant(wrap(-value.value))
        return Binary(symbol, _ZERO, value)

    def _address(self, pointer: Expression, offset: int) -> Expression:
        if isinstance(pointer, Register) and pointer.name[0] != "%":
            name = pointer.name
            self._repointed.pop(name, None)
            if name not in self._registers:
                self._scanner.fail(
                    f"expected a pointer, but '{name}' is not declared: "
                    f"add 'int *{name}' to the thread's parameters",
                    offset,
                )
        return pointer

    def _primary(self) -> _Operand:
        scanner = self._scanner
        if scanner.at_number():
            return Constant(scanner.number())
        if scanner.accept("("):
            return self._cast_or_group()
        start = scanner.start
        if scanner.token == "else":
            scanner.expected("an expression")
        name = scanner.name("an expression")
        if scanner.token == "(":
            return self._call(name, start)
        if name in self._registers:
            return Register(name)
        if name in self._parameters:
            return Constant(name)
        return Constant(_NAMED_CONSTANTS[name]) if name in _NAMED_CONSTANTS else Register(name)

    def _cast_or_group(self) -> _Operand:
        scanner = self._scanner
        word = scanner.token
        is_cast = (
            is_type_word(word) and word not in self._registers and word not in self._parameters
        )
        if is_cast:
            if not skip_type(scanner):
                scanner.take()
            scanner.expect(")")
            return self._unary()
        operand: _Operand
        if scanner.at_name() and scanner.peek() == "=":
            self._simple_statement()
            operand = Register(word)
        else:
            operand = self._conditional()
        scanner.expect(")")
        return operand

    def _call(self, name: str, start: int) -> _Operand:
        scanner = self._scanner
        if name not in PRIMITIVES:
            scanner.fail(_unknown_primitive(name), start)
        primitive = PRIMITIVES[name]
        scanner.take()
        operands = []
        for index, parameter in enumerate(primitive.parameters):
            if index:
                scanner.expect(",")
            operands.append(self._argument(name, parameter))
        scanner.expect(")")
        register = self._temporary()
        self.code += primitive.expand(scanner.place(start), register, operands)
        return Register(register) if primitive.returns else _Void(name, start)

    def _argument(self, primitive: str, parameter: str) -> Expression:
        start = self._scanner.start
        operand = self._conditional()
        if parameter == "v":
            return self._load(operand)
        if parameter == "p":
            return self._address(self._load(operand), start)
        if not isinstance(operand, _Pointee):
            self._scanner.fail(f"expected a location such as *x in {primitive}()", start)
        return operand.address


def _unknown_primitive(name: str) -> str:
    import difflib  # Only errors need it.

    if name[0] == "P" and name[1:].isdigit():
        return f"expected '}}' to end the thread before {name}"
    nearest = difflib.get_close_matches(name, PRIMITIVES, n=1)
    hint = f"did you mean {nearest[0]}()?" if nearest else "docs/litmus.md lists them"
    return f"expected a primitive of the kernel's memory model, found {name}(): {hint}"
