"""A run's folder: it belongs to one config, and to one running process at a time."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import filelock
from flax.traverse_util import flatten_dict

import radmod_jax
from radmod_jax.atomic import write_json
from radmod_jax.errors import RadmodError, require
from radmod_jax.experiments.settings import S, Settings, TrainingSettings, from_config
from radmod_jax.parts import Table

FORMAT_VERSION = 2
_OUTPUTS = ("checkpoints", "model", "metrics.json", "report.html")
_LIBRARIES = ("jax", "jaxlib", "flax", "optax", "orbax-checkpoint", "numpy")
_FREE_TO_CHANGE = ("checkpoint_seconds", "loop")


@contextmanager
def locked(workdir: Path, wait: bool = False) -> Iterator[None]:
    """Holds the folder against other runs. The system frees it if this process dies."""
    workdir.mkdir(parents=True, exist_ok=True)
    try:
        held = filelock.FileLock(workdir / ".lock", blocking=wait).acquire()
    except filelock.Timeout:
        raise RadmodError(f"{workdir}: another run is using it; wait, or choose a new --workdir") from None
    with held:
        yield


def stored_run(workdir: Path) -> dict[str, Any]:
    """Its `config.json`. Format 1 split a run by its own seed, and had 31 classes in the general set."""
    stored = json.loads((workdir / "config.json").read_bytes())
    data = stored["config"]["data"] = {"split_seed": None} | stored["config"]["data"]
    if (data.get("signals") or {}).get("name") == "general":
        data["signals"].setdefault("class_count", 31)
    return stored


def holds_run(workdir: Path, settings: Settings, custom: Table, inputs: Callable[[], dict[str, str]]) -> bool:
    """Whether the folder holds this run already. Refuses one that holds another, or another's files."""
    path = workdir / "config.json"
    if not path.exists():
        for name in _OUTPUTS:
            require(
                not (workdir / name).exists(),
                f"{workdir}: holds {name} but no config.json; choose a new --workdir",
            )
        return False
    try:
        stored = stored_run(workdir)
        require(stored["format_version"] <= FORMAT_VERSION, "a newer radmod wrote it")
        # Reading it as settings supplies any field that came after it was written.
        before = _flat(from_config(stored["config"], custom))
    except (ValueError, KeyError, TypeError) as error:
        raise RadmodError(f"{path}: is not this run's config ({error}); choose a new --workdir") from None
    now = _flat(settings)
    changed = sorted(name for name in before | now if before.get(name) != now.get(name))
    changes = ", ".join(f"{name} was {before.get(name)!r}, now {now.get(name)!r}" for name in changed[:3])
    require(not changed, f"{workdir}: holds a different config ({changes}); choose a new --workdir")
    for name, digest in inputs().items() if "inputs" in stored else ():
        require(
            stored["inputs"].get(name) == digest,
            f"{workdir}: {name} has changed since this run began; choose a new --workdir",
        )
    return True


def as_begun(workdir: Path, settings: S) -> S:
    """A run that began with format 1's defaults keeps them: its split, cut-outs and `general`'s parts."""
    data = settings.data
    with suppress(OSError, ValueError, KeyError, TypeError):  # `holds_run` reports these
        stored = stored_run(workdir)
        begun = stored["config"]["data"]
        if begun["cut_out"] is False and data.cut_out is None:
            data = replace(data, cut_out=False)
        if begun["split_seed"] is None and data.split_seed == 0:
            data = replace(data, split_seed=None)
        if stored["format_version"] == 1 and data.signals["name"] == begun["signals"]["name"] == "general":
            data = replace(data, signals={**data.signals, "class_count": begun["signals"]["class_count"]})
            if isinstance(settings, TrainingSettings) and settings.encoder["name"] == "cutout_net":
                transform = {**settings.transform, "demodulates": False}
                settings = replace(
                    settings, transform=transform, encoder={**settings.encoder, "verdict_width": 0}
                )
    return replace(settings, data=data)


def claim(workdir: Path, settings: Settings, inputs: dict[str, str]) -> None:
    """Records whose the folder is."""
    versions = {"radmod": radmod_jax.__version__} | {name: version(name) for name in _LIBRARIES}
    contents = {"format_version": FORMAT_VERSION, "seed": settings.seed, "versions": versions}
    write_json(workdir / "config.json", contents | {"config": settings.as_json(), "inputs": inputs})


def _flat(settings: Settings) -> dict[str, Any]:
    fields = {name: value for name, value in settings.as_json().items() if name not in _FREE_TO_CHANGE}
    for name, stage in getattr(settings, "stages", {}).items():
        if not stage.acts_on_validation:  # watching changes no weight
            fields["stages"][name] |= {"validate_steps": None, "validate_epochs": None}
    return flatten_dict(fields, sep=".")
