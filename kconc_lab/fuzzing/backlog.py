"""The pairs that wait to be raced."""

import heapq
import itertools
import pickle
from collections import Counter

from kconc_lab.fuzzing.messages import Candidate

_MAX_WAITING = 2000


class Backlog:
    """`tried` counts the races of each conflict. Promise only falls, so it is checked late."""

    def __init__(self) -> None:
        self.tried: Counter[int] = Counter()
        # Pickled, a candidate's many conflicts take less memory than as objects.
        self._heap: list[tuple[float, int, bytes]] = []
        self._arrivals = itertools.count()

    def add(self, candidate: Candidate) -> None:
        promise = candidate.pair.promise(self.tried)
        heapq.heappush(self._heap, (-promise, next(self._arrivals), pickle.dumps(candidate)))
        if len(self._heap) > 2 * _MAX_WAITING:
            self._heap = heapq.nsmallest(_MAX_WAITING, self._heap)

    def take(self) -> Candidate:
        """Give the pair with the most promise, and count its conflicts as tried."""
        while True:
            rank, arrival, packed = heapq.heappop(self._heap)
            candidate: Candidate = pickle.loads(packed)
            if (now := -candidate.pair.promise(self.tried)) <= rank:
                self.tried.update(candidate.pair.conflicts.keys())
                return candidate
            heapq.heappush(self._heap, (now, arrival, packed))

    def __len__(self) -> int:
        return len(self._heap)
