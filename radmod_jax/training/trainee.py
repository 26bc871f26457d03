"""One run on its way through its stages: where it stands, and its folder."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

from radmod_jax.errors import RadmodError
from radmod_jax.models.network import Variables
from radmod_jax.training import devices
from radmod_jax.training.checkpoints import Checkpoints, Position
from radmod_jax.training.monitor import Monitor
from radmod_jax.training.stack import Member
from radmod_jax.training.step import State, Trainer
from radmod_jax.training.validation import described, judge


class Trained(NamedTuple):
    variables: Variables
    losses: dict[str, np.ndarray]  # by stage, one a step
    curves: dict[str, Any]  # by stage, as `metrics.json` has them
    seconds: float


class Saved(NamedTuple):
    """What a checkpoint holds."""

    position: Position
    state: State
    losses: np.ndarray  # a place for each step of each stage


class Trainee:
    def __init__(
        self,
        trainers: Sequence[Trainer],
        starting_weights: Callable[[], Variables],
        shapes: Variables,
        seed: int,
        workdir: Path,
        label: str = "",
    ) -> None:
        """Begins at the latest checkpoint in `workdir`, if there is one.

        Args:
          starting_weights: called only if there is no checkpoint.
          shapes: those of the network's variables.
          label: tells its lines of the log from those of other runs.
        """
        self.trainers, self.seed, self.workdir, self.label = trainers, seed, workdir, label
        self.failure: RadmodError | None = None
        # `starting_weights` may refuse, and opening the checkpoints would leave their folder behind.
        (fresh,) = devices.on_any_host([not (workdir / "checkpoints").exists()])
        weights = starting_weights() if fresh else None
        self._checkpoints = Checkpoints(workdir / "checkpoints")
        self.position, state, self._losses = restore(self._checkpoints, trainers, shapes) or Saved(
            Position(), State(weights or starting_weights(), {}, None), _no_losses(trainers)
        )
        self._variables = jax.device_get(state.variables)  # between stages

    def needs(self, index: int) -> bool:
        """Whether it has steps left in that stage."""
        return not self.failure and self.position.stage <= index and self._done(index) < self._length(index)

    def member(self, index: int) -> Member:
        trainer = self.trainers[index]
        key = np.asarray(jax.random.fold_in(jax.random.PRNGKey(self.seed), index + 1))
        saved = self._done(index) and restore(self._checkpoints, self.trainers, self._variables)
        state = saved.state if saved else trainer.start(key, devices.replicate(self._variables))
        return Member(trainer, (self.seed, index), key, jax.device_get(state))

    @contextmanager
    def monitoring(self, index: int) -> Iterator[Monitor]:
        """Only the leading host writes logs."""
        from tensorboardX import SummaryWriter

        trainer, done = self.trainers[index], self._done(index)
        folder, title = self.workdir / "logs" / trainer.name, self.label + trainer.name
        curve = self.position.curves.setdefault(trainer.name, [])
        with SummaryWriter(str(folder), purge_step=done + 1, write_to_disk=devices.is_leader()) as log:
            yield Monitor(trainer, title, self._losses[self._offset(index) :], curve, done, log)

    def save(self, index: int, done: int, state: State) -> None:
        """Writes a checkpoint. A stage that is over hands on its best weights, if it keeps them."""
        self.position.stage, self.position.step = index, done
        if not self.needs(index):
            state = state._replace(variables=state.best or state.variables)
            self._variables = jax.device_get(state.variables)
        contents = {"state": state, "losses": devices.replicate(self._losses)}
        self._checkpoints.save(self._offset(index) + done, self.position, contents)

    def result(self) -> Trained:
        if self.failure:
            raise self.failure
        losses, curves = {}, {}
        for index, trainer in enumerate(self.trainers):
            losses[trainer.name] = self._losses[self._offset(index) :][: self._length(index)]
            if curve := self.position.curves.get(trainer.name):
                curves[trainer.name] = described(trainer.stage, curve)
        return Trained(self._variables, losses, curves, self.position.seconds)

    def _done(self, index: int) -> int:
        return self.position.step if self.position.stage == index else 0

    def _length(self, index: int) -> int:
        """A stage's steps, or as many as it took if it stopped early."""
        trainer = self.trainers[index]
        curve = self.position.curves.get(trainer.name, [])
        return curve[-1].step if judge(trainer.stage, curve).stops else trainer.steps

    def _offset(self, index: int) -> int:
        return sum(trainer.steps for trainer in self.trainers[:index])


def restore(checkpoints: Checkpoints, trainers: Sequence[Trainer], shapes: Variables) -> Saved | None:
    """The latest checkpoint, if there is one."""
    position = checkpoints.position()
    if position is None:
        return None
    like = jax.eval_shape(trainers[position.stage].start, jax.random.PRNGKey(0), shapes)
    restored = checkpoints.restore({"state": like, "losses": _no_losses(trainers)})
    return Saved(position, restored["state"], np.array(restored["losses"]))


def _no_losses(trainers: Sequence[Trainer]) -> np.ndarray:
    steps = sum(trainer.steps for trainer in trainers)
    return np.zeros(max(steps, 1), np.float32)  # Orbax cannot save an empty array
