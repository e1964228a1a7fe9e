"""The locks that are held, and when they keep two threads apart."""

from typing import NamedTuple


class Held(NamedTuple):
    """A lock's address, and whether only its reader's side is taken."""

    lock: int
    shared: bool

    def excluded(self) -> tuple["Held", ...]:
        """List the ways in which no other thread can hold it meanwhile."""
        alone = Held(self.lock, False)
        return (alone,) if self.shared else (alone, Held(self.lock, True))


Lockset = frozenset[Held]


def exclude(one: Lockset, other: Lockset) -> bool:
    """Whether two threads cannot hold these at once."""
    return any(way in other for held in one for way in held.excluded())
