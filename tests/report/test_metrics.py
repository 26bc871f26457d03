import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import binomtest
from sklearn.metrics import f1_score, precision_recall_fscore_support

from radmod_jax.report.evidence import Evidence
from radmod_jax.report.figures import training_curves
from radmod_jax.report.metrics import (
    best_temperature,
    calibration_error,
    paired_difference,
    summarise,
    wilson_interval,
)
from radmod_jax.report.report import write_report


@pytest.mark.parametrize(("correct", "count"), [(0, 5), (3, 7), (1072, 1200), (50, 50)])
def test_intervals_match_scipy(correct, count):
    expected = binomtest(correct, count).proportion_ci(method="wilson")
    assert wilson_interval(correct, count) == pytest.approx(tuple(expected), abs=1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_precision_and_f1_match_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    labels, snr_db = rng.choice([0, 1, 2, 4], 60), rng.choice([-2.0, 6.0], 60)  # no signal is a "d"
    predicted = np.where(rng.random(60) < 0.6, labels, rng.integers(5, size=60)).clip(1)  # no answer is "a"
    metrics = summarise(predicted, np.ones(60), labels, snr_db, "abcde")
    expected = precision_recall_fscore_support(labels, predicted, labels=[0, 1, 2, 4], zero_division=0)
    found = [
        [cell[name] for cell in metrics["by_class"].values()]
        for name in ("precision", "accuracy", "f1", "count")
    ]
    np.testing.assert_allclose(found, expected)
    for cell, kept in ((metrics, ...), (metrics["by_snr"]["-2"], snr_db < 0)):
        present = np.unique(labels[kept])
        assert cell["macro_f1"] == pytest.approx(
            f1_score(labels[kept], predicted[kept], labels=present, average="macro")
        )


@pytest.mark.parametrize(("wins", "losses"), [(0, 1), (4, 4), (3, 12), (30, 0), (5100, 4900)])
def test_the_paired_test_matches_scipy(wins, losses):
    first, second = np.repeat([[1, 0, 1, 0], [0, 1, 1, 0]], (wins, losses, 20, 7), axis=1).astype(bool)
    result = paired_difference(first, second)
    assert result["p_value"] == pytest.approx(binomtest(wins, wins + losses).pvalue, rel=1e-8)
    assert result["difference"] == pytest.approx(first.mean() - second.mean())
    assert paired_difference(first, first)["p_value"] == 1


def test_the_paired_interval_covers_the_true_difference():
    draws = np.random.default_rng(0).choice(4, (2000, 300), p=(0.12, 0.06, 0.7, 0.12))
    intervals = [paired_difference(each % 2 == 0, np.isin(each, (1, 2)))["interval"] for each in draws]
    assert np.mean([low < 0.06 < high for low, high in intervals]) == pytest.approx(0.95, abs=0.015)


def test_the_temperature_undoes_overconfidence():
    rng = np.random.default_rng(0)
    logits = rng.normal(size=(20000, 4)) * 2
    labels = (logits + rng.gumbel(size=logits.shape)).argmax(-1)  # drawn from softmax(logits)
    assert best_temperature(3 * logits, labels) == pytest.approx(3, rel=0.03)
    correct = logits.argmax(-1) == labels
    honest, boastful = (softmax(scale * logits, axis=1).max(-1) for scale in (1, 3))
    assert calibration_error(honest, correct) < 0.01
    assert calibration_error(boastful, correct) == pytest.approx(boastful.mean() - correct.mean(), abs=0.005)


def test_validation_is_drawn_over_the_stage_that_has_it():
    curve = {"step": [2, 4], "loss": [0.5, None], "accuracy": [0.25, 0.75], "kept_step": 2}
    first, second, accuracy = training_curves({"a": np.ones(3), "b": np.arange(4.0)}, {"b": curve}).axes
    assert len(first.lines) == 1 and accuracy.lines[0].get_xydata().tolist() == [[2, 25], [4, 75]]
    np.testing.assert_equal(second.lines[1].get_xydata(), [[2, 0.5], [4, np.nan]])
    assert second.lines[2].get_xdata() == [2, 2]


def test_a_summary_and_its_page_keep_labels_as_text(tmp_path):
    classes = ("<script>x</script>", r"$\broken{$", "_c")
    labels = np.array([0, 0, 1, 1])
    metrics = summarise(np.array([0, 2, 1, 1]), np.ones(4), labels, np.array([0, 5, 5, np.nan]), classes)
    assert metrics["accuracy"] == 0.75 and metrics["confusion"] == [[1, 0, 1], [0, 2, 0], [0, 0, 0]]
    assert {snr: cell["accuracy"] for snr, cell in metrics["by_snr"].items()} == {"0": 1, "5": 0.5}
    evidence = Evidence(
        classes, {name: np.exp(1j * np.arange(9)) for name in classes}, np.eye(4)[:, :1], labels, np.zeros(4)
    )
    write_report(tmp_path / "page.html", "<b>", metrics, evidence)
    page = (tmp_path / "page.html").read_text()
    assert "<script>" not in page and "<b>" not in page and "&lt;script&gt;x" in page
