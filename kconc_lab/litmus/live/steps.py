"""A way to run a test, in terms of its instructions. It does not say what the guest will do."""

from dataclasses import dataclass

from kconc_lab.litmus.expressions import Value

# In place of an index, a turn in which the thread executes no instruction.
START = -1
LOOK = -2
"""It sees that a grace period has begun."""
WAKE = -3
"""Its own grace period is over."""


@dataclass(frozen=True)
class Step:
    """A thread executes the instruction at `index`, or with `commit` lets go of its store.

    A commit that comes before its instruction has the location and the value in `early`.
    """

    thread: int
    index: int
    hold: bool = False
    age: int = 0
    commit: bool = False
    early: tuple[str, Value] | None = None

    @property
    def executes(self) -> bool:
        return self.index >= 0 and not self.commit


Plan = tuple[Step, ...]


def early_stores(plan: Plan) -> frozenset[Step]:
    return frozenset(step for step in plan if step.early)
