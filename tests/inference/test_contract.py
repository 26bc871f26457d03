"""The same data and settings give the same model, and the same accuracy, through every interface."""

import re
from dataclasses import FrozenInstanceError
from pathlib import Path

import numpy as np
import pytest
from scipy.special import softmax

import radmod_jax as rm
from benchmarks.scenes import add, fsk, noise, psk
from radmod_jax import data
from radmod_jax.data import open_labelled
from radmod_jax.experiments.kinds import run_of
from radmod_jax.inference.scoring import score

KINDS = {"phases": psk, "tones": fsk}


def write_captures(folder, kept=slice(None)):
    """A folder for each class, of captures that hold three bursts each, or the part that is `kept`."""
    rng = np.random.default_rng(0)
    for name, make in KINDS.items():
        (folder / name).mkdir(parents=True)
        for number in range(8):
            iq, frequency = noise(rng, 24_000), rng.uniform(0.1, 0.3)
            for start in (1000, 8000 + 150 * number, 20_000):
                add(iq, make(rng, 100, 0.05), start, frequency, 15)
            iq[kept].tofile(folder / name / f"{number}.cf32")
    return folder


def listed(path, files, labels):
    path.write_text(
        "file,label\n" + "".join(f"{f},{label}\n" for f, label in zip(files, labels, strict=True))
    )
    return path


@pytest.mark.parametrize(
    ("settings", "flags", "intake"),
    [
        pytest.param({"cut_out": True}, ["--cut-out"], "cut-outs", marks=pytest.mark.slow),
        ({"window": 128}, ["--window", 128], "frames"),
    ],
)
def test_every_interface_agrees(cli, tmp_path, monkeypatch, settings, flags, intake):
    monkeypatch.setattr("radmod_jax.experiments.run.write_report", lambda *_: None)
    folder = write_captures(tmp_path / "data", slice(1100, 1520) if "window" in settings else slice(None))
    section = {"path": str(folder), "fractions": (0.5, 0.125, 0.375), **settings}
    run = run_of({"data": section, "fit": {"base": None}})
    metrics = run(tmp_path / "run")
    files = sorted(folder.glob("*/*"))
    train, test = ([files[group] for group in np.unique(each.groups)] for each in run.splits[::2])
    train = listed(tmp_path / "train.csv", train, [file.parent.name for file in train])

    fitted = cli("fit", train, "--out", tmp_path / "model", "--base", "none", *flags)
    assert "from 8 signals, cut into 24 examples" in fitted.out
    for model in ("model", "run"):
        assert "learned from all 8" in cli("evaluate", train, "--model", tmp_path / model).complaint
    models = [rm.load(tmp_path / "run"), rm.load(tmp_path / "model"), rm.fit(train, base=None, **settings)]
    for model in models:
        assert model.intake == intake and model.architecture == models[0].architecture
        assert model.notes["cross_validation"] == models[0].notes["cross_validation"]

    truths = [file.parent.name for file in test]
    held_out = listed(tmp_path / "test.csv", test, truths)
    evaluate = ("evaluate", held_out, "--model", tmp_path / "model", "--json")
    (same,) = cli(*evaluate, *flags * ("window" in settings)).objects
    assert (same["accuracy"], same["count"]) == (metrics["accuracy"], metrics["count"])
    assert same["calibration_error"] == pytest.approx(metrics["calibration_error"], abs=1e-4)

    (by_file,) = cli(*evaluate).objects
    rows = cli("classify", *test, "--model", tmp_path / "model", "--json").objects
    for answer in by_file["answers"]:
        own = [(row["label"], row["confidence"]) for row in rows if row["file"] == answer["file"]]
        assert (answer["label"], pytest.approx(answer["confidence"], abs=1e-4)) in own
    if intake == "cut-outs":  # it learned the bursts that it is given, not their files
        assert sum(models[0].notes["examples"].values()) == 3 * 8
        assert [row["label"] for row in rows] == np.repeat(truths, 3).tolist() and metrics["accuracy"] == 1


def test_a_trained_network_gets_the_same_kind_of_contract(tiny, tmp_path):
    section = {"path": str(write_captures(tmp_path / "data")), "fractions": (0.5, 0.25, 0.25)}
    for settings, intake in [({"window": 128}, "frames"), ({"window": 128, "cut_out": True}, "cut-outs")]:
        contract = tiny({"data": section | settings}).architecture.input
        assert (contract.intake, contract.window) == (intake, 128)


def test_evaluate_finds_the_pulse_in_a_file_as_classify_does(tiny_run, tiny, tmp_path):
    classifier = rm.load(tiny_run)
    data.write(tiny().splits.train, tmp_path / "a.npz")
    stored = tiny({"data": {"path": str(tmp_path / "a.npz")}})
    assert stored.architecture.input.intake == classifier.intake == "pulses"
    pulse = np.exp(2j * np.pi * (0.15 * np.arange(120) + 3e-4 * np.arange(120) ** 2))
    (tmp_path / "data" / "LFM").mkdir(parents=True)
    np.save(tmp_path / "data" / "LFM" / "a.npy", np.pad(pulse, 500))
    (answer,) = score(classifier, open_labelled(tmp_path / "data")).listed()
    assert answer["confidence"] == pytest.approx(classifier.predict(pulse).confidence[0], abs=1e-4)


def test_a_classifier_never_changes(tiny_run):
    classifier, tone = rm.load(tiny_run), np.exp(1j * np.arange(128))
    logits = classifier.outputs(tone)[1]
    cooler = classifier.calibrated(3.0)
    np.testing.assert_allclose(cooler.predict(tone).probabilities, softmax(logits / 3, 1), atol=1e-5)
    np.testing.assert_array_equal(classifier.outputs(tone)[1], logits)
    with pytest.raises(FrozenInstanceError):
        classifier.small_job = True


def test_only_the_contract_asks_what_a_model_takes():
    package = Path(rm.__file__).parent
    asking = re.compile(r"(classifier|contract|model|input)\.intake (==|!=|in|not)|\.scans\b|\.any_length")
    askers = {
        path.relative_to(package).parts[0]
        for path in package.rglob("*.py")
        if asking.search(path.read_text())
    }
    assert askers == {"inference"}
