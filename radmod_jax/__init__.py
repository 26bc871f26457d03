"""Names the modulation of radar and radio signals.

Names load on first use, so that importing the package does not import JAX.
"""

import importlib
from typing import TYPE_CHECKING, Any

from radmod_jax.errors import RadmodError

if TYPE_CHECKING:
    from radmod_jax import models, pretrained, transforms, waveforms
    from radmod_jax.classifiers.few_shot.fitting import fit
    from radmod_jax.inference import Classifier, load
    from radmod_jax.inference.scanning import scan
    from radmod_jax.io import read
    from radmod_jax.training.objectives import supcon_loss

__version__ = "0.2.0"
__all__ = [
    "Classifier",
    "RadmodError",
    "fit",
    "load",
    "models",
    "pretrained",
    "read",
    "scan",
    "supcon_loss",
    "transforms",
    "waveforms",
]

_HOMES = {
    "Classifier": "inference",
    "fit": "classifiers.few_shot.fitting",
    "load": "inference",
    "read": "io",
    "scan": "inference.scanning",
    "supcon_loss": "training.objectives",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    if name in __all__:
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
