"""When each point of a run came."""

import numpy as np

from kconc_lab.core.run import Run
from kconc_lab.native.structs import Array
from kconc_lab.trace.labels import labels_at

NEVER = -1


class Timeline:
    def __init__(self, run: Run) -> None:
        points = np.flatnonzero(run.columns["occurrence"]).astype(np.int32)
        self._labels = labels_at(run.columns, points)
        self._rows = points[np.argsort(self._labels)]
        self._labels.sort()

    def rows(self, labels: Array) -> Array:
        """Give the row of each label's event, or NEVER."""
        if not len(self):
            return np.full(len(labels), NEVER)
        found = np.minimum(np.searchsorted(self._labels, labels), len(self) - 1)
        return np.where(self._labels[found] == labels, self._rows[found], NEVER)

    def __len__(self) -> int:
        return len(self._rows)
