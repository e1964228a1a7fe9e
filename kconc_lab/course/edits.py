"""What an answer did to a test: which barriers it added, and whether it changed anything else."""

from collections.abc import Iterable, Iterator
from dataclasses import fields, replace

from kconc_lab.core.place import AddedBarrier, Place
from kconc_lab.core.schedule import FENCES
from kconc_lab.core.site import Frame
from kconc_lab.litmus import Test
from kconc_lab.litmus.expressions import Binary, Register
from kconc_lab.litmus.fixes.barriers import Barrier, with_barriers
from kconc_lab.litmus.program import (
    OLD,
    Assign,
    Branch,
    Fence,
    FenceKind,
    Instruction,
    Jump,
    Load,
    Order,
    Rmw,
    Store,
    Thread,
)

_ORDERED = {Order.RELEASE: "release", Order.ACQUIRE: "acquire", Order.FULL: "smp_mb"}
_TARGETS = ("otherwise", "end", "target")


class Rewritten(Exception):
    """The answer's program is not the challenge's with more barriers. The message says where."""


def with_additions(test: Test, added: Iterable[str]) -> Test:
    """Put in barriers, written BARRIER@PLACE, where the embedded machine has accepted them."""
    for addition in added:
        barrier = AddedBarrier.parse(addition)
        where = Place.parse(barrier.place.replace("\\", "/"))
        test = with_barriers(test, list(_barriers_at(test, barrier.word, where)))
    return test


def _barriers_at(test: Test, kind: str, where: Place) -> Iterator[Barrier]:
    lines = test.source.split("\n")
    for number, thread in enumerate(test.threads):
        fenced = set()
        for index, step in enumerate(thread.code):
            frame = Frame(f"P{number}", where.file, step.place.line)
            if not where.covers(frame, lambda at: at.text_in(lines)):
                continue
            if kind not in FENCES:
                if _gains_from(step, Order(kind)):
                    yield Barrier(kind, number, step.place, index)
            elif frame.line not in fenced and not isinstance(step, Assign | Branch | Jump):
                fenced.add(frame.line)
                yield Barrier(kind, number, step.place, index)


def _gains_from(step: Instruction, order: Order) -> bool:
    if isinstance(step, Rmw):
        return step.order not in (order, Order.FULL)
    wanted = Store if order is Order.RELEASE else Load
    return isinstance(step, wanted) and step.order in (Order.PLAIN, Order.ONCE)


def barriers_added(original: Test, edited: Test) -> list[str]:
    """Name each barrier that `edited` has gained. Raise Rewritten for any other change.

    Compiled threads are compared, so layout, comments and the test's name do not count.
    """
    if len(edited.threads) != len(original.threads):
        raise Rewritten("the number of threads differs")
    if _start(edited) != _start(original):
        raise Rewritten("the locations or the initial values differ")
    pairs = enumerate(zip(original.threads, edited.threads, strict=True))
    return [kind for number, (old, new) in pairs for kind in _added_to(f"P{number}", old, new)]


def _start(test: Test) -> object:
    return dict(test.memory), [dict(thread.registers) for thread in test.threads]


def _added_to(name: str, original: Thread, edited: Thread) -> list[str]:
    old, new = _shapes(original), _shapes(edited)
    added: list[str] = []
    pairs: list[tuple[Instruction, Instruction]] = []
    # For each index into the edited code, the index into the original.
    matched_before: list[int] = []
    for step, shape in zip(edited.code, new, strict=True):
        matched_before.append(at := len(pairs))
        if at < len(old) and shape == old[at]:
            pairs.append((original.code[at], step))
        elif isinstance(step, Fence) and _is_barrier(step.kind):
            added.append(step.kind.value)
        else:
            wanted = f"has {original.code[at].place.text}" if at < len(old) else "ends"
            raise Rewritten(f"{_at(name, step)} stands where the challenge's {name} {wanted}")
    matched_before.append(len(pairs))
    if len(pairs) < len(old):
        raise Rewritten(f"{name} has lost {original.code[len(pairs)].place.text}")

    for before, after in pairs:
        targets = (target for target in _TARGETS if hasattr(before, target))
        if any(getattr(before, to) != matched_before[getattr(after, to)] for to in targets):
            raise Rewritten(f"{_at(name, after)} governs other statements")
        if isinstance(after, Load | Store | Rmw) and isinstance(before, Load | Store | Rmw):
            if before.order is after.order:
                continue
            if not _is_upgrade(before.order, after.order):
                raise Rewritten(f"{_at(name, after)} is not {before.place.text} with a barrier")
            added.append(_ORDERED[after.order])
    return added


def _is_barrier(kind: FenceKind) -> bool:
    """RCU's primitives make threads wait, or mark sections, so they belong to the program."""
    return kind.startswith("smp_") or kind is FenceKind.COMPILER


def _is_upgrade(before: Order, after: Order) -> bool:
    is_relaxed = before in (Order.PLAIN, Order.ONCE, Order.NORETURN)
    return after is Order.FULL or (is_relaxed and after in _ORDERED)


def _at(thread: str, step: Instruction) -> str:
    return f"{thread}'s {step.place.text} (line {step.place.line})"


def _shapes(thread: Thread) -> list[object]:
    """Describe each instruction, less what adding a barrier may change."""
    temporaries: dict[str, str] = {}

    def renamed(part: object) -> object:
        # The reader numbers a temporary for each call, barriers included.
        if isinstance(part, Binary):
            return part.operator, renamed(part.left), renamed(part.right)
        if isinstance(part, Register) and part != OLD:
            return replace(part, name=str(renamed(part.name)))
        if isinstance(part, str) and part.startswith("%"):
            return temporaries.setdefault(part, f"%{len(temporaries)}")
        return part

    def shape(step: Instruction) -> object:
        names = (f.name for f in fields(step) if f.name not in ("place", "order", *_TARGETS))
        return type(step), *(renamed(getattr(step, name)) for name in names)

    return [shape(step) for step in thread.code]
