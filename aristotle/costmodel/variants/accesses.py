"""The requests of one set of strided accesses, in every variant."""

from math import prod
from typing import Any, NamedTuple

import numpy as np

from aristotle.costmodel.variants.columns import TuningColumns, distinct_columns
from aristotle.costmodel.variants.extents import dimensions
from aristotle.costmodel.variants.merging import Walk, merged
from aristotle.costmodel.variants.outline import LoopOutline, StridedAccesses, repeats
from aristotle.costmodel.variants.warps import WarpRequests, warp_requests
from aristotle.ir.banks import WARP
from aristotle.ir.expr import GLOBAL_IDS
from aristotle.ir.tuning import MOST_UNROLLED, WIDEST_BYTES

_LONGEST_WALK = 32
_TILE_PITCH = 4096 + 16  # stands for any padded pitch


class IssuedAccesses(NamedTuple):
    """By one work-item, over its life."""

    passes: Any  # through the straight code that holds them
    elements: Any
    requests: Any
    request_bytes: Any
    rows: Any  # that need an address of their own
    each: WarpRequests


def running_loops(stream: StridedAccesses) -> tuple[LoopOutline, ...]:
    """The loops that the accesses stay in, if an element that does not move is held in a register."""
    depth = len(stream.loops)
    while depth and not stream.loop_strides[depth - 1] and not stream.scatter:
        depth -= 1
    return stream.loops[:depth]


def turns(stream: StridedAccesses) -> float:
    """The times that a loop stores to the same element."""
    return repeats(stream.loops[len(running_loops(stream)) :]) if stream.mode != "read" else 1


def unrolling(nest: tuple[LoopOutline, ...], columns: TuningColumns) -> Any:
    """The iterations of the nest's innermost loop that stand in straight code, as far as that matters."""
    is_whole = columns.is_tuned & nest[-1].is_fixed & (nest[-1].trips * columns.count <= MOST_UNROLLED)
    found = np.where(is_whole, _LONGEST_WALK, columns.unrolled)
    found = np.where(columns.chunk > 0, np.minimum(columns.chunk, _LONGEST_WALK), found)
    return np.minimum(found, round(nest[-1].trips))


def issued(stream: StridedAccesses, columns: TuningColumns, can_widen: Any, is_local: bool = False) -> IssuedAccesses:
    """As if the compiler held every sum in a register."""
    loops, size = running_loops(stream), stream.element_bytes
    if is_local:
        stream = _in_tile(stream)
    walks, partly = _straight_walks(stream, loops)
    depth = np.ones_like(columns.chunk) if partly is None else unrolling(stream.loops[: partly + 1], columns)
    passes: Any = repeats(loops) / prod(count for _, count in walks) / depth
    step = 0 if partly is None else stream.loop_strides[partly]
    # Outputs share nothing inside a loop whose bounds differ between them.
    apart = [axis for loop in loops if not loop.is_unrolled for axis in loop.axes]
    is_apart = (columns.outputs[apart] > 1).any(axis=0) | bool(stream.scatter)
    moves = (np.array(stream.id_strides) != 0)[:, None] & ~is_apart
    shapes = *np.where(moves, columns.outputs, 1), *np.where(moves, columns.runs, 1)
    keys, places = distinct_columns(*shapes, can_widen, depth)
    origin = (
        min(stream.offsets, key=lambda offset: offset * size % WIDEST_BYTES)
        * size
        // WIDEST_BYTES
        * WIDEST_BYTES
        // size
    )
    offsets = tuple(offset - origin for offset in stream.offsets)
    # Each store has a loop over the outputs to itself, so the fields of one record are not stored together.
    copies = len(offsets) if stream.mode != "read" else 1
    found = []
    for key in keys.tolist():
        taken = tuple(walk for walk in (*walks, (step, key[7])) if walk[0]) + _output_walks(stream, key[:3], key[3:6])
        found.append(merged(offsets if copies == 1 else (0,), taken, size, key[6] and _aligned(stream, key[3:6])))
    elements, requests, request_bytes, rows = np.array(found, dtype=float)[places].T
    elements, requests = elements * copies, requests * copies
    passes = passes * np.where(is_apart, columns.count, 1)
    width: Any = 2 ** np.round(np.log2(request_bytes)).astype(np.int64)
    shifts = len(offsets) > 1 or not stream.is_aligned or any(abs(stride) == 1 for stride in stream.loop_strides)
    each = warp_requests(columns, stream.id_strides, size, width, shifts)
    if stream.scatter:
        lanes, *units, _ = columns.widths
        sectors, lines = (min(lanes, 1 + stream.scatter * size / unit) for unit in units)
        each = WarpRequests(*np.outer([lanes, sectors, lines, min(lines, 3.5), min(lines, 3.5)], np.ones(len(width))))
    rows = rows if stream.runtime_strides else np.zeros(len(rows))
    return IssuedAccesses(passes, passes * elements, passes * requests, request_bytes, passes * rows, each)


def _straight_walks(stream: StridedAccesses, loops: tuple[LoopOutline, ...]) -> tuple[list[Walk], int | None]:
    """Of the loops that are unrolled whole; and the depth of the one that is unrolled in part."""
    walks: list[Walk] = []
    for depth, (loop, stride) in reversed(list(enumerate(zip(loops, stream.loop_strides, strict=False)))):
        if stream.scatter or (stream.mode != "read" and not stride):
            break
        if not loop.is_unrolled:
            return walks, depth if loop is stream.loops[-1] else None
        walks.append((stride, round(loop.trips)))
    return walks, None


def _output_walks(stream: StridedAccesses, outputs: list[int], runs: list[int]) -> tuple[Walk, ...]:
    walks = []
    for stride, count, run in zip(stream.id_strides, outputs, runs, strict=True):
        walks += [(stride, run), (stride * run * WARP, count // run)]
    return tuple(walk for walk in walks if walk[1] > 1)


def _aligned(stream: StridedAccesses, runs: list[int]) -> int:
    """The power of two, in bytes, that divides every work-item's first address."""
    aligned = WIDEST_BYTES
    for stride, run in zip(stream.id_strides, runs, strict=True):
        while aligned > 1 and stride * run * stream.element_bytes % aligned:
            aligned //= 2
    return aligned if stream.is_regular else 0


def _in_tile(stream: StridedAccesses) -> StridedAccesses:
    """The same accesses to a tile, whose fastest dimension is the first along which an id moves."""
    found = dimensions(stream)
    order = sorted(found, key=lambda dimension: dimension.steps.keys().isdisjoint(GLOBAL_IDS))
    pitches = {dimension.stride: (_TILE_PITCH // stream.element_bytes) ** n for n, dimension in enumerate(order)}

    def moved(distance: float) -> float:
        total = 0.0
        for dimension in reversed(found):
            steps = round(distance / dimension.stride) if dimension.stride > 1 else distance
            total, distance = total + steps * pitches[dimension.stride], distance - steps * dimension.stride
        return total

    offsets = sorted({round(moved(offset - stream.offsets[0])) for offset in stream.offsets})
    return stream._replace(
        offsets=tuple(offset - offsets[0] for offset in offsets),
        id_strides=tuple(map(moved, stream.id_strides)),
        loop_strides=tuple(map(moved, stream.loop_strides)),
        runtime_strides=frozenset(),
    )
