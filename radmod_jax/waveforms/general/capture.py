"""What happens to a signal between its modulator and its cut-out."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from radmod_jax.dsp.arithmetic import phasor, power, unit_power
from radmod_jax.waveforms.channel import Compression
from radmod_jax.waveforms.general.sampler import Sampler
from radmod_jax.waveforms.general.stream import Emission
from radmod_jax.waveforms.general.window import FINE, FINE_TIME, FREQUENCY, INDEX, WINDOW
from radmod_jax.waveforms.receiver import IQImbalance, Quantisation


class Scene(NamedTuple):
    """What the channel needs to know of a signal."""

    band: Array  # the share of the sampled band that it fills
    duration: Array  # samples
    snr_db: Array  # within its band
    pulsed: Array  # whether its whole length carries its meaning
    steady: Array  # whether it is a plain carrier
    silent: Array  # whether there is only noise
    dispersed: Array  # whether it is built to survive strong echoes
    least_kept: Array  # bandwidths from its centre to the nearest edge that a passband may have


def capture(rng: Sampler, key: Array, emission: Emission, scene: Scene) -> tuple[Array, Array]:
    """The cut-out, of unit power, and its length."""
    amplifier_key, mixer_key, converter_key = jax.random.split(key, 3)
    ideal = rng.bernoulli(0.3)  # as a signal generator or a simulator would send and receive it
    gate, lead, length = _burst(rng, scene)
    room = jnp.maximum(0.5 - scene.band / 2, 0.01)
    offset = rng.uniform(-1, 1) * rng.mixture(0.12, room, jnp.minimum(0.15 * scene.band, room))

    frequency = emission.frequency + offset + jnp.where(ideal, 0, _oscillator(rng, scene))
    sent = emission.envelope * phasor(jnp.cumsum(frequency) / FINE + rng.uniform()) * gate
    sent *= jax.lax.rsqrt(power(sent).sum() / gate.sum() + 1e-20)
    compressed = Compression(backoff_db=(0.0, 10.0))(amplifier_key, sent, length)
    sent = jnp.where(~ideal & rng.bernoulli(0.2), compressed, sent)
    # A transmitter's tuned circuits turn frequency into amplitude.
    slope = 1 + rng.mixture(0.2, rng.uniform(-0.6, 0.6)) * jnp.tanh(emission.frequency / scene.band)
    fades = FINE_TIME / scene.duration * rng.mixture(0.25 * ~scene.pulsed, rng.log_uniform(1, 6), 1)
    fading = jnp.exp(rng.mixture(0.3, rng.log_uniform(0.02, 0.5)) * rng.wave(fades, 2))
    spectrum = jnp.fft.fft(sent * jnp.where(ideal, 1, fading * jnp.where(scene.pulsed, 1, slope)))
    spectrum = jnp.concatenate([spectrum[: WINDOW // 2], spectrum[-WINDOW // 2 :]]) / FINE
    spectrum *= phasor(-lead * FREQUENCY) * _echoes(rng, scene)
    spectrum *= _band_edge(rng, scene, offset)

    density = 10 ** (-scene.snr_db / 20) / jnp.sqrt(scene.band)
    noise = rng.noise * WINDOW**0.5 * density * _noise_colour(rng, scene, offset)
    passed = _receiver_filter(rng, scene, offset, ideal)
    iq = jnp.fft.ifft((jnp.where(scene.silent, 0, spectrum) + noise) * passed * _channel_filter(rng, scene))
    iq = unit_power(iq, length)
    iq = unit_power(iq + jnp.where(ideal, 0, _interference(rng, scene, length)), length)
    iq = jnp.where(~ideal & rng.bernoulli(0.25), IQImbalance()(mixer_key, iq, length), iq)
    coarse = Quantisation(bits=(4, 8), headroom_db=(1.0, 14.0))(converter_key, iq, length)
    return unit_power(jnp.where(~ideal & rng.bernoulli(0.12), coarse, iq), length), length


def _burst(rng: Sampler, scene: Scene) -> tuple[Array, Array, Array]:
    """When the transmitter is on, the quiet samples before it, and the cut-out's length."""
    duration = scene.duration
    lead, tail = (
        rng.mixture(jnp.where(duration < WINDOW, 0.7, 0.1), rng.log_uniform(0.005, 0.35)) * duration
        + rng.mixture(0.4, rng.uniform(0, 16))
        for _ in range(2)
    )
    spare = jnp.where(scene.pulsed, jnp.minimum((WINDOW - duration) / (lead + tail + 1), 1), 1)
    lead, tail = lead * spare, tail * spare
    length = jnp.clip(lead + duration + tail, 32, WINDOW)
    end = jnp.minimum(duration, WINDOW - lead)
    ramp = rng.mixture(0.4, rng.log_uniform(0.002, 0.06) * duration) + 1 / FINE
    gate = jnp.clip(jnp.minimum(FINE_TIME + 1 / FINE, end - FINE_TIME) / ramp, 0, 1)

    slots = FINE_TIME / duration * rng.log_uniform(1, 5) + rng.uniform()
    paused = ~scene.pulsed & ~scene.steady & (duration > 1500) & rng.bernoulli(0.12)
    gate *= ~paused | (slots % 1 > rng.uniform(0.05, 0.7))
    return gate, lead, length.astype(jnp.int32)


def _oscillator(rng: Sampler, scene: Scene) -> Array:
    """The frequency error at each fine sample: drift, wander, settling, retuning and phase noise."""
    time = FINE_TIME / scene.duration
    # The most that it drifts, in cycles over the whole duration.
    most = jnp.where(scene.pulsed, 0.4, jnp.where(scene.steady, 4, 0.04 * scene.band * scene.duration))
    slope = rng.mixture(0.5, rng.log_uniform(jnp.minimum(0.05 / most, 1), 1) * rng.pick((-1, 1)))
    drift = slope * (time - 0.5)
    wander = rng.mixture(0.3, rng.log_uniform(1e-4, 0.2)) * rng.wave(4 * time, 2)
    settling = rng.mixture(0.1, rng.uniform(-2, 2)) * jnp.exp(-time * rng.log_uniform(15, 100))
    linewidth = rng.mixture(0.5, rng.log_uniform(1e-7, 3e-4)) * scene.band
    jitter = jnp.repeat(rng.noise.real[::-1], FINE) * jnp.sqrt(linewidth / jnp.pi)
    retuned = rng.bernoulli(0.1) & ~scene.pulsed & ~scene.steady
    step = retuned * rng.uniform(-0.08, 0.08) * rng.mixture(0.5, 0.2, 1) * (time > rng.uniform())
    slow = ((drift + wander) * most + settling * jnp.minimum(most, 10)) / scene.duration
    return slow + step * scene.band + jitter


def _echoes(rng: Sampler, scene: Scene) -> Array:
    strength = rng.log_uniform(0.05, jnp.where(scene.dispersed, 1, 0.55))
    strength = rng.mixture(jnp.where(scene.dispersed, 0.7, 0.55), strength)
    spread = rng.log_uniform(0.5, jnp.where(scene.dispersed, 12, 8)) / scene.band
    delays, phases, gains = (
        rng.many(3),
        rng.many(3),
        rng.mixture(0.5, jnp.array([1, 0.5, 0.3]), jnp.eye(3)[0]),
    )
    return 1 + strength * sum(gains[n] * phasor(phases[n] - FREQUENCY * spread * delays[n]) for n in range(3))


def _band_edge(rng: Sampler, scene: Scene, offset: Array) -> Array:
    """A signal tuned near the edge of a passband loses part of one side."""
    kept = rng.mixture(0.2, rng.uniform(scene.least_kept, 0.5), 100) * scene.band
    beyond = rng.pick((-1, 1)) * (FREQUENCY - offset) - kept
    return jnp.clip(0.5 - beyond / (scene.band * rng.log_uniform(0.01, 0.15)), 0, 1)


def _low_pass(centre: Array | float, width: Array, order: Array) -> Array:
    """A Butterworth filter's gain, around `centre`."""
    away = jnp.abs((FREQUENCY - centre + 0.5) % 1 - 0.5) * 2 / width
    return jax.lax.rsqrt(1 + jnp.exp(jnp.minimum(2 * order * jnp.log(away + 1e-6), 30)))


def _noise_colour(rng: Sampler, scene: Scene, offset: Array) -> Array:
    """Ripple and tilt, and at times a neighbouring signal."""
    depth = rng.log_uniform(0.05, jnp.where(scene.silent, 1.5, 0.5))
    ripple = jnp.exp(
        rng.mixture(0.5, depth) * rng.wave(FREQUENCY * rng.log_uniform(0.5, 5 + 10 * scene.silent))
    )
    width = rng.log_uniform(0.02, 0.2)
    beside = offset + rng.pick((-1, 1)) * (scene.band * rng.uniform(0.7, 1.4) + width)
    level = 10 ** ((jnp.minimum(scene.snr_db, 60) - rng.uniform(3, 25)) / 20)
    present = ~scene.silent & (scene.band < 0.4) & rng.bernoulli(0.08)
    return ripple + present * level * _low_pass(beside, width, rng.uniform(3, 10))


def _receiver_filter(rng: Sampler, scene: Scene, offset: Array, ideal: Array) -> Array:
    """A filter that may clip the signal's skirts, and leaves a floor beyond them."""
    width = scene.band * rng.log_uniform(0.85, 3)
    order = rng.log_uniform(
        jnp.where(scene.silent | scene.dispersed, 0.7, 2), jnp.where(scene.silent, 12, 25)
    )
    order = rng.mixture(0.25 * (~scene.silent | (width > 0.42)), 80, order)
    centre = offset + rng.uniform(-0.25, 0.25) * jnp.abs(width - 0.7 * scene.band)
    delay = rng.mixture(0.3 * ~ideal, rng.uniform(-0.15, 0.15)) * (2 * (FREQUENCY - centre) / width) ** 3
    gain = jnp.maximum(_low_pass(centre, width, order), rng.log_uniform(3e-4, 0.3)) * phasor(delay)
    return rng.mixture(jnp.where(scene.silent | scene.dispersed, 0.5, 0.35), gain, 1)


def _channel_filter(rng: Sampler, scene: Scene) -> Array:
    """The filter that comes before decimation."""
    width = jnp.maximum(rng.uniform(0.5, 0.98), 1.25 * scene.band)
    return rng.mixture(0.3, _low_pass(0.0, width, rng.log_uniform(5, 40)), 1)


def _interference(rng: Sampler, scene: Scene, length: Array) -> Array:
    """Spurs, which are also what a DC offset becomes once the signal is centred, and clicks."""
    faint = jnp.maximum(rng.uniform(0, 3) / jnp.sqrt(length), rng.uniform(0, 0.17))
    level = jnp.where(scene.silent, rng.mixture(0.45, faint), rng.mixture(0.25, rng.log_uniform(0.01, 0.3)))
    first = phasor(rng.uniform(-0.5, 0.5) * rng.pick((0, 0.2, 1, 1)) * INDEX + rng.uniform())
    second = phasor(rng.uniform(-0.5, 0.5) * INDEX) * rng.mixture(0.5, rng.uniform(0.2, 1))
    spur = level * (first + second)
    clicks = (rng.other_fractions[::-1] < rng.mixture(0.05, 0.002)) * rng.gaussian * rng.uniform(1, 6)
    # A click that the scanner took for a burst is most of its cut-out.
    near = jnp.abs(INDEX - length * rng.uniform(0.2, 0.8)) < rng.log_uniform(1, 12)
    crackle = near * rng.gaussian * rng.mixture(0.7 * (scene.silent & (length < 160)), rng.log_uniform(2, 15))
    smear = rng.mixture(0.6, rng.uniform()) * (jnp.roll(crackle, 1) + jnp.roll(crackle, -1))
    return spur + clicks + crackle + smear
