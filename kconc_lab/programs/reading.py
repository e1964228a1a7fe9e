"""From a program's text to calls. What does not fit our descriptions is noted, and left out."""

import difflib
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NoReturn

from kconc_lab.core.errors import InputError
from kconc_lab.programs.calls import MAX_CALLS, Call, Calls, in_sequence, racers
from kconc_lab.programs.descriptions import MAX_TEXT_BYTES, Descriptions, descriptions_in
from kconc_lab.programs.grammar import normalised
from kconc_lab.programs.notation import Line, Written, parse_line
from kconc_lab.programs.resolving import MAX_BYTES
from kconc_lab.programs.types import (
    ANY,
    PAGE,
    SQUASHED,
    Array,
    Buffer,
    Digits,
    Pages,
    Pointer,
    Resource,
    Scalar,
    Struct,
    Syscall,
    Type,
    Union,
)
from kconc_lab.programs.values import Blank, Choice, Made, Pointed, Use, Value, default_of
from kconc_lab.programs.variants import equivalent

DESCRIPTION_MARK = "#: "
"""A comment that starts so is a line of the program's own descriptions."""

_MAX_DEPTH = 64
_KEYWORDS = ("nil", "AUTO")


@dataclass(frozen=True)
class Reading:
    """`lacking` has the line and the name of each call that has no description."""

    calls: Calls
    lacking: tuple[tuple[int, str], ...]
    notes: tuple[str, ...]


def read_calls(text: str, file: str, descriptions: Descriptions | None = None) -> Reading:
    """Read a program, or raise InputError with the line."""
    if len(text) > MAX_TEXT_BYTES:
        raise InputError(f"{file} is over {MAX_TEXT_BYTES >> 20} MiB. Is it really a program?")
    lines = [line.strip() for line in normalised(text).split("\n")]
    mark = DESCRIPTION_MARK.strip()
    own = "\n".join(
        line[len(mark) :].removeprefix(" ") if line.startswith(mark) else "" for line in lines
    )
    descriptions = descriptions or descriptions_in()
    reader = _Reader(file, descriptions.extended(own, file))
    for number, line in enumerate(lines, 1):
        if line and not line.startswith("#"):
            reader.read(parse_line(line, file, number), number)
    return reader.finish()


def without_descriptions(text: str) -> str:
    """Blank the lines of a program's own descriptions."""
    mark = DESCRIPTION_MARK.strip()
    return "\n".join("" if line.lstrip().startswith(mark) else line for line in text.split("\n"))


class _Reader:
    def __init__(self, file: str, descriptions: Descriptions) -> None:
        self._file, self._descriptions = file, descriptions
        self._calls: list[Call] = []
        self._lacking: list[tuple[int, str]] = []
        self._notes: dict[str, None] = {}
        # A name's variable, or None if what makes it was left out.
        self._variables: dict[str, int | None] = {}
        self._resources: dict[str, Resource] = {}
        self._made_here: dict[str, int | None] = {}
        self._new_variable = itertools.count().__next__
        self._line = self._values = 0
        self._lost_a_racer = self._follows_async = False

    def read(self, line: Line, number: int) -> None:
        self._line, is_async = number, "async" in line.properties
        if len(self._calls) + len(self._lacking) >= MAX_CALLS:
            self._refuse(f"a program has at most {MAX_CALLS} calls. Shorten it.")
        self._made_here = dict.fromkeys([line.variable, *self._checked_names(line.arguments)])
        if syscall := self._described(line):
            arguments = self._fields(syscall.arguments, line.arguments, "in")
            result = self._made_here[line.variable] = (
                self._new_variable() if syscall.result else None
            )
            self._calls.append(call := Call(syscall, arguments, result, is_async))
            made = self._made_here.items()
            self._resources |= {name: call.makes[v] for name, v in made if name and v in call.makes}
            for name in sorted(set(line.properties) - {"async"}):
                self._note(f"{name} is ignored")
        else:
            self._lacking.append((number, line.name))
            self._lost_a_racer |= is_async or self._follows_async
        self._variables |= self._made_here
        self._follows_async = is_async

    def finish(self) -> Reading:
        calls, notes = tuple(self._calls), list(self._notes)
        if self._lost_a_racer:
            calls = in_sequence(calls)
        if self._lost_a_racer or (any(call.is_async for call in calls) and not racers(calls)):
            notes.append("the calls marked (async) do not make one race, so no pair is given")
        return Reading(calls, tuple(self._lacking), tuple(notes))

    def _refuse(self, message: str) -> NoReturn:
        raise InputError(f"{self._file}:{self._line}: {message}")

    def _note(self, message: str) -> None:
        self._notes[f"line {self._line}: {message}"] = None

    def _checked_names(self, items: Sequence[Written], depth: int = 0) -> Iterator[str]:
        """Yield the variables that these arguments make, and refuse any that is unknown."""
        if depth > _MAX_DEPTH:
            self._refuse(f"arguments nest more than {_MAX_DEPTH} deep. Flatten them.")
        for item in items:
            is_variable = item.form == "name" and item.name not in _KEYWORDS
            if item.form == "made":
                yield item.name
            elif is_variable and item.name not in self._variables:
                self._refuse(f"unknown name {item.name}. Use a number, or an earlier result.")
            yield from self._checked_names(item.items, depth + 1)

    def _described(self, line: Line) -> Syscall | None:
        if exact := self._descriptions.syscall(line.name):
            return exact
        base = line.name.partition("$")[0]
        if not base.startswith("syz_") and not self._descriptions.is_linux_call(base):
            self._doubt(base)
        if best := equivalent(line, self._descriptions.variants(base), self._resources):
            self._note(f"{line.name} is read as {best.name}")
        return best

    def _doubt(self, base: str) -> None:
        """Refuse a slip of the hand. Any other name may be that of a call in a later Linux."""
        known = sorted({syscall.base for syscall in self._descriptions.chosen()})
        if meant := next((name for name in known if base in _slips(name)), None):
            self._refuse(f"unknown call {base}. Is it {meant}?")
        guess = "".join(f" for {name}" for name in difflib.get_close_matches(base, known, 1, 0.8))
        self._note(f"{base} is newer than our table of x86-64's calls, or is a mistake{guess}")

    def _fields(self, kind: Struct, items: Sequence[Written], direction: str) -> Value:
        if any(item.form != "number" or item.number for item in items[len(kind.fields) :]):
            self._note(f"{kind.name} has {len(kind.fields)} parts, and the rest are left out")
        return tuple(
            self._value(field.type, item, field.direction or direction, field.name)
            for field, item in zip(kind.fields, [*items, *[None] * len(kind.fields)], strict=False)
        )

    def _value(self, kind: Type, item: Written | None, direction: str, name: str) -> Value:
        self._values += 1
        if self._values > MAX_BYTES:
            self._refuse(f"a program has at most {MAX_BYTES} values. Shorten it.")
        if item and item.name not in _KEYWORDS:
            if (value := self._fitted(kind, item, direction, name)) is not None:
                return value
            self._note(f"{name} does not fit its description, and has its default")
        elif item and item.name == "nil" and isinstance(kind, Pointer):
            return 0
        return default_of(kind, direction, self._new_variable)

    def _fitted(self, kind: Type, item: Written, direction: str, name: str) -> Value:
        inner = item.items[0] if item.items else None
        match kind, item.form:
            case Resource(), "made" | "number" if direction == "out":
                self._made_here[item.name] = variable = self._new_variable()
                return Made(variable)
            case Resource(lineage=()), "made" if (
                inner and inner.form == "number" and not isinstance(kind, Digits)
            ):
                self._made_here[item.name] = variable = self._new_variable()
                return Made(variable, inner.number)
            case _, "made":
                self._note(f"{name} gives no resource, so {item.name} has its default")
                return self._value(kind, inner, direction, name)
            case Resource() as resource, "name":
                if item.altered:
                    self._note(f"the arithmetic on {item.name} is ignored")
                known = self._variables[item.name]
                return resource.specials[0] if known is None else Use(known)
            case Scalar() | Pointer() | Pages(), "number":
                return item.number
            case Pointer() as pointer, "pointer":
                if inner and inner.form == "data" and not isinstance(pointer.target, Buffer):
                    blob = self._value(Buffer("blob"), inner, "in", name)
                    return Pointed((Choice("ANYBLOB", blob),), squashed=True)
                if item.altered:
                    return Pointed(self._value(SQUASHED, inner, "in", name), squashed=True)
                return Pointed(self._value(pointer.target, inner, pointer.direction, name))
            case Pages(), "pages":
                return Blank(self._size(item.number * PAGE) // PAGE)
            case Buffer(), "data":
                size = self._size(item.number)
                return Blank(size) if direction == "out" else item.data[:size].ljust(size, b"\0")
            case Buffer(), "group" if all(byte.form == "number" for byte in item.items):
                return bytes(byte.number & 0xFF for byte in item.items)
            case Struct() as struct, "group":
                return self._fields(struct, item.items, direction)
            case Array() as array, "group":
                return tuple(self._value(array.item, one, direction, name) for one in item.items)
            case Union() as union, _:
                return self._choice(union, item, direction)
            case _, "choice":
                # syzkaller has a union here, and we describe one of its shapes.
                return self._value(kind, inner, direction, name)
        return None

    def _choice(self, kind: Union, item: Written, direction: str) -> Choice | None:
        if item.form != "choice" or not (chosen := kind.field_named(item.name)):
            if kind is ANY:
                forms = ", ".join(f"@{field.name}" for field in kind.fields)
                self._refuse(f"a part after ANY= has no known size. Use {forms}.")
            return None
        inner = item.items[0] if item.items else None
        direction = chosen.direction or direction
        return Choice(chosen.name, self._value(chosen.type, inner, direction, chosen.name))

    def _size(self, size: int) -> int:
        if not 0 <= size <= MAX_BYTES:
            self._note(f"a buffer of {size} bytes is cut to at most {MAX_BYTES}")
        return min(max(size, 0), MAX_BYTES)


def _slips(name: str) -> Iterator[str]:
    """Yield the name with a letter left out, and with two swapped."""
    for n in range(len(name)):
        yield name[:n] + name[n + 1 :]
        yield name[:n] + name[n : n + 2][::-1] + name[n + 2 :]
