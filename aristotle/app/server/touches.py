"""The data for a heat map of one group's accesses to an array, laid out in the array's rows."""

from math import prod
from typing import Any, NamedTuple

import numpy as np

from aristotle.costmodel.counts.requests import middle_group
from aristotle.costmodel.counts.widths import SECTOR_BYTES
from aristotle.ir.banks import WARP, Integers
from aristotle.ir.evaluate import evaluate
from aristotle.ir.expr import GROUP_IDS
from aristotle.ir.kernel import Access, Array, Kernel
from aristotle.ir.linear import terms

MOST_ROWS, MOST_COLUMNS = 40, 64
MOST_REQUESTS = 32
_MOST_TOUCHES = 2**20
_LONG_LOOP_TURNS = 32
_SHORTEST_ROW = 16


class _Touches(NamedTuple):
    """By turn of the access's loops, and by work-item."""

    indices: Integers
    is_active: Any
    is_whole: bool


def _touches(kernel: Kernel, access: Access, most_turns: int) -> _Touches:
    values = middle_group(kernel)
    whole = [max(1, kernel.trips[loop.name][1]) for loop in access.loops]
    counts = [min(count, _LONG_LOOP_TURNS) for count in whole]
    while prod(counts) > most_turns:
        counts[counts.index(max(counts))] //= 2
    is_active = np.ones((prod(counts), kernel.group_items), dtype=bool)
    turns = np.indices(counts).reshape(len(counts), prod(counts), 1)
    for loop, turn in zip(access.loops, turns, strict=True):
        values[loop.name] = evaluate(loop.start, values) + turn * evaluate(loop.step, values)
        is_active &= values[loop.name] < evaluate(loop.stop, values)
    for guard in filter(None, (kernel.active, access.guard)):
        is_active &= evaluate(guard, values) != 0
    return _Touches(np.broadcast_to(evaluate(access.index, values), is_active.shape), is_active, counts == whole)


def _pitch(kernel: Kernel, array: Array) -> int | None:
    """The shortest stride that is long enough to be a row."""
    found = (term for access in kernel.arrays[array] for term in terms(access.index, kernel.size_names))
    moving = (term for term in found if not term.atom.names <= kernel.size_names.union(GROUP_IDS))
    strides = (abs(int(term.factor * evaluate(term.scale, kernel.sizes))) for term in moving)
    return min((stride for stride in strides if stride >= _SHORTEST_ROW), default=None)


def _left_edge(elements: Integers, width: int) -> int:
    """The column after the widest gap, so that what straddles the end of a row stays in one piece."""
    columns = np.unique(elements % width)
    gaps = np.diff(columns, prepend=columns[-1] - width)
    return int(columns[gaps.argmax()])


def _window(count: int, anchor: int, most: int) -> range:
    start = 0 if anchor < most // 2 else max(0, min(anchor, count - most))
    return range(start, min(count, start + most))


def touched(kernel: Kernel, array: Array) -> dict[str, Any] | None:
    """None if the group leaves the array alone."""
    accesses = kernel.arrays[array]
    with np.errstate(all="ignore"):
        most_turns = max(1, _MOST_TOUCHES // kernel.group_items // len(accesses))
        found = [_touches(kernel, access, most_turns) for access in accesses]
    indices, is_active = (np.concatenate([sample[part] for sample in found]) for part in (0, 1))
    if not is_active.any():
        return None
    elements, uses = np.unique(indices[is_active], return_counts=True)
    first_item = int(is_active.any(axis=0).argmax()) // WARP * WARP
    lanes = slice(first_item, first_item + WARP)
    requests = [row[taking] for row, taking in zip(indices[:, lanes], is_active[:, lanes], strict=True) if taking.any()]
    pitch = _pitch(kernel, array)
    width = pitch or WARP
    rows, columns = np.divmod(elements - (_left_edge(elements, width) if pitch else elements[0]), width)
    # Rows that nothing touches are left out: the planes of a volume lie thousands apart.
    rows = np.unique(rows, return_inverse=True)[1]
    anchor = np.searchsorted(elements, requests[0].min())
    down = _window(int(rows.max()) + 1, int(rows[anchor]), MOST_ROWS)
    across = _window(int(columns.max()) + 1, int(columns[anchor]), MOST_COLUMNS)
    rows, columns = rows - down.start, columns - across.start
    is_shown = (rows >= 0) & (rows < len(down)) & (columns >= 0) & (columns < len(across))
    grid = np.zeros((len(down), len(across)), dtype=np.int64)
    grid[rows[is_shown], columns[is_shown]] = uses[is_shown]

    def request(asked: Integers) -> dict[str, Any]:
        positions = np.searchsorted(elements, np.unique(asked))
        size, shown = array.element.bytes, positions[is_shown[positions]]
        spanned = elements[positions, None] * size + np.arange(0, size, SECTOR_BYTES)
        return {
            "cells": np.column_stack((rows[shown], columns[shown])).tolist(),
            "elements": len(positions),
            "sectors": len(np.unique(spanned // SECTOR_BYTES)),
            "fewest_sectors": -(-len(positions) * size // SECTOR_BYTES),
        }

    return {
        "accesses": int(uses.sum()),
        "elements": len(elements),
        "is_whole": all(sample.is_whole for sample in found),
        "is_cropped": not is_shown.all(),
        "pitch": pitch,
        "uses": grid.tolist(),
        "requests": [request(asked) for asked in requests[:MOST_REQUESTS]],
    }
