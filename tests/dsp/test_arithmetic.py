import jax
import numpy as np

from radmod_jax.dsp.arithmetic import bin_shares, fast_angle, phasor


def test_the_fast_functions_are_accurate():
    cycles = np.linspace(-3, 3, 6001, dtype=np.float32)
    turns = np.exp(2j * np.pi * cycles.astype(float))
    assert abs(jax.jit(phasor)(cycles) - turns).max() < 3e-7
    points = (turns * np.geomspace(1e-15, 1e15, len(turns))).astype(np.complex64)
    angles = np.asarray(jax.jit(fast_angle)(points.real, points.imag))
    assert abs(angles - np.angle(points.astype(complex))).max() < 4e-7


def test_bin_shares_are_the_weights_of_linear_interpolation():
    values, centres = np.float32([[-3, -1, 0.3], [0.75, 2, 9]]), np.linspace(-1, 2, 7)
    first, last = jax.jit(lambda x: [bin_shares(x, centres, axis) for axis in (0, -1)])(values)
    np.testing.assert_allclose(last @ centres**2, np.interp(values, centres, centres**2), atol=1e-6)
    np.testing.assert_array_equal(np.moveaxis(first, 0, -1), last)
