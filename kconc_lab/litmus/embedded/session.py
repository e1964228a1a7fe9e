"""One run of the machine in progress: the moves on offer, and those taken."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

from kconc_lab.core.views import Move, State, Statement
from kconc_lab.litmus.crashes import BAD_POINTER, Crash, crash_at
from kconc_lab.litmus.embedded.actions import Action
from kconc_lab.litmus.embedded.engine import Engine
from kconc_lab.litmus.embedded.inspection import Inspector
from kconc_lab.litmus.expressions import Value
from kconc_lab.litmus.goals import asking_for
from kconc_lab.litmus.outcomes import FinalState
from kconc_lab.litmus.program import Test
from kconc_lab.native._embedded import ffi, lib


class Record(NamedTuple):
    """A move that was taken, and what it did.

    `source` is the store that it read, and `newest` what its thread saw at the location before.
    `commits` are the held stores that became visible, in order.
    """

    move: Move
    raw: Any
    action: Action | None
    source: Statement | None
    newest: Value | None
    commits: tuple[Statement, ...]
    moved_window: bool


class Session:
    """`offered` maps each possible move to its struct machine_move."""

    def __init__(
        self, test: Test, model: str, without: Iterable[str], added: Iterable[str]
    ) -> None:
        self.engine = Engine(test, model, without, added)
        self.inspector = Inspector(self.engine, model)
        self.records: list[Record] = []
        self.offered = self._list_moves()

    def steps(self, thread: int) -> list[Move]:
        """List the ways in which a thread can execute its next statement, newest read first."""
        return [move for move in self.offered if move.thread == thread and not move.commit]

    def commits(self, thread: int) -> list[Move]:
        """List the thread's held stores that can commit, oldest first."""
        return [move for move in self.offered if move.thread == thread and move.commit]

    def next_action(self, thread: int) -> Action | None:
        """Return what a thread does next, unless it has ended or has a fault."""
        return self.engine.action(self.engine.machine.at[thread])

    def state(self) -> State:
        """Describe the whole machine."""
        moved = (record.move for record in self.records if record.moved_window)
        closers = {move.thread: move.statement for move in moved}
        return self.inspector.state(list(self.offered), closers)

    def outcome(self) -> FinalState | None:
        """Return the final state, if this is one."""
        machine = self.engine.machine
        nodes = (machine.node[node] for node in machine.at[0 : machine.threads])
        if self.offered or any(node.operation != lib.DO_END for node in nodes):
            return None
        return self.engine.final_state()

    def crash(self) -> Crash | None:
        """Describe the end of a run in which a thread has met a bad pointer."""
        engine, asked = self.engine, asking_for(self.engine.test, None)
        contexts = [engine.context(thread) for thread in range(len(asked.threads))]
        if self.offered or {c.fault for c in contexts if c.fault} != {BAD_POINTER}:
            return None
        cause = " and ".join(engine.describe_fault(c) for c in contexts if c.fault)
        stops = {
            c.thread: next(n for n, step in enumerate(thread.code) if step.place is place)
            for c, thread in zip(contexts, asked.threads, strict=True)
            if (place := engine.place(c))
        }
        cells = engine.cells(engine.memory())
        if crash := crash_at(asked, cells, stops, cause):
            return crash
        unfiltered = crash_at(replace(asked, filter=None), cells, stops, cause)
        return unfiltered and replace(unfiltered, holds=False)

    def take(self, move: Move) -> Record:
        """Make an offered move happen."""
        raw, machine, inspector = self.offered[move], self.engine.machine, self.inspector
        view = machine.memory.views[move.thread]
        window, versions = view.window, machine.memory.version_count
        action = None if move.commit else self.next_action(move.thread)
        has_source = move.read is not None and raw.tag != lib.KCONC_NO_TAG
        source = inspector.statement(raw.tag) if has_source else None
        newest = move.location and inspector.newest(move.thread, move.location)
        lib.machine_take(machine, raw)
        new = machine.memory.versions[versions : machine.memory.version_count]
        stores = (inspector.statement(version.piece.tag) for version in new)
        commits = tuple(store for store in stores if move.commit or store != move.statement)
        record = Record(move, raw, action, source, newest, commits, view.window != window)
        self.records.append(record)
        self.offered = self._list_moves()
        return record

    def restart(self, unwaited: int = 0) -> None:
        """Go back to the start. Grace periods will not wait for the sections in `unwaited`."""
        self.engine.machine.unwaited = unwaited
        self.rewind(0)

    def rewind(self, kept: int) -> None:
        """Keep only the first moves."""
        del self.records[kept:]
        self.engine.reset()
        for record in self.records:
            lib.machine_take(self.engine.machine, record.raw)
        self.offered = self._list_moves()

    def _list_moves(self) -> dict[Move, Any]:
        machine = self.engine.machine
        while (count := lib.machine_list_moves(machine)) == lib.MACHINE_NONE:
            self.engine.supply_edge()
        return {
            self.inspector.move(raw): ffi.new("struct machine_move *", raw)
            for raw in machine.move[0:count]
        }
