"""The raw-I/Q networks. `benchmarks.iq_steps` also compares each whole baseline with a twin in PyTorch."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import signal, special

from radmod_jax.errors import RadmodError
from radmod_jax.experiments import config_file
from radmod_jax.experiments.kinds import run_of
from radmod_jax.models.iq import IQ_ENCODERS
from radmod_jax.models.iq.baselines import alpha_dropout
from radmod_jax.models.iq.inputs import IQ, AmplitudePhase
from radmod_jax.models.iq.iqformer import spectrum
from radmod_jax.models.iq.layers import Conv1d, Recurrent
from radmod_jax.models.iq.locknet import Lock, LockNet
from radmod_jax.models.network import blank_signal

KEY = jax.random.key(0)


def drawn(module, *inputs, spread=0.3):
    """Random variables, with nothing compiled."""
    rng, shapes = np.random.default_rng(0), jax.eval_shape(lambda: module.init(KEY, *inputs))
    return jax.tree.map_with_path(
        lambda path, like: np.float32(rng.normal(2 * (path[-1].key == "var"), spread, like.shape)), shapes
    )


@pytest.mark.parametrize(
    ("name", "signals", "published"),
    [
        ("lstm2", "radioml_style", 201_099),
        ("mcldnn", "radioml_style", 406_199),
        ("pet_cgdnn", "radioml_style", 71_871),
        ("iqformer", "radioml_style", 355_000),
        ("resnet1d", "radioml_style_1024", 236_344),
    ],
)
def test_a_baseline_has_the_originals_parameters_and_the_shared_protocol(name, signals, published):
    flags = [f"--config.data.signals.name={signals}"]
    run, own = (run_of(config_file.read(f"iq/{each}", flags)) for each in (name, "locknet"))
    blank = blank_signal(run.splits.train.samples)
    shapes = jax.eval_shape(lambda: run.network.init(KEY, *blank, train=True))
    assert sum(x.size for x in jax.tree.leaves(shapes["params"])) == pytest.approx(published, rel=0.02)
    assert (run.settings.data, run.settings.stages) == (own.settings.data, own.settings.stages)
    assert run.settings.method == ("classify",)


def lstm(weights, x):
    output = memory = np.zeros((x.shape[1], len(weights["feedback"])))
    for now in x:
        i, f, g, o = np.split(now @ weights["kernel"] + output @ weights["feedback"] + weights["bias"], 4, -1)
        memory = special.expit(f) * memory + special.expit(i) * np.tanh(g)
        yield (output := special.expit(o) * np.tanh(memory))


def gru(weights, x):
    output = np.zeros((x.shape[1], len(weights["feedback"])))
    for now in x:
        given = np.split(now @ weights["kernel"] + weights["bias"], 3, -1)
        fed = np.split(output @ weights["feedback"], 3, -1)
        r, z = special.expit(given[0] + fed[0]), special.expit(given[1] + fed[1])
        yield (output := (1 - z) * np.tanh(given[2] + r * (fed[2] + weights["inner_bias"])) + z * output)


def correlated(before, after):
    def reference(weights, x):
        windows = np.lib.stride_tricks.sliding_window_view(np.pad(x, ((0, 0), (before, after), (0, 0))), 4, 1)
        return np.einsum("btck,kcf->btf", windows, weights["kernel"]) + weights["bias"]

    return reference


@pytest.mark.parametrize(
    ("layer", "reference"),
    [
        (Recurrent("lstm", 4, reverse=True), lambda weights, x: np.array([*lstm(weights, x[::-1])])[::-1]),
        (Recurrent("gru", 4), lambda weights, x: np.array([*gru(weights, x)])),
        (Conv1d(5, 4), correlated(1, 2)),
        (Conv1d(5, 4, "causal"), correlated(3, 0)),
    ],
)
def test_a_layer_and_its_gradients_match_the_formula_in_float64(layer, reference):
    rng = np.random.default_rng(1)
    x = rng.standard_normal((7, 6, 3), np.float32)
    leaves, tree = jax.tree.flatten((drawn(layer, x)["params"], x))
    expected = reference(*tree.unflatten(map(np.float64, leaves)))
    upstream = rng.standard_normal(expected.shape, np.float32)

    @jax.jit
    def both(weights, x):
        y, backward = jax.vjp(lambda weights, x: layer.apply({"params": weights}, x), weights, x)
        return y, backward(upstream)

    y, gradients = both(*tree.unflatten(leaves))
    np.testing.assert_allclose(y, expected, atol=1e-5)
    for place, gradient in enumerate(jax.tree.leaves(gradients)):
        moved, step = [*map(np.float64, leaves)], 1e-7 * rng.standard_normal(gradient.shape)
        moved[place] += step
        change = ((reference(*tree.unflatten(moved)) - expected) * upstream).sum()
        assert (np.asarray(gradient) * step).sum() == pytest.approx(change, rel=1e-3)


def test_iqformers_spectrum_is_scipys():
    i = np.random.default_rng(0).standard_normal((2, 40), np.float32)
    expected = signal.stft(i, 1, "blackman", 31, 30, 128)[2][:, :32].real
    np.testing.assert_allclose(spectrum(i[..., None]), expected.mT, atol=1e-5)


def test_a_sequence_ends_on_the_signal():
    iq, lengths = np.complex64([[1j, -2, 0, 0], [1, 1, 1, -1j]]), np.int32([2, 4])
    plain, polar = jax.jit(lambda: [each.apply({}, iq, lengths) for each in (IQ(), AmplitudePhase())])()
    np.testing.assert_array_equal(np.asarray(plain) @ [1, 1j], [[0, 0, 1j, -2], iq[1]])
    np.testing.assert_allclose(np.asarray(polar)[0], [[0, 0], [0, 0], [1, 0.5], [2, 1]], atol=1e-6)


def test_alpha_dropout_keeps_the_mean_and_variance():
    x = np.random.default_rng(0).standard_normal(20_000, np.float32)
    y = np.asarray(jax.jit(alpha_dropout, static_argnums=2)(KEY, x, 0.3))
    assert (y.mean(), y.var()) == pytest.approx((0, 1), abs=0.03)
    assert np.unique(y, return_counts=True)[1].max() == pytest.approx(6000, rel=0.05)


def test_a_lock_recovers_a_tone_from_noise():
    rng = np.random.default_rng(0)
    tones = np.exp(2j * np.pi * (rng.uniform(-0.5, 0.5, 8) * np.arange(64)[:, None] + rng.random(8)))
    x = np.complex64(tones + rng.normal(0, 0.5**0.5, (64, 8, 2)) @ [1, 1j])[None]
    wave, strength = map(np.asarray, jax.jit(Lock().apply)(drawn(Lock(), x, spread=0), x))
    agreement = (wave[0] * tones.conj()).mean(0).real / np.sqrt((np.abs(wave[0]) ** 2).mean(0))
    assert agreement.min() > 0.9 and strength == pytest.approx(0.5**0.5, abs=0.2)


def test_locknet_ignores_the_carriers_phase_but_not_the_signal():
    iq = np.random.default_rng(0).standard_normal((33, 2)) @ [1, 1j]
    x = np.complex64([iq, iq * np.exp(1j), iq.conj()]).view(np.float32).reshape(3, 33, 2)
    net = LockNet(width=4)
    features = np.asarray(jax.jit(lambda v: net.apply(v, x, False))(drawn(net, x, False)))
    np.testing.assert_allclose(features[1], features[0], atol=1e-4)
    assert np.abs(features[2] - features[0]).max() > 1e-2


def test_signals_too_short_and_a_wrong_dropout_are_refused():
    with pytest.raises(RadmodError, match="too short"):
        drawn(IQ_ENCODERS["pet_cgdnn"](), jnp.ones((1, 11, 2)), False)
    with pytest.raises(RadmodError, match="dropout = 1"):
        IQ_ENCODERS["mcldnn"](dropout=1)
