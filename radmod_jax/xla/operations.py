"""Counts a program's arithmetic. XLA's own count takes a loop's body once, and varies with the device."""

import math
from typing import Any


def product_operations(jaxpr: Any) -> float:
    """Twice the real multiply-adds in matrix products and convolutions. NaN if that depends on the data."""
    total = 0.0
    for equation in jaxpr.eqns:
        params, name = equation.params, equation.primitive.name
        if name in ("dot_general", "conv_general_dilated"):
            result = equation.outvars[0].aval
            complex_operands = sum(operand.aval.dtype.kind == "c" for operand in equation.invars)
            total += 2 * 2**complex_operands * result.size * _terms(equation)
        elif name == "cond":
            # Of the forms that differ by platform, the last is the plain one.
            branches = params["branches"][-1:] if params.get("branches_platforms") else params["branches"]
            total += max(map(product_operations, branches))
        elif inner := sum(product_operations(body) for body in params.values() if hasattr(body, "eqns")):
            total += inner * {"scan": params.get("length", 1), "while": math.nan}.get(name, 1)
    return total


def _terms(equation: Any) -> float:
    """The products that are summed for each value of the result."""
    left, right = (operand.aval for operand in equation.invars)
    numbers = equation.params["dimension_numbers"]
    if equation.primitive.name == "dot_general":
        return math.prod(left.shape[axis] for axis in numbers[0][0])
    return right.size / right.shape[numbers.rhs_spec[0]] / math.prod(equation.params["lhs_dilation"])
