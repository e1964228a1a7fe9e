"""When each point of a run came."""

import numpy as np

from kconc_lab.core.run import Run
from kconc_lab.native.structs import Array
from kconc_lab.trace.graph import labels_of

NEVER = -1


class Timeline:
    def __init__(self, run: Run) -> None:
        labels = labels_of(run)
        points = np.flatnonzero(run.columns["occurrence"])
        self._rows = points[np.argsort(labels[points])].astype(np.int32)
        self._labels = labels[self._rows]

    def rows(self, labels: Array) -> Array:
        """Give the row of each label's event, or NEVER."""
        if not len(self):
            return np.full(len(labels), NEVER)
        found = np.minimum(np.searchsorted(self._labels, labels), len(self) - 1)
        return np.where(self._labels[found] == labels, self._rows[found], NEVER)

    def __len__(self) -> int:
        return len(self._rows)
