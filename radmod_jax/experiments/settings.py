"""A whole config as typed, checked settings. `docs/training.md` describes each field."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeVar

import msgspec

from radmod_jax import parts
from radmod_jax.checks import check_number
from radmod_jax.data.synthetic import MAX_SEED
from radmod_jax.errors import blaming, require
from radmod_jax.experiments.datasets import Data
from radmod_jax.inference.designs import encoders, transforms
from radmod_jax.parts import Part, Table
from radmod_jax.training.objectives import OBJECTIVES
from radmod_jax.training.optimizers import Optimizer
from radmod_jax.training.stage import Stage
from radmod_jax.waveforms.augmentations import AUGMENTATIONS


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What every kind of run has."""

    data: Data = field(default_factory=Data)
    seed: int = 0

    def __post_init__(self) -> None:
        check_number("seed", self.seed, 0, MAX_SEED)

    def as_json(self) -> dict[str, Any]:
        return msgspec.json.decode(msgspec.json.encode(self))


S = TypeVar("S", bound=Settings)


@dataclass(frozen=True, kw_only=True)
class TrainingSettings(Settings):
    transform: Part
    encoder: Part
    method: tuple[str, ...]
    stages: dict[str, Stage]
    init: str = "scratch"
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    checkpoint_seconds: float = 120.0
    loop: Literal["auto", "plain", "accelerator"] = "auto"

    def __post_init__(self) -> None:
        super().__post_init__()
        require(
            0 < len(self.method) == len(set(self.method)), "method must name one or more stages, each once"
        )
        for name in self.stages:
            require(name.isidentifier(), f"stage {name!r} must be named in letters, digits and underscores")
            # Else a mistyped override would add a stage that never runs.
            parts.check_choice(name, self.method, "stage (method must list each one)")
        for name in self.method:
            parts.check_choice(name, self.stages, "stage in method")


@dataclass(frozen=True)
class Fit:
    base: str | None = None


@dataclass(frozen=True, kw_only=True)
class FitSettings(Settings):
    fit: Fit


def from_config(config: Mapping[str, Any], custom: Table) -> TrainingSettings | FitSettings:
    """Checks every field, and writes out every default."""
    fields = {name: value for name, value in config.items() if name != "parts"}
    fields["data"] = parts.construct(Data, fields.get("data", {}), "data").resolved(custom)
    if "fit" in fields:
        fields["fit"] = parts.construct(Fit, fields["fit"], "fit")
        return parts.construct(FitSettings, fields, "config")
    stages = fields.get("stages", {})
    require(isinstance(stages, Mapping), "stages must hold each stage by name")
    fields["stages"] = {name: _stage(stage, f"stages.{name}", custom) for name, stage in stages.items()}
    settings = parts.construct(TrainingSettings, fields, "config")
    return replace(
        settings,
        transform=parts.resolve(transforms(custom), settings.transform, "transform"),
        encoder=parts.resolve(encoders(custom), settings.encoder, "encoder"),
    )


def _stage(fields: Mapping[str, Any], where: str, custom: Table) -> Stage:
    stage = parts.construct(Stage, fields, where)
    # An override may set a field of the default objective or optimiser without naming it.
    objective = Stage().objective | stage.objective
    stage = replace(stage, optimizer=Stage().optimizer | stage.optimizer)
    with blaming(where):
        Optimizer.of(stage, custom)
    return replace(
        stage,
        objective=parts.resolve({**OBJECTIVES, **custom}, objective, f"{where}.objective"),
        augmentations=tuple(
            parts.resolve({**AUGMENTATIONS, **custom}, part, f"{where}.augmentations")
            for part in stage.augmentations
        ),
    )
