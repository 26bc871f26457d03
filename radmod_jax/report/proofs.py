"""The picture that bears out a signal's label."""

from collections.abc import Callable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter
from scipy import ndimage

from radmod_jax.detection.boxes import Samples
from radmod_jax.detection.cutting import baseband, decimation_for
from radmod_jax.detection.detection import Detection
from radmod_jax.measurement import LINEAR, symbols

_MOST_READ = 2**21  # samples of the recording
_SYMBOLS, _AUDIO_SYMBOLS = 3000, 60
_PULSES, _PULSE_POINTS = 14, 600


def proof_of(samples: Samples, signal: Detection) -> Callable[[Axes], None] | None:
    """What draws it. None for a signal whose amplitude and frequency already show all that is known."""
    label, rate, measures = signal.label, signal.symbols_per_sample, signal.measures
    if signal.to_dict().get("input") == "fm":
        return lambda axes: _audio(axes, signal, samples)
    if label == "OOK":
        period = sum(max(each[:2]) for each in (measures.pulse_widths, measures.gap_widths) if each)
        length = _PULSES * (period or (4 / rate if rate else 8 / signal.box.width))
        return lambda axes: _pulse_train(axes, signal, *_middle(samples, signal, length))
    if not rate:
        return None
    draw = _constellation if label.endswith(LINEAR) else _eye if label.endswith("FSK") else None
    draw = _prefix if measures.subcarrier_spacing else draw
    if draw is None:
        return None
    return lambda axes: draw(axes, signal, *_middle(samples, signal, _SYMBOLS / rate), rate)


def _middle(samples: Samples, signal: Detection, length: float) -> tuple[np.ndarray, int]:
    """A stretch of the signal with at least three samples a symbol, and its decimation."""
    box = signal.box
    if box.pulses and signal.label != "OOK":
        box = box.during(*(edge - box.start for edge in box.pulses[len(box.pulses) // 2]))
    length = min(length, _MOST_READ, box.duration)
    longest = length / _PULSE_POINTS if signal.label == "OOK" else 1 / 3 / (signal.symbols_per_sample or 1)
    step = max(1, int(min(decimation_for(box), max(longest, decimation_for(box) / 16))))
    return baseband(samples, box.during((box.duration - length) / 2, (box.duration + length) / 2), step), step


def _constellation(axes: Axes, signal: Detection, iq: np.ndarray, step: int, rate: float) -> None:
    if iq.any():
        points = symbols.constellation(iq, signal.label, rate * step, signal.roll_off)
        axes.plot(points.real, points.imag, ".", markersize=1.5 if len(points) > 500 else 3, alpha=0.6)
    axes.set(xlim=(-1.9, 1.9), ylim=(-1.9, 1.9), xticks=(), yticks=(), aspect="equal", title="constellation")


def _eye(axes: Axes, signal: Detection, iq: np.ndarray, step: int, rate: float) -> None:
    if iq.any():
        times, traces = symbols.eye(iq, rate * step)
        axes.plot(times, traces * (signal.sample_rate or 1) / step, "C0", lw=0.5, alpha=0.35)
    axes.set(title="eye of the frequency", xlabel="symbols", xlim=(-1, 1))
    if signal.sample_rate:
        axes.yaxis.set_major_formatter(EngFormatter("Hz"))


def _prefix(axes: Axes, signal: Detection, iq: np.ndarray, step: int, rate: float) -> None:
    if iq.any():
        spacing = (signal.measures.subcarrier_spacing or rate) * step
        times, match = symbols.prefix_rhythm(iq, rate * step, spacing)
        axes.plot(_timed(axes, signal, times * step), match, lw=0.8)
    axes.set(title="correlation with the prefix", ylim=(0, None))


def _audio(axes: Axes, signal: Detection, samples: Samples) -> None:
    """An FM demodulator's output is the frequency that was on the air."""
    rate = signal.symbols_per_sample
    length = min(round(_AUDIO_SYMBOLS / rate) if rate else _PULSE_POINTS, signal.box.duration)
    start = signal.start + (signal.box.duration - length) * 2 // 3  # past a preamble
    axes.plot(_timed(axes, signal, np.arange(length)), samples[start : start + length].real, lw=0.6)
    axes.set(title="demodulated audio", yticks=())


def _pulse_train(axes: Axes, signal: Detection, iq: np.ndarray, step: int) -> None:
    level = ndimage.uniform_filter1d(np.abs(iq), len(iq) // _PULSE_POINTS | 1)
    times = _timed(axes, signal, step * np.arange(len(iq)))
    axes.fill_between(times, level / (level.max() or 1), lw=0)
    axes.set(title="pulse train", ylim=(0, 1.05), yticks=())


def _timed(axes: Axes, signal: Detection, samples: np.ndarray) -> np.ndarray:
    if signal.sample_rate:
        axes.xaxis.set_major_formatter(EngFormatter("s"))
    else:
        axes.set_xlabel("samples")
    return samples / (signal.sample_rate or 1)
