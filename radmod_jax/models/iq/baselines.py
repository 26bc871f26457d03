"""Four of the usual baselines on RadioML. `docs/radioml.md` lists where they depart from the originals."""

from functools import partial

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array, lax

from radmod_jax.checks import check_number
from radmod_jax.models.iq.inputs import SequenceEncoder, WithDropout
from radmod_jax.models.iq.layers import Conv1d, Recurrent, pairs
from radmod_jax.models.layers import BatchNorm

_Conv = partial(Conv1d, kernel_init=nn.initializers.he_normal())  # keeps the scale through a ReLU
_SELU_FLOOR = -1.7580993408473766


def _two_lstms(x: Array) -> Array:
    return Recurrent("lstm", 128, name="lstm1")(Recurrent("lstm", 128, name="lstm0")(x.swapaxes(0, 1)))[-1]


class LSTM2(SequenceEncoder):
    """Two LSTMs, meant for amplitude and phase (Rajendran et al., 2018)."""

    @nn.compact
    def __call__(self, inputs: Array, train: bool) -> Array:
        return _two_lstms(inputs.astype(self.dtype))


class MCLDNN(WithDropout):
    """Convolutions of I and Q, together and apart, then two LSTMs and two dense layers (Xu et al., 2020)."""

    @nn.compact
    def __call__(self, inputs: Array, train: bool) -> Array:
        iq = inputs.astype(self.dtype)
        i, q = jnp.split(iq, 2, -1)
        # The original's maps have a row for I and one for Q, and its first kernel overhangs the second.
        together, shared = _Conv(50, 8, name="together"), _Conv(50, 8, name="shared")
        maps = []
        for name, own, from_here_down in (("i", i, iq), ("q", q, jnp.concatenate([q, 0 * q], -1))):
            apart = nn.relu(_Conv(50, 8, "causal", name=name)(own))
            maps += [together(from_here_down), shared(apart)]
        x = _two_lstms(nn.relu(_Conv(100, 5, "valid", name="merge")(nn.relu(jnp.concatenate(maps, -1)))))
        for layer in range(2):
            x = nn.selu(nn.Dense(128, name=f"dense{layer}")(x))
            x = nn.Dropout(self.dropout, deterministic=not train)(x)
        return x


class PETCGDNN(SequenceEncoder):
    """Turns the signal by an estimated phase, then two convolutions and a GRU (Zhang et al., 2021)."""

    @nn.compact
    def __call__(self, inputs: Array, train: bool) -> Array:
        # From zero, since at unit power the original's starting weights turn each signal at random.
        angle = nn.Dense(1, kernel_init=nn.initializers.zeros, name="phase")(lax.collapse(inputs, 1))
        i, q, cos, sin = inputs[..., 0], inputs[..., 1], jnp.cos(angle), jnp.sin(angle)
        x = jnp.stack([i * cos + q * sin, q * cos - i * sin], -1).astype(self.dtype)
        x = nn.relu(_Conv(75, 8, "valid", name="conv0")(x))
        x = nn.relu(_Conv(25, 5, "valid", name="conv1")(x))
        return Recurrent("gru", 128, name="gru")(x.swapaxes(0, 1))[-1]


class ResNet1d(WithDropout):
    """Six residual stacks, each halving the length, then two dense layers (O'Shea et al., 2018)."""

    dropout: float = 0.1
    taps: int = 6
    """The paper states no kernel size. This one comes nearest to its count of parameters."""

    def __post_init__(self) -> None:
        check_number("taps", self.taps, 1, 64)
        super().__post_init__()

    @nn.compact
    def __call__(self, inputs: Array, train: bool) -> Array:
        def convolved(x: Array, name: str) -> Array:
            x = Conv1d(32, self.taps, use_bias=False, name=f"conv{name}")(x)
            return BatchNorm(name=f"norm{name}")(x, train)

        x = inputs.astype(self.dtype)
        for stack in range(6):
            x = Conv1d(32, name=f"entry{stack}")(x)
            for unit in range(2):
                x += convolved(nn.relu(convolved(x, f"{stack}_{unit}a")), f"{stack}_{unit}b")
            x = jnp.maximum(*jnp.split(pairs(x), 2, -1))
        x = lax.collapse(x, 1)
        for layer in range(2):
            x = nn.selu(nn.Dense(128, name=f"dense{layer}")(x))
            if train and self.dropout:
                x = alpha_dropout(self.make_rng("dropout"), x, self.dropout)
        return x


def alpha_dropout(key: Array, x: Array, rate: float) -> Array:
    """Drops to SELU's floor, then restores zero mean and unit variance (Klambauer et al., 2017)."""
    dropped = jnp.where(jax.random.bernoulli(key, rate, x.shape), _SELU_FLOOR, x)
    return (dropped - rate * _SELU_FLOOR) / ((1 - rate) * (1 + rate * _SELU_FLOOR**2)) ** 0.5
