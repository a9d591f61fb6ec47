"""What the values that work-items store are made from."""

from contextlib import suppress
from typing import Any

import numpy as np

from aristotle.frontend.source.timeline import BulkStep, LocalAccess
from aristotle.ir.evaluate import EVALUATION_FAULTS, evaluate
from aristotle.ir.expr import Expr, const, substitute
from aristotle.ir.unknowns import DATA, EXCHANGED, Unknowns, has_unknown, is_unknown

_AGREED = "agreed"


def symbols_behind(expr: Expr | None, unknowns: Unknowns) -> set[str]:
    """The unknowns that it is worked out from, however indirectly."""
    found: set[str] = set()
    waiting = [expr] if expr else []
    while waiting:
        fresh = {symbol for symbol in unknowns.resolve(waiting.pop()).names if is_unknown(symbol)} - found
        found |= fresh
        waiting += (operand for symbol in fresh for operand in unknowns[symbol].operands)
    return found


def compares_data(test: Expr, unknowns: Unknowns) -> bool:
    """Whether it only orders loaded values, and so can hold for any work-item. A count or a vote may exclude some."""
    sources = unknowns.sources([test])
    return (
        test.op in ("<", "<=", ">", ">=", "!=", "==")
        and all(map(is_unknown, test.names))
        and bool(sources & DATA)
        and EXCHANGED not in sources
        and not _is_equality(test, unknowns)
    )


def _is_equality(test: Expr, unknowns: Unknowns) -> bool:
    """A comparison of floats is a value of 0 or 1, and its negation is an equality only in form."""
    return test.op == "==" and not all(unknowns[symbol].range == (0, 1) for symbol in test.names)


def can_run(step: LocalAccess | BulkStep, unknowns: Unknowns) -> bool:
    """Whether each of its work-items makes it at its address, for some data at least."""
    if step.is_sure or not (isinstance(step, LocalAccess) and step.addressing == "exact"):
        return step.is_sure
    loops, guard, _ = step.source_access.context
    is_counted = not any(loop.is_cut_short or has_unknown(loop.test) for loop in loops)
    return is_counted and all(compares_data(test, unknowns) for test in guard if has_unknown(test))


def may_be_equal(stores: list[tuple[LocalAccess, int, int]], unknowns: Unknowns) -> bool:
    """Whether two stores, each a step with a work-item and an address, have the same ingredients."""
    first, second = (_ingredients(*store, unknowns) for store in stores)
    return first == second or _AGREED in first & second


def _ingredients(step: LocalAccess, item: int, address: int, unknowns: Unknowns) -> set[object]:
    assert step.addresses is not None
    distances = np.where(step.active[:, item], np.abs(address - step.addresses[:, item]), np.iinfo(np.int64).max)
    at = int(distances.argmin()), item
    own = {
        key: const(int(np.broadcast_to(value, step.active.shape)[at] if np.ndim(value) else value))
        for key, value in step.values.items()
    }
    found: set[object] = set()
    seen: set[Expr] = set()
    waiting = [step.source_access.value] if step.source_access.value else []
    while waiting:
        if (expr := waiting.pop()) in seen:
            continue
        seen.add(expr)
        expr = unknowns.resolve(expr)
        if not has_unknown(expr):
            found.add(substitute(expr, own))
        elif expr.op == "?:" and (test := substitute(expr.operands[0], own)).is_const:
            waiting.append(expr.operands[1 if test.value else 2])
        elif expr.operands:
            waiting += expr.operands
        elif (unknown := unknowns[expr.text]).kind == "exchanged":
            found.add(_AGREED if unknown.is_agreed else item)
        elif unknown.region and not has_unknown(index := unknowns.resolve(unknown.operands[0])):
            found.add((unknown.region, substitute(index, own)))
        elif unknown.operands:
            waiting += unknown.operands
        else:
            found.add(expr)
    return found


def carries(expr: Expr, symbol: str, values: dict[str, Any], unknowns: Unknowns) -> Any:
    """By iteration and work-item, whether the value of `symbol` goes into `expr`. Shuffles are not followed."""
    known: dict[Expr, Any] = {}

    def through(part: Expr) -> Any:
        if part not in known:
            known[part] = False  # for what a loop carries round
            known[part] = at(unknowns.resolve(part))
        return known[part]

    def at(part: Expr) -> Any:
        if not has_unknown(part) or part.text == symbol:
            return part.text == symbol
        if part.op == "?:" and not has_unknown(part.operands[0]):
            with suppress(*EVALUATION_FAULTS):
                return np.where(evaluate(part.operands[0], values) != 0, *map(through, part.operands[1:]))
            return through(part.operands[1]) & through(part.operands[2])
        unknown = None if part.operands else unknowns[part.text]
        result = False
        for operand in part.operands if unknown is None else () if unknown.kind == "exchanged" else unknown.operands:
            result = result | through(operand)
        return result

    return through(expr)
