"""Turns the bright patches of a block's spectrograms into bursts, each of them once."""

from radmod_jax.detection.block.survey import STRONG, Survey
from radmod_jax.detection.boxes import Box, BoxIndex
from radmod_jax.detection.bursts import resolve
from radmod_jax.detection.spectra import DYNAMIC_RANGE
from radmod_jax.detection.tiles import Tiles


def unclaimed_bursts(block: Survey, known: list[Box]) -> list[Box]:
    """The bursts that neither `known` nor a coarser or stronger patch accounts for."""
    claims, found, length = BoxIndex(known), [], len(block.iq)
    for tiles, patches in zip(block.tilings, block.patches, strict=True):
        for patch in sorted(patches, key=lambda patch: -patch.energy):
            near = claims.during(patch)
            if any(_explains(claim, patch, tiles) for claim in near) or _add_up_to(near, patch, length):
                continue
            bursts = resolve(block.iq, tiles.padded(patch), block.floor_for(patch), block.least_snr)
            bursts = [box for box in bursts if not _add_up_to(claims.during(box), box, length)]
            found += [box for box in bursts if not block.is_noise(box)]
            is_strong = any(box.density > STRONG * box.noise for box in bursts)
            claims.add([patch, *bursts] if is_strong else bursts)
    return found


def _explains(claim: Box, patch: Box, tiles: Tiles) -> bool:
    """Whether a patch shows no more than a signal that has been found."""
    time = min(claim.shared_time(patch) + 2 * tiles.step, patch.duration) / patch.duration
    band = min(claim.shared_band(patch) + 0.3 * claim.width + 4 / tiles.size, patch.width) / patch.width
    if patch.density < DYNAMIC_RANGE * claim.power:
        return time > 0.7
    if not claim.noise and claim.width < 1:  # a patch itself, which was searched only while it lasts
        return time > 0.95 and band > 0.7 and patch.power < claim.power
    stands_on_it = claim.width > max(0.3, 3 * patch.width) and patch.density > claim.density
    return min(time, band) > 0 and time * band > 0.7 and patch.power < 3 * claim.power and not stands_on_it


def _add_up_to(claims: list[Box], patch: Box, block_length: int) -> bool:
    """Whether the patch is only a blur of bursts that have been found."""
    energy = sum(
        box.power * box.shared_time(patch) * box.shared_band(patch) / box.width
        for box in claims
        if box.noise
        and box.duration < block_length
        and box.shared_band(patch) > 0.5 * min(box.width, patch.width)
    )
    return energy > 0.75 * patch.energy > 0
