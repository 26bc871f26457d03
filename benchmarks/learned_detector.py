"""A learned rival to the detector: a small U-Net marks the cells of a spectrogram that lie in a box.

radmod generate scenes --out SCENES/all --per-class 160
radmod generate separate_scenes --out SCENES/separate --per-class 60 --snr-db 5:45 --seed 1
export LEARNED_WEIGHTS=weights.msgpack
taskset -c 0 python -m benchmarks.learned_detector SCENES [--minutes 10]
python -m benchmarks.detection --detector benchmarks.learned_detector:detect
python -m benchmarks.captures remote.csv FOLDER --boxes benchmarks.learned_detector:detect
"""

import argparse
import os
import time
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import serialization
from scipy import fft, ndimage, signal

from radmod_jax.data import scenes
from radmod_jax.detection import Box
from radmod_jax.models.layers import Conv

BINS = 1024  # and samples for each row of the image
PATCH, WIDTHS = 4, (24, 32, 48, 64, 64)  # cells on a side of a patch; channels at each halving
CROP, BATCH, LEARNING_RATE = 256, 2, 3e-3
TILE, CONTEXT = 512, 128  # rows in each pass over a longer image, and at each end of one for context
THRESHOLD, LEAST_CELLS, LEAST_MEAN = 0.5, 6, 0.75  # of the mask, and of a region and its probabilities


class UNet(nn.Module):
    @nn.compact
    def __call__(self, image: jax.Array) -> jax.Array:
        def layer(x: jax.Array, width: int, stride: int = 1) -> jax.Array:
            return nn.relu(Conv(width, stride=stride, use_bias=True)(x))

        count, rows, bins = image.shape
        patched = (count, rows // PATCH, bins // PATCH, PATCH, PATCH)
        x = image.reshape(count, -1, PATCH, bins // PATCH, PATCH).swapaxes(2, 3).reshape(*patched[:3], -1)
        skips = []
        for level, width in enumerate(WIDTHS):
            x = layer(x, width, 2 if level else 1)
            skips.append(x := x + layer(x, width) / 2)
        for skip in skips[-2::-1]:
            x = skip + nn.Dense(skip.shape[-1])(x).repeat(2, 1).repeat(2, 2)
            x = layer(x, skip.shape[-1])
        logits = nn.Dense(PATCH**2, kernel_init=nn.initializers.zeros)(x) - 2
        return logits.reshape(patched).swapaxes(2, 3).reshape(image.shape)


def spectrogram(iq: np.ndarray) -> np.ndarray:
    """Power for each unit of frequency, `[row, bin]`. Each row is the mean of two overlapping frames."""
    window = signal.get_window(("kaiser", 8), BINS).astype(np.float32)
    padded = np.pad(iq, (BINS // 4, BINS // 4 + -len(iq) % BINS))
    frames = np.lib.stride_tricks.sliding_window_view(padded, BINS)[:: BINS // 2] * window
    return fft.fftshift(np.abs(fft.fft(frames)) ** 2, 1).reshape(-1, 2, BINS).mean(1) / (window @ window)


def image_of(density: np.ndarray) -> np.ndarray:
    return np.log10(density / np.median(density[density > 0]) + 0.1)


def example(iq: np.ndarray, boxes: list[scenes.TrueBox]) -> np.ndarray:
    """The image, its mask, and each cell's weight, which is greater in and around small boxes."""
    image = image_of(spectrogram(iq))
    mask, weight = np.zeros_like(image), np.ones_like(image)
    for box in (box for box in boxes if not box.optional):
        first, last = round(box.start / BINS), round(box.stop / BINS)
        low, high = (round((edge + 0.5) * BINS) for edge in (box.low, box.high))
        last = max(last, first + 1)
        mask[first:last, low : high + 1] = 1
        around = np.s_[max(first - 3, 0) : last + 3, low - 3 : high + 4]
        weight[around] += np.clip(300 / np.sqrt((last - first) * (high + 1 - low)), 2, 30)
    return np.stack([image, mask, weight]).astype(np.float16)


def batches(examples: list[np.ndarray], rng: np.random.Generator) -> Iterator[np.ndarray]:
    def crop() -> np.ndarray:
        whole = examples[rng.integers(len(examples))]
        row, low = (
            np.clip(rng.integers(-64, whole.shape[1] - CROP + 64), 0, whole.shape[1] - CROP),
            rng.integers(BINS),
        )
        part = whole[:, row : row + CROP].take(np.arange(low, low + CROP), 2, mode="wrap")
        return part[:, :: rng.choice((1, -1)), :: rng.choice((1, -1))]

    while True:
        yield np.stack([crop() for _ in range(BATCH)], 1).astype(np.float32)


def train(folder: Path, seconds: float) -> dict:
    examples = [example(recording[:], boxes) for recording, boxes in scenes.open_boxed(folder)]
    optimiser = optax.chain(optax.clip_by_global_norm(1.0), optax.scale_by_adam())

    @jax.jit
    def step(weights: dict, state: optax.OptState, batch: jax.Array, rate: float) -> tuple:
        def loss(weights: dict) -> jax.Array:
            return (
                optax.sigmoid_binary_cross_entropy(UNet().apply(weights, batch[0]), batch[1]) * batch[2]
            ).mean()

        value, gradient = jax.value_and_grad(loss)(weights)
        updates, state = optimiser.update(gradient, state)
        return jax.tree.map(lambda weight, update: weight - rate * update, weights, updates), state, value

    begun, losses = time.process_time(), []
    weights = jax.jit(UNet().init)(jax.random.key(0), jnp.zeros((1, CROP, CROP)))
    state = optimiser.init(weights)
    for batch in batches(examples, np.random.default_rng(0)):
        if (spent := (time.process_time() - begun) / seconds) >= 1:
            break
        rate = LEARNING_RATE * min(len(losses) / 200, 1 - spent)
        weights, state, value = step(weights, state, batch, rate)
        losses.append(float(value))
        if len(losses) % 500 == 0:
            print(
                f"Step {len(losses)}, {spent:.0%} of the time: loss {np.mean(losses[-500:]):.4f}", flush=True
            )
    print(f"{sum(each.size for each in jax.tree.leaves(weights)):,} weights, {len(losses):,} steps")
    return weights


@cache
def _network() -> jax.stages.Wrapped:
    weights = serialization.msgpack_restore(Path(os.environ["LEARNED_WEIGHTS"]).read_bytes())
    return jax.jit(lambda image: nn.sigmoid(UNet().apply(weights, image[None])[0]))


def probabilities(image: np.ndarray) -> np.ndarray:
    kept = TILE - 2 * CONTEXT
    padded = np.pad(image, ((CONTEXT, CONTEXT + -len(image) % kept), (0, 0)), "symmetric")
    tiles = [_network()(padded[row : row + TILE])[CONTEXT:-CONTEXT] for row in range(0, len(image), kept)]
    return np.concatenate(tiles)[: len(image)]


def detect(iq: np.ndarray) -> list[Box]:
    """A box for each connected region of the mask, with its power from the spectrogram."""
    if not iq.any():
        return []
    density = spectrogram(iq - (dc := complex(iq.mean())))
    chances, noise = probabilities(image_of(density)), float(np.median(density) / 0.84)  # of two frames
    regions, boxes = ndimage.label(chances > THRESHOLD, np.ones((3, 3)))[0], []
    for number, (rows, bins) in enumerate(ndimage.find_objects(regions), 1):
        region = regions[rows, bins] == number
        if region.sum() < LEAST_CELLS or chances[rows, bins][region].mean() < LEAST_MEAN:
            continue
        filled = region.sum(0)
        low, high = bins.start + np.flatnonzero(filled >= filled.max() / 2)[[0, -1]]  # without ragged edges
        power = (
            max(float(density[rows, low : high + 1].mean()) - noise, noise / 100) * (high + 1 - low) / BINS
        )
        band = (low - 0.25) / BINS - 0.5, (high + 0.25) / BINS - 0.5
        span = rows.start * BINS, min(rows.stop * BINS, len(iq))
        boxes.append(Box(*span, *map(float, band), power=float(power), noise=noise, dc=dc))
    return boxes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scenes", type=Path)
    parser.add_argument("--minutes", type=float, default=10, help="of processor time, with compiling")
    options, target = parser.parse_args(), Path(os.environ["LEARNED_WEIGHTS"])
    target.write_bytes(serialization.to_bytes(train(options.scenes, 60 * options.minutes)))


if __name__ == "__main__":
    main()
