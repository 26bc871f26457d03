"""What a decoder needs to know of a signal, counted in samples."""

from typing import Any, NamedTuple

_POWER_OF_TIME = {
    "symbol_rate": -1,
    "tone_spacing": -1,
    "deviation": -1,
    "subcarrier_spacing": -1,
    "prefix_length": 1,
    "chirp_rate": -2,
    "swept_bandwidth": -1,
    "pulse_widths": 1,
    "gap_widths": 1,
}


class Measures(NamedTuple):
    """Each is None unless it was measured. `docs/measurements.md` defines them."""

    symbol_rate: float | None = None
    tone_spacing: float | None = None
    deviation: float | None = None
    roll_off: float | None = None
    subcarrier_spacing: float | None = None
    prefix_length: float | None = None
    chirp_rate: float | None = None
    chips: int | None = None
    pulse_widths: tuple[float, ...] | None = None
    gap_widths: tuple[float, ...] | None = None
    swept_bandwidth: float | None = None
    segments: int | None = None

    def scaled(self, sample: float) -> "Measures":
        """In a unit of time of which one sample takes this much."""
        changed: dict[str, Any] = {}
        for name, power in _POWER_OF_TIME.items():
            value, factor = getattr(self, name), sample**power
            if isinstance(value, tuple):
                changed[name] = tuple(float(each * factor) for each in value)
            elif value is not None:
                changed[name] = float(value * factor)
        return self._replace(**changed)


NOTHING = Measures()
