"""Read a frozen guest into the values of core.views, with a reason for all that it refuses."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from kconc_lab.core.errors import GuestError
from kconc_lab.core.run import Run
from kconc_lab.core.schedule import END, Point
from kconc_lab.core.site import Site
from kconc_lab.core.views import HeldStore, Move, Statement, ThreadState, Value, Version
from kconc_lab.guest.stepping.locations import WORD, Location, locations_in, unique_names
from kconc_lab.guest.stepping.memory import Memory
from kconc_lab.guest.stepping.sharing import Sharing
from kconc_lab.guest.stepping.views import UNKNOWN, LiveState, LiveStatement, Word
from kconc_lab.native._trace import lib
from kconc_lab.native.enums import ORDERS

_MAX_MODELLED_BYTES = 256
_WAITING = {
    lib.KCONC_AT_SLEEP: "it sleeps until another thread or a timer wakes it",
    lib.KCONC_AT_SPIN: "it spins, and will do so again unless another thread has let it go on",
}
_NOT_AT_A_SITE = {
    lib.KCONC_AT_START: "start",
    lib.KCONC_AT_UNTRACED: "code that is not traced",
    lib.KCONC_AT_SPIN: "go on spinning",
    lib.KCONC_AT_SLEEP: "wake up",
    lib.KCONC_AT_RETURN: "return",
}


class Inspector:
    """Describes the guest as it stands. Use it only until the guest next changes."""

    def __init__(self, stepping: Any, memory: Memory, run: Run, sharing: Sharing) -> None:
        self._memory, self._run, self._events = memory, run, run.events
        self._stops = list(stepping.stops[0 : run.threads])
        self._versions: dict[int, list[Any]] = defaultdict(list)
        for version in stepping.versions[0 : min(stepping.version_count, lib.KCONC_MAX_VERSIONS)]:
            self._versions[version.word].append(version)
        self.names = unique_names(dict(self._labels(sharing)))

    def state(self) -> LiveState:
        threads = tuple(map(self._thread, range(self._run.threads)))
        history = {name: self._history(at, threads) for at, name in self.names.items()}
        return LiveState(
            threads, {name: versions for name, versions in history.items() if versions}
        )

    def steps(self, thread: int) -> list[Move]:
        """List the ways in which a thread can go on."""
        stop, statement = self._stops[thread], self._next(thread)
        if not statement or not stop.can_run:
            return []
        if not (address := getattr(stop, "from") or stop.to):
            return [Move(statement)]
        choices = stop.choices[0 : min(stop.choice_count, lib.KCONC_MAX_CHOICES)]
        reads: list[Value | None] = [Word(value) for value in choices]
        written: Value | None = None
        if stop.to:
            fits = stop.flags & lib.KCONC_SITE_VALUE and stop.size <= WORD
            written = Word(stop.operand % (1 << 8 * stop.size)) if fits else UNKNOWN
        return [
            Move(statement, False, self.name_at(address, stop.size), read, written, age, hold)
            for age, read in enumerate(reads or [None])
            for hold in ((False, True) if stop.may_hold else (False,))
        ]

    def commits(self, thread: int) -> dict[Point, Move]:
        """Give a move for each held store, oldest first."""
        return {
            self._run.point(row): Move(held.statement, True, held.location, written=held.value)
            for row, held in self._buffer(thread).items()
        }

    def as_executed(self, move: Move, first_row: int) -> Move:
        """Put into a step what the trace shows that it read and stored."""
        later = self._events.iloc[first_row:]
        own = later[(later["thread"] == move.thread) & (later["occurrence"] > 0)]
        is_copy = move.statement.site.kind == "load" and move.written is not None
        events: list[Any] = list(own.head(1 + is_copy).itertuples()) if move.location else []
        for event in events:
            if event.bad_address:
                break
            if event.kind == "load":
                move = replace(move, read=Word(event.value), age=move.age if event.old else 0)
            elif event.kind in ("store", "update"):
                written = None if event.failed else Word(event.value)
                move = replace(move, written=written, hold=event.held)
        return move

    def name_at(self, address: int, size: int) -> str:
        return self.names.get(next(locations_in(address, max(size, 1))), f"{address:#x}")

    def _labels(self, sharing: Sharing) -> Iterator[tuple[Location, str]]:
        """Choose what to show: whatever is shared, was held, or is about to be accessed."""
        events = self._events
        chosen = (events["site"].isin(sharing.sites) | events["held"]) & ~events["bad_address"]
        columns = events[chosen & (events["occurrence"] > 0)][["address", "size", "site"]]
        accesses = [(*at, site) for at, site in sharing.statics.items()]
        accesses += columns.drop_duplicates().itertuples(index=False)
        for stop in self._stops:
            if address := getattr(stop, "from") or stop.to:
                accesses.append((address, stop.size, stop.site))
        labels: dict[Location, str] = {}
        for address, size, site in accesses:
            field = self._run.site(site).field if size else ""
            for at in locations_in(address, size if size <= _MAX_MODELLED_BYTES else 0):
                offset = at.address - address
                label = f"{field}+{offset}" if field and offset else field
                labels[at] = labels.get(at) or label
        yield from sorted(labels.items())

    def _statement(self, thread: int, site_id: int) -> Statement:
        site = self._run.site(site_id)
        return LiveStatement(thread, site, self._run.source_line(site.frame).strip() or str(site))

    def _store(self, row: int) -> Statement | None:
        if not 0 <= row < len(self._events):
            return None
        point = self._run.point(row)
        return self._statement(point.thread, point.site)

    def _next(self, thread: int) -> Statement | None:
        stop = self._stops[thread]
        if stop.kind == lib.KCONC_AT_SITE:
            return self._statement(thread, stop.site)
        frames = self._run.site(stop.site).frames if stop.site != END else ()
        if stop.kind == lib.KCONC_AT_ADDED:
            if not (order := ORDERS.get(stop.order)):
                raise GuestError("the guest stands at an unknown barrier. Reset the stepper.")
            barrier = Site(stop.site, "barrier", order, 0, "", frames, traced=False)
            return LiveStatement(thread, barrier, f"smp_{order}();")
        text = _NOT_AT_A_SITE.get(stop.kind)
        place = Site(stop.site, "untraced", "plain", 0, "", frames, traced=False)
        return LiveStatement(thread, place, text) if text else None

    def _buffer(self, thread: int) -> dict[int, HeldStore]:
        stop, buffer = self._stops[thread], {}
        for row in stop.held[0 : min(stop.held_count, lib.KCONC_MAX_HELD)]:
            if statement := self._store(row):
                address, size, value = (
                    int(self._events[c].iat[row]) for c in ("address", "size", "value")
                )
                buffer[row] = HeldStore(statement, self.name_at(address, size), Word(value))
        return buffer

    def _thread(self, thread: int) -> ThreadState:
        stop = self._stops[thread]
        is_woken = stop.kind == lib.KCONC_AT_SLEEP and stop.can_run
        closer = None
        if stop.closing_site:
            closer = self._statement(stop.closing_thread, stop.closing_site)
        elif stop.window:
            nowhere = Site(END, "untraced", "plain", 0, "", (), traced=False)
            closer = LiveStatement(stop.closing_thread, nowhere, "code that is not traced")
        waiting = None if is_woken else _WAITING.get(stop.kind)
        buffer = tuple(self._buffer(thread).values())
        return ThreadState(self._next(thread), waiting, {}, buffer, stop.window, closer)

    def _history(self, at: Location, threads: Sequence[ThreadState]) -> tuple[Version, ...]:
        """Undo stores from the newest back, as a load of an old value does."""
        word = self._memory.read(at.word, WORD)
        if word is None:
            return ()
        versions: list[Version] = []
        newer: list[Any] = []

        def add(value: int, time: int, store: Statement | None) -> None:
            reasons = {
                number: reason
                for number, thread in enumerate(threads)
                if (reason := self._why_out_of_reach(number, thread, at, newer))
            }
            versions.append(Version(Word(at.value_in(value)), time, store, reasons))

        for version in reversed(self._versions[at.word]):
            bits = _bits_of(version.bytes & at.bytes)
            # Untraced code has stored here since, so the history says nothing of older values.
            if (word ^ version.value) & bits:
                break
            if bits:
                add(word, version.time, self._store(version.store))
                word = word & ~bits | version.beneath & bits
                newer.append(version)
        add(word, 0, None)
        return tuple(reversed(versions))

    def _why_out_of_reach(
        self, number: int, thread: ThreadState, at: Location, newer: list[Any]
    ) -> str | None:
        name = self.names[at]
        for row in self._buffer(number) if thread.buffer else ():
            address, size = (int(self._events[column].iat[row]) for column in ("address", "size"))
            if address < at.address + at.size and at.address < address + size:
                return f"thread{number} holds a store to {name}, and reads that"
        if any(version.seen_by >> number & 1 for version in newer):
            return f"thread{number} has already read or written a newer version of {name}"
        if newer and newer[-1].time <= thread.window:
            return (
                f"it was overwritten at time {newer[-1].time}, and {thread.closed_by} moved "
                f"thread{number}'s window to time {thread.window}"
            )
        stop = self._stops[number]
        is_next = at.address - stop.size < getattr(stop, "from") < at.address + at.size
        if newer and is_next and newer[-1].time <= stop.address_time:
            return (
                f"it was overwritten at time {newer[-1].time}, and the address of thread{number}'s "
                f"next load comes from a store of time {stop.address_time}"
            )
        return None


def _bits_of(bytes_mask: int) -> int:
    return sum(0xFF << 8 * n for n in range(WORD) if bytes_mask >> n & 1)
