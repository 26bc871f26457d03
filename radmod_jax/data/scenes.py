"""Recordings with a box for every signal: generated scenes written as SigMF, and anyone's read back."""

import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

from radmod_jax import atomic, io
from radmod_jax.checks import check_number
from radmod_jax.data import generated, recordings
from radmod_jax.data.sigmf_sets import GENERATOR
from radmod_jax.data.synthetic import MAX_SEED, SPLITS, Split
from radmod_jax.errors import require
from radmod_jax.io.adapters import from_array
from radmod_jax.io.formats import SIGMF_DATA, SIGMF_META
from radmod_jax.io.sigmf_marks import WRITTEN_GLOBAL, is_guess
from radmod_jax.waveforms import GENERAL_CLASSES
from radmod_jax.waveforms.scenes import SceneSet

FORMAT = "scenes"
SAMPLE_RATE = 1e6
OPTIONAL_FIELD = "radmod:optional"


class TrueBox(NamedTuple):
    """In samples and cycles a sample."""

    start: int
    stop: int
    low: float
    high: float
    snr_db: float | None = None
    label: str | None = None
    optional: bool = False  # finding it and missing it are both right


BoxedRecording = tuple[io.Recording, list[TrueBox]]


def draw(scene_set: SceneSet, count: int, seed: int = 0, split: Split = "test") -> Iterator[BoxedRecording]:
    check_number("seed", seed, 0, MAX_SEED)
    key = jax.random.fold_in(jax.random.key(seed), SPLITS.index(split))
    for number in range(count):
        iq, rows, spur = jax.device_get(scene_set.draw(jax.random.fold_in(key, number)))
        boxes = [
            TrueBox(int(start), int(stop), low, high, round(snr_db, 2), GENERAL_CLASSES[int(label)])
            for start, stop, low, high, snr_db, label in rows[np.isfinite(rows[..., 0])].tolist()
        ]
        spurs = [] if np.isnan(spur) else [TrueBox(0, len(iq), float(spur), float(spur), optional=True)]
        yield from_array(iq), boxes + spurs


def write(
    scenes: Iterable[BoxedRecording], folder: Path, made: dict[str, Any], progress: Callable[[int], None]
) -> None:
    """One SigMF pair for each scene. It replaces only an earlier generated set."""
    require(io.format_of(folder) is None, f"{folder}: scenes go in a folder; name one without an extension")
    with generated.output(is_folder=True).replacing(folder) as draft:
        draft.mkdir()
        for count, (recording, boxes) in enumerate(scenes, 1):
            stem = draft / f"scene-{count - 1:05}"
            recording[:].astype("<c8").tofile(stem.with_suffix(SIGMF_DATA))
            metadata = {
                "global": WRITTEN_GLOBAL | {"core:sample_rate": SAMPLE_RATE},
                "captures": [{"core:sample_start": 0}],
                "annotations": [_annotation(box) for box in sorted(boxes, key=lambda box: box.start)],
            }
            stem.with_suffix(SIGMF_META).write_text(json.dumps(metadata, indent=2) + "\n")
            progress(count)
        files = tuple(sorted(path.name for path in draft.iterdir()))
        stamp = generated.Stamp(
            generated.FORMAT_VERSION, FORMAT, (), len(recording), count, made, files, seal=atomic.SEAL
        )
        (draft / generated.STAMP).write_bytes(stamp.encoded())


def _annotation(box: TrueBox) -> dict[str, Any]:
    fields = {
        "core:sample_start": box.start,
        "core:sample_count": box.stop - box.start,
        "core:freq_lower_edge": round(box.low * SAMPLE_RATE, 2),
        "core:freq_upper_edge": round(box.high * SAMPLE_RATE, 2),
        "core:label": box.label,
        "core:generator": GENERATOR,
        recordings.SNR_FIELD: box.snr_db,
        OPTIONAL_FIELD: box.optional or None,
    }
    return {name: value for name, value in fields.items() if value is not None}


def open_boxed(path: Path, channel: int | None = None) -> list[BoxedRecording]:
    """A SigMF recording, or all those in a folder, with their annotations but not radmod's guesses."""
    files = recordings.recordings_among(path.rglob("*"), path) if path.is_dir() else [path]
    files = [file for file in files if file == path or io.format_of(file) == "sigmf"]
    found = [(each, list(_true_boxes(each))) for file in files for each in io.read_all(file, channel=channel)]
    require(
        any(boxes for _, boxes in found),
        f"{path}: has no SigMF annotations besides radmod classify's guesses; box each signal in it",
    )
    return found


def _true_boxes(recording: io.Recording) -> Iterator[TrueBox]:
    for each in recording.annotations:
        if each.start != each.stop and not is_guess(each.fields):
            recordings.checked(recordings.Stretch(recording, each.start, each.stop, ""), str(recording.path))
            # A carrier may be marked with no width, which is not a band.
            band = recording.band_of(each)
            band = band and (band[0], max(band[1], band[0] + 1e-3))
            snr_db, optional = each.fields.get(recordings.SNR_FIELD), each.fields.get(OPTIONAL_FIELD) is True
            low, high = recording.relative_band(band, each.start)
            yield TrueBox(each.start, each.stop, low, high, snr_db, each.label, optional)
