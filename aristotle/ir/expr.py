"""Integer expressions with C's meaning: one node type for indices, guards and loop bounds."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any

from aristotle.errors import InputError

GLOBAL_IDS = ("x", "y", "z")
LOCAL_IDS = ("lx", "ly", "lz")
GROUP_IDS = ("gx", "gy", "gz")

PRECEDENCE = {
    "||": 1, "&&": 2, "|": 3, "^": 4, "&": 5, "==": 6, "!=": 6, "<": 7, "<=": 7, ">": 7, ">=": 7,
    "<<": 8, ">>": 8, "+": 9, "-": 9, "*": 10, "/": 10, "%": 10,
}  # fmt: skip
_TIGHTEST = 11

# Substituting loop starts into one another can square a text's length at each level.
_MAX_TEXT = 20_000


def _divide(a: Any, b: Any) -> Any:
    # C rounds towards zero, Python downwards.
    return abs(a) // abs(b) * (1 - 2 * ((a < 0) != (b < 0)))


# Each works on Python integers and on NumPy arrays alike.
OPERATIONS: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _divide,
    "%": lambda a, b: a - _divide(a, b) * b,
    "<<": operator.lshift,
    ">>": operator.rshift,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "<": lambda a, b: (a < b) * 1,
    "<=": lambda a, b: (a <= b) * 1,
    ">": lambda a, b: (a > b) * 1,
    ">=": lambda a, b: (a >= b) * 1,
    "==": lambda a, b: (a == b) * 1,
    "!=": lambda a, b: (a != b) * 1,
    "&&": lambda a, b: ((a != 0) & (b != 0)) * 1,
    "||": lambda a, b: ((a != 0) | (b != 0)) * 1,
    "min": lambda a, b: b + (a - b) * (a < b),
    "max": lambda a, b: b + (a - b) * (a > b),
    "?:": lambda test, a, b: b + (a - b) * (test != 0),
}


class LongExpressionError(InputError):
    """It can arise from source too, whose author never saw the field."""

    def __str__(self) -> str:
        return self.problem


class Expr:
    """An immutable node. `op` is `const`, `name`, `random` or a key of OPERATIONS.

    `random(extent, draw)` is a data-dependent value below `extent`: it differs between work-items,
    and changes whenever `draw` does. Nodes are equal when their texts are, which makes them cheap keys.
    """

    __slots__ = ("depth", "names", "op", "operands", "text", "value")

    def __init__(self, op: str, operands: tuple[Expr, ...] = (), value: int = 0, name: str = "") -> None:
        self.op = op
        self.operands = operands
        self.value = value
        self.depth: int = 1
        self.names: frozenset[str] = frozenset((name,) if name else GLOBAL_IDS if op == "random" else ())
        for operand in operands:
            self.depth = max(self.depth, operand.depth + 1)
            self.names |= operand.names
        self.text: str = _spell(op, operands) if operands else name or str(value)
        if len(self.text) > _MAX_TEXT:
            raise LongExpressionError(
                "maps", "an index is too long to analyse once its variables are expanded; simplify it"
            )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Expr) and self.text == other.text

    def __hash__(self) -> int:
        return hash(self.text)

    def __repr__(self) -> str:
        return self.text

    def __add__(self, other: Expr | int) -> Expr:
        return apply("+", self, other)

    def __sub__(self, other: Expr | int) -> Expr:
        return apply("-", self, other)

    def __mul__(self, other: Expr | int) -> Expr:
        return apply("*", self, other)

    @property
    def is_drawn(self) -> bool:
        """Whether a random draw stands for data in it."""
        return "random(" in self.text

    @property
    def is_const(self) -> bool:
        return self.op == "const"


def _spell(op: str, operands: tuple[Expr, ...]) -> str:
    if op == "?:":
        return "({} ? {} : {})".format(*operands)
    if op not in PRECEDENCE:
        return f"{op}({', '.join(operand.text for operand in operands)})"
    level = PRECEDENCE[op]
    sides = []
    for operand, least in zip(operands, (level, level + 1), strict=True):
        inner = PRECEDENCE.get(operand.op, _TIGHTEST)
        # Few readers know where C ranks shifts and bit operators, and compilers warn about it.
        unclear = op in ("||", "|", "^", "&", "<<", ">>") and operand.op != op and inner < _TIGHTEST
        sides.append(f"({operand.text})" if inner < least or unclear else operand.text)
    return (op if op == "*" else f" {op} ").join(sides)


@lru_cache(maxsize=4096)
def const(value: int) -> Expr:
    return Expr("const", value=value)


@lru_cache(maxsize=4096)
def name(text: str) -> Expr:
    return Expr("name", name=text)


ZERO = const(0)
ONE = const(1)


@lru_cache(maxsize=16384)
def apply(op: str, *given: Expr | int) -> Expr:
    """A node, with constants folded and identities dropped."""
    operands = tuple(const(operand) if isinstance(operand, int) else operand for operand in given)
    first, last = operands[0], operands[-1]
    undefined = (op in ("/", "%") and last.value == 0) or (op in ("<<", ">>") and not 0 <= last.value < 63)
    if op != "random" and not undefined and all(operand.is_const for operand in operands):
        return const(int(OPERATIONS[op](*(operand.value for operand in operands))))
    if op == "*" and ZERO in operands:
        return ZERO
    if (op in ("+", "-") and last == ZERO) or (op in ("*", "/") and last == ONE):
        return first
    if (op == "+" and first == ZERO) or (op == "*" and first == ONE):
        return last
    if op in ("+", "-") and last.value < 0:
        return Expr("-" if op == "+" else "+", (first, const(-last.value)))
    return Expr(op, operands)


def total(parts: Iterable[Expr]) -> Expr:
    return sum(parts, ZERO)


def all_of(conditions: Iterable[Expr | None]) -> Expr | None:
    """The conjunction of the conditions given, or None if there is none."""
    joined = None
    for condition in conditions:
        if condition is not None:
            joined = condition if joined is None else apply("&&", joined, condition)
    return joined


def substitute(expr: Expr, replacements: Mapping[str, Expr]) -> Expr:
    if expr.names.isdisjoint(replacements):
        return expr
    if expr.op == "name":
        return replacements[expr.text]
    return apply(expr.op, *(substitute(operand, replacements) for operand in expr.operands))


def contains(expr: Expr, op: str) -> bool:
    return expr.op == op or any(contains(operand, op) for operand in expr.operands)


def nodes(expr: Expr) -> Iterator[Expr]:
    yield expr
    for operand in expr.operands:
        yield from nodes(operand)
