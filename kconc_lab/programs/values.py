"""The values of arguments, and ways through them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from kconc_lab.programs.types import (
    SQUASHED,
    Array,
    Buffer,
    Const,
    Integer,
    Pages,
    Pointer,
    Resource,
    Struct,
    Type,
    Union,
)


@dataclass(frozen=True)
class Use:
    """The resource in a variable."""

    variable: int


@dataclass(frozen=True)
class Made:
    """A field that the kernel fills with a resource, which goes into a variable.

    Until then it holds `initial`, or else the resource's default.
    """

    variable: int
    initial: int | None = None

    def before(self, kind: Resource) -> int:
        return kind.specials[0] if self.initial is None else self.initial


@dataclass(frozen=True)
class Blank:
    """Room for the kernel's output: bytes in a buffer, or whole pages."""

    size: int


@dataclass(frozen=True)
class Pointed:
    target: Value
    squashed: bool = False


@dataclass(frozen=True)
class Choice:
    field: str
    value: Value


Value = int | bytes | Use | Made | Blank | Pointed | Choice | tuple["Value", ...] | None
"""None is AUTO: a length that is worked out. A number stands for a pointer too."""

Path = tuple[int, ...]


@dataclass(frozen=True)
class Part:
    """A value somewhere inside a call's arguments."""

    type: Type
    value: Value
    direction: str = "in"
    path: Path = ()

    def children(self) -> list[Part]:
        kind, value, direction, path = self.type, self.value, self.direction, self.path
        if isinstance(kind, Pointer) and isinstance(value, Pointed):
            if value.squashed:
                return [Part(SQUASHED, value.target, "in", (*path, 0))]
            return [Part(kind.target, value.target, kind.direction, (*path, 0))]
        if isinstance(kind, Union) and isinstance(value, Choice):
            chosen = kind.field_named(value.field)
            assert chosen
            return [Part(chosen.type, value.value, chosen.direction or direction, (*path, 0))]
        if isinstance(kind, Struct) and isinstance(value, tuple):
            return [
                Part(field.type, item, field.direction or direction, (*path, n))
                for n, (field, item) in enumerate(zip(kind.fields, value, strict=True))
            ]
        if isinstance(kind, Array) and isinstance(value, tuple):
            return [Part(kind.item, item, direction, (*path, n)) for n, item in enumerate(value)]
        return []

    def walk(self) -> Iterator[Part]:
        """Yield this part, and every one inside it."""
        yield self
        for child in self.children():
            yield from child.walk()


def replaced(value: Value, path: Path, new: Value) -> Value:
    if not path:
        return new
    index, rest = path[0], path[1:]
    if isinstance(value, Pointed):
        return replace(value, target=replaced(value.target, rest, new))
    if isinstance(value, Choice):
        return replace(value, value=replaced(value.value, rest, new))
    assert isinstance(value, tuple)
    return (*value[:index], replaced(value[index], rest, new), *value[index + 1 :])


def default_of(kind: Type, direction: str, new_variable: Callable[[], int]) -> Value:
    """Give what an argument is when a program leaves it out."""
    match kind:
        case Const():
            return kind.value
        case Resource():
            return Made(new_variable()) if direction == "out" else kind.specials[0]
        case Integer():
            return 0
        case Buffer():
            size = kind.span.start if kind.span else 0
            first_choice = kind.choices[0] if kind.choices else bytes(size)
            return Blank(size) if direction == "out" else first_choice
        case Pointer(optional=False):
            return Pointed(default_of(kind.target, kind.direction, new_variable))
        case Pointer():
            return 0
        case Pages():
            return Blank(kind.span.start)
        case Array():
            count = kind.span.start if kind.span else 0
            return tuple(default_of(kind.item, direction, new_variable) for _ in range(count))
        case Struct():
            fields = kind.fields
            return tuple(default_of(f.type, f.direction or direction, new_variable) for f in fields)
        case Union():
            first = kind.fields[0]
            inner = default_of(first.type, first.direction or direction, new_variable)
            return Choice(first.name, inner)
    return None
