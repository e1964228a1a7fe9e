"""The barriers that could break a cycle."""

import heapq
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from kconc_lab.core.run import Run
from kconc_lab.core.site import Frame
from kconc_lab.diagnosis.barrier import Barrier, Fix, cost
from kconc_lab.diagnosis.failure import Failure, lkmm_forbids_all
from kconc_lab.judging.accesses import acts_as_load, acts_as_store, between
from kconc_lab.judging.cycle import Pair
from kconc_lab.litmus.errors import LitmusLimitError
from kconc_lab.litmus.fixes.cheapest import Choice, cheapest_sets
from kconc_lab.trace.event import Event
from kconc_lab.trace.trace import Trace


def candidates(failures: Sequence[Failure], is_needless: Callable[[Fix], bool]) -> Iterator[Fix]:
    """Yield, cheapest first, each barrier alone and each set with which LKMM forbids the runs.

    `is_needless` is asked afresh about each set, and must hold for the supersets too.
    """
    every = (option for at in failures for pair in at.pairs for option in _options(at.run, pair))
    options = list(dict.fromkeys(every))

    def pick(choice: Choice) -> Fix:
        return tuple(options[index] for index in sorted(choice))

    def works(choice: Choice) -> bool:
        return bool(choice) and lkmm_forbids_all(failures, pick(choice))

    def may_work(choice: Choice) -> bool:
        try:
            return works(choice)
        except LitmusLimitError:
            return True

    costs = [cost([option]) for option in options]
    sets = cheapest_sets(costs, works, may_work, lambda choice: is_needless(pick(choice)))
    singles = sorted(((option,) for option in options), key=cost)
    return (fix for fix in heapq.merge(singles, map(pick, sets), key=cost) if not is_needless(fix))


def _options(run: Run, pair: Pair) -> Iterator[Barrier]:
    first, second = pair.first, pair.second
    fences = ["smp_mb"]
    if acts_as_store(first) and acts_as_store(second) and not _hands_over(run, second):
        fences.insert(0, "smp_wmb")
    if acts_as_load(first) and acts_as_load(second):
        fences.insert(0, "smp_rmb")
    for fence in fences:
        for frame in _gaps(run, pair, early=acts_as_load(first)):
            yield Barrier(fence, frame.file, frame.line)
    for word, event, fits in (("release", second, second.writes), ("acquire", first, first.reads)):
        frame = run.site(event.site).frame
        is_unordered = event.disabled or event.order in ("plain", "relaxed")
        # An update that fails orders nothing, whatever its name.
        if fits and frame.line and is_unordered and not event.failed:
            yield Barrier(word, frame.file, frame.line)


def _hands_over(run: Run, store: Event) -> bool:
    """Whether it drops a lock bit or a reference. smp_wmb() would leave the loads outside."""
    if not store.writes:
        return False
    if store.kind == "update" and not store.exchange and store.value == store.other - 1:
        return True
    events = run.columns
    tried = events.where("kind", "update") & ~(events["no_return"] | events["failed"])
    own = np.flatnonzero(tried & (events["thread"] == store.thread))
    takes = Trace.of(run).events(own[own < store.index])
    return any(take.overlaps(store) and _undoes(store, take) for take in takes)


def _undoes(store: Event, take: Event) -> bool:
    """Whether it clears a bit that an earlier update set. The two may differ in size."""
    taken = (take.value & ~take.other) << 8 * (take.address % 8)
    return bool(taken & (store.other & ~store.value) << 8 * (store.address % 8))


def _gaps(run: Run, pair: Pair, *, early: bool) -> list[Frame]:
    """Give the lines that a fence could stand before, the most natural first.

    A fence just after a load orders all the loads that follow it. One just before a store
    orders all the stores that precede it.
    """
    start = run.site(pair.first.site).frame

    def beside_start(event: Event) -> Frame | None:
        frames = run.site(event.site).frames
        same = (f for f in frames if (f.function, f.file) == (start.function, start.file))
        return next(same, None)

    later = [e for e in between(run, pair.first.index, pair.second.index)[1:] if e.occurrence]
    switched_off = [run.site(e.site).frame for e in later if e.disabled and e.kind == "barrier"]
    after_first = [frame for frame in map(beside_start, later) if frame and frame != start][:1]
    before_second = [beside_start(pair.second) or run.site(pair.second.site).frame]
    ordered = after_first + before_second if early else before_second + after_first
    # One line may hold both accesses in a loop, and then a fence before it stands between them.
    repeats = pair.first.site == pair.second.site
    return [frame for frame in switched_off + ordered if frame.line and (frame != start or repeats)]
