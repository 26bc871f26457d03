"""Recall, precision and mean average precision of boxes in time and frequency, whatever their labels."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from radmod_jax.data.scenes import TrueBox
from radmod_jax.errors import require
from radmod_jax.waveforms.scenes.emitter import LINE_CELLS

_LEAST_IOUS = np.linspace(0.5, 0.95, 10)
_NARROWEST = 1e-3  # cycles a sample: the measured width of a carrier is only that of the analysis


def detection_metrics(recordings: Iterable[tuple[Sequence[TrueBox], Sequence[Any]]]) -> dict[str, Any]:
    """From each recording's true and found boxes. Both have `start`, `stop`, `low`, `high` and `snr_db`."""
    signals, strengths, outcomes = 0, [], []
    for truth, found in recordings:
        signals += sum(not box.optional for box in truth)
        strengths += [_strength(box) for box in found]
        outcomes.append(np.stack([match(truth, found, least)[0] for least in _LEAST_IOUS]))
    require(signals, "there is no signal to find, so there is nothing to score")
    ranked = np.concatenate(outcomes, 1)[:, np.argsort(-np.array(strengths), kind="stable")]
    right, listed = np.cumsum(ranked > 0, 1), np.cumsum(ranked != 0, 1)
    best_later = np.maximum.accumulate((right / np.maximum(listed, 1))[:, ::-1], 1)[:, ::-1]
    hits, false = int((ranked[0] > 0).sum()), int((ranked[0] < 0).sum())
    return {
        "recordings": len(outcomes),
        "signals": signals,
        "found": hits,
        "false": false,
        "recall": hits / signals,
        "precision": hits / max(hits + false, 1),
        "mean_average_precision": float((best_later * (ranked > 0)).sum(1).mean() / signals),
    }


def match(truth: Sequence[TrueBox], found: Sequence[Any], least_iou: float = 0.5) -> tuple[np.ndarray, ...]:
    """For each found box 1 if right, -1 if false, or 0 if mostly in an optional box; and which are missed.

    The strongest goes first, and takes the free true box that it overlaps best.
    """
    optional = np.array([box.optional for box in truth], bool)
    outcomes, missed = np.zeros(len(found), int), ~optional
    starts, stops, centres, widths = _extents(truth)
    order = sorted(range(len(found)), key=lambda row: -_strength(found[row]))
    for row, (start, stop, centre, width) in zip(order, _extents(found).T[order], strict=True):
        apart = np.abs((centres - centre + 0.5) % 1 - 0.5)
        # The second term is what they share the other way round the spectrum's edge.
        band = sum(np.maximum((widths + width) / 2 - distance, 0) for distance in (apart, 1 - apart))
        shared = np.maximum(np.minimum(stops, stop) - np.maximum(starts, start), 0)
        shared, area = shared * np.minimum(band, np.minimum(widths, width)), (stop - start) * width
        iou = shared / (area + (stops - starts) * widths - shared) * missed
        if (iou >= least_iou).any():
            outcomes[row], missed[iou.argmax()] = 1, False
        elif not (shared[optional] >= area / 2).any():
            outcomes[row] = -1
    return outcomes, missed


def _extents(boxes: Sequence[Any]) -> np.ndarray:
    start, stop, low, high = np.reshape([(b.start, b.stop, b.low, b.high) for b in boxes], (-1, 4)).T
    least = np.clip(LINE_CELLS / (stop - start), _NARROWEST, 1)
    return np.stack([start, stop, (low + high) / 2, np.maximum(high - low, least)])


def _strength(box: Any) -> float:
    return (box.stop - box.start) * (box.high - box.low) * 10 ** ((box.snr_db or 0) / 10)
