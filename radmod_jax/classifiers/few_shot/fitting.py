"""`fit`: trains the experts, and assembles a classifier from those that help."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from radmod_jax.classifiers.few_shot.examples import Examples, gathered, opened, prepared
from radmod_jax.classifiers.few_shot.experts import IMAGES, Trained, train_experts
from radmod_jax.classifiers.few_shot.folds import assign_folds, independent_trials
from radmod_jax.classifiers.few_shot.stacking import Stack, fit_stack
from radmod_jax.classifiers.few_shot.viewing import Survey, base_view, survey
from radmod_jax.data.seen import joined, seen_in
from radmod_jax.data.source import Intake
from radmod_jax.data.stored import StoredSource
from radmod_jax.errors import RadmodError, require
from radmod_jax.inference.architecture import Architecture
from radmod_jax.inference.classifier import Classifier, load
from radmod_jax.inference.decision import UNKNOWN
from radmod_jax.inference.familiarity import FEATURES, learn_familiarity
from radmod_jax.inference.inputs import SignalError
from radmod_jax.models.network import Variables
from radmod_jax.parts import Part
from radmod_jax.report.metrics import best_temperature, wilson_interval

AUTO_BASES = ("radar", "sig1024")
FOLD_BUDGET = 2000  # folds times signals; the work grows with the square of the folds
_GOOD_ENOUGH = 0.99
_FEWEST_TO_REFUSE = 8  # examples a class; fewer do not show how far its signals vary


def fit(
    iq: Any,
    names: Sequence[Any] | None = None,
    lengths: Any = None,
    base: str | Path | Classifier | None = "auto",
    seed: int = 0,
    groups: Sequence[Any] | None = None,
    intake: Intake = "whole",
    *,
    window: int | None = None,
    cut_out: bool | None = None,
    per_class: int | None = None,
) -> Classifier:
    """Learns your own classes from a few labelled signals each, typically 5 to 50.

    Args:
      iq: a `[batch, samples]` array, complex or real, or a list of signals of any lengths. Or labelled data,
        as a path or from `data.open_labelled`, which brings its own names, lengths, groups and intake.
      names: each signal's class. The classifier's classes are these as text, in sorted order.
      lengths: the samples in each row. By default, trailing zeros are padding.
      base: a model whose features join the learner's own if cross-validation finds that they help: a
        bundled name, a folder or a `Classifier`. "auto" tries the bundled `radar` and `sig1024`. None uses
        nothing but the examples.
      seed: picks the folds of the cross-validation.
      groups: each signal's recording. Signals of one recording are kept in one fold, so that their likeness
        does not flatter the estimate.
      intake: what the signals are, so that `scan` gives the model the like: "whole" recordings, "frames" of
        longer ones, "pulses" with no quiet ends, or the detector's "cut-outs".
      window, cut_out, per_class: as the options of `radmod fit`.

    Returns:
      A classifier whose `notes["cross_validation"]` holds the estimated `accuracy`, its 95% `interval`, and
      the accuracy `by_class`.

    Example:
      >>> batch = rm.waveforms.radar(jax.random.key(0), 12, snr_db=10.0, classes=("LFM", "BPSK"))
      >>> mine = rm.fit(batch.iq, ["chirp", "code"] * 6, lengths=batch.length, base=None)
      >>> mine.classes, mine.notes["cross_validation"]["accuracy"]
      (('chirp', 'code'), 1.0)
    """
    require(
        isinstance(seed, int | np.integer) and seed >= 0, f"seed = {seed!r} must be an integer, 0 or more"
    )
    source = opened(iq, names, lengths, groups, intake)
    if isinstance(source, StoredSource):
        source = prepared(source, cut_out, window, per_class, seed)
    try:
        examples = gathered(source, sort=names is None)
        listed = len(np.unique(source.entries)) if isinstance(source, StoredSource) else source.size
        return _learn(examples, base, seed, window, {"labels_used": listed, "seen": seen_in(train=source)})
    except SignalError as error:
        raise error.within(source) from None


def _learn(
    examples: Examples,
    base: str | Path | Classifier | None,
    seed: int,
    window: int | None,
    data: dict[str, Any],
) -> Classifier:
    rows, classes, labels, recordings, intake = examples
    count = min(np.clip(FOLD_BUDGET // len(rows), 5, 10), np.bincount(labels).max())
    folds, ungrouped = assign_folds(labels, recordings, count, seed)
    bases = _open_bases(base, min(map(len, rows)))

    seen = survey(rows)
    # The bundled models take longer to compile than all the rest, so they are tried only if they can help.
    for tried in [{}, bases] if base == "auto" and bases else [bases]:
        views = {f"base_{index}": base_view(model, rows) for index, model in enumerate(tried.values())}
        with threadpool_limits(1, "blas"):  # on these small products, threads spin and can cost 10 times more
            trained = train_experts(seen.views | views, seen.spans, labels, folds)
            stack, shares, held_out = _stack(trained, labels, folds)
        if np.mean(held_out.argmax(1) == labels) >= _GOOD_ENOUGH:
            break
    trials = independent_trials(labels, recordings, ungrouped)
    notes = data | {
        "cross_validation": _estimate(held_out.argmax(1) == labels, labels, classes, trials)
        | {"folds": int(folds.max() + 1), "ungrouped_classes": [classes[label] for label in ungrouped]},
        "examples": dict(zip(classes, np.bincount(labels).tolist(), strict=True)),
    }
    kept = {member: share for member, share in zip(trained, shares, strict=True) if share > 0}
    spaces = _spaces(seen, list(kept))
    can_refuse = UNKNOWN not in classes and np.median(np.bincount(labels)) >= _FEWEST_TO_REFUSE
    with threadpool_limits(1, "blas"):
        familiarity = learn_familiarity(rows, spaces, labels, len(classes), folds) if can_refuse else None
    transform, encoder, variables, used = _assemble(
        len(classes), seen, bases, list(kept), stack, "statistics" in spaces
    )
    lengths = 1, max(map(len, rows))
    architecture = Architecture.of(classes, transform, encoder, seen.samples, lengths, intake, window)
    experts = {member.expert.name: round(float(share), 3) for member, share in kept.items()}
    notes["seen"] = joined(data["seen"], *(bases[name].notes.get("seen", {}) for name in used.values()))
    notes |= {"experts": experts, "bases": used}
    return Classifier(architecture, variables, notes, familiarity=familiarity)


def _spaces(seen: Survey, kept: list[Trained]) -> dict[str, np.ndarray]:
    """Where a foreign signal may show. Scores alone hold only what tells the known classes apart."""
    views = [f"{span}_{image}" for span in seen.spans for image in IMAGES]
    experts = [member.expert for member in kept]
    # The statistics are slow, and add little on pulses that match templates.
    if any(each.view == "statistics" for each in experts) or all(
        each.view not in seen.spans for each in experts
    ):
        views.append("statistics")
    scores = np.concatenate([member.held_out for member in kept], 1)
    return {FEATURES: scores.reshape(len(scores), -1)} | {view: seen.views[view] for view in views}


def _open_bases(base: str | Path | Classifier | None, shortest: int) -> dict[str, Classifier]:
    """The models to try, by the name that the notes give them."""
    if base is None:
        return {}
    if base == "auto":
        bundled = {name: load(name) for name in AUTO_BASES}
        return {name: model for name, model in bundled.items() if model.lengths[0] <= shortest}
    require(
        isinstance(base, str | Path | Classifier),
        "base must be None, a model's name or folder, or a Classifier",
    )
    name, model = ("base", base) if isinstance(base, Classifier) else (Path(base).name or "base", load(base))
    require(
        model.lengths[0] <= shortest,
        f"base takes signals of {model.lengths[0]} samples or more, but one has {shortest}: pass base=None",
    )
    try:
        model.architecture.build({})
    except RadmodError as error:
        raise RadmodError(f"base must be made of radmod's own parts: {error}") from None
    return {name: model}


def _stack(
    trained: list[Trained], labels: np.ndarray, folds: np.ndarray
) -> tuple[Stack, np.ndarray, np.ndarray]:
    """The calibrated stack, each expert's share of it, and logits by nested cross-validation."""
    scores = np.concatenate([member.held_out for member in trained], 1)
    experts = np.repeat(np.arange(len(trained)), [member.held_out.shape[1] for member in trained])
    views = np.array([member.expert.view for member in trained])[experts]
    slow = [views == view for view in np.unique(views) if not view.endswith(IMAGES)]
    held_out = np.empty((len(labels), scores.shape[2]))
    for fold in range(folds.max() + 1):
        rest = folds != fold
        blind = np.concatenate([member.nested[fold, rest] for member in trained], 1)
        held_out[~rest] = fit_stack(blind, labels[rest], experts, slow)[0].logits(scores[~rest])
    stack, shares = fit_stack(scores, labels, experts, slow)
    temperature = best_temperature(held_out, labels)
    return Stack(stack.weights[shares[experts] > 0] / temperature, stack.bias / temperature), shares, held_out


def _estimate(
    correct: np.ndarray, labels: np.ndarray, classes: tuple[str, ...], trials: float
) -> dict[str, Any]:
    by_class = np.bincount(labels, correct) / np.bincount(labels)
    return {
        "accuracy": float(correct.mean()),
        "interval": list(wilson_interval(correct.mean() * trials, trials)),
        "by_class": dict(zip(classes, by_class.tolist(), strict=True)),
    }


def _assemble(
    classes: int,
    seen: Survey,
    bases: dict[str, Classifier],
    kept: list[Trained],
    stack: Stack,
    statistics: bool,
) -> tuple[Part, Part, Variables, dict[str, str]]:
    """The transform, the encoder, their variables, and the name of each base that is used."""
    views = {member.expert.view for member in kept}
    used = {f"base_{index}": item for index, item in enumerate(bases.items()) if f"base_{index}" in views}
    kernel = stack.weights[:, :, None] * np.eye(classes)
    head = {
        "kernel": kernel.reshape(-1, classes).astype(np.float32),
        "bias": stack.bias.astype(np.float32),
    }
    stored = {
        f"{member.expert.name}_{name}": array for member in kept for name, array in member.stored.items()
    }
    variables: Variables = {"params": {"head": head}, "constants": {"encoder": stored}}
    if used:
        variables["constants"]["transform"] = {view: model.variables for view, (_, model) in used.items()}
    descriptions = [(view, json.dumps(asdict(model.architecture))) for view, (_, model) in used.items()]
    transform = {
        "name": "signal_views",
        **seen.sizes,
        "statistics": statistics,
        "bases": descriptions,
    }
    encoder = {
        "name": "expert_panel",
        "experts": [asdict(member.expert) for member in kept],
        "classes": classes,
    }
    return transform, encoder, variables, {view: name for view, (name, _) in used.items()}
