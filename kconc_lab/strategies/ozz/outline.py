"""The few events of a thread that its hints rest on, and the groups that they form.

A group is a thread's accesses between two real barriers.
"""

from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np

from kconc_lab.core.run import Run
from kconc_lab.native.structs import Array
from kconc_lab.strategies import tuning
from kconc_lab.trace.event import Event
from kconc_lab.trace.roles import ON_DATA
from kconc_lab.trace.trace import Trace


def outline(trace: Trace, thread: int, shared: Array) -> list[Event]:
    """List the thread's `shared` rows, what ends their groups, and each group's last access."""
    own, events = trace.rows_of(thread), trace.columns
    chosen = np.flatnonzero(np.isin(own, shared, kind="table")) if len(own) else own
    drains, closes = trace.drains[own], trace.closes[own]
    ends = [_next(chosen, kind) for kind in (drains, closes, events.where("kind", "unlock")[own])]
    group = np.cumsum(drains, dtype=np.int32)
    locks = np.flatnonzero(events.where("kind", "lock")[own])
    ends.append(locks[np.isin(group[locks], group[chosen])][: 2 * len(shared)])
    accesses = np.flatnonzero((trace.roles[own] & ON_DATA != 0) & ~(drains & closes))
    lasts = np.searchsorted(accesses, np.concatenate(ends)) - 1
    parked = np.flatnonzero(events.where("reason", "planned")[own])
    kept = np.concatenate([chosen, *ends, accesses[lasts[lasts >= 0]], parked])
    return trace.events(own[np.unique(kept)])


def _next(places: Array, among: Array) -> Array:
    """Give the first that is `among` some events from each of these places, and after each."""
    candidates = np.flatnonzero(among)
    found = np.searchsorted(candidates, np.concatenate([places, places + 1]))
    return candidates[found[found < len(candidates)]]


def without_spins(events: Iterable[Event]) -> Iterator[Event]:
    """Leave out the later turns of a loop that waits."""
    turns: Counter[tuple[int, int, int]] = Counter()
    for event in events:
        sight = (event.site, event.address, event.value)
        if sight not in turns and turns.total() > len(turns):
            turns.clear()
        turns[sight] += 1
        if turns[sight] <= tuning.LOOP_TURNS_KEPT:
            yield event


def outside_loops(run: Run, rows: Array) -> Array:
    """Keep the rows whose thread seldom runs their line. An unrolled loop has one line too."""
    sites = run.columns.tolist("site", rows)
    frames = {site: run.site(site).frames for site in set(sites)}
    lines = list(zip(run.columns.tolist("thread", rows), map(frames.get, sites), strict=True))
    counts = Counter(lines)
    return np.compress([counts[line] <= tuning.QUIET_ACCESSES_A_LINE for line in lines], rows)


def _joins_a_group(event: Event) -> bool:
    """Every access does, unless it is fully ordered."""
    return (event.reads or event.writes) and not (event.drains and event.closes)


def store_groups(events: list[Event]) -> Iterator[list[Event]]:
    """A release starts a group.

    The part before a lock is a group too, as the others may need that lock to go on.
    """
    group: list[Event] = []
    for event in events:
        if group and (event.drains or event.kind == "lock"):
            yield group
            group = [] if event.drains else [*group]
        if _joins_a_group(event):
            group.append(event)


def load_groups(events: list[Event]) -> Iterator[list[Event]]:
    """An acquire ends a group. Stores belong too, as a load may pass one even across a release.

    The part after an unlock is a group too, as the others may need that lock to go on.
    """
    group: list[Event] = []
    starts = {0}
    for event in events:
        if _joins_a_group(event):
            group.append(event)
        if event.kind == "unlock":
            starts.add(len(group))
        if event.closes:
            yield from (group[start:] for start in sorted(starts))
            group, starts = [], {0}
