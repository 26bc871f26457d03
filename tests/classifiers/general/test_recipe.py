import numpy as np
import pytest

from radmod_jax.classifiers.general.recipe.evidence import Evidence
from radmod_jax.classifiers.general.recipe.examples import _label
from radmod_jax.classifiers.general.recipe.verdict import Top, fitted
from radmod_jax.data.scenes import TrueBox
from radmod_jax.detection import Box

TRUTH = [TrueBox(0, 1000, 0.1, 0.2, 20, "QPSK"), TrueBox(0, 1000, 0.25, 0.3, 20, "LFM")]


@pytest.mark.parametrize(
    ("box", "label"),
    [
        (Box(10, 900, 0.09, 0.22), "QPSK"),
        (Box(0, 500, 0.25, 0.3), None),  # half a pulse may be of any law
        (Box(0, 1000, 0.1, 0.3), None),
        (Box(0, 1000, -0.3, -0.2, power=0.2, noise=1), "noise"),
        (Box(0, 1000, -0.3, -0.2, power=20, noise=1), None),  # a harmonic looks like its source
    ],
)
def test_a_detection_is_labelled_only_if_it_holds_one_signal(box, label):
    assert _label(box, TRUTH) == label


def test_the_verdict_learns_what_only_both_kinds_of_evidence_show():
    rng = np.random.default_rng(0)
    bits = rng.integers(2, size=(2, 9000))
    learned, demodulated = (bits[..., None] + 0.3 * rng.normal(size=(2, 9000, 12))).astype(np.float16)
    evidence, top = Evidence(learned, demodulated, bits[0] ^ bits[1]), Top(16, 2)
    variables = fitted(top, Evidence(*(each[:8192] for each in evidence)), 12)
    answers = top.apply(variables, (learned[8192:], demodulated[8192:])).argmax(-1)
    assert np.mean(answers == evidence.labels[8192:]) > 0.98
