import json
import os
import threading
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from scipy import ndimage, signal

import radmod_jax as rm
from benchmarks import audio_signals
from benchmarks.audio import recorded
from benchmarks.scenes import fsk, noise, psk, shaped
from radmod_jax.data import open_labelled
from radmod_jax.errors import RadmodError
from radmod_jax.inference.audio import demodulated
from radmod_jax.inference.audio.eye import open_eye
from radmod_jax.inference.audio.inputs import told_apart
from radmod_jax.inference.scanning import Search
from radmod_jax.inference.scoring import score
from radmod_jax.io.adapters import from_array

RATE = 48_000


def keyed(rng, symbols, baud, deviation):
    """Two-level FSK in hertz, with rounded edges."""
    levels = rng.choice([-1.0, 1.0], symbols)[
        (np.arange(int(symbols * RATE / baud)) * baud / RATE).astype(int)
    ]
    return deviation * ndimage.gaussian_filter1d(levels, 0.25 * RATE / baud)


def discriminated(rng, hertz, pause=0.0):
    """What a receiver with an open squelch gives, with `pause` seconds of no carrier at each end."""
    iq = np.pad(np.exp(2j * np.pi * np.cumsum(hertz) / RATE), round(pause * RATE))
    iq = signal.lfilter(signal.firwin(63, 8e3, fs=RATE), 1, iq + 0.1 * noise(rng, len(iq)))
    return 0.9 * np.angle(iq[1:] * iq[:-1].conj()) / np.pi


def written(path, audio, rate=RATE):
    soundfile.write(path, audio, rate)
    return path


def kind_of(clip):
    return told_apart(recorded(clip), 0, len(clip.audio))


@pytest.fixture(scope="module")
def packet():
    """2FSK at 4,800 Bd from 0.5 to 1 s, in hiss."""
    rng = np.random.default_rng(0)
    return discriminated(rng, keyed(rng, 2400, 4800, 2400), 0.5)


def test_dmr_from_a_discriminator_is_4fsk(cli, tmp_path):
    rng = np.random.default_rng(0)
    course = 1450 * shaped(rng.choice([-3, -1, 1, 3], 4800), 0.1, 0.2).real
    path = written(tmp_path / "a.wav", discriminated(rng, course))
    outcome = cli("classify", path, "--json")
    (row,) = outcome.objects
    assert (row["label"], row["input"], row["file"]) == ("4FSK", "fm", str(path))
    assert row["symbol_rate"] == pytest.approx(4800, rel=1e-3)
    assert [row[name] for name in ("frequency", "offset", "bandwidth", "snr_db")] == [None] * 4
    assert "demodulated sound" in outcome.err
    told = cli("classify", path, "--input", "fm")
    assert "FM demodulator" in told.out.splitlines()[0] and "4FSK" in told.out and not told.err


@pytest.mark.parametrize("gains", [[1], [1, 1], [1, 0.95]])
def test_a_packet_is_found_where_it_quiets_the_hiss(packet, tmp_path, gains):
    (found,) = rm.scan(written(tmp_path / "a.wav", np.outer(packet, gains)))
    assert found.label == "2FSK" and found.confidence > 0.9
    assert (found.time, found.duration) == pytest.approx((0.5, 0.5), abs=0.01)
    assert found.symbol_rate == pytest.approx(4800, rel=1e-3)


@pytest.mark.parametrize("name", ["POCSAG 1200", "DFM", "G3RUH 9600", "AFSK 1200", "DMR handset"])
def test_systems_are_named_through_a_random_audio_chain(name):
    clips = (audio_signals.fm_receiver(np.random.default_rng(seed), name, (18, 25)) for seed in range(3, 9))
    clip = next(
        each for each in clips if "300 Hz high-pass" not in each.conditions
    )  # which closes 4FSK's eye
    found, system = rm.scan(recorded(clip)), audio_signals.SYSTEMS[name]
    assert [row.label for row in found] == [system.label[:4]] * len(clip.spans)
    assert [row.symbol_rate for row in found] == pytest.approx([system.baud] * len(found), rel=0.01)
    assert {row.emitter for row in found} == {1}


def test_brief_data_is_found_between_a_long_preamble_and_an_idle_carrier():
    rng = np.random.default_rng(0)
    preamble = 2400 * np.sin(np.pi * 4800 / RATE * np.arange(RATE))
    course = np.concatenate([preamble, keyed(rng, 400, 4800, 2400), np.zeros(RATE // 2)])
    (found,) = rm.scan(discriminated(rng, course, 0.2), sample_rate=RATE)
    assert found.label == "2FSK" and found.symbol_rate == pytest.approx(4800, rel=1e-3)


@pytest.mark.parametrize("seed", range(6))
def test_the_eye_survives_gain_polarity_offset_and_filters(seed):
    rng = np.random.default_rng(seed)
    levels, rate = 2 + seed % 2 * 2, rng.uniform(0.03, 0.3)
    audio = shaped(rng.choice(np.linspace(-1, 1, levels), 1500), rate, 0.4).real
    for corner, kind in ((rng.uniform(0.1, 0.5), "low"), (rng.uniform(0.002, 0.03), "high")):
        audio = signal.lfilter(*signal.butter(1, corner * rate, kind, fs=1), audio)
    audio = rng.choice([-1, 1]) * 10 ** rng.uniform(-4, 4) * (audio + rng.normal())
    eye = open_eye(audio, np.ones(len(audio), bool))
    assert eye.levels == levels and eye.rate == pytest.approx(rate, rel=1e-3)


@pytest.mark.parametrize("name", audio_signals.MODEMS)
def test_a_sideband_receivers_modem_is_neither_fm_nor_sound(name):
    assert kind_of(audio_signals.sideband_receiver(np.random.default_rng(3), name)) == "ssb"


def test_sideband_audio_gives_the_rows_of_rf_samples(tmp_path):
    rng = np.random.default_rng(0)
    modem = psk(rng, 1200, 1200 / RATE, order=2) * np.exp(2j * np.pi * 1500 / RATE * np.arange(RATE))
    path = written(tmp_path / "a.wav", 0.2 * modem.real + 0.01 * rng.normal(size=RATE))
    (guessed,), (as_rf,) = rm.scan(path), rm.scan(path, input="iq")
    assert guessed.to_dict() == as_rf.to_dict() | {"input": "ssb"}
    assert guessed.frequency == pytest.approx(1500, abs=100)


def test_psk_at_the_edge_of_the_passband_is_not_afsk():
    """With one sideband cut, its phase turns one way at each change, as if between two tones."""
    assert kind_of(audio_signals.sideband_receiver(np.random.default_rng(6), "BPSK")) == "ssb"


@pytest.mark.parametrize(("make", "seed", "channels"), [("speech", 3, 1), ("music", 3, 1), ("music", 3, 2)])
def test_speech_and_music_get_a_notice_and_no_rows(cli, tmp_path, make, seed, channels):
    audio, rate, *_ = getattr(audio_signals, make)(np.random.default_rng(seed))
    left = audio.reshape(len(audio), -1)[:, 0]
    frames = np.column_stack([left, 0.5 * left + 0.3 * np.roll(left, 300)][:channels])
    outcome = cli("classify", written(tmp_path / "a.wav", frames, rate), "--json")
    assert outcome.objects == [] and "looks like sound" in outcome.err


def test_speech_from_an_fm_demodulator_is_never_confidently_keyed():
    found = rm.scan(recorded(audio_signals.speech(np.random.default_rng(3))), input="fm")
    assert found and all(row.label in ("FM", "unknown") and row.confidence < 0.9 for row in found)


def test_i_and_q_at_an_audio_rate_stay_i_and_q():
    rng = np.random.default_rng(0)
    voice = audio_signals.speech(rng)
    for iq in (
        fsk(rng, 400, 0.004),
        psk(rng, 400, 0.004, order=2) * (1 + 0.5j),
        (1 + voice.audio) * (1 + 1j),
    ):
        assert kind_of(voice._replace(audio=np.column_stack([iq.real, iq.imag]))) == "iq"


def test_a_range_is_one_signal_and_classes_are_obeyed(packet):
    twice = np.tile(packet, 2)
    (found,) = rm.scan(twice, sample_rate=RATE, start=len(packet))
    assert found.label == "2FSK" and found.time == pytest.approx(2.0, abs=0.01)
    assert [row.label for row in rm.scan(packet, sample_rate=RATE, classes=["4FSK"])] == ["unknown"]
    assert [row.label for row in rm.scan(packet, sample_rate=RATE, classes=["FSK"])] == ["2FSK"]


@pytest.mark.parametrize("audio", [np.zeros(9000), np.ones(40), np.random.default_rng(0).normal(size=30_000)])
def test_silence_and_hiss_hold_no_transmission(audio):
    assert rm.scan(audio, sample_rate=RATE, input="fm") == []


def test_what_cannot_be_done_is_refused(packet):
    for samples, options, message in (
        (packet, {"band": (1e3, 2e3)}, "no band to search"),
        (packet, {"input": "am"}, "input"),
        (packet + 0j, {"input": "fm"}, "holds I and Q"),
        (packet, {"input": "fm", "model": "radar"}, "no classes"),
    ):
        with pytest.raises(RadmodError, match=message):
            rm.scan(samples, sample_rate=RATE, **options)
    recording = replace(from_array(packet), sample_rate=RATE)
    assert Search().input_of(recording, rm.load("radar")) == "iq"


@pytest.mark.parametrize("step", [11_000, 32_768])
def test_blocks_neither_split_nor_repeat_a_transmission(packet, step):
    recording = replace(from_array(np.tile(packet, 2)), sample_rate=RATE)
    ends = [*range(step, len(recording), step), len(recording)]
    found = [each[:2] for each in demodulated.transmissions(recording, 0, 2**62, iter(ends))]
    assert np.array(found) / RATE == pytest.approx(np.array([[0.5, 1], [2, 2.5]]), abs=0.01)


def test_memory_does_not_grow_with_the_recording(packet):
    def peak(blocks):
        length = blocks * 2**20

        def decode(start, stop):
            samples = np.zeros(stop - start)
            if stop == length:
                samples[-len(packet) :] = packet
            return samples

        tracemalloc.start()
        (found,) = rm.scan(replace(from_array(packet), length=length, decode=decode, sample_rate=RATE))
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert length - found.start == pytest.approx(RATE, abs=500)
        return most

    assert peak(16) < 1.3 * peak(3)


def test_a_pipe_of_audio(cli, packet, monkeypatch):
    def piped(*options):
        reading, writing = os.pipe()
        with os.fdopen(reading) as source, os.fdopen(writing, "wb") as sink:
            monkeypatch.setattr("sys.stdin", source)
            content = (packet * 2**15).astype("<i2").tobytes() if options else b""
            threading.Thread(target=lambda: (sink.write(content), sink.close()), daemon=True).start()
            return cli("classify", "-", "--format", "s16", "--sample-rate", RATE, "--json", *options)

    (row,) = piped("--input", "fm").objects
    assert row["label"] == "2FSK" and row["time"] == pytest.approx(0.5, abs=0.01)
    assert "give --input" in piped().complaint


def test_annotations_extracts_and_the_report(cli, packet, tmp_path):
    packet.astype("<f4").tofile(tmp_path / "a.sigmf-data")
    about = {"core:datatype": "rf32_le", "core:version": "1.2.0", "core:sample_rate": RATE}
    meta, page = tmp_path / "a.sigmf-meta", tmp_path / "a.html"
    meta.write_text(json.dumps({"global": about, "captures": [], "annotations": []}))
    (row,) = cli(
        "classify", meta, "--json", "--annotate", "--extract", tmp_path / "x", "--report", page
    ).objects
    (annotation,) = json.loads(meta.read_text())["annotations"]
    assert (annotation["core:label"], annotation["core:sample_start"]) == ("2FSK", row["start"])
    assert annotation["radmod:input"] == "fm"
    (extract,) = (tmp_path / "x").glob("*.sigmf-meta")
    assert rm.read(extract)[:].real == pytest.approx(packet[row["start"] : row["stop"]], abs=1e-5)
    assert "FM demodulator" in page.read_text()


def test_a_manifest_of_demodulated_audio_is_scored_as_it_is_classified(packet, tmp_path):
    written(tmp_path / "a.wav", packet)
    (tmp_path / "labels.csv").write_text("file,label,start,stop\na.wav,2FSK,,\na.wav,4FSK,26000,46000\n")
    answers = score(rm.load("general"), open_labelled(tmp_path / "labels.csv")).listed()
    assert sorted((each["truth"], each["label"]) for each in answers) == [("2FSK", "2FSK"), ("4FSK", "2FSK")]
