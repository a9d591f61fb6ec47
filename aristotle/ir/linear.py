"""An expression as a sum of terms, each a whole factor times a size times one variable part."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from aristotle.ir.expr import ONE, ZERO, Expr


class Term(NamedTuple):
    factor: int
    scale: Expr  # made of sizes alone, such as a pitch; it stays a symbol so that it can vary at run time
    atom: Expr  # a variable, ONE, or a part that is not linear

    @property
    def expr(self) -> Expr:
        return self.atom * self.scale * self.factor


@lru_cache(maxsize=8192)
def terms(expr: Expr, sizes: frozenset[str]) -> tuple[Term, ...]:
    """The terms of `expr`, where `sizes` are the names that hold for the whole launch.

    Terms of unlike factors stay apart: `(x + y)*2048 + x` shows a pitch that `2049*x + 2048*y` hides.
    """
    signs: dict[tuple[int, Expr, Expr], int] = {}
    for factor, scale, atom in _expand(expr, sizes):
        key = (1 if atom == ONE else abs(factor) or 1, scale, atom)
        signs[key] = signs.get(key, 0) + factor // key[0]
    return tuple(Term(size * sign, scale, atom) for (size, scale, atom), sign in signs.items() if sign)


def _expand(expr: Expr, sizes: frozenset[str]) -> list[Term]:
    if expr.is_const:
        return [Term(expr.value, ONE, ONE)] if expr.value else []
    if expr.op in ("+", "-"):
        left, right = (_expand(operand, sizes) for operand in expr.operands)
        return left + (right if expr.op == "+" else _scaled(right, -1, ONE))
    if expr.op == "<<" and expr.operands[1].is_const and 0 <= expr.operands[1].value < 63:
        return _scaled(_expand(expr.operands[0], sizes), 1 << expr.operands[1].value, ONE)
    if expr.op == "*":
        for varying, fixed in (expr.operands, expr.operands[::-1]):
            if fixed.is_const:
                return _scaled(_expand(varying, sizes), fixed.value, ONE)
        for varying, fixed in (expr.operands, expr.operands[::-1]):
            if fixed.names <= sizes:
                return _scaled(_expand(varying, sizes), 1, fixed)
    return [Term(1, expr, ONE) if expr.names <= sizes else Term(1, ONE, expr)]


def _scaled(given: list[Term], factor: int, scale: Expr) -> list[Term]:
    return [Term(term.factor * factor, _product(term.scale, scale), term.atom) for term in given]


def _product(a: Expr, b: Expr) -> Expr:
    # One order for both, so that n*m and m*n are the same scale.
    return a * b if a.text <= b.text else b * a


def join(given: Iterable[Term]) -> Expr:
    joined = ZERO
    for term in sorted(given, key=lambda term: (term.atom == ONE, term.factor < 0)):
        size = term._replace(factor=abs(term.factor)).expr
        joined = joined + size if term.factor > 0 else joined - size
    return joined


def simplify(expr: Expr) -> Expr:
    """The same value, with like terms cancelled."""
    return join(terms(expr, frozenset()))
