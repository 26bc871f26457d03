import numpy as np
import pytest
import scipy.io
import sigmf
from numpy.testing import assert_array_equal

from radmod_jax.data import open_labelled
from radmod_jax.data.captures import marked_ranges, marks_signals
from radmod_jax.errors import RadmodError
from radmod_jax.inference.contract.segments import strongest_in


def save_sigmf(stem, iq, *annotations):
    recording = sigmf.fromarray(iq)
    for start, count, label in annotations:
        recording.add_annotation(start, count, {"core:label": label} if label else {})
    recording.tofile(stem)


def names(source):
    return [source.classes[label] for label in source.labels]


def test_a_folder_for_each_class(tmp_path, noise):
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
    for position, expected in enumerate([raw, *batch, paired]):
        assert_array_equal(source.example(position), expected)
    assert np.isnan(source.snrs_db).all()
    assert_array_equal(open_labelled(tmp_path, window=30).groups, [0, 0, 0, 1, 1, 2, 2, 3, 3])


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
    ("text", "cause"),
    [
        ("name,kind\nsub/é.npy,a\n", "no header names the columns file and label"),
        ("file,label,label\nsub/é.npy,a,b\n", "two columns named label"),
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
