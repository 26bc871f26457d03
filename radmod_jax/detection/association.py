"""Which bands belong to one signal, and which are its artefacts. Separate transmitters are independent."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import fft, ndimage

from radmod_jax.detection.boxes import Box
from radmod_jax.detection.extent import (
    bump_around,
    centred_spectrum,
    finest_needed,
    is_significant,
    with_band,
    with_time,
)
from radmod_jax.detection.gathering import with_faint_sidebands, with_steady_whole
from radmod_jax.detection.settings import THRESHOLDS
from radmod_jax.detection.spans import time_within
from radmod_jax.detection.spectrograms import BINS_A_CELL, Spectrogram

_MOST_PARTS = 16
_MOST_READ = 2**17
_SEAM = 2500  # samples, by which a masked edge is misplaced
_SHARES = (
    0.1,
    0.005,
)  # of a signal's power, or of a bare carrier's, that a band beside it must hold to matter


def with_partners(
    iq: np.ndarray, maps: list[Spectrogram], box: Box, within: tuple[float, float], is_clipped: bool
) -> Box:
    """With the other tones of its FSK, its carrier's sidebands, and the rest of a notched band."""
    whole, sides = with_steady_whole(iq, box, within, is_clipped), [1, -1]
    if box.is_line and not is_clipped:
        whole = with_faint_sidebands(iq, whole)
    spectrum = centred_spectrum(finest_needed(maps, whole, _bins(whole)), whole, within)
    for _ in range(_MOST_PARTS):
        others = _beside(whole, *(each[:: sides[0]] for each in spectrum))
        joined = next(filter(None, (_joined(iq, whole, other, is_clipped) for other in others)), None)
        if joined and joined.width < 1:
            whole, sides = joined, [sides[0], -sides[0]]
            spectrum = centred_spectrum(finest_needed(maps, whole, _bins(whole)), whole, within)
        elif not (sides := sides[1:]):
            break
    if whole is box:
        return box
    measured = with_band(finest_needed(maps, whole), whole, within)
    whole = replace(whole, low=min(whole.low, measured.low), high=max(whole.high, measured.high))
    # Each tone of FSK seemed keyed, and its pauses seemed to join packets that the whole shows apart.
    anchor = box.spans[len(box.spans) // 2]
    timed = with_time(maps, replace(whole, spans=np.array([[box.start, box.stop]])), int(anchor.mean()))
    is_kept = timed.shared_time(box) > 0.8 * box.duration or (
        timed.duty > box.duty and timed.duration > 0.8 * np.ptp(anchor)
    )
    whole = timed if is_kept else whole
    return whole if is_significant(whole) else box


def _bins(box: Box) -> int:
    """Few are enough in a narrow band, whose longer frames other packets may mask."""
    return 2 if box.width < 0.02 else 10


def _beside(box: Box, frequencies: np.ndarray, excess: np.ndarray, deviation: np.ndarray) -> Iterator[Box]:
    """The nearest band that matters on the side that the frequencies run to, and then the strongest."""
    size = len(excess)
    inside = np.abs(frequencies - box.centre) <= box.width / 2 + 1 / size
    own, edge = excess[inside].sum(), int(np.flatnonzero(inside)[-1]) + 1
    frequencies, excess, deviation = frequencies[edge:], excess[edge:], deviation[edge:]
    smoothing = max(int(inside.sum()) // 4, 5)
    smooth = ndimage.uniform_filter1d(excess, smoothing)
    smooth *= smooth > 5 * deviation / np.sqrt(smoothing / BINS_A_CELL)
    reached, last = np.flatnonzero(np.cumsum(smooth) > _SHARES[box.is_line] * own), 0
    for place in (reached[0], smooth.argmax()) if own > 0 and len(reached) else ():
        if place >= last:
            first, last = bump_around(excess, deviation, place, min(place + smoothing, len(excess)))
            low, high = sorted((frequencies[first], frequencies[last - 1]))
            power = box.power * max(excess[first:last].sum() / own, 1e-6)
            yield replace(box, low=low - 0.5 / size, high=high + 0.5 / size, power=power)


def _joined(iq: np.ndarray, box: Box, other: Box, is_clipped: bool) -> Box | None:
    """Both, if they are one signal."""
    apart = other.centre - box.centre
    length = int(min(box.duration, max(1024 / abs(apart), 256 / max(box.width, other.width)), _MOST_READ))
    start = box.start + (box.duration - length) // 2
    bins = fft.fft(iq[start : start + length], fft.next_fast_len(length))
    count = max(int(abs(apart) * len(bins)), 1)
    low, high = min(box.low, other.low), max(box.high, other.high)
    both = replace(box, low=low, high=high, power=box.power + other.power, is_line=False)
    touches = box.shared_band(other) > -0.25 * max(box.width, other.width)
    if count * box.duty < 64:  # too few values to test. A short code's spectrum has deep nulls
        return both if touches and not box.is_line else None
    # The signal, the other band and its mirror image about the signal, each as wide as they lie apart.
    places = round(box.centre * len(bins)) + int(np.sign(apart)) * count * np.array([[0], [1], [-1]])
    parts = fft.ifft(
        bins.take(places + np.arange(count) - count // 2, mode="wrap").astype(complex), 2 * count
    )
    powers = np.mean(np.abs(parts) ** 2, 1) + 1e-300
    expected = (box.power + box.noise * abs(apart)) * len(bins) * length / (2 * count) ** 2
    is_near = abs(apart) < 4 * max(box.width, other.width)
    is_filled = powers[0] > (2.5 if is_near or box.is_line else 1.25) * expected
    if other.power > (30 if touches and not box.is_line else 4) * box.power or is_filled:
        return None  # it would be the lesser part, or others fill the space between
    if powers[1] < 0.2 * powers[0] * other.power / box.power:
        return None  # the other is not on the air throughout
    own, beside, mirror = parts / np.sqrt(powers)[:, None]
    ours, theirs = np.abs(own) ** 2 - 1, np.abs(beside) ** 2 - 1
    noise = box.noise * abs(apart)
    # Noise dilutes each measure, by a known share.
    purity = [each.power / (each.power + noise) for each in (box, other)]
    scatter = 4 / np.sqrt(count if is_near else min(count, length * min(box.width, other.width) + 64))

    tie = np.mean(ours * theirs)
    is_tied = abs(tie) > max(
        THRESHOLDS.dependence * purity[0] * purity[1], scatter * ours.std() * theirs.std()
    )
    if (
        is_tied
        and tie < 0
        and (
            touches
            or (tie < -0.5 * purity[0] * purity[1] and other.power > box.power / (6 if is_clipped else 30))
        )
    ):
        return both  # they take turns
    # A harmonic is tied to its source too, but lies far beyond the reach of its keying.
    is_far = (is_clipped and abs(apart) > 0.05) or np.mean(ours[8:] * ours[:-8]) > 0.7 * ours.var() > 0.1
    if (is_far and not touches) or box.longest_pause:  # keying has set a keyed signal's band already
        return None
    # Sidebands hold less than their carrier.
    if other.power < 0.6 * box.power and abs(np.mean(beside * mirror * own.conj() ** 2)) > max(
        (1 if box.is_line or touches else 2) * THRESHOLDS.dependence * purity[0] * purity[1], scatter
    ):
        return replace(
            both, low=min(low, 2 * box.centre - high), high=max(high, 2 * box.centre - low)
        )  # sidebands
    # A slice of a wide signal is Gaussian, and a whole channel is steadier.
    are_slices = touches and min(ours.var(), theirs.var()) > 0.85 and min(purity) > 0.7
    return both if (is_tied and tie > 0 and purity[1] > 0.5) or are_slices else None


def is_artefact(iq: np.ndarray, box: Box, source: Box, is_clipped: bool) -> bool:
    """Whether a stronger signal made it: a harmonic, a skirt, the click of an edge, or an I/Q image."""
    blur = 4 / box.width + 0.03 * source.duration * min(
        4 * box.noise / box.density + 0.1, 1
    )  # less sure if faint
    is_spur = (
        box.density < 16 * box.noise
        and len(box.spans) <= 3
        and (box.is_line or box.duration > source.duration)
    )
    if is_clipped and is_spur and box.power < THRESHOLDS.artefact**2 * source.power:
        return True  # it comes and goes with the gain of an overloaded receiver
    abuts = min(abs(box.start - source.stop), abs(box.stop - source.start)) < _SEAM
    is_stub = min(box.start, len(iq) - box.stop) < _SEAM and len(box.spans) <= 3 and box.width < 0.02
    if abuts and is_stub and box.power < THRESHOLDS.artefact * source.power:
        return True  # what shows of a steady spur, which the source hides while it is on
    is_smeared = source.duration <= box.shared_time(source) and box.duration < min(
        2 * source.duration, 0.9 * len(iq)
    )
    if is_smeared and box.energy < THRESHOLDS.artefact**3 * source.energy:
        return True  # a far line of it, whose time the longest frames blur
    is_moment = box.duration < source.duration / 10 and box.shared_time(source) > -0.02 * source.duration
    is_blurred = source.width < box.width < 3 * source.width < 0.4
    if is_moment and is_blurred and box.shared_band(source) > 0.9 * source.width:
        return True  # as short frames show it
    if box.start < source.start - blur or box.stop > source.stop + blur or box.energy > source.energy:
        return False
    if len(source.spans) > 3 and box.power < 3 * THRESHOLDS.artefact * source.power:
        keyed = source.spans + np.array([-1, 1]) * min(2 / box.width, blur)
        by_chance = time_within(np.array([[source.start, source.stop]]), keyed)
        if by_chance < 0.8 and time_within(box.spans, keyed) > (2 + by_chance) / 3:
            return True
    if box.power > THRESHOLDS.artefact * source.power and box.energy > THRESHOLDS.artefact**2 * source.energy:
        return False
    edges = [edge for edge in (source.start, source.stop) if blur < edge < len(iq) - blur]
    starts_with, stops_with = box.start < source.start + blur, box.stop > source.stop - blur
    is_click = box.duration < 2 * blur and any(box.start - blur < edge < box.stop + blur for edge in edges)
    if box.density < 2 * box.noise < source.density / 100 and box.duration > source.duration / 3:
        return True  # a far sidelobe, too faint for its edges to be told
    is_click |= box.area < 20 and box.shared_band(source) > -box.width
    # A skirt is measured in shreds, which are narrow or faint.
    reach = (
        3
        if box.density < 2 * box.noise
        else int(box.density < 6 * box.noise and 4 * box.width < source.width)
    )
    is_in_step = starts_with and stops_with and (edges or max(box.duration, source.duration) < 0.8 * len(iq))
    if is_in_step or is_click or box.shared_band(source) > -reach * source.width:
        return True
    if box.shared_band(replace(source, low=-source.high, high=-source.low)) <= 0:
        return False
    bins = fft.fft(iq[box.start : box.start + fft.prev_fast_len(min(box.duration, _MOST_READ))]).astype(
        complex
    )
    chosen = np.arange(round(box.low * len(bins)), round(box.high * len(bins)) + 1)
    image, original = bins.take(chosen, mode="wrap"), bins.take(-chosen, mode="wrap")
    return bool(abs(image @ original) > 0.5 * np.linalg.norm(image) * np.linalg.norm(original))
