"""Which accesses meet, though the allocator gives them other addresses in each run."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple

from kconc_lab.strategies.complete.paths import Fork, Step
from kconc_lab.strategies.complete.values import WORD, Unrepeatable, span_of
from kconc_lab.trace.pointers import is_allocated


class Use(NamedTuple):
    """A location that threads share, and where its bytes lie in one access."""

    location: int
    offsets: tuple[int, ...]


class Words:
    """Two accesses are to one word if any run has shown them so."""

    def __init__(self) -> None:
        self._parents: dict[Hashable, Hashable] = {}
        self._offsets: dict[Fork, set[int]] = defaultdict(set)
        self.changes = 0

    def learn(self, steps: Iterable[Step]) -> None:
        """Take in the steps of one run."""
        firsts: dict[int, Hashable] = {}
        for step in steps:
            fork, address = step.fork, step.event.address
            is_free = step.event.kind == "free"
            offsets = step.written if is_free else range(len(span_of(step.event)))
            self.changes += not self._offsets[fork].issuperset(offsets)
            self._offsets[fork].update(offsets)
            for word in {(address + offset) // WORD for offset in offsets}:
                own = (fork, word - address // WORD)
                first = firsts.setdefault(word, own if is_allocated(address) else word)
                if (root := self._root(own)) != self._root(first):
                    self._parents[root] = self._root(first)
                    self.changes += 1
        if len(set(map(self._root, firsts.values()))) < len(firsts):
            raise Unrepeatable

    def uses(self) -> dict[Fork, list[Use]]:
        """Cut the words into locations, each accessed as one, and keep those with a conflict."""
        by_byte: dict[Hashable, dict[Fork, int]] = defaultdict(dict)
        for fork, offset, byte in self._bytes():
            by_byte[byte][fork] = offset
        locations: dict[frozenset[Fork], list[dict[Fork, int]]] = defaultdict(list)
        for forks in by_byte.values():
            is_shared = len({fork.event.thread for fork in forks}) > 1
            if is_shared and any(fork.event.kind != "load" for fork in forks):
                locations[frozenset(forks)].append(forks)
        uses: dict[Fork, list[Use]] = defaultdict(list)
        for location, parts in enumerate(locations.values()):
            for fork in parts[0]:
                uses[fork].append(Use(location, tuple(part[fork] for part in parts)))
        return dict(uses)

    def _root(self, word: Hashable) -> Hashable:
        while word in self._parents:
            word = self._parents[word]
        return word

    def _bytes(self) -> Iterator[tuple[Fork, int, Hashable]]:
        for fork, offsets in self._offsets.items():
            for offset in sorted(offsets):
                word, byte = divmod(fork.event.address % WORD + offset, WORD)
                yield fork, offset, (self._root((fork, word)), byte)
