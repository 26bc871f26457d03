"""The bundled model, on pulses from the benchmark's generator, which shares no code with its training set."""

from dataclasses import replace

import numpy as np
import pytest

import radmod_jax as rm
from benchmarks.ranges.radar import CASES, NAMES, POLYPHASE, Pulses
from radmod_jax.report.describing import describe

SHORT = Pulses(samples=(260, 400), chips=(9, 36, 64), bandwidth=(0.05, 0.3))


@pytest.fixture(scope="module")
def radar():
    return rm.load("radar")


def drawn(case, count=12):
    rng = np.random.default_rng(5)
    return [case(rng, number)[0] for number in range(count)]


def answers(radar, signals):
    """One at a time, so that every test shares one program."""
    predictions = [radar.predict(iq) for iq in signals]
    return [each.labels[0] for each in predictions], np.concatenate([each.confidence for each in predictions])


@pytest.mark.parametrize(
    "change",
    [
        {"snr_db": 0},
        {"margin": (-0.04, 0.12), "hardware": True},
        {"names": POLYPHASE, "mirrored": True, "echo": 0.4, "band": 3},
        {"samples": 500, "periods": 2, "bandwidth": 0.1},
        {"real": True, "carrier": 0.25, "bandwidth": 0.08, "chips": (16, 36)},
    ],
    ids=lambda change: "-".join(change),
)
def test_it_names_pulses_from_another_generator(radar, change):
    case = replace(SHORT, **change)
    signals = [iq + 0j for iq in drawn(case, len(case.names))]
    assert answers(radar, signals)[0] == list(case.names)


def test_gain_phase_padding_and_a_leaked_carrier_change_no_label(radar):
    rng = np.random.default_rng(0)
    framed = [np.pad(iq, (20, 90)) for iq in drawn(SHORT)]
    changed = [(iq + 0.5 + rng.normal(size=(len(iq), 2)) @ [0.1, 0.1j]) * (3e4 - 1e4j) for iq in framed]
    assert answers(radar, changed)[0] == list(NAMES)


@pytest.mark.parametrize("name", ["Costas codes", "Other phase codes", "A carrier", "Noise alone"])
def test_other_signals_get_no_confident_class(radar, name):
    signals = [iq for iq in drawn(CASES[name], 30) if len(iq) <= 512][:4]
    assert signals and all(
        label == "unknown" or confidence < 0.9
        for label, confidence in zip(*answers(radar, signals), strict=True)
    )


def test_a_long_pulse_is_named_with_its_parameters(radar):
    case = Pulses(samples=4000, product=900, chips=(225,), barker=(5,), segments=(7,))
    found, radar = {}, replace(radar, familiarity=None)  # the widest NLFM is at times "unknown"
    for name, iq in zip(NAMES, drawn(case), strict=True):
        (found[name],) = rm.scan(iq, radar, sample_rate=4e6)
    assert [each.label for each in found.values()] == list(NAMES)
    assert [found[name].chips for name in (*POLYPHASE, "BPSK", "T1")] == [225] * 5 + [5, None]
    assert [found[name].segments for name in ("T1", "T2", "T3")] == [7, 7, None]
    for name in ("LFM", "NLFM", "T3", "T4"):
        assert found[name].swept_bandwidth == pytest.approx(900e3, rel=0.1 if name == "NLFM" else 0.01)

    falling = np.exp(-1j * np.pi * 60 * np.linspace(0, 1, 400) ** 2)
    (sweep,) = rm.scan(falling, radar)
    assert (sweep.swept_bandwidth, sweep.chirp_rate) == pytest.approx((60 / 400, -60 / 400**2), rel=0.02)
    assert describe(found["T1"], False)["details"] == "7 segments"
