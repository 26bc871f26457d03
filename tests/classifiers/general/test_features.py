import jax
import numpy as np
import pytest
from scipy import signal

from benchmarks.general_signals import root_cosine
from radmod_jax.classifiers.general.features import views
from radmod_jax.classifiers.general.features.baseband import rough_angle
from radmod_jax.classifiers.general.network import CutoutNet, CutoutViews
from radmod_jax.dsp.time_compression import compress_time, sweeps

WINDOW = 4096
PADDED = 4 * WINDOW


def views_of(iq):
    return jax.device_get(
        views(
            np.pad(iq, (0, PADDED - len(iq))).astype(np.complex64),
            np.int32(len(iq)),
            CutoutViews.estimators,
            True,
        )
    )


def shifted(iq, frequency):
    return iq * np.exp(2j * np.pi * frequency * np.arange(len(iq)) + 1j)


def qam16(samples, period):
    rng = np.random.default_rng(0)
    symbols = rng.choice([-3, -1, 1, 3], (round(samples / period), 2)) @ [1, 1j]
    return signal.resample_poly(symbols, round(10 * period), 10, window=("kaiser", 8))[3:samples]


def chirp(samples, law):
    return np.exp(2j * np.pi * np.cumsum(law(np.linspace(-1, 1, samples))))


@pytest.mark.parametrize(
    ("samples", "period", "offset"), [(4096, 4.0, 0.0), (2500, 3.3, 0.11), (12000, 5.7, -0.2)]
)
def test_qam_is_synchronised_blindly(samples, period, offset):
    found = views_of(shifted(qam16(samples, period), offset))
    _, width, rate = np.exp(found.measures[96:99])
    assert width / 4 * rate == pytest.approx(1 / period, rel=1e-3)
    quadrant = found.constellations[-1, :256].reshape(16, 16) ** 2
    near_level = np.abs(np.linspace(0, 1.6, 16)[:, None] - np.array([1, 3]) / 10**0.5).min(-1) < 0.15
    assert quadrant[np.ix_(near_level, near_level)].sum() > 0.85 * quadrant.sum()


@pytest.mark.parametrize(("side", "grid"), [(8, 1), (16, 3)])
def test_the_equaliser_opens_the_right_grid_through_an_echo(side, grid):
    symbols = np.random.default_rng(0).choice(np.arange(1 - side, side, 2), (1200, 2)) @ [1, 1j]
    sent = root_cosine(symbols, 4, 0.35)
    combs = views_of(shifted(sent + 0.15j * np.roll(sent, 8), 0.03)[:WINDOW]).demodulated[25:29]
    assert combs[grid] > 0.6 and np.delete(combs, grid).max() < 0.3


@pytest.mark.parametrize("tones", [4, 8, 16])
def test_the_comb_of_fsk_levels_has_the_pitch_of_its_tones(tones):
    levels = np.random.default_rng(1).integers(tones, size=170) - (tones - 1) / 2
    combs = views_of(np.exp(2j * np.pi * np.cumsum(np.repeat(levels, 24) / 48))).demodulated[136:264:2]
    pitches = np.arange(1, 65) / (192 * 4.8 / 95)  # cycles a standard deviation
    first = signal.find_peaks(combs**2, height=0.45)[0][0]
    assert pitches[first] == pytest.approx(levels.std(), abs=0.15)


def test_fsk_shows_one_peak_a_tone():
    levels = np.repeat(np.random.default_rng(1).choice([-3, -1, 1, 3], 300), 12)
    found = views_of(np.exp(2j * np.pi * np.cumsum(levels * 0.03 + 0.05)))
    peaks = signal.find_peaks(found.measures[:48], prominence=1)[0]
    np.testing.assert_allclose(np.linspace(-2.4, 2.4, 48)[peaks], np.array([-3, -1, 1, 3]) / 5**0.5, atol=0.2)


@pytest.mark.parametrize("samples", [300, 4000, PADDED])
def test_a_chirp_crosses_the_picture_whatever_its_length(samples):
    ridge = views_of(chirp(samples, lambda time: 0.1 + 0.15 * time)).picture[4:-4, :, 1].argmax(-1)
    assert np.corrcoef(ridge, np.arange(len(ridge)))[0, 1] > 0.99
    assert 25 < ridge[-1] - ridge[0] < 42


@pytest.mark.parametrize("iq", [np.ones(32), np.ones(WINDOW), np.eye(1, 500, 7)[0], (-1.0) ** np.arange(999)])
def test_degenerate_signals_give_finite_views(iq):
    assert all(np.isfinite(view).all() for view in views_of(iq))


def test_the_network_gives_one_row_of_features_a_signal():
    batch = jax.tree.map(lambda view: np.stack([view] * 3), views_of(np.ones(64)))
    features, _ = jax.eval_shape(
        lambda: CutoutNet(width=20).init_with_output(jax.random.key(0), batch, False)
    )
    assert features.shape == (3, 20)


def test_time_compression_keeps_the_frequency_law():
    pulse = chirp(50_000, lambda time: 0.2 * time**3)
    assert sweeps(pulse, len(pulse))
    short = compress_time(pulse, len(pulse), WINDOW)
    frequency = np.angle(short[1:] * short[:-1].conj()) / (2 * np.pi)
    np.testing.assert_allclose(frequency, 0.2 * np.linspace(-1, 1, WINDOW - 1) ** 3, atol=0.02)


def test_data_does_not_sweep():
    data = qam16(20_000, 4.0)
    assert not sweeps(data, len(data))


def test_turn_is_near_the_angle():
    cycles = np.linspace(-0.499, 0.499, 999)
    np.testing.assert_allclose(rough_angle(3 * np.exp(2j * np.pi * cycles)), cycles, atol=0.003)
