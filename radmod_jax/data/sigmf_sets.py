"""Writes signals end to end in SigMF recordings, with an annotation for each."""

import hashlib
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import msgspec
import numpy as np

from radmod_jax.data.recordings import SNR_FIELD
from radmod_jax.io.formats import SIGMF_DATA, SIGMF_META
from radmod_jax.io.sigmf_marks import WRITTEN_GLOBAL, edges
from radmod_jax.waveforms import Signals

GENERATOR = "radmod generate"

# Bounds each recording, so that its metadata stays small and its checksum is verified on opening.
_SHARD_BYTES = 128 << 20
_SHARD_SIGNALS = 50_000


def write(folder: Path, classes: Sequence[str], batches: Iterable[Signals]) -> None:
    signals = (signal for batch in batches for signal in zip(*batch, strict=True))
    for number, first in enumerate(signals):  # each recording draws on from the same iterator
        _write_recording(folder / f"signals-{number:05}", classes, itertools.chain([first], signals))


def _write_recording(stem: Path, classes: Sequence[str], signals: Iterator[tuple]) -> None:
    annotations, start, digest = [], 0, hashlib.sha512()
    with stem.with_suffix(SIGMF_DATA).open("wb") as file:
        for iq, length, label, snr_db in itertools.islice(signals, _SHARD_SIGNALS):
            content = np.asarray(iq[:length], "<c8").tobytes()
            file.write(content)
            digest.update(content)
            annotation = {
                "core:sample_start": start,
                "core:sample_count": int(length),
                **edges(0, 1),  # the whole band, in cycles a sample
                "core:label": classes[label],
                "core:generator": GENERATOR,
            }
            annotations.append(annotation | ({SNR_FIELD: float(snr_db)} if math.isfinite(snr_db) else {}))
            start += int(length)
            if file.tell() >= _SHARD_BYTES:
                break
    about = WRITTEN_GLOBAL | {
        "core:sha512": digest.hexdigest(),
        "core:description": "Separate signals end to end, one for each annotation. See radmod.json.",
    }
    metadata = {"global": about, "captures": [{"core:sample_start": 0}], "annotations": annotations}
    stem.with_suffix(SIGMF_META).write_bytes(msgspec.json.format(msgspec.json.encode(metadata)) + b"\n")
