import jax
import numpy as np
import pytest
from jax.extend.random import threefry_2x32
from scipy import stats

from radmod_jax.dsp.arithmetic import phasor
from radmod_jax.dsp.mixers import carrier_cycles
from radmod_jax.waveforms.random_bits import threefry
from radmod_jax.waveforms.signals import complex_normal


def test_threefry_equals_that_of_jax():
    secret, counters = np.array([0xDEADBEEF, 12345], np.uint32), np.arange(64, dtype=np.uint32)
    expected = threefry_2x32(secret, np.concatenate([0 * counters, counters]))
    np.testing.assert_array_equal(np.concatenate(jax.jit(threefry)(secret, counters)), expected)


def test_noise_is_white_circular_and_gaussian():
    noise = np.asarray(jax.jit(lambda key: complex_normal(key, 2**18, 2.0))(jax.random.key(0)))
    spectrum = np.fft.fft(noise, norm="ortho")
    for part in (noise.real, noise.imag, spectrum.real):
        assert stats.kstest(part, "norm").pvalue > 1e-3
    assert abs(np.mean(noise**2)) < 0.02
    assert np.abs(np.fft.ifft(np.abs(spectrum) ** 2))[1:].max() < 0.02


def test_phasor_is_exact_to_float32():
    cycles = np.linspace(-3, 3, 100_001, dtype=np.float32)
    np.testing.assert_allclose(jax.jit(phasor)(cycles), np.exp(2j * np.pi * cycles.astype(float)), atol=4e-7)


@pytest.mark.parametrize("frequency", [-0.5, -0.0987654, 0.4321, 0.5])
def test_a_long_carrier_keeps_its_phase(frequency):
    cycles = np.asarray(jax.jit(carrier_cycles, static_argnums=1)(np.float32(frequency), 2**20))
    error = cycles - float(np.float32(frequency)) * np.arange(2**20)
    assert np.abs(error - np.round(error)).max() < 1e-6
