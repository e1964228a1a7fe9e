"""The barriers that could break a cycle."""

import heapq
from collections.abc import Callable, Iterator, Sequence

from kconc_lab.core.site import Frame
from kconc_lab.diagnosis.barrier import Barrier, Fix, cost
from kconc_lab.diagnosis.cycle import Cycle, Pair
from kconc_lab.diagnosis.export import lkmm_forbids_all
from kconc_lab.litmus.errors import LitmusLimitError
from kconc_lab.litmus.fixes.cheapest import Choice, cheapest_sets
from kconc_lab.trace.event import Event


def candidates(cycles: Sequence[Cycle], is_needless: Callable[[Fix], bool]) -> Iterator[Fix]:
    """Yield, cheapest first, each barrier alone and each set with which LKMM forbids the cycles.

    `is_needless` is asked afresh about each set, and must hold for the supersets too.
    """
    every = (option for cycle in cycles for pair in cycle.pairs for option in _options(cycle, pair))
    options = list(dict.fromkeys(every))

    def pick(choice: Choice) -> Fix:
        return tuple(options[index] for index in sorted(choice))

    def works(choice: Choice) -> bool:
        return bool(choice) and lkmm_forbids_all(cycles, pick(choice))

    def may_work(choice: Choice) -> bool:
        try:
            return works(choice)
        except LitmusLimitError:
            return True

    costs = [cost([option]) for option in options]
    sets = cheapest_sets(costs, works, may_work, lambda choice: is_needless(pick(choice)))
    singles = sorted(((option,) for option in options), key=cost)
    return (fix for fix in heapq.merge(singles, map(pick, sets), key=cost) if not is_needless(fix))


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
