"""A bank of matched filters and a small network, close to the Bayes classifier on the radar set."""

from typing import ClassVar, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from radmod_jax.checks import Range, check_number, check_range
from radmod_jax.classifiers.radar import matched_filter
from radmod_jax.classifiers.radar.templates import COMPLEX_CLASSES, REAL_CLASSES, templates, variants
from radmod_jax.dsp.carrier import CarrierMethod
from radmod_jax.errors import require
from radmod_jax.models.base import Encoder, Transform
from radmod_jax.xla.chunking import in_chunks

MAX_CARRIER_CYCLES = 256  # the width of `carrier` times the samples
_TYPICAL_LENGTH = 375  # samples; it centres a feature
_UNEXPLAINED, _EXPLAINED = 0.45, 0.7  # shares of a pulse's signal power, from no trust to full trust


class Matches(NamedTuple):
    """The share of each pulse's power that each template explains, at the best carrier."""

    expected: tuple[Array, ...]  # `[batch, templates]` for each class, among the expected carriers
    anywhere: tuple[Array, ...]  # the same, around the strongest band
    least_signal: Array  # `[batch]`: the share that the right template would explain, at least
    lengths: Array


class MatchedFilters(Transform):
    """Correlates each pulse with fixed templates of the radar set's classes.

    Attributes:
      carrier: carriers that are always searched, in cycles a sample. Others are found from the spectrum.
      time_bandwidth: the range of time-bandwidth products that have templates.
      largest_order: polyphase codes have templates from 16 chips to the square of this.
      cells: the length that pulses are scaled to.
      reach: how far to search around the strongest band's centre, in cycles a pulse.
    """

    produces: ClassVar[str] = "template matches"

    carrier: Range = (0.15, 0.2)
    time_bandwidth: Range = (10.0, 52.0)
    cells: int = 256
    reach: float = 10.0
    carrier_estimator: CarrierMethod = "centroid"
    largest_order: int = 6

    def __post_init__(self) -> None:
        check_number("cells", self.cells, 32, 1024)
        check_range("carrier", self.carrier, -0.5, 0.5)
        check_range("time_bandwidth", self.time_bandwidth, 1, self.cells / 4)
        check_number("largest_order", self.largest_order, 4, 16)
        check_number("reach", self.reach, 0, self.cells / 4)
        super().__post_init__()

    @property
    def variants(self) -> list[np.ndarray]:
        """Those of each class, in the order of `Matches`."""
        names = COMPLEX_CLASSES + REAL_CLASSES
        return [variants(name, self.time_bandwidth, self.largest_order) for name in names]

    @nn.compact
    def __call__(self, iq: Array, lengths: Array) -> Matches:
        middle, half_width = sum(self.carrier) / 2, (self.carrier[1] - self.carrier[0]) / 2
        reach = half_width * iq.shape[-1]
        require(
            2 * reach <= MAX_CARRIER_CYCLES,
            f"transform.carrier = {self.carrier} spans more than {MAX_CARRIER_CYCLES} cycles over "
            f"{iq.shape[-1]} samples: narrow it",
        )
        bank = self.variable("constants", "bank", self._bank).value
        times = np.arange(self.cells, dtype=np.float32) / self.cells
        centred = matched_filter.turned_back(bank["complex"], bank["centres"][:, None] * self.cells * times)
        counts = [len(each) for each in self.variants]

        def best(at_middle: Array, at_band: Array, lengths: Array) -> Array:
            expected = matched_filter.matches(at_middle, bank["complex"], bank["real"], reach)
            inside = abs(matched_filter.shifts_within(reach)) <= half_width * lengths[:, None] + 0.5
            anywhere = matched_filter.matches(at_band, centred, bank["real"], self.reach)
            return jnp.stack([(expected * inside[..., None]).max(1), anywhere.max(1)], 1)

        parts = matched_filter.as_parts(iq)
        carriers = jnp.full(1, middle), matched_filter.band_centre(parts, self.carrier_estimator)
        cells = (matched_filter.baseband_cells(parts, lengths, carrier, self.cells) for carrier in carriers)
        shares = in_chunks(best, 2 * int((1 + reach + self.reach) * sum(counts)), *cells, lengths)
        expected, anywhere = (tuple(jnp.split(shares[:, i], np.cumsum(counts[:-1]), -1)) for i in (0, 1))
        return Matches(expected, anywhere, matched_filter.least_signal_share(parts, lengths), lengths)

    def _bank(self) -> dict[str, Array]:
        complex_parts, real_parts = (
            matched_filter.as_parts(templates(names, self.time_bandwidth, self.largest_order, self.cells))
            for names in (COMPLEX_CLASSES, REAL_CLASSES)
        )
        return {
            "complex": complex_parts,
            "real": real_parts[0],
            "centres": matched_filter.band_centre(complex_parts, self.carrier_estimator),
        }


class EvidenceNetwork(Encoder):
    """Pools template matches into the evidence for each class, which a small network refines.

    It computes in float32 whatever its `dtype`.

    Attributes:
      width: of the hidden layers.
      surprise: what a carrier outside the expected range costs, in nats.
      unexpected: the share of training pulses whose expected carriers are hidden, as if they lay elsewhere.
    """

    consumes: ClassVar[str] = "template matches"

    width: int = 128
    surprise: float = 3.0
    unexpected: float = 0.15

    def __post_init__(self) -> None:
        check_number("width", self.width, 1, 4096)
        require(self.surprise >= 0, f"surprise = {self.surprise} must not be negative")
        check_number("unexpected", self.unexpected, 0, 1)
        super().__post_init__()

    @nn.compact
    def __call__(self, inputs: Matches, train: bool) -> Array:
        counts = np.array([shares.shape[1] for shares in inputs.expected])
        lengths = inputs.lengths[:, None].astype(jnp.float32)
        expected, anywhere = jnp.concatenate(inputs.expected, -1), jnp.concatenate(inputs.anywhere, -1)
        if train:
            expected *= jax.random.bernoulli(self.make_rng("dropout"), 1 - self.unexpected, lengths.shape)
        shares = jnp.maximum(expected, jnp.maximum(anywhere - self.surprise / lengths, 0))
        strongest = shares.max(-1, keepdims=True)
        likelihoods = log_likelihood(shares, lengths)

        scales = jnp.exp(self.param("log_scales", lambda _: jnp.log(jnp.array([0.3, 0.9]))))
        priors = self.param("log_priors", lambda _: -jnp.log(np.repeat(counts, counts).astype(np.float32)))
        by_class = jnp.split(scales[:, None] * likelihoods[:, None] + priors, np.cumsum(counts[:-1]), -1)
        pooled = jnp.stack([nn.logsumexp(scores, -1) for scores in by_class], -1)
        evidence = saturated(nn.log_softmax(pooled)).reshape(len(shares), -1)

        # The best match in each run of four templates, against the best of all.
        neighbours = jnp.pad(shares, ((0, 0), (0, -shares.shape[1] % 4))).reshape(len(shares), -1, 4)
        profile = 2 * neighbours.max(-1) / (strongest + 1e-6) - 1
        as_expected = expected.max(-1, keepdims=True) / (strongest + 1e-6)
        context = [jnp.log(strongest + 1e-3) + 1, 4 * jnp.log(lengths / _TYPICAL_LENGTH), as_expected - 1]
        hidden = jnp.concatenate([evidence / 4, profile, *context], -1)
        for _ in range(2):
            hidden = nn.gelu(nn.Dense(self.width, precision="highest")(hidden))
        trust = trust_in(strongest, inputs.least_signal[:, None])
        return jnp.concatenate([trust * evidence, trust * hidden, profile / 4], -1)


def log_likelihood(shares: Array, lengths: Array) -> Array:
    """With the SNR unknown it is -N log(1 - share). Two terms of that stay finite."""
    return lengths * shares * (1 + shares / 2)


def saturated(nats: Array) -> Array:
    """From 2 at zero down to -4, so that evidence stops growing where the answer is plain."""
    return 2 + nats / (2 - nats / 6)


def trust_in(explained: Array, least_signal: Array) -> Array:
    """A clean pulse that no template explains is of no known class, so it gets no confident answer."""
    return jnp.clip((explained / least_signal - _UNEXPLAINED) / (_EXPLAINED - _UNEXPLAINED), 0, 1)
