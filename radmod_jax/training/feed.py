"""Which signals each step sees: a function of the seed and the step, so that a resumed run sees the same."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import lru_cache
from typing import Any

import numpy as np

from radmod_jax.data.synthetic import MAX_SIZE
from radmod_jax.training import devices

MOST_STACKED = 128  # runs; each holds files open
_PREFETCH = 4


def batch_indices(seed: tuple[int, ...], step: int, batch_size: int, pool: int | None) -> np.ndarray:
    """Shuffled epochs of `pool` signals, laid end to end and cut into batches; or fresh signals."""
    if pool is None:
        return np.random.default_rng((*seed, step)).integers(MAX_SIZE, size=batch_size)
    epochs, places = np.divmod(step * batch_size + np.arange(batch_size), pool)
    return np.concatenate(
        [_shuffled((*seed, epoch), pool)[places[epochs == epoch]] for epoch in np.unique(epochs)]
    )


@lru_cache(maxsize=2 * MOST_STACKED)
def _shuffled(seed: tuple[int, ...], pool: int) -> np.ndarray:
    return np.random.default_rng(seed).permutation(pool)


def prefetched(fetch: Callable[[np.ndarray], Any], batches: Iterable[np.ndarray]) -> Iterator[Any]:
    """Each batch of indices fetched and placed on the devices, a few ahead of its use."""
    return ahead(lambda indices: devices.distribute(fetch(devices.own_share(indices))), batches)


def ahead(load: Callable[[Any], Any], requests: Iterable[Any]) -> Generator[Any, None, None]:
    """`map`, by a thread that keeps a few results ready."""
    ready: deque[Future] = deque()
    with ThreadPoolExecutor(1) as reader:
        for request in requests:
            ready.append(reader.submit(load, request))
            if len(ready) > _PREFETCH:
                yield ready.popleft().result()
        while ready:
            yield ready.popleft().result()
