"""Grows a seed into a box, by measuring its band over its time and its time over its band, in turns."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from radmod_jax.detection.boxes import Box
from radmod_jax.detection.settings import THRESHOLDS
from radmod_jax.detection.spans import likeliest_spans, pooled
from radmod_jax.detection.spectrograms import BINS_A_CELL, Spectrogram

_TURNS = 16
_OCCUPIED = 0.99  # of the power lies in the band


def grown(maps: list[Spectrogram], seed: Box, within: tuple[float, float], first: Spectrogram) -> Box:
    """`first` is the spectrogram that the seed came from. The band stays `within` those limits."""
    if first is maps[-1]:  # its long tile may span several brief signals, so start from the strongest
        start, stop = maps[1].span(seed.start, seed.stop)
        level, floor = (
            pooled(each, 8) for each in maps[1].envelope(start, stop, maps[1].bins(seed.low, seed.high))
        )
        if len(level) and level.max() > 4 * max(np.median(level), floor[level.argmax()]):
            start = (start + 8 * int(level.argmax())) * maps[1].hop
            seed, first = replace(seed, start=start, stop=start + 8 * maps[1].hop), maps[1]
    box, last, anchor = seed, seed, (seed.start + seed.stop) // 2
    for turn in range(_TURNS):
        box = with_band(first if turn == 0 else finest_needed(maps, box), box, within)
        box = with_time(maps, box, anchor)
        longer, wider, last = box.duration / last.duration, box.width / last.width, box
        if turn and (max(longer, 1 / longer) < 1.05 or not is_significant(box)):
            break
        if turn > 1 and min(longer, wider) > 1:  # a sweep, which would gain only a little at each turn
            start, stop = max(box.start - box.duration // 2, 0), box.stop + box.duration // 2
            box = replace(box, start=start, stop=stop) if turn < _TURNS - 1 else box
    return box


def is_significant(box: Box) -> bool:
    """Whether the box as a whole stands out as its seed did."""
    is_raised = box.density > THRESHOLDS.least_excess * box.noise
    return bool(is_raised and box.evidence > -np.log(THRESHOLDS.false_alarms) / 2)


def finest_needed(maps: list[Spectrogram], box: Box, bins: int = 10) -> Spectrogram:
    """The shortest frames that give the band so many bins, or else the longest that fit in the signal."""
    longest = 8 * box.shortest_span if len(box.spans) > 3 else 2 * box.duration
    fitting = [maps[0], *(each for each in maps[1:] if each.size <= longest)]
    return next((each for each in fitting if each.size * box.width >= bins), fitting[-1])


def centred_spectrum(
    spectrogram: Spectrogram, box: Box, within: tuple[float, float]
) -> tuple[np.ndarray, ...]:
    """The frequencies around the box, the excess at each, and the deviation of that excess in noise alone."""
    size = spectrogram.size
    bins = round((box.centre + 0.5) * size) + np.arange(-size // 2, size // 2)
    frequencies = bins / size - 0.5
    excess, floor = (each[bins % size] for each in spectrogram.spectrum(box.start, box.stop))
    # What lies under a stronger signal is not known, unless that is a mere line across this one.
    if len(masked := np.flatnonzero((excess < -0.8 * floor) & (floor > 4 * floor[::16].min()))):
        sides = np.minimum(excess.take(masked - 6, mode="wrap"), excess.take(masked + 6, mode="wrap"))
        excess[masked] = np.maximum(sides, 0)
    if within[1] - within[0] < 1:
        excess[(frequencies < within[0] - 1 / size) | (frequencies > within[1])] = 0
    return frequencies, excess, floor / np.sqrt(max(box.duration / spectrogram.hop, 1))


def with_band(spectrogram: Spectrogram, box: Box, within: tuple[float, float]) -> Box:
    frequencies, excess, deviation = centred_spectrum(spectrogram, box, within)
    size, reach = spectrogram.size, max(round(box.width * spectrogram.size / 2), 1)
    first, last = bump_around(excess, deviation, max(size // 2 - reach, 0), size // 2 + reach + 1)
    if excess[first:last].sum() < 3 * deviation[first] * np.sqrt(BINS_A_CELL * (last - first)) and box.power:
        return box  # a stronger signal masks it in these long frames
    first, last = _with_sidelobes(excess, deviation, first, last)
    shares = np.concatenate([[0], np.cumsum(np.maximum(excess[first:last], 1e-30), dtype=float)])
    edges = np.interp(
        np.array([1 - _OCCUPIED, 1 + _OCCUPIED]) / 2 * shares[-1], shares, np.arange(len(shares))
    )
    low, high = (frequencies[first] + (edges - 0.5) / size).tolist()
    return replace(box, low=low, high=high, is_line=(high - low) * size < 4.5)


def _with_sidelobes(excess: np.ndarray, deviation: np.ndarray, first: int, last: int) -> tuple[int, int]:
    """Square pulses have lobes half as wide as the main one, on both sides. Neighbours seldom do."""
    lobe = round(0.57 * (last - first))  # from null to null, since the main lobe was measured above its foot
    if lobe < 4:
        return first, last
    smoothing = max(lobe // 3, 1)
    smooth = ndimage.uniform_filter1d(excess, smoothing)
    top, middle = smooth[first:last].max(), (first + last) // 2
    for count in (1, 2):
        reach = round((count + 1.15) * lobe)
        if middle < reach or middle + reach >= len(excess):
            break
        sides = np.stack([smooth[middle - reach : middle + 1][::-1], smooth[middle : middle + reach + 1]])
        peaks, nulls = sides[:, count * lobe : -lobe // 4].max(1), sides[:, -lobe // 2 :].min(1)
        least = max(THRESHOLDS.skirt * top, 3 * deviation[middle] / np.sqrt(smoothing / BINS_A_CELL))
        inner = sides[:, count * lobe - lobe // 3 : count * lobe + lobe // 4].min(1)
        if not (
            peaks.min() > least
            and peaks.max() < 0.15 * top
            and (np.maximum(inner, nulls) < 0.6 * peaks).all()
        ):
            break
        first, last = (middle + sign * round((count + 0.8) * lobe) for sign in (-1, 1))
    return first, last


def bump_around(excess: np.ndarray, deviation: np.ndarray, first: int, last: int) -> tuple[int, int]:
    """The bins of the bump that is highest between those. Its smoothing grows with its width."""
    for _ in range(8):
        width = last - first
        contrast = max(excess[first:last].mean(), 1e-30) / deviation[first:last].min()
        smoothing = int(np.clip(BINS_A_CELL * (8 / max(contrast, 1e-3)) ** 2, width / 8, width / 1.5)) | 1
        smooth = ndimage.uniform_filter1d(excess, smoothing, mode="constant")
        peak = first + int(smooth[first:last].argmax())
        noise = 2 * deviation / np.sqrt(max(smoothing / BINS_A_CELL, 1))
        least = np.clip(noise, THRESHOLDS.skirt * smooth[peak], 0.4 * abs(smooth[peak]))
        first = peak + 1 - _reach(smooth[peak::-1], least[peak::-1])
        last = peak + _reach(smooth[peak:], least[peak:])
        if last - first <= 1.1 * width:
            break
    return first, last


def _reach(level: np.ndarray, least: np.ndarray) -> int:
    """The bins from a peak until the level sinks under `least`, or to the bottom of a valley."""
    level = level[: max(int(np.argmax(np.append(level < least, True))), 1)]
    beyond = np.flatnonzero(level > THRESHOLDS.valley * np.minimum.accumulate(level))
    return max(int(level[: beyond[0] + 1].argmin()), 1) if len(beyond) else len(level)


def with_time(maps: list[Spectrogram], box: Box, anchor: int) -> Box:
    """The transmission that is on the air at `anchor`, with its power and each span of it."""
    own = next((each for each in maps if each.size * box.width >= 2), maps[-1])
    pause = max(THRESHOLDS.longest_pause * THRESHOLDS.pulse_area / box.width / 2, box.longest_pause)
    margin, length = 4 * pause, own.count * own.hop
    while True:
        first, last = box.start - margin, box.stop + margin
        found = _timed(own, box, first, last, anchor)
        if (first <= 0 or found.start > first + pause) and (last >= length or found.stop < last - pause):
            break
        margin *= 4
    # Shorter frames show sharper edges and keying, unless their wider bins hold much else.
    for each in maps[: maps.index(own)]:
        level, floor = each.envelope(*each.span(found.start, found.stop), each.bins(box.low, box.high))
        mean, pauses = float((level - floor).mean()), np.mean(level - floor < 0.05 * (level - floor).mean())
        if 3 * floor.min() < mean < (32 if pauses > 0.15 else 2) * found.power * found.duty:
            sharper = _timed(each, found, found.start - own.size, found.stop + own.size, None)
            if sharper.duration > found.duration - 4 * own.size:  # else a stronger signal masks part of it
                energy = found.power * np.diff(found.spans).sum()  # which wider bins would measure loosely
                found = replace(
                    sharper, power=float(energy / np.diff(sharper.spans).sum()), noise=found.noise
                )
                break
    if found.duty > 0.85:  # dips of a noise-like envelope, not keying
        found = replace(found, spans=np.array([[found.start, found.stop]]))
    # Pulses fill a band of their own, however much a steady carrier towers over it.
    if len(found.spans) <= 3:
        return found
    half = max(min(1.2 / found.shortest_span, 1), box.width) / 2
    return replace(found, low=box.centre - half, high=box.centre + half, is_line=False)


def _timed(spectrogram: Spectrogram, box: Box, start: float, stop: float, anchor: int | None) -> Box:
    """With its spans between those times: all, or those of the transmission at `anchor`."""
    # A sweep ends at the edge of its band, where a frame spreads it over the next bin.
    spread = (box.width * spectrogram.size > 6) * 0.75 / spectrogram.size
    bins, hop = spectrogram.bins(box.low - spread, box.high + spread), spectrogram.hop
    first, last = spectrogram.span(start, stop)
    level, floor = spectrogram.envelope(first, last, bins)
    inside = slice(*(frame - first for frame in spectrogram.span(box.start, box.stop)))
    spans, loud = _on_spans(level, floor, inside, max(len(bins) / BINS_A_CELL, 1))
    excess = level - floor
    if anchor is not None:
        spans = _transmission(spans, excess, anchor / hop - first, box.width * hop, box.longest_pause / hop)
    spans = spans if len(spans) else np.array([[inside.start, inside.stop]])
    sums = np.cumsum(np.pad([excess / floor, 1 / floor], ((0, 0), (1, 0))), 1, dtype=float)
    ratio, weight = (sums[:, spans[:, 1]] - sums[:, spans[:, 0]]).sum(1).tolist()
    power = max(ratio / weight, 1e-3 * float(floor.min()))
    noise = float(np.diff(spans).sum()) / weight * spectrogram.size / len(bins)
    times = np.maximum(np.round((first + _sharpened(spans, excess / loud)) * hop), 0).astype(int)
    return replace(box, start=int(times[0, 0]), stop=int(times[-1, 1]), power=power, noise=noise, spans=times)


def _on_spans(level: np.ndarray, floor: np.ndarray, inside: slice, cells: float) -> tuple[np.ndarray, float]:
    """The frames in which a signal like that `inside` is on, and its level there."""
    weights = 1 / floor[inside]
    excess = (level[inside] - floor[inside]) * weights
    mean = max(float(excess.mean()), 0.1)
    # The level weighted by itself, less the noise's part, is not diluted by pauses.
    loud = max(mean, (float((excess**2).mean()) - 1 / cells) / mean / (1 + 1 / cells)) / float(weights.mean())
    pool = int(np.clip(1 / (mean**2 * cells), 1, max(len(excess) // 8, 1))) if mean < 1 else 1
    quiet = np.maximum(pooled(floor, pool), loud / THRESHOLDS.on_off)
    gain = loud / quiet
    level = pooled(level, pool)
    scores = pool * cells * (level / quiet * gain / (1 + gain) - np.log1p(gain))
    # A raised floor only bounds a stronger signal's leakage, so staying under it is no sign of a pause.
    scores[(scores < 0) & (quiet > 2 * quiet.min()) & (level > loud / 4)] = 0
    return pool * likeliest_spans(scores - 1e-3), loud


def _transmission(
    spans: np.ndarray, excess: np.ndarray, anchor: float, area: float, pause: float
) -> np.ndarray:
    """The spans of the transmission at `anchor`, which may hold a `pause`. `area` is that of a frame."""
    if len(spans) < 2:
        return spans
    lengths, gaps = spans[:, 1] - spans[:, 0], spans[1:, 0] - spans[:-1, 1]
    joined = gaps < np.clip(
        0.05 * np.maximum(lengths[1:], lengths[:-1]), 4 / area, 32 / area
    )  # a few weak symbols
    joined |= gaps < pause
    is_pulse = lengths * area < THRESHOLDS.pulse_area
    if lengths[is_pulse].sum() > 0.05 * lengths.sum():  # more than a few clicks among packets
        shortest = np.sort(lengths[is_pulse])[is_pulse.sum() // 4]
        is_pulse |= lengths < min(is_pulse.sum(), 6) * shortest  # a few symbols in a row
        keyed, longest = (
            is_pulse[1:] | is_pulse[:-1],
            min(THRESHOLDS.longest_pause, is_pulse.sum() ** 2) * shortest,
        )
        if (
            is_pulse.sum() > 4 and lengths[is_pulse].sum() > lengths.sum() / 2
        ):  # sparse pulses keep their own pace
            longest = max(longest, 3 * np.median(gaps[keyed]))
        joined |= keyed & (gaps < longest)
    # Syllables swell and fade, where a packet holds its level.
    running = np.concatenate([[0], np.cumsum(excess, dtype=float)])
    thirds = np.diff(running[np.linspace(spans[:, 0], spans[:, 1], 4).astype(int)], axis=0)
    swells = (thirds.max(0) > 0.45 * thirds.sum(0)) & (lengths * area > THRESHOLDS.pulse_area / 2)
    joined |= swells[1:] & swells[:-1] & (gaps < 4 * np.maximum(lengths[1:], lengths[:-1]))
    groups = np.concatenate([[0], np.cumsum(~joined)])
    nearest = np.maximum(spans[:, 0] - anchor, anchor - spans[:, 1]).argmin()
    return spans[groups == groups[nearest]]


def _sharpened(spans: np.ndarray, share: np.ndarray) -> np.ndarray:
    """A window blurs an edge, but keeps the energy beside it. `share` is the level over the signal's."""
    starts, stops = spans.T
    unfilled = [
        2 - np.clip(share[np.clip([end, end + step], 0, len(share) - 1)], 0, 1).sum(0)
        for end, step in ((starts, 1), (stops - 1, -1))
    ]
    is_long = stops - starts >= 5
    return np.stack([starts + is_long * unfilled[0], stops - is_long * unfilled[1]], 1)
