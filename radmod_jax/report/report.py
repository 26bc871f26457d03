"""One self-contained HTML page on how a classifier did."""

import base64
import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from radmod_jax.atomic import replacing
from radmod_jax.errors import require


class Evidence(NamedTuple):
    """What the page shows beside the metrics."""

    classes: Sequence[str]
    examples: Mapping[str, np.ndarray]  # one signal for each class
    features: np.ndarray  # of a sample of the signals
    labels: np.ndarray  # of the same sample


def write_report(
    path: Path,
    title: str,
    metrics: dict[str, Any],
    evidence: Evidence,
    losses: Mapping[str, np.ndarray] | None = None,
) -> None:
    from radmod_jax.report import figures

    pictures = {"Example signals": figures.examples(evidence.examples)}
    if curves := {name: loss for name, loss in (losses or {}).items() if len(loss)}:
        pictures["Training"] = figures.training_curves(curves)
    if by_snr := metrics.get("other_snrs", {}) | metrics["by_snr"]:
        ascending = {level: by_snr[level] for level in sorted(by_snr, key=float)}
        pictures["Accuracy against SNR"] = figures.accuracy_against_snr(ascending)
    pictures["Confusion matrix"] = figures.confusion(np.array(metrics["confusion"]), evidence.classes)
    pictures["Embedding"] = figures.embedding(evidence.features, evidence.labels, evidence.classes)
    write_page(path, "report.html", title=title, metrics=metrics, pictures=pictures)


def check_page(path: Path) -> None:
    """Refuses, before the work is done, a path that cannot take a page."""
    require(not path.is_dir(), f"{path}: is a folder; name a file")


def write_page(path: Path, template: str, **context: Any) -> None:
    """Renders a template of this package, escaping all text. Its `png` filter embeds a figure."""
    import jinja2

    environment = jinja2.Environment(loader=jinja2.PackageLoader(__package__), autoescape=True)
    environment.filters["png"] = _data_url
    environment.filters["percent"] = "{:.2%}".format
    with replacing(path) as draft:
        draft.write_text(environment.get_template(template).render(context), encoding="utf-8")


def _data_url(figure: Any) -> str:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=100)
    return "data:image/png;base64," + base64.b64encode(buffer.getvalue()).decode()
