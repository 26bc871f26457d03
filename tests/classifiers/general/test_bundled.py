"""The bundled general model, on signals that share no code with those it trained on."""

import jax
import numpy as np
import pytest

import radmod_jax as rm
from benchmarks.general import cutout, noise, received, white
from benchmarks.general_signals import KNOWN, ssb
from benchmarks.general_systems import SYSTEMS
from benchmarks.scenes import chirp, psk
from radmod_jax.classifiers.general.decision import could_be_ofdm
from radmod_jax.inference.naming import name_signals


@pytest.fixture(scope="module")
def general():
    return rm.load("general", small_files=True)


def labels(classifier, signals):
    return [naming.label for naming in name_signals(classifier, [cutout(iq) for iq in signals])]


def test_it_names_most_classes_and_systems(general):
    rng = np.random.default_rng(0)
    kinds = [(make, (name,)) for name, make in KNOWN.items()] + list(SYSTEMS.values())
    answers = labels(general, (received(make, rng) for make, _ in kinds))
    wrong = [(answer, true) for answer, (_, true) in zip(answers, kinds, strict=True) if answer not in true]
    assert len(wrong) <= 0.15 * len(kinds), wrong


def test_noise_gets_no_modulation(general):
    rng = np.random.default_rng(0)
    assert set(labels(general, (noise(rng) for _ in range(6)))) <= {"noise", "unknown"}


def test_a_long_signal_needs_no_program_of_its_own(general, caplog):
    rng = np.random.default_rng(0)
    keyed, swept = psk(rng, 5000, 0.2, order=2), chirp(40_000, 0.3)
    middle = general.predict(keyed[(25_000 - 4096) // 2 :][:4096])
    with jax.log_compiles():
        prediction = general.predict([keyed, swept])
    assert prediction.labels == ["BPSK", "LFM"] and not caplog.records
    np.testing.assert_allclose(prediction.probabilities[:1], middle.probabilities, atol=1e-4)
    with pytest.raises(rm.RadmodError, match="NaN"):
        general.predict(np.r_[np.nan, keyed])


def test_swelling_noise_is_ofdm_only_if_it_has_a_prefix():
    rng = np.random.default_rng(0)
    prefixed, plain = KNOWN["OFDM"](rng)[0], white(rng, 20_000)
    assert could_be_ofdm(prefixed * np.linspace(0.1, 1, len(prefixed)))
    assert could_be_ofdm(plain)
    assert not could_be_ofdm(ssb(rng)[0])


def test_a_long_signal_with_a_silent_middle_is_refused():
    iq = np.exp(2j * np.pi * np.random.default_rng(0).random(100_000))
    iq[47_000:53_000] = 0
    with pytest.raises(rm.RadmodError, match="all zeros in the 4096 samples"):
        rm.load("general").predict(iq)
