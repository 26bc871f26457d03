"""A recording: one run of complex samples, read on demand, and what its file says about it."""

import bisect
import math
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from radmod_jax.errors import RadmodError, require
from radmod_jax.io import samples
from radmod_jax.io.guards import parsing
from radmod_jax.io.sigmf_marks import GIVEN_LABEL, could_be_cycles

ENDLESS = sys.maxsize
"""The length of a recording that is still arriving."""

_BLOCK = 1 << 20
_MOST_BITS = 120  # of a sample's magnitude; float32 overflows at 128


class Annotation(NamedTuple):
    """A marked stretch of a recording. `start` and `stop` index the recording."""

    start: int
    stop: int
    label: str | None
    fields: Mapping[str, Any]  # as stored, with the frequency edges if there are any

    @property
    def band(self) -> tuple[float, float] | None:
        """Its frequency edges in hertz, if it has both."""
        edges: list[Any] = [self.fields.get(f"core:freq_{side}_edge") for side in ("lower", "upper")]
        return (min(edges), max(edges)) if all(isinstance(edge, int | float) for edge in edges) else None


class Capture(NamedTuple):
    """The receiver's tuning from sample `start` on."""

    start: int
    centre_frequency: float | None
    follows_gap: bool = False  # samples are missing before it


@dataclass(frozen=True)
class Choices:
    """What the caller of `read` asked for."""

    format: str
    sample_rate: float | None = None
    variable: str | None = None
    channel: int | None = None
    real: bool = False
    verify: bool = False
    iq: bool = False  # two real channels are I and Q, whatever they look like
    records: str | None = None  # "rows" or "columns"

    def pick_channel(self, path: Path, count: int) -> int:
        """The chosen one of `count` channels, by default the first."""
        channel = self.channel or 0
        require(0 <= channel < count, f"{path}: no channel {channel}; pick one from 0 to {count - 1}")
        return channel


@dataclass(eq=False)
class Recording:
    """`recording[a:b]` reads those samples as complex64, and refuses NaN and infinite ones.

    A real signal is given in its analytic form. Samples of extreme scale, whose powers float32 could
    not hold, are all multiplied by `2**exponent`.
    """

    path: Path
    length: int
    decode: Callable[[int, int], np.ndarray] = field(repr=False)  # floating-point samples from start to stop
    sample_rate: float | None = None  # Hz
    centre_frequency: float | None = None  # Hz; None also if the captures differ in it
    is_real: bool = False
    channels: int = 1  # in the file, of which this is one
    captures: tuple[Capture, ...] = field(default=(), repr=False)
    annotations: tuple[Annotation, ...] = field(default=(), repr=False)
    exponent: int | None = field(default=None, init=False)  # settled by the first read that is not all zeros

    def __post_init__(self) -> None:
        require(self.length > 0, f"{self.path}: holds no samples; record or copy it again")
        if len(centres := {capture.centre_frequency for capture in self.captures}) == 1:
            self.centre_frequency = centres.pop()

    def __len__(self) -> int:
        return self.length

    def __array__(self, dtype: np.dtype | None = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[:], dtype)

    def __getitem__(self, index: int | slice) -> np.ndarray:
        chosen = range(self.length)[index]
        if isinstance(chosen, int):
            return self._span(chosen, chosen + 1)[0]
        if not chosen:
            return np.zeros(0, np.complex64)
        low, high = sorted((chosen[0], chosen[-1]))
        return self._span(low, high + 1)[:: chosen.step]

    def real(self, start: int, stop: int) -> np.ndarray:
        """Those samples' real parts as float32, without the work of a real signal's analytic form."""
        return self._checked(start, stop).real.astype(np.float32)

    def centre_at(self, sample: int) -> float | None:
        """The receiver's centre frequency at that sample."""
        begun = bisect.bisect_right(self.captures, sample, key=lambda capture: capture.start)
        return self.captures[max(begun - 1, 0)].centre_frequency if self.captures else self.centre_frequency

    def band_of(self, annotation: Annotation) -> tuple[float, float] | None:
        """Its edges as `relative_band` takes them. radmod may have written them before the rate was known."""
        band = annotation.band
        if not (band and self.sample_rate and GIVEN_LABEL in annotation.fields and could_be_cycles(band)):
            return band
        centre = self.centre_at(annotation.start) or 0
        return centre + band[0] * self.sample_rate, centre + band[1] * self.sample_rate

    def relative_band(self, band: tuple[float, float] | None, at: int = 0) -> tuple[float, float]:
        """In cycles a sample, from hertz on the air or from the centre. None is the whole recorded band.

        With no sample rate, `band` is in cycles a sample already.
        """
        rate, lowest = self.sample_rate or 1.0, 0.0 if self.is_real else -0.5
        if band is None:
            return lowest, 0.5
        for centre in ((self.centre_at(at) or 0) if self.sample_rate else 0, 0):
            low, high = ((edge - centre) / rate for edge in band)
            if low < min(high, 0.5) and high > lowest:
                return max(low, lowest), min(high, 0.5)
        unit = "Hz from its centre" if self.sample_rate else "cycles a sample (it has no sample rate)"
        raise RadmodError(
            f"{self.path}: the band {band[0]:g} to {band[1]:g} is outside it; "
            f"give one from {lowest * rate:g} to {rate / 2:g} {unit}"
        )

    def _span(self, start: int, stop: int) -> np.ndarray:
        span = np.empty(stop - start, np.complex64)
        for low in range(start, stop, _BLOCK):
            high = min(low + _BLOCK, stop)
            span[low - start : high - start] = self._block(low, high)
        return span

    def _block(self, start: int, stop: int) -> np.ndarray:
        if not self.is_real:
            return self._checked(start, stop)
        low, high = max(start - samples.HILBERT_REACH, 0), min(stop + samples.HILBERT_REACH, self.length)
        return samples.analytic(self._checked(low, high))[start - low : stop - low]

    def _checked(self, start: int, stop: int) -> np.ndarray:
        values = self._decoded(start, stop)
        peak = samples.peak(values)
        if not math.isfinite(peak):
            where = start + int(np.argmin(np.isfinite(values)))
            raise RadmodError(
                f"{self.path}: sample {where} is NaN or infinite; remove such samples, or check the format"
            )
        if peak == 0:
            return values
        if self.exponent is None:
            needs_scan = samples.exponent_for(peak) and self.length != ENDLESS
            self.exponent = samples.exponent_for(self._whole_peak() if needs_scan else peak)
        require(
            math.log2(peak) + self.exponent < _MOST_BITS,
            f"{self.path}: samples {start} to {stop} reach {peak:.3g}, too far above the rest for float32; "
            "remove such samples, or check the format",
        )
        return samples.scaled(values, self.exponent)

    def _whole_peak(self) -> float:
        blocks = (self._decoded(low, min(low + _BLOCK, self.length)) for low in range(0, self.length, _BLOCK))
        return max(samples.peak(block[np.isfinite(block)]) for block in blocks)

    def _decoded(self, start: int, stop: int) -> np.ndarray:
        with parsing(self.path, "samples"):
            values = self.decode(start, stop)
        require(
            len(values) == stop - start, f"{self.path}: the file ends before its samples do; copy it again"
        )
        return values
