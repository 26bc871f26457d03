"""What a stage's validation curve decides. It is all that early stopping and plateaus remember."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from radmod_jax.training.stage import Stage


class Point(NamedTuple):
    """One validation."""

    step: int
    loss: float
    accuracy: float  # NaN where the head does not learn


class Verdict(NamedTuple):
    best_step: int = 0
    rate_factor: float = 1.0
    stops: bool = False


def judge(stage: Stage, curve: Sequence[Point]) -> Verdict:
    best, best_step, stale, decays = math.inf, 0, 0, 0
    for point in curve:
        error = point.loss if stage.monitor == "loss" else -point.accuracy
        error = math.inf if math.isnan(error) else error
        if error < best - stage.min_delta or not best_step:
            best, best_step, stale = error, point.step, 0
        else:
            stale += 1
            decays += bool(stage.plateau_patience and stale % stage.plateau_patience == 0)
    return Verdict(best_step, stage.plateau_factor**decays, stale >= (stage.patience or math.inf))


def described(stage: Stage, curve: Sequence[Point]) -> dict[str, Any]:
    """For `metrics.json`, which cannot hold NaN."""
    verdict = judge(stage, curve)
    columns = {
        name: [value if math.isfinite(value) else None for value in column]
        for name, column in zip(Point._fields, zip(*curve, strict=True), strict=True)
    }
    kept = verdict.best_step if stage.keeps_best else curve[-1].step
    return columns | {"kept_step": kept, "stopped_early": verdict.stops}
