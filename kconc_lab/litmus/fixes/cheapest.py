"""Find the cheapest sets that pass a test which adding members never makes fail.

Each set that fails is grown until it is as large as a failing set can be. Any answer must then have
a member outside it, so a few tries rule out most of the candidates.
"""

import heapq
from collections.abc import Callable, Iterator, Sequence
from itertools import count

COSTS = {"smp_wmb": 1, "smp_rmb": 1, "release": 10**3, "acquire": 10**3, "smp_mb": 10**6}
"""Any number of barriers of one class costs less than one of the next."""

Choice = frozenset[int]
Check = Callable[[Choice], bool]


def cheapest_sets(
    costs: Sequence[int], works: Check, may_work: Check, rejected: Check
) -> Iterator[Choice]:
    """Yield sets of indices into `costs` that work, cheapest first.

    `may_work` is `works` for the large sets, and may say True where it cannot tell.
    `rejected` is asked afresh about each set. If it rejects a set, it must reject its supersets.
    """
    everything = frozenset(range(len(costs)))
    needs: list[Choice] = []
    tiebreak = count()
    queue: list[tuple[int, int, int, Choice, Choice]] = []

    def enqueue(chosen: Choice, barred: Choice) -> None:
        if (bound := _lower_bound(costs, needs, chosen, barred)) is not None:
            heapq.heappush(queue, (bound, -len(chosen), next(tiebreak), chosen, barred))

    enqueue(frozenset(), frozenset())
    while queue:
        bound, _, _, chosen, barred = heapq.heappop(queue)
        if rejected(chosen):
            continue
        if _lower_bound(costs, needs, chosen, barred) != bound:
            enqueue(chosen, barred)
        elif unmet := [need - barred for need in needs if not need & chosen]:
            tightest = min(unmet, key=len)
            options = sorted(tightest, key=lambda index: (costs[index], index))
            for position, option in enumerate(options):
                enqueue(chosen | {option}, barred.union(options[:position]))
        elif works(chosen):
            yield chosen
        else:
            rest = sorted(everything - chosen, key=costs.__getitem__)
            needs.append(everything - _grow(chosen, rest, may_work))
            enqueue(chosen, barred)


def _lower_bound(
    costs: Sequence[int], needs: Sequence[Choice], chosen: Choice, barred: Choice
) -> int | None:
    """Price a set's cheapest completion from below, or return None if it has none."""
    bound = sum(costs[index] for index in chosen)
    unspent = list(costs)
    for need in needs:
        if need & chosen:
            continue
        if not (options := need - barred):
            return None
        share = min(unspent[index] for index in options)
        bound += share
        for index in options:
            unspent[index] -= share
    return bound


def _grow(failing: Choice, rest: Sequence[int], works: Check) -> Choice:
    if not works(failing.union(rest)):
        return failing.union(rest)
    if len(rest) == 1:
        return failing
    half = len(rest) // 2
    return _grow(_grow(failing, rest[:half], works), rest[half:], works)
