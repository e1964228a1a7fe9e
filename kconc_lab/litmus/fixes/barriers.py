"""The barriers that could be added to a test, and the test with some of them added."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace

from kconc_lab.core.schedule import FENCES
from kconc_lab.litmus.program import (
    Assign,
    Branch,
    Fence,
    FenceKind,
    Instruction,
    Jump,
    Load,
    Order,
    Place,
    Rmw,
    Store,
    Test,
    Thread,
)

_UPGRADES = {"release": Store | Rmw, "acquire": Load | Rmw}


@dataclass(frozen=True)
class Barrier:
    """One addition to a thread.

    `kind` is smp_wmb, smp_rmb or smp_mb, just before the statement at `place`; or release or
    acquire, on the access at `place`.
    """

    kind: str
    thread: int
    place: Place
    _index: int = field(repr=False)

    def __str__(self) -> str:
        where = "before" if self.kind in FENCES else "on"
        return f"P{self.thread}: {self.kind} {where} line {self.place.line}, {self.place.text}"


def possible_barriers(test: Test) -> Iterator[Barrier]:
    """Yield each barrier that could order something, in the order of the source."""
    for number, thread in enumerate(test.threads):
        code = thread.code
        useful = [index for index, step in enumerate(code) if not isinstance(step, Assign | Jump)]
        for index in useful:
            step = code[index]
            if index > useful[0] and index in thread.statements and _needs_own_fence(thread, index):
                for kind in FENCES:
                    yield Barrier(kind, number, thread.statements[index], index)
            if isinstance(step, Load | Store | Rmw) and step.order in (Order.PLAIN, Order.ONCE):
                for kind, accesses in _UPGRADES.items():
                    if isinstance(step, accesses):
                        yield Barrier(kind, number, step.place, index)


def _needs_own_fence(thread: Thread, index: int) -> bool:
    """Skip places where a fence does the same as one a statement later."""
    step = thread.code[index]
    return not (isinstance(step, Fence) and step.kind in (FenceKind.COMPILER, *FENCES))


def with_barriers(test: Test, barriers: Collection[Barrier]) -> Test:
    """Add barriers to a test's instructions. Its source stays as it was."""
    threads = (
        _strengthen(thread, [barrier for barrier in barriers if barrier.thread == number])
        for number, thread in enumerate(test.threads)
    )
    return replace(test, threads=tuple(threads))


def _strengthen(thread: Thread, barriers: Collection[Barrier]) -> Thread:
    fenced = [barrier._index for barrier in barriers if barrier.kind in FENCES]

    def moved(index: int) -> int:
        return index + sum(position < index for position in fenced)

    code: list[Instruction] = []
    for index, step in enumerate(thread.code):
        for barrier in barriers:
            if barrier._index != index:
                continue
            if barrier.kind in FENCES:
                code.append(
                    Fence(replace(barrier.place, text=f"{barrier.kind}()"), FenceKind(barrier.kind))
                )
            elif isinstance(step, Load | Store | Rmw):
                # The kernel has no operation that is both a release and an acquire, short of this.
                both = step.order in (Order.RELEASE, Order.ACQUIRE)
                step = replace(step, order=Order.FULL if both else Order(barrier.kind))
        if isinstance(step, Branch):
            step = replace(step, otherwise=moved(step.otherwise), end=moved(step.end))
        elif isinstance(step, Jump):
            step = replace(step, target=moved(step.target))
        code.append(step)
    statements = {moved(index): place for index, place in thread.statements.items()}
    return replace(thread, code=tuple(code), statements=statements)
