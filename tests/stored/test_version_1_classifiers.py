"""A small folder of each kind of classifier, and its answers, as 0.2.0 wrote them. Never regenerate them."""

import json
from pathlib import Path

import numpy as np
import pytest

import radmod_jax as rm
from radmod_jax.inference.naming import name_signals

STORED = Path(__file__).with_name("v1_classifiers")
INTAKES = {
    "general": "cut-outs",
    "radar": "pulses",
    "sig1024": "frames",
    "fit": "cut-outs",
    "fit_on_base": "frames",
}


@pytest.mark.parametrize("name", INTAKES)
def test_it_gives_the_same_answers_before_and_after_saving_anew(name, tmp_path):
    stored = dict(np.load(STORED / "answers.npz"))
    classifier = rm.load(STORED / name)
    assert classifier.intake == INTAKES[name]
    classifier.save(tmp_path / name)
    assert rm.load(tmp_path / name).architecture == classifier.architecture

    signals = {"radar": list(stored["pulses"]), "general": [*stored["frames"], stored["sweep"]]}
    probabilities = classifier.predict(signals.get(name, stored["frames"])).probabilities
    # The small `general` is unsure of everything, so it needs a finer bound to show a change.
    np.testing.assert_allclose(probabilities, stored[name], atol=1e-4 if name == "general" else 1e-3)

    long = stored["frames"].ravel()[:5500]
    pooled = {
        "cut-outs": lambda: name_signals(classifier, [[long], [stored["sweep"]]]),
        "pulses": lambda: rm.scan(np.pad(stored["pulses"], ((0, 0), (300, 300))).ravel(), classifier),
        "frames": lambda: rm.scan(long, classifier),
    }[classifier.intake]()
    expected = json.loads((STORED / "pooled_answers.json").read_text())[name]
    assert [(each.label, each.confidence) for each in pooled] == [
        (label, pytest.approx(confidence, abs=1e-3)) for label, confidence in expected
    ]
