import pickle
import struct

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from radmod_jax.data import open_labelled
from radmod_jax.errors import RadmodError


def python2_text_pickle(blocks):
    """As cPickle.dump writes by default (protocol 0), with arrays' bytes as `str`."""
    items = b""
    for (name, snr), block in blocks.items():
        items += (
            b"(S'%s'\nI%d\ntcnumpy.core.multiarray\n_reconstruct\n(cnumpy\nndarray\n(I0\ntS'b'\ntR"
            b"(I1\n(L%dL\nI%d\nI%d\ntcnumpy\ndtype\n(S'f4'\nI0\nI1\ntR(I3\nS'<'\nNNNI-1\nI-1\nI0\ntbI00\nS%s\ntbs"
        ) % (name.encode(), snr, *block.shape, repr(block.tobytes())[1:].encode())
    return b"(dp0\n" + items + b"."


def python2_binary_pickle(blocks):
    """As Python 2 writes protocol 2."""
    items = b""
    for (name, snr), block in blocks.items():
        items += b"U%c%sJ%s\x86" % (len(name), name.encode(), struct.pack("<i", snr))
        items += b"cnumpy.core.multiarray\n_reconstruct\ncnumpy\nndarray\nK\0\x85U\1b\x87R"
        items += b"(K\1K%cK%cK%c\x87cnumpy\ndtype\nU\2f4K\0K\1\x87R" % block.shape
        items += b"(K\3U\1<NNNJ\xff\xff\xff\xffJ\xff\xff\xff\xffK\0tb\x89"
        items += b"T" + struct.pack("<I", block.nbytes) + block.tobytes() + b"tb"
    return b"\x80\2}(" + items + b"u."


def saved_again(protocol):
    return lambda blocks: pickle.dumps({(n, np.int64(snr)): v for (n, snr), v in blocks.items()}, protocol)


@pytest.mark.filterwarnings("ignore:.*(numpy.core|align)")
@pytest.mark.parametrize("dump", [python2_text_pickle, python2_binary_pickle, *map(saved_again, (2, 4, 5))])
def test_radioml_2016(tmp_path, noise, dump):
    frames = {(name, snr): noise(3, 128) for name in ("QPSK", "AM-DSB") for snr in (18, -20)}
    blocks = {key: np.stack([iq.real, iq.imag], 1) for key, iq in frames.items()}
    assert_array_equal(pickle.loads(dump(blocks), encoding="latin1")["QPSK", 18], blocks["QPSK", 18])
    (tmp_path / "RML2016.10b.dat").write_bytes(dump(blocks))
    source = open_labelled(tmp_path / "RML2016.10b.dat")
    assert (source.classes, source.size, source.samples) == (("AM-DSB", "QPSK"), 12, 128)
    for (name, snr), iq in frames.items():
        assert_array_equal(source.select([name], snr).fetch(np.arange(3)).iq, iq)


def test_a_pickle_runs_no_code_and_holds_only_number_arrays(tmp_path):
    cases = {
        b"cos\nmkdir\n(V%s\ntR." % str(tmp_path / "sprung").encode(): "names os.mkdir",
        pickle.dumps({("a", 0): np.empty((1, 2, 8), object)}): "array of object",
        pickle.dumps({"a": np.zeros((1, 2, 8))}): "is not RadioML 2016",
        pickle.dumps({}): "is not RadioML 2016",
        pickle.dumps({("a", 0): np.zeros((9, 2, 8))})[:-99]: "cannot be read",
    }
    for content, cause in cases.items():
        (tmp_path / "a.pkl").write_bytes(content)
        with pytest.raises(RadmodError, match=cause):
            open_labelled(tmp_path / "a.pkl")
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize("storage", [{}, {"compression": "gzip"}])
def test_radioml_2018(tmp_path, noise, storage):
    iq, labels, snrs = noise(48, 1024), np.repeat(np.arange(24), 2), np.tile([-20, 30], 24)
    path = tmp_path / "GOLD_XYZ_OSC.0001_1024.hdf5"
    with h5py.File(path, "w") as file:
        file.create_dataset("X", data=np.stack([iq.real, iq.imag], -1), **storage)
        file.create_dataset("Y", data=np.eye(24, dtype=np.int64)[labels], **storage)
        file.create_dataset("Z", data=snrs[:, None], **storage)
    source = open_labelled(path)
    order = np.array([47, 0, 13, 13, 6, 42])
    batch = source.fetch(order)
    assert_array_equal(batch.iq, iq[order])
    assert_array_equal(batch.snr_db, snrs[order])
    names = [source.classes[label] for label in batch.label]
    assert names == ["OQPSK", "OOK", "16PSK", "16PSK", "BPSK", "FM"]
    with h5py.File(path, "r+") as file:
        file["Y"][5] = 0
    with pytest.raises(RadmodError, match="row 5 of Y is not one-hot"):
        open_labelled(path)


def test_radchar(tmp_path, noise):
    iq = noise(5, 512)
    fields = [("index", "i8"), ("signal_type", "i8"), ("number_of_pulses", "i8"), ("pulse_width", "f8")]
    labels = np.zeros(5, [*fields, ("signal_to_noise_ratio", "i8")])
    labels["signal_type"], labels["signal_to_noise_ratio"] = [4, 3, 2, 1, 0], [-20, -1, 0, 7, 20]
    with h5py.File(tmp_path / "RadChar-Tiny.h5", "w") as file:
        file["iq"], file["labels"] = iq.astype(complex), labels
    source = open_labelled(tmp_path / "RadChar-Tiny.h5", snr_db=(-1, 20))
    batch = source.fetch(np.arange(4))
    assert_array_equal(batch.iq, iq[1:])
    assert [source.classes[n] for n in batch.label] == ["Frank", "polyphase Barker", "Barker", "pulse train"]


def test_another_hdf5_layout_is_refused(tmp_path, noise):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["iq"] = noise(5, 512)
    with pytest.raises(RadmodError, match=r"carries no labels.*--labels.*\(iq\)"):
        open_labelled(tmp_path / "a.h5")
