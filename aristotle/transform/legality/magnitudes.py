"""Limits on sizes and origins under which no index arithmetic passes 32 bits.

Each expression is bounded by a polynomial in those, with no negative coefficient. A linear one gives each of its
names a limit. The products of names get one test, in 64 bits.
"""

from collections import Counter
from collections.abc import Mapping
from math import prod

from aristotle.ir.expr import Expr, name, total
from aristotle.ir.logic import OPPOSITES
from aristotle.transform.refusals import RefusalError

Polynomial = Counter[tuple[str, ...]]
Magnitude = tuple[Polynomial, Polynomial]  # how far below zero it can be, and how far above

INT_MAX = 2**31 - 1
PRODUCTS_LIMIT = 3 * 2**29  # which leaves a quarter of the range for the linear terms
_LIMIT_BITS = 3


def constant(low: int, high: int) -> Magnitude:
    below, above = (Polynomial({(): end} if end > 0 else {}) for end in (-low, high))
    return below, above


class Magnitudes:
    def __init__(self, symbols: frozenset[str], origins: frozenset[str]) -> None:
        """The symbols are tested to be zero or more."""
        self.symbols, self.origins = symbols, origins
        self._bounds: dict[frozenset[tuple[tuple[str, ...], int]], Polynomial] = {}

    def add(self, expr: Expr, variables: Mapping[str, Magnitude]) -> Magnitude:
        """Notes that it and all its parts must fit."""
        if expr.is_const:
            return constant(expr.value, expr.value)
        if expr.op == "name" and expr.text in variables:
            return variables[expr.text]
        if expr.op == "name":
            if expr.text not in self.symbols:
                raise RefusalError("an index depends on a value that is not known at the top of the kernel")
            found: Magnitude = Counter(), Counter({(expr.text,): 1})
        elif quotient := _scaled_quotient(expr):
            dividend, factor = quotient
            below, above = self.add(dividend, variables)
            found = _times(below, Counter({(): factor})), _times(above, Counter({(): factor}))
        else:
            found = self._combined(expr, [self.add(operand, variables) for operand in expr.operands])
        self._bounds |= {frozenset(side.items()): side for side in found}
        return found

    def _combined(self, expr: Expr, sides: list[Magnitude]) -> Magnitude:
        (a_below, a_above), (b_below, b_above) = sides[-2:]
        op, right = expr.op, expr.operands[-1]
        if op in (*OPPOSITES, "&&", "||"):
            return constant(0, 1)
        if op == "+":
            return a_below + b_below, a_above + b_above
        if op == "-":
            return a_below + b_above, a_above + b_below
        if op in ("<<", ">>") and not 0 <= right.value < 32:
            raise RefusalError(f"an index is shifted by {right.value} bits")
        if op == "<<" and right.is_const:
            op, (b_below, b_above) = "*", constant(0, 1 << right.value)
        if op == "*":
            return _times(a_below, b_above) | _times(a_above, b_below), _times(a_above, b_above) | _times(
                a_below, b_below
            )
        if op == "min":
            return a_below | b_below, min(a_above, b_above, key=self._novelty)
        if op == "max":
            return min(a_below, b_below, key=self._novelty), a_above | b_above
        if op == "?:":
            return a_below | b_below, a_above | b_above
        if op in ("/", ">>"):
            divisor = max(1, 1 << right.value if op == ">>" and right.is_const else right.value)
            if op == "/" and b_below:  # a negative divisor turns the sign
                a_below = a_above = a_below | a_above
            return _divided(a_below, divisor), _divided(a_above, divisor)
        if op == "%":
            return min(a_below, b_above | b_below, key=self._novelty), b_above | b_below
        if op == "&" and not (a_below and b_below):
            return Counter(), min((high for low, high in sides if not low), key=self._novelty)
        if op in ("|", "^") and not (a_below or b_below):
            return Counter(), a_above + b_above
        raise RefusalError(f"an index uses `{op}` on values that have no known bound")

    def _novelty(self, bound: Polynomial) -> tuple[int, int, int]:
        """Of two bounds, the better adds no name to the test of products, or else no origin."""
        names = {symbol for monomial in bound for symbol in monomial}
        multiplied = {symbol for known in self._bounds.values() for key in known if len(key) > 1 for symbol in key}
        return len(names - multiplied), len(names & self.origins), bound.total()

    def limits(self) -> tuple[dict[str, int], Expr | None]:
        """What each name must stay below, and the products whose sum must stay within PRODUCTS_LIMIT."""
        limits: dict[str, int] = {}
        products: Polynomial = Counter()
        for bound in self._bounds.values():
            linear = {key[0]: factor for key, factor in bound.items() if len(key) == 1}
            nonlinear = Counter({key: factor for key, factor in bound.items() if len(key) > 1})
            products |= nonlinear
            room = INT_MAX - bound[()] - (PRODUCTS_LIMIT if nonlinear else 0)
            if room < 0:
                raise RefusalError("an index can pass 2^31 at any size")
            for symbol in {symbol for key in bound for symbol in key}:
                share = room // (len(linear) * linear[symbol]) if symbol in linear else INT_MAX
                limits[symbol] = min(share if share == INT_MAX else _rounded_down(share), limits.get(symbol, share))
        while sum(factor * prod(limits[symbol] for symbol in key) for key, factor in products.items()) >= 2**63:
            largest = max(sorted({symbol for key in products for symbol in key}), key=limits.__getitem__)
            limits[largest] = 1 << limits[largest].bit_length() - 2
        monomials = (prod(map(name, key[1:]), start=name(key[0])) * factor for key, factor in sorted(products.items()))
        return limits, total(monomials) if products else None


def _scaled_quotient(expr: Expr) -> tuple[Expr, int] | None:
    """`x / 1024*512` is at most `x` times 1. Bounding the quotient first would give `x` times 512."""
    for left, right in (expr.operands, expr.operands[::-1]) if expr.op == "*" else ():
        if left.op == "/" and all(part.is_const and part.value > 0 for part in (left.operands[1], right)):
            return left.operands[0], -(-right.value // left.operands[1].value)
    return None


def _times(a: Polynomial, b: Polynomial) -> Polynomial:
    product: Polynomial = Counter()
    for left, first in a.items():
        for right, second in b.items():
            product[tuple(sorted(left + right))] += first * second
    return product


def _divided(bound: Polynomial, divisor: int) -> Polynomial:
    return Counter({key: -(-factor // divisor) for key, factor in bound.items()})


def _rounded_down(limit: int) -> int:
    dropped = max(0, limit.bit_length() - _LIMIT_BITS)
    return limit >> dropped << dropped
