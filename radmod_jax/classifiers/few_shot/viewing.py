"""Sizes the transform to the user's signals, and takes their views."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import Array

from radmod_jax.classifiers.few_shot.signal_views import LARGEST, SPANS, Place, cut, describe, halved, locate
from radmod_jax.dsp.arithmetic import unit_power
from radmod_jax.inference.classifier import Classifier
from radmod_jax.inference.inputs import padded
from radmod_jax.inference.noise_level import is_analytic

BATCH = 32
BATCH_SAMPLES = 2**17


class Survey(NamedTuple):
    samples: int  # the padded length, which doubles for longer signals
    sizes: dict[str, int]  # the fields of `SignalViews`
    views: dict[str, np.ndarray]
    spans: tuple[str, ...]  # those that differ enough to be worth trying


def survey(rows: list[np.ndarray]) -> Survey:
    """Reads no labels, so cross-validation may come after it."""
    lengths = np.array([len(row) for row in rows])
    samples = int(min(-(-lengths.max() // 64) * 64, max(4096, 4 * _power_of_two(np.median(lengths)))))
    analytic = all(is_analytic(row) for row in rows if np.isfinite(row).all())
    frame = _size("frame", np.median(lengths) / (8 if analytic else 4))

    def over_signals(function: Callable[..., Any], *arrays: Any) -> Any:
        order, results = [], []
        for indices, width, batch in _batches(lengths, samples):
            filled = np.resize(indices, batch)
            result = function(*padded(rows, list(filled), width), *_take(arrays, filled))
            results.append(_take(result, slice(len(indices))))
            order += indices
        return _take(_join(results), np.argsort(order))

    places = over_signals(partial(_locate, frame=frame, analytic=analytic))
    cells = _size("cells", max(1.6 * np.quantile(places.band.width * places.duration, 0.9), 64))
    window = _size("window", np.quantile(places.duration / places.step, 0.9))
    excerpts = over_signals(partial(_cut, cells=cells, window=window, analytic=analytic), places)
    spans = SPANS if np.mean(places.duration < 0.97 * places.length) > 0.1 else SPANS[:1]
    views = in_batches(_describe, (*excerpts, places))
    return Survey(
        samples, {"frame": frame, "cells": cells, "window": window, "analytic": analytic}, views, spans
    )


def base_view(base: Classifier, rows: list[np.ndarray]) -> np.ndarray:
    """A trained model's features, as `SignalViews` gives them."""
    heads = [row[: base.contract.samples] for row in rows]
    return base.embed(heads, [len(head) for head in heads])


def in_batches(function: Callable[..., Any], arguments: Any) -> Any:
    """A jitted function over any number of rows, in batches of one size so that it compiles once."""
    count = len(jax.tree.leaves(arguments)[0])
    batches = np.resize(np.arange(count), (-(-count // BATCH), BATCH))
    return _take(_join([function(*_take(arguments, batch)) for batch in batches]), slice(count))


def _batches(lengths: np.ndarray, samples: int) -> Iterator[tuple[list[int], int, int]]:
    """Signals by index, with their padded length and batch size. The lengths step by 4, to compile few."""
    by_width = defaultdict(list)
    for index, length in enumerate(lengths):
        doublings = (int(length - 1) // samples).bit_length()
        by_width[samples << (doublings + doublings % 2)].append(index)
    for width, indices in by_width.items():
        batch = int(np.clip(BATCH_SAMPLES // width, 1, BATCH))
        for start in range(0, len(indices), batch):
            yield indices[start : start + batch], width, batch


def _take(arrays: Any, index: Any) -> Any:
    return jax.tree.map(lambda array: np.asarray(array)[index], arrays)


def _join(results: list[Any]) -> Any:
    return jax.tree.map(lambda *parts: np.concatenate(parts), *results)


def _power_of_two(least: float) -> int:
    return 2 ** int(np.ceil(np.log2(max(least, 1))))


def _size(field: str, least: float) -> int:
    return int(np.clip(_power_of_two(least), 32, LARGEST[field]))


@partial(jax.jit, static_argnames=("frame", "analytic"))
def _locate(iq: Array, lengths: Array, frame: int, analytic: bool) -> Place:
    return jax.vmap(partial(locate, frame=frame))(*_levelled(iq, lengths, analytic))


@partial(jax.jit, static_argnames=("cells", "window", "analytic"))
def _cut(
    iq: Array, lengths: Array, places: Place, cells: int, window: int, analytic: bool
) -> tuple[Array, Array]:
    return jax.vmap(partial(cut, cells=cells, window=window))(_levelled(iq, lengths, analytic)[0], places)


def _levelled(iq: Array, lengths: Array, analytic: bool) -> tuple[Array, Array]:
    return halved(iq, lengths) if analytic else (unit_power(iq, lengths), lengths)


_describe = jax.jit(jax.vmap(describe))
