"""Writes signals of other people's transmitters as SigMF, one a file, for `benchmarks.outside`.

    python -m benchmarks.outside_recordings FOLDER [--count 20] [--seed 0]

It needs `pip install torchsig`, and Debian's libliquid-dev, minimodem, codec2 and espeak-ng.
A signal is steady or one burst, anywhere in the band, and 2% to 50% of it wide. Half have an echo, 6 to 20 dB
down and late by 0.2 to 3 times the inverse of the bandwidth. The band holds 99% of the power besides a
carrier at 0 Hz. The SNR within it is 10 to 40 dB, or from 20 dB for AM and dense constellations.
"""

import argparse
import json
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import signal

from benchmarks.general import white
from benchmarks.outside import GROUPS, TRUTH
from benchmarks.outside_transmitters import FEATURELESS, KNOWN, UNSEEN, Sent
from radmod_jax.data.scenes import SAMPLE_RATE
from radmod_jax.inference.decision import UNKNOWN

LENGTHS = (2**15, 2**16, 2**17)
WIDTHS = (0.02, 0.5)
TONE_WIDTH = 0.01
FROM_20_DB = {"AM", "16PSK", "32PSK", "64PSK", "32APSK", "64APSK", "8QAM"}
FROM_20_DB |= {f"{points}QAM" for points in (32, 64, 128, 256, 512, 1024)}
IN_HERTZ = {"symbol_rate", "chip_rate", "sweep_rate", "tone_spacing", "subcarrier_spacing", "deviation"}


def band_of(iq: np.ndarray) -> tuple[float, float]:
    """Its middle and width. A bare carrier has no width."""
    spectrum = np.fft.fftshift(np.abs(np.fft.fft(iq - iq.mean())) ** 2)
    if not spectrum.any():
        return 0.0, 0.0
    low, high = np.searchsorted(np.cumsum(spectrum) / spectrum.sum(), [0.005, 0.995]) / len(iq) - 0.5
    return (low + high) / 2, high - low


def layout(time_bandwidth: float, rng: Generator) -> tuple[int, int]:
    """The file's length and the signal's, which give the signal a width within `WIDTHS`."""
    is_steady = rng.random() < 0.5 and time_bandwidth > WIDTHS[0] * LENGTHS[0]
    for _ in range(10_000):
        length = int(rng.choice(LENGTHS))
        duration = length if is_steady else int(length * rng.uniform(0.1, 0.9))
        if not time_bandwidth or WIDTHS[0] <= time_bandwidth / duration <= WIDTHS[1]:
            return length, duration
    raise ValueError(f"a time-bandwidth product of {time_bandwidth:.0f} fits no file")


def received(sent: Sent, snr_db: float, has_echo: bool, rng: Generator) -> tuple[np.ndarray, dict[str, Any]]:
    """The samples, and their annotation."""
    middle, width = band_of(sent.iq)
    length, duration = layout(width * len(sent.iq), rng)
    scale, start = len(sent.iq) / duration, int(rng.integers(length - duration + 1))
    width = width * scale or TONE_WIDTH
    iq = signal.resample(sent.iq * np.exp(-2j * np.pi * middle * np.arange(len(sent.iq))), duration)
    iq = np.pad(iq, (start, length - duration - start))
    echo = {"echo_db": rng.uniform(-20, -6), "echo_samples": rng.uniform(0.2, 3) / width} if has_echo else {}
    if echo:
        turns = rng.random() - np.fft.fftfreq(length) * echo["echo_samples"]
        iq = np.fft.ifft(np.fft.fft(iq) * (1 + 10 ** (echo["echo_db"] / 20) * np.exp(2j * np.pi * turns)))
    offset = rng.uniform(-1, 1) * (0.45 - width / 2)
    iq = iq * np.exp(2j * np.pi * (offset * np.arange(length) + rng.random()))
    iq /= np.sqrt(np.sum(np.abs(iq) ** 2) / duration)
    iq += white(rng, length) * 10 ** (-snr_db / 20) / width**0.5
    facts = {
        name: value * scale * SAMPLE_RATE if name in IN_HERTZ else value
        for name, value in sent.facts.items()
        if value is not None
    }
    return 0.1 * iq, {
        "core:sample_start": start,
        "core:sample_count": duration,
        "core:freq_lower_edge": (offset - width / 2) * SAMPLE_RATE,
        "core:freq_upper_edge": (offset + width / 2) * SAMPLE_RATE,
        TRUTH: {"source": sent.source, "snr_db": snr_db, **echo, **facts},
    }


def write(stem: Path, iq: np.ndarray, annotation: dict[str, Any]) -> None:
    header = {"core:datatype": "cf32_le", "core:version": "1.2.0", "core:sample_rate": SAMPLE_RATE}
    header["core:extensions"] = [{"name": TRUTH.split(":")[0], "version": "1.0.0", "optional": True}]
    metadata = {"global": header, "captures": [{"core:sample_start": 0}], "annotations": [annotation]}
    stem.parent.mkdir(parents=True, exist_ok=True)
    iq.astype("<c8").tofile(f"{stem}.sigmf-data")
    Path(f"{stem}.sigmf-meta").write_text(json.dumps(metadata, indent=2) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--count", type=int, default=20, help="signals of each kind")
    parser.add_argument("--seed", type=int, default=0)
    asked = parser.parse_args()
    if asked.folder.exists():
        parser.error(f"{asked.folder} exists; name a new folder")
    known, unseen, featureless = GROUPS
    kinds = [(known, label, each, (label,)) for label, each in KNOWN.items()]
    kinds += [(unseen, label, each, (UNKNOWN, *right)) for label, (each, right) in UNSEEN.items()]
    kinds += [(featureless, label, each, (label,)) for label, each in FEATURELESS.items()]
    for group, label, transmitters, right in kinds:
        for number in range(asked.count):
            name = f"{group}/{label.replace(' ', '-')}-{number:03}"
            rng = np.random.default_rng([asked.seed, zlib.crc32(name.encode())])
            sent = transmitters[number // 2 % len(transmitters)](rng)  # in pairs, of which one has an echo
            snr_db = rng.uniform(20 if label in FROM_20_DB else 10, 40)
            iq, annotation = received(sent, snr_db, number % 2 == 1, rng)
            annotation[TRUTH] |= {"group": group, "right": [*right, *sent.also]}
            write(asked.folder / name, iq, annotation | {"core:label": label})


if __name__ == "__main__":
    main()
