"""The grid that a kernel's sizes call for."""

from collections.abc import Iterable

from aristotle.frontend.source.facts import LaunchFacts
from aristotle.frontend.source.guessing import STREAM_ITEMS, constant_row
from aristotle.frontend.source.roles import SizeRoles, size_names
from aristotle.ir.description import as_shape
from aristotle.ir.expr import GLOBAL_IDS, GROUP_IDS, LOCAL_IDS, ONE, Expr, const, substitute
from aristotle.ir.kernel import GROUP_SIZES, Shape
from aristotle.ir.linear import terms
from aristotle.ir.logic import slack, unwrapped
from aristotle.ir.simplify import with_global_ids
from aristotle.ir.trace import Trace

MOST_BLOCKS = 65_535  # along y and z


def needed_grid(trace: Trace, facts: LaunchFacts, found: SizeRoles, axes: list[int], side: int) -> Shape:
    """As many work-items as the kernel's bounds checks let through, or else as cover arrays of that side."""
    sizes, limits = _known(facts, facts.values), bounds_checks(trace, facts, facts.values)
    indices = (with_global_ids(substitute(access.offset, sizes), facts.group) for access in trace.accesses)
    by_item = frozenset().union(*(index.names for index in indices), *(loop.start.names for loop in trace.loops))
    is_stream = len(axes) == 1 and not {"length", "pitch"} & set(found.of.values()) and not constant_row(trace)
    is_stream |= "total" in found.of.values() and len(axes) == 1
    grid = list(facts.group)
    for axis in axes:
        limit = max((by_axis[axis] for by_axis in limits if axis in by_axis), default=None)
        if limit and (limit > facts.group[axis] or all(axis in by_axis for by_axis in limits)):
            # A border that stays idle is still launched.
            nearest = [value for value in facts.values.values() if 0 < value - limit <= 8]
            grid[axis] = min([*nearest] or [limit])
        elif is_stream:
            grid[axis] = STREAM_ITEMS
        elif GLOBAL_IDS[axis] in by_item:
            grid[axis] = -(-side // facts.group[axis]) * facts.group[axis]
        else:
            step = 1 if len(axes) == 1 else _group_step(trace, facts, axis, side)
            grid[axis] = -(-side // step) * facts.group[axis]
    for axis in (1, 2) if trace.language == "cuda" else ():
        grid[axis] = min(grid[axis], MOST_BLOCKS * facts.group[axis])
    return as_shape(tuple(min(items, 2**30) for items in grid))


def bounds_checks(trace: Trace, facts: LaunchFacts, sizes: Iterable[str]) -> list[dict[int, int]]:
    """For each guard of an access to global memory: by axis, the work-items that it lets through at these sizes."""
    known = _known(facts, sizes)
    guards = {access.context.guard for access in trace.accesses if access.region.storage != "local"}
    inner = frozenset((*LOCAL_IDS, *(loop.name for loop in trace.loops)))
    return [
        _limits([with_global_ids(substitute(test, known), facts.group) for test in guard], facts.group, inner)
        for guard in guards
    ]


def _known(facts: LaunchFacts, sizes: Iterable[str]) -> dict[str, Expr]:
    sides = {size: const(side) for size, side in zip(GROUP_SIZES, facts.group, strict=True)}
    return {size: const(facts.values[size]) for size in sizes} | sides


def _limits(guard: Iterable[Expr], group: Shape, inner: frozenset[str]) -> dict[int, int]:
    """Beside a group's id, the local ids and the loops count as zero."""
    limits: dict[int, int] = {}
    for test in guard:
        op = "<=" if test.op == "==" else test.op
        margin = slack(Expr(op, tuple(map(unwrapped, test.operands)))) if len(test.operands) == 2 else None
        found = terms(margin, frozenset()) if margin else ()
        moving = [term for term in found if term.atom != ONE]
        if any(term.atom.text in GROUP_IDS for term in moving):
            moving = [term for term in moving if not (term.atom.names <= inner and term.factor < 0)]
        if len(moving) == 1 and moving[0].atom.text in GLOBAL_IDS + GROUP_IDS and moving[0].factor < 0:
            is_by_group, axis = divmod((GLOBAL_IDS + GROUP_IDS).index(moving[0].atom.text), 3)
            limit = sum(term.factor for term in found if term.atom == ONE) // -moving[0].factor + 1
            limit *= group[axis] if is_by_group else 1
            limits[axis] = min(limit, limits.get(axis, limit))
    return limits


def _group_step(trace: Trace, facts: LaunchFacts, axis: int, side: int) -> int:
    """The rows or columns from one group's stores to the next one's."""
    small = (size for size in facts.values if facts.values[size] < side)
    known, steps = _known(facts, small), []
    for access in (access for access in trace.accesses if access.region.storage == "global" and access.mode != "read"):
        for term in terms(substitute(access.offset, known), size_names(trace)):
            if term.atom.text == GROUP_IDS[axis]:
                step = abs(term.factor) * access.unit // max(1, access.alignment) or 1
                while step % side == 0 and side > 1:
                    step //= side
                steps.append(step)
    return min(side, max(steps, default=facts.group[axis]))
