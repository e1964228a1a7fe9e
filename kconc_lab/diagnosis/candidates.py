"""The barriers that could break a cycle."""

import itertools
from collections.abc import Iterator

from kconc_lab.core.site import Frame
from kconc_lab.diagnosis.barrier import Barrier, Fix
from kconc_lab.diagnosis.cycle import Cycle, Pair
from kconc_lab.diagnosis.export import lkmm_allows
from kconc_lab.trace.event import Event


def candidates(cycle: Cycle) -> list[Fix]:
    """List each barrier alone, then their combinations over the pairs that LKMM wants ordered."""
    options = [list(dict.fromkeys(_options(cycle, pair))) for pair in cycle.pairs]
    singles = [(barrier,) for barriers in options for barrier in barriers]

    def is_needed(mine: list[Barrier]) -> bool:
        others = (barrier for barriers in options if barriers is not mine for barrier in barriers)
        return lkmm_allows(cycle, tuple(b for b in others if b.barrier == "smp_mb"))

    needed = [barriers for barriers in options if is_needed(barriers)]
    combined = (tuple(dict.fromkeys(fix)) for fix in itertools.product(*needed)) if needed else ()
    return list(dict.fromkeys([*singles, *combined]))


def _options(cycle: Cycle, pair: Pair) -> Iterator[Barrier]:
    first, second = pair.first, pair.second
    fences = ["smp_mb"]
    if first.writes and second.writes:
        fences.insert(0, "smp_wmb")
    if first.reads and second.reads:
        fences.insert(0, "smp_rmb")
    for fence in fences:
        for frame in _gaps(cycle, pair, early=first.reads):
            yield Barrier(fence, frame.file, frame.line)
    for word, event, fits in (("release", second, second.writes), ("acquire", first, first.reads)):
        frame = cycle.site(event).frame
        if fits and frame.line and (event.disabled or event.order in ("plain", "relaxed")):
            yield Barrier(word, frame.file, frame.line)


def _gaps(cycle: Cycle, pair: Pair, *, early: bool) -> list[Frame]:
    """Give the lines that a fence could stand before, the most natural first.

    A fence just after a load orders all the loads that follow it. One just before a store
    orders all the stores that precede it.
    """
    start = cycle.site(pair.first).frame

    def beside_start(event: Event) -> Frame | None:
        frames = cycle.site(event).frames
        same = (f for f in frames if (f.function, f.file) == (start.function, start.file))
        return next(same, None)

    later = [event for event in cycle.between(pair.first, pair.second)[1:] if event.occurrence]
    switched_off = [cycle.site(e).frame for e in later if e.disabled and e.kind == "barrier"]
    after_first = [frame for frame in map(beside_start, later) if frame and frame != start][:1]
    before_second = [beside_start(pair.second) or cycle.site(pair.second).frame]
    ordered = after_first + before_second if early else before_second + after_first
    # One line may hold both accesses in a loop, and then a fence before it stands between them.
    repeats = pair.first.site == pair.second.site
    return [frame for frame in switched_off + ordered if frame.line and (frame != start or repeats)]
