"""Watches one run's stage: its losses, its logs, and whether it has gone wrong."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from radmod_jax.errors import RadmodError
from radmod_jax.progress import announce
from radmod_jax.training import devices
from radmod_jax.training.step import Health, Trainer
from radmod_jax.training.validation import Point, Verdict, judge

_LOG_EVERY = 10


@dataclass
class Monitor:
    """Fills `losses`, which has a place for each step of the stage, and `curve`."""

    trainer: Trainer
    title: str
    losses: np.ndarray
    curve: list[Point]
    done: int  # steps whose loss is known
    log: Any  # TensorBoard's
    failure: RadmodError | None = None

    @property
    def verdict(self) -> Verdict:
        return judge(self.trainer.stage, self.curve)

    @property
    def is_over(self) -> bool:
        return self.done == self.trainer.steps or self.verdict.stops

    def recent_loss(self) -> float:
        return float(self.losses[max(0, self.done - _LOG_EVERY) : max(self.done, 1)].mean())

    def record(self, steps: Health) -> None:
        """Takes a row of steps, as far as the first that went wrong."""
        for health in map(Health, *steps):
            self.failure = self.failure or self._fault(health)
            if self.failure:
                return
            self.losses[self.done] = health.loss
            self.done += 1
            if self.done % _LOG_EVERY == 0 or self.done == self.trainer.steps:
                self.log.add_scalar("loss", self.recent_loss(), self.done)
                self.log.add_scalar("gradient_norm", float(health.gradient_norm), self.done)

    def record_validation(self, loss: float, accuracy: float) -> None:
        stage, before = self.trainer.stage, self.verdict
        names_classes = "head" in stage.trainable
        self.curve.append(Point(self.done, loss, accuracy if names_classes else np.nan))
        after = self.verdict
        rate = float(self.trainer.schedule(after.rate_factor).at(self.done))
        self.log.add_scalar("learning_rate", rate, self.done)
        self.log.add_scalar("validation/loss", loss, self.done)
        line = f"{self.title} {self.done}/{self.trainer.steps}: loss {self.recent_loss():.3f}"
        line += f", validation loss {loss:.3f}"
        if names_classes:
            self.log.add_scalar("validation/accuracy", accuracy, self.done)
            line += f" and accuracy {accuracy:.2%}"
        if after.stops:
            line += f"; stopping, as the {stage.monitor} has not improved since step {after.best_step}"
        elif after.rate_factor < before.rate_factor and not self.is_over:
            line += f"; the learning rate falls to {rate:.3g}"
        if self.is_over and stage.keeps_best:
            line += f"; keeping the weights of step {after.best_step}"
        self.log.flush()
        if devices.is_leader():
            announce(line)

    def _fault(self, health: Health) -> RadmodError | None:
        if np.isfinite(health.loss) and np.isfinite(health.gradient_norm):
            return None
        name = self.trainer.name
        if not health.input_is_finite:
            cause = "its batch holds NaN or infinite values; check the data"
        elif self.done == 0:
            cause = (
                "nothing had been updated yet, so check the starting weights, the transform and the objective"
            )
        else:
            cause = f"training diverged; lower stages.{name}.learning_rate and use a new --workdir"
        what = "gradient" if np.isfinite(health.loss) else "loss"
        return RadmodError(f"the {what} is not finite at step {self.done + 1} of stage {name!r}: {cause}")
