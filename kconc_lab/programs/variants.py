"""Which description, if any, can stand for a call whose name has none.

syzkaller writes only what differs from its own description: a path that never varies is left
out, and a struct's fields have no sizes. Another variant's description would fill those gaps
with something else, so it serves only a line that has none.
"""

from collections.abc import Iterable, Mapping

from kconc_lab.programs.notation import Line, Written
from kconc_lab.programs.types import (
    Buffer,
    Const,
    Integer,
    Pages,
    Pointer,
    Resource,
    Scalar,
    Syscall,
    Type,
)

_LOW_WORD = 0xFFFFFFFF

Resources = Mapping[str, Resource]


def equivalent(line: Line, variants: Iterable[Syscall], resources: Resources) -> Syscall | None:
    """Choose a variant that makes the call as it is written. `resources` has the names' kinds."""
    fitting = (syscall for syscall in variants if _serves(syscall, line, resources))
    return max(fitting, key=_constant_count, default=None)


def _constant_count(syscall: Syscall) -> int:
    return sum(isinstance(field.type, Const) for field in syscall.arguments.fields)


def _serves(syscall: Syscall, line: Line, resources: Resources) -> bool:
    kinds, has_constants = [f.type for f in syscall.arguments.fields], _constant_count(syscall) > 0
    if len(kinds) != len(line.arguments) or ("$" in syscall.name and not has_constants):
        return False
    pairs = list(zip(kinds, line.arguments, strict=True))
    is_same_operation = has_constants and all(_is_listed(*pair, resources) for pair in pairs)
    return all(
        _is_spelt_out(*pair) or (is_same_operation and _points_to_an_integer(*pair))
        for pair in pairs
    )


def _is_spelt_out(kind: Type, item: Written) -> bool:
    """Whether the kernel gets the same bytes under any description."""
    match kind, item.form:
        case Const() as constant, "number":
            return _is_among(item.number, [constant.value]) and _is_plain(constant)
        case Scalar() as scalar, "number":
            return _is_plain(scalar)
        case (Pointer() | Pages(), "number") | (Pages(), "pages"):
            return True
        case Pointer(), "name":
            return item.name == "nil"
        case Resource(), "name":
            return item.name != "AUTO"
        case Pointer() as pointer, "pointer" if item.items:
            return item.altered or _keeps_the_bytes(pointer, item.items[0])
    return False


def _keeps_the_bytes(pointer: Pointer, item: Written) -> bool:
    if item.form != "data" or not isinstance(pointer.target, Buffer):
        return item.form == "data"
    choices = pointer.target.choices
    return not any(item.data) if pointer.direction == "out" else not choices or item.data in choices


def _is_listed(kind: Type, item: Written, resources: Resources) -> bool:
    """A command's number means one thing only to one kind of descriptor."""
    if isinstance(kind, Resource):
        return item.name in resources and resources[item.name].is_a(kind)
    return not (isinstance(kind, Integer) and kind.choices) or _is_among(item.number, kind.choices)


def _points_to_an_integer(kind: Type, item: Written) -> bool:
    """Its width is the kernel's to say, so it is the same in each description of the operation."""
    if not isinstance(kind, Pointer) or item.form != "pointer":
        return False
    is_given = item.items[0].form == "number" if item.items else kind.direction == "out"
    return is_given and isinstance(kind.target, Scalar) and _is_plain(kind.target)


def _is_plain(kind: Scalar) -> bool:
    return not kind.big_endian and not (isinstance(kind, Integer) and kind.offset)


def _is_among(number: int, values: Iterable[int]) -> bool:
    return any(number & _LOW_WORD == value & _LOW_WORD for value in values)
