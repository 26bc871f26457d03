"""Learns clean templates from noisy pulses: those that look alike are aligned, averaged and denoised."""

from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage

from radmod_jax.classifiers.few_shot.features.template_matching import shifts, tones

STORED_CELLS = 2**17  # over all templates, which bounds the cost of a prediction
ALIKE = (0.65, 0.9)  # a pulse's weight in a template rises from 0 to 1 over these squared correlations
SAME_MEMBERS = 0.9  # the cosine between two templates' weights above which one is dropped


class Alignment(NamedTuple):
    """The pulses of one class, each shifted and rotated onto each other one."""

    members: np.ndarray  # their indices among all signals
    pulses: np.ndarray  # complex64[target, pulse, cells]
    likeness: np.ndarray  # float32[target, pulse], the squared correlation that they would have without noise
    noise: np.ndarray  # float32[pulse], the share of the energy


def denoise(pulses: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """A Wiener filter in time and frequency, at two resolutions. `noise` is each pulse's noise energy."""
    cells = pulses.shape[1]
    clean = np.zeros_like(pulses)
    for rows in (6, 16):
        distance = (np.arange(cells) + 0.5) / cells * rows - np.arange(2 * rows + 1)[:, None] / 2
        windows = np.exp(-0.5 * (distance / 0.4) ** 2).astype(np.float32)
        windows /= np.linalg.norm(windows, axis=0)
        spectra = fft.fft(pulses[:, None] * windows)
        floor = noise[:, None, None] * (windows**2).mean(1, keepdims=True)
        level = ndimage.gaussian_filter(
            np.abs(spectra) ** 2, (0.7, rows / 4), mode=("nearest", "wrap"), axes=(1, 2)
        )
        clean += (fft.ifft(spectra * np.maximum(1 - 1.3 * floor / (level + 1e-20), 0.01)) * windows).sum(1)
    return _unit(clean)


def align(pulses: np.ndarray, noise: np.ndarray, members: np.ndarray) -> Alignment:
    pulses, noise = pulses[members], noise[members]
    count, cells = pulses.shape
    clean = denoise(pulses, noise)
    reach = 8 * shifts(cells)[-1]
    carriers = tones(np.arange(-reach, reach + 1) / 8, cells)
    correlations = (clean * clean[:, None].conj()).reshape(-1, cells) @ carriers.T
    best = np.abs(correlations).argmax(1)
    peaks = correlations[np.arange(count**2), best].reshape(count, count)
    rotations = carriers[best.reshape(count, count)] * np.exp(-1j * np.angle(peaks))[..., None]
    purity = 1 - 0.35 * noise  # denoising leaves about that share of the noise
    return Alignment(members, pulses * rotations, np.abs(peaks) ** 2 / np.outer(purity, purity), noise)


def repeats(alignments: list[Alignment]) -> bool:
    """Whether the pulses of any class resemble one another, as random data never do."""
    return any(np.median(np.sort(alignment.likeness)[:, -2]) > 0.25 for alignment in alignments)


def fit_templates(alignments: list[Alignment], usable: np.ndarray) -> dict[str, np.ndarray]:
    """What `template_scores` stores, learned from the signals where `usable` holds and from no others."""
    most = max(STORED_CELLS // (len(alignments) * alignments[0].pulses.shape[2]), 4)
    by_class = [_class_templates(alignment, usable[alignment.members], most) for alignment in alignments]
    templates = np.concatenate(by_class)
    owners = np.repeat(np.eye(len(by_class)), [len(own) for own in by_class], axis=0)
    return {"real": templates.real, "imag": templates.imag, "owners": owners}


def _class_templates(alignment: Alignment, usable: np.ndarray, most: int) -> np.ndarray:
    pairs = np.ix_(usable, usable)
    pulses, noise = alignment.pulses[pairs], alignment.noise[usable]
    weights = _weights(alignment.likeness[pairs])
    for _ in range(2):
        # Each pulse is compared again with the sum of the others, which is cleaner than the target alone.
        sums = (weights[:, None] @ pulses)[:, 0]
        overlap = (pulses.conj() @ sums[..., None])[..., 0]
        energy = np.linalg.norm(sums, axis=1, keepdims=True) ** 2 - 2 * weights * overlap.real + weights**2
        energy -= (weights**2 @ noise)[:, None] - weights**2 * noise
        likeness = np.abs(overlap - weights) ** 2 / np.maximum(energy, 1e-3) / (1 - noise)
        weights = np.where(weights.sum(1, keepdims=True) - weights > 1.5, _weights(likeness), weights)
    directions = _unit(weights)
    kept: list[int] = []
    for target in np.argsort(-weights.sum(1), kind="stable"):
        if len(kept) < most and (directions[kept] @ directions[target] < SAME_MEMBERS).all():
            kept.append(target)
    return denoise((weights[kept, None] @ pulses[kept])[:, 0], weights[kept] ** 2 @ noise)


def _weights(likeness: np.ndarray) -> np.ndarray:
    return np.maximum(np.interp(likeness, ALIKE, (0, 1)), np.eye(len(likeness))).astype(np.float32)


def _unit(rows: np.ndarray) -> np.ndarray:
    return rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-20)
