"""A figure comes from signals that the model never saw, and from the inputs as they are now."""

import json
import shutil
import sys
from dataclasses import replace
from types import ModuleType

import numpy as np
import pytest

import radmod_jax as rm
from radmod_jax import data
from radmod_jax.data.seen import seen_in
from radmod_jax.experiments import config_file, workdir
from radmod_jax.experiments.datasets import seen_by
from radmod_jax.experiments.kinds import run_of
from radmod_jax.experiments.sweep import Sweep


@pytest.fixture
def folder(tmp_path):
    """Ten files of noise for each of the tiny run's classes."""
    rng = np.random.default_rng(0)
    for label in ("LFM", "BPSK", "P4"):
        (tmp_path / "data" / label).mkdir(parents=True)
        for number in range(10):
            rng.normal(size=256).astype(np.float32).tofile(tmp_path / "data" / label / f"{number}.cf32")
    return tmp_path / "data"


def held_out(run):
    return set(run.splits.test.entries.tolist())


def test_only_its_own_seed_changes_the_split_of_stored_data(tiny, folder):
    def split(**changes):
        return held_out(tiny({"data": {"path": str(folder)}} | changes))

    assert split() == split(seed=1) == split(**{"data.window": 50}) != split(**{"data.split_seed": 1})


def test_the_users_split_outlasts_cutting_out(tiny, folder, tmp_path):
    for split in ("train", "test"):
        (folder / split).mkdir()
    for file in list(folder.glob("*/*.cf32")):
        moved = folder / ("test" if file.stem < "3" else "train") / file.parent.name
        moved.mkdir(exist_ok=True)
        shutil.move(file, moved)
    run = tiny({"data": {"path": str(folder), "cut_out": True}})
    assert held_out(run) == set(run.stored.splits["test"].entries.tolist()) and run.splits.scored.size == 9


def test_a_run_of_format_1_keeps_its_split_and_its_model_knows_it(tiny, tiny_run, folder, tmp_path):
    files = [*sorted(folder.glob("*/*")), shutil.copy(folder / "P4/0.cf32", folder / "P4/copy.cf32")]
    rows = [f"{file},{file.parent.name},{'test' if file.stem == '9' else 'train'}\n" for file in files]
    (tmp_path / "list.csv").write_text("file,label,split\n" + "".join(rows))
    run = tiny({"data": {"path": str(tmp_path / "list.csv")}, "seed": 5})
    config = run.settings.as_json()
    config["data"]["cut_out"] = False
    del config["data"]["split_seed"]
    (tmp_path / "config.json").write_text(json.dumps({"format_version": 1, "config": config}))

    resumed = replace(run, settings=workdir.as_begun(tmp_path, run.settings))
    assert workdir.holds_run(tmp_path, resumed.settings, {}, run.inputs)
    sides = data.splitting.assign("abc", run.stored.labels, np.zeros(31), np.arange(31), (0.8, 0.1, 0.1), 5)
    assert held_out(resumed) == set(np.flatnonzero(sides == 2)) != held_out(run)
    old = replace(rm.load(tiny_run), notes={"config": config})
    assert seen_by(old, run.settings.data.path)["train"] == seen_in(train=resumed.splits.train)["train"]


def test_a_general_run_of_format_1_keeps_its_classes_and_its_network(tmp_path):
    run = run_of(config_file.read("general"))
    config = run.settings.as_json()
    del config["data"]["signals"]["class_count"], config["data"]["split_seed"]
    del config["transform"]["demodulates"], config["encoder"]["verdict_width"]
    (tmp_path / "config.json").write_text(json.dumps({"format_version": 1, "config": config}))
    resumed = replace(run, settings=workdir.as_begun(tmp_path, run.settings))
    assert workdir.holds_run(tmp_path, resumed.settings, {}, run.inputs)
    assert resumed.architecture.classes[-3:] == ("FM", "noise", "unknown")
    assert not resumed.network.encoder.verdict_width and len(run.architecture.classes) == 40


def test_evaluate_and_fine_tuning_leave_out_what_a_model_learned_from(cli, tiny, tiny_run, folder, tmp_path):
    first = tiny({"data": {"path": str(folder)}})
    seen = seen_in(train=first.splits.train, validation=first.splits.validation)
    replace(rm.load(tiny_run), notes={"seen": seen}).save(tmp_path / "model")
    moved = folder.rename(tmp_path / "moved")
    (moved / "P4/0.cf32").rename(moved / "P4/renamed.cf32")

    evaluate = ("evaluate", moved, "--model", tmp_path / "model", "--json")
    default = cli(*evaluate)
    assert default.objects[0]["count"] == 3 and "left out 27 of 30" in default.err
    counts = [cli(*evaluate, "--split", split).objects[0]["count"] for split in ("test", "train", "all")]
    assert counts == [3, 24, 30]
    tuned = tiny(
        {"init": str(tmp_path / "model"), "data": {"path": str(moved), "fractions": (0.1, 0.3, 0.6)}}
    )
    fresh = {answer["file"] for answer in default.objects[0]["answers"]}
    assert {str(tuned.stored.origin(entry)[0].path) for entry in held_out(tuned)} <= fresh

    seen = seen_in(train=tiny({"data": {"path": str(moved)}}).splits.test)
    replace(rm.load(tiny_run), notes={"seen": seen}).save(tmp_path / "other")
    with pytest.raises(rm.RadmodError, match=r"set data\.split_seed"):
        held_out(tiny({"init": str(tmp_path / "other"), "data": {"path": str(moved)}}))


def test_a_run_knows_its_generated_signals_in_a_file(cli, tiny, tiny_run, tmp_path):
    data.write(replace(tiny().splits.train, per_class=24), tmp_path / "a.npz")
    outcome = cli("evaluate", tmp_path / "a.npz", "--model", tiny_run, "--json")
    assert outcome.objects[0]["count"] == 24 and "left out 48 of 72" in outcome.err


OWN = """
import flax.linen as nn
from tests_own_helper import scale
from radmod_jax.training.objectives import Objective
WEIGHT = 2
class Loss(Objective):
    @nn.compact
    def __call__(self, features, logits, labels):
        return WEIGHT * scale(logits.sum())
def get_config():
    from radmod_jax.experiments.config_file import get_config
    config = get_config("TINY")
    config["stages"]["probe"]["objective"] = {"name": "mine"}
    return config | {"parts": {"mine": Loss, "idle": lambda: 7}}
"""


@pytest.mark.parametrize(
    ("old", "new", "is_stale"),
    [
        ("logits.sum()", "logits.mean()", True),
        ("WEIGHT = 2", "WEIGHT = 3", True),
        ("x / 4", "x / 5", True),
        ("WEIGHT = 2", "# A comment\nWEIGHT = 2\ndef unused(): pass", False),
        ("lambda: 7", "lambda: 8", False),
    ],
)
def test_a_finished_run_is_refused_once_a_part_is_edited(
    tiny_config, tmp_path, monkeypatch, old, new, is_stale
):
    def run(edit):
        helper = ModuleType("tests_own_helper")
        exec(edit("def scale(x): return x / 4"), vars(helper))
        monkeypatch.setitem(sys.modules, helper.__name__, helper)
        (tmp_path / "own.py").write_text(edit(OWN).replace("TINY", tiny_config))
        return run_of(config_file.read(str(tmp_path / "own.py")))

    first = run(str)
    workdir.claim(tmp_path, first.settings, first.inputs())
    (tmp_path / "metrics.json").write_text('{"accuracy": 1}')
    again = run(lambda text: text.replace(old, new))
    if is_stale:
        with pytest.raises(rm.RadmodError, match="your part 'mine' has changed"):
            again(tmp_path)
    else:
        assert again.metrics(tmp_path) == {"accuracy": 1}


def test_a_fine_tuned_run_is_refused_once_its_starting_model_changes(tiny, tiny_run, tmp_path):
    model, settings = rm.load(tiny_run), {"init": str(tmp_path / "start")}
    model.save(tmp_path / "start")
    workdir.claim(tmp_path, tiny(settings).settings, tiny(settings).inputs())
    model.calibrated(2.0).save(tmp_path / "start")
    with pytest.raises(rm.RadmodError, match="the starting model has changed"):
        tiny(settings)(tmp_path)


@pytest.mark.parametrize("change", ["sample", "label"])
def test_a_finished_cell_is_refused_once_the_data_changes(tiny_config, folder, tmp_path, change):
    layout = {"title": "", "rows": [{"label": "a", "config": tiny_config}]}
    config, cell = {"sweep": layout, "data": {"path": str(folder)}}, tmp_path / "cells/a/seed0"

    def run():
        sweep = Sweep(config, tmp_path)
        return sweep.run_of(sweep.cells[0])

    cell.mkdir(parents=True)
    workdir.claim(cell, run().settings, run().inputs())
    (cell / "metrics.json").write_text('{"accuracy": 1}')
    (folder / "LFM/9.cf32").rename(folder / "LFM/9 again.cf32")
    assert run().metrics(cell)
    if change == "label":
        (folder / "LFM/9 again.cf32").rename(folder / "P4/0 again.cf32")
    else:
        np.memmap(folder / "P4/5.cf32", np.float32)[77] = 0
    with pytest.raises(rm.RadmodError, match="the data has changed"):
        Sweep(config, tmp_path)()
