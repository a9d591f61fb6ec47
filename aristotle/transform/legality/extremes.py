"""The lowest and the highest index that one access reads in a group, for any sizes.

Each variable in turn is put at the end of its range that moves the index furthest. That gives a bound. It is an
index that is really read if the access's conditions hold at that corner.
"""

from collections.abc import Collection, Iterator, Sequence
from itertools import islice, product
from math import prod
from typing import NamedTuple

import numpy as np

from aristotle.ir.evaluate import evaluate
from aristotle.ir.expr import LOCAL_IDS, ONE, ZERO, Expr, apply, const, name, substitute, total
from aristotle.ir.kernel import Loop, Shape
from aristotle.ir.linear import join
from aristotle.ir.logic import conjuncts, slack
from aristotle.transform.legality.conditions import Conditions
from aristotle.transform.legality.forms import collected, factored
from aristotle.transform.legality.intervals import Prover

_MOST_CORNERS = 16
_MOST_ALTERNATIVES = 8
_MOST_TRIED = 1024


class Domain(NamedTuple):
    """Where an access runs."""

    ends: dict[str, tuple[Expr, Expr]]  # of each variable, outermost first; they can depend on those before
    tests: tuple[Expr, ...]  # those that the ends do not express


class Extreme(NamedTuple):
    index: Expr  # type: ignore[assignment]  # hides tuple.index
    corner: dict[str, Expr]
    exists: tuple[Expr, ...]  # unless these hold, the access does not run in this group at all
    needs: tuple[Expr, ...]  # unless these hold too, the index is only a bound
    signs: tuple[Expr, ...]  # and unless these hold, it is not even that


def alternatives(guard: Sequence[Expr]) -> list[tuple[Expr, ...]]:
    """Guards without `||`, of which one holds exactly when this does."""

    def sides(test: Expr) -> list[Expr]:
        return [side for operand in test.operands for side in sides(operand)] if test.op == "||" else [test]

    options = [[conjuncts(side) for side in sides(test)] for test in guard]
    if prod(map(len, options)) > _MOST_ALTERNATIVES:
        return [tuple(guard)]
    return [tuple(test for tests in chosen for test in tests) for chosen in product(*options)]


def domain(group: Shape, loops: Sequence[Loop], guard: Sequence[Expr], prover: Prover, is_box: bool = False) -> Domain:
    """The loops count by one. With `is_box`, no test makes one variable's ends depend on another."""
    ends = {LOCAL_IDS[axis]: (ZERO, const(group[axis] - 1)) for axis in (2, 1, 0) if group[axis] > 1}
    ends |= {loop.name: (loop.start, loop.stop - 1) for loop in loops}
    tests = []
    for test in sorted(guard, key=lambda test: test.op == "!="):
        moving = [variable for variable in ends if variable in test.names]
        is_narrowing = len(moving) == 1 or (moving and not is_box)
        narrowed = _narrowed(moving[-1], ends[moving[-1]], test, prover) if is_narrowing else None
        if narrowed:
            ends[moving[-1]] = prover.simplified(narrowed[0]), prover.simplified(narrowed[1])
        else:
            tests.append(test)
    return Domain(ends, tuple(tests))


def _narrowed(variable: str, ends: tuple[Expr, Expr], test: Expr, prover: Prover) -> tuple[Expr, Expr] | None:
    low, high = ends
    margin = slack(apply(">=", *test.operands) if test.op in ("==", "!=") else test)
    found = collected(margin, prover.sizes) if margin else ()
    moving = [term for term in found if variable in term.atom.names]
    if len(moving) != 1 or moving[0][1:] != (ONE, name(variable)):
        return None
    factor, rest = moving[0].factor, join(term for term in found if term is not moving[0])
    if abs(factor) > 1:
        # Division rounds towards zero, so the bound is shifted until it rounds down wherever it matters.
        is_upper = factor < 0 and test.op not in ("==", "!=") and prover.is_natural(low)
        return (low, apply("min", high, apply("/", rest - factor, -factor) - 1)) if is_upper else None
    value = rest * -factor
    if test.op == "!=":  # leaving out a value at or beyond an end is a bound
        if prover.is_ordered(value, low):
            return apply("max", low, value + 1), high
        return (low, apply("min", high, value - 1)) if prover.is_ordered(high, value) else None
    raised, lowered = apply("max", low, value), apply("min", high, value)
    return (raised, lowered) if test.op == "==" else (raised, high) if factor > 0 else (low, lowered)


def extreme(index: Expr, where: Domain, sign: int, conditions: Conditions, may_try: bool) -> Extreme | None:
    """The highest index for a `sign` of 1, the lowest for -1.

    It is None if the index does not move steadily. With `may_try`, such a variable gets the value that goes furthest
    in a planned group, and `signs` tests that it does so in this one.
    """
    prover, given = conditions.prover, index
    choices: dict[str, tuple[Expr, ...]] = {}
    signs: list[Expr] = []
    is_tried = False
    for variable, (low, high) in reversed(where.ends.items()):
        index = factored(index, prover.sizes)
        slopes = list(_slopes(index, variable, prover))
        if not slopes:
            choices[variable] = low, high
            continue
        is_steady = all(slope is not None and slope.names <= conditions.uniform for slope in slopes)
        typical = [conditions.typical(slope) for slope in slopes if slope and is_steady]
        if is_steady and (min(typical) >= 0 or max(typical) <= 0):
            direction = 1 if min(typical) >= 0 else -1
            signs += [apply(">=", slope * direction, 0) for slope in slopes if slope]
            choices[variable] = (high if direction == sign else low,)
        elif may_try and (tried := _furthest(index * sign, variable, where, conditions)):
            choices[variable], is_tried = (tried,), True
        else:
            return None
        index = substitute(index, {variable: choices[variable][0]})
    index = prover.simplified(index)
    if is_tried:
        loose = {variable: _widest(variable, where, prover) for variable in where.ends}
        if not (bound := prover.ends(given, loose)[sign > 0]):
            return None
        signs.append(apply(">=", (index - bound) * sign, 0))
    fixed = [test for test in _nonempty(where) if test.names.isdisjoint(where.ends)]
    corners = islice(_corners(choices, where), _MOST_CORNERS)
    prover = prover.given(fixed)
    options = [(corner, _open_at(corner, where, fixed, conditions, prover)) for corner in corners]
    corner, needs = max(options, key=lambda option: (conditions.share(option[1]), -len(option[1])))
    return Extreme(index, corner, tuple(fixed), needs, tuple(signs))


def _nonempty(where: Domain) -> list[Expr]:
    return [*(apply("<=", *ends) for ends in where.ends.values()), *where.tests]


def _corners(choices: dict[str, tuple[Expr, ...]], where: Domain) -> Iterator[dict[str, Expr]]:
    mentioned = frozenset().union(*(part.names for part in _nonempty(where)))
    options = [choices[variable] if variable in mentioned else choices[variable][:1] for variable in where.ends]
    for chosen in product(*options):
        corner: dict[str, Expr] = {}
        for variable, end in zip(where.ends, chosen, strict=True):
            corner[variable] = substitute(end, corner)
        yield corner


def _open_at(
    corner: dict[str, Expr], where: Domain, fixed: Collection[Expr], conditions: Conditions, prover: Prover
) -> tuple[Expr, ...]:
    tests = [substitute(test, corner) for test in _nonempty(where) if test not in fixed]
    for variable, ends in where.ends.items():
        low, high = (substitute(end, corner) for end in ends)
        if corner[variable] not in (low, high):
            tests += [apply("<=", low, corner[variable]), apply("<=", corner[variable], high)]
    return tuple(test for test in conditions.open_parts(tests) if not prover.holds(test))


def _widest(variable: str, where: Domain, prover: Prover) -> tuple[Expr | None, Expr | None]:
    outer = {other: _widest(other, where, prover) for other in list(where.ends)[: list(where.ends).index(variable)]}
    low, high = where.ends[variable]
    return prover.ends(low, outer)[0], prover.ends(high, outer)[1]


def _furthest(index: Expr, variable: str, where: Domain, conditions: Conditions) -> Expr | None:
    values = {key: int(np.sort(value, axis=None)[np.size(value) // 2]) for key, value in conditions.values.items()}
    if not (index.names | {variable}) <= values.keys() | where.ends.keys():
        return None
    for other, (low, _) in where.ends.items():
        values[other] = evaluate(low, values)
    count = min(_MOST_TRIED, evaluate(where.ends[variable][1], values) - values[variable] + 1)
    with np.errstate(all="ignore"):
        reached = evaluate(index, {**values, variable: values[variable] + np.arange(max(1, count))})
    return where.ends[variable][0] + int(np.argmax(reached))


def _slopes(expr: Expr, variable: str, prover: Prover) -> Iterator[Expr | None]:
    """Each has the sign of one way in which the expression moves as the variable rises. None is a way that turns."""
    found = [term for term in collected(expr, prover.sizes) if variable in term.atom.names]
    if linear := [term for term in found if term.atom.op == "name"]:
        yield total(term.scale * term.factor for term in linear)
    for factor, scale, atom in (term for term in found if term.atom.operands):
        first, last = atom.operands[0], atom.operands[-1]
        if atom.op in ("min", "max"):
            inner = [slope for operand in atom.operands for slope in _slopes(operand, variable, prover)]
        elif atom.op in ("/", ">>", "*") and variable not in last.names and prover.is_natural(last):
            inner = list(_slopes(first, variable, prover))
        else:
            inner = [None]
        yield from (slope and slope * scale * factor for slope in inner)
