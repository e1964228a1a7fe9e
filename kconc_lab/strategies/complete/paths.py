"""Each thread's known paths, as a tree that forks on what its accesses read."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field

from kconc_lab.core.run import Run
from kconc_lab.core.schedule import Hold
from kconc_lab.strategies.complete.values import WORD, Contents, Memory, Unrepeatable
from kconc_lab.trace.event import Event
from kconc_lab.trace.execution import Execution
from kconc_lab.trace.pointers import OBJECT_BYTES, is_allocated
from kconc_lab.trace.preserved import Bounds, bounds_of, can_hold
from kconc_lab.trace.trace import Trace

MAX_STEPS = 400
"""Of one thread, not counting the turns of a loop that waits."""

_MAX_STEPS_WITH_WAITS = 4000
_MAX_BYTES = 4096
_TURNS_OF_A_WAIT = 16


class TooLarge(Exception):
    """The search cannot hope to finish."""


@dataclass(eq=False)
class Fork:
    """A thread about to pass a point. `addresses` has the one that it used in each run."""

    event: Event
    path: tuple[Step, ...]
    can_hold: bool
    steps: dict[Contents, Step] = field(default_factory=dict)
    addresses: dict[int, int] = field(default_factory=dict)


@dataclass(eq=False)
class Step:
    """A fork, taken with some contents read. Nothing comes `next` at the end, or if it `waits`.

    A pointer that it stores counts from that of the earlier step `base`, by `from_base`.
    """

    fork: Fork
    event: Event
    read: Contents
    written: dict[int, Hashable] = field(default_factory=dict)
    bounds: Bounds = field(default_factory=Bounds)
    next: Fork | None = None
    waits: bool = False
    varies: bool = False
    base: Step | None = None
    from_base: int = 0

    @property
    def number(self) -> int:
        return len(self.fork.path)

    @property
    def path(self) -> tuple[Step, ...]:
        return (*self.fork.path, self)


Ending = tuple[Step, ...]
"""Each thread's last step."""
Survivors = frozenset[tuple[Step, int]]
"""For each byte, the last step to write it, with the offset in that access."""


class Paths:
    """`endings` has what the runs so far came to, and whether an interleaving did.

    `changes` counts all that was learnt.
    """

    def __init__(self) -> None:
        self.roots: dict[int, Fork] = {}
        self.endings: dict[Ending, dict[Survivors, bool]] = {}
        self.changes = self._runs = 0

    def forks(self, thread: int) -> Iterator[Fork]:
        """Yield a thread's forks, the nearest to its start first."""
        queue = [self.roots[thread]] if thread in self.roots else []
        for fork in queue:
            yield fork
            queue += (step.next for step in fork.steps.values() if step.next)

    def learn(self, run: Run) -> dict[int, Step]:
        """Add the paths of the threads that ended. Return the step of each of their rows."""
        threads = run.columns["thread"][run.columns["occurrence"] > 0]
        has_waited = run.columns.where("reason", "spun").any()
        if len(threads) > (_MAX_STEPS_WITH_WAITS if has_waited else MAX_STEPS * run.threads):
            raise TooLarge
        if (run.columns["size"][~run.columns.where("kind", "alloc", "free")] > _MAX_BYTES).any():
            raise TooLarge
        events = Trace.of(run).events(range(len(run.columns)))
        ended = {event.thread for event in events if event.kind == "end"}
        memory, steps = Memory(events), dict[int, Step]()
        last: dict[int, Step] = {}
        self._runs += 1
        waits = _waits(events)
        for event in events:
            previous = last.get(event.thread)
            if event.kind == "commit":
                memory.commit(event)
            elif event.occurrence and event.thread in ended and not (previous and previous.waits):
                step = self._step(event, previous, memory)
                steps[event.index] = last[event.thread] = step
                step.waits |= event.index in waits
            elif event.occurrence:
                memory.write(event, None)
        for thread in last:
            self._learn_order([event for event in events if event.thread == thread], steps)
        self._learn_refusals(run, steps)
        if not run.void and len(last) == run.threads and not waits:
            survivors = frozenset(
                (steps[row], at) for row, at in memory.survivors() if row in steps
            )
            ending = tuple(last[thread] for thread in range(run.threads))
            seen = self.endings.setdefault(ending, {})
            if not seen.get(survivors):
                seen[survivors] = not (run.schedule.reorders and Execution(run).has_cycle())
        return steps

    def _step(self, event: Event, previous: Step | None, memory: Memory) -> Step:
        fork = previous.next if previous else self.roots.get(event.thread)
        if previous and previous.number >= MAX_STEPS:
            raise TooLarge
        if not fork:
            fork = Fork(event, previous.path if previous else (), can_hold(event))
            if previous:
                previous.next = fork
            else:
                self.roots[event.thread] = fork
        known = fork.event
        if (known.point, known.size, known.address % WORD) != (
            event.point,
            event.size,
            event.address % WORD,
        ):
            raise Unrepeatable
        fork.addresses[self._runs] = event.address
        read = memory.read(event)
        is_new = read not in fork.steps
        step = fork.steps.setdefault(read, Step(fork, event, read))
        written = memory.write(event, step)
        if is_new:
            self.changes += 1
            _find_base(step)
        step.varies |= not is_new and event.kind != "free" and written != step.written
        step.event, step.written = event, step.written | written
        return step

    def _learn_order(self, events: list[Event], steps: dict[int, Step]) -> None:
        """A trace names only the latest dependency of each kind, so another run may add one."""
        numbers = {
            event.index: steps[event.index].number for event in events if event.index in steps
        }
        commits = 0
        for event, bounds in zip(events, bounds_of(events, numbers), strict=True):
            commits |= bounds.commits
            if step := steps.get(event.index):
                merged = step.bounds | bounds._replace(commits=commits)
                self.changes += merged != step.bounds
                step.bounds, commits = merged, 0

    def _learn_refusals(self, run: Run, steps: dict[int, Step]) -> None:
        refused = {missed.point for missed in run.missed if isinstance(missed, Hold)}
        for step in steps.values() if refused else ():
            if step.event.point in refused and step.written and not step.event.early:
                self.changes += step.fork.can_hold
                step.fork.can_hold = False


def _find_base(store: Step) -> None:
    """The steps on its path have this run's events still."""
    pointer = store.event.value
    for step in store.fork.path if store.event.writes and is_allocated(pointer) else ():
        event = step.event
        distance = pointer - (event.value if event.kind == "load" else event.address)
        nearest = abs(store.from_base) if store.base else OBJECT_BYTES
        if (event.reads or event.writes) and abs(distance) < nearest:
            store.base, store.from_base = step, distance


def _waits(events: Sequence[Event]) -> set[int]:
    """Find the second turn of each loop that read the same until the machine passed the turn on."""
    seconds: dict[tuple[int, int, int, int], int] = {}
    turns: Counter[tuple[int, int, int, int]] = Counter()
    waits = set()
    for event in events:
        if event.reads or event.failed:
            sight = (event.thread, event.site, event.address, event.value)
            turns[sight] += 1
            if turns[sight] == 2:
                seconds[sight] = event.index
        elif event.reason == "spun":
            own = (s for s, count in turns.items() if count >= _TURNS_OF_A_WAIT)
            waits |= {seconds[sight] for sight in own if sight[0] == event.thread}
    return waits
