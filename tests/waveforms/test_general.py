import jax
import numpy as np
import pytest
from scipy import signal

from radmod_jax.dsp.resampling import cubic
from radmod_jax.errors import RadmodError
from radmod_jax.waveforms import GENERAL_CLASSES, GeneralSet, draw
from radmod_jax.waveforms.general.radar import _COSTAS
from radmod_jax.waveforms.general.sampler import Sampler
from radmod_jax.waveforms.general.stream import COSINE, GAUSSIAN, RECTANGLE, ROOT_COSINE, Stream, emit
from radmod_jax.waveforms.general.window import FINE, WINDOW

PER_CLASS = 24


@pytest.fixture(scope="module")
def cutouts():
    clean = GeneralSet(in_band_snr_db=(40.0, 50.0))
    batch = jax.device_get(draw(clean, jax.random.key(0), PER_CLASS * len(GENERAL_CLASSES), 100.0))
    assert np.isfinite(batch.iq).all()
    usual_snrs_db = set(np.quantile(batch.snr_db, [0.2, 0.8], method="lower"))
    assert usual_snrs_db <= {40, 45, 50}  # its own noise, not the 100
    assert not batch.iq[np.arange(WINDOW) >= batch.length[:, None]].any()
    rows = [iq[:length] for iq, length in zip(batch.iq, batch.length, strict=True)]
    return {name: rows[label :: len(GENERAL_CLASSES)] for label, name in enumerate(GENERAL_CLASSES)}


def typical(measure, rows):
    return np.median([measure(row) for row in rows])


def test_cutouts_have_unit_power_and_vary_in_length(cutouts):
    for rows in cutouts.values():
        assert [np.mean(np.abs(row) ** 2) for row in rows] == pytest.approx([1] * PER_CLASS, abs=1e-3)
        assert 32 <= min(map(len, rows)) < max(map(len, rows)) <= WINDOW


@pytest.mark.parametrize(
    ("name", "low", "high"),
    [
        ("2FSK", 1, 1.2),
        ("FM", 1, 1.2),
        ("LFM", 1, 1.25),
        ("CSS", 1, 1.25),
        ("SSB", 2.5, 20),
        ("64QAM", 1.35, 1.8),
        ("OFDM", 1.85, 2.4),
        ("noise", 1.9, 2.1),
    ],
)
def test_envelopes_have_their_class_s_kurtosis(cutouts, name, low, high):
    assert low <= typical(lambda row: np.mean(np.abs(row) ** 4), cutouts[name]) <= high


def test_squaring_leaves_a_carrier_only_where_symbols_lie_on_a_line(cutouts):
    def line(row):
        return np.abs(np.fft.fft(row**2, 4 * WINDOW)).max() / len(row)

    assert min(typical(line, cutouts[name]) for name in ("BPSK", "4PAM", "Barker", "OOK", "AM")) > 0.5
    assert max(typical(line, cutouts[name]) for name in ("QPSK", "8PSK", "16QAM", "noise")) < 0.25


def test_ofdm_repeats_itself_after_one_fft_length(cutouts):
    def echo_lag(row):
        return 12 + np.abs(signal.correlate(row, row)[len(row) + 11 :]).argmax()

    def echo(row):
        return np.abs(np.vdot(row[: -echo_lag(row)], row[echo_lag(row) :])) / len(row) ** 0.5

    assert typical(echo, cutouts["OFDM"]) > 1.5 * typical(echo, cutouts["noise"])


def test_pulse_shapes_match_their_definitions():
    period = 8
    impulse = jax.device_put((np.arange(WINDOW) == 20).astype(np.complex64))

    @jax.jit
    def shape(pulse, softness):
        return emit(Sampler(jax.random.key(1)), Stream(impulse, float(period), pulse, softness)).envelope

    def response(pulse, softness, frequencies):
        wave = np.asarray(shape(pulse, softness))
        return np.abs(signal.freqz(wave, worN=frequencies, fs=FINE * period)[1]) / (FINE * period)

    f = np.array([0, 0.3, 0.5, 0.6, 0.8])
    cosine = np.where(f < 0.3, 1, np.where(f > 0.7, 0, (1 + np.cos(np.pi / 0.4 * (f - 0.3))) / 2))
    np.testing.assert_allclose(response(COSINE, 0.4, f), cosine, atol=0.02)
    np.testing.assert_allclose(response(ROOT_COSINE, 0.4, f), cosine**0.5, atol=0.02)
    np.testing.assert_allclose(response(RECTANGLE, 0.4, f), np.sinc(f), atol=0.02)
    np.testing.assert_allclose(response(GAUSSIAN, 0.5, [0.5]), np.sinc(0.5) / 2**0.5, atol=0.02)


def test_costas_codes_repeat_no_step_at_any_delay():
    for padded in np.unique(_COSTAS, axis=0):
        code = padded[padded >= 0]
        assert sorted(code) == list(range(len(code)))
        assert all(len(set(code[lag:] - code[:-lag])) == len(code) - lag for lag in range(1, len(code)))


def test_cubic_interpolation_follows_a_tone_around_the_end():
    position = np.random.default_rng(0).uniform(-10, 74, 200).astype(np.float32)
    tone = np.exp(2j * np.pi * np.arange(64) / 8).astype(np.complex64)
    np.testing.assert_allclose(jax.jit(cubic)(tone, position), np.exp(2j * np.pi * position / 8), atol=0.01)


def test_an_impossible_range_is_refused():
    with pytest.raises(RadmodError, match="in_band_snr_db"):
        GeneralSet(in_band_snr_db=(20.0, 10.0))
