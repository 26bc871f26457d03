"""Weighs the experts' held-out scores into logits."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from radmod_jax.report.metrics import log_softmax

SHARED_PENALTY = 1.0  # precisions of the Gaussian priors, for scores of unit spread
CLASS_PENALTY = 6.0
BIAS_PENALTY = 1.0
NEGLIGIBLE = 0.04  # an expert with a smaller share of the weight is dropped
WORTHWHILE = 0.05  # a slow view is dropped unless it cuts the loss by this share


class Stack(NamedTuple):
    weights: np.ndarray  # [scores, classes]
    bias: np.ndarray  # [classes]

    def logits(self, scores: np.ndarray) -> np.ndarray:
        return (scores * self.weights).sum(1) + self.bias


class _Regression(NamedTuple):
    kept: np.ndarray  # bool[scores]
    shared: np.ndarray  # a weight of 0 or more for each score
    stack: Stack
    loss: float


def fit_stack(
    scores: np.ndarray, labels: np.ndarray, experts: np.ndarray, slow: Sequence[np.ndarray] = ()
) -> tuple[Stack, np.ndarray]:
    """Logistic regression in which a class's logit reads only its own scores. All classes count equally.

    Args:
      scores: `[signals, scores, classes]`, each made without that signal.
      experts: the expert that gives each score.
      slow: masks of the scores that come from one slow view each.

    Returns:
      The stack, and each expert's share of the weight, which is 0 if it is dropped.
    """
    centre = scores.max(2).mean(0)[:, None]
    spread = np.sqrt(scores.var(2).mean(0))[:, None] + 1e-6
    regress = partial(_regress, ((scores - centre) / spread).astype(np.float32), labels)
    best = regress(np.ones(len(experts), bool))
    shares = np.bincount(experts, best.shared)
    useful = (shares >= NEGLIGIBLE * shares.sum())[experts]
    best = best if useful.all() else regress(useful)
    for view in slow:
        if 0 < best.shared[view].sum() < best.shared.sum() / 2:
            without = regress(best.kept & ~view)
            best = without if (1 - WORTHWHILE) * without.loss < best.loss else best
    weights = best.stack.weights / spread
    shares = np.bincount(experts, best.shared + 1e-9 * best.kept)
    return Stack(weights, best.stack.bias - (weights * centre).sum(0)), shares / shares.sum()


def _regress(all_scores: np.ndarray, labels: np.ndarray, kept: np.ndarray) -> _Regression:
    scores = all_scores[:, kept]
    signals, count, classes = scores.shape
    importance = (signals / classes / np.bincount(labels)[labels])[:, None]
    truth = np.eye(classes)[labels]
    penalty = np.repeat([SHARED_PENALTY, CLASS_PENALTY, BIAS_PENALTY], [count, count * classes, classes])
    by_class = np.ascontiguousarray(scores.transpose(2, 0, 1))

    def unpack(packed: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        shared, own, bias = np.split(packed, [count, count * (1 + classes)])
        return shared, shared[:, None] + own.reshape(count, classes), bias

    def loss(packed: np.ndarray) -> tuple[float, np.ndarray]:
        _, weights, bias = unpack(packed)
        log_probabilities = log_softmax((by_class @ weights.T[..., None].astype(np.float32))[..., 0].T + bias)
        error = importance * (np.exp(log_probabilities) - truth)
        slopes = (error.T[:, None].astype(np.float32) @ by_class)[:, 0].T
        gradient = np.concatenate([slopes.sum(1), slopes.ravel(), error.sum(0)]) + penalty * packed
        return penalty @ packed**2 / 2 - (importance * truth * log_probabilities).sum(), gradient

    bounds = [(0, None)] * count + [(None, None)] * (len(penalty) - count)
    options = {"maxiter": 200, "ftol": 1e-6}
    result = minimize(loss, np.zeros(len(penalty)), jac=True, bounds=bounds, options=options)
    shared, weights = np.zeros(len(kept)), np.zeros((len(kept), classes))
    shared[kept], weights[kept], bias = unpack(result.x)
    return _Regression(kept, shared, Stack(weights, bias), result.fun)
