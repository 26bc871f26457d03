import contextlib
import os
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
import scipy.io
import soundfile
from numpy.testing import assert_allclose, assert_array_equal

from radmod_jax import io
from radmod_jax.errors import RadmodError
from radmod_jax.io.pipe import Pipe


@pytest.mark.parametrize(
    ("name", "dtype", "scale", "zero"),
    [
        *[(name, "u1", 128, 128) for name in ("a.cu8", "a.CU8", "a.complex16u", "a_cu8.bin")],
        *[(name, "i1", 128, 0) for name in ("a.cs8", "a.complex16s")],
        *[(name, "<i2", 2**15, 0) for name in ("a.cs16", "a.sc16", "a.complex32s", "a.cs16.dat")],
        *[(name, "<f4", 1, 0) for name in ("a.cf32", "a.cfile", "a.fc32", "a.complex", "é [1] *.Cf32")],
        ("a.cf64", "<f8", 1, 0),
        ("a_ci16_be.raw", ">i2", 2**15, 0),
    ],
)
def test_raw_files_give_their_whole_samples(tmp_path, iq, pairs, name, dtype, scale, zero):
    (tmp_path / name).write_bytes((pairs * scale + zero).astype(dtype).tobytes() + b"\1")
    samples = io.read(tmp_path / name)[:]
    assert samples.dtype == np.complex64
    assert_array_equal(samples, iq)


@pytest.mark.parametrize(
    ("name", "rate", "centre"),
    [
        ("g001_868.95M_1600k.cu8", 1.6e6, 868.95e6),
        ("g002_433.92MHz_2.4Msps.cs16", 2.4e6, 433.92e6),
        ("gqrx_20240101_120000_433920000_1800000_fc.raw", 1.8e6, 433.92e6),
        ("HackRF-20250411_183354-433_92MHz-2MSps-2MHz.complex16s", 2e6, 433.92e6),
        ("RTL-SDR-20250411_183354-2_475GHz-2_400MSps.complex16s", 2.4e6, 2.475e9),
        ("RTL-SDR-868MHz-250KSps.complex", 250e3, 868e6),
        ("modem_48k.cs16", 48e3, None),
        ("wifi_6mbps_20M.cs16", None, None),
        ("take_2.cf32", None, None),
        ("capture_433.92MHz.cu8", None, 433.92e6),
        ("wifi_20MHz.cs16", None, None),
        ("a_1_024Msps.cu8", 1.024e6, None),
        ("a_433_92MHz_2_4Msps.cu8", 2.4e6, 433.92e6),
        ("take_3_250k.cu8", 250e3, None),
        ("take_3_433.92M_250k.cu8", 250e3, 433.92e6),
        ("20240101_120000_2Msps.cu8", 2e6, None),
    ],
)
def test_raw_names_tell_the_tuning_only_when_clear(tmp_path, iq, name, rate, centre):
    iq.tofile(tmp_path / name)
    recording = io.read(tmp_path / name)
    assert (recording.sample_rate, recording.centre_frequency) == (rate, centre)
    assert io.read(tmp_path / name, sample_rate=5).sample_rate == 5


@pytest.mark.parametrize(
    ("name", "rate", "notice"),
    [
        ("take_2_4Msps.cf32", None, "2400000 or 4000000 Hz, so it is left unknown; give --sample-rate"),
        ("take_433_92MHz_250k.cf32", 250e3, "433920000 or 92000000 Hz"),
    ],
)
def test_a_name_that_means_two_things_says_both(tmp_path, iq, capsys, name, rate, notice):
    iq.tofile(tmp_path / name)
    recording = io.read(tmp_path / name)
    assert (recording.sample_rate, recording.centre_frequency) == (rate, None)
    assert notice in capsys.readouterr().err


@pytest.mark.parametrize("name", ["a.bin", "a.dat", "a.raw", "a.iq", "a", "a_cu8_to_cf32.bin"])
def test_an_untelling_name_is_never_guessed(tmp_path, iq, refused, name):
    iq.tofile(tmp_path / name)
    refused(tmp_path / name, "--format")
    assert_array_equal(io.read(tmp_path / name, format="CF32")[:], iq)


def test_slices_behave_as_an_arrays(tmp_path, iq):
    iq.tofile(tmp_path / "a.cf32")
    recording = io.read(tmp_path / "a.cf32")
    for index in (0, -1, np.int64(7), np.s_[5:9], np.s_[-20:], np.s_[290:999], np.s_[9:5], np.s_[250:3:-7]):
        assert_array_equal(recording[index], iq[index])
    assert_array_equal(np.asarray(recording), iq)
    with pytest.raises(IndexError):
        recording[300]


@pytest.mark.parametrize("scale", [1e-300, 1e-60, 1e-30, 1e-11, 1e11, 1e30, 1e60, 1e300])
def test_extreme_scales_keep_their_shape_and_a_finite_power(tmp_path, iq, scale):
    signal = np.concatenate([np.zeros(50), iq, iq / 1024]).astype(complex)
    np.save(tmp_path / "a.npy", signal * scale)
    recording = io.read(tmp_path / "a.npy")
    quiet, silent, loud = recording[350:], recording[:50], recording[50:350]
    assert 0.01 < np.mean(np.abs(loud) ** 2) < 2
    gain = np.ldexp(scale, recording.exponent)
    assert_allclose(np.concatenate([silent, loud, quiet]), signal * gain, rtol=1e-6)


def test_a_pipe_of_extreme_scale_is_rescaled_without_waiting_for_its_end(iq):
    source, sink = os.pipe()
    os.write(sink, (iq * np.float32(2**-60)).tobytes())
    os.close(sink)
    pipe = Pipe(source, "cf32", None)
    pipe.read_to_end()
    os.close(source)
    assert_array_equal(pipe.recording[:300], iq)


def test_a_sample_too_large_beside_the_others_is_refused(tmp_path, iq):
    np.save(tmp_path / "a.npy", np.append(iq.astype(complex), 1e60))
    recording = io.read(tmp_path / "a.npy")
    assert_array_equal(recording[:300], iq)
    with pytest.raises(RadmodError, match="too far above"):
        recording[:]


@pytest.mark.parametrize("value", [np.nan, np.inf, complex(0, -np.inf)])
def test_samples_that_are_not_finite_are_refused_when_read(tmp_path, iq, refused, value):
    iq[200] = value
    iq.tofile(tmp_path / "a.cf32")
    assert_array_equal(io.read(tmp_path / "a.cf32")[:200], iq[:200])
    refused(tmp_path / "a.cf32", "sample 200 is NaN or infinite")


def test_missing_empty_and_misdescribed_files_are_refused(tmp_path, iq, refused):
    refused(tmp_path / "absent.cu8", "no such file")
    refused(tmp_path, "not a regular file")
    (tmp_path / "empty.wav").touch()
    refused(tmp_path / "empty.wav", "empty")
    (tmp_path / "stub.cf32").write_bytes(b"12345")
    refused(tmp_path / "stub.cf32", "no samples")
    iq.tofile(tmp_path / "a.cf32")
    refused(tmp_path / "a.cf32", "positive", sample_rate=0)
    refused(tmp_path / "a.cf32", "no channel 1", channel=1)
    refused(tmp_path / "a.cf32", "no variables", variable="x")
    with pytest.raises(RadmodError, match="unknown format 'cf23'"):
        io.read(tmp_path / "a.cf32", format="cf23")


@pytest.mark.parametrize(
    "extension", ["npy", "npz", "mat", "wav", "h5", "sigmf", "sigmf.zip", "sigmf-meta", "csv"]
)
def test_random_bytes_get_one_line(tmp_path, refused, extension):
    path = tmp_path / f"noise.{extension}"
    path.write_bytes(np.random.default_rng(1).bytes(2000))
    refused(path, "cannot be read|not UTF-8")


def test_a_file_cut_anywhere_is_refused_or_gives_a_true_prefix(tmp_path, iq, pairs):
    np.save(tmp_path / "a.npy", iq)
    np.savez(tmp_path / "a.npz", iq=iq)
    scipy.io.savemat(tmp_path / "a.mat", {"iq": iq}, do_compression=True)
    soundfile.write(tmp_path / "a.wav", pairs, 8000, "FLOAT")
    for path in list(tmp_path.iterdir()):
        content = path.read_bytes()
        for size in range(1, len(content), 97):
            path.write_bytes(content[:size])
            with contextlib.suppress(RadmodError):
                samples = io.read(path)[:]
                assert_array_equal(samples, iq[: len(samples)])


def test_a_huge_file_is_not_loaded(tmp_path, iq):
    with (tmp_path / "a.cf32").open("wb") as file:
        file.seek(5 << 30)
        file.write(iq.tobytes())
    tracemalloc.start()
    recording = io.read(tmp_path / "a.cf32")
    tail = recording[-300:]
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    (tmp_path / "a.cf32").unlink()
    assert len(recording) == (5 << 27) + 300
    assert_array_equal(tail, iq)
    assert peak < 1 << 20


def test_reading_loads_neither_jax_nor_other_formats_parsers(tmp_path, iq):
    np.save(tmp_path / "a.npy", iq)
    script = "import sys; from radmod_jax import io; io.read(sys.argv[1])[:]; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script, tmp_path / "a.npy"], text=True).split()
    assert not {"jax", "h5py", "scipy", "sigmf", "soundfile"} & set(modules)
