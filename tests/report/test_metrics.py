import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import binomtest

from radmod_jax.report.metrics import best_temperature, calibration_error, summarise, wilson_interval
from radmod_jax.report.report import Evidence, write_report


@pytest.mark.parametrize(("correct", "count"), [(0, 5), (3, 7), (1072, 1200), (50, 50)])
def test_intervals_match_scipy(correct, count):
    expected = binomtest(correct, count).proportion_ci(method="wilson")
    assert wilson_interval(correct, count) == pytest.approx(tuple(expected), abs=1e-6)


def test_the_temperature_undoes_overconfidence():
    rng = np.random.default_rng(0)
    logits = rng.normal(size=(20000, 4)) * 2
    labels = (logits + rng.gumbel(size=logits.shape)).argmax(-1)  # drawn from softmax(logits)
    assert best_temperature(3 * logits, labels) == pytest.approx(3, rel=0.03)
    correct = logits.argmax(-1) == labels
    honest, boastful = (softmax(scale * logits, axis=1).max(-1) for scale in (1, 3))
    assert calibration_error(honest, correct) < 0.01
    assert calibration_error(boastful, correct) == pytest.approx(boastful.mean() - correct.mean(), abs=0.005)


def test_a_summary_and_its_page_keep_labels_as_text(tmp_path):
    classes = ("<script>x</script>", r"$\broken{$", "_c")
    labels = np.array([0, 0, 1, 1])
    metrics = summarise(np.array([0, 2, 1, 1]), np.ones(4), labels, np.array([0, 5, 5, np.nan]), classes)
    assert metrics["accuracy"] == 0.75 and metrics["confusion"] == [[1, 0, 1], [0, 2, 0], [0, 0, 0]]
    assert {snr: cell["accuracy"] for snr, cell in metrics["by_snr"].items()} == {"0": 1, "5": 0.5}
    evidence = Evidence(
        classes, {name: np.exp(1j * np.arange(9)) for name in classes}, np.eye(4)[:, :1], labels
    )
    write_report(tmp_path / "page.html", "<b>", metrics, evidence)
    page = (tmp_path / "page.html").read_text()
    assert "<script>" not in page and "<b>" not in page and "&lt;script&gt;x" in page
