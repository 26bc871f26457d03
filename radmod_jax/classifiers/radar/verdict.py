"""The `radar` model: each class fitted to the pulse, and a small network that weighs the fits."""

from functools import partial
from typing import ClassVar, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from radmod_jax.checks import check_number
from radmod_jax.classifiers.radar.network import MatchedFilters, log_likelihood, saturated, trust_in
from radmod_jax.classifiers.radar.search import CLASSES, Fits, fit_classes
from radmod_jax.classifiers.radar.search.codebook import CHIPS
from radmod_jax.classifiers.radar.search.extent import cleaned, extent_of, stretched
from radmod_jax.classifiers.radar.search.grid import pick
from radmod_jax.classifiers.radar.templates import COMPLEX_CLASSES, REAL_CLASSES
from radmod_jax.detection.measures import NOTHING, Measures
from radmod_jax.dsp.arithmetic import product, unit_power
from radmod_jax.dsp.mixers import mix_down
from radmod_jax.errors import require
from radmod_jax.models.base import Encoder, Transform
from radmod_jax.waveforms import RadarSet
from radmod_jax.xla.chunking import in_chunks

_PAPER = RadarSet()
_BANK_SAMPLES = 512
_BANK_SCALES = np.array([[0.5], [1.0]], np.float32)
_SURPRISE = 3.0  # nats, for a carrier outside the radar set's
_FAINT = 0.02  # scales the features that only describe the pulse, so that they cannot make the head confident


class Findings(NamedTuple):
    """Arrays by class are in the order of `search.CLASSES`."""

    fits: Fits
    evidence: Array  # the bank's log-likelihoods, `[batch, expected carriers or any, scales, classes]`
    shares: Array  # what its best template of each class explains
    sizes: Array  # as those of `fits`, from the search or the bank, whichever explains more
    duration: Array  # in samples
    fill: Array  # the pulse's share of its frame


class PulseSearch(Transform):
    """Fits every class to each pulse, by a search and by a bank of templates, which serves fainter pulses.

    Attributes:
      cells: the most that a pulse is stretched over. It bounds the time-bandwidth product.
    """

    produces: ClassVar[str] = "pulse fits"
    any_length: ClassVar[bool] = True
    slow_to_compile: ClassVar[bool] = True

    cells: int = 2048

    def __post_init__(self) -> None:
        check_number("cells", self.cells, 128, 2**14)
        require(self.cells % 128 == 0, f"cells = {self.cells} must be a multiple of 128")
        super().__post_init__()

    @nn.compact
    def __call__(self, iq: Array, lengths: Array) -> Findings:
        cells = min(-(-iq.shape[-1] // 128) * 128, self.cells)
        fits, short, durations = in_chunks(jax.vmap(partial(_search, cells)), 128 * cells, iq, lengths)
        bank, kept = MatchedFilters(largest_order=8, name="bank"), jnp.minimum(durations, _BANK_SAMPLES)
        matches = bank(unit_power(short, kept), kept)

        names, variants = COMPLEX_CLASSES + REAL_CLASSES, bank.variants
        counts = np.array([len(each) for each in variants])
        sizes = np.concatenate([*map(_sizes, names, variants)], dtype=np.float32)
        members = np.repeat(names, counts) == np.array(CLASSES)[:, None]

        # At the radar set's carriers, only its own orders and bandwidths are likely.
        usual = np.concatenate(
            [np.isin(own[:, 0], _PAPER.orders_of(name)) for name, own in zip(names, variants, strict=True)]
        )
        products = np.concatenate(variants, dtype=np.float32)[:, 1]
        low, high = (band * kept[:, None] for band in _PAPER.bandwidth)
        usual = usual & ((products == 0) | ((products > low - 1) & (products < high + 1)))
        priors = jnp.stack([usual + 0.01, jnp.ones(usual.shape)], 1)[:, :, None]
        expected = jnp.concatenate(matches.expected, -1) * (durations <= _BANK_SAMPLES)[:, None]
        shares = jnp.stack([expected, jnp.concatenate(matches.anywhere, -1)], 1)
        nats = log_likelihood(shares, kept[:, None, None])[:, :, None] * _BANK_SCALES
        top = nats.max(-1, keepdims=True)
        sums, totals = (
            product("bxst,ct->bxsc", each, np.float32(members))
            for each in (priors * jnp.exp(nats - top), priors)
        )
        evidence = top + jnp.log(sums / totals + 1e-30)

        best = shares.max(1)[:, None] * members
        chosen = jnp.where(best.max(-1) > fits.shares[:, 0], pick(sizes, best), fits.sizes)
        return Findings(fits, evidence, best.max(-1), chosen, durations, durations / lengths)


def _search(cells: int, iq: Array, length: Array) -> tuple[Fits, Array, Array]:
    """The fits, the pulse as the bank takes it, and its duration."""
    iq = cleaned(iq, length)
    extent = extent_of(iq, length)
    duration = extent.stop - extent.start
    step = jnp.maximum(duration / _BANK_SAMPLES, 1)
    short = stretched(mix_down(iq, extent.centre * (step > 1)), extent.start, step, _BANK_SAMPLES)
    return fit_classes(iq, extent, cells), short, duration


def _sizes(name: str, variants: np.ndarray) -> np.ndarray:
    order, time_bandwidth, direction = variants.T
    if name in ("LFM", "NLFM", "T3", "T4"):
        return time_bandwidth * (direction if name == "LFM" else 1)
    return order**2 if name in ("Frank", "P1", "P2") else order


class FitVerdict(Encoder):
    """Weighs the fits of all classes. It sees energies and shapes, so short pulses teach it all lengths.

    It computes in float32 whatever its `dtype`.

    Attributes:
      width, depth: of the hidden layers.
    """

    consumes: ClassVar[str] = "pulse fits"

    width: int = 128
    depth: int = 3

    def __post_init__(self) -> None:
        check_number("width", self.width, 1, 4096)
        check_number("depth", self.depth, 1, 16)
        super().__post_init__()

    @nn.compact
    def __call__(self, inputs: Findings, train: bool) -> Array:
        fits, (expected, anywhere) = inputs.fits, inputs.evidence.swapaxes(0, 1)
        best, noise = fits.shares.max(-1, keepdims=True) + 1e-6, fits.noise[:, None, None] + 1e-6
        either = jnp.logaddexp(expected, anywhere - _SURPRISE * _BANK_SCALES)
        nats = [nn.log_softmax(either), nn.log_softmax(anywhere), (fits.shares - best) / noise / 2]
        evidence = saturated(jnp.concatenate(nats, 1)) / 4
        plain, totals = best[:, 0], nn.logsumexp(inputs.evidence[:, :, 1], -1)
        described = [
            evidence,
            jnp.arcsinh((1 - fits.shares / best) * 50) / 2 - 1,
            jnp.arcsinh((1 - inputs.shares / plain) * 10) / 2,
            jnp.arcsinh((best[:, 1:, 0] / plain - 1) * 30) / 2,
            jnp.tanh((totals[:, 0] - totals[:, 1]) / 8),
            jnp.tanh(totals / 30),
            jnp.log(jnp.minimum(plain / noise[:, 0], 3000) / 100 + 1e-2) / 2,
            jnp.minimum(fits.least_signal[:, None] / plain, 2),
            jnp.arcsinh(jnp.clip(fits.sizes, -200, 200) / 10) / 2 - 1,
            jnp.sign(fits.sizes[:, 0]),
            jnp.tanh(10 * (fits.durations - 1)),
            jnp.tanh(jnp.log(4 * fits.width[:, None] / (jnp.abs(fits.sizes[:, :2]) + 1))),
            jnp.log(fits.bend + 1e-3) / 3 + 1,
            jnp.tanh(2 * fits.vertex),
            jnp.minimum(fits.envelope, 3) - 1,
            jnp.tanh(20 * (1 - inputs.fill)),
            jnp.clip(4 * fits.width / inputs.duration, 0.4, 1) * 3 - 1.2,  # whether it fills the sampled band
        ]
        layer = partial(nn.Dense, self.width, precision="highest")
        hidden = nn.gelu(layer()(_flat(described)))
        for _ in range(self.depth - 1):
            hidden += nn.gelu(layer()(hidden))
        # It chooses how far to believe each kind of evidence, for all classes alike.
        beliefs = nn.softplus(nn.Dense(evidence.shape[1], precision="highest")(hidden))
        weighed = product("be,bec->bc", beliefs, evidence - evidence.mean(-1, keepdims=True))
        explained = jnp.maximum(best[:, :3, 0].max(-1), inputs.shares.max(-1))
        explained *= jnp.maximum(plain[:, 0], inputs.shares.max(-1)) > fits.carrier
        # A sweep beyond the longest code may be such a code.
        explained *= (jnp.abs(fits.sizes[:, 0]) < 1.1 * CHIPS[-1]) | (
            fits.shares[:, 0, 0] < 0.3 * plain[:, 0]
        )
        trust = trust_in(explained, fits.least_signal)[:, None]
        misfit = jnp.maximum(fits.least_signal - explained, 0)
        matched = [jnp.log(inputs.fill), jnp.arcsinh(inputs.sizes)]  # last, for `matched_parameters`
        return _flat(
            [trust * _flat([weighed, hidden / 4]), _FAINT * _flat([fits.shares / best, misfit, *matched])]
        )


def _flat(arrays: list[Array]) -> Array:
    return jnp.concatenate([each.reshape(len(each), -1) for each in arrays], -1)


def matched_parameters(features: np.ndarray, label: str, length: int) -> Measures:
    """Those of `label`'s best fit to a frame of that length, from `FitVerdict`'s features."""
    if label not in CLASSES:
        return NOTHING
    log_fill, *sizes = features[-1 - len(CLASSES) :].astype(float) / _FAINT
    size, duration = float(np.sinh(sizes[CLASSES.index(label)])), length * float(np.exp(log_fill))
    if label in ("LFM", "NLFM", "T3", "T4"):
        rate = size / duration**2 if label == "LFM" else None
        return Measures(swept_bandwidth=abs(size) / duration, chirp_rate=rate)
    return Measures(segments=round(size)) if label in ("T1", "T2") else Measures(chips=round(size))
