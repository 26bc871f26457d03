import json
import shutil
import subprocess
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import safetensors

import radmod_jax as rm
from radmod_jax import export
from radmod_jax.atomic import is_intact
from radmod_jax.export import onnx_model, stablehlo
from radmod_jax.export.check import probe_signals
from radmod_jax.export.subject import Subject
from radmod_jax.export.to_onnx.operators import OPERATORS
from radmod_jax.inference.architecture import Architecture
from radmod_jax.models.base import Transform
from radmod_jax.models.network import variable_shapes

SMALL = {"name": "small_convnet", "channels": (4,), "strides": (2,), "width": 8}


def untrained(transform, encoder=SMALL, parts=None):
    architecture = Architecture.of(("a", 'b "é"', "c"), transform, encoder, 128, custom=parts)
    rng = np.random.default_rng(0)

    def draw(path, like):
        noise = rng.normal(size=like.shape) / np.sqrt(like.size / like.shape[-1])
        return (1 + noise**2 / 9 if path[-1].key in ("var", "scale") else noise).astype(np.float32)

    shapes = variable_shapes(architecture.build(parts or {}), 128)
    return rm.Classifier(architecture, jax.tree.map_with_path(draw, shapes), parts=parts or {})


def check_without_radmod(classifier, paths, folder):
    iq, lengths = (array[-14:] for array in probe_signals(Subject(classifier, 128), 30))
    expected = classifier.predict(iq, lengths).probabilities
    iq *= np.logspace(-25, 25, 14, dtype=np.float32)[:, None]
    iq[np.arange(128) >= lengths[:, None]] = np.nan
    iq[0], iq[1, 0], lengths[2], lengths[3], expected[:4] = 0, np.inf, 0, 129, np.nan
    np.savez(folder / "signals.npz", iq=iq, lengths=lengths)
    consumer = Path(__file__).with_name("consumer.py")
    subprocess.run([sys.executable, consumer, folder / "signals.npz", *paths], check=True)
    for path in paths:
        results = np.load(f"{path}.npz")
        assert tuple(results["classes"]) == classifier.classes
        for size in ("1", "7"):
            np.testing.assert_allclose(results[size], expected, atol=1e-4)


def test_a_run_gives_the_same_answers_without_radmod(cli, tiny_run, tmp_path):
    paths = [tmp_path / f"model.{format}" for format in ("stablehlo", "onnx")]
    for path in paths:
        assert cli("export", tiny_run, "--format", path.suffix[1:], "--out", path).code == 0
    classifier = rm.load(tiny_run)
    check_without_radmod(classifier, paths, tmp_path)

    exported = jax.export.deserialize(bytearray(paths[0].read_bytes()))
    assert exported.platforms == ("cpu", "cuda", "tpu")
    signals = probe_signals(Subject(classifier, 128), 150)  # several chunks, the last one short
    np.testing.assert_allclose(exported.call(*signals), classifier.predict(*signals).probabilities, atol=1e-4)

    assert cli("export", tiny_run, "--format", "onnx", "--out", paths[0]).code == 0  # over an export
    assert json.loads(onnx_model.description(paths[0].read_bytes()))["lengths"] == [96, 128]
    for path in paths:
        assert is_intact(path)
        path.write_bytes(path.read_bytes().replace(b"LFM", b"lfm"))
        assert "changed since" in cli("export", tiny_run, "--format", "onnx", "--out", path).complaint


@pytest.mark.parametrize(
    "name", ["framed_choi_williams", "rearrange", "convolution_mapping", "stft", "constellation"]
)
def test_each_transform(name, tmp_path):
    classifier = untrained({"name": name, "size": 16})
    export.write(classifier, "onnx", tmp_path / "model.onnx")
    check_without_radmod(classifier, [tmp_path / "model.onnx"], tmp_path)
    contents = stablehlo.serialise(Subject(classifier, 128))
    assert tuple(json.loads(stablehlo.description(contents))["classes"]) == classifier.classes


def test_a_backbone_has_torchvisions_names(tmp_path):
    classifier = untrained({"name": "constellation", "size": 32}, {"name": "resnet18"})
    export.write(classifier, "torch", tmp_path / "weights")
    with safetensors.safe_open(tmp_path / "weights", "np") as file:
        assert len(file.keys()) == 122  # as in torchvision's state dict
        assert json.loads(file.metadata()["radmod"])["inputs"] == {"images": "float32[batch, 3, 32, 32]"}
        head = classifier.variables["params"]["head"]["kernel"]
        np.testing.assert_array_equal(file.get_tensor("fc.weight"), head.T)


def test_an_unfinished_run_is_read_and_left_alone(cli, tiny_run, tmp_path):
    run, out = tmp_path / "run", tmp_path / "model.onnx"
    shutil.copytree(tiny_run, run, ignore=shutil.ignore_patterns("model", "metrics.json"))
    (run / "checkpoints/99.orbax-checkpoint-tmp").mkdir()  # as if being written
    before = {path: path.stat().st_mtime_ns for path in run.rglob("*")}
    outcome = cli("export", run, "--format", "onnx", "--out", out)
    assert outcome.code == 0 and "step 30 of stage 'probe'" in outcome.err
    assert {path: path.stat().st_mtime_ns for path in run.rglob("*")} == before
    subject = Subject(rm.load(tiny_run), 128)
    signals = probe_signals(subject, 30)
    np.testing.assert_array_equal(  # calibration changes no label
        onnx_model.runner(out.read_bytes(), subject)(*signals).argmax(-1),
        subject.classifier.predict(*signals).probabilities.argmax(-1),
    )


def test_refusals_lose_nothing(cli, tiny_run, tmp_path):
    notes, new = tmp_path / "notes.txt", tmp_path / "new"
    notes.write_text("mine")
    for flags, cause in [
        (["--format=onnx", "--out", notes], "not an export"),
        (["--format=onnx", "--out", tmp_path], "not an export"),
        (["--format=onxx", "--out", new], "did you mean 'onnx'"),
        (["--format=torch", "--out", new], "not one of torchvision's"),
        (["--format=onnx", "--out", new, "--samples=256"], "pads signals to: [128]"),
    ]:
        assert cause in cli("export", tiny_run, *flags).complaint
    assert list(tmp_path.iterdir()) == [notes] and notes.read_text() == "mine"


def test_an_operation_with_no_rule_is_named(tmp_path):
    class Gamma(Transform):
        def __call__(self, iq, lengths):
            return jax.lax.lgamma(1 + jnp.abs(iq)).reshape(len(iq), 8, 16, 1)

    with pytest.raises(rm.RadmodError, match="'lgamma'"):
        export.write(untrained({"name": "gamma"}, parts={"gamma": Gamma}), "onnx", tmp_path / "model")
    assert not any(tmp_path.iterdir())


def test_a_wrong_export_is_not_written(tiny_run, tmp_path, monkeypatch):
    monkeypatch.setitem(OPERATORS, "sqrt", OPERATORS["abs"])
    with pytest.raises(rm.RadmodError, match="not written"):
        export.write(rm.load(tiny_run), "onnx", tmp_path / "model")
    assert not any(tmp_path.iterdir())


@pytest.mark.slow
@pytest.mark.parametrize("name", ["radar", "sig1024"])
def test_a_bundled_model_exports_to_onnx(name, tmp_path):
    agreement = export.write(rm.load(name), "onnx", tmp_path / "model.onnx")
    assert agreement.same_label == agreement.signals == 64
