"""Fits the last layers and the head to stored evidence."""

from collections.abc import Mapping
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from radmod_jax.classifiers.general.network import Verdict
from radmod_jax.classifiers.general.recipe.evidence import Evidence
from radmod_jax.progress import progress_bar

_BATCH = 512
_DROPPED = (0.25, 0.1)  # of the learned and of the demodulated evidence


class Top(nn.Module):
    """The part of the network that trains, under the names that it has there."""

    width: int
    classes: int

    @nn.compact
    def __call__(self, evidence: tuple[Array, ...], train: bool = False) -> Array:
        features = Verdict(self.width, "float32", name="verdict")(
            tuple(x.astype("f4") for x in evidence), train
        )
        return nn.Dense(self.classes, name="head")(features)


def fitted(top: Top, train: Evidence, epochs: int) -> Mapping[str, Any]:
    steps, rng = epochs * len(train.labels) // _BATCH, np.random.default_rng(0)
    variables = top.init(jax.random.key(0), tuple(x[:2] for x in train[:2]))
    schedule = optax.warmup_cosine_decay_schedule(0, 2e-3, steps // 30, steps)
    optimiser = optax.adamw(
        schedule, weight_decay=0.25, mask=lambda tree: jax.tree.map(lambda x: x.ndim > 1, tree)
    )
    means = [x[:4096].mean(0, dtype=np.float32) for x in train[:2]]
    # Masks are drawn once, and dealt out afresh: random bits would cost more than the layers.
    masks = [rng.random((8 * _BATCH, len(mean))) > share for mean, share in zip(means, _DROPPED, strict=True)]

    def loss(params: Any, statistics: Any, batch: Evidence, kept: list[Array]) -> tuple[Array, Any]:
        thinned = tuple(
            mean + (x - mean) * mask / (1 - share)
            for x, mean, mask, share in zip(batch, means, kept, _DROPPED, strict=False)
        )
        logits, changed = top.apply({"params": params} | statistics, thinned, True, mutable="batch_stats")
        return optax.softmax_cross_entropy_with_integer_labels(
            jnp.asarray(logits), batch.labels
        ).mean(), changed

    @jax.jit
    def step(params: Any, statistics: Any, state: Any, batch: Evidence, kept: list[Array]) -> tuple[Any, ...]:
        gradients, statistics = jax.grad(loss, has_aux=True)(params, statistics, batch, kept)
        updates, state = optimiser.update(gradients, state, params)
        return optax.apply_updates(params, updates), statistics, state

    params, statistics = variables["params"], {"batch_stats": variables["batch_stats"]}
    state, order = (
        optimiser.init(params),
        np.concatenate([rng.permutation(len(train.labels)) for _ in range(epochs)]),
    )
    with progress_bar("verdict", steps) as advance:
        for number, rows in enumerate(order[: steps * _BATCH].reshape(steps, _BATCH), 1):
            kept = [mask[rng.integers(7 * _BATCH) :][:_BATCH] for mask in masks]
            params, statistics, state = step(
                params, statistics, state, Evidence(*(x[rows] for x in train)), kept
            )
            advance(number)
    # Dropout widened the spread that normalisation has measured, so it is measured again without.
    measure = jax.jit(
        lambda old, batch: top.apply({"params": params} | old, batch, True, mutable="batch_stats")[1]
    )
    for rows in np.resize(order, (40, 4 * _BATCH)):
        statistics = measure(statistics, tuple(x[rows] for x in train[:2]))
    return {"params": params} | statistics
