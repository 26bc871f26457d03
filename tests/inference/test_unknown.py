import json
from dataclasses import replace
from pathlib import Path

import jax
import numpy as np
import pytest
from scipy import signal, stats

import radmod_jax as rm
from radmod_jax import data
from radmod_jax.data.source import View
from radmod_jax.inference.decision import Naming, doubted
from radmod_jax.inference.familiarity import learn_familiarity, upper_limit
from radmod_jax.inference.noise_level import is_analytic, noise_share, with_noise_share
from radmod_jax.inference.scoring import score

STORED = Path(__file__).parents[1] / "stored" / "v3"


@pytest.fixture(scope="module")
def classifier(tiny_run):
    return rm.load(tiny_run)


def test_a_run_finds_foreign_signals_stranger_than_its_own(classifier, tiny):
    cycles = np.random.default_rng(0).uniform([[0.03], [0.38]], [[0.06], [0.45]], (12, 2, 1)) * np.arange(128)
    pairs_of_tones = np.exp(2j * np.pi * cycles).sum(1)
    own = classifier.assess(next(data.batches(tiny().splits.test)).iq).strangeness
    assert np.mean(own > 1) < 0.1
    assert classifier.assess(pairs_of_tones).strangeness.min() > np.quantile(own, 0.75)


def test_unknown_changes_labels_and_confidence_but_no_probability():
    classifier, iq = rm.load(STORED / "model"), np.load(STORED / "answers.npz")["iq"]
    labels, probabilities = prediction = classifier.predict(iq)
    trusting = replace(classifier, familiarity=None).predict(iq)
    np.testing.assert_array_equal(probabilities, trusting.probabilities)
    np.testing.assert_array_equal(trusting.confidence, probabilities.max(1))
    refused = np.array(labels) != trusting.labels
    assert (
        set(np.array(labels)[refused]) == {"unknown"}
        and (abs(prediction.confidence[refused] - 0.7) < 0.2).all()
    )


def test_the_commands_agree_with_predict(cli, tmp_path):
    answers = np.load(STORED / "answers.npz")
    foreign, model = answers["iq"][answers["labels"] == "unknown"], ("--model", STORED / "model", "--json")
    np.savez(tmp_path / "set.npz", iq=foreign, labels=["LFM", "pair"])
    metrics = json.loads(cli("evaluate", tmp_path / "set.npz", *model).out)
    assert metrics["refused"] == 2 and metrics["confidently_wrong"] == 0
    assert [metrics["by_class"][name]["accuracy"] for name in ("LFM", "pair")] == [0, 1]
    np.save(tmp_path / "one.npy", foreign[-1])
    assert [row["label"] for row in cli("classify", tmp_path / "one.npy", *model).objects] == ["unknown"]


def test_a_papers_set_is_scored_by_the_likeliest_class(classifier, tiny):
    known = classifier.familiarity
    wary = replace(classifier, familiarity=replace(known, typical=-9.0, limit=-8.0))
    test = tiny().splits.test
    on_paper, elsewhere = score(wary, test), score(wary, View(test))
    assert on_paper.refused.all() and on_paper.correct.mean() > 0.7 and not elsewhere.correct.any()


@pytest.mark.parametrize("count", [10, 20, 200, 5000])
@pytest.mark.parametrize("law", [stats.norm, stats.expon, stats.chi2(3), stats.t(6)])
def test_the_limit_holds_for_small_samples_and_long_tails(law, count):
    samples = law.rvs(size=(200, count), random_state=0)
    assert 0 < law.sf([upper_limit(sample, 0.002) for sample in samples]).mean() < 0.008


@pytest.mark.parametrize(("per_class", "refused"), [(5, 0.5), (40, 0.8)])
def test_clusters_keep_their_own_points_and_refuse_another_cluster(per_class, refused):
    rng, shares = np.random.default_rng(per_class), []
    labels, folds = np.arange(4 * per_class) % 4, np.arange(4 * per_class) // 4 % 5
    for _ in range(8):
        centres, spreads = 3 * rng.normal(size=(5, 30)), np.array([0.3, 1, 1, 1.5, 1])[:, None]
        points = (centres + spreads * rng.normal(size=(per_class + 200, 5, 30))).astype(np.float32)
        examples = points[:per_class, :4].reshape(-1, 30)
        known = learn_familiarity([np.ones(32)] * len(labels), {"features": examples}, labels, 5, folds)
        fresh = {"features": points[per_class:].reshape(-1, 30)}
        shares.append((known.strangeness(fresh, np.zeros(1000, int)) > 1).reshape(-1, 5).mean(0))
        assert not known.strangeness(fresh, np.full(1000, 4)).any(), "a class with no examples takes anything"
    assert np.mean(shares, 0)[:4].mean() < 0.02 and np.mean(shares, 0)[4] > refused


def test_too_few_examples_set_no_limit():
    points, labels = np.random.default_rng(0).normal(size=(6, 4)), np.arange(6) % 2
    assert learn_familiarity([np.ones(32)] * 6, {"features": points}, labels, 2, np.arange(6) // 2) is None


def test_confidence_falls_to_even_odds_at_the_limit():
    namings = [doubted(Naming("LFM", 0.99), strangeness) for strangeness in (0, 0.75, 1, 1.001, 99)]
    assert [naming.label for naming in namings] == 3 * ["LFM"] + 2 * ["unknown"]
    assert [naming.confidence for naming in namings] == pytest.approx([0.99, 0.75, 0.5, 0.5, 0.9], abs=1e-3)
    assert namings[-1].runners_up == (("LFM", 0.99),)


@pytest.mark.parametrize("real", [False, True])
def test_noise_is_measured_and_added_in_kind(real):
    rng = np.random.default_rng(0)
    iq = np.exp(1.3j * np.arange(8192)) + rng.normal(size=(8192, 2)) @ [0.1, 0.1j]
    iq = signal.hilbert(iq.real) if real else iq
    noisier = with_noise_share(iq, 0.4)
    assert (noise_share(iq), noise_share(noisier)) == pytest.approx((0.02 / 1.02, 0.4), rel=0.15)
    assert is_analytic(iq) == is_analytic(noisier) == real


def test_a_real_signal_is_taken_in_its_analytic_form(classifier):
    iq = jax.device_get(rm.waveforms.radar(jax.random.key(1), 20, 10.0, samples=128, lengths=(96, 128)))
    real = [row[:length].real for row, length in zip(iq.iq, iq.length, strict=True)]
    expected = classifier.predict([signal.hilbert(row, 8192)[: len(row)] for row in real]).probabilities
    np.testing.assert_allclose(classifier.predict(iq.iq.real).probabilities, expected, atol=0.02)
