"""The protocol of a folder in `classifiers`, and the parts that those folders add to the papers' own."""

import importlib
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from radmod_jax.detection.measures import Measures
from radmod_jax.inference.decision import Rule, decide
from radmod_jax.models.network import ENCODERS, TRANSFORMS
from radmod_jax.parts import Table

CLASSIFIERS = Path(__file__).parent.parent / "classifiers"


Matched = Callable[[np.ndarray, str, int], Measures]
"""The parameters that a model matched, from one signal's features, its label and its length."""


class Design(NamedTuple):
    """What a classifier's folder offers as `DESIGN`. A `model` folder in it is bundled under its name."""

    transforms: Table
    encoders: Table
    rule: Rule = decide  # for the models that use its transforms
    matched: Mapping[str, Matched] = {}  # by encoder


@cache
def designs() -> tuple[Design, ...]:
    names = sorted(path.parent.name for path in CLASSIFIERS.glob("*/__init__.py"))
    found = (importlib.import_module(f"radmod_jax.classifiers.{name}").DESIGN for name in names)
    return (Design(TRANSFORMS, ENCODERS), *found)


def transforms(custom: Table) -> Table:
    return {name: part for design in designs() for name, part in design.transforms.items()} | dict(custom)


def encoders(custom: Table) -> Table:
    return {name: part for design in designs() for name, part in design.encoders.items()} | dict(custom)


def rule_for(transform: str) -> Rule:
    return next((design.rule for design in designs() if transform in design.transforms), decide)


def matched_for(encoder: str) -> Matched | None:
    return next((design.matched[encoder] for design in designs() if encoder in design.matched), None)
