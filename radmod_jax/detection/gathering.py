"""Gathers the parts of one transmitter that were found apart: far sidebands, sidelobes and outer tones."""

from dataclasses import replace

import numpy as np
from scipy import fft

from radmod_jax.detection.boxes import Box, hull
from radmod_jax.detection.settings import THRESHOLDS
from radmod_jax.detection.spans import pooled
from radmod_jax.detection.spectra import power_of

_MOST_READ = 2**15
_ENOUGH_AREA = 400
_PATIENCE = 3  # neighbours in a row that are independent, after which further ones are taken to be
_WIDEST_SIDEBAND = 0.2
_STEADY = 0.2  # the variance of the power, over its mean squared


def with_steady_whole(iq: np.ndarray, box: Box, within: tuple[float, float], is_clipped: bool) -> Box:
    """With the band around it that has the steadiest envelope, if it holds only part of that band's power.

    So one tone of FSK, or one line of a repeated message, grows to the whole. Independent signals would beat.
    """
    length = fft.prev_fast_len(min(box.duration, _MOST_READ // 2))
    if length < 256 or box.width * length < 2:
        return box
    middle = round(box.centre * length)
    bins = fft.fft(iq[(box.start + box.stop - length) // 2 :][:length], length) / length
    bins = np.roll(bins, length // 2 - middle)
    frequencies, noise = (np.arange(length) - length // 2 + middle) / length, box.noise / length
    excess = power_of(bins) - noise
    if within[1] - within[0] < 1:
        excess[(frequencies < within[0]) | (frequencies > within[1])] = 0
    distance = np.abs(frequencies - box.centre)
    own = tried = excess[distance <= box.width / 2 + 2 / length].sum()
    whole, least = box, _STEADY
    excess *= excess > 3 * noise
    # Clipping steadies the envelope too, with harmonics that hold up to a fifth of the power.
    tail, most_share = (0.08, 0.7) if is_clipped else (0.01, 0.85)
    for reach in 0.5 / 1.7 ** np.arange(8, -1, -1) if 0 < own < most_share * excess.sum() else ():
        running = np.cumsum(excess * (distance <= reach), dtype=float)
        first, last = np.searchsorted(running, np.array([tail, 1 - tail]) * running[-1]).tolist()
        if running[-1] < 1.05 * tried or not first - 2 <= length // 2 <= last + 2:
            continue
        tried, margin = running[-1], (last - first) // 4
        kept = bins[max(first - margin, 0) : last + margin + 1]
        level = power_of(fft.ifft(kept, fft.next_fast_len(2 * len(kept)), norm="forward"))
        hiss = noise * len(kept)
        power = float(level.mean()) - hiss
        if len(kept) > 64 and power > max(hiss, own / most_share):
            swing, share = (level.var() - hiss * (2 * power + hiss)) / power**2, own / power
            if swing < min(least, share * (1 - share)):  # half of what independent signals would give
                low, high = min(box.low, frequencies[first]), max(box.high, frequencies[last])
                whole, least = replace(box, low=low, high=high, power=power, is_line=False), swing
    return whole


def with_faint_sidebands(iq: np.ndarray, box: Box) -> Box:
    """AM's sidebands are in phase with its carrier and noise is not, which shows them far below the noise."""
    length = fft.prev_fast_len(min(box.duration, 2 * _MOST_READ))
    near = max(round(box.width * length), 4)
    if not box.is_line or length < 64 * near or box.power < 0.01 * box.noise:
        return box
    signal = iq[(box.start + box.stop - length) // 2 :][:length]
    bins, own = fft.fft(signal, length), (round(box.centre * length) + np.arange(-near, near + 1)) % length
    line = np.zeros_like(bins)
    line[own] = bins[own]
    carrier = fft.ifft(line)
    turned = fft.fft(fft.ifft(bins - line) * carrier.conj() / (np.abs(carrier) + 1e-20)) / length
    pairs = (turned[1 : length // 4] * turned[-np.arange(1, length // 4)]).astype(complex)
    sidebands = 2 * np.cumsum(pairs.real)
    evidence = sidebands / np.sqrt(2 * np.cumsum(power_of(pairs)) + 1e-300)
    best = int(evidence.argmax())
    if evidence[best] < 5.5 or sidebands[best] < 0.003 * box.power:
        return box
    half = (np.argmax(sidebands > 0.95 * sidebands[: 4 * best + 1].max()) + near) / length
    return replace(box, low=box.centre - half, high=box.centre + half, is_line=False)


def gathered(iq: np.ndarray, found: list[Box], is_clipped: bool) -> list[Box]:
    left, whole = sorted(found, key=lambda box: box.energy), []
    while left:
        source, misses = left.pop(), 0
        # Clipping ties everything to the signal that causes it.
        reach = 0 if is_clipped else _WIDEST_SIDEBAND
        during = [
            box for box in left if box.shared_time(source) > 0.6 * box.duration or _is_tone(box, source)
        ]
        for box in sorted(during, key=lambda box: -box.shared_band(source)):
            if misses == _PATIENCE or -box.shared_band(source) > max(source.width, reach):
                break
            is_plain = _is_inside(box, source, len(iq)) or _is_tone(box, source)
            carrier, is_part = (None, True) if is_plain else _dependence(iq, source, box)
            misses = 0 if is_part else misses + 1
            if is_part:
                left = [other for other in left if other is not box]
                source = _with_part(source, box, carrier)
        whole.append(source)
    return whole


def _is_inside(box: Box, source: Box, length: int) -> bool:
    """Whether it shares the source's band, and either is far weaker or starts and stops with it."""
    is_in_step = 0.95 * source.duration < box.shared_time(source) < 0.9 * length
    is_lesser = is_in_step or box.energy < 0.1 * source.energy
    return is_lesser and box.shared_band(source) > 0.7 * box.width


def _is_tone(box: Box, source: Box) -> bool:
    """Whether it is one hop of the source, to a tone too rare to count in its band."""
    is_beside = box.shared_time(source) > -box.duration / 3 and box.shared_band(source) > -source.width / 2
    return (
        is_beside
        and box.area < 20
        and 0.6 < box.power / source.power < 1.6
        and 2 * box.duration < source.duration
    )


def _with_part(source: Box, box: Box, carrier: float | None) -> Box:
    """A carrier's band is that of its sidebands, however faint. Otherwise a faint part is a mere skirt."""
    if carrier is not None and (source.is_line or box.energy > 3e-4 * source.energy):
        half = max(box.high - carrier, carrier - box.low)
        low, high = min(source.low, carrier - half), max(source.high, carrier + half)
        return replace(source, low=low, high=high, is_line=False)
    return hull([source, box]) if box.energy > 0.03 * source.energy or _is_tone(box, source) else source


def _dependence(iq: np.ndarray, source: Box, box: Box) -> tuple[float | None, bool]:
    """The source's carrier if it has one, and whether the box is part of the source.

    Adding an independent signal raises the variance of the power by a known amount. The rest of an FM or
    FSK signal raises it by less, and the sidebands of AM by more.
    """
    start, stop = max(source.start, box.start), min(source.stop, box.stop)
    length = int(min(stop - start, _MOST_READ, _ENOUGH_AREA / min(box.width, source.width)))
    size = fft.next_fast_len(max(length, 8))
    bins = fft.fft(iq[(start + stop - length) // 2 :][:length] * _taper(length), size)
    own = np.arange(round(source.low * size) - 2, round(source.high * size) + 3)
    levels = power_of(bins.take(own, mode="wrap"))
    peak = int(levels.argmax())
    has_carrier = levels[max(peak - 2, 0) : peak + 3].sum() > 0.4 * levels.sum() and source.duty > 0.85
    middle = int(own[peak]) if has_carrier else round(source.centre * size)
    beside = np.arange(round(box.low * size), round(box.high * size) + 1)
    beside = np.setdiff1d(np.r_[beside, 2 * middle - beside], own)
    is_near = has_carrier or box.shared_band(source) > -2 * max(source.width, box.width)
    if not is_near or len(beside) < 12 or np.ptp(beside) >= size:
        return None, False
    spectra = np.zeros((2, fft.next_fast_len(2 * int(np.ptp(np.r_[own, beside])) + 2)), complex)
    for spectrum, chosen in zip(spectra, (own, beside), strict=True):
        spectrum[chosen - middle] = bins.take(chosen, mode="wrap")
    edge = spectra.shape[1] // 7
    ours, theirs = fft.ifft(spectra)[:, edge:-edge]
    alone, other, beat = power_of(ours), power_of(theirs), 2 * (ours * theirs.conj()).real
    expected = 2 * alone.mean() * other.mean()
    shared = (alone - alone.mean()) * (other - other.mean() + beat)
    excess = (beat**2 + 2 * shared + 2 * beat * (other - other.mean())) / (expected + 1e-300) - 1
    if (
        has_carrier and source.width < 4 * box.width
    ):  # an echo turns the sidebands against it, but they stay each other's mirror image
        excess = (theirs * ours.conj()) ** 2 / (expected / 2 + 1e-300)
    count = min(len(beside) // 2, 32, len(excess))
    blocks = pooled(excess, len(excess) // count)
    tie, scatter = abs(blocks.mean()), np.sqrt(power_of(blocks).mean() / len(blocks))
    return middle / size if has_carrier else None, bool(
        tie > max(1.6 * THRESHOLDS.dependence, (2.5 if has_carrier else 3.2) * scatter)
    )


def _taper(length: int) -> np.ndarray:
    """Flat but for a tenth at each end, so that a strong source does not leak."""
    return (
        np.sin(np.pi / 2 * np.minimum(10 * (0.5 - np.abs(np.linspace(-0.5, 0.5, length))), 1), dtype="f4")
        ** 2
    )
