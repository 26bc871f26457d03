"""`predictions.csv`: the answer for each test signal, and the paired test between two such files."""

import csv
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from radmod_jax.errors import RadmodError, require
from radmod_jax.report.metrics import paired_difference
from radmod_jax.report.tables import write_csv

PREDICTIONS = "predictions.csv"
_ROUNDING = 1e-3  # of a checksum, between devices; other signals' differ by about 1


class Predictions(NamedTuple):
    """The columns that are read back."""

    truth: np.ndarray
    label: np.ndarray
    correct: np.ndarray
    confidence: np.ndarray
    snr_db: np.ndarray
    checksum: np.ndarray


def write_predictions(folder: Path, answers: Iterable[dict[str, Any]], checksums: np.ndarray) -> None:
    def cell(value: Any) -> Any:
        return (
            int(value) if isinstance(value, bool) else round(value, 6) if isinstance(value, float) else value
        )

    def rows() -> Iterator[list[Any]]:
        for number, (answer, checksum) in enumerate(zip(answers, checksums.tolist(), strict=True)):
            if not number:
                yield [*answer, "checksum"]
            yield [*map(cell, answer.values()), cell(checksum)]

    write_csv(folder / PREDICTIONS, rows())


def read_predictions(place: Path) -> Predictions:
    """From the file or its folder. Names stay as the file quotes them."""
    path = place if place.is_file() else place / PREDICTIONS
    require(
        path.is_file(),
        f"{place}: no {PREDICTIONS} there; name a finished run, such as a sweep's cells/ROW/seed0, "
        "or score a model with radmod evaluate --out",
    )
    try:
        with path.open(newline="", encoding="utf-8-sig") as file:
            columns = {name: cells for name, *cells in zip(*csv.reader(file), strict=True)}
        truth, label, correct, *numbers = (columns[name] for name in Predictions._fields)
        is_right = np.array([{"0": False, "1": True}[cell] for cell in correct])
        floats = (np.array([cell or "nan" for cell in column], float) for column in numbers)
        require(label, "it has no rows")
        return Predictions(np.array(truth), np.array(label), is_right, *floats)
    except (ValueError, KeyError, csv.Error):
        raise RadmodError(f"{path}: is damaged, or is not radmod's {PREDICTIONS}; write it again") from None


def compare(first: Path, second: Path) -> dict[str, Any]:
    """The paired test of two runs. Refuses runs that were not tested on the same signals."""
    one, other = read_predictions(first), read_predictions(second)
    count, fault = len(one.label), ""
    if len(other.label) != count:
        fault = f"they have {count} and {len(other.label)}"
    elif unlike := np.count_nonzero(~(abs(one.checksum - other.checksum) < _ROUNDING)):
        fault = f"{unlike} of {count} differ"
    # Two models may have different names for one class.
    elif not len({*zip(one.truth, other.truth, strict=True)}) == len({*one.truth}) == len({*other.truth}):
        fault = "their labels differ"
    require(
        not fault,
        f"{first} and {second} were not tested on the same signals ({fault}); train both with the same data "
        "and seed, or score both models on one set with radmod evaluate --out",
    )
    return paired_difference(one.correct, other.correct)
