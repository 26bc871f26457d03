import signal
from dataclasses import replace

import jax
import numpy as np
import optax
import pytest

from radmod_jax.data.source import UNLABELLED, Relabelled, batches
from radmod_jax.errors import RadmodError
from radmod_jax.training import devices
from radmod_jax.training.checkpoints import Checkpoints
from radmod_jax.training.examples import Embedded
from radmod_jax.training.feed import batch_indices
from radmod_jax.training.loop import Stopped
from radmod_jax.training.stack import examples_of, plan_of
from radmod_jax.training.stage import Stage
from radmod_jax.training.step import Trainer

KEY = np.zeros(2, np.uint32)
SIMCLR = {
    "stages.contrastive.objective": {"name": "simclr", "hidden": 16, "projection": 8},
    "stages.contrastive.augmentations": ({"name": "frequency_shift"},),
    "stages.contrastive.unlabelled_per_class": 4,
}


def one_step(trainer, variables, fetched):
    state = trainer.start(KEY, devices.replicate(variables))
    state, health = trainer.step(state, devices.distribute(fetched), KEY, np.int32(1))
    return jax.device_get(state.variables), float(health.loss)


def changed(before, after):
    return {
        (collection, part)
        for collection, parts in before.items()
        for part in parts
        if not jax.tree.all(jax.tree.map(np.array_equal, parts[part], after[collection][part]))
    }


@pytest.mark.parametrize(("pool", "batch_size"), [(600, 64), (10, 64), (64, 64)])
def test_every_epoch_holds_each_signal_once(pool, batch_size):
    seen = np.concatenate([batch_indices((3, 0), step, batch_size, pool) for step in range(30)])
    epochs = seen[: 3 * pool].reshape(3, pool)
    assert (np.sort(epochs) == np.arange(pool)).all() and (epochs[0] != epochs[1]).any()


def test_the_rit_schedule_falls_to_80_percent_every_20_epochs():
    rates = Stage(epochs=60, batch_size=10, schedule="step").learning_rates(100)
    assert [rates.at(step) for step in (0, 199, 200, 400)] == pytest.approx([1e-3, 1e-3, 8e-4, 6.4e-4])


def test_the_cosine_schedule_matches_optax():
    steps = np.arange(200)
    expected = optax.warmup_cosine_decay_schedule(0.01 / 11, 0.01, 10, 200)(steps)
    np.testing.assert_allclose(
        Stage(steps=200, learning_rate=0.01).learning_rates(None).at(steps), expected, atol=1e-8
    )


def test_each_stage_changes_only_its_own_parts(tiny):
    run = tiny()
    before = run.starting_weights()
    contrastive, probe = (
        one_step(trainer, before, trainer.source.fetch(np.arange(16)))[0] for trainer in run.trainers
    )
    assert changed(before, contrastive) == {("params", "encoder"), ("batch_stats", "encoder")}
    assert changed(before, probe) == {("params", "head")}


def test_the_first_rit_strategy_trains_the_mapping_through_frozen_statistics(tiny):
    run = tiny({"transform.name": "convolution_mapping", "stages.probe.trainable": ("transform", "head")})
    before, trainer = run.starting_weights(), run.trainers[1]
    after, _ = one_step(trainer, before, trainer.source.fetch(np.arange(16)))
    assert plan_of(trainer, before, accelerated=False).forms[0] is None
    assert changed(before, after) == {("params", "transform"), ("params", "head")}


def test_embedding_once_gives_the_same_loss(tiny):
    run = tiny()
    variables, probe, indices = run.starting_weights(), run.trainers[1], np.arange(30, 46)
    assert plan_of(probe, variables, accelerated=False).forms[0] is Embedded
    table = examples_of(probe, variables)[0].table(Embedded, variables, 16, {})
    cached = Embedded(*(column[indices] for column in table))
    direct = one_step(probe, variables, probe.source.fetch(indices))[1]
    assert one_step(probe, variables, cached)[1] == pytest.approx(direct, rel=1e-5)


@pytest.mark.parametrize(("overrides", "reads_labels"), [(SIMCLR, False), ({}, True)])
def test_only_simclr_ignores_the_labels(tiny, overrides, reads_labels):
    run = tiny(overrides)
    variables, trainer = run.starting_weights(), run.trainers[0]

    class Mislabelled(Relabelled):
        def signals(self, fetched):
            batch = self.source.signals(fetched)
            return batch._replace(label=batch.label[::-1] // 2)

    wrong = replace(trainer, source=Mislabelled(trainer.source, trainer.source.classes))
    losses = [one_step(each, variables, trainer.source.fetch(np.arange(16)))[1] for each in (trainer, wrong)]
    assert (losses[0] != pytest.approx(losses[1], rel=1e-5)) == reads_labels


def test_unlabelled_signals_follow_the_same_labelled_ones(tiny):
    run = tiny(SIMCLR)
    (labelled,), (both,) = batches(run.splits.train), batches(run.trainers[0].source)
    np.testing.assert_allclose(both.iq[:48], labelled.iq, atol=1e-5)
    assert both.label.tolist() == labelled.label.tolist() + [UNLABELLED] * 12


def test_balanced_weights_follow_the_stored_training_split(tiny, tmp_path):
    iq = np.exp(1j * np.random.default_rng(0).random((120, 128))).astype(np.complex64)
    np.savez(tmp_path / "set.npz", iq=iq, labels=np.repeat(["common", "rare"], [100, 20]))
    data = {"path": str(tmp_path / "set.npz"), "add_noise": True}
    run = tiny({"data": data, "stages.probe.objective.class_weights": "balanced"})
    assert run.trainers[1].objective.class_weights == (1, 5)


def test_other_seeds_snrs_and_rates_reuse_the_compiled_step(tiny):
    step = tiny().trainers[0].step
    assert (
        tiny({"seed": 5, "data.snr_db": -3, "stages.contrastive.learning_rate": 1}).trainers[0].step is step
    )
    assert tiny({"data.signals.carrier": (0.1, 0.2)}).trainers[0].step is not step


def test_sigterm_during_the_last_save_still_stops_the_run(tiny, tmp_path, monkeypatch):
    save = Checkpoints.save
    monkeypatch.setattr(
        Checkpoints, "save", lambda *arguments: (signal.raise_signal(signal.SIGTERM), save(*arguments))
    )
    run = tiny({"stages.contrastive.steps": 0})  # which skips the stage
    with pytest.raises(Stopped, match="after the last step"):
        run(tmp_path)
    assert run(tmp_path)["count"] == 24 and not (tmp_path / "logs/contrastive").exists()


def test_a_full_device_is_explained(tiny, tmp_path, monkeypatch):
    def step(*_):
        raise jax.errors.JaxRuntimeError(
            "RESOURCE_EXHAUSTED: Out of memory while trying to allocate 9 bytes."
        )

    monkeypatch.setattr(Trainer, "step", step)
    with pytest.raises(RadmodError, match=r"lower stages\.contrastive\.batch_size"):
        tiny()(tmp_path)
