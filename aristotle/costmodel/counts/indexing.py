"""The integer instructions that an address or a guard needs beyond a plain sum."""

from functools import lru_cache

from aristotle.ir.expr import ONE, Expr
from aristotle.ir.linear import terms

# Rough instruction counts. Dividing by a constant is a multiplication; by a run-time size, a routine.
_COSTS = {"/": 3, "%": 4, "random": 3}
_RUNTIME_DIVISION = 16


@lru_cache(maxsize=8192)
def operations(
    exprs: tuple[Expr, ...], sizes: frozenset[str], moving: frozenset[str], runtime: frozenset[str]
) -> float:
    """For each expression, in the parts that are not sums and change with `moving`. Common parts count once."""
    seen: set[Expr] = set()

    def cost(expr: Expr) -> int:
        if not expr.operands or expr.names.isdisjoint(moving) or expr in seen:
            return 0
        seen.add(expr)
        instructions = _COSTS.get(expr.op, 0 if expr.op == "&&" else 1)
        if expr.op in ("/", "%") and not expr.operands[1].names.isdisjoint(runtime):
            instructions = _RUNTIME_DIVISION
        return instructions + sum(map(cost, expr.operands))

    return sum(cost(term.atom) for expr in exprs for term in terms(expr, sizes)) / len(exprs)


@lru_cache(maxsize=8192)
def addresses(
    indices: tuple[Expr, ...], sizes: frozenset[str], variables: frozenset[str], runtime: frozenset[str]
) -> tuple[int, frozenset[str]]:
    """How many of the indices need an address of their own, and the loops along which they need a new one.

    The rest are constant offsets from those, which cost nothing. `variables` are the loops' names.
    """
    bases, loops = set(), set()
    for index in indices:
        varying = [
            term
            for term in terms(index, sizes)
            if not term.scale.names.isdisjoint(runtime) or not (term.atom == ONE or term.atom.text in variables)
        ]
        bases.add(frozenset(varying))
        loops |= {loop for term in varying for loop in term.atom.names & variables}
    return len(bases), frozenset(loops)
