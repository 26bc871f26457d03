"""The transform of a few-label classifier: several views of a signal, each suited to some waveforms.

`locate`, `cut` and `describe` are its steps for one signal. Only the first two see the padded length.
"""

import json
from typing import ClassVar, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from radmod_jax.classifiers.few_shot.features import pulse_shape
from radmod_jax.classifiers.few_shot.features.signal_extent import find_bands, find_extent
from radmod_jax.classifiers.few_shot.features.stream_statistics import stream_statistics
from radmod_jax.dsp.arithmetic import power, unit_power
from radmod_jax.dsp.band import Band
from radmod_jax.dsp.estimators import Estimators
from radmod_jax.dsp.mixers import mix_down
from radmod_jax.dsp.resampling import cell_sums, running_sum
from radmod_jax.errors import require
from radmod_jax.inference.architecture import Architecture
from radmod_jax.models.base import Transform
from radmod_jax.models.network import Network

SPANS = ("record", "burst")
"""The whole signal, and what remains when its quiet ends are cut off."""

LARGEST = {"frame": 2**14, "cells": 2**10, "window": 2**13}
ESTIMATORS = Estimators("likelihood", "parabola", "mean")
SPREAD_AFTER_DECIMATION = 0.06  # cycles a sample at most, which leaves room for the signal's powers


class Place(NamedTuple):
    """Where a signal lies."""

    band: Band
    full_band: Band  # with the sidebands that a strong carrier hides
    length: Array
    start: Array  # of the burst
    duration: Array
    step: Array  # the decimation that the full band allows


def halved(iq: Array, lengths: Array) -> tuple[Array, Array]:
    """Every other sample, at unit power."""
    return unit_power(iq[:, ::2], (lengths + 1) // 2), (lengths + 1) // 2


def locate(iq: Array, length: Array, frame: int, estimators: Estimators = ESTIMATORS) -> Place:
    band, full_band = find_bands(iq, length, frame, estimators.band)
    start, stop = find_extent(running_sum(mix_down(iq, band.centroid)), length, band)
    step = jnp.floor(SPREAD_AFTER_DECIMATION / full_band.spread)
    step = jnp.maximum(jnp.minimum(step, (stop - start) // 64), 1)
    return Place(band, full_band, length, start, stop - start, step)


def cut(iq: Array, place: Place, cells: int, window: int) -> tuple[Array, Array]:
    """At baseband: both spans stretched to `cells` samples, and the burst's first `window` decimated ones."""
    running = running_sum(mix_down(iq, place.band.centroid))
    record = cell_sums(running, 0.0, place.length / cells, cells)
    burst = cell_sums(running, place.start, place.duration / cells, cells)
    return jnp.stack([record, burst]), cell_sums(running, place.start, place.step, window)


def describe(
    pulses: Array, stream: Array, place: Place, statistics: bool = True, estimators: Estimators = ESTIMATORS
) -> dict[str, Array]:
    """The views by name, from what `cut` gives."""
    views = {"statistics": _statistics(stream, place, estimators)} if statistics else {}
    for span, pulse, duration in zip(SPANS, pulses, (place.length, place.duration), strict=True):
        energy = power(pulse).sum() + 1e-20
        pulse /= jnp.sqrt(energy)
        # Cells shorter than a sample share its noise.
        noise = place.band.noise * duration * jnp.minimum(duration / len(pulse), 1)
        images = [
            pulse_shape.scaled_spectrogram(pulse, place.band.spread * duration, rows) for rows in (8, 20)
        ]
        views |= {
            span: pulse,
            f"{span}_noise": jnp.minimum(noise / energy, 0.9),
            f"{span}_spectrogram": jnp.concatenate(images),
            f"{span}_ambiguity": pulse_shape.ambiguity(pulse),
        }
    return views


def _statistics(stream: Array, place: Place, estimators: Estimators) -> Array:
    (_, width, _, spread, noise, _), step = place.full_band, place.step
    count = jnp.minimum(place.duration // step, len(stream))
    stream = jnp.where(jnp.arange(len(stream)) < count, stream, 0)
    noise /= noise + step * (1 - noise)
    band = place.full_band._replace(width=jnp.minimum(width * step, 1), spread=spread * step, noise=noise)
    stream /= jnp.sqrt(power(stream).mean() + 1e-20)
    features, rate = stream_statistics(stream, count, band, estimators)
    scales = [width, spread, place.band.spread / spread, rate / step, place.duration, place.duration * spread]
    return jnp.concatenate([features, jnp.log(jnp.stack(scales))])


class SignalViews(Transform):
    """Gives `describe`'s views, and the features that each base model finds in the signal's first samples."""

    produces: ClassVar[str] = "views"
    any_length: ClassVar[bool] = True

    frame: int = 256
    """Samples in a frame of the spectrum that finds the signal's band."""

    cells: int = 128
    """Samples in a stretched pulse."""

    window: int = 1024
    """Samples that the statistics read, after decimation to the signal's bandwidth."""

    statistics: bool = True
    """Whether to give that view, which is slow to trace."""

    analytic: bool = False
    """Whether its signals were real. Every other sample then holds all of one, and has white noise."""

    estimators: Estimators = ESTIMATORS

    bases: tuple[tuple[str, str], ...] = ()
    """For each trained model, the name of its view and of its variables, and its architecture as JSON."""

    def __post_init__(self) -> None:
        for field, largest in LARGEST.items():
            size = getattr(self, field)
            require(
                32 <= size <= largest and size % 4 == 0,
                f"{field} = {size} must be a multiple of 4 from 32 to {largest}",
            )
        super().__post_init__()

    @nn.compact
    def __call__(self, iq: Array, lengths: Array) -> dict[str, Array]:
        def one(iq: Array, length: Array) -> dict[str, Array]:
            place = locate(iq, length, self.frame, self.estimators)
            return describe(*cut(iq, place, self.cells, self.window), place, self.statistics, self.estimators)

        views = jax.vmap(one)(*(halved(iq, lengths) if self.analytic else (iq, lengths)))
        for name, description in self.bases:
            network, samples = _base_network(description)
            head = jnp.pad(iq, ((0, 0), (0, max(samples - iq.shape[1], 0))))[:, :samples]
            inputs = head, jnp.minimum(lengths, samples)
            frozen = self.variable("constants", name, network.init, jax.random.key(0), *inputs)
            views[name] = network.apply(frozen.value, *inputs)[0]
        return views


def _base_network(description: str) -> tuple[nn.Module, int]:
    """A network with no parent module, and the samples that it reads."""
    architecture = Architecture.from_stored(json.loads(description), {})
    built = architecture.build({})
    transform, encoder = built.transform.clone(name=None), built.encoder.clone(name=None)
    return Network(transform, encoder, built.num_classes, parent=None), architecture.input.samples
