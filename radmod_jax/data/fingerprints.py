"""Digests that know signals by their samples, whatever their files are called."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator

import msgspec
import numpy as np

from radmod_jax.data.stored import StoredSource
from radmod_jax.io import Recording, guards

_PROBES, _PROBE_SAMPLES = 8, 4096
_ALIKE = 0.95  # the correlation that rounding leaves to noise of one step
_RIVALS = 8  # bounds the comparisons, as all the rows of a batch share a name
_MOST_ROWS, _MOST_SAMPLES = 20_000, 2**25  # larger data is not read through


def fingerprint(signal: Recording | np.ndarray) -> bytes:
    """Of its length and a few stretches. Where those are silent they tell nothing, so all is read."""
    read = signal.decode if isinstance(signal, Recording) else lambda start, stop: signal[start:stop]
    starts = range(0, len(signal), _PROBE_SAMPLES)

    def stretches(starts: range) -> Iterator[np.ndarray]:
        return (read(start, min(start + _PROBE_SAMPLES, len(signal))) for start in starts)

    with guards.parsing(getattr(signal, "path", "a signal"), "samples"):
        probes = list(stretches(starts[:: -(-len(starts) // _PROBES)]))
        return _digest(len(signal), probes if any(map(np.any, probes)) else stretches(starts))


def of_originals(recordings: Iterable[Recording]) -> dict[Recording, bytes]:
    """One fingerprint for a recording and its conversions, as from x.cu8 to x.wav, which may round it."""
    marks: dict[Recording, bytes] = {}
    namesakes: dict[tuple[str, int], dict[str, list[Recording]]] = defaultdict(lambda: defaultdict(list))
    for each in recordings:
        by_suffix = namesakes[each.path.stem, len(each)]
        others = (
            other
            for kind in sorted(by_suffix.keys() - {each.path.suffix})
            for other in by_suffix[kind][-_RIVALS:]
        )
        original = next((other for other in others if _is_conversion(each, other)), None)
        marks[each] = fingerprint(each) if original is None else marks[original]
        by_suffix[each.path.suffix].append(each)
    return marks


def _is_conversion(one: Recording, other: Recording) -> bool:
    with guards.parsing(one.path, "samples"):
        heads = [each.decode(0, min(len(each), _PROBE_SAMPLES)).astype(complex) for each in (one, other)]
    first, second = (head - head.mean() for head in heads)
    return bool(np.vdot(first, second).real > _ALIKE * np.linalg.norm(first) * np.linalg.norm(second))


def of_rows(source: StoredSource) -> list[bytes]:
    return [fingerprint(signal) for signal in _read(source, source.index)]


def of_table(source: StoredSource) -> bytes:
    return _digest(source.size, _read(source, source.index[:: -(-source.size // _PROBES)]))


def is_small(source: StoredSource) -> bool:
    return source.size <= _MOST_ROWS and source.index["length"].sum() <= _MOST_SAMPLES


def contents(source: StoredSource) -> str:
    """Of every label, range and split, and of the samples: all, or else the middles of evenly spread rows."""
    chosen = source.index[:: -(-source.size // _MOST_ROWS)].copy()
    if not is_small(source):
        excess = np.maximum(chosen["length"] - _MOST_SAMPLES // len(chosen), 0)
        chosen["start"] += excess // 2
        chosen["length"] -= excess
    splits = {name: split.entries.tobytes() for name, split in source.splits.items()}
    described = source.classes, source.index.tobytes(), splits, _digest(0, _read(source, chosen))
    return hashlib.sha256(msgspec.msgpack.encode((described, source.bands))).hexdigest()


def _read(source: StoredSource, index: np.ndarray) -> Iterator[np.ndarray]:
    for start in range(0, len(index), 256):
        yield from source.reader(index[start : start + 256])


def _digest(count: int, pieces: Iterable[np.ndarray]) -> bytes:
    digest = hashlib.sha256(count.to_bytes(8))
    for piece in pieces:
        digest.update(np.ascontiguousarray(piece, complex).data)
    return digest.digest()[:8]
