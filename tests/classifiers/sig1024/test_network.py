import jax
import numpy as np
import pytest

from radmod_jax import waveforms
from radmod_jax.errors import RadmodError
from radmod_jax.inference.architecture import Architecture
from radmod_jax.models.network import input_shapes

SAMPLES = 253  # not a whole number of symbols


def network(samples=SAMPLES, **fields):
    transform, encoder = (
        {"name": "likelihood_bank", **fields},
        {"name": "residual_mlp", "width": 16, "depth": 1},
    )
    return Architecture.of(waveforms.COMMS_CLASSES, transform, encoder, samples).build({})


@pytest.fixture(scope="module")
def logits():
    lengths = np.r_[[SAMPLES] * 11, 200]
    both = jax.jit(lambda iq: network().init_with_output(jax.random.key(0), iq, lengths)[0][1])
    return lambda iq: np.asarray(both(iq.astype(np.complex64)))


@pytest.fixture(scope="module")
def frames():
    return np.asarray(waveforms.comms(jax.random.key(0), 12, snr_db=(-10, 10), samples=SAMPLES).iq)


def test_amplitude_phase_and_the_rest_of_the_batch_do_not_matter(logits, frames):
    expected = logits(frames)
    assert expected.std(0).min() > 0.1
    np.testing.assert_allclose(logits(frames * 1e3 * np.exp(0.7j)), expected, atol=1e-3)
    np.testing.assert_allclose(logits(np.r_[frames[:1], frames[:0:-1]])[0], expected[0], atol=1e-5)


def test_degenerate_signals_give_finite_answers(logits):
    k = np.arange(SAMPLES)
    odd = [0 * k, 0 * k + 1, k == 0, k == 100, np.exp(0.4j * k), (-1.0) ** k]
    assert np.isfinite(logits(np.stack(odd * 2))).all()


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
        input_shapes(network(**fields), fields.get("samples", SAMPLES))
