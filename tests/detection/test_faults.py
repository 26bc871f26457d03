"""Scenes that a person boxes at a glance, and that a detector is apt to split, merge or miss."""

import numpy as np
import pytest
from scipy import fft, ndimage
from scipy.signal import butter, sosfilt

from benchmarks.scenes import add, fsk, noise, ofdm, ook, psk, shaped
from radmod_jax.detection import BLOCK, Scanner


@pytest.fixture
def rng():
    return np.random.default_rng(13)


def scene(rng, length, sent):
    """`sent` has each signal's samples, start, centre, bandwidth and in-band SNR in dB."""
    iq = noise(rng, length)
    for signal, start, centre, width, snr_db in sent:
        add(iq, signal, start, centre, width * 10 ** (snr_db / 10))
    return iq


def scan(iq, ends=None, breaks=(), **options):
    """The transmissions, and the kinds of notice."""
    scanner = Scanner(iq, **options)
    boxes = [each for boxes in scanner.scan(ends, breaks) for box in boxes for each in box.packets or [box]]
    return boxes, set(scanner.notices)


def assert_boxed(boxes, sent, widths=(0.6, 1.6), slack=0.05):
    """One box for each signal and no more. `widths` bounds its band, as a share of the true one."""
    found = "\n".join(
        f"{box.start}:{box.stop} at {box.centre:.4f}, {box.width:.4f} wide, {box.snr_db or 0:.0f} dB"
        for box in boxes[:12]
    )
    assert len(boxes) == len(sent), found
    for signal, start, centre, width, _ in sent:
        assert any(
            max(abs(box.start - start), abs(box.stop - start - len(signal))) <= slack * len(signal)
            and abs(box.centre - centre) < 0.25 * max(width, box.width)
            and widths[0] <= box.width / width <= widths[1]
            for box in boxes
        ), f"{start}:{start + len(signal)} at {centre:.4f}, {width:.4f} wide, is not among\n{found}"


def frequency_modulated(course):
    return np.exp(2j * np.pi * np.cumsum(course))


def smooth_fsk(rng, symbols, period, deviation):
    course = np.repeat(rng.choice([-deviation, deviation], symbols), period)
    return frequency_modulated(ndimage.uniform_filter1d(course, 3 * period // 4))


def pulse_width_keyed(rng, bits, unit):
    """Each bit is a pulse of one or three units, in a slot of four."""
    slots = np.arange(4) < rng.choice([1, 3], (bits, 1))
    return ndimage.gaussian_filter1d(np.repeat(np.trim_zeros(slots.ravel() * 1.0), unit), 1.0)


def speech(rng, length, rate=48_000):
    """Analytic, from 300 to 2,700 Hz: syllables of a gliding pitch, with pauses between words."""
    glide = np.interp(np.arange(length), np.linspace(0, length, 20), rng.uniform(100, 170, 20))
    cycle, voiced = frequency_modulated(glide / rate), 0
    for harmonic in range(3, 17):
        formant = np.interp(np.arange(length), np.linspace(0, length, 30), rng.uniform(0.1, 1, 30))
        voiced += formant * cycle**harmonic * np.exp(2j * np.pi * rng.random()) / np.sqrt(harmonic)
    word = np.r_[np.hanning(rate // 5), np.hanning(rate // 4), np.zeros(rate // 8)]
    voiced *= np.resize(word, length)
    return voiced / np.sqrt(np.mean(np.abs(voiced) ** 2))


def converted(iq, noise_codes=2.5, wraps=False):
    """Through an 8-bit converter. If it `wraps`, the top code is stored as the bottom one."""
    codes = np.clip(np.round(noise_codes * iq.view(np.float32)), -128, 127)
    return (np.where(wraps & (codes == 127), -128, codes) / 128).astype(np.float32).view(np.complex64)


def test_ten_bursts_with_clear_space_between_them(rng):
    sent = []
    for centre in np.linspace(-0.42, 0.42, 10):
        rate = rng.uniform(0.015, 0.045)
        burst = psk(rng, int(rate * rng.integers(50_000, 150_000)), rate)
        sent.append((burst, rng.integers(140_000), centre, 1.17 * rate, rng.uniform(12, 24)))
    assert_boxed(scan(scene(rng, 300_000, sent))[0], sent)


def test_a_weak_burst_during_a_strong_one(rng):
    sent = [(psk(rng, 5000, 0.05), 60_000, -0.22, 0.058, 47), (fsk(rng, 400, 0.02), 90_000, 0.27, 0.042, 22)]
    assert_boxed(scan(scene(rng, 250_000, sent))[0], sent)


def test_unequal_carriers_on_a_channel_grid(rng):
    """4FSK at 4,800 Bd, every 12.5 kHz, at 500 kS/s."""
    sent = []
    for channel, snr_db in enumerate((38, 21, 34, 26)):
        course = shaped(rng.choice([-3.0, -1, 1, 3], 2880), 0.0096, 0.2).real
        sent.append((frequency_modulated(0.0029 * course), 0, -0.2 + 0.025 * channel, 0.016, snr_db))
    assert_boxed(scan(scene(rng, 300_000, sent))[0], sent)


@pytest.mark.parametrize("spread_db", [0, 8])
def test_a_hundred_fsk_channels(rng, spread_db):
    centres = 0.009 * (np.arange(100) - 49.5)
    sent = [
        (smooth_fsk(rng, 300, 500, 0.001), 0, centre, 0.0036, 20 + spread_db * rng.uniform(-1, 1))
        for centre in centres
    ]
    boxes = scan(scene(rng, 150_000, sent))[0]
    # On so exact a grid, the tones of two weak neighbours may pass for a strong channel's sidebands.
    alone = [box for box in boxes if box.width < 0.009]
    assert len(alone) >= (97 if spread_db else 100)
    assert_boxed(alone, [each for each in sent if any(box.low < each[2] < box.high for box in alone)])


@pytest.mark.parametrize(("band", "kept"), [((-0.5, 0.5), slice(2)), ((0.05, 0.17), slice(1, 2))])
def test_two_radiosondes_together_and_by_band(rng, band, kept):
    """2,500 Bd and 22 kHz apart, at 100 kS/s."""
    sent = [(smooth_fsk(rng, 5000, 40, 0.024), 0, at, 0.07, db) for at, db in ((-0.11, 30), (0.11, 22))]
    assert_boxed(scan(scene(rng, 200_000, sent), band_at=lambda _: band)[0], sent[kept])


def test_a_long_keyed_burst_is_one_row_from_a_file_and_from_a_pipe(rng):
    sent = [(ook(rng, 1500, 1 / 1400), 150_000, 0.12, 0.002, 35)]
    iq = scene(rng, 2_400_000, sent)
    assert_boxed(scan(iq)[0], sent, widths=(0.3, 5), slack=0.005)
    for block in (BLOCK, 2**19):
        ends = [*range(block, len(iq), block), len(iq)]
        assert_boxed(scan(iq, ends, live=True)[0], sent, widths=(0.3, 5), slack=0.005)


def test_the_edges_of_strong_keyed_packets_are_no_signals(rng):
    sent = [(pulse_width_keyed(rng, 40, 130), start, 0.19, 0.02, 46) for start in (20_000, 50_000)]
    assert_boxed(scan(converted(scene(rng, 100_000, sent)))[0], sent, widths=(0.3, 4))


def test_the_sidelobes_of_wide_fsk_packets_are_no_signals(rng):
    packet = fsk(rng, 180, 0.005, index=12)
    sent = [(packet, 40_000 + 42_000 * count, -0.14, 0.07, 36) for count in range(5)]
    assert_boxed(scan(converted(scene(rng, 290_000, sent)))[0], sent)


def test_a_remote_whose_frequency_slides_in_each_pulse_is_one_emitter(rng):
    keying = pulse_width_keyed(rng, 25, 90)
    warmth = ndimage.uniform_filter1d(keying, 200, origin=99)
    packet = keying * frequency_modulated(0.004 * (warmth - 0.5))
    sent = [(packet, 30_000 + 14_000 * count, -0.09, 0.025, 35) for count in range(8)]
    boxes, _ = scan(converted(scene(rng, 180_000, sent)))
    assert_boxed(boxes, sent, widths=(0.3, 4))
    assert len({box.emitter for box in boxes}) == 1 and not any(box.pulses for box in boxes)


def test_fsk_whose_tones_lie_far_apart(rng):
    sent = [(fsk(rng, 250, 0.002, index=80), 50_000, 0.11, 0.165, 20)]
    assert_boxed(scan(scene(rng, 230_000, sent))[0], sent, widths=(0.9, 1.3))


def test_the_lines_of_a_repeated_message_are_one_signal(rng):
    message = np.tile(np.repeat([-0.12, 0.12, 0.12, -0.12, 0.12, -0.12], 60), 100)
    sent = [(frequency_modulated(message), 20_000, -0.1, 0.26, 25)]
    assert_boxed(scan(scene(rng, 80_000, sent))[0], sent)


def test_steady_am_without_its_carrier_is_not_the_floor(rng):
    sound = sosfilt(butter(10, 0.2, fs=1, output="sos"), rng.normal(size=40_000))
    sent = [(sound / sound.std(), 0, 0.06, 0.42, 20)]
    assert_boxed(scan(scene(rng, 40_000, sent))[0], sent)


def test_regular_packets_on_overlapping_channels_keep_their_own_bands(rng):
    sent = [(fsk(rng, 300, 0.05), 4000 + 13_000 * count, 0.3 - 0.075 * count, 0.1, 20) for count in range(5)]
    assert_boxed(scan(scene(rng, 80_000, sent))[0], sent)


def test_a_partly_loaded_lte_carrier(rng):
    """18 MHz at 30.72 MS/s. Pilots are always on, and half of the resource blocks carry data."""
    is_on = np.kron(rng.random((16, 25)) < 0.5, np.ones((14, 48), bool))
    is_on[::7, ::6] = is_on[4::7, 3::6] = is_on[::14] = True
    grid = np.zeros((len(is_on), 2048), complex)
    grid[:, np.r_[-600:0, 1:601]] = is_on * 1j ** rng.integers(4, size=is_on.shape)
    carrier = np.pad(fft.ifft(grid), ((0, 0), (144, 0)), "wrap").ravel()
    sent = [(carrier / carrier.std(), 0, 0.02, 18 / 30.72, 20)]
    assert_boxed(scan(scene(rng, len(carrier), sent))[0], sent, widths=(0.95, 1.05))


def test_narrow_fm_speech_is_one_row_for_each_over(rng):
    overs = [frequency_modulated(0.018 * speech(rng, 130_000).real) for _ in range(2)]
    sent = [(over, start, 0.2, 0.14, 40) for over, start in zip(overs, (30_000, 280_000), strict=True)]
    assert_boxed(scan(scene(rng, 450_000, sent))[0], sent, widths=(0.5, 1.8))


@pytest.mark.parametrize("snr_db", [10, 30])
def test_ssb_speech_is_one_row_for_each_over(rng, snr_db):
    centred = frequency_modulated(np.full(132_000, -1500 / 48_000))
    sent = [(speech(rng, 132_000) * centred, start, 0.2, 0.05, snr_db) for start in (30_000, 300_000)]
    assert_boxed(scan(scene(rng, 470_000, sent))[0], sent)


@pytest.mark.parametrize(("codes", "wraps"), [(180, False), (131, True)])
def test_an_overload_gives_a_notice_and_no_harmonics(rng, codes, wraps):
    snr_db = 10 * np.log10((codes / 2.5) ** 2 / 0.07)
    sent = [(smooth_fsk(rng, 800, 30, 0.022), 60_000, 0.29, 0.07, snr_db)]
    boxes, notices = scan(converted(scene(rng, 150_000, sent), wraps=wraps))
    assert_boxed(boxes, sent)
    assert notices == {"overload"}


@pytest.mark.parametrize("step_db", [-12, 12])
def test_a_gain_step_within_a_burst(rng, step_db):
    sent = [(psk(rng, 3000, 0.03), 100_000, 0.15, 0.035, 18)]
    iq = scene(rng, 300_000, sent)
    iq[145_000:] *= 10 ** (step_db / 20)
    boxes, notices = scan(iq)
    assert_boxed(boxes, sent)
    assert not notices


def test_lost_transfers_give_a_notice_and_split_nothing(rng):
    sent = [(psk(rng, 4500, 0.03), 70_000, 0.15, 0.035, 18)]
    iq = scene(rng, 300_000, sent)
    for start in (20_000, 101_000, 133_500, 190_000, 260_000):
        iq[start : start + 4096] = 0
    boxes, notices = scan(iq)
    assert_boxed(boxes, sent)
    assert notices == {"dropouts"}


def test_a_narrow_modem_within_a_receivers_passband(rng):
    """125 Bd in 2.5 kHz of noise, at 48 kS/s."""
    sent = [(psk(rng, 1000, 1 / 384, order=2), 0, 0.025, 0.003, 20)]
    passband = 1 / (1 + ((fft.fftfreq(384_000) - 0.032) / 0.026) ** 16)
    iq = fft.ifft(fft.fft(scene(rng, 384_000, sent)) * passband) + 0.01 * noise(rng, 384_000)
    assert_boxed(scan(iq.astype(np.complex64))[0], sent)


def test_gapless_hops_are_one_emitter(rng):
    channels = np.cumsum(rng.integers(2, 15, 40)) % 16
    sent = [
        (psk(rng, 200, 0.025), 20_000 + 8000 * count, 0.05 * (channel - 7.5), 0.029, 20)
        for count, channel in enumerate(channels)
    ]
    boxes, _ = scan(scene(rng, 360_000, sent))
    assert_boxed(boxes, sent)
    assert len({box.emitter for box in boxes}) == 1


def test_steady_ofdm_of_8192_carriers(rng):
    carrier = ofdm(rng, 50, 8192, 6817)
    sent = [(carrier, 0, 0.0, 6817 / 8192, 20)]
    assert_boxed(scan(scene(rng, len(carrier), sent))[0], sent, widths=(0.95, 1.05))


def test_a_carrier_at_zero_frequency_gives_a_notice(rng):
    assert scan(noise(rng, 100_000) + np.complex64(6 - 8j)) == ([], {"dc"})


def test_no_burst_crosses_a_gap_in_the_recording(rng):
    sent = [(psk(rng, 600, 0.03), start, -0.2, 0.035, 20) for start in (50_000, 70_000)]
    assert_boxed(scan(scene(rng, 140_000, sent), breaks=[70_000])[0], sent)


@pytest.mark.parametrize("rate", [0.03, 0.07, 0.16, 0.3])
def test_a_steady_signal_with_an_echo_is_not_taken_for_the_noise_floor(rate):
    for seed in range(4):
        rng = np.random.default_rng(seed)
        direct = psk(rng, int(2**15 * rate) + 20, rate, order=8, roll_off=0.2)[: 2**15]
        signal = direct + 0.45 * 1j**seed * np.roll(direct, int(rng.uniform(0.5, 3) / rate))
        sent = [(signal, 0, 0.25, rate, 25)]
        boxes, _ = scan(scene(rng, 2**15, sent))
        assert_boxed(boxes, sent)
        assert boxes[0].snr_db > 20


@pytest.mark.parametrize("width", [0.8, 0.98])
def test_a_burst_that_fills_the_band_is_no_step_of_the_gain(rng, width):
    burst = fft.ifft(fft.fft(noise(rng, 20_000)) * (np.abs(fft.fftfreq(20_000)) < width / 2))
    sent = [(burst / burst.std(), 20_000, 0, width, 25)]
    boxes, _ = scan(scene(rng, 60_000, sent))
    assert_boxed(boxes, sent, widths=(0.8, 1.3))
    assert boxes[0].snr_db == pytest.approx(25, abs=2)
