"""Scores what is measured of a signal, given its true label and the box that a scan finds for it.

python -m benchmarks.measurements [--count 40] [--seed 2]
python -m benchmarks.measurements --outside FOLDER
python -m benchmarks.measurements --manifest manifest.csv

FOLDER is one that `benchmarks.outside_recordings` wrote. A cell is the share right, then the share wrong; the
rest is null.
"""

import argparse
import csv
import json
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.captures import opened
from benchmarks.measured_signals import KINDS, is_right, received
from benchmarks.timing import hardware, print_table
from radmod_jax.detection import Samples, cut_out, transmissions
from radmod_jax.detection.measures import NOTHING, Measures
from radmod_jax.measurement.signals import measure_signal

Case = tuple[str, str, Samples, dict[str, Any]]  # the kind, the label, the samples and the truth


def simulated(count: int, seed: int) -> Iterator[Case]:
    for number, (kind, make) in enumerate(KINDS.items()):
        for index in range(count):
            rng = np.random.default_rng([seed, number, index])
            known = make(rng)
            yield kind, known.label, received(known, rng, rng.uniform(10, 40), index % 2 == 1), known.truth


def outside(folder: Path) -> Iterator[Case]:
    for path in sorted(folder.glob("known/*.sigmf-meta")):
        metadata = json.loads(path.read_text())
        (marked,), rate = metadata["annotations"], metadata["global"]["core:sample_rate"]
        label, told = marked["core:label"], marked["outside:truth"]
        truth = {name: told[name] / rate for name in ("symbol_rate", "tone_spacing") if told.get(name)}
        truth |= {name: told[name] for name in ("roll_off",) if told.get(name)}
        if told.get("prefix_share"):
            truth["subcarrier_spacing"] = told["subcarrier_spacing"] / rate
        kind = (
            "FSK" if label.endswith("FSK") else label if label in ("OOK", "OFDM") else "PSK, QAM, APSK, PAM"
        )
        if truth:
            yield kind, label, np.fromfile(path.with_suffix(".sigmf-data"), "<c8"), truth


def listed(manifest: Path) -> Iterator[Case]:
    with manifest.open() as file:
        for row in csv.DictReader(file):
            if row["samples_per_symbol"]:
                truth = {"symbol_rate": 1 / float(row["samples_per_symbol"])}
                yield row["label"], row["label"], opened(row, manifest.parent), truth


def scanned(iq: Samples, label: str) -> tuple[Measures, float]:
    """Of the strongest signal, with the processor's seconds that measuring took."""
    box = max(transmissions(iq), key=lambda box: box.energy, default=None)
    if box is None:
        return NOTHING, 0.0
    pieces, decimation = cut_out(iq, box)
    began = time.process_time()
    return measure_signal(box, pieces, decimation, label, iq), time.process_time() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--count", type=int, default=40, help="signals of each kind")
    parser.add_argument("--seed", type=int, default=2)
    parser.add_argument("--outside", type=Path)
    parser.add_argument("--manifest", type=Path, help="of recordings, with a samples_per_symbol column")
    asked = parser.parse_args()
    cases = outside(asked.outside) if asked.outside else simulated(asked.count, asked.seed)
    marks: dict[str, dict[str, list[tuple[bool, bool]]]] = defaultdict(lambda: defaultdict(list))
    seconds = defaultdict(list)
    for kind, label, iq, truth in listed(asked.manifest) if asked.manifest else cases:
        found, spent = scanned(iq, label)
        seconds[kind].append(spent)
        for name, value in truth.items():
            given = getattr(found, name)
            right = value is None if given is None else is_right(name, given, value)
            marks[kind][name].append((right, given is not None and not right))
    rows = []
    for kind, fields in marks.items():
        cells = {name: "{:.0%} / {:.0%}".format(*np.mean(each, 0)) for name, each in fields.items()}
        rate, others = (
            cells.pop("symbol_rate", ""),
            "; ".join(f"`{name}` {cell}" for name, cell in cells.items()),
        )
        rows.append((kind, len(seconds[kind]), rate, others, f"{1e3 * np.median(seconds[kind]):.1f}"))
    print(hardware(), end="\n\n")
    print_table(("Signal", "Count", "`symbol_rate`", "Others", "Median ms"), rows)
    rates = [mark for fields in marks.values() for mark in fields.get("symbol_rate", ())]
    print("\nAll {} symbol rates: {:.1%} right, {:.1%} wrong".format(len(rates), *np.mean(rates, 0)))


if __name__ == "__main__":
    main()
