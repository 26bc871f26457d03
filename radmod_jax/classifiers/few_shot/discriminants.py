"""Closed-form learners on feature vectors, for when features far outnumber the examples."""

from itertools import combinations

import numpy as np
from scipy import linalg

KERNEL_SHARPNESS = 2.0  # the kernel's exponent at the mean squared distance
KERNEL_RIDGE = 0.1
POOLING = 0.2  # how much of a pair's variance is borrowed from all classes
PAIR_RIDGE = 0.6
CHANCE = 12.0  # the squared t statistic at which a feature gets half its weight


def fit_kernel(features: np.ndarray, labels: np.ndarray) -> dict[str, np.ndarray]:
    """What `kernel_scores` stores. Features count by how well they separate the classes."""
    means, variances, sizes = _class_moments(features, labels)
    between = means.var(0, ddof=1)
    within = variances.mean(0) + 0.03 * between
    chance = np.mean(1 / sizes)
    excess = np.maximum(between / within - chance, 1e-3 * chance)
    scale = np.sqrt(excess / (excess + 4 * chance) / within)
    scale *= np.sqrt(KERNEL_SHARPNESS / (2 * (features.var(0) * scale**2).sum() + 1e-12))
    anchors = ((features - features.mean(0)) * scale).astype(np.float32)
    norms = (anchors**2).sum(1)
    gram = np.exp(2 * anchors @ anchors.T - norms - norms[:, None])
    # A smaller ridge on a small class's examples makes every class count equally.
    gram[np.diag_indices_from(gram)] += KERNEL_RIDGE * sizes[labels] / sizes.mean()
    targets = np.eye(len(sizes), dtype=np.float32)[labels] - 1 / len(sizes)
    weights = linalg.cho_solve(linalg.cho_factor(gram), targets)
    return {"mean": features.mean(0), "scale": scale, "anchors": anchors, "weights": weights}


def fit_pairs(features: np.ndarray, labels: np.ndarray) -> dict[str, np.ndarray]:
    """What `pair_scores` stores: for each two classes, a discriminant on the features that differ."""
    mean = features.mean(0)
    features = features - mean
    means, variances, sizes = _class_moments(features, labels)
    classes = len(sizes)
    pooled = variances.mean(0)
    # A triangular factor has the scatter of the residuals in no more rows than there are features.
    scatter = [
        np.linalg.qr(features[labels == label] - means[label], mode="r") / np.sqrt(2 * sizes[label])
        for label in range(classes)
    ]
    weights, bias = np.zeros((len(mean), classes, classes)), np.zeros((classes, classes))
    for a, b in combinations(range(classes), 2):
        variance = (1 - POOLING) * (variances[a] + variances[b]) / 2 + POOLING * pooled
        evidence = (means[a] - means[b]) ** 2 / variance / (1 / sizes[a] + 1 / sizes[b])
        scale = evidence / (evidence + CHANCE) / np.sqrt(variance)
        rows, gap = np.concatenate([scatter[a], scatter[b]]) * scale, (means[a] - means[b]) * scale
        direction = gap - rows.T @ np.linalg.solve(rows @ rows.T + PAIR_RIDGE * np.eye(len(rows)), rows @ gap)
        weights[:, a, b] = direction * scale / (direction @ gap + 1e-12)
        bias[a, b] = -weights[:, a, b] @ (means[a] + means[b]) / 2
    return {"mean": mean, "weights": weights - weights.swapaxes(1, 2), "bias": bias - bias.T}


def _class_moments(features: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each class's means, variances and size. A floor keeps constant features from counting."""
    sizes = np.bincount(labels)
    members = [features[labels == label].astype(float) for label in range(len(sizes))]
    variances = np.stack([rows.var(0, ddof=min(len(rows) - 1, 1)) for rows in members])
    overall = features.var(0, dtype=float)
    floor = 1e-3 * overall + 1e-4 * np.median(overall) + 1e-6 * np.mean(features**2) + 1e-20
    return np.stack([rows.mean(0) for rows in members]), variances + floor, sizes
