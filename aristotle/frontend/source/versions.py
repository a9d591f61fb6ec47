"""Kernels that hold several versions of their code, of which each group runs one."""

from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import product
from math import prod

import numpy as np

from aristotle.frontend.source.facts import LaunchFacts
from aristotle.frontend.source.interpreter import middle
from aristotle.frontend.source.timeline import Mask
from aristotle.ir.evaluate import EVALUATION_FAULTS, evaluate
from aristotle.ir.expr import GLOBAL_IDS, GROUP_IDS, LOCAL_IDS, Expr, apply, name
from aristotle.ir.kernel import GRID_SIZES, GROUP_SIZES
from aristotle.ir.trace import GROUP_COUNTS, Region, SourceLoop, Trace
from aristotle.ir.unknowns import COMPUTED, is_unknown

_LAUNCH_SIZES = (*GRID_SIZES, *GROUP_SIZES, *GROUP_COUNTS)


@np.errstate(all="ignore")
def interior_version(trace: Trace, facts: LaunchFacts) -> Trace | None:
    """What the groups in the middle of the grid run. None if that cannot be told, or if they differ."""
    near = [range(max(0, at - 1), at + 1) for at in middle(facts)]
    groups = np.array(list(product(*near))).T[:, :, None]
    items = np.array(np.unravel_index(np.arange(prod(facts.group)), facts.group, order="F"))[:, None]
    ids = (*groups, *items, *(groups * np.array(facts.group)[:, None, None] + items))
    values = {**facts.sizes, **dict(zip(GROUP_IDS + LOCAL_IDS + GLOBAL_IDS, ids, strict=True))}

    @cache
    def passing(test: Expr) -> Mask | None:
        """By group and work-item."""
        with suppress(*EVALUATION_FAULTS):
            return np.atleast_2d(evaluate(test, values) != 0)
        return None

    def runs(guard: tuple[Expr, ...]) -> bool:
        return all(found is None or found.any() for found in map(passing, guard))

    def is_mixed(test: Expr) -> bool:
        found = passing(test)
        return found is not None and bool(found.any() and not found.all() and (found == found[:, :1]).all())

    @cache
    def chosen(expr: Expr) -> Expr:
        """With the choices made that hold for these groups as wholes."""
        if expr.op == "?:" and expr.operands[0].names.isdisjoint(LOCAL_IDS + GLOBAL_IDS):
            found = passing(expr.operands[0])
            if found is not None and (found.all() or not found.any()):
                return chosen(expr.operands[1 if found.all() else 2])
        return apply(expr.op, *map(chosen, expr.operands)) if expr.operands else expr

    # What is left of a loop after another version's chunks starts where that one ends.
    loops = {loop: replace(loop, start=start) for loop in trace.loops if (start := chosen(loop.start)) != loop.start}

    def within(around: tuple[SourceLoop, ...]) -> tuple[SourceLoop, ...]:
        return tuple(loops.get(loop, loop) for loop in around)

    events = tuple(event for event in trace.events if runs(event.context.guard))
    work = tuple(each for each in trace.work if runs(each.guard))
    if loops:
        events = tuple(
            each._replace(context=each.context._replace(loops=within(each.context.loops))) for each in events
        )
        work = tuple(each._replace(loops=within(each.loops)) for each in work)
    is_whole = len(events) == len(trace.events) and len(work) == len(trace.work) and not loops
    found = trace if is_whole else replace(trace, events=events, work=work)
    differs = any(is_mixed(test) for each in work if each.loops for test in each.guard)
    return None if differs or _turns_on_pointers(found) else found


def _turns_on_pointers(trace: Trace) -> bool:
    """Whether a test of arguments that have no value here chooses between stores to one array."""
    tests: dict[tuple[Region, str], set[Expr]] = {}
    for access in (access for access in trace.accesses if access.mode != "read"):
        for test in access.context.guard:
            for symbol in filter(is_unknown, test.names):
                if trace.unknowns.sources([name(symbol)]) <= {COMPUTED, *trace.sizes, *_LAUNCH_SIZES}:
                    tests.setdefault((access.region, symbol), set()).add(test)
    return any(len(found) > 1 for found in tests.values())
