"""A classifier as a pure function, for the user's own `jit`, `vmap` and `grad`."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from radmod_jax.dsp.arithmetic import within
from radmod_jax.errors import require
from radmod_jax.inference.contract import InputContract
from radmod_jax.models.network import Network, Variables


def logits_of(
    network: Network,
    contract: InputContract,
    variables: Variables,
    params: Variables,
    iq: ArrayLike,
    lengths: ArrayLike | None = None,
) -> Array:
    """`float32[..., classes]`, with `params` in place of those among the `variables`."""
    iq = jnp.asarray(iq)
    require(
        iq.ndim and jnp.iscomplexobj(iq),
        f"iq must be complex[..., samples], not {iq.dtype}{list(iq.shape)}: pass i + 1j * q",
    )
    *leading, samples = iq.shape
    shortest, longest = contract.lengths
    require(
        shortest <= samples <= longest,
        f"iq has {samples} samples, but this model takes {shortest} to {longest}",
    )
    lengths = jnp.asarray(samples if lengths is None else lengths)
    require(
        lengths.shape in ((), tuple(leading)) and jnp.issubdtype(lengths.dtype, jnp.integer),
        f"lengths must be integers of shape {leading}, not {lengths.dtype}{list(lengths.shape)}",
    )
    lengths = jnp.broadcast_to(jnp.minimum(lengths, samples), leading).reshape(-1).astype(jnp.int32)
    rows = jnp.where(within(samples, lengths), iq.reshape(-1, samples), 0)
    # The network ignores amplitude, so this changes no gradient. It keeps powers inside float32's range.
    peak = jax.lax.stop_gradient(jnp.abs(rows).max(-1, keepdims=True))
    rows = (rows * (1 / peak)).astype(jnp.complex64)
    width = contract.samples << ((samples - 1) // contract.samples).bit_length()

    def logits(params: Variables, rows: Array, lengths: Array) -> Any:
        return network.apply(variables | {"params": params}, rows, lengths)[1]

    rows = jnp.pad(rows, ((0, 0), (0, width - samples)))
    return with_finite_slopes(logits)(params, rows, lengths).reshape(*leading, network.num_classes)


def with_finite_slopes(function: Callable[..., Any]) -> Callable[..., Any]:
    """The same function, but a step with no finite derivative passes no gradient.

    Features take roots and angles of padding and of empty bins, and one such step would spoil every sample's.
    """

    def finite(saved: Any) -> Any:
        is_number = jnp.issubdtype(getattr(saved, "dtype", int), jnp.inexact)
        return jnp.where(jnp.isfinite(saved), saved, 0) if is_number else saved

    wrapped = jax.custom_vjp(function)
    wrapped.defvjp(partial(jax.vjp, function), lambda back, slope: jax.tree.map(finite, back)(slope))
    return wrapped
