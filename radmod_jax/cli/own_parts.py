"""Loads a model with the user's own parts. It runs the config that they name, and nothing else."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

from radmod_jax.cli.printing import complain
from radmod_jax.errors import RadmodError, require

if TYPE_CHECKING:
    from radmod_jax.inference import Classifier
    from radmod_jax.parts import Table


def parts_in(config: str | None) -> "Table":
    from radmod_jax.experiments import config_file

    if config is None:
        return {}
    fields = config_file.read(config)
    require("sweep" not in fields or "parts" in fields, f"{config}: is a sweep; name the config of its row")
    parts = fields.get("parts", {})
    require(isinstance(parts, Mapping), f"{config}: parts must hold each of your own parts by name")
    return parts


def load_with(model: str, parts: "Table", small_files: bool = False) -> "Classifier":
    """Says so if a part is no longer the one that the model's run trained."""
    from radmod_jax.inference import folder, load

    try:
        classifier = load(model, parts, small_files=small_files)
    except RadmodError as error:
        if lacked := re.search(r"unknown (transform|encoder)\.name ('.*?'): ", str(error)):
            remedy = "name the config whose parts hold it, with --config FILE.py"
            raise RadmodError(f"{model}: its {lacked[1]} {lacked[2]} is not built in; {remedy}") from None
        raise
    architecture, trained = classifier.architecture, {}
    if own := parts.keys() & {architecture.transform["name"], architecture.encoder["name"]}:
        from radmod_jax.experiments.own_parts import digest

        with suppress(OSError, ValueError, KeyError, TypeError):  # the model has left its run's folder
            trained = dict(json.loads((folder.locate(model).parent / "config.json").read_bytes())["inputs"])
        for name in sorted(own):
            if trained.get(f"your part {name!r}") not in (None, digest(parts[name])):
                complain(f"your part {name!r} has changed since {model} trained, or Python's version has")
    return classifier
