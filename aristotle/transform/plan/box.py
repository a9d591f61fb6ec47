"""The smallest box around a cluster of accesses, and the clustering itself."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import gcd, prod
from typing import NamedTuple

from aristotle.ir.expr import ONE, Expr, const, name, substitute, total
from aristotle.ir.linear import join
from aristotle.transform.plan.view import HOLE, Direction, Part, View

# Below this many uses per element, a tile of coalesced accesses saves nothing.
_LEAST_REUSE = 1.2
# One box fills with fewer instructions than several, so it may be this much larger than they are.
_ONE_BOX_ALLOWANCE = 1.15


def coordinate_name(axis: int) -> str:
    return f"#{axis}"


class Axis(NamedTuple):
    """Evenly spaced offsets along one direction, and each access's share of them."""

    direction: Direction
    unit: int
    shares: tuple[tuple[tuple[Part, ...], int], ...]  # for each access, its moving parts and its offset
    low: int
    extent: int

    @property
    def stride(self) -> Expr:
        return self.direction.stride * self.unit

    def coordinate(self, access: int) -> Expr:
        parts, offset = self.shares[access]
        return total(part.value * (part.factor // self.unit) for part in parts) + (offset - self.low) // self.unit


@dataclass(frozen=True, eq=False)
class Box:
    views: tuple[View, ...]
    axes: tuple[Axis, ...]
    origins: dict[Direction, int]

    @cached_property
    def size(self) -> int:
        return prod(axis.extent for axis in self.axes)

    @cached_property
    def source(self) -> Expr:
        """The array's index for the cell at the axes' coordinates."""
        index = join(sorted(self.views[0].base, key=lambda term: term.expr.text, reverse=True))
        for direction, origin in self.origins.items():
            along = [(number, axis) for number, axis in enumerate(self.axes) if axis.direction == direction]
            offset = total(name(coordinate_name(number)) * axis.unit for number, axis in along) + origin
            index += substitute(direction.template, {HOLE.text: offset})
        return index

    @cached_property
    def strides(self) -> tuple[Expr, ...]:
        return tuple(axis.stride for axis in self.axes)

    def is_candidate(self, group_items: int) -> bool:
        """Whether the tile's elements are used more than once, or its accesses are not coalesced."""
        along_x = [part for view in self.views for part in view.parts if "lx" in part.value.names]
        scattered = any(part.direction.stride != ONE or abs(part.factor) > 1 for part in along_x)
        return scattered or self.has_reuse(group_items)

    def has_reuse(self, group_items: int) -> bool:
        uses = group_items * sum(prod(count for _, count in view.frame.steps) for view in self.views)
        return uses > _LEAST_REUSE * self.size


def cluster(views: Sequence[View]) -> list[Box]:
    """Accesses share a box when they differ by bounded offsets and it is about as small as their own boxes."""
    alike: dict[object, list[View]] = {}
    for view in views:
        wrapped = frozenset(direction for direction in view.offsets if not direction.is_linear)
        alike.setdefault((view.frame.cut, view.base, wrapped), []).append(view)
    boxes = []
    for members in alike.values():
        together = _box(members)
        apart = [_box([view]) for view in members] if len(members) > 1 else [together]
        merged = [together] if together.size <= 1.5 * max(box.size for box in apart) else _merge(apart)
        boxes += [together] if together.size <= _ONE_BOX_ALLOWANCE * sum(box.size for box in merged) else merged
    return boxes


def _merge(apart: list[Box]) -> list[Box]:
    merged: list[Box] = []
    # In order of address, so that only the latest few boxes can be near.
    for box in sorted(apart, key=lambda box: sorted((d.template.text, o) for d, o in box.origins.items())):
        for position in range(len(merged) - 1, max(-1, len(merged) - 4), -1):
            joined = _box([*merged[position].views, *box.views])
            if joined.size < merged[position].size + box.size:
                merged[position] = joined
                break
        else:
            merged.append(box)
    return merged


def _box(views: Sequence[View]) -> Box:
    directions = dict.fromkeys(d for view in views for d in (*(part.direction for part in view.parts), *view.offsets))
    axes: list[Axis] = []
    origins = {}
    for direction in directions:
        offsets = [view.offsets.get(direction, 0) for view in views]
        least = min(offsets)
        parts = [[part for part in view.parts if part.direction == direction] for view in views]
        # An offset of one row less one is a step down and back; that of a record's last field is not.
        options = [
            _axes(direction, parts, [offset - least for offset in offsets], to_nearest)
            for to_nearest in ((False, True) if least < max(offsets) else (False,))
        ]
        best = min(options, key=lambda option: prod(axis.extent for axis in option))
        origins[direction] = least + sum(axis.low for axis in best)
        axes += [axis for axis in best if axis.extent > 1]
    return Box(tuple(views), tuple(axes), origins)


def _axes(direction: Direction, parts: list[list[Part]], offsets: list[int], to_nearest: bool) -> list[Axis]:
    axes = []
    for unit in sorted({abs(part.factor) for of_view in parts for part in of_view}, reverse=True):
        taken = [(offset + to_nearest * (unit // 2)) // unit * unit for offset in offsets]
        offsets = [offset - share for offset, share in zip(offsets, taken, strict=True)]
        moving = [tuple(part for part in of_view if abs(part.factor) == unit) for of_view in parts]
        axes.append(_axis(direction, unit, tuple(zip(moving, taken, strict=True))))
    if any(offsets):
        axes.append(_axis(direction, gcd(*offsets), tuple(((), offset) for offset in offsets)))
    merged: list[Axis] = []
    for axis in reversed(axes):
        if merged:
            below = merged[-1]
            shares = tuple((a[0] + b[0], a[1] + b[1]) for a, b in zip(axis.shares, below.shares, strict=True))
            both = _axis(direction, gcd(axis.unit, below.unit), shares)
            # Axes that merely abut stay apart, so that the pitch between them can be padded.
            if both.extent < axis.extent * below.extent:
                merged[-1] = both
                continue
        merged.append(axis)
    return merged


def _axis(direction: Direction, unit: int, shares: tuple[tuple[tuple[Part, ...], int], ...]) -> Axis:
    reaches = [([part.factor * (part.extent - 1) for part in parts], offset) for parts, offset in shares]
    low = min(offset + sum(min(0, reach) for reach in spans) for spans, offset in reaches)
    high = max(offset + sum(max(0, reach) for reach in spans) for spans, offset in reaches)
    return Axis(direction, unit, shares, low, (high - low) // unit + 1)


def cell(coordinates: Sequence[Expr], pitches: Sequence[int]) -> Expr:
    """A cell's place in local memory."""
    ranked = sorted(zip(pitches, coordinates, strict=True), key=lambda pair: -pair[0])
    return total(coordinate * const(pitch) for pitch, coordinate in ranked)
