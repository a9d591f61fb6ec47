"""The lowest and the highest address that one access reads in a launch, for any sizes.

Each variable in turn is put at the end of its range that moves the address furthest. That gives a bound. It is
an address that is really read if the access's conditions hold at that point, which is what the needs say.
"""

from collections.abc import Callable, Mapping
from itertools import islice, product
from typing import NamedTuple

from aristotle.ir.expr import GLOBAL_IDS, GROUP_IDS, LOCAL_IDS, ONE, ZERO, Expr, apply, const, name, substitute, total
from aristotle.ir.kernel import GRID_SIZES, Loop, Shape
from aristotle.ir.linear import Term, join, simplify, terms
from aristotle.ir.logic import slack
from aristotle.transform.proofs.proving import Prover

_MOST_CORNERS = 16


class Extreme(NamedTuple):
    address: Expr
    needs: tuple[Expr, ...] | None  # None if it is only a bound


class Domain(NamedTuple):
    """Where an access runs."""

    ends: dict[str, tuple[Expr, Expr]]  # of each variable, outermost first
    tests: tuple[Expr, ...]  # those that the ends do not express


def id_ends(group: Shape) -> dict[str, tuple[Expr, Expr]]:
    ends = {}
    for axis, side in enumerate(group):
        items = name(GRID_SIZES[axis])
        ends[GLOBAL_IDS[axis]] = ZERO, items - 1
        ends[GROUP_IDS[axis]] = ZERO, apply("/", items - 1, side)
        ends[LOCAL_IDS[axis]] = ZERO, const(side - 1)
    return ends


def domain(
    ids: Mapping[str, tuple[Expr, Expr]],
    loops: tuple[Loop, ...],
    guard: tuple[Expr, ...],
    sizes: frozenset[str],
    prover: Prover,
) -> Domain:
    ends = dict(ids)
    for loop in loops:
        span = simplify(loop.stop - loop.start - 1)
        ends[loop.name] = loop.start, simplify(loop.start + apply("/", span, loop.step) * loop.step)
    strided = {loop.name for loop in loops if loop.step != ONE}
    tests = [apply("<", loop.start, loop.stop) for loop in loops if loop.name in strided]
    for test in sorted(guard, key=lambda test: test.op == "!="):
        moving = test.names - sizes
        variable = next(iter(moving)) if len(moving) == 1 and moving.isdisjoint(strided) else None
        narrowed = _narrowed(variable, ends[variable], test, sizes, prover) if variable in ends and variable else None
        if variable and narrowed:
            ends[variable] = prover.simplified(narrowed[0]), prover.simplified(narrowed[1])
        else:
            tests.append(test)
    return Domain(ends, tuple(tests))


def _narrowed(
    variable: str, ends: tuple[Expr, Expr], test: Expr, sizes: frozenset[str], prover: Prover
) -> tuple[Expr, Expr] | None:
    low, high = ends
    if test.op == "!=" and name(variable) in test.operands:
        (other,) = (side for side in test.operands if side != name(variable))
        # Leaving out a value at or beyond an end is a bound.
        if other.names <= sizes and prover.is_ordered(other, low):
            return apply("max", low, other + 1), high
        if other.names <= sizes and prover.is_ordered(high, other):
            return low, apply("min", high, other - 1)
    for op in ("<=", ">=") if test.op == "==" else (test.op,):
        margin = slack(apply(op, *test.operands)) if len(test.operands) == 2 else None
        found = terms(margin, sizes) if margin else ()
        moving, rest = [term for term in found if term.atom != ONE], join(term for term in found if term.atom == ONE)
        if len(moving) != 1 or moving[0][1:] != (ONE, name(variable)) or abs(moving[0].factor) != 1:
            return None
        if moving[0].factor > 0:
            low = apply("max", low, simplify(ZERO - rest))
        else:
            high = apply("min", high, rest)
    return low, high


def extreme(
    index: Expr, where: Domain, sign: int, sizes: frozenset[str], prover: Prover, is_met: Callable[[Expr], bool]
) -> Extreme | None:
    """The highest address for a `sign` of 1, the lowest for -1. None if the index does not move steadily.

    `is_met` says whether a need holds at the sizes that are planned for.
    """
    index, tests, sums = _with_guards_as_clamps(index, where, sizes)
    choices: dict[str, tuple[Expr, ...]] = {}
    for variable, (low, high) in reversed(where.ends.items()):
        if variable not in index.names:
            choices[variable] = low, high
            continue
        slope = _slope(index, variable, sizes, prover)
        if slope is None:
            return None
        rises = apply(">=", slope * sign, 0)
        if prover.holds(rises):
            end = high
        elif prover.is_natural(simplify(slope * -sign)):
            end = low
        else:
            end = apply("?:", rises, high, low)
        choices[variable] = (end,)
        index = substitute(index, {variable: end})
    address = join(terms(prover.simplified(index), sizes | index.names.difference(where.ends)))
    address = simplify(address) if len(simplify(address).text) < len(address.text) else address
    tests += tuple(apply("<=", *ends) for ends in where.ends.values())
    for moving, low_limit, high_limit in sums:
        # A clamp is only reached if the sum's range overlaps what the guard lets through.
        least, most = prover.ends(moving, where.ends)
        if not (least and most):
            return Extreme(address, None)
        tests += tuple(
            apply("<=", a, b) for a, b in ((low_limit, most), (least, high_limit), (low_limit, high_limit)) if a and b
        )
    used = frozenset().union(*(test.names for test in tests))
    options = [ends if variable in used else ends[:1] for variable, ends in choices.items()]
    for corner in islice(product(*options), _MOST_CORNERS):
        needs = tests
        for variable, end in zip(choices, corner, strict=True):
            needs = tuple(substitute(test, {variable: end}) for test in needs)
        needs = tuple(dict.fromkeys(need for need in map(prover.simplified, needs) if not prover.holds(need)))
        if all(map(is_met, needs)):
            return Extreme(address, needs)
    return Extreme(address, None)


_Sum = tuple[Expr, Expr | None, Expr | None]


def _with_guards_as_clamps(
    index: Expr, where: Domain, sizes: frozenset[str]
) -> tuple[Expr, tuple[Expr, ...], list[_Sum]]:
    """Under `x + j >= 0`, an index that holds `x + j` reaches just as far as one that holds `max(x + j, 0)`."""
    limits: dict[tuple[Term, ...], dict[str, Expr]] = {}
    tests = []
    for test in where.tests:
        margin = slack(test)
        found = terms(margin, sizes) if margin else ()
        moving = sorted((term for term in found if term.atom != ONE), key=lambda term: term.atom.text)
        sign = next(
            (term.factor for term in moving if abs(term.factor) == 1 and term.atom.text in GLOBAL_IDS + LOCAL_IDS), 0
        )
        key = tuple(term._replace(factor=term.factor * sign) for term in moving)
        if len(moving) < 2 or not sign or _multiple(key, index, sizes) is None:
            tests.append(test)
            continue
        op, limit = "max" if sign > 0 else "min", simplify(join(term for term in found if term.atom == ONE) * -sign)
        own = limits.setdefault(key, {})
        own[op] = apply(op, own[op], limit) if op in own else limit
    sums: list[_Sum] = []
    for key, own in limits.items():
        times = _multiple(key, index, sizes)
        if times is None:
            return index, where.tests, []
        clamped = join(key)
        for op, limit in sorted(own.items()):
            clamped = apply(op, clamped, limit)
        variables = join(key).names - sizes
        index = join(term for term in terms(index, sizes) if term.atom.names.isdisjoint(variables)) + clamped * times
        sums.append((join(key), own.get("max"), own.get("min")))
    return index, tuple(tests), sums


def _multiple(moving: tuple[Term, ...], index: Expr, sizes: frozenset[str]) -> Expr | None:
    """What the sum is multiplied by in the index, if its variables are nowhere else in it."""
    variables = frozenset().union(*(term.atom.names for term in moving))
    own = [term for term in terms(index, sizes) if not term.atom.names.isdisjoint(variables)]
    unit = next((term.atom for term in moving if term[:2] == (1, ONE)), None)
    times = next((term.scale * term.factor for term in own if term.atom == unit), None)
    is_plain = all(term.atom.op == "name" for term in moving)
    return times if times and is_plain and set(terms(join(moving) * times, sizes)) == set(own) else None


def _slope(expr: Expr, variable: str, sizes: frozenset[str], prover: Prover) -> Expr | None:
    """Something with the sign of the way that the expression moves as the variable rises, if it never turns."""
    found = [term for term in terms(expr, sizes) if variable in term.atom.names]
    slopes = [simplify(total(term.scale * term.factor for term in found if term.atom.op == "name"))]
    for term in (term for term in found if term.atom.operands):
        op, operands = term.atom.op, term.atom.operands
        is_steady = op in ("min", "max") or (
            op in ("/", ">>") and variable not in operands[1].names and prover.is_natural(operands[1])
        )
        inner = [_slope(operand, variable, sizes, prover) for operand in operands] if is_steady else [None]
        for slope in inner:
            if slope is None:
                return None
            slopes.append(simplify(slope * term.scale * term.factor))
    slopes = [slope for slope in slopes if slope != ZERO]
    if len(slopes) < 2:
        return slopes[0] if slopes else ZERO
    return next((const(sign) for sign in (1, -1) if all(prover.is_natural(simplify(s * sign)) for s in slopes)), None)
