"""One self-contained HTML page on how a classifier did."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from radmod_jax.atomic import SEAL, Output

_STYLE = b"body { font: 16px/1.5 system-ui, sans-serif; color: #1c2430;"  # on the pages of every version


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


def _holds_page(path: Path) -> bool:
    with path.open("rb") as file:
        return _STYLE in file.read(2**16)


_PAGE = Output("a report", _holds_page)
check_page = _PAGE.check


def write_page(path: Path, template: str, **context: Any) -> None:
    """Renders a template of this package, escaping all text. Its `picture` filter embeds a figure."""
    import jinja2

    from radmod_jax.report.pictures import data_url

    environment = jinja2.Environment(loader=jinja2.PackageLoader(__package__), autoescape=True)
    environment.filters["picture"] = data_url
    environment.filters["percent"] = "{:.2%}".format
    with _PAGE.replacing(path) as draft:
        page = environment.get_template(template).render(context, seal=SEAL)
        draft.write_text(page, encoding="utf-8", errors="backslashreplace")  # a name need not be UTF-8
