"""The sections of a test: title, initial state, threads and final clauses."""

import re
from collections.abc import Iterable

from kconc_lab.litmus.expressions import Constant, Expression, Value, leaves, registers_of
from kconc_lab.litmus.program import Condition, Test, Thread, split_cell
from kconc_lab.litmus.reader.body import BodyCompiler
from kconc_lab.litmus.reader.conditions import (
    at_register,
    format_proposition,
    read_cell,
    read_proposition,
    read_value,
)
from kconc_lab.litmus.reader.declarations import skip_type
from kconc_lab.litmus.reader.scanner import Scanner

_OTHER_ARCHITECTURES = {
    *("AARCH64", "ARM", "ASL", "BELL", "BPF", "CPP", "JAVA", "LISA", "LOONGARCH", "MIPS"),
    *("OPENCL", "PPC", "PTX", "RISCV", "X86", "X86_64"),
}
_TITLE = re.compile(r"[^\S\n]+(\S+)")
_THREAD_NAME = re.compile(r"P[0-9]+")


class SectionReader:
    """Reads one test from a scanner."""

    def __init__(self, scanner: Scanner) -> None:
        self._scanner = scanner
        self._memory: dict[str, Value] = {}
        self._registers: dict[int, dict[str, Value]] = {}
        self._register_offsets: dict[int, int] = {}
        self._threads: list[Thread] = []

    def read(self) -> Test:
        """Read the whole text."""
        scanner = self._scanner
        name = self._title()
        self._initial_state()
        while not self._threads or scanner.token == "void" or _THREAD_NAME.fullmatch(scanner.token):
            self._thread()
        for thread, offset in self._register_offsets.items():
            if thread >= len(self._threads):
                scanner.fail(f"expected a thread of this test, but there is no P{thread}", offset)
        listed, keep, condition = self._final_clauses()
        shown = in_print_order({*listed, *registers_of(condition.proposition)})
        observed = shown + in_print_order(registers_of(keep) - set(shown) if keep else ())
        self._mention(name for thread, name in map(split_cell, observed) if thread is None)
        return Test(
            name=name,
            file=scanner.file,
            source=scanner.text,
            memory=dict(sorted(self._memory.items())),
            threads=tuple(self._threads),
            filter=keep,
            condition=condition,
            shown=shown,
            observed=observed,
        )

    def _mention(self, values: Iterable[Value]) -> None:
        for value in values:
            if isinstance(value, str):
                self._memory.setdefault(value, 0)

    def _title(self) -> str:
        scanner = self._scanner
        if scanner.token.upper() in _OTHER_ARCHITECTURES:
            scanner.fail(
                f"this is a litmus test for {scanner.token}, and only the Linux kernel's C format "
                "is read: rewrite it with READ_ONCE() and WRITE_ONCE(), or give it to herd7"
            )
        if not scanner.token:
            scanner.fail("there is no test here: expected 'C' and a name on the first line")
        title = _TITLE.match(scanner.text, scanner.end)
        if scanner.token != "C" or title is None:
            scanner.expected("'C' and the test's name on the first line")
        scanner.end = title.end()
        scanner.take()
        # Quoted descriptions and Key=value lines may follow.
        while scanner.token not in ("{", "") and not self._at_thread():
            scanner.skip_remark()
        return title[1].removesuffix(".litmus")

    def _at_thread(self) -> bool:
        return bool(_THREAD_NAME.fullmatch(self._scanner.token)) and self._scanner.peek() == "("

    def _initial_state(self) -> None:
        scanner = self._scanner
        if not scanner.accept("{"):
            scanner.expected("the initial state in braces, which may be just {}")
        while not scanner.accept("}"):
            if scanner.accept(";"):
                continue
            if self._at_thread():
                scanner.expected("'}' to end the initial state")
            self._initializer()
            if scanner.token != "}" and not scanner.accept(","):
                scanner.expect(";")
        scanner.accept(";")

    def _initializer(self) -> None:
        scanner = self._scanner
        if not at_register(scanner):
            skip_type(scanner)
        while scanner.accept("*"):
            pass
        offset = scanner.start
        thread, name = split_cell(read_cell(scanner))
        if scanner.token == "[":
            scanner.fail("arrays are not supported: use one location for each element")
        value = self._initial_value() if scanner.accept("=") else None
        values = self._memory if thread is None else self._registers.setdefault(thread, {})
        values[name] = values.get(name, 0) if value is None else value
        self._mention([values[name]])
        if thread is not None:
            self._register_offsets.setdefault(thread, offset)

    def _initial_value(self) -> Value:
        scanner = self._scanner
        if scanner.token == "(":
            scanner.take()
            if not skip_type(scanner):
                scanner.name("a type")
            scanner.expect(")")
        if not scanner.accept("ATOMIC_INIT"):
            return read_value(scanner)
        scanner.expect("(")
        value = read_value(scanner)
        scanner.expect(")")
        return value

    def _thread(self) -> None:
        scanner, number = self._scanner, len(self._threads)
        first_line = scanner.position(scanner.start)[0]
        scanner.accept("void")
        scanner.expect(f"P{number}")
        parameters = self._parameters()
        self._mention(parameters)
        initial = self._registers.get(number, {})
        compiler = BodyCompiler(scanner, parameters, initial)
        scanner.in_c = True
        scanner.expect("{")
        compiler.body()
        scanner.in_c = False
        lines = (first_line, scanner.position(scanner.start)[0])
        scanner.take()
        scanner.accept(";")
        # A parameter is also a register that holds an address, which a final clause may name.
        registers = {name: name for name in parameters} | initial
        self._threads.append(Thread(tuple(compiler.code), registers, lines, compiler.places))

    def _parameters(self) -> list[str]:
        scanner = self._scanner
        scanner.expect("(")
        names: list[str] = []
        if scanner.token == "void" and scanner.peek() == ")":
            scanner.take()
        while not scanner.accept(")"):
            if names and not scanner.accept(","):
                scanner.expected("',' or ')'")
            if not skip_type(scanner):
                scanner.name("a parameter such as int *x")
                while scanner.accept("*"):
                    pass
            names.append(scanner.name("a parameter such as int *x"))
        return names

    def _final_clauses(self) -> tuple[list[str], Expression | None, Condition]:
        scanner = self._scanner
        listed: list[str] = []
        keep = condition = None
        while scanner.token:
            if scanner.accept("locations"):
                listed += self._locations()
            elif keep is None and scanner.accept("filter"):
                keep = self._proposition()
            elif condition is None and scanner.token in ("exists", "forall", "~", "not"):
                quantifier = self._quantifier()
                proposition = self._proposition()
                condition = Condition(quantifier, proposition, format_proposition(proposition))
            elif condition is not None:
                scanner.expected("'/\\', '\\/' or the end of the file")
            else:
                scanner.expected(f"P{len(self._threads)}, locations, filter, exists or forall")
            scanner.accept(";")
        return listed, keep, condition or Condition("forall", Constant(1), "true")

    def _quantifier(self) -> str:
        word = self._scanner.take()
        if word in ("exists", "forall"):
            return word
        self._scanner.expect("exists")
        return "~exists"

    def _proposition(self) -> Expression:
        proposition = read_proposition(self._scanner, len(self._threads))
        self._mention(leaf.value for leaf in leaves(proposition) if isinstance(leaf, Constant))
        return proposition

    def _locations(self) -> list[str]:
        scanner = self._scanner
        scanner.expect("[")
        cells = []
        while not scanner.accept("]"):
            cells.append(read_cell(scanner, len(self._threads)))
            scanner.accept("*")
            if scanner.token != "]" and not scanner.accept(","):
                scanner.expect(";")
        return cells


def in_print_order(cells: Iterable[str]) -> tuple[str, ...]:
    """Sort cells as herd7 prints them: each thread's registers, then locations."""

    def rank(cell: str) -> tuple[bool, int, str]:
        thread, name = split_cell(cell)
        return thread is None, thread or 0, name

    return tuple(sorted(cells, key=rank))
