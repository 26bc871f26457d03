"""Frames for `sig1024`: the paper's at 15 dB, but for what a row names. Time is continuous, in symbols."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from benchmarks.general_signals import KNOWN, cross, grid, ring
from benchmarks.ranges.sweep import Case, in_noise

Drawn = float | tuple[float, float]
"""A value, or the ends of a uniform draw."""

POINTS = {
    **{name: ring(points) for name, points in (("BPSK", 2), ("QPSK", 4), ("8PSK", 8), ("OQPSK", 4))},
    **{"16QAM": grid(4), "32QAM": cross(6), "64QAM": grid(8)},
    **{f"{levels}PAM": np.linspace(-1, 1, levels) for levels in (4, 8)},
}
OTHER_POINTS = {
    "16PSK": ring(16),
    "128QAM": cross(12),
    "256QAM": grid(16),
    "16APSK": np.r_[ring(4), ring(12, 2.85)],
    "32APSK": np.r_[ring(4), ring(12, 2.84), ring(16, 5.27)],
    "OOK": np.arange(2),
    "4ASK": np.arange(4),
}
LINEAR, FSK = tuple(POINTS), ("2FSK", "4FSK", "8FSK")
_FINE = 64  # points a symbol, in the tables of pulses and of FSK's phase


def _raised(t: np.ndarray, rolloff: float) -> np.ndarray:
    return np.sinc(t) * np.cos(np.pi * rolloff * t) / (1 - (2 * rolloff * t) ** 2)


def _root(t: np.ndarray, rolloff: float) -> np.ndarray:
    top = np.sin(np.pi * t * (1 - rolloff)) + 4 * rolloff * t * np.cos(np.pi * t * (1 + rolloff))
    return top / (t * (1 - (4 * rolloff * t) ** 2))


def _rectangle(t: np.ndarray, _: float) -> np.ndarray:
    return 1.0 * (np.abs(t) < 0.5)


def _triangle(t: np.ndarray, _: float) -> np.ndarray:
    return np.maximum(1 - np.abs(t), 0)


@dataclass(frozen=True)
class Frames:
    names: Sequence[str] = (*LINEAR, *FSK)
    snr_db: Drawn = 15
    period: Drawn = 8  # samples a symbol
    carrier: Drawn = (0, 0.1)  # of either sign
    drift: Drawn = 0  # of the carrier over the frame, in cycles a sample
    echoes: tuple[Drawn, ...] = ()  # their amplitudes
    delay: Drawn = (0.1, 2)  # of each echo, in symbols
    pulse: Callable[[np.ndarray, float], np.ndarray] = _raised
    rolloff: Drawn = (0.2, 0.7)
    index: Drawn = 0.5
    gaussian: float = 0  # the bandwidth-time product of FSK's filter, if it has one
    linewidth: float = 0  # of the oscillator, in cycles a sample
    dc: float = 0  # over the signal's amplitude
    clip: float = np.inf  # the amplitude at which an amplifier saturates, over the RMS
    samples: int = 1024

    def __call__(self, rng: Generator, number: int) -> tuple[np.ndarray, tuple[str, ...]]:
        def draw(value: Drawn) -> float:
            return rng.uniform(*value) if isinstance(value, tuple) else value

        name, k = self.names[number % len(self.names)], np.arange(self.samples)
        t = k / draw(self.period) + rng.uniform(30, 31)
        at = self._sender(name, int(t[-1]) + 10, rng, draw(self.rolloff), draw(self.index))
        iq = at(t) + sum(draw(gain) * _turn(rng.random()) * at(t - draw(self.delay)) for gain in self.echoes)
        iq /= np.maximum(np.abs(iq) / (self.clip * iq.std()), 1)
        frequency = rng.choice([-1, 1]) * (draw(self.carrier) + draw(self.drift) * (k / len(k) - 0.5))
        wander = rng.normal(size=len(k)) * np.sqrt(self.linewidth / (2 * np.pi))
        iq = iq * _turn(rng.random() + np.cumsum(frequency + wander)) + self.dc * iq.std() * _turn(
            rng.random()
        )
        return in_noise(iq, draw(self.snr_db), rng), (name,) * (name in LINEAR + FSK)

    def _sender(
        self, name: str, count: int, rng: Generator, rolloff: float, index: float
    ) -> Callable[[np.ndarray], np.ndarray]:
        if name.endswith("FSK"):
            tones = int(name.removesuffix("FSK"))
            frequency = np.repeat(rng.integers(tones, size=count) - (tones - 1) / 2, _FINE) * index
            if self.gaussian:
                frequency = ndimage.gaussian_filter1d(frequency, 0.1325 * _FINE / self.gaussian)
            cycles = np.cumsum(frequency) / _FINE
            return lambda t: _turn(np.interp(t * _FINE, np.arange(len(cycles)), cycles))
        symbols = rng.choice((POINTS | OTHER_POINTS)[name], count)
        knots = np.linspace(-8, 8, 16 * _FINE + 1) + 1e-6  # off the formulas' poles
        pulse = self.pulse(knots, rolloff)

        def train(values: np.ndarray, t: np.ndarray) -> np.ndarray:
            near = t.astype(int)[:, None] + np.arange(-7, 9)
            return (values[near] * np.interp(t[:, None] - near, knots, pulse)).sum(1)

        if name == "OQPSK":
            return lambda t: train(symbols.real, t) + 1j * train(symbols.imag, t - 0.5)
        return lambda t: train(symbols, t)


def _turn(cycles: np.ndarray | float) -> np.ndarray:
    return np.exp(2j * np.pi * cycles)


def _foreign(*names: str) -> Case:
    def case(rng: Generator, number: int) -> tuple[np.ndarray, tuple[str, ...]]:
        while len(iq := KNOWN[names[number % len(names)]](rng)[0]) < 1024:
            pass
        cut = iq[(len(iq) - 1024) // 2 :][:1024]
        return in_noise(cut * _turn(rng.uniform(-0.1, 0.1) * np.arange(1024)), 15, rng), ()

    return case


_ANYWHERE = {"period": (4, 12), "carrier": (0, 0.5)}

CASES: dict[str, Case] = {
    "The paper's frames": Frames(),
    "Symbol clock 1% fast": Frames(period=8 / 1.01),
    "Symbol clock 1% slow": Frames(period=8 / 0.99),
    **{f"{period} samples a symbol": Frames(period=period) for period in (1.5, 2, 3, 4, 5.3, 12, 16, 24, 40)},
    **{f"Carrier at {carrier}": Frames(carrier=carrier) for carrier in (0.11, 0.3, 0.5)},
    **{f"Echo of {gain}, up to 2 symbols late": Frames(echoes=(gain,)) for gain in (0.4, 0.6, 0.9)},
    "Echo of 0.4, 2 to 4 symbols late": Frames(echoes=(0.4,), delay=(2, 4)),
    "Echo of 0.4, 4 to 12 symbols late": Frames(echoes=(0.4,), delay=(4, 12)),
    "Three echoes of 0.1 to 0.4": Frames(echoes=((0.1, 0.4),) * 3),
    "5.3 samples a symbol, carrier at 0.3, echo of 0.4": Frames(period=5.3, carrier=0.3, echoes=(0.4,)),
    **{
        f"4 to 12 samples a symbol, any carrier, echo up to 0.4, {snr_db} dB": Frames(
            **_ANYWHERE, echoes=((0, 0.4),), snr_db=snr_db
        )
        for snr_db in (-5, 5, 15, 40)
    },
    **{f"Roll-off {rolloff}": Frames(LINEAR, rolloff=rolloff) for rolloff in (0.05, 1)},
    "Root-raised-cosine pulses": Frames(LINEAR, pulse=_root),
    "Rectangular pulses": Frames(LINEAR, pulse=_rectangle),
    "Triangular pulses": Frames(LINEAR, pulse=_triangle),
    **{f"FSK of index {index}": Frames(FSK, index=index) for index in (0.25, 0.7, 1)},
    "2FSK of index 1 to 4": Frames(FSK[:1], index=(1, 4)),
    "Gaussian FSK, BT 0.5": Frames(FSK, gaussian=0.5),
    **{f"Carrier drifts by {drift}": Frames(drift=drift) for drift in (0.0002, 0.002)},
    **{f"Phase noise, linewidth {width:.0e}": Frames(linewidth=width) for width in (1e-5, 1e-4)},
    "DC offset of 0.3": Frames(dc=0.3),
    "Clipped 2 dB above the mean power": Frames(clip=1.26),
    "512 samples": Frames(samples=512),
    **{name: Frames((name,)) for name in ("16PSK", "16FSK")},
    **{
        ", ".join(names): Frames(names)
        for names in (("128QAM", "256QAM"), ("16APSK", "32APSK"), ("OOK", "4ASK"))
    },
    **{
        ", ".join(names): _foreign(*names)
        for names in (("AM", "FM", "SSB", "CW"), ("OFDM",), ("LFM", "P4", "Costas"))
    },
    "Noise alone": lambda rng, _: (in_noise(np.ones(1024), -200, rng), ()),
}
