"""One stage of a method: its objective, the parts it trains, its optimiser and its validation."""

import math
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from radmod_jax.errors import RadmodError, require
from radmod_jax.parts import Part

MAX_STEPS = 10**8
_POSITIVE = ("batch_size", "epochs", "examples", "learning_rate", "clip_norm", "decay_epochs", "decay_factor")
_POSITIVE_IN_VALIDATION = ("validate_epochs", "patience", "plateau_patience")
_NOT_NEGATIVE = ("steps", "weight_decay", "unlabelled_per_class", "validate_steps", "min_delta")


class Schedule(NamedTuple):
    """A learning rate as plain numbers, so that another rate or length of run needs no new compilation."""

    peak: ArrayLike
    warmup_steps: ArrayLike
    cosine_steps: ArrayLike  # infinite where there is no such decay
    decay_steps: ArrayLike  # the same
    decay_factor: ArrayLike

    def at(self, steps_done: ArrayLike) -> Array:
        peak, warmup, cosine, interval, factor, done = map(jnp.float32, (*self, steps_done))
        rise = jnp.minimum((done + 1) / (warmup + 1), 1)
        fall = (1 + jnp.cos(jnp.pi * jnp.clip((done - warmup) / cosine, 0, 1))) / 2
        # The half step keeps an inexact division from landing just under a whole number.
        return peak * rise * fall * factor ** jnp.floor((done + 0.5) / interval)


@dataclass(frozen=True)
class Stage:
    """Settings of one stage. `docs/training.md` describes each field."""

    objective: Part = field(default_factory=lambda: {"name": "cross_entropy"})
    augmentations: tuple[Part, ...] = ()
    unlabelled_per_class: int = 0
    trainable: tuple[Literal["transform", "encoder", "head"], ...] = ("transform", "encoder", "head")
    batch_size: int = 64
    epochs: int = 1
    steps: int | None = None
    examples: int | None = None
    optimizer: Part = field(default_factory=lambda: {"name": "adamw"})
    learning_rate: float = 1e-3
    weight_decay: float = 0.0
    clip_norm: float | None = None
    schedule: Literal["cosine", "step", "constant"] = "cosine"
    warmup: float = 0.05
    decay_epochs: int = 20
    decay_factor: float = 0.8
    validate_epochs: int | None = None
    validate_steps: int | None = None
    monitor: Literal["loss", "accuracy"] = "loss"
    min_delta: float = 0.0
    keep_best: bool | None = None
    patience: int | None = None
    plateau_patience: int | None = None
    plateau_factor: float = 0.5

    def __post_init__(self) -> None:
        require(self.trainable, "trainable must name at least one part")
        for name in _POSITIVE + _POSITIVE_IN_VALIDATION:
            value = getattr(self, name)
            require(value is None or 0 < value < math.inf, f"{name} = {value} must be positive")
        for name in _NOT_NEGATIVE:
            require((getattr(self, name) or 0) >= 0, f"{name} = {getattr(self, name)} must not be negative")
        require(0 <= self.warmup < 1, f"warmup = {self.warmup} must be a fraction of the stage, below 1")
        require(
            0 < self.plateau_factor < 1, f"plateau_factor = {self.plateau_factor} must be between 0 and 1"
        )
        require(
            self.monitor == "loss" or "head" in self.trainable,
            "monitor = 'accuracy' needs a head that learns; monitor the loss",
        )
        require(
            self.validate_steps != 0 or not self.acts_on_validation,
            "keep_best, patience and plateau_patience need validation, which validate_steps = 0 turns off",
        )

    @property
    def keeps_best(self) -> bool:
        return self.patience is not None if self.keep_best is None else self.keep_best

    @property
    def acts_on_validation(self) -> bool:
        return bool(self.keeps_best or self.patience or self.plateau_patience)

    def validation_interval(self, size: int | None, held_out: int) -> int:
        """The steps between validations on `held_out` signals, or 0 for none."""
        if self.validate_steps is not None:
            return self.validate_steps
        if self.validate_epochs or (self.acts_on_validation and self.pool(size)):
            return self._steps_in(self.validate_epochs or 1, size, "set validate_steps or examples")
        # Seldom enough to add about 3% to the arithmetic, and to repay compiling it.
        steps = self.total_steps(size)
        interval = max(200, steps // 20, 10 * held_out // self.batch_size)
        return interval if self.acts_on_validation or interval < steps else 0

    def pool(self, size: int | None) -> int | None:
        """How many signals it draws on, of a source of `size`. None is endless."""
        return min((count for count in (size, self.examples) if count is not None), default=None)

    def total_steps(self, size: int | None) -> int:
        steps = (
            self._steps_in(self.epochs, size, "set steps or examples") if self.steps is None else self.steps
        )
        require(steps <= MAX_STEPS, f"{steps} steps are more than the limit of {MAX_STEPS}")
        return steps

    def learning_rates(self, size: int | None) -> Schedule:
        steps, interval = self.total_steps(size), math.inf
        if self.schedule == "step":
            interval = self._steps_in(
                self.decay_epochs, size, "the step schedule needs them, so set examples"
            )
        warmup = int(self.warmup * steps) if self.schedule == "cosine" else 0
        cosine = max(steps - warmup, 1) if self.schedule == "cosine" else math.inf
        return Schedule(
            *np.array([self.learning_rate, warmup, cosine, interval, self.decay_factor], np.float32)
        )

    def _steps_in(self, epochs: int, size: int | None, remedy: str) -> int:
        pool = self.pool(size)
        if pool is None:
            raise RadmodError(f"fresh data has no epochs: {remedy}")
        return math.ceil(epochs * pool / self.batch_size)
