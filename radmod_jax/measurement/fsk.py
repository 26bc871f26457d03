"""The symbol rate, tone spacing and deviation of FSK."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from radmod_jax.detection.measures import NOTHING, Measures
from radmod_jax.detection.spectra import power_of
from radmod_jax.measurement.clock import (
    FEWEST_SYMBOLS,
    SHARP,
    Clock,
    clock_at,
    clock_of,
    mirror_lines,
    smooth_clock_of,
)
from radmod_jax.measurement.linear import squared_lines
from radmod_jax.measurement.runs import Runs, period_of, runs_in, scales
from radmod_jax.measurement.spectrum import (
    Spectrum,
    means_between,
    peaks_of,
    phasors,
    quantiles,
    spectrum_of,
    trimmed,
)

_OVERSAMPLING = 5  # samples of the trace for each cycle of the band
_MOST_SYMBOLS = 512  # that the tones are measured from
_MOST_TONES = 32
_MOST_FADING = 0.6  # the variance of the power, of which an echo 6 dB down leaves 0.3 and noise has 1


class Trace(NamedTuple):
    frequency: np.ndarray  # in cycles a sample of its own
    ratio: float  # of its sample rate to the cut-out's
    power: np.ndarray


def measure(iq: np.ndarray, order: int | None) -> Measures:
    """`order` is the number of tones, if the label has one."""
    spectrum = spectrum_of(trimmed(iq))
    trace, ratio, power = frequency_trace(spectrum)
    if len(trace) < 64 or spectrum.is_flat:
        return NOTHING
    found = _by_runs(trace, order) if order in (2, None) else None
    if found:
        return found.scaled(1 / ratio)
    clock = clock_of(trace) or _minimum_shift_clock(spectrum, trace, ratio) or smooth_clock_of(trace)
    if not clock:
        return _by_levels(trace, order).scaled(1 / ratio) if order and order > 2 else NOTHING
    if clock.rate * len(trace) < FEWEST_SYMBOLS:
        return NOTHING
    if order in (2, None) and clock.rate < 0.2:
        # Characters of 7.5 bits put their strongest line at 7 a character, and their edges on a grid of 15.
        halves = clock_at(trace, clock.rate * 15 / 7)
        if halves.gain > max(0.05, 3 * clock_at(trace, clock.rate * 2).gain):
            return Measures(halves.rate / 2 * ratio)
    # Hum is too small to explain the band, and a cut-out that lacks a tone fades every few symbols.
    starts = clock.starts(len(trace))[:_MOST_SYMBOLS]
    swing = means_between(trace, starts, starts + 0.5 / clock.rate).std()
    low, high = spectrum.band(0.7)
    level = ndimage.uniform_filter1d(power, min(int(24 / clock.rate), len(power)))
    is_on = level >= 0.5 * level.max()
    if (high - low) / ratio > 6 * swing + 3 * clock.rate or np.var(
        power[is_on] / level[is_on]
    ) > _MOST_FADING:
        return NOTHING
    return _with_tones(trace, clock, order).scaled(1 / ratio)


def frequency_trace(spectrum: Spectrum) -> Trace:
    low, high = spectrum.band()
    clear = spectrum.excess / (spectrum.excess + spectrum.noise)
    # Noise goes, beside the band and between far tones. What is near the signal stays, to keep its edges.
    gains = ndimage.uniform_filter1d(ndimage.maximum_filter1d(clear, 3), 3)
    clean = np.flatnonzero(clear > 0.5)
    seen = np.ptp(clean) / len(clear) if len(clean) else 0
    width = max(high - low, seen / 2.5, 0.02)
    y, ratio = spectrum.filtered(gains, min(_OVERSAMPLING * width, 4))
    turns = y[1:] * y[:-1].conj()
    reach = np.float32(max(-low, high, width / 2) * 1.5 / ratio)
    trace = np.clip(np.arctan2(turns.imag, turns.real) / np.float32(2 * np.pi), -reach, reach)
    power = power_of(y[1:])
    level = ndimage.uniform_filter1d(power, 24)
    is_on = level > 0.04 * quantiles(level, 0.9)[0]
    if 0 < is_on.mean() < 0.98:  # between bursts, the frequency is that of noise
        trace = np.where(is_on, trace, trace[is_on].mean())
    return Trace(trace, ratio, power)


def _by_runs(trace: np.ndarray, order: int | None) -> Measures | None:
    tries = 0
    for smooth, step in scales(trace):
        if not (runs := runs_in(smooth, 0.25)):
            continue
        period = period_of(runs, misfit=0.12)
        if period and period > (4 if step > 1 else 2):
            return _with_two_tones(trace, Runs(runs.edges * step, runs.is_high), period * step, order)
        if (tries := tries + 1) == 4:
            break
    return None


def _with_two_tones(trace: np.ndarray, runs: Runs, period: float, order: int | None) -> Measures:
    """A Gaussian filter keeps a lone symbol from its tone, so the middles of longer runs give the tones."""
    settled = runs.lengths > 1.6 * period
    starts, stops, is_high = runs.edges[:-1][settled], runs.edges[1:][settled], runs.is_high[settled]
    if min(is_high.sum(), (~is_high).sum()) < 2:
        return _with_tones(trace, clock_at(trace, 1 / period), order)
    margin = np.minimum(period, (stops - starts - 0.5 * period) / 2)
    tones = means_between(trace, starts + margin, stops - margin)
    high, low = quantiles(tones[is_high], 0.2, 0.5, 0.8), quantiles(tones[~is_high], 0.2, 0.5, 0.8)
    spacing = high[1] - low[1]
    if high[2] - high[0] + low[2] - low[0] > 0.45 * spacing:  # more than two tones, or noise
        return _with_tones(trace, clock_at(trace, 1 / period), order)
    return Measures(1 / period, spacing, spacing / 2)


def _by_levels(trace: np.ndarray, order: int) -> Measures:
    """A short burst's line is faint, but only at the true rate do its symbols fall on the tones."""
    for _, rate in mirror_lines(trace)[:3]:
        clock = clock_at(trace, rate)
        if clock.is_steady and (found := _with_tones(trace, clock, order, is_trusted=False)).tone_spacing:
            return found
    return NOTHING


def _minimum_shift_clock(spectrum: Spectrum, trace: np.ndarray, ratio: float) -> Clock | None:
    """At an index of 0.5 the square has two lines, a symbol rate apart, which outlast the edges in noise."""
    if not (lines := squared_lines(spectrum)):
        return None
    rate = (lines[1] - lines[0]) / ratio
    if not 32 / len(trace) < rate < 0.5:
        return None
    clock = clock_at(trace, rate)
    starts = clock.starts(len(trace))
    # At an index of 1 or 1.5 the lines are further apart, and the phase then gains the same in every step.
    turns = means_between(trace, starts, starts + 1 / rate)
    turns -= turns.mean()
    return clock if turns[2:] @ turns[:-2] < 0.17 * (turns @ turns) else None


def _with_tones(trace: np.ndarray, clock: Clock, order: int | None, is_trusted: bool = True) -> Measures:
    """Finds the comb on which the symbols' frequencies lie, and what a long run of one would settle to."""
    rate, starts = clock.rate, clock.starts(len(trace))[:_MOST_SYMBOLS]
    tones = means_between(trace, starts + 0.15 / rate, starts + 0.85 / rate)
    tones -= tones.mean()
    if len(tones) < 24 or not tones.any():
        return Measures(rate)
    # A filter leaks each symbol into its neighbours; one of these undoes that.
    leaks = np.array([0, 0.06, 0.12, 0.2, 0.28])[:, None]
    sharpened = tones[1:-1] - leaks * (tones[2:] + tones[:-2])
    sharpened /= sharpened.std(1, keepdims=True)
    cells = np.rint(sharpened.clip(-3.9, 3.9) * 64).astype(int) + 256 + 512 * np.arange(len(leaks))[:, None]
    counts = np.bincount(cells.ravel(), minlength=512 * len(leaks)).reshape(-1, 512)
    combs = np.abs(np.fft.rfft(counts, 2048)) / sharpened.shape[1]
    first = 12  # two tones lie two standard deviations apart, which is bin 16
    combs = combs[:, first : int(32 * _MOST_TONES / 12**0.5) + 16]
    best = combs.max(0)
    for column in np.sort(peaks_of(best, max(0.3, 0.6 * best.max(), np.sqrt(12 / len(tones))), 6))[:2]:
        places = sharpened[combs[:, column].argmax()] * (first + column) / 32
        levels = np.rint(places - np.angle(phasors(places).sum()) / (2 * np.pi))
        count = _tone_count(levels, order, is_plain=is_trusted and best[column] > 0.7)
        if count and (spacing := _spacing(trace, clock, starts[1:-1], levels - levels.mean())):
            return Measures(rate, spacing, spacing * (count - 1) / 2)
    return Measures(rate)


def _tone_count(levels: np.ndarray, order: int | None, is_plain: bool) -> int | None:
    """The label's, if the levels bear it out. A plain comb may have fewer."""
    uses = np.bincount((levels - levels.min()).astype(int))
    used = np.flatnonzero(uses > 0.2 * len(levels) / len(uses))
    count = int(np.ptp(used)) + 1
    if order and 0.8 * order < count <= order and len(used) > 0.6 * order:
        return order
    is_allowed = not order or (is_plain and count < order)  # more levels may be a filter's doing
    return count if is_allowed and count in (2, 4, 8, 16, 32) and len(used) > 0.7 * count else None


def _spacing(trace: np.ndarray, clock: Clock, starts: np.ndarray, levels: np.ndarray) -> float | None:
    """What one level adds to the phase, in its own symbol and its neighbours, over a symbol's time."""
    period = 1 / clock.rate
    middles = float(levels @ means_between(trace, starts + period / 4, starts + 3 * period / 4)) / (
        levels @ levels
    )
    if middles * period > 2 and clock.gain > 1.5 * SHARP:  # far tones slip cycles as they change
        return middles
    neighbours = np.lib.stride_tricks.sliding_window_view(levels, 5)
    gram = neighbours.T @ neighbours
    if np.linalg.cond(gram) > 1e3:  # a preamble alone does not show how far a run would go
        return None
    turns = means_between(trace, starts, starts + period)[2:-2]
    spacing = float(np.linalg.solve(gram, neighbours.T @ (turns - turns.mean())).sum())
    return spacing if 0.45 * middles < spacing < 3 * middles else None
