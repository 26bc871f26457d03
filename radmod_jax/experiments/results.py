"""What a run and `radmod evaluate --out` keep of a test, for `radmod compare` and `radmod figures`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np

from radmod_jax.data.checksums import checksums
from radmod_jax.inference import Classifier
from radmod_jax.inference.cost import cost_of
from radmod_jax.inference.scoring import Scores
from radmod_jax.report.evidence import write_evidence
from radmod_jax.report.predictions import write_predictions


def cost_here(classifier: Classifier) -> dict[str, Any]:
    return cost_of(classifier) | {"hardware": f"{jax.device_count()} × {jax.devices()[0].device_kind}"}


def keep(folder: Path, test: Scores, losses: Mapping[str, np.ndarray]) -> None:
    write_predictions(folder, test.predictions(), checksums(test.source))
    write_evidence(folder, test.evidence, losses)
