"""The moves that lead to a chosen outcome."""

from collections.abc import Callable
from itertools import count, takewhile
from typing import Any, NamedTuple

from kconc_lab.litmus.embedded.engine import Engine
from kconc_lab.litmus.embedded.exploration import endings
from kconc_lab.litmus.expressions import Value
from kconc_lab.litmus.outcomes import FinalState
from kconc_lab.native._embedded import lib


class Leg(NamedTuple):
    """A thread's next step or, if `commit` names a location, its oldest held store to that.

    With `early`, the commit is of the store at that site, of that value, which it has yet to reach.
    """

    thread: int
    commit: str | None = None
    hold: bool = False
    age: int = 0
    early: tuple[int, Value] | None = None


def find_route(
    engine: Engine, is_wanted: Callable[[FinalState], bool], *, early: bool
) -> list[Leg] | None:
    """Search for a run that ends in a wanted state. Unless `early`, it makes no store early."""
    for state, explorer in endings(engine, early=early):
        if is_wanted(state):
            path = (lib.explorer_path(explorer, depth) for depth in count())
            return _legs(engine, list(takewhile(bool, path)))
    return None


def _legs(engine: Engine, path: list[Any]) -> list[Leg]:
    """The search holds every store at once. Put each off, and hold only those that are passed."""
    legs: list[Leg] = []
    nodes = list(engine.start)
    # For each thread, its stores that nobody has seen yet, with None for a barrier among them.
    unseen: list[list[int | None]] = [[] for _ in nodes]

    def catch_up(thread: int, steps: int) -> None:
        legs.extend(Leg(thread, hold=tag is not None) for tag in unseen[thread][:steps])
        del unseen[thread][:steps]

    for move in path:
        thread, node = move.thread, engine.machine.node[nodes[move.thread]]
        behind = unseen[thread]
        if move.kind == lib.MOVE_COMMIT and move.tag in behind:
            catch_up(thread, behind.index(move.tag))
            behind[0] = None
        elif move.kind == lib.MOVE_COMMIT:
            legs.append(Leg(thread, engine.locations[move.location]))
        elif move.kind == lib.MOVE_EARLY:
            catch_up(thread, len(behind))
            store = (engine.actions[move.tag][1].site, engine.data[move.value].value)
            legs.append(Leg(thread, engine.locations[move.location], early=store))
        elif move.kind == lib.MOVE_STEP:
            nodes[thread] = engine.machine.edge[move.edge].next
            if node.operation == lib.DO_STORE and move.hold:
                behind.append(node.action)
            elif node.operation == lib.DO_BARRIER and not node.opens | node.closes:
                behind.append(None)
            else:
                catch_up(thread, len(behind))
                legs.append(Leg(thread, hold=bool(move.hold), age=move.age))
        catch_up(thread, len(list(takewhile(lambda tag: tag is None, behind))))
    return legs
