import csv
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import safetensors.numpy
from scipy.stats import binomtest

import radmod_jax as rm
from radmod_jax import data
from radmod_jax.report import figures


def rows_of(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_a_run_keeps_each_answer_and_its_costs(tiny, tiny_run):
    (batch,) = data.batches(tiny().splits.test)
    classifier, rows = rm.load(tiny_run), rows_of(tiny_run / "predictions.csv")
    expected = replace(classifier, familiarity=None).predict(batch.iq, batch.length)  # on a paper's set
    assert [row["label"] for row in rows] == expected.labels
    assert [row["truth"] for row in rows] == [classifier.classes[label] for label in batch.label]
    np.testing.assert_allclose([float(row["confidence"]) for row in rows], expected.confidence, atol=1e-5)
    metrics = json.loads((tiny_run / "metrics.json").read_text())
    weights = safetensors.numpy.load_file(tiny_run / "model/model.safetensors")
    assert metrics["parameters"] == sum(
        each.size for name, each in weights.items() if name.startswith("params")
    )
    assert metrics["flops"] > 2 * metrics["parameters"] and 0.001 < metrics["latency_ms"] < 1000


def test_compare_pairs_the_same_signals_wherever_they_came_from(cli, tiny, tiny_run, tmp_path):
    for name, overrides in {"same": {}, "seed": {"seed": 1}, "snr": {"data.snr_db": 19.0}}.items():
        data.write(tiny(overrides).splits.test, tmp_path / f"{name}.npz")
        scored = cli("evaluate", tmp_path / f"{name}.npz", "--model", tiny_run, "--out", tmp_path / name)
        assert "Macro F1" in scored.out
    (same,) = cli("compare", tiny_run, tmp_path / "same", "--json").objects
    assert (same["count"], same["only_right"], same["p_value"]) == (24, [0, 0], 1)
    for other in ("seed", "snr"):
        assert "not tested on the same signals" in cli("compare", tiny_run, tmp_path / other).complaint
    assert "no predictions.csv" in cli("compare", tiny_run, tmp_path).complaint
    assert "is damaged" in cli("compare", tiny_run, tiny_run / "metrics.json").complaint
    assert "a run's own results" in cli("evaluate", "radar", "--model", tiny_run, "--out", tiny_run).complaint


def test_compare_takes_a_sweeps_cells_seed_by_seed(cli, tiny_run, tmp_path):
    text = (tiny_run / "predictions.csv").read_text()
    for folder, spoilt in {"a/seed0": 0, "a/seed1": 0, "a/seed2": 0, "b/seed0": 7, "b/seed1": 2}.items():
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / "predictions.csv").write_text(text.replace(",1,", ",0,", spoilt))
    found = [each["p_value"] for each in cli("compare", tmp_path / "a", tmp_path / "b", "--json").objects]
    assert found == pytest.approx([binomtest(0, spoilt).pvalue for spoilt in (7, 2)])
    assert "+29.17" in cli("compare", tmp_path / "a", tmp_path / "b").out


def test_figures_need_no_model_and_keep_classes_apart(cli, tiny_run, tmp_path, monkeypatch):
    run = shutil.copytree(tiny_run, tmp_path / "run", ignore=shutil.ignore_patterns("model", "checkpoints"))
    drawn, draw = [], figures.embedding
    monkeypatch.setattr(figures, "embedding", lambda *given: drawn.append(given) or draw(*given))
    assert "no test signal has a known SNR" in cli("figures", run, "--snr-db=-4:0").complaint
    assert cli("figures", run, "--snr-db=20").code == 0
    names = {path.stem for path in run.glob("figures/*.pdf") if path.read_bytes().startswith(b"%PDF")}
    assert names == {"examples", "training", "accuracy", "confusion", "pca", "tsne"}
    plane, evidence, _ = drawn[-1]
    nearest = np.linalg.norm(plane - plane[:, None], axis=-1).argsort()[:, 1]
    assert np.mean(evidence.labels[nearest] == evidence.labels) > 0.6
    by_class = json.loads((run / "metrics.json").read_text())["by_class"]
    expected = {name: f"{100 * cell['f1']:.2f}" for name, cell in by_class.items()}
    assert {row["class"]: row["F1"] for row in rows_of(run / "figures/by_class.csv")} == expected
