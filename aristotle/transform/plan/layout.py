"""How a box lies in local memory. The pitches are those with the fewest counted bank conflicts."""

from collections.abc import Mapping
from functools import lru_cache
from math import prod
from typing import Any, NamedTuple

import numpy as np

from aristotle.ir.banks import BANK_BYTES, ROW_BYTES, WARP, Integers, wavefronts
from aristotle.ir.bounds import Range
from aristotle.ir.evaluate import evaluate
from aristotle.ir.expr import GLOBAL_IDS, LOCAL_IDS
from aristotle.ir.kernel import Access, Shape
from aristotle.transform.plan.box import Box
from aristotle.transform.plan.view import first_name, step_name

_WIDEST_LOAD_BYTES = 16
_SAMPLED_STEPS = 16
_SAMPLED_REQUESTS = 8
# Padding may take this much, since so little leaves occupancy alone.
_FREE_BYTES_PER_ITEM = 64
_MOST_GROWTH = 1.3
_WORTHWHILE_TURN = 0.8
# Between pitches of equal conflicts, prefer the one that needs fewer instructions.
_INSTRUCTION_WAVEFRONTS = 0.25


class TileAccessCost(NamedTuple):
    """What one block's accesses to a tile cost a warp in each iteration."""

    access: Access  # one of them
    requests: float
    wavefronts: float


class TileLayout(NamedTuple):
    order: tuple[int, ...]  # the box's axes, fastest first in global memory
    pitches: tuple[int, ...]  # by axis of the box
    cells: int
    uses: tuple[TileAccessCost, ...]
    copy_wavefronts: float  # for each request of a fill or a write-back


class _Sample(NamedTuple):
    access: Access
    coordinates: Integers  # by access and step, lane, axis
    moves: Integers  # by axis, from a work-item to its neighbour in each dimension
    steps: int
    weight: int
    may_widen: bool


@lru_cache(maxsize=4096)
def lay_out(
    box: Box, order: tuple[int, ...], group: Shape, padded: bool, ranges: tuple[tuple[str, Range], ...]
) -> TileLayout:
    samples = _samples(box, group, dict(ranges))
    cost, straight = _laid_out(box, order, order, group, padded, samples)
    if not (padded and _may_turn(box, order)):
        return straight
    turned_cost, turned = _laid_out(box, order, order[::-1], group, padded, samples)
    return turned if turned_cost < _WORTHWHILE_TURN * cost else straight


def _may_turn(box: Box, order: tuple[int, ...]) -> bool:
    """Where a row of work-items all walk down one column, storing the column as a row lets their loads widen."""
    movers = [{part.value.text for parts, _ in box.axes[axis].shares for part in parts} for axis in order]
    cut = box.views[0].frame.cut
    return box.views[0].access.mode == "read" and cut is not None and movers == [{"ly"}, {step_name(cut)}]


def _laid_out(
    box: Box, order: tuple[int, ...], stored: tuple[int, ...], group: Shape, padded: bool, samples: list[_Sample]
) -> tuple[float, TileLayout]:
    """`order` is the axes as they are copied, and `stored` as they lie in local memory."""
    element_bytes = box.views[0].access.array.element.bytes
    extents = [axis.extent for axis in box.axes]
    copied = copy_coordinates(extents, order, min(WARP, prod(group)))
    allowed = max(_MOST_GROWTH * box.size, _FREE_BYTES_PER_ITEM * prod(group) / element_bytes)
    pads, least = np.zeros((1, len(order)), dtype=np.int64), 0.0
    for level in range(1, min(len(order), 3) if padded else 0):
        choices = np.repeat(pads, WARP, axis=0)
        choices[:, level] = np.arange(WARP) * max(1, ROW_BYTES // WARP // element_bytes)
        pitches, cells = _pitches(extents, stored, choices)
        pitches, choices = pitches[cells <= allowed], choices[cells <= allowed]
        cost = _copy_wavefronts(copied, pitches, element_bytes) * box.size / prod(group)
        for sample in samples:
            requests, passes = _use_cost(sample, pitches, element_bytes)
            cost += sample.weight * (passes + _INSTRUCTION_WAVEFRONTS * requests)
        # The least padding that comes within a hundredth of the best.
        least = float(cost.min())
        pads = choices[None, np.argmax(cost <= 1.01 * least)]
    pitches, cells = _pitches(extents, stored, pads)
    costs = _costs(samples, copied, pitches, element_bytes, WARP)
    return least, TileLayout(order, tuple(pitches[0].tolist()), int(cells[0]), *costs)


@lru_cache(maxsize=4096)
def recounted(
    box: Box, layout: TileLayout, group: Shape, ranges: tuple[tuple[str, Range], ...], banks: int
) -> TileLayout:
    """The same pitches, on a device with another number of banks."""
    copied = copy_coordinates([axis.extent for axis in box.axes], layout.order, min(banks, prod(group)))
    pitches, element_bytes = np.array([layout.pitches], np.int64), box.views[0].access.array.element.bytes
    uses, copy = _costs(_samples(box, group, dict(ranges)), copied, pitches, element_bytes, banks)
    return layout._replace(uses=uses, copy_wavefronts=copy)


def _costs(
    samples: list[_Sample], copied: Integers, pitches: Integers, element_bytes: int, banks: int
) -> tuple[tuple[TileAccessCost, ...], float]:
    uses = tuple(
        TileAccessCost(each.access, *(float(cost[0]) for cost in _use_cost(each, pitches, element_bytes, banks)))
        for each in samples
    )
    return uses, float(_copy_wavefronts(copied, pitches, element_bytes, banks)[0])


def copy_coordinates(extents: list[int], order: tuple[int, ...], lanes: int) -> Integers:
    """The cells of a copy's first few requests: by request, lane and axis."""
    size = prod(extents)
    numbers = np.minimum(np.arange(min(_SAMPLED_REQUESTS, -(-size // lanes)) * lanes), size - 1).reshape(-1, lanes)
    coordinates = np.zeros((*numbers.shape, len(extents)), dtype=np.int64)
    for axis in order:
        numbers, coordinates[..., axis] = np.divmod(numbers, extents[axis])
    return coordinates


def _pitches(extents: list[int], order: tuple[int, ...], pads: Integers) -> tuple[Integers, Integers]:
    pitches = np.zeros_like(pads)
    cells = np.ones(len(pads), dtype=np.int64)
    for level, axis in enumerate(order):
        pitches[:, axis] = cells + pads[:, level]
        cells = pitches[:, axis] * extents[axis]
    return pitches, cells


def _samples(box: Box, group: Shape, ranges: Mapping[str, Range]) -> list[_Sample]:
    blocks: dict[object, list[int]] = {}
    for number, view in enumerate(box.views):
        blocks.setdefault((view.access.loops, view.access.mode), []).append(number)
    lanes = np.arange(min(WARP, prod(group)))
    local = (lanes % group[0], lanes // group[0] % group[1], lanes // (group[0] * group[1]))
    values: dict[str, Any] = {
        name: (low + high) // 2 if name[0] == "g" else low for name, (low, high) in ranges.items()
    }
    values |= zip(LOCAL_IDS + GLOBAL_IDS, local * 2, strict=True)
    samples = []
    for members in blocks.values():
        views = [box.views[number] for number in members]
        moved = frozenset().union(*(part.value.names for view in views for part in view.parts))
        steps = [(loop, count) for loop, count in views[0].frame.steps if step_name(loop) in moved]
        for loop, _ in (step for view in views for step in view.frame.steps):
            values[step_name(loop)] = values[first_name(loop)] = 0
        count = min(steps[-1][1], _SAMPLED_STEPS) if steps else 1
        if steps:
            values[step_name(steps[-1][0])] = np.arange(count)[:, None]
        coordinates = np.zeros((len(members), count, len(lanes), len(box.axes)), dtype=np.int64)
        for row, number in enumerate(members):
            for column, axis in enumerate(box.axes):
                coordinates[row, ..., column] = evaluate(axis.coordinate(number), values)
        plain = all(view.access.guard is None and all(p.value.op == "name" for p in view.parts) for view in views)
        moves = np.zeros((len(LOCAL_IDS), len(box.axes)), dtype=np.int64)
        for column, axis in enumerate(box.axes):
            for part in axis.shares[members[0]][0]:
                if part.value.text in LOCAL_IDS:
                    moves[LOCAL_IDS.index(part.value.text), column] += part.factor // axis.unit
        requests = coordinates.reshape(len(members) * count, len(lanes), len(box.axes))
        samples.append(_Sample(views[0].access, requests, moves, count, prod(count for _, count in steps), plain))
    return samples


def _copy_wavefronts(coordinates: Integers, pitches: Integers, element_bytes: int, banks: int = WARP) -> Any:
    cells = (coordinates @ pitches.T).transpose(2, 0, 1)
    passes = wavefronts(cells.reshape(-1, cells.shape[-1]), element_bytes, banks=banks)
    return passes.reshape(len(pitches), -1).mean(axis=1)


def _use_cost(sample: _Sample, pitches: Integers, element_bytes: int, banks: int = WARP) -> tuple[Any, Any]:
    """Requests and wavefronts per iteration, for each row of pitches.

    The compiler joins neighbouring accesses into one of up to 16 bytes where every lane's is aligned.
    """
    offsets = np.sort(pitches @ sample.coordinates[:, 0].T, axis=1)
    chosen = sample.coordinates[:: -(-len(sample.coordinates) // _SAMPLED_REQUESTS)]
    if sample.may_widen and element_bytes >= BANK_BYTES:
        chosen = chosen[:1]  # the others are the same request, moved by whole words
    cells = (chosen @ pitches.T).transpose(2, 0, 1)
    requests = np.zeros(len(pitches))
    passes = np.zeros(len(pitches))
    for width in (1, 2, 4, 8, 16):
        if width > 1 and (not sample.may_widen or width * element_bytes > _WIDEST_LOAD_BYTES):
            break
        aligned = (pitches @ sample.moves.T % width == 0).all(axis=1)
        if not aligned.any():
            break
        count = (1 + (offsets[:, 1:] // width != offsets[:, :-1] // width).sum(axis=1)) / sample.steps
        if not sample.may_widen:
            count = np.full(len(pitches), len(sample.coordinates) / sample.steps)
        joins = aligned & ((count < requests) | (width == 1))
        if joins.any():
            each = wavefronts(cells[joins].reshape(-1, cells.shape[-1]) // width, width * element_bytes, banks=banks)
            requests[joins] = count[joins]
            passes[joins] = count[joins] * each.reshape(-1, len(chosen)).mean(axis=1)
    return requests, passes
