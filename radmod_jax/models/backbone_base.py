"""What the torchvision backbones share: the input check, the classifier and the basic unit."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from itertools import product
from operator import itemgetter
from typing import Any, ClassVar

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from radmod_jax.errors import require
from radmod_jax.models.base import Encoder
from radmod_jax.models.layers import BatchNorm, Conv, he_fan_out, torch_default
from radmod_jax.xla.tracing import is_for_accelerator


class Backbone(Encoder):
    """A torchvision model on `[batch, height, width, 1 or 3]`.

    Submodules have torchvision's names with `_` for `.`, so that one rule converts all weights.
    """

    num_classes: int | None = None
    """The number of logits. With `None` the result is the features that the last linear layer would get."""

    conv_init: ClassVar[Callable[..., Array]] = staticmethod(he_fan_out)
    head_name: ClassVar[str] = "fc"
    head_init: ClassVar[Callable[..., Array]] = staticmethod(torch_default)
    head_dropout: ClassVar[float] = 0.0

    def __post_init__(self) -> None:
        require(
            self.num_classes is None or self.num_classes > 0,
            f"num_classes = {self.num_classes}: give at least 1, or None for features",
        )
        super().__post_init__()

    def features(self, x: Array, train: bool) -> Array:
        """`[batch, width]` from checked images."""
        raise NotImplementedError

    @nn.nowrap
    def conv(self, name: str, x: Array, *shape: Any, **fields: Any) -> Array:
        """Applies `Conv(*shape, **fields)`, with the backbone's type and initialiser."""
        layer = partial(Conv, dtype=self.dtype, kernel_init=self.conv_init, name=name)
        return layer(*shape, **fields)(x)

    @nn.nowrap
    def conv_norm(self, prefix: str, index: int, x: Array, train: bool, *shape: Any, **fields: Any) -> Array:
        """A convolution at `index` of the sequence called `prefix`, and the batch norm that follows it."""
        x = self.conv(f"{prefix}_{index}", x, *shape, **fields)
        return BatchNorm(name=f"{prefix}_{index + 1}")(x, train)

    @nn.nowrap
    def repeated(self, block: Callable[..., Array], names: Sequence[str], x: Array) -> Array:
        """`block(self, name, x)` for each name in turn. Its layers must be called `{name}_…`, and use no key.

        Under `for_accelerator` it is a loop over the blocks' stacked variables, which keep their own names.
        """
        if len(names) < 2 or not is_for_accelerator() or self.is_initializing():
            return reduce(lambda x, name: block(self, name, x), names, x)
        first, mutable = names[0], ["batch_stats"] if self.is_mutable_collection("batch_stats") else []

        def as_first(name: str) -> dict[str, Any]:
            return {
                kind: {
                    first + key.removeprefix(name): layers[key]
                    for key in layers
                    if key.startswith(f"{name}_")
                }
                for kind, layers in self.variables.items()
            }

        def one(x: Array, variables: dict[str, Any]) -> Any:
            return self.clone().apply(variables, block, first, x, method="_alone", mutable=mutable)

        stacked = jax.tree.map(lambda *leaves: jnp.stack(leaves), *map(as_first, names))
        x, changed = jax.lax.scan(one, x, stacked)
        for (index, name), (key, layer) in product(enumerate(names), changed.get("batch_stats", {}).items()):
            self.put_variable(
                "batch_stats", name + key.removeprefix(first), jax.tree.map(itemgetter(index), layer)
            )
        return x

    @nn.compact
    def _alone(self, block: Callable[..., Array], name: str, x: Array) -> Array:
        return block(self, name, x)

    @nn.compact
    def __call__(self, inputs: Array, train: bool = False) -> Array:
        require(
            inputs.ndim == 4 and inputs.shape[-1] in (1, 3),
            f"images of shape {inputs.shape}: give [batch, height, width, channels] with 1 or 3 channels",
        )
        require(
            min(inputs.shape[1:3]) >= self.smallest_image,
            f"images of shape {inputs.shape} are too small for {type(self).__name__}: "
            f"give at least {self.smallest_image} pixels a side",
        )
        features = self.features(inputs, train).astype("float32")
        if self.num_classes is None:
            return features
        features = nn.Dropout(self.head_dropout)(features, deterministic=not train)
        return nn.Dense(self.num_classes, kernel_init=self.head_init, name=self.head_name)(features)
