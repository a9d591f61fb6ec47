"""The least and the greatest value that an expression can take. Never too narrow, sometimes too wide."""

from collections.abc import Mapping

from aristotle.ir.expr import OPERATIONS, Expr
from aristotle.ir.parse import MAX_VALUE

Range = tuple[int, int]


class UnboundedError(Exception):
    """The expression may be undefined or overflow."""


def bounds(expr: Expr, ranges: Mapping[str, Range]) -> Range:
    if expr.op == "name":
        return ranges[expr.text]
    if expr.op == "const":
        return expr.value, expr.value
    low, high = _combine(expr, *[bounds(operand, ranges) for operand in expr.operands])
    if low < -MAX_VALUE or high > MAX_VALUE:
        raise UnboundedError(f"{expr} can exceed 2^60")
    return low, high


def _combine(expr: Expr, a: Range, b: Range, c: Range = (0, 0)) -> Range:
    op = expr.op
    if op == "+":
        return a[0] + b[0], a[1] + b[1]
    if op == "-":
        return a[0] - b[1], a[1] - b[0]
    if op in ("/", "%") and b[0] <= 0 <= b[1]:
        raise UnboundedError(f"{expr} can divide by zero")
    if op in ("<<", ">>") and not 0 <= b[0] <= b[1] <= 62:
        raise UnboundedError(f"{expr} can shift by less than 0 or more than 62")
    if op in ("*", "/", "<<", ">>", "min", "max"):
        corners = [OPERATIONS[op](left, right) for left in a for right in b]
        return min(corners), max(corners)
    if op == "random":
        if not 1 <= a[0] <= a[1] < 2**31:
            raise UnboundedError("the extent of random must be from 1 to 2^31 - 1")
        return 0, a[1] - 1
    if op == "?:":
        return min(b[0], c[0]), max(b[1], c[1])
    if a[0] == a[1] and b[0] == b[1]:
        exact = OPERATIONS[op](a[0], b[0])
        return exact, exact
    if op == "%":
        largest = max(-b[0], b[1]) - 1
        return max(min(a[0], 0), -largest), min(max(a[1], 0), largest)
    if op == "&" and max(a[0], b[0]) >= 0:
        return 0, min(side[1] for side in (a, b) if side[0] >= 0)
    if op in ("&", "|", "^"):
        limit = 1 << max(abs(end) for end in (*a, *b)).bit_length()
        return (0 if min(a[0], b[0]) >= 0 else -limit), limit - 1
    return 0, 1
