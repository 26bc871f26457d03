"""A sweep's results as CSV, Markdown and plots."""

import csv
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from radmod_jax.atomic import RESULT
from radmod_jax.report import figures, sweep_figures
from radmod_jax.report.pictures import write_picture
from radmod_jax.report.sweep_figures import Point

Metrics = Mapping[str, Any]

_AXIS_NAMES = {"data.snr_db": "SNR (dB)"}


class Result(NamedTuple):
    """One cell of the table."""

    runs: Sequence[Metrics]  # of each seed that has finished
    published: float = math.nan  # in percent

    def point(self) -> Point:
        accuracy = [100 * run["accuracy"] for run in self.runs]
        mean = float(np.mean(accuracy)) if accuracy else math.nan
        return Point(mean, float(np.std(accuracy, ddof=1)) if len(accuracy) > 1 else math.nan, self.published)


class Grid(NamedTuple):
    title: str
    field: str | None  # what the columns vary
    values: Sequence[Any]
    seeds: int
    rows: Mapping[str, Sequence[Result]]  # one for each value


def write_sweep(folder: Path, grid: Grid, confusion: bool = False) -> str:
    """Writes `results.csv`, `results.md`, `results.png` and any confusion matrices. Returns the Markdown."""
    with (
        RESULT.replacing(folder / "results.csv") as draft,
        draft.open("w", newline="", encoding="utf-8") as file,
    ):
        csv.writer(file).writerows(map(_csv_cell, row) for row in _long_table(grid))
    markdown = _markdown(grid)
    with RESULT.replacing(folder / "results.md") as draft:
        draft.write_text(markdown, encoding="utf-8")
    for name, picture in [("results", _plot(grid)), *(_confusion_matrices(grid) if confusion else ())]:
        write_picture(folder / f"{name}.png", picture, RESULT)
    return markdown


def _long_table(grid: Grid) -> Iterator[Sequence[Any]]:
    measures = ("accuracy", "spread", "validation", "train_seconds")
    yield ("method", grid.field or "value", "seeds", "published", *measures)
    for label, results in grid.rows.items():
        for value, result in zip(grid.values, results, strict=True):
            measured: Any = ("not run", "", "", "")
            if runs := result.runs:
                # `fit` has no validation split, and cross-validates instead.
                held_out = Result([run.get("validation") or run["cross_validation"] for run in runs])
                point = result.point()
                seconds = np.mean([run["times"]["train_seconds"] for run in runs])
                measured = np.round([point.mean, point.spread, held_out.point().mean, seconds], 2)
            yield (label, value, len(runs), result.published, *measured)


def _csv_cell(cell: Any) -> Any:
    """NaN is left empty. Text that a spreadsheet would run as a formula gets a quote."""
    if isinstance(cell, float) and math.isnan(cell):
        return ""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell


def _markdown(grid: Grid) -> str:
    def text(result: Result) -> str:
        mean, spread, published = result.point()
        seeds = len(result.runs)
        return (
            (f"{mean:.2f}" if seeds else "not run")
            + (f" ± {spread:.2f}" if seeds > 1 else "")
            + (f" [{seeds} of {grid.seeds} seeds]" if 0 < seeds < grid.seeds else "")
            + ("" if math.isnan(published) else f" ({published:.2f})")
        )

    headings = [*map(_escaped, (grid.field, *grid.values))] if grid.field else ["method", "accuracy"]
    rows = [[_escaped(label), *map(text, results)] for label, results in grid.rows.items()]
    table = "".join(f"| {' | '.join(row)} |\n" for row in (headings, ["---"] * len(headings), *rows))
    caption = f"Test accuracy in percent, {_seeds_in_words(grid)}."
    if any(math.isfinite(result.published) for results in grid.rows.values() for result in results):
        caption += " Published values are in parentheses."
    return f"# {_escaped(grid.title)}\n\n{caption}\n\n{table}"


def _seeds_in_words(grid: Grid) -> str:
    if grid.seeds == 1:
        return "one seed"
    partial = any(0 < len(result.runs) < grid.seeds for results in grid.rows.values() for result in results)
    return f"mean ± standard deviation over {'up to ' if partial else ''}{grid.seeds} seeds"


def _escaped(text: Any) -> str:
    return re.sub(r"([\\`*|<>\[\]])", r"\\\1", " ".join(str(text).split()))


def _plot(grid: Grid) -> Figure:
    """Accuracy against the columns; with one column, against SNR; and with one SNR too, by row."""
    title = f"{grid.title}\n({_seeds_in_words(grid)})"
    if grid.field and len(grid.values) > 1:
        points = {label: [result.point() for result in results] for label, results in grid.rows.items()}
        return sweep_figures.curves(title, _AXIS_NAMES.get(grid.field, grid.field), grid.values, points)
    if grid.field:
        title = f"{grid.title}\n({grid.field} = {grid.values[0]}, {_seeds_in_words(grid)})"
    rows = {}
    for label, (result,) in grid.rows.items():
        if before := [run["before_training"] for run in result.runs if "before_training" in run]:
            rows[f"{label}, before training"] = Result(before)
        rows[label] = result
    levels = sorted(
        {level for row in rows.values() for run in row.runs for level in run["by_snr"]}, key=float
    )
    if len(levels) < 2:
        return sweep_figures.dots(title, {label: result.point() for label, result in rows.items()})
    points = {label: [_at_snr(result, level).point() for level in levels] for label, result in rows.items()}
    return sweep_figures.curves(title, "SNR (dB)", [*map(float, levels)], points)


def _at_snr(result: Result, level: str) -> Result:
    """Each seed splits stored data its own way, so it may lack a level."""
    return Result([run["by_snr"][level] for run in result.runs if level in run["by_snr"]])


def _confusion_matrices(grid: Grid) -> Iterator[tuple[str, Figure]]:
    for row, (label, results) in enumerate(grid.rows.items()):
        for column, (value, (runs, _)) in enumerate(zip(grid.values, results, strict=True)):
            if runs:
                picture = figures.confusion(np.sum([run["confusion"] for run in runs], 0), runs[0]["classes"])
                title = f"{label}, {grid.field} = {value}" if grid.field else label
                picture.suptitle(
                    title + (f", {len(runs)} seeds together" if runs[1:] else ""), parse_math=False
                )
                yield f"confusion-{row}-{column}", picture
