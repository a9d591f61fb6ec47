"""Staging only the groups in which no bounds check fails, so that their version of the code needs none.

The groups at the border then run the original code. That pays where they are few, among many.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from math import prod

from aristotle.ir.expr import ONE, ZERO, Expr, apply
from aristotle.ir.linear import simplify
from aristotle.ir.logic import both, negate, slack
from aristotle.ir.trace import Decision
from aristotle.ir.tree import Node, walk
from aristotle.transform.legality.conditions import Conditions
from aristotle.transform.legality.intervals import Ends
from aristotle.transform.legality.sites import Site, Sites
from aristotle.transform.plan.interior import LEAST_INTERIOR, LEAST_ITEMS
from aristotle.transform.refusals import RefusalError
from aristotle.transform.steps.effects import is_harmless

_LEAST_SETTLED = 0.5


def require_interior(accesses: Sequence[Site], sites: Sites, conditions: Conditions) -> bool:
    """Asks that every work-item passes all their guards, if nearly all the planned groups do."""
    if prod(conditions.frame.facts.grid) < LEAST_ITEMS or not all(site.is_certain for site in accesses):
        return False
    ranges = [(site.guard, sites.variables(site, conditions.prover)) for site in accesses]
    tests = [throughout(test, variables, conditions) for guard, variables in ranges for test in guard]
    if not tests or conditions.share(tests) < LEAST_INTERIOR:
        return False
    for test in tests:
        conditions.need(test, "its bounds checks differ between work-items", least_share=0)
    return True


def throughout(test: Expr, variables: Mapping[str, Ends], conditions: Conditions) -> Expr:
    """A test of the group, under which this one holds for all its work-items and iterations."""
    if test.op == "&&":
        return both(*(throughout(side, variables, conditions) for side in test.operands))
    if test.op in ("||", "!="):
        sides = test.operands if test.op == "||" else [apply(op, *test.operands) for op in "<>"]
        return max((throughout(side, variables, conditions) for side in sides), key=lambda t: conditions.share([t]))
    margin = slack(test)
    low = margin and conditions.prover.ends(margin, variables)[0]
    return apply(">=", low, 0) if low and low.names <= conditions.uniform else test if test == ONE else ZERO


def settle_decisions(decisions: Sequence[Decision], sites: Sites, conditions: Conditions) -> dict[int, int]:
    """Asks that each goes one way in the whole group, where it does so in most of the planned ones.

    The result has, for the id of such a node, the number of the child that then stands for it.
    """
    settled = {}
    for decision in decisions:
        node, loops = decision.node, decision.context.loops
        if any(loop not in sites.bind.loops or loop.node.text == "do" for loop in loops):
            continue
        variables, tests = sites.in_loops(loops, conditions.prover), list[Expr]()

        def outcome(test: Expr, variables: Mapping[str, Ends] = variables, tests: list[Expr] = tests) -> int:
            """1 for true, 2 for false, and 0 if it differs."""
            for side, way in enumerate((test, negate(test)), 1):
                if conditions.share([need := throughout(way, variables, conditions)]) >= _LEAST_SETTLED:
                    tests.append(need)
                    return side
            return 0

        value = sites.local(decision.value)
        if decision.arguments:
            kept = simplify(_without_choices(value, outcome))
            sides = [simplify(_without_choices(sites.local(part), outcome)) for part in decision.arguments]
            side = sides.index(kept) if kept in sides and all(map(_is_index, node.children)) else None
        else:
            side = (outcome(value) or None) if _is_plain(node.children[0]) else None
        if side is not None:
            settled[id(node)] = side
            for test in tests:
                conditions.need(test, "its bounds checks differ between work-items", least_share=0)
    if conditions.share(conditions.needs) < _LEAST_SETTLED:
        raise RefusalError("too few of its patches lie inside the bounds at these sizes")
    return settled


def _without_choices(expr: Expr, outcome: Callable[[Expr], int]) -> Expr:
    if expr.op == "?:":
        side = outcome(_without_choices(expr.operands[0], outcome))
        return _without_choices(expr.operands[side], outcome) if side else expr
    operands = [_without_choices(operand, outcome) for operand in expr.operands]
    if expr.op in ("min", "max"):
        # Where the two are equal, either is right.
        for first, second in (operands, operands[::-1]):
            if outcome(apply("<=" if expr.op == "min" else ">=", first, second)) == 1:
                return first
    return apply(expr.op, *operands) if operands else expr


def _is_index(argument: Node) -> bool:
    """Whether it can be left out. It is known to depend on no data."""
    return not any(part.is_assignment for part in walk(argument))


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
