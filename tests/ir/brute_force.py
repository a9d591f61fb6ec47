"""Seeded expressions, and their values at every point of a small grid."""

import numpy as np

from aristotle.ir.expr import OPERATIONS, apply, const, name

EVERY_OPERATOR = (*OPERATIONS, *"++--**/%", "min", "max")
COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")


def draw_expression(random, names, depth=3, operators=EVERY_OPERATOR):
    if not depth or random.random() < 0.2:
        return name(random.choice(names)) if random.random() < 0.65 else const(random.randint(-4, 9))
    op = random.choice(operators)
    operands = [draw_expression(random, names, depth - 1, operators) for _ in range(3 if op == "?:" else 2)]
    if op in ("/", "%", "<<", ">>") and random.random() < 0.6:
        operands[1] = const(random.choice((1, 2, 3, 4, -3) if op in "/%" else (1, 2, 3)))
    return apply(op, *operands)


def draw_test(random, names, depth=1, operators=EVERY_OPERATOR):
    return apply(random.choice(COMPARISONS), *(draw_expression(random, names, depth, operators) for _ in range(2)))


def points(ranges):
    axes = np.meshgrid(*(np.arange(low, high + 1) for low, high in ranges.values()))
    return {key: axis.ravel() for key, axis in zip(ranges, axes, strict=True)}


def values_of(expr, at):
    """As floats, with NaN where it is undefined or very large."""
    if not expr.operands:
        return (expr.value if expr.is_const else at[expr.text]) + np.zeros(len(next(iter(at.values()))))
    operands = [values_of(operand, at) for operand in expr.operands]
    is_defined = np.all(np.abs(operands) < 2**24, axis=0)
    if expr.op in ("/", "%"):
        is_defined &= operands[1] != 0
    if expr.op in ("<<", ">>"):
        is_defined &= (operands[1] >= 0) & (operands[1] < 16)
    result = OPERATIONS[expr.op](*(np.where(is_defined, operand, 1).astype(np.int64) for operand in operands))
    return np.where(is_defined, result, np.nan)


def holds_at(tests, at):
    return np.all([np.abs(values_of(test, at)) > 0 for test in (const(1), *tests)], axis=0)
