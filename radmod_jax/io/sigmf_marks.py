"""The marks that radmod leaves in the SigMF that it writes."""

from typing import Any

GENERATOR = "radmod classify"
GIVEN_LABEL = "radmod:label"
EXTENSION = {"name": "radmod", "version": "1.0.0", "optional": True}
WRITTEN_GLOBAL = {"core:datatype": "cf32_le", "core:version": "1.2.0", "core:extensions": [EXTENSION]}
"""The global fields of every SigMF recording that radmod writes."""


def is_guess(fields: Any) -> bool:
    """Whether `radmod classify` wrote this annotation, and nobody has changed its label since."""
    return fields.get("core:generator") == GENERATOR and fields.get("core:label") == fields.get(GIVEN_LABEL)
