"""A CSV manifest: one labelled file, or range of a file, in each row."""

import functools
import math
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from unicodedata import normalize

from radmod_jax import io
from radmod_jax.data.recordings import Opener, Stretch, annotated_bands, checked, source_of
from radmod_jax.data.stored import StoredSource
from radmod_jax.errors import RadmodError, blaming, require
from radmod_jax.io import guards, tables
from radmod_jax.io.formats import SIGMF_DATA, SIGMF_META, sigmf_sibling

_COLUMNS = ("file", "label", "start", "stop", "sample_rate", "variable", "snr_db")
_SYNONYMS = {"filename": "file", "file_name": "file", "samplerate": "sample_rate"}
_BLANKS = {"", "na", "n/a", "#n/a", "nan", "null", "-"}
# Grouped digits that cannot be a decimal fraction, such as 2.400.000 or 12 000.
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?:([,.])\d{3}(?:\1\d{3})+|(?:[\s'’]\d{3})+)")


def open_manifest(path: Path, opener: Opener) -> StoredSource:
    guards.check_size(path, "is", path.stat().st_size, guards.MAX_METADATA_BYTES, "split the manifest")

    @functools.cache  # rows of one file share its recordings, and so their group
    def recordings(file: Path, variable: str) -> Sequence[io.Recording]:
        return list(opener.read_all(file, variable))

    bands = functools.cache(annotated_bands)

    def stretches(numbered: tuple[int, dict[str, str]]) -> Iterator[Stretch]:
        line, row = numbered
        where = f"{path}, line {line}"
        with blaming(where):
            require(row["file"], "the row has a label but no file; name the file")
            start, stop = _whole_number(row, "start"), _whole_number(row, "stop")
            snr_db = _number(row, "snr_db")
            rate = _number(row, "sample_rate")
            require(rate is None or rate > 0, f"sample_rate = {row['sample_rate']} must be positive")
            found = recordings(_located(path.parent, row["file"]), row["variable"])
        for recording in found:
            recording.sample_rate = rate or recording.sample_rate
            span = start or 0, len(recording) if stop is None else stop, row["label"]
            band = bands(recording).get(span)
            stretch = Stretch(recording, *span, math.nan if snr_db is None else snr_db, band=band)
            yield checked(stretch, where)

    return source_of(str(path), opener.gather(_labelled_rows(path), stretches))


def _labelled_rows(path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    def names(cells: list[str]) -> list[str]:
        return [_SYNONYMS.get(name, name) for name in map(tables.heading, cells)]

    def is_header(cells: list[str]) -> bool:
        return {"file", "label"} <= set(names(cells))

    rows = tables.rows(path, is_header)
    header = next((names(cells) for _, cells in rows if is_header(cells)), None)
    if header is None:
        raise RadmodError(f"{path}: no header names the columns file and label; add one")
    for name in _COLUMNS:
        require(header.count(name) < 2, f"{path}: has two columns named {name}; rename one")
    for line, cells in rows:
        row = dict.fromkeys(_COLUMNS, "") | dict(zip(header, cells, strict=False))
        is_comment = tables.is_comment(cells) and not (path.parent / row["file"]).is_file()
        if row["label"].lower() not in _BLANKS and not is_comment and not is_header(cells):
            require(
                len(cells) <= len(header), f"{path}, line {line}: has more cells than the header; quote text"
            )
            row["variable"] = "" if row["variable"].lower() in _BLANKS else row["variable"]
            yield line, row


def _located(folder: Path, name: str) -> Path:
    """One path for a file, however a row spells it."""
    slashed = name.replace("\\", "/")
    spellings = [folder / each for each in (name, normalize("NFC", slashed), normalize("NFD", slashed))]
    found = next((spelling for spelling in spellings if spelling.exists()), spellings[1])
    file = Path(os.path.normpath(found))
    is_data = file.suffix.lower() == SIGMF_DATA
    meta = sigmf_sibling(file, SIGMF_META) if is_data else Path(f"{file}{SIGMF_META}")
    return meta if meta.is_file() else file


def _number(row: dict[str, str], column: str) -> float | None:
    cell = row[column]
    if cell.lower() in _BLANKS:
        return None
    require(
        not tables.GROUPED.fullmatch(cell) or column == "snr_db",
        f"{column} = {cell!r} could hold a decimal or a thousands mark; write plain digits",
    )
    number = tables.number(re.sub(r"\D", "", cell) if _THOUSANDS.fullmatch(cell) else cell)
    if not isinstance(number, float) or not math.isfinite(number):
        raise RadmodError(f"{column} = {cell!r} is not a number; write plain digits")
    return number


def _whole_number(row: dict[str, str], column: str) -> int | None:
    number = _number(row, column)
    if number is None:
        return None
    require(number.is_integer(), f"{column} = {row[column]!r} is not a whole number; count in samples")
    return int(number)
