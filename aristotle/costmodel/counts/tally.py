"""Sums a variant's counts over its basic blocks and tiles."""

from math import ceil

from aristotle.costmodel.counts.demand import Demand
from aristotle.costmodel.counts.requests import Request
from aristotle.costmodel.counts.sharing import MOST_KEPT_WORDS
from aristotle.costmodel.counts.streams import Stream, Streams
from aristotle.ir.element import Element
from aristotle.ir.kernel import Access, Array, Block
from aristotle.transform.plan.copying import BATCH
from aristotle.transform.plan.plan import Plan
from aristotle.transform.plan.tiles import Tile, moving_loops

# How many loads a compiler issues before it needs the first: in straight code, and in a loop that it unrolls.
_LOADS_IN_FLIGHT = 16
_UNROLLING = {"fixed": 16, "runtime": 4}
_LINES_PER_PASS = 3  # the tags that L1 looks up in the time of one wavefront
# From ptxas: once it spills, it spills all values but so many, and some of them again.
_KEPT_ONCE_SPILLING, _SPILLS_EACH = 210, 1.1
_CONSTANT_CACHE_BYTES = 2048
_CPU_LINE_BYTES = 64
_CPU_SET_BYTES = 1024
_NEAREST_CACHE_BYTES = 2**16


def tally(streams: Streams, plan: Plan) -> Demand:
    return _Tally(streams, plan).run()


class _Tally:
    def __init__(self, streams: Streams, plan: Plan) -> None:
        self.streams = streams
        self.kernel = streams.kernel
        self.plan = plan
        self.warps = streams.warps
        lanes, self.sector_bytes, self.line_bytes, _ = streams.widths
        self.word_row_bytes = 4 * lanes  # of scratch memory, where the lanes' words lie side by side
        self.local = {view.access for tile in plan.tiles for view in tile.box.views}
        self.total = Demand(local_bytes=plan.local_bytes, tiles=len(plan.tiles))
        self.fetched: set[Array] = set()

    def run(self) -> Demand:
        total, arithmetic = self.total, self.streams.arithmetic
        repeats = self.kernel.repeats(arithmetic.busiest or ())
        total.plain_ops = arithmetic.combining + arithmetic.each.plain * repeats + arithmetic.once.plain
        total.special_ops = arithmetic.each.special * repeats + arithmetic.once.special
        for block, streams in zip(self.streams.blocks, self.streams.streams, strict=True):
            self.block(block, streams)
        for cut in dict.fromkeys(tile.cut for tile in self.plan.tiles):
            self.stretch(cut)
        for array, accesses in self.kernel.arrays.items():
            if accesses[-1].mode != "read":
                total.written_sectors += self.streams.footprints[array].group.sectors
                total.written_lines += self.streams.footprints[array].group.lines
        self.own_local()
        self.scratch()
        if total.kept_words > MOST_KEPT_WORDS:
            self.spill(_SPILLS_EACH * (total.kept_words - _KEPT_ONCE_SPILLING))
        return total

    def own_local(self) -> None:
        total, own = self.total, self.kernel.own_local
        total.tiles += own.arrays
        total.local_bytes += own.bytes
        total.local_accesses += own.requests
        total.local_wavefronts += own.wavefronts
        total.local_load_bytes += own.loaded_bytes
        total.copy_turns += own.stores
        total.copied_cells += own.stores * self.kernel.group_items
        total.barriers += own.barriers

    def scratch(self) -> None:
        """Those in a loop with global accesses wait together with them."""
        total, scratch = self.total, self.kernel.scratch
        requests = sum(count for _, count in scratch.requests)
        self.whole_lines(requests)
        total.scratch_moved_bytes += 4 * requests
        total.addresses += requests
        total.scratch_requests += requests
        total.scratch_bytes += scratch.bytes
        words, lanes = scratch.bytes / 4, self.streams.widths.lanes
        further = words * (1 - (1 - 1 / words) ** lanes) - 1 if words > 1 else 0
        total.scratch_scattered += further * (scratch.scattered_loads + scratch.scattered_stores)
        total.load_wavefronts += further * scratch.scattered_loads
        total.load_lines += further * scratch.scattered_loads
        total.scratch_moved_bytes += further * scratch.scattered_stores * self.sector_bytes / lanes
        # Each word is stored at least once, and stores go through to L2.
        self.scratch_stores(words + scratch.scattered_stores, further * scratch.scattered_stores)
        total.live_lines += scratch.bytes * self.kernel.group_items / self.line_bytes
        alone = sum(count for loop, count in scratch.requests if loop not in self.kernel.loops)
        total.hit_rounds += alone / _UNROLLING["runtime"]

    def spill(self, words: float) -> None:
        """Each is stored and loaded again."""
        total = self.total
        total.kept_words, total.spilled_words = MOST_KEPT_WORDS, words
        self.whole_lines(words)
        self.scratch_stores(words)

    def scratch_stores(self, requests: float, further_lines: float = 0) -> None:
        total = self.total
        total.stores += requests
        total.store_lines += requests * self.word_row_bytes / self.line_bytes + further_lines
        total.store_sectors += requests * self.word_row_bytes / self.sector_bytes + further_lines
        total.partial_store_sectors += further_lines

    def whole_lines(self, loads: float) -> None:
        total = self.total
        total.loads += loads
        total.load_wavefronts += loads
        total.load_lines += loads * self.word_row_bytes / self.line_bytes
        total.load_sectors += loads * self.word_row_bytes / self.sector_bytes

    def pace(self, block: Block) -> tuple[str, float]:
        """What limits the loads in flight in this block, and the iterations that the limit spans."""
        straight = 1.0
        for loop in reversed(block.loops):
            most = self.kernel.trips[loop.name][1]
            if loop.name in self.kernel.own_local.loops:
                return "fill", straight
            if loop.name in self.plan.chunks:
                return "fixed", min(self.plan.chunks[loop.name], _UNROLLING["fixed"]) * straight
            if loop.name not in self.streams.unrolled:
                hidden = not self.kernel.runtime_args.isdisjoint(loop.stop.names | loop.step.names)
                kind = "runtime" if hidden or most != self.kernel.trips[loop.name][0] else "fixed"
                return kind, min(most, _UNROLLING[kind]) if straight == 1 else straight
            straight *= most
        return "straight", straight

    def block(self, block: Block, streams: list[Stream]) -> None:
        total, repeats = self.total, self.kernel.repeats(block.loops)
        kind, span = self.pace(block)
        if block.loops and block.loops[-1].name not in self.streams.unrolled:
            is_hidden = kind == "runtime"
            total.runtime_loops += self.kernel.repeats(block.loops[:-1]) * is_hidden
            total.runtime_iterations += repeats * is_hidden
            total.iterations += repeats * (not is_hidden and block.loops[-1].name not in self.plan.chunks)
        fenced = self.is_fenced(block)
        words = new_data = 0.0
        loads = scratch = dict(self.kernel.scratch.requests).get(block.loops[-1].name, 0) if block.loops else 0
        waiting, revisits = "scratch" if scratch and kind == "runtime" else kind, 0.0
        for stream in streams:
            first = stream.accesses[0]
            outside = len(stream.accesses)
            if self.local:
                outside -= sum(access in self.local for access in stream.accesses)
            each = self.executions(stream, block, fenced) * stream.request.issued
            total.guard_ops += len(stream.accesses) * each * stream.guard_ops * (not self.plan.is_interior)
            total.looped_accesses += len(stream.accesses) * each * (kind != "straight")
            self.convert(first.array.element, len(stream.accesses) * each)
            total.local_load_bytes += (len(stream.accesses) - outside) * each * first.array.element.bytes
            # A table's index is needed either way; a clamp moves into the fill.
            total.index_ops += (outside or len(stream.accesses) * self.keeps_index(first)) * each * stream.index_ops
            total.addresses += outside * each * stream.addressed
            if outside < len(stream.accesses) and self.keeps_index(first):
                total.local_addresses += len(stream.accesses) * each * stream.addressed
            if outside and first.mode != "read":
                self.store(stream, outside * each)
            if outside and first.mode != "write" and not all(map(self.streams.is_operand, stream.accesses)):
                # A sum that stays at one address is stored again and again, but loaded once.
                count = outside * (each if first.mode == "read" else stream.repeats)
                first_touches = self.load(stream, count)
                if stream.walk_bytes >= self.sector_bytes and not fenced and kind != "straight":
                    revisits = max(revisits, self.revisits(stream, block, first_touches) / span)
                    first_touches /= span  # down a column, all loads of a round find new sectors, or none does
                new_data = max(new_data, first_touches)
                loads += count
                words += count * ceil(first.array.element.bytes / 4)
                total.kept_words += outside * stream.kept * ceil(first.array.element.bytes / 4) * (not fenced)
        total.lone_scratch_requests += scratch * (loads == scratch)
        total.paced_loops += bool(
            block.loops and block.loops[-1].name in self.streams.unrolled and self.plan.is_paced(self.kernel, block)
        )
        if loads:
            total.straight_words = max(total.straight_words, words / max(1, repeats / (1 if fenced else span)))
            self.rounds(waiting, fenced, repeats / (1 if fenced else span), loads, new_data)
            total.revisiting_rounds += min(revisits, max(0.0, repeats / span - new_data))

    def revisits(self, stream: Stream, block: Block, first_touches: float) -> float:
        """Loads down a column whose sectors an earlier turn of an outer loop brought."""
        again, footprint = stream.repeats - first_touches, self.streams.footprints[stream.accesses[0].array]
        if len(block.loops) < 2 or again <= 0:
            return 0
        lines = footprint.step_lines * self.kernel.trips[block.loops[-1].name][1]
        lines = min(footprint.group.lines, lines * min(1, stream.walk_bytes / self.line_bytes))
        self.total.column_lines = max(self.total.column_lines, lines)
        return again

    def convert(self, element: Element, count: float) -> None:
        total, scalar = self.total, self.streams.arithmetic.scalar
        is_narrow = element.bytes < 4 * element.lanes
        total.unpackings += count * element.lanes * (is_narrow and element.lanes > 1)
        if element.scalar != scalar and scalar == "double":
            total.double_conversions += count * element.lanes
        elif element.scalar != scalar and scalar == "float":
            total.narrow_conversions += count * element.lanes * is_narrow
            total.conversions += count * element.lanes * (not is_narrow)

    def keeps_index(self, access: Access) -> bool:
        boxes = (tile.box for tile in self.plan.tiles if tile.array == access.array)
        return any(part.value.operands for box in boxes for part in box.views[0].parts)

    def is_fenced(self, block: Block) -> bool:
        """Whether a loop's global loads must wait for its stores, and its stores cannot stay in registers."""
        if not (self.kernel.may_alias and block.loops):
            return False
        parts = block.walk()
        reads = (access for part in parts for access in part.reads if access.array.space == "global")
        stores = any(access not in self.local for part in parts for access in part.writes)
        return stores and any(access not in self.local for access in reads)

    def executions(self, stream: Stream, block: Block, fenced: bool) -> float:
        if fenced:
            return self.kernel.repeats(block.loops)
        if stream.accesses[0].mode != "read" and block.loops and block.loops[-1].name in self.plan.chunks:
            return max(stream.repeats, self.kernel.repeats(block.loops) / self.plan.chunks[block.loops[-1].name])
        return stream.repeats

    def store(self, stream: Stream, count: float) -> None:
        total, array = self.total, stream.accesses[0].array
        self.store_requests(array, stream.request, count)
        spacing = abs(self.streams.footprints[array].strides.get("lx", 0))
        total.store_spacing = max(total.store_spacing, spacing)
        total.store_alignment = max(total.store_alignment, spacing & -spacing)

    def store_requests(self, array: Array, request: Request, count: float) -> None:
        total = self.total
        total.stores += count
        total.partial_store_lines += (
            count * request.lines * (request.elements * array.element.bytes < 0.7 * self.sector_bytes * request.sectors)
        )
        total.store_sectors += count * request.sectors
        total.store_lines += count * request.lines
        total.partial_store_sectors += count * (
            request.sectors - request.elements * array.element.bytes / self.sector_bytes
        )

    def load_requests(self, array: Array, request: Request, count: float) -> None:
        total = self.total
        total.loads += count
        total.load_bytes += count * array.element.bytes
        is_serial = array.name in self.kernel.operands and request.elements > 1
        total.load_wavefronts += count * request.wavefronts * (not is_serial)
        total.constant_loads += count * (array.name in self.kernel.operands and not is_serial)
        total.constant_passes += count * request.elements * is_serial
        total.load_sectors += count * request.sectors
        total.load_lines += count * request.lines
        total.scattered_lines += count * max(0, request.lines / _LINES_PER_PASS - request.wavefronts)
        total.constant_replays += count * (request.elements - 1) * (array.space == "constant")

    def load(self, stream: Stream, count: float) -> float:
        """Returns how many of these loads can be the first to touch a sector."""
        total, array = self.total, stream.accesses[0].array
        footprint = self.streams.footprints[array]
        self.load_requests(array, stream.request, count)
        if stream.walk_bytes >= _CPU_LINE_BYTES and stream.repeats >= _LOADS_IN_FLIGHT:
            total.striding_loads += count
            total.set_striding_loads += count * (stream.walk_bytes % _CPU_SET_BYTES == 0)
        total.walk_bytes = max(total.walk_bytes, stream.walk_bytes)
        total.walk_alignment = max(total.walk_alignment, stream.walk_bytes & -stream.walk_bytes)
        if array.name in self.kernel.operands and stream.request.elements > 1 and stream.accesses[0].index.is_drawn:
            total.constant_misses += count * stream.request.elements * self.constant_miss_share()
        if array.name in self.kernel.operands and stream.request.elements > 1 and self.walks_by_words(stream):
            total.constant_passes -= count * stream.request.elements
            total.constant_pairs += count * stream.request.elements / 2
        total.guarded_loads += count * bool(stream.guard_ops and not self.plan.is_interior)
        if array not in self.fetched:
            self.fetched.add(array)
            self.fetch(array, *footprint.group)
            total.live_lines += footprint.step_lines * (footprint.distinct_groups > 1)
            spacing = abs(footprint.strides.get("lx", 0))
            total.load_spacing = max(total.load_spacing, spacing)
            total.load_alignment = max(total.load_alignment, spacing & -spacing)
        return 0 if self.is_shared(array) else footprint.group.sectors / stream.request.sectors

    def walks_by_words(self, stream: Stream) -> bool:
        first = stream.accesses[0]
        return stream.walk_bytes == first.array.element.bytes == 4 and first.loops[-1].name in self.streams.unrolled

    def constant_miss_share(self) -> float:
        """Of look-ups by data, in the tables that are not staged."""
        kernel = self.kernel
        drawn = (access for access in kernel.accesses if access.index.is_drawn and access not in self.local)
        tables = {access.array for access in drawn if access.array.name in kernel.operands}
        held = sum(self.streams.footprints[table].total_bytes for table in tables)
        return max(0.0, 1 - _CONSTANT_CACHE_BYTES / max(1.0, held)) ** 2

    def is_shared(self, array: Array) -> bool:
        footprint = self.streams.footprints[array]
        return footprint.total_bytes <= _NEAREST_CACHE_BYTES and (
            footprint.distinct_groups == 1 or footprint.total_bytes <= 4 * footprint.group.sectors * self.sector_bytes
        )

    def fetch(self, array: Array, sectors: float, lines: float, runs: float) -> None:
        total = self.total
        if self.is_shared(array):
            total.shared_sectors += sectors
        else:
            total.fetched_sectors += sectors
            total.fetched_lines += lines
            total.fetched_runs += runs

    def rounds(self, kind: str, fenced: bool, batches: float, loads: float, new_data: float) -> None:
        total = self.total
        rounds = max(min(batches, loads), loads / _LOADS_IN_FLIGHT, 1)
        missing = min(rounds, new_data)
        total.hit_rounds += rounds - missing
        if fenced:
            total.fenced_rounds += missing
        elif kind == "straight":
            total.straight_rounds += missing
        elif kind == "fill":
            total.fill_rounds += missing
        elif kind == "scratch":
            total.scratch_rounds += missing
        elif kind == "fixed":
            total.fixed_loop_rounds += missing
        else:
            total.runtime_loop_rounds += missing

    def stretch(self, cut: str | None) -> None:
        """The tiles that are filled and written back together."""
        total, plan = self.total, self.plan
        tiles = [tile for tile in plan.tiles if tile.cut == cut]
        times, held = 1.0, plan.held(cut)
        if cut:
            loops = tiles[0].box.views[0].access.loops
            outer = loops[: [loop.name for loop in loops].index(cut) + 1]
            times = self.kernel.repeats(outer) / plan.chunks[cut]
        fills, writes = any(tile.is_filled for tile in tiles), any(tile.is_written_back for tile in tiles)
        total.barriers += times * (fills + bool(cut or writes) + bool(cut and writes))
        total.held_words = max(total.held_words, sum(tile.held_words for tile in held))
        total.turns_at_once = max(total.turns_at_once, sum(tile.copy.turns for tile in tiles))
        in_flight = 1 if plan.recipe.fill in ("loop", "leader") else BATCH
        missing = [tile for tile in plan.filled(cut) if not self.is_shared(tile.array)]
        total.hit_rounds += times * (fills and not missing)
        total.fill_rounds += times * sum(ceil(tile.copy.turns / in_flight) for tile in missing if tile not in held)
        if any(tile in held for tile in missing):
            looks_ahead = cut is not None and plan.looks_ahead(self.kernel, cut)
            total.pipelined_rounds += (times - 1) * looks_ahead
            total.fill_rounds += 1 if looks_ahead else times
        for tile in tiles:
            self.tile(tile, times)

    def tile(self, tile: Tile, times: float) -> None:
        total, copying, layout = self.total, self.streams.copying(tile), self.streams.layout(tile)
        request, count = copying.request, times * copying.requests / self.warps
        copies = tile.is_filled + tile.is_written_back
        total.copy_turns += copies * times * tile.copy.turns
        total.copied_cells += copies * times * tile.box.size
        total.fill_index_ops += copies * count * copying.index_ops
        total.local_accesses += copies * count
        total.local_wavefronts += copies * count * layout.copy_wavefronts
        if tile.is_written_back:
            self.store_requests(tile.array, request, count)
        if tile.is_filled:
            self.load_requests(tile.array, request, count)
            self.fetch(tile.array, *(times * amount for amount in copying.touched))
        for use in layout.uses:
            repeats, kept = self.streams.hoisted(use.access, moving_loops(use.access), self.plan.chunks)
            total.kept_words += kept * ceil(use.access.array.element.bytes / 4)
            repeats *= 1 + (use.access.mode == "update")
            total.local_accesses += repeats * use.requests
            total.local_wavefronts += repeats * use.wavefronts
