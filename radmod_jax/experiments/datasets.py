"""The `data` section of a config, and the three splits that it describes."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from radmod_jax import parts
from radmod_jax.data import StoredSource, open_labelled
from radmod_jax.data.captures import holds_captures
from radmod_jax.data.recordings import numbered
from radmod_jax.data.seen import Seen, seen_in, unseen
from radmod_jax.data.source import Source
from radmod_jax.data.synthetic import SPLITS, Split, SyntheticSource, WithNoise, snr_grid
from radmod_jax.errors import require
from radmod_jax.experiments.config_file import dotted, overridden
from radmod_jax.inference import Classifier
from radmod_jax.inference.contract.examples import examples_of
from radmod_jax.parts import Part, Table
from radmod_jax.progress import announce
from radmod_jax.waveforms import IMPAIRMENTS, SETS

READING = ("format", "variable", "labels", "channel")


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
    format: str | None = None
    variable: str | None = None
    labels: str | None = None
    channel: int | None = None
    keep_classes: tuple[str, ...] | None = None
    keep_snr_db: float | tuple[float, float] | None = None
    window: int | None = None
    cut_out: bool | None = None
    fractions: tuple[float, float, float] = (0.8, 0.1, 0.1)
    split_seed: int | None = 0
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

    def opened(self) -> StoredSource | None:
        """All of the stored data, before any selection."""
        reading: dict[str, Any] = {name: getattr(self, name) for name in READING}
        return None if self.path is None else open_labelled(self.path, **reading)

    def splits(self, seed: int, custom: Table, stored: StoredSource | None, seen: Seen) -> Splits:
        """`stored` is what `opened` gave. What the run's starting model has `seen` is not held out."""
        if stored is None:
            training = parts.construct(Data, overridden(vars(self), dotted(self.training)), "data.training")
            sources = [
                (training if split == "train" else self).synthetic(split, seed, custom) for split in SPLITS
            ]
            require(
                len({(source.classes, source.samples) for source in sources}) == 1,
                "data.training may not change the classes or the padded length",
            )
            return Splits(sources[0], sources[1], sources[2], sources[2])
        labelled = stored.select(self.keep_classes, self.keep_snr_db)
        if self.split_seed is None and holds_captures(labelled):  # 0.2.0 knew neither copies nor their splits
            labelled = replace(labelled, index=labelled.index.copy(), split_rows={})
            labelled.groups[:] = np.take(numbered(labelled.recordings)[0], labelled.index["row"])
        examples = examples_of(labelled, self.cut_out, self.window)
        is_cut = examples is not labelled and not self.window
        if self.split_seed is None:
            sides = self._split(examples, seed)
        else:  # labels are split, so that windows and cut-outs change nothing
            train, validation, test = self._split(labelled, self.split_seed)
            remedy = "set data.split_seed to that of the model's run (before 0.3.0, to its seed)"
            fresh = unseen(test, seen, remedy=remedy)
            spare = np.setdiff1d(np.r_[validation.entries, test.entries], fresh.entries)
            validation = labelled.subset(np.isin(labelled.entries, spare))
            sides = train, unseen(validation, seen, ["train"], remedy), fresh
        examples = replace(examples, padded_to=examples.samples, split_rows={}, listing=stored.listing)
        train, validation, test = held = [examples.behind(side) for side in sides]
        if self.add_noise:
            snrs_db = snr_grid(self.snr_db, self.snr_step)
            noisy = [WithNoise(each, snrs_db, split, seed) for each, split in zip(held, SPLITS, strict=True)]
            return Splits(noisy[0], noisy[1], noisy[2], noisy[2])
        return Splits(train, validation, test, labelled.behind(test) if is_cut else test)

    def _split(self, whole: StoredSource, seed: int) -> tuple[StoredSource, ...]:
        """The data's own test and validation splits where it has them, and otherwise seeded shares."""
        own = whole.splits
        if self.split_seed is not None and "test" not in own and "validation" in own:
            own["test"] = own.pop("validation")
        if not {"train", "test"} <= own.keys():
            return whole.split(self.fractions, seed)
        if "validation" in own:
            return tuple(own[split] for split in SPLITS)
        held_out = self.fractions[1]
        return (*own["train"].split((1 - held_out, held_out), seed), own["test"])


def seen_by(model: Classifier | None, path: str | None) -> Seen:
    """A model of 0.2.0 has no record, but on the data that its config names, its split can be drawn again."""
    notes = model.notes if model else {}
    config = notes.get("config", {})
    trained_on = config.get("data", {}).get("path")
    if "seen" in notes or not (path and (trained_on or "examples" in notes)):
        return notes.get("seen", {})
    if not trained_on or Path(trained_on).resolve() != Path(path).resolve():
        announce(f"the model is too old to record its training signals; make sure that {path} holds none")
        return {}
    data = parts.construct(Data, config["data"] | {"split_seed": None}, "data")
    splits = data.splits(config["seed"], {}, data.opened(), {})
    return seen_in(train=splits.train, validation=splits.validation)
