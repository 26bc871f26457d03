"""Refuses a setting that is out of range."""

from collections.abc import Sequence

from radmod_jax.errors import require
from radmod_jax.parts import check_choice

Range = tuple[float, float]


def check_number(name: str, value: float, lowest: float, highest: float) -> None:
    require(lowest <= value <= highest, f"{name} = {value} must be from {lowest} to {highest}")


def check_range(name: str, bounds: Range, lowest: float, highest: float) -> None:
    """Refuses `bounds` unless they are a pair that ascends within `[lowest, highest]`."""
    require(
        isinstance(bounds, tuple) and len(bounds) == 2 and lowest <= bounds[0] <= bounds[1] <= highest,
        f"{name} = {bounds} must be a tuple (low, high) within [{lowest}, {highest}]",
    )


def check_counts(name: str, counts: Sequence[int], highest: int) -> None:
    require(
        counts and 1 <= min(counts) <= max(counts) <= highest, f"{name} must list values from 1 to {highest}"
    )


def check_classes(classes: Sequence[str], known: Sequence[str], what: str) -> None:
    """Refuses `classes` unless they are some of `known`, each once."""
    for name in classes:
        check_choice(name, known, what)
    require(0 < len(classes) == len(set(classes)), "classes must name each class once")
