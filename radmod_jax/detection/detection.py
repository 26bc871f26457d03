"""A signal with its name, as the table, the annotations and the report give it."""

from dataclasses import dataclass
from typing import Any

from radmod_jax.detection.boxes import Box
from radmod_jax.detection.measures import NOTHING, Measures

_SPAN_AND_NAME = ("start", "stop", "label", "confidence", "time", "duration")
_MEASURES = ("frequency", "offset", "bandwidth", "snr_db", *Measures._fields)
_OF_TRAINS = ("pulses", "pulse_width", "repetition_interval")
_FIELDS = (*_SPAN_AND_NAME, *_MEASURES, *_OF_TRAINS, "emitter", "sample_rate")


@dataclass(frozen=True)
class Detection:
    """One signal in a recording.

    `start` and `stop` count samples. Other times are in seconds and frequencies in hertz, or in samples and
    cycles a sample if `sample_rate` is None. What could not be measured is None.
    """

    box: Box
    label: str
    confidence: float
    runners_up: tuple[tuple[str, float], ...] = ()
    symbols_per_sample: float | None = None
    sample_rate: float | None = None
    centre_frequency: float | None = None  # the receiver's
    measures: Measures = NOTHING  # counted in samples

    @property
    def start(self) -> int:
        return self.box.start

    @property
    def stop(self) -> int:
        return self.box.stop

    @property
    def time(self) -> float:
        return self.start / self._rate

    @property
    def duration(self) -> float:
        return self.box.duration / self._rate

    @property
    def offset(self) -> float | None:
        """The middle of its band, from the receiver's centre frequency."""
        return self.box.wrapped_centre * self._rate if self.box.power else None

    @property
    def frequency(self) -> float | None:
        """The middle of its band on the air, or `offset` if the receiver's tuning is not known."""
        tuning = self.centre_frequency if self.sample_rate else None
        return None if self.offset is None else self.offset + (tuning or 0)

    @property
    def bandwidth(self) -> float | None:
        return self.box.width * self._rate if self.box.power else None

    @property
    def snr_db(self) -> float | None:
        """Within its own band."""
        return self.box.snr_db

    @property
    def symbol_rate(self) -> float | None:
        return self.symbols_per_sample and self.symbols_per_sample * self._rate

    @property
    def tone_spacing(self) -> float | None:
        """Between FSK's neighbouring tones."""
        return self._scaled.tone_spacing

    @property
    def deviation(self) -> float | None:
        """From the middle of FSK's tones to the outermost."""
        return self._scaled.deviation

    @property
    def roll_off(self) -> float | None:
        """The excess bandwidth of root-raised-cosine pulses."""
        return self._scaled.roll_off

    @property
    def subcarrier_spacing(self) -> float | None:
        """Of OFDM."""
        return self._scaled.subcarrier_spacing

    @property
    def prefix_length(self) -> float | None:
        """The time that OFDM's cyclic prefix takes."""
        return self._scaled.prefix_length

    @property
    def chirp_rate(self) -> float | None:
        """In hertz a second, and negative for a falling sweep."""
        return self._scaled.chirp_rate

    @property
    def chips(self) -> int | None:
        """In a coded pulse, or in a symbol of chirp spread spectrum."""
        return self._scaled.chips

    @property
    def swept_bandwidth(self) -> float | None:
        """Of the sweep that the `radar` model matched."""
        return self._scaled.swept_bandwidth

    @property
    def segments(self) -> int | None:
        """In the polytime code that the `radar` model matched."""
        return self._scaled.segments

    @property
    def pulse_widths(self) -> tuple[float, ...] | None:
        """The commonest times for which OOK is on, from the shortest up."""
        return self._scaled.pulse_widths

    @property
    def gap_widths(self) -> tuple[float, ...] | None:
        """The commonest times for which OOK is off."""
        return self._scaled.gap_widths

    @property
    def pulses(self) -> int | None:
        """How many, if it is a pulse train."""
        return len(self.box.pulses) or None

    @property
    def pulse_width(self) -> float | None:
        return (width := self.box.pulse_width) and width / self._rate

    @property
    def repetition_interval(self) -> float | None:
        return (interval := self.box.repetition_interval) and interval / self._rate

    @property
    def emitter(self) -> int | None:
        """A number from 1, shared by the recording's signals that look like one transmitter's."""
        return self.box.emitter or None

    @property
    def _rate(self) -> float:
        return self.sample_rate or 1.0

    @property
    def _scaled(self) -> Measures:
        return self.measures.scaled(1 / self._rate)

    def to_dict(self) -> dict[str, Any]:
        """Its fields as plain values, ready for JSON."""
        fields = {name: getattr(self, name) for name in _FIELDS} | {"runners_up": dict(self.runners_up)}
        return {name: list(value) if isinstance(value, tuple) else value for name, value in fields.items()}

    def __repr__(self) -> str:
        known = {name: value for name in _FIELDS if (value := getattr(self, name)) is not None}
        cells = (
            f"{name}={value:.6g}" if isinstance(value, float) else f"{name}={value!r}"
            for name, value in known.items()
        )
        return f"Detection({', '.join(cells)})"
