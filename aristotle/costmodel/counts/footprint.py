"""The memory footprint of a group or a whole launch in one array, from the strides of its accesses."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from math import gcd, prod
from typing import NamedTuple

import numpy as np

from aristotle.costmodel.counts.requests import middle_group
from aristotle.costmodel.counts.widths import Widths
from aristotle.ir.bounds import Range
from aristotle.ir.evaluate import evaluate
from aristotle.ir.expr import GLOBAL_IDS, GROUP_IDS, LOCAL_IDS, Expr
from aristotle.ir.kernel import Access, Array, Kernel, Shape
from aristotle.transform.plan.tiles import is_linear, moving_loops, ranges_read
from aristotle.transform.plan.view import Direction, Frame, View, step_name, view

Walk = tuple[int, int]  # a stride in bytes, and the places along it
_MOST_LISTED = 2**14
_MOST_LISTED_ACCESSES = 32


class CacheFootprint(NamedTuple):
    sectors: float
    lines: float
    runs: float  # stretches of consecutive memory


class Footprint(NamedTuple):
    group: CacheFootprint  # by one group in its whole life
    step_lines: float  # by one group in one iteration
    total_bytes: float
    distinct_groups: int  # 1 when all groups touch the same elements
    strides: dict[str, int]  # in bytes, of each local id and each loop's step


class _Move(NamedTuple):
    mover: str
    stride: Expr
    factor: int
    extent: int
    is_plain: bool  # the mover is an id or a loop's step, and no function of them
    is_scaled: bool  # as in `x*w/n`, where one step of the mover is not one of the stride


class _Cluster(NamedTuple):
    """Accesses that move alike and differ by constant offsets."""

    moves: tuple[_Move, ...]
    offsets: tuple[tuple[Expr, tuple[int, ...]], ...]  # by stride, the distinct ones
    accesses: int


def touched(walks: Iterable[Walk], element_bytes: int, origin_bytes: int, widths: Widths) -> CacheFootprint:
    """Exact for a box whose rows start on a line; else the mean over the alignments that its rows can have."""
    run, runs, alignment, reach, last = element_bytes, 1.0, gcd(origin_bytes, widths.line_bytes), element_bytes, 0
    for stride, steps in sorted(walks):
        if steps < 2 or not stride:
            continue
        if runs == 1 and stride <= max(run, widths.sector_bytes):
            run += stride * (steps - 1)
        else:
            overlaps = last and stride % last == 0 and stride < reach
            runs = runs + (steps - 1) * stride / last if overlaps else runs * steps
            last = last if overlaps else stride
            alignment = gcd(alignment, stride)
        reach += stride * (steps - 1)

    def blocks(size: int) -> float:
        step = min(size, max(alignment, element_bytes))
        return min(runs * (-(-run // step) * step + size - step) / size, -(-reach // size) + (step < size))

    return CacheFootprint(blocks(widths.sector_bytes), blocks(widths.line_bytes), runs)


def footprint(kernel: Kernel, array: Array, widths: Widths) -> Footprint:
    accesses, size = kernel.arrays[array], array.element.bytes
    trips = {step_name(loop): most for loop, (_, most) in kernel.trips.items()}
    # A linear access has the same moves at any loop length, so one cached answer serves all.
    lengths = () if is_linear(accesses, kernel.size_names) else tuple(trips.items())
    clusters = _clusters(accesses, kernel.group, kernel.size_names, lengths, ranges_read(kernel, accesses))
    names = frozenset().union(*(access.index.names for access in accesses))
    names = names.union(*(loop.start.names for loop in accesses[0].loops))
    spread = [axis for axis in range(3) if GLOBAL_IDS[axis] in names or GROUP_IDS[axis] in names]
    distinct_groups = prod(kernel.groups[axis] for axis in spread)
    sectors = lines = runs = step_lines = total = 0.0
    strides: dict[str, int] = {}
    for cluster in clusters:
        placed = _Placed(cluster, kernel.sizes, size, widths)
        strides |= placed.strides
        touched = placed.touched(trips)
        sectors, lines, runs = sectors + touched.sectors, lines + touched.lines, runs + touched.runs
        step_lines += placed.touched(dict.fromkeys(trips, 1)).lines if trips else touched.lines
        whole = {LOCAL_IDS[axis]: kernel.grid[axis] for axis in spread}
        # Group ids and ids of one-wide groups move the base, which these strides do not show.
        shown = names.isdisjoint(GROUP_IDS) and whole.keys() <= placed.strides.keys()
        total += placed.touched(trips | whole).sectors if shown else touched.sectors * distinct_groups
    low, high = kernel.index_range(array)
    span = (high - low + 1) * size + widths.sector_bytes
    group = CacheFootprint(min(sectors, span // widths.sector_bytes), min(lines, span // widths.line_bytes + 1), runs)
    found = Footprint(group, step_lines, min(total * widths.sector_bytes, span), distinct_groups, strides)
    moves = [move for cluster in clusters for move in cluster.moves]
    if all(move.is_plain and not move.is_scaled for move in moves) or any(each.index.is_drawn for each in accesses):
        return found
    if any(move.is_scaled for move in moves):  # then the box can be too small as well
        spanned = CacheFootprint(span / widths.sector_bytes, *[span / widths.line_bytes + 1] * 2)
        found = Footprint(spanned, spanned.lines, span, distinct_groups, {})
    return _listed(kernel, accesses, found, widths)


def _listed(kernel: Kernel, accesses: tuple[Access, ...], box: Footprint, widths: Widths) -> Footprint:
    """From the middle group's addresses. The box around an index that is not linear can be the whole array."""
    size, sampled = accesses[0].array.element.bytes, accesses[:: -(-len(accesses) // _MOST_LISTED_ACCESSES)]
    middle = middle_group(kernel)
    whole, firsts, left_out, strides = [], [], 1.0, {}
    for access in sampled:
        values, room, turns = dict(middle), _MOST_LISTED // kernel.group_items // len(sampled), {}
        moving = moving_loops(access)
        for loop in reversed(access.loops):
            trips = max(1, kernel.trips[loop.name][1]) if loop.name in moving else 1
            turns[loop.name] = max(1, min(trips, room))
            room //= turns[loop.name]
        left_out = max(left_out, prod(max(1, kernel.trips[key][1]) / turns[key] for key in turns.keys() & moving))
        for axis, loop in enumerate(access.loops, 1):
            steps = np.arange(turns[loop.name]).reshape(-1, *[1] * axis)
            values[loop.name] = evaluate(loop.start, values) + steps * evaluate(loop.step, values)
        shape = (*turns.values(), kernel.group_items)
        places = np.broadcast_to(evaluate(access.index, values) * size, shape)
        whole.append(places.ravel())
        firsts.append(places.reshape(-1, kernel.group_items)[0])
        for axis, mover in enumerate([*map(step_name, turns), "lx"]):
            if mover not in strides and min(shape[axis], kernel.group[0] if mover == "lx" else 2) > 1:
                strides[mover] = int(np.median(np.diff(places, axis=axis)))
    left_out *= len(accesses) / len(sampled)
    sectors = np.unique(np.concatenate(whole) // widths.sector_bytes)
    counts = (
        len(sectors),
        len(np.unique(sectors * widths.sector_bytes // widths.line_bytes)),
        1 + int(np.sum(np.diff(sectors) > 1)),
    )
    group = CacheFootprint(*(min(float(count * left_out), most) for count, most in zip(counts, box.group, strict=True)))
    step_lines = min(box.step_lines, len(np.unique(np.concatenate(firsts) // widths.line_bytes)))
    total_bytes = min(box.total_bytes, group.sectors * widths.sector_bytes * box.distinct_groups)
    return Footprint(group, step_lines, total_bytes, box.distinct_groups, strides | box.strides)


class _Placed:
    """A cluster at one kernel's sizes."""

    def __init__(self, cluster: _Cluster, sizes: Mapping[str, int], element_bytes: int, widths: Widths) -> None:
        self.element_bytes, self.widths = element_bytes, widths
        self.accesses = cluster.accesses
        self.moves = [
            (mover, evaluate(stride, sizes) * factor * element_bytes, extent)
            for mover, stride, factor, extent, *_ in cluster.moves
        ]
        self.strides: dict[str, int] = {}
        for mover, stride, _ in self.moves:
            self.strides[mover] = self.strides.get(mover, 0) + stride
        self.origin = 0
        self.spans: list[Walk] = []
        for scale, offsets in cluster.offsets:
            stride = evaluate(scale, sizes) * element_bytes
            self.origin += stride * offsets[0]
            if unit := gcd(*(offset - offsets[0] for offset in offsets)):
                self.spans.append((abs(stride) * unit, (offsets[-1] - offsets[0]) // unit + 1))

    def touched(self, extents: Mapping[str, int]) -> CacheFootprint:
        """The least of the bounding box, the box along any diagonal, and the accesses taken one by one."""
        walks = [(abs(stride), extents.get(mover, extent)) for mover, stride, extent in self.moves]
        options = [walks]
        if len(self.strides) < len(self.moves):
            places = {mover: extents.get(mover, extent) for mover, _, extent in self.moves}
            options.append([(abs(stride), places[mover]) for mover, stride in self.strides.items()])
        found = [touched(option + self.spans, self.element_bytes, self.origin, self.widths) for option in options]
        if self.spans:
            alone = touched(options[-1], self.element_bytes, self.origin, self.widths)
            found.append(CacheFootprint(*(count * self.accesses for count in alone)))
        return min(found)


def _scales(direction: Direction) -> bool:
    return not direction.is_linear and any(sign in direction.template.text for sign in ("/", ">>"))


@lru_cache(maxsize=4096)
def _clusters(
    accesses: tuple[Access, ...],
    group: Shape,
    sizes: frozenset[str],
    lengths: tuple[tuple[str, int], ...],
    ranges: tuple[tuple[str, Range], ...],
) -> tuple[_Cluster, ...]:
    alike: dict[object, list[View]] = {}
    for access in accesses:
        moving = [loop.name for loop in access.loops if loop.name in moving_loops(access)]
        steps = tuple((loop, dict(lengths).get(step_name(loop), 2)) for loop in moving)
        seen = view(access, Frame(None, steps), group, sizes, dict(ranges))
        alike.setdefault((seen.base, seen.parts), []).append(seen)
    clusters = []
    for views in alike.values():
        moves = tuple(
            _Move(p.value.text, p.direction.stride, p.factor, p.extent, not p.value.operands, _scales(p.direction))
            for p in views[0].parts
        )
        directions = dict.fromkeys(direction for seen in views for direction in seen.offsets)
        offsets = tuple((d.stride, tuple(sorted({seen.offsets.get(d, 0) for seen in views}))) for d in directions)
        clusters.append(_Cluster(moves, offsets, len(views)))
    return tuple(clusters)
