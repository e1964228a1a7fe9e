"""A point as one number, which stands for it in hashes and arrays."""

import numpy as np

from kconc_lab.core.columns import Columns
from kconc_lab.core.schedule import Point
from kconc_lab.native._segments import lib
from kconc_lab.native.structs import Array

_THREAD: int = lib.LABEL_THREAD
_SITE: int = lib.LABEL_SITE


def label_of(point: Point) -> int:
    return point.thread << _THREAD | point.site << _SITE | point.occurrence


def point_of(label: int) -> Point:
    thread, rest = divmod(label, 1 << _THREAD)
    return Point(thread, *divmod(rest, 1 << _SITE))


def labels_at(events: Columns, rows: Array) -> Array:
    """Give the labels of some events."""
    labels: Array = events["thread"][rows].astype(np.uint64)
    for column, shift in (("site", _THREAD - _SITE), ("occurrence", _SITE)):
        labels <<= np.uint64(shift)
        labels |= events[column][rows]
    return labels


def thinned(events: Columns, rows: Array, limit: int) -> tuple[Array, Array]:
    """Keep at most `limit` of some rows. The middle of the longest loops goes first.

    Each that is kept comes with its distance from the first or the last of its site's.
    """
    sites = labels_at(events, rows) >> np.uint64(_SITE)
    by_site = np.argsort(sites, kind="stable")
    sites, places = sites[by_site], np.arange(len(rows), dtype=np.int32)
    repeats = np.empty(len(rows), np.int32)
    repeats[by_site] = places - np.searchsorted(sites, sites)
    repeats[by_site] = np.minimum(
        repeats[by_site], np.searchsorted(sites, sites, "right") - 1 - places
    )
    if len(rows) <= limit:
        return rows, repeats
    kept = np.sort(np.argsort(repeats, kind="stable")[:limit])
    return rows[kept], repeats[kept]
