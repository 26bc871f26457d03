"""Cuts a signal out of a recording: shifted to zero frequency, filtered and decimated."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage

from radmod_jax.detection.boxes import Box, Samples
from radmod_jax.detection.spectra import power_of, without_dc

_FULLEST = 0.4  # of the new rate is the signal's band
_EMPTIEST = 0.1  # is allowed for a short signal, which is easier to judge from more samples
_FEWEST_SAMPLES, _ENOUGH_SAMPLES = 64, 256
WHOLE = 2**16  # a cut-out up to this long is given in one piece
_PIECES, _PIECE = 8, 2**13  # how many, and how long, of a longer one
_WIDE_PIECE = 2**15  # samples of the recording, which hold a few of the longest OFDM symbols
_MOST_READ = 2**22  # samples of the recording, for one cut-out
_MARGIN = 24  # samples of the cut-out, in which the filter settles


class Cutout(NamedTuple):
    pieces: list[np.ndarray]  # complex64
    decimation: int  # samples of the recording for each of the cut-out


def cut_out(samples: Samples, box: Box, least: int = 1) -> Cutout:
    decimation = decimation_for(box, least)
    return Cutout(
        [baseband(samples, piece, decimation) for piece in piece_boxes(box, decimation)], decimation
    )


def piece_boxes(box: Box, decimation: int) -> list[Box]:
    """The signal whole, or evenly spread pieces of a long one, or some of the pulses of a train."""
    if box.pulses:
        chosen = np.unique(np.linspace(0, len(box.pulses) - 1, _PIECES).astype(int))
        spans = [box.pulses[index] for index in chosen]
    elif box.duration <= min(WHOLE * decimation, _MOST_READ):
        spans = [(box.start, box.stop)]
    else:
        length = min(max(_PIECE * decimation, _WIDE_PIECE), _MOST_READ // 2)
        starts = np.linspace(box.start, box.stop - length, min(_PIECES, _MOST_READ // length)).astype(int)
        spans = [(start, start + length) for start in starts.tolist()]
    whole = replace(box, pulses=(), spans=box.spans[:0]) if box.pulses else box
    return [replace(whole, start=start, stop=stop) for start, stop in spans]


def decimation_for(box: Box, least: int = 1) -> int:
    """The largest that leaves room around the band, and enough samples to judge by: `least` or more."""
    length = box.pulse_width or box.duration
    generous = max(length / _ENOUGH_SAMPLES, 0 if box.is_line else _EMPTIEST / box.width)
    return fft.prev_fast_len(
        max(1, int(min(_FULLEST / box.width, generous, length / max(least, _FEWEST_SAMPLES))))
    )


def baseband(samples: Samples, box: Box, decimation: int) -> np.ndarray:
    """The box decimated, with its centre at zero. Boxes that abut join without a seam."""
    count = math.ceil(box.duration / decimation)
    margin = _MARGIN if decimation > 1 or box.neighbours else 0
    size = fft.next_fast_len(count + 2 * margin)
    first = box.start - margin * decimation
    low, high = max(first, 0), min(box.stop + margin * decimation, len(samples))
    iq = np.zeros(size * decimation, np.complex64)
    iq[low - first : high - first] = without_dc(samples[low:high], box.dc)
    shift = round(box.centre * len(iq)) if margin else 0
    if margin:
        offsets = fft.ifftshift(np.arange(size) - size // 2)
        bins = fft.fft(iq, overwrite_x=True).take(shift + offsets, mode="wrap")
        _quieten(bins, (shift + offsets) / len(iq), box, box.noise * box.duration)
        iq = fft.ifft(bins, overwrite_x=True) / decimation
    places = np.arange(margin, margin + count)
    cycles = (box.centre * first) % 1 + (box.centre - shift / (size * decimation)) * decimation * places
    phase = (-2 * np.pi * (cycles - np.round(cycles))).astype(np.float32)
    return iq[margin : margin + count] * (np.cos(phase) + 1j * np.sin(phase))


def _quieten(bins: np.ndarray, frequencies: np.ndarray, box: Box, noise: float) -> None:
    """Turns the neighbours down to the noise, which leaves no hole in the floor."""
    taken = np.zeros(len(bins), bool)
    for low, high in box.neighbours:
        skirt = 0.25 * (high - low)
        taken |= (frequencies - low + skirt) % 1 < high - low + 2 * skirt
    taken &= np.abs(frequencies - box.centre) > box.width / 2
    if taken.any():
        level = ndimage.uniform_filter1d(power_of(bins).astype(float), 9, mode="wrap")
        taken &= level > noise
        bins[taken] *= np.sqrt(noise / level[taken])
