"""The path that accelerators take, forced on a CPU or lowered for them, against the plain loop."""

import re
from collections import Counter
from dataclasses import replace
from functools import partial

import jax
import numpy as np
import pytest
from jax.extend.core import jaxprs_in_params

from radmod_jax.experiments import config_file
from radmod_jax.experiments.kinds import run_of
from radmod_jax.experiments.training_run import TrainingRun
from radmod_jax.models.backbone_base import Backbone
from radmod_jax.models.layers import BatchNorm
from radmod_jax.training import memory, stack
from radmod_jax.training.examples import Embedded, Made, Transformed
from radmod_jax.training.stack import Layout, Stack, plan_of, stepper
from radmod_jax.xla import compiling
from radmod_jax.xla.tracing import for_accelerator

KEY = np.zeros(2, np.uint32)
AUGMENTED = {"stages.contrastive.augmentations": ({"name": "noise"},)}


def assert_close(found, expected):
    jax.tree.map(partial(np.testing.assert_allclose, rtol=1e-3, atol=1e-4), found, expected)


def operations(jaxpr):
    """With each call counted where it stands, as the compiler inlines them."""
    inner = (each for equation in jaxpr.eqns for each in jaxprs_in_params(equation.params))
    return sum(map(operations, inner), Counter(equation.primitive.name for equation in jaxpr.eqns))


def test_many_steps_a_dispatch_give_the_plain_weights(tiny, tmp_path, monkeypatch):
    monkeypatch.setattr(stack, "_MOST_STEPS", 4)
    reads, read = [], Stack.read
    monkeypatch.setattr(Stack, "read", lambda *given: (reads.append(given[1].item()), read(*given))[1])
    fresh = {"data.train_per_class": None, "stages.contrastive.steps": 11, "stages.probe.steps": 0}
    many, plain = (
        tiny(fresh | {"loop": loop}).trained(tmp_path / loop, tuple) for loop in ("accelerator", "auto")
    )
    assert reads == [4, 4, 3] + [1] * 11
    assert_close(many[:2], plain[:2])


@pytest.mark.parametrize(
    ("overrides", "accelerated", "forms"),
    [
        ({}, True, [Transformed, Embedded]),
        ({}, False, [None, Embedded]),
        (AUGMENTED, True, [Made, Embedded]),
        ({"transform.name": "convolution_mapping"}, True, [Made, Embedded]),
        ({"data.train_per_class": None}, True, [None, None]),
        ({"data.train_per_class": 10**6, "stages.contrastive.steps": 10**6}, True, [None, None]),
    ],
)
def test_only_what_is_fixed_revisited_and_small_enough_is_kept(tiny, overrides, accelerated, forms):
    run = tiny(overrides)
    assert [plan_of(trainer, run.shapes, accelerated).forms[0] for trainer in run.trainers] == forms


def test_a_run_whose_accelerator_path_fails_takes_the_plain_one(tiny, tmp_path, monkeypatch, capsys):
    def stepper(*_):
        raise jax.errors.JaxRuntimeError("INTERNAL: Failed to capture gpu graph")

    monkeypatch.setattr(stack, "stepper", stepper)
    monkeypatch.setattr(TrainingRun, "accelerated", True)
    short = {"stages.contrastive.steps": 2, "stages.probe.steps": 0}
    with pytest.raises(jax.errors.JaxRuntimeError):
        tiny(short | {"loop": "accelerator"}).trained(tmp_path, tuple)
    assert tiny(short).trained(tmp_path, tuple).losses["contrastive"].all()
    assert "plain loop, after: INTERNAL" in capsys.readouterr().err


def test_repeated_blocks_as_a_loop_give_the_same_results_under_the_same_names():
    class Chain(Backbone):
        def features(self, x, train):
            def block(self, name, x):
                return x + BatchNorm(name=f"{name}_norm")(x**2, train)

            return self.repeated(block, ["a_1", "a_10", "a_2"], x).sum((1, 2))

    rng = np.random.default_rng(0)
    x = rng.random((2, 2, 2, 3), np.float32)
    shapes = jax.eval_shape(Chain().init, KEY, x)
    variables = jax.tree.map(lambda like: rng.random(like.shape, np.float32), shapes)

    def loss(variables):
        features, statistics = Chain().apply(variables, x, train=True, mutable="batch_stats")
        return (features**2).sum(), statistics

    step = jax.value_and_grad(loss, has_aux=True)
    looped, flat = jax.jit(for_accelerator()(step)), jax.jit(step)
    assert ["scan" in operations(each.trace(variables).jaxpr) for each in (looped, flat)] == [True, False]
    assert_close(looped(variables), flat(variables))


def test_a_stack_of_supcon_runs_lowers_small_in_bfloat16_and_without_the_host(monkeypatch):
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    run = run_of(config_file.read("supcon"))
    trainer, width = run.trainers[0], 10
    assert run.accelerated and plan_of(trainer, run.shapes, accelerated=True).forms[0] is Transformed
    assert run.shapes["params"]["head"]["kernel"].shape == (2048, 12)
    table = Transformed(np.zeros((600, 64, 64, 1), np.float32), np.zeros(600, np.int32))
    one = (
        jax.eval_shape(trainer.start, KEY, run.shapes),
        table,
        np.zeros((32, 64), np.int32),
        KEY,
        KEY[0],
        KEY[0],
    )
    stacked = jax.tree.map(lambda like: jax.ShapeDtypeStruct((width, *like.shape), like.dtype), one)
    traced = stepper(Layout(width, accelerated=True), trainer.program).trace(*stacked)
    # Of ResNet-50's 53 convolutions, 29 are distinct. Each has two gradients, but for the first.
    assert operations(traced.jaxpr)["conv_general_dilated"] == 3 * 29 - 1
    program = traced.lower(lowering_platforms=("cuda", "tpu")).as_text()
    assert len(program) < 2.5e6 and "f64" not in program
    assert not re.search(r"stablehlo\.(custom_call|send|recv|infeed|outfeed|all_|collective)", program)
    assert set(re.findall(r"stablehlo\.convolution.*x(\w+)>$", program, re.MULTILINE)) == {"bf16"}
    assert re.search(r"dot_general.*HIGHEST.*-> tensor<10x64x64xf32>", program)  # the similarities
    donated = len(re.findall("tf.aliasing_output|jax.buffer_donor", program))
    assert donated == len(jax.tree.leaves(one[0]))


def test_the_memory_estimate_is_above_what_the_compiler_allots(tiny):
    run = tiny()
    trainer = run.trainers[0]
    given = (
        jax.eval_shape(trainer.start, KEY, run.shapes),
        trainer.source.fetch(np.arange(16)),
        KEY,
        np.int32(1),
    )
    allotted = trainer.step.lower(*given).compile().memory_analysis()
    needed = allotted.argument_size_in_bytes + allotted.temp_size_in_bytes
    assert needed < sum(memory.step_bytes(trainer, run.shapes)) < 10 * needed
    larger = replace(trainer, stage=replace(trainer.stage, batch_size=2**20))
    assert memory.most_runs([larger], run.shapes, 0) == 0 < memory.most_runs([trainer], run.shapes, 2**28) < 6


def test_options_are_known_to_xla_and_yield_to_the_user_and_to_other_versions(monkeypatch):
    ours = compiling.for_training()
    assert len(ours) == 3 and ours["xla_gpu_autotune_level"] > 0
    monkeypatch.setitem(compiling._FOR_GPUS, "xla_gpu_of_another_version", True)
    monkeypatch.setenv("XLA_FLAGS", "--xla_gpu_autotune_level=4")
    assert compiling.for_training().keys() == ours.keys() - {"xla_gpu_autotune_level"}
