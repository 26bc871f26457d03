"""The `data` section of a config, and the three splits that it describes."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from radmod_jax import parts
from radmod_jax.data import StoredSource, open_labelled
from radmod_jax.data.source import Source
from radmod_jax.data.synthetic import SPLITS, Split, SyntheticSource, WithNoise, snr_grid
from radmod_jax.errors import require
from radmod_jax.experiments.config_file import dotted, overridden
from radmod_jax.inference.contract.examples import examples_of
from radmod_jax.parts import Part, Table
from radmod_jax.waveforms import IMPAIRMENTS, SETS


class Splits(NamedTuple):
    train: Source
    validation: Source
    test: Source
    scored: Source  # the test split as `evaluate` would get it: a label at a time, unless in windows


@dataclass(frozen=True)
class Data:
    """Where signals come from. `docs/training.md` describes each field."""

    signals: Part = field(default_factory=lambda: {"name": "radar"})
    impairments: tuple[Part, ...] = ()
    snr_db: float | tuple[float, float] = 0.0
    snr_step: float = 2.0
    train_per_class: int | None = None
    validation_per_class: int = 50
    test_per_class: int = 100
    training: dict[str, Any] = field(default_factory=dict)
    path: str | None = None
    keep_classes: tuple[str, ...] | None = None
    keep_snr_db: float | tuple[float, float] | None = None
    window: int | None = None
    cut_out: bool | None = None
    fractions: tuple[float, float, float] = (0.8, 0.1, 0.1)
    add_noise: bool = False

    def __post_init__(self) -> None:
        require(
            min(self.fractions) > 0 and abs(sum(self.fractions) - 1) < 1e-6,
            f"fractions = {self.fractions} must be three positive shares that add up to 1",
        )

    def resolved(self, custom: Table) -> "Data":
        """With every default of its parts written out."""
        effects = {**IMPAIRMENTS, **custom}
        return replace(
            self,
            signals=parts.resolve({**SETS, **custom}, self.signals, "data.signals"),
            impairments=tuple(parts.resolve(effects, part, "data.impairments") for part in self.impairments),
        )

    def synthetic(self, split: Split, seed: int, custom: Table) -> SyntheticSource:
        effects = {**IMPAIRMENTS, **custom}
        return SyntheticSource(
            parts.build({**SETS, **custom}, self.signals, "data.signals"),
            snr_grid(self.snr_db, self.snr_step),
            getattr(self, f"{split}_per_class"),
            split,
            seed,
            tuple(parts.build(effects, part, "data.impairments") for part in self.impairments),
        )

    def splits(self, seed: int, custom: Table) -> Splits:
        if self.path is None:
            training = parts.construct(Data, overridden(vars(self), dotted(self.training)), "data.training")
            sources = [
                (training if split == "train" else self).synthetic(split, seed, custom) for split in SPLITS
            ]
            require(
                len({(source.classes, source.samples) for source in sources}) == 1,
                "data.training may not change the classes or the padded length",
            )
            return Splits(sources[0], sources[1], sources[2], sources[2])
        labelled = open_labelled(self.path, classes=self.keep_classes, snr_db=self.keep_snr_db)
        examples = examples_of(labelled, self.cut_out, self.window)
        train, validation, test = stored = self._split(examples, seed)
        if self.add_noise:
            snrs_db = snr_grid(self.snr_db, self.snr_step)
            noisy = [
                WithNoise(each, snrs_db, split, seed) for each, split in zip(stored, SPLITS, strict=True)
            ]
            return Splits(noisy[0], noisy[1], noisy[2], noisy[2])
        is_cut = examples is not labelled and not self.window
        return Splits(
            train,
            validation,
            test,
            labelled.subset(np.isin(labelled.groups, test.groups)) if is_cut else test,
        )

    def _split(self, whole: StoredSource, seed: int) -> tuple[StoredSource, ...]:
        """The data's own test and validation splits where it has them, and otherwise seeded shares."""
        own = {name: replace(split, padded_to=whole.samples) for name, split in whole.splits.items()}
        if not {"train", "test"} <= own.keys():
            return whole.split(self.fractions, seed)
        if "validation" in own:
            return tuple(own[split] for split in SPLITS)
        held_out = self.fractions[1]
        return (*own["train"].split((1 - held_out, held_out), seed), own["test"])
