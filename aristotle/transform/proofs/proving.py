"""Small proofs about expressions whose sizes are free. An answer of no only means that none was found."""

from collections.abc import Iterable, Mapping

from aristotle.ir.expr import GLOBAL_IDS, GROUP_IDS, LOCAL_IDS, ONE, ZERO, Expr, apply, const
from aristotle.ir.kernel import GRID_SIZES
from aristotle.ir.linear import join, simplify, terms
from aristotle.ir.logic import conjuncts, negate, slack
from aristotle.ir.simplify import rebuilt

Ends = tuple[Expr | None, Expr | None]

_NATURAL = frozenset((*GLOBAL_IDS, *LOCAL_IDS, *GROUP_IDS, *GRID_SIZES))
_DEPTH = 3


class Prover:
    """Knows that some margins are zero or more, and that ids and tile coordinates are."""

    def __init__(self, margins: Iterable[Expr] = ()) -> None:
        self.margins = list(dict.fromkeys(margins))
        self._proved: dict[tuple[Expr, int], bool] = {}

    def given(self, margins: Iterable[Expr]) -> "Prover":
        fresh = [margin for margin in margins if margin not in self.margins]
        return Prover([*self.margins, *fresh]) if fresh else self

    def holds(self, test: Expr) -> bool:
        if test.op in ("&&", "||"):
            return (all if test.op == "&&" else any)(map(self.holds, test.operands))
        if test.op == "!=":
            return any(self.holds(apply(op, *test.operands)) for op in "<>")
        if test.op == "==":
            return simplify(test.operands[0] - test.operands[1]) == ZERO
        margin = slack(test)
        return self.is_natural(margin) if margin else test.is_const and bool(test.value)

    def is_ordered(self, low: Expr, high: Expr) -> bool:
        return self.is_natural(simplify(high - low))

    def is_natural(self, expr: Expr, depth: int = _DEPTH) -> bool:
        if expr.is_const:
            return expr.value >= 0
        if (expr, depth) not in self._proved:
            self._proved[expr, depth] = False
            self._proved[expr, depth] = self._is_natural(expr, depth)
        return self._proved[expr, depth]

    def _is_natural(self, expr: Expr, depth: int) -> bool:
        found = terms(expr, frozenset())
        if len(found) == 1 and found[0].factor > 0:
            if self._is_natural_atom(found[0].atom, depth):
                return True
        elif all(term.factor > 0 and self.is_natural(term.atom, depth) for term in found):
            return True
        for term in found:
            if term.atom.op in ("min", "max"):
                rest = join(other for other in found if other != term)
                sides = (simplify(rest + side * term.factor) for side in term.atom.operands)
                needs_both = (term.atom.op == "min") == (term.factor > 0)
                if (all if needs_both else any)(self.is_natural(side, depth) for side in sides):
                    return True
                break
        signs = {term.atom: term.factor for term in found if term.atom != ONE}
        for margin in self.margins if depth else ():
            for term in terms(margin, frozenset()):
                times = signs.get(term.atom, 0) // term.factor
                if times > 0 and self.is_natural(simplify(expr - margin * times), depth - 1):
                    return True
        return False

    def _is_natural_atom(self, atom: Expr, depth: int) -> bool:
        if atom.op == "name":
            return atom.text in _NATURAL or atom.text[0] == "#" or atom.text.endswith(("#step", "#first"))
        if atom.op == "&":
            return any(self.is_natural(simplify(side), depth) for side in atom.operands)
        parts = atom.operands[1:] if atom.op == "?:" else atom.operands[:1] if atom.op in ("%", ">>") else atom.operands
        return atom.op not in ("min", "max") and all(self.is_natural(simplify(part), depth) for part in parts)

    def simplified(self, expr: Expr) -> Expr:
        """Without the minimums, maximums and choices whose outcome is known."""

        def settled(node: Expr) -> Expr:
            if node.op in ("min", "max"):
                sides = tuple(map(simplify, node.operands))
                for low, high in (sides, sides[::-1]):
                    if self.is_ordered(low, high):
                        return low if node.op == "min" else high
                return apply(node.op, *sides)
            if node.op == "?:":
                test, then, otherwise = node.operands
                return then if self.holds(test) else otherwise if self.holds(negate(test)) else node
            return node

        return rebuilt(expr, settled)

    def ends(self, expr: Expr, variables: Mapping[str, Ends]) -> Ends:
        """Never too narrow. Names that are not among `variables` stand for themselves."""
        if expr.names.isdisjoint(variables):
            return expr, expr
        if expr.op == "name":
            return variables[expr.text]
        low, high = self._ends(expr.op, [self.ends(operand, variables) for operand in expr.operands])
        return low and simplify(self.simplified(low)), high and simplify(self.simplified(high))

    def _ends(self, op: str, sides: list[Ends]) -> Ends:
        (a, b), (c, d) = sides[-2:]
        natural = [low is not None and self.is_natural(simplify(low)) for low in (a, c)]

        def both(how: str, left: Expr | None, right: Expr | None) -> Expr | None:
            return left and right and apply(how, left, right)

        is_natural_product = op in ("*", "<<") and (all(natural) or (natural[1] and c == d))
        if op == "+" or is_natural_product or (op == "*" and natural[0] and a == b):
            return both(op, a, c), both(op, b, d)
        if op == "-":
            return both(op, a, d), both(op, b, c)
        if op == "min":
            return both(op, a, c), both(op, b, d) or b or d
        if op == "max":
            return both(op, a, c) or a or c, both(op, b, d)
        if op == "?:":
            return both("min", a, c), both("max", b, d)
        if op in ("/", ">>") and c == d and natural[1]:
            return both(op, a, c), both(op, b, c)
        if op == "%":
            return ZERO if natural[0] else d and ONE - d, d and (apply("min", d - 1, b) if b and b.is_const else d - 1)
        if op == "&" and any(natural):
            return ZERO, both("min", b, d) if all(natural) and b and d else (d if natural[1] else b)
        if op in ("|", "^") and all(natural) and b and d and b.is_const and d.is_const:
            return ZERO, const((1 << max(b.value, d.value).bit_length()) - 1)
        return (ZERO, ONE) if op in ("<", "<=", ">", ">=", "==", "!=", "&&", "||") else (None, None)


def margins_of(tests: Iterable[Expr]) -> list[Expr]:
    return [margin for test in tests for part in conjuncts(test) if (margin := slack(part))]
