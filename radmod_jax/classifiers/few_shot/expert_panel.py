"""The encoder of a few-label classifier: experts that each score every class from one view of the signal."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from radmod_jax.classifiers.few_shot.features.template_matching import rigid_matches, warped_matches
from radmod_jax.dsp.arithmetic import product
from radmod_jax.errors import require
from radmod_jax.models.base import Encoder
from radmod_jax.xla.chunking import in_chunks

Kind = Literal["templates", "ranked_templates", "kernel", "pairs"]
Arrays = Mapping[str, Any]

SHORTLIST = 20  # templates that are matched again with warps
_CLOSE = 0.04  # a shortfall that noise can make
_VALUES_PER_CELL = 512  # held while one pulse is matched


def template_scores(stored: Arrays, views: Arrays, view: str) -> Array:
    """The share of the signal that each class's best template explains: as it is, and warped."""
    templates, owners = jax.lax.complex(stored["real"], stored["imag"]), stored["owners"]

    def match(pulses: Array) -> Array:
        matches, shifts = rigid_matches(pulses, templates)
        best = jax.lax.top_k(matches, min(SHORTLIST, len(templates)))[1]
        warped = warped_matches(pulses, templates[best], jnp.take_along_axis(shifts, best, 1)).max(1)
        rigid = (matches[..., None] * owners).max(1)
        return jnp.stack([rigid, jnp.maximum(rigid, (warped[..., None] * owners[best]).max(1))], 1)

    shares = in_chunks(match, _VALUES_PER_CELL * templates.shape[1], views[view])
    return shares / (1 - views[f"{view}_noise"][:, None, None])


def ranked_template_scores(stored: Arrays, views: Arrays, view: str) -> Array:
    """`template_scores`, and their shortfalls from the best class's, which part codes that nearly match."""
    shares = template_scores(stored, views, view)
    shortfall = shares / (shares.max(2, keepdims=True) + 1e-12) - 1
    return jnp.concatenate([shares, jnp.arcsinh(shortfall / _CLOSE)], 1)


def kernel_scores(stored: Arrays, views: Arrays, view: str) -> Array:
    """Kernel ridge regression of the classes, with a Gaussian kernel."""
    points, anchors = (views[view] - stored["mean"]) * stored["scale"], stored["anchors"]
    overlap = product("bf,af->ba", points, anchors)
    distances = (points**2).sum(1, keepdims=True) + (anchors**2).sum(1) - 2 * overlap
    return product("ba,ac->bc", jnp.exp(-distances), stored["weights"])[:, None]


def pair_scores(stored: Arrays, views: Arrays, view: str) -> Array:
    """Each class's smallest margin over any other, by one linear discriminant for each pair."""
    margins = product("bf,fcd->bcd", views[view] - stored["mean"], stored["weights"]) + stored["bias"]
    rivals = ~jnp.eye(margins.shape[1], dtype=bool)
    return jnp.arcsinh(jnp.where(rivals, margins, jnp.inf).min(2))[:, None]


SCORES: dict[Kind, Callable[[Arrays, Arrays, str], Array]] = {
    "templates": template_scores,
    "ranked_templates": ranked_template_scores,
    "kernel": kernel_scores,
    "pairs": pair_scores,
}
"""Each gives `float32[batch, scores, classes]`."""


@dataclass(frozen=True)
class Expert:
    """One way of scoring the classes, on one view."""

    kind: Kind
    view: str
    rows: int = 0
    """How many templates or anchors it stores."""

    @property
    def name(self) -> str:
        return f"{self.view}_{self.kind}"

    def shapes(self, width: int, classes: int) -> dict[str, tuple[int, ...]]:
        """Of the arrays it stores, for a view that is `width` wide."""
        by_row, by_class = (self.rows, width), (self.rows, classes)
        if self.kind.endswith("templates"):
            return {"real": by_row, "imag": by_row, "owners": by_class}
        if self.kind == "kernel":
            return {"mean": (width,), "scale": (width,), "anchors": by_row, "weights": by_class}
        return {"mean": (width,), "weights": (width, classes, classes), "bias": (classes, classes)}


class ExpertPanel(Encoder):
    """Its features are the experts' scores for each class, which the network's head weighs."""

    consumes: ClassVar[str] = "views"

    experts: tuple[Expert, ...] = ()
    classes: int = 2

    def __post_init__(self) -> None:
        require(self.experts, "experts must list at least one; rm.fit builds this encoder")
        super().__post_init__()

    @nn.compact
    def __call__(self, inputs: Arrays, train: bool) -> Array:
        scores = []
        for expert in self.experts:
            require(expert.view in inputs, f"experts: the transform gives no view {expert.view!r}")
            stored = {
                array: self.variable("constants", f"{expert.name}_{array}", jnp.zeros, shape).value
                for array, shape in expert.shapes(inputs[expert.view].shape[1], self.classes).items()
            }
            scores.append(SCORES[expert.kind](stored, inputs, expert.view))
        return jnp.concatenate(scores, 1).reshape(len(scores[0]), -1)
