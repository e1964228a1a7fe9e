"""Given a path for each thread, find an order of their shared accesses that explains every read.

Each location gets an interleaving of its own, which gives coherence and atomicity. Together with
what each thread keeps in order, those must leave no cycle: LKMM with one copy of each store.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from kconc_lab.strategies.complete.locations import Use
from kconc_lab.strategies.complete.paths import Fork, Step, TooLarge
from kconc_lab.strategies.complete.values import INITIAL, LOCKED, OWN, UNLOCKED
from kconc_lab.trace.preserved import Bounds

Path = tuple[Step, ...]
Uses = Mapping[Fork, Sequence[Use]]

_WRITER = -1


@dataclass
class Budget:
    """Counts steps of the search, and not time, so that a hunt repeats."""

    left: int

    def spend(self, amount: int = 1) -> None:
        self.left -= amount
        if self.left < 0:
            raise TooLarge


class Access(NamedTuple):
    """A step at one location. `read` and `write` are its bits among all threads', or 0."""

    step: Step
    thread: int
    read: int
    write: int
    wanted: tuple[Hashable, ...]
    written: tuple[Hashable, ...]


class Witness(NamedTuple):
    """`earlier` has, for each bit, all that must come before it. Each thread's bits are shifted."""

    paths: Sequence[Path]
    shifts: Sequence[int]
    earlier: dict[int, int]
    orders: dict[int, tuple[Access, ...]]


def witnesses(
    paths: Sequence[Path],
    uses: Uses,
    budget: Budget,
    lasts: Mapping[int, Step],
    *,
    in_order: bool = False,
) -> Iterator[Witness]:
    """`lasts` names, for some locations, the step that must be the last to write there.

    With `in_order`, only an interleaving will do.
    """
    shifts = [2 * sum(map(len, paths[:thread])) for thread in range(len(paths))]
    earlier: dict[int, int] = {}
    queues: dict[int, list[list[Access]]] = defaultdict(lambda: [[] for _ in paths])
    for thread, (path, shift) in enumerate(zip(paths, shifts, strict=True)):
        for step in (step for step in path if step.fork in uses):
            read, write = _add_bits(step, shift, earlier, in_order)
            for location, offsets in uses[step.fork]:
                wanted = tuple(step.read[offset] for offset in offsets) if read else ()
                written = tuple(step.written.get(offset) for offset in offsets)
                queues[location][thread].append(Access(step, thread, read, write, wanted, written))
    budget.spend(len(earlier))
    locations = sorted(queues, key=lambda location: sum(map(len, queues[location])))

    def extend(earlier: dict[int, int], orders: dict[int, tuple[Access, ...]]) -> Iterator[Witness]:
        if len(orders) == len(locations):
            yield Witness(paths, shifts, earlier, orders)
            return
        location = locations[len(orders)]
        search = _Interleavings(queues[location], budget, lasts.get(location))
        for ordered, order in search.of(earlier):
            yield from extend(ordered, orders | {location: order})

    return extend(earlier, {})


def _add_bits(step: Step, shift: int, earlier: dict[int, int], in_order: bool) -> tuple[int, int]:
    bit = 1 << shift + 2 * step.number
    read, write = bit if step.read else 0, bit << 1 if step.written else 0
    bounds = Bounds(-1, -1, failed_read=-1) if in_order else step.bounds
    before_read = bounds.failed_read if step.event.failed else bounds.read
    for own, before in ((read, before_read << shift), (write, bounds.write << shift | read)):
        if own:
            direct = [other for other in earlier if other & before]
            earlier[own] = sum(direct)
            for other in direct:
                earlier[own] |= earlier[other]
    return read, write


def _with_edges(earlier: dict[int, int], sources: int, target: int) -> dict[int, int] | None:
    """Put some bits before another, unless that closes a cycle."""
    if not sources & ~earlier[target]:
        return earlier
    for bit, before in earlier.items():
        if bit & sources:
            sources |= before
    if sources & target:
        return None
    return {
        bit: before | sources if (before | bit) & target else before
        for bit, before in earlier.items()
    }


class _State(NamedTuple):
    """`readers` have read `writer`'s version. `holders` counts a lock's, or is _WRITER."""

    order: tuple[Access, ...] = ()
    writer: Access | None = None
    readers: int = 0
    holders: int = 0


class _Interleavings:
    def __init__(self, queues: list[list[Access]], budget: Budget, last: Step | None) -> None:
        self._queues, self._budget, self._last = queues, budget, last
        self._count = sum(map(len, queues))

    def of(self, earlier: dict[int, int]) -> Iterator[tuple[dict[int, int], tuple[Access, ...]]]:
        return self._from(earlier, (0,) * len(self._queues), _State())

    def _from(
        self, earlier: dict[int, int], at: tuple[int, ...], state: _State
    ) -> Iterator[tuple[dict[int, int], tuple[Access, ...]]]:
        if len(state.order) == self._count:
            yield earlier, state.order
        for thread, queue in enumerate(self._queues):
            if at[thread] < len(queue) and self._may_come(access := queue[at[thread]], state):
                self._budget.spend()
                if (ordered := _ordered(earlier, access, state)) is not None:
                    onward = (*at[:thread], at[thread] + 1, *at[thread + 1 :])
                    yield from self._from(ordered, onward, _after(access, state))

    def _may_come(self, access: Access, state: _State) -> bool:
        previous = state.order[-1] if state.order else access
        # The reads of one version have no order among themselves, so take just one.
        if not access.write and not previous.write and previous.thread > access.thread:
            return False
        if access.write and state.writer and state.writer.step is self._last:
            return False
        return not access.read or _finds_what_it_read(access, state)


def _finds_what_it_read(access: Access, state: _State) -> bool:
    first, writer = access.wanted[0], state.writer
    if first in (LOCKED, UNLOCKED):
        is_shared = access.step.event.shared
        return (state.holders == _WRITER if is_shared else state.holders != 0) == (first == LOCKED)
    if not writer:
        return first == INITIAL
    return first == OWN if writer.thread == access.thread else access.wanted == writer.written


def _ordered(earlier: dict[int, int], access: Access, state: _State) -> dict[int, int] | None:
    writer = state.writer
    ordered: dict[int, int] | None = earlier
    # A thread may read its own store before that commits.
    if access.read and writer and writer.thread != access.thread:
        ordered = _with_edges(earlier, writer.write, access.read)
    if access.write and ordered is not None:
        ordered = _with_edges(
            ordered, state.readers | (writer.write if writer else 0), access.write
        )
    return ordered


def _after(access: Access, state: _State) -> _State:
    order, event = (*state.order, access), access.step.event
    if not access.write:
        return state._replace(order=order, readers=state.readers | access.read)
    if event.shared:
        holders = state.holders + (1 if event.kind == "lock" else -1)
    else:
        holders = _WRITER if event.kind == "lock" else 0
    return _State(order, access, 0, holders)
