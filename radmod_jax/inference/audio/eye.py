"""Opens the eye of keyed levels, which is what an FM demodulator makes of FSK.

Filters that nobody recorded lie between the demodulator and the file. So the clock is sought in the whitened
spectrum, where they do not matter, and a linear equaliser undoes them before the levels are counted.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, ndimage

from radmod_jax.detection.spans import runs_of
from radmod_jax.detection.spectra import power_of

_FEWEST_SYMBOLS, _MOST_SYMBOLS = 80, 2400
_LEAST_LINE = 9.0  # over its surroundings. Noise often passes it, and then shows no eye
_STRONG_LINE = 20.0
_MOST_CLOCKS = 8
_LEAST_MARGIN = 0.04
_WIDE = 0.8  # an opening that ends the search
_IDLE, _STEADY = 7.0, 3.0  # ratios of power: the least from data to a bare carrier, and the most within data
_BLOCK = 40  # symbols
_LEAST_NEWS = 0.3  # of a block's power that its past does not predict. Manchester code has a half
_TIMING_SYMBOLS = 400  # that the clock's phase is averaged over
_TAPS = 11  # half a symbol apart
_DROOPS = (3, 12, 48, 200)  # time constants of AC coupling, in symbols
_BASELINE = 41  # symbols, over which the carrier's drift and the rest of the droop are followed


class Eye(NamedTuple):
    levels: int  # 0 if only the clock shows
    rate: float  # symbols a sample
    opening: float  # 1 if each symbol lies on a level, and 0 if they lie anywhere
    symbols: int
    subcarrier: float = 0.0  # cycles a sample, if the levels are audio tones about it

    @property
    def margin(self) -> float:
        """How much wider it is than an equaliser can make that of so many samples of noise."""
        return self.opening - 0.12 - 5 / self.symbols**0.5

    @property
    def is_clear(self) -> bool:
        """Whether it is beyond what anything but data shows."""
        return self.opening > _WIDE and self.symbols >= 300

    @property
    def confidence(self) -> float:
        """A half for an eye that is barely open. The odds double with each 0.1 of margin."""
        return 1 / (1 + 2 ** (-max(self.margin, 0) / 0.1))


def open_eye(audio: np.ndarray, on: np.ndarray, likely: Sequence[float] = ()) -> Eye | None:
    """The clearest eye in the samples that are `on`, if any is open. `likely` rates are tried too."""
    centred = _centred(audio, on)
    limit = 3.5 * centred[on].std()  # a weak signal's clicks
    if not limit:
        return None
    size = 2 * fft.next_fast_len(len(audio) // 2 + 32, real=True)
    spectrum = fft.rfft((centred.clip(-limit, limit) / limit).astype(np.float32), size)
    power = power_of(spectrum).astype(float)
    level = ndimage.uniform_filter1d(power, 33)
    white = (spectrum / np.sqrt(level + 1e-6 * level.mean())).astype(np.complex64)
    clocks = _clocks(white)
    eyes: list[Eye] = []
    tried: list[float] = []
    for rate in [*clocks, *(each for each in likely if _FEWEST_SYMBOLS < each * size < 0.8 * size)]:
        is_new = all(abs(rate / other - 1) * size * rate > 1 for other in tried)
        if is_new and (len(tried) < _MOST_CLOCKS or rate in likely) and _is_baseband(power, rate * size):
            tried.append(rate)
            eye = _eye_at(_taps(spectrum, white, rate, on), rate)
            eyes += [eye] if eye and eye.margin > _LEAST_MARGIN else []
            if eyes and eyes[-1].opening > _WIDE:
                break
    # Sharp edges keep the eye open at multiples of the rate too.
    clear = [eye for eye in eyes if eye.opening > 0.8 * max(each.opening for each in eyes)]
    slowest = [eye for eye in clear if eye.rate < 1.1 * min(each.rate for each in clear)]
    if slowest:
        return max(slowest, key=lambda eye: eye.margin)
    plain = [
        rate for rate in tried if clocks.get(rate, 0) > 2 * _STRONG_LINE and _is_flat(power, rate * size)
    ]
    return Eye(0, max(plain, key=clocks.__getitem__), 0, 1) if plain else None


def subcarrier_eye(audio: np.ndarray, on: np.ndarray) -> Eye | None:
    """The eye of two audio tones that take turns, as in AFSK, after a second demodulator."""
    size = fft.next_fast_len(len(audio), real=True)
    spectrum = fft.rfft(_centred(audio, on), size)
    spectrum[: size // 250] = 0  # the thump of a squelch
    low, high = np.searchsorted(total := power_of(spectrum).cumsum(), total[-1] * np.array([0.1, 0.8]))
    if not low or high > 4 * low:
        return None
    bins = np.zeros(fft.next_fast_len(4 * high), complex)
    kept = spectrum[low // 3 : high + 2 * low // 3]
    bins[: len(kept)] = kept
    tones, step = fft.ifft(bins), size / len(bins)
    places = np.arange(int(len(audio) / step) - 1)
    turns = np.angle(tones[1:] * tones[:-1].conj())[places]
    inside = on[(places * step).astype(int)]
    eye = open_eye(turns, inside) if inside.any() and _never_fades(abs(tones[places][inside])) else None
    subcarrier = float(low + high) / 2 / size
    if not eye or eye.levels != 2 or eye.rate / step > 1.4 * subcarrier:  # a symbol needs most of a cycle
        return None
    return eye._replace(rate=eye.rate / step, subcarrier=subcarrier)


def _never_fades(envelope: np.ndarray) -> bool:
    """Two tones may differ in level, but only PSK and crowds of signals pass through zero."""
    level = ndimage.uniform_filter1d(envelope, 200)
    least, low = np.quantile(envelope[level >= 0.5 * np.quantile(level, 0.95)], [0.03, 0.3])
    return bool(least > 0.4 * low)


def _centred(audio: np.ndarray, on: np.ndarray) -> np.ndarray:
    """Each burst about its own level, with silence between."""
    centred = np.zeros_like(audio)
    for start, stop in runs_of(on):
        centred[start:stop] = audio[start:stop] - audio[start:stop].mean()
    return centred


def _edge_wave(white: np.ndarray, middle: int, reach: int) -> np.ndarray:
    """The square of a band about half the symbol rate. It turns at that rate, less twice `middle`."""
    reach = min(reach, len(white) - middle)
    bins = np.zeros(fft.next_fast_len(8 * reach), np.complex64)
    bins[:reach], bins[-reach:] = white[middle : middle + reach], white[middle - reach : middle]
    return fft.ifft(bins) ** 2


def _clocks(white: np.ndarray) -> dict[float, float]:
    """Each half octave's likeliest rate, with its contrast: the strong from the slowest up, then the weak."""
    lines, size = [], 2 * (len(white) - 1)
    for middle in (0.34 * size / 2 ** np.arange(0, np.log2(0.68 * size / _FEWEST_SYMBOLS), 0.5)).astype(int):
        power = power_of(fft.fft(_edge_wave(white, middle, round(0.36 * middle)))).astype(float)
        offsets = np.arange(-round(0.36 * middle), round(0.42 * middle))
        near = power[offsets] + 1e-30
        contrast = near / np.exp(ndimage.uniform_filter1d(np.log(near), 129) + np.euler_gamma)
        lines.append((contrast.max(), (2 * middle + offsets[contrast.argmax()]) / size))
    lines.sort(key=lambda line: (-min(line[0], _STRONG_LINE), line[1]))
    return {float(rate): contrast for contrast, rate in lines if contrast > _LEAST_LINE}


def _is_baseband(power: np.ndarray, clock: float) -> bool:
    """Whether the spectrum reaches towards zero, and falls at half the `clock` bin.

    A modem on an audio carrier also has two levels, at twice its carrier, but lies evenly about that.
    """
    lowest, below, above = _densities(power, clock, (0.02, 0.25), (0.3, 0.46), (0.54, 0.7))
    return below > 1.7 * above and lowest > 0.15 * below


def _is_flat(power: np.ndarray, clock: float) -> bool:
    """Whether the spectrum holds up all the way to zero, as no sideband receiver's does."""
    lowest, low, below = _densities(power, clock, (0.01, 0.06), (0.06, 0.25), (0.3, 0.46))
    return min(lowest, low) > 0.7 * below


def _densities(power: np.ndarray, clock: float, *bands: tuple[float, float]) -> list[float]:
    return [float(power[int(low * clock) : int(high * clock)].sum() / (high - low)) for low, high in bands]


def _taps(spectrum: np.ndarray, white: np.ndarray, rate: float, on: np.ndarray) -> np.ndarray:
    """The equaliser's `[2, symbols, inputs]`, at the symbols and between them: samples, then leaky sums."""
    size = 2 * (len(spectrum) - 1)
    middle = round(rate * size / 2)
    wave = _edge_wave(white, middle, round(0.35 * middle))
    time = np.arange(len(wave)) / len(wave)
    wave = wave * np.exp(-2j * np.pi * (rate * size - 2 * middle) * time)
    for _ in range(2):
        wave = ndimage.uniform_filter1d(wave, round(_TIMING_SYMBOLS * len(wave) / (rate * size)))
    count = rate * size * time + np.unwrap(np.angle(wave)) / (2 * np.pi)
    halves = np.interp(np.arange(2, 2 * count[-1] - 2) / 2, count, time)

    kept = spectrum[: 2 * middle]
    kept = kept * np.clip((0.9 - np.arange(len(kept)) / (2 * middle)) / 0.4, 0, 1).astype(np.float32)
    fine = fft.irfft(kept, fft.next_fast_len(16 * middle, real=True))
    samples = np.interp(halves * len(fine), np.arange(len(fine)), fine)
    from scipy.signal import lfilter  # whose import would slow every start by a fifth

    sums = [lfilter([0.5 / span], [1, 0.5 / span - 1], samples) for span in _DROOPS]
    centres = np.arange(_TAPS + 1, len(samples) - _TAPS, 2)
    places = (halves[centres] * size).astype(int)
    centres = centres[(places < len(on)) & on[np.minimum(places, len(on) - 1)]]
    centres = centres[_keyed(samples[centres + 2] - samples[centres - 2])]
    centres = centres[max(len(centres) - _MOST_SYMBOLS, 0) * 2 // 3 :][:_MOST_SYMBOLS]
    both = np.stack([centres, centres + 1])[..., None]
    near = samples[both + np.arange(_TAPS) - _TAPS // 2]
    return np.concatenate([near, *(each[both] for each in sums)], -1)


def _keyed(steps: np.ndarray) -> np.ndarray:
    """Where steps over two symbols show data, not a bare carrier or a preamble. Nowhere if unsteady."""
    if len(steps) < _FEWEST_SYMBOLS:
        return np.zeros(len(steps), bool)
    power = ndimage.uniform_filter1d(steps**2, _BASELINE)
    is_keyed = power >= np.quantile(power, 0.97) / _IDLE
    soft, loud = np.quantile(power[is_keyed], [0.25, 0.75])
    return is_keyed & (loud < _STEADY * soft)


def _starts() -> np.ndarray:
    """`[inputs, guesses]`: each timing, with each undoing of de-emphasis and of AC coupling."""
    places = np.arange(_TAPS) - _TAPS // 2
    droops = [np.zeros(len(_DROOPS)), *np.eye(len(_DROOPS)), *4 * np.eye(len(_DROOPS))]
    return np.transpose([
        [*(np.sinc(places - timing) - lag * np.sinc(places - timing + 2)), *droop * (1 - lag)]
        for timing in (-1, -0.5, 0, 0.5)
        for lag in (-0.3, 0, 0.3, 0.6, 0.85)
        for droop in droops
    ])  # fmt: skip


_STARTS = _starts()


def _eye_at(inputs: np.ndarray, rate: float) -> Eye | None:
    """Two levels, if they fit, or else four. Echoes can make four of two, but not two of four."""
    if inputs.shape[1] < _FEWEST_SYMBOLS:
        return None
    taps, between = inputs - ndimage.uniform_filter1d(inputs, 10 * _BASELINE, axis=1)
    covariance = taps.T @ taps
    solver = np.linalg.inv(covariance + 1e-5 * covariance[0, 0] * np.eye(len(covariance))) @ taps.T
    few = taps[:: 1 + len(taps) // 500] @ _STARTS
    flattest = start = taps @ _STARTS[:, (abs(few).mean(0) / few.std(0)).argmax()]
    for _ in range(8):  # Shalvi and Weinstein's iteration, towards the least kurtosis
        flattest = flattest / flattest.std()
        flattest = taps @ (solver @ (3 * flattest - flattest.clip(-2, 2) * flattest.clip(-2, 2) ** 2))

    def fitted(levels: int) -> Eye:
        best = Eye(levels, rate, 0.0, len(taps))
        for guess in (start, flattest):
            values, decided, weights = _equalised(taps, solver, guess, levels)
            eye = Eye(levels, rate, *_opening(values, decided))
            if eye.margin > best.margin and _is_data(values, decided, between @ weights, levels):
                best = eye
            if best.opening > _WIDE:
                break
        return best

    two = fitted(2)
    four = fitted(4) if two.opening < _WIDE else two
    return two if two.opening > 0.7 * four.opening and two.margin > 0 else four


def _equalised(
    taps: np.ndarray, solver: np.ndarray, values: np.ndarray, levels: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The symbols, their nearest odd numbers and the weights, after fitting to those decisions in turns."""
    baseline = np.zeros(len(values))
    for _ in range(10):
        scaled = values * (levels / 4 * len(values) / abs(values).sum())
        decided = np.minimum(np.maximum(2 * np.floor(scaled) + 1, 1 - levels), levels - 1)
        weights = solver @ (decided + baseline)
        values = taps @ weights
        baseline = ndimage.uniform_filter1d(values - decided, _BASELINE)
        values -= baseline
    return values * (decided @ decided) / (values @ decided), decided, weights


def _opening(values: np.ndarray, decided: np.ndarray) -> tuple[float, int]:
    """With the count of symbols behind it. Those of a preamble are left out, as any tone has two levels.

    It is taken beside changes of level, since the baseline can put any slow wave on one.
    """
    count = len(values) // _BLOCK * _BLOCK
    values, decided = values[:count].reshape(-1, _BLOCK), decided[:count].reshape(-1, _BLOCK)
    is_news = _unexplained(values[:, 4:], sliding_window_view(values, 4, axis=1)[:, :-1]) > _LEAST_NEWS
    changes, fit = np.diff(decided[is_news]) != 0, -np.cos(np.pi * values[is_news])
    opening = ((fit[:, 1:] + fit[:, :-1]) * changes).sum() / (2 * changes.sum() + 1)
    return float(opening * (is_news.mean() > 0.15)), _BLOCK * max(int(is_news.sum()), 1)


def _is_data(values: np.ndarray, symbols: np.ndarray, between: np.ndarray, levels: int) -> bool:
    """Whether the symbols are no chord, use every level, and come at the signal's own pace."""
    changes, repeats = np.flatnonzero(np.diff(symbols > 0)), np.flatnonzero(~np.diff(symbols > 0))
    if min(len(changes), len(repeats)) < 8:
        return False
    # Too fast a clock sees only long runs: of one level, or of alternating ones if the data is on a carrier.
    is_manchester = abs(ndimage.uniform_filter1d((-1.0) ** repeats, 32)).mean() > 0.6
    counts = np.bincount((symbols.astype(int) + levels) // 2, minlength=levels)
    return bool(
        np.mean(np.diff(changes) == 1) > 0.2
        and np.mean(np.diff(repeats) == 1 + is_manchester) > 0.3
        and counts.min() > 0.2 * counts.mean()
        and _unexplained(values[16:], sliding_window_view(values, 16)[:-1]) > 0.12
        and _unexplained(between[3:-4], sliding_window_view(symbols, 8)) < 0.5  # too slow a one skips symbols
    )


def _unexplained(values: np.ndarray, causes: np.ndarray) -> np.ndarray:
    """The share of the power of `[..., n]` that no linear mix of `[..., n, causes]` accounts for."""
    causes = np.ascontiguousarray(causes)
    shared = causes.mT @ values[..., None]
    weights = np.linalg.solve(causes.mT @ causes + 1e-3 * np.eye(causes.shape[-1]), shared)
    return 1 - (weights * shared).sum((-2, -1)) / ((values**2).sum(-1) + 1e-9)
