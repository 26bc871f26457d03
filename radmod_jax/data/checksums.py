"""A number for each signal, which tells it from others and which rounding barely moves."""

from collections.abc import Iterator

import numpy as np

from radmod_jax.data.source import Source, unpadded
from radmod_jax.data.stored import StoredSource

_SAMPLES, _ROWS_AT_ONCE = 256, 512
_CHIRP = np.exp(1j * np.arange(_SAMPLES) ** 2)


def checksums(source: Source) -> np.ndarray:
    """The correlation of each signal's middle with a chirp. A hash would differ between devices."""
    middles = (middle.astype(complex) for middle in _middles(source))
    return np.array([(each @ _CHIRP[: len(each)]).real / (np.linalg.norm(each) or 1) for each in middles])


def _middles(source: Source) -> Iterator[np.ndarray]:
    if not isinstance(source, StoredSource):
        yield from (iq[max(len(iq) - _SAMPLES, 0) // 2 :][:_SAMPLES] for iq, *_ in unpadded(source))
        return
    index = source.index.copy()  # a recording is not read whole
    excess = np.maximum(index["length"] - _SAMPLES, 0)
    index["start"] += excess // 2
    index["length"] -= excess
    for start in range(0, len(index), _ROWS_AT_ONCE):
        yield from source.reader(index[start : start + _ROWS_AT_ONCE])
