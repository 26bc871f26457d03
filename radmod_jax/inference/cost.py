"""What a classifier costs: its parameters, arithmetic and latency."""

import math
import statistics
import time
from typing import Any

import jax
import numpy as np

from radmod_jax.inference.classifier import Classifier
from radmod_jax.xla.operations import product_operations

_LEAST_CALLS, _MOST_CALLS, _SECONDS = 5, 100, 0.2
_known: dict[Any, dict[str, Any]] = {}  # a sweep's cells share networks, and compiling one takes seconds


def cost_of(classifier: Classifier) -> dict[str, Any]:
    """For one signal of the length that it trained on, from its samples to its logits."""
    key = classifier.network, classifier.contract.samples
    return _known.get(key) or _known.setdefault(key, _measured(classifier))


def _measured(classifier: Classifier) -> dict[str, Any]:
    samples, variables = classifier.contract.samples, classifier.variables
    iq = np.random.default_rng(0).standard_normal((1, 2 * samples), np.float32).view(np.complex64)
    signal = iq, np.full(1, samples, np.int32)
    traced = jax.jit(classifier.network.apply).trace(variables, *signal)
    flops, compiled = product_operations(traced.jaxpr), traced.lower().compile()
    seconds: list[float] = []
    while len(seconds) < _LEAST_CALLS or (len(seconds) < _MOST_CALLS and sum(seconds) < _SECONDS):
        began = time.perf_counter()
        np.asarray(compiled(variables, *signal)[1])
        seconds.append(time.perf_counter() - began)
    return {
        "parameters": sum(leaf.size for leaf in jax.tree.leaves(variables["params"])),
        "flops": None if math.isnan(flops) else round(flops),
        "latency_ms": 1000 * statistics.median(seconds),
    }
