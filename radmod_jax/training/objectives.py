"""What a stage minimises."""

import math
from collections.abc import Mapping
from typing import ClassVar, Literal

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from radmod_jax.data.source import UNLABELLED
from radmod_jax.errors import require
from radmod_jax.parts import Table, check_choice


def supcon_loss(embeddings: Array, labels: Array, temperature: float = 0.07) -> Array:
    """The supervised contrastive loss: equation 7 of the SL-CL paper, after Khosla et al. (2020).

    An anchor is left out of its own positives and its own denominator. The result is the mean over the
    anchors that have a positive, and 0 if none has.

    Args:
      embeddings: `[batch, width]`. They are scaled to unit length here.
      labels: `int[batch]`.
    """
    z, labels = jnp.asarray(embeddings, jnp.float32), jnp.asarray(labels)
    require(
        z.ndim == 2 and labels.shape == z.shape[:1],
        f"embeddings must be [batch, width] and labels [batch], not {z.shape} and {labels.shape}",
    )
    # Both limits are finite, so that a zero embedding or a batch of one still has a finite gradient.
    z *= jax.lax.rsqrt(jnp.maximum((z**2).sum(-1, keepdims=True), 1e-24))
    others = ~jnp.eye(len(z), dtype=bool)
    similarity = jnp.matmul(z, z.T, precision="highest") / temperature
    log_probability = jax.nn.log_softmax(jnp.where(others, similarity, -1e30))
    positive = others & (labels[:, None] == labels)
    positives = positive.sum(-1)
    by_anchor = -jnp.where(positive, log_probability, 0).sum(-1) / jnp.maximum(positives, 1)
    return by_anchor.sum() / jnp.maximum((positives > 0).sum(), 1)


class Objective(nn.Module):
    """A loss on a batch. Its own parameters, if it has any, are dropped when its stage ends."""

    views: ClassVar[int] = 1
    """How many augmented copies of each signal it gets, in adjacent rows."""

    takes_unlabelled: ClassVar[bool] = False
    """Whether it handles the label `UNLABELLED`."""

    def __call__(self, features: Array, logits: Array, labels: Array) -> Array:
        raise NotImplementedError


class CrossEntropy(Objective):
    """The mean negative log-probability that the head gives to the true class."""

    label_smoothing: float = 0.0
    """The share of each target that is spread evenly over all classes."""
    class_weights: Literal["balanced"] | dict[str, float] | tuple[float, ...] | None = None
    """Of each signal in the mean, by its class. `for_classes` turns the first two forms into the third."""

    def __post_init__(self) -> None:
        require(0 <= self.label_smoothing < 1, "label_smoothing must be from 0 to below 1")
        super().__post_init__()

    @nn.nowrap
    def for_classes(self, counts: Mapping[str, int]) -> "CrossEntropy":
        """With a weight for each class in order, given how many training signals each has."""
        weights = self.class_weights
        if weights is None:
            return self
        if isinstance(weights, str):
            weights = tuple(max(counts.values()) / max(count, 1) for count in counts.values())
        elif isinstance(weights, Mapping):
            for name in weights:
                check_choice(name, counts, "class in class_weights")
            weights = tuple(weights.get(name, 1.0) for name in counts)
        require(
            len(weights) == len(counts) and all(0 < weight < math.inf for weight in weights),
            f"class_weights must hold a positive number for each of the {len(counts)} classes",
        )
        return self.clone(class_weights=weights)

    def __call__(self, features: Array, logits: Array, labels: Array) -> Array:
        losses = _cross_entropy(logits, labels)
        if self.label_smoothing:
            losses += self.label_smoothing * (-jax.nn.log_softmax(logits).mean(-1) - losses)
        if self.class_weights is None:
            return losses.mean()
        return jnp.average(losses, weights=jnp.array(self.class_weights)[labels])


class SupCon(Objective):
    """`supcon_loss` on a two-layer projection of the features."""

    temperature: float = 0.07
    hidden: int = 512
    projection: int = 128

    def __post_init__(self) -> None:
        require(min(self.temperature, self.hidden, self.projection) > 0, "every field must be positive")
        super().__post_init__()

    @nn.compact
    def __call__(self, features: Array, logits: Array, labels: Array) -> Array:
        hidden = nn.relu(nn.Dense(self.hidden, name="hidden")(features))
        return supcon_loss(nn.Dense(self.projection, name="projection")(hidden), labels, self.temperature)


class SimCLR(SupCon):
    """NT-Xent (Chen et al., 2020): the one positive of each view is the other view of the same signal."""

    views: ClassVar[int] = 2
    takes_unlabelled: ClassVar[bool] = True

    temperature: float = 0.2

    def __call__(self, features: Array, logits: Array, labels: Array) -> Array:
        return super().__call__(features, logits, jnp.arange(len(features)) // self.views)


class PseudoLabels(Objective):
    """Cross-entropy, in which an unlabelled signal takes its predicted class if that is confident enough."""

    takes_unlabelled: ClassVar[bool] = True

    threshold: float = 0.95
    weight: float = 0.5
    """Of a pseudo-label, against a true label's 1."""

    def __post_init__(self) -> None:
        require(
            0 <= self.threshold <= 1 and self.weight >= 0,
            "threshold must be from 0 to 1, and weight 0 or more",
        )
        super().__post_init__()

    def __call__(self, features: Array, logits: Array, labels: Array) -> Array:
        labelled = labels != UNLABELLED
        confident = jax.nn.softmax(logits).max(-1) >= self.threshold
        weights = jnp.where(labelled, 1, self.weight * confident)
        return (weights * _cross_entropy(logits, jnp.where(labelled, labels, logits.argmax(-1)))).mean()


def _cross_entropy(logits: Array, labels: Array) -> Array:
    return -jnp.take_along_axis(jax.nn.log_softmax(logits), labels[:, None], -1)[:, 0]


OBJECTIVES: Table = {
    "cross_entropy": CrossEntropy,
    "supcon": SupCon,
    "simclr": SimCLR,
    "pseudo_labels": PseudoLabels,
}
