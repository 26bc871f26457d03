import numpy as np
import pytest

import radmod_jax as rm
from benchmarks.ranges import sweep
from benchmarks.ranges.sig1024 import CASES, Frames
from radmod_jax.errors import RadmodError
from radmod_jax.inference.architecture import Architecture
from radmod_jax.models.network import input_shapes


@pytest.fixture(scope="module")
def model():
    return rm.load("sig1024")


def drawn(cases, each):
    rng = np.random.default_rng(5)
    signals, truths = zip(*(case(rng, number) for case in cases for number in range(each)), strict=True)
    return np.stack(signals), truths


def test_it_names_frames_with_each_fault_and_with_all(model):
    faults = [
        Frames(period=8.08),
        Frames(period=5.3),
        Frames(carrier=0.3),
        Frames(echoes=(0.4,)),
        Frames(period=(3, 12), carrier=(0, 0.5), echoes=(0.4,)),
    ]
    signals, truths = drawn(faults, 24)
    given = sweep.answers(model, signals)
    for start in range(0, len(given), 24):
        right, _, _, misleading = sweep.shares(given[start:][:24], truths[start:][:24])
        assert right >= 0.9 and misleading == 0


def test_weak_frames_of_the_papers_kind_lose_nothing_to_the_blind_receiver(model):
    signals, truths = drawn([Frames(snr_db=-6)], 120)  # of which the blind receiver alone names under half
    likeliest = np.array(model.classes)[model.predict(signals).probabilities.argmax(-1)]
    assert np.mean(likeliest == np.ravel(truths)) > 0.58


def test_other_modulations_get_no_confident_name(model):
    cases = [Frames(("16PSK", "256QAM", "32APSK", "OOK", "16FSK")), CASES["OFDM"], CASES["Noise alone"]]
    signals, truths = drawn(cases, 20)
    assert sweep.shares(sweep.answers(model, signals), truths)[3] <= 0.03


def test_amplitude_phase_and_the_rest_of_the_batch_do_not_matter(model):
    frames = drawn([Frames(snr_db=(-10, 0)), Frames(snr_db=(-5, 5), period=(4, 12))], 12)[0]

    def logits(iq):
        return model.outputs(iq)[1]

    expected = logits(frames)
    np.testing.assert_allclose(logits(frames * 1e3 * np.exp(0.7j)), expected, atol=0.01)
    np.testing.assert_allclose(logits(frames[::-1])[::-1], expected, atol=1e-3)


def test_degenerate_signals_give_finite_and_doubtful_answers(model):
    k = np.arange(1024)
    odd = np.stack([0 * k + 1, k == 0, k == 100, np.exp(0.4j * k), (-1.0) ** k] * 2)
    prediction = model.predict(odd)
    assert np.isfinite(prediction.probabilities).all() and prediction.confidence.max() <= 0.9


def shapes(samples=253, **fields):  # not a whole number of symbols
    parts = {"name": "two_receivers", **fields}, {"name": "gated_mlp"}
    return input_shapes(Architecture.of(rm.waveforms.COMMS_CLASSES, *parts, samples).build({}), samples)


def test_frames_of_another_length_have_the_same_features():
    assert {name: each.shape for name, each in shapes().items()} == {"told": (1, 126), "blind": (1, 239)}


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ({"samples": 64}, "not 8"),
        ({"samples": 10**5}, "not 12500"),
        ({"samples_per_symbol": 2}, "from 4 to 32"),
    ],
)
def test_what_it_cannot_search_is_refused(fields, complaint):
    with pytest.raises(RadmodError, match=complaint):
        shapes(**fields)
