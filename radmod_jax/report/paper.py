"""A finished run's figures and tables, each in a file of its own."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from radmod_jax.atomic import RESULT
from radmod_jax.errors import RadmodError, require
from radmod_jax.progress import announce
from radmod_jax.report import figures
from radmod_jax.report.evidence import Evidence, read_evidence
from radmod_jax.report.metrics import summarise
from radmod_jax.report.pictures import write_picture
from radmod_jax.report.predictions import Predictions, read_predictions
from radmod_jax.report.tables import Table, csv_cell

_FEWEST_EMBEDDED = 5


def write_paper(run: Path, out: Path, format: str, snr_db: tuple[float, float] | None = None) -> list[str]:
    """Returns the names of the files. With `snr_db`, all but the curves are of the signals in that range."""
    predictions = read_predictions(run)
    try:
        metrics = json.loads((run / "metrics.json").read_bytes())
        evidence, losses = read_evidence(run, metrics["classes"])
        if snr_db:
            metrics |= _between(snr_db, predictions, metrics["classes"]) | {"by_snr": metrics["by_snr"]}
    except (json.JSONDecodeError, KeyError, TypeError):
        raise RadmodError(
            f"{run}: its metrics.json is damaged, or is of another run; write it again"
        ) from None
    if snr_db:
        kept = _inside(evidence.snr_db, snr_db)
        sample = (each[kept] for each in (evidence.features, evidence.labels, evidence.snr_db))
        evidence = Evidence(evidence.classes, evidence.examples, *sample)
    pictures = {name: picture for name, _, picture in figures.of_run(metrics, evidence, losses)}
    if len(evidence.labels) >= _FEWEST_EMBEDDED and evidence.components.any():
        pictures["tsne"] = figures.embedding(_tsne(evidence.components), evidence, "t-SNE {}")
    else:
        announce(f"{run}: a t-SNE needs {_FEWEST_EMBEDDED} or more signals whose features differ")
    for name, picture in pictures.items():
        write_picture(out / f"{name}.{format}", picture, RESULT)
    tables = dict(_tables(run.resolve().name, metrics, snr_db))
    for name, table in tables.items():
        table.write(out, name)
    return [*(f"{name}.{format}" for name in pictures), *(f"{name}.{{tex,md,csv}}" for name in tables)]


def _inside(snr_db: np.ndarray, limits: tuple[float, float]) -> np.ndarray:
    return (limits[0] - 1e-4 <= snr_db) & (snr_db <= limits[1] + 1e-4)  # they were float32


def _between(limits: tuple[float, float], predictions: Predictions, classes: list[str]) -> dict[str, Any]:
    kept = _inside(predictions.snr_db, limits)
    require(
        kept.any(), f"no test signal has a known SNR from {limits[0]:g} to {limits[1]:g} dB; widen --snr-db"
    )
    truth, label, correct, confidence, snr_db, _ = (column[kept] for column in predictions)
    numbers = {csv_cell(name): number for number, name in enumerate(classes)}
    given, labels = (
        np.array([numbers[name] for name in each]) for each in (np.where(correct, truth, label), truth)
    )
    return summarise(given, confidence, labels, snr_db, classes)


def _tsne(features: np.ndarray) -> np.ndarray:
    from sklearn.manifold import TSNE

    return TSNE(perplexity=min(30, (len(features) - 1) / 3), random_state=0).fit_transform(features)


def _tables(
    title: str, metrics: dict[str, Any], snr_db: tuple[float, float] | None
) -> Iterator[tuple[str, Table]]:
    def rows(cells: dict[str, Any], *measures: str) -> list[list[str]]:
        return [
            [name, *(f"{100 * cell[measure]:.2f}" for measure in measures), str(cell["count"])]
            for name, cell in cells.items()
        ]

    where = " at {} dB".format(" to ".join(f"{level:g}" for level in dict.fromkeys(snr_db))) if snr_db else ""
    by_class = rows(metrics["by_class"], "precision", "accuracy", "f1")
    headings = "class", "precision", "recall", "F1", "signals"
    yield "by_class", Table(title, f"Test results by class{where}, in percent.", headings, by_class)
    if by_snr := rows(metrics["by_snr"], "accuracy", "macro_f1"):
        headings_by_snr = "SNR (dB)", "accuracy", "macro F1", "signals"
        yield "by_snr", Table(title, "Test results by SNR, in percent.", headings_by_snr, by_snr)
