"""Addresses and values in a form that holds in another run, whose heap may differ."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from kconc_lab.core.columns import Columns
from kconc_lab.core.run import Run
from kconc_lab.core.schedule import Point
from kconc_lab.native.structs import Array
from kconc_lab.trace.pointers import OBJECT_BYTES, is_allocated


@dataclass(frozen=True)
class Relative:
    """A number that counts from the pointer that a load read at `base`, or a store went through."""

    distance: int
    base: Point | None = None

    @classmethod
    def of(cls, run: Run, number: int, rows: Array | slice) -> Relative:
        """Count a heap address from the nearest pointer in these rows. Other numbers stay."""
        if not is_allocated(number):
            return cls(number)
        events = run.columns
        rows = np.arange(len(events))[rows]
        rows = rows[events.where("kind", "load", "store", "update")[rows]]
        distances = np.uint64(number) - _pointers(events)[rows]
        if not len(rows) or distances.min() >= OBJECT_BYTES:
            return cls(number)
        return cls(int(distances.min()), run.point(int(rows[distances.argmin()])))

    def number_in(self, events: Columns) -> int | None:
        """Give the number for this trace, or None if that has not come to `base`."""
        if not self.base:
            return self.distance
        row = row_of(events, self.base)
        return None if row is None else (int(_pointers(events)[row]) + self.distance) % 2**64


def row_of(events: Columns, point: Point) -> int | None:
    """Find a point's event."""
    rows = np.flatnonzero(
        (events["thread"] == point.thread)
        & (events["site"] == point.site)
        & (events["occurrence"] == point.occurrence)
    )
    return int(rows[0]) if len(rows) else None


def _pointers(events: Columns) -> Array:
    return np.where(events.where("kind", "load"), events["value"], events["address"])
