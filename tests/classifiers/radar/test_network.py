import jax
import numpy as np
import pytest

from radmod_jax import parts
from radmod_jax.classifiers.radar import DESIGN
from radmod_jax.classifiers.radar.network import EvidenceNetwork, MatchedFilters
from radmod_jax.classifiers.radar.templates import COMPLEX_CLASSES, REAL_CLASSES
from radmod_jax.errors import RadmodError
from radmod_jax.models.network import Network
from radmod_jax.waveforms import RADAR_CLASSES, radar

COUNT = 240
FAMILIES = np.array([RADAR_CLASSES.index(name) for name in COMPLEX_CLASSES + REAL_CLASSES])


def pulses(snr_db):
    return jax.device_get(radar(jax.random.key(3), COUNT, snr_db))


@pytest.fixture(scope="module")
def features():
    network, batch = Network(MatchedFilters(), EvidenceNetwork(), 12), pulses(0.0)
    variables = jax.jit(network.init)(jax.random.key(0), batch.iq[:1], batch.length[:1])
    apply = jax.jit(network.apply)
    return lambda iq, lengths: np.asarray(apply(variables, iq.astype(np.complex64), lengths)[0])


@pytest.mark.parametrize(
    ("snr_db", "offset", "least"), [(np.inf, 0, 1), (-10.0, 0, 0.92), (np.inf, 0.5, 1), (-5.0, 0.5, 0.95)]
)
def test_the_evidence_names_pulses_before_any_training(features, snr_db, offset, least):
    batch = pulses(snr_db)
    offsets = np.linspace(-offset, offset, COUNT)[:, None]
    evidence = features(batch.iq * np.exp(2j * np.pi * offsets * np.arange(512)), batch.length)[:, 12:24]
    assert np.mean(FAMILIES[evidence.argmax(-1)] == batch.label) >= least


def test_features_ignore_amplitude_phase_and_the_batch(features):
    batch = pulses(-5.0)
    gains = np.geomspace(1e-4, 1e4, COUNT)[:, None] * np.exp(1j * np.arange(COUNT))[:, None]
    changed = features((batch.iq * gains)[::-1], batch.length[::-1])[::-1]
    np.testing.assert_allclose(changed, features(batch.iq, batch.length), atol=2e-3)


def test_a_clean_pulse_of_no_known_class_gives_no_evidence(features):
    steps = np.random.default_rng(0).uniform(size=(COUNT, 64))
    iq = np.exp(2j * np.pi * (np.repeat(steps, 8, -1) + 0.17 * np.arange(512)))
    iq[0] = 0
    outputs = features(iq, np.full(COUNT, 512, np.int32))
    assert np.isfinite(outputs).all() and not outputs[:, :24].any()
    assert outputs[1:].std(0).max() > 0.05  # but a few-label learner can still tell such pulses apart


@pytest.mark.parametrize(
    ("table", "part"),
    [
        (DESIGN.transforms, {"cells": 8, "name": "matched_filters"}),
        (DESIGN.transforms, {"time_bandwidth": (10, 500), "name": "matched_filters"}),
        (DESIGN.encoders, {"unexpected": 2, "name": "evidence_network"}),
    ],
)
def test_bad_fields_are_refused(table, part):
    with pytest.raises(RadmodError, match=next(iter(part))):
        parts.build(table, part, "part")
