"""The barriers that do the work of one that is switched off, so that nothing can break."""

import numpy as np

from kconc_lab.core.run import Run
from kconc_lab.native.structs import Array
from kconc_lab.trace.event import Event
from kconc_lab.trace.roles import CLOSING, DRAINING, READS, WRITES
from kconc_lab.trace.trace import Trace

_PASSES_A_RUN = 16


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
        trace, events = Trace.of(run), run.columns
        off = np.flatnonzero(events["disabled"] & ~events["failed"])
        ids = np.unique(events["site"][off]).tolist()
        here = [site for site in ids if run.site(site).written_at.place == self._place]
        for barrier in trace.events(off[np.isin(events["site"][off], here)][:_PASSES_A_RUN]):
            for rows in _ordering_the_same(trace, barrier):
                self._has_gap |= not len(rows)
                if len(rows):
                    nearest = rows[np.argmin(abs(rows - barrier.index))]
                    self._found[_describe(run, trace.event(nearest))] = None


def _ordering_the_same(trace: Trace, barrier: Event) -> list[Array]:
    """For each way in which the barrier has a pair to order, list what else orders that pair."""
    own, at = trace.rows_of(barrier.thread), barrier.index
    shared = own[trace.contested[own]]
    stores, loads = (shared[trace.roles[shared] & role != 0] for role in (WRITES, READS))
    drains, closes = barrier.order in DRAINING, barrier.order in CLOSING
    ways = []
    if drains:
        later = shared if closes else stores
        for first, second in zip(stores[stores < at][-1:], later[later >= at][:1], strict=False):
            ways.append(own[(own > first) & (own <= second) & trace.drains[own]])
    if closes:
        earlier = shared if drains else loads
        for first, second in zip(earlier[earlier <= at][-1:], loads[loads > at][:1], strict=False):
            ways.append(own[(own >= first) & (own < second) & trace.closes[own]])
    return ways


def _describe(run: Run, event: Event) -> str:
    if event.kind == "unseen":
        return "a read by untraced code, which orders loads only in the emulator"
    if not event.site:
        return "the thread's waiting" if event.kind == "switch" else "an interrupt"
    site = run.site(event.site)
    what = {"barrier": site.order, "lock": "lock", "unlock": "unlock"}.get(site.kind)
    return f"the {what or f'{site.order} {site.kind}'} at {site.frame.place}"
