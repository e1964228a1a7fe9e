"""A litmus test as data: what the reader produces and every model consumes.

A Test has threads, initial values and a question about the final state. A Thread is a flat tuple
of instructions, run from index 0 until the index reaches its length. Jumps only go forward, so no
instruction runs twice, and (thread, index) names an event.

    Assign  register = value                     Branch  an if
    Load    register = *address                  Jump    over an else
    Store   *address = value                     Fence   barriers, RCU and SRCU grace periods
    Rmw     atomic read-modify-write             Lock    the spinlock operations

Operands are Expressions (see expressions.py), which touch no memory: an access nested in a larger
C expression becomes an instruction of its own, left to right, with its result in a temporary
register whose name starts with "%". A parameter is a Constant that holds the location's address.
Registers and locations hold 0 unless given another initial value.

The final state is made of cells, named as herd7 prints them: "1:r0" is a register of thread 1, and
"[x]" a location. The filter and the condition are Expressions whose registers are such cells.
outcomes.py filters, judges and prints final states.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from kconc_lab.core.errors import InputError
from kconc_lab.litmus.errors import refuse_failed_cell
from kconc_lab.litmus.expressions import Expression, Register, Value

OLD = Register("%old")
"""Within an Rmw's expressions, the value that it read."""


class Order(StrEnum):
    """How an access is marked."""

    PLAIN = "plain"
    ONCE = "once"
    ACQUIRE = "acquire"
    RELEASE = "release"
    FULL = "full"  # An Rmw with smp_mb() on both sides.
    NORETURN = "noreturn"  # An Rmw such as atomic_inc(): relaxed, and smp_rmb() ignores its read.
    SRCU = "srcu"  # srcu_read_lock() loads from its srcu_struct; the unlock stores that back.


class FenceKind(StrEnum):
    MB = "smp_mb"
    RMB = "smp_rmb"
    WMB = "smp_wmb"
    BEFORE_ATOMIC = "smp_mb__before_atomic"
    AFTER_ATOMIC = "smp_mb__after_atomic"
    AFTER_SPINLOCK = "smp_mb__after_spinlock"
    AFTER_UNLOCK_LOCK = "smp_mb__after_unlock_lock"
    AFTER_SRCU_UNLOCK = "smp_mb__after_srcu_read_unlock"
    COMPILER = "barrier"
    RCU_LOCK = "rcu_read_lock"
    RCU_UNLOCK = "rcu_read_unlock"
    SYNC_RCU = "synchronize_rcu"
    SYNC_SRCU = "synchronize_srcu"


class LockKind(StrEnum):
    LOCK = "spin_lock"
    UNLOCK = "spin_unlock"
    TRYLOCK = "spin_trylock"
    IS_LOCKED = "spin_is_locked"


@dataclass(frozen=True, slots=True)
class Place:
    """Where an instruction came from: line and column count from 1, and `text` is its C."""

    line: int
    column: int
    text: str


@dataclass(frozen=True, slots=True)
class Assign:
    place: Place
    register: str
    value: Expression


@dataclass(frozen=True, slots=True)
class Load:
    place: Place
    register: str
    address: Expression
    order: Order


@dataclass(frozen=True, slots=True)
class Store:
    place: Place
    address: Expression
    value: Expression
    order: Order


@dataclass(frozen=True, slots=True)
class Rmw:
    """Read OLD; if `guard` is absent or true, store `value`; then set `register` to `result`.

    When the guard fails nothing is stored, and the read is relaxed whatever `order` says.
    """

    place: Place
    register: str
    address: Expression
    guard: Expression | None
    value: Expression
    result: Expression
    order: Order


@dataclass(frozen=True, slots=True)
class Fence:
    """Only synchronize_srcu() has an address: its srcu_struct."""

    place: Place
    kind: FenceKind
    address: Expression | None = None


@dataclass(frozen=True, slots=True)
class Lock:
    """A lock starts free. spin_trylock() and spin_is_locked() set `register` to 1 or 0."""

    place: Place
    kind: LockKind
    address: Expression
    register: str | None = None


@dataclass(frozen=True, slots=True)
class Branch:
    """Go on if `condition` is true, else go to `otherwise`.

    Both arms end at `end`, and so does the control dependency.
    """

    place: Place
    condition: Expression
    otherwise: int
    end: int


@dataclass(frozen=True, slots=True)
class Jump:
    place: Place
    target: int


Instruction = Assign | Load | Store | Rmw | Fence | Lock | Branch | Jump


@dataclass(frozen=True, slots=True)
class Thread:
    """`registers` holds initial values, and `lines` the first and last line of its source.

    `statements` gives the C statement that starts at an index, where one does.
    """

    code: tuple[Instruction, ...]
    registers: Mapping[str, Value]
    lines: tuple[int, int]
    statements: Mapping[int, Place] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Condition:
    """`quantifier` is "exists", "~exists" or "forall"; `text` is the proposition for printing.

    With `only_crashes`, the question is about executions in which a thread crashes.
    """

    quantifier: str
    proposition: Expression
    text: str
    only_crashes: bool = False


@dataclass(frozen=True, slots=True, repr=False)
class Test:
    """A litmus test.

    `memory` has the initial value of every location. `shown` lists the cells that a state prints,
    in order; `observed` adds those that only the filter reads.
    """

    __test__ = False  # Keeps pytest from collecting it.

    name: str
    file: str
    source: str
    memory: Mapping[str, Value]
    threads: tuple[Thread, ...]
    filter: Expression | None
    condition: Condition
    shown: tuple[str, ...]
    observed: tuple[str, ...]

    def __repr__(self) -> str:
        return self.source.strip()


def split_cell(cell: str) -> tuple[int | None, str]:
    """Turn "1:r0" into (1, "r0"), and "[x]" into (None, "x")."""
    if cell.startswith("["):
        return None, cell[1:-1]
    thread, register = cell.split(":")
    return int(thread), register


def observed_registers(test: Test, thread: int) -> list[str]:
    """Name one thread's registers that are part of the final state, in order."""
    return [name for owner, name in map(split_cell, test.observed) if owner == thread]


def require_test(test: object) -> None:
    """Refuse anything else in a test's place, such as its name or its text."""
    refuse_failed_cell(test)
    if not isinstance(test, Test):
        raise InputError(f"expected a litmus test, not {test!r:.40}: make one with load or parse")
