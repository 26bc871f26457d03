"""Joins simultaneous bands that belong to one signal, and drops a strong signal's by-products."""

from dataclasses import replace

import numpy as np

from radmod_jax.detection.boxes import Box, BoxIndex, Samples, hull
from radmod_jax.detection.channels import Channels
from radmod_jax.detection.spectra import DYNAMIC_RANGE

_FARTHEST = 40  # widths from one tone of a signal to the next
_SPURIOUS = 1e-3  # an image or a harmonic is at least this much weaker than its source
_FEWEST_TEETH = 6
_MOST_SIDEBANDS = 16
_MOST_CARRIERS = 8


def associate(samples: Samples, boxes: list[Box], timed: bool = True) -> list[Box]:
    """The tones of FSK, a carrier with its sidebands, and the teeth of a comb each become one box.

    Args:
      timed: whether each box has its own start and stop, rather than those of the stretch it was seen in.
    """
    if len(boxes) < 2:
        return boxes
    channels = Channels(samples)
    index, taken, signals = BoxIndex(boxes), set(), []
    for main in sorted(boxes, key=lambda box: -box.density):
        if id(main) in taken:
            continue
        company = [box for box in index.during(main, _slack(main)) if id(box) not in taken]
        signal, family = main, [main]
        for find in (_comb, _with_other_tones, _with_sidebands) if len(company) > 1 else ():
            if len(family := find(channels, main, company)) > 1:
                beside = max(box.power for box in family if box is not main)
                faint = 0.02 * (min(beside, main.power) if main.is_line else main.power)
                signal = hull([box for box in family if box.power > faint])
                break
        for box in company:
            if box not in family and (whole := _wrapped(signal, box)):
                signal = whole
                family.append(box)
        taken |= {
            id(box)
            for box in company
            if box in family or is_by_product(box, signal, len(samples) if timed else 0)
        }
        signals.append(signal)
    return signals


def with_faint_sidebands(samples: Samples, boxes: list[Box]) -> list[Box]:
    """Widens each strong carrier to its sidebands, which sound may leave too faint or too ragged to find."""
    channels = Channels(samples)
    for carrier in sorted(boxes, key=lambda box: -box.energy)[:_MOST_CARRIERS]:
        if carrier not in boxes or carrier.width > 0.15 or carrier.density < 10 * carrier.noise:
            continue
        reach = channels.sideband_reach(carrier)
        if reach > 0.7 * carrier.width:
            inside = [
                box
                for box in boxes
                if abs(box.centre - carrier.centre) < 1.3 * reach
                and box.shared_time(carrier) > 0.8 * box.duration
            ]
            power = sum(box.energy for box in inside) / carrier.duration
            low, high = carrier.centre - reach, carrier.centre + reach
            whole = replace(carrier, low=low, high=high, power=power, is_line=False)
            boxes = [whole, *(box for box in boxes if box not in inside)]
    return boxes


def _coincide(one: Box, other: Box, share: float = 0.8) -> bool:
    return one.shared_time(other) >= share * max(one.duration, other.duration)


def _wrapped(one: Box, other: Box) -> Box | None:
    """Their hull, if they meet across the edge of the band."""
    bottom, top = sorted((one, other), key=lambda box: box.low)
    gap = bottom.low + 1 - top.high
    if (
        bottom.shared_band(top) >= 0
        or gap > 0.1 * min(top.width, bottom.width) + 0.02 * max(top.width, bottom.width) + 0.002
    ):
        return None
    if not (_coincide(bottom, top, 0.4) and 0.1 < bottom.density / top.density < 10):
        return None
    return hull([top, replace(bottom, low=bottom.low + 1, high=bottom.high + 1)])


def _comb(channels: Channels, main: Box, company: list[Box]) -> list[Box]:
    """A waveform that repeats is a row of evenly spaced lines."""
    teeth = [box for box in company if box.is_line and _coincide(box, main)]
    centres = sorted(box.centre for box in teeth if box.power > 0.01 * main.power)
    if len(centres) < _FEWEST_TEETH or not main.is_line:
        return [main]
    gaps = np.diff(centres)
    return teeth if np.mean(np.abs(gaps - np.median(gaps)) < 0.15 * np.median(gaps)) > 0.6 else [main]


def _with_sidebands(channels: Channels, main: Box, company: list[Box]) -> list[Box]:
    """`main` and the pairs that mirror each other about it."""
    weaker = [box for box in company if box is not main and box.shared_time(main) > 0.8 * box.duration]
    weaker = sorted(weaker, key=lambda box: -box.power)[:_MOST_SIDEBANDS]
    family = [main]
    for upper in (
        box for box in weaker if box.centre > main.centre and box.shared_band(main) < box.width / 2
    ):
        for lower in (box for box in weaker if box.centre < main.centre and _coincide(box, upper, 0.5)):
            asymmetry = abs(upper.centre + lower.centre - 2 * main.centre)
            if asymmetry > max(upper.width, main.width / 4) or not 0.3 < upper.power / lower.power < 3.3:
                continue
            is_lobe = upper.density < main.density / 8 and upper.centre - main.centre < 8 * main.width
            if (
                channels.are_sidebands(main, lower, upper)
                if main.is_line
                else is_lobe and _coincide(upper, main)
            ):
                family += [lower, upper]
    return family


def _with_other_tones(channels: Channels, main: Box, company: list[Box]) -> list[Box]:
    """`main` and the bands that take turns with it."""
    family = [main]
    for box in sorted(company, key=lambda box: abs(box.centre - main.centre)):
        nearest = min(family, key=lambda member: abs(member.centre - box.centre))
        if (
            box is not main
            and box.shared_time(hull(family)) > 0.5 * min(box.duration, main.duration)
            and box.power > 0.05 * main.power
            and 0.2 < box.width / main.width < 5
            and (box.is_line or -box.shared_band(nearest) < _FARTHEST * box.width)
            and box.shared_band(nearest) < 0.5 * min(box.width, nearest.width)
            and channels.take_turns(nearest, box)
        ):
            family.append(box)
    return family


def _slack(box: Box) -> float:
    """How long a transmitter's ramps and a receiver's filters may ring."""
    return 0.05 * box.duration + 128


def is_by_product(box: Box, source: Box, length: int) -> bool:
    """Splatter, an image or a harmonic: much weaker, and there only while its source is."""
    slack = _slack(source) + 2 / box.width
    if box.start < source.start - slack or box.stop > source.stop + slack:
        return False
    energy = box.energy / source.energy
    if box.density < DYNAMIC_RANGE * source.power and box.shared_time(source) > 0:
        return True
    if box.shared_band(source) > -0.1 * source.width:
        return energy < 0.05 and box.density < source.density / (5 if energy > 0.02 else 1)
    if energy < 0.01 and box.density < 2 * box.noise and _coincide(box, source):
        return True  # ripple on its far skirts
    at_edge = min(box.stop - source.start, source.stop - box.start) < slack
    is_image = abs(box.centre + source.centre) < 0.25 * source.width and _coincide(box, source)
    # Two signals that both last the whole recording do not coincide for a reason.
    keyed_together = _coincide(box, source, 0.7) and source.duration < 0.95 * length
    is_splatter = keyed_together and -box.shared_band(source) < 3 * source.width
    return energy < _SPURIOUS * (10 if is_image or at_edge or is_splatter else keyed_together)
