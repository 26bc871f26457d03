"""The primitives that map to ONNX operators. A rule takes the graph, then the primitive's own arguments."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from jax import lax

from radmod_jax.export.to_onnx.graph import Graph, Operand, Value

Rule = Callable[..., Operand | list[str]]


class Untranslatable(Exception):
    """A use of a primitive that its rule does not cover."""


def _same(operator: str, **attributes: Any) -> Rule:
    return lambda graph, *operands, **_: graph.op(operator, *operands, **attributes)


def _logical(operator: str) -> Rule:
    return lambda graph, *xs, **_: graph.op(operator if xs[0].dtype == bool else f"Bitwise{operator}", *xs)


def _maximum(graph: Graph, x: Value, y: Value) -> str:
    is_zero = isinstance(y, np.ndarray) and y.shape == () and y.dtype.kind == "f" and y == 0
    return graph.op("Relu", x) if is_zero else graph.op("Max", x, y)


def _divide(graph: Graph, x: Value, y: Value) -> str:
    """By a reciprocal where XLA uses one, since a last bit matters in the sample times of a long signal."""
    if x.dtype.kind == "f" and (isinstance(y, np.ndarray) or math.prod(y.shape) < math.prod(x.shape)):
        return graph.op("Mul", x, graph.op("Reciprocal", y))
    return graph.op("Div", x, y)


def _select(graph: Graph, which: Value, *cases: Value) -> Operand:
    boolean = cases[0].dtype == bool  # which ONNX Runtime's Where does not take
    chosen, *others = (graph.cast(case, np.int32) if boolean else case for case in cases)
    for index, case in enumerate(others, 1):
        picked = which if which.dtype == bool else graph.op("Equal", which, np.array(index, which.dtype))
        chosen = graph.op("Where", picked, case, chosen)
    return graph.cast(chosen, bool) if boolean else chosen


def _broadcast(graph: Graph, x: Value, *, shape: tuple, broadcast_dimensions: tuple, **_: Any) -> str:
    sizes = dict(zip(broadcast_dimensions, x.shape, strict=True))
    aligned = tuple(sizes.get(axis, 1) for axis in range(len(shape)))
    reshaped = graph.reshape(x, aligned)
    return reshaped if aligned == tuple(shape) else graph.op("Expand", reshaped, shape)


def _slice(graph: Graph, x: Value, *, start_indices: tuple, limit_indices: tuple, strides: Any) -> Operand:
    rank = len(x.shape)
    steps = strides or [1] * rank
    return graph.op("Slice", x, start_indices, limit_indices, range(rank), steps) if rank else x


def _reverse(graph: Graph, x: Value, *, dimensions: tuple) -> str:
    count, before_first = len(dimensions), -(2**62)
    return graph.op("Slice", x, [-1] * count, [before_first] * count, dimensions, [-1] * count)


def _pad(graph: Graph, x: Value, fill: Value, *, padding_config: tuple) -> Operand:
    padded: Operand = x
    shape, before, after = list(x.shape), [], []
    for axis, (low, high, between) in enumerate(padding_config):
        if between:  # as padding after each element, along a new axis
            spaced = graph.op("Unsqueeze", padded, [axis + 1])
            shape[axis] *= between + 1
            padded = graph.reshape(graph.op("Pad", spaced, [0, between], fill, [axis + 1]), shape)
        before.append(low)
        after.append(high - between)
    return graph.op("Pad", padded, before + after, fill) if any(before + after) else padded


def _reduce(operator: str, graph: Graph, x: Value, *, axes: tuple, **_: Any) -> Operand:
    if not axes:
        return x
    if x.dtype == bool:
        return graph.cast(graph.op(operator, graph.cast(x, np.int32), axes, keepdims=0), bool)
    return graph.op(operator, x, axes, keepdims=0)


def _position(operator: str, graph: Graph, x: Value, *, axes: tuple, index_dtype: Any) -> str:
    numbers = graph.cast(x, np.int32) if x.dtype == bool else x
    return graph.cast(graph.op(operator, numbers, axis=axes[0], keepdims=0), index_dtype)


def _top_k(graph: Graph, x: Value, *, k: int, axis: int = -1, **_: Any) -> list[str]:
    values, indices = graph.ops(2, "TopK", x, [k], axis=axis)
    return [values, graph.cast(indices, np.int32)]


def _sort(graph: Graph, *operands: Value, dimension: int, num_keys: int, **_: Any) -> list[str]:
    if num_keys > 1:
        raise Untranslatable("with several keys")
    keys = operands[0]
    order = graph.ops(2, "TopK", keys, [keys.shape[dimension]], axis=dimension, largest=0)[1]
    return [graph.op("GatherElements", x, order, axis=dimension) for x in operands]


def _dot(graph: Graph, left: Value, right: Value, *, dimension_numbers: tuple, **_: Any) -> str:
    (left_summed, right_summed), (left_batch, right_batch) = dimension_numbers
    rows = [axis for axis in range(len(left.shape)) if axis not in (*left_summed, *left_batch)]
    columns = [axis for axis in range(len(right.shape)) if axis not in (*right_summed, *right_batch)]

    def matrices(x: Value, *groups: Sequence[int]) -> str:
        sizes = [math.prod(x.shape[axis] for axis in group) for group in groups]
        ordered = graph.transpose(x, [axis for group in groups for axis in group])
        return graph.reshape(ordered, sizes if left_batch else sizes[1:])

    product = graph.op(
        "MatMul",
        matrices(left, left_batch, rows, left_summed),
        matrices(right, right_batch, right_summed, columns),
    )
    shape = [left.shape[axis] for axis in (*left_batch, *rows)] + [right.shape[axis] for axis in columns]
    return graph.reshape(product, shape)


def _convolve(graph: Graph, x: Value, kernel: Value, **params: Any) -> Operand:
    if params["batch_group_count"] > 1 or max(params["lhs_dilation"]) > 1:
        raise Untranslatable("when it is transposed or has batch groups")
    input_order, kernel_order, output_order = params["dimension_numbers"]
    result = graph.op(
        "Conv",
        graph.transpose(x, input_order),
        graph.transpose(kernel, kernel_order),
        strides=params["window_strides"],
        pads=np.transpose(params["padding"]).ravel().tolist(),
        dilations=params["rhs_dilation"],
        group=params["feature_group_count"],
    )
    return graph.transpose(result, np.argsort(output_order).tolist())


def _round(graph: Graph, x: Value, *, rounding_method: lax.RoundingMethod) -> str:
    if rounding_method == lax.RoundingMethod.TO_NEAREST_EVEN:
        return graph.op("Round", x)
    size = graph.op("Floor", graph.op("Add", graph.op("Abs", x), np.array(0.5, x.dtype)))
    return graph.op("Mul", graph.op("Sign", x), size)


_SAME_NAME = """abs acos acosh add asin asinh atan atanh ceil cos cosh erf exp floor log min mul neg pow sign
sin sinh sqrt sub tan tanh"""

OPERATORS: dict[str, Rule] = {
    **{name: _same(name.capitalize()) for name in _SAME_NAME.split()},
    **{name: _logical(name.capitalize()) for name in ("and", "not", "or", "xor")},
    "add_any": _same("Add"),
    "argmax": partial(_position, "ArgMax"),
    "argmin": partial(_position, "ArgMin"),
    "broadcast_in_dim": _broadcast,
    "concatenate": lambda graph, *parts, dimension: graph.op("Concat", *parts, axis=dimension),
    "conv_general_dilated": _convolve,
    "convert_element_type": lambda graph, x, new_dtype, **_: (
        x if x.dtype == new_dtype else graph.cast(x, new_dtype)
    ),
    "cumsum": lambda graph, x, axis, reverse: graph.op("CumSum", x, np.array(axis), reverse=int(reverse)),
    "div": _divide,
    "dot_general": _dot,
    "eq": _same("Equal"),
    "ge": _same("GreaterOrEqual"),
    "gt": _same("Greater"),
    "le": _same("LessOrEqual"),
    "logistic": _same("Sigmoid"),
    "lt": _same("Less"),
    "max": _maximum,
    "pad": _pad,
    "reduce_and": partial(_reduce, "ReduceMin"),
    "reduce_max": partial(_reduce, "ReduceMax"),
    "reduce_min": partial(_reduce, "ReduceMin"),
    "reduce_or": partial(_reduce, "ReduceMax"),
    "reduce_prod": partial(_reduce, "ReduceProd"),
    "reduce_sum": partial(_reduce, "ReduceSum"),
    "rem": _same("Mod", fmod=1),
    "reshape": lambda graph, x, new_sizes, dimensions, **_: graph.reshape(
        graph.transpose(x, dimensions or ()), new_sizes
    ),
    "rev": _reverse,
    "round": _round,
    "select_n": _select,
    "slice": _slice,
    "sort": _sort,
    "squeeze": lambda graph, x, dimensions: graph.op("Squeeze", x, dimensions),
    "tile": lambda graph, x, reps: graph.op("Tile", x, reps),
    "top_k": _top_k,
    "transpose": lambda graph, x, permutation: graph.transpose(x, permutation),
    # These two are made by the rules in `indexing`.
    "take_rows": lambda graph, x, rows: graph.op("Gather" if len(x.shape) > 1 else "GatherElements", x, rows),
    "put_elements": lambda graph, *operands, reduction: graph.op(
        "ScatterElements", *operands, reduction=reduction
    ),
}
