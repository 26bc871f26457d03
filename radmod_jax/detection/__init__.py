"""Finds the signals in a recording and cuts them out."""

from radmod_jax.detection.boxes import Box, Samples, Stretch
from radmod_jax.detection.cutting import baseband, cut_out, decimation_for, piece_boxes
from radmod_jax.detection.detection import Detection
from radmod_jax.detection.marked_range import strongest_signal
from radmod_jax.detection.pulse import find_pulses
from radmod_jax.detection.scanner import BLOCK, FEWEST_SAMPLES, Scanner, transmissions

__all__ = [
    "BLOCK", "FEWEST_SAMPLES", "Box", "Detection", "Samples", "Scanner", "Stretch", "baseband",
    "cut_out", "decimation_for", "find_pulses", "piece_boxes", "strongest_signal", "transmissions",
]  # fmt: skip
