"""Equalises dense QAM onto its grid. The constant modulus rule leaves too much echo for that."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from radmod_jax.detection.spectra import power_of

_SPANS = ((2, 2), (4, 12), (8, 28))  # half symbols before and after; echoes come late
_BLUR = 0.06  # of a symbol's radius, by noise and by what is left of an echo


class Grid(NamedTuple):
    """Points on the odd integers."""

    reach: tuple[int, int]  # along I and along Q
    corner: int  # of the lesser of the two, which a cross limits

    @property
    def quadrant(self) -> np.ndarray:
        i, q = (each.ravel() for each in np.meshgrid(*(np.arange(1, reach + 1, 2) for reach in self.reach)))
        return (i + 1j * q)[np.minimum(i, q) <= self.corner]

    @property
    def radius(self) -> float:
        return float(np.sqrt(power_of(self.quadrant).mean()))

    @property
    def symmetry(self) -> int:
        return 4 if self.reach[0] == self.reach[1] else 2

    def raised(self, symbols: np.ndarray) -> np.ndarray:
        """Their phases times its symmetry, weighted by what each radius tells of the carrier."""
        points, radii = self.quadrant / self.radius, np.linspace(0, 1.8, 73)
        nearness = np.exp(-((radii[:, None] - np.abs(points)) ** 2) / (2 * _BLUR**2))
        weights = nearness @ np.cos(self.symmetry * np.angle(points)) / nearness.sum(1)
        return np.exp(1j * self.symmetry * np.angle(symbols)) * np.interp(np.abs(symbols), radii, weights)


GRIDS = {
    "32QAM": (Grid((5, 5), 3), Grid((7, 3), 3)),
    "64QAM": (Grid((7, 7), 7),),
    "128QAM": (Grid((11, 11), 7), Grid((15, 7), 7)),
    "256QAM": (Grid((15, 15), 15),),
}


class Fit(NamedTuple):
    symbols: np.ndarray  # of unit power
    comb: float  # 1 if they lie on the grid, and 0 if they are spread evenly
    chance: float  # what fitting the taps can make of symbols with no grid

    @property
    def margin(self) -> float:
        """Positive if the grid shows."""
        return self.comb - self.chance


def fitted(halves: np.ndarray, symbols: np.ndarray, grid: Grid) -> Fit:
    """From two samples a symbol without their carrier, and the upright symbols of a blind equaliser."""
    fits = []
    for before, after in _SPANS:
        fits.append(fit := _steered(_basis(halves, before, after), symbols, grid))
        if fit.margin > 0.4:
            break
    return max(fits, key=lambda fit: fit.margin)


def _basis(halves: np.ndarray, before: int, after: int) -> np.ndarray:
    """Orthonormal columns that span the taps, and slow changes of gain, phase and timing."""
    rows = sliding_window_view(np.pad(halves, (after, before)), before + after + 1)[::2]
    time = np.linspace(-1, 1, len(rows))[:, None]
    slope = rows[:, after + 1, None] - rows[:, after - 1, None]
    columns = np.hstack([rows, rows[:, after, None] * time ** np.arange(1, 3), slope * time])
    strengths, directions = np.linalg.eigh(columns.conj().T @ columns)
    kept = strengths > 1e-4 * strengths.max()
    return (columns @ (directions[:, kept] / np.sqrt(strengths[kept]))).astype(np.complex64)


def _steered(basis: np.ndarray, symbols: np.ndarray, grid: Grid) -> Fit:
    radius = grid.radius

    def projected(pairs: np.ndarray) -> np.ndarray:
        points = basis @ (pairs.astype(np.float32).view(np.complex64).ravel().conj() @ basis).conj()
        return (points * (radius / np.sqrt(power_of(points).mean()))).view(np.float32).reshape(-1, 2)

    def limits(pairs: np.ndarray) -> np.ndarray:
        return np.where(np.abs(pairs) < np.abs(pairs[:, ::-1]), grid.corner, grid.reach)

    pairs = projected(np.stack([symbols.real, symbols.imag], 1))
    # The outline's sharp edge steers the taps until decisions are mostly right.
    for inset in np.linspace(1, 0, 10):
        beyond = np.sign(pairs) * np.maximum(np.abs(pairs) - limits(pairs) + inset, 0)
        pairs = projected(pairs - 0.8 * beyond / max(np.count_nonzero(beyond) / beyond.size, 0.02))
    for _ in range(24):
        nearest = np.sign(pairs) * np.minimum(2 * np.floor(np.abs(pairs) / 2) + 1, limits(pairs))
        pairs = projected(pairs + 1.6 * (nearest - pairs))
    comb = -np.mean(np.cos(np.pi * pairs))
    return Fit(pairs @ [1, 1j] / radius, float(comb), 1.25 * (basis.shape[1] / len(pairs)) ** 0.5)
