"""The pulse widths, gap widths and chip rate of on-off keying."""

import numpy as np

from radmod_jax.detection.measures import NOTHING, Measures
from radmod_jax.measurement.clock import FEWEST_SYMBOLS, best_clock, clock_of
from radmod_jax.measurement.linear import envelope_rate, roll_off
from radmod_jax.measurement.runs import period_of, runs_in, scales
from radmod_jax.measurement.spectrum import quantiles, spectrum_of, trimmed

_MOST_WIDTHS = 6
_TOLERANCE = 0.12  # of a width, within which runs are of one kind


def measure(iq: np.ndarray) -> Measures:
    envelope, found = np.abs(iq), NOTHING
    for smooth, step in scales(envelope):
        if not (runs := runs_in(smooth, 0.4)):
            continue
        lengths = runs.lengths
        off, on = quantiles(smooth, 0.05, 0.97)
        if off > 0.6 * on or len(lengths) < 10:  # the ripple of smoothed noise
            break
        sides = [quantiles(lengths[side], 0.01, 0.25) for side in (runs.is_high, ~runs.is_high)]
        if any(usual < 2 or shortest < min(0.4 * usual, 5) for shortest, usual in sides):
            continue  # noise still crosses the middle
        pulses, gaps = _widths(lengths[runs.is_high]), _widths(lengths[~runs.is_high])
        period = period_of(runs, misfit=0.07)
        if period or (pulses and gaps):
            found = Measures(period and 1 / period, pulse_widths=pulses, gap_widths=gaps).scaled(step)
            break
    if found.symbol_rate or 0 < len(found.pulse_widths or ()) < 3:  # a code's widths need share no period
        return found
    # Shaped pulses, or those in noise or after an echo, have no clean edges.
    spectrum = spectrum_of(trimmed(iq))
    if spectrum.is_flat:
        return found
    rate = envelope_rate(spectrum)
    if rate and (excess := roll_off(spectrum, rate)):
        return Measures(rate, roll_off=excess)
    y, ratio = spectrum.filtered(np.sqrt(spectrum.excess / spectrum.density), 2)
    clock = best_clock(np.abs(y), [rate / ratio] if rate else []) or clock_of(np.abs(y))
    if not clock or clock.rate * len(y) < FEWEST_SYMBOLS:
        return found
    # A pulse-width code leaves a line too, which is that of no chip, and at which its symbols alternate.
    return found._replace(symbol_rate=clock.rate * ratio) if clock.memory > -0.2 else found


def _widths(lengths: np.ndarray) -> tuple[float, ...] | None:
    """The commonest, from the shortest up. None unless most runs have one of a few."""
    if len(lengths) < 4:
        return None
    left, explained = np.sort(lengths), 0
    widths: list[float] = []
    while len(left) and len(widths) < _MOST_WIDTHS:
        reach = np.minimum(_TOLERANCE * left, 0.3 * quantiles(lengths, 0.1)[0] + 0.02 * left) + 0.3
        firsts, lasts = left.searchsorted([left - reach, left + reach])
        best = int(np.argmax(lasts - firsts))
        members = left[firsts[best] : lasts[best]]
        beside = np.abs(left - members.mean()) < 2 * reach[best]
        if len(members) < max(2, 0.01 * len(lengths)):
            break
        if len(members) >= 0.75 * beside.sum():  # else it is part of a spread
            widths.append(float(members.mean()))
            explained += len(members)
        left = left[~beside]
    return (
        tuple(sorted(widths)) if explained >= 0.75 * len(lengths) and explained >= 3 * len(widths) else None
    )
