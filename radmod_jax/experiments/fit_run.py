"""A run of the few-label learner, on the same signals that a training run would get."""

import time
from collections.abc import Callable
from pathlib import Path

from radmod_jax.experiments.run import Learned, Run
from radmod_jax.experiments.settings import FitSettings
from radmod_jax.training import devices


class FitRun(Run[FitSettings]):
    def learn(self, workdir: Path, claim: Callable[[], None]) -> Learned | None:
        from radmod_jax.classifiers.few_shot.fitting import fit

        if not devices.is_leader():
            return None
        began, settings = time.monotonic(), self.settings
        # The split is cut out already, if it is to be.
        classifier = fit(
            self.splits.train,
            base=settings.fit.base,
            seed=settings.seed,
            window=settings.data.window,
            cut_out=False,
        )
        claim()
        estimate = {"cross_validation": classifier.notes["cross_validation"]}
        return Learned(classifier, time.monotonic() - began, {}, estimate)
