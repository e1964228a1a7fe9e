"""A barrier to add, and what a set of them costs."""

from collections.abc import Iterable
from dataclasses import dataclass

from kconc_lab.core.site import Site

_TIERS = (("smp_mb",), ("release", "acquire"), ("smp_wmb", "smp_rmb"))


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


def cost(fix: Iterable[Barrier]) -> tuple[int, ...]:
    """Count full barriers first, then releases and acquires, then the one-sided fences."""
    words = [barrier.barrier for barrier in fix]
    return tuple(sum(word in tier for word in words) for tier in _TIERS)
