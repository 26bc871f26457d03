"""The marks that radmod leaves in the SigMF that it writes."""

import hashlib
import json
from typing import Any

GENERATOR = "radmod classify"
GIVEN_LABEL = "radmod:label"
DIGEST = "radmod:digest"
EXTENSION = {"name": "radmod", "version": "1.0.0", "optional": True}
WRITTEN_GLOBAL = {"core:datatype": "cf32_le", "core:version": "1.2.0", "core:extensions": [EXTENSION]}
"""The global fields of every SigMF recording that radmod writes."""


def edges(middle: float, width: float) -> dict[str, float]:
    """Viewers draw no annotation without them."""
    return {"core:freq_lower_edge": middle - width / 2, "core:freq_upper_edge": middle + width / 2}


def could_be_cycles(band: tuple[float, float]) -> bool:
    """Whether edges are centred within the cycles a sample that a recording with no rate spans."""
    return abs(sum(band)) <= 1 and 0 < band[1] - band[0] <= 1


def digest_of(fields: Any) -> str:
    """Of an annotation's other fields. An editor may reorder them, and write 2.0 as 2."""
    others = {name: float(v) if type(v) is int else v for name, v in fields.items() if name != DIGEST}
    return hashlib.sha256(json.dumps(others, sort_keys=True).encode()).hexdigest()[:16]


def is_guess(fields: Any) -> bool:
    """Whether `radmod classify` wrote this annotation, and no edit shows. 0.2.0 left no digest."""
    if DIGEST in fields:
        return fields[DIGEST] == digest_of(fields)
    return fields.get("core:generator") == GENERATOR and fields.get("core:label") == fields.get(GIVEN_LABEL)
