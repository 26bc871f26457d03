"""Tells whether a signal lies outside the band that a model looks at."""

import numpy as np


def outside_band(iq: np.ndarray, lengths: np.ndarray, band: tuple[float, float]) -> np.ndarray:
    """`bool[batch]`: where much of a signal is outside `band`, beyond what noise could explain.

    `iq` is `[batch, samples]` and zero past `lengths`. Noise alone passes all but a few times in a million.
    """
    from scipy import fft, ndimage

    samples = iq.shape[-1]
    frequency = fft.fftfreq(samples)
    inside = (frequency - band[0]) % 1 <= band[1] - band[0]
    if inside.all() or not inside.any():
        return np.zeros(len(iq), bool)
    spectrum = np.abs(fft.fft(iq)) ** 2
    spectrum /= spectrum.mean(-1, keepdims=True)

    # A narrow signal: some eighth of the spectrum, outside, stands well above the band.
    eighths = ndimage.uniform_filter1d(spectrum * ~inside, max(1, samples // 8), mode="wrap")
    independent_bins = lengths * min(1 / 8, inside.mean())
    stands_out = eighths.max(-1) > spectrum[:, inside].mean(-1) * (1 + 9 / np.sqrt(independent_bins))

    # A wide one looks like noise in its spectrum, but a steady envelope bounds the noise (the M2M4 estimate).
    envelope = np.abs(iq) ** 2
    kurtosis = (envelope**2).sum(-1) * lengths / envelope.sum(-1) ** 2
    most_noise = 1 - np.sqrt(np.maximum(0, 2 - kurtosis - 8 / np.sqrt(lengths)))
    spills = (spectrum[:, ~inside].mean(-1) - most_noise) * (1 - inside.mean()) > 0.2
    return stands_out | spills
