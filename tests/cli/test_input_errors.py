"""An input error gets a refusal or a warning, and never a quiet wrong answer or a lost file."""

import json
import shutil
from collections import Counter
from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest

import radmod_jax as rm
from radmod_jax.cli.options import hertz
from radmod_jax.data import open_labelled
from radmod_jax.data.captures import marks_signals
from radmod_jax.detection.boxes import Box
from radmod_jax.detection.detection import Detection
from radmod_jax.experiments.idle_overrides import idle_overrides
from radmod_jax.inference.scanning import Search
from radmod_jax.io.adapters import from_array
from radmod_jax.report.recording_report import _Section

GUESS = {"core:label": "QPSK", "radmod:label": "QPSK", "core:generator": "radmod classify"}


def tone(length):
    return np.exp(0.4j * np.pi * np.arange(length)).astype(np.complex64)


def write_sigmf(stem, *annotations):
    tone(1000).tofile(stem.with_suffix(".sigmf-data"))
    metadata = {
        "global": {"core:datatype": "cf32_le", "core:version": "1.2.0", "core:sample_rate": 1e6},
        "captures": [{"core:sample_start": 0}],
        "annotations": [{"core:sample_start": 0, "core:sample_count": 1000} | each for each in annotations],
    }
    stem.with_suffix(".sigmf-meta").write_text(json.dumps(metadata))


def write_classes(folder, length, files=2):
    for name in ("LFM", "P4"):
        (folder / name).mkdir(parents=True)
        for number in range(files):
            (tone(length) * (number + 1) * len(name) ** 0.5).tofile(folder / name / f"{number}.cf32")
    return folder


def test_a_report_never_replaces_data(cli, tmp_path):
    manifest = tmp_path / "manifest.csv"
    manifest.write_text("file,label\n")
    assert "ends in .html" in cli("evaluate", manifest, "--report", manifest).complaint
    assert manifest.read_text() == "file,label\n"


def test_guesses_in_one_file_do_not_dilute_labels_in_another(tmp_path, capsys):
    write_sigmf(tmp_path / "guessed", GUESS)
    assert open_labelled(tmp_path).classes == ("QPSK",)
    assert "every label is a guess" in capsys.readouterr().err
    write_sigmf(tmp_path / "mine", {"core:label": "door"})
    assert open_labelled(tmp_path).classes == ("door",)
    assert "your 1 labels" in capsys.readouterr().err


@pytest.mark.parametrize(("edge", "marks"), [(50e3, True), (500e3, False)])
def test_a_label_on_part_of_the_band_marks_a_signal(tmp_path, edge, marks):
    write_sigmf(
        tmp_path / "a", {"core:label": "a", "core:freq_lower_edge": -edge, "core:freq_upper_edge": edge}
    )
    assert marks_signals(open_labelled(tmp_path)) == marks


def test_a_folder_that_a_built_in_name_hides_is_pointed_out(cli, tiny_run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(tiny_run / "model", "radar")
    outcome = cli("evaluate", "radar", "--model", "radar", "--window", 5)
    assert "bundled model radar" in outcome.err and "using the signal set radar" in outcome.err
    assert "takes no --window" in outcome.err
    assert "bundled" not in cli("evaluate", "missing", "--model", "./radar").complaint


def test_evaluate_takes_a_few_of_each_class_and_names_a_bad_file(cli, tiny_run, tmp_path):
    folder = write_classes(tmp_path / "data", 128)
    assert "on 2 signals" in cli("evaluate", folder, "--model", tiny_run, "--per-class", 1).out
    tone(20).tofile(folder / "P4" / "short.cf32")
    assert "short.cf32, samples 0 to 20" in cli("evaluate", folder, "--model", tiny_run).complaint
    assert "short.cf32, samples 0 to 20" in cli("fit", folder, "--out", tmp_path / "model").complaint
    tone(2**20 + 1).tofile(folder / "P4" / "long.cf32")
    complaint = cli("fit", folder, "--out", tmp_path / "model").complaint
    assert "long.cf32" in complaint and "--cut-out" in complaint


def test_a_run_of_fit_keeps_each_recording_in_one_fold(cli, tmp_path, monkeypatch):
    fit = Mock(side_effect=rm.RadmodError("far enough"))
    monkeypatch.setattr("radmod_jax.classifiers.few_shot.fitting._learn", fit)
    folder = write_classes(tmp_path / "data", 300, files=10)
    data = {"path": folder, "window": 128, "add_noise": True, "snr_db": (0, 2)}
    overrides = [f"--config.data.{name}={value}" for name, value in data.items()]
    assert (
        "far enough"
        in cli("train", "--config=few_labels", "--workdir", tmp_path / "run", *overrides).complaint
    )
    assert set(Counter(fit.call_args.args[0].recordings).values()) == {4}  # two windows at two SNRs


def test_a_search_that_can_find_nothing_is_refused(tiny_run):
    recording = replace(from_array(tone(1000)), sample_rate=1.6e6, centre_frequency=868.95e6)
    with pytest.raises(rm.RadmodError, match="megahertz"):
        Search(band=(868.8, 869.1)).band_in(recording)
    tiny = rm.load(tiny_run)
    classifier = rm.Classifier(replace(tiny.architecture, classes=("BPSK", "P4", "unknown")), tiny.variables)
    for classes, cause in [("unknown", "besides 'unknown'"), ("bpsk", "did you mean 'BPSK'")]:
        with pytest.raises(rm.RadmodError, match=cause):
            rm.scan(recording, classifier, classes=classes)


def test_frequencies_take_the_prefixes_of_sdr_tools(cli, tmp_path):
    assert [hertz(text) for text in ("868.95M", "-250k", "2.4e6")] == [868.95e6, -250e3, 2.4e6]
    tone(100).tofile(tmp_path / "a.cf32")
    plot = ("plot", tmp_path / "a.cf32", "--out", tmp_path / "a.png", "--sample-rate")
    assert "2e+06 must ascend within -500000" in cli(*plot, "1M", "--band", "-1k", "2M").complaint
    assert "such as 2400000" in cli(*plot, "fast").err


@pytest.mark.parametrize(
    ("flag", "cause"),
    [
        ("--config.encoder=resnet18", "encoder.name=resnet18"),
        ("--config.data.signals.classes=LFM,P4", "tuple in quotes"),
        ("--config.parts=3", "parts must hold"),
    ],
)
def test_a_misshapen_override_shows_the_right_form(cli, tiny_config, tmp_path, flag, cause):
    assert cause in cli("train", "--config", tiny_config, "--workdir", tmp_path, flag).complaint


def test_a_config_that_returns_nothing_and_a_workdir_that_is_a_file(cli, tiny_config, tmp_path):
    config = tmp_path / "empty.py"
    config.write_text("def get_config():\n    pass\n")
    assert "must return" in cli("train", "--config", config).complaint
    outcome = cli("train", "--config", tiny_config, "--workdir", config, "--config.stages.probe.epochs=3")
    assert "stages.probe.epochs has no effect" in outcome.err and "empty.py: file exists" in outcome.err


@pytest.mark.parametrize(
    ("data", "override", "idle"),
    [
        ({"path": "a"}, "data.snr_db", True),
        ({"path": "a", "add_noise": True}, "data.snr_db", False),
        ({"path": "a"}, "data.train_per_class", True),
        ({"path": "a"}, "data.keep_classes", False),
        ({}, "data.keep_classes", True),
        ({}, "data.snr_db", False),
        ({}, "stages.probe.epochs", False),
    ],
)
def test_overrides_without_effect_are_found(data, override, idle):
    assert len(list(idle_overrides({"data": data}, [override]))) == idle


def test_the_overview_keeps_its_band_and_its_labels_apart():
    boxes = [Box(start, start + 50, -0.7, 0.1, 1.0) for start in (100, 160, 5000)]
    section = _Section("a", from_array(tone(8000)), [Detection(box, "4FSK", 1.0) for box in boxes], 0)
    (axes,) = section.overview().axes
    assert axes.get_ylim() == (-0.5, 0.5) and len(axes.patches) == 3
    assert [text.get_text() for text in axes.texts] == ["1 4FSK", "3 4FSK"]
