"""The cells that a copy goes through. Its group and its loops have fixed sizes, so they can all be listed."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from aristotle.ir.banks import Integers
from aristotle.transform.proofs.alignment import Alignment, Located, fail
from aristotle.transform.proofs.terms import TRUE, Term, at_most, every, literals

_MOST_ROWS = 1 << 22
_OPERATIONS: dict[str, Any] = {
    ">=0": lambda a: a >= 0,
    "==0": lambda a: a == 0,
    "not": np.logical_not,
    "and": lambda *parts: np.all(np.broadcast_arrays(*parts), axis=0),
    "choose": np.where,
    "min": np.minimum,
    "max": np.maximum,
    "div": np.floor_divide,
    "mod": np.mod,
}


class UnlistableError(Exception):
    """The term has a part whose value is not known."""


def evaluated(term: Term, values: dict[Term, Any]) -> Any:
    """For arrays of small values. Adds what it works out to `values`."""
    if term not in values:
        operands = [evaluated(operand, values) for operand in term.operands]
        if term.op in ("constant", "true", "false"):
            values[term] = term.value if term.op == "constant" else term is TRUE
        elif term.op == "sum":
            values[term] = 0
            for atoms, factor in term.value:
                for atom in atoms:
                    factor = factor * values[atom]
                values[term] = values[term] + factor
        elif term.op == "wrap" and term.value[1] <= 2**32:
            values[term] = (operands[0] - term.value[0]) % term.value[1] + term.value[0]
        elif term.op in _OPERATIONS:
            values[term] = _OPERATIONS[term.op](*operands)
        else:
            raise UnlistableError
    return values[term]


class Listing(NamedTuple):
    """Each execution of a statement in a copy, by every work-item of the group."""

    values: Mapping[Term, Integers]  # of the local ids, the copy's loops and the coordinates
    condition: Term  # the rest of its condition, which is in the coordinates and what the group has alike
    box: Term  # the coordinates are within their ranges

    def column(self, term: Term) -> Integers:
        rows = len(next(iter(self.values.values())))
        return np.broadcast_to(evaluated(term, dict(self.values)), rows)


class Enumeration:
    def __init__(self, alignment: Alignment) -> None:
        self.alignment = alignment
        self._listings: dict[object, Listing] = {}

    def of(self, located: Located) -> Listing:
        key = (tuple(id(running) for running in located.loops), located.condition, *located.event.coordinates.items())
        if key not in self._listings:
            try:
                self._listings[key] = self._listing(located)
            except UnlistableError:
                fail(located.event, "the cells of this copy depend on more than the local ids")
        return self._listings[key]

    def _listing(self, located: Located) -> Listing:
        alignment, symbols = self.alignment, self.alignment.symbols
        sides = [evaluated(alignment.simple(side), {}) for side in symbols.group_sizes]
        values = dict(zip(symbols.local_ids, np.indices(sides).reshape(3, -1), strict=True))
        copies = [running for running in located.loops if running.is_copy]
        listed = {*values, *(running.loop.count for running in copies), *located.event.coordinates}
        for running in copies:
            tests = literals(running.goes_on)
            if not all(test.symbols <= listed or running.loop.count not in test.symbols for test in tests):
                raise UnlistableError
            if not set(tests) <= set(literals(located.condition)):  # it also runs in the iteration that leaves
                raise UnlistableError
            values = _iterations(values, running.loop.count, every(*(t for t in tests if t.symbols <= listed)))
        rows = len(values[symbols.local_ids[0]])
        for coordinate, value in located.event.coordinates.items():
            values[coordinate] = np.broadcast_to(evaluated(alignment.simple(value), dict(values)), rows)
        rest = [test for test in literals(located.condition) if not test.symbols <= listed]
        is_listed = every(*(test for test in literals(located.condition) if test not in rest))
        kept = np.broadcast_to(evaluated(is_listed, dict(values)), rows)
        values = {key: column[kept] for key, column in values.items()}
        if not kept.any():
            fail(located.event, "this copy never runs")
        ends = ((at, int(values[at].min()), int(values[at].max())) for at in located.event.coordinates)
        box = every(*(test for at, low, high in ends for test in (at_most(low, at), at_most(at, high))))
        return Listing(values, every(*rest), box)


def _iterations(values: dict[Term, Any], count: Term, goes_on: Term) -> dict[Term, Any]:
    """Each row once for every iteration that it starts and finishes."""
    rows, most = len(next(iter(values.values()))), 16
    while rows * most <= _MOST_ROWS:
        columns = {key: column[:, None] for key, column in values.items()} | {count: np.arange(most)[None, :]}
        running = np.logical_and.accumulate(np.broadcast_to(evaluated(goes_on, dict(columns)), (rows, most)), axis=1)
        if not running[:, -1].any():
            return {key: np.broadcast_to(column, running.shape)[running] for key, column in columns.items()}
        most *= 8
    raise UnlistableError
