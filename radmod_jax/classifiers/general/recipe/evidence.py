"""What the fixed branches and the blind receivers make of each window. It is made once, and kept on disk."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np
from jax import Array

from radmod_jax.classifiers.general.recipe.examples import Example
from radmod_jax.inference import Classifier
from radmod_jax.inference.inputs import padded
from radmod_jax.models.network import Network, Variables

_BATCH = 8


class Evidence(NamedTuple):
    learned: np.ndarray
    demodulated: np.ndarray
    labels: np.ndarray


def write_shard(path: Path, model: Classifier, examples: Iterable[Example]) -> None:
    if path.exists():
        return
    windows, names = zip(*examples, strict=True)
    batches = (
        padded(windows, range(first, first + _BATCH), model.contract.samples)
        for first in range(0, len(names), _BATCH)
    )
    parts = [jax.device_get(_evidence(model.network, model.variables, *batch)) for batch in batches]
    learned, demodulated = (np.concatenate(each).astype(np.float16) for each in zip(*parts, strict=True))
    draft = path.with_name(f"partial-{path.name}")
    np.savez(draft, learned, demodulated, [model.classes.index(name) for name in names])
    draft.replace(path)


def read_shards(paths: Iterable[Path]) -> Evidence:
    return Evidence(*map(np.concatenate, zip(*(list(np.load(path).values()) for path in paths), strict=True)))


@partial(jax.jit, static_argnums=0)
def _evidence(network: Network, variables: Variables, iq: Array, lengths: Array) -> tuple[Array, Array]:
    state = network.apply(variables, iq, lengths, mutable="intermediates")[1]
    return state["intermediates"]["encoder"]["evidence"][0]
