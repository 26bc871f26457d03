"""Saves each detection as a SigMF recording of its own, shifted to zero frequency and decimated."""

import hashlib
import itertools
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from radmod_jax.atomic import SEAL, Output, check_writable, replacing
from radmod_jax.detection.boxes import Box
from radmod_jax.detection.cutting import baseband, decimation_for
from radmod_jax.detection.detection import Detection
from radmod_jax.errors import RadmodError
from radmod_jax.io.formats import SIGMF_DATA, SIGMF_META
from radmod_jax.io.recording import Recording
from radmod_jax.io.sigmf_marks import GENERATOR, WRITTEN_GLOBAL, edges
from radmod_jax.progress import announce, literal
from radmod_jax.report.annotations import annotation

_CHUNK = 2**21  # samples read at once
_SOURCE, _SAMPLES = "radmod:source", "radmod:samples_sha256"


def extract(folder: Path, recording: Recording, record: int | None, detection: Detection) -> Path:
    """Returns the metadata's path. Only an unedited extract of the same signal is ever replaced."""
    box = detection.box
    decimation = decimation_for(box)
    source = {
        "file": literal(recording.path.absolute()),
        "record": record,
        "start": box.start,
        "stop": box.stop,
        "offset": detection.offset,
    }
    words = [recording.path.name.split(".")[0].strip("-") or "pipe", record, box.start, detection.label]
    stem = re.sub(r"[^\w-]", "_", "-".join(str(word)[:48] for word in words if word is not None))
    names = (stem if count == 1 else f"{stem}-{count}" for count in itertools.count(1))
    meta = next(path for name in names if _is_free(path := folder / f"{name}{SIGMF_META}", source))

    try:
        is_kept = _EXTRACT.check(meta)
    except RadmodError:
        is_kept = True
    if is_kept:
        announce(f"{meta} is left as it is, as it is read-only, edited or from 0.2.0")
        return meta

    rate = (detection.sample_rate or decimation) / decimation
    about: dict[str, Any] = {"core:recorder": GENERATOR, _SOURCE: source, "radmod:decimation": decimation}
    capture: dict[str, float] = {"core:sample_start": 0}
    if detection.sample_rate:
        about["core:sample_rate"] = rate
        if (frequency := detection.frequency if box.power else detection.centre_frequency) is not None:
            capture["core:frequency"] = frequency
    # The metadata lands first, so a killed run leaves no samples that the next cannot tell as its own.
    with replacing(meta.with_suffix(SIGMF_DATA)) as samples, _EXTRACT.replacing(meta) as draft:
        with samples.open("wb") as file:
            size = sum(
                file.write(each.astype("<c8").tobytes()) for each in _chunks(recording, box, decimation)
            )
        place = {"core:sample_start": 0, "core:sample_count": size // 8}
        whole = place | edges(capture.get("core:frequency", 0), min(box.width * decimation, 1) * rate)
        about = WRITTEN_GLOBAL | about | {_SAMPLES: _sha256(samples), "radmod:seal": SEAL}
        metadata = {"global": about, "captures": [capture], "annotations": [annotation(detection, whole)]}
        draft.write_text(json.dumps(metadata, indent=2) + "\n")
    return meta


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _has_its_samples(meta: Path) -> bool:
    samples = meta.with_suffix(SIGMF_DATA)
    if samples.exists():
        check_writable(samples)
    return not samples.exists() or json.loads(meta.read_bytes())["global"].get(_SAMPLES) == _sha256(samples)


_EXTRACT = Output("an extract", _has_its_samples)


def _chunks(recording: Recording, box: Box, decimation: int) -> Iterator[np.ndarray]:
    step = max(1, _CHUNK // decimation) * decimation
    for start in range(box.start, box.stop, step):
        yield baseband(recording, replace(box, start=start, stop=min(start + step, box.stop)), decimation)


def _is_free(meta: Path, source: Mapping[str, object]) -> bool:
    """Whether the name is unused, or holds an earlier extraction of the same signal."""
    if not meta.exists():
        return not meta.with_suffix(SIGMF_DATA).exists()
    if Path(str(source["file"])).name == "-":  # a pipe brings other samples each time
        return False
    try:
        return json.loads(meta.read_bytes())["global"][_SOURCE] == source
    except (ValueError, KeyError, TypeError):
        return False
