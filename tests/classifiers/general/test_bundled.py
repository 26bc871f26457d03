"""The bundled general model, on signals that share no code with those it trained on."""

import jax
import numpy as np
import pytest
from scipy import signal

import radmod_jax as rm
from benchmarks.general import cutout, noise, received, white
from benchmarks.general_signals import KNOWN, cross, from_frequency, grid, ring, root_cosine, ssb
from benchmarks.general_systems import SYSTEMS, lora, voice
from benchmarks.scenes import add, chirp, fsk, ofdm, psk
from radmod_jax.classifiers.general.decision import could_be_ofdm
from radmod_jax.inference.naming import name_signals
from radmod_jax.waveforms.general.radar import PULSE_CLASSES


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
    of_communications = [
        answer for answer, (_, true) in zip(answers, kinds, strict=True) if true[0] not in PULSE_CLASSES
    ]
    assert not set(of_communications) & {*PULSE_CLASSES, "polyphase"}


def scanned(general, sent, power, quiet=5000, frequency=0.17):
    """The rows for one signal of that power, in noise of unit power."""
    iq = white(np.random.default_rng(1), len(sent) + 2 * quiet)
    add(iq, sent / np.sqrt(np.mean(np.abs(sent) ** 2)), quiet, frequency, power)
    return rm.scan(iq, general)


@pytest.mark.parametrize(
    ("points", "echo", "snr_db", "right"),
    [
        (grid(16), 0, 30, {"256QAM"}),
        (grid(16), 0.3j, 26, {"256QAM"}),
        (grid(16), 0, 14, {"QAM"}),
        (grid(32), 0, 35, {"QAM", "unknown"}),
        (cross(24), 0, 30, {"QAM", "unknown"}),
        (np.r_[ring(4), ring(12, 2.85)], 0.3j, 22, {"16APSK"}),
        (ring(16), 0, 25, {"16PSK"}),
        (ring(16), 0, 5, {"16PSK", "PSK"}),
    ],
)
def test_a_dense_constellation_gets_its_own_name_or_its_familys(general, points, echo, snr_db, right):
    sent = root_cosine(np.random.default_rng(0).choice(points, 4000), 10, 0.3)
    (row,) = scanned(general, sent + echo * np.roll(sent, 13), 0.11 * 10 ** (snr_db / 10))
    assert row.label in right


@pytest.mark.parametrize("slide", [0.004, 0.03])
def test_a_remote_whose_frequency_slides_in_each_pulse_is_ook(general, slide):
    bits = np.random.default_rng(0).integers(2, size=48)
    pulses = (from_frequency(slide * np.exp(-np.arange(length) / 150)) for length in 120 + 240 * bits)
    sent = np.concatenate([np.pad(pulse, (0, 480 - len(pulse))) for pulse in pulses])
    assert [row.label for row in scanned(general, sent, 30)] == ["OOK"]


@pytest.mark.parametrize("spreading", [10, 12])
def test_lora_whose_chirps_outlast_a_window_is_css(general, spreading):
    sent, band = lora(np.random.default_rng(3), spreading)
    (row,) = scanned(general, sent, 10 * band)
    assert (row.label, row.measures.chips) == ("CSS", 2**spreading)


def test_a_weak_signal_is_doubted_only_beside_one_that_overloads_the_receiver(general):
    rng = np.random.default_rng(0)
    iq = white(rng, 60_000)
    add(iq, fsk(rng, 300, 0.02), 3000, -0.2, 3000)
    add(iq, psk(rng, 1000, 0.05), 30_000, 0.2, 10)
    clipped = np.clip(iq.view(float), -45, 45).view(complex)
    (_, clean), (strong, doubted) = (rm.scan(each, general) for each in (iq, clipped))
    assert clean.label == doubted.label == "QPSK"
    assert min(clean.confidence, strong.confidence) > 0.9 > doubted.confidence


def test_weak_am_speech_is_not_a_bare_carrier(general):
    sent = 1 + 0.9 * np.tanh(3 * voice(np.random.default_rng(0)))  # through a transmitter's limiter
    assert [row.label for row in scanned(general, sent, 0.25 * 10**0.5)] == ["AM"]


@pytest.mark.parametrize("name", ["SSB", "FM"])
def test_speech_with_pauses_is_one_row(general, name):
    speech = voice(np.random.default_rng(2))
    sent = signal.hilbert(speech) if name == "SSB" else from_frequency(0.1 * speech)
    (row,) = scanned(general, sent, 200)
    assert row.label == name and row.duration > 0.9 * len(sent)


def test_ofdm_whose_symbols_outlast_a_window(general):
    (row,) = scanned(general, ofdm(np.random.default_rng(0), 14, 8192, 6817), 83, quiet=0, frequency=0)
    assert row.label == "OFDM"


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
