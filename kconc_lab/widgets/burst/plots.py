"""A burst's Bokeh plots, and their data."""

from collections.abc import Sequence
from typing import Any

from bokeh.layouts import column, row
from bokeh.models import ColumnDataSource

from kconc_lab.experiments.style import styled_figure
from kconc_lab.hunting.background import Sample

_LINE = "#2b8fe0"
_RATE_SAMPLES = 5
_PLOTS = {
    "corpus": ("runs", "Programs in the corpus"),
    "blocks": ("runs", "Blocks of code covered"),
    "segments": ("runs", "Segments covered"),
    "rate": ("seconds", "Runs a second"),
}


def series(samples: Sequence[Sample]) -> dict[str, list[float]]:
    starts = [samples[max(0, n - _RATE_SAMPLES)] for n in range(len(samples))]
    return {
        "seconds": [round(sample.seconds, 2) for sample in samples],
        **{
            count: [getattr(sample, count) for sample in samples]
            for count in ("runs", "segments", "corpus", "blocks")
        },
        "rate": [
            round((end.runs - start.runs) / (end.seconds - start.seconds or 1), 1)
            for start, end in zip(starts, samples, strict=True)
        ],
    }


def empty_plots(shown: Sequence[str]) -> Any:
    """The browser fills the data source that is named `series`."""
    source = ColumnDataSource(dict(series([])), name="series")
    plots = [_plot(source, name) for name in shown]
    rows = (row(*plots[n : n + 2], sizing_mode="stretch_width") for n in range(0, len(plots), 2))
    return column(*rows, sizing_mode="stretch_width")


def _plot(source: ColumnDataSource, y: str) -> Any:
    x, title = _PLOTS[y]
    plot = styled_figure(title, x, height=200)
    plot.line(x, y, source=source, line_width=2, color=_LINE)
    return plot
