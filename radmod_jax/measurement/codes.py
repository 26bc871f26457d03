"""The number of chips in a coded pulse."""

import math
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from radmod_jax.detection.measures import NOTHING, Measures
from radmod_jax.detection.spectra import power_of
from radmod_jax.measurement.spectrum import means_between, peaks_of, quantiles, spectrum_of, vertex
from radmod_jax.waveforms.radar_codes import BARKER_CODES

_MOST_HOPS = 128
_SLIPS = np.mgrid[-1:2, -1:2].reshape(2, -1) / 6  # of a pulse's two ends, in chips
LABELS = ("Barker", "Frank", "P1", "P2", "P3", "P4", "polyphase", "Costas")


def measure(iq: np.ndarray, label: str) -> Measures:
    pulse = _pulse_in(iq)
    if pulse.stop - pulse.start < 16:
        return NOTHING
    count = {"Barker": _barker, "Costas": _hops}.get(label, _steps)(pulse)
    is_possible = count and (label not in ("Frank", "P1", "P2") or math.isqrt(count) ** 2 == count)
    return Measures(chips=count if is_possible else None)


class _Pulse(NamedTuple):
    iq: np.ndarray  # without the noise beside it
    width: float
    start: int
    stop: int

    @property
    def power(self) -> float:
        return float(power_of(self.iq[self.start : self.stop]).mean()) + 1e-30

    def parts(self, chips: int, each: int = 1) -> np.ndarray:
        """`[chips * each, slips]`: the means of equal parts, for a few guesses at its exact ends."""
        start, stop = np.array([[self.start], [self.stop]]) + _SLIPS * (self.stop - self.start) / chips
        limits = np.linspace(start, stop, chips * each + 1)
        return means_between(self.iq, limits[:-1], limits[1:])


def _barker(pulse: _Pulse) -> int | None:
    """The code whose turns of phase match, whichever way round it was sent."""
    matches = []
    for count, code in BARKER_CODES.items():
        chips, signs = pulse.parts(count), np.array([1 if sign == "+" else -1 for sign in code])
        turns, expected = chips[1:] * chips[:-1].conj(), signs[1:] * signs[:-1]
        matches.append((np.abs([expected, expected[::-1]] @ turns).max() / (count - 1) / pulse.power, count))
    (second, _), (best, count) = sorted(matches)[-2:]
    if count == 2 and abs(pulse.parts(1)).max() ** 2 > 0.3 * pulse.power:  # any carrier has two like halves
        return None
    return count if best > max(0.55, second + 0.1) else None


def _steps(pulse: _Pulse) -> int | None:
    """The count whose chips hold the pulse steady, with every step between two of them."""
    iq, power = pulse.iq[pulse.start : pulse.stop], pulse.power
    lag = min(max(1, round(0.3 / pulse.width)), len(iq) // 4)
    wave = power_of(iq[lag:] - iq[:-lag])
    size = fft.next_fast_len(4 * len(wave), real=True)
    spectrum = power_of(fft.rfft(wave - wave.mean(), size)) * np.sqrt(np.arange(size // 2 + 1))
    lines = [vertex(spectrum, peak) / size * len(iq) for peak in peaks_of(spectrum, 0, 5)]
    steady = []
    for count in {round(line) for line in lines if abs(line - round(line)) < 0.35 and line > 3.5}:
        halves = pulse.parts(count, 2)
        steps = power_of(np.diff(halves, axis=0))
        within, across = steps[::2].mean(0), steps[1::2].mean(0)
        holds = (power_of(halves).mean(0) > 0.7 * power) & (across > within * (1.3 + 9 / np.sqrt(count + 4)))
        if holds.any():  # a multiple is steady too, but has smaller steps
            steady.append(((across - within)[holds].max(), count))
    return max(steady)[1] if steady else None


def _hops(pulse: _Pulse) -> int | None:
    """The count whose chips each hold one tone, if those are all different and evenly spaced."""
    iq, width, start, stop = pulse
    found: list[tuple[float, int]] = []
    for count in range(min(int(np.sqrt(1.6 * width * (stop - start))) + 1, _MOST_HOPS), 2, -1):
        if found and count < 0.8 * found[0][1]:
            break
        length = (stop - start) // count
        starts = np.minimum(np.linspace(start, stop, count + 1)[:-1] + 0.5, len(iq) - length).astype(int)
        power = power_of(fft.fft(sliding_window_view(iq, length)[starts], fft.next_fast_len(3 * length)))
        purity = power.max(1) / (length * power.mean(1) + 1e-30)
        if purity.mean() > 0.65 and purity.min() > 0.4:
            steps = np.diff(np.sort([vertex(row, int(row.argmax())) for row in fft.fftshift(power, 1)]))
            if steps.mean() > 2 and np.abs(steps / steps.mean() - 1).max() < 0.4 + 0.01 * min(count, 20):
                found.append((purity.mean(), count))
    return max(found)[1] if found else None


def _pulse_in(iq: np.ndarray) -> _Pulse:
    spectrum = spectrum_of(iq)
    low, high = spectrum.band(0.8)
    near = np.abs(spectrum.frequencies - (low + high) / 2) < 1.2 * (high - low) + 1 / len(spectrum.pools)
    y, ratio = spectrum.filtered(near * spectrum.excess / spectrum.density, 1)
    level = np.abs(y)
    half = 0.55 * quantiles(level[level >= 0.6 * quantiles(level, 0.9)[0]], 0.5)[0]
    # The stretch that stands above half the amplitude by the most.
    running = np.concatenate([[0], np.cumsum(np.minimum(level - half, half))])
    stop = int(np.argmax(running - np.minimum.accumulate(running)))
    start = stop if spectrum.is_flat else int(np.argmin(running[: stop + 1]))
    return _Pulse(y, (high - low) / ratio, start, stop)
