"""A program as a C scenario that makes the same calls with the same bytes."""

import itertools
from collections.abc import Iterator, Sequence

from kconc_lab.programs.calls import Call
from kconc_lab.programs.layout import lay_out
from kconc_lab.programs.threads import thread_starts
from kconc_lab.programs.types import WORD
from kconc_lab.programs.writing import call_lines, variable_names

_HEAD = """\
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include <kconc.h>
"""
_KEEP = """\
static void keep(long *variable, long result)
{
	if (result != -1)
		*variable = result;
}
"""
_BYTES_A_LINE = 20


def c_scenario(calls: Sequence[Call]) -> str:
    names, starts = variable_names(calls), thread_starts(calls)
    kinds = {variable: kind for call in calls for variable, kind in call.makes.items()}
    defaults = [
        f"{name} = {_long(kinds[variable].specials[0])};" for variable, name in names.items()
    ]

    def making(start: int, end: int) -> list[str]:
        return [f"call{n}();" for n in range(start, end)]

    parts = [_HEAD]
    if names:
        parts.append(f"static long {', '.join(names.values())};\n")
    if any(call.result in names for call in calls):
        parts.append(_KEEP)
    for n, (call, line) in enumerate(zip(calls, call_lines(calls), strict=True)):
        body = _function(f"static void call{n}", list(_statements(call, names)))
        parts.append(f"// {line}\n{body}")
    setup = ["KCONC_ASSERT(kconc_tidy());", *defaults, *making(0, starts[0])]
    parts.append(_function("void setup", setup))
    for thread, (start, end) in enumerate(itertools.pairwise(starts)):
        parts.append(_function(f"void thread{thread}", making(start, end)))
    if after := making(starts[-1], len(calls)):
        parts.append(_function("void check", after))
    return "\n".join([*parts, _function("void teardown", ["kconc_tidy();"])])


def _function(head: str, statements: list[str]) -> str:
    return "".join([f"{head}(void)\n{{\n", *(f"\t{line}\n" for line in statements), "}\n"])


def _statements(call: Call, names: dict[int, str]) -> Iterator[str]:
    registers = lay_out(call)
    buffers = {region: f"b{n}" for n, region in enumerate(registers.with_all_behind_it()[1:])}
    for region, name in buffers.items():
        yield f"static _Alignas({region.alignment}) char {name}[{len(region.data) or 1}];"
    for region, name in buffers.items():
        yield _filling(name, bytes(region.data))
        for offset, target in region.pointers.items():
            yield f"memcpy({name} + {offset}, &(char *){{ {buffers[target]} }}, {WORD});"
        for use in region.uses:
            place, variable = f"{name} + {use.offset}", names[use.variable]
            if use.digits:
                text = f'char text[{use.size + 1}]; sprintf(text, "{use.digits.form}", {variable});'
                yield f"{{ {text} memcpy({place}, text, {use.size}); }}"
            else:
                yield f"memcpy({place}, &{variable}, {use.size});"

    arguments = {
        offset: _long(int.from_bytes(registers.data[offset : offset + WORD], "little"))
        for offset in range(0, len(registers.data), WORD)
    }
    arguments |= {offset: buffers[target] for offset, target in registers.pointers.items()}
    arguments |= {use.offset: names[use.variable] for use in registers.uses}
    # Some calls read more registers than they are described with.
    words = [str(call.syscall.number), *arguments.values(), *["0L"] * (6 - len(arguments))]
    made = f"syscall({', '.join(words)})"
    yield f"keep(&{names[call.result]}, {made});" if call.result in names else f"{made};"
    for region, name in buffers.items():
        for slot in (slot for slot in region.makes if slot.variable in names):
            yield f"memcpy(&{names[slot.variable]}, {name} + {slot.offset}, {slot.size});"


def _filling(name: str, data: bytes) -> str:
    if not any(data):
        return f"memset({name}, 0, sizeof({name}));"
    pieces = (data[at : at + _BYTES_A_LINE] for at in range(0, len(data), _BYTES_A_LINE))
    text = "\n\t       ".join(f'"{"".join(map(_character, piece))}"' for piece in pieces)
    return f"memcpy({name}, {text}, {len(data)});"


def _character(byte: int) -> str:
    return chr(byte) if 32 <= byte < 127 and chr(byte) not in '"\\?' else f"\\{byte:03o}"


def _long(value: int) -> str:
    signed = (value + (1 << 63)) % (1 << 64) - (1 << 63)
    return f"{signed}L" if -4096 < signed < 10 else f"{value % (1 << 64):#x}L"
