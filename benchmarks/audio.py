"""Scores scans of simulated audio, given no --input.

python -m benchmarks.audio [--seed 2] [--count 20] [--cnr-db 10 35] [--input iq] [--only-fm]

Seeds 0 and 1 served for development. With `--input iq`, all audio is read as RF samples.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

import radmod_jax as rm
from benchmarks import audio_signals
from benchmarks.audio_signals import MODEMS, SYSTEMS, Clip
from benchmarks.timing import hardware, print_table
from radmod_jax.detection import Detection
from radmod_jax.inference.scanning import Search, detections_in
from radmod_jax.io import Recording
from radmod_jax.io.adapters import from_array


def recorded(clip: Clip) -> Recording:
    """As a WAV of it would be read."""
    samples = clip.audio if clip.audio.ndim == 1 else clip.audio @ [1, 1j]
    return replace(from_array(samples), path=Path("clip.wav"), sample_rate=clip.rate)


def marks(found: list[Detection], name: str, clip: Clip) -> tuple[float, ...]:
    """Whether the longest row and its rate are right; then the transmissions named, misnamed, and all."""
    truths, main = SYSTEMS[name].label.split("|"), max(found, key=lambda row: row.duration, default=None)
    during = [
        [row for row in found if row.time < stop and row.time + row.duration > start]
        for start, stop in clip.spans
    ]
    return (
        bool(main and main.label in truths),
        bool(main and abs((main.symbol_rate or 0) / SYSTEMS[name].baud - 1) < 0.01),
        sum(any(row.label in truths for row in rows) for rows in during),
        sum(
            any(row.label not in [*truths, "unknown"] and row.confidence > 0.9 for row in rows)
            for rows in during
        ),
        len(during),
    )


def negatives(rng: np.random.Generator, count: int) -> Iterator[tuple[str, Clip]]:
    for name in MODEMS:
        yield from ((name, audio_signals.sideband_receiver(rng, name)) for _ in range(count))
    for make in (audio_signals.speech, audio_signals.music):
        yield from ((make.__name__, make(rng)) for _ in range(3 * count))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seed", type=int, default=2)
    parser.add_argument("--count", type=int, default=20, help="files of each system")
    parser.add_argument("--cnr-db", type=float, nargs=2, default=(10, 35))
    parser.add_argument("--input")
    parser.add_argument("--only-fm", action="store_true")
    parser.add_argument("--each", action="store_true", help="print each file that is named wrongly")
    asked = parser.parse_args()
    model, search, rng = rm.load("general"), Search(input=asked.input), np.random.default_rng(asked.seed)
    by_system, by_condition = defaultdict(list), defaultdict(list)
    for name in np.repeat(list(SYSTEMS), asked.count).tolist():
        clip = audio_signals.fm_receiver(rng, name, asked.cnr_db)
        found = list(detections_in(recorded(clip), model, search))
        by_system[name].append(result := marks(found, name, clip))
        for condition in (*clip.conditions, "all"):
            by_condition[condition].append(result)
        if asked.each and not result[0]:
            print(
                name, clip.rate, *clip.conditions, *(f"{row.label} {row.confidence:.2f}" for row in found[:4])
            )
    print(hardware(), end="\n\n")
    table = []
    for name, results in [*by_system.items(), *sorted(by_condition.items())]:
        right, timed, named, wrong, sent = np.sum(results, 0)
        shares = (right / len(results), timed / len(results), named / sent, wrong / sent)
        table.append((name, len(results), *(f"{share:.1%}" for share in shares)))
    headings = ("longest row right", "its rate within 1%", "transmissions named", "wrong above 0.9")
    print_table(("FM audio", "files", *headings), table)
    if not asked.only_fm:
        taken = defaultdict(list)
        for name, clip in negatives(rng, asked.count):
            taken[name].append(search.input_of(recorded(clip), model))
        kinds = ("ssb", "fm", "sound", "iq")
        print_table(("taken for", *kinds), [(name, *map(each.count, kinds)) for name, each in taken.items()])


if __name__ == "__main__":
    main()
