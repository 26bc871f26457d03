"""A model in format 3, which can say "unknown", and its answers. Never regenerate them."""

from pathlib import Path

import numpy as np

import radmod_jax as rm

STORED = Path(__file__).parent


def test_it_refuses_the_same_signals_before_and_after_saving_anew(tmp_path):
    expected = np.load(STORED / "v3" / "answers.npz")
    rm.load(STORED / "v3" / "model").save(tmp_path / "model")
    for folder in (STORED / "v3" / "model", tmp_path / "model"):
        prediction = rm.load(folder).predict(expected["iq"])
        assert prediction.labels == expected["labels"].tolist() and "unknown" in prediction.labels
        np.testing.assert_allclose(prediction.probabilities, expected["probabilities"], atol=1e-4)
        np.testing.assert_allclose(prediction.confidence, expected["confidence"], atol=1e-2)


def test_an_older_model_refuses_none_of_them():
    iq = np.load(STORED / "v3" / "answers.npz")["iq"]
    assert "unknown" not in rm.load(STORED / "v1" / "model").predict(iq).labels
