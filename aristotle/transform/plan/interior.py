"""Whether a rewrite of source stages only the groups that pass every test around its tiles' accesses.

Those groups then run no such test. This is an estimate for predicting; `legality/interior.py` decides for the code.
"""

from itertools import product
from math import prod

import numpy as np

from aristotle.ir.evaluate import evaluate
from aristotle.ir.kernel import Access, Kernel
from aristotle.transform.plan.plan import Plan

LEAST_INTERIOR = 0.96  # of the planned groups
LEAST_ITEMS = 2**20  # several waves on the largest GPU; in a single wave, the slowest group sets the time
# Points spread evenly over a unit cube, by steps that never repeat.
SCATTERED = np.sqrt([[2], [3], [5]]) * np.arange(1, 257) % 1


def as_rewritten(kernel: Kernel, plan: Plan) -> Plan:
    guarded = [view.access for tile in plan.tiles for view in tile.box.views if view.access.guard]
    if not guarded or plan.chunks or prod(kernel.grid) < LEAST_ITEMS:
        return plan
    passing = np.logical_and.reduce([_passing_groups(kernel, access) for access in guarded])
    return plan._replace(is_interior=bool(passing.mean() >= LEAST_INTERIOR))


def _passing_groups(kernel: Kernel, access: Access) -> np.ndarray:
    """Of a sample of groups, those that pass at their corners, in the first and the last turn of each loop."""
    sides = np.reshape(kernel.group, (3, 1, 1))
    firsts = (SCATTERED * np.reshape(kernel.groups, (3, 1))).astype(np.int64)[..., None] * sides
    corners = np.array(list(product((0, 1), repeat=3))).T[:, None] * (sides - 1)
    values = kernel.values_for(firsts + corners)
    for number, loop in enumerate(access.loops):
        start, stop, step = (evaluate(part, values) for part in loop[1:])
        is_last = np.arange(2).reshape(2, *[1] * (number + 2))
        values[loop.name] = start + is_last * np.maximum(0, (stop - start - 1) // step) * step
    passes = np.ones((*[2] * len(access.loops), *(firsts + corners).shape[1:]), dtype=bool)
    for guard in filter(None, (kernel.guard, access.guard)):
        passes &= evaluate(guard, values) != 0
    return np.asarray(passes.all(axis=-1).reshape(-1, passes.shape[-2]).all(axis=0))
