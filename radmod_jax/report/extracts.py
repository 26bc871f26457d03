"""Saves each detection as a SigMF recording of its own, shifted to zero frequency and decimated."""

import itertools
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from radmod_jax.atomic import replacing, write_json
from radmod_jax.detection.boxes import Box
from radmod_jax.detection.cutting import baseband, decimation_for
from radmod_jax.detection.detection import Detection
from radmod_jax.io.formats import SIGMF_DATA, SIGMF_META
from radmod_jax.io.recording import Recording
from radmod_jax.io.sigmf_marks import GENERATOR, WRITTEN_GLOBAL
from radmod_jax.report.annotations import annotation

_CHUNK = 2**21  # samples read at once
_SOURCE = "radmod:source"


def extract(folder: Path, recording: Recording, record: int | None, detection: Detection) -> Path:
    """Returns the metadata's path. Only an earlier extraction of the same signal is ever replaced."""
    box = detection.box
    decimation = decimation_for(box)
    source = {
        "file": str(recording.path.absolute()),
        "record": record,
        "start": box.start,
        "stop": box.stop,
        "offset": detection.offset,
    }
    words = [recording.path.name.split(".")[0].strip("-") or "pipe", record, box.start, detection.label]
    stem = re.sub(r"[^\w-]", "_", "-".join(str(word)[:48] for word in words if word is not None))
    names = (stem if count == 1 else f"{stem}-{count}" for count in itertools.count(1))
    meta = next(path for name in names if _is_free(path := folder / f"{name}{SIGMF_META}", source))

    count = 0
    with replacing(meta.with_suffix(SIGMF_DATA)) as draft, draft.open("wb") as file:
        for chunk in _chunks(recording, box, decimation):
            file.write(chunk.astype("<c8").tobytes())
            count += len(chunk)
    about: dict[str, Any] = {"core:recorder": GENERATOR, _SOURCE: source, "radmod:decimation": decimation}
    capture: dict[str, float] = {"core:sample_start": 0}
    if detection.sample_rate:
        about["core:sample_rate"] = detection.sample_rate / decimation
        if (frequency := detection.frequency if box.power else detection.centre_frequency) is not None:
            capture["core:frequency"] = frequency
    whole = {"core:sample_start": 0, "core:sample_count": count} | annotation(detection)
    write_json(meta, {"global": WRITTEN_GLOBAL | about, "captures": [capture], "annotations": [whole]})
    return meta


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
