"""A line of source among its neighbours, by which it is known again after the file is edited."""

from __future__ import annotations

import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

_LINES_EACH_SIDE = 8


@dataclass(frozen=True)
class Context:
    """Four hex digits for each line that is not blank, nearest first. Empty if it is unknown."""

    above: str = ""
    line: str = ""
    below: str = ""

    @classmethod
    def of(cls, lines: Sequence[str], number: int) -> Context:
        if not 0 < number <= len(lines):
            return cls()
        above, below = ("".join(islice(side, _LINES_EACH_SIDE)) for side in _sides(lines, number))
        return cls(above, _hash(lines[number - 1]), below)

    def has_text_of(self, lines: Sequence[str], number: int) -> bool:
        """Whether that line reads as this one did, as far as both are known."""
        return not self._can_tell(lines, number) or self.line == _hash(lines[number - 1])

    def surrounds(self, lines: Sequence[str], number: int) -> bool:
        """Whether the old neighbours stand around that line in order, whatever came between."""
        if not self._can_tell(lines, number):
            return True
        sides = zip((self.above, self.below), _sides(lines, number), strict=True)
        return all(old in side for hashes, side in sides for old in re.findall("....", hashes))

    def _can_tell(self, lines: Sequence[str], number: int) -> bool:
        return bool(self.line) and 0 < number <= len(lines)


def _sides(lines: Sequence[str], number: int) -> tuple[Iterator[str], Iterator[str]]:
    return _hashes(reversed(lines[: number - 1])), _hashes(lines[number:])


def _hashes(lines: Iterable[str]) -> Iterator[str]:
    return map(_hash, filter(str.strip, lines))


def _hash(line: str) -> str:
    text = "".join(line.split()).encode(errors="replace")
    return f"{zlib.crc32(text) & 0xFFFF:04x}"
