"""A program on its way to the executor, and what comes back. kernel/abi/program.h has both."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from kconc_lab.core.errors import ScenarioError
from kconc_lab.core.report import Report
from kconc_lab.core.run import Returned
from kconc_lab.native._trace import ffi, lib
from kconc_lab.native.structs import Array
from kconc_lab.programs.calls import Call
from kconc_lab.programs.layout import Region, lay_out
from kconc_lab.programs.threads import needs_own_process, thread_starts
from kconc_lab.programs.types import WORD

_HEADER = ffi.sizeof("struct kconc_program")
_CALL = ffi.sizeof("struct kconc_program_call")
_RESULT = ffi.offsetof("struct kconc_program_call", "result")


@dataclass(frozen=True)
class Covered:
    """For each call made in sequence: its errno, and the low half of each address from KCOV."""

    errors: tuple[int, ...] = ()
    blocks: tuple[Array, ...] = ()
    report: Report | None = None


def image_of(calls: Sequence[Call], name: str, *, cover: bool = False) -> bytes:
    image = bytearray(_HEADER + _CALL * len(calls))
    homes: dict[int, tuple[int, int]] = {}
    for n, call in enumerate(calls):
        _add_call(image, _HEADER + _CALL * n, call, homes)
        if len(image) > lib.KCONC_MAX_IMAGE:
            raise ScenarioError(
                f"{name} has over {lib.KCONC_MAX_IMAGE >> 10} KiB of arguments. Shorten them."
            )
    flags = lib.KCONC_PROGRAM_COVER * cover | lib.KCONC_PROGRAM_ALONE * needs_own_process(calls)
    header = ffi.new("struct kconc_program *", [flags, len(calls), thread_starts(calls)])
    image[:_HEADER] = ffi.buffer(header, _HEADER)[:]
    return bytes(image)


def _add_call(image: bytearray, at: int, call: Call, homes: dict[int, tuple[int, int]]) -> None:
    """`homes` has the offset and the size of each variable."""
    registers = lay_out(call)
    offsets: dict[Region, int] = {registers: at}
    for region in registers.with_all_behind_it()[1:]:
        image += bytes(-len(image) % region.alignment)
        offsets[region] = len(image)
        image += region.data

    copies = []
    record = ffi.new("struct kconc_program_call *", {"number": call.syscall.number % (1 << 32)})
    for region, offset in offsets.items():
        for use in region.uses:
            home, size = homes[use.variable]
            base = use.digits.base if use.digits else 0
            prefix = len("0x") if base == 16 else 0
            digits = use.size - prefix if base else 0
            copies.append((home, offset + use.offset + prefix, min(size, use.size), base, digits))
        homes |= {slot.variable: (offset + slot.offset, slot.size) for slot in region.makes}
    if call.result is not None and call.syscall.result:
        homes[call.result] = at + _RESULT, WORD
        record.result = call.syscall.result.specials[0] % (1 << 64)
    image += bytes(-len(image) % WORD)
    record.copies, record.copy_count = len(image), len(copies)
    image += ffi.buffer(ffi.new("struct kconc_copy[]", copies))[:]

    image[at : at + _CALL] = ffi.buffer(record)[:]
    image[at : at + len(registers.data)] = registers.data
    for region, offset in offsets.items():
        for place, target in region.pointers.items():
            address = lib.KCONC_IMAGE_ADDRESS + offsets[target]
            image[offset + place : offset + place + WORD] = address.to_bytes(WORD, "little")


def _records(window: Any, count: int) -> list[Any]:
    """A run that ended early gives none."""
    if not window.reply.given_size >= count * _CALL > 0:
        return []
    return list(ffi.cast("struct kconc_program_call *", window.payload)[0:count])


def returns_in(window: Any, count: int) -> tuple[Returned, ...]:
    return tuple(Returned(record.error, record.events) for record in _records(window, count))


def coverage_in(window: Any, count: int) -> Covered:
    records = _records(window, count)
    given = ffi.buffer(window.payload, min(window.reply.given_size, lib.KCONC_MAX_PAYLOAD))
    words = np.frombuffer(given, np.uint64, len(given) // WORD)[count * _CALL // WORD :]
    blocks = np.split(words.astype(np.uint32), [record.blocks for record in records])
    return Covered(tuple(record.error for record in records), tuple(blocks[:-1]))
