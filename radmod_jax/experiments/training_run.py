"""A run that trains a network through the stages of a method."""

import gc
import math
from collections.abc import Callable, MutableMapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import jax
import numpy as np

from radmod_jax import parts
from radmod_jax.data.source import PartlyLabelled, Relabelled, Source, View
from radmod_jax.data.stored import StoredSource
from radmod_jax.data.synthetic import SyntheticSource
from radmod_jax.errors import RadmodError, first_line, require
from radmod_jax.experiments.datasets import READING
from radmod_jax.experiments.held_out import check_scorable
from radmod_jax.experiments.run import Learned, Run
from radmod_jax.experiments.settings import TrainingSettings
from radmod_jax.experiments.start import Start
from radmod_jax.inference import Classifier
from radmod_jax.inference.architecture import Architecture
from radmod_jax.inference.scoring import score
from radmod_jax.models.network import Network, Variables, variable_shapes
from radmod_jax.progress import announce
from radmod_jax.training import devices
from radmod_jax.training.loop import ACCELERATION_FAULTS, train
from radmod_jax.training.objectives import OBJECTIVES, CrossEntropy
from radmod_jax.training.optimizers import Optimizer
from radmod_jax.training.stage import Stage
from radmod_jax.training.step import Trainer
from radmod_jax.training.trainee import Trained, Trainee
from radmod_jax.waveforms.augmentations import AUGMENTATIONS

# Stored signals are only a sample of their lengths, so the model takes this share of the shortest too.
_SHORTER_THAN_SEEN = 0.8

_shapes = lru_cache(maxsize=16)(variable_shapes)  # tracing a deep network takes seconds


@dataclass(frozen=True)
class TrainingRun(Run[TrainingSettings]):
    opened: MutableMapping[Any, Any] = field(default_factory=WeakValueDictionary, compare=False, kw_only=True)
    """Stored data by how it is read, which the runs of a stack share for as long as one of them holds it."""

    @cached_property
    def stored(self) -> StoredSource | None:
        data = self.settings.data
        key = data.path, *(getattr(data, name) for name in READING)
        return self.opened.get(key) or self.opened.setdefault(key, data.opened()) if data.path else None

    @cached_property
    def start(self) -> Start:
        return Start(self.settings, self.custom)

    @property
    def earlier(self) -> Classifier | None:
        return self.start.model

    @cached_property
    def architecture(self) -> Architecture:
        source = self.splits.train
        shortest = min(split.lengths[0] for split in self.splits[:3])
        if self.settings.data.path and shortest < source.lengths[1]:
            shortest = math.ceil(shortest * _SHORTER_THAN_SEEN)
        named = self.start.classes(source.classes), self.settings.transform, self.settings.encoder
        seen, window = (
            (shortest, source.samples),
            self.settings.data.window if self.settings.data.path else None,
        )
        return Architecture.of(*named, source.samples, seen, source.intake, window, self.custom)

    @cached_property
    def network(self) -> Network:
        precision = self.settings.precision
        if precision == "auto":
            precision = "float32" if jax.default_backend() == "cpu" else "bfloat16"
        return self.architecture.build(self.custom, precision)

    @cached_property
    def shapes(self) -> Variables:
        return dict(_shapes(self.network, self.architecture.input.samples))

    @cached_property
    def trainers(self) -> list[Trainer]:
        network, trainers = self.network, []  # built here, so that its faults are not blamed on a stage
        for name in self.settings.method:
            try:
                trainers.append(self._trainer(name, self.settings.stages[name], network))
            except RadmodError as error:
                raise RadmodError(f"stages.{name}: {error}") from None
        return trainers

    def starting_weights(self) -> Variables:
        return self.start.weights(self.network, self.architecture.classes, self.architecture.input.samples)

    @property
    def accelerated(self) -> bool:
        loop = self.settings.loop
        return jax.default_backend() != "cpu" if loop == "auto" else loop == "accelerator"

    def trainee(self, workdir: Path, claim: Callable[[], None], label: str = "") -> Trainee:
        def begin() -> Variables:
            # The claim comes last, so that a refusal or a failed download leaves the folder free.
            for source in filter(None, (self.splits.validation, self.splits.test, self.other_snrs)):
                check_scorable(source, self.architecture.input.band)
            weights = self.starting_weights()
            claim()
            return weights

        return Trainee(self.trainers, begin, self.shapes, self.settings.seed, workdir, label)

    def trained(self, workdir: Path, claim: Callable[[], None]) -> Trained:
        def attempt(accelerated: bool) -> Trained:
            trainee = self.trainee(workdir, claim)
            train([trainee], self.settings.checkpoint_seconds, accelerated)
            return trainee.result()

        if not (self.accelerated and self.settings.loop == "auto" and jax.process_count() == 1):
            return attempt(self.accelerated)
        try:
            return attempt(accelerated=True)
        except ACCELERATION_FAULTS as error:
            announce(f"going on with the plain loop, after: {first_line(error)}")
        gc.collect()  # the failed attempt's arrays
        return attempt(accelerated=False)

    def learn(self, workdir: Path, claim: Callable[[], None]) -> Learned | None:
        trained = self.trained(workdir, claim)
        if not devices.is_leader():
            return None
        classifier = Classifier(self.architecture, trained.variables, parts=self.custom)
        validation = score(classifier, self.splits.validation, "validation")
        temperature = validation.temperature()
        metrics = {"validation": validation.metrics(), "temperature": temperature, "curves": trained.curves}
        if self.start.model and self.start.model.classes == classifier.classes:
            metrics["before_training"] = score(self.start.model, self.splits.scored, "before").metrics()
        return Learned(classifier.calibrated(temperature), trained.seconds, trained.losses, metrics)

    def _trainer(self, name: str, stage: Stage, network: Network) -> Trainer:
        objective = parts.build({**OBJECTIVES, **self.custom}, stage.objective, "objective")
        if isinstance(objective, CrossEntropy):
            objective = objective.for_classes(self._class_counts())
        augmentations = tuple(
            parts.build({**AUGMENTATIONS, **self.custom}, part, "augmentations")
            for part in stage.augmentations
        )
        require(
            stage.batch_size % jax.device_count() == 0,
            f"batch_size = {stage.batch_size} must be a multiple of the {jax.device_count()} devices",
        )
        require(
            augmentations or objective.views == 1, "this objective compares views, so it needs augmentations"
        )
        source: Source = Relabelled(self.splits.train, self.architecture.classes)
        if stage.unlabelled_per_class:
            require(objective.takes_unlabelled, "this objective needs a label on every signal")
            source = self._with_unlabelled(stage.unlabelled_per_class)
        stage.learning_rates(source.size)  # refuses a schedule that the data cannot follow
        validation = Relabelled(self.splits.validation, self.architecture.classes)
        stage.validation_interval(source.size, validation.size)  # the same
        optimizer = Optimizer.of(stage, self.custom)
        return Trainer(name, stage, network, objective, augmentations, optimizer, source, validation)

    def _class_counts(self) -> dict[str, int]:
        """In proportion to the training signals of each of the model's classes."""
        split = self.splits.train
        stored = split.source if isinstance(split, View) else split
        labels = stored.labels if isinstance(stored, StoredSource) else np.arange(len(split.classes))
        counts = dict(zip(split.classes, np.bincount(labels).tolist(), strict=False))
        return {name: counts.get(name, 0) for name in self.architecture.classes}

    def _with_unlabelled(self, per_class: int) -> Source:
        labelled = self.splits.train
        if not (isinstance(labelled, SyntheticSource) and labelled.per_class and labelled.size):
            raise RadmodError("unlabelled_per_class needs a synthetic set with data.train_per_class")
        larger = replace(labelled, per_class=labelled.per_class + per_class)
        return PartlyLabelled(Relabelled(larger, self.architecture.classes), labelled.size)
