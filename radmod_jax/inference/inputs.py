"""Checks the signals that a user passes, and pads them to a few fixed shapes."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from radmod_jax.data.stored import StoredSource
from radmod_jax.errors import RadmodError, require
from radmod_jax.io.samples import analytic


class SignalError(RadmodError):
    """A fault in one signal of a batch."""

    def __init__(self, index: int, cause: str) -> None:
        super().__init__(f"signal {index} {cause}")
        self.index, self.cause = index, cause

    def within(self, source: object, first: int = 0) -> RadmodError:
        """The same, for a batch that begins at that signal of a source."""
        if isinstance(source, StoredSource):
            return source.fault(first + self.index, self.cause)
        return SignalError(first + self.index, self.cause)


def as_rows(iq: Any, lengths: Any = None, keep: int = 0) -> list[np.ndarray]:
    """Each signal without its padding. A real one is given in its analytic form, as a file's is.

    Args:
      iq: one signal, a `[batch, samples]` array, or a list of signals of any lengths.
      lengths: the samples in each. By default, trailing zeros past the first `keep` samples are padding.
    """
    if isinstance(iq, Sequence) and (len(iq) == 0 or np.ndim(iq[0])):
        rows = [np.asarray(row) for row in iq]
    else:
        rows = list(np.atleast_2d(np.asarray(iq)))
    for row in rows:
        require(
            row.ndim == 1, f"iq must be [samples] or [batch, samples], but a signal has shape {row.shape}"
        )
        require(row.dtype.kind in "iufc", f"iq must hold complex or real numbers, not {row.dtype}")
    if lengths is None:
        lengths = [
            len(row) if row[-1:].any() else min(max(keep, len(np.trim_zeros(row, "b"))), len(row))
            for row in rows
        ]
    lengths = np.atleast_1d(lengths)
    require(
        lengths.shape == (len(rows),) and (lengths.size == 0 or lengths.dtype.kind in "iu"),
        f"lengths must be {len(rows)} integers, one a signal, not {lengths.dtype}{list(lengths.shape)}",
    )
    for index, (row, length) in enumerate(zip(rows, lengths, strict=True)):
        if not 0 <= length <= len(row):
            raise SignalError(index, f"has {len(row)} samples, but its length is given as {length}")
    return [as_complex(row[:length]) for row, length in zip(rows, lengths, strict=True)]


def as_complex(row: np.ndarray) -> np.ndarray:
    if row.dtype.kind == "c":
        return row
    return analytic(row.astype(float)) if np.isfinite(row).all() else row + 0j


def length_fault(length: int, limits: tuple[int, int], taker: str = "this model") -> str | None:
    """The cause for a `SignalError`, if `length` is outside `limits`."""
    shortest, longest = limits
    if shortest <= length <= longest:
        return None
    takes = f"{shortest} to {longest}" if shortest < longest else f"exactly {longest}"
    return f"has {length} samples, but {taker} takes {takes}"


def padded(
    rows: Sequence[np.ndarray],
    indices: Sequence[int],
    samples: int,
    shorten: Callable[[np.ndarray], np.ndarray] | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """The chosen rows as `complex64[batch, samples]`, each scaled to a peak of 1, and their lengths.

    Args:
      shorten: makes a row fit that is longer than `samples`.
    """
    iq, lengths = np.zeros((len(indices), samples), np.complex64), np.empty(len(indices), np.int32)
    for position, index in enumerate(indices):
        peak = np.abs(rows[index]).max()
        if not np.isfinite(peak):
            raise SignalError(index, "has NaN or infinite samples")
        if peak == 0:
            raise SignalError(index, "is all zeros")
        row = rows[index] / peak  # scaling before the cast keeps any amplitude inside float32's range
        if shorten and len(row) > samples:
            row = shorten(row)
            if not row.any():
                raise SignalError(
                    index, f"is all zeros in the {samples} samples that are read: use `rm.scan`"
                )
        iq[position, : len(row)], lengths[position] = row, len(row)
    return iq, lengths
