"""The symbol alphabets of the communications sets, and drawing symbols from them."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array


def _levels(count: int) -> np.ndarray:
    """±1, ±3 and so on."""
    return np.arange(1 - count, count, 2) + 0j


def _ring(count: int) -> np.ndarray:
    return np.exp(2j * np.pi * np.arange(count) / count)


def _square(side: int) -> np.ndarray:
    return np.add.outer(_levels(side), 1j * _levels(side)).ravel()


def _cross(side: int) -> np.ndarray:
    points = _square(side)
    return points[np.minimum(np.abs(points.real), np.abs(points.imag)) < 2 * side // 3]  # without the corners


def _rings(counts: Sequence[int], radii: Sequence[float]) -> np.ndarray:
    rings = zip(counts, radii, strict=True)
    return np.concatenate([radius * _ring(count) * np.exp(1j * np.pi / count) for count, radius in rings])


def _of_unit_power(alphabets: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {name: points / np.sqrt(np.mean(np.abs(points) ** 2)) for name, points in alphabets.items()}


CONSTELLATIONS = _of_unit_power(
    {
        "BPSK": _levels(2),
        "QPSK": _square(2),
        "8PSK": _ring(8),
        "OQPSK": _square(2),
        "16QAM": _square(4),
        "32QAM": _cross(6),
        "64QAM": _square(8),
        "4PAM": _levels(4),
        "8PAM": _levels(8),
    }
)
"""The points of each linear modulation of the papers, with unit mean power."""

HIGHER_ORDERS = _of_unit_power(
    {
        "16PSK": _ring(16),
        "128QAM": _cross(12),
        "256QAM": _square(16),
        "16APSK": _rings((4, 12), (1, 2.7)),
        "32APSK": _rings((4, 12, 16), (1, 2.7, 4.8)),
    }
)

RADIOML_ONLY = _of_unit_power(
    {
        **{name: np.arange(count) + 0j for name, count in (("OOK", 2), ("4ASK", 4), ("8ASK", 8))},
        "32PSK": _ring(32),
        "64APSK": _rings((4, 12, 20, 28), (1, 2.4, 4.3, 7)),
        "128APSK": _rings((16, 16, 16, 16, 16, 48), (1, 1.715, 2.118, 2.681, 2.75, 3.819)),
    }
)

OBLONGS = _of_unit_power(
    {f"{2 * side**2}QAM": np.add.outer(_levels(2 * side), 1j * _levels(side)).ravel() for side in (4, 8)}
)
"""What some modems send in place of a cross."""

TONES = {f"{count}FSK": _levels(count) for count in (2, 4, 8)}
"""The tones of each FSK, as the odd integers ±1, ±3 and so on."""

_COLUMNS = 64  # every alphabet's size divides this, so repeating one leaves its symbols uniform


def draw_symbols(key: Array, names: Sequence[str], label: Array, count: int) -> Array:
    """`complex64[count]`: independent uniform symbols from the alphabet `names[label]`."""
    alphabets = CONSTELLATIONS | TONES
    table = np.stack([np.resize(alphabets[name], _COLUMNS) for name in names]).astype(np.complex64)
    return jnp.asarray(table)[label, jax.random.bits(key, (count,)) % _COLUMNS]
