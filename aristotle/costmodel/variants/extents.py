"""How much of an array a box of work-items and iterations touches."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from aristotle.costmodel.counts.widths import Widths
from aristotle.costmodel.variants.outline import StridedAccesses
from aristotle.ir.expr import GLOBAL_IDS

_WIDEST_STEP = 8  # a stride of more than this many of a dimension's steps starts another dimension


class ArrayDimension(NamedTuple):
    stride: float
    steps: dict[str, float]  # for each id or loop that moves along it
    spread: float  # from the least offset to the greatest
    places: int  # the distinct offsets

    def span(self, counts: Mapping[str, Any]) -> Any:
        return 1 + self.spread + sum(step * (counts[name] - 1) for name, step in self.steps.items())

    def touched(self, counts: Mapping[str, Any]) -> Any:
        points = self.places
        for name in self.steps:
            points = points * counts[name]
        return np.minimum(self.span(counts), points)


class TouchedBox(NamedTuple):
    elements: Any
    sectors: Any
    lines: Any
    run_bytes: Any  # that lie together


@lru_cache(maxsize=256)
def dimensions(stream: StridedAccesses) -> tuple[ArrayDimension, ...]:
    """The first has a stride of one element, even if nothing moves along it."""
    names = (*GLOBAL_IDS, *(loop.name for loop in stream.loops))
    found: dict[float, dict[str, float]] = {1: {}}
    for stride, name in sorted(zip(map(abs, stream.id_strides + stream.loop_strides), names, strict=True)):
        if stride > _WIDEST_STEP * max(found):
            found[stride] = {}
        if stride:
            found[max(found)][name] = stride / max(found)
    rest = np.array(stream.offsets, dtype=float) - stream.offsets[len(stream.offsets) // 2]
    result = []
    for stride, steps in reversed(found.items()):
        along = np.round(rest / stride)
        rest -= along * stride
        result.append(ArrayDimension(stride, steps, float(np.ptp(along)), len(set(along.tolist()))))
    return tuple(reversed(result))


def box_counts(stream: StridedAccesses, sides: Any, trips: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """`sides` are the work-items along each id. Loops that `trips` leaves out run whole."""
    return {**dict(zip(GLOBAL_IDS, sides, strict=True)), **{at.name: at.trips for at in stream.loops}, **(trips or {})}


def touched_box(stream: StridedAccesses, counts: Mapping[str, Any], widths: Widths) -> TouchedBox:
    row, *others = dimensions(stream)
    rows: Any = 1.0
    for dimension in others:
        rows = rows * dimension.touched(counts)
    size, along = stream.element_bytes, row.touched(counts)
    run_bytes = row.span(counts) * size
    if stream.scatter:
        along = np.minimum(counts["x"] * counts["y"] * counts["z"] * along, stream.scatter)
        run_bytes = stream.scatter * size
    is_ragged = bool(row.spread) or len(row.steps) > 1 or not stream.is_aligned

    def units(unit_bytes: int) -> Any:
        spanned = run_bytes / unit_bytes + 1 - size / unit_bytes if is_ragged else np.ceil(run_bytes / unit_bytes)
        return rows * np.minimum(spanned, along)

    return TouchedBox(rows * along, units(widths.sector_bytes), units(widths.line_bytes), run_bytes)
