"""The sample rate and the centre frequency, as receivers' programs name them in files and in files' names."""

import glob
import math
import re
from collections.abc import Iterable
from pathlib import Path

from radmod_jax.progress import announce

GQRX = re.compile(r"gqrx_\d{8}_\d{6}_(?P<centre>\d+)_(?P<rate>\d+)_fc", re.IGNORECASE)

# Universal Radio Hacker writes an underscore for the decimal mark: HackRF-433_92MHz-2_4MSps-2MHz.
_URH = re.compile(r"-(\d+(?:_\d{1,3})?)([KMG]?)Hz-(\d+(?:_\d{1,3})?)([KMG]?)Sps")
# SDR#, HDSDR, SDRuno and SDRconnect put the centre after the time, and SDR++ after "baseband".
# "_AF" is demodulated.
_WAV_CENTRE = re.compile(r"(?:\d{8}_\d{6}Z?|baseband)_(\d+(?:\.\d+)?)([kM]?)Hz(?!_AF)", re.IGNORECASE)
_KIWI_CENTRE = re.compile(r"\d{8}T\d{6}Z_(\d+)()_(?:.*_)?iq\.")
# The first group is a counter, or else the whole part of the number: take_2_4Msps.
_QUANTITY = re.compile(
    r"(?:^|[-_ ])(?:([1-9]\d{0,3})_(?=\d{1,3}[mg]|(?:\d|0\d\d?)k))?"
    r"(\d+(?:\.\d+)?)(?=[kmgh]|sps)([kmg]?)(hz|sps|)(?=$|[-_. ])"
)
_EXPONENTS = {"": 0, "k": 3, "m": 6, "g": 9}
_HIGHEST_USUAL_RATE = 64e6

_RATES = ("fs", "samplerate", "samprate", "samplingrate")
_INTERVALS = ("xdelta", "xinc", "xincrement", "increment", "sampleinterval")  # of Keysight, Rigol, Tektronix
_CENTRES = ("inputcenter", "centerfrequency", "centrefrequency", "centerfreq")


def states_tuning(key: str) -> bool:
    return _plain(key) in (*_RATES, *_INTERVALS, *_CENTRES)


def stated_tuning(*groups: Iterable[tuple[str, float]]) -> tuple[float | None, float | None]:
    """The sample rate and the centre frequency, each from the first group of named numbers that has one.

    If two there disagree, it is unknown.
    """
    rates: set[float] = set()
    centres: set[float] = set()
    for group in groups:
        usable = [(_plain(key), value) for key, value in group if 0 < value < math.inf]
        rates = rates or {value for key, value in usable if key in _RATES}
        rates = rates or {rate_of(value) for key, value in usable if key in _INTERVALS}
        centres = centres or {value for key, value in usable if key in _CENTRES}
    return rates.pop() if len(rates) == 1 else None, centres.pop() if len(centres) == 1 else None


def rate_of(interval: float) -> float:
    """Without the last digits, which the division spoils."""
    return float(f"{1 / interval:.12g}")


def raw_tuning(path: Path, rate: float | None = None) -> tuple[float | None, float | None]:
    """The sample rate and the centre frequency in a name. `rate` is the one that the user gave."""
    if gqrx := GQRX.search(path.name):
        return float(gqrx["rate"]) or None, float(gqrx["centre"])
    if urh := _URH.search(path.name):
        return _hertz(urh[3], urh[4]) or None, _hertz(urh[1], urh[2])
    found = list(_QUANTITY.finditer(path.name.lower()))
    ends = {each.end() for each in found}
    # No number starts with a zero, and no counter stands between two quantities.
    has_decimals = any(each[1] and (each[2][0] == "0" or each.start() in ends) for each in found)
    rates: list[float | None] = []
    centres: list[float | None] = []
    for whole, number, prefix, unit in (each.groups() for each in found):
        is_rate = unit == "sps" or (prefix, unit) == ("k", "")
        value: float | None = _hertz(f"{whole}.{number}" if whole else number, prefix)
        if whole and not has_decimals:
            if not (is_rate and rate):
                remedy = "give --sample-rate" if is_rate else "write it with a point, or a dash before it"
                announce(
                    f"{path}: the {'rate' if is_rate else 'centre'} in the name could be {value:.0f} or "
                    f"{_hertz(number, prefix):.0f} Hz, so it is left unknown; {remedy}"
                )
            value = None
        # With no rate beside it, "20M" or "20MHz" is as often a rate as a centre.
        if is_rate or len(found) > 1 or (unit and (value or 0) > _HIGHEST_USUAL_RATE):
            (rates if is_rate else centres).append(value)
    return rates[0] or None if len(rates) == 1 else None, centres[0] if len(centres) == 1 else None


def wav_centre(path: Path) -> float | None:
    """The centre frequency in a name of SDR#'s style. A bare "48kHz" is left alone, as it may be the rate."""
    found = _WAV_CENTRE.search(path.name) or _KIWI_CENTRE.search(path.name)
    return _hertz(found[1], found[2]) if found else None


def with_extension(stem: Path, extension: str) -> Path | None:
    """The file of that stem and extension, in whichever letter case the extension has."""
    usual = Path(f"{stem}{extension}")
    pattern = glob.escape(stem.name) + "".join(f"[{letter}{letter.upper()}]" for letter in extension)
    return usual if usual.is_file() else next(stem.parent.glob(pattern), None)


def _plain(key: str) -> str:
    return re.sub(r"[_ #]|[(\[](hz|s)[)\]]", "", key.lower())


def _hertz(number: str, prefix: str) -> float:
    return float(f"{number.replace('_', '.')}e{_EXPONENTS[prefix.lower()]}")
