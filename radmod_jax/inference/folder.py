"""The portable model folder: `model.json` and `model.safetensors`. Reading one runs no code from it."""

import hashlib
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from flax import traverse_util

from radmod_jax.atomic import SEAL, Output
from radmod_jax.errors import RadmodError, require
from radmod_jax.inference.architecture import Architecture
from radmod_jax.inference.designs import CLASSIFIERS
from radmod_jax.inference.familiarity import Familiarity
from radmod_jax.models.network import Variables
from radmod_jax.parts import Table

FORMAT_VERSION = 3
DESCRIPTION, WEIGHTS = "model.json", "model.safetensors"
_UNKNOWN = "unknown"  # in both files; formats 1 and 2 lack it


def bundled_names() -> list[str]:
    return sorted(path.parts[-3] for path in CLASSIFIERS.glob(f"*/model/{DESCRIPTION}"))


def locate(model: str | Path) -> Path:
    """The folder that a bundled name, a model's folder or a run's folder stands for."""
    if isinstance(model, str) and model in bundled_names():
        return CLASSIFIERS / model / "model"
    for folder in (Path(model), Path(model, "model")):
        if (folder / DESCRIPTION).is_file():
            return folder
    require(
        not Path(model, "checkpoints").is_dir(),
        f"{model}: this run has not finished; repeat its training command to resume it",
    )
    raise RadmodError(
        f"{model}: no {DESCRIPTION} there; name a model's folder, a run's folder, "
        f"or a bundled model ({', '.join(bundled_names())})"
    )


def _holds_model(folder: Path) -> bool:
    """Other tools use these names too."""
    names = {path.name for path in folder.iterdir()}
    require(
        names <= {DESCRIPTION, WEIGHTS},
        f"{folder}: holds something other than a model; choose a new or empty folder",
    )
    return DESCRIPTION in names and b'"weights_sha256"' in (folder / DESCRIPTION).read_bytes()


_MODEL = Output("a model", _holds_model, is_folder=True)
check_replaceable = _MODEL.check


def write(
    folder: Path,
    architecture: Architecture,
    variables: Variables,
    notes: dict[str, Any],
    familiarity: Familiarity | None,
) -> None:
    limits, anchors = familiarity.stored() if familiarity else (None, {})
    # safetensors scrambles arrays that are not contiguous.
    arrays = {
        name: np.asarray(array, order="C")
        for name, array in traverse_util.flatten_dict({**variables, _UNKNOWN: anchors}, sep="/").items()
    }
    weights = safetensors.numpy.save(arrays)
    description = {
        "format_version": FORMAT_VERSION,
        **asdict(architecture),
        _UNKNOWN: limits,
        "weights_sha256": hashlib.sha256(weights).hexdigest(),
        "notes": notes,
        "seal": SEAL,
    }
    with _MODEL.replacing(folder) as draft:
        draft.mkdir()
        (draft / WEIGHTS).write_bytes(weights)
        (draft / DESCRIPTION).write_text(json.dumps(description, indent=2) + "\n")


def read(folder: Path, custom: Table) -> tuple[Architecture, Variables, dict[str, Any], Familiarity | None]:
    try:
        description = json.loads((folder / DESCRIPTION).read_bytes())
        version = description.pop("format_version")
        require(
            version <= FORMAT_VERSION,
            f"{folder}: model format {version} is newer than this radmod; upgrade it",
        )
        weights = (folder / WEIGHTS).read_bytes()
        if hashlib.sha256(weights).hexdigest() != description.pop("weights_sha256"):
            raise ValueError(f"{WEIGHTS} does not match its checksum")
        notes = description.pop("notes")
        description.pop("seal", None)  # an edited model still loads
        variables = traverse_util.unflatten_dict(safetensors.numpy.load(weights), sep="/")
        limits, anchors = description.pop(_UNKNOWN, None), variables.pop(_UNKNOWN, {})
        familiarity = Familiarity.from_stored(limits, anchors) if limits else None
        return Architecture.from_stored(description, custom), variables, notes, familiarity
    except RadmodError:
        raise
    except (OSError, ValueError, KeyError, TypeError, AttributeError, safetensors.SafetensorError) as error:
        raise RadmodError(f"{folder}: the model is damaged ({error}); copy or train it again") from None
