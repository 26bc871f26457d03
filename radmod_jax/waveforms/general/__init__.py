"""The general set: every class, as the scanner would cut it out of a real recording."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import jax
import jax.numpy as jnp
from jax import Array

from radmod_jax.checks import Range, check_number, check_range
from radmod_jax.waveforms.constellations import HIGHER_ORDERS
from radmod_jax.waveforms.general import analogue, keying
from radmod_jax.waveforms.general.capture import Scene, capture
from radmod_jax.waveforms.general.ofdm import ofdm
from radmod_jax.waveforms.general.outliers import outlier
from radmod_jax.waveforms.general.radar import CODED_CLASSES, PULSE_CLASSES, pulse
from radmod_jax.waveforms.general.sampler import Sampler
from radmod_jax.waveforms.general.stream import Emission, Stream, choose, emit, is_among
from radmod_jax.waveforms.general.window import WINDOW
from radmod_jax.waveforms.single_carrier import COMMS_CLASSES
from radmod_jax.xla.barriers import stored

UNKNOWN = "unknown"
GENERAL_CLASSES = (
    *(*COMMS_CLASSES, "OFDM", *CODED_CLASSES, "OOK", "CW", "AM", "FM", "noise", UNKNOWN),
    *(*HIGHER_ORDERS, "16FSK", "SSB", "Costas", "CSS"),  # last, so that labels stored by 0.2.0 hold
)
_FSK_CLASSES = ("2FSK", "4FSK", "8FSK", "16FSK")
_MARGINS_DB = {"4PAM": 4, "8PAM": 6, "16PSK": 7, "16APSK": 3, "16FSK": 3, "32QAM": 5, "32APSK": 6, "64QAM": 7}
_MARGINS_DB |= {"128QAM": 10, "256QAM": 12}
_NOISE_FREE_DB = 90.0
_SNR_STEP_DB = 5.0
_among = partial(is_among, GENERAL_CLASSES)


@dataclass(frozen=True)
class GeneralSet:
    """Cut-outs with their own noise and impairments, so draw them with an `snr_db` of 100."""

    cut_out: ClassVar[bool] = True
    noisy: ClassVar[bool] = True
    samples: ClassVar[int] = WINDOW
    lengths: ClassVar[tuple[int, int]] = (32, WINDOW)

    in_band_snr_db: Range = (0.0, 50.0)  # low values are drawn more often, and robust classes go lower
    noise_free: float = 0.05  # the share of signals without noise
    class_count: int = len(GENERAL_CLASSES)  # the first so many

    @property
    def classes(self) -> tuple[str, ...]:
        return GENERAL_CLASSES[: self.class_count]

    def __post_init__(self) -> None:
        check_range("in_band_snr_db", self.in_band_snr_db, -30, _NOISE_FREE_DB)
        check_number("noise_free", self.noise_free, 0, 1)
        check_number("class_count", self.class_count, 2, len(GENERAL_CLASSES))

    def synthesise(self, key: Array, label: Array) -> tuple[Array, Array, Array]:
        """A cut-out, its length, and its in-band SNR to the nearest 5 dB."""
        sampler_key, capture_key = jax.random.split(key)
        rng = Sampler(sampler_key)
        dispersed = _among(label, "OFDM")
        unusual = rng.mixture(0.3, rng.log_uniform(0.05, 0.18), rng.uniform(0.42, 0.95))
        band = rng.mixture(jnp.where(dispersed, 0.45, 0.25), unusual, rng.uniform(0.17, 0.44))

        # Every family is made and one is kept. The barriers stop the compiler from repeating that work.
        stream = stored(class_stream(rng, band, label))
        odd = _among(label, UNKNOWN) & rng.bernoulli(0.12)
        sweep, pulse_length = pulse(rng, band, place_in(label, PULSE_CLASSES), odd)
        pulsed = _among(label, *PULSE_CLASSES) | odd
        emission = choose(pulsed.astype(jnp.int32), emit(rng, stream), Emission(1, sweep))

        shortest = jnp.clip(stream.fewest * stream.period, 32, WINDOW)
        duration = rng.mixture(
            0.45 + 0.3 * _among(label, "CW") + 0.15 * _among(label, "OFDM", "noise"),
            rng.log_uniform(shortest, WINDOW),
            WINDOW,
        )
        low, high = self.in_band_snr_db
        snr_db = low + (high - low) * _leaning_low(rng) + _link_margin_db(rng, label, stream.period * band)
        scene = Scene(
            band=band,
            duration=jnp.where(pulsed, pulse_length, duration),
            snr_db=rng.mixture(self.noise_free, _NOISE_FREE_DB, snr_db),
            pulsed=pulsed,
            steady=_among(label, "CW"),
            silent=_among(label, "noise"),
            dispersed=dispersed,
            least_kept=jnp.where(pulsed | _among(label, "AM"), 0.35, 0.08),  # AM keeps both sidebands
        )
        iq, length = capture(rng, capture_key, *stored((emission, scene)))
        return iq, length, _SNR_STEP_DB * jnp.round(scene.snr_db / _SNR_STEP_DB)


def class_stream(rng: Sampler, band: Array, label: Array) -> Stream:
    speech = analogue.voice(rng, jnp.where(_among(label, "SSB"), 0.7, 0.45))
    sound = analogue.audio(rng, speech)
    streams = {
        ("CW", "noise", *PULSE_CLASSES): Stream(jnp.ones(WINDOW), 4.0, fewest=8),
        keying.LINEAR_CLASSES: keying.linear(rng, band, place_in(label, keying.LINEAR_CLASSES)),
        _FSK_CLASSES: keying.frequency_keyed(rng, band, 2 << place_in(label, _FSK_CLASSES)),
        ("OOK",): keying.on_off(rng, band),
        ("OFDM",): ofdm(rng, band),
        ("AM",): analogue.amplitude_modulated(rng, band, sound),
        ("FM",): analogue.frequency_modulated(rng, band, sound),
        ("SSB",): analogue.single_sideband(rng, band, speech),
        (UNKNOWN,): outlier(rng, band),
    }
    family = [[name in names for names in streams].index(True) for name in GENERAL_CLASSES]
    return choose(jnp.asarray(family)[label], *streams.values())


def _link_margin_db(rng: Sampler, label: Array, spreading: Array) -> Array:
    """Dense alphabets are mostly sent over good links, and robust signals are received deep in noise.

    So is FSK whose band is `spreading` symbol rates wide.
    """
    gain_db = 2 + 10 * jnp.log10(jnp.maximum(spreading / 1.5, 1))
    robust = _among(label, "BPSK", "OOK", "CW", "AM", "CSS", *_FSK_CLASSES)
    margin_db = jnp.asarray([_MARGINS_DB.get(name, 0) for name in GENERAL_CLASSES])[label]
    return rng.mixture(0.75, margin_db) - robust * rng.uniform() * gain_db


def _leaning_low(rng: Sampler) -> Array:
    """From 0 to 1, with three quarters of the draws below a half."""
    return rng.uniform() * rng.mixture(0.5, 0.5, 1)


def place_in(label: Array, names: tuple[str, ...]) -> Array:
    """Where the class stands in `names`, or 0."""
    return jnp.asarray([names.index(name) if name in names else 0 for name in GENERAL_CLASSES])[label]
