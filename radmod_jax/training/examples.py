"""Fixed signals, taken once as far through the network as stays the same from step to step."""

from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any, NamedTuple

import jax
import numpy as np

from radmod_jax.data.source import PartlyLabelled, Source, View
from radmod_jax.data.stored import StoredSource
from radmod_jax.data.synthetic import WithNoise
from radmod_jax.models.network import Network, Variables, input_shapes
from radmod_jax.training import devices
from radmod_jax.training.feed import prefetched
from radmod_jax.waveforms import Signals


class Made(NamedTuple):
    """A batch that has been generated or read."""

    signals: Signals


class Transformed(NamedTuple):
    """A batch that has been through a fixed transform."""

    inputs: Any
    label: Any


class Embedded(NamedTuple):
    """A batch that has been through a frozen encoder."""

    features: Any
    label: Any


PREPARED = (Made, Transformed, Embedded)


@dataclass(frozen=True)
class Examples:
    """The first `count` signals of a source, for a network in which the parts in `changing` change."""

    network: Network
    shapes: Variables
    source: Source
    count: int
    changing: frozenset[str]  # of "signals", "transform" and "encoder"

    def form(self, most_bytes: int) -> type | None:
        """The furthest that they can be taken once, within a bound on memory."""
        stays = {Embedded: not self.changing, Transformed: self.changing <= {"encoder"}, Made: True}
        usable = (form for form in reversed(PREPARED) if stays[form] and self.bytes_in(form) <= most_bytes)
        return next(usable, None)

    def bytes_in(self, form: type | None) -> float:
        if form is Embedded:
            return self.count * 4 * self.shapes["params"]["head"]["kernel"].shape[0]
        if form is Transformed:
            inputs = _input_shapes(self.network, self.source.samples)
            by_signal = all(leaf.shape[:1] == (1,) for leaf in jax.tree.leaves(inputs))
            return self.count * bytes_of(inputs) if by_signal else np.inf
        return self.count * 8 * self.source.samples if form else 0

    def table(self, form: type, variables: Variables, batch_size: int, options: dict[str, Any]) -> Any:
        """All of them in that form, on the host."""
        prepare = _preparer(self.network, device_half(self.source), form, **options)
        size = min(batch_size, 64 * jax.device_count())
        indices = (np.arange(start, start + size) % self.count for start in range(0, self.count, size))
        variables = devices.replicate(variables)
        chunks = [jax.device_get(prepare(variables, each)) for each in prefetched(self.source.fetch, indices)]
        return jax.tree.map(lambda *column: np.concatenate(column), *chunks)


_input_shapes = lru_cache(maxsize=16)(input_shapes)


@lru_cache(maxsize=16)
def _preparer(network: Network, source: Source, form: type, **options: Any) -> Any:
    @partial(jax.jit, out_shardings=devices.replicated(), compiler_options=options)
    def prepare(variables: Variables, fetched: Any) -> Any:
        batch = source.signals(fetched)
        if form is Made:
            return Made(batch)
        method = "features" if form is Embedded else "inputs"
        return form(network.apply(variables, batch.iq, batch.length, method=method), batch.label)

    return prepare


def bytes_of(tree: Any) -> int:
    return sum(leaf.size * leaf.dtype.itemsize for leaf in jax.tree.leaves(tree))


@dataclass(frozen=True)
class _AsRead:
    """The device's half of any stored signals."""

    classes: tuple[str, ...]
    samples: int

    def signals(self, fetched: Signals) -> Signals:
        return fetched


def device_half(source: Any) -> Any:
    """`source` without what only `fetch` uses, so that runs on other data share a compiled program."""
    if isinstance(source, StoredSource):
        return _AsRead(source.classes, source.samples)
    if isinstance(source, WithNoise):
        return WithNoise(device_half(source.source), ())
    if isinstance(source, PartlyLabelled):
        return PartlyLabelled(device_half(source.source), 0)
    return replace(source, source=device_half(source.source)) if isinstance(source, View) else source
