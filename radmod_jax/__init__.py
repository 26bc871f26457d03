"""Names the modulation of radar and radio signals.

Names load on first use, so that importing the package does not import JAX.
"""

import importlib
from typing import TYPE_CHECKING, Any

from radmod_jax.errors import RadmodError

if TYPE_CHECKING:
    from radmod_jax import models as models
    from radmod_jax import pretrained as pretrained
    from radmod_jax import transforms as transforms
    from radmod_jax import waveforms as waveforms
    from radmod_jax.classifiers.few_shot.fitting import fit as fit
    from radmod_jax.inference import Classifier as Classifier
    from radmod_jax.inference import load as load
    from radmod_jax.inference.scanning import scan as scan
    from radmod_jax.io import read as read
    from radmod_jax.training.objectives import supcon_loss as supcon_loss

__version__ = "0.3.0"

_PACKAGES = ("models", "pretrained", "transforms", "waveforms")
_HOMES = {
    "Classifier": "inference",
    "fit": "classifiers.few_shot.fitting",
    "load": "inference",
    "read": "io",
    "scan": "inference.scanning",
    "supcon_loss": "training.objectives",
}
__all__ = ["RadmodError", *_HOMES, *_PACKAGES]


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    if name in _PACKAGES:
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
