"""The general model's parts: several views of a cut-out, and a network with a branch for each."""

from typing import Any, ClassVar

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from radmod_jax.classifiers.general.features import Views, views
from radmod_jax.dsp.estimators import Estimators
from radmod_jax.errors import require
from radmod_jax.models.base import DType, Encoder, Transform
from radmod_jax.models.layers import BatchNorm, Conv
from radmod_jax.waveforms.general.window import WINDOW
from radmod_jax.xla.barriers import stored


class CutoutViews(Transform):
    """The `Views` of signals that lie near zero frequency and fill a twentieth of the band or more."""

    produces: ClassVar[str] = "cut-out views"
    any_length: ClassVar[bool] = True
    time_compression: ClassVar[int] = WINDOW

    estimators: Estimators = Estimators("amplitude", "peak", "blocks")
    demodulates: bool = False  # adds the view that `CutoutNet.verdict_width` needs

    def __call__(self, iq: Array, lengths: Array) -> Views:
        # Without the barrier, the compiler repeats the views inside each of their consumers.
        return stored(
            jax.vmap(lambda *signal: views(*signal, self.estimators, self.demodulates))(iq, lengths)
        )


class _Layer(nn.Module):
    """A normalised, rectified layer. On a sequence, it first joins each `merge` neighbours into one step."""

    features: int
    dtype: DType
    merge: int = 1

    @nn.compact
    def __call__(self, x: Array, train: bool) -> Array:
        if self.merge > 1:
            x = x.reshape(len(x), -1, self.merge * x.shape[-1])
        x = nn.Dense(self.features, use_bias=False, dtype=self.dtype)(x)
        return nn.relu(BatchNorm()(x, train))


class _Tower(nn.Module):
    """Stages that each shorten a sequence fourfold and mix neighbouring steps. It returns every stage."""

    channels: tuple[int, ...]
    dtype: DType

    @nn.compact
    def __call__(self, x: Array, train: bool) -> list[Array]:
        stages = []
        for channels in self.channels:
            x = _Layer(channels, self.dtype, merge=4)(x, train)
            wide = jnp.pad(x, [(0, 0), (1, 1), (0, 0)])
            x += _Layer(channels, self.dtype)(jnp.concatenate([wide[:, :-2], x, wide[:, 2:]], -1), train)
            stages.append(x)
        return stages


class Verdict(nn.Module):
    """Weighs what the branches learned against what the blind receivers found."""

    width: int
    dtype: DType

    @nn.compact
    def __call__(self, evidence: tuple[Any, ...], train: bool) -> Array:
        parts = [_Layer(self.width, self.dtype)(BatchNorm()(x, train), train) for x in evidence]
        x = _Layer(self.width, self.dtype)(jnp.concatenate(parts, -1), train)
        return x + _Layer(self.width, self.dtype)(x, train)


class CutoutNet(Encoder):
    """Reads each view with its own branch, and joins them."""

    consumes: ClassVar[str] = "cut-out views"

    course_channels: tuple[int, ...] = (64, 96, 128, 160)  # the waveform's branch, under its stored name
    spectrum_channels: tuple[int, ...] = (48, 96, 128)
    outline_channels: tuple[int, ...] = (64, 96, 96)
    picture_channels: tuple[int, ...] = (32, 64, 96, 96)
    width: int = 384
    verdict_width: int = 0  # of the last layers, which also read the demodulated view; 0 for none

    def __post_init__(self) -> None:
        branches = (
            self.course_channels,
            self.spectrum_channels,
            self.outline_channels,
            self.picture_channels,
        )
        require(all(1 <= len(branch) <= 4 for branch in branches), "each branch must have 1 to 4 stages")
        require(
            min(self.width // 2, *map(min, branches)) >= 1, "channels must be positive, and width 2 or more"
        )
        super().__post_init__()

    @nn.compact
    def __call__(self, inputs: Views, train: bool) -> Array:
        def layer(x: Array, name: str, features: int = self.width // 2) -> Array:
            return _Layer(features, self.dtype, name=name)(x, train)

        waveform = _Tower(self.course_channels, self.dtype, name="course")(inputs.waveform, train)
        spectra = _Tower(self.spectrum_channels, self.dtype, name="spectra")(inputs.spectra, train)[-1]
        outline = _Tower(self.outline_channels, self.dtype, name="outline")(inputs.outline, train)[-1]
        picture = inputs.picture
        for stage, channels in enumerate(self.picture_channels):
            picture = Conv(channels, 3, 2, dtype=self.dtype, name=f"picture{stage}")(picture)
            picture = nn.relu(BatchNorm(name=f"picture_norm{stage}")(picture, train))
        whole = jnp.concatenate([outline.reshape(len(outline), -1), picture.reshape(len(picture), -1)], -1)
        symbols = layer(layer(inputs.constellations, "symbols0"), "symbols1")

        branches = [
            *(_mean_inside(stage, inputs.filled) for stage in waveform[-3:]),
            spectra.mean(1),
            spectra.max(1),
            layer(whole, "whole"),
            symbols.max(1),
            layer(inputs.measures, "measures"),
        ]
        x = layer(jnp.concatenate(branches, -1), "join0", self.width)
        x += layer(x, "join1", self.width)
        if not self.verdict_width:
            return x
        require(inputs.demodulated is not None, "encoder.verdict_width needs transform.demodulates = True")
        evidence = jnp.concatenate([*branches, x], -1), inputs.demodulated
        self.sow("intermediates", "evidence", evidence)
        return Verdict(self.verdict_width, self.dtype, name="verdict")(evidence, train)


def _mean_inside(steps: Array, filled: Array) -> Array:
    """The mean over the steps that the signal reaches."""
    weights = jnp.clip(filled[:, None] * steps.shape[1] - jnp.arange(steps.shape[1]), 0, 1)
    return (steps * (weights / weights.sum(1, keepdims=True))[..., None]).sum(1).astype(steps.dtype)
