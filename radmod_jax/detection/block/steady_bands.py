"""Finds the bands that stand out of a block's usual spectrum."""

from dataclasses import replace

import numpy as np

from radmod_jax.detection.association import associate
from radmod_jax.detection.bands import find_bands
from radmod_jax.detection.block.survey import Survey
from radmod_jax.detection.boxes import Box
from radmod_jax.detection.offset import is_dc_spike
from radmod_jax.detection.overlaps import resolve_overlaps
from radmod_jax.detection.spectra import FINEST, mean_spectrum, resized


def steady_bands(block: Survey) -> list[Box]:
    """Each spans the whole block, and may yet prove to be bursts or noise."""
    iq, least_snr = block.iq, block.least_snr
    spectrum, averages = _usual_spectrum(block)
    everything = Box(0, len(iq), power=float(spectrum.mean()))
    if not everything.power:
        return []
    bands = find_bands(spectrum, averages, everything, least_snr)
    bands = [band for band in bands if band.density > 0.7 * least_snr * band.noise]
    # A signal that fills the band leaves no floor to stand out of.
    rest = everything.power - sum(band.power for band in bands)
    if rest > 0.3 * everything.power:
        bands.append(replace(everything, power=rest))
    bands = associate(iq, resolve_overlaps(iq, bands, block.calmest(everything)))
    bands = [band for band in bands if not (is_dc_spike(band) or _is_spur(band, least_snr))]
    if len(block.tilings) < 2 or not any(map(_may_drift, bands)):
        return bands
    ends = _bands_at_the_ends(iq, least_snr)
    return [_with_drift(band, ends) if _may_drift(band) else band for band in bands]


def _usual_spectrum(block: Survey) -> tuple[np.ndarray, float]:
    """The median over time, which bursts do not raise, and the independent frames in it."""
    iq = block.iq
    if block.tilings and (finest := block.tilings[-1]).size == FINEST and finest.averages > 32:
        spectrum, averages, frequent = finest.usual, finest.averages, len(finest.power) // 4
    else:
        parts = 5 if len(iq) >= 2**13 else 1
        length, frames = len(iq) // parts, 16 // parts + 1
        spectra, counts = zip(
            *(mean_spectrum(iq, part * length, (part + 1) * length, frames=frames) for part in range(parts)),
            strict=True,
        )
        spectrum, averages, frequent = np.median(spectra, 0), counts[0] * max(1, 0.7 * parts), 3
    # Frequent pulses are in every frame, as a comb of lines.
    pulses = [patch for patch in block.patches[0] if patch.duration < len(iq) / 8] if block.patches else []
    if len(pulses) >= frequent:
        between = np.ones(len(iq), bool)
        for pulse in pulses:
            between[max(0, pulse.start - 32) : pulse.stop + 32] = False
        if (share := between.mean()) > 0.3:
            gated = mean_spectrum(iq * between, 0, len(iq))[0] / share
            spectrum = np.minimum(spectrum, 1.1 * resized(gated, len(spectrum)))
    return spectrum, averages


def _is_spur(band: Box, least_snr: float) -> bool:
    """Every receiver shows faint lines of its own."""
    return band.is_line and band.power < least_snr * band.noise * max(4 * band.width, 0.02)


def _may_drift(band: Box) -> bool:
    return not band.is_line and band.width <= 0.1


def _bands_at_the_ends(iq: np.ndarray, least_snr: float) -> list[Box]:
    eighth = min(len(iq) // 8, 2**17)
    return [
        band
        for start in (0, len(iq) - eighth)
        for band in find_bands(*mean_spectrum(iq, start, start + eighth), Box(0, len(iq)), least_snr)
    ]


def _with_drift(band: Box, ends: list[Box]) -> Box:
    """Widened to where the signal is at the block's two ends."""
    moved = [
        end
        for end in ends
        if end.shared_band(band) > -0.2 * band.width
        and 0.5 < end.power / band.power < 3
        and end.width < 1.5 * band.width
    ]
    # A neighbour is at both ends in the same place.
    moved = [
        end
        for end in moved
        if end.shared_band(band) > 0 or sum(end.shared_band(other) > 0 for other in moved) == 1
    ]
    low, high = min(each.low for each in [band, *moved]), max(each.high for each in [band, *moved])
    return replace(band, low=low, high=high) if high - low > 1.2 * band.width else band
