"""A grid of runs: rows of methods, columns of one field's values, and seeds."""

import fnmatch
import itertools
import math
import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

from radmod_jax import parts
from radmod_jax.errors import RadmodError, require
from radmod_jax.experiments import config_file
from radmod_jax.experiments import workdir as folder
from radmod_jax.experiments.kinds import run_of
from radmod_jax.experiments.run import Run
from radmod_jax.experiments.stacking import Pending, Stacker
from radmod_jax.progress import announce
from radmod_jax.report.sweep_report import Grid, Result, write_sweep
from radmod_jax.training import devices


@dataclass(frozen=True)
class Row:
    """One method. `docs/reproducing.md` describes each field."""

    label: str
    config: str
    overrides: dict[str, Any] = field(default_factory=dict)
    published: tuple[tuple[Any, float], ...] = ()  # column values, each with its percentage
    init_from: str | None = None

    def published_at(self, value: Any) -> float:
        return next((percent for column, percent in self.published if column == value), math.nan)


@dataclass(frozen=True)
class Layout:
    """The `sweep` section of a config."""

    title: str
    rows: tuple[Row, ...]
    field: str | None = None
    values: tuple[Any, ...] = (None,)
    seeds: int = 1
    confusion: bool = False
    keep_models: bool = False

    def __post_init__(self) -> None:
        require(self.seeds >= 1, f"seeds = {self.seeds} must be at least 1")
        require(self.field or len(self.values) == 1, "values need a field to set")
        for what, names in (("rows", [row.label for row in self.rows]), ("values", self.values)):
            require(0 < len(names) == len(set(map(_folder_name, names))), f"{what} must have distinct names")
        for position, row in enumerate(self.rows):
            if row.init_from:
                parts.check_choice(row.init_from, [row.label for row in self.rows[:position]], "earlier row")
                require(self.keep_models, "init_from needs keep_models")


class Cell(NamedTuple):
    row: Row
    value: Any
    seed: int

    @property
    def name(self) -> str:
        return self.row.label if self.value is None else f"{self.row.label}:{self.value}"


@dataclass(frozen=True)
class Sweep:
    """A config with a `sweep` section. Its other fields override those of every cell."""

    config: Mapping[str, Any]
    workdir: Path
    digests: dict[Any, str] = field(default_factory=dict)

    @cached_property
    def layout(self) -> Layout:
        section = self.config["sweep"]
        require(
            isinstance(section, Mapping) and isinstance(section.get("rows"), tuple | list),
            "sweep.rows must be a tuple of rows",
        )
        rows = [parts.construct(Row, row, "sweep.rows") for row in section["rows"]]
        return parts.construct(Layout, {**section, "rows": rows}, "sweep")

    @cached_property
    def cells(self) -> list[Cell]:
        """The seed changes slowest, so that a sweep cut short has covered the whole grid first."""
        grid = itertools.product(range(self.layout.seeds), self.layout.rows, self.layout.values)
        return [Cell(row, value, seed) for seed, row, value in grid]

    def __call__(self, only: Sequence[str] = (), worker: tuple[int, int] = (0, 1)) -> tuple[str, list[str]]:
        """Runs the chosen cells that are unfinished. Returns the Markdown table, and why any cell failed."""
        chosen = self._matching(only)[worker[0] :: worker[1]]
        runs = {self._folder(cell): self.run_of(cell) for cell in self.cells}
        # This refuses a folder of another config before any cell trains.
        finished = {
            path for path, run in runs.items() if replace(run).metrics(path)
        }  # a copy, to free its data
        failures = []
        pending = {
            path: Pending(f"{cell.name}, seed {cell.seed}", partial(self.run_of, cell))
            for cell in chosen
            if (path := self._folder(cell)) not in finished
        }
        for count, path in enumerate(Stacker(pending), len(chosen) - len(pending) + 1):
            label, run = pending[path]
            announce(f"cell {count} of {len(chosen)}: {label}")
            try:
                run()(path)
            except RadmodError as error:
                failures.append(f"{label}: {error}")
                continue
            if devices.is_leader():
                for name in ("checkpoints",) if self.layout.keep_models else ("checkpoints", "model"):
                    shutil.rmtree(path / name, ignore_errors=True)
        if not devices.is_leader():
            return "", failures
        # In turns, so that the last worker to finish sees all the others' cells.
        with folder.locked(self.workdir, wait=True):
            return write_sweep(self.workdir, self._grid(runs), self.layout.confusion), failures

    def _matching(self, patterns: Sequence[str]) -> list[Cell]:
        def matches(cell: Cell, pattern: str) -> bool:
            names = {cell.row.label, cell.name, cell.name.removesuffix(".0")}
            return any(fnmatch.fnmatch(name.lower(), pattern.lower()) for name in names)

        for pattern in patterns:
            require(
                any(matches(cell, pattern) for cell in self.cells),
                f"--only {pattern!r} matches no cell; they have names like {self.cells[0].name!r}",
            )
        return [cell for cell in self.cells if not patterns or any(matches(cell, each) for each in patterns)]

    def _folder(self, cell: Cell) -> Path:
        column = () if cell.value is None else (_folder_name(cell.value),)
        return self.workdir.joinpath("cells", _folder_name(cell.row.label), *column, f"seed{cell.seed}")

    @cached_property
    def _bases(self) -> dict[str, dict[str, Any]]:
        return {name: config_file.read(name) for name in {row.config for row in self.layout.rows}}

    def run_of(self, cell: Cell) -> Run:
        base = self._bases[cell.row.config]
        shared = config_file.dotted({name: value for name, value in self.config.items() if name != "sweep"})
        require(
            self.layout.field not in shared,
            f"this sweep varies {self.layout.field}; set sweep.values, or pick cells with --only",
        )
        for path in shared:
            require(any(_applies(path, other) for other in self._bases.values()), f"no row has config.{path}")
        overrides = {path: value for path, value in shared.items() if _applies(path, base)}
        overrides |= cell.row.overrides
        require(isinstance(overrides.get("seed", 0), int), "seed must be a whole number")
        overrides["seed"] = overrides.get("seed", 0) + cell.seed
        if self.layout.field:
            overrides[self.layout.field] = cell.value
        if cell.row.init_from:
            (earlier,) = (row for row in self.layout.rows if row.label == cell.row.init_from)
            overrides["init"] = str(self._folder(cell._replace(row=earlier)).resolve())
        return replace(run_of(config_file.overridden(base, overrides)), digests=self.digests)

    def _grid(self, runs: Mapping[Path, Run]) -> Grid:
        layout = self.layout

        def result(row: Row, value: Any) -> Result:
            paths = (self._folder(Cell(row, value, seed)) for seed in range(layout.seeds))
            finished = [metrics for path in paths if (metrics := replace(runs[path]).metrics(path))]
            return Result(finished, row.published_at(value))

        rows = {row.label: [result(row, value) for value in layout.values] for row in layout.rows}
        return Grid(layout.title, layout.field, layout.values, layout.seeds, rows)


def _applies(path: str, base: Mapping[str, Any]) -> bool:
    """Whether a shared override concerns a row: methods differ in their stages, and `fit` has none."""
    section, *rest = path.split(".")
    if "fit" in base or section == "fit":
        return section in ("data", "seed", "parts") or (section == "fit" and "fit" in base)
    return section != "stages" or not rest or rest[0] in base.get("stages", {})


def _folder_name(value: Any) -> str:
    """A name that any file system takes. 5 and 5.0 share one."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return re.sub(r"[^\w.+-]+|^\.", "_", str(value).lower())
