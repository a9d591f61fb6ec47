"""The value of an expression, for one work-item or for NumPy arrays of them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from aristotle.ir.expr import OPERATIONS, Expr

# A name without a value, a zero divisor, a constant past 63 bits, a negative shift.
EVALUATION_FAULTS = (KeyError, ZeroDivisionError, OverflowError, ValueError)


def evaluate(expr: Expr, values: Mapping[str, Any]) -> Any:
    op = expr.op
    if op == "name":
        return values[expr.text]
    if op == "const":
        return expr.value
    first, last = evaluate(expr.operands[0], values), evaluate(expr.operands[-1], values)
    if op == "random":
        return _pick(scramble(values["x"] + values["y"] * 40503 + values["z"] * 7919 + 1), first, last)
    if op == "?:":
        return OPERATIONS[op](first, evaluate(expr.operands[1], values), last)
    return OPERATIONS[op](first, last)


def scramble(number: Any) -> Any:
    """The 32-bit hash of the same name in `kernels/prelude.cl`."""
    mixed = _times(number, 0x9E3779B1)
    mixed = _times(mixed ^ (mixed >> 15), 0x85EBCA6B)
    return mixed ^ (mixed >> 13)


def _pick(seed: Any, extent: Any, draw: Any) -> Any:
    return _times(seed, _times(draw * 2 + 1, 0x9E3779B1)) * extent >> 32


def _times(a: Any, b: Any) -> Any:
    """The low 32 bits of a product. They survive the wrap-around of 64-bit arithmetic."""
    return np.multiply(a, b, dtype=np.int64) & 0xFFFFFFFF
