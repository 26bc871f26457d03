import struct
import sys

import numpy as np
import pytest
import tensorflow_datasets as tfds
from numpy.testing import assert_array_equal

from radmod_jax import data, waveforms
from radmod_jax.data import builders
from radmod_jax.errors import RadmodError

pytestmark = pytest.mark.usefixtures("no_network")


def test_each_of_the_papers_sets_has_a_builder(tmp_path):
    for name in ("radar", "sig1024", "sig1024_2", "ofdm", "radioml_style", "radioml_style_1024"):
        signal_set = waveforms.SETS[name]
        builder = tfds.builder_cls(f"radmod_{name}")(data_dir=tmp_path)
        assert tuple(builder.info.features["label"].names) == signal_set().classes
        assert builder.info.features["iq"].shape == (signal_set().samples,)
    assert builders.RadmodSig1024(data_dir=tmp_path)._sources()["train"].size == 312_000


def test_a_built_set_holds_the_generators_signals(tmp_path, monkeypatch):
    monkeypatch.setattr("tensorflow_datasets.core.utils.gcs_utils._is_gcs_disabled", False)
    monkeypatch.setattr("tensorflow_datasets.core.utils.gcs_utils.exists", pytest.fail)
    size = builders.Size(name="tiny", snrs_db=(0.0,), per_class={"train": 1, "test": 1})
    builders.RadmodOfdm(data_dir=tmp_path, config=size).download_and_prepare()
    monkeypatch.setenv("TFDS_DATA_DIR", str(tmp_path))
    source = data.open_labelled("tfds:radmod_ofdm")
    assert {name: split.size for name, split in source.splits.items()} == {"train": 6, "test": 6}
    (expected,) = data.batches(data.SyntheticSource(waveforms.OFDMSig(), (0.0,), 1, "test"))
    for field, expected_field in zip(source.splits["test"].fetch(np.arange(6)), expected, strict=True):
        assert_array_equal(field, expected_field)
    assert data.open_labelled("tfds:radmod_ofdm/tiny:1.0.0").size == data.open_labelled(tmp_path).size == 12
    with pytest.raises(RadmodError, match="is not prepared"):
        data.open_labelled("tfds:radmod_ofdm:2.0.0")
    assert "tensorflow" not in sys.modules


def save_tfrecord_set(folder, features, examples):
    """A set in TFDS's default file format. Its checksums are left zero."""
    features = tfds.features.FeaturesDict(features)
    with (folder / "theirs-train.tfrecord-00000-of-00001").open("wb") as file:
        for example in examples:
            record = features.serialize_example(example)
            file.write(struct.pack("<Q4x", len(record)) + record + bytes(4))
    identity = tfds.core.DatasetIdentity("theirs", tfds.core.Version("1.0.0"), str(folder), __name__)
    info = tfds.core.DatasetInfo(builder=identity, features=features)
    info.set_file_format("tfrecord")
    info.set_splits(tfds.core.SplitDict([tfds.core.SplitInfo("train", [len(examples)], 1)]))
    info.write_to_directory(folder)


def test_someone_elses_set_with_real_pairs_and_text_labels(tmp_path, noise):
    signals = [noise(20), noise(32), noise(25)]
    features = {
        "signal": tfds.features.Tensor(shape=(2, None), dtype=np.float32),
        "modulation": tfds.features.Text(),
        "snr": np.int64,
    }
    examples = [
        {"signal": np.stack([iq.real, iq.imag]), "modulation": name, "snr": snr}
        for iq, name, snr in zip(signals, ["QPSK", "AM", "QPSK"], [-4, 0, 8], strict=True)
    ]
    save_tfrecord_set(tmp_path, features, examples)
    source = data.open_labelled(tmp_path)
    assert source.classes == ("AM", "QPSK")
    assert_array_equal([source.labels, source.snrs_db], [[1, 0, 1], [-4, 0, 8]])
    for position, iq in enumerate(signals):
        assert_array_equal(source.example(position), iq)


def test_a_set_without_iq_is_refused(tmp_path):
    save_tfrecord_set(tmp_path, {"height": np.int64, "label": np.int64}, [{"height": 1, "label": 0}])
    with pytest.raises(RadmodError, match="no iq feature among"):
        data.open_labelled(tmp_path)


def test_a_set_cannot_have_a_module_imported(tmp_path, monkeypatch):
    save_tfrecord_set(tmp_path, {"iq": np.int64, "label": np.int64}, [{"iq": 1, "label": 0}])
    (tmp_path / "shipped.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    features = tmp_path / "features.json"
    features.write_text(
        features.read_text().replace("tensorflow_datasets.core.features.tensor_feature", "shipped")
    )
    with pytest.raises(RadmodError, match=r"custom feature 'shipped\.Tensor'"):
        data.open_labelled(tmp_path)
    assert "shipped" not in sys.modules


def test_a_missing_extra_is_named(tmp_path, ramps, monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorflow_datasets", None)
    monkeypatch.delitem(sys.modules, "radmod_jax.data.tfds_sets")
    monkeypatch.delattr(data, "tfds_sets")
    with pytest.raises(RadmodError, match=r"pip install 'radmod\[tfds\]'"):
        data.write(ramps, tmp_path / "set", "tfds")
    assert not list(tmp_path.iterdir())
