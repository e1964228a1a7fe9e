"""A stepper's moves as the events that the guest would record."""

from __future__ import annotations

from kconc_lab.core.columns import Columns
from kconc_lab.core.views import Statement
from kconc_lab.litmus.embedded.actions import WORD_BYTES
from kconc_lab.litmus.embedded.session import Record
from kconc_lab.litmus.expressions import Value
from kconc_lab.litmus.program import Test
from kconc_lab.native._trace import ffi, lib

FIRST_ADDRESS = 0xFFFF_8880_0000_0000
"""Locations follow one another from here, so that a pointer looks like one."""


def _constant(name: str) -> int:
    return int(getattr(lib, f"KCONC_{name.upper()}"))


class Trace:
    """Each event holds the fields of a struct kconc_event."""

    def __init__(self, test: Test) -> None:
        self._addresses = {
            name: FIRST_ADDRESS + WORD_BYTES * index for index, name in enumerate(test.memory)
        }
        self._events: list[dict[str, int]] = []
        self._stores: dict[Statement | None, int] = {None: -1}

    def record(self, record: Record) -> None:
        """Add a move, after the commits that it caused."""
        for store in record.commits:
            index = self._stores[store]
            self._add(
                **self._events[index] | {"kind": lib.KCONC_COMMIT, "flags": 0, "store": index}
            )
        move, action = record.move, record.action
        if action is None:
            return
        flags = {
            "held": move.hold,
            "old": move.age,
            "disabled": action.disabled,
            "added": action.added,
            "failed": action.guard is not None and move.written is None,
        }
        is_update = action.reads and action.writes
        replaced = move.read if is_update and not move.age else record.newest
        value = self._word(move.read if move.written is None else move.written)
        if move.written is not None:
            self._stores[move.statement] = len(self._events)
        self._add(
            thread=move.thread,
            kind=_constant(action.kind),
            order=_constant(action.order),
            site=action.site,
            address=self._word(move.location),
            size=move.statement.site.size,
            value=int(not action.waits) if action.kind == "lock" else value,
            other=self._word(replaced if action.writes or move.age else None),
            store=self._stores[record.source],
            flags=sum(_constant(f"event_{name}") for name, is_set in flags.items() if is_set),
        )

    def switch(self, thread: int, to: int, reason: str) -> None:
        """Add a handover."""
        self._add(thread=thread, kind=lib.KCONC_SWITCH, value=to, other=_constant(reason))

    def end(self, thread: int) -> None:
        """Add the end of a thread."""
        self._add(thread=thread, kind=lib.KCONC_END)

    def decode(self) -> Columns:
        """Return the events with the columns of a live run."""
        from kconc_lab.native.events import decode  # It imports numpy, which is slow.

        return decode(ffi.new("struct kconc_event[]", self._events), len(self._events))

    def _add(self, **fields: int) -> None:
        self._events.append({"store": -1} | fields)

    def _word(self, value: Value | None) -> int:
        return self._addresses[value] if isinstance(value, str) else (value or 0) % 2**64
