"""Validation during a run, and what it decides."""

import shutil
import signal
from functools import partial
from pathlib import Path

import jax
import numpy as np
import pytest
from scipy.special import log_softmax
from tensorboardX.proto.event_pb2 import Event

from radmod_jax.data import batches
from radmod_jax.inference import Classifier
from radmod_jax.training.loop import Stopped
from radmod_jax.training.monitor import Monitor
from radmod_jax.training.stage import Stage
from radmod_jax.training.validation import Point, judge

# On noise the head can only learn its training signals by heart, so its validation soon gets worse.
OVERFITTING = {
    "data.snr_db": -30,
    "stages.contrastive.steps": 6,
    "stages.contrastive.validate_epochs": 1,
    "stages.probe.steps": 300,
    "stages.probe.schedule": "constant",
    "stages.probe.patience": 3,
    "stages.probe.plateau_patience": 1,
}


def trained(run, workdir):
    return run.trained(workdir, claim=lambda: None)


def logged(folder, tag):
    """A scalar of TensorBoard's by step. A record is its length, a checksum, an event and a checksum."""
    (path,), values = folder.iterdir(), {}
    records = path.read_bytes()
    while records:
        length = int.from_bytes(records[:8], "little")
        event, records = Event.FromString(records[12 : 12 + length]), records[16 + length :]
        values.update((event.step, each.simple_value) for each in event.summary.value if each.tag == tag)
    return values


@pytest.fixture(scope="module")
def overfitted(tiny, tmp_path_factory):
    workdir = tmp_path_factory.mktemp("overfitted")
    return trained(tiny(OVERFITTING), workdir), workdir


@pytest.mark.parametrize(
    ("fields", "values", "expected"),
    [
        ({"patience": 2}, [3, 2, 2, 1, 1], (4, 1, False)),
        ({"patience": 2}, [3, 2, 2, np.nan], (2, 1, True)),
        ({"patience": 2, "min_delta": 0.5}, [3, 2.8, 2.6], (1, 1, True)),
        ({"monitor": "accuracy"}, [0.1, 0.3, 0.2], (2, 1, False)),
        ({"plateau_patience": 2}, [3, 4, 4, 4, 2, 4, 4, 4, 4], (5, 1 / 8, False)),
        ({}, [np.nan, np.nan], (1, 1, False)),
    ],
)
def test_the_curve_decides_the_best_step_the_rate_and_the_stop(fields, values, expected):
    curve = [Point(step, value, value) for step, value in enumerate(values, 1)]
    assert judge(Stage(**fields), curve) == expected


def test_a_stage_that_only_watches_validates_seldom_and_one_that_acts_every_epoch():
    assert Stage(steps=150).validation_interval(600, 600) == 0
    assert Stage(epochs=100).validation_interval(600, 600) == 200
    assert Stage(epochs=100).validation_interval(64_000, 64_000) == 10_000
    assert Stage(epochs=100, keep_best=True).validation_interval(600, 600) == 10
    assert Stage(steps=150, patience=1).validation_interval(None, 600) == 200


def test_an_overfitting_stage_stops_early_and_hands_on_its_best_weights(tiny, overfitted):
    (variables, losses, curves, _), run = overfitted[0], tiny(OVERFITTING)
    curve, best = curves["probe"], np.argmin(curves["probe"]["loss"])
    assert curve["stopped_early"] and curve["step"] == list(range(3, 3 * (best + 4) + 1, 3))
    assert curve["kept_step"] == curve["step"][best] and len(losses["probe"]) == curve["step"][-1] < 300
    assert curves["contrastive"]["step"] == [3, 6] and curves["contrastive"]["accuracy"] == [None, None]

    (batch,) = batches(run.splits.validation)  # a batch and a half
    logits = Classifier(run.architecture, variables).outputs(batch.iq, batch.length)[1].astype(np.float64)
    loss = -log_softmax(logits, -1)[np.arange(24), batch.label].mean()
    assert curve["loss"][best] == pytest.approx(loss, rel=1e-4)
    assert curve["accuracy"][best] == (logits.argmax(-1) == batch.label).mean()


def test_tensorboard_has_the_curve_and_a_rate_that_halves_on_the_plateau(overfitted):
    curve, logs = overfitted[0].curves["probe"], overfitted[1] / "logs/probe"
    for name in ("loss", "accuracy"):
        expected = dict(zip(curve["step"], curve[name], strict=True))
        assert logged(logs, f"validation/{name}") == pytest.approx(expected)
    rates = np.array(list(logged(logs, "learning_rate").values()))
    np.testing.assert_allclose(rates[-4:] / rates[-4], [1, 1 / 2, 1 / 4, 1 / 8], rtol=1e-6)


def test_the_plateau_slows_the_steps_themselves(tiny, overfitted, tmp_path):
    steady = trained(tiny(OVERFITTING | {"stages.probe.plateau_patience": None}), tmp_path).curves["probe"]
    slowed = overfitted[0].curves["probe"]["loss"]
    first = np.flatnonzero(slowed > np.minimum.accumulate(slowed))[0]
    assert (
        steady["loss"][: first + 1] == slowed[: first + 1] and steady["loss"][first + 1] != slowed[first + 1]
    )


def test_watching_changes_no_weight(tiny, tiny_run, tmp_path, capsys):
    watched = trained(
        tiny({"stages.contrastive.validate_steps": 7, "stages.probe.validate_steps": 7}), tmp_path
    )
    assert "probe 28/30: loss" in capsys.readouterr().err and watched.curves["probe"]["kept_step"] == 30
    unwatched = trained(tiny(), shutil.copytree(tiny_run, tmp_path / "unwatched"))
    assert not unwatched.curves
    jax.tree.map(np.testing.assert_array_equal, watched[:2], unwatched[:2])


def test_a_run_stopped_past_its_best_resumes_to_the_same_end(tiny, overfitted, tmp_path, monkeypatch):
    record, expected = Monitor.record_validation, overfitted[0]

    def stopping(monitor, *results):
        record(monitor, *results)
        if monitor.trainer.name == "probe" and monitor.done == expected.curves["probe"]["step"][-3]:
            signal.raise_signal(signal.SIGTERM)

    monkeypatch.setattr(Monitor, "record_validation", stopping)
    with pytest.raises(Stopped, match="of stage 'probe'"):
        trained(tiny(OVERFITTING), tmp_path)
    for _ in range(2):  # the second time, it must see that the stage is over
        jax.tree.map(np.testing.assert_array_equal, trained(tiny(OVERFITTING), tmp_path)[:3], expected[:3])


def test_a_stored_checkpoint_of_format_2_keeps_its_curve_and_best_weights(tiny, overfitted, tmp_path):
    """It stopped after its best step, and is never regenerated."""
    stored = Path(__file__).parents[1] / "stored/v2_checkpoint"
    resumed = trained(tiny(OVERFITTING), shutil.copytree(stored, tmp_path / "run"))
    assert not (tmp_path / "run/logs/contrastive").exists()
    jax.tree.map(partial(np.testing.assert_allclose, atol=1e-3), resumed[:3], overfitted[0][:3])
