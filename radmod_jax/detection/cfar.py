"""Constant-false-alarm-rate tests of tiles of every shape. Each tile that passes is a seed of a signal."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy.special import gammainccinv

from radmod_jax.detection.boxes import Box
from radmod_jax.detection.settings import THRESHOLDS
from radmod_jax.detection.spectrograms import POOL, SIZES, Spectrogram

# A tile is two by two cells, and a cell is this many rows by bins. Areas of about 16 find brief signals,
# 128 and 256 find packets deep in noise, and 2,048 the faintest steady ones.
_CELLS = ((1, 1), (8, 1), (4, 2), (2, 4), (1, 8), (16, 1), (8, 2), (4, 4), (2, 8), (32, 4))
_GROUP = (4, 2)  # tiles, of which only the strongest can be a seed
_PADDED = (2**17, 2**19, 2**21)  # samples; a program is compiled for each

_AT_ONCE = 512  # seeds that are tested again


class Seed(NamedTuple):
    spectrogram: Spectrogram
    tile: Box
    level: float


def seeds(maps: list[Spectrogram], length: int) -> Iterator[Seed]:
    """Strongest first. The caller raises the floors meanwhile, and tiles that then fail are passed over."""
    tiles, levels, limits = _passing_tiles(maps, length)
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


def _passing_tiles(maps: list[Spectrogram], length: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each one's spectrogram, first row and bin, and size; its mean level; and the limit that it passed."""
    samples = next(each for each in _PADDED if each >= length)
    ratios = [np.zeros((2 * samples // (size * POOL), size), np.float32) for size in SIZES]
    for ratio, each in zip(ratios, maps, strict=True):
        np.divide(each.rows, each.floor, out=ratio[: len(each.rows)])
    found, excesses, limits = [], [], []
    for number, tests in enumerate(jax.device_get(_strongest_tiles(ratios))):
        for (rows, bins), (ratio, place) in tests.items():
            hot = np.nonzero(ratio > (limit := _limit(2 * rows * POOL, 2 * bins)))
            down, across = np.divmod(place[hot], _GROUP[1])
            corner = (hot[0] * _GROUP[0] + down) * rows, (hot[1] * _GROUP[1] + across) * bins
            found.append(np.stack(np.broadcast_arrays(number, *corner, 2 * rows, 2 * bins)))
            excesses.append(ratio[hot])
            limits.append(np.full(len(down), limit))
    tiles = np.concatenate(found, 1)
    return tiles, np.concatenate(excesses) * _floor_at_corners(maps, tiles, 1), np.concatenate(limits)


def _ratio(maps: list[Spectrogram], tile: np.ndarray) -> float:
    number, row, first, rows, bins = tile.tolist()
    cells = slice(row, row + rows), np.arange(first, first + bins) % SIZES[number]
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


@jax.jit
def _strongest_tiles(ratios: list[Array]) -> list[dict[tuple[int, int], tuple[Array, Array]]]:
    """For each spectrogram and cell, the highest mean in each group of tiles, and its place in the group."""
    results = []
    for ratio in ratios:
        tests = {}
        for rows, bins in (cell for cell in _CELLS if 2 * cell[0] <= len(ratio)):
            cells = _cell_means(ratio, rows, bins)
            cells = jnp.pad(cells + jnp.roll(cells, -1, 1), ((0, 1 + -len(cells) % _GROUP[0]), (0, 0)))
            tiles = (cells[:-1] + cells[1:]).reshape(
                -1, _GROUP[0], cells.shape[1] // _GROUP[1], _GROUP[1]
            ) / 4
            groups = tiles.swapaxes(1, 2).reshape(len(tiles), -1, _GROUP[0] * _GROUP[1])
            tests[rows, bins] = groups.max(-1), groups.argmax(-1).astype(jnp.int8)
        results.append(tests)
    return results


def _cell_means(ratio: Array, rows: int, bins: int) -> Array:
    """By halving, so that the cells share their first steps."""
    if rows > 1 and bins == 1:
        cells = _cell_means(ratio, rows // 2, 1)
        return (cells[::2] + cells[1::2]) / 2
    if bins > 1:
        cells = _cell_means(ratio, rows, bins // 2)
        return (cells[:, ::2] + cells[:, 1::2]) / 2
    return ratio
