import json
import shutil

import numpy as np
import pytest
import scipy.io
import sigmf
from numpy.testing import assert_array_equal

from radmod_jax.data import open_labelled
from radmod_jax.data.captures import marked_ranges, marks_signals
from radmod_jax.errors import RadmodError
from radmod_jax.inference.contract.segments import strongest_in
from radmod_jax.io.sigmf_marks import EXTENSION


def save_sigmf(stem, iq, *annotations):
    recording = sigmf.fromarray(iq)
    for start, count, label in annotations:
        recording.add_annotation(start, count, {"core:label": label} if label else {})
    recording.tofile(stem)


def names(source):
    return [source.classes[label] for label in source.labels]


def test_a_folder_for_each_class(tmp_path, noise, capsys):
    for folder in ("fan/day 2", "door", ".cache", "empty"):
        (tmp_path / folder).mkdir(parents=True)
    raw, batch, paired = noise(100), noise(2, 60), noise(80)
    raw.tofile(tmp_path / "door/a.cf32")
    np.save(tmp_path / "fan/b.npy", batch)
    save_sigmf(tmp_path / "fan/day 2/c", paired)
    for clutter in ("README.md", "door/notes.txt", "door/._a.cf32", ".cache/d.cf32"):
        (tmp_path / clutter).write_text("not a signal")

    source = open_labelled(tmp_path)
    assert names(source) == ["door", "fan", "fan", "fan"]
    (notice,) = capsys.readouterr().err.splitlines()
    assert "passed over README.md, door/notes.txt, empty," in notice
    for position, expected in enumerate([raw, *batch, paired]):
        assert_array_equal(source.example(position), expected)
    assert np.isnan(source.snrs_db).all()
    assert_array_equal(open_labelled(tmp_path, window=30).groups, [0, 0, 0, 1, 1, 2, 2, 3, 3])


def class_folders(root, noise, pattern="{label}/{number}.cf32"):
    for label, number in np.ndindex(2, 3):
        path = root / pattern.format(label="ab"[label], number=number)
        path.parent.mkdir(parents=True, exist_ok=True)
        noise(64).tofile(path)


def test_a_raw_file_and_its_sidecar_count_once_and_copies_share_a_group(tmp_path, noise):
    class_folders(tmp_path, noise)
    for raw in list(tmp_path.glob("*/*")):
        about = {"core:datatype": "cf32_le", "core:dataset": raw.name}
        raw.with_name(f"on {raw.stem}.sigmf-meta").write_text(json.dumps({"global": about}))
    assert_array_equal(open_labelled(tmp_path).groups, range(6))
    np.save(tmp_path / "b/same.npy", np.fromfile(tmp_path / "b/0.cf32", np.complex64))
    assert_array_equal(open_labelled(tmp_path).groups, [0, 1, 2, 3, 4, 5, 3])
    (tmp_path / "list.csv").write_text("file,label\na/0.cf32,a\na/1.cf32,a\na/on 0.sigmf-meta,a\n")
    assert_array_equal(open_labelled(tmp_path / "list.csv").groups, [0, 1, 0])


def test_long_recordings_that_are_mostly_silent_are_told_apart(tmp_path):
    (tmp_path / "a").mkdir()
    for place in (5000, 5001):
        np.save(tmp_path / f"a/{place}.npy", (np.arange(100_000) == place) * 1j)
    assert_array_equal(open_labelled(tmp_path).groups, [0, 1])


@pytest.mark.parametrize("pattern", ["SPLIT/{label}/{number}.cf32", "{label}/SPLIT/{number}.cf32"])
def test_folders_of_splits_are_not_classes(tmp_path, noise, pattern):
    for split in ("Train_set", "val", "test"):
        class_folders(tmp_path, noise, pattern.replace("SPLIT", split))
    source = open_labelled(tmp_path)
    assert source.classes == ("a", "b") and source.splits.keys() == {"train", "validation", "test"}
    test = source.splits["test"]
    assert test.size == 6 and all("test" in test.origin(row)[0].path.parts[-3:] for row in range(6))
    shutil.copy(source.splits["train"].origin(0)[0].path, test.origin(0)[0].path.with_name("x.cf32"))
    with pytest.raises(RadmodError, match=r"0\.cf32 in train and .*x\.cf32 in test hold the same samples"):
        open_labelled(tmp_path)


def test_a_file_outside_the_splits_does_not_cancel_them(tmp_path, noise):
    class_folders(tmp_path, noise, "{label}/test/{number}.cf32")
    noise(64).tofile(tmp_path / "a/extra.cf32")
    assert not open_labelled(tmp_path).splits
    class_folders(tmp_path, noise, "{label}/train/{number}.cf32")
    with pytest.raises(RadmodError, match=r"extra\.cf32: is in no split"):
        open_labelled(tmp_path)


def test_a_model_or_an_unlabelled_recording_beside_the_classes_is_passed_over(tmp_path, noise, capsys):
    class_folders(tmp_path, noise)
    save_sigmf(tmp_path / "new", noise(64))
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/model.safetensors").write_text("weights")
    assert names(open_labelled(tmp_path)) == list("aaabbb")
    assert "passed over mine, new.sigmf-meta, with" in capsys.readouterr().err


def test_a_conversion_shares_its_originals_group_but_a_namesake_does_not(tmp_path, noise):
    class_folders(tmp_path, noise)
    for number, iq in enumerate([np.fromfile(tmp_path / "a/0.cf32", np.complex64), noise(64)]):
        (127.4 + 3 * iq.view(np.float32)).round().astype(np.uint8).tofile(tmp_path / f"a/{number}.cu8")
    assert_array_equal(open_labelled(tmp_path).groups, [0, 0, 1, 2, 3, 4, 5, 6])


def test_a_class_may_be_called_train(tmp_path, noise):
    class_folders(tmp_path, noise, "{label}/day/{number}.cf32")
    (tmp_path / "b").rename(tmp_path / "train")
    assert open_labelled(tmp_path).classes == ("a", "train")


def test_unknown_extensions_and_linked_folders_lose_no_class(tmp_path, noise):
    class_folders(tmp_path / "data", noise)
    class_folders(tmp_path / "elsewhere", noise)
    (tmp_path / "data/a/more").symlink_to(tmp_path / "elsewhere/a")
    (tmp_path / "data/a/loop").symlink_to(tmp_path / "data")
    (tmp_path / "data/c").mkdir()
    (tmp_path / "data/c/notes.txt").write_text("sixteen letters.")
    noise(64).tofile(tmp_path / "data/c/0.cap")
    with pytest.raises(RadmodError, match=r"c: no file of this class .*0\.cap; give --format"):
        open_labelled(tmp_path / "data")
    assert_array_equal(np.bincount(open_labelled(tmp_path / "data", format="cf32").labels), [6, 3, 1])


def test_a_bad_file_stops_all_unless_its_error_is_taken(tmp_path, noise):
    (tmp_path / "a").mkdir()
    noise(50).tofile(tmp_path / "a/good.cs16")
    noise(50).tofile(tmp_path / "a/vague.bin")
    with pytest.raises(RadmodError, match=r"vague\.bin.*--format"):
        open_labelled(tmp_path)
    errors = []
    assert open_labelled(tmp_path, on_error=errors.append).size == len(errors) == 1
    assert open_labelled(tmp_path, format="cf32").lengths == (50, 100)


def test_annotated_recordings_alone_or_in_a_folder(tmp_path, noise):
    first, second = noise(200), noise(100)
    save_sigmf(tmp_path / "a", first, (10, 50, "QPSK"), (70, 20, None), (150, None, "LFM"))
    save_sigmf(tmp_path / "b.sigmf", second, (5, 30, "LFM"))
    assert names(open_labelled(tmp_path / "a")) == ["QPSK", "LFM"]
    source = open_labelled(tmp_path)
    for position, expected in enumerate([first[10:60], first[150:], second[5:35]]):
        assert_array_equal(source.example(position), expected)
    assert_array_equal(source.groups, [0, 0, 1])


def test_each_annotation_keeps_its_band_beside_its_twin_and_in_windows(tmp_path, noise):
    time = np.arange(8192)
    iq = np.exp(-0.4j * np.pi * time) + 3 * np.exp(0.6j * np.pi * time) + 0.1 * noise(len(time))
    recording = sigmf.fromarray(iq.astype(np.complex64))
    recording.set_global_field("core:sample_rate", 1000)
    for middle in (-200, 300):
        edges = {"core:freq_lower_edge": middle - 50, "core:freq_upper_edge": middle + 50}
        recording.add_annotation(0, len(time), {"core:label": "carrier", **edges})
    recording.tofile(tmp_path / "a")
    source = open_labelled(tmp_path)
    assert marks_signals(source)
    assert_array_equal(source.groups, [0, 0])
    for each, expected in [(source, [-0.2, 0.3]), (source.windows(4096), [-0.2, -0.2, 0.3, 0.3])]:
        assert [strongest_in(*marked[:2]).centre for marked in marked_ranges(each)] == pytest.approx(
            expected, abs=0.01
        )
    (tmp_path / "again.csv").write_text("file,label\na,carrier\n")
    assert open_labelled(tmp_path / "again.csv").bands == ((250, 350),)


@pytest.fixture
def manifest(tmp_path, noise):
    """Opens a manifest of the given text, beside `sub/é.npy` and `two.mat`."""
    (tmp_path / "sub").mkdir()
    np.save(tmp_path / "sub/é.npy", np.arange(20000) + 1j)
    scipy.io.savemat(tmp_path / "two.mat", {"rx": noise(40), "tx": noise(50)})

    def opened(text, **options):
        (tmp_path / "manifest.csv").write_bytes(text.encode())
        return open_labelled(tmp_path / "manifest.csv", **options)

    return opened


@pytest.mark.parametrize(
    "text",
    [
        "file,label,start,stop,sample_rate,variable,notes\n"
        'sub/é.npy,b,10,12000,2.4e6,,"x; y, z"\nsub/../sub/é.npy,a,19000,,,\nabsent.npy,,1,2\n'
        "two.mat,a,,,,tx\n",
        "\ufeffBench log;;\r\n\r\nLabel;File name;Start;Stop;Sample rate (Hz);Variable\r\n"
        " b ;sub\\e\u0301.npy;10,0;12 000;2.400.000\r\n;;;\r\na;sub/é.npy;19000;NA\r\na;two.mat;;;;tx\r\n",
    ],
)
def test_manifest_rows(manifest, tmp_path, text):
    source = manifest(text)
    assert names(source) == ["b", "a", "a"]
    assert_array_equal(source.example(0), np.arange(10, 12000) + 1j)
    assert [len(source.example(position)) for position in (1, 2)] == [1000, 50]
    assert_array_equal(source.groups, [0, 0, 1])
    recording, start, stop = source.origin(0)
    assert (recording.sample_rate, start, stop) == (2.4e6, 10, 12000)
    assert open_labelled(tmp_path).size == 3


@pytest.mark.parametrize(
    ("headings", "cells"),
    [
        ("start_sample,end", "2000,3500"),
        ("Sample Start,EndSample,start_freq,start (s)", "2000,3500,1,1"),
        ("burst_start,len", "2000,1500"),
        ("start_pos,finish", "2000,3500"),
        ("t_start (ms),dur_ms,fs", "1,0.75,2e6"),
        ("core:sample_start,core:sample_count", "2000,1500"),
        ("start (ms),end_ms,fs (MHz)", "1,1.750,2"),
        ("Start time [µs],duration in s,Sample rate (kS/s)", "1000,0.00075,2000"),
    ],
)
def test_synonyms_and_units_in_headings(manifest, headings, cells):
    assert manifest(f"Path,Class,{headings}\nsub/é.npy,a,{cells}\n").origin(0)[1:] == (2000, 3500)


def test_one_notice_accounts_for_every_row_and_column(manifest, tmp_path, noise, capsys):
    np.save(tmp_path / "batch.npy", noise(3, 40))
    source = manifest("file,label,modulation,who\nsub/é.npy,a,b\nsub/é.npy,NA\nbatch.npy,a\n")
    (notice,) = capsys.readouterr().err.splitlines()
    assert names(source) == ["a"] * 4
    for part in ("columns 'modulation', 'who'", "unlabelled lines 3", "line 4 gives 3 signals"):
        assert part in notice


def test_a_split_column_is_kept(manifest):
    source = manifest("file,label,start,stop,split\nsub/é.npy,a,50,90,Test\nsub/é.npy,a,0,50,train\n")
    assert {name: split.lengths[0] for name, split in source.splits.items()} == {"train": 50, "test": 40}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name,kind\nsub/é.npy,a\n", "no header names the columns file and label"),
        ("file,label,label\nsub/é.npy,a,b\n", "two columns named label"),
        ("file,label,stop,end\nsub/é.npy,a,5,6\n", "two columns named stop, 'stop' and 'end'"),
        ("file,label,start_time\nsub/é.npy,a,5\n", "'start_time' could mean samples or time"),
        ("file,label,start (bytes)\nsub/é.npy,a,5\n", "could mean samples or time"),
        ("file,label,offset\nsub/é.npy,a,5\n", "'offset' could mean"),
        ("file,label,start (ms)\nsub/é.npy,a,5\n", r"line 2: start \(ms\) needs a sample rate"),
        ("file,label,split\nsub/é.npy,a,\n", "line 2: split = '' must be train, validation or test"),
        ("file,label,stop,split\nsub/é.npy,a,9,train\nsub/é.npy,a,20,test\n", "hold the same samples"),
        ("file,label\nsub/é.npy,\n", "no labelled signals"),
        ("file,label\nabsent.npy,a\n", "line 2: .*absent.npy: no such file"),
        ("file,label\ntwo.mat,a\n", "line 2: .*several signals"),
        ("file,label\nsub/é.npy,a,b\n", "line 2: has more cells"),
        ("file,label,start\nsub/é.npy,a,0.5\n", "line 2: start = '0.5' is not a whole number"),
        ("file,label,stop\nsub/é.npy,a,16.000\n", "line 2: stop = '16.000' could hold"),
        ("file,label,start,stop\nsub/é.npy,a,5,5\n", "line 2: samples 5 to 5 are not within"),
        ("file,label,stop\nsub/é.npy,a,20001\n", "not within the 20000"),
        ("file,label,sample_rate\nsub/é.npy,a,fast\n", "sample_rate = 'fast' is not a number"),
    ],
)
def test_bad_manifests_are_refused(manifest, text, cause):
    with pytest.raises(RadmodError, match=cause):
        manifest(text)


def test_labels_that_look_alike_are_pointed_out(manifest, capsys):
    assert len(manifest("file,label\nsub/é.npy,FSK\nsub/é.npy,fsk\nsub/é.npy,PSK\n").classes) == 3
    (line,) = capsys.readouterr().err.splitlines()
    assert '"FSK" and "fsk" count as two classes' in line


def test_what_is_not_labelled_data_is_refused(tmp_path, noise):
    np.savez(tmp_path / "a.npz", iq=noise(50))
    for path, cause in [
        ("a.npz", "carries no labels"),
        ("", "no labelled signals"),
        ("absent", "no such file"),
    ]:
        with pytest.raises(RadmodError, match=cause):
            open_labelled(tmp_path / path)


@pytest.mark.parametrize(("rate", "edges"), [("", (0.1, 0.2)), (2e6, (0.1, 0.2)), (2e6, (2e5, 4e5))])
def test_radmods_edges_keep_their_band_when_a_manifest_gives_the_rate(tmp_path, noise, rate, edges):
    recording = sigmf.fromarray(noise(100))
    recording.set_global_field("core:extensions", [EXTENSION])
    fields = dict(zip(("core:freq_lower_edge", "core:freq_upper_edge"), edges, strict=True))
    recording.add_annotation(0, 100, fields | {"core:label": "door", "radmod:label": "OOK"})
    recording.tofile(tmp_path / "a")
    (tmp_path / "manifest.csv").write_text(f"file,label,sample_rate\na.sigmf-meta,door,{rate}\n")
    source = open_labelled(tmp_path)
    ((_, box, _),) = marked_ranges(source)
    assert (box.low, box.high) == pytest.approx((0.1, 0.2))
    assert marks_signals(source)
