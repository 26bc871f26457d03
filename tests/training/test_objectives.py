import jax
import numpy as np
import pytest
from scipy.special import log_softmax

import radmod_jax as rm
from radmod_jax.training.objectives import CrossEntropy, PseudoLabels, SimCLR


def equation_7(embeddings, labels, temperature):
    z = embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True)
    losses = []
    for i in range(len(z)):
        others = [a for a in range(len(z)) if a != i]
        positives = [p for p in others if labels[p] == labels[i]]
        denominator = sum(np.exp(z[i] @ z[a] / temperature) for a in others)
        if positives:
            losses.append(
                -np.mean([np.log(np.exp(z[i] @ z[p] / temperature) / denominator) for p in positives])
            )
    return np.mean(losses)


@pytest.mark.parametrize("seed", range(5))
def test_supcon_matches_the_formula(seed):
    rng = np.random.default_rng(seed)
    embeddings, labels = rng.normal(size=(16, 5)) * 10 ** rng.uniform(-3, 3), rng.integers(9, size=16)
    temperature = rng.uniform(0.01, 0.5)
    expected = equation_7(embeddings, labels, temperature)
    assert rm.supcon_loss(embeddings, labels, temperature) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("embeddings", [np.zeros((4, 3)), np.eye(4), np.ones((1, 3))])
def test_supcon_without_positives_is_zero_with_a_finite_gradient(embeddings):
    loss, gradient = jax.jit(jax.value_and_grad(rm.supcon_loss))(embeddings, np.arange(len(embeddings)))
    assert loss == 0 and np.isfinite(gradient).all()


def test_supcon_refuses_mismatched_shapes():
    with pytest.raises(rm.RadmodError, match="labels"):
        rm.supcon_loss(np.ones((4, 3)), np.zeros((4, 1)))


def test_simclr_pairs_adjacent_views():
    features = np.random.default_rng(0).normal(size=(8, 6)).astype(np.float32)
    objective = SimCLR(hidden=12, projection=4)
    loss, variables = jax.jit(objective.init_with_output)(jax.random.key(0), features, None, None)
    hidden, projection = (variables["params"][name]["kernel"] for name in ("hidden", "projection"))
    z = np.maximum(features @ np.asarray(hidden), 0) @ np.asarray(projection)
    assert loss == pytest.approx(equation_7(z, [0, 0, 1, 1, 2, 2, 3, 3], objective.temperature), rel=1e-4)


def test_pseudo_labels_count_only_confident_predictions():
    logits = np.float32([[0, 1, 0], [0, 0, 5], [1, 0, 0]])  # labelled wrongly, confident, unsure
    objective = PseudoLabels(threshold=0.9, weight=0.5)
    loss, gradient = jax.value_and_grad(lambda x: objective.apply({}, None, x, np.array([0, -1, -1])))(logits)
    surprise = -log_softmax(logits, axis=1)
    assert loss == pytest.approx((surprise[0, 0] + 0.5 * surprise[1, 2]) / 3, rel=1e-5)
    assert gradient[1, 2] < 0 and not gradient[2].any()


@pytest.mark.parametrize(
    ("given", "weights"),
    [
        (None, [1, 1, 1]),
        ("balanced", [1 / 30, 1 / 10, 1 / 5]),
        ({"b": 4.0}, [1, 4, 1]),
        ((3, 2, 1), [3, 2, 1]),
    ],
)
def test_cross_entropy_smooths_its_targets_and_weighs_its_classes(given, weights):
    logits, labels = np.random.default_rng(0).normal(size=(7, 3)), np.arange(7) % 3
    objective = CrossEntropy(0.3, given).for_classes({"a": 30, "b": 10, "c": 5})
    losses = -((0.7 * np.eye(3)[labels] + 0.1) * log_softmax(logits, -1)).sum(-1)
    expected = np.average(losses, weights=np.take(weights, labels))
    assert jax.jit(objective.apply)({}, None, logits, labels) == pytest.approx(expected, rel=1e-5)
