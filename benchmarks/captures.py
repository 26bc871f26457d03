"""Scores scans of real captures, whole, by the rows that `radmod classify --json` prints.

python -m benchmarks.captures remote.csv FOLDER [--half development|held-out] [--boxes MODULE:FUNCTION]
python -m benchmarks.captures manifest.csv FOLDER --half all

FOLDER holds each file at REPOSITORY/PATH, or at `file` for a manifest. The systems of each label are dealt to
the two halves in the order of their names' hashes. `--boxes` names a rival detector, from samples to boxes.
"""

import argparse
import csv
import hashlib
import pkgutil
import time
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

import radmod_jax as rm
from benchmarks.timing import hardware, print_table
from radmod_jax.detection import Detection
from radmod_jax.inference.scanning import Search, named
from radmod_jax.io import Recording


class Result(NamedTuple):
    is_right: bool
    is_tidy: bool  # at most one junk row
    is_misleading: bool  # a wrong row above 0.9
    rows: int


def halved(rows: list[dict[str, str]], half: str) -> list[dict[str, str]]:
    if half == "all":
        return rows
    systems = sorted(
        {(row["label"], hashlib.sha256(row["system"].encode()).digest(), row["system"]) for row in rows}
    )
    chosen = {system for *_, system in systems[half == "held-out" :: 2]}
    return [row for row in rows if row["system"] in chosen]


def opened(row: dict[str, str], folder: Path) -> Recording:
    path = folder / (row.get("file") or Path(row["repository"], row["path"]))
    raw = row["format"] if row["format"] in ("cu8", "cs8", "cf32") else None
    rate = float(row["sample_rate"]) if row["sample_rate"] else None
    return rm.read(path, format=raw, sample_rate=rate, variable=row.get("variable") or None)


def strength(row: Detection) -> float:
    return row.duration * (row.bandwidth or 1) * 10 ** ((row.snr_db or 0) / 10)


def judged(found: list[Detection], truths: list[str], length: int) -> Result:
    """A `CW` row over nine tenths of the file is a receiver's spur, and is left out."""
    rows = [row for row in found if not (row.label == "CW" and row.stop - row.start >= 0.9 * length)]
    junk = [row for row in rows if row.label not in truths]
    is_right = max(rows, key=strength).label in truths if rows else truths == ["noise"]
    return Result(is_right, len(junk) <= 1, any(row.confidence > 0.9 for row in junk), len(rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("listing", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--half", choices=("development", "held-out", "all"), default="development")
    parser.add_argument("--model", default="general")
    parser.add_argument("--boxes")
    parser.add_argument("--each", action="store_true", help="print each file's rows")
    asked = parser.parse_args()
    model, rival = rm.load(asked.model), asked.boxes and pkgutil.resolve_name(asked.boxes)

    def scan(recording: Recording) -> list[Detection]:
        if not rival:
            return rm.scan(recording, model)
        return [row for row in named(recording, rival(recording[:]), model, Search()) if row.label != "noise"]

    with asked.listing.open() as file:
        rows = halved([row for row in csv.DictReader(file) if row["label"]], asked.half)
    results, seconds = defaultdict(list), np.zeros(3)
    for row in rows:
        recording, began = opened(row, asked.folder), (time.perf_counter(), time.process_time())
        found = scan(recording)
        if row["sample_rate"] == "250000":
            spent = time.perf_counter() - began[0], time.process_time() - began[1]
            seconds += (len(recording) / 250_000, *spent) if sum(map(len, results.values())) > 4 else 0
        results[row["label"]].append(result := judged(found, row["label"].split("|"), len(recording)))
        if asked.each:
            shown = (f"{each.label} {each.confidence:.2f}" for each in sorted(found, key=strength)[:-9:-1])
            print(
                *map(int, result), row["label"], recording.path.relative_to(asked.folder), *shown, sep=" | "
            )
    shares = {label: np.mean(each, 0)[:3] for label, each in results.items()}
    everything = [result for each in results.values() for result in each]
    table = [(label, len(results[label]), *each) for label, each in shares.items()]
    table += [("all files", len(everything), *np.mean(everything, 0)[:3])]
    table += [("mean of the labels", "", *np.mean(list(shares.values()), 0))]
    print(hardware(), end="\n\n")
    headings = ("label", "files", "strongest row right", "at most one junk row", "a wrong row above 0.9")
    print_table(headings, [(*row[:2], *(f"{share:.0%}" for share in row[2:])) for row in table])
    print(f"\nAt most {max(result.rows for result in everything)} rows a file")
    if seconds[0]:
        print(f"250 kS/s: {seconds[0] / seconds[1]:.1f}× real time ({seconds[0] / seconds[2]:.1f} a core)")


if __name__ == "__main__":
    main()
