"""The integer instructions that an address or a guard needs beyond a plain sum."""

from functools import lru_cache

from aristotle.kernel.expr import Expr
from aristotle.kernel.linear import terms

# Rough instruction counts. Dividing by a constant is a multiplication; by a run-time size, a routine.
_COSTS = {"/": 3, "%": 4, "random": 3}
_RUNTIME_DIVISION = 16


@lru_cache(maxsize=8192)
def index_ops(index: Expr, sizes: frozenset[str], moving: frozenset[str], runtime: frozenset[str]) -> int:
    """Of the parts that change with `moving`; the rest is hoisted."""
    atoms = [term.atom for term in terms(index, sizes) if term.atom.operands]
    return sum(2 + ops for atom in atoms if (ops := expression_ops(atom, moving, runtime)))


@lru_cache(maxsize=8192)
def expression_ops(expr: Expr, moving: frozenset[str], runtime: frozenset[str]) -> int:
    if not expr.operands or expr.names.isdisjoint(moving):
        return 0
    own = _COSTS.get(expr.op, 0 if expr.op == "&&" else 1)
    if expr.op in ("/", "%") and not expr.operands[1].names.isdisjoint(runtime):
        own = _RUNTIME_DIVISION
    return own + sum(expression_ops(operand, moving, runtime) for operand in expr.operands)
