"""From stored numbers to complex samples: number types, scale, and the analytic form of a real signal."""

import functools
import math

import numpy as np

HILBERT_REACH = 2047
"""The samples to each side that the analytic form of one sample depends on."""

_ORDINARY_PEAKS = (1e-7, 1e7)  # their fourth powers, summed over a long record, fit float32
COMPOUND_FIELDS = [("real", "imag"), ("re", "im"), ("r", "i"), ("i", "q")]


def compound_fields(dtype: np.dtype) -> tuple[str, str] | None:
    """The names of the real and imaginary fields, if `dtype` is a complex number in two parts."""
    names = {name.lower(): name for name in dtype.names or () if dtype[name].kind in "iuf"}
    return next(((names[re], names[im]) for re, im in COMPOUND_FIELDS if set(names) == {re, im}), None)


def is_complex(dtype: np.dtype) -> bool:
    return dtype.kind == "c" or compound_fields(dtype) is not None


def decode(stored: np.ndarray, pair_axis: int | None = None) -> np.ndarray:
    """Floating-point samples at their stored precision. `pair_axis` holds I and Q.

    Integers of up to 32 bits are fixed-point: their full range becomes [-1, 1).
    """
    if fields := compound_fields(stored.dtype):
        return decode(np.stack([stored[field] for field in fields], -1), -1)
    values = stored.astype(np.result_type(stored.dtype, np.float32), copy=False)
    if stored.dtype.kind in "iu" and stored.itemsize <= 4:
        values *= 2.0 ** (1 - 8 * stored.itemsize)
        if stored.dtype.kind == "u":
            values -= 1
    if pair_axis is None:
        return values
    pairs = np.ascontiguousarray(np.moveaxis(values, pair_axis, -1))
    return pairs.view(np.result_type(pairs.dtype, np.complex64))[..., 0]


def peak(samples: np.ndarray) -> float:
    """The largest real or imaginary part in magnitude, which is not finite if any sample is not."""
    parts = _parts(samples)
    return float(np.maximum(parts.max(initial=0), -parts.min(initial=0)))


def exponent_for(peak: float) -> int:
    """The power of two that brings an extreme `peak` near 1, and 0 for an ordinary one."""
    return 0 if _ORDINARY_PEAKS[0] <= peak <= _ORDINARY_PEAKS[1] else -math.frexp(peak)[1]


def scaled(samples: np.ndarray, exponent: int) -> np.ndarray:
    """`samples · 2**exponent`, exactly."""
    return np.ldexp(_parts(samples), exponent).view(samples.dtype) if exponent else samples


def analytic(real: np.ndarray) -> np.ndarray:
    """The analytic form of `real`, taken as zero outside its extent.

    A filter of finite reach, unlike one FFT of the whole, gives the same samples however a file is sliced.
    """
    size = 1 << (len(real) + 2 * HILBERT_REACH).bit_length()
    quadrature = np.fft.irfft(np.fft.rfft(real, size) * np.fft.rfft(_hilbert_taps(), size))
    return real + 1j * quadrature[HILBERT_REACH : HILBERT_REACH + len(real)]


@functools.cache
def _hilbert_taps() -> np.ndarray:
    lags = np.arange(-HILBERT_REACH, HILBERT_REACH + 1)
    ideal = np.divide(2, np.pi * lags, out=np.zeros(len(lags)), where=lags % 2 == 1)
    return ideal * np.kaiser(len(lags), 8.0)


def _parts(samples: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(samples).view(samples.real.dtype)
