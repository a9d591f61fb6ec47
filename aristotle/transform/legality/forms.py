"""Spellings of an expression with the same value: for reasoning about it, and for a reader of the written kernel."""

from functools import lru_cache

from aristotle.ir.expr import ONE, ZERO, Expr, apply, total
from aristotle.ir.linear import Term, join, terms
from aristotle.ir.logic import slack


@lru_cache(maxsize=8192)
def collected(expr: Expr, sizes: frozenset[str]) -> tuple[Term, ...]:
    """With all like terms added up."""
    factors: dict[tuple[Expr, Expr], int] = {}
    for factor, scale, atom in terms(expr, sizes):
        factors[scale, atom] = factors.get((scale, atom), 0) + factor
    return tuple(Term(factor, *key) for key, factor in factors.items() if factor)


def by_pitch(expr: Expr, sizes: frozenset[str]) -> dict[Expr, list[Term]]:
    """The sum that each pitch multiplies. `y*w + w + x` is `y + 1` rows of `w`, and `x`."""
    found = collected(expr, sizes)
    pitches = {term.scale for term in found if term.atom != ONE}
    rows: dict[Expr, list[Term]] = {}
    for term in found:
        if term.scale in pitches:
            rows.setdefault(term.scale, []).append(term._replace(scale=ONE))
        else:
            rows.setdefault(ONE, []).append(term)
    return rows


@lru_cache(maxsize=8192)
def factored(expr: Expr, sizes: frozenset[str]) -> Expr:
    """As a programmer writes an index: `(y0 + c0 - 2)*w + x0 + c1`."""
    if not expr.operands:
        return expr
    if expr.op not in ("+", "-", "*"):
        return apply(expr.op, *(factored(operand, sizes) for operand in expr.operands))
    found = collected(expr, sizes)
    if len(found) == 1 and expr in (found[0].atom, found[0].scale):  # a product that is not linear
        return apply(expr.op, *(factored(operand, sizes) for operand in expr.operands))
    parts = []
    for pitch, row in sorted(by_pitch(expr, sizes).items(), key=lambda item: -len(item[0].text) * (item[0] != ONE)):
        row = [Term(factor, _inner(scale, sizes), _inner(atom, sizes)) for factor, scale, atom in _absorbed(row, sizes)]
        row.sort(
            key=lambda term: (term.atom == term.scale == ONE, term.factor < 0, not term.atom.text.startswith("#x"))
        )
        parts += row if pitch == ONE else [Term(1, pitch, _sum(row))]
    return _sum(parts)


def _inner(part: Expr, sizes: frozenset[str]) -> Expr:
    return apply(part.op, *(factored(operand, sizes) for operand in part.operands)) if part.operands else part


def _sum(parts: list[Term]) -> Expr:
    first = next((part for part in parts if part.factor > 0), None)
    joined = first.expr if first else ZERO
    for part in (part for part in parts if part is not first):
        size = part._replace(factor=abs(part.factor)).expr
        joined = joined + size if part.factor > 0 else joined - size
    return joined


def _absorbed(row: list[Term], sizes: frozenset[str]) -> list[Term]:
    """`x + min(2, w - x)` is `min(x + 2, w)`, which shows that it never falls as `x` rises."""
    for choice in (term for term in row if term.atom.op in ("min", "max") and term.scale == ONE):
        inside = {part for side in _leaves(choice.atom) for part in collected(side * choice.factor, sizes)}
        moved = [term for term in row if term.atom != ONE and term._replace(factor=-term.factor) in inside]
        if moved:
            shift = total(term._replace(factor=term.factor // choice.factor).expr for term in moved)
            rest = [term for term in row if term is not choice and term not in moved]
            return _absorbed([choice._replace(atom=_shifted(choice.atom, shift, sizes)), *rest], sizes)
    return row


def _leaves(expr: Expr) -> list[Expr]:
    return [leaf for side in expr.operands for leaf in _leaves(side)] if expr.op in ("min", "max") else [expr]


def _shifted(expr: Expr, shift: Expr, sizes: frozenset[str]) -> Expr:
    if expr.op in ("min", "max"):
        return apply(expr.op, *(_shifted(side, shift, sizes) for side in expr.operands))
    return factored(expr + shift, sizes)


def inequalities(test: Expr, sizes: frozenset[str]) -> list[Expr]:
    """Plain tests that all hold exactly when this one does. `max(x, 1) <= min(x + 7, n)` is three of them."""
    if test.op == "&&":
        return [part for side in test.operands for part in inequalities(side, sizes)]
    margin = slack(test)
    if margin is None:
        return [factored(test, sizes)]
    found = collected(margin, sizes)
    for term in found:
        for part in (term.atom, term.scale) if ONE in (term.atom, term.scale) else ():
            if part.op == ("min" if term.factor > 0 else "max"):
                rest = join(other for other in found if other is not term)
                sides = (apply(">=", rest + side * term.factor, 0) for side in part.operands)
                return [plain for side in sides for plain in inequalities(side, sizes)]
    offset = sum(term.factor for term in found if term.atom == term.scale == ONE)
    moving = [term for term in found if not term.atom == term.scale == ONE]
    more = join(term for term in moving if term.factor > 0)
    less = join(term._replace(factor=-term.factor) for term in moving if term.factor < 0)
    if less == ZERO:
        return [apply(">=", factored(more, sizes), -offset)]
    if offset < 0 and more != ZERO:
        return [apply("<", factored(less + (-offset - 1), sizes), factored(more, sizes))]
    return [apply("<=", factored(less, sizes), factored(more + offset, sizes))]
