"""Samples as text: I and Q, complex numbers, or an oscilloscope's times and volts."""

import array
import cmath
import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from radmod_jax.errors import RadmodError, require
from radmod_jax.io import arrays, guards, names, tables
from radmod_jax.io.recording import Choices, Recording

_IN_PHASE = {"i", "re", "real", "inphase"}
_QUADRATURE = {"q", "im", "imag", "imaginary", "quadrature"}
_POLAR = {"phase", "angle", "arg", "phi", "theta", "deg", "rad", "mag", "magnitude"}
_SECONDS = {"s": 1, "sec": 1, "second": 1, "seconds": 1, "ms": 1e-3, "us": 1e-6, "µs": 1e-6, "μs": 1e-6}
_SECONDS |= {"ns": 1e-9, "ps": 1e-12}
_TIMES = {"t", "time", "timestamp", *_SECONDS}
_COUNTERS = {"index", "sequence", "axis"}
_SPOILT = re.compile(r"#.*|n/?a|null|none|\D*\d\.\d+", re.IGNORECASE)  # no value, or one after text
_ROWS_JUDGED = 1000  # to tell where the table starts
_FEWEST_ROWS = 16  # from which a column's values say what it holds

Row = tuple[int, list[str]]


def read_all(path: Path, choices: Choices) -> Sequence[Recording]:
    guards.check_size(path, "is", path.stat().st_size, guards.MAX_UNPACKED_BYTES, "save it as SigMF or .npy")
    rows: Iterator[Row] = tables.rows(path, _fit)
    head = list(itertools.islice(rows, _ROWS_JUDGED))
    start, numeric = _table(path, head)
    named = None
    for position in reversed(range(start)):
        if named := _named_columns(head[position][1], choices.variable):
            # Below the header, a row with a number in those columns is data, even a damaged one.
            start = next((at for at in range(position + 1, start) if _numeric(head[at][1]) & {*named}), start)
            break
    while not named and start and _is_damaged(head[start - 1][1], numeric):
        start -= 1
    require(
        named or not choices.variable, f"{path}: no header names {choices.variable!r}; give --variable I,Q"
    )
    preamble, rows = [cells for _, cells in head[:start]], itertools.chain(head[start:], rows)
    if not (named or choices.iq) and _has_decimal_commas(head[start:]):
        numeric, rows = [0], ((line, [",".join(cells)]) for line, cells in rows)

    words = {column: _words_above(preamble, column) for column in numeric}
    times = [column for column in numeric if words[column] & _TIMES][:1]
    is_complex = any(isinstance(tables.number(cell), complex) for _, row in head[start:] for cell in row)
    values, doubts = _parse(path, rows, sorted({*times, *named}) if named else numeric, is_complex)
    clocks = [column for column in numeric if words[column] & (_TIMES | _COUNTERS)]
    leading = itertools.takewhile(lambda each: each in clocks or _rises(values[each]), list(values)[:-1])
    columns = named or sorted(set(numeric) - {*clocks, *leading})
    rate, centre = names.stated_tuning(_settings(head, start))
    if not named:
        is_timed = bool(clocks or (rate and columns != numeric))
        _check_meaning(path, [values[each] for each in columns], words.values(), choices.real, is_timed)
    if doubt := _doubt([doubts[column] for column in columns]):
        raise RadmodError(
            f"{path}, {doubt} could hold a decimal or a thousands mark; save it without thousands marks"
        )
    if not rate and times and times[0] not in columns:
        rate = _rate(values[times[0]].real, words[times[0]])
    signal = values[columns[0]] if len(columns) == 1 else values[columns[0]] + 1j * values[columns[1]]
    choices = replace(choices, sample_rate=choices.sample_rate or rate, real=signal.dtype.kind != "c")
    return arrays.records(path, signal, choices, centre=centre)


def _numeric(cells: list[str]) -> frozenset[int]:
    """The columns that hold numbers."""
    if not cells or tables.is_comment(cells):
        return frozenset()
    return frozenset(column for column, cell in enumerate(cells) if tables.number(cell) is not None)


def _fit(cells: list[str]) -> float:
    """How well a delimiter splits a line. "1,2" is two numbers rather than one."""
    count = len(_numeric(cells))
    is_sample = count > 1 or (count and isinstance(tables.number(cells[0]), complex))
    return count and count / len(cells) * (1 if is_sample else 0.25)


def _table(path: Path, head: list[Row]) -> tuple[int, list[int]]:
    """The first row of samples, and the columns in which most rows have numbers."""
    patterns = [_numeric(cells) for _, cells in head]
    counts = Counter(filter(None, patterns))
    require(counts, f"{path}: has no rows of numbers; save I and Q in two columns")
    usual = max(counts, key=lambda pattern: (counts[pattern], len(pattern)))
    start = next(position for position, pattern in enumerate(patterns) if pattern >= usual)
    first, rest = head[start][1], [cells for _, cells in head[start + 1 :]]
    is_numbered = first == [str(column) for column in range(len(first))] and first not in rest  # by pandas
    is_header = is_numbered and rest and (len(first) > 1 or "j" in rest[0][0])
    return start + bool(is_header), sorted(usual)


def _is_damaged(cells: list[str], numeric: list[int]) -> bool:
    """Whether a row above the table is a sample. Others start with a name or a date, or are a count."""
    numbers = [cells[column] for column in _numeric(cells) & {*numeric}]
    is_count = len(cells) == 1 and not (tables.number(cells[0]) or 0).real % 1
    is_named = re.match(r"\W*[^\W\d]", cells[0]) and not _SPOILT.fullmatch(cells[0])
    is_dated = re.match(r"\d+[-/:]\d|\d+\.\d+\.\d{4}\b", cells[0])
    is_header = all(len(number) == 1 for number in numbers)  # columns may be numbered
    return not (is_count or is_named or is_dated or is_header or _numeric(cells) >= {*numeric})


def _has_decimal_commas(table: list[Row]) -> bool:
    """Whether two columns are the whole part and the decimals of one, which I and Q never resemble."""
    pairs = [re.fullmatch(r"([-+]?\d+)(?:,(\d+))?([eE][-+]?\d+)?", ",".join(cells)) for _, cells in table]
    parts = [pair.groups() for pair in pairs if pair and pair[2]]
    if not all(pairs) or len(parts) < _FEWEST_ROWS:
        return False
    wholes, decimals = np.array([part[:2] for part in parts], float).T
    is_padded = any(re.match(r"0\d", part[1]) for part in parts)
    return is_padded or wholes.min() < 0 or decimals.std() > 4 * wholes.std()


def _names(header: list[str]) -> list[str]:
    cells = header[1:] if header[:1] == ["#"] else header  # a comment mark before names that spaces separate
    return [tables.heading(cell).replace("in_phase", "inphase") for cell in cells]


def _named_columns(header: list[str], variable: str | None) -> list[int] | None:
    """The columns that `variable` names, or else those that the header calls I and Q."""
    headings = _names(header)
    if variable:
        wanted = _names(variable.split(",", 1))
        return [headings.index(name) for name in wanted] if set(wanted) <= set(headings) else None
    i, q = (
        [column for column, name in enumerate(headings) if words & set(name.split("_"))]
        for words in (_IN_PHASE, _QUADRATURE)
    )
    return i + q if len(i) == len(q) == 1 and i != q else None


def _words_above(preamble: list[list[str]], column: int) -> set[str]:
    """A column's name and unit, from the row above the table, unless that is a setting: "Time,12.5"."""
    header = preamble[-1] if preamble else []
    if any(len(header[each]) > 1 for each in _numeric(header[:2])):  # one digit is a channel's name
        return set()
    cells = header[1:] if header[:1] == ["#"] else header
    return set(re.findall(r"[^\W_]+", " ".join(cells[column : column + 1]).lower().replace("(t)", "")))


def _rises(values: np.ndarray) -> bool:
    """Whether a column counts samples or time. Times may be rounded."""
    steps = np.diff(values.real)
    return len(values) >= _FEWEST_ROWS and bool(steps.any() and (steps >= 0).all())


def _check_meaning(
    path: Path, columns: list[np.ndarray], headings: Iterable[set[str]], real: bool, is_timed: bool
) -> None:
    """Refuses unnamed columns, unless they can only be one signal."""
    if len(columns) == 1:
        require(
            real or is_timed or columns[0].dtype.kind == "c",
            f"{path}: one column could be a real signal, or I and Q in turn; "
            "give --format real for the first, or save I and Q in two columns",
        )
        return
    require(
        not any(words & _POLAR for words in headings),
        f"{path}: holds magnitude and phase, which are not read; save I and Q",
    )
    require(
        len(columns) == 2 and not real and columns[0].dtype.kind != "c",
        f"{path}: cannot tell which columns hold the signal; name I and Q with --variable A,B, "
        "or a real signal with --variable A",
    )


def _settings(head: list[Row], start: int) -> Iterator[tuple[str, float]]:
    """Numbers that stand after their names, or under them above the table."""
    beside = (
        cells[:2] for _, cells in head if len(cells) > 1 and cells[2:3] in ([], [""], ["s"], cells[1:2])
    )
    above = itertools.pairwise(cells for _, cells in head[:start])
    for key, cell in itertools.chain(beside, *(zip(*rows, strict=False) for rows in above)):
        if isinstance(number := tables.number(cell), float) and not tables.GROUPED.fullmatch(cell):
            yield key, number


def _rate(times: np.ndarray, words: set[str]) -> float | None:
    """The rate of evenly spaced times. With no unit, they are seconds, unless they are whole numbers."""
    unit = next((_SECONDS[word] for word in words if word in _SECONDS), None)
    line, step = np.linspace(times[0], times[-1], len(times), retstep=True)
    tick = np.diff(np.unique(times)).min(initial=np.inf)  # coarser than the step, if times are rounded
    is_even = step > 0 and abs(times - line).max() <= max(step, tick, 0.01 * (times[-1] - times[0]))
    return names.rate_of(step * (unit or 1)) if is_even and (unit or (times % 1).any()) else None


def _parse(
    path: Path, rows: Iterable[Row], columns: list[int], is_complex: bool
) -> tuple[dict[int, np.ndarray], dict[int, dict[str, str]]]:
    """Each column's numbers, and the first place at which it has each way of writing one."""
    parts = {column: array.array("d") for column in columns}
    styles: dict[int, dict[str, str]] = defaultdict(dict)
    for line, cells in rows:
        for column in () if tables.is_comment(cells) else columns:
            cell = cells[column] if column < len(cells) else ""
            number = tables.number(cell)
            if number is None or not cmath.isfinite(number) or (number.imag and not is_complex):
                cause = "not a number" if number is None or number.imag else "NaN or infinite"
                raise RadmodError(f"{path}, line {line}: {cell[:40]!r} is {cause}; fix column {column + 1}")
            parts[column].extend((number.real, number.imag)[: 1 + is_complex])
            if number and "decimal" not in styles[column]:
                is_marked = "." in cell or "," in cell
                style = "grouped" if tables.GROUPED.fullmatch(cell) else "decimal" if is_marked else "whole"
                styles[column].setdefault(style, f"line {line}: {cell!r}")
    return {
        each: np.frombuffer(part, complex if is_complex else float) for each, part in parts.items()
    }, styles


def _doubt(columns: list[dict[str, str]]) -> str | None:
    """If all numbers have the doubtful mark, either reading gives the same signal but for its scale."""
    styles = {style: place for column in columns for style, place in column.items()}
    return styles["grouped"] if set(styles) == {"grouped", "whole"} else None
