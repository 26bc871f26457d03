"""Measures the scanner: false alarms, weak bursts, speed, memory, start-up, and a manifest of recordings.

python -m benchmarks.scanning [noise bursts speed memory start] [--model M] [--manifest CSV]

`--model none` leaves the naming out of noise, bursts and speed.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

import radmod_jax as rm
from benchmarks.scenes import add, fsk, noise, psk, qam
from benchmarks.timing import hardware, print_table
from radmod_jax.data import open_labelled
from radmod_jax.detection.boxes import Box
from radmod_jax.detection.detection import Detection
from radmod_jax.detection.scanner import BLOCK, Scanner
from radmod_jax.io import Recording
from radmod_jax.io.adapters import from_array

RATE = 2_400_000
COLOURS = ("white", "pink", "low-pass", "roll-off", "ripple")

Scan = Callable[[Recording], list[Detection]]
Row = tuple[str, object]


def false_alarms(scan: Scan, samples: float) -> Iterator[Row]:
    rng, found = np.random.default_rng(1), []
    blocks = int(np.ceil(samples / BLOCK))
    for count in range(blocks):
        found += scan(from_array(noise(rng, BLOCK, COLOURS[count % 5]) + np.complex64(count % 2)))
    named = sum(each.label != "unknown" for each in found)
    yield f"signals listed, and named, in {blocks * BLOCK:.2g} samples of noise", f"{len(found)}, {named}"


def weak_bursts(scan: Scan, trials: int) -> Iterator[Row]:
    """A burst is found if one box covers over half of it, in time and in frequency, and little else."""
    rng, hits = np.random.default_rng(2), 0
    for trial in range(trials):
        rate = np.exp(rng.uniform(np.log(1 / 2000), np.log(1 / 3)))
        # The band that the SNR counts is the symbol rate, which is the least favourable reading.
        signal = (psk, qam, lambda *shape: fsk(*shape, index=0.5))[trial % 3](rng, 200, rate)
        iq = noise(rng, 4 * len(signal) + 20_000) + np.complex64(trial % 2)
        start, frequency = int(rng.integers(len(iq) - len(signal))), rng.uniform(-0.25, 0.25)
        add(iq, signal, start, frequency, rate)
        truth = Box(start, start + len(signal), frequency - rate / 2, frequency + rate / 2)
        hits += any(
            each.box.shared_time(truth) > 0.5 * max(truth.duration, each.box.duration)
            and each.box.shared_band(truth) > 0.5 * max(rate, each.box.width / 2)
            for each in scan(from_array(iq))
        )
    yield "bursts of 200 symbols at 0 dB found, 3 to 2,000 samples a symbol", f"{hits} of {trials}"


def write_capture(path: Path, seconds: float, bursts: int = 5) -> None:
    """An RTL-SDR's view of so many bursts a second. Its first four seconds repeat."""
    rng = np.random.default_rng(3)
    iq = noise(rng, int(min(seconds, 4) * RATE), "roll-off")
    for start in range(10_000, len(iq) - 40_000, RATE // bursts):
        burst = (psk, fsk)[rng.integers(2)](rng, int(rng.integers(200, 700)), 0.02)
        add(iq, burst, start, rng.uniform(-0.3, 0.3), rng.uniform(0.3, 10))
    stored = np.clip(np.round(6 * iq.view(np.float32) + 127.4), 0, 255).astype(np.uint8)
    with path.open("wb") as file:
        for _ in range(int(np.ceil(seconds / 4))):
            stored.tofile(file)


def speed(scan: Scan, folder: Path) -> Iterator[Row]:
    for name, seconds, bursts in (("sparse", 16, 5), ("crowded", 4, 100)):
        write_capture(path := folder / "speed.cu8", seconds, bursts)
        scan(rm.read(path))
        began = np.array([time.perf_counter(), time.process_time()])
        count = len(scan(rm.read(path)))
        whole, each_core = seconds / (np.array([time.perf_counter(), time.process_time()]) - began)
        yield (
            f"times real time, 2.4 MS/s cu8, {name}: {count} signals",
            f"{whole:.1f} ({each_core:.1f} a core)",
        )


def classify(path: Path, model: str, cache: Path) -> tuple[float, float]:
    """The command's seconds and its peak memory in GB."""
    command = [sys.executable, "-m", "radmod_jax", "classify", str(path), "--model", model]
    began = time.perf_counter()
    environment = os.environ | {"XDG_CACHE_HOME": str(cache)}
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL, env=environment).pid, 0)
    assert status == 0
    return time.perf_counter() - began, usage.ru_maxrss / 1e6


def memory(model: str, folder: Path, gigabytes: float) -> Iterator[Row]:
    write_capture(path := folder / "memory.cu8", gigabytes * 1e9 / 2 / RATE)
    seconds, peak = classify(path, model, folder / "cache")
    yield f"peak GB, and seconds, for {gigabytes:g} GB", f"{peak:.2f}, {seconds:.0f}"


def start_up(model: str, folder: Path) -> Iterator[Row]:
    write_capture(path := folder / "small.cu8", 0.1)
    for run in ("first", "second"):
        yield f"seconds for a small file, {run} run", classify(path, model, folder / "empty cache")[0]


def manifest_rows(scan: Scan, manifest: Path) -> Iterator[tuple[object, ...]]:
    """Given only the file, the signal with the most energy in each labelled range, or else "noise"."""
    source, right = open_labelled(manifest), 0
    for position, label in enumerate(source.labels):
        recording, start, stop = source.origin(position)
        found, truth = scan(recording), source.classes[label]
        inside = [each for each in found if each.start < stop and each.stop > start]
        best = max(
            inside, key=lambda each: each.box.power * each.box.shared_time(Box(start, stop)), default=None
        )
        right += (answer := best.label if best else "noise") == truth
        yield recording.path.name, truth, answer, best.confidence if best else "", len(found)
    yield f"{right} of {source.size} right", "", "", "", ""


def scan_without_naming(recording: Recording) -> list[Detection]:
    return [Detection(box, "signal", 0.0) for boxes in Scanner(recording).scan() for box in boxes]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", default=["noise", "bursts", "speed", "start"])
    parser.add_argument("--model", default="general")
    parser.add_argument("--manifest", type=Path, help="measure this instead")
    parser.add_argument("--samples", type=float, default=1e8)
    parser.add_argument("--trials", type=int, default=300)
    parser.add_argument("--gigabytes", type=float, default=10)
    asked = parser.parse_args()
    classifier = None if asked.model == "none" else rm.load(asked.model)
    scan: Scan = (lambda recording: rm.scan(recording, classifier)) if classifier else scan_without_naming
    print(hardware(), end="\n\n")
    if asked.manifest:
        print_table(("file", "label", "answer", "confidence", "signals"), manifest_rows(scan, asked.manifest))
        return
    with tempfile.TemporaryDirectory() as scratch:
        parts = {
            "noise": false_alarms(scan, asked.samples),
            "bursts": weak_bursts(scan, asked.trials),
            "speed": speed(scan, Path(scratch)),
            "memory": memory(asked.model, Path(scratch), asked.gigabytes),
            "start": start_up(asked.model, Path(scratch)),
        }
        print_table(("measure", "result"), (row for part in asked.parts for row in parts[part]))


if __name__ == "__main__":
    main()
