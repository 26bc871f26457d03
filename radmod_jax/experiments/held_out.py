"""Finds held-out signals that the trained model would refuse to score, before any time goes into training."""

from collections.abc import Iterator

import numpy as np

from radmod_jax.data.source import Source, batches
from radmod_jax.data.stored import StoredSource
from radmod_jax.dsp.coverage import outside_band
from radmod_jax.errors import RadmodError
from radmod_jax.waveforms import Signals


def check_scorable(source: Source, band: tuple[float, float]) -> None:
    """`band` is what the transform looks at, in cycles a sample."""
    if not isinstance(source, StoredSource) and band[1] - band[0] >= 1:
        return
    done = 0
    for batch in batches(source):
        for row, fault in _faults(batch, band):
            if isinstance(source, StoredSource):
                raise source.fault(done + row, fault)
            raise RadmodError(f"a signal of class {source.classes[batch.label[row]]!r} {fault}")
        done += len(batch.label)


def _faults(batch: Signals, band: tuple[float, float]) -> Iterator[tuple[int, str]]:
    iq = np.asarray(batch.iq)
    peaks = np.abs(iq).max(-1)
    for row in np.flatnonzero(~np.isfinite(peaks) | (peaks == 0)).tolist():
        yield row, "is all zeros or not finite; leave it out of the data"
    for row in np.flatnonzero(outside_band(iq / peaks[:, None], np.asarray(batch.length), band)).tolist():
        yield (
            row,
            f"reaches outside {band[0]:g} to {band[1]:g} cycles a sample, which is all that the transform "
            'looks at; widen that, as with --config.transform.band="(-0.5,0.5)"',
        )
