"""Picks the kind of run that a config describes: training, or the few-label learner."""

import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from radmod_jax.errors import require
from radmod_jax.experiments.run import Learned, Run
from radmod_jax.experiments.settings import FitSettings, from_config
from radmod_jax.experiments.training_run import TrainingRun
from radmod_jax.inference import Classifier, load
from radmod_jax.training import devices


class FitRun(Run[FitSettings]):
    """A run of the few-label learner, on the same signals that a training run would get."""

    @property
    def earlier(self) -> Classifier | None:
        base = self.settings.fit.base
        return None if base in (None, "auto") else load(str(base))

    def learn(self, workdir: Path, claim: Callable[[], None]) -> Learned | None:
        from radmod_jax.classifiers.few_shot.fitting import fit

        if not devices.is_leader():
            return None
        began, settings, signals = time.monotonic(), self.settings, self.splits.train
        base, window = settings.fit.base, settings.data.window
        # The split is cut out already, if it is to be.
        classifier = fit(signals, base=base, seed=settings.seed, window=window, cut_out=False)
        claim()
        estimate = {"cross_validation": classifier.notes["cross_validation"]}
        return Learned(classifier, time.monotonic() - began, {}, estimate)


def run_of(config: Mapping[str, Any]) -> Run:
    custom = config.get("parts", {})
    require(isinstance(custom, Mapping), "parts must hold each of your own parts by name")
    settings = from_config(config, custom)
    return FitRun(settings, custom) if isinstance(settings, FitSettings) else TrainingRun(settings, custom)
