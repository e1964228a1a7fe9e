"""The code that a user has pointed at, by switching off a barrier or by expecting a crash."""

import posixpath
from collections.abc import Iterable
from dataclasses import dataclass

from kconc_lab.fuzzing.bitmap import block_at
from kconc_lab.guest.prepared import Prepared
from kconc_lab.native.structs import Array
from kconc_lab.reports.expected import Expected

_AT, _NEAR = 1.0, 0.2


@dataclass(frozen=True)
class Aim:
    """Each span is a function's first block, its end, and how near to the aim it is."""

    spans: tuple[tuple[int, int, float], ...] = ()

    @classmethod
    def of(cls, prepared: Prepared, without: Iterable[str], expected: Expected | None) -> "Aim":
        """Near the aim are the rest of a barrier's file, and the callers in a crash's stack."""
        barriers = (site for place in without for site in prepared.places.barriers(place))
        holders = {site.frames[-1] for site in barriers}
        near = {
            name for file in {f.file for f in holders} for name in _functions_in(prepared, file)
        }
        at = {frame.function for frame in holders}
        if expected:
            near |= {frame.function for frame in expected.stack}
            at |= {frame.function for frame in expected.stack[: expected.inlined + 1]}
        return cls(
            tuple(
                (block_at(start), block_at(start + size), _AT if name in at else _NEAR)
                for name in sorted(near | at)
                for start, size in prepared.kernel.symbols.functions.get(name, ())
            )
        )

    def nearness(self, blocks: Array) -> float:
        """From 0 to 1, for the nearest of these blocks."""
        reached = (n for low, high, n in self.spans if ((low <= blocks) & (blocks < high)).any())
        return max(reached, default=0.0)


def _functions_in(prepared: Prepared, file: str) -> set[str]:
    sites = prepared.kernel.sites.mentioning(posixpath.basename(file))
    return {frame.function for site in sites for frame in site.frames[-1:] if frame.file == file}
