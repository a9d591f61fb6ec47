"""The value of an integer constant expression in the typed IR."""

import operator
from collections.abc import Callable

from aristotle.ir.tree import Node, Variable


def _quotient(left: int, right: int) -> int:
    return abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)


_UNARY: dict[str, Callable[[int], int]] = {"-": operator.neg, "+": operator.pos, "~": operator.inv, "!": operator.not_}
_BINARY: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "<<": operator.lshift,
    ">>": operator.rshift,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "/": _quotient,
    "%": lambda left, right: left - right * _quotient(left, right),
    "&&": lambda left, right: bool(left and right),
    "||": lambda left, right: bool(left or right),
}


def constant_value(node: Node, value_of: Callable[[Variable], int | None]) -> int | None:
    """None if it is not one, or is undefined."""
    if node.type.kind not in ("int", "bool"):
        return None
    if node.kind == "variable" and node.variable:
        return value_of(node.variable)
    parts = [value for part in node.children if (value := constant_value(part, value_of)) is not None]
    if len(parts) < len(node.children):
        return None
    if node.kind == "int":
        value = node.value
    elif node.kind in ("cast", "list") and len(parts) == 1:
        value = parts[0]
    elif node.kind == "conditional":
        value = parts[1] if parts[0] else parts[2]
    elif node.kind == "unary" and node.text in _UNARY:
        value = _UNARY[node.text](*parts)
    elif node.kind == "binary" and node.text in _BINARY and _is_defined(node.text, parts[1]):
        value = _BINARY[node.text](*parts)
    else:
        return None
    if node.type.kind == "bool":
        return int(bool(value))
    count = 1 << 8 * node.type.bytes
    least = -count // 2 if node.type.is_signed else 0
    return (value - least) % count + least


def _is_defined(op: str, right: int) -> bool:
    return 0 <= right < 64 if op in ("<<", ">>") else right != 0 or op not in ("/", "%")
