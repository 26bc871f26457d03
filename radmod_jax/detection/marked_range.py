"""Finds the one signal in a range that the user marked."""

from dataclasses import replace

import numpy as np

from radmod_jax.detection.association import associate, with_faint_sidebands
from radmod_jax.detection.bands import find_bands
from radmod_jax.detection.boxes import Box, Samples
from radmod_jax.detection.bursts import sharpened, widened
from radmod_jax.detection.cutting import envelope
from radmod_jax.detection.offset import dc_offset, is_dc_spike
from radmod_jax.detection.overlaps import resolve_overlaps
from radmod_jax.detection.spans import gaps_between, loud_spans, without_clicks, without_tails
from radmod_jax.detection.spectra import level_in, mean_spectrum, resized
from radmod_jax.detection.structure import has_structure

_MOST_READ = 2**21
_CANDIDATES = 3
_LEAST_SHARE = 0.05  # of the power
_CONTEXT = 2**16  # samples on each side that may show the noise alone


def strongest_signal(samples: Samples, start: int, stop: int, band: tuple[float, float] | None = None) -> Box:
    """The strongest signal from `start` to `stop`, without its quiet ends. If none stands out, all of it.

    Args:
      band: where to look, in cycles a sample.
    """
    dc = dc_offset(samples[max(start - _CONTEXT, 0) : min(stop + _CONTEXT, start + _MOST_READ)])
    everything = Box(start, stop, *(band or (-0.5, 0.5)), dc=dc)
    spectrum, averages = mean_spectrum(samples, start, stop, dc)
    everything = replace(everything, power=float(level_in(spectrum, everything).mean()) * everything.width)
    if not everything.power:
        return everything
    bands = resolve_overlaps(samples, find_bands(spectrum, averages, everything, least_snr=0.5))
    signals = [box for box in associate(samples, bands, timed=False) if not is_dc_spike(box)]
    signals = with_faint_sidebands(samples, signals)
    parts = [_part_within(box, everything) for box in signals if box.shared_band(everything) > 0]
    loudest = sorted(parts, key=lambda box: -box.power)[:_CANDIDATES]
    candidates = [_trimmed(samples, box) for box in loudest if _is_clear(samples, box, everything)]
    # The range was drawn around its signal, so a brief one is unlikely to be meant.
    best, _ = max(candidates, key=lambda each: each[0].energy * each[1], default=(None, 0))
    taken = tuple((box.low, box.high) for box in signals)
    # A few bumps on a flat spectrum are ripple on a signal that fills the band.
    if best is None or (
        best.power < 0.1 * everything.power and has_structure(samples, replace(everything, neighbours=taken))
    ):
        best, _ = _trimmed(samples, everything)
    others = tuple((box.low, box.high) for box in signals if _is_apart(box, best))
    return sharpened(samples, replace(_with_noise_nearby(samples, best), neighbours=others))


def _is_clear(samples: Samples, box: Box, everything: Box) -> bool:
    """Whether it is more than a receiver's spur, or a ripple in its noise."""
    if box.power > _LEAST_SHARE * everything.power and box.density > box.noise:
        return True
    return box.density > (20 if box.is_line else 2) * box.noise or (
        not box.is_line and has_structure(samples, box)
    )


def _is_apart(box: Box, signal: Box) -> bool:
    """Whether it is a neighbour. A faint band close to the signal may be its own skirt."""
    if box.power > 0.05 * signal.power:
        return box.shared_band(signal) < 0.5 * min(box.width, signal.width)
    return box.shared_band(signal) < -1.5 * signal.width


def _part_within(box: Box, limits: Box) -> Box:
    share = box.shared_band(limits) / box.width
    if share > 0.8 or limits.width == 1:
        return box
    return replace(
        box, low=max(box.low, limits.low), high=min(box.high, limits.high), power=box.power * share
    )


def _trimmed(samples: Samples, box: Box) -> tuple[Box, float]:
    """Without its quiet ends, and for how long it is loud, roughly."""
    if box.duration > _MOST_READ:
        return box, box.duration  # its pieces are spread over it, and the quiet ones count for little
    power, step = envelope(samples, widened(box))
    oversampling = max(1, 1 / (step * box.width))
    spans = loud_spans(power, oversampling=oversampling)
    time_on = 2 * step * power.sum(dtype=float) ** 2 / max(np.sum(power.astype(float) ** 2), 1e-300)
    if spans == [(0, len(power))]:
        return box, time_on
    first, last = max(gaps_between(spans, len(power)), key=lambda gap: gap[1] - gap[0])
    loud = np.mean([power[start:stop].mean() for start, stop in spans])
    if loud < 10 * power[first:last].mean() and has_structure(samples, box.during(first * step, last * step)):
        return box, time_on  # it only fades
    spans = without_clicks(power, without_tails(power, spans, oversampling))
    trimmed = box.during(spans[0][0] * step, spans[-1][1] * step)
    trimmed = replace(trimmed, power=box.energy / trimmed.duration) if trimmed.duration >= 32 else box
    return trimmed, time_on


def _with_noise_nearby(samples: Samples, box: Box) -> Box:
    """The level before or after a signal is surer than that beside it, which may be a skirt."""
    reach = int(min(max(box.duration // 4, 64 / box.width), _CONTEXT))
    sides = [(box.start - 2 * reach, box.start - reach), (box.stop + reach, box.stop + 2 * reach)]
    spectra = [
        mean_spectrum(samples, *side, box.dc)[0] for side in sides if side[0] >= 0 and side[1] <= len(samples)
    ]
    level = box.density + box.noise
    noise = min((float(np.median(level_in(resized(spectrum, 512), box))) for spectrum in spectra), default=0)
    return replace(box, noise=noise, power=(level - noise) * box.width) if 0 < noise < 0.6 * level else box
