"""A barrier to add, and what a set of them costs."""

from collections.abc import Iterable
from dataclasses import dataclass

from kconc_lab.core.site import Site
from kconc_lab.litmus.fixes.cheapest import COSTS


@dataclass(frozen=True)
class Barrier:
    """A fence just before a line, or a release or an acquire on that line's access.

    As a string, it is what --with takes.
    """

    barrier: str
    file: str
    line: int

    def is_at(self, site: Site) -> bool:
        return any((frame.file, frame.line) == (self.file, self.line) for frame in site.frames)

    def __str__(self) -> str:
        return f"{self.barrier}@{self.file}:{self.line}"


Fix = tuple[Barrier, ...]


def cost(fix: Iterable[Barrier]) -> int:
    return sum(COSTS[barrier.barrier] for barrier in fix)
