"""Which warps of a launch pass the kernel's guard, where that is more than a bounds check."""

from typing import Any, NamedTuple

import numpy as np

from aristotle.ir.banks import WARP
from aristotle.ir.evaluate import evaluate
from aristotle.ir.kernel import Kernel
from aristotle.transform.plan.interior import SCATTERED

_LEAST_SPARSE = 1.25  # from here on, the middle of the grid may well be idle
_GROUPS_ALONG_AN_AXIS = {0: 1, 1: 48, 2: 12, 3: 5}


class Activity(NamedTuple):
    items_per_active: float = 1
    groups: float = 1  # the share that has an active work-item
    warps: float = 1  # the same, within those groups
    lanes: Any = None  # if many are idle: their warps' global ids, by axis, warp and lane


def activity(kernel: Kernel, wave_items: int = WARP) -> Activity:
    if kernel.guard is None:
        return Activity()
    items = (SCATTERED * np.array(kernel.grid)[:, None]).astype(np.int64)
    passing = np.mean(evaluate(kernel.guard, kernel.values_for(items)) != 0)
    items_per_active = 1 / max(float(passing), 1 / SCATTERED.shape[1])
    if items_per_active < _LEAST_SPARSE:
        return Activity(items_per_active)
    lanes, weights = _lattice(kernel, wave_items)
    passes = np.broadcast_to(evaluate(kernel.guard, kernel.values_for(lanes)) != 0, lanes.shape[1:])
    is_active = np.asarray(passes.any(axis=-1))
    if not is_active.any():
        return Activity(items_per_active)
    groups = float(weights @ is_active.any(axis=1))
    return Activity(items_per_active, groups, float(weights @ is_active.mean(axis=1)) / groups, lanes[:, is_active])


def _lattice(kernel: Kernel, wave_items: int) -> tuple[Any, Any]:
    """The ids of some groups by axis, group, warp and lane, and the share of the launch that each stands for.

    Guards often single out the first or the last group, so those stand only for themselves.
    """
    most = _GROUPS_ALONG_AN_AXIS[sum(count > 1 for count in kernel.groups)]
    places, shares = [], []
    for count in kernel.groups:
        places.append(np.linspace(0, count - 1, min(count, most)).round().astype(np.int64))
        share = np.ones(len(places[-1]))
        share[1:-1] = (count - 2) / max(1, len(share) - 2)
        shares.append(share / count)
    groups = np.reshape(np.meshgrid(*places, indexing="ij"), (3, -1, 1, 1))
    width = min(wave_items, kernel.group_items)
    item = np.arange(-(-kernel.group_items // width) * width).clip(max=kernel.group_items - 1).reshape(1, -1, width)
    local = np.array(np.unravel_index(item, kernel.group, order="F"))
    return groups * np.reshape(kernel.group, (3, 1, 1, 1)) + local, np.einsum("i,j,k", *shares).ravel()
