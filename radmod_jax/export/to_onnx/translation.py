"""Walks a jaxpr and adds each equation to a graph. Work on constants is left for the runtime to fold."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend import core

from radmod_jax.errors import RadmodError
from radmod_jax.export.to_onnx import complex_pairs
from radmod_jax.export.to_onnx.complex_pairs import Pair
from radmod_jax.export.to_onnx.graph import Graph, Tensor, Value
from radmod_jax.export.to_onnx.operators import OPERATORS, Untranslatable
from radmod_jax.export.to_onnx.rewrites import REWRITES

Values = Sequence[Value | Pair]

_CALLS = ("closed_call", "custom_jvp_call", "custom_vjp_call", "jit", "remat2")
_IDENTITIES = ("copy", "name", "optimization_barrier", "sharding_constraint", "stop_gradient")


def inline(graph: Graph, function: Callable[..., Any], *arguments: Any) -> Any:
    """Adds a JAX function of pytrees of values to the graph, and returns its results."""
    shapes = jax.tree.map(lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype), arguments)
    jaxpr, results = jax.make_jaxpr(function, return_shape=True)(*shapes)
    return jax.tree.unflatten(jax.tree.structure(results), _call(graph, jaxpr, jax.tree.leaves(arguments)))


def scan(
    graph: Graph,
    step: Callable[..., Any],
    carried: Values,
    sliced: Values,
    length: int,
    reverse: bool = False,
) -> list[Any]:
    """Like `lax.scan`, with `step(body_graph, *carried, *slices) -> [*carried, *results]`."""
    body = graph.body()
    state = jax.tree.map(lambda x: body.input(x.shape, x.dtype), list(carried))
    slices = jax.tree.map(lambda x: body.input(x.shape[1:], x.dtype), list(sliced))
    # Scan counts its steps by its inputs, so it needs one.
    scanned = jax.tree.leaves(sliced) or [np.zeros(length, np.int32)]
    if not sliced:
        body.input((), np.int32)
    results, structure = jax.tree.flatten(step(body, *state, *slices))
    kept = len(jax.tree.leaves(carried))
    stacked = len(results) - kept
    directions = {"scan_input_directions": [1] * len(scanned), "scan_output_directions": [1] * stacked}
    names = graph.ops(
        len(results),
        "Scan",
        *jax.tree.leaves(carried),
        *scanned,
        body=body.finished(results),
        num_scan_inputs=len(scanned),
        **{name: ones for name, ones in directions.items() if reverse and ones},
    )
    shapes = [x.shape if place < kept else (length, *x.shape) for place, x in enumerate(results)]
    return jax.tree.unflatten(structure, map(Tensor, names, shapes, [x.dtype for x in results]))


def _call(graph: Graph, jaxpr: Any, arguments: Values) -> list[Any]:
    constants = [_constant(x) for x in getattr(jaxpr, "consts", ())]
    jaxpr = getattr(jaxpr, "jaxpr", jaxpr)
    known = dict(zip([*jaxpr.constvars, *jaxpr.invars], [*constants, *arguments], strict=True))

    def read(atom: Any) -> Any:
        return known[atom] if isinstance(atom, core.Var) else _constant(atom.val, atom.aval.dtype)

    for equation in _needed(jaxpr):
        results = _apply(graph, equation, [*map(read, equation.invars)])
        known.update(zip(equation.outvars, results, strict=True))
    return [*map(read, jaxpr.outvars)]


def _constant(value: Any, dtype: Any = None) -> np.ndarray | Pair:
    array = np.asarray(value, dtype)
    array = array.astype(jax.dtypes.canonicalize_dtype(array.dtype), copy=False)
    return Pair(array.real, array.imag) if np.iscomplexobj(array) else array


def _needed(jaxpr: Any) -> list[Any]:
    """The equations that the results depend on."""
    wanted, equations = {atom for atom in jaxpr.outvars if isinstance(atom, core.Var)}, []
    for equation in reversed(jaxpr.eqns):
        if wanted.intersection(equation.outvars):
            wanted.update(atom for atom in equation.invars if isinstance(atom, core.Var))
            equations.append(equation)
    return equations[::-1]


def _apply(graph: Graph, equation: Any, operands: list[Any]) -> list[Any]:
    primitive, params = equation.primitive, equation.params
    if primitive.name in _IDENTITIES:
        return operands
    if primitive.name in _CALLS:
        return _call(graph, params.get("jaxpr") or params["call_jaxpr"], operands)
    if primitive.name in _CONTROL:
        return _CONTROL[primitive.name](graph, equation, operands)

    atoms = (*equation.invars, *equation.outvars)
    is_complex = any(jnp.issubdtype(atom.aval.dtype, jnp.complexfloating) for atom in atoms)
    rewrite = complex_pairs.rule_for(primitive) if is_complex else REWRITES.get(primitive.name)
    try:
        if rewrite:
            results = inline(graph, partial(rewrite, **params), *operands)
        elif is_complex or primitive.name not in OPERATORS:
            raise Untranslatable("of complex values" if is_complex else "")
        else:
            results = OPERATORS[primitive.name](graph, *operands, **params)
    except Untranslatable as case:
        operation = f"{primitive.name!r} {case}".strip()
        raise RadmodError(
            f"the model uses JAX's {operation}, which radmod cannot write as ONNX; use --format stablehlo"
        ) from None
    results = results if primitive.multiple_results else [results]
    return [
        Tensor(result, var.aval.shape, var.aval.dtype) if isinstance(result, str) else result
        for result, var in zip(results, equation.outvars, strict=True)
    ]


def _scan(graph: Graph, equation: Any, operands: list[Any]) -> list[Any]:
    jaxpr = equation.params["jaxpr"]

    def whole(atoms: Any, inside: Any) -> int:
        """How many are not sliced. Ranks tell, where the parameters differ between JAX versions."""
        return sum(atom.aval.ndim == aval.ndim for atom, aval in zip(atoms, inside, strict=True))

    first_sliced = whole(equation.invars, jaxpr.in_avals)
    fixed = operands[: first_sliced - whole(equation.outvars, jaxpr.out_avals)]
    return scan(
        graph,
        lambda body, *arguments: _call(body, jaxpr, [*fixed, *arguments]),
        operands[len(fixed) : first_sliced],
        operands[first_sliced:],
        equation.params["length"],
        equation.params["reverse"],
    )


def _while(graph: Graph, equation: Any, operands: list[Any]) -> list[Any]:
    params = equation.params
    first_fixed = params["cond_nconsts"]
    first_carried = first_fixed + params["body_nconsts"]
    carried = operands[first_carried:]

    def continues(inside: Graph, state: list[Any]) -> Value:
        return _call(inside, params["cond_jaxpr"], [*operands[:first_fixed], *state])[0]

    body = graph.body()
    body.input((), np.int64)  # Loop's own counter
    body.input((), bool)  # and its condition
    state = jax.tree.map(lambda x: body.input(x.shape, x.dtype), carried)
    state = _call(body, params["body_jaxpr"], [*operands[first_fixed:first_carried], *state])
    step = body.finished([continues(body, state), *jax.tree.leaves(state)])
    leaves, structure = jax.tree.flatten(carried)
    names = graph.ops(len(leaves), "Loop", "", continues(graph, carried), *leaves, body=step)
    results = [Tensor(name, x.shape, x.dtype) for name, x in zip(names, leaves, strict=True)]
    return jax.tree.unflatten(structure, results)


def _cond(graph: Graph, equation: Any, operands: list[Any]) -> list[Any]:
    """Computes every branch and picks one, as `vmap` does. Of `platform_dependent` it takes the default."""
    which, *arguments = operands
    branches = equation.params["branches"]
    if equation.params.get("branches_platforms"):
        return _call(graph, branches[-1], arguments)
    cases = [_call(graph, branch, arguments) for branch in branches]
    return inline(
        graph, lambda which, cases: jax.tree.map(partial(jax.lax.select_n, which), *cases), which, cases
    )


_CONTROL: dict[str, Callable[[Graph, Any, list[Any]], list[Any]]] = {
    "cond": _cond,
    "platform_index": lambda *_: [np.zeros((), np.int32)],  # which `_cond` does not read
    "scan": _scan,
    "while": _while,
}
