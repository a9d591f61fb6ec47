"""What one warp's request costs, counted from the addresses of a few sample requests."""

from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np

from aristotle.costmodel.counts.widths import NVIDIA_WIDTHS, Widths
from aristotle.ir.banks import WARP, Integers, wavefronts
from aristotle.ir.evaluate import evaluate
from aristotle.ir.expr import GLOBAL_IDS, GROUP_IDS, LOCAL_IDS
from aristotle.ir.kernel import Kernel, Shape
from aristotle.transform.plan.interior import SCATTERED
from aristotle.transform.plan.view import first_name

SAMPLES = 8
_MANY = 64

_ROWS = np.arange(SAMPLES)[:, None]


class Request(NamedTuple):
    """Means over the requests that some lane takes part in."""

    elements: float  # distinct ones
    sectors: float
    lines: float
    wavefronts: float
    issued: float = 1.0  # the share of requests that some lane takes part in


def count_requests(
    indices: Integers, element_bytes: int, taking_part: Any = None, widths: Widths = NVIDIA_WIDTHS
) -> Request:
    """A row of `indices` is one request, and `taking_part` marks the lanes that make it."""
    issued = 1.0
    if taking_part is not None and not taking_part.all():
        rows = taking_part.any(axis=1)
        # A guard that no sample passes may pass elsewhere: count the request as rare, not as absent.
        issued = max(int(rows.sum()), 0.5) / len(rows)
        if rows.any():
            stand_in = np.take_along_axis(indices, taking_part.argmax(axis=1)[:, None], axis=1)
            indices = np.where(taking_part, indices, stand_in)[rows]
    count = len(indices)
    blocks = np.sort(indices, axis=1) * element_bytes >> _shifts(widths)
    elements, sectors, lines = (1 + int(np.count_nonzero(new)) / count for new in blocks[..., 1:] != blocks[..., :-1])
    # A wide wave goes through the banks in halves, and the probed rate of loads allows for that.
    halves = indices.reshape(-1, widths.banks) if indices.shape[1] == 2 * widths.banks else indices
    passes = int(wavefronts(halves, element_bytes, is_local=False, banks=widths.banks).sum()) / len(halves)
    return Request(elements, sectors, lines, passes, issued)


@cache
def _shifts(widths: Widths) -> Any:
    return np.array([size.bit_length() - 1 for size in (1, widths.sector_bytes, widths.line_bytes)])[:, None, None]


def middle_group(kernel: Kernel, items: int | None = None) -> dict[str, Any]:
    """The ids of its work-items, or of so many, as they form warps. The first group would sit on any clamps."""
    local = np.unravel_index(np.arange(items or kernel.group_items), kernel.group, order="F")
    return kernel.values_for(
        [ids + count // 2 * side for ids, count, side in zip(local, kernel.groups, kernel.group, strict=True)]
    )


def sample_values(kernel: Kernel, warps: Any = None, lanes: int = WARP) -> dict[str, Any]:
    """Every name's value in the sample requests: by request, and by lane where it differs between lanes.

    They come from groups in the middle of the grid, since the first group sits on any clamps, and from
    successive iterations, so that they meet every alignment. Or they come from `warps`: global ids by axis, warp
    and lane.
    """
    values: dict[str, Any] = dict(kernel.sizes)
    for axis, local in enumerate(_local_ids(kernel.group, lanes)):
        groups, side = kernel.groups[axis], kernel.group[axis]
        group = groups // 2 if axis or groups < SAMPLES else groups // 2 + _ROWS // 2 - 2
        values[LOCAL_IDS[axis]], values[GROUP_IDS[axis]] = local, group
        values[GLOBAL_IDS[axis]] = group * side + local
    if warps is not None:
        values = kernel.values_for(warps[:, _ROWS[:, 0] * warps.shape[1] // SAMPLES])
    for loop in kernel.loops.values():
        fewest, most = kernel.trips[loop.name]
        steps = _steps(min(SAMPLES, max(1, fewest, most // 2)))
        values[loop.name] = evaluate(loop.start, values) + steps * evaluate(loop.step, values)
        values[first_name(loop.name)] = 0
    return values


def scattered_values(kernel: Kernel, warps: Any = None, lanes: int = WARP) -> dict[str, Any]:
    """As `sample_values`, from all over the launch and its loops. A guard can hold in one part and fail in the rest."""
    if warps is None:
        groups = (SCATTERED[:, :_MANY, None] * np.reshape(kernel.groups, (3, 1, 1))).astype(np.int64)
        local = [
            np.broadcast_to(ids, (SAMPLES, min(lanes, kernel.group_items))) for ids in _local_ids(kernel.group, lanes)
        ]
        warps = groups * np.reshape(kernel.group, (3, 1, 1)) + np.tile(local, (1, _MANY // SAMPLES, 1))
    values = kernel.values_for(warps[:, np.arange(_MANY) * warps.shape[1] // _MANY])
    for number, loop in enumerate(kernel.loops.values()):
        start, stop, step = (evaluate(part, values) for part in loop[1:])
        shares = np.arange(1, _MANY + 1)[:, None] * (number + 7.5) ** 0.5 % 1
        trips = np.broadcast_to(-((start - stop) // step), values["x"].shape).max(axis=1, keepdims=True)
        values[loop.name] = start + (shares * trips).astype(np.int64) * step
    return values


@lru_cache(maxsize=SAMPLES)
def _steps(count: int) -> Any:
    return _ROWS % count


@lru_cache(maxsize=256)
def _local_ids(group: Shape, lanes: int) -> tuple[Any, ...]:
    items = group[0] * group[1] * group[2]
    warps = max(1, items // lanes)
    # An odd stride reaches every warp of a small group and a spread of a large one's.
    item = _ROWS * 3 % warps * lanes + np.arange(min(lanes, items))
    ids = (item % group[0], item // group[0] % group[1], item // (group[0] * group[1]))
    return tuple(id_ if side > 1 or not axis else 0 for axis, (id_, side) in enumerate(zip(ids, group, strict=True)))
