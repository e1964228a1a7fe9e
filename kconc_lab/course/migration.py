"""The moves of a version 1 answer, with the commits that it leaves unsaid.

In such a run under oemu, smp_wmb(), a release and smp_mb__*() commit all of their thread's held
stores, and a held update commits before any other thread writes there.
"""

from collections.abc import Iterator

from kconc_lab.course.answers import Answer, Turn
from kconc_lab.litmus import Test
from kconc_lab.litmus.embedded.actions import Action
from kconc_lab.litmus.embedded.session import Session
from kconc_lab.litmus.program import FenceKind, Lock, Rmw


def numbered_turns(answer: Answer, test: Test, model: str) -> Iterator[tuple[int, Turn]]:
    """Yield each turn to take, with the number of the answer's move that it is part of."""
    if answer.version > 1 or model != "oemu":
        yield from enumerate(answer.moves, 1)
        return
    session = Session(test, model, (), answer.added)
    for number, given in enumerate(answer.moves, 1):
        for turn in _spelt_out(session, given):
            yield number, turn
            moves = [move for move in session.offered if Turn.of(move) == turn]
            if not moves:
                return
            session.take(moves[0])


def _spelt_out(session: Session, turn: Turn) -> Iterator[Turn]:
    move = next((move for move in session.offered if Turn.of(move) == turn), None)
    action = None if move is None or move.commit else session.next_action(turn.thread)
    writes = move is not None and move.written is not None
    if action and _drains(session, turn.thread, action, writes):
        for held in session.inspector.buffer(turn.thread):
            yield from _after_rivals(session, turn.thread, held.location)
            yield Turn(turn.thread, commit=held.location)
    if move and move.location and writes and (move.read is not None or not move.hold):
        yield from _after_rivals(session, turn.thread, move.location)
    yield turn


def _after_rivals(session: Session, thread: int, location: str) -> Iterator[Turn]:
    for other in range(len(session.engine.threads)):
        while other != thread and any(
            held.location == location and held.statement.site.kind in ("update", "lock")
            for held in session.inspector.buffer(other)
        ):
            yield Turn(other, commit=location)


def _drains(session: Session, thread: int, action: Action, writes: bool) -> bool:
    """An smp_mb__*() does so only if its thread has an operation that it could strengthen."""
    own = [other for number, other in session.engine.actions if number == thread]
    code = session.engine.test.threads[thread].code
    atomics = {step.place for step in code if isinstance(step, Rmw | Lock)}
    before = [other for other in own if other.site < action.site]
    if action.fence is FenceKind.AFTER_SRCU_UNLOCK:
        return any(other.closes and other.writes for other in before)
    if action.order == "before_atomic":
        return any(other.place in atomics for other in own[len(before) :])
    if action.order in ("after_atomic", "after_spinlock"):
        return any(other.place in atomics for other in before)
    return action.order in ("wmb", "release", "mb", "grace_period") and (writes or not action.reads)
