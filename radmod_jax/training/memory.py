"""How many runs fit on the devices at once. The estimate compiles nothing, and errs towards too few."""

from collections.abc import Sequence

import jax
import numpy as np

from radmod_jax.models.network import Variables
from radmod_jax.training.examples import Examples, bytes_of
from radmod_jax.training.feed import MOST_STACKED
from radmod_jax.training.stack import examples_of, plan_of
from radmod_jax.training.step import Trainer

_SHARE = 0.7  # of a device's free memory; autotuning and fragmentation take the rest
_UNREPORTED_BYTES = 2**31  # assumed of a device that does not tell, such as a CPU
_HOST_BYTES = 2**33  # for each device, since the runs' states and tables pass through the host


def most_runs(trainers: Sequence[Trainer], shapes: Variables, tables: float) -> int:
    """Of these stages on all devices together, where each run keeps `tables` bytes of signals."""
    state, working = np.max([step_bytes(trainer, shapes) for trainer in trainers], 0)
    each = min(_SHARE * _free_bytes() // (state + working + tables), _HOST_BYTES // (2 * (state + tables)))
    return min(int(each) * jax.device_count(), MOST_STACKED)


def table_bytes(trainer: Trainer, shapes: Variables) -> float:
    forms = plan_of(trainer, shapes, accelerated=True).forms
    return sum(map(Examples.bytes_in, examples_of(trainer, shapes), forms))


def step_bytes(trainer: Trainer, shapes: Variables) -> tuple[int, int]:
    """Of the state, and of a step's work: a second state, and twice what the backward pass is handed."""
    key, fetched = jax.random.PRNGKey(0), trainer.source.fetch(np.zeros(trainer.stage.batch_size, int))
    state = jax.eval_shape(trainer.start, key, shapes)
    saved = jax.eval_shape(trainer.program.saved_for_gradient, state, fetched, key)
    return bytes_of(state), bytes_of(state) + 2 * bytes_of(saved)


def _free_bytes() -> int:
    reports = [device.memory_stats() or {} for device in jax.local_devices()]
    return min(each.get("bytes_limit", _UNREPORTED_BYTES) - each.get("bytes_in_use", 0) for each in reports)
