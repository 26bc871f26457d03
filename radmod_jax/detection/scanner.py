"""Finds the signals in a recording, block by block."""

import itertools
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from radmod_jax.detection.boxes import Box, Samples
from radmod_jax.detection.peeling import EVERYWHERE, signals_in
from radmod_jax.detection.receiver import Faults
from radmod_jax.detection.tracking import Tracker

BLOCK = 2**21
FEWEST_SAMPLES = 32
_CONTEXT = 2**17  # samples that a short block is read with, to show its noise floor
_LIVE_BLOCKS = 6  # after which a live signal is reported, though it goes on
_THREADS = 2
_MOST_NEIGHBOURS = 16

_Searched = tuple[list[Box], Faults, int]


class Scanner:
    """Scans one recording.

    Args:
      band_at: where to look from a sample on, or None for nowhere.
      live: reports each signal within a few blocks, and reads no samples older than those.
    """

    def __init__(
        self,
        samples: Samples,
        band_at: Callable[[int], tuple[float, float] | None] = lambda _: EVERYWHERE,
        live: bool = False,
    ) -> None:
        self._samples, self._band_at, self._live = samples, band_at, live
        self.position = 0
        """The end of the last block that it has searched."""
        self.notices: dict[str, str] = {}
        """What went wrong in the receiver, once for each kind of fault."""

    def scan(self, ends: Iterable[int] | None = None, breaks: Collection[int] = ()) -> Iterator[list[Box]]:
        """Yields the signals that each block brings to an end.

        Args:
          ends: where each block stops, if not after every `BLOCK` samples.
          breaks: samples that no signal crosses, as where the receiver was retuned.
        """
        if ends is None:
            edges = sorted(
                {0, len(self._samples), *(place for place in breaks if 0 < place < len(self._samples))}
            )
            ends = (
                end
                for start, stop in itertools.pairwise(edges)
                for end in [*range(start + BLOCK, stop, BLOCK), stop]
            )
        tracker, starts = Tracker(), deque([0], _LIVE_BLOCKS)
        for end, (boxes, faults, first) in self._searched(ends, breaks):
            dropouts = [(first + start, first + stop) for start, stop in faults.silences]
            self._notice(faults, first, dropouts)
            tracker.add(boxes, starts[-1], dropouts)
            overdue = starts[1] if self._live and len(starts) == _LIVE_BLOCKS else 0
            self.position, is_cut = end, end in breaks or (not self._live and end == len(self._samples))
            yield tracker.close(end, end - starts[-1], end if is_cut else overdue)
            starts.append(end)
        yield tracker.close(starts[-1], 0, starts[-1])

    def _searched(self, ends: Iterable[int], breaks: Collection[int]) -> Iterator[tuple[int, _Searched]]:
        """Threads search a file's next blocks meanwhile."""
        pending: deque[tuple[int, Future[_Searched]]] = deque()
        begun = 0
        with ThreadPoolExecutor(_THREADS) as pool:
            for start, end in itertools.pairwise(itertools.chain([0], ends)):
                begun = start if start in breaks else begun
                first = max(min(start, end - _CONTEXT), begun)
                pending.append((end, pool.submit(self._found, self._samples[first:end], first, start)))
                if self._live or len(pending) > _THREADS:
                    end, search = pending.popleft()
                    yield end, search.result()
            yield from ((end, search.result()) for end, search in pending)

    def _found(self, iq: np.ndarray, first: int, start: int) -> _Searched:
        band = self._band_at(start)
        boxes, faults = signals_in(iq, band or EVERYWHERE)
        boxes = [box.shifted(first) for box in _with_neighbours(boxes) if box.stop + first > start]
        inside = [box for box in boxes if band and band[0] <= box.wrapped_centre <= band[1]]
        return [box.since(start) for box in inside if box.duration >= FEWEST_SAMPLES], faults, first

    def _notice(self, faults: Faults, first: int, dropouts: list[tuple[int, int]]) -> None:
        if len(faults.clipped):
            self.notices.setdefault(
                "overload",
                f"samples reach full scale and are clipped, from sample {first + faults.clipped[0]}; "
                "weaker signals may be hidden then, so lower the receiver's gain",
            )
        if lost := [start for start, stop in dropouts if start > 0 and stop < len(self._samples) - 64]:
            self.notices.setdefault(
                "dropouts",
                f"has dropouts, the first at sample {lost[0]}: stretches of zeros, as lost transfers leave",
            )
        if abs(faults.dc) ** 2 > 4 * faults.noise:
            self.notices.setdefault(
                "dc",
                "a strong line at 0 Hz was taken for the DC spike; if it is a carrier, tune beside it",
            )


def transmissions(samples: Samples) -> list[Box]:
    """All that a scan finds, with packets one by one."""
    return [each for boxes in Scanner(samples).scan() for box in boxes for each in box.packets or [box]]


def _with_neighbours(boxes: list[Box]) -> list[Box]:
    starts, stops, lows, highs, powers = (
        np.array([[b.start, b.stop, b.low, b.high, b.power] for b in boxes]).reshape(-1, 5).T
    )
    placed = []
    for box in boxes:
        shared = np.minimum(stops, box.stop) - np.maximum(starts, box.start)
        energies = shared * powers * ((lows >= box.high) | (highs <= box.low))
        beside = [index for index in np.argsort(-energies)[:_MOST_NEIGHBOURS] if energies[index] > 0]
        placed.append(
            replace(box, neighbours=tuple((boxes[index].low, boxes[index].high) for index in beside))
        )
    return placed
