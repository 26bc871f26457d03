"""`radmod --help`, and `predict` with each bundled model: rates, start-up, compilations and memory."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial

import jax
import numpy as np

import radmod_jax as rm
from benchmarks import contest, peak
from benchmarks.contest import Entry
from benchmarks.timing import hardware, measure, print_table
from benchmarks.transforms import noise

MODELS = {"radar": 2048, "sig1024": 2048, "general": 256}  # with the signals in a large batch
NEW_BATCHES = (2, 3, 17, 100, 129)


def signals(classifier: rm.Classifier, count: int) -> list[np.ndarray]:
    """Of many lengths where the model takes them, up to the length that it trained on."""
    shortest, samples = classifier.lengths[0], classifier.contract.samples
    lengths = np.random.default_rng(count).integers(max(shortest, samples // 2), samples + 1, count)
    iq = noise(count, samples)  # the work does not depend on the content
    return [row[:length] for row, length in zip(iq, lengths, strict=True)]


def predictions(model: str) -> Iterator[Entry]:
    classifier, compilations = rm.load(model), []
    jax.monitoring.register_event_duration_secs_listener(
        lambda event, *_, **__: compilations.append("backend_compile" in event)
    )

    def facts() -> dict[str, float]:
        before = sum(compilations)
        assert before, "JAX no longer reports compilations under that name"
        for count in NEW_BATCHES:
            classifier.predict(signals(classifier, count))
        return {"compilations": sum(compilations) - before, "gb": peak.jax_gb()}

    yield Entry(f"{model}, one", partial(classifier.predict, signals(classifier, 1)), 1, seconds=0.3)
    many = signals(classifier, MODELS[model])
    yield Entry(f"{model}, many", partial(classifier.predict, many), len(many), facts)


def rows() -> Iterator[tuple[object, ...]]:
    for model, batch in MODELS.items():
        results = dict(contest.run([contest.Contender(model, partial(predictions, model))], limit=600))
        one, many = results[f"{model}, one"], results[f"{model}, many"]
        latency = 1000 / one["rate"]
        yield model, batch, many["rate"], latency, one["first_call"], many["compilations"], many["gb"]


def main() -> None:
    print(hardware(), end="\n\n")
    header = "Model", "Batch", "Signals/s", "One signal (ms)", "First call (s)", "Recompilations", "Peak GB"
    print_table(header, rows())
    command = [sys.executable, "-m", "radmod_jax", "--help"]
    rate = measure(partial(subprocess.check_output, command)).rate
    print(f"`radmod --help` answers in {1 / rate:.2f} s.\n")


if __name__ == "__main__":
    main()
