"""Sweeps whose cells train as one program, as on an accelerator."""

import json
import os
import subprocess
import sys
from functools import partial

import jax
import numpy as np
import pytest

import radmod_jax as rm
from radmod_jax import data
from radmod_jax.experiments import stacking, workdir
from radmod_jax.experiments.stacking import Pending, Stacker
from radmod_jax.experiments.sweep import Sweep
from radmod_jax.training import memory
from radmod_jax.training.loop import OutOfMemory

SHORT = {
    "stages.contrastive.steps": 7,
    "stages.probe.steps": None,
    "stages.probe.epochs": 6,
    "stages.probe.patience": 2,
    "stages.probe.plateau_patience": 1,
}
CELLS = {
    "diverges": {"stages.contrastive.learning_rate": 1e37},
    "stops early": {"data.snr_db": -30, "seed": 1, "stages.probe.learning_rate": 0.2},
    "more data": {"data.train_per_class": 20, "stages.contrastive.learning_rate": 0.003},
}
STOPPED_AND_RESUMED = """
import json, pathlib, signal, sys
from radmod_jax.experiments import sweep
from radmod_jax.training.loop import Stopped
from radmod_jax.training.monitor import Monitor

run, record = sweep.Sweep(json.load(sys.stdin), pathlib.Path(sys.argv[1])), Monitor.record_validation
Monitor.record_validation = lambda *given: (record(*given), signal.raise_signal(signal.SIGTERM))
try:
    run()
except Stopped as stopped:
    print(stopped)
Monitor.record_validation = record
sweep.announce = lambda _: sys.exit()  # the stack has trained, and the first cell is about to be scored
run()
"""

assert_close = partial(jax.tree.map, partial(np.testing.assert_allclose, rtol=1e-3, atol=1e-4))


def test_a_stack_on_two_devices_stops_resumes_and_ends_each_cell_as_it_would_alone(
    tiny, tiny_config, tmp_path, capsys
):
    rows = [{"label": label, "config": tiny_config, "overrides": SHORT | own} for label, own in CELLS.items()]
    config = {"sweep": {"title": "Stacked", "rows": rows, "keep_models": True}}
    stacked = subprocess.run(
        [sys.executable, "-c", STOPPED_AND_RESUMED, tmp_path],
        input=json.dumps(config | {"loop": "accelerator"}),
        env=os.environ | {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": "2"},
        capture_output=True,
        text=True,
    )
    assert stacked.returncode == 0 and "of stage 'probe'" in stacked.stdout, stacked.stderr
    assert stacked.stderr.count("training 3 cells together") == 2 and "going on with" not in stacked.stderr

    (failure,) = Sweep(config, tmp_path)()[1]
    assert failure.startswith("diverges") and "stages.contrastive.learning_rate" in failure
    assert "probe" not in capsys.readouterr().err, "the stack left some training undone"
    for label in ("stops early", "more data"):
        alone = tiny(SHORT | CELLS[label]).trained(tmp_path / label, tuple)
        cell = tmp_path / "cells" / label.replace(" ", "_") / "seed0"
        metrics = json.loads((cell / "metrics.json").read_text())
        assert metrics["curves"]["probe"]["stopped_early"] == (label == "stops early")
        assert_close(metrics["curves"], alone.curves)
        assert_close(rm.load(cell).calibrated(1 / metrics["temperature"]).variables, alone.variables)


@pytest.fixture
def stacks(tiny, tmp_path, monkeypatch):
    """The cells and the width of each stack that is tried, where four runs fit."""

    def tried(cells, error=None):
        found = []

        def train(trainees, checkpoint_seconds, accelerated, width):
            found.append(([int(path.name) for path in trainees], width))
            if error and width > 2:
                raise error

        monkeypatch.setattr(stacking, "train", train)
        monkeypatch.setattr(memory, "most_runs", lambda *_: 4)
        monkeypatch.setattr(stacking.TrainingRun, "trainee", lambda run, path, *_: path)
        pending = {
            tmp_path / str(number): Pending("", partial(tiny, {"loop": "accelerator"} | overrides))
            for number, overrides in enumerate(cells)
        }
        assert sorted(Stacker(pending)) == sorted(pending)
        return found

    return tried


def test_cells_that_share_a_program_form_the_fewest_equal_stacks(stacks):
    others = [{"stages.probe.batch_size": 8}, {"loop": "auto"}, {"init": "still to come"}]
    assert stacks([{"seed": 0}, *others, *({"seed": seed} for seed in range(1, 6))]) == [
        ([0, 4, 5], 3),
        ([6, 7, 8], 3),
    ]


def test_cells_on_other_stored_data_share_a_program(stacks, tiny, tmp_path):
    for seed in range(2):
        data.write(tiny({"seed": seed}).splits.train, tmp_path / f"{seed}.npz")
    stored = [{"path": str(tmp_path / f"{seed}.npz"), "add_noise": True, "snr_db": seed} for seed in range(2)]
    assert stacks([{"data": each, "seed": seed} for seed, each in enumerate(stored)]) == [([0, 1], 2)]


def test_a_cell_that_another_worker_holds_is_left_out(stacks, tmp_path):
    with workdir.locked(tmp_path / "1"):
        assert stacks([{"seed": seed} for seed in range(3)]) == [([0, 2], 3)]


@pytest.mark.parametrize(
    ("error", "retries"),
    [(OutOfMemory(), [([0, 1], 2), ([2, 3], 2)]), (NotImplementedError("no batching rule"), [])],
)
def test_a_stack_that_fails_is_halved_or_given_up(stacks, error, retries):
    assert stacks([{"seed": seed} for seed in range(4)], error) == [([0, 1, 2, 3], 4), *retries]
