"""A flat launch that splits its id by `/` and `%` is the same as one in two or three dimensions."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from aristotle.ir.expr import GLOBAL_IDS, GROUP_IDS, LOCAL_IDS, Expr, const, name, nodes, substitute
from aristotle.ir.kernel import GRID_SIZES, Kernel, Loop
from aristotle.ir.simplify import divisor_of, unfolded

# A smaller divisor picks a lane or a block of neighbours, which the planner follows as it is.
_LEAST_WIDTH = 33


class Unfolding(NamedTuple):
    """One axis, read as rows of `width`, becomes that axis and the next."""

    axis: int
    width: Expr
    columns: int  # the width at the description's sizes


def changed(kernel: Kernel, change: Callable[[Expr], Expr]) -> Kernel:
    loops = {
        key: Loop(key, change(loop.start), change(loop.stop), change(loop.step)) for key, loop in kernel.loops.items()
    }
    accesses = tuple(
        access._replace(
            index=change(access.index),
            loops=tuple(loops[loop.name] for loop in access.loops),
            guard=access.guard and change(access.guard),
        )
        for access in kernel.accesses
    )
    return replace(kernel, accesses=accesses, guard=kernel.guard and change(kernel.guard))


def unfold_launch(kernel: Kernel) -> tuple[Kernel, list[Unfolding]]:
    unfoldings = []
    for axis in range(2):
        names = frozenset().union(*(expr.names for expr in kernel.expressions))
        if kernel.grid[axis + 1] > 1 or names & {LOCAL_IDS[axis], GROUP_IDS[axis]}:
            continue
        splits = [
            (divisor, node.operands[1] if node.op == "/" else const(divisor))
            for access in kernel.accesses
            for node in nodes(access.index)
            if node.op in ("/", ">>") and (divisor := divisor_of(node, name(GLOBAL_IDS[axis]), kernel.sizes))
        ]
        splits = [(columns, width) for columns, width in splits if _LEAST_WIDTH <= columns < kernel.grid[axis]]
        if not splits:
            continue
        columns, width = min(splits, key=lambda split: split[0])
        unfoldings.append(Unfolding(axis, width, columns))
        grid, group = list(kernel.grid), list(kernel.group)
        flat = {GRID_SIZES[axis]: const(grid[axis])}
        grid[axis : axis + 2] = columns, -(-grid[axis] // columns)
        if columns < group[axis]:
            group[axis : axis + 2] = columns, group[axis] // columns
        kernel = changed(kernel, partial(substitute, replacements=flat))
        kernel = changed(kernel, partial(unfolded, axis=axis, width=width, values=kernel.sizes))
        kernel = replace(kernel, grid=(grid[0], grid[1], grid[2]), group=(group[0], group[1], group[2]))
    return kernel, unfoldings
