"""The requests of one kernel: those of its accesses as written, and those of any tile's copies."""

from collections.abc import Collection, Mapping
from functools import cached_property, lru_cache
from itertools import takewhile
from math import prod
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np

from aristotle.costmodel.counts.activity import activity
from aristotle.costmodel.counts.footprint import CacheFootprint, Footprint, footprint, touched
from aristotle.costmodel.counts.indexing import addresses, operations
from aristotle.costmodel.counts.requests import (
    SAMPLES,
    Request,
    count_requests,
    sample_values,
    scattered_values,
)
from aristotle.costmodel.counts.sharing import MOST_KEPT_WORDS, SharedLoads, shared_loads
from aristotle.costmodel.counts.widths import NVIDIA_WIDTHS, Widths
from aristotle.ir.arithmetic import place_arithmetic, straight_loops
from aristotle.ir.evaluate import evaluate
from aristotle.ir.expr import GLOBAL_IDS, LOCAL_IDS, Expr
from aristotle.ir.kernel import Access, Array, Block, Kernel
from aristotle.ir.linear import terms
from aristotle.transform.plan.box import Box, coordinate_name
from aristotle.transform.plan.layout import TileLayout, copy_coordinates
from aristotle.transform.plan.tiles import Tile, moving_loops, with_banks
from aristotle.transform.plan.view import step_name

_SAMPLED_ACCESSES = 6
_LOOSEST_BOX = 1.5  # over the sectors of a group's requests, which are only sampled
_SAMPLING_NOISE = 0.04
_SHARED_ADDRESS_STEPS = 16
_ITEM_IDS = frozenset(GLOBAL_IDS + LOCAL_IDS)


class Stream(NamedTuple):
    """One block's accesses to one array in one mode."""

    accesses: tuple[Access, ...]
    request: Request
    repeats: float  # of each, once the compiler has hoisted what it can
    kept: float  # the values of each that then stay in registers across a loop
    index_ops: float  # for each
    guard_ops: float
    walk_bytes: int  # how far a work-item's address moves from one iteration to the next
    addressed: float  # the share that needs an address worked out, and is no constant offset from another
    sector_bytes: int

    @property
    def ideal_sectors(self) -> float:
        return -(-self.request.elements * self.accesses[0].array.element.bytes // self.sector_bytes)

    @property
    def is_scattered(self) -> bool:
        return self.request.sectors > max(4, 1.6 * self.ideal_sectors)


class Copying(NamedTuple):
    """One fill or one write-back of a tile."""

    request: Request
    requests: float  # by the whole group
    touched: CacheFootprint
    index_ops: float  # for each request


class Streams:
    """What all plans of a kernel share, worked out once."""

    def __init__(self, kernel: Kernel, widths: Widths = NVIDIA_WIDTHS) -> None:
        self.kernel, self.widths, self.warps = kernel, widths, widths.waves(kernel.group_items)
        self.arithmetic = place_arithmetic(kernel)
        self.blocks = kernel.body.walk()
        self.unrolled = straight_loops(kernel, self.arithmetic)
        self.footprints: dict[Array, Footprint] = {array: footprint(kernel, array, widths) for array in kernel.arrays}
        self.activity = activity(kernel, widths.lanes)
        self._values = sample_values(kernel, self.activity.lanes, widths.lanes)
        self._lanes = self._values["lx"].shape[1]
        self.streams = [self._streams(block) for block in self.blocks]
        self.footprints = {array: self._bounded(array, found) for array, found in self.footprints.items()}
        self._copyings: dict[tuple[Box, Any], Copying] = {}

    def by(self, widths: Widths) -> "Streams":
        return self if widths == self.widths else Streams(self.kernel, widths)

    def _bounded(self, array: Array, found: Footprint) -> Footprint:
        """A group fetches no more than its requests ask for, however loose the box around them is."""
        warps = self.warps
        counts = [(warps * len(each.accesses) * each.repeats, each.request) for each in self.of_array(array.name)]
        sectors = sum(count * request.issued * request.sectors for count, request in counts)
        if found.group.sectors <= _LOOSEST_BOX * sectors or not sectors:
            return found
        lines = sum(count * request.issued * request.lines for count, request in counts)
        total = min(found.total_bytes, sectors * self.widths.sector_bytes * prod(self.kernel.groups))
        group = CacheFootprint(sectors, lines, min(lines, found.group.runs))
        return found._replace(group=group, step_lines=min(found.step_lines, lines), total_bytes=total)

    def of_array(self, name: str) -> list[Stream]:
        return [stream for block in self.streams for stream in block if stream.accesses[0].array.name == name]

    def _streams(self, block: Block) -> list[Stream]:
        alike: dict[tuple[Array, str], dict[Access, None]] = {}
        for access in block.reads + block.writes:
            alike.setdefault((access.array, access.mode), {})[access] = None
        return [self.stream(tuple(accesses)) for accesses in alike.values()]

    @cached_property
    def _scattered(self) -> dict[str, Any]:
        return scattered_values(self.kernel, self.activity.lanes, self.widths.lanes)

    def _request(self, accesses: tuple[Access, ...], values: Mapping[str, Any]) -> Request:
        kernel = self.kernel
        indices = np.empty((len(accesses), *values["lx"].shape), dtype=np.int64)
        guarded = kernel.guard or any(access.guard for access in accesses)
        taking_part = np.ones(indices.shape, dtype=bool) if guarded else None
        for number, access in enumerate(accesses):
            indices[number] = evaluate(access.index, values)
            for guard in (kernel.guard, access.guard):
                if guard and taking_part is not None:
                    taking_part[number] &= evaluate(guard, values) != 0
        return count_requests(
            indices.reshape(-1, self._lanes),
            accesses[0].array.element.bytes,
            None if taking_part is None else taking_part.reshape(-1, self._lanes),
            self.widths,
        )

    def stream(self, accesses: tuple[Access, ...]) -> Stream:
        kernel, first = self.kernel, accesses[0]
        sampled = accesses[:: -(-len(accesses) // _SAMPLED_ACCESSES)]
        request = self._request(sampled, self._values)
        if any(access.guard for access in sampled):
            anywhere = self._request(sampled, self._scattered)
            request = anywhere if abs(anywhere.issued - request.issued) > _SAMPLING_NOISE else request
        moving = moving_loops(first) | (first.guard.names if first.guard else frozenset())
        loops = list(first.loops)
        while loops and loops[-1].name not in moving:
            loops.pop()
        changing = frozenset([loops[-1].name]) if loops else _ITEM_IDS
        # Unrolled, a window works out each row's and each column's clamp or test once.
        shared = prod(kernel.trips[loop.name][1] for loop in loops[:-1] if loop.name in self.unrolled) ** -0.5
        indexes = tuple(access.index for access in accesses)
        guards = tuple(access.guard for access in accesses if access.guard)
        sizes, runtime = kernel.size_names, kernel.runtime_args
        bases, along = addresses(indexes, sizes, frozenset(loop.name for loop in loops), runtime)
        addressed = bases / len(accesses)
        for loop in reversed(loops):
            if loop.name in along:
                break
            addressed /= min(kernel.trips[loop.name][1], _SHARED_ADDRESS_STEPS)
        return Stream(
            accesses,
            request,
            *self.hoisted(first, moving, {}),
            shared * operations(indexes, sizes, changing, runtime),
            shared * (1 + operations(guards, sizes, changing, runtime)) if guards else 0,
            abs(self.footprints[first.array].strides.get(step_name(loops[-1].name), 0)) if loops else 0,
            1 if first.array.name in kernel.unsigned else addressed,
            self.widths.sector_bytes,
        )

    def hoisted(self, access: Access, moving: frozenset[str], chunks: Mapping[str, int]) -> tuple[float, float]:
        """How often an access runs once it is hoisted out of the loops that do not move it, and how many of
        its values that keeps in registers. `chunks` are the loops whose barriers it cannot cross.
        """
        repeats, kept, is_straight = 1.0, 0.0, True
        for loop in reversed(access.loops):
            trips = sum(self.kernel.trips[loop.name]) / 2
            if loop.name in moving:
                repeats *= trips
                is_straight &= loop.name in self.unrolled and loop.name not in chunks
            elif not is_straight:
                repeats *= trips
            elif self.kernel.may_alias and loop.name in self.kernel.own_local.loops:
                # Behind the kernel's own barrier, another work-item may have stored there.
                repeats, is_straight = repeats * trips, False
            elif loop.name in chunks:
                repeats, is_straight = repeats * trips / chunks[loop.name], False
            else:
                kept = repeats
        shared = self._shared(access, chunks)
        return repeats * shared.distinct_share, kept + shared.live

    def _shared(self, access: Access, chunks: Mapping[str, int]) -> SharedLoads:
        """Unrolled loops can slide along one another, as in `a[x + i - d]` or `a[y + 4*output + i]`."""
        kernel = self.kernel
        straight = takewhile(
            lambda loop: loop.name in self.unrolled and loop.name not in chunks, reversed(access.loops)
        )
        loops = {loop.name: loop for loop in straight if loop.step.is_const}
        if len(loops) < 2 or access.mode != "read":
            return SharedLoads()
        offsets = dict[str, Any]()
        for factor, scale, atom in terms(access.index, kernel.size_names):
            if len(atom.names) == 1 and (loop := loops.get(min(atom.names))):
                unit = evaluate(scale, kernel.sizes) if scale.names.isdisjoint(kernel.runtime_args) else _unknown(scale)
                turns = kernel.ranges[loop.name][0] + loop.step.value * np.arange(kernel.trips[loop.name][1])
                offsets[loop.name] = offsets.get(loop.name, 0) + factor * unit * evaluate(atom, {loop.name: turns})
        order = self._as_scheduled(access, loops)
        shared = shared_loads(tuple(tuple(offsets[key].tolist()) for key in order if np.any(offsets.get(key, 0))))
        # With the outputs outermost, it runs only as many sums side by side as have room.
        return shared if order == list(reversed(loops)) else shared._replace(live=min(shared.live, MOST_KEPT_WORDS - 1))

    def _as_scheduled(self, access: Access, straight: Collection[str]) -> list[str]:
        """Outermost first. ptxas interleaves the sums of several outputs, so loops like the stores' go inside."""
        names = [loop.name for loop in access.loops if loop.name in straight]
        trips = [self.kernel.trips[name][1] for name in names]
        for store in (each for each in self.kernel.accesses if each.mode != "read" and each.loops):
            outputs = [self.kernel.trips[loop.name][1] for loop in store.loops]
            if trips[: len(outputs)] == outputs and trips[-len(outputs) :] != outputs:
                return names[len(outputs) :] + names[: len(outputs)]
        return names

    def is_operand(self, access: Access) -> bool:
        kernel = self.kernel
        return access.array.name in kernel.operands and access.index.names - self.unrolled <= (
            kernel.size_names - kernel.runtime_args
        )

    def layout(self, tile: Tile) -> TileLayout:
        """With the passes that this device's banks need."""
        if self.widths.banks == NVIDIA_WIDTHS.banks:
            return tile.layout
        return with_banks(self.kernel, tile, self.widths.banks)

    def copying(self, tile: Tile) -> Copying:
        key = (tile.box, tile.copy)
        if key not in self._copyings:
            self._copyings[key] = self._copying(tile)
        return self._copyings[key]

    def _copying(self, tile: Tile) -> Copying:
        kernel, box, size = self.kernel, tile.box, tile.array.element.bytes
        coordinates = _copied(box, tile.layout.order, self._lanes)
        indices = np.empty((SAMPLES, self._lanes), dtype=np.int64)
        indices[:] = evaluate(box.source, self._values | coordinates)
        walks = [(abs(evaluate(axis.stride, kernel.sizes)) * size, axis.extent) for axis in box.axes]
        spans = tile.copy.spans
        covered = kernel.group_items if tile.copy.is_flat else prod(span.patch for span in spans)
        ops = operations((box.source,), kernel.size_names, frozenset(coordinates), kernel.runtime_args)
        ops += 3 * (len(spans) - 1) * tile.copy.is_flat + 3 * bool(kernel.active or box.views[0].access.guard)
        return Copying(
            count_requests(indices, size, widths=self.widths),
            box.size / covered * self.widths.waves(covered) if box.size > self.widths.lanes else 1,
            touched(walks, size, int(indices[0, 0]) * size, self.widths),
            ops,
        )


def _unknown(scale: Expr) -> int:
    """Stands for a stride that the compiler does not know, and so takes to match no other."""
    return (1 << 20) + crc32(scale.text.encode())


@lru_cache(maxsize=4096)
def _copied(box: Box, order: tuple[int, ...], lanes: int) -> dict[str, Any]:
    coordinates = copy_coordinates([axis.extent for axis in box.axes], order, lanes)
    rows = np.arange(SAMPLES) % len(coordinates)
    return {coordinate_name(axis): coordinates[rows, :, axis] for axis in range(len(box.axes))}
