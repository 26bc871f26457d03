"""The pipeline as one Flax module: transform, encoder and linear head."""

from collections.abc import Mapping
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from radmod_jax.dsp.arithmetic import unit_power
from radmod_jax.models.backbones import BACKBONES
from radmod_jax.models.base import Encoder, Transform
from radmod_jax.models.framed import FramedChoiWilliams, SmallConvNet
from radmod_jax.models.images import IMAGE_TRANSFORMS
from radmod_jax.models.iq import IQ_ENCODERS, IQ_TRANSFORMS
from radmod_jax.models.odcnn import ODCNN
from radmod_jax.parts import Table

Variables = dict[str, Any]

TRANSFORMS: Table = {**IMAGE_TRANSFORMS, **IQ_TRANSFORMS, "framed_choi_williams": FramedChoiWilliams}
ENCODERS: Table = {**BACKBONES, **IQ_ENCODERS, "odcnn": ODCNN, "small_convnet": SmallConvNet}


class Network(nn.Module):
    """Maps `iq complex64[batch, samples]` and `lengths int32[batch]` to features and logits."""

    transform: Transform
    encoder: Encoder
    num_classes: int

    def setup(self) -> None:
        self.head = nn.Dense(self.num_classes, precision="highest")

    def inputs(self, iq: Array, lengths: Array) -> Any:
        """What the encoder sees."""
        return self.transform(unit_power(iq, lengths), lengths)

    def features(self, iq: Array, lengths: Array, train: bool = False) -> Array:
        return self.encoder(self.inputs(iq, lengths), train=train).astype(jnp.float32)

    def logits(self, features: Array) -> Array:
        return self.head(features)

    def __call__(self, iq: Array, lengths: Array, train: bool = False) -> tuple[Array, Array]:
        features = self.features(iq, lengths, train)
        return features, self.logits(features)


def blank_signal(samples: int) -> tuple[Array, Array]:
    """A batch of one, for initialising a network and finding its shapes."""
    return jnp.ones((1, samples), jnp.complex64), jnp.full(1, samples, jnp.int32)


def input_shapes(network: Network, samples: int) -> Any:
    """The shapes of what the encoder sees, for a batch of one."""
    return jax.eval_shape(
        lambda: network.init_with_output(jax.random.key(0), *blank_signal(samples), method="inputs")[0]
    )


def variable_shapes(network: Network, samples: int) -> Mapping[str, Any]:
    return jax.eval_shape(lambda: network.init(jax.random.key(0), *blank_signal(samples)))
