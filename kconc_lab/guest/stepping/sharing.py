"""Which sites the threads share, as far as some runs show."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from kconc_lab.core.run import Run
from kconc_lab.guest.stepping.locations import WORD
from kconc_lab.native.analyses import NONE
from kconc_lab.trace.pointers import is_allocated
from kconc_lab.trace.trace import Trace


@dataclass(frozen=True)
class Sharing:
    """Sites that conflict with another thread's, and the unlocks of locks that do.

    `statics` gives a site for each such address and size in a global variable. Unlike the
    heap's, these addresses hold in the next run. `runs` are those that showed all this.
    """

    sites: frozenset[int]
    statics: dict[tuple[int, int], int]
    runs: Sequence[Run]


def sharing_in(runs: Sequence[Run], also: Iterable[int] = ()) -> Sharing:
    """Find what is shared. The sites in `also` count whatever they access."""
    sites, statics = set(also), dict[tuple[int, int], int]()
    for run in runs:
        events, trace = run.columns, Trace.of(run)
        rows = np.flatnonzero(trace.conflicts.meets)
        unlocks = trace.locksets.partner[rows]
        sites.update(np.unique(events["site"][np.union1d(rows, unlocks[unlocks != NONE])]).tolist())
        for event in trace.events(np.unique(trace.conflicts.group[rows])):
            if not is_allocated(event.address) and 0 < event.size <= WORD:
                statics[event.address, event.size] = event.site
    sites |= {site for run in runs for site in _loads_of_copies(run, sites)}
    return Sharing(frozenset(sites), statics, runs)


def _loads_of_copies(run: Run, sites: set[int]) -> set[int]:
    """A thread stops before a copy only at its load, whose site comes just before its store's."""
    events = run.columns
    stores, loads = (
        set(np.unique(events["site"][events.where("kind", kind)]).tolist())
        for kind in ("store", "load")
    )
    return {
        store - 1
        for store in sites & stores
        if store - 1 in loads and run.site(store - 1).frames == run.site(store).frames
    }
