"""Where a signal is. Times count samples, and frequencies are in cycles a sample."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np

from radmod_jax.detection.settings import THRESHOLDS
from radmod_jax.detection.spans import Span, union


class Samples(Protocol):
    """A complex array, or anything that is sliced like one."""

    def __len__(self) -> int: ...

    def __getitem__(self, index: slice, /) -> np.ndarray: ...


@dataclass(frozen=True)
class Stretch:
    """Part of a recording, read only where it is sliced."""

    samples: Samples
    start: int
    stop: int

    def __len__(self) -> int:
        return self.stop - self.start

    def __getitem__(self, index: slice, /) -> np.ndarray:
        start, stop, _ = index.indices(len(self))
        return self.samples[self.start + start : self.start + stop]


LEAST_PACKET = 100  # time-bandwidth product
_MOST_NEIGHBOURS = 64  # of all of a signal's parts together


@dataclass(frozen=True)
class Box:
    """One signal. `high` passes 0.5 if the band wraps around."""

    start: int
    stop: int
    low: float = -0.5
    high: float = 0.5
    power: float = 0.0  # of the signal alone, while it is on
    noise: float = 0.0  # power for each unit of frequency; 0 if no noise can be seen
    dc: complex = 0  # the receiver's offset
    is_line: bool = False  # too narrow for its band to be resolved
    is_overshadowed: bool = False  # by one that overloads the receiver, and so may have made or keyed it
    spans: np.ndarray = field(default_factory=lambda: np.zeros((0, 2), int), compare=False, repr=False)  # on
    emitter: int = 0  # shared by the transmissions that look like one transmitter's
    pulses: tuple[Span, ...] = ()  # if it is a train of them
    neighbours: tuple[tuple[float, float], ...] = ()  # the bands of other signals on the air with it

    @property
    def duration(self) -> int:
        return self.stop - self.start

    @property
    def width(self) -> float:
        return self.high - self.low

    @property
    def centre(self) -> float:
        return (self.low + self.high) / 2

    @property
    def wrapped_centre(self) -> float:
        """From -0.5 to 0.5, even if the band wraps around."""
        return (self.centre + 0.5) % 1 - 0.5

    @property
    def area(self) -> float:
        """The time-bandwidth product, which counts the independent samples."""
        return self.duration * self.width

    @property
    def energy(self) -> float:
        return self.power * self.duration

    @property
    def density(self) -> float:
        return self.power / self.width

    @property
    def snr_db(self) -> float | None:
        """Within its own band."""
        return float(10 * np.log10(self.density / self.noise)) if self.noise > 0 and self.power > 0 else None

    @property
    def evidence(self) -> float:
        """The log likelihood ratio of its level to the noise's, in nats."""
        ratio = self.density / self.noise
        return float(max(self.duty * self.area, 1) * (ratio - np.log1p(ratio)))

    @property
    def duty(self) -> float:
        """The share of its time that it is on."""
        return float(np.diff(self.spans).sum()) / max(self.duration, 1) if len(self.spans) else 1.0

    @property
    def shortest_span(self) -> int:
        """The length of a keyed signal's shorter pulses, whatever a few clicks among them last."""
        return max(int(np.sort(np.diff(self.spans)[:, 0])[len(self.spans) // 4]), 1)

    @property
    def longest_pause(self) -> float:
        """That its keying may have, or 0 if it is not keyed."""
        is_keyed = len(self.spans) > 3 and self.shortest_span * self.width < THRESHOLDS.pulse_area
        return THRESHOLDS.longest_pause * self.shortest_span if is_keyed else 0

    @property
    def pulse_width(self) -> float | None:
        return float(np.median([stop - start for start, stop in self.pulses])) if self.pulses else None

    @property
    def repetition_interval(self) -> float | None:
        """The mean time from one pulse to the next. Missing pulses do not lengthen it."""
        if len(self.pulses) < 2:
            return None
        intervals = np.diff(np.mean(self.pulses, -1))
        periods = np.maximum(1, np.round(intervals / np.quantile(intervals, 0.5, method="lower")))
        return float(intervals.sum() / periods.sum())

    @property
    def packets(self) -> "list[Box]":
        """The bursts of a train, if each is long enough to be a packet and not just a pulse."""
        if (self.pulse_width or 0) * self.width < LEAST_PACKET:
            return []
        return [
            replace(self, start=start, stop=stop, pulses=(), spans=np.array([[start, stop]]))
            for start, stop in self.pulses
        ]

    def shared_time(self, other: "Box") -> int:
        """Negative for the gap between them."""
        return min(self.stop, other.stop) - max(self.start, other.start)

    def shared_band(self, other: "Box") -> float:
        """Negative for the gap between them."""
        return min(self.high, other.high) - max(self.low, other.low)

    def during(self, start: float, stop: float) -> "Box":
        """The part of it between those times, counted from its own start."""
        return replace(self, start=self.start + round(start), stop=min(self.start + round(stop), self.stop))

    def since(self, start: int) -> "Box":
        spans = np.maximum(self.spans[self.spans[:, 1] > start], start)
        return (
            self
            if start <= self.start or not len(spans)
            else replace(self, start=int(spans[0, 0]), spans=spans)
        )

    def shifted(self, samples: int) -> "Box":
        return replace(self, start=self.start + samples, stop=self.stop + samples, spans=self.spans + samples)


def hull(parts: Sequence[Box]) -> Box:
    """One signal made of `parts`, which may follow each other or lie side by side."""
    energies = [part.power * np.diff(part.spans).sum() for part in parts]
    main, spans = parts[int(np.argmax(energies))], union(np.concatenate([part.spans for part in parts]))
    low, high = min(part.low for part in parts), max(part.high for part in parts)
    neighbours = dict.fromkeys(band for part in (main, *parts) for band in part.neighbours)
    return replace(
        main,
        neighbours=tuple(neighbours)[:_MOST_NEIGHBOURS],
        start=min(part.start for part in parts),
        stop=max(part.stop for part in parts),
        low=low,
        high=high,
        power=float(sum(energies) / max(np.diff(spans).sum(), 1)),
        is_line=main.is_line and high - low < 2 * main.width,
        spans=spans,
    )
