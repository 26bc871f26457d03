import os
import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.signal import fftconvolve

from radmod_jax.errors import RadmodError
from radmod_jax.transforms import choi_williams


def definition(y, size=64, sigma=1.0, lags=128, band=(-0.5, 0.5)):
    """The distribution at every sample in float64, then its mean over each cell."""
    y, n = y.astype(complex), len(y)
    rows, columns = size if isinstance(size, tuple) else (size, size)
    overlap = np.diff(np.clip(np.linspace(0, n, rows + 1)[:, None] - np.arange(n), 0, 1), axis=0) * rows / n
    width = (band[1] - band[0]) / columns
    centres = band[0] + width * (np.arange(columns) + 0.5)
    image = np.outer(overlap @ abs(y) ** 2, np.ones(columns))
    for d in range(1, min(lags, n)):
        products = np.r_[np.zeros(d), y[d:] * y[:-d].conj()]
        kernel = np.sqrt(sigma / (4 * np.pi * d**2)) * np.exp(
            -sigma * (np.arange(1 - n, n) + d / 2) ** 2 / (4 * d**2)
        )
        smoothed = fftconvolve(kernel, products, "valid")
        image += 2 * np.outer(overlap @ smoothed, np.exp(-2j * np.pi * centres * d) * np.sinc(d * width)).real
    return image


def signals(count, samples):
    """Noise, a tone, a chirp and a pair of clicks, in turn."""
    rng, k = np.random.default_rng(samples), np.arange(samples)
    kinds = [
        lambda: rng.normal(size=samples) + 1j * rng.normal(size=samples),
        lambda: np.exp(2j * np.pi * rng.uniform(0.3, 0.4) * k),
        lambda: np.exp(2j * np.pi * (0.1 + 0.15 * k / samples) * k),
        lambda: np.isin(k, (samples // 2, samples // 2 - 12)),
    ]
    return np.stack([kinds[i % 4]() for i in range(count)]).astype(np.complex64)


def assert_matches(image, expected):
    assert image.shape == expected.shape
    assert abs(np.asarray(image) - expected).max() < 1e-5 * abs(expected).max()


@pytest.mark.parametrize(
    ("count", "samples", "settings"),
    [
        (37, 512, {"band": (0.0, 0.5)}),  # overlapping shares on two cores, each with a padded chunk
        (4, 200, {"size": (70, 9), "band": (0.1, 0.3)}),  # one block holds the record at the long lags
        (4, 1, {"size": 3}),
        (4, 37, {"size": (50, 7), "sigma": 0.05}),
        (4, 701, {"size": 24, "sigma": 40.0, "lags": 48, "band": (-0.13, 0.41)}),
        (4, 3000, {"size": (240, 5), "lags": 20}),  # tiles of cells that split samples; the last is cut short
        (4, 17001, {"size": 53, "lags": 14, "sigma": 0.05}),  # three stretches
    ],
)
def test_matches_the_definition(count, samples, settings):
    iq = signals(count, samples)
    for y, image in zip(iq, choi_williams(iq, **settings), strict=True):
        assert_matches(image, definition(y, **settings))


@pytest.mark.parametrize(("samples", "lags"), [(300, 70), (8500, 4)])
def test_each_signal_may_have_its_own_length_and_band(samples, lags):
    iq = signals(6, samples)
    lengths = np.array([samples, samples - 43, samples // 2 + 1, samples - 1, 1, 9])
    low, high = np.float32([-0.5, 0.29, 0.07, -0.9, 0.0, 0.3]), np.float32([0.5, 0.43, 0.47, -0.2, 0.1, 0.8])
    transform = jax.jit(
        lambda iq, low, high, n: choi_williams(iq, 20, lags=lags, band=(low, high), lengths=n)
    )
    images = transform(*(a.reshape(2, 3, *a.shape[1:]) for a in (iq, low, high, lengths)))
    for i, image in enumerate(images.reshape(6, 20, 20)):
        assert_matches(image, definition(iq[i, : lengths[i]], 20, 1.0, lags, (float(low[i]), float(high[i]))))


def test_one_sample_with_a_length_gives_its_power():
    np.testing.assert_allclose(choi_williams(np.array([2j]), 1, lengths=1), [[4]], rtol=1e-6)


def test_vmap_and_gradients_through_zero_padding():
    iq = signals(3, 40) * (np.arange(40) < 25)
    # The mean over the whole band is the power, so the image's sum has a known gradient.
    gradient = jax.jit(jax.vmap(jax.grad(lambda y: choi_williams(y, 8, lags=8).sum())))(iq)
    np.testing.assert_allclose(gradient, 2 * iq.conj() * 8 * 8 / 40, atol=1e-4)


@pytest.mark.parametrize("shape", [(1, 2**20), (8192, 512)])
def test_working_memory_is_bounded(shape):
    compiled = jax.jit(choi_williams).lower(jax.ShapeDtypeStruct(shape, jnp.complex64)).compile()
    memory = compiled.memory_analysis()
    assert memory.temp_size_in_bytes < 64e6 + memory.argument_size_in_bytes + memory.output_size_in_bytes


def test_a_sharded_batch_stays_on_its_devices():
    script = """
import jax, numpy as np
from radmod_jax.transforms import choi_williams
mesh = jax.make_mesh((4,), ("batch",), (jax.sharding.AxisType.Auto,))
iq = np.arange(1, 89, dtype=np.complex64)[:, None] * np.ones(2**14, np.complex64)
sharded = jax.device_put(iq, jax.NamedSharding(mesh, jax.P("batch")))
compiled = jax.jit(lambda iq: choi_williams(iq, 64, lags=8)).lower(sharded).compile()
text = compiled.as_text()
assert "while" in text and not any(op in text for op in ("all-gather", "all-to-all", "collective-permute"))
np.testing.assert_allclose(compiled(sharded).mean((1, 2)), abs(iq[:, 0]) ** 2, rtol=1e-5)
"""
    environment = os.environ | {"JAX_NUM_CPU_DEVICES": "4", "JAX_PLATFORMS": "cpu"}
    subprocess.run([sys.executable, "-c", script], env=environment, check=True, timeout=300)


@pytest.mark.parametrize(
    "bad",
    [
        {"size": 0},
        {"size": 10**6},
        {"size": (8, 2.5)},
        {"size": (8, 8, 8)},
        {"sigma": 0},
        {"lags": 0},
        {"band": (0.4, 0.1)},
        {"band": (0, 2e6)},
        {"band": (np.zeros(3), np.ones(3))},
        {"lengths": [4, 17]},
        {"lengths": [4, 4, 4]},
        {"iq": np.zeros((2, 0))},
        {"iq": np.ones((128, 2))},
    ],
)
def test_bad_arguments_are_refused_by_name(bad):
    with pytest.raises(RadmodError, match=next(iter(bad))):
        choi_williams(**{"iq": np.ones((2, 16))} | bad)


def test_a_large_odd_batch_gives_what_it_does_under_jit():
    rng = np.random.default_rng(0)
    iq = rng.standard_normal((3, 43, 4096), np.float32).view(np.complex64)  # enough to share among cores
    lengths = rng.integers(1000, 2049, (3, 43))

    def images(iq, lengths):
        return choi_williams(iq, 4, lags=8, lengths=lengths)

    np.testing.assert_allclose(images(iq, lengths), jax.jit(images)(iq, lengths), atol=1e-5)
