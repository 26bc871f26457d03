"""Joins the words of a voice transmission, which the detector finds apart, into one row."""

from dataclasses import replace

from radmod_jax.detection import Box, Detection
from radmod_jax.detection.boxes import hull
from radmod_jax.inference.decision import UNKNOWN

_VOICES = ("SSB", "AM", "FM")
_SHREDS = (*_VOICES, UNKNOWN, "CW", "OOK", "LFM", "NLFM")  # what one harmonic or syllable passes for
_LONGEST_PAUSE = 2500  # over the bandwidth: about a second
_MOST_SPANS = 4096


class Overs:
    """Holds each SSB row back until its longest pause has passed."""

    def __init__(self) -> None:
        self._open: list[Detection] = []

    def ended(self, found: list[Detection], now: float) -> list[Detection]:
        rows, whole = sorted(self._open + found, key=lambda row: (row.label in _VOICES, row.box.energy)), []
        while rows:
            row = rows.pop()
            while row.label in _VOICES and (parts := [each for each in rows if _belongs(each, row)]):
                rows = [each for each in rows if not _belongs(each, row)]
                if row.label == "SSB":  # the others have a carrier, whose box is whole already
                    row = replace(row, box=replace(hull([row.box, *(each.box for each in parts)]), pulses=()))
            whole.append(row)
        self._open = [row for row in whole if _may_go_on(row, now)]
        return [row for row in whole if not _may_go_on(row, now)]


def _pause(box: Box) -> float:
    """A box that holds only the lowest harmonics is narrower than its voice, so its length bounds it too."""
    return min(_LONGEST_PAUSE / box.width, 4 * box.duration)


def _may_go_on(row: Detection, now: float) -> bool:
    return row.label == "SSB" and now - row.stop < _pause(row.box) and len(row.box.spans) < _MOST_SPANS


def _belongs(part: Detection, voice: Detection) -> bool:
    box, own = part.box, voice.box
    if part.label not in _SHREDS:
        return False
    if voice.label == "SSB":
        is_alike = box.width < 8 * own.width and box.power < 10 * own.power
        return is_alike and box.shared_time(own) > -_pause(own) and box.shared_band(own) > -own.width / 3
    is_syllable = box.shared_time(own) > 0.8 * box.duration and box.energy < 0.01 * own.energy
    return is_syllable and box.shared_band(own) > -own.width
