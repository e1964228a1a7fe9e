"""The lines of a target that have a barrier, or an access that another thread shares."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from kconc_lab.core.place import UPGRADES
from kconc_lab.core.run import Run
from kconc_lab.core.schedule import FENCES
from kconc_lab.core.site import Frame
from kconc_lab.trace.run_graph import RunGraph


@dataclass
class Line:
    """`orders` are those of the barriers written here, and `kinds` of its shared accesses."""

    frame: Frame
    orders: set[str] = field(default_factory=set)
    kinds: set[str] = field(default_factory=set)

    @property
    def additions(self) -> list[str]:
        """The barriers that --with can add here."""
        fitting = [word for word, kinds in UPGRADES.items() if self.kinds.intersection(kinds)]
        return [*FENCES, *fitting] if self.kinds else []


def lines_of(runs: Iterable[Run]) -> dict[str, dict[int, Line]]:
    """Index the lines by file and number."""
    files: dict[str, dict[int, Line]] = defaultdict(dict)

    def line_at(frame: Frame) -> Line:
        # Code from several lines that the compiler merged has no line to show.
        known = files[frame.file] if frame.line else {}
        return known.setdefault(frame.line, Line(frame))

    for run in runs:
        for vertex in RunGraph(run).vertices:
            line_at(vertex.site.frame).kinds.add(vertex.site.kind)
        executed = run.events["site"][run.events["site"] > 0].unique().tolist()
        for site in map(run.site, executed):
            if site.is_barrier:
                line_at(site.written_at).orders.add(site.order)
    return dict(files)
