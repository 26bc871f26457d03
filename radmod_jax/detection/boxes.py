"""Where a signal is. Times count samples, and frequencies are in cycles a sample."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from radmod_jax.detection.spans import Span


class Samples(Protocol):
    """A complex array, or anything that is sliced like one."""

    def __len__(self) -> int: ...

    def __getitem__(self, index: slice, /) -> np.ndarray: ...


_LEAST_PACKET = 100  # time-bandwidth product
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
    is_featureless: bool = False  # only its spectrum tells it from noise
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
        if (self.pulse_width or 0) * self.width < _LEAST_PACKET:
            return []
        return [replace(self, start=start, stop=stop, pulses=()) for start, stop in self.pulses]

    def shared_time(self, other: "Box") -> int:
        """Negative for the gap between them."""
        return min(self.stop, other.stop) - max(self.start, other.start)

    def shared_band(self, other: "Box") -> float:
        """Negative for the gap between them."""
        return min(self.high, other.high) - max(self.low, other.low)

    def during(self, start: float, stop: float) -> "Box":
        """The part of it between those times, counted from its own start."""
        return replace(self, start=self.start + round(start), stop=min(self.start + round(stop), self.stop))

    def shifted(self, samples: int) -> "Box":
        return replace(self, start=self.start + samples, stop=self.stop + samples)


class BoxIndex:
    """Looks boxes up by time."""

    def __init__(self, boxes: Sequence[Box]) -> None:
        self._boxes = list(boxes)
        self._starts, self._stops = np.array([[box.start for box in boxes], [box.stop for box in boxes]])

    def add(self, boxes: Sequence[Box]) -> None:
        self._boxes += boxes
        self._starts = np.append(self._starts, [box.start for box in boxes])
        self._stops = np.append(self._stops, [box.stop for box in boxes])

    def during(self, box: Box, slack: float = 0) -> list[Box]:
        chosen = np.flatnonzero((self._starts < box.stop + slack) & (self._stops > box.start - slack))
        return [self._boxes[index] for index in chosen.tolist()]


def hull(parts: Sequence[Box]) -> Box:
    """One signal made of `parts`, which may follow each other or lie side by side."""
    time_on = end = 0
    for part in sorted(parts, key=lambda part: part.start):
        time_on += max(0, part.stop - max(part.start, end))
        end = max(end, part.stop)
    main = max(parts, key=lambda part: part.energy)
    low, high = min(part.low for part in parts), max(part.high for part in parts)
    neighbours = dict.fromkeys(band for part in (main, *parts) for band in part.neighbours)
    return replace(
        main,
        neighbours=tuple(neighbours)[:_MOST_NEIGHBOURS],
        start=min(part.start for part in parts),
        stop=end,
        low=low,
        high=high,
        power=sum(part.energy for part in parts) / time_on,
        is_line=main.is_line and high - low < 2 * main.width,
        is_featureless=all(part.is_featureless for part in parts),
    )
