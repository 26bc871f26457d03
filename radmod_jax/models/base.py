"""What a transform and an encoder declare, so that any pair can be checked before it runs."""

from typing import Any, ClassVar, Literal

import flax.linen as nn
from jax import Array

DType = Literal["float32", "bfloat16"]


class Transform(nn.Module):
    """Turns signals of unit power into an encoder's input. It may have parameters."""

    produces: ClassVar[str] = "image"
    """The kind of output. An image is `float32[batch, height, width, channels]` with 1 or 3 channels."""

    any_length: ClassVar[bool] = False
    """Whether it adapts to signals of lengths that the model never trained on."""

    slow_to_compile: ClassVar[bool] = False
    """Whether a few signals are named sooner by a program that is not optimised."""

    time_compression: ClassVar[int] = 0
    """If set, the most samples that it reads: a longer swept pulse compressed, or any other's middle."""

    def covered_band(self) -> tuple[float, float]:
        """The frequencies it looks at, in cycles a sample. A signal that lies elsewhere is refused."""
        return (-0.5, 0.5)

    def __call__(self, iq: Array, lengths: Array) -> Any:
        raise NotImplementedError


class Encoder(nn.Module):
    """Turns a transform's output into `float32[batch, width]` features."""

    consumes: ClassVar[str] = "image"
    """The kind of transform output that it takes."""

    smallest_image: ClassVar[int] = 1
    """The least height and width of an image that survives its pooling."""

    dtype: DType = "float32"
    """The type it computes in. Parameters are always float32."""

    def __call__(self, inputs: Any, train: bool) -> Array:
        raise NotImplementedError
