"""Conditions: negating them, splitting them, and choosing between values by them."""

from collections.abc import Iterable

from aristotle.ir.expr import GLOBAL_IDS, LOCAL_IDS, ONE, ZERO, Expr, all_of, apply
from aristotle.ir.linear import simplify

OPPOSITES = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}
# An unsigned operand that may be below zero is masked with this, which is how it wraps.
WRAP = 0xFFFFFFFF
_IDS = GLOBAL_IDS + LOCAL_IDS


def truth(value: Expr) -> Expr:
    """0 or 1."""
    if value.op in OPPOSITES or value.op in ("&&", "||"):
        return value
    if value.op == "?:":
        test, then, otherwise = value.operands
        if otherwise == ZERO:
            return both(test, truth(then))
        if then == ZERO:
            return both(negate(test), truth(otherwise))
    return apply("!=", value, 0)


def negate(test: Expr) -> Expr:
    if test.op in OPPOSITES:
        return apply(OPPOSITES[test.op], *test.operands)
    if test.op in ("&&", "||"):
        return apply("||" if test.op == "&&" else "&&", *map(negate, test.operands))
    return apply("==", test, 0)


def both(first: Expr, second: Expr) -> Expr:
    if first.is_const or second.is_const:
        return ZERO if ZERO in (first, second) else second if first.is_const else first
    return apply("&&", first, second)


def either(first: Expr, second: Expr) -> Expr:
    return ONE if first == negate(second) else negate(both(negate(first), negate(second)))


def conjuncts(test: Expr) -> tuple[Expr, ...]:
    if test.op == "&&":
        return conjuncts(test.operands[0]) + conjuncts(test.operands[1])
    return () if test.is_const and test.value else (test,)


def conjunction(tests: Iterable[Expr]) -> Expr:
    return all_of(tests) or ONE


def slack(test: Expr) -> Expr | None:
    """For an inequality, what is zero or more exactly when it holds."""
    if test.op not in ("<", "<=", ">", ">="):
        return None
    low, high = test.operands if test.op[0] == "<" else test.operands[::-1]
    return simplify(high - low - (len(test.op) == 1))


def choose(test: Expr, then: Expr, otherwise: Expr) -> Expr:
    """`test ? then : otherwise`, as a minimum or a maximum where it is one."""
    if test.is_const or then == otherwise:
        return then if test != ZERO else otherwise
    margin = slack(test)
    if margin is not None:
        for op, difference in (("max", then - otherwise), ("min", otherwise - then)):
            # Where the two are equal it does not matter which is chosen.
            if simplify(difference - margin) in (ZERO, ONE):
                return apply(op, *sorted((then, otherwise), key=lambda side: side.names.isdisjoint(_IDS)))
    return apply("?:", test, then, otherwise)


def unwrapped(expr: Expr) -> Expr:
    return expr.operands[0] if expr.op == "&" and expr.operands[1].value == WRAP else expr
