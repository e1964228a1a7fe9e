"""The moves that lead to a chosen outcome."""

from collections.abc import Callable
from itertools import count, takewhile
from typing import Any, NamedTuple

from kconc_lab.litmus.embedded.engine import Engine
from kconc_lab.litmus.embedded.exploration import endings
from kconc_lab.litmus.outcomes import FinalState
from kconc_lab.native._embedded import lib


class Leg(NamedTuple):
    """A thread's next step or, if `commit` names a location, its oldest held store to that."""

    thread: int
    commit: str | None = None
    hold: bool = False
    age: int = 0


def find_route(engine: Engine, is_wanted: Callable[[FinalState], bool]) -> list[Leg] | None:
    """Search for a run that ends in a wanted state."""
    for state, explorer in endings(engine):
        if is_wanted(state):
            path = (lib.explorer_path(explorer, depth) for depth in count())
            return _legs(engine, list(takewhile(bool, path)))
    return None


def _legs(engine: Engine, path: list[Any]) -> list[Leg]:
    """The search holds every store. Keep held only those that their thread steps past."""
    legs = []
    deferred: dict[int, int] = {}
    nodes = list(engine.start)
    for move in path:
        thread, is_commit = move.thread, move.edge == lib.MACHINE_NONE
        if thread in deferred:
            is_direct = is_commit and deferred[thread] == move.tag
            legs.append(Leg(thread, hold=not is_direct))
            del deferred[thread]
            if is_direct:
                continue
        if is_commit:
            legs.append(Leg(thread, engine.locations[engine.machine.node[move.tag].location]))
            continue
        action = engine.action(nodes[thread])
        if move.hold and action and action.kind in ("store", "unlock"):
            deferred[thread] = nodes[thread]
        else:
            legs.append(Leg(thread, hold=bool(move.hold), age=move.age))
        nodes[thread] = engine.machine.edge[move.edge].next
    return legs
