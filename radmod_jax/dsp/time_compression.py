"""Shortens a long swept pulse without changing its frequency law. Works on NumPy and on JAX arrays."""

from typing import Any

SNIPPET = 64  # samples that a compressed pulse keeps from each of its parts
_PARTS = 16  # of the signal, each with its own spectrum
_BANDS = 32  # in a spectrum
_PART_SNIPPETS = 8  # whose spectra are averaged
_LEAST_SWEEP = 0.3  # the share by which distant parts' spectra must be less alike than neighbours' are


def sweeps(iq: Any, length: Any) -> Any:
    """Whether one signal's spectrum moves slowly through its band, as a chirp's does and data's does not."""
    xp = iq.__array_namespace__()
    spectra = xp.abs(xp.fft.fft(_snippets(iq, length, _PARTS * _PART_SNIPPETS, _BANDS))) ** 2
    parts = spectra.reshape(_PARTS, _PART_SNIPPETS, _BANDS).sum(1)
    parts = parts / (xp.sqrt((parts**2).sum(-1, keepdims=True)) + 1e-30)
    near, far = ((parts[gap:] * parts[:-gap]).sum(-1).mean() for gap in (1, _PARTS // 3))
    return near - far > _LEAST_SWEEP * near


def compress_time(iq: Any, length: Any, samples: int) -> Any:
    """`samples` of one signal: evenly spaced snippets, each turned to carry on the last one's phase."""
    xp = iq.__array_namespace__()
    snippets = _snippets(iq, length, samples // SNIPPET, SNIPPET + 1)
    jumps = xp.angle(snippets[:-1, -1] * snippets[1:, 0].conj())
    turns = xp.exp(1j * xp.concatenate([xp.zeros(1), xp.cumsum(jumps)]))
    return (snippets[:, :-1] * turns[:, None]).reshape(-1).astype(iq.dtype)


def _snippets(iq: Any, length: Any, count: int, size: int) -> Any:
    xp = iq.__array_namespace__()
    starts = (xp.linspace(0, 1, count) * (length - size)).astype(xp.int32)
    return iq[starts[:, None] + xp.arange(size)]
