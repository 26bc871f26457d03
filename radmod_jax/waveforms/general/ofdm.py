"""OFDM with the variety of real systems."""

import jax.numpy as jnp
from jax import Array

from radmod_jax.waveforms.general.sampler import Sampler
from radmod_jax.waveforms.general.stream import Stream, choose
from radmod_jax.waveforms.general.window import INDEX, WINDOW

_SIZES = (16, 32, 64, 128, 256, 512, 1024, 2048)


def ofdm(rng: Sampler, band: Array) -> Stream:
    which = rng.pick((0, 1, 2, 2, 2, 2, 3, 3, 4, 4, 5, 6, 7))
    size = jnp.asarray(_SIZES)[which]
    used = rng.uniform(0.6, 0.92)
    cells = _cells(rng, size, used)
    waves = [jnp.fft.ifft(cells.reshape(-1, points), norm="ortho").ravel() for points in _SIZES]

    share = rng.mixture(0.7, rng.pick((1 / 4, 1 / 4, 1 / 4, 1 / 8, 0.07, 1 / 32)), rng.uniform(0.02, 0.5))
    prefix = rng.mixture(0.82, jnp.ceil(share * size)).astype(jnp.int32)
    symbol, place = jnp.divmod(INDEX + rng.mixture(0.4, rng.integer(0, 2047) % size), size + prefix)
    values = choose(which, *waves)[(symbol * size + (place - prefix) % size) % WINDOW]
    return Stream(values, jnp.maximum(used / band, 1), softness=0.07, fewest=jnp.maximum(4 * size, 250))


def _cells(rng: Sampler, size: Array, used: Array) -> Array:
    """The value of each subcarrier of each symbol, in FFT order, one symbol after another."""
    symbol, slot = jnp.divmod(INDEX, size)
    carrier = jnp.where(slot < size // 2, slot, slot - size)
    side = rng.pick((2, 2, 4, 8, 16))
    i, q = (2 * jnp.floor(side * part) + 1 - side for part in (rng.fractions, rng.other_fractions))
    data = rng.mixture(0.15, jnp.sign(i), (i + 1j * q) / jnp.sqrt(2 * (side**2 - 1) / 3))
    known = jnp.sign(rng.gaussian.real)[slot]

    spacing = rng.integer(4, 16)
    pilot = rng.bernoulli(0.6) & ((carrier + rng.mixture(0.3, 3 * symbol)) % spacing == spacing // 2)
    cells = jnp.where(pilot, known * rng.uniform(1, 1.5) * rng.mixture(0.5, known[symbol], 1), data)
    fields = rng.mixture(0.55, rng.pick((1, 2, 2)))
    training = known * rng.mixture(0.4, rng.log_uniform(0.2, 1.5), 1)
    in_frame = symbol % rng.mixture(0.3, 2 * fields + rng.integer(2, 20), WINDOW)
    header = (in_frame < 2 * fields + rng.integer(0, 3)) & (fields > 0)
    cells = jnp.where(header, jnp.sign(i), cells)
    cells = jnp.where(in_frame < 2 * fields, training, cells)
    cells = jnp.where(in_frame < fields, 2 * training * (carrier % 4 == 0), cells)

    block = (slot // jnp.maximum(size // 16, 1) + 16 * (symbol // rng.integer(2, 14))) % WINDOW
    idle = rng.bernoulli(0.16) & (rng.fractions[block] < rng.uniform(0.1, 0.85))
    idle &= (symbol % 7 % 4 > 0) | (carrier % 6 > 0) | rng.bernoulli(0.4)  # pilots may stay on
    return cells * ((jnp.abs(carrier) <= used * size / 2) & ~idle & ((carrier != 0) | rng.bernoulli(0.3)))
