"""Writes frames from TorchSig's modulators, to check the raw-I/Q networks on another generator's signals.

    python -m benchmarks.iq_torchsig torchsig.npz [--per-class 50] [--seed 0]

It needs `pip install torchsig`. Each frame is 128 samples from the middle of its own signal, whose bandwidth
is 0.1 to 0.2 of the sample rate. We add a carrier within ±0.0025 cycles a sample, a phase, and noise at 0 to
18 dB.
"""

import argparse
import itertools
from functools import partial
from pathlib import Path

import numpy as np
from torchsig.signals.builders import am, constellation, fm, fsk

RATE, DRAWN, SAMPLES = 1_000_000, 1024, 128
SNRS_DB = range(0, 20, 2)


def linear(name: str, *size: float, rng: np.random.Generator) -> np.ndarray:
    return constellation.constellation_modulator(name, "srrc", *size, rng.uniform(0.1, 0.5), rng)


MODULATORS = {
    **{name: partial(linear, name) for name in ("bpsk", "qpsk", "8psk", "4ask", "16qam", "64qam")},
    **{f"2{kind}": partial(fsk.fsk_modulator, 2, kind) for kind in ("fsk", "gmsk")},
    **{f"am-{mode}": partial(am.am_modulator, mode) for mode in ("dsb", "usb")},
    "fm": fm.fm_modulator,
}


def frame(name: str, snr_db: float, rng: np.random.Generator) -> np.ndarray:
    whole = MODULATORS[name](rng.uniform(0.1, 0.2) * RATE, RATE, DRAWN, rng=rng)
    iq = whole[rng.integers(DRAWN // 4, DRAWN // 2) :][:SAMPLES]
    carrier = np.exp(2j * np.pi * (rng.uniform(-2.5e-3, 2.5e-3) * np.arange(SAMPLES) + rng.random()))
    noise = rng.normal(0, (10 ** (-snr_db / 10) / 2) ** 0.5, (SAMPLES, 2)) @ [1, 1j]
    return iq / np.sqrt(np.mean(np.abs(iq) ** 2)) * carrier + noise


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("out", type=Path)
    parser.add_argument("--per-class", type=int, default=50, help="frames for each class and SNR")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rng, cells = np.random.default_rng(options.seed), [*itertools.product(MODULATORS, SNRS_DB)]
    labels, snrs_db = zip(*cells * options.per_class, strict=True)
    iq = np.complex64([frame(name, snr_db, rng) for name, snr_db in zip(labels, snrs_db, strict=True)])
    with options.out.open("xb") as file:
        np.savez(file, iq=iq, label=labels, snr_db=snrs_db)


if __name__ == "__main__":
    main()
