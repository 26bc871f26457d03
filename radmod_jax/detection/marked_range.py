"""Finds the one signal in a range that the user marked."""

from dataclasses import replace

import numpy as np

from radmod_jax.detection.boxes import Box, Samples, Stretch, hull
from radmod_jax.detection.peeling import EVERYWHERE
from radmod_jax.detection.receiver import dc_offset
from radmod_jax.detection.scanner import BLOCK, Scanner
from radmod_jax.detection.spectra import power_of, without_dc

_CONTEXT = 2**15  # samples on each side that may show the noise alone


def strongest_signal(samples: Samples, start: int, stop: int, band: tuple[float, float] = EVERYWHERE) -> Box:
    """The strongest signal from `start` to `stop`, without its quiet ends. If none stands out, all of it.

    Args:
      band: where to look, in cycles a sample.
    """
    first, last = max(start - _CONTEXT, 0), min(stop + _CONTEXT, len(samples))
    parts = []
    for boxes in Scanner(Stretch(samples, first, last), lambda _: band).scan():
        for box in (box.shifted(first) for box in boxes):
            spans = np.clip(box.spans, start, stop)
            if len(spans := spans[spans[:, 1] > spans[:, 0]]):
                parts.append(
                    replace(box, start=int(spans[0, 0]), stop=int(spans[-1, 1]), spans=spans, pulses=())
                )
    iq = samples[start : min(stop, start + BLOCK)]
    dc = dc_offset(samples[first : min(last, first + BLOCK)])
    power = (
        float(power_of(without_dc(iq, dc).astype(complex)).mean())
        if np.ptp(iq.real) or np.ptp(iq.imag)
        else 0.0
    )
    everything = Box(start, stop, *band, power=power * (band[1] - band[0]), dc=dc)
    best = max(parts, key=lambda box: box.power * np.diff(box.spans).sum(), default=everything)
    # The range was drawn around one signal, so its bursts on that band belong together.
    bursts = [box for box in parts if box.emitter == best.emitter and box.shared_band(best) > 0]
    return hull(bursts) if bursts and hull(bursts).duration >= 32 else everything
