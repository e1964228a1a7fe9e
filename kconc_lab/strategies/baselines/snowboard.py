"""One pair's order in each run."""

from dataclasses import dataclass, field, replace

from kconc_lab.core.run import Run
from kconc_lab.core.schedule import Point, Schedule, Switch
from kconc_lab.strategies.profiling import Profiling
from kconc_lab.trace.run_graph import RunGraph

_MAX_PAIRS_IN_A_CLUSTER = 8


@dataclass
class _Cluster:
    """The conflicts between two sites, in one direction. `communicates`: a store changes a load."""

    communicates: bool
    luck: float
    pairs: set[tuple[Point, Point]] = field(default_factory=set)
    untried: list[Schedule] = field(default_factory=list)
    turns: int = 0

    def rank(self) -> tuple[int, bool, int, float]:
        return self.turns, not self.communicates, len(self.pairs), self.luck


class Snowboard(Profiling):
    """Forces one conflicting pair to meet, with switches just before and just after it.

    Clusters take turns. Those in which a store changes a load lead, and then the rarest.
    """

    def __init__(self, base: Schedule, seed: int) -> None:
        super().__init__(base, seed)
        self._clusters: dict[tuple[int, int], _Cluster] = {}
        self._tried: set[Schedule] = set()

    def explore(self) -> Schedule | None:
        while waiting := [cluster for cluster in self._clusters.values() if cluster.untried]:
            cluster = min(waiting, key=_Cluster.rank)
            schedule = cluster.untried.pop(self.random.randrange(len(cluster.untried)))
            if schedule not in self._tried:
                self._tried.add(schedule)
                cluster.turns += 1
                return schedule
        return None

    def observe(self, run: Run) -> None:
        super().observe(run)
        kinds, new, old = map(run.columns.tolist, ("kind", "value", "other"))
        for edge in RunGraph(run).edges:
            for first, second in ((edge.first, edge.second), (edge.second, edge.first)):
                changes = (
                    kinds[first.row] in ("store", "update") and new[first.row] != old[first.row]
                )
                self._add(first.point, second.point, changes and kinds[second.row] == "load")

    def _add(self, first: Point, second: Point, communicates: bool) -> None:
        if (first.site, second.site) not in self._clusters:
            self._clusters[first.site, second.site] = _Cluster(communicates, self.random.random())
        cluster = self._clusters[first.site, second.site]
        cluster.communicates |= communicates
        if (first, second) in cluster.pairs or len(cluster.pairs) >= _MAX_PAIRS_IN_A_CLUSTER:
            return
        cluster.pairs.add((first, second))
        wait, hand_over = Switch(second, first.thread), Switch(first, second.thread, after=True)
        hand_back = Switch(second, first.thread, after=True)
        for switches in ([wait], [wait, hand_over], [wait, hand_over, hand_back], [hand_over]):
            starter = switches[0].point.thread
            cluster.untried.append(replace(self.base, order=(starter,), switches=tuple(switches)))
