import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import sigmf
from numpy.testing import assert_array_equal

from radmod_jax import data, io, waveforms
from radmod_jax.data import generated, sigmf_sets
from radmod_jax.data.synthetic import WithNoise
from radmod_jax.errors import RadmodError

TARGETS = {"numpy.npz": "numpy", "sigmf": "sigmf", "archive.sigmf": "sigmf", "tfds": "tfds"}
each_target = pytest.mark.parametrize(("name", "format"), TARGETS.items())
pytestmark = pytest.mark.usefixtures("no_network")


def assert_same(source, expected):
    for name in ("classes", "size", "samples", "intake"):
        assert getattr(source, name) == getattr(expected, name)
    order = np.random.default_rng(0).permutation(source.size)
    for field, expected_field in zip(source.fetch(order), expected.fetch(order), strict=True):
        assert_array_equal(field, expected_field, strict=True)
    assert len(set(source.groups)) == source.size


@each_target
def test_what_is_written_reads_back_the_same_over_several_batches(tmp_path, ramps, monkeypatch, name, format):
    monkeypatch.setattr(sigmf_sets, "_SHARD_SIGNALS", 250)
    source = ramps.subset(np.arange(600) % 6)
    counts = []
    data.write(ramps, tmp_path / name, format)
    data.write(source, tmp_path / name, format, made={"note": "again"}, progress=counts.append)
    assert_same(data.open_labelled(tmp_path / name), source)
    assert counts == [512, 600]
    assert generated.stamp_of(tmp_path / name).made["note"] == "again"
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize("name", ["numpy.npz", "sigmf", "tfds"])
def test_sets_of_format_version_1_still_open(ramps, name):
    path = Path(__file__).parents[1] / "stored/v1/sets" / name
    assert generated.stamp_of(path).format_version == 1
    assert_same(data.open_labelled(path), ramps)


def test_other_tools_read_what_is_written(tmp_path, ramps):
    data.write(ramps, tmp_path / "a.npz")
    with np.load(tmp_path / "a.npz") as arrays:
        assert_array_equal(arrays["iq"], ramps.fetch(np.arange(6)).iq)
        assert arrays["classes"][arrays["label"][1]] == "up"
    assert_array_equal(io.read(tmp_path / "a.npz", channel=1)[:], ramps.example(1))

    data.write(ramps, tmp_path / "a.sigmf")
    recording = sigmf.fromfile(tmp_path / "a.sigmf")
    recording.validate()
    second = recording.get_annotations()[1]
    assert second["core:label"] == "up"
    assert_array_equal(
        recording.read_samples(second["core:sample_start"], second["core:sample_count"]), ramps.example(1)
    )


def test_the_description_says_how_a_set_was_made():
    source = data.SyntheticSource(waveforms.RadarSet(), (0.0,), 3, "test", 7, (waveforms.DCOffset(),))
    described = json.loads(json.dumps(generated.describe(source)))
    assert (described["seed"], described["split"], described["per_class"]) == (7, "test", 3)
    assert described["signal_set"]["lengths"] == [250, 500]
    assert described["impairments"][0]["type"] == "DCOffset"


@each_target
def test_a_newer_format_is_neither_read_nor_replaced(tmp_path, ramps, monkeypatch, name, format):
    with monkeypatch.context() as future:
        future.setattr(generated, "FORMAT_VERSION", 2)
        data.write(ramps, tmp_path / name, format)
    with pytest.raises(RadmodError, match=r"version 2.*upgrade"):
        data.open_labelled(tmp_path / name)
    with pytest.raises(RadmodError, match="version 2"):
        data.write(ramps, tmp_path / name, format)


@each_target
def test_an_interrupted_write_leaves_the_old_set_alone(tmp_path, ramps, name, format):
    def interrupt(_):
        raise KeyboardInterrupt

    data.write(ramps, tmp_path / name, format)
    with pytest.raises(KeyboardInterrupt):
        data.write(ramps.subset([0, 1]), tmp_path / name, format, progress=interrupt)
    assert_same(data.open_labelled(tmp_path / name), ramps)
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_nothing_of_the_users_is_replaced(tmp_path, ramps):
    np.savez(tmp_path / "mine.npz", iq=[1j])
    (tmp_path / "folder").mkdir()
    data.write(ramps, tmp_path / "set")
    for name in ("folder/notes.txt", "set/notes.txt", "text"):
        (tmp_path / name).write_text("mine")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    for name, format, cause in [
        ("mine.npz", "numpy", "not a generated set"),
        ("text", "numpy", "not a generated set"),
        ("folder", "sigmf", "not a generated set"),
        ("set", "sigmf", "holds notes.txt"),
        ("set", "numpy", "is a folder"),
        ("text/inside", "sigmf", "cannot be written"),
        ("new.npy", "numpy", "use .npz"),
        ("new", "zarr", "unknown format"),
    ]:
        with pytest.raises(RadmodError, match=cause):
            data.write(ramps, tmp_path / name, format)
    assert before == {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}


def test_an_endless_source_is_refused(tmp_path):
    with pytest.raises(RadmodError, match="endless"):
        data.write(data.SyntheticSource(waveforms.RadarSet(), (0.0,), None), tmp_path / "set")


def test_a_set_that_lost_a_file_is_refused(tmp_path, ramps):
    data.write(ramps, tmp_path / "set")
    (tmp_path / "set/signals-00000.sigmf-data").unlink()
    with pytest.raises(RadmodError, match="sigmf-data is missing"):
        data.open_labelled(tmp_path / "set")


@each_target
def test_pulses_stay_pulses_until_they_are_cut(tmp_path, ramps, name, format):
    data.write(replace(ramps, intake="pulses"), tmp_path / name, format)
    source = data.open_labelled(tmp_path / name)
    assert source.intake == "pulses"
    assert WithNoise(source.subset([0, 1]).windows(20), (0.0,)).intake == "pulses"
    assert source.windows(16).intake == "frames"


def test_a_radar_set_is_pulsed_even_if_its_stamp_does_not_say(tmp_path, ramps):
    radar = data.SyntheticSource(waveforms.RadarSet(), (0.0,), 1)
    data.write(ramps, tmp_path / "a.npz", made={"source": generated.describe(radar)})
    assert radar.intake == "pulses"
    assert data.open_labelled(tmp_path / "a.npz").intake == "pulses"
