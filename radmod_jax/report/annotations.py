"""Writes detections into a SigMF recording's metadata. The samples are never opened for writing."""

import json
import shutil
from collections.abc import Sequence
from typing import Any

from radmod_jax.atomic import replacing
from radmod_jax.detection.detection import Detection
from radmod_jax.errors import require
from radmod_jax.io.formats import SIGMF_DATA, SIGMF_META, sigmf_sibling
from radmod_jax.io.recording import Recording
from radmod_jax.io.sigmf_marks import EXTENSION, GENERATOR, GIVEN_LABEL, is_guess

_MEASURES = ("confidence", "snr_db", "symbol_rate", "pulses", "pulse_width", "repetition_interval")
_CHANNEL = "radmod:channel"


def annotation(detection: Detection) -> dict[str, Any]:
    """The fields that say what a signal is, without those that say where."""
    measures = {f"radmod:{name}": getattr(detection, name) for name in _MEASURES}
    return {
        "core:label": detection.label,
        "core:generator": GENERATOR,
        GIVEN_LABEL: detection.label,
        **{name: value for name, value in measures.items() if value is not None},
    }


class Annotator:
    """Refuses at once a file that cannot be annotated."""

    def __init__(self, recording: Recording, channel: int | None = None, swap_iq: bool = False) -> None:
        path = recording.path
        self._meta = path if path.suffix.lower() == SIGMF_META else sigmf_sibling(path, SIGMF_META)
        require(
            path.suffix.lower() in (SIGMF_META, SIGMF_DATA) and self._meta.is_file(),
            f"{path}: only a SigMF pair takes annotations; unpack or convert it, or use --json or --extract",
        )
        self._channel = (channel or 0) if recording.channels > 1 else None
        self._sign = -1 if swap_iq else 1  # the edges describe the samples as they are stored

    def write(self, detections: Sequence[Detection], partial: bool = False) -> None:
        """Replaces an earlier run's annotations: all of them, or if `partial`, those that these overlap."""
        metadata = json.loads(self._meta.read_text(encoding="utf-8-sig"))
        about = metadata["global"]
        new = [self._placed(detection, int(about.get("core:offset", 0))) for detection in detections]
        kept = [
            old
            for old in metadata.get("annotations", [])
            if not (is_guess(old) and old.get(_CHANNEL) == self._channel)
            or (partial and not any(_overlap(old, fields) for fields in new))
        ]
        corrected = [old for old in kept if old.get("core:generator") == GENERATOR and not is_guess(old)]
        new = [fields for fields in new if not any(_overlap(old, fields) for old in corrected)]
        metadata["annotations"] = sorted(kept + new, key=lambda fields: int(fields["core:sample_start"]))
        if new and all(known.get("name") != EXTENSION["name"] for known in about.get("core:extensions", [])):
            about["core:extensions"] = [*about.get("core:extensions", []), EXTENSION]
        with replacing(self._meta) as draft:
            draft.write_text(json.dumps(metadata, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
            shutil.copymode(self._meta, draft)

    def _placed(self, detection: Detection, first_sample: int) -> dict[str, Any]:
        fields: dict[str, Any] = {
            "core:sample_start": first_sample + detection.start,
            "core:sample_count": detection.stop - detection.start,
        }
        if detection.sample_rate and detection.offset is not None and detection.bandwidth:
            middle = (detection.centre_frequency or 0) + self._sign * detection.offset
            fields["core:freq_lower_edge"] = middle - detection.bandwidth / 2
            fields["core:freq_upper_edge"] = middle + detection.bandwidth / 2
        if self._channel is not None:
            fields[_CHANNEL] = self._channel
        return fields | annotation(detection)


def _overlap(one: dict[str, Any], other: dict[str, Any]) -> bool:
    def reaches(first: dict[str, Any], second: dict[str, Any]) -> bool:
        stop = first["core:sample_start"] + first.get("core:sample_count", float("inf"))
        high = first.get("core:freq_upper_edge", float("inf"))
        return stop > second["core:sample_start"] and high > second.get("core:freq_lower_edge", -float("inf"))

    return one.get(_CHANNEL) == other.get(_CHANNEL) and reaches(one, other) and reaches(other, one)
