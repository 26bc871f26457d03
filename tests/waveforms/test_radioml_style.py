"""The sets in RadioML's style, read by receivers written here in NumPy."""

import jax
import numpy as np
import pytest

from radmod_jax.data.splitting import assign
from radmod_jax.errors import RadmodError
from radmod_jax.waveforms import SETS, RadioMLStyle, draw

CLASSES = tuple(dict.fromkeys(SETS["radioml_style"]().classes + SETS["radioml_style_1024"]().classes))
ONE_PATH = {"path_delays": (0.0,), "path_gains": (1.0,), "clock_ppm": (0.0, 0.0), "carrier_walk": 0.0}
TIME = np.arange(4096)


@pytest.fixture(scope="module")
def clean():
    """One long frame of each class, brought back from a known carrier."""
    signals = RadioMLStyle(CLASSES, len(TIME), carrier=(0.01, 0.01), loudness_db=(-20, -20), **ONE_PATH)
    iq = np.asarray(draw(signals, jax.random.key(0), len(CLASSES), 100.0).iq)
    return dict(zip(CLASSES, iq * np.exp(-2j * np.pi * 0.01 * TIME), strict=True))


def matched(iq):
    """The symbols, from the textbook's root raised cosine at the timing that gives the most power."""
    t = np.arange(-64, 65) / 8 + (np.arange(128)[:, None] + 0.5) / 128
    pulses = (np.sin(np.pi * t * 0.65) + 1.4 * t * np.cos(np.pi * t * 1.35)) / (
        np.pi * t * (1 - (1.4 * t) ** 2)
    )
    return [np.convolve(iq, pulse, "valid")[::8] for pulse in pulses]


@pytest.mark.parametrize(
    ("name", "rings", "symmetry"),
    [
        ("BPSK", [1], 2),
        ("QPSK", [1], 4),
        ("8PSK", [1], 8),
        ("32PSK", [1], 32),
        ("PAM4", [1, 3], 2),
        ("4ASK", [0, 1, 2, 3], 1),
        ("QAM16", np.sqrt([2, 10, 18]), 4),
        ("64APSK", [1, 2.4, 4.3, 7], 0),
    ],
)
def test_a_matched_filter_finds_the_constellation(clean, name, rings, symmetry):
    def misfit(symbols):
        radii = np.abs(symbols) / np.abs(symbols).max() * rings[-1]
        return np.abs(radii[:, None] - rings).min(1).mean()

    symbols = min(matched(clean[name]), key=misfit)
    assert misfit(symbols) < 0.015 * rings[-1]
    lines = [abs((symbols**order).sum()) / (np.abs(symbols) ** order).sum() for order in range(1, 33)]
    assert not symmetry or np.argmax(np.array(lines) > 0.4) + 1 == symmetry


def test_oqpsk_has_no_symbol_clock_in_its_power(clean):
    qpsk, oqpsk = (
        abs(np.abs(clean[name]) ** 2 @ np.exp(2j * np.pi * TIME / 8)) for name in ("QPSK", "OQPSK")
    )
    assert oqpsk < qpsk / 3


@pytest.mark.parametrize(("name", "index"), [("CPFSK", 0.5), ("GMSK", 0.5), ("GFSK", 0.25)])
def test_frequency_keying_has_its_index_and_a_constant_envelope(clean, name, index):
    turns = np.angle(clean[name][8:] * clean[name][:-8].conj())
    assert np.abs(turns).max() == pytest.approx(np.pi * index, rel=0.03)
    assert np.abs(clean[name]) == pytest.approx(1, abs=1e-3)


def test_analogue_classes_have_their_carriers_sidebands_and_deviation(clean):
    def shares(name):
        power = np.abs(np.fft.fft(clean[name] - clean[name].mean())) ** 2
        return abs(clean[name].mean()) ** 2, power[: len(TIME) // 2].sum() / power.sum()

    expected = {"AM-DSB": (0.99, 0.5), "AM-DSB-SC": (0, 0.5), "AM-SSB": (0, 1), "AM-SSB-WC": (0.98, 1)}
    for name, both in expected.items():
        assert shares(name) == pytest.approx(both, abs=0.03), name
    cycles = np.angle(clean["WBFM"][1:] * clean["WBFM"][:-1].conj()) / (2 * np.pi)
    assert cycles.std() == pytest.approx(0.034, rel=0.3)


def test_the_channel_has_its_echo_clock_and_carrier_walk():
    channel = {"path_delays": (0.0, 2.5), "path_gains": (1.0, 0.5), "rician_k": 1e6, "carrier_walk": 1e-5}
    signals = RadioMLStyle(samples=1024, carrier=(0.0, 0.0), clock_ppm=(5000.0, 5000.0), **channel)
    tones = np.complex64(2 * np.cos(2 * np.pi * 0.1 * TIME[:1088]))  # the echo turns them half a cycle apart
    keys = jax.random.wrap_key_data(np.arange(32, dtype=np.uint32).reshape(16, 2))
    iq = jax.jit(jax.vmap(signals._received, (0, None)))(keys, tones)
    sides = np.abs(np.fft.fft(iq, 2**15)).reshape(16, 2, -1) ** 2
    upper, lower = (sides.argmax(-1) / 2**15 - [0, 0.5]).T
    assert upper - lower == pytest.approx(0.2 * 1.005, abs=1e-4)
    assert ((upper + lower) / 2).std() == pytest.approx(1e-5 * (1024 / 3) ** 0.5, rel=0.5)
    assert sides.sum(-1).mean(-1) / 2**15 / 1024 / 1e6 == pytest.approx(1 + 0.5**2, rel=0.02)


def test_radioml_is_split_six_two_two_within_each_class_and_snr():
    cell = np.arange(11 * 20 * 10) // 10
    sides = assign(CLASSES[:11], cell // 20, cell % 20, np.arange(len(cell)), (0.6, 0.2, 0.2), 0)
    assert (np.bincount(3 * cell + sides).reshape(-1, 3) == (6, 2, 2)).all()


@pytest.mark.parametrize("fields", [{"classes": ("QAM32",)}, {"path_gains": (1.0,)}, {"clock_ppm": (0, 1e5)}])
def test_wrong_fields_are_refused(fields):
    with pytest.raises(RadmodError):
        RadioMLStyle(**fields)
