"""The radar set's classes as a receiver meets them: of any size and convention, loosely cut and distorted."""

from dataclasses import dataclass
from typing import ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from radmod_jax.checks import check_number
from radmod_jax.dsp.arithmetic import phasor, power, unit_power
from radmod_jax.waveforms.general.sampler import Sampler
from radmod_jax.waveforms.general.stream import choose, is_among
from radmod_jax.waveforms.pulses import RADAR_CLASSES, RadarSet
from radmod_jax.waveforms.radar_codes import CODES, VARIANTS, baseband_pulse
from radmod_jax.waveforms.receiver import DCOffset, IQImbalance
from radmod_jax.waveforms.signals import complex_normal
from radmod_jax.xla.barriers import stored, stored_on_cpu

_SHORTEST = 40
_GUARD = 64  # samples beside the frame, for echoes and filters' tails
_FINE = 16  # places in a sample where a chip may start


class _Choices(Sampler):
    """Single numbers only."""

    def __init__(self, key: Array) -> None:
        self._choices, self._used = stored(jax.random.uniform(key, (200,))), 0


@dataclass(frozen=True)
class WideRadarSet:
    """What the `radar` model learns from. It adds its own noise. `docs/signals.md` has its ranges."""

    pulsed: ClassVar[bool] = True
    noisy: ClassVar[bool] = True
    classes: ClassVar[tuple[str, ...]] = RADAR_CLASSES

    samples: int = 512
    paper_share: float = 0.27  # of pulses that are the `radar` set's, most of them faint

    def __post_init__(self) -> None:
        check_number("samples", self.samples, 512, 4096)
        check_number("paper_share", self.paper_share, 0, 1)

    @property
    def lengths(self) -> tuple[int, int]:
        return _SHORTEST, self.samples

    def synthesise(self, key: Array, label: Array) -> tuple[Array, Array, Array]:
        choice_key, paper_key, noise_key, *fault_keys = jax.random.split(key, 5)
        rng, times = _Choices(choice_key), jnp.arange(-_GUARD, self.samples + _GUARD, dtype=np.float32)
        usual = rng.uniform(0.6, 1) * self.samples
        length = rng.mixture(0.65, usual, rng.log_uniform(_SHORTEST, self.samples)).round()
        is_critical = rng.bernoulli(0.03)  # a code then has one sample a chip, at which its kind is lost
        length = jnp.where(is_critical, rng.integer(7, 16) ** 2, length)
        loose = rng.mixture(0.15, rng.many(2) * -0.25, rng.many(2) * 0.17 - 0.07)
        margins = rng.mixture(
            0.55 * ~is_critical, rng.mixture(0.3 * (length > 150), rng.many(2) ** 2 * 1.5, loose)
        )
        duration = length / (1 + margins.sum())
        periods = rng.mixture(0.06 * (duration > 260), rng.integer(2, 5), 1)
        place = (times - margins[0] * duration + rng.mixture(0.5, rng.uniform())) / duration
        period = (place * periods + rng.mixture(0.2 * (periods > 1), rng.uniform())) % 1
        cycles, band = _modulation(rng, label, period, duration / periods, is_critical)
        sent = jnp.where((place >= 0) & (place < 1), phasor(stored_on_cpu(cycles)), 0)
        iq = rng.mixture(0.55, _distorted(rng, sent, place, band), sent)
        is_real = rng.bernoulli(0.06 * (band < 0.3))
        carrier = jnp.where(
            is_real,
            rng.uniform(0.15, 0.35),
            rng.mixture(0.8, rng.uniform(-0.5, 0.5), rng.uniform(-0.02, 0.02)),
        )
        iq *= phasor(carrier * times + rng.uniform())

        # A faint pulse has about the least energy at which it can be named, whatever its length.
        least = jnp.maximum(25, 0.5 * band * duration)
        faint = 10 * jnp.log10(rng.log_uniform(least, 20 * least) / duration)
        snr_db = rng.mixture(0.5, faint, rng.mixture(0.8, rng.uniform(0, 20), rng.uniform(20, 45)))
        gain = 10 ** (snr_db / 20) * jax.lax.rsqrt(power(iq).sum() / duration + 1e-12)
        noise = complex_normal(noise_key, len(times))
        frequencies = np.fft.fftfreq(len(times)).astype(np.float32)
        edge = rng.mixture(0.15, jnp.maximum(rng.uniform(0.25, 0.5), jnp.abs(carrier) + band / 2), 9)
        passed = jnp.where(is_real, frequencies > 0, 1 / (1 + (frequencies / edge) ** 16))
        iq = jnp.fft.ifft(jnp.fft.fft(gain * iq + noise) * passed)[_GUARD:-_GUARD]
        length = length.astype(jnp.int32)
        faulty = DCOffset((-35, -8))(fault_keys[0], IQImbalance()(fault_keys[1], iq, length), length)
        iq = rng.mixture(0.3, faulty, iq)

        paper, paper_length = RadarSet(samples=self.samples, lengths=(200, 512)).synthesise(paper_key, label)
        paper_db = rng.mixture(0.8, rng.uniform(-17, -7), rng.uniform(-7, 20))
        paper = paper * 10 ** (paper_db / 20) + noise[_GUARD:-_GUARD]
        is_paper = rng.bernoulli(self.paper_share)
        length = jnp.where(is_paper, paper_length, length)
        return (
            unit_power(jnp.where(is_paper, paper, iq), length),
            length,
            jnp.where(is_paper, paper_db, snr_db),
        )


def _modulation(
    rng: Sampler, label: Array, place: Array, duration: Array, is_critical: Array
) -> tuple[Array, Array]:
    """The cycles at each place from 0 to 1 in a period, and the band that they fill in cycles a sample."""

    def among(*names: str) -> Array:
        return is_among(RADAR_CLASSES, label, *names)

    widest = duration * jnp.where(among("T3"), 0.45, 0.85)
    product = rng.mixture(0.4, rng.uniform(0.05, 0.4) * duration, rng.log_uniform(7, widest))
    product = rng.mixture(0.04, rng.uniform(2, 7), jnp.maximum(product, 7))
    most = duration / rng.mixture(0.1, 1.3, 2.5)  # chips
    side = rng.mixture(0.65, rng.integer(4, 8), rng.log_uniform(3, 17))
    side = jnp.where(is_critical, jnp.sqrt(duration + 1), jnp.clip(side, 3, jnp.sqrt(most))).astype(jnp.int32)
    side = jnp.maximum(side - rng.mixture(0.9 * (among("P2") & ~is_critical), side % 2), 3)
    side = rng.mixture(0.02 * ~is_critical, 2, side)
    chips = rng.mixture(
        0.7 + is_critical, side**2, rng.log_uniform(9, jnp.minimum(most, 257)).astype(jnp.int32)
    )
    segments = rng.mixture(0.65, rng.integer(4, 6), rng.mixture(0.65, rng.integer(2, 8), rng.integer(9, 14)))
    segments = jnp.minimum(segments, jnp.sqrt(duration / 2).astype(jnp.int32))
    barker = rng.mixture(0.05, rng.integer(3, 4), rng.pick((5, 7, 7, 11, 11, 13, 13, 13)))
    order = jnp.select([among("BPSK"), among("P3", "P4"), among("T1", "T2")], [barker, chips, segments], side)

    steps = (_FINE * duration).astype(jnp.int32)
    pulse = stored_on_cpu(baseband_pulse(steps, product, order, rng.mixture(0.1, rng.integer(3, 4), 2)))
    place = jnp.where(rng.bernoulli(0.25 * among("BPSK")), 1 - place, place)
    k = stored_on_cpu(jnp.clip((place * steps).astype(jnp.int32), 0, steps - 1))
    laws = {name: law(k, pulse) for name, law in CODES.items()}
    laws["LFM"] -= product * place / 2
    laws["NLFM"] = rng.mixture(0.35, laws["NLFM"] - product * place / 2, product * _curve(rng, place))
    for name, law in VARIANTS.items():
        own = name.split()[0]
        laws[own] = rng.mixture(0.1, law(k, pulse), laws[own])
    mirrored = jnp.select([among("LFM", "NLFM"), among("P1"), among("P2")], [0.5, 0.22, 0.28], 0.18)

    cycles = jnp.select(
        [among("BPSK", "P3", "P4"), among("Frank", "P1", "P2"), among("T1", "T2")],
        [order, side**2, segments**2],
        product,
    )
    band = cycles * jnp.where(among("T1", "T3"), 2, 1) / duration
    return rng.mixture(mirrored, -1, 1) * choose(label, *laws.values()), band


def _curve(rng: Sampler, place: Array) -> Array:
    """The cycles of a non-linear sweep over a unit band: S-shaped, a power of time, or sinusoidal."""
    u = np.linspace(0, 1, 129, dtype=np.float32)
    v, straight = 2 * u - 1, rng.uniform(0.15, 0.7)
    frequency = choose(
        rng.pick((0, 0, 0, 1, 1, 2)),
        straight * v + (1 - straight) * v * jnp.abs(v) ** rng.log_uniform(1.5, 9),
        rng.mixture(0.5, u, u[::-1]) ** rng.log_uniform(1.4, 3.5),
        phasor(rng.uniform(0.5, 1.1) * v / 2 + rng.integer(0, 1) / 4).imag,
    )
    frequency = (frequency - frequency.min()) / jnp.ptp(frequency) - 0.5
    # Whole steps of frequency, interpolated, so that a wide sweep stays smooth.
    whole, part = jnp.divmod(jnp.clip(place * 128, 0, 127.999), 1)
    index, slope = whole.astype(jnp.int32), jnp.diff(frequency)
    before = jnp.cumsum(frequency) - (frequency + frequency[0]) / 2
    return (before[index] + (frequency[index] + slope[index] * part / 2) * part) / 128


def _distorted(rng: Sampler, iq: Array, place: Array, band: Array) -> Array:
    """Through a tapered gate, a filter, a limiter, two echoes, and a wandering gain and phase."""
    rise = rng.mixture(0.25, rng.log_uniform(0.01, 0.3), 1e-6)
    iq *= phasor(jnp.clip(jnp.minimum(place, 1 - place) / rise, 0, 1) / 4).imag ** 2 + 1e-3
    frequencies = np.fft.fftfreq(len(iq)).astype(np.float32)
    cutoff = rng.mixture(0.7, jnp.minimum(band / 2 * rng.log_uniform(0.8, 6), 0.5), 0.6)
    relative = frequencies / cutoff + rng.mixture(0.3, rng.uniform(-0.2, 0.2))
    response = jax.lax.rsqrt(1 + jnp.minimum(jnp.abs(relative), 30) ** rng.uniform(4, 20))
    # An analogue filter delays the edges of its band the most.
    delay = rng.mixture(0.4, rng.uniform(0, 0.25)) * jnp.clip(relative, -1.3, 1.3) ** 3
    iq = jnp.fft.ifft(jnp.fft.fft(iq) * response * phasor(-delay))
    iq *= jax.lax.rsqrt(1 + rng.mixture(0.2, rng.log_uniform(0.2, 5)) * power(iq))

    def echo(chance: float, strongest: Array | float) -> Array:
        turn = phasor(rng.uniform() - frequencies * rng.log_uniform(0.3, _GUARD))
        return rng.mixture(chance, rng.uniform(0, strongest)) * turn

    iq = jnp.fft.ifft(jnp.fft.fft(iq) * (1 + echo(0.55, rng.mixture(0.25, 0.95, 0.55)) + echo(0.3, 0.35)))
    wander = rng.mixture(0.5, rng.log_uniform(0.005, 0.08)) * rng.wave(place * rng.log_uniform(0.5, 6))
    return (
        iq
        * phasor(wander)
        * (1 + rng.mixture(0.3, rng.uniform(0, 0.4)) * rng.wave(place * rng.uniform(0.2, 2), 2))
    )
