"""Signals that are a function of a seed, a split and an index, so they need no disk."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, get_args

import jax
import numpy as np
from jax import Array

from radmod_jax.checks import Range, check_number, check_range
from radmod_jax.data.source import Intake, View, intake_from
from radmod_jax.dsp.arithmetic import unit_power
from radmod_jax.errors import require
from radmod_jax.waveforms import Impairment, Signals, SignalSet, generate
from radmod_jax.waveforms.signals import add_noise

Split = Literal["train", "validation", "test"]
SPLITS: tuple[Split, ...] = get_args(Split)
MAX_SEED = 2**30 - 1  # with the split, it fills 32 bits of a key
MAX_SIZE = 2**32


def snr_grid(snr_db: float | Range, step: float = 2.0) -> tuple[float, ...]:
    """One SNR, or those from `low` to `high` in steps of `step` dB."""
    low, high = snr_db if isinstance(snr_db, tuple) else (snr_db, snr_db)
    check_range("snr_db", (low, high), -100, 200)
    require(step >= 0.01, f"snr_step = {step} must be at least 0.01")
    return tuple(np.arange(low, high + step / 1000, step).round(6).tolist())


class Recipe(NamedTuple):
    """What decides each synthetic signal."""

    key_data: Any  # uint32[batch, 2]
    label: Any
    snr_db: Any


@dataclass(frozen=True)
class SyntheticSource:
    """A signal set with `per_class` signals for each class and SNR, or endless fresh ones if that is None.

    Classes take turns, then SNRs, so a larger `per_class` only adds signals at the end.
    Sources compare equal if their device halves do, so that other seeds and SNRs reuse compiled steps.
    """

    signal_set: SignalSet
    snrs_db: tuple[float, ...] = field(compare=False)
    per_class: int | None = field(compare=False)
    split: Split = field(default="train", compare=False)
    seed: int = field(default=0, compare=False)
    impairments: tuple[Impairment, ...] = ()

    def __post_init__(self) -> None:
        check_number("seed", self.seed, 0, MAX_SEED)
        require(
            self.size is None or 0 < self.size <= MAX_SIZE,
            f"{self.per_class} signals for each class and SNR must make from 1 to {MAX_SIZE} in all",
        )

    @property
    def classes(self) -> tuple[str, ...]:
        return self.signal_set.classes

    @property
    def samples(self) -> int:
        return self.signal_set.samples

    @property
    def lengths(self) -> tuple[int, int]:
        return self.signal_set.lengths

    @property
    def size(self) -> int | None:
        return None if self.per_class is None else self.per_class * len(self.classes) * len(self.snrs_db)

    @property
    def intake(self) -> Intake:
        pulsed, cut_out = (getattr(self.signal_set, flag, False) for flag in ("pulsed", "cut_out"))
        return intake_from(pulsed, cut_out)

    def fetch(self, indices: np.ndarray) -> Recipe:
        turn, label = np.divmod(indices, len(self.classes))
        snr_db = np.take(self.snrs_db, turn % len(self.snrs_db))
        return Recipe(
            _key_data(self.seed, self.split, indices), label.astype(np.int32), snr_db.astype(np.float32)
        )

    def signals(self, fetched: Recipe) -> Signals:
        keys = _keys(fetched.key_data)
        return generate(self.signal_set, keys, fetched.label, fetched.snr_db, self.impairments)


@dataclass(frozen=True)
class WithNoise(View):
    """Each signal of a finite source once at every SNR. The noise it already holds counts as signal."""

    snrs_db: tuple[float, ...]
    split: Split = "train"
    seed: int = 0

    @property
    def size(self) -> int:
        assert self.source.size is not None
        return self.source.size * len(self.snrs_db)

    def fetch(self, indices: np.ndarray) -> tuple[Any, np.ndarray, np.ndarray]:
        original, level = np.divmod(indices, len(self.snrs_db))
        snr_db = np.take(self.snrs_db, level).astype(np.float32)
        return self.source.fetch(original), _key_data(self.seed, self.split, indices), snr_db

    def signals(self, fetched: tuple[Any, Array, Array]) -> Signals:
        original, key_data, snr_db = fetched
        clean = self.source.signals(original)
        iq = jax.vmap(add_noise)(_keys(key_data), unit_power(clean.iq, clean.length), clean.length, snr_db)
        return clean._replace(iq=iq, snr_db=snr_db)


def _key_data(seed: int, split: Split, indices: np.ndarray) -> np.ndarray:
    """The seed, split and index fill separate bits of the key, so no two signals can share one."""
    stream = np.full(len(indices), 4 * seed + SPLITS.index(split) + 1)
    return np.stack([stream, indices], axis=-1).astype(np.uint32)


def _keys(key_data: Array) -> Array:
    return jax.random.wrap_key_data(key_data, impl="threefry2x32")
