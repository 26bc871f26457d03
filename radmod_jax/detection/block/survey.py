"""What is measured once for a whole block, and how a box is judged against it."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from radmod_jax.detection.boxes import Box
from radmod_jax.detection.offset import dc_offset, quantisation_noise
from radmod_jax.detection.spans import Span, gaps_between
from radmod_jax.detection.spectra import without_dc
from radmod_jax.detection.structure import has_structure
from radmod_jax.detection.tiles import tilings

TESTABLE = 600  # time-bandwidth product from which a clear signal can be told from noise
_SURELY_TESTABLE = 20_000  # and from which any can, OFDM included
STRONG = 30.0  # in-band SNR at which skirts show
_LEAST_EVIDENCE = 40  # nats for a box against noise


class Survey:
    """A block's samples without the receiver's offset, its spectrograms, and the bright patches in each."""

    def __init__(self, iq: np.ndarray, least_snr: float) -> None:
        self.least_snr = least_snr
        self.dc = dc_offset(iq)
        self.iq = without_dc(iq, self.dc) if self.dc else iq
        self.least_noise = max(quantisation_noise(iq), 1e-36)
        self.tilings = tilings(self.iq, self.least_noise)
        self.patches = [tiles.patches(least_snr) for tiles in self.tilings]

    def is_clear(self, box: Box) -> bool:
        """Whether it passes the threshold, and lasts too long to be chance."""
        snr = box.density / max(box.noise, self.least_noise)
        return snr >= self.least_snr and box.area * min(snr, snr**2 / 4) > _LEAST_EVIDENCE

    def is_noise(self, burst: Box) -> bool:
        """Whether it is only a rise in the noise, or the drift of the receiver's offset."""
        is_at_zero = burst.width < 0.05 and abs(burst.centre) < max(burst.width / 2, 0.002)
        most = (
            STRONG**2 * max(burst.noise, self._floor_at_zero) if burst.width < 0.01 else STRONG * burst.noise
        )
        wanders = is_at_zero and self._floor_at_zero > 0 and burst.density < most
        # Interference and gain control move the whole band, by a little.
        swing = 2 if self.tilings[0].floor_variance < 1.5 else 16
        is_swell = burst.width > 0.3 and burst.density < swing * burst.noise
        is_suspect = burst.area >= _SURELY_TESTABLE or wanders or is_swell
        return is_suspect and not has_structure(self.iq, burst)

    def calmest(self, band: Box, also_busy: Sequence[Span] = ()) -> Span | None:
        """The longest stretch in which nothing flares up in the band, if it is long enough to test."""
        busy = [
            (patch.start - tiles.step, patch.stop + tiles.step)
            for tiles, patches in zip(self.tilings, self.patches, strict=True)
            for patch in patches
            if patch.shared_band(band) > 0 and patch.power > 0.01 * band.power
        ]
        gaps = gaps_between([*busy, *also_busy], len(self.iq))
        start, stop = max(gaps, key=lambda gap: gap[1] - gap[0], default=(0, 0))
        return (start, stop) if (stop - start) * band.width >= 2 * TESTABLE else None

    def floor_for(self, patch: Box) -> np.ndarray:
        """The finest floor that the bursts in the patch's band are too few to have raised."""
        lows, highs, durations = self._coarse_patches
        near = (lows < patch.high) & (highs > patch.low)
        busy, bursts = durations[near].sum(), near.sum()
        sure = [
            tiles
            for tiles in self.tilings[1:]
            if tiles.averages > 16 and busy + bursts * tiles.step < len(self.iq) / 2
        ]
        return (sure[-1] if sure else self.tilings[0]).floor

    @cached_property
    def _coarse_patches(self) -> np.ndarray:
        return np.reshape([(patch.low, patch.high, patch.duration) for patch in self.patches[0]], (-1, 3)).T

    @cached_property
    def _floor_at_zero(self) -> float:
        """The noise about zero frequency if it rises there, or else 0."""
        floor = self.tilings[-1].floor
        level = float(floor[len(floor) // 2])
        return level if level > 4 * np.median(floor) else 0
