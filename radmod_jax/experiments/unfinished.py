"""The classifier in a run's latest checkpoint, read without disturbing a run that is still training."""

from pathlib import Path

import jax

from radmod_jax.errors import RadmodError
from radmod_jax.experiments.kinds import run_of
from radmod_jax.experiments.training_run import TrainingRun
from radmod_jax.experiments.workdir import stored_run
from radmod_jax.inference import Classifier
from radmod_jax.parts import Table
from radmod_jax.training.checkpoints import Checkpoints
from radmod_jax.training.trainee import restore


def latest_classifier(workdir: Path, parts: Table | None = None) -> Classifier:
    """Its probabilities are not calibrated. `notes["checkpoint"]` tells how far the run had come."""
    try:
        config = stored_run(workdir)["config"]
        run = run_of(config | {"parts": parts or {}})
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise RadmodError(
            f"{workdir}: its config.json cannot be used ({error}); finish the run first"
        ) from None
    if not isinstance(run, TrainingRun):
        raise RadmodError(f"{workdir}: this kind of run has no checkpoints; finish it first")
    try:
        return _read(run, workdir)
    except RadmodError:  # the run may have just replaced that checkpoint with a newer one
        return _read(run, workdir)


def _read(run: TrainingRun, workdir: Path) -> Classifier:
    saved = restore(Checkpoints(workdir / "checkpoints", read_only=True), run.trainers, run.shapes)
    if saved is None:
        raise RadmodError(f"{workdir}: this run has no checkpoint yet; wait for its first")
    begun = run.trainers[: saved.position.stage + 1]
    reached = {
        "stage": begun[-1].name,
        "step": saved.position.step,
        "head_trained": any(trainer.steps and "head" in trainer.stage.trainable for trainer in begun),
    }
    return Classifier(
        run.architecture, jax.device_get(saved.state.variables), {"checkpoint": reached}, run.custom
    )
