"""The tunings that are worth estimating for a kernel."""

from collections.abc import Iterator
from functools import cache, partial
from itertools import product
from math import prod

from aristotle.costmodel.counts.widths import NVIDIA_WIDTHS
from aristotle.costmodel.variants.accesses import turns
from aristotle.costmodel.variants.counting import cut_loop
from aristotle.costmodel.variants.extents import box_counts, touched_box
from aristotle.costmodel.variants.outline import KernelOutline, repeats
from aristotle.ir.banks import WARP
from aristotle.ir.kernel import Shape
from aristotle.ir.tuning import WIDEST_BYTES, Tuning

_OUTPUTS = (1, 2, 4, 8)
_MOST_OUTPUTS = 64
_FREE_ITEMS = (128, 256)
_FEW_ITEMS = 2**17  # half of what fills a large GPU
_THIN_ITEMS = (32, 64)  # which spread those over more compute units
_UNROLLS = (16, 32)
_MOST_LOADED_AHEAD = 64  # iterations times outputs
_LEAST_SHIFTED_TRIPS = 8
_ROW_LANES = (8, 16, 32, 64)
_TILE_CHUNKS = (8, 16, 32)
_ROW_CHUNKS = (32, 128, 256)  # where a tile has one dimension only
_MOST_SINGLY_STAGED = 3
_LEAST_REUSE = 2.5


def candidate_tunings(outline: KernelOutline, is_free: bool) -> list[Tuning]:
    """Not yet pruned by registers or local memory."""
    kernel, found = outline.kernel, []
    stagings, widens = list(_stagings(outline)), cache(partial(_widens, outline))
    is_held, unrolls = _holds(outline), _unrolls(outline)
    # A short kernel loses little at its border, and may be called in place, which a shift does not allow.
    is_long = any(repeats(stream.loops) >= _LEAST_SHIFTED_TRIPS for stream in outline.streams)
    as_given = Tuning(kernel.group, is_free=is_free, is_held=is_held and not kernel.may_alias)
    for is_swapped in _swaps(outline):
        shapes = list(_outputs(outline, int(is_swapped)))
        for group, (outputs, runs, is_wide) in product(_groups(outline, is_swapped, is_free), shapes):
            tuning = Tuning(group, outputs, runs, is_swapped, is_wide, is_free=is_free, is_held=is_held)
            covered = tuning.covered
            patch = tuning.patch(kernel.group)
            if any(side > items for side, items in zip(patch, kernel.launch_grid, strict=True)):
                continue
            if is_free and is_long and (shifted := _shifted(outline, covered, runs)):
                tuning = tuning._replace(shifted=shifted)
            found += [tuning] if tuning != as_given else []
            found += (tuning._replace(unrolled=by) for by in unrolls if by * prod(outputs) <= _MOST_LOADED_AHEAD)
            is_tile = group[is_swapped] <= WARP or prod(kernel.grid) == kernel.grid[0]
            if is_tile and patch == covered and runs[is_swapped] == min(outputs[is_swapped], 4):
                for stage, chunk in stagings:
                    found.append(tuning._replace(is_wide=is_wide and widens(runs, stage), stage=stage, chunk=chunk))
    if _is_clamped(outline) and not is_held:
        found += [each._replace(jams_edges=True) for each in found if each.output_count > 1 and not each.shifted]
    return found


def _is_clamped(outline: KernelOutline) -> bool:
    """Outputs share no load that stands under a test of its own."""
    return outline.margins != outline.idle and not any(access.guard for access in outline.kernel.accesses)


def _holds(outline: KernelOutline) -> bool:
    sums = {stream.array for stream in outline.streams if turns(stream) > 1}
    return bool(sums) and not any(access.guard for access in outline.kernel.accesses if access.array in sums)


def _unrolls(outline: KernelOutline) -> tuple[int, ...]:
    """With few work-items, each must have many loads on their way."""
    loops = (stream.loops[-1] for stream in outline.streams if stream.loops and stream.loop_strides[-1])
    is_long = any(loop.trips >= 2 * max(_UNROLLS) and not loop.is_fixed for loop in loops)
    return _UNROLLS[: is_long * (1 + (prod(outline.kernel.grid) < _FEW_ITEMS))]


def _shifted(outline: KernelOutline, patch: Shape, runs: Shape) -> tuple[int, ...]:
    """The axes whose only border is a last patch that sticks out by whole runs."""
    found = []
    for axis, (extent, side, run) in enumerate(zip(outline.extents, patch, runs, strict=True)):
        is_plain = outline.margins[axis] == (0, outline.kernel.launch_grid[axis] - extent)
        if is_plain and extent > side and extent % side and extent % run == 0:
            found += [axis] if all(stream.id_strides[axis] % 1 == 0 for stream in outline.streams) else []
    return tuple(found)


def _swaps(outline: KernelOutline) -> list[bool]:
    """Lanes go along an id in which some array is contiguous."""
    strides = [stream.id_strides for stream in outline.streams]
    suits_x = any(0 < abs(x) < abs(y) or (x and not y and abs(x) <= 4) for x, y, _ in strides)
    suits_y = any(0 < abs(y) < abs(x) or (y and not x and abs(y) <= 4) for x, y, _ in strides)
    if not suits_y or outline.kernel.grid[1] == 1:
        return [False]
    return [False, True] if suits_x else [True]


def _groups(outline: KernelOutline, is_swapped: bool, is_free: bool) -> list[Shape]:
    kernel = outline.kernel
    found = [kernel.group] if not is_free or kernel.group_items in _FREE_ITEMS else []
    thin = _THIN_ITEMS if prod(kernel.grid) < _FEW_ITEMS and kernel.grid[1] == 1 else ()
    for items in (*thin, *_FREE_ITEMS) if is_free else (kernel.group_items,):
        for lanes in (*_ROW_LANES, items):
            if items % lanes == 0:
                found.append((items // lanes, lanes, 1) if is_swapped else (lanes, items // lanes, 1))
        if kernel.grid[2] > 1 and items % (2 * WARP) == 0:
            found.append((items // WARP // 2, WARP, 2) if is_swapped else (WARP, items // WARP // 2, 2))
    return list(dict.fromkeys(found))


def _outputs(outline: KernelOutline, lane_axis: int) -> Iterator[tuple[Shape, Shape, bool]]:
    """Each with its runs, and whether it is wide. Only along the lanes can it pay for outputs to lie apart."""
    grid, streams = outline.kernel.grid, outline.streams
    sizes = [stream.element_bytes for stream in streams if abs(stream.id_strides[lane_axis]) == 1]
    counts: list[tuple[int, ...]] = [_OUTPUTS if side > 1 else (1,) for side in grid]
    if min(sizes, default=0) == 1:
        counts[lane_axis] = (*_OUTPUTS, WIDEST_BYTES)
    for x, y, z in product(*counts):
        if x * y * z > _MOST_OUTPUTS or (z > 1 and (max(x, y, z) > 4 or x * y * z > 16)):
            continue
        along = (x, y)[lane_axis]
        for run in sorted({1, along, min(along, 4), *(min(along, WIDEST_BYTES // size) for size in sizes)}):
            runs = (x, run, z) if lane_axis else (run, y, z)
            yield (x, y, z), runs, _widens(outline, runs)


def _widens(outline: KernelOutline, runs: Shape, stage: tuple[str, ...] = ()) -> bool:
    """At sizes whose rows are not aligned, a wide variant's test fails and all of it runs the original code."""
    streams = [stream for stream in outline.streams if stream.array.space == "global"]
    if not all(stream.is_aligned for stream in streams):
        return False
    for stream in (
        stream for stream in streams if stream.element_bytes < WIDEST_BYTES and stream.array.name not in stage
    ):
        steps = [abs(stride) * run for stride, run in zip(stream.id_strides, runs, strict=True)]
        has_neighbours = len(stream.offsets) > 1 or 1 in map(abs, stream.loop_strides)
        has_neighbours |= any(abs(at) == 1 and run > 1 for at, run in zip(stream.id_strides, runs, strict=True))
        if has_neighbours and all(step % 2 == 0 for step in steps):
            return True
    return False


def _stagings(outline: KernelOutline) -> Iterator[tuple[tuple[str, ...], int]]:
    """All the arrays that a group reuses or reads across its lanes, and each alone."""
    kernel = outline.kernel
    sides = [min(side, 16 if kernel.grid[1] > 1 else 256) for side in kernel.grid]
    written = {stream.array.name for stream in outline.streams if stream.mode != "read"}
    written |= {name.partition("_stores")[0] for name in written}
    lanes_across = len(_swaps(outline)) > 1 or kernel.grid[1] == 1
    worthwhile: dict[str, None] = {}
    for stream in outline.streams:
        if stream.array.name in written or stream.array.space == "constant":
            continue
        reads = prod(sides) * repeats(stream.loops) * len(stream.offsets)
        is_reused = reads >= _LEAST_REUSE * touched_box(stream, box_counts(stream, sides), NVIDIA_WIDTHS).elements
        is_across = lanes_across and abs(stream.id_strides[0]) > 4 and 1 in (*stream.id_strides, *stream.loop_strides)
        if (is_reused and (stream.loops or len(stream.offsets) > 1 or stream.scatter)) or is_across:
            worthwhile[stream.array.name] = None
    subsets = [tuple(worthwhile)] if worthwhile else []
    if 1 < len(worthwhile) <= _MOST_SINGLY_STAGED:
        subsets += [(name,) for name in worthwhile if _moves_with_ids(outline, name)]
    for subset in subsets:
        loop = cut_loop(outline, subset)
        if loop is None:
            yield subset, 0
            continue
        chunks = _ROW_CHUNKS if kernel.grid[1] == 1 else _TILE_CHUNKS
        if loop.trips <= _ROW_CHUNKS[-1]:
            yield subset, 0
        yield from ((subset, chunk) for chunk in chunks[len(subset) < len(worthwhile) :] if 2 * chunk <= loop.trips)


def _moves_with_ids(outline: KernelOutline, array: str) -> bool:
    return any(any(stream.id_strides) for stream in outline.streams if stream.array.name == array)
