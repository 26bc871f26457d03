"""How far a signal lies from a model's examples, and the distance past which it is "unknown".

Distances are taken in one or more spaces: the encoder's features, and any named views of the transform.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from radmod_jax.errors import require
from radmod_jax.inference.noise_level import noise_share

Spaces = Mapping[str, np.ndarray]
"""`float32[signals, width]` by name."""

FEATURES = "features"
MOST_ANCHORS = 256  # of a class

_REFUSED = 0.002  # of its own signals: the aim is low, so that 2% holds for each class and SNR
_SPARE = 0.02  # signals more, where folds lacked some anchors and so overstate the distances
_FEWEST_ANCHORS = 3
_STORED_VALUES = 2**20
_NEIGHBOURS = 5
_NEAR = 0.5  # of a class's variance: added to squared distances, or a tight cluster makes all look far
_WIDEST_WHITENED, _RIDGE = 512, 0.1
_PRIOR_EXAMPLES = 8  # what all classes' variance is worth in one class's
_LEAST_MARGIN = 0.1  # this and the allowances are in log squared distance
_NOISE_ALLOWANCE, _MOST_ALLOWANCE = 5.0, 6.0
_ALL_NOISE = 0.9  # of the power; a signal with more may be nothing else
_EXCUSED = 0.9  # the least strangeness of a signal that only its noise excuses, as it may yet be foreign
_AT_ONCE = 1024


class Anchors(NamedTuple):
    """Each class's examples in one space."""

    mean: np.ndarray  # [classes, width]
    scale: np.ndarray  # the same
    points: np.ndarray  # float16[classes, anchors, width], centred and scaled
    spacing: np.ndarray  # [classes, anchors]: the log distance between neighbours there; NaN for padding

    def distances(self, signals: np.ndarray) -> np.ndarray:
        """`[signals, classes]`: the log distance to each class's nearest anchor, over the spacing there."""
        found = np.full((len(signals), len(self.mean)), np.inf, np.float32)
        for label, (mean, scale, points, spacing) in enumerate(zip(*self, strict=True)):
            points = points[np.isfinite(spacing)].astype(np.float32)
            for start in range(0, len(signals) * bool(len(points)), _AT_ONCE):
                squares = _squared_distances((signals[start : start + _AT_ONCE] - mean) * scale, points)
                found[start : start + _AT_ONCE, label] = np.log(squares.min(1)) - spacing[squares.argmin(1)]
        return found


@dataclass(frozen=True, eq=False)
class Familiarity:
    """What a model stores to say "unknown". `docs/unknown.md` describes it."""

    anchors: dict[str, Anchors]
    weights: dict[str, float]  # of each space's distance
    typical: float  # the median distance of held-out signals
    limit: float
    noise: tuple[float, float]  # the `noise_share` of its cleaner and of its noisier examples
    whitener: np.ndarray | None = None  # [width, width], which the features pass through first

    @classmethod
    def from_stored(cls, fields: dict[str, Any], arrays: dict[str, Any]) -> Self:
        anchors = {name: Anchors(**own) for name, own in arrays["anchors"].items()}
        converted: dict[str, Any] = {"anchors": anchors, "noise": tuple(fields["noise"])}
        return cls(**fields | arrays | converted)

    def stored(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """Its numbers for JSON, and its arrays."""
        arrays: dict[str, Any] = {"anchors": {name: own._asdict() for name, own in self.anchors.items()}}
        fields = {name: getattr(self, name) for name in ("weights", "typical", "limit", "noise")}
        return fields, arrays | ({} if self.whitener is None else {"whitener": self.whitener})

    def __post_init__(self) -> None:
        require(
            self.limit > self.typical and self.weights.keys() == self.anchors.keys(),
            "unknown: limit must be above typical, and weights must name each stored space",
        )

    @property
    def widths(self) -> dict[str, int]:
        return {name: own.mean.shape[1] for name, own in self.anchors.items()}

    def strangeness(
        self, spaces: Spaces, likeliest: np.ndarray, shares: np.ndarray | None = None
    ) -> np.ndarray:
        """0 for a typical signal, and over 1 past the limit. A class with no anchors takes any signal.

        Args:
          shares: each signal's `noise_share`. More noise than the examples had explains some distance.
        """
        spaces = _with_whitened(spaces, self.whitener)
        distances = sum(
            self.weights[name] * own.distances(spaces[name]) for name, own in self.anchors.items()
        )
        assert isinstance(distances, np.ndarray)
        excess, limit = distances.min(1) - self.typical, self.limit - self.typical
        if shares is not None:
            allowance = np.clip(_NOISE_ALLOWANCE * np.log(shares / self.noise[1]), 0, _MOST_ALLOWANCE)
            excess = np.clip(_EXCUSED * limit, excess - allowance * (shares < _ALL_NOISE), excess)
        has_anchors = np.isfinite(self.anchors[FEATURES].spacing[likeliest, 0])
        return np.where(has_anchors, excess / limit, 0)


def learn_familiarity(
    signals: Sequence[np.ndarray], spaces: Spaces, labels: np.ndarray, classes: int, folds: np.ndarray
) -> Familiarity | None:
    """None if there are too few signals to set a limit.

    Args:
      folds: each signal's fold, which is held out in its turn, or -1. With one fold, it is only held out.
    """
    kept = folds < 0 if folds.max() == 0 else np.ones(len(folds), bool)
    if np.bincount(labels[kept], minlength=1).max() < _FEWEST_ANCHORS:
        return None
    # Folds that serve as anchors too would each need a whitener of their own.
    can_whiten = not kept.all() and spaces[FEATURES].shape[1] <= _WIDEST_WHITENED
    whitener = _whitener(spaces[FEATURES][kept], labels[kept]) if can_whiten else None
    spaces = _with_whitened(spaces, whitener)
    width = sum(space.shape[1] for space in spaces.values())
    most = int(np.clip(_STORED_VALUES // classes // width, 8, MOST_ANCHORS))

    def anchored(name: str, usable: np.ndarray) -> Anchors:
        return _anchors(spaces[name][usable], labels[usable], classes, most)

    tested = [folds == fold for fold in range(folds.max() + 1)]
    held_out = np.stack(
        [
            np.concatenate([anchored(name, ~own).distances(x[own]) for own in tested])
            for name, x in spaces.items()
        ]
    )
    truths = np.concatenate([labels[own] for own in tested])
    held_out = held_out[:, np.isfinite(held_out[0, np.arange(len(truths)), truths])]
    if held_out.shape[1] < 4:
        return None
    # A space in which the next class lies far off, for the spread, is likely to show foreign signals too.
    nearest, second = np.moveaxis(np.sort(held_out)[..., :2], -1, 0)
    spread = nearest.std(1) + 0.01
    weights = (np.minimum(np.median(second - nearest, 1), 10) / spread + 0.3) / spread
    weights /= weights.sum()
    distances = (weights[:, None, None] * held_out).sum(0).min(1)
    typical = float(np.median(distances))
    some = np.random.default_rng(0).permutation(len(signals))[:512]
    cleaner, noisier = np.quantile([noise_share(signals[index]) for index in some], [0.1, 0.9]).tolist()
    return Familiarity(
        {name: anchored(name, kept) for name in spaces},
        dict(zip(spaces, weights.tolist(), strict=True)),
        typical,
        max(upper_limit(distances, _REFUSED + kept.all() * _SPARE / len(distances)), typical + _LEAST_MARGIN),
        (cleaner, noisier),
        whitener,
    )


def upper_limit(sample: np.ndarray, chance: float) -> float:
    """What a fresh value exceeds with that chance, if the tail is exponential. A small sample widens it."""
    count = len(sample)
    tail = min(max(count // 4, min(8, count // 2)), max(50, round(4 * chance * count)))
    start, *beyond = np.sort(sample)[-tail - 1 :].tolist()
    return start + (sum(beyond) - tail * start) * (((tail + 1) / (count + 1) / chance) ** (1 / tail) - 1)


def _whitener(features: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """It stretches the directions in which no class varies, where foreign signals often show."""
    residuals = np.concatenate(
        [own - own.mean(0) for own in (features[labels == each] for each in set(labels))]
    )
    spread = residuals.std(0, dtype=float) + 1e-3 * features.std() + 1e-12
    variances, directions = np.linalg.eigh((residuals / spread).T @ (residuals / spread) / len(labels))
    return (directions / np.sqrt(variances + _RIDGE) / spread[:, None]).astype(np.float32)


def _with_whitened(spaces: Spaces, whitener: np.ndarray | None) -> Spaces:
    return spaces if whitener is None else {**spaces, FEATURES: spaces[FEATURES] @ whitener}


def _anchors(signals: np.ndarray, labels: np.ndarray, classes: int, most: int) -> Anchors:
    """A feature counts by its spread in the class, and for more if it tells the classes apart."""
    sizes, width = np.bincount(labels, minlength=classes), signals.shape[1]
    count = max(min(sizes.max(), most), 1)
    mean, scale = np.zeros((2, classes, width), np.float32)
    points, spacing = np.zeros((classes, count, width), np.float16), np.full((classes, count), np.nan, "f4")
    members = {label: signals[labels == label] for label in np.flatnonzero(sizes >= _FEWEST_ANCHORS)}
    if members:
        overall = signals.var(0)
        floor = 1e-3 * overall + 1e-4 * overall.mean() + 1e-8 * np.mean(signals**2) + 1e-20
        variances = {label: rows.var(0, ddof=1) + floor for label, rows in members.items()}
        pooled = np.mean(list(variances.values()), 0)
        telling = np.var([rows.mean(0) for rows in members.values()], 0) / pooled
        weight = (telling + 0.04) / (telling + 1.5)
        for label, rows in members.items():
            variance = (len(rows) * variances[label] + _PRIOR_EXAMPLES * pooled) / (
                len(rows) + _PRIOR_EXAMPLES
            )
            mean[label], scale[label] = rows.mean(0), np.sqrt(weight / weight.sum() / variance)
            chosen = (rows[np.random.default_rng(0).permutation(len(rows))[:most]] - mean[label]) * scale[
                label
            ]
            squares = _squared_distances(chosen, chosen)
            order = np.argsort(squares, 1)[:, : _NEIGHBOURS + 1]
            nearest = np.log(squares[np.arange(len(chosen)), order[:, 1]])
            points[label, : len(chosen)], spacing[label, : len(chosen)] = chosen, nearest[order].mean(1)
    return Anchors(mean, scale, points, spacing)


def _squared_distances(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.maximum((left**2).sum(1)[:, None] + (right**2).sum(1) - 2 * left @ right.T, 0) + _NEAR
