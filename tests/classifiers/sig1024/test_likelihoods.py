import jax
import numpy as np
import pytest
from scipy.special import i0, logsumexp

from radmod_jax.classifiers.sig1024 import tables
from radmod_jax.classifiers.sig1024.cyclic_search import search_families, searched_carriers
from radmod_jax.classifiers.sig1024.cyclic_templates import FAMILIES
from radmod_jax.classifiers.sig1024.symbol_likelihood import (
    PROPER,
    REAL,
    proper_evidence,
    real_evidence,
    staggered_evidence,
)
from radmod_jax.classifiers.sig1024.synchronisation import equalise, sample_symbols
from radmod_jax.dsp.arithmetic import power, unit_power
from radmod_jax.dsp.carrier import RaisedCosine, estimate_carrier
from radmod_jax.waveforms import COMMS_CLASSES, Sig1024
from radmod_jax.waveforms.constellations import CONSTELLATIONS
from radmod_jax.waveforms.signals import add_noise

NAMES = np.array(COMMS_CLASSES * 8)
LINEAR = np.array([not name.endswith("FSK") for name in NAMES])


@pytest.fixture(scope="module")
def analyse():
    signal_set = Sig1024()

    def one(key, label, snr_db):
        frame_key, noise_key = jax.random.split(key)
        frame, length = signal_set.draw_frame(frame_key, label), np.array(1024)
        iq = unit_power(add_noise(noise_key, signal_set.modulate(frame, label), length, snr_db), length)
        band = estimate_carrier(power(jax.numpy.fft.fft(iq)) / 1024, RaisedCosine(8, 0.1))
        blind, told = (
            equalise(iq, band.frequency, band.rolloff, 8),
            equalise(iq, frame.carrier, band.rolloff, 8),
        )
        return {
            "frame": frame,
            "iq": iq,
            "band": band,
            "told": told,
            "symbols": sample_symbols(told, 1 - frame.timing[None])[0],
            "searches": search_families(iq, 8, 0.1),
            "real": real_evidence(equalise(iq, frame.carrier + 1e-4, band.rolloff, 8, gain=2)),
            "proper": proper_evidence(blind, 8 * band.deviation),
            "staggered": staggered_evidence(blind, 8 * band.deviation)[0],
        }

    keys, labels = jax.random.split(jax.random.key(0), len(NAMES)), np.arange(len(NAMES)) % 12
    compiled = jax.jit(jax.vmap(one, (0, 0, None)))
    return lambda snr_db: jax.device_get(compiled(keys, labels, snr_db))


def test_carrier_rolloff_level_and_timing_are_found(analyse):
    found = analyse(5.0)
    frame, band, told = (jax.tree.map(lambda x: x[LINEAR], found[part]) for part in ("frame", "band", "told"))
    assert np.std(band.frequency - frame.carrier) < 0.0015
    assert np.std(band.rolloff - frame.rolloff) < 0.09
    assert np.mean(told.snr * (1 - frame.rolloff / 4)) == pytest.approx(8 * 10**0.5, rel=0.1)
    late = (told.timing + frame.timing + 0.5) % 1 - 0.5
    assert np.median(np.abs(late[NAMES[LINEAR] != "OQPSK"])) < 0.03


def test_equalised_symbols_have_the_error_that_is_claimed(analyse):
    found, rows = analyse(0.0), np.isin(NAMES, PROPER)
    sent, got = found["frame"].symbols[rows, 7:135], found["symbols"][rows]
    explained = (
        np.abs((got * sent.conj()).sum(1)) ** 2 / (np.abs(got) ** 2).sum(1) / (np.abs(sent) ** 2).sum(1)
    )
    assert np.mean(1 - explained) == pytest.approx(found["told"].error_share[rows].mean(), rel=0.1)


@pytest.mark.parametrize(("family", "name"), [("real", "BPSK"), ("2FSK",) * 2, ("4FSK",) * 2, ("8FSK",) * 2])
def test_the_search_peaks_at_the_true_family_and_carrier(analyse, family, name):
    found, rows = analyse(-4.0), name == NAMES
    peaks = {other: search.total[rows].max(1) for other, search in found["searches"].items()}
    assert (peaks[family].max(1) == np.max(list(peaks.values()), (0, 2))).all()
    error = searched_carriers(1024, 0.1)[peaks[family].argmax(1)] - found["frame"].carrier[rows]
    assert np.abs(error).max() < 0.5 / 1024


@pytest.mark.parametrize("family", FAMILIES)
def test_the_search_equals_the_quadratic_forms(analyse, family):
    found, n = analyse(0.0), np.arange(1024)
    row = COMMS_CLASSES.index(family.replace("real", "BPSK"))
    search = jax.tree.map(lambda x: x[row], found["searches"][family])
    timing, column = np.unravel_index(search.total.argmax(), search.total.shape)
    y = found["iq"][row] * np.exp(-2j * np.pi * searched_carriers(1024, 0.1)[column] * n)
    t = n % 16 / 8 - timing / len(search.total)
    plain = pseudo = variance = 0
    for lag in range(16):
        c, p = (moment[: 1024 - lag] for moment in FAMILIES[family](t + lag / 8, t))
        c, signs = (c, 2) if lag else (c - c.mean(), 1)
        plain += signs * np.sum(c * y[lag:] * y[: 1024 - lag].conj()).real
        pseudo += signs * np.sum(p * y[lag:] * y[: 1024 - lag])
        variance += signs * np.sum(c**2 + p**2)
    assert search.total.max() == pytest.approx((plain + abs(pseudo)) / np.sqrt(variance), rel=0.02)


def test_each_constellation_is_the_likeliest_for_its_own_signals(analyse):
    found = analyse(8.0)
    proper = np.column_stack(
        [found["proper"]["marginal"][:, :2], found["proper"]["full"], found["staggered"]]
    )
    for names, scores in (((*PROPER, "OQPSK"), proper), (REAL, found["real"]["marginal"])):
        rows = np.isin(NAMES, names)
        np.testing.assert_array_equal(np.array(names)[scores[rows].argmax(1)], NAMES[rows])


def test_the_series_sums_to_the_likelihood_ratio():
    level, angles = 14, np.linspace(0, 2 * np.pi, 50)
    share, z = np.exp(tables.LOG_SHARES[level]), tables.RADII[:16, None] * np.exp(1j * angles)
    distances = np.abs(z[..., None] - np.sqrt(1 - share) * CONSTELLATIONS["16QAM"]) ** 2
    expected = logsumexp(-distances / share, -1) - np.log(16 * share) + np.abs(z) ** 2
    series = tables.full_table(("16QAM",), 6)[level, 0, :, :16]
    np.testing.assert_allclose(series.T @ np.cos(4 * np.outer(np.arange(6), angles)), expected, atol=0.02)


def test_the_single_line_model_is_a_density():
    constant, line = tables.line_table(("QPSK", "8PSK", "32QAM"), (4, 8, 4))[12].swapaxes(0, 1)
    gaussian = 2 * tables.RADII * np.exp(-(tables.RADII**2))
    np.testing.assert_allclose(
        np.trapezoid(np.exp(constant) * i0(line) * gaussian, tables.RADII), 1, atol=0.01
    )
