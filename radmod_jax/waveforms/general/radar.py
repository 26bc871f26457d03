"""Radar pulses of any time-bandwidth product. One that outlasts the window is compressed in time."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from radmod_jax.dsp.time_compression import SNIPPET
from radmod_jax.waveforms.general.sampler import Sampler
from radmod_jax.waveforms.general.stream import choose, is_among
from radmod_jax.waveforms.general.window import FINE, WINDOW
from radmod_jax.waveforms.radar_codes import CODES, baseband_pulse

CODED_CLASSES = tuple("Barker" if name == "BPSK" else name for name in CODES)
PULSE_CLASSES = (*CODED_CLASSES, "Costas", "CSS")
_LONGEST = 60_000  # samples; with 10,000 chips, this keeps the codes' arithmetic inside int32
_SWEEPS = 2  # LFM and NLFM come first
_MOST_HOPS = 30


def _costas_codes() -> np.ndarray:
    """`[codes, 30]`, padded with -1: Welch's for each primitive root, and those with a corner removed."""
    powers = [
        [pow(root, n, p) - 1 for n in range(p - 1)] for p in (5, 7, 11, 13, 17, 23, 31) for root in range(p)
    ]
    whole = [code for code in powers if sorted(code) == list(range(len(code)))]
    codes = whole + [[hop - 1 for hop in code[1:]] for code in whole]
    codes = [
        code for code in codes for _ in range(4 if len(code) < 7 else 1)
    ]  # short ones are few, but common
    return np.array([code + [-1] * (_MOST_HOPS - len(code)) for code in codes])


_COSTAS = _costas_codes()


def pulse(rng: Sampler, band: Array, kind: Array, odd: Array) -> tuple[Array, Array]:
    """The frequency at each fine sample, and the length, of `PULSE_CLASSES[kind]` or of an `odd` sweep."""

    def among(*names: str) -> Array:
        return is_among(PULSE_CLASSES, kind, *names) & ~odd

    # The time-bandwidth product, which also sets the count of chips.
    product = rng.mixture(0.6, rng.log_uniform(10, 120), rng.log_uniform(100, 10_000))
    hops = jnp.asarray(_COSTAS)[rng.integer(0, len(_COSTAS) - 1)]
    count = (hops >= 0).sum()
    spacing = rng.mixture(0.5, rng.log_uniform(1, 80 / count), 1)  # cycles a hop
    product = jnp.where(among("Costas"), count**2 * spacing, product)
    continuous = among("CSS") | (among("LFM") & rng.bernoulli(0.35))
    filling = band * rng.mixture(0.6, WINDOW - 1, rng.log_uniform(1500, 14_000))
    product = jnp.where(continuous, filling, product)
    side = jnp.maximum(jnp.sqrt(product).round().astype(jnp.int32), 4)
    side = jnp.where(among("P2"), side // 2 * 2, side)
    chips = rng.mixture(0.5, side**2, jnp.maximum(product, 12).astype(jnp.int32))
    segments = rng.mixture(0.75, rng.integer(4, 6), rng.integer(3, 16))
    barker = rng.pick((5, 7, 7, 11, 11, 13, 13, 13))
    order = jnp.select(
        [among("Barker"), among("P3", "P4"), among("T1", "T2")], [barker, chips, segments], side
    )
    states = rng.mixture(0.88, 2, rng.integer(3, 4))

    # A two-state code is real, so its spectrum is mirrored; the skirts of any code count as its band.
    sweep = jnp.where(among("T1", "T2"), segments * (segments - 1.0), product)
    cycles = sweep * jnp.where(among("T1", "T3") & (states == 2), 2, 1)
    cycles = jnp.select([among("Barker", "P3", "P4"), among("Frank", "P1", "P2")], [order, side**2], cycles)
    skirts = rng.log_uniform(0.9, jnp.where(among("Barker"), 12, jnp.where(product < 200, 4, 2)))
    swept = odd | among("LFM", "NLFM", "Costas", "CSS")
    length = jnp.clip(cycles / band * jnp.where(swept, 1, skirts), 32, _LONGEST).round()

    fine_length = (FINE * length).astype(jnp.int32)
    k = _kept_samples(fine_length)
    code = baseband_pulse(fine_length, product, order, states)
    phases = [law(k % fine_length, code) for law in list(CODES.values())[_SWEEPS:]]
    steps = jnp.diff(choose(jnp.clip(kind - _SWEEPS, 0, len(phases) - 1), *phases)).ravel()
    centre = jnp.where(among("T1", "T3") & (states > 2), sweep / length / 2, 0)
    coded = FINE * (steps - steps.round()) - centre

    time = k[:, :-1].ravel() / fine_length
    law = jnp.select(
        [among("Costas"), among("CSS")],
        [_hopped(rng, time, hops, count), _chirp_keyed(rng, time, product)],
        _sweep(rng, time, product, continuous, jnp.where(odd, 2, kind % _SWEEPS)),
    )
    reversible = ~among("P1", "P2")  # each is nearly the other's conjugate
    direction = jnp.where(reversible & rng.bernoulli(jnp.where(swept, 0.5, 0.25)), -1, 1)
    return direction * jnp.where(swept, law * product / length, coded), jnp.minimum(length, WINDOW)


def _kept_samples(fine_length: Array) -> Array:
    """The fine samples of each snippet, and one more. They run on without a gap if the pulse fits."""
    size, count = FINE * SNIPPET, WINDOW // SNIPPET
    hop = (jnp.maximum(fine_length, FINE * WINDOW) - size) / (count - 1)
    return (jnp.arange(count) * hop).round().astype(jnp.int32)[:, None] + jnp.arange(size + 1)


def _hopped(rng: Sampler, time: Array, hops: Array, count: Array) -> Array:
    """A Costas code from any of its hops, since a Welch code repeats; at times more than once."""
    place = (time * count * rng.mixture(0.15, rng.integer(2, 3), 1)).astype(jnp.int32)
    return (hops[(place + rng.mixture(0.7, rng.integer(0, _MOST_HOPS))) % count] + 0.5) / count - 0.5


def _chirp_keyed(rng: Sampler, time: Array, product: Array) -> Array:
    """LoRa: eight plain chirps, two shifted, two and a quarter reversed, then chirps that start anywhere."""
    symbols = rng.log_uniform(1.2, jnp.maximum(product / 32, 2))
    ramps = time * symbols + rng.mixture(0.2 * (symbols > 6), rng.uniform(0, 12), rng.uniform(13, 14))
    data = ramps - 0.25 * (ramps >= 12.25)
    rising = (data + (ramps >= 8) * rng.fractions[data.astype(jnp.int32)]) % 1 - 0.5
    return jnp.where((ramps >= 10) & (ramps < 12.25), 0.5 - ramps % 1, rising)


def _sweep(rng: Sampler, time: Array, product: Array, continuous: Array, kind: Array) -> Array:
    """Frequency from −1/2 to 1/2 against time from 0 to 1: linear, non-linear, or a random curve."""
    repeats = rng.mixture(
        continuous + 0.2 * (product > 60), rng.log_uniform(1.3, jnp.clip(product / 25, 2, 60)), 1
    )
    ramps = time * repeats + jnp.where(repeats > 1, rng.uniform(), 0)
    falls = rng.mixture(
        0.6, ramps % 2 > 1, rng.fractions[ramps.astype(jnp.int32)] > 0.5
    )  # in turn, or by data
    linear = (ramps % 1 - 0.5) * jnp.where(falls & rng.bernoulli(0.3 * (repeats > 1)), -1, 1)

    v = jnp.clip(2 * time - 1, -1, 1)
    straight = rng.uniform(0.15, 0.65)
    s_curve = (straight * v + (1 - straight) * v * jnp.abs(v) ** rng.uniform(1.5, 7)) / 2
    curved = choose(rng.pick((0, 0, 0, 1, 1, 2)), v**2 - rng.uniform(0.25, 0.5), s_curve, time**2 - 0.45)
    return choose(kind, linear, curved, 0.4 * rng.wave(time * rng.uniform(2.5, 6), 4))
