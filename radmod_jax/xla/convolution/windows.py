"""A sliding window as tables of pixel numbers, which make it and its transpose one pass each."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from radmod_jax.xla.barriers import stored

NOWHERE = -1


class Window(NamedTuple):
    """A square window of `size` taps a side. Pixels, positions and taps are counted row by row."""

    image: tuple[int, ...]  # height and width, before padding
    size: int
    stride: int
    padding: int

    @property
    def positions(self) -> tuple[int, ...]:
        """The result's height and width."""
        return tuple((length + 2 * self.padding - self.size) // self.stride + 1 for length in self.image)

    @property
    def idle_taps(self) -> int:
        """How many taps on all four sides meet nothing but padding."""
        last_start = (max(self.positions) - 1) * self.stride - self.padding
        return max(min(-last_start, self.size - self.padding - max(self.image)), 0)

    def pixels(self) -> np.ndarray:
        """`[position, tap]`: the pixel that each tap meets, or NOWHERE."""
        down, across, tap_down, tap_across = np.indices((*self.positions, self.size, self.size), sparse=True)
        row = self.stride * down + tap_down - self.padding
        column = self.stride * across + tap_across - self.padding
        inside = (row >= 0) & (row < self.image[0]) & (column >= 0) & (column < self.image[1])
        return np.where(inside, row * self.image[1] + column, NOWHERE).reshape(-1, self.size**2)

    def visits(self) -> np.ndarray:
        """`[visit, pixel]`: where each pixel occurs in the flattened `pixels()`, or NOWHERE.

        A visit is by one `stride × stride` square of taps, of which only one can meet a given pixel.
        """
        met = self.pixels().ravel()
        places = np.flatnonzero(met != NOWHERE)
        down, across = np.divmod(places % self.size**2, self.size)
        squares, visit = np.unique(
            down // self.stride * self.size + across // self.stride, return_inverse=True
        )
        table = np.full((max(len(squares), 1), np.prod(self.image)), NOWHERE)
        table[visit, met[places]] = places
        return table

    def taps(self, x: Array, fill: float = 0.0) -> list[Array]:
        """For each tap, what it meets in the images `x`, as `[batch, position, channel]`."""
        x = as_pixels(x)
        return [take(x, tap, fill) for tap in self.pixels().T]


def as_pixels(images: Array) -> Array:
    """`[batch, pixel, channel]`."""
    return lax.collapse(stored(images), 1, 3)


def as_image(pixels: Array, shape: tuple[int, ...]) -> Array:
    """The inverse of `as_pixels`."""
    return stored(pixels).reshape(pixels.shape[0], *shape, pixels.shape[-1])


def take(x: Array, indices: np.ndarray, fill: float = 0.0) -> Array:
    """`x[:, indices]` of a three-axis `x`, with `fill` where an index is NOWHERE."""
    taken = x.at[:, np.maximum(indices, 0).astype(np.int32)].get(mode="promise_in_bounds")
    return jnp.where(indices[:, None] == NOWHERE, fill, taken) if NOWHERE in indices else taken
