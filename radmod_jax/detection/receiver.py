"""What a receiver adds to its samples: a DC offset, rounding, clipping and dropouts."""

from typing import NamedTuple

import numpy as np

from radmod_jax.detection.boxes import Box
from radmod_jax.detection.spans import Span, runs_of
from radmod_jax.detection.spectra import power_of

_FEWEST_LEVELS = 12  # fewer may be a clean signal's own
_FULL_SCALE_POWER = 0.05  # the least of a signal that clips
_SILENCE = 32  # samples that are all the same
_REACH = 3  # samples on each side that predict one


class Faults(NamedTuple):
    """Of one block. Powers are those of its samples over `scale`."""

    scale: float
    power: float
    dc: complex
    rounding: float
    clipped: np.ndarray  # the samples at full scale
    silences: list[Span]
    noise: float = 0.0

    def clipped_share(self, box: Box) -> float:
        """Of the samples in which a signal is on, if it is strong enough to be the cause."""
        return self._share_at_full_scale(box) if box.power >= _FULL_SCALE_POWER else 0.0

    def is_rectified(self, box: Box) -> bool:
        """Whether it is the offset that uneven clipping makes of a stronger signal."""
        is_offset = box.is_line and box.low < 0 < box.high and box.power < _FULL_SCALE_POWER
        return is_offset and self._share_at_full_scale(box) > 0.01

    def _share_at_full_scale(self, box: Box) -> float:
        return float(
            np.diff(np.searchsorted(self.clipped, box.spans)).sum() / max(np.diff(box.spans).sum(), 1)
        )

    def given_noise(self, noise: float) -> "Faults":
        """Samples that never had noise came from a simulator, whose zeros and flat tops are no faults."""
        is_received = noise > 1e-5 * self.power
        kept = self if is_received else self._replace(clipped=self.clipped[:0], silences=[])
        return kept._replace(noise=noise)


def inspected(samples: np.ndarray) -> tuple[np.ndarray, Faults]:
    """The samples with a peak near 1 and no DC offset, and their faults."""
    parts = np.ascontiguousarray(samples, np.complex64).view(np.float32)
    lowest, highest = float(parts.min()), float(parts.max())
    scale = 2.0 ** np.frexp(max(-lowest, highest))[1]
    iq = (parts * np.float32(1 / scale)).view(np.complex64)
    cells = iq[: len(iq) // _SILENCE * _SILENCE].reshape(-1, _SILENCE)
    is_silent = cells[:, 0] == cells[:, -1]
    # Lost transfers are zero bytes, which are the lowest code if samples are unsigned.
    lost = (cells[is_silent] == 0) | (cells[is_silent] == np.complex64(lowest / scale * (1 + 1j)))
    is_silent[is_silent] = lost.all(1)
    silences = [(first * _SILENCE, last * _SILENCE) for first, last in runs_of(is_silent) if last > first + 1]
    for start, stop in silences:
        around = iq[max(start - _SILENCE, 0) : stop + _SILENCE]
        around[around == iq[start]] = 0
    clipped = _clipped(iq)
    _unwrap(iq, clipped)
    dc = dc_offset(iq)
    cleaned = iq - np.complex64(dc)
    for start, stop in silences:
        near = slice(max(start - _SILENCE, 0), stop + _SILENCE)
        cleaned[near][iq[near] == 0] = 0
    power = float(power_of(cleaned[::7]).mean(dtype=float)) or float(power_of(cleaned).mean(dtype=float))
    return cleaned, Faults(scale, power, dc, quantisation_noise(iq), clipped, silences)


def _clipped(iq: np.ndarray) -> np.ndarray:
    """Clipping piles samples up at full scale, where noise would thin them out."""
    parts = iq.view(np.float32)
    glance = np.abs(parts[::3])
    rail, near = (np.count_nonzero(glance >= share * glance.max()) for share in (0.99, 0.7))
    if rail < 16 or rail == near or rail < 0.25 * near:
        return np.zeros(0, int)
    return np.flatnonzero((np.abs(parts) >= 0.99 * glance.max()).reshape(-1, 2).any(1))


def _unwrap(iq: np.ndarray, clipped: np.ndarray) -> None:
    """Some converters store their top code as the bottom one. The samples around tell which was meant."""
    places = clipped[(clipped >= _REACH) & (clipped < len(iq) - _REACH)]
    parts = iq.view(np.float32).reshape(-1, 2)
    rail = parts[places].min(initial=0)
    is_low = parts[places] == rail
    if not rail or (parts[places] == parts[places].max()).sum() > is_low.sum() / 4:
        return
    parts[places] *= ~is_low
    around = iq[places + np.delete(np.arange(-_REACH, _REACH + 1), _REACH)[:, None]]
    expected = (around.conj() @ iq[places]) @ around
    signs = np.sign(expected.view(np.float32).reshape(-1, 2))
    parts[places] += is_low * np.where(signs > 0, -rail, rail)


def dc_offset(iq: np.ndarray) -> complex:
    """The receiver's offset, as the quietest stretches show it. Zero if it is a carrier with sidebands."""
    size = int(np.clip(len(iq) // 16, min(len(iq), 64), 1024))
    chunks = iq[: len(iq) // size * size].reshape(-1, size)
    chunks = chunks[:: len(chunks) // 256 + 1]
    power = power_of(chunks).mean(-1)
    if not power.any():
        return 0
    quiet = chunks[(power > 0) & (power <= 1.3 * np.quantile(power[power > 0], 0.1))]
    means = quiet.mean(-1)
    dc = complex(means.mean())
    if len(means) < 8 or abs(dc) ** 2 * len(means) <= 10 * means.var():
        return 0  # what is left of a signal, not a steady offset
    swing = (quiet - dc) * (dc.conjugate() / abs(dc))
    along, across = swing.real.var(), swing.imag.var()
    return 0 if along > 2 * across and 1e-3 * abs(dc) ** 2 < along < 2 * abs(dc) ** 2 else dc


def quantisation_noise(iq: np.ndarray) -> float:
    """The least noise that rounding to the samples' grid amounts to, even where it makes them constant."""
    levels = np.unique(iq[:: len(iq) // 8192 + 1].real.astype(float))
    step = float(np.diff(levels).min()) if len(levels) >= _FEWEST_LEVELS else 0
    return step**2 / 2
