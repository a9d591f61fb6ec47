"""The range of an expression where some conditions hold. Never too narrow, and tighter than intervals alone."""

from collections.abc import Iterable, Mapping
from math import gcd

from aristotle.ir.bounds import Range, UnboundedError, bounds
from aristotle.ir.expr import ONE, ZERO, Expr, contains, name
from aristotle.ir.linear import terms
from aristotle.ir.logic import conjuncts, negate, slack, truth

# Wider than any buffer, and small enough for `bounds`.
ANY: Range = (-(2**59), 2**59)
_ROUNDS = 3
_MOST_STEPS = 6
_MOST_NESTED_CHOICES = 3
_PLACES = ("a", "b", "c")

Sum = dict[Expr, int]  # factors by atom; the constant is ONE's


class RangeAnalysis:
    """`ranges` holds for the names, and all of `tests` are true."""

    def __init__(self, ranges: Mapping[str, Range], tests: Iterable[Expr], depth: int = 0) -> None:
        self._ranges, self._depth = ranges, depth
        self._tests = [part for test in tests for part in conjuncts(truth(test))]
        self._margins: list[Sum] = []  # each is zero or more
        self._narrowed: dict[Expr, Range] = {}
        self._known: dict[Expr, Range] = {}
        self._ways: dict[Expr, RangeAnalysis] = {}
        self.is_possible = not any(test.is_const for test in self._tests)
        unequal = [_sum(test.operands[0] - test.operands[1]) for test in self._tests if test.op == "!="]
        for test in self._tests:
            if test.op == "==":
                difference = _sum(test.operands[0] - test.operands[1])
                self._margins += [difference, _negated(difference)]
            elif margin := slack(test):
                self._margins.append(_sum(margin))
        for _ in range(_ROUNDS):
            before = dict(self._narrowed)
            # What is never negative and is not zero is at least one.
            ends = [side for bound in unequal for side in (bound, _negated(bound)) if self._most(_negated(side)) == 0]
            for bound in (*self._margins, *({**side, ONE: side.get(ONE, 0) - 1} for side in ends)):
                self._narrow(bound)
            self._known.clear()
            if before == self._narrowed:
                break
        self.is_possible = self.is_possible and all(map(self._may_hold, self._tests))

    def __call__(self, expr: Expr) -> Range:
        found = _sum(expr)
        return max(ANY[0], -self._greatest(_negated(found))), min(ANY[1], self._greatest(found))

    def _may_hold(self, test: Expr) -> bool:
        if test.op == "||":
            return any(all(map(self._may_hold, conjuncts(side))) for side in test.operands)
        if test.op == "!=":
            return self(test.operands[0] - test.operands[1]) != (0, 0)
        margin = slack(test)
        return test != ZERO and (margin is None or self._most(_sum(margin)) >= 0)

    def _narrow(self, margin: Sum) -> None:
        room = self._most(margin)
        if room < 0:
            self.is_possible = False
            return
        for atom, factor in (term for term in margin.items() if term[0] != ONE):
            low, high = self._atom(atom)
            steps = room // abs(factor) if factor else high - low
            if steps < high - low:
                self._narrowed[atom] = self._known[atom] = (high - steps, high) if factor > 0 else (low, low + steps)

    def _most(self, total: Sum) -> int:
        return sum(factor * self._atom(atom)[factor > 0] for atom, factor in total.items())

    def _greatest(self, total: Sum) -> int:
        """Adding a margin never lowers a sum, and can cancel the term that makes its interval wide."""
        best, scale = self._most(total), 1
        for _ in range(_MOST_STEPS):
            options = []
            for margin in self._margins if self.is_possible else ():
                for atom in margin.keys() & total.keys() - {ONE} if len(margin.keys() - {ONE}) > 1 else ():
                    if margin[atom] * total[atom] < 0:
                        shared = gcd(margin[atom], total[atom])
                        weight, other = abs(margin[atom]) // shared, abs(total[atom]) // shared
                        mixed = {a: total.get(a, 0) * weight + margin.get(a, 0) * other for a in (*total, *margin)}
                        options.append((self._most(mixed) // (scale * weight), scale * weight, mixed))
            option = min(options, key=lambda option: option[:2], default=None)
            if option is None or option[0] >= best:
                break
            best, scale, total = option
        return best

    def _atom(self, atom: Expr) -> Range:
        if atom not in self._known:
            # An atom can be met again through a margin that holds it.
            self._known[atom] = narrowed = self._narrowed.get(atom, ANY)
            low, high = self._from_parts(atom)
            low, high = max(low, narrowed[0]), min(high, narrowed[1])
            self._known[atom] = (low, high) if low <= high else narrowed
        return self._known[atom]

    def _given(self, test: Expr) -> "RangeAnalysis":
        """Without the conditions that hold choices of their own, each of which would double the work."""
        if test not in self._ways:
            plain = (earlier for earlier in self._tests if not contains(earlier, "?:"))
            self._ways[test] = RangeAnalysis(self._ranges, [*plain, test], self._depth + 1)
        return self._ways[test]

    def _from_parts(self, atom: Expr) -> Range:
        if not atom.operands:
            return (atom.value, atom.value) if atom.is_const else self._ranges.get(atom.text, ANY)
        if atom.op == "?:" and self._depth < _MOST_NESTED_CHOICES:
            test = truth(atom.operands[0])
            ways = [self._given(branch) for branch in (test, negate(test))]
            ends = [
                end for way, side in zip(ways, atom.operands[1:], strict=True) if way.is_possible for end in way(side)
            ]
            return min(ends, default=0), max(ends, default=0)
        parts = [self(operand) for operand in atom.operands]
        if atom.op in ("/", "%") and parts[1][0] == 0 < parts[1][1]:
            parts[1] = (1, parts[1][1])
        shape = Expr(atom.op, tuple(map(name, _PLACES[: len(parts)])))
        try:
            return bounds(shape, dict(zip(_PLACES, parts, strict=False)))
        except UnboundedError:
            return ANY


def _sum(expr: Expr) -> Sum:
    found: Sum = {}
    for term in terms(expr, frozenset()):
        atom = term.atom * term.scale
        found[atom] = found.get(atom, 0) + term.factor
    return {atom: factor for atom, factor in found.items() if factor}


def _negated(total: Sum) -> Sum:
    return {atom: -factor for atom, factor in total.items()}
