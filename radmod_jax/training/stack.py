"""The runs that one compiled program takes through a stage, with their state and data on the devices.

A lone run splits each batch over the devices. Several are stacked on a leading axis, which is split instead.
"""

import math
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from radmod_jax.models.network import Variables
from radmod_jax.training import devices
from radmod_jax.training.examples import Embedded, Examples, Made, bytes_of
from radmod_jax.training.feed import ahead, batch_indices
from radmod_jax.training.step import Health, Program, State, Trainer
from radmod_jax.xla.compiling import for_training

_MOST_STEPS = 32  # in one dispatch, which a request to stop must wait for
_MOST_KEPT_BYTES = 2**30  # of training signals; those of validation are read less often, and get a quarter
_MOST_FETCHED_BYTES = 2**26  # for one dispatch


class Plan(NamedTuple):
    """How a stage runs. Runs with equal plans can be stacked."""

    program: Program
    batch_size: int
    accelerated: bool
    forms: tuple[type | None, type | None]  # in which its training and validation signals are kept


def plan_of(trainer: Trainer, shapes: Variables, accelerated: bool) -> Plan:
    training, validation = examples_of(trainer, shapes)
    revisited = 0 < training.count < trainer.steps * trainer.stage.batch_size
    kept = training.form(_MOST_KEPT_BYTES) if revisited else None
    # On a CPU the memory is worth only a frozen encoder's work, or that of a transform that condenses.
    if not (accelerated or kept is Embedded or training.bytes_in(kept) < training.bytes_in(Made)):
        kept = None
    forms = kept, validation.form(_MOST_KEPT_BYTES // 4) if trainer.validation_interval else None
    return Plan(trainer.program, trainer.stage.batch_size, accelerated, forms)


def examples_of(trainer: Trainer, shapes: Variables) -> tuple[Examples, Examples]:
    """Those of training and of validation, which is augmented only for an objective that compares views."""
    changing = frozenset(shapes["params"]) & (set(trainer.stage.trainable) - {"head"})
    if changing and "transform" in shapes.get("batch_stats", {}):
        changing |= {"transform"}

    def examples(source: Any, count: int | None, augmented: object) -> Examples:
        return Examples(
            trainer.network, shapes, source, count or 0, changing | ({"signals"} if augmented else set())
        )

    return (
        examples(trainer.source, trainer.pool, trainer.augmentations),
        examples(trainer.validation, trainer.validation.size, trainer.objective.views > 1),
    )


@dataclass(frozen=True)
class Layout:
    """Moves arrays between the runs and the program. Spare slots of a stack repeat its first run."""

    width: int
    accelerated: bool

    @property
    def options(self) -> dict[str, Any]:
        return for_training() if self.accelerated else {}

    def join(self, trees: Sequence[Any]) -> Any:
        """One tree on the devices, from one of each run's on the host."""
        if self.width == 1:
            return devices.replicate(trees[0])
        return jax.tree.map(lambda *leaves: devices.distribute(self.column(leaves)), *trees)

    def column(self, values: Sequence[Any]) -> np.ndarray:
        """A value of each run, as the program takes them."""
        if self.width == 1:
            return np.asarray(values[0])
        return np.stack([*values, *[values[0]] * (self.width - len(values))])

    def batch(self, fetchers: Sequence[Callable[[np.ndarray], Any]], indices: Sequence[np.ndarray]) -> Any:
        """What each run fetches for its indices, whose last axis is the batch."""

        def fetched(fetch: Callable[[np.ndarray], Any], own: np.ndarray) -> Any:
            return jax.tree.map(lambda rows: rows.reshape(*own.shape, *rows.shape[1:]), fetch(own.ravel()))

        if self.width == 1:
            return devices.distribute(
                fetched(fetchers[0], devices.own_share(indices[0])), indices[0].ndim - 1
            )
        return self.join(list(map(fetched, fetchers, indices)))

    def part(self, tree: Any, slot: int) -> Any:
        """One run's share, on every device."""
        return tree if self.width == 1 else _taken()(tree, slot)

    def rows(self, tree: Any) -> Any:
        """On the host, as `[runs, values]`."""
        return jax.tree.map(lambda leaf: leaf.reshape(self.width, -1), jax.device_get(tree))

    def jit(self, function: Callable[..., Any], donated: tuple[int, ...] = ()) -> Any:
        """`function` of one run, for all of them."""
        jit = partial(jax.jit, donate_argnums=donated, compiler_options=self.options)
        if self.width == 1:
            return jit(function, out_shardings=devices.replicated())
        # Each device works through its own runs, so none waits for another.
        mapped, spec = jax.vmap(function), devices.by_rows().spec
        return jit(jax.shard_map(mapped, mesh=devices.mesh(), in_specs=spec, out_specs=spec, check_vma=False))


@lru_cache(maxsize=1)
def _taken() -> Any:
    def take(tree: Any, slot: int) -> Any:
        return jax.tree.map(lambda leaf: leaf[slot], tree)

    return jax.jit(take, out_shardings=devices.replicated())


@lru_cache(maxsize=16)
def stepper(layout: Layout, program: Program) -> Any:
    return layout.jit(program.steps, donated=(0,))


@lru_cache(maxsize=16)
def _validator(layout: Layout, program: Program, sizes: tuple[int, ...]) -> Any:
    return layout.jit(partial(program.validate, sizes))


@lru_cache(maxsize=16)
def _chooser(layout: Layout) -> Any:
    return layout.jit(lambda first, *trees: jax.tree.map(partial(jnp.where, first), *trees))


class _Supply(NamedTuple):
    """With a table on the devices, a batch is only its indices."""

    table: Any
    fetchers: list[Callable[[np.ndarray], Any]]


class Member(NamedTuple):
    """A run as it joins a stack."""

    trainer: Trainer
    seed: tuple[int, int]  # the run's, and the stage's index
    key: np.ndarray
    state: State  # on the host


class Stack:
    def __init__(self, members: Sequence[Member], width: int, accelerated: bool) -> None:
        """`width` is the number of slots: 1, or a multiple of the number of devices."""
        self._layout = Layout(width, accelerated)
        self._trainers, self._seeds, keys, states = zip(*members, strict=True)
        self._plan = plan_of(self._trainers[0], states[0].variables, accelerated)
        self._keys = self._layout.column(keys)
        self._training, self._validation = (self._supply(members, side) for side in range(2))
        self._state = self._layout.join(states)
        self.steps_at_once = self._steps_at_once() if accelerated else 1

    def state_of(self, slot: int) -> State:
        """On the devices, until the next step."""
        return self._layout.part(self._state, slot)

    def steps(self, done: np.ndarray, until: np.ndarray) -> Generator[tuple[np.ndarray, Health], None, None]:
        """Takes each run from `done` to `until`. Yields each dispatch's step counts and health."""
        at_once, size = self.steps_at_once, self._plan.batch_size

        def load(first: np.ndarray) -> tuple[np.ndarray, Any]:
            indices = [
                np.array(
                    [batch_indices(seed, step, size, trainer.pool) for step in range(start, start + at_once)]
                )
                for trainer, seed, start in zip(self._trainers, self._seeds, first.tolist(), strict=True)
            ]
            indices = indices if self._plan.accelerated else [each[0] for each in indices]
            return first, self._layout.batch(self._training.fetchers, indices)

        firsts = (np.minimum(done + offset, until) for offset in range(0, (until - done).max(), at_once))
        for first, batches in ahead(load, firsts):
            counts = np.minimum(until - first, at_once)
            if self._plan.accelerated:
                numbers = (self._layout.column(list(each.astype(np.int32))) for each in (first, counts))
                step = stepper(self._layout, self._plan.program)
                self._state, health = step(self._state, self._training.table, batches, self._keys, *numbers)
            else:
                step = self._trainers[0].step
                self._state, health = step(self._state, batches, self._keys, np.int32(first[0] + 1))
            yield counts, health

    def read(self, counts: np.ndarray, health: Health) -> list[Health]:
        """Waits for a dispatch, and gives each run's steps of it."""
        rows = self._layout.rows(health)
        return [Health(*(each[slot, :count] for each in rows)) for slot, count in enumerate(counts)]

    def validate(self) -> list[tuple[float, float]]:
        """Each run's loss and accuracy."""
        size, totals = self._plan.batch_size, [trainer.validation.size or 0 for trainer in self._trainers]
        sizes = tuple(sorted({size, *(total % size or size for total in totals)}))
        validate, starts = _validator(self._layout, self._plan.program, sizes), range(0, max(totals), size)
        # Stored signals come class by class, which a contrastive loss must not see.
        orders = [np.random.default_rng(0).permutation(total) for total in totals]
        requests = (
            [order.take(start + np.arange(size), mode="wrap") for order in orders] for start in starts
        )
        given = self._state.variables, self._state.objective, self._validation.table
        batches = ahead(partial(self._layout.batch, self._validation.fetchers), requests)
        sums = np.zeros((len(totals), 2))
        for start, results in zip(starts, [validate(*given, batch) for batch in batches], strict=True):
            losses, correct = self._layout.rows(results)
            for slot, total in enumerate(totals):
                if (count := min(total - start, size)) > 0:
                    sums[slot] += count * float(losses[slot, sizes.index(count)]), correct[slot, :count].sum()
        return (sums / np.c_[totals]).tolist()

    def steer(self, improved: Sequence[bool], rate_factors: Sequence[float]) -> None:
        """Keeps the weights of each run that has improved, and sets each learning rate."""
        state = self._state
        if state.best and any(improved):
            best = _chooser(self._layout)(self._layout.column(improved), state.variables, state.best)
            state = state._replace(best=best)
        schedules = list(map(Trainer.schedule, self._trainers, rate_factors))
        self._state = state._replace(schedule=self._layout.join(schedules))

    def _supply(self, members: Sequence[Member], side: int) -> _Supply:
        """Of training signals (side 0) or validation signals (1)."""
        form, weights = self._plan.forms[side], [member.state.variables for member in members]
        examples = [both[side] for both in map(examples_of, self._trainers, weights)]
        if form is None:
            return _Supply(None, [each.source.fetch for each in examples])
        tables = [
            each.table(form, variables, self._plan.batch_size, self._layout.options)
            for each, variables in zip(examples, weights, strict=True)
        ]
        if not self._plan.accelerated:
            return _Supply(None, [partial(_rows, table) for table in tables])
        longest = np.arange(max(each.count for each in examples))
        padded = [_rows(table, longest % each.count) for table, each in zip(tables, examples, strict=True)]
        return _Supply(self._layout.join(padded), [np.int32] * len(tables))

    def _steps_at_once(self) -> int:
        """As many as divide the stretch between two validations with the least waste."""
        each = bytes_of(self._training.fetchers[0](np.arange(1))) * self._plan.batch_size * self._layout.width
        most = min(max(_MOST_FETCHED_BYTES // each, 1), _MOST_STEPS)
        stretch = max(trainer.next_pause(0) for trainer in self._trainers)
        return math.ceil(stretch / math.ceil(stretch / most))


def _rows(table: Any, indices: np.ndarray) -> Any:
    return jax.tree.map(lambda column: column[indices], table)
