"""What is exported: a classifier fixed to one padded length, and the description that travels with it."""

import json
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from radmod_jax.atomic import SEAL
from radmod_jax.dsp.arithmetic import within
from radmod_jax.errors import require
from radmod_jax.inference import Classifier

FORMAT_VERSION = 1
METADATA_KEY = "radmod"


@dataclass(frozen=True)
class Subject:
    classifier: Classifier
    samples: int

    def __post_init__(self) -> None:
        trained, longest = self.classifier.contract.samples, self.classifier.lengths[1]
        choices = [trained << doublings for doublings in range((longest // trained).bit_length())]
        require(
            self.samples in choices,
            f"samples = {self.samples}: choose a length that this model pads signals to: {choices}",
        )

    @property
    def lengths(self) -> tuple[int, int]:
        """The shortest and longest signal that `Classifier` pads to `samples`."""
        doubled = self.samples > self.classifier.contract.samples
        return self.samples // 2 + 1 if doubled else self.classifier.lengths[0], self.samples

    def description(self, **interface: Any) -> str:
        """As JSON, with the fields that depend on the format."""
        architecture = self.classifier.architecture
        fields = {
            "format_version": FORMAT_VERSION,
            "producer": METADATA_KEY,
            "classes": architecture.classes,
            **interface,
            "samples": self.samples,
            "lengths": self.lengths,
            **architecture.input.for_export(),
            "transform": architecture.transform,
            "encoder": architecture.encoder,
            "checkpoint": self.classifier.notes.get("checkpoint"),
            "seal": SEAL,
        }
        return json.dumps(fields)

    def probabilities(self, real: Array, imag: Array, length: Array) -> Array:
        """Of one signal, at any amplitude. They are NaN if it is empty, not finite or of a wrong length."""
        parts = jnp.where(within(self.samples, length), jnp.stack([real, imag]), 0)
        peak = jnp.abs(parts).max()
        shortest, longest = self.lengths
        usable = jnp.isfinite(parts).all() & (peak > 0) & (shortest <= length) & (length <= longest)
        # A stand-in keeps an unusable signal from dividing by zero or looping for ever.
        iq = jax.lax.complex(*jnp.where(usable, parts / peak, 1))
        lengths = jnp.where(usable, length, longest)[None]
        outputs: Any = self.classifier.network.apply(self.classifier.variables, iq[None], lengths)
        return jnp.where(usable, jax.nn.softmax(outputs[1][0]), jnp.nan)
