"""Every built-in config builds as it is, and trains when shrunk."""

import numpy as np
import pytest

import radmod_jax as rm
from radmod_jax.experiments import config_file
from radmod_jax.experiments.kinds import run_of
from radmod_jax.experiments.sweep import Sweep
from radmod_jax.models import BACKBONES
from radmod_jax.training import devices
from radmod_jax.training.objectives import CrossEntropy

NAMES = sorted(
    path.relative_to(config_file.CONFIGS).with_suffix("").as_posix()
    for path in config_file.CONFIGS.rglob("*.py")
)
SWEEPS = [name for name in NAMES if name.startswith("sweeps/")]
# Each takes seconds to compile. `tests/models/test_iq.py` traces them, and holds them to one stage.
LIKE_LSTM2 = [name for name in NAMES if name.startswith("iq/") and name != "iq/lstm2"]
TRAINED = [name for name in NAMES if name not in (*SWEEPS, *LIKE_LSTM2, "few_labels")]
BUNDLED = ("general", "radar", "sig1024")  # whose front ends take long to compile
KEY = np.zeros(2, np.uint32)


def shrunk(name):
    """The same data, transform and stages, with small images, batches and image networks."""
    config = config_file.read(name, ["--config.init=scratch"])
    overrides = {}
    if run_of(config).network.encoder.consumes == "image":
        overrides = {
            "transform.size": 8,
            "encoder": {"name": "small_convnet", "channels": (4,), "strides": (4,), "width": 8},
        }
    if (
        name == "general"
    ):  # its set and its demodulated view take most of a minute to compile, and have their own tests
        overrides = {
            "data.signals": {"name": "sig1024"},
            "transform.demodulates": False,
            "encoder.verdict_width": 0,
        }
    if name == "sig1024":  # its set and its strangers have their own tests
        overrides = {"data.signals": {"name": "sig1024"}, "stages.supervised.augmentations": ()}
    if name.startswith("iq/"):
        overrides = {"data.signals": {"name": "ofdm", "samples": 17}}
    for stage in config["method"]:
        small = {"batch_size": 4, "steps": 2}
        overrides |= {f"stages.{stage}.{field}": value for field, value in small.items()}
    return run_of(config_file.overridden(config, overrides))


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] * (name in BUNDLED)) for name in TRAINED]
)
def test_config_trains(name):
    run = shrunk(name)
    first = variables = run.starting_weights()
    for trainer in run.trainers:
        state = trainer.start(KEY, devices.replicate(variables))
        for step in range(trainer.steps):
            indices = step + np.arange(4) * len(trainer.source.classes) // 2  # two each of two classes
            batch = devices.distribute(trainer.source.fetch(indices))
            state, health = trainer.step(state, batch, KEY, np.int32(step + 1))
            assert np.isfinite(health.loss) and health.gradient_norm > 0
        variables = state.variables
    assert not np.array_equal(*(each["params"]["head"]["kernel"] for each in (first, variables)))


@pytest.mark.parametrize("name", SWEEPS)
def test_every_cell_of_a_sweep_has_its_own_valid_config(name, tmp_path):
    sweep = Sweep(config_file.read(name, ["--config.sweep.seeds=2"]), tmp_path)
    assert len({str(sweep.run_of(cell).settings) for cell in sweep.cells}) == len(sweep.cells) > 1
    assert all(value in sweep.layout.values for row in sweep.layout.rows for value, _ in row.published)


def test_supcon_has_the_papers_settings():
    run = run_of(config_file.read("supcon"))
    assert (run.splits.train.size, run.splits.test.size, run.trainers[0].steps) == (600, 1200, 938)


@pytest.mark.parametrize(
    ("name", "encoder"),
    [("cross_entropy", "resnet50"), ("resnet18", "resnet18"), ("vgg", "vgg16_bn"), ("alexnet", "alexnet")],
)
def test_a_supervised_baseline_trains_its_whole_network_in_one_stage_on_supcons_pulses(name, encoder):
    run, supcon = (run_of(config_file.read(each)) for each in (f"slcl/{name}", "supcon"))
    (trainer,) = run.trainers
    assert isinstance(trainer.objective, CrossEntropy) and isinstance(run.network.encoder, BACKBONES[encoder])
    assert {"encoder", "head"} <= set(trainer.stage.trainable) and trainer.steps == supcon.trainers[0].steps
    assert (run.settings.data, run.settings.transform) == (supcon.settings.data, supcon.settings.transform)


@pytest.mark.slow
def test_the_few_label_config_learns_from_the_training_split_alone(tiny_config, tmp_path):
    data = config_file.read(tiny_config)["data"] | {"train_per_class": 4}
    metrics = run_of(config_file.read("few_labels") | {"data": data})(tmp_path)
    notes = rm.load(tmp_path).notes
    assert metrics["accuracy"] > 0.9 and set(notes["examples"].values()) == {4} and not notes["bases"]
