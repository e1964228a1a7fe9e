"""What does the work of a barrier that is switched off, so that nothing can break."""

from collections.abc import Iterator

import numpy as np

from kconc_lab.core.run import Run
from kconc_lab.judging.accesses import between
from kconc_lab.judging.dependencies import dependencies
from kconc_lab.trace.event import Event
from kconc_lab.trace.roles import READS, WRITES
from kconc_lab.trace.trace import Trace

_PASSES_A_RUN = 16
_ALL_PAIRS = ((WRITES, WRITES), (READS, READS), (READS, WRITES), (WRITES, READS))
_PAIRS = {
    "wmb": [(WRITES, WRITES)],
    "rmb": [(READS, READS)],
    "release": [(WRITES, WRITES), (READS, WRITES)],
    "acquire": [(READS, READS), (READS, WRITES)],
}
"""The sorts of earlier and later access that each barrier orders, if it does not order all."""


class StandIns:
    """Looks between the shared accesses on either side of one place's barriers."""

    def __init__(self, place: str) -> None:
        self._place = place
        self._found: dict[str, None] = {}
        self._has_gap = False

    @property
    def names(self) -> tuple[str, ...]:
        """They are none unless something stood in each time that there was a pair to order."""
        return () if self._has_gap else tuple(self._found)

    def watch(self, run: Run) -> None:
        if self._has_gap or run.void:
            return
        trace, events = Trace.of(run), run.columns
        off = np.flatnonzero(events["disabled"] & ~events["failed"])
        ids = np.unique(events["site"][off]).tolist()
        here = [site for site in ids if run.site(site).written_at.place == self._place]
        for barrier in trace.events(off[np.isin(events["site"][off], here)][:_PASSES_A_RUN]):
            for first, second, roles in _pairs(trace, barrier):
                span = between(run, first, second)
                if name := next(_ordering(run, span, roles), None):
                    self._found[name] = None
                self._has_gap |= not name


def _pairs(trace: Trace, barrier: Event) -> Iterator[tuple[int, int, tuple[int, int]]]:
    """Yield the rows of the nearest shared accesses of each sort that the barrier would order."""
    own, at = trace.rows_of(barrier.thread), barrier.index
    shared = own[trace.contested[own]]
    earlier = shared[shared == at if barrier.order == "acquire" else shared < at]
    later = shared[shared == at if barrier.order == "release" else shared > at]
    sides = [(earlier, later)]
    if barrier.order == "mb" and barrier.contested:
        sides = [(earlier, np.array([at])), (np.array([at]), later)]
    for before, after in sides:
        for roles in _PAIRS.get(barrier.order, _ALL_PAIRS):
            firsts = before[trace.roles[before] & roles[0] != 0][-1:].tolist()
            seconds = after[trace.roles[after] & roles[1] != 0][:1].tolist()
            yield from ((first, second, roles) for first in firsts for second in seconds)


def _ordering(run: Run, span: list[Event], roles: tuple[int, int]) -> Iterator[str]:
    """Name what keeps a thread's first access before its last, at LKMM's strengths."""
    first, last = span[0], span[-1]
    is_load, passed = roles[0] == READS, dict[str, Event]()
    for event in span:
        order = "" if event.disabled or event.failed or event.kind == "commit" else event.order
        is_atomic = event.kind == "update" and event.order != "plain"
        if event.kind == "unseen":
            if order == "rmb" and is_load:
                yield "a read by untraced code, which orders earlier loads only in the emulator"
        elif event.reason in ("slept", "spun"):
            yield "the thread's waiting"
        elif (
            order in ("mb", "grace_period")
            or (order == "wmb" and roles == (WRITES, WRITES))
            or (order == "rmb" and roles == (READS, READS) and not first.no_return)
            or (order == "acquire" and event is first and is_load)
            or (order == "release" and event is last and roles[1] == WRITES)
            or (order == "after_atomic" and "atomic" in passed)
            or (order == "after_spinlock" and "lock" in passed)
        ):
            yield _describe(run, event)
        elif is_atomic and "before_atomic" in passed:
            yield _describe(run, passed["before_atomic"])
        elif event.kind == "lock" and order and "unlock" in passed and roles != (WRITES, READS):
            yield f"{_describe(run, passed['unlock'])} with {_describe(run, event)}"
        if is_atomic:
            passed["atomic"] = event
        elif order:
            passed[order if event.kind == "barrier" else event.kind] = event
    if first.overlaps(last) and roles != (WRITES, READS):
        yield "coherence, as both accesses are to one place"
    depends = dependencies(span, {first})[last]._asdict()
    for sort in depends if roles[1] == WRITES else ["address"]:
        if is_load and depends[sort]:
            yield f"the {sort} dependency of {_describe(run, last)}"


def _describe(run: Run, event: Event) -> str:
    if not event.site:
        return "an interrupt"
    site = run.site(event.site)
    what = {"barrier": event.order, "lock": "lock", "unlock": "unlock"}.get(site.kind)
    return f"the {what or f'{event.order} {site.kind}'} at {site.frame.place}"
