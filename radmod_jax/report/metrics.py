"""Accuracy, F1, their uncertainty, and calibration."""

from collections.abc import Sequence
from typing import Any

import numpy as np

_Z95 = 1.959964
_MOST_SNR_LEVELS = 64  # more than these are measured SNRs, which are grouped by whole decibels


def wilson_interval(correct: float, count: float) -> tuple[float, float]:
    """The 95% confidence interval of an accuracy of `correct` in `count`."""
    centre = (correct + _Z95**2 / 2) / (count + _Z95**2)
    half = _Z95 / (count + _Z95**2) * np.sqrt(correct * (count - correct) / count + _Z95**2 / 4)
    return float(max(0, centre - half)), float(min(1, centre + half))


def softmax(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits - logits.max(-1, keepdims=True))
    return odds / odds.sum(-1, keepdims=True)


def log_softmax(logits: np.ndarray) -> np.ndarray:
    shifted = logits - logits.max(-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(-1, keepdims=True))


def calibration_error(confidence: np.ndarray, correct: np.ndarray, bins: int = 15) -> float:
    """Expected calibration error: the mean gap between confidence and accuracy, over equal bins."""
    which = np.minimum((confidence * bins).astype(int), bins - 1)
    return float(np.abs(np.bincount(which, confidence - correct)).sum() / len(confidence))


def best_temperature(logits: np.ndarray, labels: np.ndarray) -> float:
    """The divisor of held-out logits that makes their labels likeliest."""
    from scipy.optimize import minimize_scalar

    # One imagined error keeps a faultless sample from driving the probabilities to 1.
    doubt = 1 / (len(labels) + 2)

    def loss(log_temperature: float) -> float:
        log_probabilities = log_softmax(logits.astype(np.float64) / np.exp(log_temperature))
        of_truth = np.take_along_axis(log_probabilities, labels[:, None], -1).mean()
        return -((1 - doubt) * of_truth + doubt * log_probabilities.mean())

    return float(np.exp(minimize_scalar(loss, bounds=(-4, 4), method="bounded").x))


def summarise(
    predicted: np.ndarray,
    confidence: np.ndarray,
    labels: np.ndarray,
    snr_db: np.ndarray,
    classes: Sequence[str],
) -> dict[str, Any]:
    """What `metrics.json` holds. The confusion matrix has a row for each true class."""
    correct = predicted == labels

    def counted(chosen: Any) -> np.ndarray:
        counts = np.zeros((len(classes), len(classes)), int)
        np.add.at(counts, (labels[chosen], predicted[chosen]), 1)
        return counts

    def scored(chosen: Any) -> dict[str, Any]:
        return _accuracy(correct[chosen]) | {"macro_f1": macro_f1(counted(chosen))}

    confusion = counted(...)
    precision, f1 = confusion.diagonal() / np.maximum(confusion.sum(0), 1), _f1(confusion)
    if len(np.unique(snr_db)) > _MOST_SNR_LEVELS:
        snr_db = snr_db.round()
    levels = np.unique(snr_db[np.isfinite(snr_db)]) + 0  # turns -0 into 0
    return {
        **scored(...),
        "calibration_error": calibration_error(confidence, correct),
        "by_snr": {f"{level:g}": scored(snr_db == level) for level in levels},
        "by_class": {
            classes[label]: _accuracy(correct[labels == label])
            | {"precision": float(precision[label]), "f1": float(f1[label])}
            for label in np.unique(labels)
        },
        "classes": list(classes),
        "confusion": confusion.tolist(),
    }


def macro_f1(confusion: np.ndarray) -> float:
    """The mean F1 of the classes that have signals."""
    return float(_f1(confusion)[confusion.any(1)].mean())


def _f1(confusion: np.ndarray) -> np.ndarray:
    return 2 * confusion.diagonal() / np.maximum(confusion.sum(0) + confusion.sum(1), 1)


def paired_difference(first: np.ndarray, second: np.ndarray) -> dict[str, Any]:
    """McNemar's exact test, from whether each of two classifiers is right on each signal.

    The 95% interval of the difference is Bonett and Price's: Wald's, with one more disagreement each way.
    """
    from scipy.special import bdtr

    wins, losses, count = int((first & ~second).sum()), int((second & ~first).sum()), len(first)
    centre = (wins - losses) / (count + 2)
    half = _Z95 * np.sqrt(((wins + losses + 2) / (count + 2) - centre**2) / (count + 2))
    return {
        "count": count,
        "accuracies": (float(first.mean()), float(second.mean())),
        "difference": (wins - losses) / count,
        "interval": (float(max(centre - half, -1)), float(min(centre + half, 1))),
        "only_right": (wins, losses),
        "p_value": float(min(2 * bdtr(min(wins, losses), wins + losses, 0.5), 1)),
    }


def _accuracy(correct: np.ndarray) -> dict[str, Any]:
    return {
        "accuracy": float(correct.mean()),
        "interval": wilson_interval(correct.sum(), len(correct)),
        "count": len(correct),
    }
