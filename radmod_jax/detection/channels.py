"""Tests of whether two bands come from one transmitter."""

from dataclasses import replace

import numpy as np
from scipy import fft

from radmod_jax.detection.boxes import Box, Samples
from radmod_jax.detection.spectra import power_of

_MOST_READ = 2**18
_FEWEST_TURNS = 4
_FARTHEST_SIDEBAND = 0.25
_SHORTEST_CARRIER = 1024


class Channels:
    """Splits a stretch into bands. Tests on the same stretch share its transform."""

    def __init__(self, samples: Samples) -> None:
        self._samples = samples
        self._stretch, self._bins = (0, 0), np.zeros(0, np.complex64)

    def are_sidebands(self, carrier: Box, lower: Box, upper: Box) -> bool:
        """The phases of two sidebands add up to twice their carrier's."""
        offset = (upper.centre - lower.centre) / 2
        centres = [carrier.centre - offset, carrier.centre, carrier.centre + offset]
        below, middle, above = self._split(upper, centres, upper.width)
        product = below * above * np.exp(-2j * np.angle(middle))
        return bool(abs(product.sum()) > max(0.3, 3 / np.sqrt(len(product))) * np.abs(product).sum())

    def sideband_reach(self, carrier: Box) -> float:
        """How far from a steady carrier the spectrum mirrors itself, as in AM and FM. 0 if it does not."""
        least = _least_sidebands(self._split(carrier, [carrier.centre], 1.5 * carrier.width)[0], carrier)
        length = self._stretch[1]
        if least is None or length < _SHORTEST_CARRIER:
            return 0.0
        iq = self._split(carrier, [carrier.centre], 2 * _FARTHEST_SIDEBAND)[0]
        middle, own = round(_FARTHEST_SIDEBAND * length), max(2, int(0.6 * carrier.width * length))
        alone = fft.ifft(fft.fft(iq) * (np.abs(np.arange(len(iq)) - middle) <= own))
        bins = fft.fft(iq * np.exp(-1j * np.angle(alone)))
        mirrored = (bins[:middle] * np.roll(bins[::-1], 1)[:middle]).real / power_of(bins[:1])
        mirrored[:own] = 0
        for low in own << np.arange((middle // own).bit_length()):
            octave = mirrored[low : 2 * low]  # its products are positive in AM, and negative in FM
            octave *= np.sign(octave.sum()) * (octave.sum() ** 2 > 20 * (octave**2).sum())
        running = 2 * np.cumsum(mirrored)
        return float(np.argmax(running > 0.9 * running[-1]) / length) if running[-1] > least else 0.0

    def take_turns(self, one: Box, other: Box) -> bool:
        """Whether each is on while the other is off, time after time, as the tones of FSK are."""
        if one.shared_time(other) <= 0:
            return False
        shared = replace(one, start=max(one.start, other.start), stop=min(one.stop, other.stop))
        # A tone's line says nothing of how fast it is keyed, but the spacing of the tones bounds that.
        spacing, widest = abs(one.centre - other.centre), max(one.width, other.width)
        for width in {min(spacing, 2 * widest), min(spacing, 32 * widest)}:
            powers = power_of(self._split(shared, [one.centre, other.centre], width))
            if powers.shape[1] < 8 or not powers.std(-1).all():
                continue
            first, second = (power / power.mean() for power in powers)
            lead: np.ndarray = first - second
            turns = np.count_nonzero(np.diff(lead[np.abs(lead) > 1] > 0))
            if turns < _FEWEST_TURNS:
                continue
            together = np.mean(first * second)
            sigmas = np.corrcoef(first, second)[0, 1] * np.sqrt(min(len(first), 8 * int(turns)))
            if together < 0.3 or (together < 0.9 and sigmas < -5):
                return True
        return False

    def _split(self, during: Box, centres: list[float], width: float) -> np.ndarray:
        """`[len(centres), time]`: equally wide bands, each shifted to zero, at their own Nyquist rate."""
        length = fft.prev_fast_len(min(during.duration, _MOST_READ))
        start = during.start + (during.duration - length) // 2
        if self._stretch != (start, length):
            self._stretch = start, length
            self._bins = fft.fft(self._samples[start : start + length] - np.complex64(during.dc))
        reach = max(1, round(width * length / 2))
        # Rounding each offset from the middle keeps a mirrored pair mirrored.
        middle = float(np.mean(centres))
        places = round(middle * length) + np.round((np.array(centres) - middle) * length).astype(int)
        bins = self._bins.take(places[:, None] + np.arange(-reach, reach + 1), mode="wrap")
        return fft.ifft(bins.astype(complex), fft.next_fast_len(bins.shape[1]))


def _least_sidebands(iq: np.ndarray, box: Box) -> float | None:
    """The share of power that sidebands must have to count, if `iq` is a steady line or a few of them."""
    envelope, lines = power_of(iq), np.sort(power_of(fft.fft(iq)))
    if envelope.std() >= 0.75 * envelope.mean():
        return None
    if box.is_line or lines[-3:].sum() > 0.7 * lines.sum():
        return 0.003
    return 0.03 if lines[-12:].sum() > 0.4 * lines.sum() else None
