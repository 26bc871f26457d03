"""ResNets (He et al., 2016), with a bottleneck's stride on its 3×3 convolution."""

from functools import partial
from typing import ClassVar

import flax.linen as nn
from jax import Array

from radmod_jax.models.backbone_base import Backbone
from radmod_jax.models.layers import BatchNorm, global_average_pool, max_pool, shared_relu


class ResNet(Backbone):
    depths: ClassVar[tuple[int, ...]]
    bottleneck: ClassVar[bool] = False

    def features(self, x: Array, train: bool) -> Array:
        x = BatchNorm(name="bn1")(self.conv("conv1", x, 64, 7, 2, rgb=True), train)
        x = shared_relu(max_pool(x, 3, 2, 1))  # the two commute, and this order is less work
        for stage, depth in enumerate(self.depths):
            first, *rest = (f"layer{stage + 1}_{i}" for i in range(depth))
            block = partial(type(self).block, train=train, width=64 << stage)
            x = block(self, first, x, stride=2 if stage else 1)
            x = self.repeated(partial(block, stride=1), rest, x)
        return global_average_pool(x)

    def block(self, name: str, x: Array, train: bool, width: int, stride: int) -> Array:
        if self.bottleneck:
            shapes = [(width, 1, 1), (width, 3, stride), (4 * width, 1, 1)]
        else:
            shapes = [(width, 3, stride), (width, 3, 1)]
        y = x
        for i, shape in enumerate(shapes, 1):
            y = self.conv(f"{name}_conv{i}", nn.relu(y) if i > 1 else y, *shape)
            y = BatchNorm(name=f"{name}_bn{i}")(y, train)
        if stride > 1 or x.shape[-1] != y.shape[-1]:
            x = self.conv_norm(f"{name}_downsample", 0, x, train, y.shape[-1], 1, stride)
        return shared_relu(x + y)


class ResNet18(ResNet):
    depths = (2, 2, 2, 2)


class ResNet34(ResNet):
    depths = (3, 4, 6, 3)


class ResNet50(ResNet):
    depths = (3, 4, 6, 3)
    bottleneck = True


class ResNet101(ResNet):
    depths = (3, 4, 23, 3)
    bottleneck = True
