"""Splits labelled signals for cross-validation."""

from itertools import combinations

import numpy as np


def assign_folds(
    labels: np.ndarray, groups: np.ndarray, count: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each signal's fold, spreading every class evenly and keeping each group whole.

    A class that would then lie in one fold could never be both learned and tested. Its signals are cut into
    consecutive runs instead, and such classes are returned too.
    """
    sizes = np.bincount(labels)
    contents = np.zeros((groups.max() + 1, len(sizes)))
    np.add.at(contents, (groups, labels), 1 / sizes[labels])
    order = np.random.default_rng(seed).permutation(len(contents))
    filled = np.zeros((count, len(sizes)))
    fold_of_group = np.empty(len(contents), int)
    for group in order[np.argsort(-contents[order].max(1), kind="stable")]:
        fold = np.lexsort((filled.sum(1), (filled @ contents[group]).round(12)))[0]
        filled[fold] += contents[group]
        fold_of_group[group] = fold
    folds = fold_of_group[groups]
    ungrouped = np.flatnonzero((filled > 0).sum(0) == 1)
    for label in ungrouped:
        folds[labels == label] = np.arange(sizes[label]) * count // sizes[label]
    return np.unique(folds, return_inverse=True)[1], ungrouped


def independent_trials(labels: np.ndarray, groups: np.ndarray, ungrouped: np.ndarray) -> float:
    """How many independent test signals a cross-validated accuracy is worth.

    A group's signals of one class may be right or wrong together, so they count as one, weighted by their
    number. Two signals that chance made alike each teach the other's fold, which doubles the variance.
    """
    units = np.where(np.isin(labels, ungrouped), -1 - np.arange(len(labels)), groups)
    sizes = np.unique([labels, units], axis=1, return_counts=True)[1]
    return float(len(labels) ** 2 / np.sum(sizes**2) / 2)


def training_sets(labels: np.ndarray, folds: np.ndarray, held: int) -> dict[tuple[int, ...], np.ndarray]:
    """For each choice of `held` folds, a mask of signals outside them. Empty if a class could run out.

    A class has the same size in all the masks. Otherwise the class that lacks a signal would score
    differently, and so give away that signal's label.
    """
    choices = list(combinations(range(folds.max() + 1), held))
    masks = np.array([~np.isin(folds, choice) for choice in choices])
    for label in range(labels.max() + 1):
        own = masks[:, labels == label]
        size = own.sum(1).min()
        if size == 0:
            return {}
        masks[:, labels == label] = own & (own.cumsum(1) <= size)
    return dict(zip(choices, masks, strict=True))
