"""From calls to a program's text."""

from collections.abc import Sequence

from kconc_lab.programs.calls import Call
from kconc_lab.programs.reading import DESCRIPTION_MARK
from kconc_lab.programs.types import PAGE, Array, Buffer, Pages, Resource
from kconc_lab.programs.values import Blank, Choice, Made, Part, Pointed, Use

# Where syzkaller's programs keep their data. We choose addresses of our own.
_PAGES_ADDRESS = 0x7F0000FF0000
_WORD_MASK = (1 << 64) - 1


def variable_names(calls: Sequence[Call]) -> dict[int, str]:
    """Number the variables that are used, in the order in which they are made."""
    used = {variable for call in calls for variable in call.uses}
    in_order = (variable for call in calls for variable in call.makes if variable in used)
    return {variable: f"r{n}" for n, variable in enumerate(in_order)}


def call_lines(calls: Sequence[Call]) -> list[str]:
    names = variable_names(calls)
    return [_line(call, names) for call in calls]


def text_of(calls: Sequence[Call]) -> str:
    return "".join(f"{line}\n" for line in call_lines(calls))


def description_comments(calls: Sequence[Call]) -> str:
    """Write what the calls mean, so that the program means the same to any later release."""
    needed = dict.fromkeys(text for call in calls for text in call.syscall.text)
    lines = (line for text in needed for line in text.split("\n"))
    return "".join(f"{DESCRIPTION_MARK}{line}\n" for line in lines)


def _line(call: Call, names: dict[int, str]) -> str:
    result = f"{names[call.result]} = " if call.result in names else ""
    arguments = ", ".join(_value(part, names) for part in call.parts[0].children())
    return f"{result}{call.syscall.name}({arguments}){' (async)' * call.is_async}"


def _value(part: Part, names: dict[int, str]) -> str:
    kind, value = part.type, part.value
    inner = ", ".join(_value(child, names) for child in part.children())
    match value:
        case int():
            return f"{value & _WORD_MASK:#x}"
        case bytes() if isinstance(kind, Buffer) and kind.flavour != "blob":
            return f"'{''.join(map(_character, value))}'"
        case bytes():
            return f'"{value.hex()}"'
        case Use():
            return names[value.variable]
        case Made() if isinstance(kind, Resource):
            mark = f"<{names[value.variable]}=>" if value.variable in names else ""
            return f"{mark}{value.before(kind) & _WORD_MASK:#x}"
        case Blank() if isinstance(kind, Pages):
            return f"&({_PAGES_ADDRESS:#x}/{value.size * PAGE:#x})=nil"
        case Blank():
            return f'""/{value.size}'
        case Pointed():
            return f"&AUTO={'ANY=' * value.squashed}{inner}"
        case Choice():
            return f"@{value.field}={inner}"
        case tuple():
            return f"[{inner}]" if isinstance(kind, Array) else f"{{{inner}}}"
    return "AUTO"


def _character(byte: int) -> str:
    return chr(byte) if 32 <= byte < 127 and chr(byte) not in "'\"\\" else f"\\x{byte:02x}"
