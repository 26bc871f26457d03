"""The parts of the `sig1024` model: a told receiver, a blind one, and small networks that weigh them."""

from typing import Any, ClassVar

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from radmod_jax.checks import check_number
from radmod_jax.classifiers.sig1024 import blind
from radmod_jax.classifiers.sig1024.blind.acquisition import POOLS
from radmod_jax.classifiers.sig1024.cyclic_search import search_families, searched_carriers
from radmod_jax.classifiers.sig1024.symbol_likelihood import (
    QAM,
    proper_evidence,
    real_evidence,
    staggered_evidence,
)
from radmod_jax.classifiers.sig1024.synchronisation import equalise, standard_phase
from radmod_jax.dsp.arithmetic import power
from radmod_jax.dsp.carrier import RaisedCosine, estimate_carrier
from radmod_jax.errors import require
from radmod_jax.models.base import Encoder, Transform
from radmod_jax.xla.chunking import in_chunks

SYMBOL_LIMITS = (16, 1024)  # the carrier search grows with the square of this
_GATE_WIDTH = 32
_VALUES_PER_SAMPLE = 64  # 8 frames at a time on a CPU: more need so much scratch that each call maps it anew


class LikelihoodBank(Transform):
    """Log likelihood ratios of single-carrier modulations at a known symbol rate, as `float32[batch, 126]`.

    Carrier, timing and phase are searched or integrated out, and the noise level is estimated.
    """

    produces: ClassVar[str] = "likelihoods"
    samples_per_symbol: int = 8
    max_carrier: float = 0.1

    def __post_init__(self) -> None:
        check_number("samples_per_symbol", self.samples_per_symbol, 4, 32)
        require(0 < self.max_carrier <= 0.24, f"max_carrier = {self.max_carrier} must be within (0, 0.24]")
        super().__post_init__()

    def __call__(self, iq: Array, lengths: Array) -> Array:
        iq = jnp.pad(iq, ((0, 0), (0, -iq.shape[-1] % self.samples_per_symbol)))
        symbols, (fewest, most) = iq.shape[-1] // self.samples_per_symbol, SYMBOL_LIMITS
        require(
            fewest <= symbols <= most,
            f"likelihood_bank takes {fewest} to {most} symbols, not {symbols}: change the signals' length",
        )
        iq *= jnp.sqrt(iq.shape[-1] / lengths[:, None])  # unit power over the padding too
        return in_chunks(
            jax.vmap(lambda one: _describe(one, self.samples_per_symbol, self.max_carrier)),
            _VALUES_PER_SAMPLE * iq.shape[-1],
            iq,
        )


class TwoReceivers(LikelihoodBank):
    """`likelihood_bank`'s features, and those of a receiver that finds the rate, carrier and echo itself."""

    produces: ClassVar[str] = "two receivers' features"

    def __call__(self, iq: Array, lengths: Array) -> Any:
        whole = jnp.pad(iq, ((0, 0), (0, -iq.shape[-1] % POOLS)))
        describe = jax.vmap(lambda one: blind.describe(one, self.samples_per_symbol))
        return {
            "told": super().__call__(iq, lengths),
            "blind": in_chunks(describe, _VALUES_PER_SAMPLE * whole.shape[-1], whole),
        }


class ResidualMLP(Encoder):
    """A perceptron with `depth` residual blocks."""

    consumes: ClassVar[str] = "likelihoods"
    width: int = 128
    depth: int = 3

    def __post_init__(self) -> None:
        require(self.width >= 1 and self.depth >= 0, "width must be at least 1, and depth at least 0")
        super().__post_init__()

    @nn.compact
    def __call__(self, inputs: Array, train: bool) -> Array:
        def dense(width: int) -> nn.Dense:
            return nn.Dense(width, dtype=self.dtype, precision="highest")

        hidden = dense(self.width)(inputs)
        for _ in range(self.depth):
            inner = dense(2 * self.width)(nn.LayerNorm(dtype=self.dtype)(hidden))
            hidden += dense(self.width)(nn.gelu(inner))
        return hidden.astype(jnp.float32)


class GatedMLP(Encoder):
    """A `residual_mlp` for each receiver, and a smaller one that decides how much say each has."""

    consumes: ClassVar[str] = TwoReceivers.produces
    width: int = 128
    depth: int = 3

    def __post_init__(self) -> None:
        ResidualMLP(self.dtype, self.width, self.depth, parent=None)  # which checks the fields
        super().__post_init__()

    @nn.compact
    def __call__(self, inputs: dict[str, Array], train: bool) -> Array:
        told, found = (
            ResidualMLP(self.dtype, self.width, self.depth, name=name)(inputs[name], train)
            for name in ("told", "blind")
        )
        both = jnp.hstack([inputs["told"], inputs["blind"], found])
        weighed = ResidualMLP(self.dtype, _GATE_WIDTH, 2, name="weighing")(both, train)
        is_as_told = nn.sigmoid(nn.Dense(1, precision="highest", name="gate")(weighed))
        return jnp.hstack([is_as_told * told, (1 - is_as_told) * found])


def _describe(iq: Array, samples_per_symbol: int, max_carrier: float) -> Array:
    """One frame's features. Their gains and compression only bring them near unit spread."""
    iq = standard_phase(iq)  # or the grids of phases would make the answer depend on the carrier's a little
    searches = search_families(iq, samples_per_symbol, max_carrier)
    band = estimate_carrier(power(jnp.fft.fft(iq)) / len(iq), RaisedCosine(samples_per_symbol, max_carrier))

    carriers = jnp.asarray(searched_carriers(len(iq), max_carrier), jnp.float32)
    line = carriers[searches["real"].total.max(0).argmax()]
    as_real = equalise(iq, line, band.rolloff, samples_per_symbol, gain=2)
    real = real_evidence(as_real)

    as_proper = equalise(iq, band.frequency, band.rolloff, samples_per_symbol)
    drift = band.deviation * samples_per_symbol
    proper = proper_evidence(as_proper, drift)

    rivals = [
        jnp.stack([_soft_maxima(search.total) for search in searches.values()], 1),
        jnp.stack([_soft_maxima(search.covariance) for search in searches.values()], 1),
        jnp.stack([real["marginal"], real["best"]]),
        jnp.concatenate([staggered_evidence(as_proper, drift), proper["marginal"]]),
        proper["best"],
        jnp.stack([proper["marginal"][-len(QAM) :], proper["full"]]),
    ]
    levels = jnp.stack(
        [as_real.snr / 2, as_proper.snr, as_proper.noise, band.deviation * 300, band.rolloff / 0.45]
    )
    described = [
        # The margins between rivals decide, and compressing the scores alone would blur them.
        *(jnp.arcsinh(scores / 3) for scores in rivals),
        *(jnp.arcsinh(scores - scores.max(-1, keepdims=True)) for scores in rivals),
        *(10 * evidence["histogram"] for evidence in (real, proper)),
        jnp.log(levels),
        jnp.arcsinh(band.evidence / 3),
    ]
    return jnp.concatenate([part.ravel() for part in described])


def _soft_maxima(statistic: Array) -> Array:
    """The maximum, and `log mean exp(d · statistic) / d` for signals d = 2 and 4 deviations strong."""
    top = statistic.max()
    weak = jnp.exp(2 * (statistic - top))
    return top + jnp.stack([0, jnp.log(weak.mean()) / 2, jnp.log((weak**2).mean()) / 4])
