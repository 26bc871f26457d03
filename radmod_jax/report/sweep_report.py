"""A sweep's results as tables and plots."""

import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from radmod_jax.atomic import RESULT
from radmod_jax.report import figures, sweep_figures
from radmod_jax.report.metrics import macro_f1
from radmod_jax.report.pictures import write_picture
from radmod_jax.report.sweep_figures import Point
from radmod_jax.report.tables import Best, Table

Metrics = Mapping[str, Any]

_AXIS_NAMES = {"data.snr_db": "SNR (dB)"}
_COSTS = {"parameters": "parameters", "flops": "FLOPs", "latency_ms": "latency (ms)"}


class Result(NamedTuple):
    """One cell of the table."""

    runs: Sequence[Metrics]  # of each seed that has finished
    published: float = math.nan  # in percent

    def point(self) -> Point:
        accuracy = [100 * run["accuracy"] for run in self.runs]
        mean = float(np.mean(accuracy)) if accuracy else math.nan
        return Point(mean, float(np.std(accuracy, ddof=1)) if len(accuracy) > 1 else math.nan, self.published)

    def f1(self) -> "Result":
        """With the macro F1 in place of the accuracy. Older runs hold only the counts behind it."""
        return Result([{"accuracy": macro_f1(np.array(run["confusion"]))} for run in self.runs])

    def cost(self, name: str) -> float:
        known = [run[name] for run in self.runs if run.get(name) is not None]
        return float(np.median(known)) if known else math.nan


class Grid(NamedTuple):
    title: str
    field: str | None  # what the columns vary
    values: Sequence[Any]
    seeds: int
    rows: Mapping[str, Sequence[Result]]  # one for each value


def write_sweep(folder: Path, grid: Grid, confusion: bool = False) -> str:
    """Writes its tables, its plot and any confusion matrices. Returns the main table as Markdown."""
    table = _table(grid)
    table.write(folder, "results", _long_table(grid))
    if len(grid.values) == 1 and len(levels := _levels([result for (result,) in grid.rows.values()])) > 1:
        rows = {label: [_at_snr(result, level) for level in levels] for label, (result,) in grid.rows.items()}
        by_snr = grid._replace(field="data.snr_db", values=levels, rows=rows)
        _table(by_snr).write(folder, "by_snr", _long_table(by_snr, whole_runs=False))
    for name, picture in [("results", _plot(grid)), *(_confusion_matrices(grid) if confusion else ())]:
        for format in ("png", "pdf"):
            write_picture(folder / f"{name}.{format}", picture, RESULT)
    return table.markdown()


def _long_table(grid: Grid, whole_runs: bool = True) -> Iterator[Sequence[Any]]:
    details = ("validation", "train_seconds", "macro_f1", *_COSTS) * whole_runs
    yield ("method", grid.field or "value", "seeds", "published", "accuracy", "spread", *details)
    for label, results in grid.rows.items():
        for value, result in zip(grid.values, results, strict=True):
            measured: list[Any] = ["not run", "", *[""] * len(details)]
            if result.runs:
                measured = [*np.round(result.point()[:2], 2), *(_details(result) if whole_runs else ())]
            yield (label, value, len(result.runs), result.published, *measured)


def _details(result: Result) -> Iterator[Any]:
    # `fit` has no validation split, and cross-validates instead.
    held_out = Result([run.get("validation") or run["cross_validation"] for run in result.runs])
    seconds = np.mean([run["times"]["train_seconds"] for run in result.runs])
    yield from np.round([held_out.point().mean, seconds, result.f1().point().mean], 2)
    yield from (int(cost) if cost.is_integer() else round(cost, 4) for cost in map(result.cost, _COSTS))


def _table(grid: Grid) -> Table:
    """Accuracy in each column, or where nothing varies, each method's accuracy, F1 and costs."""
    results = list(zip(*grid.rows.values(), strict=True))
    columns = [_percentages(column, grid.seeds) for column in results]
    if grid.field:
        headings, what = [_AXIS_NAMES.get(grid.field, grid.field), *grid.values], "accuracy"
    else:
        headings, what = ["method", "accuracy", "macro F1", *_COSTS.values()], "accuracy and macro F1"
        columns.append(_percentages([result.f1() for result in results[0]], grid.seeds))
        columns += [[_three_digits(result.cost(name)) for result in results[0]] for name in _COSTS]
    caption = f"Test {what} in percent, {_seeds_in_words(grid)}."
    if any(math.isfinite(result.published) for column in results for result in column):
        caption += " Published values are in parentheses."
    if not grid.field and (devices := {run["hardware"] for each in results[0] for run in each.runs}):
        caption += f" Costs are for one signal, on {' or '.join(sorted(devices))}."
    return Table(grid.title, caption, headings, list(zip(grid.rows, *columns, strict=True)))


def _percentages(column: Sequence[Result], wanted: int) -> list[str]:
    means = [round(result.point().mean, 2) for result in column if result.runs]

    def text(result: Result) -> str:
        mean, spread, published = result.point()
        seeds = len(result.runs)
        return (Best if means[1:] and round(mean, 2) == max(means) else str)(
            (f"{mean:.2f}" if seeds else "not run")
            + (f" ± {spread:.2f}" if seeds > 1 else "")
            + (f" [{seeds} of {wanted} seeds]" if 0 < seeds < wanted else "")
            + ("" if math.isnan(published) else f" ({published:.2f})")
        )

    return [*map(text, column)]


def _three_digits(value: float) -> str:
    """Such as 0.0731, 406k or 4.11G."""
    if math.isnan(value):
        return "–"
    rounded = float(f"{value:.3g}")
    thousands = min(int(math.log10(max(rounded, 1))) // 3, 4)
    return f"{rounded / 1000**thousands:g}{' kMGT'[thousands]}".strip()


def _seeds_in_words(grid: Grid) -> str:
    if grid.seeds == 1:
        return "one seed"
    partial = any(0 < len(result.runs) < grid.seeds for results in grid.rows.values() for result in results)
    return f"mean ± standard deviation over {'up to ' if partial else ''}{grid.seeds} seeds"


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
    levels = _levels([*rows.values()])
    if len(levels) < 2:
        return sweep_figures.dots(title, {label: result.point() for label, result in rows.items()})
    points = {label: [_at_snr(result, level).point() for level in levels] for label, result in rows.items()}
    return sweep_figures.curves(title, "SNR (dB)", [*map(float, levels)], points)


def _levels(results: Sequence[Result]) -> list[str]:
    return sorted({level for result in results for run in result.runs for level in run["by_snr"]}, key=float)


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
