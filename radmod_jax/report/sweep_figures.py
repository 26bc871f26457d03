"""A sweep's plots. Measured accuracy is solid, with its spread over seeds; published accuracy is hollow."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from radmod_jax.progress import literal
from radmod_jax.report.figures import LITERAL, add_legend

_ACCURACY = "test accuracy (%)"
_MEASURED: dict[str, Any] = {"markersize": 4, "capsize": 2}
_PUBLISHED: dict[str, Any] = {"markersize": 5, "fillstyle": "none", "linewidth": 1}
_MOST_TICKS = 16


class Point(NamedTuple):
    """Accuracy in percent. Each field is NaN where it is not known."""

    mean: float
    spread: float  # the standard deviation over seeds
    published: float


def curves(title: str, across: str, places: Sequence[Any], rows: Mapping[str, Sequence[Point]]) -> Figure:
    """A curve for each row, which has a point at each place. Many published curves get their own panel."""
    figure = Figure(layout="constrained")
    published = sum(any(np.isfinite(point.published) for point in points) for points in rows.values())
    panels = figure.subplots(1, 2 if published > 1 else 1, sharex=True, sharey=True, squeeze=False)[0]
    figure.set_size_inches(4 + 4.5 * len(panels), 4.8)
    positions = _lay_out(panels[0], places)
    order = np.argsort(positions)
    legend: dict[str, Any] = {}
    styles = itertools.cycle(itertools.product("os^D", colormaps["tab10"](range(10))))
    for (label, points), (marker, colour) in zip(rows.items(), styles, strict=False):
        x, mean, spread, theirs = np.column_stack([positions, points])[order].T
        style = {"marker": marker, "color": colour}
        run, known = np.isfinite(mean), np.isfinite(theirs)
        panels[0].errorbar(x[run], mean[run], spread[run], **style, **_MEASURED)
        panels[-1].plot(x[known], theirs[known], linestyle="--", **style, **_PUBLISHED)
        if run.any() or known.any():
            legend[label] = Line2D([], [], **style)
    if len(panels) > 1:
        panels[0].set_title("measured", fontsize=10)
        panels[1].set_title("published", fontsize=10)
    elif published:
        legend["published"] = Line2D([], [], color="grey", marker="o", linestyle="--", **_PUBLISHED)
    for axes in panels:
        axes.set_xlabel(across, **LITERAL)
        axes.grid(alpha=0.3)
    panels[0].set_ylabel(_ACCURACY)
    figure.suptitle(title, **LITERAL)
    add_legend(figure, legend)
    return figure


def _lay_out(axes: Axes, places: Sequence[Any]) -> np.ndarray:
    """Sets the horizontal axis, and returns where each place lies on it."""
    numeric = all(type(place) in (int, float) for place in places)
    positions = np.array(places if numeric else range(len(places)), float)
    low, middle, high = np.percentile(positions, (0, 50, 100))
    if low > 0 and abs(middle - np.sqrt(low * high)) < abs(middle - (low + high) / 2):  # steps are ratios
        axes.set_xscale("log")
        axes.minorticks_off()
    if not numeric or len(places) <= _MOST_TICKS:
        axes.set_xticks(
            positions, [f"{place:g}" if numeric else literal(place) for place in places], **LITERAL
        )
    return positions


def dots(title: str, rows: Mapping[str, Point]) -> Figure:
    """A line of the chart for each row, from the top down."""
    figure = Figure(figsize=(8, 1.6 + 0.25 * len(rows)), layout="constrained")
    axes = figure.add_subplot(xlabel=_ACCURACY, ylim=(len(rows) - 0.5, -0.5))
    mean, spread, published = np.array([*rows.values()]).T
    lines = range(len(rows))
    measured = axes.errorbar(mean, lines, xerr=spread, fmt="o", **_MEASURED)
    if np.isfinite(published).any():
        (theirs,) = axes.plot(published, lines, "o", color="black", **_PUBLISHED)
        add_legend(figure, {"measured": measured, "published": theirs})
    axes.set_yticks(lines, [*map(literal, rows)], **LITERAL)
    axes.grid(alpha=0.3)
    figure.suptitle(title, **LITERAL)
    return figure
