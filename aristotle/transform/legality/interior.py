"""Staging only the groups in which no bounds check fails, so that their version of the code needs none.

The groups at the border then run the original code. That pays where they are few, among many.
"""

from collections.abc import Iterator, Sequence
from math import prod

from aristotle.ir.expr import ZERO, Expr, apply
from aristotle.ir.logic import slack
from aristotle.ir.tree import Node, walk
from aristotle.transform.legality.conditions import Conditions
from aristotle.transform.legality.sites import Site, Sites
from aristotle.transform.steps.effects import is_harmless

_LEAST_INTERIOR = 0.96  # of the planned groups
_LEAST_ITEMS = 2**20  # several waves on the largest GPU; in a single wave, the slowest group sets the time


def require_interior(accesses: Sequence[Site], sites: Sites, conditions: Conditions) -> bool:
    """Asks that every work-item passes all their guards, if nearly all the planned groups do."""
    if prod(conditions.frame.facts.grid) < _LEAST_ITEMS or not all(site.is_certain for site in accesses):
        return False
    tests = [_throughout(test, site, sites, conditions) for site in accesses for test in site.guard]
    if not tests or conditions.share(tests) < _LEAST_INTERIOR:
        return False
    for test in tests:
        conditions.need(test, "its bounds checks differ between work-items", least_share=0)
    return True


def _throughout(test: Expr, site: Site, sites: Sites, conditions: Conditions) -> Expr:
    """A test of the group, under which this one holds for all its work-items and iterations."""
    options = [apply(op, *test.operands) for op in "<>"] if test.op == "!=" else [test]
    variables, found = sites.variables(site, conditions.prover), [ZERO]
    for margin in filter(None, map(slack, options)):
        low = conditions.prover.ends(margin, variables)[0]
        found += [apply(">=", low, 0)] if low and low.names <= conditions.uniform else []
    return max(found, key=lambda option: conditions.share([option]))


def settled_branches(body: Node, accesses: Sequence[Site]) -> dict[int, int]:
    """Where these accesses always run: for the id of each branch on the way to one, the number of the side taken."""
    wanted, settled = {id(site.source.node) for site in accesses}, {}

    def leads_there(node: Node) -> bool:
        if (node.kind, node.text) == ("loop", "do"):  # the proof knows no bound on its counter
            return any(id(part) in wanted for part in walk(node))
        sides = [number for number, child in enumerate(node.children) if leads_there(child)]
        if node.kind in ("if", "conditional") and sides in ([1], [2]) and _is_plain(node.children[0]):
            settled[id(node)] = sides[0]
        if node.kind == "block" and sides:
            settled.update((id(skip), 2) for skip in _skips(node.children[: sides[-1]]))
        return bool(sides) or id(node) in wanted

    leads_there(body)
    return settled


def _is_plain(test: Node) -> bool:
    return test.type.kind != "vector" and is_harmless(test)


def _skips(statements: Sequence[Node]) -> Iterator[Node]:
    """Those of the form `if (outside) continue;`, or with a return."""
    for node in (node for node in statements if node.kind == "if" and _is_plain(node.children[0])):
        kinds = [part.kind for side in node.children[1:] for part in walk(side) if part.kind not in ("block", "empty")]
        if kinds in (["continue"], ["return"]) and node.children[2].kind == "empty":
            yield node
