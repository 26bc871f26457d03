"""What a receiver adds to its samples: a constant, which is a spike at zero frequency, and rounding."""

import numpy as np

from radmod_jax.detection.boxes import Box
from radmod_jax.detection.spectra import power_of

_FEWEST_LEVELS = 12  # fewer may be a clean signal's own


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


def is_dc_spike(box: Box) -> bool:
    """A line at zero, or the slow wander about it."""
    return box.is_line and box.low < 0 < box.high
