"""Demodulates just enough of a signal to draw it: a constellation, an eye, or the rhythm of a prefix."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, ndimage

from radmod_jax.detection.spectra import power_of
from radmod_jax.measurement.clock import clock_at
from radmod_jax.measurement.fsk import frequency_trace
from radmod_jax.measurement.grid import GRIDS, Fit, Grid, fitted
from radmod_jax.measurement.linear import squared_lines
from radmod_jax.measurement.runs import runs_in
from radmod_jax.measurement.spectrum import (
    Spectrum,
    normalised,
    phasors,
    quantiles,
    spectrum_of,
    tone,
    trimmed,
    vertex,
)

_MOST_SYMBOLS, _EYE_TRACES = 3000, 250
_FINE = 8  # samples a symbol, from which the timing is picked
_TAPS = 13  # of the equaliser, at two samples a symbol
_SYMMETRIES = {"QPSK": (4, 8), "8PSK": (8,), "16PSK": (16,), "PSK": (2, 4, 8, 16)}


def constellation(iq: np.ndarray, label: str, rate: float, roll_off: float | None) -> np.ndarray:
    """Symbols of unit power, after a matched filter and blind recovery of the clock, channel and carrier."""
    spectrum, y, ratio = _matched(iq, rate, roll_off)
    if label == "OQPSK":
        lines = squared_lines(spectrum)
        return _staggered(y * tone(-sum(lines or ()) / 4 / ratio, len(y)), rate / ratio)
    if label in GRIDS and (fit := grid_fit(iq, label, rate, roll_off)).margin > 0:
        return fit.symbols
    halves = _halves(y, rate / ratio)
    if label == "BPSK" or label.endswith("PAM"):  # their square shows the carrier even through an echo
        return _equalised(halves * phasors(-_carrier(halves, (2,))), is_real=True)
    symbols = _equalised(halves, is_real=False)
    orders = _SYMMETRIES.get(label, (12, 16) if label.endswith("APSK") else (4,))
    return symbols * phasors(-_carrier(symbols, orders))


def grid_fit(iq: np.ndarray, label: str, rate: float, roll_off: float | None) -> Fit:
    """How well its symbols can be brought onto a grid of that QAM."""
    _, y, ratio = _matched(iq, rate, roll_off)
    halves = _halves(y, rate / ratio)
    symbols = _equalised(halves, is_real=False)

    def on(grid: Grid) -> Fit:
        raised = grid.raised(symbols)
        frequency = _strongest_line(raised[None])[1]
        phase = np.angle(raised @ tone(-frequency, len(symbols))) / (2 * np.pi)
        turn = phasors(-(frequency * np.arange(len(halves)) / 2 + phase) / grid.symmetry)
        return fitted(halves * turn, symbols * turn[::2], grid)

    return max(map(on, GRIDS[label]), key=lambda fit: fit.margin)


def eye(iq: np.ndarray, rate: float) -> tuple[np.ndarray, np.ndarray]:
    """Times in symbols, and `[times, traces]` of FSK's frequency in cycles a sample."""
    trace, ratio, _ = frequency_trace(spectrum_of(trimmed(normalised(iq))))
    period = ratio / rate
    trace = ndimage.uniform_filter1d(trace, int(period / 6) | 1)
    trace = trace[: int(_EYE_TRACES * period)]
    clock, runs = clock_at(trace, 1 / period), runs_in(trace, 0.25)
    # A teleprinter's clock starts afresh with each character, so its own edges trigger the traces.
    edges = runs.edges if runs and not clock.is_steady else clock.starts(len(trace))
    times = np.linspace(-1, 1, 65)
    traces = np.interp(edges[1:-1] + (times[:, None] + 0.5) * period, np.arange(len(trace)) + 0.5, trace)
    return times, (traces - np.mean(quantiles(trace, 0.05, 0.95))) * ratio


def prefix_rhythm(iq: np.ndarray, rate: float, spacing: float) -> tuple[np.ndarray, np.ndarray]:
    """Times within an OFDM symbol, and the signal's correlation there with itself one useful symbol later."""
    y, _ = spectrum_of(trimmed(normalised(iq))).filtered(np.ones(2), 2)
    lag, cells = round(2 / spacing), int(min(128, 1 / rate))
    places = (np.arange(len(y) - lag) * rate / 2 % 1 * cells).astype(int)
    sums = np.zeros(cells, complex)
    np.add.at(sums, places, y[lag:] * y[:-lag].conj())
    match = np.abs(ndimage.uniform_filter1d(sums, 3, mode="wrap")) / (
        power_of(y).mean() * len(places) / cells
    )
    middle = np.angle(match**2 @ tone(1 / cells, cells)) / (2 * np.pi) * cells
    return np.arange(cells) / cells / rate, np.roll(match, round(cells / 4 - middle))


def _matched(iq: np.ndarray, rate: float, roll_off: float | None) -> tuple[Spectrum, np.ndarray, float]:
    """The burst's spectrum, its samples after a matched filter, and the ratio of their rate to its own."""
    spectrum = spectrum_of(trimmed(normalised(iq))[: int(_MOST_SYMBOLS / rate)])
    slope = (np.abs(spectrum.frequencies) / rate - 0.5) / (roll_off or 0.5)
    gains = np.sqrt((1 - np.sin(np.pi * slope.clip(-0.5, 0.5))) / 2)
    return spectrum, *spectrum.filtered(gains, 2 * _FINE * rate)


def _halves(y: np.ndarray, rate: float) -> np.ndarray:
    """Two samples a symbol, from a symbol's centre on."""
    power = power_of(y)
    rate = _line_near(power - power.mean(), rate)
    first = -np.angle(power @ tone(-rate, len(y))) / (2 * np.pi) % 1 / rate
    return np.interp(np.arange(first, len(y), 0.5 / rate), np.arange(len(y)), y)


def _strongest_line(waves: np.ndarray) -> tuple[int, float]:
    """The wave that has it, and its frequency."""
    spectra = power_of(fft.fft(waves, 8 * waves.shape[1]))
    best = int(spectra.max(1).argmax())
    return best, (vertex(spectra[best], int(spectra[best].argmax())) / spectra.shape[1] + 0.5) % 1 - 0.5


def _line_near(wave: np.ndarray, frequency: float, share: float = 0.002) -> float:
    power = power_of(fft.fft(wave, fft.next_fast_len(8 * len(wave))))
    first, last = (round(frequency * len(power) * (1 + side * share)) for side in (-1, 1))
    return vertex(power, first + int(power[first : last + 1].argmax())) / len(power)


def _equalised(halves: np.ndarray, is_real: bool) -> np.ndarray:
    """From two samples a symbol, by the constant modulus rule, which needs no carrier."""
    rows = sliding_window_view(np.pad(_unit(halves), _TAPS // 2), _TAPS)[::2]
    symbols = trial = _unit(rows[:, _TAPS // 2])
    if len(rows) < 20 * _TAPS:
        return symbols
    inverse = np.linalg.solve(rows.conj().T @ rows + 3e-3 * len(rows) * np.eye(_TAPS), rows.conj().T)
    for _ in range(80):
        power = power_of(aim := trial.real if is_real else trial)
        trial = _unit(rows @ (inverse @ (aim * (1 - 0.2 * (power - np.mean(power**2))))))
    # On a clean signal with many levels, blind taps do more harm than good.
    before, after = (np.var(power_of(each)) for each in (symbols, trial))
    return trial if after < before * (1 - 8 / len(rows) ** 0.7) else symbols


def _unit(symbols: np.ndarray) -> np.ndarray:
    return symbols / (np.sqrt(power_of(symbols).mean()) + 1e-30)


def _carrier(symbols: np.ndarray, orders: tuple[int, ...]) -> np.ndarray:
    """Its phase in cycles, from whichever power of the symbols shows the clearest line."""
    raised = [
        np.abs(_unit(symbols)) ** min(order, 4) * np.exp(1j * order * np.angle(symbols)) for order in orders
    ]
    best, frequency = _strongest_line(np.array(raised))
    order, wave = orders[best], raised[best] * tone(-frequency, len(symbols))
    for span in (32, 128, 512, 2048, 2 * len(wave)):  # a real carrier wanders, so the shortest that is clear
        window = np.hanning(span)
        local = np.convolve(wave, window)[span // 2 :][: len(wave)]
        if power_of(local).mean() > 2 * span**0.5 * (window @ window) * power_of(wave).mean():
            break
    cycles = frequency * np.arange(len(wave)) + np.unwrap(np.angle(local)) / (2 * np.pi)
    return (cycles + 0.5 * (order == 4)) / order  # a square's corners lie on the diagonals


def _staggered(y: np.ndarray, rate: float) -> np.ndarray:
    """OQPSK's square, taken at a symbol's instant, points along the arm that is being read."""
    square = y * y
    upper, lower = (
        ndimage.uniform_filter1d(square * tone(side * rate, len(y)), int(400 / rate)) for side in (-1, 1)
    )
    carrier, timing = (np.unwrap(np.angle(upper)) + sign * np.unwrap(np.angle(lower)) for sign in (1, -1))
    y = y * np.exp(-0.25j * carrier)
    clock = np.maximum.accumulate(rate * np.arange(len(y)) + timing / (4 * np.pi))
    instants = np.arange(np.ceil(clock[0]), clock[-1] - 1)
    return _unit(np.interp(instants, clock, y.real) + 1j * np.interp(instants + 0.5, clock, y.imag))
