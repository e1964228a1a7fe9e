"""What no run has shown yet: a read of new contents, or a new way for the threads to end."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

from kconc_lab.strategies.complete.paths import Ending, Fork, Paths, Step
from kconc_lab.strategies.complete.values import FREED, INITIAL, LOCKED, OWN, UNLOCKED, Contents
from kconc_lab.strategies.complete.witnesses import Budget, Path, Uses, Witness, witnesses
from kconc_lab.trace.preserved import read_bit, write_bit

_Part = tuple[int, tuple[Hashable, ...]]
"""A location and its contents."""


class NewRead(NamedTuple):
    """`step` is a guess at what the thread does with contents that it has yet to read there."""

    step: Step

    def is_met(self, paths: Paths) -> bool:
        return self.step.read in self.step.fork.steps


class NewEnding(NamedTuple):
    """`survivors` are bytes that must be the last written, each as a step and an offset.

    What an interleaving can give is also sought `in_order`, so that no reordering is blamed for it.
    """

    ending: Ending
    survivors: frozenset[tuple[Step, int]]
    in_order: bool

    def is_met(self, paths: Paths) -> bool:
        seen = paths.endings.get(self.ending, {}).items()
        return any(self.survivors <= own and in_order >= self.in_order for own, in_order in seen)


class _Choice(NamedTuple):
    """A path, with what it `needs` to read from other threads and what it `gives`, as masks."""

    path: Path
    needs: int
    gives: int


class Goals:
    """Covers the paths that are known when it is made. A goal comes with its witnesses."""

    def __init__(self, paths: Paths, uses: Uses, threads: int, budget: Budget) -> None:
        self._paths, self._uses, self._budget = paths, uses, budget
        self._forks = [list(paths.forks(thread)) for thread in range(threads)]
        steps = [[step for fork in own for step in fork.steps.values()] for own in self._forks]
        self._bits: dict[_Part, int] = {}
        self._stores = [[step for step in own if self._parts_written(step)] for own in steps]
        self._ends = [[self._choice(s.path) for s in own if s.event.kind == "end"] for own in steps]
        self._prefixes = [
            [self._choice(()), *(self._choice(store.path) for store in own)] for own in self._stores
        ]
        for prefixes, own in zip(self._prefixes, self._stores, strict=True):
            prefixes += (self._choice(path) for store in own for path in self._past_updates(store))
        self._locks = {
            use.location
            for fork, own in uses.items()
            if fork.event.kind in ("lock", "unlock")
            for use in own
        }

    def new_reads(self) -> Iterator[tuple[NewRead, Iterator[Witness]]]:
        forks = (fork for own in self._forks for fork in own if fork in self._uses)
        for fork in sorted(forks, key=lambda fork: len(fork.path)):
            for contents in self._contents_for(fork):
                guesses = () if contents in fork.steps else _guesses(fork, contents)
                for step in (known for at in guesses for known in self._with_known_writes(at)):
                    if not (goal := NewRead(step)).is_met(self._paths):
                        yield goal, self._witnesses_of_read(step)

    def new_endings(self) -> Iterator[tuple[NewEnding, Iterator[Witness]]]:
        for paths in self._fitting(self._ends):
            ending = tuple(path[-1] for path in paths)
            writers = self._last_writers(paths)
            for lasts, in_order in product(product(*writers.values()), (True, False)):
                self._budget.spend()
                goal = NewEnding(ending, frozenset(lasts), in_order)
                if not goal.is_met(self._paths):
                    wanted = {at: step for at, (step, _) in zip(writers, lasts, strict=True)}
                    yield (
                        goal,
                        witnesses(paths, self._uses, self._budget, wanted, in_order=in_order),
                    )

    def _past_updates(self, store: Step) -> Iterator[Path]:
        """Stop before an update, and make a later store early.

        A load on the way can always read what is there. An update would take that from another.
        """
        path = store.fork.path
        for update in (s for s in path if s.event.kind == "update" and s.fork in self._uses):
            ahead = [step for step in path[update.number :] if step.fork in self._uses]
            bits = sum(read_bit(step.number) | write_bit(step.number) for step in ahead)
            if not (store.bounds.read | store.bounds.write) & bits:
                passed = (
                    replace(s, read=(), written={}, waits=True) for s in path[update.number :]
                )
                yield (*update.fork.path, *passed, store)

    def _last_writers(self, paths: Sequence[Path]) -> Mapping[int, list[tuple[Step, int]]]:
        writers: dict[int, dict[int, tuple[Step, int]]] = defaultdict(dict)
        for thread, path in enumerate(paths):
            for step in (step for step in path if step.written):
                for location, offsets in self._uses.get(step.fork, ()):
                    writers[location][thread] = step, offsets[0]
        # Who had a lock last makes no difference, unless it was freed.
        freed = {
            at
            for at, own in writers.items()
            if any(FREED in s.written.values() for s, _ in own.values())
        }
        contested = (
            at for at, own in writers.items() if len(own) > 1 and at not in self._locks - freed
        )
        return {location: list(writers[location].values()) for location in contested}

    def _parts_written(self, step: Step) -> list[_Part]:
        uses = self._uses.get(step.fork, ()) if step.written else ()
        return [(at, tuple(map(step.written.get, offsets))) for at, offsets in uses]

    def _mask(self, parts: Iterable[_Part]) -> int:
        return sum({self._bits.setdefault(part, 1 << len(self._bits)) for part in parts})

    def _choice(self, path: Path) -> _Choice:
        self._budget.spend(len(path) // 8)
        read = (
            (location, tuple(step.read[offset] for offset in offsets))
            for step in path
            for location, offsets in (self._uses.get(step.fork, ()) if step.read else ())
            if step.read[offsets[0]] not in (INITIAL, OWN, LOCKED, UNLOCKED)
        )
        written = (part for step in path for part in self._parts_written(step))
        return _Choice(path, self._mask(read), self._mask(written))

    def _fitting(self, choices: Sequence[Sequence[_Choice]]) -> Iterator[list[Path]]:
        """Yield each set of paths in which some thread stores whatever another reads."""
        for number, chosen in enumerate(product(*choices)):
            self._budget.spend(number % 4 == 0)
            needs = gives = 0
            for choice in chosen:
                needs, gives = needs | choice.needs, gives | choice.gives
            if not needs & ~gives:
                yield [choice.path for choice in chosen]

    def _contents_for(self, fork: Fork) -> Iterator[Contents]:
        known, event = next(iter(fork.steps)), fork.event
        if not known or (event.kind == "lock" and not event.value):
            return
        uses = self._uses[fork]
        for parts in product(*(self._parts_for(fork, *use) for use in uses)):
            self._budget.spend()
            contents = list(known)
            for use, part in zip(uses, parts, strict=True):
                for offset, byte in zip(use.offsets, part, strict=True):
                    contents[offset] = byte
            yield tuple(contents)

    def _parts_for(
        self, fork: Fork, location: int, offsets: tuple[int, ...]
    ) -> Iterable[tuple[Hashable, ...]]:
        if location in self._locks:
            return [(UNLOCKED,) * len(offsets), (LOCKED,) * len(offsets)]
        has_written = any(at == location for s in fork.path for at, _ in self._parts_written(s))
        others = (own for thread, own in enumerate(self._stores) if thread != fork.event.thread)
        parts = (part for own in others for store in own for part in self._parts_written(store))
        unchanged = (OWN if has_written else INITIAL,) * len(offsets)
        return dict.fromkeys([unchanged, *(contents for at, contents in parts if at == location)])

    def _witnesses_of_read(self, step: Step) -> Iterator[Witness]:
        for onward in self._continuations(step):
            choices = list(self._prefixes)
            choices[step.event.thread] = [self._choice((*step.path, *onward))]
            for paths in self._fitting(choices):
                yield from witnesses(paths, self._uses, self._budget, {})

    def _continuations(self, load: Step) -> Iterator[Path]:
        """A later store that went early may be what lets the thread read as it does up to here.

        It is taken from another path, which differs only in reads that the store need not follow.
        """
        yield ()
        tried = set[Hashable]()
        for store in self._stores[load.event.thread]:
            differing = _differences(load.path, store.fork.path)
            if differing is not None and not store.bounds.write & differing:
                rest = store.path[load.number + 1 :]
                onward = tuple(_if_independent(step, differing) for step in rest)
                likeness = tuple((s.event.point, s.read, *s.written.items()) for s in onward)
                if likeness not in tried:
                    tried.add(likeness)
                    yield onward

    def _with_known_writes(self, guess: Step) -> Iterator[Step]:
        """So too may the update itself, if another path shows what it writes after that read."""
        writes = {}
        for store in self._stores[guess.event.thread] if guess.written else ():
            differing = (
                _differences(guess.path, store.path) if store.number == guess.number else None
            )
            if differing is not None and not store.bounds.write & differing:
                writes[tuple(store.written.items())] = store
        yield guess
        yield from (replace(guess, event=s.event, written=s.written) for s in writes.values())


def _differences(path: Path, other: Path) -> int | None:
    """Give the reads in which another path differs, if it begins with the same points."""
    pairs = list(zip(path, other, strict=False))
    if len(pairs) < len(path) or any(a.event.point != b.event.point for a, b in pairs):
        return None
    return sum(read_bit(mine.number) for mine, theirs in pairs if mine.read != theirs.read)


def _if_independent(step: Step, loads: int) -> Step:
    """What follows those loads may turn out otherwise, so it gets no place in a witness."""
    if (step.bounds.read | step.bounds.write) & loads:
        return replace(step, read=step.read if not step.bounds.read & loads else (), written={})
    return step


def _guesses(fork: Fork, contents: Contents) -> Iterator[Step]:
    known = list(fork.steps.values())
    like = replace(known[0], read=contents, written={}, next=None, waits=False)
    event = like.event
    if event.kind == "load":
        yield like
        return
    if contents != (LOCKED,) or event.kind != "lock":
        unknown = dict.fromkeys(range(max(event.size, 1)), like)
        yield replace(like, event=replace(event, failed=False), written=dict(unknown))
    may_fail = any(step.event.exchange or step.event.failed for step in known)
    if contents == (LOCKED,) if event.kind == "lock" else may_fail or event.order == "acquire":
        yield replace(like, event=replace(event, failed=True))
