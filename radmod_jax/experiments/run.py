"""One run: learn a classifier from a config, then leave its model, metrics and report."""

import json
import math
import time
from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from hashlib import sha256
from pathlib import Path
from typing import Any, Generic, NamedTuple, cast

import numpy as np

from radmod_jax.atomic import write_json
from radmod_jax.data import StoredSource, fingerprints
from radmod_jax.data.seen import Seen, joined, seen_in
from radmod_jax.data.synthetic import SyntheticSource
from radmod_jax.errors import RadmodError
from radmod_jax.experiments import own_parts, results
from radmod_jax.experiments import workdir as folder
from radmod_jax.experiments.datasets import READING, Splits, seen_by
from radmod_jax.experiments.settings import S
from radmod_jax.inference import Classifier
from radmod_jax.inference.folder import WEIGHTS, locate
from radmod_jax.inference.refusal import with_unknown
from radmod_jax.inference.scoring import score
from radmod_jax.parts import Table
from radmod_jax.progress import announce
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
    digests: dict[Any, str] = field(default_factory=dict, compare=False)  # a sweep's cells share them

    @property
    def earlier(self) -> Classifier | None:
        """The trained model that this run builds on."""
        raise NotImplementedError

    @cached_property
    def stored(self) -> StoredSource | None:
        return self.settings.data.opened()

    @cached_property
    def seen(self) -> Seen:
        return seen_by(self.earlier, self.settings.data.path)

    @cached_property
    def splits(self) -> Splits:
        seen = self.seen if self.stored else {}
        return self.settings.data.splits(self.settings.seed, self.custom, self.stored, seen)

    def inputs(self) -> dict[str, str]:
        """A digest of each thing that the config only names."""
        data, config, found = self.settings.data, self.settings.as_json(), {}
        for name, part in self.custom.items():
            if json.dumps({"name": name})[1:-1] in json.dumps(config):
                found[f"your part {name!r}"] = self._once(id(part), partial(own_parts.digest, part))
        if data.path:
            key = data.path, *(getattr(data, name) for name in READING)
            found["the data"] = self._once(
                key, lambda: fingerprints.contents(cast(StoredSource, self.stored))
            )
        if start := config["fit"]["base"] if "fit" in config else config["init"]:
            with suppress(RadmodError, OSError):  # it names no model, or one that has gone
                weights = (locate(start) / WEIGHTS).read_bytes
                found["the starting model"] = self._once(start, lambda: sha256(weights()).hexdigest())
        return found

    def _once(self, key: Any, digest: Callable[[], str]) -> str:
        return self.digests.get(key) or self.digests.setdefault(key, digest())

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
        begun = folder.as_begun(workdir, self.settings)
        finished = folder.holds_run(workdir, begun, self.custom, self.inputs) and path.exists()
        return json.loads(path.read_bytes()) if finished else None

    def __call__(self, workdir: Path) -> Metrics | None:
        """Runs, or resumes, and returns the metrics. Hosts other than the leader return None."""
        if (begun := folder.as_begun(workdir, self.settings)) != self.settings:
            return replace(self, settings=begun)(workdir)
        leader = devices.is_leader()

        def claim() -> None:
            if leader:
                folder.claim(workdir, self.settings, inputs)

        with folder.locked(workdir) if leader else nullcontext():
            metrics = self.metrics(workdir)
            finished = metrics and (workdir / "model").exists() and (workdir / "report.html").exists()
            if any(devices.on_any_host([not finished])):
                inputs = self.inputs()
                learned = self.learn(workdir, claim)
                metrics = self._finish(learned, workdir) if learned else None
            elif leader:
                announce(f"{workdir}: this run finished earlier")
            return metrics if leader else None

    def _finish(self, learned: Learned, workdir: Path) -> Metrics:
        began = time.monotonic()
        seen = joined(seen_in(train=self.splits.train, validation=self.splits.validation), self.seen)
        notes = learned.classifier.notes | {"config": self.settings.as_json(), "seen": seen}
        classifier = replace(learned.classifier, notes=notes)
        if "cross_validation" not in notes:  # `fit` sets its own limit, on its folds
            classifier = with_unknown(classifier, self.splits.train, self.splits.validation)
        classifier.save(workdir / "model")
        test = score(classifier, self.splits.scored)
        metrics = test.metrics() | learned.metrics
        if self.other_snrs:
            metrics["other_snrs"] = score(classifier, self.other_snrs, "other SNRs").metrics()["by_snr"]
        metrics["times"] = {"train_seconds": learned.seconds, "evaluate_seconds": time.monotonic() - began}
        metrics |= results.cost_here(classifier)
        results.keep(workdir, test, learned.losses)
        write_report(workdir / "report.html", workdir.resolve().name, metrics, test.evidence, learned.losses)
        write_json(workdir / "metrics.json", metrics)
        return metrics
