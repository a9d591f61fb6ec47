"""Closed forms for what a loop carries, and the loop's length."""

from typing import NamedTuple

from aristotle.ir.expr import ONE, ZERO, Expr, apply, substitute
from aristotle.ir.linear import join, simplify, terms
from aristotle.ir.logic import slack, unwrapped

# Halving any 32-bit number this often gives 0, and doubling it ends any loop.
_MOST_DOUBLINGS = 31


class LoopCarriedValue(NamedTuple):
    symbol: Expr  # the value at the start of an iteration
    first: Expr
    last: Expr | None  # at its end
    label: str
    key: int  # of its variable


def even_step(carried: LoopCarriedValue, changing: frozenset[str]) -> Expr | None:
    """What each iteration adds, if that is always the same."""
    last = carried.last
    if last is None:
        return None
    is_added = last.op == "+" and last.operands[0] == carried.symbol
    step = last.operands[1] if is_added else simplify(last - carried.symbol)
    return step if step.names.isdisjoint(changing) else None


def doubled(carried: LoopCarriedValue, count: Expr) -> Expr | None:
    """The value after `count` iterations that each multiply or divide it by a power of two."""
    last = carried.last
    if last is None or last.op not in ("*", "/", "<<", ">>"):
        return None
    value, factor = last.operands[::-1] if last.op == "*" and last.operands[0].is_const else last.operands
    if unwrapped(value) != carried.symbol or factor.value < 1 or (last.op in "*/" and factor.value.bit_count() > 1):
        return None
    bits = factor.value.bit_length() - 1 if last.op in "*/" else factor.value
    return apply("<<" if last.op in ("*", "<<") else ">>", carried.first, apply("min", count * bits, _MOST_DOUBLINGS))


def wrapping(carried: LoopCarriedValue, count: Expr, changing: frozenset[str]) -> Expr | None:
    """The value after `count` iterations that each add to it and mask it, as a `uchar` counter's do."""
    last = carried.last
    if last is None or last.op != "&" or not last.operands[1].is_const or (last.operands[1].value + 1).bit_count() > 1:
        return None
    step = even_step(carried._replace(last=last.operands[0]), changing)
    is_masked = carried.first.is_const and 0 <= carried.first.value <= last.operands[1].value
    is_masked |= carried.first.op == "&" and carried.first.operands[1] == last.operands[1]
    return apply("&", carried.first + count * step, last.operands[1]) if step and is_masked else None


def is_positive(step: Expr) -> bool:
    """Sizes are taken to be positive."""
    return all(term.factor > 0 for term in terms(step, frozenset())) and step != ZERO


def stop_of(test: Expr, symbol: Expr, step: Expr, changing: frozenset[str]) -> Expr | None:
    """For a test that is `symbol < stop` in some spelling."""
    if len(test.operands) != 2:
        return None
    left, right = map(unwrapped, test.operands)
    op = test.op
    if right == symbol and op in (">", ">="):
        left, right, op = right, left, op.replace(">", "<")
    if left != symbol or not right.names.isdisjoint(changing):
        return None
    return right if op == "<" or (op == "!=" and step == ONE) else right + 1 if op == "<=" else None


def trips_of(test: Expr, count: Expr, forms: dict[str, Expr], changing: frozenset[str]) -> Expr | None:
    """For a test with a margin that shrinks evenly as `count` grows."""
    if len(test.operands) != 2:
        return None
    left, right = (substitute(unwrapped(side), forms) for side in test.operands)
    fixed = (left.names | right.names) - changing - count.names
    options = [apply(op, left, right) for op in ("<", ">")] if test.op == "!=" else [apply(test.op, left, right)]
    for margin in filter(None, map(slack, options)):
        found = terms(margin, fixed)
        rate = join(term._replace(factor=-term.factor, atom=ONE) for term in found if term.atom == count)
        if all(term.atom in (count, ONE) for term in found) and is_positive(rate):
            return apply("/", simplify(join(term for term in found if term.atom == ONE) + rate), rate)
    return None
