"""What the figures show beside the metrics, and the file that keeps it, so that they can be drawn later."""

import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from radmod_jax.atomic import RESULT
from radmod_jax.errors import RadmodError

_FILE = "figures.npz"
_COMPONENTS = 50  # as is usual before a t-SNE


@dataclass(frozen=True)
class Evidence:
    classes: Sequence[str]
    examples: Mapping[str, np.ndarray]  # one signal for each class
    features: np.ndarray  # of a sample of the signals
    labels: np.ndarray  # of the same sample
    snr_db: np.ndarray  # likewise

    @cached_property
    def components(self) -> np.ndarray:
        """The features on their leading principal components, of which there are at least two."""
        if not self.features.size:
            return np.zeros((0, 2), np.float32)
        left, scales, _ = np.linalg.svd(self.features - self.features.mean(0), full_matrices=False)
        return np.pad((left * scales)[:, :_COMPONENTS], [(0, 0), (0, int(len(scales) < 2))])


def write_evidence(folder: Path, evidence: Evidence, losses: Mapping[str, np.ndarray]) -> None:
    arrays: dict[str, Any] = {
        "features": evidence.components,
        "labels": evidence.labels,
        "snr_db": evidence.snr_db,
    }
    arrays |= {f"example {evidence.classes.index(name)}": iq for name, iq in evidence.examples.items()}
    arrays |= {f"loss {stage}": loss for stage, loss in losses.items()}
    with RESULT.replacing(folder / _FILE) as draft:
        np.savez(draft, **arrays)


def read_evidence(folder: Path, classes: Sequence[str]) -> tuple[Evidence, dict[str, np.ndarray]]:
    """With each stage's losses."""
    try:
        with np.load(folder / _FILE) as arrays:
            examples, losses = (
                {name.removeprefix(kind): arrays[name] for name in arrays if name.startswith(kind)}
                for kind in ("example ", "loss ")
            )
            named = {classes[int(number)]: iq for number, iq in examples.items()}
            return Evidence(classes, named, arrays["features"], arrays["labels"], arrays["snr_db"]), losses
    except (ValueError, LookupError, EOFError, zipfile.BadZipFile):
        raise RadmodError(
            f"{folder / _FILE}: is damaged; write it again with radmod evaluate --out"
        ) from None
