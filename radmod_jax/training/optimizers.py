"""Any of Optax's optimisers by name, with the stage's learning rate, weight decay and clipping."""

import inspect
import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import jax
import jax.numpy as jnp
import optax
from jax import Array

from radmod_jax.errors import RadmodError, first_line, require
from radmod_jax.parts import Table, check_choice
from radmod_jax.training.stage import Stage

_RATES = ("learning_rate", "max_learning_rate")
_MASKS = ("mask", "weight_decay_mask")
# Pieces of optimisers, and those that need more than a loss, or whose state cannot be saved or used as it is.
_UNSUITED = ("_", "scale_by", "dpsgd", "sophia", "galore", "schedule_free")


def _taken(factory: Callable[..., Any], names: tuple[str, ...]) -> str | None:
    return next((name for name in names if name in inspect.signature(factory).parameters), None)


@cache
def _optax_optimizers() -> Table:
    return {
        name: factory
        for module in (optax.contrib, optax)
        for name, factory in vars(module).items()
        if inspect.isfunction(factory) and _taken(factory, _RATES) and not name.startswith(_UNSUITED)
    }


@dataclass(frozen=True)
class Optimizer:
    """The learning rate is an argument of each call, so that another needs no new compilation."""

    factory: Callable[..., optax.GradientTransformation]
    arguments: str  # as JSON, which is hashable
    weight_decay: float
    clip_norm: float | None

    @staticmethod
    def of(stage: Stage, custom: Table) -> "Optimizer":
        arguments, table = dict(stage.optimizer), {**_optax_optimizers(), **custom}
        name = arguments.pop("name", None)
        check_choice(name, table, "optimizer.name")
        require(_taken(table[name], _RATES), f"optimizer {name!r} must take a learning_rate")
        for field in arguments:
            own = "learning_rate" if field in _RATES else "weight_decay"
            require(
                field not in (*_RATES, *_MASKS, "weight_decay"),
                f"optimizer.{field} follows from the stage's own {own}; set that",
            )
            check_choice(field, inspect.signature(table[name]).parameters, f"argument of {name}")
        try:
            return _tried(Optimizer(table[name], json.dumps(arguments), stage.weight_decay, stage.clip_norm))
        except (TypeError, ValueError, AttributeError, AssertionError) as error:
            raise RadmodError(
                f"optimizer {name!r} does not work with {arguments} ({first_line(error)})"
            ) from None

    def start(self, rate: Array, params: Any) -> Any:
        return _without_keys(self._built(rate).init(params))

    def update(
        self,
        rate: Array,
        state: Any,
        params: Any,
        gradient: Any,
        loss: Array,
        loss_of: Callable[[Any], Array],
    ) -> tuple[Any, Any]:
        """The new parameters and state. Line searches and Polyak's step read the loss."""
        built = optax.with_extra_args_support(self._built(rate))
        state = jax.tree.map(
            lambda like, leaf: jax.random.wrap_key_data(leaf) if _is_key(like) else leaf,
            jax.eval_shape(built.init, params),
            state,
        )
        updates, state = built.update(gradient, state, params, value=loss, grad=gradient, value_fn=loss_of)
        return optax.apply_updates(params, updates), _without_keys(state)

    def _built(self, rate: Array) -> optax.GradientTransformation:
        """Only kernels decay: in the optimiser's own way if it has one, and else by an L2 penalty."""
        arguments = json.loads(self.arguments) | {_taken(self.factory, _RATES): rate}
        steps = [] if self.clip_norm is None else [optax.clip_by_global_norm(self.clip_norm)]
        if _taken(self.factory, ("weight_decay",)) and (mask := _taken(self.factory, _MASKS)):
            arguments |= {"weight_decay": self.weight_decay, mask: _kernels}
        elif self.weight_decay:
            steps.append(optax.add_decayed_weights(self.weight_decay, _kernels))
        # The nesting names a checkpoint's arrays, so a lone optimiser stays unchained.
        return optax.chain(*steps, self.factory(**arguments)) if steps else self.factory(**arguments)


@cache
def _tried(optimizer: Optimizer) -> Optimizer:
    """Traces one update, so that a bad argument is found before the run begins."""

    def update(rate: Array, params: Any) -> Any:
        state = optimizer.start(rate, params)
        return optimizer.update(rate, state, params, params, rate, optax.tree.sum)

    jax.eval_shape(update, 1.0, {"kernel": jax.ShapeDtypeStruct((2, 2), jnp.float32)})
    return optimizer


def _kernels(params: Any) -> Any:
    return jax.tree.map(lambda param: param.ndim > 1, params)


def _is_key(leaf: Any) -> bool:
    return jnp.issubdtype(getattr(leaf, "dtype", float), jax.dtypes.prng_key)


def _without_keys(state: Any) -> Any:
    """Random keys as plain numbers, which NumPy can hold."""
    return jax.tree.map(lambda leaf: jax.random.key_data(leaf) if _is_key(leaf) else leaf, state)
