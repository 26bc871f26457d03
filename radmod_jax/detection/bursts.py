"""Turns a rough box into exact ones, by cutting it in time and in frequency by turns."""

from dataclasses import replace

import numpy as np
from scipy import fft

from radmod_jax.detection.association import associate, is_by_product
from radmod_jax.detection.bands import find_bands, occupied_band
from radmod_jax.detection.boxes import Box, Samples
from radmod_jax.detection.cutting import WIDEST_FILTERED, envelope
from radmod_jax.detection.overlaps import resolve_overlaps
from radmod_jax.detection.spans import loud_spans, pooled, without_tails
from radmod_jax.detection.spectra import level_in, mean_spectrum, power_of, resized, with_splatter

_LONG = 2**13  # values of an envelope
_FAINTEST = 1e-4  # beside the strongest band of a stretch
_BLURRED_BELOW = 150  # time-bandwidth product under which an averaged spectrum widens a band


def resolve(iq: np.ndarray, rough: Box, background: np.ndarray, least_snr: float) -> list[Box]:
    """The bursts in `rough` that stand out of `background`, the spectrum without them."""
    bursts: list[Box] = []
    for stretch in _spans(iq, rough, background, exact=False):
        earlier = len(bursts)
        for band in sorted(_bands(iq, stretch, background, least_snr), key=lambda band: -band.power):
            if any(is_by_product(band, source, 2 * len(iq)) for source in bursts[earlier:]):
                continue
            for burst in _exact_spans(iq, band, background, is_blurred=band.width < stretch.width / 2):
                if 0.85 < burst.duration / band.duration < 1.15:
                    power = band.power * band.duration / burst.duration
                    bursts.append(replace(band, start=burst.start, stop=burst.stop, power=power))
                else:
                    bursts += _bands(iq, widened(burst), background, least_snr)
    return [sharpened(iq, burst) for burst in bursts]


def _exact_spans(iq: np.ndarray, band: Box, background: np.ndarray, is_blurred: bool) -> list[Box]:
    """Searches ever further around the band's rough span, while the signal reaches the ends."""
    slack = round(8 / band.width + (0.2 * band.duration if is_blurred else 0))
    for _ in range(3):
        start, stop = max(band.start - slack, 0), min(band.stop + slack, len(iq))
        spans = _spans(iq, widened(replace(band, start=start, stop=stop)), background, exact=True)
        spans = [span for span in spans if span.shared_time(band) > 0]
        if not (is_blurred and spans and (spans[0].start == start > 0 or spans[-1].stop == stop < len(iq))):
            break
        slack *= 4
    return spans


def widened(box: Box) -> Box:
    """With room for a filter's corners."""
    margin = 0.15 * box.width
    return replace(box, low=max(box.low - margin, -0.5), high=min(box.high + margin, max(0.5, box.high)))


def _spans(iq: np.ndarray, box: Box, background: np.ndarray, exact: bool) -> list[Box]:
    """The stretches of `box` in which its band is loud."""
    power, step = envelope(iq, box)
    oversampling = max(1, 1 / (step * box.width))
    if not exact and len(power) > _LONG:  # rough edges will do
        power, step, oversampling = pooled(power, 16), 16 * step, oversampling / 16
    quiet = float(level_in(background, box).mean()) * (box.width if box.width <= WIDEST_FILTERED else 1)
    spans = loud_spans(power, quiet, oversampling)
    if exact:
        spans = without_tails(power, spans, oversampling)
    return [box.during(start * step, stop * step) for start, stop in spans if (stop - start) * step >= 4]


def _bands(iq: np.ndarray, box: Box, background: np.ndarray, least_snr: float) -> list[Box]:
    """The bands that are loud during `box`, and reach into its own."""
    spectrum, averages = mean_spectrum(iq, box.start, box.stop, box.dc)
    size = len(spectrum)
    usual = with_splatter(resized(background, size), box.duration)
    noise = float(np.median(level_in(usual, box)))
    # Where the background is strong, so are its swings, which must not pass for a burst.
    levelled = noise + (spectrum - usual) * np.where(spectrum > 8 * usual, 1, np.minimum(1, noise / usual))
    bands = find_bands(np.maximum(levelled, 0), averages, box, least_snr, floor=noise)
    loudest = max((band.power for band in bands), default=0)
    bands = [band for band in bands if band.power > _FAINTEST * loudest]
    # The box may hold only a tone or a skirt of the signal, which then has to be seen whole.
    if any(band.shared_band(box) > 0 for band in bands):
        strongest = max(band.density for band in bands if band.shared_band(box) > 0)
        bands = [band for band in bands if band.shared_band(box) > 0 or band.density > strongest / 10]
        bands = associate(iq, resolve_overlaps(iq, bands), timed=False)
    return [
        replace(band, noise=float(np.median(level_in(resized(background, size), band))))
        for band in bands
        if band.shared_band(box) > 0
    ]


def sharpened(iq: Samples, box: Box) -> Box:
    """A pulse's band from one transform of all of it."""
    if box.area > _BLURRED_BELOW:
        return box
    margin = box.duration // 16
    pulse = iq[max(box.start - margin, 0) : box.stop + margin] - np.complex64(box.dc)
    size = fft.next_fast_len(2 * len(pulse))
    first, last = (int((edge + 0.5) * size) for edge in (box.low, box.high))
    spectrum = power_of(fft.fft(pulse, size).take(np.arange(first, last + 2) - size // 2, mode="wrap"))
    excess = spectrum.astype(float) / box.duration - 2 * box.noise
    if excess.max() <= 0:
        return box
    band = occupied_band(excess, first, size, box.noise, box)
    return replace(box, low=band.low, high=band.high)
