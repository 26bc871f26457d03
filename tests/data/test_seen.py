import shutil

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from radmod_jax.data import fingerprints, open_labelled
from radmod_jax.data.seen import seen_in, to_score, unseen
from radmod_jax.errors import RadmodError


def test_rows_are_known_in_another_order_and_another_kind_of_file(tmp_path, noise):
    iq = noise(6, 40)
    np.savez(tmp_path / "a.npz", iq=iq, y=[0, 1] * 3)
    seen = seen_in(train=open_labelled(tmp_path / "a.npz").subset([0, 3, 4]))
    (tmp_path / "files/a").mkdir(parents=True)
    for row, signal in enumerate(iq[::-1]):
        signal.tofile(tmp_path / f"files/a/{row}.cf32")
    assert_array_equal(unseen(open_labelled(tmp_path / "files"), seen).fetch(np.arange(3)).iq, iq[[5, 2, 1]])


def test_a_large_table_is_known_by_its_row_numbers(tmp_path, noise):
    rows = 50_000
    np.savez(tmp_path / "a.npz", iq=noise(rows, 4), y=np.arange(rows) % 2)
    train, validation, test = open_labelled(tmp_path / "a.npz").split((0.8, 0.1, 0.1))
    assert not fingerprints.is_small(train.listing)
    seen = seen_in(train=train, validation=validation)
    assert len(str(seen)) < rows / 3
    moved = open_labelled(shutil.move(tmp_path / "a.npz", tmp_path / "b.npz"))
    for split, expected in {None: test, "train": train, "val": validation, "all": moved}.items():
        assert_array_equal(to_score(moved, seen, split).entries, expected.entries)
    np.savez(tmp_path / "a.npz", iq=noise(rows, 4), y=np.arange(rows) % 2)
    assert unseen(open_labelled(tmp_path / "a.npz"), seen).size == rows


def test_ranges_of_a_recording_are_left_out_where_they_overlap(tmp_path, noise):
    noise(1000).tofile(tmp_path / "a.cf32")

    def listed(*spans):
        rows = "".join(f"a.cf32,a,{start},{stop}\n" for start, stop in spans)
        (tmp_path / "list.csv").write_text(f"file,label,start,stop\n{rows}")
        return open_labelled(tmp_path / "list.csv")

    seen = seen_in(train=listed((100, 300), (150, 200), (500, 600)).windows(50))
    others = listed((0, 100), (0, 101), (250, 260), (299, 400), (300, 500), (400, 700), (600, 1000))
    assert_array_equal(unseen(others, seen).entries, [0, 4, 6])
    with pytest.raises(RadmodError, match="learned from all 1 signals"):
        unseen(listed((0, 1000)), seen)
