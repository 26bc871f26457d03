"""One self-contained HTML page on how a classifier did."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from radmod_jax.atomic import SEAL, Output
from radmod_jax.report.evidence import Evidence

_STYLE = b"body { font: 16px/1.5 system-ui, sans-serif; color: #1c2430;"  # on the pages of every version


def write_report(
    path: Path,
    title: str,
    metrics: dict[str, Any],
    evidence: Evidence,
    losses: Mapping[str, np.ndarray] | None = None,
) -> None:
    from radmod_jax.report import figures

    pictures = {heading: picture for _, heading, picture in figures.of_run(metrics, evidence, losses or {})}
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
