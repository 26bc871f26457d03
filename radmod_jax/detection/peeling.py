"""Finds the signals of one block, strongest first. What each explains joins the floor for the weaker ones."""

import itertools
from dataclasses import replace

import numpy as np
from scipy import ndimage

from radmod_jax.detection import cfar
from radmod_jax.detection.association import is_artefact, with_partners
from radmod_jax.detection.boxes import Box, hull
from radmod_jax.detection.extent import centred_spectrum, finest_needed, grown, is_significant, with_time
from radmod_jax.detection.floor import add_spurs, set_floors
from radmod_jax.detection.gathering import gathered
from radmod_jax.detection.receiver import Faults, inspected
from radmod_jax.detection.settings import THRESHOLDS
from radmod_jax.detection.spectrograms import POOL, Spectrogram, spectrograms
from radmod_jax.detection.structure import has_sharp_edges, has_structure, is_too_brief

EVERYWHERE = (-0.5, 0.5)
_SPUR_WIDTH = 0.001
_NARROWEST_HUMP = 0.01


def signals_in(samples: np.ndarray, band: tuple[float, float] = EVERYWHERE) -> tuple[list[Box], Faults]:
    """A signal that starts in `band` stays in it. Those outside are found too, since they leak into it."""
    iq, faults = inspected(samples)
    if not faults.power:
        return [], faults
    maps = spectrograms(iq)
    set_floors(iq, maps, faults)
    faults = faults.given_noise(float(np.median(maps[1].floor[0])))

    def explains(source: Box, box: Box) -> bool:
        return is_artefact(iq, box, source, faults.clipped_share(source) > 0.01)

    bare = replace(maps[1], floor=maps[1].floor.copy())
    found, has_spurs = list[Box](), False
    for first, tile, level in itertools.islice(cfar.seeds(maps, len(iq)), THRESHOLDS.most_signals):
        within = band if band[0] <= tile.centre <= band[1] else EVERYWHERE
        box = grown(maps, replace(tile, dc=faults.dc * faults.scale), within, first)
        # Spurs are sought only now, since the comb of a stronger keyed signal would have passed for them.
        may_be_spur = box.width < _SPUR_WIDTH and box.duration > len(iq) / 4 and len(box.spans) <= 3
        if may_be_spur and not has_spurs and add_spurs(maps, level, faults.power * bool(len(faults.clipped))):
            has_spurs = True
            box = with_time(maps, box, (box.start + box.stop) // 2)
        if faults.is_rectified(box):
            for each in maps:
                _peel(each, box, 0.0, level)
        elif is_significant(box):
            box = with_partners(iq, maps, box, within, faults.clipped_share(box) > 0.01)
            if within != EVERYWHERE and _is_cut(box, within):  # perhaps it only reaches in from outside
                box = with_partners(iq, maps, grown(maps, box, EVERYWHERE, maps[1]), EVERYWHERE, False)
            box = replace(box, stop=min(box.stop, len(iq)), spans=np.minimum(box.spans, len(iq)))
            if not (any(explains(source, box) for source in found) or _is_hump(iq, maps, box, faults)):
                found = _with([each for each in found if not explains(box, each)], box)
            for each in maps:
                _peel(each, box, faults.clipped_share(box), level)
        else:  # the floor is a little too low there
            box = box if box.shared_band(tile) > 0 else tile
            bins = first.bins(min(box.low, tile.low), max(box.high, tile.high))
            rows = first.rows_in(min(box.start, tile.start), max(box.stop, tile.stop))
            first.floor[rows, bins] = np.maximum(first.floor[rows, bins], level)
    found = gathered(iq, found, bool(len(faults.clipped)))
    overload = max((box.power for box in found if faults.clipped_share(box) > 0.01), default=0)
    found = [replace(box, is_overshadowed=bool(box.power < THRESHOLDS.artefact * overload)) for box in found]
    return [_measured(box, bare, faults.scale**2) for box in found], faults


def _is_cut(box: Box, band: tuple[float, float]) -> bool:
    """By one edge of the band alone. The two ends of a real signal's spectrum cut nothing."""
    reach = max(0.1 * box.width, 1 / 512)
    return (box.low < band[0] + reach) != (box.high > band[1] - reach) and band != (0, 0.5)


def _measured(box: Box, bare: Spectrogram, scale: float) -> Box:
    """Against the noise alone, without the margin over stronger signals, and at the recording's scale."""
    noise = min(
        float(bare.floor[bare.rows_in(box.start, box.stop), bare.bins(box.low, box.high)].mean()), box.noise
    )
    return replace(
        box,
        power=float(box.power) * scale,
        noise=noise * scale,
        low=float(box.low),
        high=float(box.high),
        dc=complex(box.dc),
    )


def _is_hump(iq: np.ndarray, maps: list[Spectrogram], box: Box, faults: Faults) -> bool:
    """Whether it is the receiver's own: the wander about its DC offset, or noise that its filters shaped."""
    if (
        box.duration < min(600, len(iq) / 64)
        and abs(box.centre) < 0.01
        and (box.start < 16 or box.stop > len(iq) - 16)
    ):
        return True  # the DC offset's step at the block's edge
    is_steady = box.duration > 0.9 * len(iq) and len(box.spans) <= 3
    if box.is_line or (box.width < _NARROWEST_HUMP and not box.low < 0 < box.high):
        return is_steady and box.low < 0 < box.high
    if box.width > 0.5 and box.shortest_span < 100 and box.density < 10 * box.noise:
        return True  # clicks
    # The floor is least sure across much of the band, and while the gain fights an overload.
    is_unsure = box.width > 0.6 or (box.area > 1000 and box.width > 0.3) or len(faults.clipped)
    if not is_steady and not (is_unsure and box.density < 2 * box.noise):
        return False
    frequencies, excess, _ = centred_spectrum(finest_needed(maps, box), box, EVERYWHERE)
    inside = excess[np.abs(frequencies - box.centre) < box.width]
    if box.width < _NARROWEST_HUMP and excess[np.abs(frequencies) < 3e-4].sum() > 0.35 * inside.sum():
        return True  # 1/f noise
    is_channel = (
        box.width < 0.3
        and box.low * box.high > 0
        and has_sharp_edges(ndimage.uniform_filter1d(inside, len(inside) // 16 | 1))
    )
    return not (is_channel or (is_too_brief(box) and box.density > 10 * box.noise) or has_structure(iq, box))


def _with(found: list[Box], box: Box) -> list[Box]:
    """Signals that overlap in both time and frequency are one, unless one only crosses the other."""

    def is_part(other: Box) -> bool:
        shared = max(box.shared_time(other), 0) * max(box.shared_band(other), 0)
        smaller, larger = sorted((box, other), key=lambda each: each.area)
        # A step of the receiver's gain changes a signal's power, but neither its band nor its SNR.
        snrs = sorted(each.density / each.noise for each in (box, other))
        is_stepped = not 1 / 3 < box.power / other.power < 3 and snrs[1] < 1.5 * snrs[0]
        if (
            is_stepped
            and box.shared_time(other) > -4096
            and box.shared_band(other) > 0.8 * max(box.width, other.width)
        ):
            return True
        return shared > 0.5 * smaller.area and larger.energy > 0.3 * smaller.energy

    parts = [other for other in found if is_part(other)]
    return (
        [*(other for other in found if not is_part(other)), hull([*parts, box])] if parts else [*found, box]
    )


def _peel(spectrogram: Spectrogram, box: Box, clipped: float, density: float) -> None:
    """Raises the floor under a signal, under its skirts, and everywhere while it clips the converter."""
    size, step = spectrogram.size, POOL * spectrogram.hop
    rows = spectrogram.rows_in(box.start - spectrogram.hop, box.stop + spectrogram.hop)
    core = spectrogram.bins(box.low - 1 / size, box.high + 1 / size)
    frequencies, excess, _ = centred_spectrum(spectrogram, box, EVERYWHERE)
    distance = np.maximum(np.abs(frequencies - box.centre), len(core) / size / 2)
    # A skirt falls at least as the square of the distance, as that of a square pulse does.
    weighted = np.maximum(ndimage.uniform_filter1d(excess, max(len(core) // 4, 3)), 0) * distance**2
    weighted[distance <= len(core) / size / 2] = np.inf
    below, above = (
        np.minimum.accumulate(side) for side in (weighted[size // 2 - 1 :: -1], weighted[size // 2 :])
    )
    both = np.minimum(below, above)  # and it is symmetric, so a neighbour on one side does not hide it
    skirt = THRESHOLDS.valley * np.concatenate([both[::-1], both]) / distance**2
    own = max(float(excess[np.isinf(skirt)].sum()), 1e-30)
    gate = spectrogram.rows[rows, core].sum(1) / own
    # Each edge of a span clicks, as a step does.
    edges = np.bincount(
        np.clip(box.spans.ravel() // step - rows.start, 0, len(gate) - 1), minlength=len(gate)
    )
    click = 4 * box.power / ((2 * np.pi * distance) ** 2 * step)
    shapes = np.stack([np.where(np.isinf(skirt), 0, skirt), click, np.full(size, 0.3 * density)])
    added = np.stack(
        [np.minimum(gate, 64), ndimage.maximum_filter1d(edges, 3), np.full(len(gate), clipped)], 1
    ) @ np.roll(shapes, round((frequencies[0] + 0.5) * size), 1)
    spectrogram.floor[rows] += added.astype(np.float32)
    spectrogram.floor[rows, core] += THRESHOLDS.valley * min(
        max(density, box.power / box.width), box.power * size
    )
