"""Decides whether a wide band is a signal, or only the noise floor of the narrow ones on it."""

from dataclasses import replace

from radmod_jax.detection.boxes import Box, Samples, hull
from radmod_jax.detection.channels import Channels
from radmod_jax.detection.spans import Span
from radmod_jax.detection.structure import has_structure


def resolve_overlaps(samples: Samples, bands: list[Box], calm: Span | None = None) -> list[Box]:
    """Where narrow bands stand on a wide one, it is either their signal or their noise floor.

    Args:
      calm: a stretch without bursts, on which to tell the two apart.
    """
    for wide in sorted(bands, key=lambda band: band.width):
        inside = [band for band in bands if band.width < wide.width and wide.low < band.centre < wide.high]
        if not inside or wide not in bands:
            continue
        # A carrier may outweigh its sidebands by any amount, but other bands that do only have skirts.
        main = max(inside, key=lambda band: band.power)
        is_carrier = main.width < wide.width / 5 and main.is_line
        if wide.power < 0.2 * sum(band.power for band in inside if not (band is main and is_carrier)):
            bands = [band for band in bands if band is not wide]
            continue
        notched = replace(
            wide.during(*calm) if calm else wide, neighbours=tuple((band.low, band.high) for band in inside)
        )
        if not (
            has_structure(samples, notched)
            or _is_carrier_of(samples, wide, inside)
            or _is_a_tone(samples, wide, bands)
        ):
            bands = [band for band in bands if band is not wide]
            continue
        own = [band for band in inside if band.is_line or band.density < 10 * wide.density]
        whole = replace(hull([wide, *own]), noise=wide.noise)
        bands = [whole, *(band for band in bands if band is not wide and band not in own)]
    return bands


def _is_a_tone(samples: Samples, wide: Box, bands: list[Box]) -> bool:
    """Whether it takes turns with the strongest band beside it, as a tone of FSK does and a floor cannot."""
    beside = [band for band in bands if band.shared_band(wide) < 0 and band.power > 0.2 * wide.power]
    return bool(beside) and Channels(samples).take_turns(wide, max(beside, key=lambda band: band.power))


def _is_carrier_of(samples: Samples, wide: Box, inside: list[Box]) -> bool:
    """Whether a line is in the middle of a band that mirrors itself about it, as a modulated carrier does."""
    carrier = max(inside, key=lambda band: band.power)
    if abs(carrier.centre - wide.centre) > 0.1 * wide.width or carrier.width > wide.width / 5:
        return False
    reach = wide.width / 2
    upper = replace(wide, low=carrier.high + carrier.width, high=carrier.centre + reach)
    lower = replace(wide, low=carrier.centre - reach, high=carrier.low - carrier.width)
    return Channels(samples).are_sidebands(carrier, lower, upper)
