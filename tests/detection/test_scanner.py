import numpy as np
import pytest

from benchmarks.scenes import add, chirp, fsk, noise, ofdm, ook, psk
from radmod_jax.detection.cutting import baseband, cut_out
from radmod_jax.detection.marked_range import strongest_signal
from radmod_jax.detection.pulse import find_pulses
from radmod_jax.detection.scanner import Scanner
from radmod_jax.detection.spans import _clipped_cumsum


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def scene(rng, length, *signals, colour="white", dc=0):
    iq = noise(rng, length, colour) + np.complex64(dc)
    for signal in signals:
        add(iq, *signal)
    return iq


def found(iq, ends=None, **options):
    boxes = [box for boxes in Scanner(iq, **options).scan(ends) for box in boxes]
    return sorted(boxes, key=lambda box: box.centre)


@pytest.mark.parametrize("colour", ["white", "pink", "low-pass", "roll-off", "ripple"])
def test_noise_with_a_dc_spike_holds_nothing(rng, colour):
    assert found(scene(rng, 300_000, colour=colour, dc=1 + 1j)) == []


def test_silence_and_padded_noise_hold_nothing(rng):
    assert found(np.zeros(5000, np.complex64)) == []
    assert found(np.pad(scene(rng, 60_000, dc=1), 40_000)) == []


def test_a_clean_tone_whose_samples_cancel_exactly_is_found():
    iq = np.tile(np.array([1, 1j, -1, -1j], np.complex64), 4096)
    for box in (*found(iq), strongest_signal(iq, 0, len(iq))):
        assert box.centre == pytest.approx(0.25, abs=0.001)


@pytest.mark.parametrize("samples_a_symbol", [3, 20, 150, 2000])
def test_a_weak_burst_is_measured(rng, samples_a_symbol):
    rate, length = 1 / samples_a_symbol, 200 * samples_a_symbol
    (box,) = found(scene(rng, 6 * length + 20_000, (psk(rng, 200, rate), length, 0.2, 4 * 1.17 * rate)))
    assert (box.start, box.stop) == pytest.approx((length, 2 * length), abs=0.15 * length)
    assert abs(box.centre - 0.2) < 0.15 * rate
    assert 0.9 < box.width / rate < 1.7
    tolerance = 3 if samples_a_symbol > 1000 else 2  # a band of a few bins blurs
    assert box.snr_db == pytest.approx(6, abs=tolerance)


def test_signals_on_the_air_together_stay_apart(rng):
    steady = [(psk(rng, 4000, 0.02), 0, frequency, 5) for frequency in (-0.2, 0.165, 0.2)]
    boxes = found(scene(rng, 200_000, *steady, (fsk(rng, 500, 0.01), 50_000, 0.05, 0.2), dc=2))
    assert [box.centre for box in boxes] == pytest.approx([-0.2, 0.05, 0.165, 0.2], abs=0.002)
    assert [box.duration for box in boxes] == pytest.approx([200_000, 50_000, 200_000, 200_000], rel=0.02)


@pytest.mark.parametrize(
    "make",
    [
        lambda rng: fsk(rng, 100, 0.001, tones=4, index=30),
        lambda rng: fsk(rng, 500, 0.005, index=20),
        lambda rng: ook(rng, 200, 0.002),
        lambda rng: ofdm(rng, 1250),
        lambda rng: chirp(100_000, 0.5),
        lambda rng: psk(rng, 1000, 0.01, order=2) * chirp(100_000, 0.015),
        lambda rng: 1 + 0.5 * np.cos(0.02 * np.arange(100_000)),
    ],
    ids=["slow tones", "fast tones", "keyed", "OFDM", "sweep", "drift", "AM"],
)
@pytest.mark.parametrize("quiet", [0, 100_000])
def test_a_signal_in_parts_is_one_signal(rng, make, quiet):
    (box,) = found(scene(rng, 100_000 + 2 * quiet, (make(rng), quiet, 0.13, 10)))
    assert box.duration == pytest.approx(100_000, rel=0.06) and not box.pulses
    assert box.low < 0.13 < box.high


def test_a_carrier_keeps_its_faint_sidebands_but_takes_no_neighbours(rng):
    sound = psk(rng, 10_000, 0.1).real * np.resize(np.repeat([1, 0, 0], 4000), 100_000)
    iq = scene(rng, 120_000, (1 + 0.3 * sound, 10_000, 0.1, 10))
    for box in (*found(iq), strongest_signal(iq, 0, len(iq))):
        assert (box.centre, box.width) == pytest.approx((0.1, 0.1), abs=0.03)
    beside = [(psk(rng, 1000, 0.01), 0, frequency, 0.5) for frequency in (0.05, 0.15)]
    boxes = found(scene(rng, 100_000, (np.ones(100_000), 0, 0.1, 10), *beside))
    assert [box.centre for box in boxes] == pytest.approx([0.05, 0.1, 0.15], abs=0.002)


def test_pulses_make_one_train_across_blocks_though_one_is_missing(rng):
    pulses = [(chirp(500, 0.2), 1000 + 5000 * count, 0.1, 10) for count in range(30) if count != 7]
    (train,) = found(scene(rng, 160_000, *pulses), ends=[51_200, 110_000, 160_000])
    assert len(train.pulses) == 29
    assert train.pulse_width == pytest.approx(500, abs=8)
    assert train.repetition_interval == pytest.approx(5000, abs=1)


def test_a_signal_crosses_blocks_but_a_live_one_is_not_held(rng):
    iq = scene(rng, 400_000, (psk(rng, 6000, 0.02), 30_000, -0.3, 1))
    ends = range(40_000, 400_001, 40_000)
    (box,) = found(iq, ends)
    assert (box.start, box.stop) == pytest.approx((30_000, 330_000), abs=200)
    live = found(iq, ends, live=True)
    assert max(box.duration for box in live) <= 6 * 40_000
    assert sum(box.duration for box in live) == pytest.approx(300_000, abs=400)


def test_the_scale_does_not_matter(rng):
    iq = scene(rng, 50_000, (psk(rng, 500, 0.05), 9000, 0.2, 0.6))
    (box,) = found(iq)
    for scale in (1e-9, 1e9):
        (scaled,) = found(iq * np.float32(scale))
        assert (scaled.start, scaled.stop, scaled.low) == pytest.approx(
            (box.start, box.stop, box.low), rel=1e-3
        )


@pytest.mark.parametrize("seed", range(5))
def test_boxes_follow_a_shift_in_frequency_and_a_change_of_scale(seed):
    rng = np.random.default_rng(seed)
    makers = rng.choice([psk, fsk], 3)
    bursts = [
        (make(rng, 400, rng.uniform(0.01, 0.025)), rng.integers(5000, 50_000), frequency, rng.uniform(1, 10))
        for make, frequency in zip(makers, (-0.25, 0.0, 0.25), strict=True)
    ]
    iq, shift, scale = scene(rng, 100_000, *bursts), rng.uniform(-0.15, 0.15), 10 ** rng.uniform(-6, 6)
    moved = (scale * iq * np.exp(2j * np.pi * shift * np.arange(len(iq)))).astype(np.complex64)
    before, after = found(iq), found(moved)
    assert len(before) == len(after) == 3
    for one, other in zip(before, after, strict=True):
        assert (other.start, other.stop) == pytest.approx((one.start, one.stop), abs=0.02 * one.duration)
        assert (other.low - shift, other.high - shift) == pytest.approx(
            (one.low, one.high), abs=0.1 * one.width
        )
        assert other.snr_db == pytest.approx(one.snr_db, abs=1)
        assert other.power == pytest.approx(scale**2 * one.power, rel=0.1)


def test_a_cut_out_is_the_signal_without_its_neighbour(rng):
    signal = psk(rng, 1000, 0.02)
    iq = scene(rng, 70_000, (signal, 10_000, 0.1, 10), (psk(rng, 700, 0.01), 0, 0.128, 100), dc=1)
    assert strongest_signal(iq, 0, 70_000).centre == pytest.approx(0.128, abs=0.001)
    box = strongest_signal(iq, 0, 70_000, band=(0.08, 0.115))
    (piece,), decimation = cut_out(iq, box)
    assert (box.start, box.stop) == pytest.approx((10_000, 60_000), abs=100)
    assert 0.2 < box.width * decimation <= 0.4
    alone = np.zeros(70_000, complex)
    add(alone, signal, 10_000, 0.1 - box.centre, 10)
    expected = alone[box.start : box.stop : decimation]
    assert np.mean(np.abs(piece - expected) ** 2) < 0.03 * np.mean(np.abs(expected) ** 2)
    halves = [box.during(0, 999 * decimation), box.during(999 * decimation, box.duration)]
    joined = np.concatenate([baseband(iq, half, decimation) for half in halves])
    assert np.mean(np.abs(joined - expected) ** 2) < 0.03 * np.mean(np.abs(expected) ** 2)


def test_a_range_of_noise_is_given_whole(rng):
    box = strongest_signal(noise(rng, 20_000), 100, 19_000)
    assert (box.start, box.stop, box.width) == (100, 19_000, 1)


def test_pulses_are_found_at_the_files_own_rate(rng):
    for _ in range(20):
        buried = scene(rng, 700, (chirp(700, 0.2), 0, 0.1, 0.1))
        assert find_pulses(buried) == [(0, 700)]
        assert find_pulses(np.pad(buried, (30, 300))) == [(30, 730)]
    two = scene(rng, 5000, (chirp(600, 0.2), 500, 0.1, 3), (chirp(900, 0.1), 3000, -0.2, 6))
    np.testing.assert_allclose(find_pulses(two), [(500, 1100), (3000, 3900)], atol=15)
    assert find_pulses(np.zeros(9, np.complex64)) == []


@pytest.mark.parametrize("length", [1, 7, 1000])
def test_the_clipped_sum_matches_a_plain_loop(rng, length):
    steps, expected = 4 * rng.standard_normal(length), [0.0]
    for step in steps:
        expected.append(np.clip(expected[-1] + step, -12, 12))
    np.testing.assert_allclose(_clipped_cumsum(steps, 12), expected[1:], atol=1e-9)
