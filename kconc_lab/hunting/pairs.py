"""The pairs of a program's calls that share memory, from one run of them in sequence."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import xxhash

from kconc_lab.core.run import Run
from kconc_lab.native.structs import Array
from kconc_lab.programs.calls import Calls, raced
from kconc_lab.reports.culprits import plain_name
from kconc_lab.reports.expected import Expected

# What a conflict is worth if one lock covers both accesses, or both are atomic updates.
_GUARDED = 0.25
_FAVOUR = 30
_NEAR_EVENTS = 12
_EVENTS_A_RUN_COSTS = 300
_ACCESSES_KEPT = 8


@dataclass(frozen=True)
class Pair:
    """Each of `conflicts` stands for two sites, or for the two calls, and has a weight.

    `favour` is from 0 to 1. `events` counts those of both calls.
    """

    first: int
    second: int
    conflicts: Mapping[int, float]
    favour: float
    events: int

    def promise(self, tried: Mapping[int, int] | None = None) -> float:
        """Conflicts count for less each time that they have been tried.

        A few new ones are nearly as good as many, and short calls are explored sooner.
        """
        times = (tried or {}).get
        worth = sum(weight / (1 + times(key, 0)) ** 3 for key, weight in self.conflicts.items())
        cost = (_EVENTS_A_RUN_COSTS + self.events) ** 0.5
        return float(worth / (worth + 2) * (1 + _FAVOUR * self.favour) / cost)


class _Access(NamedTuple):
    site: int
    writes: bool
    is_update: bool
    locks: frozenset[int]
    is_unordered: bool
    """Whether it is near a barrier that is off."""


def pairs_in(run: Run, calls: Calls, expected: Expected | None = None) -> list[Pair]:
    """Favour goes by the expected stack, or else to conflicts near a barrier that is off."""
    if not run.calls or not run.columns:
        return []
    ends = [call.events for call in run.calls]
    call_of = np.searchsorted(np.maximum.accumulate(ends), np.arange(len(run.columns)), "right")
    conflicts: dict[tuple[int, int], dict[int, float]] = defaultdict(dict)
    unordered = set()
    for users in _shared_words(run, call_of):
        callers = sorted(users)
        # The first to touch a word may have allocated it, and its double would have its own.
        for pair in (
            *itertools.combinations(callers, 2),
            *zip(callers[1:], callers[1:], strict=True),
        ):
            for key, weight, is_unordered in _conflicts(users[pair[0]], users[pair[1]]):
                conflicts[pair][key] = max(weight, conflicts[pair].get(key, 0))
                unordered |= {pair} if is_unordered else set()

    for (one, other), found in conflicts.items():
        # Many calls check an object in the same helper, and then each does its own thing.
        names = " ".join(sorted(calls[n].syscall.name for n in (one, other)))
        found[xxhash.xxh3_64_intdigest(names.encode())] = max(found.values())

    lengths = np.bincount(call_of, minlength=len(calls)).tolist()
    wanted = _weights(expected) if expected else {}
    reached = [
        _functions(run, call_of == n) & wanted.keys() if wanted else set()
        for n in range(len(calls))
    ]

    def favour(one: int, other: int) -> float:
        share = sum(wanted[function] for function in reached[one] | reached[other])
        return share if expected else float((one, other) in unordered)

    return [
        Pair(one, other, found, favour(one, other), lengths[one] + lengths[other])
        for (one, other), found in conflicts.items()
        if raced(calls, one, other)
    ]


def _shared_words(run: Run, call_of: Array) -> Iterator[dict[int, list[_Access]]]:
    """For each word that is written, and that two calls touch, yield their accesses to it."""
    events = run.columns
    updates = events.where("kind", "update")
    writes = events.where("kind", "store", "update") & ~events["failed"]
    accesses = (writes | events.where("kind", "load", "update")) & (call_of < len(run.calls))
    words = events["address"] >> np.uint64(3)
    rows = np.flatnonzero(accesses & np.isin(words, words[writes]))
    rows = rows[np.argsort(words[rows], kind="stable")]
    passes_on = (words[rows[1:]] == words[rows[:-1]]) & (call_of[rows[1:]] != call_of[rows[:-1]])
    rows = rows[np.isin(words[rows], words[rows[1:][passes_on]])]

    changes, held = _lock_sets(run)
    window = np.ones(2 * _NEAR_EVENTS + 1)
    near = np.convolve(events["disabled"], window)[_NEAR_EVENTS:]
    columns = (words, call_of, events["site"], writes, updates, near > 0)
    table = zip(*(c[rows].tolist() for c in columns), np.searchsorted(changes, rows), strict=True)
    for _, group in itertools.groupby(table, key=lambda row: row[0]):
        users: dict[int, dict[_Access, None]] = defaultdict(dict)
        for _, call, site, is_write, is_update, is_near, locks in group:
            users[call][_Access(site, is_write, is_update, held[locks], is_near)] = None
        yield {call: list(own)[:_ACCESSES_KEPT] for call, own in users.items()}


def _lock_sets(run: Run) -> tuple[Array, list[frozenset[int]]]:
    """Give the rows at which a lock is taken or dropped, and the locks held before each."""
    events = run.columns
    takes = events.where("kind", "lock") & ~events["failed"]
    changes = np.flatnonzero(takes | events.where("kind", "unlock"))
    held = [frozenset[int]()]
    for lock, is_taken in zip(events["address"][changes].tolist(), takes[changes], strict=True):
        held.append(held[-1] | {lock} if is_taken else held[-1] - {lock})
    return changes, held


def _conflicts(ones: list[_Access], others: list[_Access]) -> Iterator[tuple[int, float, bool]]:
    for one, other in itertools.product(ones, others):
        if one.writes or other.writes:
            is_guarded = one.locks & other.locks or (one.is_update and other.is_update)
            low, high = sorted((one.site, other.site))
            is_unordered = (one.is_unordered or other.is_unordered) and not is_guarded
            yield low << 32 | high, _GUARDED if is_guarded else 1.0, is_unordered


def _weights(expected: Expected) -> dict[str, float]:
    """Frames count for more the nearer they are to the top. The weights add up to 1."""
    weights: dict[str, float] = defaultdict(float)
    for stack, whole in ((expected.stack, 1.0), (expected.others, 0.25)):
        for depth, frame in enumerate(stack):
            weights[frame.function] += whole / (1 + max(0, depth - expected.inlined)) ** 2
    return {function: weight / sum(weights.values()) for function, weight in weights.items()}


def _functions(run: Run, rows: Array) -> set[str]:
    sites = np.unique(run.columns["site"][rows]).tolist()
    return {plain_name(frame.function) for site in sites if site for frame in run.site(site).frames}
