"""Quick reasoning about expressions whose sizes are free. An answer of no only means that no argument was found.

It proposes the bounds and the tests of a rewrite. The proof takes none of that on trust.
"""

from collections.abc import Iterable, Mapping
from math import prod

from aristotle.ir.expr import ONE, ZERO, Expr, apply, const, total
from aristotle.ir.linear import join
from aristotle.ir.logic import OPPOSITES, conjuncts, negate, slack
from aristotle.ir.simplify import rebuilt
from aristotle.transform.legality.forms import by_pitch, collected, factored

Ends = tuple[Expr | None, Expr | None]

_DEPTH = 2
_MOST_STEPS = 150  # for one question, as nested minimums and maximums double the cases
_NO_SIZES: frozenset[str] = frozenset()


class Prover:
    """Knows that some margins are zero or more, and that all names are but for the `signed` ones."""

    def __init__(self, sizes: frozenset[str], signed: frozenset[str], margins: Iterable[Expr] = ()) -> None:
        self.sizes, self.signed = sizes, signed
        self.margins = list(dict.fromkeys(margins))
        self._proved: dict[tuple[Expr, int], bool] = {}
        self._steps_left: int | None = None

    def given(self, tests: Iterable[Expr]) -> "Prover":
        margins = (slack(part) for test in tests for part in conjuncts(test))
        fresh = [margin for margin in margins if margin and margin not in self.margins]
        return Prover(self.sizes, self.signed, [*self.margins, *fresh]) if fresh else self

    def holds(self, test: Expr) -> bool:
        if test.op in ("&&", "||"):
            return (all if test.op == "&&" else any)(map(self.holds, test.operands))
        if test.op == "!=":
            return any(self.holds(apply(op, *test.operands)) for op in "<>")
        if test.op == "==":
            return all(self.holds(apply(op, *test.operands)) for op in ("<=", ">="))
        margin = slack(test)
        return self.is_natural(margin) if margin else test.is_const and bool(test.value)

    def is_ordered(self, low: Expr, high: Expr) -> bool:
        return self.is_natural(high - low)

    def is_natural(self, expr: Expr, depth: int = _DEPTH) -> bool:
        if expr.is_const:
            return expr.value >= 0
        if (expr, depth) not in self._proved:
            is_outermost = self._steps_left is None
            self._steps_left = _MOST_STEPS if self._steps_left is None else self._steps_left - 1
            self._proved[expr, depth] = False
            if self._steps_left > 0:
                self._proved[expr, depth] = self._is_natural_by_rows(expr, depth) or self._is_natural(expr, depth)
            is_found = self._proved[expr, depth]
            if is_outermost:
                self._steps_left = None
            elif not is_found and self._steps_left <= 0:  # it was cut short, and a later question may get further
                del self._proved[expr, depth]
            return is_found
        return self._proved[expr, depth]

    def _is_natural_by_rows(self, expr: Expr, depth: int) -> bool:
        rows = by_pitch(expr, self.sizes)
        if not rows.keys() - {ONE}:
            return False
        return all(self.is_natural(pitch, depth) and self.is_natural(join(row), depth) for pitch, row in rows.items())

    def _is_natural(self, expr: Expr, depth: int) -> bool:
        found = collected(join(collected(expr, self.sizes)), _NO_SIZES)
        if all(term.factor > 0 and self._is_natural_atom(term.atom, term.scale, depth) for term in found):
            return True
        factors = [_factors(term.atom) for term in found]
        for common in (part for part in factors[0] if len(found) > 1 and all(part in other for other in factors)):
            rest = total(_without(parts, common) * term.factor for parts, term in zip(factors, found, strict=True))
            if (
                all(term.scale == ONE for term in found)
                and self.is_natural(common, depth)
                and self.is_natural(rest, depth)
            ):
                return True
        for term, parts in zip(found, factors, strict=True):
            # A plane of `nx*ny` is at least a row.
            if len(parts) > 1 and term.factor > 0 and term.scale == ONE and depth and self._is_plane(parts, depth):
                rest = join(other for other in found if other != term)
                if any(self.is_natural(rest + _without(parts, part) * term.factor, depth) for part in parts):
                    return True
        choices = [term for term in found if term.atom.op in ("min", "max")]
        # Splitting first where both sides must hold loses nothing.
        for term in sorted(choices, key=lambda term: (term.atom.op == "min") != (term.factor > 0))[:1]:
            rest = join(other for other in found if other != term)
            needs_both = (term.atom.op == "min") == (term.factor > 0)
            sides = (self.is_natural(rest + side * term.scale * term.factor, depth) for side in term.atom.operands)
            if term.scale == ONE and (all if needs_both else any)(sides):
                return True
        signs = {term.atom: term.factor for term in found if term.atom != ONE and term.scale == ONE}
        for margin in self.margins if depth else ():
            for term in collected(margin, _NO_SIZES):
                times = signs.get(term.atom, 0) // term.factor
                if times > 0 and self.is_natural(join(collected(expr - margin * times, _NO_SIZES)), depth - 1):
                    return True
        return False

    def _is_plane(self, factors: list[Expr], depth: int) -> bool:
        return all(factor.text in self.sizes and self.is_natural(factor - 1, depth) for factor in factors)

    def _is_natural_atom(self, atom: Expr, scale: Expr, depth: int) -> bool:
        op, operands = atom.op, atom.operands
        if scale != ONE:  # a constant that is undefined
            return False
        if not operands or op in (*OPPOSITES, "&&", "||", "random"):
            return atom.text not in self.signed
        if op in ("&", "max"):
            return any(self.is_natural(side, depth) for side in operands)
        parts = operands[1:] if op == "?:" else operands[:1] if op in ("%", ">>", "<<") else operands
        return all(self.is_natural(part, depth) for part in parts)

    def simplified(self, expr: Expr) -> Expr:
        """Without the minimums, maximums and choices whose outcome is known."""

        def settled(node: Expr) -> Expr:
            if node.op in ("min", "max"):
                for low, high in (node.operands, node.operands[::-1]):
                    if self.is_ordered(low, high):
                        return low if node.op == "min" else high
            if node.op == "?:":
                test, then, otherwise = node.operands
                return then if self.holds(test) else otherwise if self.holds(negate(test)) else node
            return node

        return factored(rebuilt(factored(expr, self.sizes), settled), self.sizes)

    def ends(self, expr: Expr, variables: Mapping[str, Ends]) -> Ends:
        """Never too narrow, wherever the expression is defined. Other names than `variables` stand for themselves."""
        low, high = self._ends_of(factored(expr, self.sizes), variables)
        return low and self.simplified(low), high and self.simplified(high)

    def _ends_of(self, expr: Expr, variables: Mapping[str, Ends]) -> Ends:
        if expr.names.isdisjoint(variables):
            return expr, expr
        if expr.op == "name":
            return variables[expr.text]
        return self._ends(expr.op, *[self._ends_of(operand, variables) for operand in expr.operands][-2:])

    def _ends(self, op: str, left: Ends, right: Ends) -> Ends:
        (a, b), (c, d) = left, right

        def both(how: str, first: Expr | None, second: Expr | None) -> Expr | None:
            return first and second and apply(how, first, second)

        def is_at_least(end: Expr | None, least: int) -> bool:
            return end is not None and self.is_natural(end - least)

        if op == "+":
            return both(op, a, c), both(op, b, d)
        if op == "-":
            return both(op, a, d), both(op, b, c)
        if op == "min":
            return both(op, a, c), both(op, b, d) or b or d
        if op == "max":
            return both(op, a, c) or a or c, both(op, b, d)
        if op == "?:":
            return both("min", a, c), both("max", b, d)
        if op in (*OPPOSITES, "&&", "||"):
            return ZERO, ONE
        is_left_natural, is_right_natural = is_at_least(a, 0), is_at_least(c, 0)
        if op == "*":
            if (is_left_natural and (is_right_natural or a == b)) or (is_right_natural and c == d):
                return both(op, a, c), both(op, b, d)
            if c and c == d and self.is_natural(ZERO - c):
                return both(op, b, c), both(op, a, c)
        if op in ("/", ">>", "<<") and c == d and is_right_natural:
            return both(op, a, c), both(op, b, c)
        if op == "%" and d and is_right_natural:
            return (ZERO if is_left_natural else ONE - d), (apply("min", d - 1, b) if is_left_natural and b else d - 1)
        if op == "&" and (is_left_natural or is_right_natural):
            highs = [high for high, is_natural in ((b, is_left_natural), (d, is_right_natural)) if high and is_natural]
            return ZERO, both("min", highs[0], highs[-1]) if highs else None
        if op in ("|", "^") and is_left_natural and is_right_natural and b and d and b.is_const and d.is_const:
            return ZERO, const((1 << max(b.value, d.value).bit_length()) - 1)
        return None, None


def _factors(product: Expr) -> list[Expr]:
    return [part for side in product.operands for part in _factors(side)] if product.op == "*" else [product]


def _without(factors: list[Expr], one: Expr) -> Expr:
    return prod(factors[: factors.index(one)] + factors[factors.index(one) + 1 :], start=ONE)
