"""Finds overrides that are valid, but that other fields of the config leave without effect."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from radmod_jax.experiments.config_file import dotted
from radmod_jax.experiments.datasets import READING
from radmod_jax.training.stage import Stage

_SCHEDULE_OF = {"warmup": "cosine", "decay_epochs": "step", "decay_factor": "step"}
_USED_BY: dict[str, tuple[str, ...]] = {
    "plateau_factor": ("plateau_patience",),
    **dict.fromkeys(("monitor", "min_delta"), ("keep_best", "patience", "plateau_patience")),
}
_OF_NOISE = ("snr_db", "snr_step")
_OF_SIGNAL_SETS = (
    "signals",
    "impairments",
    "training",
    "train_per_class",
    "validation_per_class",
    "test_per_class",
)
_OF_STORED_DATA: tuple[str, ...] = (
    "keep_classes",
    "keep_snr_db",
    "window",
    "cut_out",
    "fractions",
    "add_noise",
)
_OF_STORED_DATA += ("split_seed", *READING)


def idle_overrides(config: Mapping[str, Any], overrides: Iterable[str]) -> Iterator[str]:
    """A warning for each such override. `config` already holds them."""
    if "sweep" in config:  # each of its rows has a config of its own
        return
    fields = dotted(config)
    for override in overrides:
        if cause := _cause(override.split("."), fields):
            yield f"{override} has no effect {cause}"


def _cause(path: list[str], fields: Mapping[str, Any]) -> str | None:
    stored = fields.get("data.path") is not None
    match path:
        case ["stages", stage, "epochs"] if fields.get(f"stages.{stage}.steps") is not None:
            return f"while stages.{stage}.steps is set; change that, or set it to None"
        case ["stages", stage, "validate_epochs"] if fields.get(f"stages.{stage}.validate_steps") is not None:
            return f"while stages.{stage}.validate_steps is set"
        case ["stages", stage, name] if name in _USED_BY:
            if not any(fields.get(f"stages.{stage}.{user}") for user in _USED_BY[name]):
                return f"without stages.{stage}.{' or '.join(_USED_BY[name])}"
        case ["stages", stage, name] if name in _SCHEDULE_OF:
            if fields.get(f"stages.{stage}.schedule", Stage.schedule) != _SCHEDULE_OF[name]:
                return f"unless stages.{stage}.schedule is {_SCHEDULE_OF[name]}"
        case ["data", name] if name in _OF_NOISE and stored and not fields.get("data.add_noise"):
            return "with data.path; select with data.keep_snr_db, or set data.add_noise"
        case ["data", name, *_] if name in _OF_SIGNAL_SETS and stored:
            return "with data.path, which takes the place of a signal set"
        case ["data", name] if name in _OF_STORED_DATA and not stored:
            return "without data.path; a signal set has data.signals and data.snr_db"
    return None
