"""The chirp rate of linear sweeps, and the symbols of chirp spread spectrum."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import fft

from radmod_jax.detection.measures import NOTHING, Measures
from radmod_jax.detection.spans import runs_of
from radmod_jax.detection.spectra import power_of
from radmod_jax.measurement.spectrum import normalised, phasors, quantiles, spectrum_of, trimmed, vertex

_FRAME, _PADDING = 3, 4  # in lags, and in frames
_FEWEST_CYCLES = 1.5  # of the beat in a frame
_LEAST_PURITY = 0.3
_MOST_READ = 2**15


class _Beat(NamedTuple):
    """A sweep times its own past is a tone, at the chirp rate times the lag."""

    lag: int
    frequency: float
    purity: float  # the tone's share of the power
    power: np.ndarray

    @property
    def chirp_rate(self) -> float:
        return self.frequency / self.lag


def measure_sweep(iq: np.ndarray) -> Measures:
    beat, _ = _best_beat(iq)
    return Measures(chirp_rate=beat and beat.chirp_rate)


def measure_symbols(iq: np.ndarray) -> Measures:
    """Where a sweep wraps around, the beat drops by exactly the bandwidth."""
    beat, width = _best_beat(iq)
    if not beat:
        return NOTHING
    rate, size = abs(beat.chirp_rate), len(beat.power)
    if width > 0.93:  # at one sample a chip, the wrap does not show
        band = 1.0
    else:
        drops = np.arange(int(0.7 * width * size), int(min(1.3 * width, 0.95) * size))
        places = round(beat.frequency * size) - int(np.sign(beat.frequency)) * drops
        power = beat.power.take(places, mode="wrap")
        if len(power) < 3 or power.max() < 1.5 * max(power[0], power[-1], 2 * quantiles(beat.power, 0.5)[0]):
            return Measures(chirp_rate=beat.chirp_rate)
        band = abs(vertex(beat.power, places[power.argmax()]) / size - beat.frequency)
    chips = 2 ** max(round(np.log2(band**2 / rate)), 0)
    if abs(band**2 / rate / chips - 1) < 0.04 + 4 / chips:
        return Measures(float(np.sqrt(rate / chips)), chirp_rate=beat.chirp_rate, chips=chips)
    is_sure = width <= 0.93 and len(iq) * rate / band > 6
    return Measures(rate / band if is_sure else None, chirp_rate=beat.chirp_rate)


def are_keyed(pieces: Sequence[np.ndarray]) -> bool:
    """Whether sweeps jump by other steps than their bandwidth. A piece may be shorter than one sweep."""
    beats = (_best_beat(normalised(piece[:_MOST_READ])) for piece in pieces[:4])
    beat, width = next((found for found in beats if found[0]), (None, 0.0))
    if not beat:
        return False
    rate, sweep = beat.chirp_rate, width / abs(beat.chirp_rate)
    frame, jumps, frames = int(np.clip(sweep / 10, 8, 256)), 0, 0
    unswept = phasors(-rate / 2 * np.arange(frame) ** 2)
    for piece in pieces:
        rows = piece[: len(piece) // frame * frame].reshape(-1, frame)[-_MOST_READ // frame :]
        tones = np.abs(fft.fft(rows * unswept, 4 * frame)).argmax(1) / (4 * frame)

        def steps(apart: int, tones: np.ndarray = tones) -> np.ndarray:
            return np.abs((tones[apart:] - tones[:-apart] - apart * frame * rate + 0.5) % 1 - 0.5) / width

        # A jump counts only between stretches that follow the sweep, which noise and turns do not.
        follows, across = steps(1) < 0.6 * frame / sweep, steps(2)[1:-1]
        is_jump = follows[:-3] & follows[3:] & (across > 0.1) & (across < 0.8)
        jumps, frames = jumps + len(runs_of(is_jump)), frames + len(rows)
    return jumps >= max(2, 0.1 * frames * frame / sweep)


def _best_beat(iq: np.ndarray) -> tuple[_Beat | None, float]:
    """At a lag of a fair part of one sweep, with the sweep's bandwidth."""
    iq = trimmed(iq)
    spectrum = spectrum_of(iq)
    low, high = spectrum.band(0.96)
    width = (high - low) / 0.96 if spectrum.density.max() > 4 * spectrum.noise else 1.0
    y, _ = spectrum.filtered(spectrum.excess / spectrum.density if width < 0.7 else np.ones(2), 1)
    lag, longest = 3, len(y) // (_FRAME + 1)
    while True:
        lag = min(lag, longest)
        rough = _beat(y[: max(4096, 16 * lag)], lag)
        if abs(rough.frequency) * _FRAME * lag >= _FEWEST_CYCLES:
            break
        if lag == longest:
            return None, width
        lag *= 2
    sweep = width / abs(rough.chirp_rate)
    fine = _beat(y, int(np.clip(sweep / 8 if 2 * sweep < len(y) else sweep / 4, lag, longest)))
    agrees = abs(abs(fine.chirp_rate / rough.chirp_rate) - 1) < 0.1
    least = _LEAST_PURITY * (1 if 2 * sweep < len(y) else 1.5) + 2 / (_FRAME * fine.lag)
    agrees &= fine.purity * len(y) > max(12 / width, 30)  # any few samples look like some tone
    return (fine if agrees and min(fine.purity, rough.purity) > least else None), width


def _beat(y: np.ndarray, lag: int) -> _Beat:
    # Powers add over frames, as the tone's phase jumps from one sweep to the next.
    products, length = y[lag:] * y[:-lag].conj(), _FRAME * lag
    starts = np.linspace(0, len(products) - length, -(-len(products) // length)).astype(int)
    frames = np.lib.stride_tricks.sliding_window_view(products, length)[starts]
    power = power_of(fft.fft(frames, fft.next_fast_len(_PADDING * length))).sum(0)
    peak = int(power.argmax())
    frequency = (vertex(power, peak) / len(power) + 0.5) % 1 - 0.5
    both = power[peak] + (power[-peak] if abs(frequency) * length > 1 else 0)  # a triangle sweeps both ways
    return _Beat(lag, frequency, float(both / (power.mean() * length + 1e-30)), power)
