"""What the emulator keeps in order within a thread: kernel/model/barriers.c, on sets for times.

A set is a mask. The event numbered n has bit 2n for its read and bit 2n + 1 for its write.
Only plans rest on this. The machine decides what a run may do.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from kconc_lab.trace.event import Event

MAX_ACCESS = 256
"""A longer access is never reordered."""

_FULL = ("mb", "grace_period")
_MARKED_FENCES = ("before_atomic", "after_atomic", "after_spinlock")


class Bounds(NamedTuple):
    """What an event's read and its write must follow, and the stores that it makes commit.

    For an update that may fail, `read` holds if it succeeds and `failed_read` if it does not.
    """

    read: int = 0
    write: int = 0
    commits: int = 0
    failed_read: int = 0

    def __or__(self, other: "Bounds") -> "Bounds":
        return Bounds._make(mine | theirs for mine, theirs in zip(self, other, strict=True))


def read_bit(number: int) -> int:
    return 1 << 2 * number


def write_bit(number: int) -> int:
    return 2 << 2 * number


def can_hold(event: Event) -> bool:
    """Whether a store of this kind may wait in a buffer."""
    is_full = event.order in _FULL and not event.disabled
    return event.kind in ("store", "update", "unlock") and not is_full and event.size <= MAX_ACCESS


def bounds_of(events: Iterable[Event], numbers: Mapping[int, int]) -> Iterator[Bounds]:
    """Give the bounds of each of one thread's events. `numbers` has the rows that get bits."""
    view = _View()
    for event in events:
        number = numbers.get(event.index)
        bits = (0, 0) if number is None else (read_bit(number), write_bit(number))
        yield view.take(event, *bits)


class _View:
    def __init__(self) -> None:
        self.window = self.floor = self.returned = self.reads = self.writes = 0
        self.at_wmb = self.at_before_atomic = self.at_atomic = self.at_lock = 0
        self.read_at_unlock = self.written_at_unlock = 0
        self._loaded: dict[int, int] = {}
        self._stored: dict[int, int] = {}
        self._overwritten: dict[int, int] = {}

    def take(self, event: Event, read: int, write: int) -> Bounds:
        self.floor |= self._loaded.get(event.control_source, 0)
        order = "relaxed" if event.disabled else event.order
        if event.kind == "unseen":
            return self._unseen(reads=order == "rmb")
        if event.kind == "barrier":
            is_untraced = not (event.occurrence or event.added)
            return self._barrier("mb" if is_untraced and order in _MARKED_FENCES else order)
        if event.kind == "free":
            return Bounds(write=self.floor | self.at_wmb | self.reads)
        if event.size > MAX_ACCESS and (event.reads or event.writes):
            return self._barrier("mb")
        if event.kind == "load":
            return Bounds(read=self._load(event, order, read))
        if event.kind in ("store", "unlock"):
            if event.kind == "unlock":
                self.read_at_unlock, self.written_at_unlock = self.reads, self.writes
            return Bounds(write=self._store(event, order, write, 0))
        if event.kind in ("update", "lock"):
            return self._update(event, order, read, write)
        return Bounds()

    def _order_all_after(self, earlier: int) -> None:
        self.window |= earlier
        self.floor |= earlier

    def _unseen(self, *, reads: bool) -> Bounds:
        if reads:
            self._order_all_after(self.reads | self.at_wmb)
        self.writes |= self.reads
        return Bounds(commits=self.at_wmb)

    def _barrier(self, order: str) -> Bounds:
        so_far = self.reads | self.writes
        fenced = {"after_atomic": self.at_atomic, "after_spinlock": self.at_lock}
        fenced |= dict.fromkeys(_FULL, so_far) | {"acquire": self.reads}
        self._order_all_after(fenced.get(order, 0))
        if order == "rmb":
            self.window |= self.returned
        elif order == "before_atomic":
            self.at_before_atomic = so_far
        elif order in ("wmb", "release"):
            self.at_wmb = so_far if order == "release" else self.writes
        return Bounds(commits=self.writes if order == "release" else fenced.get(order, 0))

    def _earliest_read(self, event: Event) -> int:
        return self._computed_from(event) | (0 if event.no_return else self.window)

    def _computed_from(self, load: Event) -> int:
        return self._loaded.get(load.address_source, 0) | self._stored.get(load.store, 0)

    def _earliest_write(self, event: Event, order: str) -> int:
        released = self.reads | self.writes if order in ("release", *_FULL) else 0
        address = self._loaded.get(event.address_source, 0)
        return (
            self.floor | self.at_wmb | released | address | self._overwritten.get(event.address, 0)
        )

    def _load(self, event: Event, order: str, bit: int) -> int:
        earlier = self._earliest_read(event)
        time = earlier | bit
        self._loaded[event.index] = self._computed_from(event) | bit if order == "plain" else time
        self.reads |= time
        self.returned |= 0 if event.no_return else time
        if order == "acquire":
            self._order_all_after(time)
        return earlier

    def _store(self, event: Event, order: str, bit: int, own_read: int) -> int:
        earlier = self._earliest_write(event, order) | own_read
        data = self._loaded.get(event.data_source, 0)
        address = self._loaded.get(event.address_source, 0)
        self._stored[event.index] = address | data | (0 if event.exchange else own_read)
        time = self._overwritten[event.address] = earlier | bit | (0 if order == "plain" else data)
        self.writes |= time
        return earlier | data

    def _update(self, event: Event, order: str, read: int, write: int) -> Bounds:
        is_lock, is_atomic = event.kind == "lock", event.kind == "update" and order != "plain"
        fence = self.at_before_atomic if is_atomic else 0
        self._order_all_after(fence)
        # A lock call is neither given an old value, nor made early.
        executed = self.reads if is_lock else 0
        failed_read = self._earliest_read(event) | executed
        full = self.reads | self.writes if order in _FULL else 0
        if event.failed:
            would = Bounds(failed_read | full, self._earliest_write(event, order) | executed | read)
            self._load(event, "relaxed", read)
        else:
            self._order_all_after(full)
            if is_lock:
                self.floor |= self.read_at_unlock
                self.at_wmb |= self.written_at_unlock
            earlier = self._load(event, order, read)
            written = self._store(event, order, write, self._loaded[event.index])
            would, fence = Bounds(earlier, written | executed), fence | full
            self._order_all_after(self.reads | self.writes if order in _FULL else 0)
        if is_atomic:
            self.at_atomic = self.reads | self.writes
        elif is_lock and not event.failed:
            self.window |= self.read_at_unlock
            self.at_lock = self.reads | self.writes
        return would._replace(commits=fence, failed_read=failed_read)
