"""Simplifying terms by what is known to hold, with intervals. What this cannot settle goes to the solver."""

from __future__ import annotations

from itertools import islice
from math import inf

from aristotle.transform.proofs import terms
from aristotle.transform.proofs.terms import ANY, FALSE, ONE, TRUE, ZERO, Range, Term, literals, monomials, negation


class Facts:
    def __init__(self) -> None:
        self.premises: list[Term] = []  # as the solver gets them
        self.is_contradictory = False
        self._known: dict[Term, Term] = {}  # conditions that are settled, and atoms that equal something simpler
        self._bounds: dict[Term, Range] = {}  # of atoms, and of sums that have no offset
        self._simple: dict[Term, Term] = {}
        self._ranges: dict[Term, Range] = {}
        self._extended: dict[Term, Facts] = {}

    def given(self, *tests: Term) -> Facts:
        test = terms.every(*tests)
        if test not in self._extended:
            fresh = literals(self.simplified(test))
            more = Facts() if fresh else self
            if fresh:
                more.premises, more.is_contradictory = self.premises.copy(), self.is_contradictory
                more._known, more._bounds = self._known.copy(), self._bounds.copy()
            # Bounds on one symbol come first, since they remove the wraps from the others.
            for part in sorted(fresh, key=lambda part: (len(part.symbols), part.op != "==0")):
                for simple in literals(more.simplified(part)):
                    more._assume(simple)
            self._extended[test] = more
        return self._extended[test]

    def _assume(self, test: Term) -> None:
        self.premises.append(test)
        self.is_contradictory |= test is FALSE
        self._known |= {test: TRUE, negation(test): FALSE}
        if test.op == "==0":
            gap = test.operands[0]
            units = [(atoms[0], factor) for atoms, factor in monomials(gap) if len(atoms) == 1 and abs(factor) == 1]
            for atom, factor in sorted(units, key=lambda unit: unit[0].op != "symbol"):
                rest = (gap - atom * factor) * -factor
                if rest.op == "constant" or (atom.op == "symbol" and atom not in rest.symbols):
                    low, high = self.range(atom)
                    self._narrow(rest, low, high)
                    self._known[atom] = rest
                    break
        elif test.op == ">=0":
            self._narrow(test.operands[0], 0, inf)
        self._simple.clear()
        self._ranges.clear()
        if inside := self._unwrapped(test):
            plain = terms.rebuilt(test, [*map(self.simplified, test.operands)])
            self.premises[-1:] = inside
            if plain is not TRUE:
                self._assume(plain)
        elif test.op == ">=0":
            # What is at most a minimum is at most both its sides.
            margin = test.operands[0]
            choices = (
                part for part in monomials(margin) if [atom.op for atom in part[0]] == ["min" if part[1] > 0 else "max"]
            )
            for (atom,), factor in islice(choices, 1):
                for side in atom.operands:
                    if (part := self.simplified(terms.is_natural(margin + (side - atom) * factor))) is not TRUE:
                        self._assume(part)

    def _unwrapped(self, test: Term) -> list[Term]:
        """`(uint)n < 100` tells that n itself is from 0 to 99. These are such bounds, which then replace the wraps."""
        bounds = []
        for atom in (atom for atom in terms.subterms(test.operands) if atom.op == "wrap" and atom in self._bounds):
            (low, high), (least, most), size = self.range(atom), self.range(atom.operands[0]), atom.value[1]
            if (turns := -_floor(high - least, size)) == _floor(most - low, size):
                low, high = int(low + turns * size), int(high + turns * size)
                self._narrow(atom.operands[0], low, high)
                self._known[atom] = atom.operands[0] - int(turns) * size
                self._ranges.clear()
                bounds += [terms.at_most(low, atom.operands[0]), terms.at_most(atom.operands[0], high)]
        return bounds

    def _narrow(self, term: Term, low: float, high: float) -> None:
        found = {term - terms.offset_of(term): (low - terms.offset_of(term), high - terms.offset_of(term))}
        for atoms, factor in monomials(term):
            if len(atoms) == 1:
                rest = self.range(term - atoms[0] * factor)
                ends = sorted((_sign(factor) * (low - rest[1]), _sign(factor) * (high - rest[0])))
                found[atoms[0]] = -_floor(-ends[0], abs(factor)), _floor(ends[1], abs(factor))
        for key, (least, most) in found.items():
            for signed, ends in ((key, [least, most]), (key * -1, [-most, -least])):
                known = self._bounds.get(signed, ANY)
                self._bounds[signed] = max(known[0], ends[0]), min(known[1], ends[1])

    def range(self, term: Term) -> Range:
        """Never too narrow."""
        if (found := self._ranges.get(term)) is None:
            offset = terms.offset_of(term)
            (low, high), known = self._range(term), self._bounds.get(term - offset if offset else term, ANY)
            found = self._ranges[term] = max(low, known[0] + offset), min(high, known[1] + offset)
        return found

    def _range(self, term: Term) -> Range:
        op = term.op
        if op in ("symbol", "function") and not term.value[0].startswith("bits"):
            within: Range = term.value[1]
            return within
        if op in ("constant", "sum"):
            low: float = 0
            high: float = 0
            for atoms, factor in monomials(term):
                ends: Range = factor, factor
                for atom in atoms:
                    corners = [a * b if a and b else 0 for a in ends for b in self.range(atom)]
                    ends = min(corners), max(corners)
                low, high = low + ends[0], high + ends[1]
            # A bound on part of the sum can tell more than those on its atoms.
            parts = set(monomials(term)) if len(term.operands) > 2 else set()
            for part, (least, most) in self._bounds.items() if parts else ():
                if (
                    len(part.operands) > 1
                    and part.op == "sum"
                    and parts > set(part.value)
                    and (rest := term - part).symbols
                ):
                    below, above = self.range(rest)
                    low, high = max(low, least + below), min(high, most + above)
            return low, high
        if op == "wrap":
            return term.value[0], term.value[0] + term.value[1] - 1
        (a, b), (c, d) = map(self.range, term.operands[-2:])
        if op in ("min", "max"):
            return (min(a, c), min(b, d)) if op == "min" else (max(a, c), max(b, d))
        if op == "choose":
            return min(a, c), max(b, d)
        if op == "mod":
            return ANY if c < 1 else (0, min(b, d - 1) if a >= 0 else d - 1)
        if op == "div":
            return ANY if c < 1 else (_floor(a, c if a < 0 else d), _floor(b, c if b >= 0 else d))
        return bit_range(term, (a, b), (c, d))

    def simplified(self, term: Term) -> Term:
        if (done := self._simple.get(term)) is None:
            done = self._simple[term] = self._simplified(term)
        return done

    def _simplified(self, term: Term) -> Term:
        if term in self._known:
            return self.simplified(self._known[term]) if self._known[term].operands else self._known[term]
        if term.op == "choose" and (test := self.simplified(term.operands[0])) in (TRUE, FALSE):
            return self.simplified(term.operands[1 if test is TRUE else 2])
        new = terms.rebuilt(term, [self.simplified(operand) for operand in term.operands])
        # Rebuilding can make new atoms, which may simplify further.
        return self._settled(term) if new is term else self.simplified(new)

    def _settled(self, term: Term) -> Term:
        op, operands = term.op, term.operands
        if op in (">=0", "==0"):
            low, high = self.range(operands[0])
            is_true = low >= 0 if op == ">=0" else low == high == 0
            return TRUE if is_true else FALSE if high < 0 or (op == "==0" and low > 0) else term
        if op == "symbol" and (ends := self.range(term))[0] == ends[1]:
            return terms.constant(int(ends[0]))
        if op == "wrap":
            (low, high), (start, size) = self.range(operands[0]), term.value
            # Where `(uint)x` is known to be small, `(int)x` is the same number.
            unsigned = terms.wrap(operands[0], 0, size) if start < 0 else None
            if unsigned and unsigned in self._bounds and self.range(unsigned)[1] < start + size:
                return unsigned
            turns = _floor(low - start, size)
            return operands[0] - int(turns) * size if turns == _floor(high - start, size) and abs(turns) < inf else term
        if op in ("min", "max"):
            low, high = self.range(operands[0] - operands[1])
            return term if low < 0 < high else operands[(high <= 0) != (op == "min")]
        if op in ("div", "mod") and operands[1].op == "constant" and (size := operands[1].value) > 0:
            low, high = (_floor(end, size) for end in self.range(operands[0]))
            if low == high and abs(low) < inf:
                return terms.constant(int(low)) if op == "div" else operands[0] - int(low) * size
        for rest in (atom for atom in operands if op == "sum" and atom.op == "mod"):
            # A group's number times its size, and the local id, make the global id.
            if (quotient := terms.floor_division("div", *rest.operands)) in operands and self.range(rest.operands[1])[
                0
            ] > 0:
                whole = rest.operands[0] - quotient * rest.operands[1]
                joined = terms.rebuilt(term, [whole if atom is rest else atom for atom in operands])
                if quotient not in (joined, *joined.operands):
                    return self.simplified(joined)
        if op == "choose":
            # Two spellings of one choice should be one term.
            for name, gap in (("max", operands[1] - operands[2]), ("min", operands[2] - operands[1])):
                if operands[0].op == ">=0" and gap - operands[0].operands[0] in (ZERO, ONE):
                    return terms.extreme(name, *operands[1:])
        return term


def bit_range(term: Term, left: Range, right: Range) -> Range:
    """Of `&`, `|` or `^`."""
    natural = [high for low, high in (left, right) if low >= 0]
    if term.value[0] == "bits&" and natural:
        return 0, min(natural)
    if len(natural) == 2 and max(natural) < inf:
        return 0, (1 << int(max(natural)).bit_length()) - 1
    within: Range = term.value[1]
    return within


def _sign(number: int) -> int:
    return 1 if number > 0 else -1


def _floor(number: float, divisor: float) -> float:
    if abs(number) == inf:
        return number
    return (-1 if number < 0 else 0) if divisor == inf else number // divisor
