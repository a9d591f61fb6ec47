"""True statements about the products and quotients in a formula, with which linear reasoning settles it.

An index is a sum of rows times pitches. It is compared with another by the sign of each row's difference, and a
general solver is slow to find that.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from math import inf

from aristotle.transform.proofs import terms
from aristotle.transform.proofs.facts import Facts
from aristotle.transform.proofs.terms import Monomial, Term, at_most, equal, every, implies, is_natural, monomials

_MOST_LIFTED = 5
_MOST_PRODUCTS = 60
_MOST_PAIRED = 4


def is_nonlinear(term: Term) -> bool:
    return term.op == "sum" and any(len(atoms) > 1 for atoms, _ in term.value)


class Lifting:
    """Takes choices between products out of comparisons, so that like products meet in one polynomial."""

    def __init__(self) -> None:
        self._done: dict[Term, Term] = {}
        self._has_product: dict[Term, bool] = {}

    def __call__(self, test: Term, depth: int = 0) -> Term:
        if test not in self._done:
            if test.op in ("and", "not"):
                self._done[test] = terms.rebuilt(test, [self(part, depth) for part in test.operands])
            else:
                self._done[test] = self._comparison(test, depth) if test.operands and depth < _MOST_LIFTED else test
        return self._done[test]

    def _comparison(self, test: Term, depth: int) -> Term:
        (side,) = test.operands
        atoms = side.operands if side.op == "sum" else (side,)
        choice = next((atom for atom in atoms if atom.op in ("min", "max", "choose") and self.has_product(atom)), None)
        if choice is None:
            return test
        *given, then, otherwise = choice.operands
        condition = given[0] if given else at_most(*choice.operands[:: 1 if choice.op == "min" else -1])
        cases = []
        for value in (then, otherwise):
            chosen = (
                terms.rebuilt(side, [value if atom is choice else atom for atom in atoms])
                if side is not choice
                else value
            )
            cases.append(self(terms.rebuilt(test, [chosen]), depth + 1))
        condition = self(condition, depth + 1)
        return every(implies(condition, cases[0]), implies(terms.negation(condition), cases[1]))

    def has_product(self, term: Term) -> bool:
        if term not in self._has_product:
            is_open = term.op in ("sum", "min", "max", "choose")
            inner = term.operands[term.op == "choose" :] if is_open else ()
            self._has_product[term] = is_nonlinear(term) or any(map(self.has_product, inner))
        return self._has_product[term]


def lemmas(formulas: Sequence[Term], facts: Facts) -> list[Term]:
    seen: set[Term] = set()
    parts = list(terms.subterms(formulas, seen))
    found = list(
        _divisions([part for part in parts if part.op in ("div", "mod") and part.operands[1].op != "constant"])
    )
    parts += terms.subterms(found, seen)
    sums = {part: None for part in parts if is_nonlinear(part)}
    products = {atoms: None for part in sums for atoms, _ in part.value if len(atoms) > 1}
    done: set[tuple[Term, Term]] = set()
    for part in sums:
        found += _rows(part, facts, done)
    sides = [part.operands[0] for part in parts if part.op in (">=0", "==0") and not is_nonlinear(part.operands[0])]
    return [*found, *_products(list(products), list(dict.fromkeys(sides)), facts)]


def _divisions(atoms: list[Term]) -> Iterator[Term]:
    """Of those whose divisor is not a constant."""
    pairs = dict.fromkeys(atom.operands for atom in atoms)
    results = {pair: [terms.floor_division(op, *pair) for op in ("div", "mod")] for pair in pairs}
    for (dividend, divisor), (quotient, rest) in results.items():
        is_within = every(is_natural(rest), at_most(rest + 1, divisor), equal(quotient * divisor + rest, dividend))
        is_smaller = implies(is_natural(dividend), every(is_natural(quotient), at_most(quotient, dividend)))
        yield implies(at_most(1, divisor), every(is_within, is_smaller))
    for first, second in combinations(results, 2):
        if first[1] is second[1]:
            (quotient, rest), (other_quotient, other_rest) = results[first], results[second]
            moved = rest + second[0] - first[0]
            is_same_row = every(is_natural(moved), at_most(moved + 1, first[1]))
            yield implies(is_same_row, every(equal(quotient, other_quotient), equal(other_rest, moved)))
            for low, high in ((first, second), (second, first)):
                is_rising = every(at_most(1, first[1]), at_most(low[0], high[0]))
                yield implies(is_rising, at_most(results[low][0], results[high][0]))


def _rows(total: Term, facts: Facts, done: set[tuple[Term, Term]]) -> Iterator[Term]:
    """For each pitch: the rows that it multiplies have the sign of their product with it."""
    for pitch in dict.fromkeys(atom for atoms, _ in monomials(total) if len(atoms) > 1 for atom in atoms):
        row = terms.polynomial({_without(atoms, pitch): factor for atoms, factor in monomials(total) if pitch in atoms})
        if (pitch, row) in done or facts.range(pitch)[0] < 0:
            continue
        done.add((pitch, row))
        for signed in (row, row * -1):
            for least in (0, 1):
                yield implies(at_most(least, signed), at_most(pitch * least, signed * pitch))
            if (low := int(facts.range(pitch)[0])) > 0:  # for a pitch such as `w + n - 1`
                yield implies(at_most(1, signed), at_most(pitch + (signed - 1) * low, signed * pitch))
        yield from _rows(row, facts, done)


def _products(products: list[Monomial], sides: list[Term], facts: Facts) -> Iterator[Term]:
    """A product rises with each factor, where the others are zero or more. `sides` are compared with zero."""
    factors: dict[Term, list[Term]] = defaultdict(list)
    for atoms in products:  # which grows by the parts of the longer ones
        for atom in dict.fromkeys(atoms):
            others = _without(atoms, atom)
            rest = terms.polynomial({others: 1})
            if len(others) > 1 and others not in products:
                products.append(others)
            if facts.range(rest)[0] >= 0:
                factors[rest].append(atom)
            if atom.op == "div" and atom.operands[1].op == "constant" and len(products) < _MOST_PRODUCTS:
                dividend, divisor = atom.operands
                is_positive = every(is_natural(rest), at_most(1, divisor))
                yield implies(is_positive, at_most(atom * divisor * rest, dividend * rest))
                products += [more for more, _ in monomials(dividend * rest) if len(more) > 1 and more not in products]
            if atom.op in ("min", "max", "choose") and len(products) < _MOST_PRODUCTS:
                *given, then, otherwise = atom.operands
                test = given[0] if given else at_most(*atom.operands[:: 1 if atom.op == "min" else -1])
                cases = [then * rest, otherwise * rest]
                yield equal(atom * rest, terms.choose(test, *cases))
                yield implies(every(is_natural(rest), at_most(then, otherwise)), at_most(*cases))
                yield implies(every(is_natural(rest), at_most(otherwise, then)), at_most(*cases[::-1]))
                products += [
                    more for case in cases for more, _ in monomials(case) if len(more) > 1 and more not in products
                ]
    for rest, atoms_ in factors.items():
        for atom in atoms_:
            low, high = facts.range(atom)
            yield implies(is_natural(atom), is_natural(atom * rest))
            yield from [at_most(rest * int(low), atom * rest)] if low > -inf else []
            yield from [at_most(atom * rest, rest * int(high))] if high < inf else []
        gaps = [a - b for a, b in combinations(atoms_, 2)] if len(atoms_) <= _MOST_PAIRED else []
        for side in (*sides, *gaps):
            linked = [atoms[0] for atoms, _ in monomials(side) if atoms]
            if len(linked) > 1 and set(linked) <= set(atoms_):
                yield implies(is_natural(side), is_natural(side * rest))
                yield implies(is_natural(side * -1), is_natural(side * rest * -1))


def _without(atoms: Monomial, atom: Term) -> Monomial:
    at = atoms.index(atom)
    return atoms[:at] + atoms[at + 1 :]
