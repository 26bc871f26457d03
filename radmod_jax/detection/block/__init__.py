"""Finds the signals in one block of samples.

A burst is brighter than its frequency usually is, whatever the colour of the noise. A signal that is on for
most of the block is itself what is usual, so it has to stand out of the spectrum and differ from noise.
"""

from dataclasses import replace

import numpy as np

from radmod_jax.detection.block.activity import when_on
from radmod_jax.detection.block.patches import unclaimed_bursts
from radmod_jax.detection.block.steady_bands import steady_bands
from radmod_jax.detection.block.survey import Survey
from radmod_jax.detection.boxes import Box, BoxIndex


def signals_in(iq: np.ndarray, least_snr: float) -> list[Box]:
    """Boxes that may still overlap, or be parts of one signal. `least_snr` is a ratio of powers."""
    if not iq.any():
        return []
    block = Survey(iq, least_snr)
    found: list[Box] = []
    for band in sorted(steady_bands(block), key=lambda band: -band.power):
        found += when_on(block, band, BoxIndex(found))
    found += unclaimed_bursts(block, found)
    return [replace(box, dc=block.dc) for box in found if block.is_clear(box)]
