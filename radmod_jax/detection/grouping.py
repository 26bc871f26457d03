"""Gathers boxes into signals: one box for each, one signal for its symbols, and one train for its pulses."""

import math
from dataclasses import replace

import numpy as np

from radmod_jax.detection.boxes import Box, BoxIndex, hull

_PLAIN = 9  # time-bandwidth product of an unmodulated pulse, at most
_SMALL = 60  # and of a few keyed symbols
_LARGEST_PULSE = 30_000
_LONGEST_PAUSE = 10  # in keying, as a multiple of the longest pulse
_FEWEST_PULSES = 3


def without_duplicates(boxes: list[Box]) -> list[Box]:
    """Of the boxes that show one signal, keeps the one that holds the most of it the most tightly."""
    index, kept = BoxIndex(boxes), set()
    for box in sorted(boxes, key=lambda box: -box.energy * box.area**-0.05):
        if not any(id(other) in kept and _repeats(box, other) for other in index.during(box)):
            kept.add(id(box))
    return [box for box in boxes if id(box) in kept]


def _repeats(box: Box, better: Box) -> bool:
    """Whether `box` shows only the signal that `better` does."""
    shared = box.shared_time(better) * box.shared_band(better)
    if shared > 0.3 * box.area and box.energy < 0.02 * better.energy and box.density < better.density / 4:
        return True
    if shared > 0.5 * box.area:
        # A narrow signal may stand on a wide one, which it then has for its noise.
        is_slice = 0.5 < box.power / better.power < 2  # of a sweep
        stands_out = (box.density > 8 * better.density and not is_slice) or box.noise > 0.5 * better.density
        return not (
            stands_out
            and better.width > max(0.1, 1.5 * box.width)
            and box.shared_time(better) < 0.8 * better.duration
        )
    return shared > 0.5 * better.area and box.density < 8 * better.density < 64 * box.density


class Chain:
    """Boxes that follow each other as parts of one transmission."""

    def __init__(self, first: Box) -> None:
        self.parts = [first]
        self.start, self.stop = first.start, first.stop
        self.longest = first.duration if first.area < _SMALL else 0

    @property
    def horizon(self) -> float:
        """Nothing that starts later can belong to it."""
        return self.stop + max(_LONGEST_PAUSE * self.longest, 32 / self.parts[-1].width)

    def is_within_reach(self, box: Box) -> bool:
        """A long pulse reaches back further than a short one reaches forward."""
        return box.start <= self.horizon + _LONGEST_PAUSE * box.duration

    def take(self, box: Box) -> bool:
        """Adds `box` if it goes on from here."""
        last = self.parts[-1]
        if _goes_on(last, box):
            # Cut by a block's edge or by a fade. The longer part knows the band better.
            main = max(last, box, key=lambda part: part.duration)
            whole = hull([last, box])
            if (
                last.shared_band(box) > 0.7 * max(last.width, box.width)
                or main.duration > 0.9 * whole.duration
            ):
                whole = replace(whole, low=main.low, high=main.high)
            self.parts[-1] = whole
        elif _is_next_symbol(last, box, self.longest):
            self.parts.append(box)
            self.longest = max(self.longest, box.duration if box.area < _SMALL else 0)
        else:
            return False
        self.stop = max(self.stop, box.stop)
        return True

    def signals(self) -> list[Box]:
        """One keyed signal, unless its parts are a radar's pulses."""
        if len(self.parts) == 1:
            return self.parts
        whole, durations = hull(self.parts), np.array([part.duration for part in self.parts])
        low, high = _usual_band(self.parts)
        in_one_band = np.mean([part.low < (low + high) / 2 < part.high for part in self.parts]) > 0.8
        duty = durations.sum() / whole.duration
        alike = np.mean(np.abs(durations / np.median(durations) - 1) < 0.2) > 0.8
        is_plain = np.median([part.area for part in self.parts]) < _PLAIN
        intervals = np.diff([part.start + part.stop for part in self.parts])
        is_even = np.mean(np.abs(intervals - np.median(intervals)) < 0.05 * abs(np.median(intervals))) > 0.9
        if not in_one_band:  # tones leave no pauses
            return [replace(whole, is_line=False)] if duty > 0.5 else self.parts
        if alike and (duty < 0.4 and is_even if is_plain else duty < 0.8):
            return self.parts
        return [replace(whole, low=low, high=high, is_line=False)]


def _usual_band(boxes: list[Box]) -> tuple[float, float]:
    lows, highs = [box.low for box in boxes], [box.high for box in boxes]
    return float(np.quantile(lows, 0.4)), float(np.quantile(highs, 0.6))


def _goes_on(last: Box, box: Box) -> bool:
    """Whether `box` is the same signal, in the same band and with no true pause between."""
    narrower, wider = sorted((last.width, box.width))
    gap = box.start - last.stop
    is_weak = max(last.density, box.density) < 16 * last.noise
    is_stub = min(last.area, box.area) < 4 * _SMALL
    # A drifting line or a slow sweep is cut into bands that only touch.
    drifts = gap == 0 and last.shared_band(box) > -0.1 * narrower
    return (
        gap <= (max(32 / wider, 0.2 * min(last.duration, box.duration)) if is_weak else 1 / wider)
        and (drifts or last.shared_band(box) > 0.5 * narrower)
        and (wider < 4 * narrower or (is_stub and gap >= 0))
        and 0.1 < box.power / last.power < 10
        and last.is_featureless == box.is_featureless
    )


def _is_next_symbol(last: Box, box: Box, longest: int) -> bool:
    """Whether `box` is the next mark of on-off keying, or the next tone of slow FSK."""
    small = sum(part.area < _SMALL for part in (last, box))
    if not small or not 0.2 < box.power / last.power < 5:
        return False
    gap, wider = box.start - last.stop, max(last.width, box.width)
    if abs(last.centre - box.centre) < wider / 2:
        return gap <= (_LONGEST_PAUSE * max(longest, box.duration) if small == 2 else 20 / wider)
    hops = abs(gap) < 0.5 * min(last.duration, box.duration) and abs(last.centre - box.centre) < 40 * wider
    return hops and (max(last.area, box.area) < _PLAIN or (small == 2 and abs(gap) < 2 / wider))


def rejoined(signals: list[Box]) -> list[Box]:
    """Joins what several chains made of one signal."""
    joined: list[Box] = []
    for signal in sorted(signals, key=lambda box: box.start):
        for place in range(max(0, len(joined) - 8), len(joined)):
            if signal.start < joined[place].stop and _goes_on(joined[place], signal):
                joined[place] = hull([joined[place], signal])
                break
        else:
            joined.append(signal)
    return without_duplicates(joined)


class Series:
    """Signals that look the same, which are one train if they keep time.

    Args:
      patience: the samples that a lone pulse waits for the next. With None, until its block ends.
    """

    def __init__(self, first: Box, patience: int | None) -> None:
        self.parts = [first]
        self.start = first.start
        self._patience = patience

    @property
    def deadline(self) -> float:
        """When to stop waiting for the next pulse, which may be complete and yet still held in a chain."""
        if len(self.parts) < _FEWEST_PULSES:
            return self._horizon(self._patience or 0)
        return self._horizon(0) + (_LONGEST_PAUSE + 2) * self.parts[-1].duration

    def _horizon(self, patience: float) -> float:
        """The next pulse starts before this."""
        last = self.parts[-1]
        if last.area > _LARGEST_PULSE:
            return last.stop
        if len(self.parts) < _FEWEST_PULSES:
            return last.stop + patience
        return last.stop + 4 * (last.start - self.start) / (len(self.parts) - 1)

    def take(self, box: Box) -> bool:
        """Adds `box` if it comes in time and looks like the latest pulses."""
        fits = self.parts[-1].stop <= box.start < self._horizon(self._patience or math.inf) and any(
            abs(box.duration - part.duration) < 0.25 * part.duration + 4
            and part.shared_band(box) > (0.35 if part.area < _SMALL else 0.7) * max(part.width, box.width)
            for part in self.parts[-4:]
        )
        if fits:
            self.parts.append(box)
        return fits

    def signals(self) -> list[Box]:
        """One train, if the pulses come on a beat or at staggered intervals."""
        if len(self.parts) < _FEWEST_PULSES:
            return self.parts
        intervals = np.diff([part.start + part.stop for part in self.parts])
        periods = intervals / np.quantile(intervals, 0.5, method="lower")
        keeps_time = (
            np.mean((np.abs(periods - np.round(periods)) < 0.05) & (periods > 0.5) & (periods < 4.5)) > 0.7
        )
        is_staggered = len(intervals) >= 4 and np.mean(np.abs(periods - 1) < 0.4) > 0.8
        if not (keeps_time or is_staggered):
            return self.parts
        low, high = _usual_band(self.parts)
        pulses = tuple((part.start, part.stop) for part in self.parts)
        return [replace(hull(self.parts), low=low, high=high, pulses=pulses)]
