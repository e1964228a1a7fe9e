"""A cycle as a litmus test, so that exact LKMM can judge the bug and each fix.

Every access is written as a marked one, so the test asks only what the CPU may do.
It has the dependencies on a published pointer, and those that a comparison of runs shows.
Any other is left out, which can only make LKMM ask for more barriers.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from kconc_lab import litmus
from kconc_lab.core.schedule import FENCES
from kconc_lab.diagnosis.barrier import Fix
from kconc_lab.diagnosis.cycle import Cycle
from kconc_lab.diagnosis.dependencies import Dependency, reads_pointer
from kconc_lab.trace.event import Event
from kconc_lab.trace.pointers import OBJECT_BYTES

_WORD = 8
_FENCE_OF_ORDER = {"wmb": "smp_wmb", "rmb": "smp_rmb"}
_RMW_SUFFIXES = {"mb": "", "acquire": "_acquire", "release": "_release"}


@dataclass(frozen=True)
class _Use:
    """An access's part in one location. Stores write 1, 2, ... in coherence order."""

    location: str
    reads: int | None
    writes: int | None


def as_litmus(cycle: Cycle, fix: Fix = ()) -> str:
    """Write the test whose outcome is the failing run, with the fix's barriers in it."""
    return _Writer(cycle, fix).text()


def lkmm_allows(cycle: Cycle, fix: Fix = ()) -> bool:
    """Whether exact LKMM allows the failing run, given the fix."""
    return litmus.check(litmus.parse(as_litmus(cycle, fix))).observation != "Never"


def lkmm_forbids_all(cycles: Iterable[Cycle], fix: Fix) -> bool:
    return not any(lkmm_allows(cycle, fix) for cycle in cycles)


def _is_indivisible_load(event: Event) -> bool:
    return event.kind == "load" and event.size <= _WORD and not event.address % event.size


def _parts(event: Event, uses: list[_Use]) -> list[_Use]:
    """LKMM has no mixed sizes. To read several locations at one instant, read there and back."""
    return uses + uses[-2::-1] if _is_indivisible_load(event) else uses


class _Writer:
    def __init__(self, cycle: Cycle, fix: Fix) -> None:
        self._cycle, self._fix = cycle, fix
        self._uses: dict[Event, list[_Use]] = defaultdict(list)
        self._names: list[str] = []
        self._outcome: list[str] = []
        locks: dict[int, list[Event]] = defaultdict(list)
        for event in sorted(cycle.accesses, key=lambda event: event.index):
            if event.kind in ("lock", "unlock"):
                locks[event.address].append(event)
        for accesses in (*cycle.execution.locations(cycle.accesses), *locks.values()):
            if len({access.thread for access in accesses}) > 1:
                self._add_location(accesses)

    def _add_location(self, accesses: list[Event]) -> None:
        fields = (self._cycle.site(access).field for access in accesses)
        words = re.findall(r"[A-Za-z_]\w*", next(filter(None, fields), "").partition("|")[0])
        # The number keeps names apart, from each other and from C's keywords.
        name = f"{words[-1] if words else 'data'}_{len(self._names)}"
        self._names.append(name)
        value, writers = 0, set()
        for access in accesses:
            reads = value if access.reads or access.kind == "lock" else None
            writes = None
            if access.writes or access.kind in ("unlock", "free"):
                value = writes = value + 1
                writers.add(access.thread)
            self._uses[access].append(_Use(name, reads, writes))
        if len(writers) > 1:
            self._outcome.append(f"{name}={value}")

    def text(self) -> str:
        threads = sorted({event.thread for event in self._uses})
        bodies = [self._thread(number, thread) for number, thread in enumerate(threads)]
        name = "+".join(["finding", *(barrier.barrier for barrier in self._fix)])
        conjunction = " /\\ ".join(sorted(self._outcome))
        return "\n\n".join([f"C {name}", "{}", *bodies, f"exists ({conjunction})\n"])

    def _thread(self, number: int, thread: int) -> str:
        own = sorted((e for e in self._uses if e.thread == thread), key=lambda e: e.index)
        body = _Body(number, self._outcome, self._cycle.dependencies)
        previous = own[0]
        for event in self._cycle.between(own[0], own[-1]):
            if event.occurrence and event is not own[0]:
                for fence in self._fences_before(event, previous):
                    body.fence(fence, "added")
                previous = event
            if event in self._uses:
                comment = self._cycle.site(event).frame.place.replace("*", "_")
                for use in _parts(event, self._uses[event]):
                    body.access(event, use, self._order(event), comment)
            elif not (event.kind == "barrier" and self._is_on_trial(event)):
                body.passes(event)
        used = dict.fromkeys(use.location for event in own for use in self._uses[event])
        return body.text([f"int *{name}" for name in used])

    def _fences_before(self, event: Event, previous: Event) -> list[str]:
        if not event.site:
            return []
        here, before = self._cycle.site(event), self._cycle.site(previous)
        return [
            barrier.barrier
            for barrier in self._fix
            if barrier.barrier in FENCES
            and barrier.is_at(here)
            and (here == before or not barrier.is_at(before))
        ]

    def _is_on_trial(self, event: Event) -> bool:
        on_trial = self._cycle.on_trial
        return event.added and any(barrier.is_at(self._cycle.site(event)) for barrier in on_trial)

    def _order(self, event: Event) -> str:
        unordered = event.disabled or event.failed or self._is_on_trial(event)
        orders = set() if unordered else {event.order} - {"plain", "relaxed"}
        for barrier in self._fix:
            fits = {"release": event.writes, "acquire": event.reads}.get(barrier.barrier)
            if fits and barrier.is_at(self._cycle.site(event)):
                orders.add(barrier.barrier)
        return "mb" if len(orders) > 1 else next(iter(orders), "relaxed")


class _Body:
    """One thread's statements."""

    def __init__(self, number: int, outcome: list[str], dependencies: set[Dependency]) -> None:
        self._number, self._outcome, self._dependencies = number, outcome, dependencies
        self._loaded: dict[Event, tuple[str, int]] = {}
        self._lines: list[str] = []
        self._registers = 0
        self._pointers: dict[int, str] = {}
        self._has_unlocked = self._needs_lock = False

    def fence(self, name: str, comment: str = "") -> None:
        line = f"{name}();" + (f" /* {comment} */" if comment else "")
        if self._lines[-1:] != [line]:
            self._lines.append(line)

    def passes(self, event: Event) -> None:
        """Write what an event that is not in the test does to the order of those that are."""
        if event.kind == "load" and (register := self._base_of(event)):
            self._note_pointer(event, register)
        if event.kind == "unlock":
            self._has_unlocked = True
        elif event.kind == "lock" and event.closes and self._has_unlocked:
            self._has_unlocked, self._needs_lock = False, True
            self._lines += ["spin_unlock(own_lock);", "spin_lock(own_lock);"]
        elif event.drains and event.closes and event.reason != "spun":
            self.fence("smp_mb")
        elif event.kind == "barrier" and not event.disabled and event.order in _FENCE_OF_ORDER:
            self.fence(_FENCE_OF_ORDER[event.order])

    def access(self, event: Event, use: _Use, order: str, comment: str) -> None:
        base = None if event.old else self._base_of(event)
        guard, data = "", str(use.writes)
        for source, (register, value) in self._loaded.items():
            if not event.old and Dependency(source, event, "address") in self._dependencies:
                base = register
            if Dependency(source, event, "data") in self._dependencies:
                data = f"{use.writes} + ({register} ^ {register})"
            if Dependency(source, event, "control") in self._dependencies:
                guard = f"if ({register} == {value})\n\t\t"
        if event in self._loaded and _is_indivisible_load(event):
            base, _ = self._loaded[event]
        pointer = f"({use.location} + ({base} ^ {base}))" if base else use.location
        if use.reads is None:
            store = "smp_store_release({}, {})" if order == "release" else "WRITE_ONCE(*{}, {})"
            self._lines.append(f"{guard}{store.format(pointer, data)}; /* {comment} */")
            return
        if use.writes is not None:
            load = f"xchg{_RMW_SUFFIXES.get(order, '_relaxed')}({pointer}, {use.writes})"
        else:
            load = (
                f"smp_load_acquire({pointer})" if order == "acquire" else f"READ_ONCE(*{pointer})"
            )
        register = f"r{self._registers}"
        self._registers += 1
        self._loaded[event] = register, use.reads
        assignment = f"int {register};\n\t{guard}{register}" if guard else f"int {register}"
        self._lines.append(f"{assignment} = {load}; /* {comment} */")
        self._outcome.append(f"{self._number}:{register}={use.reads}")
        if event.kind == "load" and (use.reads or base):
            self._note_pointer(event, register)

    def _note_pointer(self, load: Event, register: str) -> None:
        if reads_pointer(load):
            self._pointers[load.value] = register

    def _base_of(self, access: Event) -> str | None:
        """The register with a newly published pointer from which this address comes."""
        bases = [base for base in self._pointers if 0 <= access.address - base < OBJECT_BYTES]
        return self._pointers[max(bases)] if bases else None

    def text(self, parameters: list[str]) -> str:
        lines = self._lines
        if self._needs_lock:
            lock = f"lock_of_P{self._number}"
            parameters = [*parameters, f"spinlock_t *{lock}"]
            lines = ["spin_lock(own_lock);", *lines, "spin_unlock(own_lock);"]
            lines = [line.replace("(own_lock)", f"({lock})") for line in lines]
        statements = "".join(f"\t{line}\n" for line in lines)
        return f"P{self._number}({', '.join(parameters)})\n{{\n{statements}}}"
