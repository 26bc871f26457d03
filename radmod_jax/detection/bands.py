"""Finds the bands that stand out of a spectrum whose noise floor may have any shape."""

import itertools
from dataclasses import replace

import numpy as np
from scipy import ndimage

from radmod_jax.detection.boxes import Box, hull
from radmod_jax.detection.spectra import DYNAMIC_RANGE, upper_limit

_OCCUPIED = 0.99  # of the power lies in the band
_SKIRT = 0.015  # what is this far below the top of a spectrum is outside the band
_LINE_BINS = 4.5  # the window's main lobe


def find_bands(
    spectrum: np.ndarray, averages: float, within: Box, least_snr: float, floor: float | None = None
) -> list[Box]:
    """Copies of `within`, one for each bump. Narrow bumps may stand on a wide one, which may be only noise.

    Bumps are sought from narrow to wide, each above the floor that a window of twice its width or so finds.

    Args:
      averages: the independent frames in `spectrum`.
      floor: the noise's level, if it is known.
    """
    size = len(spectrum)
    rest = np.maximum(spectrum, spectrum.max() * 1e-12).astype(float)
    found: list[Box] = []
    for window in [*(width for width in (12, 32, 96, 288, 864, 2592) if width < size / 2), size]:
        smoothing = max(1, window // (16 if window < size else 48)) | 1
        smooth = ndimage.uniform_filter1d(rest, smoothing, mode="wrap")
        count = averages * max(1, smoothing / 2)
        bias = float(upper_limit(count, -1.5))  # of the least of many noisy values
        ground = ndimage.grey_opening(smooth, window, mode="wrap") / bias
        if floor is not None:
            ground = np.maximum(ground, floor) if window < size else np.full(size, floor)
        elif window == size and smooth.max() < 4 * ground[0]:
            ground[:] = np.quantile(smooth, 0.2)
        peak = max(float(upper_limit(count, 6.5)), 1 + 0.7 * least_snr)
        raised = smooth > ground * (1 + 0.35 * (min(peak, 4) - 1))
        peaks = smooth > peak * ground
        runs = np.flatnonzero(np.diff(raised, prepend=False, append=False)).reshape(-1, 2).tolist()
        centres = np.sort([(band.centre + 0.5) * size for band in found if not band.is_line])
        for first, last in (run for run in runs if peaks[run[0] : run[1]].any()):
            is_shared = np.diff(np.searchsorted(centres, [first, last]))[0] > 1
            for run in _split_at_valleys(first, last, found, spectrum) if is_shared else [slice(first, last)]:
                if peaks[run].any():
                    bump = occupied_band(
                        rest[run] - ground[run], run.start, size, float(ground[run].mean()), within
                    )
                    found = _absorb(found, bump, spectrum)
                    rest[run] = ground[run]
    least = DYNAMIC_RANGE * spectrum.mean()
    return [band for band in found if band.density > least]


def _split_at_valleys(first: int, last: int, found: list[Box], spectrum: np.ndarray) -> list[slice]:
    """Cuts a run of bins between any two bands in it that only their skirts join."""
    size, cuts = len(spectrum), []
    inside = [band for band in found if not band.is_line and first < (band.centre + 0.5) * size < last]
    for lower, upper in itertools.pairwise(sorted(inside, key=lambda band: band.centre)):
        low, high = round((lower.high + 0.5) * size), round((upper.low + 0.5) * size)
        level = min(lower.density + lower.noise, upper.density + upper.noise)
        if high - low > 2 and np.median(spectrum[low:high]) < level / 10:
            cuts.append((low + high) // 2)
    return [slice(*edges) for edges in itertools.pairwise([first, *cuts, last])]


def occupied_band(excess: np.ndarray, first: int, size: int, noise: float, within: Box) -> Box:
    """The occupied band of `excess`, which begins at bin `first` of `size`."""
    running = np.cumsum(np.maximum(excess, 0))
    body = int(np.searchsorted(running, 0.9 * running[-1]) - np.searchsorted(running, 0.1 * running[-1]))
    smooth = ndimage.uniform_filter1d(excess, body // 4 | 1, mode="constant")
    # Lines may tower over the rest of a signal, so its top is no more than the body's mean suggests.
    above = np.flatnonzero(smooth >= _SKIRT * min(smooth.max(), running[-1] / max(body, 1)))
    kept = np.maximum(excess, 1e-300)[above[0] : above[-1] + 1] if above.size else np.ones(1)
    shares = np.concatenate([[0], np.cumsum(kept) / kept.sum()])
    edges = np.interp([(1 - _OCCUPIED) / 2, (1 + _OCCUPIED) / 2], shares, np.arange(len(shares)))
    low, high = ((first + above[:1].sum() + edges - 0.5) / size - 0.5).tolist()
    power = max(float(excess.sum()), 0.1 * float(running[-1]), 1e-3 * noise) / size
    return replace(
        within, low=low, high=high, power=power, noise=noise, is_line=(high - low) * size < _LINE_BINS
    )


def _absorb(found: list[Box], bump: Box, spectrum: np.ndarray) -> list[Box]:
    """Adds a bump to the narrower ones found before. It is their body, their skirts or a thing of its own."""
    inside = [band for band in found if bump.low < band.centre < bump.high]
    if not inside:
        return [*found, bump]
    others = [band for band in found if not bump.low < band.centre < bump.high]
    share = bump.power / sum(band.power for band in inside)
    covered = sum(band.width for band in inside) / bump.width
    if len(inside) > 1 and share < 0.25:  # the skirts between neighbours
        return found if covered > 0.1 or share < 0.01 else [*found, bump]
    if covered < 0.2:
        return [*found, bump] if share > 0.002 else found
    whole, size = hull([*inside, bump]), len(spectrum)
    first, last = (int(np.clip(round((edge + 0.5) * size), 0, size - 1)) for edge in (whole.low, whole.high))
    return [*others, occupied_band(spectrum[first : last + 1] - bump.noise, first, size, bump.noise, bump)]
