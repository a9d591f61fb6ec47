"""The tiles of one array, once it is settled which loops are cut into chunks."""

from collections.abc import Mapping
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from aristotle.ir.bounds import Range
from aristotle.ir.evaluate import evaluate
from aristotle.ir.expr import Expr, all_of, substitute
from aristotle.ir.kernel import Access, Array, Kernel, Shape
from aristotle.ir.linear import terms
from aristotle.transform.plan.box import Box, cluster
from aristotle.transform.plan.copying import Copy, share_out
from aristotle.transform.plan.layout import TileLayout, lay_out, recounted
from aristotle.transform.plan.owners import owners
from aristotle.transform.plan.view import Frame, PlanError, skewed, step_name, view

_SKEW_SAVING = 4


class Tile(NamedTuple):
    array: Array
    box: Box
    layout: TileLayout
    copy: Copy
    cut: str | None  # the loop whose every chunk uses the tile anew
    is_filled: bool
    is_written_back: bool

    @property
    def held_words(self) -> int:
        return self.copy.turns * -(-self.array.element.bytes // 4)

    @property
    def local_bytes(self) -> int:
        return -(-self.layout.cells * self.array.element.bytes // 16) * 16


@lru_cache(maxsize=4096)
def moving_loops(access: Access) -> frozenset[str]:
    """The loops along which the address moves."""
    names = access.index.names
    for loop in reversed(access.loops):
        if loop.name in names:
            names |= loop.start.names
    return names.intersection(loop.name for loop in access.loops)


def boxes(kernel: Kernel, accesses: tuple[Access, ...], chunks: Mapping[str, int]) -> tuple[Box, ...]:
    frames = tuple(_frame(kernel, access, chunks) for access in accesses)
    return _boxes(accesses, frames, kernel.group, kernel.size_names, ranges_read(kernel, accesses))


def _frame(kernel: Kernel, access: Access, chunks: Mapping[str, int]) -> Frame:
    moving = moving_loops(access)
    cut, steps = None, []
    for loop in access.loops:
        if loop.name in moving and loop.name in chunks:
            cut, steps = loop.name, [(loop.name, chunks[loop.name])]
        elif loop.name in moving:
            steps.append((loop.name, kernel.trips[loop.name][1]))
    return Frame(cut, tuple(steps))


def ranges_read(kernel: Kernel, accesses: tuple[Access, ...]) -> tuple[tuple[str, Range], ...]:
    # Linear accesses have the same boxes at every size, so theirs are cached across sizes.
    return () if is_linear(accesses, kernel.size_names) else tuple(kernel.ranges.items())


@lru_cache(maxsize=4096)
def is_linear(accesses: tuple[Access, ...], sizes: frozenset[str]) -> bool:
    exprs = (expr for access in accesses for expr in (access.index, *(loop.start for loop in access.loops)))
    return not any(term.atom.operands for expr in exprs for term in terms(expr, sizes))


@lru_cache(maxsize=4096)
def _boxes(
    accesses: tuple[Access, ...],
    frames: tuple[Frame, ...],
    group: Shape,
    sizes: frozenset[str],
    ranges: tuple[tuple[str, Range], ...],
) -> tuple[Box, ...]:
    known = dict(ranges)
    views = [view(access, frame, group, sizes, known) for access, frame in zip(accesses, frames, strict=True)]
    found = cluster(views)
    if (slanted := [skewed(one) for one in views]) != views:
        # A diagonal uses little of its bounding box, but a tile that follows it is not filled by rows.
        along = cluster(slanted)
        found = along if _SKEW_SAVING * sum(box.size for box in along) <= sum(box.size for box in found) else found
    candidates = [box for box in found if box.is_candidate(group[0] * group[1] * group[2])]
    return tuple(candidates if candidates and accesses[0].mode == "read" else found)


def make_tile(kernel: Kernel, box: Box, padded: bool) -> Tile:
    access, frame = box.views[0][:2]
    strides = [evaluate(stride, kernel.sizes) for stride in box.strides]
    order = tuple(sorted(range(len(strides)), key=lambda axis: abs(strides[axis])))
    layout = lay_out(box, order, kernel.group, padded, ranges_read(kernel, kernel.arrays[access.array]))
    if access.mode != "read":
        _check_write_back(kernel, box)
    extents = tuple(axis.extent for axis in box.axes)
    continues = [False] * len(order)
    # A write-back's guard needs each axis's own coordinate.
    for below, axis in pairwise(order if access.mode == "read" or not write_guard(kernel, box) else ()):
        continues[axis] = (
            box.axes[below].direction.is_linear
            and box.axes[axis].direction.is_linear
            and strides[axis] == strides[below] * extents[below]
            and layout.pitches[axis] == layout.pitches[below] * extents[below]
        )
    copy = share_out(order, extents, tuple(continues), kernel.group_items)
    return Tile(access.array, box, layout, copy, frame.cut, access.mode != "write", access.mode != "read")


def with_banks(kernel: Kernel, tile: Tile, banks: int) -> TileLayout:
    return recounted(tile.box, tile.layout, kernel.group, ranges_read(kernel, kernel.arrays[tile.array]), banks)


def _check_write_back(kernel: Kernel, box: Box) -> None:
    access, frame = box.views[0][:2]
    array = access.array.name
    if len(box.views) < len(kernel.arrays[access.array]):
        raise PlanError("the stores to {arrays} are far apart and may overlap; give each its own array", array)
    owners(box, kernel.group)
    inside = [loop.name for loop in access.loops]
    inside = inside[inside.index(frame.cut) + 1 :] if frame.cut else inside
    uneven = any(kernel.trips[loop][0] != kernel.trips[loop][1] for loop in inside)
    guard = write_guard(kernel, box)
    # What is left of these in the guard depends on data, or on a step that the cell's place does not show.
    hidden = {"x", *inside, *(step_name(loop) for loop, _ in frame.steps)}
    if uneven or (guard and not guard.names.isdisjoint(hidden)):
        raise PlanError("the store to {arrays} is conditional, or in a loop whose length varies", array)


def write_guard(kernel: Kernel, box: Box) -> Expr | None:
    """The condition, in a cell's coordinates, under which its work-item wrote it."""
    first = box.views[0]
    guard = all_of((kernel.active, first.access.guard))
    return guard and substitute(substitute(guard, first.local_names), owners(box, kernel.group))
