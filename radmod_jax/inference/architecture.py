"""All that describes a classifier but its weights."""

from dataclasses import dataclass, replace
from typing import Any, Self

from radmod_jax import parts
from radmod_jax.data.source import Intake, intake_from
from radmod_jax.errors import require
from radmod_jax.inference.contract import InputContract
from radmod_jax.inference.designs import encoders, transforms
from radmod_jax.models.base import DType, Encoder, Transform
from radmod_jax.models.network import Network, input_shapes
from radmod_jax.parts import Part, Table


@dataclass(frozen=True)
class Architecture:
    classes: tuple[str, ...]
    transform: Part
    encoder: Part
    input: InputContract

    def __post_init__(self) -> None:
        require(
            len(set(self.classes)) == len(self.classes) >= 2, "there must be two or more distinct classes"
        )

    @classmethod
    def of(
        cls,
        classes: tuple[str, ...],
        transform: Part,
        encoder: Part,
        samples: int,
        seen: tuple[int, int] | None = None,
        intake: Intake = "whole",
        window: int | None = None,
        custom: Table | None = None,
    ) -> Self:
        """With the contract that `InputContract.of` gives. By default it has `seen` every length."""
        built = _transform(transform, custom or {})
        return cls(
            classes,
            transform,
            encoder,
            InputContract.of(built, intake, seen or (1, samples), samples, window),
        )

    @classmethod
    def from_stored(cls, fields: dict[str, Any], custom: Table) -> Self:
        """From the JSON of any format."""
        if "input" in fields:
            return parts.construct(cls, fields, "model")
        named, samples = (tuple(fields["classes"]), fields["transform"], fields["encoder"]), fields["samples"]
        intake = intake_from(fields["pulsed"], fields["scanned"])
        return cls.of(*named, samples, (fields["shortest"], samples), intake, custom=custom)

    def resolved(self, custom: Table) -> Self:
        """With every default of its parts written out."""
        return replace(
            self,
            transform=parts.resolve(transforms(custom), self.transform, "transform"),
            encoder=parts.resolve(encoders(custom), self.encoder, "encoder"),
        )

    def build(self, custom: Table, dtype: DType | None = None) -> Network:
        """The network, with parts from radmod's tables or `custom`. Refuses a pair that cannot work."""
        transform = _transform(self.transform, custom)
        encoder = parts.build(encoders(custom), self.encoder, "encoder")
        require(isinstance(encoder, Encoder), f"encoder {self.encoder['name']!r} is not an Encoder")
        require(
            transform.produces == encoder.consumes,
            f"encoder {self.encoder['name']!r} takes {encoder.consumes}, but transform "
            f"{self.transform['name']!r} makes {transform.produces}: change one of them",
        )
        network = Network(transform, encoder.clone(dtype=dtype) if dtype else encoder, len(self.classes))
        if encoder.consumes == "image":
            side = min(input_shapes(network, self.input.samples).shape[1:3])
            require(
                side >= encoder.smallest_image,
                f"encoder {self.encoder['name']!r} needs images of {encoder.smallest_image} pixels a side or "
                f"more, not {side}: raise transform.size",
            )
        return network


def _transform(part: Part, custom: Table) -> Transform:
    transform = parts.build(transforms(custom), part, "transform")
    require(isinstance(transform, Transform), f"transform {part['name']!r} is not a Transform")
    return transform
