"""Coverage metrics. Each names the features of a run by 64-bit numbers."""

from collections.abc import Callable, Iterable

import numpy as np

from kconc_lab.core.run import Run
from kconc_lab.trace.graph import Graph

Metric = Callable[[Run], Iterable[int]]


def segment_coverage(run: Run) -> Iterable[int]:
    """Give the hashes of the run's segments."""
    hashes: Iterable[int] = Graph(run).segments()["hash"]
    return hashes


def alias_coverage(run: Run) -> Iterable[int]:
    """Give each pair of sites at which a thread read the address that another had last written."""
    events = run.columns
    threads, sites, addresses = events["thread"], events["site"], events["address"]
    writes = events.where("kind", "store", "update") & ~events["failed"]
    reads = events.where("kind", "load", "update")
    rows = np.flatnonzero(reads | writes)
    rows = rows[np.argsort(addresses[rows], kind="stable")]
    last_write = np.maximum.accumulate(np.where(writes[rows], np.arange(len(rows)), -1))[:-1]
    writer, reader = rows[last_write], rows[1:]
    meet = (last_write >= 0) & reads[reader] & (addresses[writer] == addresses[reader])
    meet &= threads[writer] != threads[reader]
    pairs: Iterable[int] = (
        sites[writer[meet]].astype(np.uint64) << np.uint64(32) | sites[reader[meet]]
    )
    return pairs
