"""The random choices of one signal, all from one draw: a key for each would take minutes to compile."""

from collections.abc import Sequence

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from radmod_jax.dsp.arithmetic import phasor
from radmod_jax.waveforms.general.window import WINDOW
from radmod_jax.waveforms.random_bits import uniform_pairs
from radmod_jax.xla.barriers import stored

_CHOICES = 760  # single numbers
_SERIES = 6  # two uniform series, and the radii and angles of two Gaussian ones


class Sampler:
    """Hands out independent numbers, each once, and a few series of `length` values.

    Numbers go out in the order of the calls, so adding or moving a call changes what each key generates.
    """

    def __init__(self, key: Array, length: int = WINDOW) -> None:
        pairs = uniform_pairs(key, (_CHOICES + _SERIES * length) // 2)
        values = stored(jnp.minimum(jnp.concatenate(pairs), 1 - 2.0**-23))
        self._choices, self._used = values[:_CHOICES], 0
        series = values[_CHOICES:].reshape(_SERIES, length)
        # The families share these series, since only one family is kept. The channel reads some backwards.
        self.fractions, self.other_fractions = series[:2]
        self.gaussian, self.noise = jnp.sqrt(-jnp.log(series[2::2])) * phasor(series[3::2])

    def many(self, count: int) -> Array:
        self._used += count
        assert self._used <= _CHOICES
        return self._choices[self._used - count : self._used]

    def uniform(self, low: ArrayLike = 0.0, high: ArrayLike = 1.0) -> Array:
        return self.many(1)[0] * jnp.subtract(high, low) + low

    def log_uniform(self, low: ArrayLike, high: ArrayLike) -> Array:
        return jnp.exp(self.uniform(jnp.log(low), jnp.log(high)))

    def integer(self, low: int, high: int | Array) -> Array:
        """From `low` to `high`, both included."""
        return low + self.uniform(0, high - low + 1).astype(jnp.int32)

    def bernoulli(self, probability: ArrayLike) -> Array:
        return self.uniform() < probability

    def mixture(self, probability: ArrayLike, value: ArrayLike, otherwise: ArrayLike = 0) -> Array:
        """`value` if a Bernoulli draw succeeds. Both are evaluated, so draws in either are always made."""
        return jnp.where(self.bernoulli(probability), value, otherwise)

    def pick(self, choices: Sequence[float]) -> Array:
        return jnp.asarray(choices)[self.integer(0, len(choices) - 1)]

    def wave(self, position: ArrayLike, terms: int = 3) -> Array:
        """A smooth random curve of RMS about 0.7, with up to one cycle for each unit of `position`."""
        rates, phases = self.many(terms), self.many(terms)
        waves = [phasor((0.15 + 0.85 * rates[term]) * position + phases[term]).real for term in range(terms)]
        return sum(waves[1:], waves[0]) / terms**0.5
