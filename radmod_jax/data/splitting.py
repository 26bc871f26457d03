"""Seeded splits that keep each group whole, and classes and SNRs in proportion."""

import re
from collections.abc import Sequence

import numpy as np

from radmod_jax.errors import RadmodError, require

_DRAWS = 20  # where groups mix classes, one draw may leave a class off a side

_SPLIT_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "valid", "val", "dev"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}


def split_of(name: str) -> str | None:
    """The split that a name such as "val" or "Test_set" means, if any."""
    return _SPLIT_NAMES.get(re.sub(r"[ _-]?(set|data|split)$", "", name.lower()))


def split_named(name: str) -> str:
    if split := split_of(name):
        return split
    raise RadmodError(f"split = {name!r} must be train, validation or test")


def assign(
    classes: Sequence[str],
    labels: np.ndarray,
    snrs_db: np.ndarray,
    groups: np.ndarray,
    fractions: Sequence[float],
    seed: int,
) -> np.ndarray:
    """Each example's side, an index into `fractions`. Every side gets some of every class."""
    require(
        len(fractions) > 0 and min(fractions) > 0 and abs(sum(fractions) - 1) < 1e-6,
        f"the split's fractions {tuple(fractions)} must be positive and sum to 1",
    )
    require(seed >= 0, f"seed = {seed} must not be negative")
    counts = np.bincount(labels, minlength=len(classes))
    # A group is dealt with its rarest class, which has the fewest other chances to reach every side.
    rarest_first = np.lexsort((labels, counts[labels]))
    _, first, sizes = np.unique(groups[rarest_first], return_index=True, return_counts=True)
    leaders = rarest_first[first]
    group_of = np.unique(groups, return_inverse=True)[1]

    rng = np.random.default_rng(seed)
    for _ in range(_DRAWS):
        group_sides = np.zeros(len(leaders), np.intp)
        for label in np.unique(labels[leaders]):
            members = np.flatnonzero(labels[leaders] == label)
            members = members[_interleaved(snrs_db[leaders[members]], rng)]
            group_sides[members] = _cut(sizes[members], np.asarray(fractions))
        sides = group_sides[group_of]
        reached = np.zeros((len(classes), len(fractions)), bool)
        reached[labels, sides] = True
        missing = np.flatnonzero((counts > 0) & ~reached.all(1))
        if not len(missing):
            return sides
        recordings = len(np.unique(groups[labels == missing[0]]))
        if recordings < len(fractions):
            break
    raise RadmodError(
        f"class {classes[missing[0]]!r} comes from {recordings} recording(s), too few to split "
        f"{len(fractions)} ways with each on one side; add recordings, or give separate test data"
    )


def _interleaved(snrs_db: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A random order in which any run holds each SNR in proportion."""
    _, level, counts = np.unique(snrs_db, return_inverse=True, return_counts=True)
    by_level = np.lexsort((rng.random(len(level)), level))
    ranks = np.arange(len(level)) - np.repeat(counts.cumsum() - counts, counts)
    places = (ranks + np.repeat(rng.random(len(counts)), counts)) / np.repeat(counts, counts)
    return by_level[np.argsort(places)]


def _cut(sizes: np.ndarray, fractions: np.ndarray) -> np.ndarray:
    """Sides for groups in a row: consecutive runs nearest to `fractions`, none empty if that can be."""
    middles = (sizes.cumsum() - sizes / 2) / sizes.sum()
    cuts = np.searchsorted(middles, fractions.cumsum()[:-1])
    if len(sizes) >= len(fractions):
        fewest = np.arange(1, len(fractions))
        cuts = fewest + np.maximum.accumulate(np.clip(cuts - fewest, 0, len(sizes) - len(fractions)))
    return np.searchsorted(cuts, np.arange(len(sizes)), side="right")
