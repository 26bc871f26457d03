"""Noise-free pulses of the radar set at baseband, with time scaled so that each fills the same cells.

At that scale a code depends only on its order, and a sweep only on its time-bandwidth product.
"""

import jax.numpy as jnp
import numpy as np
from jax import Array

from radmod_jax.checks import Range
from radmod_jax.dsp.arithmetic import phasor, power
from radmod_jax.waveforms.pulses import RadarSet
from radmod_jax.waveforms.radar_codes import CODES, baseband_pulse

COMPLEX_CLASSES = ("LFM", "NLFM", "Frank", "P1", "P2", "P3", "P4")
REAL_CLASSES = ("BPSK", "T1", "T2", "T3", "T4")  # two phase states, which halves the work of matching

# Steps in time-bandwidth product. A binary code decorrelates much faster than a smooth sweep.
_STEPS = {"LFM": 1.0, "NLFM": 1.5, "T3": 0.25, "T4": 0.5}
_OVERSAMPLING = 8


def variants(name: str, time_bandwidth: Range, largest_order: int) -> np.ndarray:
    """`[templates, 3]`: the order, time-bandwidth product and sweep direction of each template of a class."""
    low, high = time_bandwidth
    products = np.arange(low, high + _STEPS[name] / 2, _STEPS[name]) if name in _STEPS else [0]
    directions = (1, -1) if name in ("LFM", "NLFM") else (1,)
    orders = tuple(range(4, largest_order + 1))
    codes = RadarSet(orders=orders, p2_orders=orders[::2], chips=tuple(m * m for m in orders))
    return np.array([(m, bn, s) for m in codes.orders_of(name) for s in directions for bn in products])


def templates(names: tuple[str, ...], time_bandwidth: Range, largest_order: int, cells: int) -> Array:
    """`complex64[templates, cells]` of unit power: the `variants` of each class in turn."""
    fine = _OVERSAMPLING * cells
    phases = []
    for name in names:
        chosen = variants(name, time_bandwidth, largest_order)
        order, product, direction = jnp.asarray(chosen.T[..., None], jnp.float32)
        pulse = baseband_pulse(fine, product, order.astype(int), states=2, direction=direction)
        phases.append(CODES[name](jnp.arange(fine), pulse))
    means = phasor(jnp.concatenate(phases)).reshape(-1, cells, _OVERSAMPLING).mean(-1)
    return means / jnp.sqrt(power(means).mean(-1, keepdims=True))
