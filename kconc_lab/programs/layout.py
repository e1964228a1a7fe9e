"""A call's arguments as bytes, laid out as the C compiler would on x86-64."""

from __future__ import annotations

import functools
from dataclasses import dataclass, field

from kconc_lab.programs.calls import Call
from kconc_lab.programs.types import (
    ANY,
    PAGE,
    WORD,
    Array,
    Buffer,
    Digits,
    Integer,
    Length,
    Pages,
    Pointer,
    Record,
    Resource,
    Scalar,
    Struct,
    Type,
    Union,
)
from kconc_lab.programs.values import Blank, Made, Part, Use

_NO_OFFSET = (1 << 64) - 1


@dataclass(frozen=True)
class Slot:
    """Where a variable goes in, or comes out."""

    offset: int
    size: int
    variable: int
    digits: Digits | None = None


@dataclass(eq=False)
class Region:
    """A call's argument registers, or the memory behind one pointer."""

    alignment: int = WORD
    data: bytearray = field(default_factory=bytearray)
    pointers: dict[int, Region] = field(default_factory=dict)
    uses: list[Slot] = field(default_factory=list)
    makes: list[Slot] = field(default_factory=list)

    def with_all_behind_it(self) -> list[Region]:
        behind = (r for target in self.pointers.values() for r in target.with_all_behind_it())
        return [self, *behind]

    def pad(self, start: int, size: int) -> None:
        self.data += bytes(max(0, start + size - len(self.data)))


def lay_out(call: Call) -> Region:
    """Give the registers, a word for each argument."""
    registers, whole = Region(), call.parts[0]
    for argument in whole.children():
        start = len(registers.data)
        _put(registers, argument, (whole,), in_register=True)
        registers.pad(start, WORD)
    return registers


def _put(region: Region, part: Part, outer: tuple[Part, ...], in_register: bool = False) -> None:
    kind, value, start = part.type, part.value, len(region.data)
    if isinstance(kind, Digits):
        if isinstance(value, Use):
            region.uses.append(Slot(start, kind.size, value.variable, kind))
        region.data += (kind.form % (_number(part, outer) % (1 << 64))).encode()
    elif isinstance(kind, Scalar):
        size = WORD if in_register and not kind.big_endian else kind.size
        if isinstance(value, Use | Made):
            slots = region.uses if isinstance(value, Use) else region.makes
            slots.append(Slot(start, kind.size, value.variable))
        number = _number(part, outer) % (1 << 8 * size)
        region.data += number.to_bytes(size, "big" if kind.big_endian else "little")
    elif isinstance(kind, Pointer | Pages):
        if isinstance(value, Blank):
            region.pointers[start] = Region(PAGE, bytearray(value.size * PAGE))
        for child in part.children():
            region.pointers[start] = target = Region(max(WORD, _alignment(child.type)))
            _put(target, child, outer)
        region.data += ((value if isinstance(value, int) else 0) % (1 << 64)).to_bytes(8, "little")
    elif isinstance(kind, Buffer):
        region.data += value if isinstance(value, bytes) else b""
        region.pad(start, _size(part))
    else:
        inside = (*outer, part) if isinstance(kind, Struct) else outer
        for child in part.children():
            if isinstance(kind, Struct) and not kind.packed:
                region.pad(start, _rounded(len(region.data) - start, _alignment(child.type)))
            _put(region, child, inside)
        region.pad(start, _size(part))


def _number(part: Part, outer: tuple[Part, ...]) -> int:
    kind, value = part.type, part.value
    if isinstance(value, int):
        offset = kind.offset if isinstance(kind, Integer) else 0
        # To syzkaller, all ones in a proc means plain 0.
        return 0 if offset and value == _NO_OFFSET else value + offset
    if isinstance(kind, Resource):
        return value.before(kind) if isinstance(value, Made) else 0
    assert isinstance(kind, Length)
    return _length(kind, outer)


def _length(kind: Length, outer: tuple[Part, ...]) -> int:
    measured = _measured(kind.of, outer)
    if isinstance(measured.type, Pages):
        return measured.value.size * PAGE if isinstance(measured.value, Blank) else 0
    if isinstance(measured.type, Pointer):
        if not (targets := measured.children()):
            return 0
        measured = targets[0]
    if not kind.bits and isinstance(measured.type, Array) and measured.type.item is not ANY:
        return len(measured.children())
    return _size(measured) * 8 // (kind.bits or 8)


def _measured(name: str, outer: tuple[Part, ...]) -> Part:
    for part in reversed(outer):
        assert isinstance(part.type, Struct)
        for field_of, child in zip(part.type.fields, part.children(), strict=True):
            if field_of.name == name:
                return child
        if name in ("parent", part.type.name):
            return part
    return outer[-1]


def _size(part: Part) -> int:
    kind, value = part.type, part.value
    if isinstance(kind, Scalar):
        return kind.size
    if isinstance(kind, Pointer | Pages):
        return WORD
    if isinstance(kind, Buffer):
        given = value.size if isinstance(value, Blank) else len(value)  # type: ignore[arg-type]
        return max(given, _fixed_size(kind) or 0)
    size = 0
    for child in part.children():
        if isinstance(kind, Struct) and not kind.packed:
            size = _rounded(size, _alignment(child.type))
        size += _size(child)
    if isinstance(kind, Struct):
        return max(_rounded(size, _alignment(kind)), kind.size)
    return max(size, _fixed_size(kind) or 0)


@functools.lru_cache(4096)
def _fixed_size(kind: Type) -> int | None:
    """Give the size that every value of a type has, if there is one."""
    if isinstance(kind, Scalar):
        return kind.size
    if isinstance(kind, Pointer | Pages):
        return WORD
    if isinstance(kind, Buffer | Array):
        item = _fixed_size(kind.item) if isinstance(kind, Array) else 1
        return kind.span.start * item if item and kind.span and len(kind.span) == 1 else None
    sizes = [_fixed_size(field.type) for field in kind.fields]
    if isinstance(kind, Union):
        largest = _rounded(max(size or 0 for size in sizes), _alignment(kind))
        return None if kind.varlen else max(largest, kind.size)
    if None in sizes:
        return kind.size or None
    end = 0
    for member, size in zip(kind.fields, sizes, strict=True):
        end = _rounded(end, 1 if kind.packed else _alignment(member.type)) + (size or 0)
    return max(_rounded(end, _alignment(kind)), kind.size)


@functools.lru_cache(4096)
def _alignment(kind: Type) -> int:
    if kind is ANY:
        return 1
    if isinstance(kind, Struct) and (kind.alignment or kind.packed):
        return kind.alignment or 1
    if isinstance(kind, Record):
        return max((_alignment(field.type) for field in kind.fields), default=1)
    if isinstance(kind, Array):
        return _alignment(kind.item)
    return 1 if isinstance(kind, Buffer) else _fixed_size(kind) or 1


def _rounded(size: int, alignment: int) -> int:
    return size + -size % alignment
