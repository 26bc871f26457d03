"""A recurrent layer's loop, whose kernel gets its gradient from one product after the loop."""

from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
from jax import Array, lax

from radmod_jax.xla.barriers import stored_on_cpu

State = tuple[Array, ...]
"""Each is `[batch, width]`. The first is the layer's output."""

Cell = Callable[[State, Array, Array], State]
"""The element-wise part of a step: `(state, its input, state[0] @ kernel) -> next state`."""


@partial(jax.custom_vjp, nondiff_argnums=(0, 1))
def recur(cell: Cell, reverse: bool, start: State, inputs: Array, kernel: Array) -> Array:
    """The outputs `[time, batch, width]`, from `inputs[time, batch, ...]`."""
    return _forward(cell, reverse, start, inputs, kernel)[0]


def _forward(cell: Cell, reverse: bool, start: State, inputs: Array, kernel: Array) -> tuple[Array, tuple]:
    def step(state: State, x: Array) -> tuple[State, tuple]:
        fed_back = state[0] @ kernel
        following = cell(state, stored_on_cpu(x), fed_back)  # or the cell would not be vectorised
        return following, (following[0], state, fed_back)

    outputs, states, fed_back = lax.scan(step, start, inputs, reverse=reverse)[1]
    return outputs, (states, inputs, fed_back, kernel)


def _backward(cell: Cell, reverse: bool, saved: tuple, grad: Array) -> tuple[State, Array, Array]:
    states, inputs, fed_back, kernel = saved
    transposed = stored_on_cpu(kernel.T)

    def step(later: State, now: tuple) -> tuple[State, tuple]:
        output_grad, *arguments = now
        earlier, x_grad, fed_grad = jax.vjp(cell, *arguments)[1]((later[0] + output_grad, *later[1:]))
        return (earlier[0] + fed_grad @ transposed, *earlier[1:]), (x_grad, fed_grad)

    zeros = tuple(jnp.zeros_like(each[0]) for each in states)
    start_grad, (x_grad, fed_grad) = lax.scan(
        step, zeros, (grad, states, inputs, fed_back), reverse=not reverse
    )
    return start_grad, x_grad, jnp.tensordot(states[0], fed_grad, ((0, 1), (0, 1)))


recur.defvjp(_forward, _backward)
