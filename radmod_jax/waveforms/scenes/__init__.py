"""Wideband scenes: many signals in noise, each with its true box. `docs/detection.md` describes them."""

from dataclasses import asdict, dataclass
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from radmod_jax.checks import Range, check_number, check_range
from radmod_jax.dsp.arithmetic import phasor, wrap
from radmod_jax.dsp.mixers import carrier_cycles
from radmod_jax.errors import require
from radmod_jax.parts import check_choice
from radmod_jax.waveforms.general import GENERAL_CLASSES, UNKNOWN
from radmod_jax.waveforms.general.sampler import Sampler
from radmod_jax.waveforms.scenes.emitter import burst
from radmod_jax.waveforms.scenes.receiver import received
from radmod_jax.waveforms.signals import complex_normal

_MOST_EMITTERS, _MOST_HOPS, _MOST_DRAWS = 32, 8, 400
MODULATIONS = tuple(name for name in GENERAL_CLASSES if name not in ("noise", UNKNOWN))
_EDGE = 0.46  # cycles a sample
_LEAST_ENERGY = 100  # of one burst or pulse, over the noise density: nothing could find much less


class Scene(NamedTuple):
    iq: Array  # complex64[samples], with noise of unit power before the receiver
    boxes: Array  # [emitter, hop, 6]: start, stop, low, high, SNR in dB, and class; NaN where there is none
    spur: Array  # the frequency of the receiver's own carrier, or NaN


@dataclass(frozen=True)
class SceneSet:
    """Frequencies are in cycles a sample. Sets with the same `samples` share one compiled program."""

    samples: int = 2**19
    emitters: tuple[int, int] = (4, 20)
    snr_db: Range = (0.0, 50.0)  # within each signal's band
    bandwidth: Range = (1e-4, 0.5)
    hopping: float = 0.3  # the share of emitters that hop, of those whose bursts are short enough
    crowded: float = 0.3  # the share of scenes whose signals lie side by side
    faults: float = 0.35  # the chance of each fault of the receiver
    classes: tuple[str, ...] = MODULATIONS  # one that is named twice is drawn twice as often

    def __post_init__(self) -> None:
        require(self.samples in [2**n for n in range(16, 23)], "samples must be a power of 2, 2¹⁶ to 2²²")
        check_range("emitters", self.emitters, 0, _MOST_EMITTERS)
        check_range("snr_db", self.snr_db, -20, 80)
        check_range("bandwidth", self.bandwidth, 1e-5, 0.5)
        for name in ("hopping", "crowded", "faults"):
            check_number(name, getattr(self, name), 0, 1)
        require(self.classes, "classes must name at least one")
        for name in self.classes:
            check_choice(name, MODULATIONS, "class")

    def draw(self, key: Array) -> Scene:
        shares = np.cumsum([self.classes.count(name) for name in GENERAL_CLASSES]) / len(self.classes)
        return _scene(key, jax.tree.map(jnp.float32, asdict(self) | {"classes": shares}), self.samples)


SCENE_SETS = {
    "scenes": SceneSet(),
    "separate_scenes": SceneSet(2**19, (8, 12), (10.0, 25.0), (1e-3, 0.1), hopping=0, crowded=0, faults=0),
}


@partial(jax.jit, static_argnames="samples")
def _scene(key: Array, ranges: dict[str, Any], samples: int) -> Scene:
    key, emitter_key, noise_key, receiver_key = jax.random.split(key, 4)
    share, crowding = jax.random.uniform(key, (2,))
    fewest, most = ranges["emitters"]
    wanted = jnp.floor(fewest + share * (most + 1 - fewest))

    def add(state: tuple) -> tuple:
        draws, placed, iq, boxes, taken = state
        rng = Sampler(jax.random.fold_in(emitter_key, draws))
        fits, signal, own_boxes, room = _emitter(rng, ranges, crowding < ranges["crowded"], taken, samples)
        slot = jnp.where(fits, placed, _MOST_EMITTERS)  # past the end, so nothing is set
        iq += jnp.where(fits, signal, 0)
        return draws + 1, placed + fits, iq, boxes.at[slot].set(own_boxes), taken.at[slot].set(room)

    blank = [jnp.full((_MOST_EMITTERS, *shape), jnp.nan, jnp.float32) for shape in ((_MOST_HOPS, 6), (4,))]
    state: tuple = (0, 0, complex_normal(noise_key, samples), *blank)
    _, _, iq, boxes, _ = jax.lax.while_loop(lambda at: (at[0] < _MOST_DRAWS) & (at[1] < wanted), add, state)
    iq, spur = received(receiver_key, iq, ranges["faults"])
    return Scene(iq, boxes, spur)


def _emitter(rng: Sampler, ranges: dict[str, Any], crowded: Array, taken: Array, samples: int) -> tuple:
    """Whether a new emitter fits beside the rooms `taken`, its samples, its boxes, and the room it takes."""
    label, snr_db = (ranges["classes"] <= rng.uniform()).sum(), rng.uniform(*ranges["snr_db"])
    hopping = rng.bernoulli(ranges["hopping"])
    sent = burst(rng, label, rng.log_uniform(*ranges["bandwidth"]), hopping, samples)
    length, width = sent.length, sent.high - sent.low
    level = 10 ** (snr_db / 10) * width

    gap = jnp.where(sent.is_pulse, rng.log_uniform(2, 100), rng.mixture(0.5, rng.uniform(0, 0.5)))
    interval = (length * (1 + gap)).astype(jnp.int32)
    repeats = jnp.where(sent.is_pulse, rng.log_uniform(3, 60).astype(jnp.int32), rng.integer(3, _MOST_HOPS))
    repeats = jnp.minimum(repeats, (samples - length) // interval + 1)
    repeats = rng.mixture((repeats >= 3) * jnp.where(sent.is_pulse, 0.7, hopping), repeats, 1)
    hops, span = jnp.where(sent.is_pulse, 1, repeats), (repeats - 1) * interval + length
    start = (rng.uniform() * (samples - span)).astype(jnp.int32)
    spacing = jnp.maximum(width, 2e-3) * rng.uniform(1.3, 3)
    channels = jnp.argsort(rng.many(_MOST_HOPS) + (jnp.arange(_MOST_HOPS) >= hops), stable=True) * spacing

    # Its room holds a margin, and unless the scene is crowded, all of its skirts that rise above the noise.
    skirts = jnp.where(~crowded & (level * sent.density > 1), jnp.arange(samples) / samples - 0.5, sent.low)
    margin, quiet = jnp.maximum(width, 2e-3) * jnp.where(crowded, 0.1, 0.5), 0.1 * span + 2000
    below = jnp.minimum(sent.low - margin, skirts.min())
    above = jnp.maximum(sent.high + margin, skirts.max()) + (hops - 1) * spacing
    lowest, highest = -_EDGE - sent.low, _EDGE - sent.high - (hops - 1) * spacing
    centres = lowest + (highest - lowest) * rng.other_fractions[::-1, None]
    concurrent = (taken[:, 0] < start + span + quiet) & (taken[:, 1] > start - quiet)
    middle, reach = (above + below) / 2, (above - below) / 2
    apart = jnp.abs(wrap(centres + middle - taken[:, 2])) - reach - taken[:, 3]
    clearance = jnp.where(concurrent, apart, 1).min(-1)
    best = jnp.argmin(jnp.where(clearance > 0, crowded * clearance, 2))
    centre = centres[best, 0]

    turn, place = jnp.divmod(jnp.arange(samples) - start, interval)
    carrier = phasor(carrier_cycles(centre + channels[jnp.clip(turn, 0, hops - 1)], samples))
    signal = jnp.where((turn >= 0) & (turn < repeats), sent.iq[place] * carrier * jnp.sqrt(level), 0)
    starts, tuned = start + interval * jnp.arange(_MOST_HOPS), centre + channels
    stops = starts + jnp.where(sent.is_pulse, span, length)
    boxes = jnp.stack(jnp.broadcast_arrays(starts, stops, tuned + sent.low, tuned + sent.high, snr_db, label))
    fits = sent.is_whole & (lowest < highest) & (clearance[best] > 0) & (level * length > _LEAST_ENERGY)
    room = jnp.stack([start - quiet, start + span + quiet, centre + middle, reach])
    return fits, signal, jnp.where(jnp.arange(_MOST_HOPS) < hops, boxes, jnp.nan).T, room
