"""Writes detections into a SigMF recording's metadata. The samples are never opened for writing."""

import json
from collections.abc import Iterable, Sequence
from itertools import compress
from typing import Any

import numpy as np

from radmod_jax.atomic import check_writable, replacing
from radmod_jax.detection.detection import Detection
from radmod_jax.detection.measures import Measures
from radmod_jax.errors import require
from radmod_jax.io.formats import SIGMF_DATA, SIGMF_META, sigmf_sibling
from radmod_jax.io.recording import Recording
from radmod_jax.io.sigmf_marks import DIGEST, EXTENSION, GENERATOR, GIVEN_LABEL, digest_of, edges, is_guess
from radmod_jax.progress import announce

_MEASURES = (
    "confidence",
    "snr_db",
    *Measures._fields,
    "pulses",
    "pulse_width",
    "repetition_interval",
    "emitter",
    "input",
)
_CHANNEL = "radmod:channel"

Annotations = list[dict[str, Any]]


def annotation(detection: Detection, place: dict[str, Any]) -> dict[str, Any]:
    """The fields that say where a signal is, then what it is, then a digest that shows any later edit."""
    known = detection.to_dict()
    measures = {f"radmod:{name}": known.get(name) for name in _MEASURES}
    fields = {
        **place,
        "core:label": detection.label,
        "core:generator": GENERATOR,
        GIVEN_LABEL: detection.label,
        **{name: value for name, value in measures.items() if value is not None},
    }
    return fields | {DIGEST: digest_of(fields)}


class Annotator:
    """Refuses at once a file that cannot be annotated."""

    def __init__(self, recording: Recording, channel: int | None = None, swap_iq: bool = False) -> None:
        path = recording.path
        self._meta = path if path.suffix.lower() == SIGMF_META else sigmf_sibling(path, SIGMF_META)
        require(
            path.suffix.lower() in (SIGMF_META, SIGMF_DATA) and self._meta.is_file(),
            f"{path}: only a SigMF pair takes annotations; unpack or convert it, or use --json or --extract",
        )
        check_writable(self._meta)
        self._channel = (channel or 0) if recording.channels > 1 else None
        self._sign = -1 if swap_iq else 1  # the edges describe the samples as they are stored

    def write(self, detections: Sequence[Detection], partial: bool = False) -> None:
        """Replaces an earlier run's unedited annotations: all, or if `partial`, those that these overlap."""
        metadata = json.loads(self._meta.read_text(encoding="utf-8-sig"))
        about = metadata["global"]
        new = [self._placed(detection, int(about.get("core:offset", 0))) for detection in detections]
        old = metadata.get("annotations", [])
        ours = [each for each in old if GIVEN_LABEL in each and each.get(_CHANNEL) == self._channel]
        unedited = [each for each in ours if DIGEST in each and is_guess(each)]
        replaced = compress(unedited, _overlap_any(unedited, new)) if partial else unedited
        kept = _without(old, replaced)
        taken = _overlap_any(new, _without(ours, unedited))
        if any(taken):
            announce(
                f"{self._meta}: {sum(taken)} of the signals keep annotations that are edited or from 0.2.0; "
                "delete those to have them written again"
            )
        new = _without(new, compress(new, taken))
        metadata["annotations"] = sorted(kept + new, key=lambda fields: int(fields["core:sample_start"]))
        if new and all(known.get("name") != EXTENSION["name"] for known in about.get("core:extensions", [])):
            about["core:extensions"] = [*about.get("core:extensions", []), EXTENSION]
        with replacing(self._meta) as draft:
            text = json.dumps(metadata, indent=2, ensure_ascii=False) + "\n"
            draft.write_text(text, encoding="utf-8", errors="backslashreplace")

    def _placed(self, detection: Detection, first_sample: int) -> dict[str, Any]:
        fields: dict[str, Any] = {
            "core:sample_start": first_sample + detection.start,
            "core:sample_count": detection.stop - detection.start,
        }
        tuning = (detection.sample_rate and detection.centre_frequency) or 0
        width = detection.bandwidth or detection.sample_rate or 1
        fields |= edges(tuning + self._sign * (detection.offset or 0), width)
        if self._channel is not None:
            fields[_CHANNEL] = self._channel
        return annotation(detection, fields)


def _without(annotations: Annotations, these: Iterable[dict[str, Any]]) -> Annotations:
    identities = set(map(id, these))
    return [each for each in annotations if id(each) not in identities]


def _overlap_any(annotations: Annotations, others: Annotations) -> list[bool]:
    """For each, whether it overlaps one of `others`. Only its neighbours in time are compared with it."""

    def extent(fields: dict[str, Any]) -> tuple[float, ...]:
        start = fields["core:sample_start"]
        band = fields.get("core:freq_lower_edge", -np.inf), fields.get("core:freq_upper_edge", np.inf)
        return start, start + fields.get("core:sample_count", np.inf), *band

    starts, stops, lows, highs = np.reshape(sorted(map(extent, others)), (-1, 4)).astype(float).T.copy()
    reach = np.maximum.accumulate(stops)

    def overlaps(start: float, stop: float, low: float, high: float) -> bool:
        near = slice(reach.searchsorted(start, "right"), starts.searchsorted(stop))
        return bool(np.any((stops[near] > start) & (highs[near] > low) & (lows[near] < high)))

    return [overlaps(*extent(each)) for each in annotations]
