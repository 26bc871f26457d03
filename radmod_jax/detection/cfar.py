"""Constant-false-alarm-rate tests of tiles of every shape. Each tile that passes is a seed of a signal."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import gammainccinv

from radmod_jax.detection.boxes import Box
from radmod_jax.detection.settings import THRESHOLDS
from radmod_jax.detection.spectrograms import POOL, SIZES, Spectrogram

# A tile is two by two cells, and a cell is this many rows by bins. Areas of about 16 find brief signals,
# 128 and 256 find packets deep in noise, and 2,048 the faintest steady ones.
_CELLS = ((1, 1), (8, 1), (4, 2), (2, 4), (1, 8), (16, 1), (8, 2), (4, 4), (2, 8), (32, 4))
_GROUP = (4, 2)  # tiles, of which only the strongest can be a seed

_AT_ONCE = 512  # seeds that are tested again


class Seed(NamedTuple):
    spectrogram: Spectrogram
    tile: Box
    level: float


def seeds(maps: list[Spectrogram], length: int) -> Iterator[Seed]:
    """Strongest first. The caller raises the floors meanwhile, and tiles that then fail are passed over."""
    tiles, levels, limits = _passing_tiles(maps)
    order = np.argsort(-levels)
    while len(order):
        head, order = order[:_AT_ONCE], order[_AT_ONCE:]
        while len(head := head[levels[head] > limits[head] * _floor_at_corners(maps, tiles[:, head])]):
            # The corners are a quick test of many. The whole tile is a sure one.
            head = head[
                next(
                    (place for place, seed in enumerate(head) if _ratio(maps, tiles[:, seed]) > limits[seed]),
                    len(head),
                ) :
            ]
            if not len(head):
                break
            number, row, first, rows, bins = tiles[:, head[0]].tolist()
            each = maps[number]
            start, low = row * POOL * each.hop, (first - 0.5) / each.size - 0.5
            stop = min(start + rows * POOL * each.hop, length)
            yield Seed(each, Box(start, stop, low, low + bins / each.size), float(levels[head[0]]))
            head = head[1:]


def _passing_tiles(maps: list[Spectrogram]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each one's spectrogram, first row and bin, and size; its mean level; and the limit that it passed."""
    found, excesses, limits = [], [], []
    for number, each in enumerate(maps):
        fitting = [cell for cell in _CELLS if cell[0] <= len(each.rows)]
        ratio = np.zeros((len(each.rows) + -len(each.rows) % max(fitting)[0], each.size), np.float32)
        np.divide(each.rows, each.floor, out=ratio[: len(each.rows)])
        sums = {(1, 1): ratio}
        for rows, bins in fitting:
            area, limit = 4 * rows * bins, _limit(2 * rows * POOL, 2 * bins)
            down, across, total = _strongest_tiles(_cell_sums(sums, rows, bins), limit * area)
            found.append(
                np.stack(np.broadcast_arrays(number, down * rows, across * bins, 2 * rows, 2 * bins))
            )
            excesses.append(total / area)
            limits.append(np.full(len(down), limit))
    tiles = np.concatenate(found, 1)
    return tiles, np.concatenate(excesses) * _floor_at_corners(maps, tiles, 1), np.concatenate(limits)


def _ratio(maps: list[Spectrogram], tile: np.ndarray) -> float:
    number, row, first, rows, bins = tile.tolist()
    wraps = first + bins > SIZES[number]
    cells = (
        slice(row, row + rows),
        np.arange(first, first + bins) % SIZES[number] if wraps else slice(first, first + bins),
    )
    return float((maps[number].rows[cells] / maps[number].floor[cells]).sum()) / (rows * bins)


def _floor_at_corners(maps: list[Spectrogram], tiles: np.ndarray, points: int = 5) -> np.ndarray:
    """The mean over the first so many of each tile's middle and four corners."""
    down, across = np.array([[2, 0, 0, 4, 4], [2, 0, 4, 0, 4]])[:, :points, None]
    floors = np.empty(tiles.shape[1])
    for number, each in enumerate(maps):
        _, row, first, rows, bins = tiles[:, (own := tiles[0] == number)]
        row = np.minimum(row + (rows - 1) * down // 4, len(each.floor) - 1)
        floors[own] = each.floor[row, (first + (bins - 1) * across // 4) % each.size].sum(0) / points
    return floors


def upper_limit(count: float, probability: float) -> float:
    """What the mean of `count` independent noise powers of 1 exceeds that rarely."""
    return float(gammainccinv(count, probability) / count)


@cache
def _limit(frames: int, bins: int) -> float:
    # Under Hann's window, the powers of neighbouring bins correlate by 4/9, and of frames by less.
    independent = frames * bins / 1.08 / (1 + 8 / 9 * (1 - 1 / bins) + (1 - 2 / bins) / 18)
    return max(upper_limit(independent, THRESHOLDS.false_alarms), 1 + THRESHOLDS.least_excess)


def _strongest_tiles(cells: np.ndarray, least: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The first cell's row and bin, and the sum, of each group's highest tile if it is over `least`."""
    pairs = np.zeros((len(cells) + 1 + -len(cells) % _GROUP[0], cells.shape[1]), np.float32)
    np.add(cells, np.roll(cells, -1, 1), out=pairs[: len(cells)])
    groups = (pairs[:-1] + pairs[1:]).reshape(-1, _GROUP[0], cells.shape[1] // _GROUP[1], _GROUP[1])
    is_hot = (groups.max(1) > least).view(np.uint16)  # the two of each group at once
    row, column, _ = np.unravel_index(np.flatnonzero(is_hot), is_hot.shape)
    hot = groups[row, :, column].reshape(-1, _GROUP[0] * _GROUP[1])
    down, across = np.divmod(hot.argmax(1), _GROUP[1])
    return row * _GROUP[0] + down, column * _GROUP[1] + across, hot.max(1)


def _cell_sums(known: dict[tuple[int, int], np.ndarray], rows: int, bins: int) -> np.ndarray:
    """By halving, so that the cells share their first steps."""
    if (rows, bins) not in known:
        finer = _cell_sums(known, rows, bins // 2) if bins > 1 else _cell_sums(known, rows // 2, 1)
        known[rows, bins] = finer[:, ::2] + finer[:, 1::2] if bins > 1 else finer[::2] + finer[1::2]
    return known[rows, bins]
