"""What the headings of a manifest mean, with their units."""

import re
from typing import NamedTuple
from unicodedata import normalize

from radmod_jax.errors import require

_PLACE = "(core|burst|packet|signal)?(samples?|time|t)?({})(samples?|index|idx|pos(ition)?|time)?"
# A column's headings, without marks between words. A later pattern counts only if no earlier one is there.
_HEADINGS = {
    "file": ("file(name)?", "(file)?path|recording"),
    "label": ("label", "class(name)?|modulation"),
    "start": (_PLACE.format("start|begin|onset|first"),),
    "stop": (_PLACE.format("stop|end|finish"),),
    "length": (_PLACE.format("len(gth)?|dur(ation)?") + "|(core)?samplecount|n(um)?samples",),
    "sample_rate": ("samp(le|ling)?(rate|frequency)|fs",),
    "variable": ("variable",),
    "snr_db": ("snr(db)?",),
    "split": ("split",),
}
_AMBIGUOUS = {
    "start": (_PLACE.format("offset"), "where a signal starts or where it ends; name it start or stop"),
    "stop": (_PLACE.format("last"), "a sample within the range or past it; name it stop, if it is past"),
    "sample_rate": ("rate", "the sample rate or a symbol rate; name it sample_rate or symbol_rate"),
}
RANGE = ("start", "stop", "length")
_SAMPLES = ("sample", "samples", "index", "idx", "exclusive")
_SECONDS = {"s": 1.0, "sec": 1.0, "seconds": 1.0, "ms": 1e-3, "us": 1e-6, "μs": 1e-6, "ns": 1e-9}
_HERTZ = {
    prefix + unit: scale
    for prefix, scale in {"": 1.0, "k": 1e3, "m": 1e6, "g": 1e9}.items()
    for unit in ("hz", "sps", "ss", "sas", "sampless")
}


class Column(NamedTuple):
    role: str
    position: int
    heading: str
    rank: int = 0  # of columns with one role, the lowest is read
    scale: float | None = None  # to seconds or hertz
    doubt: str = ""


def meanings(cells: list[str]) -> list[Column]:
    return [column for each in enumerate(cells) if (column := _meaning(*each))]


def columns(cells: list[str]) -> dict[str, Column]:
    """The columns to read, by role. Refuses a heading that could mean two things."""
    chosen: dict[str, Column] = {}
    for column in sorted(meanings(cells), key=lambda column: column.rank):
        first = chosen.setdefault(column.role, column)
        require(
            first is column or first.rank < column.rank or first.role == "length",
            f"has two columns named {column.role}, {first.heading!r} and {column.heading!r}; rename one",
        )
    if "stop" in chosen or "start" not in chosen:  # it adds nothing, or it describes whole files
        chosen.pop("length", None)
    for column in chosen.values():
        require(not column.doubt, f"the heading {column.heading!r} could mean {column.doubt}")
    return chosen


def _meaning(position: int, cell: str) -> Column | None:
    text, _, bracketed = normalize("NFKC", cell).lower().replace("[", "(").partition("(")
    words, unit = re.findall(r"[^\W_]+", text), re.sub(r"^in |[\W_]", "", bracketed)
    if not unit and words[1:] and words[-1] in (*_SECONDS, *_HERTZ):
        unit = words.pop()
    name = "".join(word for word in words if word != "in")
    for role, patterns in _HEADINGS.items():
        if role in RANGE and unit in _HERTZ:
            continue
        vague, doubt = _AMBIGUOUS.get(role, (None, ""))
        if vague and re.fullmatch(vague, name):
            return Column(role, position, cell, 3, doubt=doubt)
        for rank in (rank for rank, pattern in enumerate(patterns) if re.fullmatch(pattern, name)):
            if role in RANGE and unit in _SECONDS:
                return Column(role, position, cell, 1, _SECONDS[unit])
            if role in RANGE and unit not in _SAMPLES and (unit or re.search("^t|time|dur", name)):
                return Column(
                    role, position, cell, 2, doubt="samples or time; end it in (samples), (s) or (ms)"
                )
            if role == "sample_rate" and unit and unit not in _HERTZ:
                return Column(role, position, cell, 2, doubt="any unit; end it in (Hz), (kHz) or (MHz)")
            return Column(role, position, cell, rank, _HERTZ.get(unit))
    return None
