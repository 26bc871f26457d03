"""What a model stores of its input, and the windows and pooling that follow from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from radmod_jax.data.source import Intake
from radmod_jax.detection import Samples
from radmod_jax.dsp.time_compression import compress_time, sweeps
from radmod_jax.errors import require
from radmod_jax.inference.inputs import length_fault
from radmod_jax.models.base import Transform

ANY_LENGTH = (32, 2**20)
"""The shortest and longest signal for a transform that adapts to the length."""

Pieces = Sequence[Samples]
"""One signal, as one or more complex pieces of any length."""

_MOST_READ = 1024  # windows of one piece


@dataclass(frozen=True)
class InputContract:
    """The `input` of `model.json`, which `docs/classify.md` describes."""

    intake: Intake
    samples: int  # the padded length, which doubles for longer signals
    lengths: tuple[int, int]
    band: tuple[float, float]
    window: int | None
    least_cut_out: int
    time_compression: int
    most_windows: int
    weighting: Literal["amplitude", "power"]
    sharpening: float

    def __post_init__(self) -> None:
        require(1 <= self.lengths[0] <= self.samples <= self.lengths[1], "samples must lie within lengths")
        require(min(self.window or 1, self.most_windows) >= 1, "window and most_windows must be positive")

    @classmethod
    def of(
        cls,
        transform: Transform,
        intake: Intake,
        seen: tuple[int, int],
        samples: int,
        window: int | None = None,
    ) -> Self:
        """For a model that learns from examples of those lengths, padded to `samples`.

        Args:
          window: what `examples_of` was given.
        """
        intake = "frames" if intake == "whole" and seen[0] == samples else intake
        shortest, longest = ANY_LENGTH if transform.any_length else (seen[0], samples)
        cut = intake == "cut-outs"
        return cls(
            intake,
            samples,
            lengths=(min(shortest, samples), max(longest, samples)),
            band=transform.covered_band(),
            window=seen[1] if cut or intake == "frames" else None,
            least_cut_out=window if window and cut else 1,
            time_compression=transform.time_compression,
            most_windows=16 if cut else _MOST_READ,
            weighting="amplitude" if cut else "power",
            sharpening=1.5 if cut else 1.0,
        )

    @property
    def scans(self) -> bool:
        """Whether the detector picks its signals. They may then be anything, so the model may abstain."""
        return self.intake == "cut-outs"

    def for_export(self) -> dict[str, object]:
        return {"band": self.band, "pulsed": self.intake == "pulses", "cut_out": self.scans}

    def windows(self, pieces: Pieces) -> list[np.ndarray]:
        """The stretches of one signal that the network is shown. Unless it `scans`, it must get some."""
        windows = []
        for piece in pieces:
            length, size = len(piece), min(len(piece), self.window or len(piece))
            if fault := length_fault(size, self.lengths):
                require(self.scans, fault)
            elif length == size:
                windows.append(piece[:])
            elif self.scans and self.time_compression and sweeps(piece, length):
                windows.append(compress_time(piece, length, size))
            else:
                starts = np.linspace(0, length - size, min(-(-length // size), _MOST_READ)).astype(int)
                windows += [piece[start : start + size] for start in starts.tolist()]
        windows = [window for window in windows if window.any()]
        require(windows or self.scans, "is all zeros")
        if len(windows) <= self.most_windows:
            return windows
        return [windows[round(place)] for place in np.linspace(0, len(windows) - 1, self.most_windows)]

    def shortened(self, iq: np.ndarray) -> np.ndarray:
        """What a transform with `time_compression` keeps. Taking it here spares a program for each length."""
        if sweeps(iq, len(iq)):
            return compress_time(iq, len(iq), self.time_compression)
        return iq[(len(iq) - self.time_compression) // 2 :][: self.time_compression]

    def pooled(self, probabilities: np.ndarray, windows: list[np.ndarray], idle: np.ndarray) -> np.ndarray:
        """One probability for each class, from each window's. Weak and short windows count for less.

        Args:
          idle: the classes that the pauses of a cut-out look like. Such a window counts a quarter.
        """
        if len(windows) == 1:
            return probabilities[0]
        weights = self._weights(windows)
        weights *= 1 - 0.75 * self.scans * probabilities[:, idle].sum(-1)
        weights /= weights.sum()
        # Windows of one signal share their faults, so many count as little more than one.
        sharpened = (weights @ probabilities) ** min((weights**2).sum() ** -0.25, self.sharpening)
        return sharpened / sharpened.sum()

    def median(self, values: np.ndarray, windows: list[np.ndarray]) -> float:
        """Of one value for each window. Weak and short windows count for less."""
        if len(windows) == 1:
            return float(values[0])
        order = np.argsort(values)
        running = np.cumsum(self._weights(windows)[order])
        return float(values[order[np.searchsorted(running, running[-1] / 2)]])

    def _weights(self, windows: list[np.ndarray]) -> np.ndarray:
        norms = np.array([np.linalg.norm(window.astype(complex)) for window in windows])
        return norms**2 if self.weighting == "power" else norms
