"""Finding, matching and describing a signal that nothing is known about."""

from functools import partial

import jax
import numpy as np
import pytest
from scipy import signal

from radmod_jax.classifiers.few_shot.features import pulse_shape, signal_extent, template_matching
from radmod_jax.classifiers.few_shot.features.stream_statistics import stream_statistics
from radmod_jax.classifiers.few_shot.signal_views import ESTIMATORS
from radmod_jax.dsp.mixers import mix_down
from radmod_jax.dsp.resampling import cell_sums, running_sum

SAMPLES = 1024
TIME = np.arange(SAMPLES)


def noise(rng, shape, power):
    return rng.normal(size=(*shape, 2)) @ [1, 1j] * np.sqrt(power / 2)


def unit(iq):
    return (iq / np.linalg.norm(iq, axis=-1, keepdims=True)).astype(np.complex64)


@jax.jit
def place(iq, length):
    band, full_band = signal_extent.find_bands(iq, length, 256, "likelihood")
    running = running_sum(mix_down(iq, band.centroid))
    return band, full_band, signal_extent.find_extent(running, length, band)


def locate(iq, length=SAMPLES):
    return jax.device_get(place(unit(iq) * np.float32(np.sqrt(length)), length))


def test_average_spectrum_is_welchs():
    iq = noise(np.random.default_rng(0), (320,), 1).astype(np.complex64)
    expected = signal.welch(
        np.pad(iq, 32), window=signal.windows.cosine(64), detrend=False, return_onesided=False
    )[1]
    found = jax.jit(signal_extent.average_spectrum, static_argnums=1)(iq, 64)
    np.testing.assert_allclose(found, expected / expected.mean(), rtol=1e-4)


@pytest.mark.parametrize("centre", [-0.31, 0.02, 0.48])
def test_finds_a_chirps_band_and_burst(centre):
    start, stop, sweep = 200, 700, 0.12
    phase = centre * TIME + sweep * (TIME - (start + stop) / 2) ** 2 / (stop - start) / 2
    pulse = np.exp(2j * np.pi * phase) * ((start <= TIME) & (stop > TIME))
    band, _, extent = locate(pulse + noise(np.random.default_rng(1), (SAMPLES,), 0.5))
    assert band.centroid == pytest.approx(centre, abs=0.005)
    assert band.spread == pytest.approx(sweep / 12**0.5, rel=0.15)
    assert band.noise == pytest.approx(0.5 / (0.5 + 500 / SAMPLES), rel=0.15)
    assert extent == pytest.approx((start, stop), abs=10)


def test_a_signal_that_fills_its_length_is_not_cut():
    rng = np.random.default_rng(2)
    for length in rng.integers(300, SAMPLES, 10):
        iq = np.exp(1j * np.pi * 0.1 * TIME**2 / length) + noise(rng, (SAMPLES,), 2)
        assert locate(iq * (length > TIME), int(length))[2] == (0, length)


def test_the_full_band_holds_a_carriers_sidebands():
    rng = np.random.default_rng(3)
    message = signal.convolve(rng.normal(size=SAMPLES), signal.firwin(101, 0.05, fs=1), "same")
    band, full_band, _ = locate(1 + 0.3 * message / message.std() + noise(rng, (SAMPLES,), 0.1))
    assert band.spread < 0.01 and full_band.spread == pytest.approx(0.1 / 12**0.5, rel=0.3)
    assert full_band.width == pytest.approx(0.1, rel=0.3)


def test_mixing_keeps_its_phase_over_a_long_signal():
    frequency = np.float32(0.3137)
    tone = np.exp(2j * np.pi * float(frequency) * np.arange(2**20)).astype(np.complex64)
    assert np.abs(np.angle(jax.jit(mix_down)(tone, frequency))).max() < 0.005


def test_cell_sums_split_a_sample_by_its_overlap():
    values = np.random.default_rng(4).normal(size=30).astype(np.float32)
    found = jax.jit(lambda x: cell_sums(running_sum(x), 1.5, 2.25, 8))(values)
    np.testing.assert_allclose(found, np.repeat(values / 4, 4)[6:78].reshape(8, 9).sum(1), atol=1e-5)


def test_rigid_matches_equal_a_search_by_fft():
    rng = np.random.default_rng(5)
    templates = unit(noise(rng, (6, 64), 1))
    offsets = rng.uniform(-7, 7, 6)
    pulses = unit(templates * template_matching.tones(offsets, 64) * 1j + noise(rng, (6, 64), 0.5 / 64))
    matches, shifts = jax.jit(template_matching.rigid_matches)(pulses, templates)
    expected = np.abs(np.fft.fft(pulses * templates.conj(), 4096)).max(1) ** 2
    np.testing.assert_allclose(np.diag(matches), expected, rtol=0.08)
    np.testing.assert_allclose(np.diag(shifts), -offsets, atol=0.5)


def test_warps_undo_a_delay_and_a_stretch():
    code = np.exp(2j * np.pi * np.random.default_rng(6).uniform(size=24))
    cells = np.arange(128)
    template, pulse = (unit(np.interp(at, np.linspace(0, 127, 24), code)) for at in (cells, 0.96 * cells + 5))

    @jax.jit
    def both(pulses, templates):
        rigid, shifts = template_matching.rigid_matches(pulses, templates)
        return rigid.max(), template_matching.warped_matches(pulses, templates[None], shifts).max()

    rigid, warped = both(pulse[None], template[None])
    assert rigid < 0.75 and 0.93 < warped <= 1.001


def test_pictures_ignore_what_they_should():
    time = template_matching.cell_times(128)

    @jax.jit
    def pictures(cells, sweep):
        return pulse_shape.scaled_spectrogram(cells, sweep / 12**0.5, 8), pulse_shape.ambiguity(cells)

    def chirp(sweep, offset=0):
        return pictures(unit(np.exp(2j * np.pi * (sweep * time**2 / 2 + offset * time))), abs(sweep))

    np.testing.assert_allclose(chirp(40)[1], chirp(40, offset=9.3)[1], atol=1e-4)
    assert chirp(40)[1] @ chirp(-40)[1] < 0.6
    assert chirp(40)[0] @ chirp(70)[0] > 0.95 and chirp(40)[0] @ chirp(-40)[0] < 0.5


def test_statistics_find_the_symbol_rate_and_ignore_the_phase():
    rng = np.random.default_rng(7)
    describe = jax.jit(partial(stream_statistics, length=512, estimators=ESTIMATORS))
    for period in (4, 5, 7):
        symbols = 1j ** rng.integers(4, size=200)
        shaped = signal.upfirdn(signal.firwin(4 * period + 1, 1 / period), symbols, period)[50:562]
        iq = unit(shaped / shaped.std() + noise(rng, (512,), 0.1)) * 512**0.5
        band = signal_extent.Band(0.0, 1.3 / period, 0.0, 0.27 / period, 0.1, 1.0)
        features, rate = describe(iq, band=band)
        assert rate == pytest.approx(1 / period, abs=3e-4)
        np.testing.assert_allclose(describe(iq * np.complex64(np.exp(2j)), band=band)[0], features, atol=0.01)
