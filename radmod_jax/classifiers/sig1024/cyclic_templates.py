"""The second-order moments of each family of modulations, in closed form. Time is in symbols."""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np

Moments = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]
"""Maps times `s, t` to `E x(s) x*(t)` and `E x(s) x(t)`, which are real for every family here."""

_ROLLOFF = 0.45
_SYMBOLS = np.arange(-8, 10)  # all that reach the times asked for
_WEAKEST_LINE = 0.01  # of the strongest line's energy


def _real(s: np.ndarray, t: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Real symbols with raised-cosine pulses. Proper ones have the same covariance."""
    times = np.stack(np.broadcast_arrays(s, t))[..., None] - _SYMBOLS
    pulses = np.sinc(times) * (np.sinc(_ROLLOFF * times + 0.5) + np.sinc(_ROLLOFF * times - 0.5))
    overlap = pulses.prod(0).sum(-1)
    return overlap, overlap


def _fsk(s: np.ndarray, t: np.ndarray, tones: int) -> tuple[np.ndarray, np.ndarray]:
    """Continuous-phase FSK of index ½. Symbols are independent, so each gives one factor."""
    by_s, by_t = (np.clip(time[..., None] - _SYMBOLS, 0, 1) for time in (s, t))
    levels = np.arange(1, tones, 2)
    plain, pseudo = (
        np.cos(np.pi / 2 * elapsed[..., None] * levels).mean(-1).prod(-1)
        for elapsed in (by_s - by_t, by_s + by_t)
    )
    return plain, pseudo


FAMILIES: dict[str, Moments] = {
    "real": _real,
    **{f"{tones}FSK": partial(_fsk, tones=tones) for tones in (2, 4, 8)},
}


class Template(NamedTuple):
    """A family's moments as weights on lag products, scaled so that their sum has unit variance in noise."""

    covariance: np.ndarray  # [timings, lags, samples a symbol]
    lines: np.ndarray  # the squared signal's lines, in half symbol rates from twice the carrier
    profiles: np.ndarray  # [lines, lags], each line's strength in each lag product


@cache
def template(family: str, samples_per_symbol: int, lags: int) -> Template:
    """The weights for one sample; a sum over `n` samples has variance `n`."""
    moments = FAMILIES[family]
    lag = np.arange(lags)[:, None] / samples_per_symbol
    both_signs = np.where(lag > 0, 2, 1)

    middle = np.arange(32) / 16  # FSK's squared phase repeats after two symbols
    lines = np.arange(1 - samples_per_symbol, samples_per_symbol)
    profiles = moments(middle + lag / 2, middle - lag / 2)[1] @ np.cos(np.pi * np.outer(middle, lines)) / 32
    energy = (both_signs * profiles**2).sum(0)
    kept = energy > _WEAKEST_LINE * energy.max()

    timings = 8 if kept.sum() < 8 else 16
    start = np.arange(samples_per_symbol) / samples_per_symbol - np.arange(timings)[:, None, None] / timings
    covariance = moments(start + lag, start)[0]
    covariance[:, 0] -= covariance[:, 0].mean()  # total power says nothing while the noise level is unknown
    variance = (both_signs * covariance**2).mean((0, 2)).sum()
    deviation = np.sqrt(variance + energy[kept].sum())
    return Template(
        covariance=(both_signs * covariance / deviation).astype(np.float32),
        lines=lines[kept],
        profiles=(both_signs * profiles / deviation).T[kept].astype(np.float32),
    )
