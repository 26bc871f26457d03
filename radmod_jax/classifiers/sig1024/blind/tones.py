"""What tells FSK and OQPSK without a clock: the lines of a signal's powers, and the tones it dwells on."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from radmod_jax.dsp.arithmetic import bin_shares, direction, fast_angle, phasor, power, wrap
from radmod_jax.dsp.resampling import running_sum
from radmod_jax.xla.barriers import stored

_LINES = 10
_CELL = 16  # bins of a padded DFT, which hold at most one line
_REAL_LINE = 0.5  # the least share of a real signal's power in its square's line, even with a strong echo
# In inverses of the bandwidth. The first three are half a symbol of FSK with 2, 4 and 8 tones at index ½.
_SPANS = np.array([0.6, 1.2, 2.2, 5, 12, 40], np.float32)
_COMBS = (
    np.arange(2, 18, dtype=np.float32) * 0.16
)  # teeth a standard deviation; M even tones have sqrt((M² − 1) / 12)


def lines(iq: Array, width: Array) -> tuple[Array, Array, Array]:
    """Whether a centred signal's symbols are real, its carrier if they are, and features of its lines."""
    powers = stored(jnp.stack([iq**2, (direction(iq) ** 2) ** 2]))
    bins = 2 * len(iq)
    spectra = stored(power(jnp.fft.fft(powers, bins)) / len(iq) ** 2)
    is_peak = (spectra >= jnp.roll(spectra, 1, -1)) & (spectra > jnp.roll(spectra, -1, -1))
    cells = stored(spectra * is_peak).reshape(2, -1, _CELL)
    tops, chosen = jax.lax.top_k(cells.max(-1), _LINES)
    within = jnp.take_along_axis(cells, chosen[..., None], 1).argmax(-1)
    frequencies = wrap((chosen * _CELL + within) / bins)
    strengths, places = jnp.sqrt(tops + 1e-9), frequencies / (width * np.array([[1], [2]], np.float32))
    is_real = (strengths[0, 0] > _REAL_LINE) & (jnp.abs(places[0, 0]) < 0.3)
    excess = strengths - strengths[:, -1:]
    described = [
        jnp.log(strengths + 0.01) + 2,
        jnp.sqrt(excess[:, :-1] + 1e-3) * 4 - 1,
        jnp.minimum(jnp.abs(places[:, :2]), 2),
        jnp.minimum(jnp.abs(places[:, :1] + places[:, 1:2]), 2),
        jnp.sqrt((bin_shares(jnp.abs(places), np.linspace(0, 1.2, 9)) * excess).sum(-1) + 1e-3) * 3,
    ]
    return is_real, is_real * frequencies[0, 0] / 2, jnp.concatenate([part.ravel() for part in described])


def dwellings(iq: Array, width: Array) -> Array:
    """Features of a centred signal's frequency, averaged over each of `_SPANS`."""
    steps = stored(iq[1:] * iq[:-1].conj())
    cycles = stored(running_sum(stored(fast_angle(steps.real + 1e-12, steps.imag))) / (2 * np.pi))
    spans = jnp.clip(jnp.round(_SPANS / width), 1, len(iq) // 2).astype(jnp.int32)[:, None]
    starts = np.arange(0, len(iq), 4)
    weights = (starts + spans < len(iq)) * jnp.minimum(power(iq[::4]), 1) + 1e-9
    weights /= weights.sum(-1, keepdims=True)
    frequency = stored((cycles[jnp.minimum(starts + spans, len(iq) - 1)] - cycles[::4]) / (spans * width))
    frequency -= (frequency * weights).sum(-1, keepdims=True)
    spread = jnp.sqrt((frequency**2 * weights).sum(-1) + 1e-6)
    standard = stored(frequency[:3] / spread[:3, None])
    teeth = phasor(standard[:, None] * _COMBS[:, None])
    combs = sum(
        part.sum(-1) ** 2 for part in stored([part * weights[:3, None] for part in (teeth.real, teeth.imag)])
    )
    kurtosis = (standard**4 * weights[:3]).sum(-1)
    return jnp.concatenate(
        [5 * jnp.sqrt(jnp.asarray(combs) + 1e-4).ravel() - 1, jnp.log(spread) + 2, jnp.log(kurtosis + 1) - 1]
    )
