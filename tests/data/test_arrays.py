import h5py
import numpy as np
import pytest
import scipy.io
from numpy.testing import assert_array_equal

from radmod_jax.data import open_labelled
from radmod_jax.errors import RadmodError

NAMES = ["qpsk", "am", "fm", "am", "qpsk"]
CLASSES, NUMBERS = np.unique(NAMES, return_inverse=True)


def save(path, **arrays):
    if path.suffix == ".npz":
        np.savez_compressed(path, **arrays)
    elif path.suffix == ".mat":
        scipy.io.savemat(path, arrays)
    else:
        with h5py.File(path, "w") as file:
            file.update(arrays)
    return path


def pairs(iq, axis):
    return np.stack([iq.real, iq.imag], axis)


@pytest.mark.parametrize(
    ("name", "stored", "others"),
    [
        ("a.npz", lambda iq: iq, {"y": NAMES}),
        ("a.npz", lambda iq: pairs(iq, 1), {"label": np.eye(3)[NUMBERS], "classes": CLASSES}),
        ("a.h5", lambda iq: pairs(iq, 2), {"labels": NAMES}),
        ("a.h5", lambda iq: iq, {"labels": NUMBERS[:, None], "class_names": CLASSES.astype("S")}),
        ("a.mat", lambda iq: iq.T, {"labels": np.array(NAMES, object)}),
        ("a.mat", lambda iq: iq, {"labels": NAMES}),
        ("a.mat", lambda iq: pairs(iq.T, 1)[None], {"Y": NUMBERS + 1.0, "classes": CLASSES.astype(object)}),
    ],
)
def test_signals_beside_their_labels(tmp_path, noise, name, stored, others):
    iq = noise(5, 40)
    source = open_labelled(save(tmp_path / name, iq=stored(iq), snr=np.arange(5), **others))
    batch = source.fetch(np.array([4, 0, 1]))
    assert_array_equal(batch.iq, iq[[4, 0, 1]])
    assert_array_equal(batch.snr_db, [4, 0, 1])
    assert [source.classes[label] for label in source.labels] == NAMES


def test_matlab_v7_3_with_a_cell_array_of_text(tmp_path, noise):
    iq = noise(5, 40)
    with h5py.File(tmp_path / "a.mat", "w", userblock_size=512) as file:
        file["frames"] = iq.view([("real", "f4"), ("imag", "f4")])
        for row, name in enumerate(NAMES):
            file[f"#refs#/{row}"] = np.array([[ord(letter)] for letter in name], np.uint16)
        file["mods"] = np.array([[file[f"#refs#/{row}"].ref for row in range(5)]], h5py.ref_dtype)
    source = open_labelled(tmp_path / "a.mat", labels="mods")
    assert [source.classes[label] for label in source.labels] == NAMES
    assert_array_equal(source.example(3), iq[3])


def test_the_format_settles_a_square_matrix(tmp_path, noise):
    iq = noise(5, 5)
    path = save(tmp_path / "a.mat", iq=iq, y=NUMBERS)
    assert_array_equal(open_labelled(path, format="rows").example(1), iq[1])
    assert_array_equal(open_labelled(path, format="columns").example(1), iq[:, 1])


def test_options_name_the_arrays_in_a_config(tiny, tmp_path, noise):
    rx = noise(40, 32)
    rx[1] = rx[0]
    split = ["train"] * 30 + ["test"] * 10
    path = save(tmp_path / "a.npz", rx=rx, tx=noise(40, 32), kind=np.arange(40) // 2 % 2, split=split)
    with pytest.raises(RadmodError, match=r"give --labels .*\(rx, tx, kind, split\)"):
        open_labelled(path)
    with pytest.raises(RadmodError, match=r"give --variable .* rx \[40, 32\], tx"):
        open_labelled(path, labels="kind")
    run = tiny({"data": {"path": str(path), "variable": "rx", "labels": "kind"}})
    assert_array_equal(run.splits.test.fetch(np.arange(10)).iq, rx[30:])
    assert len(set(run.stored.groups)) == 39 and run.stored.groups[0] == run.stored.groups[1]


def test_real_signals_come_in_analytic_form_unless_the_file_has_iq(tmp_path):
    tones = np.exp(1j * np.arange(1, 6)[:, None] / 2 * np.arange(400))
    source = open_labelled(save(tmp_path / "a.npz", x=tones.real, y=NUMBERS))
    np.testing.assert_allclose(source.fetch(np.arange(5)).iq[:, 100:300], tones[:, 100:300], atol=0.02)
    source = open_labelled(save(tmp_path / "b.npz", x=tones.conj(), settings=np.ones((5, 3)), y=NUMBERS))
    np.testing.assert_allclose(source.example(0), tones[0].conj(), atol=1e-6)


@pytest.mark.parametrize(
    ("name", "shape", "others", "cause"),
    [
        ("a.npz", (6, 40), {"y": NUMBERS}, "one array of 5 I/Q signals"),
        ("a.npz", (5, 40), {"y": NUMBERS / 2}, "not whole"),
        ("a.npz", (5, 40), {"y": ["a", "b", "", "a", "b"]}, "row 2 has no label"),
        ("a.npz", (5, 40), {"y": NUMBERS, "classes": ["a", "b"]}, "names 2 classes"),
        ("a.npz", (5, 40), {"y": [0, 1, 2, 0, 1], "classes": ["a", "b", "a"]}, "two numbers one name"),
        ("a.npz", (5, 40), {"y": NUMBERS, "split": ["train", "test"]}, "each of the 5 signals"),
        ("a.npz", (5, 40), {"y": np.array(list("ababa"), object)}, "y holds pickled objects"),
        ("a.mat", (5, 5), {"y": NUMBERS}, "its rows or its columns"),
    ],
)
def test_arrays_that_do_not_fit_are_refused(tmp_path, noise, name, shape, others, cause):
    with pytest.raises(RadmodError, match=cause):
        open_labelled(save(tmp_path / name, iq=noise(*shape), **others))


@pytest.mark.parametrize(
    ("name", "keys", "options"),
    [
        ("a.mat", ("I", "Q", "y"), {}),
        ("a.npz", ("ch1", "ch2", "y"), {"variable": "ch1,ch2"}),
        ("a.h5", ("day/re", "day/im", "day/mods"), {"variable": "/day/re,/day/im", "labels": "/day/mods"}),
    ],
)
def test_i_and_q_in_arrays_of_their_own(tmp_path, noise, name, keys, options):
    iq = noise(5, 32)
    path = save(tmp_path / name, **dict(zip(keys, (iq.real, iq.imag, NAMES), strict=True)))
    source = open_labelled(path, **options)
    assert [source.classes[label] for label in source.labels] == NAMES
    assert_array_equal(source.example(3), iq[3])
