"""Trains each expert on all signals, and scores every signal with copies that never saw its fold."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import permutations, zip_longest

import jax
import numpy as np

from radmod_jax.classifiers.few_shot import templates
from radmod_jax.classifiers.few_shot.discriminants import fit_kernel, fit_pairs
from radmod_jax.classifiers.few_shot.expert_panel import SCORES, Expert, Kind
from radmod_jax.classifiers.few_shot.folds import training_sets
from radmod_jax.classifiers.few_shot.viewing import in_batches

Stored = dict[str, np.ndarray]
Learner = Callable[[np.ndarray], Stored]
"""Learns from the signals where a mask holds."""

IMAGES = ("spectrogram", "ambiguity")
MOST_EXEMPLARS = 64  # of a class for its templates, since aligning them costs the square
_FEWEST_RANKED = 30  # examples of a class; with fewer, the stack overfits the extra scores
_ROW_ARRAYS = ("owners", "anchors")  # either has a row for each template or anchor
_SCORES = {kind: jax.jit(function, static_argnames="view") for kind, function in SCORES.items()}


@dataclass(frozen=True, eq=False)
class Trained:
    expert: Expert
    stored: Stored
    held_out: np.ndarray  # [signals, scores, classes]
    nested: np.ndarray  # [folds, *held_out.shape]: the same from copies that also never saw that fold


def train_experts(
    views: dict[str, np.ndarray], spans: tuple[str, ...], labels: np.ndarray, folds: np.ndarray
) -> list[Trained]:
    splits = training_sets(labels, folds, 1) | training_sets(labels, folds, 2)
    return [
        _train(*candidate, views, folds, splits) for candidate in _candidates(views, spans, labels, folds)
    ]


def _candidates(
    views: dict[str, np.ndarray], spans: tuple[str, ...], labels: np.ndarray, folds: np.ndarray
) -> Iterator[tuple[Kind, str, Learner]]:
    def on(view: str, fit: Callable[[np.ndarray, np.ndarray], Stored]) -> Learner:
        return lambda usable: fit(views[view][usable], labels[usable])

    for view in ("statistics", *(view for view in views if view.startswith("base_"))):
        yield "pairs", view, on(view, fit_pairs)
        yield "kernel", view, on(view, fit_kernel)
    kind: Kind = "ranked_templates" if np.median(np.bincount(labels)) >= _FEWEST_RANKED else "templates"
    for span in spans:
        for view in (f"{span}_{image}" for image in IMAGES):
            yield "kernel", view, on(view, fit_kernel)
        alignments = [
            templates.align(views[span], views[f"{span}_noise"], _exemplars(labels == label, folds))
            for label in range(labels.max() + 1)
        ]
        if templates.repeats(alignments):
            yield kind, span, partial(templates.fit_templates, alignments)


def _exemplars(in_class: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """A class's signals, taken from each fold in turn until there are enough."""
    turns = zip_longest(*(np.flatnonzero(in_class & (folds == fold)) for fold in range(folds.max() + 1)))
    return np.array([index for turn in turns for index in turn if index is not None][:MOST_EXEMPLARS])


def _train(
    kind: Kind,
    view: str,
    learn: Learner,
    views: dict[str, np.ndarray],
    folds: np.ndarray,
    splits: dict[tuple[int, ...], np.ndarray],
) -> Trained:
    stored = {name: array.astype(np.float32) for name, array in learn(folds >= 0).items()}
    rows = max((len(stored[name]) for name in _ROW_ARRAYS if name in stored), default=0)
    inputs = {name: views[name] for name in (view, f"{view}_noise") if name in views}
    scores = {}
    for held, usable in splits.items():
        score = partial(_SCORES[kind], jax.device_put(_resized(kind, learn(usable), rows)), view=view)
        tested = np.isin(folds, held)
        scores[held] = in_batches(score, ({name: array[tested] for name, array in inputs.items()},))
    count = folds.max() + 1
    held_out = np.concatenate([scores[fold,] for fold in range(count)])
    held_out = held_out[np.argsort(np.argsort(folds, kind="stable"))]
    nested = np.repeat(held_out[None], count, axis=0)
    for held in splits:
        for outer, inner in permutations(held, 2):
            nested[outer, folds == inner] = scores[held][folds[np.isin(folds, held)] == inner]
    return Trained(Expert(kind, view, rows), stored, held_out, nested)


def _resized(kind: Kind, stored: Stored, rows: int) -> Stored:
    """With rows of zeros, which score nothing, so that all folds share one compiled shape or a few."""
    if kind == "pairs":
        return stored
    step = rows + 32 * (kind != "kernel")  # fewer examples may merge less, and so give more templates
    return {
        name: np.pad(array, ((0, -len(array) % step), (0, 0))) if array.ndim == 2 else array
        for name, array in stored.items()
    }
