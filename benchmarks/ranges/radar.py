"""Pulses for `radar`, from the literature's formulas: at 10 dB, but for what a row names."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from scipy import signal

from benchmarks import stand_in_waveforms
from benchmarks.ranges.sweep import Case, in_noise

Drawn = float | tuple[float, float]
"""A value, or the ends of a uniform draw."""

SWEPT, POLYPHASE = ("LFM", "NLFM", "T3", "T4"), ("Frank", "P1", "P2", "P3", "P4")
NAMES = (*SWEPT, *POLYPHASE, "BPSK", "T1", "T2")
BARKER = {3: 0b110, 4: 0b1101, 5: 0b11101, 7: 0b1110010, 11: 0b11100010010, 13: 0b1111100110101}
CURVES: dict[str, Callable[[np.ndarray], np.ndarray]] = {  # frequency against time from −1 to 1
    "parabolic": np.square,
    "tangent": lambda v: np.tan(1.25 * v),
    "Hamming": lambda v: np.interp(v, (f := np.linspace(-1, 1, 999)) + 0.271 * np.sin(np.pi * f), f),
    "quadratic": lambda v: (v + 1) ** 2,
    "sinusoidal": lambda v: np.sin(np.pi * v),
}


def _polyphase(name: str, chips: int) -> np.ndarray:
    """In radians, after Lewis and Kretschmer."""
    m, n = round(chips**0.5), np.arange(chips)
    group, place = np.mgrid[1 : m + 1, 1 : m + 1].reshape(2, -1)
    return {
        "Frank": 2 * np.pi / m * (place - 1) * (group - 1),
        "P1": -np.pi / m * (m - (2 * group - 1)) * ((group - 1) * m + place - 1),
        "P2": -np.pi / (2 * m) * (2 * place - 1 - m) * (2 * group - 1 - m),
        "P3": np.pi * n**2 / chips,
        "P4": np.pi * n**2 / chips - np.pi * n,
    }[name]


@dataclass(frozen=True)
class Pulses:
    """By default, at the settings usual in the literature on low-probability-of-intercept radar."""

    names: Sequence[str] = NAMES
    snr_db: Drawn = 10
    samples: Drawn = (512, 1920)
    carrier: Drawn = (-0.5, 0.5)
    bandwidth: Drawn = (0.05, 0.1)
    product: Drawn = 0  # of time and bandwidth, in place of `bandwidth`
    curves: Sequence[str] = ("parabolic",)
    chips: Sequence[int] = (36, 49, 64)
    barker: Sequence[int] = (7, 11, 13)
    segments: Sequence[int] = (4, 5, 6)
    states: int = 2
    periods: int = 1
    mirrored: bool = False  # the spectrum of a code; a sweep goes either way in any case
    margin: Drawn = 0  # at each end, over the pulse's length: of noise, or if negative, cut off
    band: Drawn = 0  # a filter's width over the chip rate, or over the band that is swept
    echo: Drawn = 0
    delay: Drawn = (1, 16)  # of the echo, in samples
    hardware: bool = False
    real: bool = False

    def __call__(self, rng: Generator, number: int) -> tuple[np.ndarray, tuple[str, ...]]:
        def draw(value: Drawn) -> float:
            return rng.uniform(*value) if isinstance(value, tuple) else value

        name, length = self.names[number % len(self.names)], round(draw(self.samples))
        before, after = (round(draw(self.margin) * length) for _ in range(2))
        fine = 4 if self.band or self.hardware else 1
        room = max(before, after, 0) + 200
        u = np.arange(fine * length) * self.periods / (fine * length) % 1
        product = draw(self.product) or draw(self.bandwidth) * length / self.periods
        phase, extent = self._phase(name, u, product, rng)
        iq = np.pad(np.exp(1j * phase * (-1 if self.mirrored else 1)), fine * room)
        if self.band:
            cutoff = min(draw(self.band) * extent * self.periods / length, 1) / fine / 2
            taps = signal.firwin(2 * round(2 / cutoff) + 1, cutoff, fs=1)
            iq = signal.fftconvolve(iq, taps, "same")
        if self.hardware:
            iq = _transmitted(iq, fine, rng)
        iq = iq + draw(self.echo) * np.exp(2j * np.pi * rng.random()) * np.roll(
            iq, round(fine * draw(self.delay))
        )
        iq = iq[rng.integers(fine) :: fine][room - before : room + length + after]
        iq *= np.exp(2j * np.pi * (draw(self.carrier) * np.arange(len(iq)) + rng.random()))
        # The SNR is that during the pulse.
        iq = in_noise(iq, draw(self.snr_db) + 10 * np.log10(min(length / len(iq), 1)), rng)
        iq = _received(iq, rng) if self.hardware else iq
        return iq.real if self.real else iq, (name,)

    def _phase(self, name: str, u: np.ndarray, product: float, rng: Generator) -> tuple[np.ndarray, float]:
        """In radians, and the width of its spectrum in cycles a period."""
        if name in ("LFM", "NLFM"):
            law = CURVES[rng.choice(self.curves)](2 * u - 1) if name == "NLFM" else u
            frequency = (law - law.min()) / np.ptp(law) - 0.5
            return rng.choice([-2, 2]) * np.pi * product * np.cumsum(frequency) * u[1], product
        if name == "BPSK":
            chips = rng.choice(self.barker)
            return np.pi * (BARKER[chips] >> (chips - 1 - (u * chips).astype(int)) & 1), chips
        if name in POLYPHASE:
            even = [chips for chips in self.chips if chips % 2 == 0 or name != "P2"]
            chips = rng.choice(even or self.chips)
            return _polyphase(name, chips)[(u * chips).astype(int)], chips
        k = rng.choice(self.segments)
        j = np.floor(k * u)
        cycles, extent = {  # after Fielding
            "T1": ((k * u - j) * j, 2 * k * k),
            "T2": ((k * u - j) * (2 * j - k + 1) / 2, k * k),
            "T3": (product * u**2 / 2, 2 * product),
            "T4": (product * (u**2 - u) / 2, product),
        }[name]
        return 2 * np.pi / self.states * np.floor(self.states * cycles), extent


def _transmitted(iq: np.ndarray, fine: int, rng: Generator) -> np.ndarray:
    """Through an analogue filter, a soft limiter, a drifting oscillator and three fading paths."""
    iq = signal.sosfilt(signal.cheby1(5, 0.5, rng.uniform(0.2, 0.45), fs=fine, output="sos"), iq)
    iq = iq / (1 + (np.abs(iq) / rng.uniform(0.9, 2)) ** 4) ** 0.25 * np.exp(0.15j * np.abs(iq) ** 2)
    iq = iq * np.exp(1j * np.cumsum(rng.normal(size=len(iq))) * rng.uniform(0, 0.3) / len(iq) ** 0.5)
    time = np.linspace(0, 1, len(iq))
    gains = [1, *(rng.rayleigh(0.15, 2))]
    return sum(
        gain
        * np.exp(2j * np.pi * (rng.random() + rng.normal(0, 0.05) * time))
        * np.roll(iq, rng.integers(6 * fine) * (gain < 1))
        for gain in gains
    )


def _received(iq: np.ndarray, rng: Generator) -> np.ndarray:
    """With unbalanced branches, an offset, and 8 bits."""
    iq = iq / iq.std()
    iq = iq + rng.uniform(0, 0.06) * np.exp(2j * np.pi * rng.random()) * iq.conj() + rng.uniform(0, 0.1)
    return (
        np.clip(np.round(iq.real * 40), -128, 127) + 1j * np.clip(np.round(iq.imag * 40), -128, 127)
    ).astype("c8")


def _foreign(*names: str) -> Case:
    shapes = {
        name: shape
        for families in (stand_in_waveforms.DEVELOPMENT, stand_in_waveforms.HELD_OUT)
        for family in families.values()
        for name, shape in family.shapes.items()
    }

    def case(rng: Generator, number: int) -> tuple[np.ndarray, tuple[str, ...]]:
        iq = shapes[names[number % len(names)]](rng, rng.integers(300, 1000))
        return in_noise(iq * np.exp(2j * np.pi * rng.random() * np.arange(len(iq))), 10, rng), ()

    return case


_SHORT = Pulses(samples=(250, 500), chips=(16, 25, 36))
_SMALL = Pulses(product=(8, 16), chips=(9, 16), segments=(3, 4))
_LONG = Pulses(product=(20, 1000), chips=(16, 64, 144, 256))

CASES: dict[str, Case] = {
    **{f"The literature's settings, {snr} dB": Pulses(snr_db=snr) for snr in (-15, -10, -5, 10, 40)},
    "The same, real-valued, 0 dB": Pulses(snr_db=0, carrier=(0.15, 0.35), real=True),
    **{f"{samples} samples": replace(_SMALL, samples=samples) for samples in (24, 40, 64)},
    "65,536 samples, −10 dB": replace(_LONG, samples=65536, snr_db=-10),
    "100,000 samples": replace(_LONG, samples=100_000),
    **{f"Time-bandwidth {bt:,}": Pulses(SWEPT, samples=4000, product=bt) for bt in (3, 8, 1000, 1800)},
    "Bandwidth 0.15 to 0.4": replace(_SHORT, names=SWEPT, bandwidth=(0.15, 0.4)),
    "NLFM of five shapes": Pulses(("NLFM",), curves=tuple(CURVES)),
    **{
        f"{chips:,} chips": Pulses(POLYPHASE, samples=(2100, 4000), chips=(chips,))
        for chips in (4, 9, 256, 400, 1600)
    },
    **{
        f"P3 and P4 of {low} to {high} chips": Pulses(
            ("P3", "P4"), samples=(2100, 4000), chips=range(low, high + 1)
        )
        for low, high in ((9, 256), (257, 700))
    },
    **{f"{each} samples a chip": Pulses(POLYPHASE, samples=64 * each, chips=(64,)) for each in (1, 2, 4)},
    **{
        f"Barker {lengths}": Pulses(("BPSK",), barker=codes)
        for lengths, codes in (("3 and 4", (3, 4)), ("5", (5,)))
    },
    **{f"{count} segments": Pulses(("T1", "T2"), segments=(count,)) for count in (2, 3, 8, 12)},
    "Four phase states": Pulses(("T1", "T2", "T3", "T4"), states=4),
    "Codes with a mirrored spectrum": Pulses(POLYPHASE, mirrored=True),
    "Four periods": replace(_SHORT, samples=(1100, 2000), periods=4),
    **{
        f"Each end up to 5% off, {snr} dB": Pulses(samples=(540, 1850), margin=(-0.05, 0.05), snr_db=snr)
        for snr in (-5, 10)
    },
    "Each end cut by 10 to 20%": Pulses(margin=(-0.2, -0.1)),
    **{
        f"Up to a pulse's length of noise at each end, {snr} dB": replace(
            _SHORT, samples=(200, 340), margin=(0, 1), snr_db=snr
        )
        for snr in (0, 10)
    },
    **{f"Filtered to {band} times the band": Pulses(band=band) for band in (2, 1.2, 0.7)},
    **{f"Echo of {gain}": Pulses(echo=gain) for gain in (0.4, 0.9)},
    "Echo of 0.4, 16 to 200 samples late": Pulses(echo=0.4, delay=(16, 200)),
    "Hardware": Pulses(hardware=True, curves=tuple(CURVES)),
    "Hardware, 250 to 500 samples, loose ends": replace(
        _SHORT, hardware=True, margin=(-0.03, 0.15), chips=(16, 36, 64)
    ),
    "Hardware, codes with a mirrored spectrum": replace(
        _SHORT, names=POLYPHASE, hardware=True, mirrored=True
    ),
    "Costas codes": _foreign("costas6", "costas7a", "costas10"),
    "Other phase codes": _foreign("binary31", "binary63", "quadriphase", "zadoff-chu"),
    "A carrier": _foreign("tone"),
    "QPSK, 2FSK, FM, OFDM": _foreign("QPSK", "2FSK", "FM", "OFDM"),
    "Noise alone": lambda rng, _: (in_noise(np.ones(500), -200, rng), ()),
}
