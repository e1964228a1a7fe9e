"""Which sites the threads share, as far as some runs show."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from kconc_lab.core.run import Run
from kconc_lab.guest.stepping.locations import WORD

_MAX_COMPARED_BYTES = 1 << 16
_STATIC_MEMORY = 0xFFFF_FFFF_8000_0000
_WRITES = ("store", "update", "lock")


@dataclass(frozen=True)
class Sharing:
    """Sites whose bytes or lock another thread uses too, one of the two writing.

    `statics` gives a site for each such address and size in a global variable. Unlike the
    heap's, these addresses hold in the next run.
    """

    sites: frozenset[int]
    statics: dict[tuple[int, int], int]


@dataclass(frozen=True)
class _Access:
    thread: int
    site: int
    address: int
    size: int
    writes: bool

    @property
    def end(self) -> int:
        return self.address + min(max(self.size, 1), _MAX_COMPARED_BYTES)

    def conflicts_with(self, other: "_Access") -> bool:
        overlaps = self.address < other.end and other.address < self.end
        return overlaps and self.thread != other.thread and (self.writes or other.writes)


def sharing_in(runs: Sequence[Run], also: Iterable[int] = ()) -> Sharing:
    """Find what is shared. The sites in `also` count whatever they access."""
    shared = [access for run in runs for access in _shared_accesses(run)]
    sites = {access.site for access in shared} | set(also)
    sites |= {site for run in runs for site in _loads_of_copies(run, sites)}
    statics = {
        (access.address, access.size): access.site
        for access in shared
        if access.address >= _STATIC_MEMORY and 0 < access.size <= WORD
    }
    return Sharing(frozenset(sites), statics)


def _loads_of_copies(run: Run, sites: set[int]) -> set[int]:
    """A thread stops before a copy only at its load, whose site comes just before its store's."""
    stores = run.events["site"][run.events["kind"] == "store"].unique().tolist()
    loads = set(run.events["site"][run.events["kind"] == "load"].unique().tolist())
    return {
        store - 1
        for store in sites.intersection(stores)
        if store - 1 in loads and run.site(store - 1).frames == run.site(store).frames
    }


def _shared_accesses(run: Run) -> list[_Access]:
    events = run.events
    events = events[(events["occurrence"] > 0) & (events["address"] > 0) & ~events["bad_address"]]
    table = events[["thread", "site", "address", "size"]].assign(
        writes=events["kind"].isin(_WRITES)
    )
    by_word = defaultdict(list)
    for row in table.drop_duplicates().itertuples(index=False):
        access = _Access(*row)
        for word in range(access.address // WORD, -(-access.end // WORD)):
            by_word[word].append(access)
    return [
        access
        for accesses in by_word.values()
        for access in accesses
        if any(map(access.conflicts_with, accesses))
    ]
