"""Teaches a trained classifier to say "unknown"."""

from dataclasses import replace

import numpy as np

from radmod_jax.data.source import Source, unpadded
from radmod_jax.dsp.coverage import outside_band
from radmod_jax.inference.classifier import Classifier
from radmod_jax.inference.decision import UNKNOWN
from radmod_jax.inference.familiarity import FEATURES, MOST_ANCHORS, learn_familiarity
from radmod_jax.inference.inputs import padded

_MOST_HELD_OUT = 4096
_LEAST_READ = 64  # training signals of a class


def with_unknown(classifier: Classifier, train: Source, validation: Source) -> Classifier:
    """The classifier with anchors from `train`, and a limit from signals that it did not learn from.

    Those are `validation`, and more of `train` if it is endless. A few thousand of each are read at most.
    A model with a class called "unknown" has learned to say it, and comes back as it is.
    """
    if UNKNOWN in classifier.classes:
        return classifier
    assert validation.size is not None
    rng, classes = np.random.default_rng(0), len(classifier.classes)
    held = min(validation.size, _MOST_HELD_OUT)
    wanted = int(np.clip(validation.size, _LEAST_READ * classes, MOST_ANCHORS * classes))
    drawn = rng.choice(train.size or 2**32, min(train.size or 2 * wanted, 2 * wanted), replace=False)
    samples = [(train, drawn[:wanted], -1), (validation, rng.choice(validation.size, held, replace=False), 0)]
    if train.size is None:  # its ranges may be wider than those of the validation split
        samples.append((train, drawn[wanted:], 0))
    rows, labels, folds = zip(
        *(
            (iq, classifier.classes.index(source.classes[label]), fold)
            for source, indices, fold in samples
            # Batches of the size that scored the validation split need no new program.
            for iq, label, _ in unpadded(source, min(held, 512), np.sort(indices))
            if _is_covered(classifier, iq)
        ),
        strict=True,
    )
    spaces = {FEATURES: classifier.embed(rows, [len(row) for row in rows])}
    found = learn_familiarity(rows, spaces, np.array(labels), classes, np.array(folds))
    return replace(classifier, familiarity=found)


def _is_covered(classifier: Classifier, iq: np.ndarray) -> bool:
    """Training takes some signals that `predict` would refuse."""
    (shortest, longest), (low, high) = classifier.lengths, classifier.contract.band
    if not (shortest <= len(iq) <= longest and iq.any() and np.isfinite(iq).all()):
        return False
    return high - low >= 1 or not outside_band(*padded([iq], [0], len(iq)), (low, high))[0]
