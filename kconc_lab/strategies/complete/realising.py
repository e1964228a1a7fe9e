"""From a witness to a schedule, with as few reorderings as come easily.

Accesses take effect one at a time, in an order that the witness allows. A thread runs as far as
it must for that. A store that it passes too soon is held. If it cannot get there yet, a load
reads an old value later, and a store is made early.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Literal, NamedTuple

from kconc_lab.core.schedule import EarlyStore, Hold, OldRead, Schedule, Switch
from kconc_lab.strategies.complete.paths import Fork, Step
from kconc_lab.strategies.complete.values import WORD
from kconc_lab.strategies.complete.witnesses import Access, Witness
from kconc_lab.trace.pointers import is_allocated


class Unrealisable(Exception):
    """It takes an early store that no directive can ask for."""


class _Action(NamedTuple):
    verb: Literal["arrive", "execute", "commit", "early"]
    step: Step
    hold: bool = False
    age: int = 0


def schedule_for(witness: Witness, base: Schedule, until: Step | None = None) -> Schedule:
    """The threads run freely once the step `until` has executed."""
    actions = list(_Player(witness).actions())
    last = next((n for n, a in enumerate(actions) if a[:2] == ("execute", until)), len(actions))
    actions = actions[: last + 1]
    moves = [action for action in actions if action.verb in ("arrive", "execute")]
    switches = [
        Switch(move.step.event.point, following.step.event.thread, move.verb == "execute")
        for move, following in pairwise(moves)
        if move.step.event.thread != following.step.event.thread
    ]
    held = {move.step: None for move in moves if move.hold}
    shared = {access.step for order in witness.orders.values() for access in order}
    holds, early_stores = [], []
    for number, action in enumerate(actions):
        ahead = (a.step for a in actions[number:] if a.verb == "execute")
        if action.verb == "commit" and (before := next(ahead, None)):
            holds.append(Hold(action.step.event.point, before.event.point))
            del held[action.step]
        elif action.verb == "early":
            executed = {a.step for a in actions[:number] if a.verb == "execute"}
            early_stores.append(_early_store(action.step, _up_to_first_of(shared, ahead), executed))
    return replace(
        base.in_program_order(),
        order=tuple(dict.fromkeys(move.step.event.thread for move in moves)),
        switches=tuple(switches),
        holds=(*holds, *(Hold(step.event.point) for step in held)),
        old_reads=tuple(OldRead(move.step.event.point, move.age) for move in moves if move.age),
        early_stores=tuple(early_stores),
    )


def _up_to_first_of(wanted: set[Step], steps: Iterable[Step]) -> Iterator[Step]:
    for step in steps:
        yield step
        if step in wanted:
            return


def _early_store(store: Step, befores: Iterable[Step], executed: set[Step]) -> EarlyStore:
    """It is made before the first access whose address gives its own away."""
    event = store.event
    if not (event.writes and store.fork.can_hold) or event.address % WORD + event.size > WORD:
        raise Unrealisable
    value, base = event.value, None
    if store.base and store.base in executed:
        value, base = store.from_base, store.base.event.point
    for before in befores:
        if before.event.address and len(offsets := _distances(before.fork, store.fork)) == 1:
            offset = offsets.pop()
            return EarlyStore(event.point, before.event.point, value, event.size, offset, base)
    raise Unrealisable


def _distances(start: Fork, end: Fork) -> set[int]:
    """From the address of one access to another's, in each run that tells."""
    allocated = [is_allocated(fork.event.address) for fork in (start, end)]
    if not any(allocated):
        return {end.event.address - start.event.address}
    together = start.addresses.keys() & end.addresses.keys()
    distances = {end.addresses[run] - start.addresses[run] for run in together}
    # One run cannot tell whether two objects always lie as they did in it.
    return distances if len(together) > 1 or all(abs(d) < WORD for d in distances) else set()


class _Player:
    def __init__(self, witness: Witness) -> None:
        self._paths, self._shifts, self._earlier, _ = witness
        self._orders: dict[Step, list[tuple[Access, ...]]] = {}
        self._accesses: dict[int, Access] = {}
        for order in witness.orders.values():
            for access in order:
                self._orders.setdefault(access.step, []).append(order)
                self._accesses |= {bit: access for bit in (access.read, access.write) if bit}
        self._left = sum(self._earlier)
        self._at = [0] * len(self._paths)
        self._needed = [0] * len(self._paths)

    def actions(self) -> Iterator[_Action]:
        thread = running = 0
        while self._left:
            bit = self._choose(thread)
            access = self._accesses[bit]
            self._left &= ~bit
            thread, step = access.thread, access.step
            was_passed = self._at[thread] > step.number
            if was_passed and bit == access.write:
                yield _Action("commit", step)
            # An update reads when it writes, unless a later access makes it go sooner.
            if bit == access.write or not access.write:
                self._needed[thread] = max(self._needed[thread], step.number + 1)
            for action in self._advance(thread):
                running = thread
                yield action
            if bit == access.write and self._at[thread] <= step.number:
                yield _Action("early", step)
        # The last commits need a point to come before.
        yield from (
            _Action("execute", step) for step in self._paths[running][self._at[running] :][:1]
        )

    def _choose(self, running: int) -> int:
        left = self._left
        ready = [bit for bit, before in self._earlier.items() if bit & left and not before & left]
        heads = [own & -own for own in map(self._left_of, range(len(self._paths))) if own]
        if in_order := [bit for bit in ready if bit in heads]:
            return min(in_order, key=lambda bit: self._accesses[bit].thread != running)
        awaited = 0
        for head in heads:
            awaited |= self._earlier[head]

        def cost(bit: int) -> tuple[int, bool]:
            access = self._accesses[bit]
            is_reached = self._reach(access.thread, self._left & ~bit) > access.step.number
            if bit & awaited:
                return (
                    0 if is_reached else 1 if bit == access.read else 3
                ), access.thread != running
            return (2 if bit == access.read else 4), access.thread != running

        return min(ready, key=cost)

    def _left_of(self, thread: int) -> int:
        return self._left & (1 << 2 * len(self._paths[thread])) - 1 << self._shifts[thread]

    def _must_hold(self, step: Step, left: int) -> bool:
        own = left >> self._shifts[step.event.thread]
        return bool(step.written) and bool(own & (step.bounds.write | 2 << 2 * step.number))

    def _reach(self, thread: int, left: int) -> int:
        """Give the first step that the thread cannot pass while these bits have yet to come."""
        path, own = self._paths[thread], left >> self._shifts[thread]
        for step in path[self._at[thread] :]:
            if (step.waits and not step.read) or own & (step.bounds.commits | 1 << 2 * step.number):
                return step.number
            if self._must_hold(step, left) and not step.fork.can_hold:
                return step.number
        return len(path)

    def _advance(self, thread: int) -> Iterator[_Action]:
        path, reach = self._paths[thread], self._reach(thread, self._left)
        for step in path[self._at[thread] : min(reach, self._needed[thread])]:
            self._at[thread] += 1
            yield _Action("execute", step, self._must_hold(step, self._left), self._age(step))
        # Untraced code on the way there closes the window, and must not do that later.
        if (
            reach < self._needed[thread]
            and not self._left & path[reach].bounds.commits << self._shifts[thread]
        ):
            yield _Action("arrive", path[reach])

    def _age(self, load: Step) -> int:
        """Count the versions that have replaced the one that it reads."""
        newer: set[Step] = set()
        for order in self._orders.get(load, ()) if not load.written else ():
            place = next(n for n, access in enumerate(order) if access.step is load)
            for access in (access for access in order[place:] if access.write):
                # The machine itself takes a load to before its thread's early store.
                if access.write & self._left or access.thread == load.event.thread:
                    break
                newer.add(access.step)
        return len(newer)
