"""Accuracy, honesty and speed of `fit`.

python -m benchmarks.few_labels radar --snr -5 0 5 --per-class 25 50
python -m benchmarks.few_labels other-pulses other-streams --per-class 5 50 --base auto
python -m benchmarks.few_labels real-pulses hardware-pulses --per-class 5 50
"""

import argparse
import time
from collections.abc import Iterator

import jax
import numpy as np

import radmod_jax as rm
from benchmarks import stand_in_waveforms, timing
from radmod_jax.report.metrics import calibration_error, wilson_interval

STAND_INS = stand_in_waveforms.DEVELOPMENT | stand_in_waveforms.HELD_OUT
OWN_SETS = {"radar": (-5, 0, 5), "sig1024": (0, 10)}  # with their default SNRs
TEST_SIGNALS = 1200
HEADER = (
    "Set",
    "SNR, dB",
    "A class",
    "Test, %",
    "Unknown, %",
    "Wrong above 0.9, %",
    "Estimate, %",
    "Calibration error",
    "Fit, s",
    "Signals/s",
)


def examples(name: str, seed: int, per_class: int, snr_db: float) -> tuple[list[np.ndarray], list[str]]:
    if name in STAND_INS:
        return stand_in_waveforms.draw(STAND_INS[name], seed, per_class, snr_db)
    signal_set = rm.waveforms.SETS[name]()
    count = per_class * len(signal_set.classes)
    batch = jax.device_get(rm.waveforms.draw(signal_set, jax.random.key(seed), count, snr_db))
    signals = [iq[:length] for iq, length in zip(batch.iq, batch.length, strict=True)]
    return signals, [signal_set.classes[label] for label in batch.label]


def trial(name: str, snr_db: float, per_class: int, base: str | None, seed: int) -> tuple:
    signals, names = examples(name, 2 * seed, per_class, snr_db)
    start = time.perf_counter()
    classifier = rm.fit(signals, names, base=base)
    seconds = time.perf_counter() - start
    signals, names = examples(name, 2 * seed + 1, -(-TEST_SIGNALS // len(classifier.classes)), snr_db)
    prediction = classifier.predict(signals)
    start = time.perf_counter()
    classifier.predict(signals)
    rate = len(signals) / (time.perf_counter() - start)
    correct = np.array(prediction.labels) == names
    refused = np.array(prediction.labels) == "unknown"
    estimate = classifier.notes["cross_validation"]
    return (
        name,
        f"{snr_db:g}",
        per_class,
        percent(correct.mean(), wilson_interval(correct.sum(), len(correct))),
        f"{100 * refused.mean():.1f}",
        f"{100 * np.mean(~correct & ~refused & (prediction.confidence > 0.9)):.1f}",
        percent(estimate["accuracy"], estimate["interval"]),
        f"{calibration_error(prediction.confidence, correct):.3f}",
        seconds,
        rate,
    )


def percent(accuracy: float, interval: tuple[float, float]) -> str:
    return f"{100 * accuracy:.1f} ({100 * interval[0]:.1f}–{100 * interval[1]:.1f})"


def trials(options: argparse.Namespace) -> Iterator[tuple]:
    for name in options.sets:
        for snr_db in options.snr or OWN_SETS.get(name) or STAND_INS[name].snrs_db:
            for per_class in options.per_class:
                yield trial(name, float(snr_db), per_class, options.base, options.seed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sets", nargs="+", choices=[*OWN_SETS, *STAND_INS])
    parser.add_argument("--snr", nargs="+", type=float, help="in dB; each set has its own default")
    parser.add_argument("--per-class", nargs="+", type=int, default=[5, 25, 50])
    parser.add_argument("--base", help="auto or a model; none by default")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    print(timing.hardware(), end="\n\n")
    timing.print_table(HEADER, trials(options))


if __name__ == "__main__":
    main()
