"""The noise floor of a block: the receiver's gain against time, times its passband's shape."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from radmod_jax.detection.boxes import Box
from radmod_jax.detection.cfar import upper_limit
from radmod_jax.detection.receiver import Faults
from radmod_jax.detection.settings import THRESHOLDS
from radmod_jax.detection.spans import pooled, runs_of
from radmod_jax.detection.spectrograms import BINS_A_CELL, POOL, Spectrogram
from radmod_jax.detection.structure import has_sharp_edges, has_structure, is_too_brief, samples_for_structure

_BANDS = 16  # whose levels show the gain
_SEGMENTS = 24  # of the block, whose quietest show the shape
_HUMPS = (0.3, 0.08, 0.02)  # widths of what may be a filter's shape and not a signal
_WIDEST_CHANNEL = 0.45  # a wider hump is more often the receiver's passband
_MOST_GAIN = 24.0  # that a receiver's gain adds to its noise
_STEP = 1.25  # a smaller rise, in time or in frequency, is the estimate's own scatter


def set_floors(iq: np.ndarray, maps: list[Spectrogram], faults: Faults) -> None:
    least = max(THRESHOLDS.dynamic_range * faults.power, faults.rounding)
    most_gain = np.inf if len(faults.clipped) else _MOST_GAIN  # clipping splatters over the whole band
    used = maps[1] if len(iq) >= 8 * POOL * maps[1].hop else maps[0]
    step = POOL * used.hop
    heard = np.arange(len(used.rows)) < max(len(iq) // step, 1)
    for start, stop in faults.silences:
        heard[start // step : -(-stop // step)] = False
    gain, shape = np.ones(len(used.rows), np.float32), np.full(used.size, least)
    if heard.any():
        rows = used.rows[heard]
        bands = rows.reshape(len(rows), _BANDS, -1) @ np.ones(used.size // _BANDS, np.float32)
        rough = _gain(bands, np.quantile(bands, 0.25, 0), most_gain) if used is maps[1] else gain[heard]
        # A strong signal splatters, or makes the gain duck. Rows at the gain of the emptiest show neither.
        emptiest = np.argsort(bands.sum(1) / rough)[: len(rows) // 5 + 1]
        is_usual = np.abs(np.log(rough / np.quantile(rough[emptiest], 0.5, method="lower"))) < np.log(_STEP)
        quiet, count = _quiet_levels(rows[is_usual])
        shape = _shape(iq, used, np.maximum(quiet, least), count)
        if used is maps[1]:
            fine = _gain(
                bands, np.where(quiet > 3 * shape, quiet, shape).reshape(_BANDS, -1).sum(1), most_gain
            )
            # Ducking is brief, and fools nothing. So the floor keeps the level that the noise returns to.
            usual = np.median(fine[is_usual])
            fine = ndimage.maximum_filter1d(np.where(fine > 1.15 * usual, fine, usual), 5)
            gain = np.interp(np.arange(len(gain)), np.flatnonzero(heard), fine).astype(np.float32)
    for each in maps:
        scale = each.size / used.size
        gains = (
            np.maximum.reduceat(gain, np.arange(0, len(gain), int(scale)))
            if scale >= 1
            else gain.repeat(int(1 / scale))
        )
        # A window leaks from the passband into a deep stop band.
        own = np.maximum(_resized(shape, each.size), 0.03 * shape.mean() / each.size)
        for bins, leak in ((5, 0.05), (9, 1e-3)) if scale < 1 else ():
            own = np.maximum(own, leak * ndimage.maximum_filter1d(own, bins, mode="wrap"))
        each.floor = np.outer(gains[: len(each.rows)], own.astype(np.float32))


def add_spurs(maps: list[Spectrogram], level: float, overloaded_by: float) -> bool:
    """If a line of that level may be one of the receiver's spurs, they all join the floor.

    Spurs are steady, and faint and many, or else far below a power that overloads the receiver.
    """
    finest = maps[-1]
    excess, floor = finest.spectrum(0, finest.count * finest.hop)
    mean = excess + floor
    most = max(THRESHOLDS.artefact**2 * overloaded_by * finest.size, THRESHOLDS.spur_level * np.median(floor))
    if level > most or finest.count < 8:
        return False
    frames = finest.frames[: finest.count : finest.count // 32 + 1]
    around = np.maximum(np.minimum(np.roll(mean, 4), np.roll(mean, -4)), floor)
    is_spur = (mean > around * upper_limit(finest.count, 1e-5)) & (mean > 1.3 * around) & (around < 3 * floor)
    is_spur &= np.partition(frames, len(frames) // 3, 0)[len(frames) // 3] > 0.15 * mean
    if not overloaded_by and len(runs_of(is_spur & (mean > 2 * around))) < THRESHOLDS.spurs:
        return False
    for each in maps:
        each.floor += 4 * _resized(ndimage.maximum_filter1d(is_spur * (mean - floor), 7), each.size).astype(
            np.float32
        )
    return True


def _gain(bands: np.ndarray, usual: np.ndarray, most: float) -> np.ndarray:
    """A change of gain moves every band of the passband alike, which few signals do."""
    passed = usual >= np.quantile(usual, 0.6, method="higher") / 100
    ratios = np.sort(bands[:, passed] / np.maximum(usual[passed], 1e-30))
    lowest, middle, upper = (ratios[:, int(ratios.shape[1] * share)] for share in (0.1, 0.5, 0.75))
    gain = np.maximum(np.minimum(np.maximum(np.minimum(middle, 1.3 * lowest), 1), upper), 1e-6)
    gain[(middle > most) & (ratios[:, -1] < 4 * middle)] = 1  # a signal that fills the band
    return np.minimum(
        gain, 2 * ndimage.median_filter(gain, 5, mode="reflect")
    )  # a brief rise is a wide pulse


def _quiet_levels(rows: np.ndarray) -> tuple[np.ndarray, float]:
    """Each bin's mean over the segments that hold no burst, and the independent values behind it."""
    length = max(min(2, len(rows)), len(rows) // _SEGMENTS)
    segments = pooled(rows, length)
    around = ndimage.uniform_filter1d(segments, 5, mode="wrap")
    count = length * POOL * 5 / BINS_A_CELL
    usual = np.sort(around, 0)[len(around) // 10] / upper_limit(
        count, 1 - (len(around) // 10 + 1) / (len(around) + 1)
    )
    quiet = around <= usual * upper_limit(count, 1e-4)
    return (segments * quiet).sum(0) / np.maximum(quiet.sum(0), 1), float(
        np.median(quiet.sum(0))
    ) * length * POOL


def _shape(iq: np.ndarray, used: Spectrogram, quiet: np.ndarray, count: float) -> np.ndarray:
    """From wide to narrow, a hump of the quiet spectrum joins the floor unless it shows itself a signal."""
    size = len(quiet)

    def under(width: float) -> np.ndarray:
        bins = max(round(width * size), 2)
        smoothing = min(bins // 4, 15) | 1
        opened = ndimage.grey_opening(ndimage.median_filter(quiet, smoothing, mode="wrap"), bins, mode="wrap")
        # An opening follows the least of several noisy values.
        return opened / upper_limit(count * max(1, smoothing / 3), 0.93)

    busiest = ndimage.uniform_filter1d(pooled(used.rows, max(len(used.rows) // 8, 1)), 3).max(0)
    layers = [under(width) for width in _HUMPS]
    lowest = layers[0].min(), layers[-1].min()  # the second, if only a narrow stop band shows the noise
    floor = np.full(size, lowest[int(lowest[1] < lowest[0] / 2)])
    for width, layer in zip(_HUMPS, layers, strict=True):
        raised = layer > _STEP * floor
        if width == _HUMPS[0]:
            floor = np.where(raised, floor, layer)
        for first, last in runs_of(raised, wraps=True):
            bins = np.arange(first, last) % size
            body = bins[layer[bins] > layer[bins].max() / 10]
            low = (first + np.flatnonzero(bins == body[0])[0] - 0.5) / size - 0.5
            hump = Box(0, len(iq), low, low + len(body) / size)
            is_passband = width == _HUMPS[0] or has_sharp_edges(layer[bins] - floor[bins])
            ripple = ndimage.median_filter(quiet[body], len(body) // 3 | 1)  # an echo's is broad and steady
            is_bare = (busiest[body] < 3 * np.clip(ripple, layer[body], 3 * layer[body])).all()
            if is_passband and width < _HUMPS[0] and is_bare:
                continue  # a channel with nothing on it is a signal itself
            if not is_passband and (layer[bins] < 2 * floor[bins]).all():
                floor[bins] = layer[bins]  # too faint to show any structure
                continue
            if is_too_brief(hump) and layer[bins].max() > 10 * floor[bins].min():
                continue
            stretch = _where_quiet(used, hump, layer)
            if is_passband and np.mean(quiet[body] > 3 * layer[body]) > 0.3 and width < _HUMPS[0]:
                continue  # only the valleys of a grid of channels
            if not has_structure(iq, stretch if is_passband else replace(stretch, neighbours=())):
                floor[bins] = layer[bins]
    return floor


def _where_quiet(used: Spectrogram, hump: Box, layer: np.ndarray) -> Box:
    """The stretch in which a hump is quietest, with the signals that stand on it there as its neighbours."""
    step, bins = POOL * used.hop, used.bins(hump.low, hump.high)
    count = min(-(-samples_for_structure(hump) // step), len(used.rows))
    running = np.cumsum(np.concatenate([[0], used.rows[:, bins].sum(1)]), dtype=float)
    first = int((running[count:] - running[:-count]).argmin())
    level = used.rows[first : first + count].mean(0) / layer
    level /= np.quantile(level[bins], 0.3) + 1e-9
    tops = runs_of(level > max(2.0, upper_limit(count * POOL, 1e-5)))
    tops = tops if len(tops) < 16 else runs_of(level > 10)  # so many are the texture of one wide signal
    if hump.width < _WIDEST_CHANNEL:  # low, broad tops are the ripple of an echo
        tops = [
            (low, high)
            for low, high in tops
            if level[low:high].max() > 10 or not 1 / 16 < (high - low) / len(bins) < 1
        ]
    if sum(np.count_nonzero((bins >= low) & (bins < high)) for low, high in tops) > 0.45 * len(bins):
        tops = []  # and so much of it is the signal itself
    neighbours = tuple(((low - 1) / used.size - 0.5, high / used.size - 0.5) for low, high in tops)
    return replace(
        hump, start=first * step, stop=min((first + count) * step, hump.stop), neighbours=neighbours
    )


def _resized(spectrum: np.ndarray, size: int) -> np.ndarray:
    if size >= len(spectrum):
        return np.interp(np.arange(size) / size, np.arange(len(spectrum)) / len(spectrum), spectrum, period=1)
    factor = len(spectrum) // size
    coarse = pooled(np.roll(spectrum, factor // 2), factor)
    return (4 * coarse + np.roll(coarse, 1) + np.roll(coarse, -1)) / 6  # as the window spreads it
