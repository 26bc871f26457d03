"""The jitted training step of a stage."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from radmod_jax.data.source import Source
from radmod_jax.models.network import Network, Variables
from radmod_jax.training import devices
from radmod_jax.training.feed import prefetched
from radmod_jax.training.objectives import Objective
from radmod_jax.training.stage import Schedule, Stage
from radmod_jax.waveforms.augmentations import Augmentation, augment
from radmod_jax.xla.barriers import stored

_MOST_CACHED_FEATURES = 2**28


class State(NamedTuple):
    """All that a stage changes. With the step number, it is all that a checkpoint needs."""

    variables: Variables
    objective: dict[str, Any]
    optimizer: Any
    schedule: Schedule | None = None


class Health(NamedTuple):
    """What a step reports."""

    loss: Array
    gradient_norm: Array
    input_is_finite: Array


class Embedded(NamedTuple):
    """A batch that has already been through a frozen encoder."""

    features: Any
    label: Any


@dataclass(frozen=True)
class _Program:
    """All that a stage's compiled code depends on. Runs that agree in it share that code."""

    network: Network
    objective: Objective
    augmentations: tuple[Augmentation, ...]
    source: Source
    trainable: tuple[str, ...]
    weight_decay: float
    clip_norm: float | None

    def start(self, key: Array, variables: Variables, schedule: Schedule) -> State:
        width, classes = variables["params"]["head"]["kernel"].shape
        blank = jnp.ones((2, width)), jnp.ones((2, classes)), jnp.zeros(2, int)
        objective = self.objective.init(key, *blank).get("params", {})
        optimizer = self._optimizer(schedule.at(0)).init(self._trained(variables, objective))
        return State(variables, objective, optimizer, schedule)

    def _optimizer(self, learning_rate: Array) -> optax.GradientTransformation:
        """AdamW, which is Adam at the default weight decay. Only kernels decay."""
        adam = optax.adamw(
            learning_rate,
            weight_decay=self.weight_decay,
            mask=lambda params: jax.tree.map(lambda param: param.ndim > 1, params),
        )
        return (
            adam if self.clip_norm is None else optax.chain(optax.clip_by_global_norm(self.clip_norm), adam)
        )

    def _trained(self, variables: Variables, objective: dict[str, Any]) -> dict[str, Any]:
        params = variables["params"]
        return {"objective": objective} | {part: params[part] for part in self.trainable if part in params}

    def embed(self, variables: Variables, fetched: Any) -> Embedded:
        batch = self.source.signals(fetched)
        return Embedded(self.network.apply(variables, batch.iq, batch.length, method="features"), batch.label)

    def step(self, state: State, fetched: Any, key: Array, number: Array) -> tuple[State, Health]:
        network_key, objective_key, view_key = jax.random.split(jax.random.fold_in(key, number), 3)
        batch: Any = fetched
        if not isinstance(fetched, Embedded):
            batch = augment(view_key, self.source.signals(fetched), self.augmentations, self.objective.views)
        # Without the barrier, the compiler repeats the generator inside each of its consumers.
        batch = stored(batch)

        def with_params(trained: dict[str, Any]) -> Variables:
            params = state.variables["params"]
            return state.variables | {"params": {part: trained.get(part, params[part]) for part in params}}

        def loss_of(trained: dict[str, Any]) -> tuple[Array, Any]:
            variables = with_params(trained)
            statistics: Any = {}
            if isinstance(batch, Embedded):
                features = batch.features
                logits = self.network.apply(variables, features, method="logits")
            else:
                (features, logits), statistics = self.network.apply(
                    variables,
                    batch.iq,
                    batch.length,
                    train="encoder" in self.trainable,
                    rngs={"dropout": network_key},
                    mutable=["batch_stats"],
                )
            own = {"params": trained["objective"]}
            loss: Any = self.objective.apply(
                own, features, logits, batch.label, rngs={"dropout": objective_key}
            )
            return loss, statistics

        trained = self._trained(state.variables, state.objective)
        (loss, statistics), gradient = jax.value_and_grad(loss_of, has_aux=True)(trained)
        assert state.schedule
        adam = self._optimizer(state.schedule.at(jnp.maximum(number - 1, 0)))
        updates, optimizer = adam.update(gradient, state.optimizer, trained)
        trained = optax.apply_updates(trained, updates)
        variables = with_params(trained) | {name: tree for name, tree in statistics.items() if tree}
        health = Health(loss, optax.tree.norm(gradient), jnp.isfinite(batch[0]).all())
        return State(variables, trained["objective"], optimizer, state.schedule), health


class _Jitted(NamedTuple):
    start: Any
    embed: Any
    step: Any


@lru_cache(maxsize=16)
def _jitted(program: _Program) -> _Jitted:
    everywhere = devices.replicated()
    return _Jitted(
        jax.jit(program.start, out_shardings=everywhere),
        jax.jit(program.embed, out_shardings=everywhere),
        jax.jit(program.step, out_shardings=everywhere, donate_argnums=0),
    )


@dataclass(frozen=True)
class Trainer:
    """One stage applied to one network and source."""

    name: str
    stage: Stage
    network: Network
    objective: Objective
    augmentations: tuple[Augmentation, ...]
    source: Source

    @cached_property
    def steps(self) -> int:
        return self.stage.total_steps(self.source.size)

    def start(self, key: np.ndarray, variables: Variables) -> State:
        return self._compiled.start(key, variables, self.stage.learning_rates(self.source.size))

    @property
    def step(self) -> Any:
        """`(state, batch, key, step number from 1) -> (state, health)`, jitted. It donates the state."""
        return self._compiled.step

    def fetcher(self, variables: Variables) -> Callable[[np.ndarray], Any]:
        """What turns indices into a step's input. Fixed signals go through a frozen encoder only once."""
        pool = self.stage.pool(self.source.size)
        width = len(variables["params"]["head"]["kernel"])
        frozen = not any(part in variables["params"] for part in set(self.stage.trainable) - {"head"})
        revisited = pool is not None and self.steps * self.stage.batch_size > pool and not self.augmentations
        if not (pool and frozen and revisited and pool * width <= _MOST_CACHED_FEATURES):
            return self.source.fetch

        embed = self._compiled.embed
        size = min(self.stage.batch_size, 64 * jax.device_count())
        indices = (np.arange(start, start + size) % pool for start in range(0, pool, size))
        chunks = [jax.device_get(embed(variables, batch)) for batch in prefetched(self.source.fetch, indices)]
        features, labels = (np.concatenate(column) for column in zip(*chunks, strict=True))
        return lambda indices: Embedded(features[indices], labels[indices])

    @cached_property
    def _compiled(self) -> _Jitted:
        parts = self.network, self.objective, self.augmentations, self.source
        return _jitted(_Program(*parts, self.stage.trainable, self.stage.weight_decay, self.stage.clip_norm))
