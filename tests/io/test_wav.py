import struct

import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose, assert_array_equal

from radmod_jax import io


@pytest.mark.parametrize("container", ["WAV", "RF64", "WAVEX"])
@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE"])
def test_stereo_is_i_and_q(tmp_path, iq, pairs, container, subtype):
    stored = (pairs * 2**15).astype(np.int16) if subtype.startswith("PCM") else pairs
    soundfile.write(tmp_path / "a.WAV", stored, 48000, subtype, format=container)
    recording = io.read(tmp_path / "a.WAV")
    assert_array_equal(recording[:], iq)
    assert_array_equal(recording[100:120], iq[100:120])
    assert (recording.sample_rate, recording.is_real) == (48000, False)
    assert io.read(tmp_path / "a.WAV", sample_rate=1.05e6).sample_rate == 1.05e6


@pytest.mark.parametrize("frequency", [0.001, 0.1, 0.499])
def test_mono_is_analytic_however_it_is_sliced(tmp_path, frequency):
    tone = np.exp(2j * np.pi * frequency * np.arange(10000))
    soundfile.write(tmp_path / "a.wav", tone.real, 8000, "FLOAT")
    recording = io.read(tmp_path / "a.wav")
    assert recording.is_real
    assert_allclose(recording[2100:-2100], tone[2100:-2100], atol=1e-3)
    pieces = [recording[start : start + 1500] for start in range(0, 10000, 1500)]
    assert_allclose(np.concatenate(pieces), recording[:], atol=1e-5)


def test_a_chosen_channel_is_a_real_signal(tmp_path, pairs, refused):
    soundfile.write(tmp_path / "three.wav", pairs[:, [0, 0, 1]], 8000, "FLOAT")
    refused(tmp_path / "three.wav", "3 channels; pick one")
    refused(tmp_path / "three.wav", "no channel 3", channel=3)
    assert_array_equal(io.read(tmp_path / "three.wav", channel=2)[:].real, pairs[:, 1])


@pytest.mark.parametrize(
    ("name", "centre"),
    [
        ("SDRSharp_20170821_180000Z_7086000Hz_IQ.wav", 7.086e6),
        ("HDSDR_20170821_180000Z_7086kHz_RF.wav", 7.086e6),
        ("baseband_137100000Hz_17-31-42_10-11-2026.wav", 137.1e6),
        ("SDRSharp_20170821_180000Z_7086000Hz_AF.wav", None),
        ("SDRconnect_IQ_20240101_120000_163671500HZ.wav", 163_671_500),
        ("20240101T120000Z_77500_iq.wav", 77_500),
        ("take_48kHz_IQ.wav", None),
    ],
)
def test_a_receivers_file_name_tells_the_centre_of_i_and_q(tmp_path, pairs, name, centre):
    soundfile.write(tmp_path / name, pairs, 48000)
    assert io.read(tmp_path / name).centre_frequency == centre
    assert io.read(tmp_path / name, channel=0).centre_frequency is None


def chunk(name, content, size=None):
    return name + struct.pack("<I", len(content) if size is None else size) + content


def wav(*chunks):
    return (
        chunk(b"RIFF", b"WAVE", 36)
        + chunk(b"fmt ", struct.pack("<HHIIHH", 1, 2, 8000, 32000, 4, 16))
        + b"".join(chunks)
    )


@pytest.fixture
def pcm(pairs):
    return (pairs * 2**15).astype("<i2").tobytes()


@pytest.mark.parametrize("size", [0, 400, 2**31 - 1, 2**32 - 1])
def test_a_length_that_the_recorder_left_wrong(tmp_path, iq, pcm, size):
    (tmp_path / "a.wav").write_bytes(wav(chunk(b"data", pcm + b"\1", size)))
    assert_array_equal(io.read(tmp_path / "a.wav")[:], iq)


@pytest.mark.parametrize("trailer", [chunk(b"LIST", b"INFOnotes "), b"TAG" + b"title".ljust(125)])
def test_what_follows_the_samples_is_not_read(tmp_path, iq, pcm, trailer):
    (tmp_path / "a.wav").write_bytes(wav(chunk(b"data", pcm), trailer))
    assert_array_equal(io.read(tmp_path / "a.wav")[:], iq)


def test_a_length_that_wrapped_at_4_gib(tmp_path, iq, pcm):
    with (tmp_path / "a.wav").open("wb") as file:
        file.write(wav(chunk(b"data", b"", len(pcm))))
        file.seek(2**32, 1)
        file.write(pcm + chunk(b"LIST", b"INFO"))
    recording = io.read(tmp_path / "a.wav")
    tail = recording[-300:]
    (tmp_path / "a.wav").unlink()
    assert len(recording) == 2**30 + 300
    assert_array_equal(tail, iq)


def test_kiwisdr_repeats_its_chunks(tmp_path, iq, pcm):
    blocks = (chunk(b"kiwi", bytes(10)) + chunk(b"data", pcm[low : low + 400]) for low in (0, 400, 800))
    (tmp_path / "a.wav").write_bytes(wav(*blocks))
    recording = io.read(tmp_path / "a.wav")
    assert_array_equal(recording[:], iq)
    assert_array_equal(recording[90:210], iq[90:210])


@pytest.mark.parametrize(
    "auxi",
    [
        bytes(32) + struct.pack("<I", 7_086_000) + bytes(128),
        '<?xml version="1.0"?><SDR-XML-Root><Definition RadioCenterFreq="7086000"/>'.encode("utf-16-le"),
    ],
)
def test_the_auxi_chunk_tells_the_centre(tmp_path, pcm, auxi):
    (tmp_path / "a.wav").write_bytes(wav(chunk(b"auxi", auxi), chunk(b"data", pcm)))
    assert io.read(tmp_path / "a.wav").centre_frequency == 7_086_000


@pytest.mark.parametrize("gains", [(1, 1), (1, 0), (0, 1)])
def test_a_copied_or_silent_channel_leaves_one_real_signal(tmp_path, pairs, gains):
    hiss = 1e-4 * pairs[::-1]
    soundfile.write(tmp_path / "a.wav", np.outer(pairs[:, 0], gains) + hiss, 8000, "FLOAT")
    recording = io.read(tmp_path / "a.wav")
    assert recording.is_real
    assert_allclose(recording[:].real, pairs[:, 0], atol=1e-3)
    assert not io.read(tmp_path / "a.wav", format="iq").is_real


@pytest.mark.parametrize("name", ["a.au", "a.aiff", "a.flac", "a.w64"])
def test_other_sound_files(tmp_path, iq, pairs, name):
    soundfile.write(tmp_path / name, (pairs * 2**15).astype(np.int16), 8000)
    assert_array_equal(io.read(tmp_path / name)[5:], iq[5:])


def test_an_ogg_with_lost_pages_or_chained_streams(tmp_path):
    path = tmp_path / "a.ogg"
    soundfile.write(path, np.random.default_rng(0).normal(0, 0.1, 100_000), 48000)
    content, whole = path.read_bytes(), io.read(path).decode(0, 100_000)
    path.write_bytes(content + content)
    assert_array_equal(io.read(path).decode(0, 200_000), np.tile(whole, 2))
    pages = content.split(b"OggS")
    path.write_bytes(b"OggS".join(pages[:4] + pages[5:]))
    holed = io.read(path)[:].real
    assert len(holed) < 100_000
    assert_array_equal(holed[:5000], whole[:5000])
    assert_array_equal(holed[-5000:], whole[-5000:])
