"""The counts of every variant of a kernel."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from aristotle.costmodel.variants.accesses import IssuedAccesses, issued, running_loops, turns, unrolling
from aristotle.costmodel.variants.columns import TuningColumns
from aristotle.costmodel.variants.extents import box_counts, dimensions, touched_box
from aristotle.costmodel.variants.outline import KernelOutline, LoopOutline, StridedAccesses, repeats
from aristotle.ir.banks import BANK_BYTES
from aristotle.ir.tree import Language

_LONG_LOOP = 32
_WORDS_IN_FLIGHT = 24  # that a work-item asks for before it waits


@dataclass(slots=True)
class VariantCounts:
    """Each holds a value for each variant: of one interior work-item or its warp, unless it says otherwise."""

    loads: Any = 0.0
    load_words: Any = 0.0
    load_wavefronts: Any = 0.0
    unshared_wavefronts: Any = 0.0  # more, if lanes that load the same wide element cannot share a pass
    load_sectors: Any = 0.0
    scattered_lines: Any = 0.0  # beyond what a request's wavefronts already pay for
    constant_loads: Any = 0.0  # those that are no operand of another instruction
    constant_replays: Any = 0.0
    stores: Any = 0.0
    store_sectors: Any = 0.0
    store_lines: Any = 0.0
    partial_sectors: Any = 0.0
    looped_stores: Any = 0.0
    looped_sums: Any = 0.0  # elements that share a loop which stores to each at every turn
    store_waits: Any = 0.0  # loads that cannot be moved before an earlier store
    local_loads: Any = 0.0
    local_wavefronts: Any = 0.0
    fill_turns: Any = 0.0
    fill_lines: Any = 0.0
    fills: Any = 0.0
    plain_ops: Any = 0.0
    special_ops: Any = 0.0
    border_ops: Any = 0.0
    edge_loads: Any = 0.0  # in the jammed copy that keeps its clamps
    edge_wavefronts: Any = 0.0
    addresses: Any = 0.0
    conversions: Any = 0.0
    iterations: Any = 0.0  # of loops that are not unrolled whole
    runtime_loops: Any = 0.0  # the times that a loop of unknown length starts
    straight_rounds: Any = 0.0  # the times that it waits for a load
    loop_rounds: Any = 0.0
    straight_words: Any = 0.0  # loaded in the longest run of straight code
    straight_local_words: Any = 0.0
    straight_rows: Any = 0.0
    straight_ops: Any = 0.0
    value_words: Any = 0.0
    sum_words: Any = 0.0  # the outputs' running values
    held_words: Any = 0.0  # of the next chunk
    # Of one group.
    fetched_sectors: Any = 0.0
    fetched_lines: Any = 0.0
    live_lines: Any = 0.0
    written_lines: Any = 0.0
    local_bytes: Any = 0.0
    # Of the launch.
    read_bytes: Any = 0.0
    written_bytes: Any = 0.0
    short_read_bytes: Any = 0.0  # weighted by how little of a group's part lies together
    short_written_bytes: Any = 0.0


def count_variants(outline: KernelOutline, columns: TuningColumns, language: Language) -> VariantCounts:
    counts = VariantCounts()
    # By loop nest: the passes through its body, and the words loaded in each.
    bodies: dict[tuple[LoopOutline, ...], tuple[Any, Any]] = {}
    for stream in outline.streams:
        is_staged = columns.is_staged[stream.array.name]
        in_memory = np.where(columns.is_held, 1, turns(stream))
        is_guarded = columns.is_shifted.any(axis=0) & (stream.mode != "read")  # each store by itself
        made = issued(stream, columns, columns.is_wide & (in_memory == 1) & ~is_guarded)
        is_constant = stream.array.space == "constant"
        if stream.mode != "read":
            _count_stores(counts, outline, stream, made, columns)
        elif is_constant:
            _count_constants(counts, stream, made, ~is_staged, language)
        if stream.mode != "write" and not is_constant:
            _count_loads(counts, stream, made, ~is_staged * np.where(columns.count > 1, in_memory, 1))
            nest = tuple(loop for loop in running_loops(stream) if not loop.is_unrolled)
            passes, words = bodies.get(nest, (0, 0))
            more = ~is_staged * made.requests / made.passes * np.maximum(1, made.request_bytes / BANK_BYTES)
            bodies[nest] = np.maximum(passes, made.passes), words + more
            counts.straight_rows += ~is_staged * made.rows / made.passes
        if stream.mode == "read" and not is_constant and columns.jams_edges.any():
            narrow = issued(stream, columns, np.zeros_like(columns.is_wide))
            counts.edge_loads += columns.jams_edges * narrow.requests
            counts.edge_wavefronts += columns.jams_edges * narrow.requests * narrow.each.wavefronts
        if is_staged.any():
            _count_tile(counts, outline, stream, columns)
        counts.addresses += ~is_staged * made.rows
        counts.border_ops += ~columns.is_tuned * made.elements * _shared_border_ops(stream)
        if stream.mode == "read" and not stream.array.element.is_float:
            counts.conversions += made.elements * (stream.element_bytes < BANK_BYTES or outline.scalar != "uint")
        _count_traffic(counts, outline, stream, columns)
    for nest, (passes, words) in bodies.items():
        # Left to itself, the compiler unrolls a short loop further than it does under a pragma.
        least = np.where(columns.is_tuned | (counts.looped_stores > 0) | (not nest), 1, 0.3)
        rounds = passes * np.where(words > 0, np.maximum(least, words / _WORDS_IN_FLIGHT), 0)
        counts.loop_rounds += rounds * bool(nest)
        counts.straight_rounds += rounds * (not nest)
        counts.straight_words = np.maximum(counts.straight_words, words)
    _count_arithmetic(counts, outline, columns)
    for name in VariantCounts.__slots__:
        setattr(counts, name, getattr(counts, name) + np.zeros(len(columns.chunk)))
    return counts


def cut_loop(outline: KernelOutline, arrays: tuple[str, ...]) -> LoopOutline | None:
    """The outermost long loop that moves the accesses to these arrays."""
    for stream in (stream for stream in outline.streams if stream.array.name in arrays):
        for loop, stride in zip(stream.loops, stream.loop_strides, strict=True):
            if stride and loop.trips >= _LONG_LOOP and not loop.is_unrolled:
                return loop
    return None


def _shared_border_ops(stream: StridedAccesses) -> float:
    """Unrolled, a window works out each row's and each column's clamp or test once."""
    return float(stream.border_ops * repeats(tuple(loop for loop in stream.loops if loop.is_unrolled)) ** -0.4)


def _count_loads(counts: VariantCounts, stream: StridedAccesses, made: IssuedAccesses, share: Any) -> None:
    requests, each = made.requests * share, made.each
    counts.loads += requests
    counts.load_words += made.elements * share * stream.element_bytes / BANK_BYTES
    counts.load_wavefronts += requests * each.wavefronts
    counts.unshared_wavefronts += requests * (each.unshared_wavefronts - each.wavefronts)
    counts.load_sectors += requests * each.sectors
    counts.scattered_lines += requests * np.maximum(0, each.lines - each.wavefronts)


def _count_constants(
    counts: VariantCounts, stream: StridedAccesses, made: IssuedAccesses, share: Any, language: Language
) -> None:
    """In CUDA the address of a `__constant__` array is fixed, so a fixed index makes an operand."""
    is_operand = language != "opencl" and not any(stream.id_strides) and all(at.is_unrolled for at in stream.loops)
    counts.constant_loads += share * made.elements * (not is_operand)
    counts.constant_replays += share * made.elements * (made.each.addresses - 1)


def _count_stores(
    counts: VariantCounts, outline: KernelOutline, stream: StridedAccesses, made: IssuedAccesses, columns: TuningColumns
) -> None:
    """A sum is stored at every turn if it may alias an input or another output's, or if a barrier comes between."""
    is_held = (not outline.kernel.may_alias) & (columns.count == 1) & (columns.chunk == 0)
    requests = made.requests * np.where(is_held | columns.is_held, 1, turns(stream))
    whole = made.each.addresses * made.request_bytes / columns.widths.sector_bytes
    counts.stores += requests
    counts.store_sectors += requests * made.each.sectors
    counts.store_lines += requests * made.each.lines
    counts.partial_sectors += requests * np.maximum(0, made.each.sectors - np.ceil(whole))
    counts.looped_stores += requests * (bool(running_loops(stream)) | (requests > made.requests))
    counts.looped_sums += (turns(stream) > 1) * ~columns.is_held * (columns.count - 1)
    counts.store_waits += (stream.mode == "update") * (columns.count > 1) * (requests - 1)
    counts.sum_words += columns.count * len(stream.offsets) * max(1, stream.element_bytes // BANK_BYTES)


def _count_tile(counts: VariantCounts, outline: KernelOutline, stream: StridedAccesses, columns: TuningColumns) -> None:
    is_staged, size = columns.is_staged[stream.array.name], stream.element_bytes
    made = issued(stream, columns, True, is_local=True)
    counts.local_loads += is_staged * made.requests
    counts.local_wavefronts += is_staged * made.requests * made.each.wavefronts
    counts.straight_local_words += is_staged * made.elements / made.passes * max(1, size / BANK_BYTES)
    cut, trips, fills = cut_loop(outline, (stream.array.name,)), {}, np.ones(len(is_staged))
    if cut and cut in stream.loops:
        trips = {cut.name: np.where(columns.chunk > 0, np.minimum(columns.chunk, cut.trips), cut.trips)}
        outer = stream.loops[: stream.loops.index(cut)]
        trips |= {loop.name: np.where(columns.chunk > 0, 1, loop.trips) for loop in outer}
        fills = np.where(columns.chunk > 0, repeats(outer) * cut.trips / trips[cut.name], 1)
    sides = box_counts(stream, columns.covered, trips)
    cells = np.prod(np.broadcast_arrays(*(dimension.span(sides) for dimension in dimensions(stream))), axis=0)
    cells = np.maximum(cells, stream.scatter)
    copies = np.ceil(cells / columns.items)
    counts.local_bytes += is_staged * cells * size
    counts.fill_turns += is_staged * fills * copies
    lines = touched_box(stream, sides, columns.widths).lines
    counts.fill_lines += is_staged * fills * lines * columns.widths.lanes / columns.items
    counts.fills = np.maximum(counts.fills, is_staged * fills)
    counts.held_words += is_staged * (fills > 1) * copies * max(1, size // BANK_BYTES)


def _count_traffic(
    counts: VariantCounts, outline: KernelOutline, stream: StridedAccesses, columns: TuningColumns
) -> None:
    widths = columns.widths
    group = touched_box(stream, box_counts(stream, columns.covered), widths)
    launch_bytes = touched_box(stream, box_counts(stream, outline.kernel.grid), widths).sectors * widths.sector_bytes
    # A loop that walks along a row takes a line or so at a time.
    at_once = touched_box(stream, box_counts(stream, columns.covered, {at.name: 1 for at in stream.loops}), widths)
    short = launch_bytes * widths.line_bytes / np.maximum(at_once.run_bytes, widths.sector_bytes)
    if stream.mode != "read":
        counts.written_lines += group.lines
        counts.written_bytes += launch_bytes
        counts.short_written_bytes += short
    if stream.mode != "write":
        is_shared = not any(stream.id_strides) and launch_bytes < 32768  # all groups of a unit find it in L1
        counts.fetched_sectors += group.sectors * (not is_shared)
        counts.fetched_lines += group.lines * (not is_shared)
        counts.live_lines += at_once.lines * ~columns.is_staged[stream.array.name]
        counts.read_bytes += launch_bytes
        counts.short_read_bytes += short


def _count_arithmetic(counts: VariantCounts, outline: KernelOutline, columns: TuningColumns) -> None:
    counts.value_words += 2 if outline.scalar == "double" else 1
    counts.plain_ops += outline.plain_ops * columns.count
    counts.special_ops += outline.special_ops * columns.count
    nests = {stream.loops[: depth + 1] for stream in outline.streams for depth in range(len(stream.loops))}
    most_passes: Any = 1.0
    for nest in (nest for nest in nests if not nest[-1].is_unrolled):
        is_innermost = not any(len(other) > len(nest) and other[: len(nest)] == nest for other in nests)
        apart = [axis for loop in nest for axis in loop.axes]
        copies = np.where((columns.outputs[apart] > 1).any(axis=0), columns.count, 1)
        passes = repeats(nest) / (unrolling(nest, columns) if is_innermost else 1)
        counts.iterations += copies * passes
        counts.runtime_loops += copies * repeats(nest[:-1]) * (not nest[-1].is_fixed)
        most_passes = np.maximum(most_passes, passes)
    counts.straight_ops += (counts.plain_ops + 4 * counts.special_ops) / most_passes
