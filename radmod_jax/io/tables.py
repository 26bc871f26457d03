"""Delimited text as people and spreadsheets save it, for samples and manifests alike."""

import csv
import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from radmod_jax.errors import RadmodError, require

_DELIMITERS = "\t;|, "  # commas come late, since they also serve as decimal marks
_PREAMBLE_LINES = 1000

GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
"""A number whose one mark could set off either decimals or thousands."""


def rows(path: Path, is_table: Callable[[list[str]], float]) -> Iterator[tuple[int, list[str]]]:
    """Each line's number and trimmed cells, without blank lines.

    The delimiter is the one with which the first lines score most in `is_table`. With no score, no rows.
    """
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            head = list(itertools.islice(file, _PREAMBLE_LINES))
            text = "".join(head)
            require("\0" not in text, f"{path}: is not UTF-8 text; save it as CSV UTF-8")
            scores = {
                delimiter: sum(is_table(_trimmed(next(_reader([line], delimiter), []))) for line in head)
                for delimiter in _DELIMITERS
                if delimiter in text or delimiter == _DELIMITERS[0]
            }
            if scores[delimiter := max(scores, key=scores.__getitem__)]:
                reader = _reader(itertools.chain(head, file), delimiter)
                yield from ((reader.line_num, cells) for row in reader if (cells := _trimmed(row)))
    except UnicodeDecodeError:
        raise RadmodError(f"{path}: is not UTF-8 text; save it as CSV UTF-8") from None


def is_comment(cells: list[str]) -> bool:
    """Whether a row starts with "#", other than as a spreadsheet's error such as #DIV/0!."""
    return cells[0].startswith("#") and not re.fullmatch(r"#(N/A|[A-Z/0]+[!?])", cells[0])


def heading(cell: str) -> str:
    """A column's name in lower case, without its unit, and with underscores between words."""
    return "_".join(re.findall(r"[^\W_]+", re.sub(r"[(\[].*", "", cell).lower()))


def number(cell: str) -> float | complex | None:
    """The number in a cell, with a decimal point or comma, or None. A complex one ends in i or j."""
    try:
        return float(cell)
    except ValueError:
        text = cell.replace(",", ".").replace("−", "-")
    try:
        if text.rstrip(")").endswith(("i", "j")) and any(map(str.isdigit, text)):
            return complex(text.replace(" ", "").replace("+-", "-").replace("i", "j"))
        return float(text)
    except ValueError:
        return None


def _reader(lines: Iterable[str], delimiter: str) -> Any:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _trimmed(row: list[str]) -> list[str]:
    cells = [cell.strip() for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return cells
