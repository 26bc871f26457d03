"""One run: learn a classifier from a config, then leave its model, metrics and report."""

import json
import math
import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, NamedTuple

import jax
import numpy as np

from radmod_jax.atomic import write_json
from radmod_jax.data.synthetic import SyntheticSource
from radmod_jax.experiments import workdir as folder
from radmod_jax.experiments.datasets import Splits
from radmod_jax.experiments.settings import S
from radmod_jax.inference import Classifier
from radmod_jax.inference.scoring import score
from radmod_jax.parts import Table
from radmod_jax.report.report import write_report
from radmod_jax.training import devices

Metrics = dict[str, Any]

_SNR_OFFSETS_DB = (-10, -5, 5, 10)


class Learned(NamedTuple):
    classifier: Classifier
    seconds: float
    losses: dict[str, np.ndarray]
    metrics: Metrics  # beyond those of the test split


@dataclass(frozen=True)
class Run(Generic[S]):
    """Everything that a config describes, checked but not yet run."""

    settings: S
    custom: Table

    @cached_property
    def splits(self) -> Splits:
        return self.settings.data.splits(self.settings.seed, self.custom)

    @cached_property
    def other_snrs(self) -> SyntheticSource | None:
        """Signals around a single test SNR, to give the report a curve, unless the set adds its own noise."""
        test = self.splits.test
        if (
            not isinstance(test, SyntheticSource)
            or test.snrs_db[1:]
            or getattr(test.signal_set, "noisy", False)
        ):
            return None
        return replace(
            test,
            snrs_db=tuple(test.snrs_db[0] + offset for offset in _SNR_OFFSETS_DB),
            per_class=math.ceil(self.settings.data.test_per_class / len(_SNR_OFFSETS_DB)),
        )

    def learn(self, workdir: Path, claim: Callable[[], None]) -> Learned | None:
        """Makes the classifier, on the leading host. It calls `claim` once the config has proved usable."""
        raise NotImplementedError

    def metrics(self, workdir: Path) -> Metrics | None:
        """Those of this run, if it has finished in `workdir`: they are the last thing written."""
        path = workdir / "metrics.json"
        finished = (
            folder.holds_run(workdir, folder.as_begun(workdir, self.settings), self.custom) and path.exists()
        )
        return json.loads(path.read_bytes()) if finished else None

    def __call__(self, workdir: Path) -> Metrics | None:
        """Runs, or resumes, and returns the metrics. Hosts other than the leader return None."""
        if (begun := folder.as_begun(workdir, self.settings)) != self.settings:
            return replace(self, settings=begun)(workdir)
        leader = devices.is_leader()

        def claim() -> None:
            if leader:
                folder.claim(workdir, self.settings)

        with folder.locked(workdir) if leader else nullcontext():
            metrics = self.metrics(workdir)
            finished = metrics and (workdir / "model").exists() and (workdir / "report.html").exists()
            if any(devices.on_any_host([not finished])):
                learned = self.learn(workdir, claim)
                metrics = self._finish(learned, workdir) if learned else None
            return metrics if leader else None

    def _finish(self, learned: Learned, workdir: Path) -> Metrics:
        began = time.monotonic()
        notes = learned.classifier.notes | {"config": self.settings.as_json()}
        classifier = replace(learned.classifier, notes=notes)
        classifier.save(workdir / "model")
        test = score(classifier, self.splits.scored)
        metrics = test.metrics() | learned.metrics
        if self.other_snrs:
            metrics["other_snrs"] = score(classifier, self.other_snrs, "other SNRs").metrics()["by_snr"]
        metrics["times"] = {"train_seconds": learned.seconds, "evaluate_seconds": time.monotonic() - began}
        metrics["hardware"] = f"{jax.device_count()} × {jax.devices()[0].device_kind}"
        write_report(workdir / "report.html", workdir.resolve().name, metrics, test.evidence, learned.losses)
        write_json(workdir / "metrics.json", metrics)
        return metrics
