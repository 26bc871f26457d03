from types import SimpleNamespace

import numpy as np

from benchmarks.ranges import sweep
from radmod_jax.inference.inputs import SignalError


def test_each_answer_counts_once_and_a_refusal_spares_the_rest_of_its_batch():
    script = [
        ("A", 0.99),
        ("A", 0.5),
        ("B", 0.95),
        ("B", 0.85),
        ("unknown", 0.99),
        None,
        ("A", 0.5),
        ("A", 0.2),
    ]

    def predict(signals):
        given = [script[int(iq[0])] for iq in signals]
        if None in given:
            raise SignalError(given.index(None), "is too short")
        labels, confidence = zip(*given, strict=True)
        return SimpleNamespace(labels=labels, confidence=np.array(confidence))

    def cells(true):
        def answer(signals):
            return sweep.answers(SimpleNamespace(predict=predict), signals)

        return sweep.row("row", lambda _, number: (np.array([number]), true), answer, len(script), 0)[1:]

    assert cells(("A",)) == ["50.0%", "12.5%", "12.5%", "12.5%"]
    assert cells(()) == ["", "12.5%", "12.5%", "25.0%"]
