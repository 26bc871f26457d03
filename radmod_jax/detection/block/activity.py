"""Tells when a band that stands out of a block's usual spectrum holds a signal."""

from dataclasses import replace

import numpy as np

from radmod_jax.detection.block.survey import TESTABLE, Survey
from radmod_jax.detection.boxes import Box, BoxIndex
from radmod_jax.detection.bursts import resolve, sharpened
from radmod_jax.detection.spans import Span, loud_spans
from radmod_jax.detection.structure import has_structure
from radmod_jax.detection.tiles import Tiles


def when_on(block: Survey, band: Box, earlier: BoxIndex) -> list[Box]:
    """The band for the whole block, or its bursts that are not among `earlier`, or nothing if it is noise."""
    iq = block.iq
    if not block.tilings:
        return _if_signal(iq, sharpened(iq, band), None)
    tiles = next((tiles for tiles in block.tilings if tiles.size * band.width >= 2), block.tilings[-1])
    bins = tiles.bins(band)
    weights = np.bincount(bins, minlength=tiles.size).astype(np.float32)
    profile = np.einsum("ij,j->i", tiles.power, weights)
    is_drowned = profile.mean() > 10 * (band.power * tiles.size + band.noise * len(bins))
    if is_drowned and (band.density < 4 * band.noise or not block.calmest(band)):
        return []  # what little the bursts in this band leave in its usual level
    rows = loud_spans(profile, oversampling=2 / (tiles.count * max(len(bins), 2)))
    is_on = np.zeros(len(profile), bool)
    for first, last in rows:
        is_on[first:last] = True
    if is_on.all():
        return _if_signal(iq, band, block.calmest(band))

    spans = [(first * tiles.step, last * tiles.step) for first, last in rows]
    lull = block.calmest(band, spans)
    level = float(np.median(profile[~is_on]))
    if is_on.mean() < 0.5:  # bursts, which are found as such, over whatever is steady
        persists = level > 0.5 * band.power * tiles.size
        return _if_signal(iq, band, lull) if persists and (lull or band.width < 0.1) else []
    is_shallow = np.median(profile[is_on]) < 10 * level
    if is_shallow and lull and has_structure(iq, band.during(*lull)):
        return [band]  # it only fades

    # Bursts that are on most of the time raise the usual floor, so the pauses have to give it.
    quiet = tiles.power[~is_on]
    background = np.minimum(np.median(quiet[:: len(quiet) // 512 + 1], 0), tiles.floor)
    if len(quiet) < 16:  # too few to show its shape
        background = np.maximum(background.clip(max=level / len(bins)), np.median(background[bins]))
    background = np.maximum(background, max(1e-6 * band.density, block.least_noise))
    stretches = [band.during(*span) for span in spans]
    new = [box for box in stretches if not any(_is_part_of(each, box, tiles) for each in earlier.during(box))]
    bursts = [burst for box in new for burst in resolve(iq, tiles.padded(box), background, block.least_snr)]
    return [burst for burst in bursts if not block.is_noise(burst)]


def _if_signal(iq: np.ndarray, band: Box, calm: Span | None) -> list[Box]:
    """The band, unless it is noise. `calm` is a stretch without bursts, on which to test it."""
    touches_zero = band.low < band.width / 2 and band.high > -band.width / 2
    could_be_floor = not band.noise or (touches_zero and band.width < 0.02)
    if band.is_line or (band.area < TESTABLE and not could_be_floor):
        return [band]
    if has_structure(iq, band.during(*calm) if calm else band):
        return [band]
    is_plain_to_see = band.width < 0.25 and not touches_zero and band.density > 10 * band.noise
    return [replace(band, is_featureless=True)] if is_plain_to_see else []


def _is_part_of(burst: Box, stretch: Box, tiles: Tiles) -> bool:
    """Whether a steady band is on only because a burst that has been found reaches into it."""
    coincide = burst.shared_time(stretch) + 2 * tiles.step > 0.8 * max(burst.duration, stretch.duration)
    return coincide and (burst.shared_band(stretch) > 0 or stretch.power < 0.01 * burst.power)
