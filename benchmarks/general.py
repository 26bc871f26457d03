"""How the general model names signals from another generator, families it never saw, and noise.

    python -m benchmarks.general [--model FOLDER] [--count 40] [--seed 0]

Every signal is put in noise at 10 to 30 dB in-band SNR, off centre, and is cut out by the scanner's code.
"""

import argparse
from collections import Counter

import numpy as np
from numpy.random import Generator
from scipy import signal

import radmod_jax as rm
from benchmarks.general_signals import KNOWN, UNSEEN, Maker
from benchmarks.general_systems import SYSTEMS
from benchmarks.timing import print_table
from radmod_jax.detection.cutting import cut_out
from radmod_jax.detection.marked_range import strongest_signal
from radmod_jax.inference.decision import FAMILIES, UNKNOWN, Naming
from radmod_jax.inference.naming import name_signals


def white(rng: Generator, length: int) -> np.ndarray:
    return rng.normal(size=(length, 2)) @ [1, 1j] / 2**0.5


def received(make: Maker, rng: Generator) -> np.ndarray:
    iq, band = make(rng)
    offset = rng.uniform(-1, 1) * max(0.0, 0.4 - band)
    iq = iq * np.exp(2j * np.pi * (offset * np.arange(len(iq)) + rng.random()))
    iq = np.pad(iq / np.sqrt(np.mean(np.abs(iq) ** 2)), len(iq) // 20)
    return iq + white(rng, len(iq)) * 10 ** (-rng.uniform(10, 30) / 20) / band**0.5


def noise(rng: Generator) -> np.ndarray:
    """White or coloured, half the time with a DC offset."""
    iq = white(rng, int(rng.integers(2000, 40_000)))
    if rng.random() < 0.7:
        iq = signal.sosfilt(signal.butter(rng.integers(1, 9), rng.uniform(0.1, 0.9), output="sos"), iq)
    return iq + rng.choice([0, 0.5])


def cutout(iq: np.ndarray) -> list[np.ndarray]:
    iq = iq.astype(np.complex64)
    return cut_out(iq, strongest_signal(iq, 0, len(iq))).pieces


def row(name: str, namings: list[Naming], true: tuple[str, ...]) -> tuple[str, float, int, str]:
    wrong = [naming for naming in namings if naming.label not in true]
    honest = [UNKNOWN, *(family for family, members in FAMILIES.items() if true[0] in members)]
    sure = sum(naming.confidence > 0.9 and naming.label not in honest for naming in wrong)
    others = Counter(naming.label for naming in wrong).most_common(4)
    return name, 100 - 100 * len(wrong) / len(namings), sure, ", ".join(f"{n} {label}" for label, n in others)


def print_rows(rows: list[tuple[str, float, int, str]]) -> None:
    total = ("all", float(np.mean([cells[1] for cells in rows])), sum(cells[2] for cells in rows), "")
    print_table(("Signal", "Right, %", "Wrong above 0.9", "Other answers"), [*rows, total])


def read_options(description: str | None) -> tuple[rm.Classifier, int, int]:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--model", default="general")
    parser.add_argument("--count", type=int, default=40, help="signals of each kind")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    return rm.load(options.model), options.count, options.seed


def main() -> None:
    classifier, count, seed = read_options(__doc__)
    rng = np.random.default_rng(seed)

    def named(make: Maker | None) -> list[Naming]:
        signals = (received(make, rng) if make else noise(rng) for _ in range(count))
        return name_signals(classifier, [cutout(iq) for iq in signals])

    print_rows([row(name, named(make), (name,)) for name, make in KNOWN.items()])
    print_rows([row(name, named(make), true) for name, (make, true) in SYSTEMS.items()])
    print_rows([row(name, named(make), (UNKNOWN, *true)) for name, (make, true) in UNSEEN.items()])
    print_rows([row("noise", named(None), ("noise", UNKNOWN))])


if __name__ == "__main__":
    main()
