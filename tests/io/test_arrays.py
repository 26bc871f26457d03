import pathlib

import h5py
import numpy as np
import pytest
import scipy.io
from numpy.testing import assert_array_equal

from radmod_jax import io
from radmod_jax.io import guards


def compound(values):
    stored = np.empty(values.shape, [("real", "<f8"), ("imag", "<f8")])
    stored["real"], stored["imag"] = values.real, values.imag
    return stored


def save_hdf5(path, arrays, **options):
    with h5py.File(path, "w") as file:
        for name, values in arrays.items():
            file.create_dataset(name, data=values, **options)


def save_v73(path, arrays):
    """As MATLAB does: a 512-byte text header, axes reversed, and complex numbers as a compound."""
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, values in arrays.items():
            values = np.atleast_2d(values).T
            file[name] = compound(values) if np.iscomplexobj(values) else values
            file[name].attrs["MATLAB_class"] = np.bytes_("double")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


SAVERS = {
    "plain.npz": lambda path, arrays: np.savez(path, **arrays),
    "packed.npz": lambda path, arrays: np.savez_compressed(path, **arrays),
    "v5.mat": scipy.io.savemat,
    "v7.MAT": lambda path, arrays: scipy.io.savemat(path, arrays, appendmat=False, do_compression=True),
    "v4.mat": lambda path, arrays: scipy.io.savemat(path, arrays, format="4"),
    "v73.mat": save_v73,
    "plain.h5": save_hdf5,
    "packed.hdf5": lambda path, arrays: save_hdf5(path, arrays, compression="gzip"),
}


@pytest.mark.parametrize("name", SAVERS)
def test_every_layout_of_one_signal(tmp_path, iq, pairs, name):
    layouts = [
        iq,
        iq[None],
        iq[:, None],
        iq.astype(complex),
        pairs,
        pairs.T,
        (pairs * 2**15).astype(np.int16),
    ]
    for values in layouts[: 6 if name == "v4.mat" else None]:  # v4 has no integer classes
        SAVERS[name](tmp_path / name, {"gain": np.array([[1 + 1j]]), "x": values, "time": np.arange(300.0)})
        recording = io.read(tmp_path / name)
        assert_array_equal(recording[:], iq)
        assert_array_equal(recording[17:40], iq[17:40])


@pytest.mark.parametrize("name", SAVERS)
def test_several_signals_need_a_variable(tmp_path, iq, refused, name):
    SAVERS[name](tmp_path / name, {"rx": iq, "tx": -iq})
    refused(tmp_path / name, "several signals, 'rx', 'tx'; pick one with --variable")
    refused(tmp_path / name, "no array 'ry'; its signals are 'rx', 'tx'", variable="ry")
    assert_array_equal(io.read(tmp_path / name, variable="tx")[:], -iq)


@pytest.mark.parametrize("name", [name for name in SAVERS if name != "v4.mat"])
def test_a_batch_gives_its_rows(tmp_path, iq, pairs, refused, name):
    rows, paired = iq.reshape(3, 100), pairs.reshape(3, 100, 2)
    for values in (rows, paired, paired.transpose(0, 2, 1), np.asfortranarray(rows)):
        SAVERS[name](tmp_path / name, {"x": values})
        assert_array_equal([recording[:] for recording in io.read_all(tmp_path / name)], rows)
    refused(tmp_path / name, "a batch of 3 records")
    assert_array_equal(io.read(tmp_path / name, channel=2)[:], rows[2])


def test_npy_in_any_order_of_bytes_and_axes(tmp_path, iq, pairs):
    for values in (
        iq.astype(">c16"),
        pairs.astype(">f4"),
        np.asfortranarray(pairs),
        pairs.astype("f2"),
        compound(iq),
    ):
        np.save(tmp_path / "a.npy", values)
        assert_array_equal(io.read(tmp_path / "a.npy")[10:], iq[10:])


def test_a_few_long_columns_are_channels(tmp_path, iq):
    np.save(tmp_path / "a.npy", np.stack([iq, -iq], -1))
    assert_array_equal(io.read(tmp_path / "a.npy", channel=1)[:], -iq)


def test_lengths_trim_a_batchs_padding(tmp_path, iq):
    np.savez(tmp_path / "a.npz", iq=iq.reshape(3, 100), lengths=[100, 40, 70])
    assert [len(recording) for recording in io.read_all(tmp_path / "a.npz")] == [100, 40, 70]


def test_a_real_vector_is_a_real_signal_only_on_request(tmp_path, iq, refused):
    np.save(tmp_path / "a.npy", iq.real)
    refused(tmp_path / "a.npy", "not I/Q")
    assert_array_equal(io.read(tmp_path / "a.npy", format="real")[:].real, iq.real)
    scipy.io.savemat(tmp_path / "a.mat", {"Ch1": iq.real, "Ch2": iq.imag})
    refused(tmp_path / "a.mat", "real signals: 'Ch1', 'Ch2'")
    assert_array_equal(io.read(tmp_path / "a.mat", variable="Ch2")[:].real, iq.imag)


def test_whole_doubles_that_matlab_packs_as_unsigned_keep_their_zero(tmp_path):
    values = np.arange(40, dtype=np.uint8)
    scipy.io.savemat(tmp_path / "a.mat", {"x": values})
    content = bytearray((tmp_path / "a.mat").read_bytes())
    content[144] = 6  # the variable's class, now double
    (tmp_path / "a.mat").write_bytes(content)
    assert_array_equal(io.read(tmp_path / "a.mat", variable="x")[:].real, values)


def test_signals_are_found_in_structures_and_groups(tmp_path, iq):
    scipy.io.savemat(
        tmp_path / "a.mat", {"capture": {"name": "x", "iq": iq}, "cell": np.array([1, "a"], object)}
    )
    save_hdf5(tmp_path / "a.h5", {"capture/iq": iq, "note": "text"})
    for name in ("a.mat", "a.h5"):
        assert_array_equal(io.read(tmp_path / name)[:], iq)
        assert_array_equal(io.read(tmp_path / name, variable="capture.iq")[:], iq)


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return pathlib.Path.touch, (self.path,)


def test_pickles_are_never_loaded(tmp_path, iq, refused):
    trap = np.array([Trap(tmp_path / "sprung")], object)
    np.save(tmp_path / "a.npy", trap)
    refused(tmp_path / "a.npy", "pickled")
    np.savez(tmp_path / "a.npz", headers=trap, iq=iq)
    assert_array_equal(io.read(tmp_path / "a.npz")[:], iq)
    refused(tmp_path / "a.npz", "no array 'headers'", variable="headers")
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize("name", ["packed.npz", "v7.MAT"])
def test_what_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch, refused, name):
    SAVERS[name](tmp_path / name, {"x": np.zeros(1 << 17, complex)})
    assert (tmp_path / name).stat().st_size < 1 << 14
    monkeypatch.setattr(guards, "MAX_UNPACKED_BYTES", 1 << 20)
    refused(tmp_path / name, "unpacks to 2 MiB, over the limit of 1 MiB")


@pytest.mark.parametrize(
    "values", [np.zeros(0, complex), np.array(1j), np.ones((3, 4, 5), complex), np.array(["a", "b"])]
)
def test_arrays_that_are_no_signal_are_refused(tmp_path, refused, values):
    np.save(tmp_path / "a.npy", values)
    refused(tmp_path / "a.npy", "too few samples|not I/Q")


@pytest.mark.parametrize("name", SAVERS)
def test_i_and_q_in_arrays_of_their_own(tmp_path, iq, refused, name):
    path = tmp_path / name
    SAVERS[name](path, {"I": iq.real, "Q": iq.imag, "time": np.arange(300.0)})
    assert_array_equal(io.read(path)[5:], iq[5:])
    assert io.read(path, variable="Q").is_real
    SAVERS[name](path, {"ch1": iq.imag, "ch2": iq.real})
    refused(path, "or two as I,Q")
    assert_array_equal(io.read(path, variable="ch2,ch1")[:], iq)
    SAVERS[name](path, {"re": iq.imag, "im": iq.real, "x": iq})
    assert_array_equal(io.read(path)[:], iq)


@pytest.mark.parametrize("name", SAVERS)
def test_a_sample_rate_beside_the_samples(tmp_path, iq, name):
    for stored, rate in [
        ({"Fs": 2.4e6}, 2.4e6),
        ({"sample_rate": np.int32(48000), "fs": 48e3}, 48e3),
        ({"fs": 1e6, "sampleRate": 2e6}, None),
        ({"fs": np.nan}, None),
        ({"fs": [1e6, 2e6]}, None),
    ]:
        SAVERS[name](tmp_path / name, {"x": iq} | {key: np.ravel(value) for key, value in stored.items()})
        assert io.read(tmp_path / name).sample_rate == rate
        assert io.read(tmp_path / name, sample_rate=5).sample_rate == 5


def test_each_signal_takes_the_nearest_sample_rate(tmp_path, iq):
    np.savez(tmp_path / "a.npz", I=iq.real, Q=iq.imag, fs=7)
    assert io.read(tmp_path / "a.npz").sample_rate == 7
    scipy.io.savemat(tmp_path / "a.mat", {"fs": 1.0, "rx": {"iq": iq, "Fs": 2.0}, "tx": {"iq": iq}})
    save_hdf5(tmp_path / "a.h5", {"fs": 1.0, "rx/iq": iq, "tx/iq": iq})
    with h5py.File(tmp_path / "a.h5", "r+") as file:
        file["rx/iq"].attrs["sample_rate"] = 2
    for name in ("a.mat", "a.h5"):
        assert [io.read(tmp_path / name, variable=each).sample_rate for each in ("rx.iq", "tx.iq")] == [2, 1]


def test_plot_does_not_take_a_band_in_cycles_for_hertz(tmp_path, iq, cli):
    np.savez(tmp_path / "a.npz", iq=iq, fs=1e6)
    outcome = cli("plot", tmp_path / "a.npz", "--out", tmp_path / "a.png", "--band", 0.1, 0.2)
    assert "give hertz" in outcome.complaint


@pytest.mark.parametrize("name", ["v5.mat", "v73.mat"])
def test_matlab_frames_are_never_read_transposed(tmp_path, refused, name):
    noise = np.random.default_rng(0).normal(size=(20, 64, 2)).view(complex)[..., 0]
    smooth, path = noise.cumsum(axis=1), tmp_path / name
    parts = np.stack([noise.real.T, noise.imag.T])  # [2, samples, N]
    for stored, format, frames in [
        (smooth, None, smooth),
        (smooth.T, None, smooth),
        (parts[:, :, None], None, noise),
        (parts.transpose(1, 0, 2)[None], None, noise),
        (noise, "rows", noise),
        (noise, "columns", noise.T),
    ]:
        SAVERS[name](path, {"x": stored})
        assert_array_equal([each[:] for each in io.read_all(path, format=format)], frames.astype("c8"))
    for stored in (noise, noise.cumsum(axis=0)):
        SAVERS[name](path, {"x": stored})
        refused(path, "20 records of 64 samples, or 64 of 20; give --format rows .* --format columns")


def test_unsigned_fields_of_a_matlab_structure_are_centred(tmp_path, iq, pairs):
    fields = {"iq": (pairs * 128 + 128).astype(np.uint8), "gain": 1j}
    scipy.io.savemat(tmp_path / "a.mat", {"capture": fields})
    assert_array_equal(io.read(tmp_path / "a.mat")[:], iq)


@pytest.mark.parametrize("name", ["v5.mat", "v73.mat"])
def test_keysights_variables_give_the_tuning(tmp_path, iq, name):
    SAVERS[name](tmp_path / name, {"Y": iq, "XDelta": 1 / 12.8e6, "InputCenter": 2.4e9})
    recording = io.read(tmp_path / name)
    assert (recording.sample_rate, recording.centre_frequency) == (12.8e6, 2.4e9)
