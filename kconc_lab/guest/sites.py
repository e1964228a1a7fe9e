"""The table of sites that the pass leaves in an ELF file. llvm-pass/SiteTable.h has its format."""

import bisect
import json
import struct
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path

from elftools.elf.elffile import ELFFile

from kconc_lab.core.site import Frame, Site
from kconc_lab.native._trace import ffi, lib
from kconc_lab.native.enums import KINDS, ORDERS

_HEADER = struct.Struct("<QII")


@dataclass(frozen=True)
class _Unit:
    """One C file's sites. A kernel has too many to parse them all."""

    first_id: int
    count: int
    text: bytes

    @cached_property
    def sites(self) -> list[Site]:
        table = json.loads(self.text)
        strings = table["strings"]
        chains: list[tuple[Frame, ...]] = []
        for file, function, line, _column, caller in table["frames"]:
            frame = Frame(strings[function], strings[file], line)
            chains.append((frame, *chains[caller]) if caller >= 0 else (frame,))

        sites: list[Site] = []
        copies: Counter[Site] = Counter()
        for frame, field, kind, order, flags, size in table["sites"]:
            frames = chains[frame] if frame >= 0 else ()
            traced = not flags & lib.KCONC_SITE_UNTRACED
            like = Site(0, KINDS[kind], ORDERS[order], size, strings[field], frames, traced)
            sites.append(replace(like, id=self.first_id + len(sites), copy=copies[like]))
            copies[like] += 1
        return sites


class SiteTable:
    """The sites of vmlinux, or of a scenario module."""

    def __init__(self, elf: Path, *, is_module: bool = False) -> None:
        with elf.open("rb") as file:
            section = ELFFile(file).get_section_by_name(".kconc_sites")
            data = section.data() if section else b""
        units = []
        offset = 0
        while offset < len(data):
            address, count, length = _HEADER.unpack_from(data, offset)
            offset += _HEADER.size + length
            first_id = (address & 0x7FFFFFFF) // ffi.sizeof("struct kconc_site")
            text = data[offset - length : offset]
            units.append(_Unit(lib.KCONC_MODULE_SITE if is_module else first_id, count, text))
        self._units = sorted(units, key=lambda unit: unit.first_id)
        self._units_with = lru_cache(64)(self._search)

    def get(self, site_id: int) -> Site | None:
        """Return the site with this id, if it is in this table."""
        index = bisect.bisect_right(self._units, site_id, key=lambda unit: unit.first_id) - 1
        if index < 0 or site_id >= self._units[index].first_id + self._units[index].count:
            return None
        return self._units[index].sites[site_id - self._units[index].first_id]

    def mentioning(self, *endings: str) -> Iterator[Site]:
        """Yield the sites of each C file whose table has strings with all these endings."""
        for unit in self._units_with(endings):
            yield from unit.sites

    def _search(self, endings: tuple[str, ...]) -> list[_Unit]:
        needles = [json.dumps(ending, ensure_ascii=False)[1:].encode() for ending in endings]
        return [unit for unit in self._units if all(needle in unit.text for needle in needles)]
