"""What an event is to LKMM, where a lock call is a load or a store too, and when it counts."""

import numpy as np

from kconc_lab.core.run import Run
from kconc_lab.trace.event import Event
from kconc_lab.trace.trace import Trace


def acts_as_load(event: Event) -> bool:
    return event.reads or event.kind == "lock"


def acts_as_store(event: Event) -> bool:
    return event.writes or (event.kind in ("lock", "unlock", "free") and not event.failed)


def moment(run: Run, event: Event) -> int:
    """Give the row at which it took effect. Stores that are held to the end come last."""
    events = run.columns
    if event.old:
        return moment(run, Trace.of(run).event(event.store)) if event.store >= 0 else -1
    if not (event.held or event.early):
        return event.index
    commits = np.flatnonzero(events.where("kind", "commit") & (events["store"] == event.index))
    return int(commits[0]) if len(commits) else len(events) + event.index


def between(run: Run, first: int, last: int) -> list[Event]:
    """List one thread's events from the row `first` to the row `last`, both included."""
    threads = run.columns["thread"]
    return Trace.of(run).events(first + np.flatnonzero(threads[first : last + 1] == threads[first]))
