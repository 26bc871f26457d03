"""The symbol clock of a trace that steps between any number of levels."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from scipy import fft

from radmod_jax.detection.spectra import power_of
from radmod_jax.measurement.runs import scales
from radmod_jax.measurement.spectrum import peaks_of, quantiles, vertex

_LEAST_CONTRAST = 20.0  # a line over its surroundings
FEWEST_SYMBOLS, _MOST_SYMBOLS = 16, 2048
_LEAST_MIRROR = 14.0
_LEAST_GAIN = 0.003
SHARP = 0.28  # a gain: square symbols of random data have 0.5, and half of that at twice their rate


class Clock(NamedTuple):
    held: float  # the share of the trace's variance that the symbols' means have
    gain: float  # how much less they would have half a symbol later
    rate: float
    edge: float  # the time of one
    memory: float  # the correlation of each symbol with the next
    is_steady: bool  # the halves of each symbol agree. At a fraction of the rate they do not

    def starts(self, samples: int) -> np.ndarray:
        return np.arange(self.edge, samples - 1 / self.rate, 1 / self.rate)


def clock_of(trace: np.ndarray) -> Clock | None:
    """From the lines that the edges leave, at every scale."""
    return best_clock(trace, _edge_lines(trace))


def smooth_clock_of(trace: np.ndarray) -> Clock | None:
    """For a trace too smooth to have edges."""
    lines = mirror_lines(trace)
    return best_clock(trace, [rate for contrast, rate in lines if contrast > _LEAST_MIRROR])


def best_clock(trace: np.ndarray, rates: Iterable[float]) -> Clock | None:
    """The first that holds, unless another fits clearly better. It may rest on too few symbols to trust."""
    running, variance = _running(trace), float(trace.var()) + 1e-30
    tried: list[float] = []
    best = None
    for line in rates:
        for divisor in (1, 2, 3):  # a pulse that returns to zero has no line at its own rate
            rate = line / divisor
            if rate * len(trace) < 4 or any(abs(rate - other) * len(trace) < 0.5 for other in tried):
                break
            tried.append(rate)
            clock = _clock_at(running, variance, rate)
            least = _LEAST_GAIN if divisor == 1 else SHARP
            if clock.is_steady and clock.gain > least and (not best or _is_better(clock, best)):
                best = clock
            if divisor > 1 and not (best and best.gain > SHARP / 2):
                break
        if best and best.gain > SHARP and best.held > 0.6:
            break
    return best


def _is_better(clock: Clock, other: Clock) -> bool:
    """Gain alone cannot choose: on a smooth trace, any tone in a repeated message has more than the clock."""
    times = other.rate / clock.rate
    if abs(times - round(times)) < 0.01 * times < 0.2:  # a multiple also follows noise, and a pulse's shape
        is_sharp = clock.gain > max(SHARP, 1.2 * other.gain) and clock.held > 0.65 * other.held
        return is_sharp or (clock.gain > 1.8 * other.gain and clock.held > 0.85 * other.held)
    return clock.gain > 1.2 * other.gain and clock.held > other.held


def clock_at(trace: np.ndarray, rate: float) -> Clock:
    return _clock_at(_running(trace), float(trace.var()) + 1e-30, rate)


def _running(trace: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(trace - trace.mean(), dtype=float)])


def _clock_at(running: np.ndarray, variance: float, rate: float) -> Clock:
    count, times = min(int(rate * (len(running) - 1)), _MOST_SYMBOLS) - 1, np.arange(len(running))
    quarters = np.interp(np.arange(4 * count + 4) / (4 * rate), times, running)
    held = np.mean((quarters[4:] - quarters[:-4]).reshape(-1, 4) ** 2, 0) * rate**2 / variance
    swing = complex(held[0] - held[2], held[1] - held[3])
    edge = np.angle(swing) / (2 * np.pi) % 1 / rate
    first, second = (
        np.diff(np.interp(edge + np.arange(2 * count + 1) / (2 * rate), times, running)).reshape(-1, 2).T
    )
    whole, scale = first + second, np.sqrt((first @ first) * (second @ second)) + 1e-30
    # Manchester's code, read at its bit rate, always turns over from one symbol to the next.
    agrees = first @ second / scale > max(0.3, -0.85 * (first[1:] @ second[:-1]) / scale)
    memory = float(whole[1:] @ whole[:-1] / (whole @ whole + 1e-30))  # near 1 at a high multiple of the rate
    return Clock(
        float(np.mean(whole**2) * rate**2 / variance),
        abs(swing),
        rate,
        float(edge),
        memory,
        bool(agrees and memory < 0.9),
    )


def _edge_lines(trace: np.ndarray) -> Iterator[float]:
    """The strongest clear lines, and those of which they may be harmonics."""
    for smooth, step in scales(trace):
        wave = np.abs(smooth[2:] - smooth[:-2])
        size = fft.next_fast_len(2 * len(wave), real=True)
        power = power_of(fft.rfft(wave - wave.mean(), size))
        block = 32 if size < 2048 else 64
        logs = np.log(power[: len(power) // block * block] + 1e-4 * power.mean() + 1e-30)
        logs = logs.reshape(-1, block).mean(1)
        logs = np.convolve(np.concatenate([logs[:1], logs, logs[-1:]]), [0.3, 0.4, 0.3], "valid")
        level = np.repeat(np.exp(logs + np.euler_gamma), block)[: int((0.36 if step > 1 else 0.45) * size)]
        contrast = power[: len(level)] / level
        peaks = peaks_of(contrast[FEWEST_SYMBOLS:], _LEAST_CONTRAST, 256) + FEWEST_SYMBOLS
        for peak in peaks[np.argsort(-power[peaks])[:3]]:
            if power[peak] < 0.1 * power[peaks].max():
                break
            place = vertex(power, peak)
            divisors = np.arange(1, min(64, int(place / 8) + 1))
            below = np.rint(place / divisors).astype(int)
            lowest = divisors[(power[below] > 0.4 * power[peak]) & (contrast[below] > 6)].max(initial=1)
            yield from (place / (size * step * divisor) for divisor in (lowest, 1))


def mirror_lines(trace: np.ndarray) -> list[tuple[float, float]]:
    """The spectrum of real symbols mirrors itself about half their rate, however faint a filter leaves it.

    Returns the contrast and the rate of each likely mirror, the clearest first.
    """
    padded = fft.next_fast_len(3 * len(trace) // 2, real=True)
    bins = fft.rfft((trace - trace.mean()) * _taper(len(trace)), padded)
    bins /= np.abs(bins) + np.float32(1e-30)
    found, middle = [], 0.25 * padded
    while middle > 40:
        first, last = int(0.8 * middle), int(1.2 * middle)
        size = fft.next_fast_len(2 * (last - first))
        wave = fft.ifft(bins[first:last], size)
        sums = power_of(fft.fft(wave * wave)[: 2 * (last - first)]) * size**2
        pairs = np.minimum(np.arange(len(sums)), np.arange(len(sums))[::-1]) + 8
        contrast = sums / (2.6 * pairs)
        for peak in peaks_of(contrast, 5, 1):
            beside = quantiles(contrast[max(peak - 30, 0) : peak + 30], 0.5)[0]
            found.append((contrast[peak] / max(1, 1.1 * beside), (2 * first + vertex(sums, peak)) / padded))
        middle /= 1.2
    return sorted(found, reverse=True)


def _taper(samples: int) -> np.ndarray:
    """The ends of a stretch would be the only edges in it."""
    return np.minimum(np.minimum(np.arange(samples), np.arange(samples)[::-1]) * (32 / samples), 1).astype(
        np.float32
    )
