"""Schedules by source line, for driving a machine by hand. Join them with +.

Each function reads any earlier run of the scenario, to learn which sites a line has and
which threads execute them.
"""

from kconc_lab.core.errors import InputError
from kconc_lab.core.place import Place
from kconc_lab.core.run import Run
from kconc_lab.core.schedule import Hold, OldRead, Point, Schedule, Switch


def delay_store_at(
    run: Run, place: str, *, thread: int | None = None, occurrence: int | None = None
) -> Schedule:
    """Hold the stores at `path.c:LINE`: all of them, or only the `occurrence`-th."""
    points = _points(run, place, thread, occurrence, "store", ("store", "update"))
    return Schedule(holds=tuple(map(Hold, points)))


def read_old_value_at(
    run: Run, place: str, *, age: int = 1, thread: int | None = None, occurrence: int | None = None
) -> Schedule:
    """Make the loads at `path.c:LINE` pass over `age` newer versions, if their window allows."""
    points = _points(run, place, thread, occurrence, "load", ("load",))
    return Schedule(old_reads=tuple(OldRead(point, age) for point in points))


def switch_at(
    run: Run,
    place: str,
    *,
    to: int,
    after: bool = False,
    thread: int | None = None,
    occurrence: int | None = None,
) -> Schedule:
    """Hand over to thread `to`, before a line's first access or after its last."""
    kinds = ("load", "store", "update", "barrier", "lock", "unlock")
    points = [p for p in _points(run, place, thread, None, "access", kinds) if p.thread != to]
    visit = [
        p for p in points if p.thread == points[0].thread and p.occurrence == (occurrence or 1)
    ]
    if not visit:
        raise InputError(f"in that run, no thread but {to} passed {place} that often.")
    return Schedule(switches=(Switch(visit[-1] if after else visit[0], to, after),))


def _points(
    run: Run,
    named: str,
    thread: int | None,
    occurrence: int | None,
    what: str,
    kinds: tuple[str, ...],
) -> list[Point]:
    place, events = Place.parse(named), run.events
    chosen = (events["occurrence"] > 0) & events["kind"].isin(kinds)
    if thread is not None:
        chosen &= events["thread"] == thread
    sites = [run.site(site) for site in events["site"][chosen].unique().tolist()]
    there = [s.id for s in sites if any(place.covers(f, run.source_line) for f in s.frames)]
    chosen &= events["site"].isin(there)
    if occurrence is not None:
        chosen &= events["occurrence"] == occurrence
    if not chosen.any():
        lines = sorted({frame.line for site in sites for frame in place.frames_of(site)})
        raise InputError(
            f"that run has no such {what} at {named}. "
            f"Its lines with one in that file: {', '.join(map(str, lines)) or 'none'}."
        )
    return [run.point(index) for index in events.index[chosen]]
