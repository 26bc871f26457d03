import numpy as np
import pytest
from scipy import signal

from benchmarks.general_signals import cross, grid, ring, root_cosine
from benchmarks.measured_signals import KINDS, Known, coded, held, is_right, keyed, manchester, received, rtty
from benchmarks.measurements import scanned
from radmod_jax.detection import Box
from radmod_jax.detection.cutting import cut_out, decimation_for
from radmod_jax.detection.measures import NOTHING, Measures
from radmod_jax.measurement import chirps, codes, measure
from radmod_jax.measurement.signals import measure_signal
from radmod_jax.measurement.symbols import grid_fit

LABELS = ["QPSK", "PSK", "OQPSK", "2FSK", "FSK", "16FSK", "OOK", "OFDM", "LFM", "CSS", *codes.LABELS]


def noisy(iq, rng, level):
    return iq + level * rng.normal(size=(len(iq), 2)) @ [1, 1j]


def assert_measured(known, rng, snr_db, *names):
    found, _ = scanned(received(known, rng, snr_db), known.label)
    for name in names or known.truth:
        assert getattr(found, name) is not None and is_right(name, getattr(found, name), known.truth[name]), (
            found
        )


@pytest.mark.parametrize("kind", KINDS)
def test_most_signals_of_each_kind_are_measured_and_none_wrongly(kind):
    marks = []
    for seed in range(5):
        rng = np.random.default_rng(seed)
        known = KINDS[kind](rng)
        iq = noisy(known.iq / np.abs(known.iq).max(), rng, 0.005 / np.sqrt(known.band))
        box = Box(0, len(iq), -known.band / 2, known.band / 2)
        found = measure_signal(box, *cut_out(iq.astype(np.complex64), box), known.label, iq)
        for name, truth in known.truth.items():
            given = getattr(found, name)
            assert given is None or is_right(name, given, truth), (seed, name, given, truth)
            marks.append((given is None) == (truth is None))
    assert np.mean(marks) >= 0.8


@pytest.mark.parametrize("index", [8, 12.5, 30])
def test_wide_fsk_has_its_own_rate_and_not_a_harmonic(index):
    rng = np.random.default_rng(0)
    bits = np.r_[[0, 1] * 16, rng.integers(2, size=150)]
    assert_measured(keyed(bits, 2, index, 208.3), rng, 25)


@pytest.mark.parametrize(("index", "bt"), [(0.5, 0.5), (1, None), (6, None)])
def test_manchester_fsk_has_its_chip_rate(index, bt):
    rng = np.random.default_rng(1)
    assert_measured(keyed(manchester(rng.integers(2, size=200)), 2, index, 40, bt), rng, 18, "symbol_rate")


def test_a_looped_message_has_its_symbol_rate_and_not_its_own():
    rng = np.random.default_rng(3)
    bits = np.unpackbits(np.frombuffer(rng.bytes(2) + b"\x00\xff" + bytes(6) + rng.bytes(7), "u1"))
    iq = noisy(signal.resample_poly(keyed(np.tile(bits, 200), 2, 0.2, 16).iq, 1, 8), rng, 0.03)
    found, _ = scanned(iq.astype(np.complex64), "2FSK")
    assert found.symbol_rate == pytest.approx(0.5, rel=0.01)


@pytest.mark.parametrize("snr_db", [10, 20, 40])
def test_rtty_has_the_rate_of_its_data_bits(snr_db):
    rng = np.random.default_rng(snr_db)
    assert_measured(rtty(rng), rng, snr_db)


def test_a_teleprinter_may_rest_for_any_time_between_characters():
    rng = np.random.default_rng(0)
    typed = [
        np.r_[np.repeat([0, *rng.integers(2, size=5)], 30), np.ones(rng.integers(42, 150))] for _ in range(60)
    ]
    iq = noisy(np.exp(2j * np.pi * np.cumsum(0.12 * (np.concatenate(typed) - 0.5))), rng, 0.1)
    assert measure(iq, "2FSK")[:3] == pytest.approx((1 / 30, 0.12, 0.06), rel=0.01)


@pytest.mark.parametrize("seed", range(3))
def test_gmsk_at_10_db(seed):
    rng = np.random.default_rng(seed)
    known = keyed(rng.integers(2, size=1500), 2, 0.5, 10, bt=0.3)
    assert_measured(known._replace(band=0.1), rng, 10, "symbol_rate")


@pytest.mark.parametrize("excess", [0.1, 0.35, 0.8])
def test_an_echo_does_not_hide_a_dense_constellations_rate(excess):
    rng = np.random.default_rng(2)
    iq = root_cosine(rng.choice(grid(16), 1500), 6, excess)
    found, _ = scanned(received(Known("256QAM", iq, (1 + excess) / 6, {}), rng, 12, echo=True), "256QAM")
    assert found.symbol_rate == pytest.approx(1 / 6, rel=1e-3)


def test_the_family_finds_an_offset_clock():
    rng = np.random.default_rng(0)
    iq = root_cosine(rng.choice(ring(4), 800), 6, 0.4)
    for each in (iq, iq.real + 1j * np.roll(iq.imag, 3)):
        assert measure(noisy(each, rng, 0.1), "PSK").symbol_rate == pytest.approx(1 / 6, rel=1e-3)


@pytest.mark.parametrize("widths", [(53, 135, 106), (55, 140, 100)])
def test_widths_that_share_no_period_have_no_symbol_rate(widths):
    rng = np.random.default_rng(0)
    keying = np.concatenate([np.r_[np.ones(rng.choice(widths[:2])), np.zeros(widths[2])] for _ in range(44)])
    found = measure(noisy(keying, rng, 0.05), "OOK")
    assert found.symbol_rate is None
    assert found.pulse_widths + found.gap_widths == pytest.approx(widths, abs=1)


def test_manchester_ook_has_its_chip_rate():
    keying = held(manchester(np.random.default_rng(0).integers(2, size=100)), 12.5) + 0j
    assert measure(keying, "OOK").symbol_rate == pytest.approx(0.08, rel=1e-3)


def test_a_cut_out_narrower_than_the_symbol_rate_is_cut_again():
    rng = np.random.default_rng(0)
    iq = noisy(keyed(rng.integers(2, size=1000), 2, 0.1, 20).iq, rng, 0.01).astype(np.complex64)
    box = Box(0, len(iq), -0.005, 0.005)
    assert decimation_for(box) > 20
    assert measure_signal(box, *cut_out(iq, box), "2FSK") == NOTHING
    assert measure_signal(box, *cut_out(iq, box), "2FSK", iq).symbol_rate == pytest.approx(0.05, rel=1e-3)


def test_a_box_that_misses_a_chip_does_not_change_the_count():
    rng = np.random.default_rng(0)
    known = coded(rng, "P4")
    iq, chip = noisy(np.pad(known.iq, 900), rng, 0.05).astype(np.complex64), 1 / known.band
    box = Box(900, 900 + len(known.iq) - round(chip), -known.band, known.band)
    assert measure_signal(box, *cut_out(iq, box), "P4", iq).chips == known.truth["chips"]


@pytest.mark.parametrize("kind", ["PSK, QAM, APSK, PAM", "2FSK, index 0.4 to 3", "OFDM", "CSS"])
def test_gain_phase_and_tuning_change_nothing(kind):
    rng = np.random.default_rng(7)
    known = KINDS[kind](rng)
    iq = noisy(known.iq / np.abs(known.iq).max(), rng, 0.01)
    moved = 1e12 * iq * np.exp(1j * (2 + 0.3 * np.arange(len(iq))))
    before, after = measure(iq, known.label), measure(moved, known.label)
    assert before.symbol_rate
    for one, other in zip(before, after, strict=True):
        assert other == (one and pytest.approx(one, rel=0.05))


@pytest.mark.parametrize("label", LABELS)
def test_noise_measures_nothing(label):
    rng = np.random.default_rng(0)
    for length in (300, 5000):
        white = noisy(np.zeros(length), rng, 1)
        assert measure(white, label) == NOTHING
        assert measure(signal.lfilter(signal.firwin(41, 0.3), 1, white), label) == NOTHING


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("label", LABELS)
def test_degenerate_samples_give_no_error(label):
    rng = np.random.default_rng(0)
    for length in (1, 48, 67, 1024):
        time = np.arange(length)
        for iq in (0 * time, 1 + 0 * time, time == length // 2, (-1) ** time, np.exp(1j * time), time > 20):
            found = measure(np.asarray(iq, np.complex64), label)
            assert np.isfinite(np.hstack([0, *filter(None, found)])).all()
        measure(noisy(np.zeros(length), rng, 1e-30), label)


def test_units_follow_the_time_of_a_sample():
    counted = Measures(0.1, 0.2, 0.3, 0.35, 0.01, 16, 1e-4, 13, (5, 10), (20,), 0.4, 5)
    *plain, pulses, gaps, swept, segments = counted.scaled(1e-3)
    assert [*plain, swept, segments] == pytest.approx([100, 200, 300, 0.35, 10, 0.016, 100, 13, 400, 5])
    assert pulses + gaps == pytest.approx((0.005, 0.01, 0.02))


@pytest.mark.parametrize(
    ("points", "label"),
    [(grid(16), "256QAM"), (cross(12), "128QAM"), (grid(16)[np.abs(grid(16).imag) < 8], "128QAM")],
)
def test_dense_qam_comes_onto_its_grid_through_an_echo_and_a_denser_one_does_not(points, label):
    rng = np.random.default_rng(0)

    def fit(points):
        sent = root_cosine(rng.choice(points, 1500), 4, 0.3)
        iq = (sent + 0.3j * np.roll(sent, 5)) * np.exp(0.02j * np.arange(len(sent)) + 1j)
        return grid_fit(noisy(iq / iq.std(), rng, 0.03), label, 0.25, 0.3)

    found = fit(points)
    errors = np.abs(found.symbols[:, None] - points / np.sqrt(np.mean(np.abs(points) ** 2))).min(1)
    assert found.margin > 0.4 and np.median(errors) < 0.03
    assert fit(grid(32)).margin < 0


@pytest.mark.parametrize("length", [320, 2560, 10_240])
def test_only_sweeps_that_start_anywhere_are_keyed(length):
    rng = np.random.default_rng(length)
    ramp = np.linspace(-0.2, 0.2, length, endpoint=False)

    def are_keyed(*sweeps):
        iq = noisy(np.exp(2j * np.pi * np.cumsum(np.concatenate(sweeps))), rng, 0.2)
        return chirps.are_keyed(np.array_split(iq, len(iq) // 8192 + 1))

    assert are_keyed(*(np.roll(ramp, shift) for shift in rng.integers(length, size=12)))
    assert not are_keyed(*[ramp] * 12) and not are_keyed(*[ramp, -ramp] * 6)
