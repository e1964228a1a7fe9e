"""Choosing between this machine and a cluster."""

import contextlib
from collections.abc import Iterator

from kconc_lab.core.errors import SetupError
from kconc_lab.workers.pool import LocalPool, Pool


@contextlib.contextmanager
def open_pool(jobs: int, scheduler: str | None = None) -> Iterator[Pool]:
    """Use the workers of the Dask scheduler at this address, or else `jobs` local ones."""
    with contextlib.closing(_cluster(scheduler) if scheduler else LocalPool(jobs)) as pool:
        yield pool


def _cluster(address: str) -> Pool:
    try:
        from kconc_lab.workers.cluster import ClusterPool
    except ImportError as error:
        raise SetupError(f"a cluster needs Dask ({error}). Run: pip install distributed") from None
    return ClusterPool(address)
