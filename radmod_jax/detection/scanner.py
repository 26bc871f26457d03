"""Finds the signals in a recording, block by block, and follows them from one block into the next."""

import itertools
import math
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from radmod_jax.detection.association import associate, with_faint_sidebands
from radmod_jax.detection.block import signals_in
from radmod_jax.detection.boxes import Box, BoxIndex, Samples
from radmod_jax.detection.grouping import Chain, Series, rejoined, without_duplicates

BLOCK = 2**21
THRESHOLD_DB = 0.0
FEWEST_SAMPLES = 32
_PATIENCE = 2 * BLOCK  # samples that a lone pulse waits for the next
_LIVE_BLOCKS = 4  # after which a live signal is reported, though it goes on
_THREADS = 2
_MOST_NEIGHBOURS = 16
_MOST_SERIES = 64  # the latest ones, which a new pulse is compared with


def _block_ends(length: int, breaks: Iterable[int] = ()) -> list[int]:
    """The ends of even blocks, none of which crosses a break."""
    edges = sorted({0, length, *(place for place in breaks if 0 < place < length)})
    return [
        int(end)
        for start, stop in itertools.pairwise(edges)
        for end in np.linspace(start, stop, math.ceil((stop - start) / BLOCK) + 1)[1:].round()
    ]


class Scanner:
    """Holds only the signals that may go on, so its memory does not grow with the recording.

    Args:
      live: reports each signal within a few blocks, and reads no samples older than those.
    """

    def __init__(self, samples: Samples, threshold_db: float = THRESHOLD_DB, live: bool = False) -> None:
        self._samples, self._least_snr, self._live = samples, 10 ** (threshold_db / 10), live
        self._patience = None if live else _PATIENCE
        self._chains: list[Chain] = []
        self._series: list[Series] = []

    def scan(self, ends: Iterable[int] | None = None, breaks: Collection[int] = ()) -> Iterator[list[Box]]:
        """Yields the signals that each block brings to an end.

        Args:
          ends: where each block stops. By default they are even.
          breaks: samples that no signal crosses, as where the receiver was retuned.
        """
        starts = deque([0], _LIVE_BLOCKS)
        for end, boxes in self._searched(_block_ends(len(self._samples), breaks) if ends is None else ends):
            self._chain(boxes)
            overdue = starts[1] if self._live and len(starts) == _LIVE_BLOCKS else 0
            yield self._close(end, end if end in breaks else overdue)
            starts.append(end)
        yield self._close(starts[-1], starts[-1])

    def _searched(self, ends: Iterable[int]) -> Iterator[tuple[int, list[Box]]]:
        """Each block's end and boxes. Threads search a file's next blocks meanwhile."""
        pending: deque[tuple[int, Future[list[Box]]]] = deque()
        with ThreadPoolExecutor(_THREADS) as pool:
            for start, end in itertools.pairwise(itertools.chain([0], ends)):
                pending.append((end, pool.submit(self._found, self._samples[start:end], start)))
                if self._live or len(pending) > _THREADS:
                    end, search = pending.popleft()
                    yield end, search.result()
            yield from ((end, search.result()) for end, search in pending)

    def _found(self, iq: np.ndarray, start: int) -> list[Box]:
        if len(iq) < FEWEST_SAMPLES:
            return []
        boxes = associate(iq, without_duplicates(signals_in(iq, self._least_snr)))
        boxes = with_faint_sidebands(iq, without_duplicates(boxes))
        return [box.shifted(start) for box in _with_neighbours(boxes)]

    def _chain(self, boxes: list[Box]) -> None:
        active, done = self._chains, []
        for box in sorted(boxes, key=lambda box: box.start):
            done += [chain for chain in active if not chain.is_within_reach(box)]
            active = [chain for chain in active if chain.is_within_reach(box)]
            if not any(chain.take(box) for chain in reversed(active)):
                active.append(Chain(box))
        self._chains = done + active

    def _close(self, now: int, overdue: int) -> list[Box]:
        """The signals that cannot go on after `now`, and all that began before `overdue`."""
        ended = [chain for chain in self._chains if chain.horizon < now or chain.start < overdue]
        self._chains = [chain for chain in self._chains if chain.horizon >= now and chain.start >= overdue]
        signals = rejoined([signal for chain in ended for signal in chain.signals()])
        for signal in sorted(signals, key=lambda box: box.start):
            longest_first = sorted(self._series[-_MOST_SERIES:], key=lambda series: -len(series.parts))
            if not any(series.take(signal) for series in longest_first):
                self._series.append(Series(signal, self._patience))
        waiting: list[Series] = []
        over: list[Series] = []
        for series in self._series:
            (over if series.deadline <= now or series.start < overdue else waiting).append(series)
        self._series = waiting
        return _without_strays([signal for series in over for signal in series.signals()])


def transmissions(samples: Samples) -> list[Box]:
    """All that a scan finds, with packets one by one."""
    return [each for boxes in Scanner(samples).scan() for box in boxes for each in box.packets or [box]]


def _with_neighbours(boxes: list[Box]) -> list[Box]:
    index, placed = BoxIndex(boxes), []
    for box in boxes:
        beside = [other for other in index.during(box) if other.shared_band(box) < 0]
        beside.sort(key=lambda other: -other.power * other.shared_time(box))
        placed.append(
            replace(box, neighbours=tuple((other.low, other.high) for other in beside[:_MOST_NEIGHBOURS]))
        )
    return placed


def _without_strays(signals: list[Box]) -> list[Box]:
    """Drops clicks, which are too brief to name, and any pulse of a train that was measured badly."""
    trains = BoxIndex([signal for signal in signals if signal.pulses])

    def is_stray(box: Box) -> bool:
        is_click = box.duration < 4 * FEWEST_SAMPLES and box.width > 0.3 and box.density < 16 * box.noise
        return (
            is_click
            or box.duration < FEWEST_SAMPLES
            or any(_is_pulse_of(train, box) for train in trains.during(box))
        )

    return [signal for signal in signals if signal.pulses or not is_stray(signal)]


def _is_pulse_of(train: Box, box: Box) -> bool:
    width, interval = train.pulse_width or 0, train.repetition_interval or 1
    beats = (box.start - train.start) / interval
    on_beat = abs(beats - round(beats)) * interval < width / 2 and box.duration < 1.5 * width
    return on_beat and train.shared_band(box) > 0 and train.width * width < 100
