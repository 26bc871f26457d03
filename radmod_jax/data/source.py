"""The protocol of labelled signals, and views that apply to any source."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Literal, Protocol

import jax
import jax.numpy as jnp
import numpy as np

from radmod_jax.errors import blaming
from radmod_jax.parts import check_choice
from radmod_jax.waveforms import Signals
from radmod_jax.waveforms.signals import Labelled

Intake = Literal["whole", "frames", "pulses", "cut-outs"]
"""What signals are: whole records, windows of longer ones, pulses with no quiet ends, or cut-outs."""

UNLABELLED = -1
_BATCH_SAMPLES = 2**24  # so that a batch of long signals fits in memory


class Source(Labelled, Protocol):
    """Labelled signals by index, made in two halves so that synthetic ones never leave the device.

    A source is hashable, and one that equals another has the same device half.
    """

    @property
    def size(self) -> int | None:
        """The number of signals, or None if every 32-bit index gives a fresh one."""

    @property
    def intake(self) -> Intake: ...

    def fetch(self, indices: np.ndarray) -> Any:
        """The host's half: a pytree of NumPy arrays with one row for each index."""

    def signals(self, fetched: Any) -> Signals:
        """The device's half, traced inside a jitted step."""


def intake_from(pulsed: bool, cut_out: bool) -> Intake:
    """From the two flags of a signal set, a written set or a model of format 1."""
    return "cut-outs" if cut_out else "pulses" if pulsed else "whole"


def batches(source: Source, batch_size: int = 512, chosen: np.ndarray | None = None) -> Iterator[Signals]:
    """All of a finite source in order, or the signals at the `chosen` indices, as NumPy arrays."""
    size = source.size if chosen is None else len(chosen)
    assert size is not None
    batch_size = max(1, min(batch_size, size, _BATCH_SAMPLES // source.samples))
    for start in range(0, size, batch_size):
        # The last batch repeats a row, so that one shape is compiled.
        indices = np.minimum(np.arange(start, start + batch_size), size - 1)
        batch = jax.device_get(_signals(source, source.fetch(indices if chosen is None else chosen[indices])))
        yield Signals(*(field[: size - start] for field in batch))


def unpadded(
    source: Source, batch_size: int = 512, chosen: np.ndarray | None = None
) -> Iterator[tuple[np.ndarray, int, float]]:
    """Each signal of those `batches`, with its label and SNR."""
    for batch in batches(source, batch_size, chosen):
        details = (column.tolist() for column in batch[1:])
        for row, length, label, snr_db in zip(np.asarray(batch.iq), *details, strict=True):
            yield row[:length], label, snr_db


@partial(jax.jit, static_argnums=0)
def _signals(source: Source, fetched: Any) -> Signals:
    return source.signals(fetched)


@dataclass(frozen=True)
class View:
    """Another source unchanged. Subclasses replace what they alter."""

    source: Source

    def __getattr__(self, name: str) -> Any:
        if name not in ("classes", "samples", "lengths", "size", "intake", "fetch", "signals"):
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return getattr(self.source, name)


@dataclass(frozen=True)
class Relabelled(View):
    """A source whose labels index `names`, such as a model's classes."""

    names: tuple[str, ...]

    def __post_init__(self) -> None:
        with blaming("the data has a label that the model lacks"):
            for name in self.source.classes:
                check_choice(name, self.names, "class")

    @property
    def classes(self) -> tuple[str, ...]:
        return self.names

    @cached_property
    def _new_labels(self) -> np.ndarray:
        return np.array([self.names.index(name) for name in self.source.classes], np.int32)

    def signals(self, fetched: Any) -> Signals:
        batch = self.source.signals(fetched)
        return batch._replace(label=jnp.asarray(self._new_labels)[batch.label])


@dataclass(frozen=True)
class PartlyLabelled(View):
    """A source in which only the first `labelled` signals show their labels. The rest show `UNLABELLED`."""

    labelled: int

    def fetch(self, indices: np.ndarray) -> tuple[Any, np.ndarray]:
        return self.source.fetch(indices), indices < self.labelled

    def signals(self, fetched: tuple[Any, Any]) -> Signals:
        batch = self.source.signals(fetched[0])
        return batch._replace(label=jnp.where(fetched[1], batch.label, UNLABELLED))
