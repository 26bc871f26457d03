import json

import jax
import numpy as np
import pytest

import radmod_jax as rm
from radmod_jax.classifiers.few_shot import templates
from radmod_jax.classifiers.few_shot.discriminants import fit_kernel, fit_pairs
from radmod_jax.classifiers.few_shot.examples import MAX_EXAMPLES, prepared
from radmod_jax.classifiers.few_shot.expert_panel import kernel_scores, pair_scores
from radmod_jax.classifiers.few_shot.folds import assign_folds, independent_trials, training_sets
from radmod_jax.classifiers.few_shot.stacking import fit_stack
from radmod_jax.data import open_labelled
from radmod_jax.report.metrics import wilson_interval

CODES = np.random.default_rng(0).choice([-1, 1], (2, 15))
NAMES = ["code <a>", "code β", "random chips", "sweep"]


def noise(rng, shape, power):
    return rng.normal(size=(*shape, 2)) @ [1, 1j] * np.sqrt(power / 2)


def pulse(rng, name, length, noise_power=0.7, carriers=(-0.4, 0.4)):
    time = np.arange(length) / length
    if name == "sweep":
        shape = np.exp(1j * np.pi * rng.uniform(12, 18) * time**2)
    else:
        chips = rng.choice([-1, 1], 15) if name == "random chips" else CODES[NAMES.index(name)]
        shape = chips[(15 * time).astype(int)]
    carrier = np.exp(2j * np.pi * (rng.uniform(*carriers) * np.arange(length) + rng.uniform()))
    return shape * carrier + noise(rng, (length,), noise_power)


def examples(seed, counts):
    rng = np.random.default_rng(seed)
    names = rng.permutation(np.repeat(NAMES, counts)).tolist()
    return [pulse(rng, name, rng.integers(100, 129)) for name in names], names


def accuracy(classifier, signals, names):
    return np.mean(np.array(classifier.predict(signals).labels) == names)


@pytest.fixture(scope="module")
def fitted():
    return rm.fit(*examples(1, [6, 10, 12, 12]), base=None)


@pytest.fixture(scope="module")
def fresh():
    return examples(2, [30] * 4)


def test_learns_unbalanced_classes_and_knows_how_well(fitted, fresh):
    estimate = fitted.notes["cross_validation"]
    assert fitted.classes == tuple(NAMES) == tuple(estimate["by_class"])
    assert accuracy(fitted, *fresh) > 0.88
    assert estimate["interval"][0] < accuracy(fitted, *fresh) <= estimate["interval"][1] + 0.01
    assert fitted.predict(fresh[0]).confidence.mean() == pytest.approx(accuracy(fitted, *fresh), abs=0.08)


def test_answer_ignores_amplitude_phase_and_batch(fitted, fresh):
    signals = fresh[0]
    changed = [iq * 10.0 ** (index % 9 - 4) * np.exp(1j * index) for index, iq in enumerate(signals)]
    expected = fitted.predict(signals).probabilities[:40]
    np.testing.assert_allclose(fitted.predict(changed[39::-1]).probabilities[::-1], expected, atol=2e-3)


def test_takes_pulses_longer_than_any_example(fitted):
    rng = np.random.default_rng(3)
    names = ["code <a>", "code β", "sweep"] * 4
    assert accuracy(fitted, [pulse(rng, name, rng.integers(200, 256)) for name in names], names) > 0.8


def test_refuses_another_family_but_not_its_own_when_cleaner(fitted):
    rng = np.random.default_rng(9)
    tones = rng.permuted(np.tile(np.arange(4), (30, 1)), axis=1).repeat(32, 1)
    hops = np.exp(2j * np.pi * np.cumsum(0.1 * tones, 1)) + noise(rng, (30, 128), 0.1)
    assert fitted.predict(hops).labels.count("unknown") > 24
    names = ["code <a>", "code β", "sweep"] * 10
    assert accuracy(fitted, [pulse(rng, name, 120, 1e-4) for name in names], names) > 0.9


def test_learns_real_pulses_as_they_are(monkeypatch):
    monkeypatch.setattr("radmod_jax.classifiers.few_shot.experts._FEWEST_RANKED", 8)  # as many examples would
    rng, names = np.random.default_rng(10), ["code <a>", "code β", "sweep"] * 20
    real = np.array([pulse(rng, name, 240, 1.5, (0.1, 0.35)).real for name in names])
    classifier = rm.fit(real[:24], names[:24], base=None)
    assert classifier.architecture.transform["analytic"] and accuracy(classifier, real[24:], names[24:]) > 0.9
    assert classifier.predict(real[24:] + 0j).labels == classifier.predict(real[24:]).labels


def test_saved_model_gives_the_same_answers(fitted, fresh, tmp_path):
    fitted.save(tmp_path / "model")
    loaded = rm.load(tmp_path / "model")
    np.testing.assert_array_equal(
        loaded.predict(fresh[0]).probabilities, fitted.predict(fresh[0]).probabilities
    )
    assert loaded.notes == json.loads(json.dumps(fitted.notes))


def test_groups_expose_labels_that_only_name_a_recording():
    rng = np.random.default_rng(4)
    recordings = [pulse(rng, "random chips", rng.integers(100, 129)) for _ in range(20)]
    signals = [iq + noise(rng, iq.shape, 0.05) for iq in recordings for _ in range(2)]
    groups = np.repeat(np.arange(20), 2)
    flattered, honest = (
        rm.fit(signals, groups % 4, base=None, groups=given).notes["cross_validation"]
        for given in (None, groups)
    )
    assert flattered["accuracy"] > 0.85 and honest["accuracy"] < 0.5
    assert honest["interval"] == pytest.approx(wilson_interval(10 * honest["accuracy"], 10))


@pytest.mark.parametrize("windows", [1, 6])
def test_the_interval_holds_chance_for_a_learner_of_noise(windows):
    """The learner takes the nearer class mean, and a recording's windows are much alike."""
    rng, trials, missed = np.random.default_rng(0), 300, np.zeros(2)
    groups = np.repeat(np.arange(40), windows)
    labels = groups % 2
    folds, ungrouped = assign_folds(labels, groups, 10, 0)
    counts = independent_trials(labels, groups, ungrouped), len(labels)
    for _ in range(trials):
        features = rng.normal(size=(40, 100))[groups] + 0.2 * rng.normal(size=(len(groups), 100))
        votes = (features @ features.T * (folds[:, None] != folds)) @ (2 * labels - 1)
        intervals = np.array(
            [wilson_interval(np.mean((votes > 0) == labels) * each, each) for each in counts]
        )
        missed += (intervals[:, 0] > 0.5) | (intervals[:, 1] < 0.5)
    assert missed[0] / trials < 0.06 < missed[1] / trials


def test_a_class_of_one_recording_counts_each_signal():
    labels = np.repeat([0, 1], 6)
    assert independent_trials(labels, labels, assign_folds(labels, labels, 5, 0)[1]) == 6


@pytest.mark.slow
def test_a_base_that_helps_is_saved_inside_the_model(fitted, fresh, tmp_path):
    tuned = rm.fit(*examples(5, [5] * 4), base=fitted, intake="frames")
    assert tuned.notes["bases"] == {"base_0": "base"}
    tuned.save(tmp_path / "model")
    loaded = rm.load(tmp_path / "model")
    assert accuracy(loaded, *fresh) > 0.85
    assert (fitted.intake, loaded.intake) == ("whole", "frames")


GOOD = np.ones((4, 64), complex)


@pytest.mark.parametrize(
    ("iq", "names", "options", "message"),
    [
        (GOOD, list("aab"), {}, "names must have one entry for each of the 4 signals"),
        (GOOD, list("aaaa"), {}, "2 to 100 classes, not 1"),
        ([], [], {}, "2 to 100 classes, not 0"),
        (GOOD, list("aaab"), {}, "class 'b' has 1 example"),
        (GOOD.astype(str), list("aabb"), {}, "must hold complex or real numbers"),
        (GOOD[:, :20], list("aabb"), {}, "signal 0 has 20 samples"),
        (GOOD * [[1], [1], [np.nan], [1]], list("aabb"), {}, "signal 2 has NaN"),
        (GOOD, list("aabb"), {"groups": [1]}, "groups must have one entry"),
        (GOOD, list("aabb"), {"base": "no-such-model"}, "no-such-model"),
        (GOOD, list("aabb"), {"base": 3}, "base must be None"),
        (GOOD, list("aabb"), {"seed": -1}, "seed = -1"),
        (GOOD, list("aabb"), {"intake": "bursts"}, "intake"),
        ([GOOD[0]] * (MAX_EXAMPLES + 2), list("ab") * (MAX_EXAMPLES // 2 + 1), {}, "signals at most"),
    ],
)
def test_refuses_bad_input(iq, names, options, message):
    with pytest.raises(rm.RadmodError, match=message):
        rm.fit(iq, names, **{"base": None} | options)


@pytest.mark.parametrize("seed", range(20))
def test_folds_keep_groups_whole_and_every_class_learnable(seed):
    rng = np.random.default_rng(seed)
    labels = np.repeat(np.arange(4), rng.integers(2, 15, 4))
    groups = np.unique(rng.integers(3, size=len(labels)) + labels * rng.integers(4), return_inverse=True)[1]
    folds, ungrouped = assign_folds(labels, groups, 5, seed)
    for fold in range(folds.max() + 1):
        assert set(labels[folds != fold]) == set(range(4))
    grouped = ~np.isin(labels, ungrouped)
    assert len(set(zip(groups[grouped], folds[grouped], strict=True))) == len(set(groups[grouped]))
    assert {label for label in range(4) if len(set(groups[labels == label])) == 1} <= set(ungrouped)


@pytest.mark.parametrize("held", [1, 2])
def test_training_sets_hide_their_folds_and_which_class_is_short(held):
    labels = np.repeat(np.arange(3), [5, 7, 12])
    folds, _ = assign_folds(labels, np.arange(24), 6, seed=0)
    sets = training_sets(labels, folds, held)
    assert not any(np.isin(folds[usable], hidden).any() for hidden, usable in sets.items())
    assert {tuple(np.bincount(labels[usable])) for usable in sets.values()} == {
        {1: (4, 5, 10), 2: (3, 4, 8)}[held]
    }


def test_templates_are_cleaner_than_any_example_and_read_only_usable_ones():
    rng = np.random.default_rng(6)
    clean = np.repeat(CODES, 4, axis=1) / 60**0.5
    carriers = np.exp(
        2j * np.pi * (rng.uniform(-2, 2, (24, 1)) * np.arange(60) / 60 + rng.uniform(size=(24, 1)))
    )
    pulses = (np.tile(clean, (12, 1)) * carriers + noise(rng, (24, 60), 0.5 / 60)) / 1.5**0.5
    usable = np.arange(24) < 20

    def learn(pulses):
        alignment = templates.align(
            pulses.astype(np.complex64), np.full(24, 1 / 3, np.float32), np.arange(24)
        )
        stored = templates.fit_templates([alignment], usable)
        return stored["real"] + 1j * stored["imag"]

    learned = learn(pulses)
    assert len(learned) <= 6
    assert (np.abs(np.fft.fft(learned[:, None] * clean, 1024)).max((0, 2)) ** 2 > 0.88).all()
    np.testing.assert_allclose(
        learn(np.where(usable[:, None], pulses, pulses[::-1].conj())), learned, atol=1e-5
    )


@pytest.mark.parametrize(("learn", "score"), [(fit_pairs, pair_scores), (fit_kernel, kernel_scores)])
def test_discriminants_find_a_few_telling_features_among_many(learn, score):
    labels = np.arange(330) % 3
    features = np.random.default_rng(7).normal(size=(330, 100))
    features[:, :3] += 4 * np.eye(3)[labels]
    features[:, 50:] *= 10
    features[:, -1] = 1
    scores = jax.jit(score, static_argnums=2)(learn(features[:30], labels[:30]), {"x": features[30:]}, "x")
    assert np.mean(scores[:, 0].argmax(1) == labels[30:]) > 0.95


def test_stack_nears_the_true_log_odds_and_drops_a_useless_expert():
    rng = np.random.default_rng(8)
    labels = rng.integers(3, size=3000)
    # A score with means 0 and d and variance s² has log odds d / s² times itself.
    separations, deviations = np.array([[1], [2], [0]]), np.array([[1], [2], [1]])
    scores = separations * np.eye(3)[labels, None] + deviations * rng.normal(size=(3000, 3, 3))
    stack, shares = fit_stack(scores, labels, np.arange(3))
    np.testing.assert_allclose(stack.weights.mean(1), [1, 0.5, 0], atol=0.08)
    assert shares[2] == 0


def test_labels_are_counted_and_drawn_before_any_is_cut_out(tmp_path, monkeypatch):
    np.random.default_rng(0).normal(size=2 * 6000 * 80).astype(np.float32).tofile(tmp_path / "a.cf32")
    rows = "".join(f"a.cf32,{row % 2},{80 * row},{80 * row + 64}\n" for row in range(6000))
    (tmp_path / "manifest.csv").write_text(f"file,label,start,stop\n{rows}")
    searched = []
    monkeypatch.setattr(
        "radmod_jax.inference.contract.examples.strongest_in", lambda _, box: searched.append(box) or box
    )
    with pytest.raises(rm.RadmodError, match="5000 signals at most, not 6000"):
        rm.fit(tmp_path)
    assert not searched
    examples = prepared(open_labelled(tmp_path), None, None, 5, 0)
    assert (len(searched), examples.size, examples.intake) == (10, 10, "cut-outs")


def test_the_bundled_models_are_tried_only_if_the_examples_alone_fall_short(monkeypatch):
    def refuse(*_):
        raise LookupError

    monkeypatch.setattr("radmod_jax.classifiers.few_shot.fitting.base_view", refuse)
    rng, names = np.random.default_rng(4), ["code <a>", "sweep"] * 12
    signals = [pulse(rng, name, 128, 0.05) for name in names]
    assert not rm.fit(signals, names).notes["bases"]
    with pytest.raises(LookupError):
        rm.fit(signals, sorted(names))
