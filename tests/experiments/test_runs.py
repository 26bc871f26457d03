import itertools
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import radmod_jax as rm
from radmod_jax import data
from radmod_jax.experiments import config_file
from radmod_jax.experiments.idle_overrides import idle_overrides
from radmod_jax.experiments.kinds import run_of

EXAMPLES = Path(__file__).parents[2] / "examples"


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_run_learns_and_leaves_its_outputs(tiny, tiny_run):
    metrics = json.loads((tiny_run / "metrics.json").read_text())
    (batch,) = data.batches(tiny().splits.test)
    predicted = rm.load(tiny_run).predict(batch.iq, batch.length).probabilities.argmax(-1)
    assert metrics["accuracy"] == (predicted == batch.label).mean() > 0.7
    assert np.trace(metrics["confusion"]) == (predicted == batch.label).sum()
    assert list(metrics["by_snr"]) == ["20"] and list(metrics["by_class"]) == ["LFM", "BPSK", "P4"]
    assert list(metrics["other_snrs"]) == ["10", "15", "25", "30"]
    recorded = json.loads((tiny_run / "config.json").read_text())
    assert recorded["config"]["transform"]["sigma"] == 1.0 and "jax" in recorded["versions"]
    page = (tiny_run / "report.html").read_text()
    assert [source[:14] for source in re.findall(r'(?:src|href)="([^"]*)', page)] == ["data:image/png"] * 5
    assert any(tiny_run.glob("logs/probe/events.out.tfevents*"))


def test_the_same_command_changes_nothing_and_another_config_is_refused(cli, tiny_config, tiny_run):
    before = snapshot(tiny_run)
    command = ("train", "--config", tiny_config, "--workdir", tiny_run)
    assert "Test accuracy" in cli(*command, "--config.data.snr_db=20").out
    free = ("--config.loop=plain", "--config.stages.probe.validate_steps=5")
    assert "Test accuracy" in cli(*command, *free).out
    assert "patience was None" in cli(*command, "--config.stages.probe.patience=5").complaint
    assert "data.snr_db was 20.0, now -5.0" in cli(*command, "--config.data.snr_db", "-5").complaint
    assert snapshot(tiny_run) == before


def test_a_folder_with_someone_elses_model_is_refused(tiny, tiny_run, tmp_path):
    shutil.copytree(tiny_run / "model", tmp_path / "model")
    with pytest.raises(rm.RadmodError, match=r"no config\.json"):
        tiny()(tmp_path)


@pytest.mark.parametrize(
    ("flag", "cause"),
    [
        ("--config.data.snr=3", "did you mean 'snr_db'"),
        ("--config.data.snr_db=loud", "data.snr_db = 'loud'"),
        ("--config.data.signals.carrier=(0.3,0.9)", "carrier"),
        ("--config.data.signals.classes=('LFM','QPSK')", "unknown radar class 'QPSK'"),
        ("--config.data=3", "must have fields"),
        ("--config.encoder.name=resnet_18", "did you mean 'resnet18'"),
        ("--config.encoder.name=alexnet", "raise transform.size"),
        ("--config.stages.prob.epochs=3", "did you mean 'probe'"),
        ("--config.stages.probe.learning_rate=-1", "must be positive"),
        ("--config.stages.probe.optimizer.beta=1", "stages.probe: unknown argument of adamw 'beta'"),
        ("--config.stages.probe.objective.class_weights={'lfm':2}", "did you mean 'LFM'"),
        ("--config.stages.probe.patience=0", "must be positive"),
        ("--config.stages.probe.unlabelled_per_class=3", "needs a label"),
        ("--config.stages.contrastive.objective.name=simclr", "needs augmentations"),
        ("--config.transform.band=(-0.5,0)", "reaches outside -0.5 to 0"),
        ("--config.init=imagenet", "--config.init=scratch"),
        ("--config.init=nowhere", "nowhere: no model.json"),
        ("--epochs=3", "unknown argument"),
        ("--host-id=0", "go together"),
    ],
)
def test_a_bad_config_is_refused_and_leaves_the_folder_free(cli, tiny_config, tmp_path, flag, cause):
    assert cause in cli("train", "--config", tiny_config, "--workdir", tmp_path, flag).complaint
    assert {path.name for path in tmp_path.iterdir()} <= {".lock"}


def test_a_field_of_another_schedule_gets_a_warning():
    config = {"stages": {"a": {"schedule": "step"}, "b": {}}}
    overrides = [f"stages.{stage}.{field}" for stage in "ab" for field in ("warmup", "decay_epochs")]
    idle = [warning.split()[0] for warning in idle_overrides(config, overrides)]
    assert idle == ["stages.a.warmup", "stages.b.decay_epochs"]


def test_a_field_that_nothing_acts_on_gets_a_warning():
    config = {"stages": {"a": {"patience": 3}, "b": {"plateau_patience": 1}}}
    overrides = [f"stages.{stage}.{field}" for stage in "ab" for field in ("monitor", "plateau_factor")]
    assert [warning.split()[0] for warning in idle_overrides(config, overrides)] == [
        "stages.a.plateau_factor"
    ]


def test_divergence_stops_the_run_and_is_never_saved(tiny, tmp_path):
    with pytest.raises(rm.RadmodError, match=r"not finite at step \d+ of stage 'contrastive'.*learning_rate"):
        tiny({"stages.contrastive.learning_rate": 1e37})(tmp_path)
    assert not any((tmp_path / "checkpoints").iterdir())


def test_fine_tuning_on_stored_signals_keeps_the_models_classes(tiny, tiny_run, tmp_path):
    data.write(tiny({"data.signals.classes": ("P4", "LFM"), "seed": 1}).splits.train, tmp_path / "set.npz")
    stored = {"path": str(tmp_path / "set.npz"), "add_noise": True, "snr_db": (10, 20), "snr_step": 10}
    overrides = {"init": str(tiny_run), "data": stored | {"fractions": (0.5, 0.25, 0.25)}}
    stage = {"method": ("tune",), "stages": {"tune": {"steps": 2, "batch_size": 8, "learning_rate": 1e-5}}}
    metrics = tiny(overrides | stage)(tmp_path / "tuned")
    assert metrics["classes"] == ["LFM", "BPSK", "P4"] and list(metrics["by_class"]) == ["LFM", "P4"]
    assert list(metrics["by_snr"]) == ["10", "20"] and metrics["before_training"]["accuracy"] > 0.6
    before, after = (
        rm.load(run).variables["params"]["encoder"]["dense"]["kernel"]
        for run in (tiny_run, tmp_path / "tuned")
    )
    assert 0 < np.abs(after - before).max() < 1e-4


def test_silent_stored_signals_are_refused_before_training(tiny, tmp_path):
    for label, index in itertools.product("ab", range(10)):
        (tmp_path / "set" / label).mkdir(parents=True, exist_ok=True)
        np.save(tmp_path / f"set/{label}/{index}.npy", np.zeros(118 + index, np.complex64))
    with pytest.raises(rm.RadmodError, match=r"\d\.npy.* is all zeros"):
        tiny({"data": {"path": str(tmp_path / "set")}})(tmp_path / "run")
    assert not (tmp_path / "run/config.json").exists()


def test_splits_share_no_signal(tiny):
    firsts = [batch.iq[:, 0] for split in tiny().splits for batch in data.batches(split)]
    assert len(np.unique(np.concatenate(firsts))) == 48 + 24 + 24


def test_a_config_brings_its_own_parts(cli, tmp_path):
    config = config_file.read(str(EXAMPLES / "own_parts.py"))
    assert run_of(config)(tmp_path)["accuracy"] > 0.9
    with pytest.raises(rm.RadmodError, match="unknown transform"):
        rm.load(tmp_path)
    assert rm.load(tmp_path, parts=config["parts"]).predict(np.exp(0.9j * np.arange(64))).labels == ["tone"]

    np.save(tone := tmp_path / "tone.npy", np.exp(0.9j * np.arange(64)))
    commands = {
        "tone": ("classify", tone, "--model", tmp_path),
        "Accuracy 100": ("evaluate", "hops", "--snr-db=30", "--per-class=50", "--model", tmp_path),
        "Export in": ("export", tmp_path, "--format=stablehlo", "--out", tmp_path / "exported"),
    }
    for printed, command in commands.items():
        assert "'sorted_spectrum' is not built in; name the config" in cli(*command).complaint
        outcome = cli(*command, "--config", EXAMPLES / "own_parts.py")
        assert printed in outcome.out and "has changed" not in outcome.err
    edited = tmp_path / "edited.py"
    edited.write_text((EXAMPLES / "own_parts.py").read_text().replace("nn.relu", "nn.gelu"))
    assert "'perceptron' has changed" in cli(*commands["tone"], "--config", edited).err
