"""Follows signals from block to block, numbers their emitters, and gathers pulses into trains."""

from dataclasses import replace

import numpy as np

from radmod_jax.detection.boxes import LEAST_PACKET, Box, hull
from radmod_jax.detection.spans import Span

_MOST_EMITTERS = 256  # the latest ones, which a new signal is compared with
_BLUR = 4096  # samples, by which the longest frames misplace an edge
_MOST_SPANS = 2**16  # of one signal; a longer one is closed, so that memory stays bounded


class Tracker:
    """Holds only the signals that may go on, so its memory does not grow with the recording."""

    def __init__(self) -> None:
        self._open: list[Box] = []
        self._latest: dict[int, Box] = {}  # by emitter, oldest first
        self._emitters = 0

    def add(self, boxes: list[Box], start: int, dropouts: list[Span]) -> None:
        """The signals of the block that begins at `start`."""
        lost = np.array([(start, start), *dropouts])
        for box in sorted(boxes, key=lambda box: box.start):
            # Within a block, pauses have been judged already.
            earlier = (each for each in self._open if dropouts or each.start < start)
            if before := next((each for each in earlier if _goes_on(each, box, lost)), None):
                self._open.remove(before)
                box = replace(hull([before, box]), emitter=before.emitter)
            else:
                box = replace(box, emitter=self._emitter_of(box))
            self._open.append(box)
            self._latest.pop(box.emitter, None)
            self._latest[box.emitter] = box
            if len(self._latest) > _MOST_EMITTERS:
                del self._latest[next(iter(self._latest))]

    def close(self, now: int, patience: int, overdue: int) -> list[Box]:
        """The signals that are over, waiting `patience` at most, and all that began before `overdue`."""
        closed, waiting = [], []
        for emitter in {box.emitter for box in self._open}:
            *over, last = _series([box for box in self._open if box.emitter == emitter])
            spans = np.concatenate([box.spans for box in last])
            wait = 3 * np.ptp(spans[-2:, 0]) if len(spans) > 2 else 1000 * last[-1].duration
            goes_on = now - last[-1].stop < min(max(wait, _longest_pause(last[-1])), patience)
            if goes_on and last[0].start >= overdue and len(spans) < _MOST_SPANS:
                # A pulse that the block cuts short may yet belong to the run before it.
                waiting += (
                    over.pop() if over and now - last[0].start < patience and now - last[0].stop < 64 else []
                ) + last
            else:
                over.append(last)
            closed += [signal for series in over for signal in _signals(series)]
        self._open = waiting
        return sorted(closed, key=lambda box: box.start)

    def _emitter_of(self, box: Box) -> int:
        """That of the last signal like it on its channel, or of the one that it hops on from."""
        for other in reversed(self._latest.values()):
            pause = box.start - other.stop
            if pause < -0.1 * box.duration or not 1 / 10 < box.power / other.power < 10:
                continue
            is_hop = (
                pause < 0.5 * box.duration
                and max(_ratio(box.duration, other.duration), _ratio(box.width, other.width)) < 1.35
                and _ratio(box.power, other.power) < 2
            )
            if is_hop or _is_on_channel(box, other):
                return other.emitter
        self._emitters += 1
        return self._emitters


def _is_on_channel(box: Box, other: Box) -> bool:
    """The band of a coded pulse is measured loosely, but its length is not."""
    is_pulse = box.shortest_span * box.width < LEAST_PACKET
    is_same_pulse = is_pulse and _ratio(box.shortest_span, other.shortest_span) < 1.1
    return box.shared_band(other) > (0.1 if is_same_pulse else 0.4) * max(box.width, other.width)


def _ratio(one: float, other: float) -> float:
    return max(one / other, other / one)


def _longest_pause(box: Box) -> float:
    return max(box.longest_pause, 4 / box.width, 256)


def _goes_on(before: Box, box: Box, lost: np.ndarray) -> bool:
    """Whether only the end of a block, or a dropout, parts the two."""
    pause, shared = box.start - before.stop, box.shared_band(before) / min(box.width, before.width)
    is_sweep = shared > -0.05 and abs(pause) < 64 and _ratio(box.power, before.power) < 2
    if not (is_sweep or (shared > 0.5 and _ratio(box.width, before.width) < 8)):
        return False
    if pause > 0:
        pause -= int(np.diff(lost.clip(before.stop, box.start)).sum())
    at_a_seam = ((lost[:, 0] < box.start + _BLUR) & (lost[:, 1] > before.stop - _BLUR)).any()
    return bool(at_a_seam and -_BLUR < pause <= max(map(_longest_pause, (before, box))))


def _series(boxes: list[Box]) -> list[list[Box]]:
    """One emitter's signals, in runs that may each be a train."""
    runs: list[list[Box]] = []
    for box in sorted(boxes, key=lambda box: box.start):
        last = runs[-1] if runs else []
        spans = np.concatenate([each.spans[-3:] for each in last[-3:]] + [box.spans[:3]])
        if last and _is_on_channel(box, last[0]) and _is_regular(spans, 0):
            last.append(box)
        else:
            runs.append([box])
    return runs


def _signals(series: list[Box]) -> list[Box]:
    whole = hull(series)
    if len(whole.spans) < 3 or not _is_regular(whole.spans, 0.8):
        return series
    return [replace(whole, pulses=tuple((start, stop) for start, stop in whole.spans.tolist()))]


def _is_regular(spans: np.ndarray, filled: float) -> bool:
    """Whether they have one length and keep one beat, with that share of them right after the last."""
    lengths, intervals = np.diff(spans)[:, 0], np.diff(spans.mean(1))
    beats = intervals / max(np.quantile(intervals, 0.5, method="lower"), 1)
    is_alike = np.abs(lengths - np.median(lengths)) <= 0.2 * np.median(lengths) + 16
    on_beat = (np.abs(beats - beats.round()) < 0.05) & (beats < 3.5)
    return bool(is_alike.mean() > 0.9 and on_beat.mean() > 0.95 and np.mean(beats < 1.5) >= filled)
