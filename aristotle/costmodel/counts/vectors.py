"""How a CPU runtime such as PoCL compiles a kernel, and the work of one work-item in each kind of code.

It puts a loop over the work-items around each stretch between barriers, and vectorises that loop along x unless it
has a loop inside. In a kernel with barriers, it also splits each innermost loop that all work-items run alike, so
that they take each turn together. What lives across a barrier is kept in an array with a place for each work-item.
The compiler then no longer knows that neighbours' global ids are consecutive.
"""

from collections import defaultdict
from functools import lru_cache
from math import prod
from typing import Literal, NamedTuple

from aristotle.costmodel.counts.streams import Stream, Streams
from aristotle.ir.arithmetic import unrolls
from aristotle.ir.expr import GLOBAL_IDS, LOCAL_IDS, ONE, Expr
from aristotle.ir.kernel import Access, Block, Kernel, Loop
from aristotle.ir.linear import terms
from aristotle.transform.plan.box import cell
from aristotle.transform.plan.plan import Plan
from aristotle.transform.plan.tiles import Tile
from aristotle.transform.plan.view import step_name

# Vectors of work-items; straight code that is not vectorised; a work-item's own loop; the same for a sum of integers,
# which is vectorised along the loop; and a split loop.
Style = Literal["vector", "scalar", "loop", "reduction", "split"]
# How an address moves from one work-item to the next.
Stride = Literal["uniform", "unit", "strided", "gather"]

_ITEM_IDS = frozenset(GLOBAL_IDS + LOCAL_IDS)
_ALONG_X = frozenset(("x", "lx"))
_LONGEST_INTERLEAVED = 8  # elements
_FEW_UNIT = 0.2  # of the loads: with no more, computed indices make vectors look dearer than scalars
_MOST_MASKED = 36  # local loads behind a bounds check
_WINDOW = 300  # about the instructions that a core looks ahead, and so can overlap
_SHORT_CHAIN = 24  # dependent operations, of which a core holds enough to stay busy


class FillWork(NamedTuple):
    """By one group."""

    rows: float = 0
    bytes: float = 0  # in rows that can be copied as they are
    clamped_cells: float = 0
    scattered_cells: float = 0
    written_cells: float = 0


class ItemWork(NamedTuple):
    counts: dict[tuple[Style, str], float]
    fill: FillWork
    has_barriers: bool


def item_work(streams: Streams, plan: Plan) -> ItemWork:
    return _Compiler(streams, plan).run()


class _Compiler:
    def __init__(self, streams: Streams, plan: Plan) -> None:
        self.streams, self.kernel, self.plan = streams, streams.kernel, plan
        self.has_barriers = bool(plan.tiles or self.kernel.own_local.barriers)
        self.streams_of = dict(zip(map(id, streams.blocks), streams.streams, strict=True))
        self.counts: dict[tuple[Style, str], float] = defaultdict(float)
        self.local = {
            view.access: cell([axis.coordinate(number) for axis in tile.box.axes], tile.layout.pitches)
            for tile in plan.tiles
            for number, view in enumerate(tile.box.views)
        }
        self.unrolled = streams.unrolled - {
            loop.name for block in streams.blocks if self.is_cut(block) for loop in block.loops
        }
        self.unrolled |= {
            block.loops[-1].name
            for block in streams.blocks
            if self.is_cut(block)
            and not any(map(self.is_cut, block.walk()[1:]))
            and unrolls(self.kernel, streams.arithmetic, block, plan.chunks[block.loops[-1].name])
        }

    def is_cut(self, block: Block) -> bool:
        return bool(block.loops) and block.loops[-1].name in self.plan.chunks

    def run(self) -> ItemWork:
        self.stretch(self.kernel.body, "vector")
        fills = [self.fill(tile) for tile in self.plan.tiles]
        return ItemWork(self.counts, FillWork._make(map(sum, zip(FillWork(), *fills, strict=True))), self.has_barriers)

    def is_straight(self, block: Block) -> bool:
        return block.loops[-1].name in self.unrolled and not self.is_cut(block)

    def flattened(self, block: Block) -> list[Block]:
        """With the loops that are unrolled into it."""
        return [block, *(part for inner in block.inner if self.is_straight(inner) for part in self.flattened(inner))]

    def style_of(self, block: Block) -> Style:
        """Of a loop that is not unrolled into the code around it."""
        is_innermost = all(map(self.is_straight, block.walk()[1:]))
        if not is_innermost:
            has_barrier = any(self.is_cut(part) or self.style_of(part) == "split" for part in self.loops_in(block))
            return "split" if has_barrier else "loop"
        if block.loops[-1].name in self.unrolled:
            return "vector"
        is_uniform = not self.kernel.active and all(map(_is_uniform, block.loops))
        if self.has_barriers and is_uniform:
            return "split"
        accesses = [access for part in block.walk() for access in part.reads + part.writes]
        is_plain = all(each.mode == "read" and each.array.element.lanes == 1 for each in accesses)
        return "reduction" if is_plain and self.streams.arithmetic.scalar == "uint" else "loop"

    def is_vectorised(self, parts: list[Block]) -> bool:
        """By LLVM's choices for some 600 generated kernels. It takes no value that is a vector already."""
        streams = [stream for part in parts for stream in self.streams_of[id(part)]]
        if any(stream.accesses[0].array.element.lanes > 1 for stream in streams):
            return False
        loads, outer = defaultdict[Stride, float](float), parts[0].loops
        turns = self.kernel.repeats(outer) / (self.plan.chunks[outer[-1].name] if outer else 1)
        for stream, access in ((each, access) for each in streams for access in each.accesses if access.mode == "read"):
            loads[self.stride(access, "vector")] += stream.repeats / turns
        is_computed = any(stream.index_ops and stream.accesses[0] not in self.local for stream in streams)
        if is_computed and loads["unit"] <= _FEW_UNIT * sum(loads.values()):
            return False
        is_light = self.streams.arithmetic.each.plain < 2 and not self.kernel.ops.special
        return not (self.has_barriers and self.kernel.active and is_light and sum(loads.values()) > _MOST_MASKED)

    def loops_in(self, block: Block) -> list[Block]:
        return [inner for part in self.flattened(block) for inner in part.inner if not self.is_straight(inner)]

    def stretch(self, block: Block, style: Style) -> None:
        parts, inner = self.flattened(block), [(each, self.style_of(each)) for each in self.loops_in(block)]
        has_loop = any(own in ("loop", "reduction") and not self.is_cut(each) for each, own in inner)
        if style == "vector" and (has_loop or not self.is_vectorised(parts)):
            style = "scalar"
        turns, before = self.kernel.repeats(block.loops), sum(self.counts.values())
        if self.is_cut(block):
            self.counts[style, "chunks"] += turns / self.plan.chunks[block.loops[-1].name]
        if block.loops and block.loops[-1].name not in self.unrolled:
            self.counts[style, "turns"] += turns
        # What is the same all along x is hoisted out of the loop over work-items, and its sum with it.
        is_shared = style in ("vector", "scalar")
        for part in parts:
            is_shared &= all(self.stride(access, style) == "uniform" for access in part.reads)
            self.block(part, style, self.streams_of[id(part)], 1 / self.kernel.group[0] if is_shared else 1)
        if style in ("scalar", "loop") and self.streams.arithmetic.scalar != "uint":
            # One work-item's additions wait for each other, unless it is short enough to overlap with the next.
            run = (sum(self.counts.values()) - before) / max(1.0, self.kernel.repeats(block.loops[:-1]))
            for part in (part for part in parts if part.reads):
                is_product = len({access.array for access in part.reads}) > 1
                waits = self.kernel.repeats(part.loops) * run / (run + _WINDOW)
                self.counts[style, "product_waits" if is_product else "sum_waits"] += waits
        for each, own in inner:
            self.stretch(each, own)

    def block(self, block: Block, style: Style, streams: list[Stream], share: float) -> None:
        counts, arithmetic, repeats = self.counts, self.streams.arithmetic, self.kernel.repeats(block.loops)
        for stream in streams:
            times = stream.repeats * stream.request.issued
            for access in stream.accesses:
                is_local, element = access in self.local, access.array.element
                kind = "local" if is_local else "load" if access.mode == "read" else "store"
                counts[style, f"{self.stride(access, style)}_{kind}s"] += times
                counts[style, "further_lanes"] += times * (element.lanes - 1)
                counts[style, "conversions"] += times * (arithmetic.scalar not in (element.scalar, "uint"))
                counts[style, "tests"] += stream.repeats * stream.guard_ops
                counts[style, "index_ops"] += times * stream.index_ops * (not is_local)
                counts[style, "addresses"] += times * stream.addressed * (not is_local)
        ops = arithmetic.each if block.loops == arithmetic.busiest else None
        chains = [*([ops] if ops else []), *([] if block.loops else [arithmetic.once])]
        counts[style, "sums"] += share * repeats * len(block.reads) * (arithmetic.scalar != "uint")
        for plain, special in chains:
            if arithmetic.scalar == "uint":
                counts[style, "integer_operations"] += share * repeats * plain
                continue
            counts[style, "operations"] += share * repeats * plain
            counts[style, "chained_operations"] += share * repeats * plain * plain / (plain + _SHORT_CHAIN)
            counts[style, "double_special" if arithmetic.scalar == "double" else "special"] += share * repeats * special
            counts[style, "chained_special"] += share * repeats * max(0, special - 1)

    def stride(self, access: Access, style: Style) -> Stride:
        kernel = self.kernel
        if style == "reduction":
            turning = next(loop.name for loop in reversed(access.loops) if loop.name not in self.unrolled)
            index = self.local.get(access, access.index)
            return _stride(index, kernel.size_names, frozenset((turning, step_name(turning))))
        if access in self.local:
            return _stride(self.local[access], kernel.size_names, _varying(access, kernel))
        stride = _stride(access.index, kernel.size_names, _varying(access, kernel))
        return "gather" if self.has_barriers and stride != "uniform" else stride

    def fill(self, tile: Tile) -> FillWork:
        box, kernel, times = tile.box, self.kernel, 1.0
        if tile.cut:
            loops = box.views[0].access.loops
            times = kernel.repeats(loops[: [loop.name for loop in loops].index(tile.cut) + 1])
            times /= self.plan.chunks[tile.cut]
        fastest = box.axes[tile.layout.order[0]] if box.axes else None
        cells = times * box.size * tile.is_filled
        is_row = bool(fastest and fastest.stride == ONE and fastest.direction.is_linear)
        is_clamped = bool(kernel.active or any(view.access.guard for view in box.views))
        is_clamped |= len(box.views) > 1 and len(box.axes) > 1  # its corners lie outside the array
        return FillWork(
            times * prod(box.axes[axis].extent for axis in tile.layout.order[1:]),
            cells * tile.array.element.bytes * (is_row and not is_clamped),
            cells * (is_row and is_clamped),
            cells * (not is_row),
            times * box.size * tile.is_written_back,
        )


def _is_uniform(loop: Loop) -> bool:
    return _ITEM_IDS.isdisjoint(loop.start.names | loop.stop.names | loop.step.names)


def _varying(access: Access, kernel: Kernel) -> frozenset[str]:
    """The names that differ between neighbouring work-items."""
    started = (loop.name for loop in access.loops if not _ALONG_X.isdisjoint(loop.start.names))
    along = _ALONG_X if kernel.group[0] > 1 else frozenset(("y", "ly"))
    return along.union(started)


@lru_cache(maxsize=8192)
def _stride(index: Expr, sizes: frozenset[str], varying: frozenset[str]) -> Stride:
    moving = [term for term in terms(index, sizes) if not term.atom.names.isdisjoint(varying)]
    if not moving:
        return "uniform"
    if any(term.atom.operands or term.scale != ONE for term in moving):
        return "gather"
    step = abs(sum(term.factor for term in moving))
    return "unit" if step == 1 else "strided" if step <= _LONGEST_INTERLEAVED else "gather"
