"""How often a model fitted on four classes says "unknown": of four others, and of its own.

python -m benchmarks.unknown radar other-pulses other-streams sig1024 --per-class 5 50
"""

import argparse
import itertools

import numpy as np

import radmod_jax as rm
from benchmarks import timing
from benchmarks.few_labels import OWN_SETS, STAND_INS, examples

SNR_DB, CLEANER_DB, NOISIER_DB = 5.0, 30.0, 0.0
TESTED = 64  # signals of a class
HEADER = (
    *("Set", "A class", "Own right, %", "Own unknown, %", f"At {CLEANER_DB:g} dB", f"At {NOISIER_DB:g} dB"),
    *("Others unknown, %", "By split", "Others named above 0.9, %"),
)


def trials(name: str, per_class: int, splits: int) -> tuple:
    learned = examples(name, 0, per_class, SNR_DB)
    tests = [examples(name, 1, TESTED, snr_db) for snr_db in (SNR_DB, CLEANER_DB, NOISIER_DB)]
    rng, figures = np.random.default_rng(1), []
    for _ in range(splits):
        own, others = np.split(rng.permutation(sorted(set(learned[1])))[:8], 2)
        classifier = rm.fit(*only(own, *learned), base=None)
        answers = [np.array(classifier.predict(only(own, *test)[0]).labels) for test in tests]
        foreign = classifier.predict(only(others, *tests[0])[0])
        refused = np.array(foreign.labels) == "unknown"
        right = answers[0] == only(own, *tests[0])[1]
        flags = (
            right,
            *(each == "unknown" for each in answers),
            refused,
            ~refused & (foreign.confidence > 0.9),
        )
        figures.append(100 * np.mean(flags, 1))
    *means, sure = (f"{mean:.1f}" for mean in np.mean(figures, 0))
    return name, per_class, *means, ", ".join(f"{row[-2]:.0f}" for row in figures), sure


def only(classes: np.ndarray, signals: list[np.ndarray], names: list[str]) -> tuple[list, list[str]]:
    chosen = np.isin(names, classes)
    return list(itertools.compress(signals, chosen)), list(itertools.compress(names, chosen))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sets", nargs="+", choices=[*OWN_SETS, *STAND_INS])
    parser.add_argument("--per-class", nargs="+", type=int, default=[5, 50])
    parser.add_argument("--splits", type=int, default=4, help="random choices of the classes")
    options = parser.parse_args()
    cases = itertools.product(options.sets, options.per_class)
    timing.print_table(HEADER, (trials(name, per_class, options.splits) for name, per_class in cases))


if __name__ == "__main__":
    main()
