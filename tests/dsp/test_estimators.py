"""Each estimator, by each of its methods, on signals of known truth."""

from typing import get_args

import jax
import numpy as np
import pytest

from radmod_jax.dsp.band import BandMethod, estimate_band
from radmod_jax.dsp.carrier import CarrierMethod, RaisedCosine, estimate_carrier
from radmod_jax.dsp.clock import ClockMethod, estimate_clock

TIME = np.arange(1024)
band_of = jax.jit(estimate_band, static_argnums=1)
carrier_of = jax.jit(estimate_carrier, static_argnums=1)


def periodogram(iq, noise=0.0, bins=1024):
    hiss = np.random.default_rng(0).normal(size=(len(iq), 2)) @ [1, 1j] * np.sqrt(noise / 2)
    spectrum = np.abs(np.fft.fft(iq + hiss, bins)) ** 2
    return (spectrum / spectrum.mean()).astype(np.float32)


def chirp(centre, width):
    return np.exp(2j * np.pi * (centre * TIME + width * (TIME - 512) ** 2 / 2048))


def qpsk(period, delay=0.0, rolloff=0.45):
    """Raised-cosine pulses from their formula. A symbol peaks `delay` symbols after the start."""
    count = int(len(TIME) / period) + 16
    time = TIME[:, None] / period - delay - np.arange(-8, count - 8)
    pulses = np.sinc(time) * (np.sinc(rolloff * time + 0.5) + np.sinc(rolloff * time - 0.5))
    iq = pulses @ 1j ** np.random.default_rng(1).integers(4, size=count)
    return iq / iq.std()


def gap(cycles, truth):
    return abs((cycles - truth + 0.5) % 1 - 0.5)


@pytest.mark.parametrize("method", get_args(BandMethod))
@pytest.mark.parametrize(("centre", "width", "noise"), [(0.2, 0.1, 0.3), (-0.3, 0.3, 0.1), (0.0, 0.2, 0)])
def test_a_chirps_band(method, centre, width, noise):
    band = band_of(periodogram(chirp(centre, width), noise), method)
    assert gap(band.centre, centre) < 0.01 and gap(band.centroid, centre) < 0.005
    assert band.width == pytest.approx(width, abs=0.04)  # five pools of smoothing, or a step between widths
    assert band.spread == pytest.approx(width / 12**0.5, rel=0.15)
    assert band.noise == pytest.approx(noise / (1 + noise), abs=0.08)  # with the tails that are left out


@pytest.mark.parametrize(
    ("centre", "width", "noise"), [(0.2, 0.1, 1), (0.49, 0.2, 0.1), (-0.1, 0.05, 0), (0.03, 0.88, 0.01)]
)
def test_a_band_that_is_faint_wrapped_or_nearly_full(centre, width, noise):
    band = band_of(periodogram(chirp(centre, width), noise), "power")
    assert gap(band.centre, centre) < 0.01 and band.width == pytest.approx(width, rel=0.15)


def test_the_amplitude_method_is_the_same_in_numpy():
    spectrum = periodogram(chirp(0.1, 0.2), 0.1)
    np.testing.assert_allclose(
        estimate_band(spectrum, "amplitude"), band_of(spectrum, "amplitude"), atol=1e-4
    )


@pytest.mark.parametrize("method", get_args(CarrierMethod))
@pytest.mark.parametrize("carrier", [-0.4321, 0.0123, 0.4995])
def test_a_tone_in_noise(method, carrier):
    found = carrier_of(periodogram(chirp(carrier, 0)[:256], 1), method).frequency
    assert gap(found, carrier) < 1 / 1024


@pytest.mark.parametrize("carrier", [-0.08, 0.0312])
def test_the_carrier_under_a_known_pulse_shape(carrier):
    found = carrier_of(periodogram(qpsk(8) * chirp(carrier, 0), 0.1), RaisedCosine(8, 0.1))
    assert gap(found.frequency, carrier) < 3 * found.deviation < 0.01
    assert found.rolloff == pytest.approx(0.45, abs=0.1) and found.evidence > 100


@pytest.mark.parametrize("method", get_args(ClockMethod))
def test_the_rate_and_timing_of_symbols(method):
    def prior(rates):
        return (rates > 0.05) & (rates < 0.3)

    clock_of = jax.jit(lambda wave, spectrum: estimate_clock(wave, spectrum, 1024, prior, 0.02, method))
    for period, delay in [(5.3, 0.2), (8, 0.7), (11.7, 0.5)]:
        envelope = np.abs(qpsk(period, delay, rolloff=0.7)) ** 2
        envelope -= envelope.mean()
        clock = clock_of(envelope, periodogram(envelope, bins=4096))
        assert clock.rate == pytest.approx(1 / period, rel=2e-3) and gap(clock.timing, delay) < 0.1
