"""Recall, precision and mean average precision of a detector, on generated scenes or annotated recordings.

    python -m benchmarks.detection [FOLDER ...] [--detector MODULE:FUNCTION] [--count 40] [--seed 0]

A detector takes complex64 samples, and returns boxes with `start` and `stop` in samples, `low` and `high` in
cycles a sample, and `snr_db`. By default it is `rm.scan`, which also names the signals.
"""

import argparse
import pkgutil
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

import radmod_jax as rm
from radmod_jax.data import scenes
from radmod_jax.report.detection_metrics import detection_metrics, match
from radmod_jax.waveforms.scenes import SCENE_SETS

ROWS = {
    "8 to 12 separate signals at 10 to 25 dB": SCENE_SETS["separate_scenes"],
    "The same at 10 to 45 dB": replace(SCENE_SETS["separate_scenes"], snr_db=(10.0, 45.0)),
    "Everything": SCENE_SETS["scenes"],
}
_load = cache(rm.load)


def scan(iq: np.ndarray) -> list[Any]:
    return [signal.box for signal in rm.scan(iq, _load("general"))]


def row(name: str, boxed: Iterable[scenes.BoxedRecording], detect: Callable[..., Sequence[Any]]) -> str:
    pairs, speeds, missed = [], [], Counter()
    for recording, truth in boxed:
        iq, begun = recording[:], time.perf_counter()
        pairs.append((truth, found := list(detect(iq))))
        speeds.append(len(iq) / (time.perf_counter() - begun) / 1e6)
        missed.update(box.label for box, lost in zip(truth, match(truth, found)[1], strict=True) if lost)
    metrics = detection_metrics(pairs)
    shares = [f"{metrics[each]:.3f}" for each in ("recall", "precision", "mean_average_precision")]
    worst = ", ".join(f"{label} {count}" for label, count in missed.most_common(5))
    return f"| {name} | {metrics['signals']} | {' | '.join(shares)} | {np.median(speeds):.1f} | {worst} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="*", type=Path, help="annotated SigMF, in place of generated scenes")
    parser.add_argument("--detector", type=pkgutil.resolve_name, default=scan)
    parser.add_argument("--count", type=int, default=40, help="scenes for each row")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rows = {folder.name: scenes.open_boxed(folder) for folder in options.folders} or {
        name: scenes.draw(scene_set, options.count, options.seed) for name, scene_set in ROWS.items()
    }
    print("| Scenes | Signals | Recall | Precision | mAP | MS/s | Most missed |\n" + "|---" * 7 + "|")
    for name, boxed in rows.items():
        print(row(name, boxed, options.detector), flush=True)


if __name__ == "__main__":
    main()
