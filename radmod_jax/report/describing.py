"""Detections in words and units, for the terminal and the report."""

import math
from collections.abc import Sequence
from dataclasses import replace

from radmod_jax.detection.detection import Detection

_MOST_WIDTHS = 3
_PREFIXES = {-3: "n", -2: "µ", -1: "m", 0: "", 1: "k", 2: "M", 3: "G", 4: "T"}


def table(rows: Sequence[dict[str, str]]) -> tuple[list[str], list[list[str]]]:
    """Headings and rows, without the columns that would be empty."""
    headings = [heading for heading in rows[0] if any(row[heading] for row in rows)] if rows else []
    return headings, [[row[heading] for heading in headings] for row in rows]


def describe_repeats(repeats: Sequence[Detection], runners_up: bool) -> dict[str, str]:
    """An emitter's strongest signal, with the first one's start and, if they hop, their whole band."""
    strongest = max(repeats, key=lambda each: each.box.energy)
    cells = describe(strongest, runners_up)
    cells["start"] = describe(min(repeats, key=lambda each: each.start), False)["start"]
    if any(each.box.shared_band(strongest.box) <= 0 for each in repeats):
        low = min(each.box.wrapped_centre - each.box.width / 2 for each in repeats)
        high = max(each.box.wrapped_centre + each.box.width / 2 for each in repeats)
        whole = describe(replace(strongest, box=replace(strongest.box, low=low, high=high)), False)
        cells |= {heading: whole[heading] for heading in ("frequency", "bandwidth")}
    return cells | {"repeats": str(len(repeats)) if len(repeats) > 1 else ""}


def describe(signal: Detection, runners_up: bool) -> dict[str, str]:
    """Each column's text, which is empty for what could not be measured."""
    timed = signal.sample_rate is not None

    def span(value: float | None) -> str:
        return "" if value is None else with_unit(value, "s") if timed else f"{value:.0f}"

    def rate(value: float | None, unit: str = "Hz", digits: int = 3) -> str:
        return "" if value is None else with_unit(value, unit, digits) if timed else f"{value:.{digits}g}"

    def spans(values: tuple[float, ...] | None) -> str:
        cells = list(map(span, values or ()))
        return " / ".join(cells if len(cells) <= _MOST_WIDTHS else [*cells[: _MOST_WIDTHS - 1], "…"])

    details = {
        "tones {} apart": rate(signal.tone_spacing),
        "deviation ±{}": rate(signal.deviation),
        "roll-off {}": f"{signal.roll_off:.2f}" if signal.roll_off else "",
        "subcarriers {} apart": rate(signal.subcarrier_spacing, digits=4),
        "prefix {}": span(signal.prefix_length),
        "{} chips": str(signal.chips or ""),
        "{} segments": str(signal.segments or ""),
        "{} wide": rate(signal.swept_bandwidth),
        "sweeps {}": rate(signal.chirp_rate, "Hz/s"),
        "on {}": spans(signal.pulse_widths),
        "off {}": spans(signal.gap_widths),
    }
    frequency = ""
    if signal.frequency is not None and signal.bandwidth:
        # Enough digits to place the signal within its own band.
        step = 10 ** math.floor(math.log10(signal.bandwidth / 20))
        rounded = round(signal.frequency / step) * step
        frequency = rate(rounded, digits=len(str(round(abs(rounded) / step))))
    cells = {
        "start": f"{signal.time:.{max(0, 2 - math.floor(math.log10(signal.duration)))}f} s"
        if timed
        else str(signal.start),
        "duration" if timed else "samples": span(signal.duration),
        "frequency": frequency,
        "bandwidth": rate(signal.bandwidth),
        "SNR": "" if signal.snr_db is None else f"{signal.snr_db:z.0f} dB",
        "modulation": signal.label,
        "confidence": f"{signal.confidence:.0%}",
        "symbol rate": rate(signal.symbol_rate, "Bd", 4),
        "pulses": f"{signal.pulses} × {span(signal.pulse_width)}, every {span(signal.repetition_interval)}"
        if signal.pulses
        else "",
        "details": ", ".join(words.format(value) for words, value in details.items() if value),
    }
    if runners_up:
        cells["runners-up"] = ", ".join(f"{name} {share:.0%}" for name, share in signal.runners_up)
    return cells


def with_unit(value: float, unit: str, digits: int = 3) -> str:
    """Such as "1.25 MHz"."""
    value = float(f"{value:.{digits}g}")
    thousands = min(max(math.floor(math.log10(abs(value) or 1) / 3), min(_PREFIXES)), max(_PREFIXES))
    return f"{value / 1000**thousands:.{max(digits, 3)}g} {_PREFIXES[thousands]}{unit}"
