"""What a stage computes for one run, as pure functions: its start, its steps and its validation."""

from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from radmod_jax.data.source import Source
from radmod_jax.models.network import Network, Variables
from radmod_jax.training import devices
from radmod_jax.training.examples import PREPARED, Embedded, Made, Transformed, device_half
from radmod_jax.training.objectives import Objective
from radmod_jax.training.optimizers import Optimizer
from radmod_jax.training.stage import Schedule, Stage
from radmod_jax.waveforms.augmentations import Augmentation, augment
from radmod_jax.xla.barriers import stored
from radmod_jax.xla.tracing import for_accelerator


class State(NamedTuple):
    """All that a stage changes. With the step number and the validation curve, a checkpoint needs no more."""

    variables: Variables
    objective: dict[str, Any]
    optimizer: Any
    schedule: Schedule | None = None
    best: Variables | None = None  # where the stage keeps them


class Health(NamedTuple):
    """What a step reports."""

    loss: Any
    gradient_norm: Any
    input_is_finite: Any


@dataclass(frozen=True)
class Program:
    """All that a stage's compiled code depends on. Runs that agree in it share that code."""

    network: Network
    objective: Objective
    augmentations: tuple[Augmentation, ...]
    source: Source
    validation: Source
    trainable: tuple[str, ...]
    optimizer: Optimizer
    keeps_best: bool

    def start(self, key: Array, variables: Variables, schedule: Schedule) -> State:
        width, classes = variables["params"]["head"]["kernel"].shape
        blank = jnp.ones((2, width)), jnp.ones((2, classes)), jnp.zeros(2, int)
        objective = self.objective.init(key, *blank).get("params", {})
        optimizer = self.optimizer.start(jnp.float32(schedule.peak), self._trained(variables, objective))
        best = jax.tree.map(jnp.copy, variables) if self.keeps_best else None
        return State(variables, objective, optimizer, schedule, best)

    def step(self, state: State, fetched: Any, key: Array, number: Array) -> tuple[State, Health]:
        network_key, objective_key, view_key = jax.random.split(jax.random.fold_in(key, number), 3)
        batch = self._batch(self.source, fetched, self.augmentations, view_key)
        loss_of = partial(self._loss, state.variables, batch, network_key, objective_key)
        trained = self._trained(state.variables, state.objective)
        (loss, statistics), gradient = jax.value_and_grad(loss_of, has_aux=True)(trained)
        assert state.schedule
        rate = state.schedule.at(jnp.maximum(number - 1, 0))
        trained, optimizer = self.optimizer.update(
            rate, state.optimizer, trained, gradient, loss, lambda trained: loss_of(trained)[0]
        )
        variables = _with(state.variables, trained) | {
            name: tree for name, tree in statistics.items() if tree
        }
        finite = jnp.array([jnp.isfinite(leaf).all() for leaf in jax.tree.leaves(batch[0])]).all()
        state = state._replace(variables=variables, objective=trained["objective"], optimizer=optimizer)
        return state, Health(loss, optax.tree.norm(gradient), finite)

    @for_accelerator()
    def steps(
        self, state: State, table: Any, batches: Any, key: Array, done: Array, count: Array
    ) -> tuple[State, Health]:
        """A step for each of `batches`, of which only the first `count` take effect."""

        def one(state: State, turn: tuple[Any, Array]) -> tuple[State, Health]:
            rows, offset = turn
            stepped, health = self.step(state, _looked_up(table, rows), key, done + offset + 1)
            return jax.tree.map(partial(jnp.where, offset < count), stepped, state), health

        return jax.lax.scan(one, state, (batches, jnp.arange(len(jax.tree.leaves(batches)[0]))))

    def validate(
        self, sizes: tuple[int, ...], variables: Variables, objective: Any, table: Any, rows: Any
    ) -> tuple[Array, Array]:
        """The loss on the first so many signals of a batch, for each of `sizes`; and which are right."""
        key, views = jax.random.key(0), self.objective.views
        batch = self._batch(self.validation, _looked_up(table, rows), self.augmentations * (views > 1), key)
        (features, logits), _ = self._outputs(variables, batch, key, train=False)
        loss = partial(self.objective.apply, {"params": objective}, rngs={"dropout": key})
        losses = [loss(*(each[: size * views] for each in (features, logits, batch.label))) for size in sizes]
        return jnp.array(losses), (logits.argmax(-1) == batch.label)[::views]

    @for_accelerator()
    def saved_for_gradient(self, state: State, fetched: Any, key: Array) -> Any:
        """What a step holds between its forward and backward passes."""
        batch = self._batch(self.source, fetched, self.augmentations, key)
        loss_of = partial(self._loss, state.variables, batch, key, key)
        return batch, jax.vjp(loss_of, self._trained(state.variables, state.objective), has_aux=True)[1]

    def _trained(self, variables: Variables, objective: dict[str, Any]) -> dict[str, Any]:
        params = variables["params"]
        return {"objective": objective} | {part: params[part] for part in self.trainable if part in params}

    def _batch(self, source: Source, batch: Any, augmentations: tuple[Augmentation, ...], key: Array) -> Any:
        if not isinstance(batch, PREPARED):
            batch = Made(source.signals(batch))
        if isinstance(batch, Made):
            batch = augment(key, batch.signals, augmentations, self.objective.views)
        # Without the barrier, the compiler repeats the generator inside each of its consumers.
        return stored(batch)

    def _loss(
        self, variables: Variables, batch: Any, network_key: Array, objective_key: Array, trained: Any
    ) -> tuple[Any, Any]:
        train = "encoder" in self.trainable
        (features, logits), statistics = self._outputs(_with(variables, trained), batch, network_key, train)
        own, rngs = {"params": trained["objective"]}, {"dropout": objective_key}
        return self.objective.apply(own, features, logits, batch.label, rngs=rngs), statistics

    def _outputs(self, variables: Variables, batch: Any, key: Array, train: bool) -> Any:
        """The features and logits, and the new batch statistics."""

        def remaining_layers(network: Network) -> tuple[Array, Array]:
            if isinstance(batch, Embedded):
                features = batch.features
            elif isinstance(batch, Transformed):
                features = network.encoder(batch.inputs, train=train).astype(jnp.float32)
            else:
                features = network.features(batch.iq, batch.length, train)
            return features, network.logits(features)

        rngs, mutable = {"dropout": key}, ["batch_stats"]
        return self.network.apply(variables, method=remaining_layers, rngs=rngs, mutable=mutable)


def _with(variables: Variables, trained: dict[str, Any]) -> Variables:
    params = variables["params"]
    return variables | {"params": {part: trained.get(part, params[part]) for part in params}}


def _looked_up(table: Any, rows: Any) -> Any:
    """`rows` are indices into a `table` on the device, or else the batch itself."""
    return rows if table is None else jax.tree.map(lambda column: column[rows], table)


@lru_cache(maxsize=16)
def _jitted(program: Program) -> tuple[Any, Any]:
    jit = partial(jax.jit, out_shardings=devices.replicated())
    return jit(program.start), jit(program.step, donate_argnums=0)


@dataclass(frozen=True)
class Trainer:
    """One stage applied to one network and its data."""

    name: str
    stage: Stage
    network: Network
    objective: Objective
    augmentations: tuple[Augmentation, ...]
    optimizer: Optimizer
    source: Source
    validation: Source

    @cached_property
    def steps(self) -> int:
        return self.stage.total_steps(self.source.size)

    @cached_property
    def pool(self) -> int | None:
        return self.stage.pool(self.source.size)

    @cached_property
    def validation_interval(self) -> int:
        assert self.validation.size
        return self.stage.validation_interval(self.source.size, self.validation.size)

    def next_pause(self, done: int) -> int:
        """The next step after which it validates or ends."""
        interval = self.validation_interval or self.steps
        return min((done // interval + 1) * interval, self.steps)

    def schedule(self, rate_factor: float = 1.0) -> Schedule:
        schedule = self.stage.learning_rates(self.source.size)
        return schedule._replace(peak=np.float32(self.stage.learning_rate * rate_factor))

    def start(self, key: np.ndarray, variables: Variables) -> State:
        return _jitted(self.program)[0](key, variables, self.schedule())

    @property
    def step(self) -> Any:
        """`(state, batch, key, step number from 1) -> (state, health)`, jitted. It donates the state."""
        return _jitted(self.program)[1]

    @cached_property
    def program(self) -> Program:
        parts = self.network, self.objective, self.augmentations
        sources = device_half(self.source), device_half(self.validation)
        return Program(*parts, *sources, self.stage.trainable, self.optimizer, self.stage.keeps_best)
