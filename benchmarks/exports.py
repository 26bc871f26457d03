"""Exports models at full size, and checks and times each file in a process that does not import radmod.

python -m benchmarks.exports [MODEL ...] [--signals 420]

A model is a bundled name, a folder, or TRANSFORM:ENCODER with random weights on 64-pixel images.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import jax
import numpy as np

import radmod_jax as rm
from benchmarks.timing import hardware, print_table
from radmod_jax import export
from radmod_jax.export.check import Agreement, fitting_signals
from radmod_jax.export.subject import Subject
from radmod_jax.inference.architecture import Architecture
from radmod_jax.models.network import blank_signal

CONSUMER = Path(__file__).parents[1] / "tests/export/consumer.py"


def classifier_named(name: str) -> rm.Classifier:
    if ":" not in name:
        return rm.load(name)
    transform, encoder = name.split(":")
    architecture = Architecture.of(tuple("abcd"), {"name": transform, "size": 64}, {"name": encoder}, 1024)
    variables = jax.jit(architecture.build({}).init)(jax.random.key(0), *blank_signal(1024))
    return rm.Classifier(architecture, variables)


def rows(names: list[str], count: int, folder: Path) -> Iterator[list[object]]:
    for name in names:
        classifier = classifier_named(name)
        iq, lengths = fitting_signals(Subject(classifier, classifier.contract.samples), count)
        np.savez(folder / "signals.npz", iq=iq, lengths=lengths)
        expected = classifier.predict(iq, lengths).probabilities
        for format in ("stablehlo", "onnx"):
            path, began = folder / f"model.{format}", time.perf_counter()
            export.write(classifier, format, path)
            seconds = time.perf_counter() - began
            subprocess.run([sys.executable, CONSUMER, folder / "signals.npz", path], check=True)
            results = np.load(f"{path}.npz")
            worst = min(
                (Agreement.between(results[size], expected) for size in ("1", "7")), key=lambda x: x.close
            )
            counts = [worst.signals, worst.close, worst.same_label, worst.largest_gap]
            yield [name, format, path.stat().st_size / 1e6, seconds, *counts, float(results["rate"])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=["radar", "sig1024", "general"])
    parser.add_argument("--signals", type=int, default=420)
    arguments = parser.parse_args()
    print(hardware())
    header = ["Model", "Format", "MB", "Export, s", "Signals", "Within 1e-4", "Same label", "Largest gap"]
    with tempfile.TemporaryDirectory() as folder:
        print_table(
            [*header, "Signals/s at batch 7"], rows(arguments.models, arguments.signals, Path(folder))
        )


if __name__ == "__main__":
    main()
