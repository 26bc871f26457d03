"""A CSV manifest: one labelled file, or range of a file, in each row."""

import functools
import math
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from unicodedata import normalize

from radmod_jax import io
from radmod_jax.data import headings
from radmod_jax.data.recordings import Opener, Stretch, annotated_bands, checked, source_of
from radmod_jax.data.splitting import split_named
from radmod_jax.data.stored import StoredSource, some_of
from radmod_jax.errors import RadmodError, blaming, require
from radmod_jax.io import guards, tables
from radmod_jax.io.formats import SIGMF_DATA, SIGMF_META, sigmf_sibling
from radmod_jax.progress import announce

_BLANKS = {"", "na", "n/a", "#n/a", "nan", "null", "-"}
# Grouped digits that cannot be a decimal fraction, such as 2.400.000 or 12 000.
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?:([,.])\d{3}(?:\1\d{3})+|(?:[\s'’]\d{3})+)")

_Columns = dict[str, headings.Column]


def open_manifest(path: Path, opener: Opener) -> StoredSource:
    guards.check_size(path, "is", path.stat().st_size, guards.MAX_METADATA_BYTES, "split the manifest")

    @functools.cache  # rows of one file share its recordings, and so their group
    def recordings(file: Path, variable: str) -> Sequence[io.Recording]:
        return list(opener.read_all(file, variable))

    columns, rows, remarks = _table(path)

    def stretches(numbered: tuple[int, dict[str, str]]) -> Iterator[Stretch]:
        line, row = numbered
        where = f"{path}, line {line}"
        with blaming(where):
            require(row["file"], "the row has a label but no file; name the file")
            snr_db, rate = _number(row, columns, "snr_db"), _number(row, columns, "sample_rate")
            require(rate is None or rate > 0, f"sample_rate = {row['sample_rate']} must be positive")
            split = split_named(row["split"]) if "split" in columns else None
            found = recordings(_located(path.parent, row["file"]), row["variable"])
        if len(found) > 1:
            remarks.append(f"line {line} gives {len(found)} signals, one for each record of its file")
        for recording in found:
            recording.sample_rate = rate or recording.sample_rate
            with blaming(where):
                start, stop, length = (_sample(row, columns, role, recording) for role in headings.RANGE)
            stop = stop if length is None else (start or 0) + length
            span = start or 0, len(recording) if stop is None else stop, row["label"]
            stretch = Stretch(recording, *span, math.nan if snr_db is None else snr_db, split=split)
            yield checked(stretch, where)

    listed = list(opener.gather(rows, stretches))
    bands = functools.cache(annotated_bands)  # only now, as any row may give a file its rate
    banded = (
        each._replace(band=bands(each.recording).get((each.start, each.stop, each.label))) for each in listed
    )
    source = source_of(str(path), banded)
    if remarks:
        announce(f"{path}: {'; '.join(remarks[:4])}" + "; and so on" * (len(remarks) > 4))
    return source


def _table(path: Path) -> tuple[_Columns, list[tuple[int, dict[str, str]]], list[str]]:
    """The columns, the labelled rows by line, and what is passed over."""

    def is_header(cells: list[str]) -> bool:
        return {"file", "label"} <= {column.role for column in headings.meanings(cells)}

    lines = tables.rows(path, is_header)
    header = next((cells for _, cells in lines if is_header(cells)), None)
    if header is None:
        raise RadmodError(f"{path}: no header names the columns file and label; add one")
    with blaming(path):
        columns = headings.columns(header)
    roles = {column.position: role for role, column in columns.items()}
    rows: list[tuple[int, dict[str, str]]] = []
    unlabelled = []
    for line, cells in lines:
        row = defaultdict(str, {roles[place]: cell for place, cell in enumerate(cells) if place in roles})
        if cells == header or (tables.is_comment(cells) and not (path.parent / row["file"]).is_file()):
            continue
        if row["label"].lower() in _BLANKS:
            unlabelled.append(str(line))
            continue
        require(len(cells) <= len(header), f"{path}, line {line}: has more cells than the header; quote text")
        row["variable"] = "" if row["variable"].lower() in _BLANKS else row["variable"]
        rows.append((line, row))
    others = [repr(cell) for place, cell in enumerate(header) if cell and place not in roles]
    passed_over = {"columns": others, "unlabelled lines": unlabelled}
    return (
        columns,
        rows,
        [f"passed over {what} {some_of(each)}" for what, each in passed_over.items() if each],
    )


def _located(folder: Path, name: str) -> Path:
    """One path for a file, however a row spells it."""
    slashed = name.replace("\\", "/")
    spellings = [folder / each for each in (name, normalize("NFC", slashed), normalize("NFD", slashed))]
    found = next((spelling for spelling in spellings if spelling.exists()), spellings[1])
    file = Path(os.path.normpath(found))
    is_data = file.suffix.lower() == SIGMF_DATA
    meta = sigmf_sibling(file, SIGMF_META) if is_data else Path(f"{file}{SIGMF_META}")
    return meta if meta.is_file() else file


def _number(row: dict[str, str], columns: _Columns, role: str) -> float | None:
    """In hertz or seconds, if the heading has such a unit."""
    if role not in columns or row[role].lower() in _BLANKS:
        return None
    cell, scale = row[role], columns[role].scale
    has_decimals = "." in cell and scale is not None and (role, scale) != ("sample_rate", 1)
    require(
        not tables.GROUPED.fullmatch(cell) or has_decimals or role == "snr_db",
        f"{role} = {cell!r} could hold a decimal or a thousands mark; write plain digits",
    )
    number = tables.number(re.sub(r"\D", "", cell) if _THOUSANDS.fullmatch(cell) else cell)
    if not isinstance(number, float) or not math.isfinite(number):
        raise RadmodError(f"{role} = {cell!r} is not a number; write plain digits")
    return number * (scale or 1)


def _sample(row: dict[str, str], columns: _Columns, role: str, recording: io.Recording) -> int | None:
    number = _number(row, columns, role)
    if number is None:
        return None
    if columns[role].scale:
        require(
            recording.sample_rate, f"{columns[role].heading} needs a sample rate; add a sample_rate column"
        )
        return round(number * (recording.sample_rate or 0))
    require(
        number.is_integer(), f"{role} = {row[role]!r} is not a whole number; count samples, or name a unit"
    )
    return int(number)
