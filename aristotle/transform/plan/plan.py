"""The staging plan: which loops are cut into chunks, and the tiles that result."""

from collections.abc import Collection
from functools import cache, partial
from typing import Any, NamedTuple

from aristotle.ir.expr import GLOBAL_IDS, LOCAL_IDS
from aristotle.ir.kernel import Access, Array, Block, Kernel, Loop
from aristotle.transform.plan.box import Box
from aristotle.transform.plan.copying import MOST_HELD_WORDS
from aristotle.transform.plan.recipe import Recipe
from aristotle.transform.plan.tiles import Tile, boxes, is_linear, make_tile, moving_loops
from aristotle.transform.plan.view import PlanError

# A GPU has about this much local memory for each resident work-item; more than that costs occupancy.
_EASY_BYTES_PER_ITEM = 128
_LEAST_EASY_BYTES = 8192
# A chunk grows until the recipe's chunk of 16 gives every work-item one element to fetch.
_CHUNK_PER_FETCH = 16
_MAX_CHUNK = 1024
_LONG_LOOP = 128
_FEWEST_PIPELINED_CHUNKS = 4
_FEWEST_PACED_ROWS = 5
# A cut that leaves a tile above this share of its size is not worth its barriers.
_WORTHWHILE_CUT = 0.6
_ITEM_IDS = frozenset(GLOBAL_IDS + LOCAL_IDS)


class Plan(NamedTuple):
    stage: tuple[str, ...]
    recipe: Recipe
    chunks: dict[str, int]  # iterations per fill, for each loop that is cut
    tiles: tuple[Tile, ...]
    is_interior: bool = False  # only groups that pass every test around the tiles' accesses are staged

    @property
    def local_bytes(self) -> int:
        return sum(tile.local_bytes for tile in self.tiles)

    def filled(self, cut: str | None) -> list[Tile]:
        """The tiles that are filled for each chunk of this loop, or once if it is None."""
        return [tile for tile in self.tiles if tile.cut == cut and tile.is_filled]

    def held(self, cut: str | None) -> list[Tile]:
        """The tiles of one fill whose loads all go out, into registers, before the first store."""
        held, words = [], 0
        for tile in self.filled(cut) if self.recipe.fill in ("unrolled", "pipelined") else ():
            if words + tile.held_words <= MOST_HELD_WORDS:
                held.append(tile)
                words += tile.held_words
        return held

    def looks_ahead(self, kernel: Kernel, cut: str) -> bool:
        """Whether each chunk of this loop is loaded while the one before it is worked on."""
        return (
            self.recipe.fill == "pipelined"
            and kernel.trips[cut][1] >= _FEWEST_PIPELINED_CHUNKS * self.chunks[cut]
            and not any(tile.is_written_back for tile in self.filled(cut))
        )

    def is_paced(self, kernel: Kernel, block: Block) -> bool:
        """Whether a window's rows unroll by two rather than whole.

        That measures about 3% faster on an H100: one long burst of local loads seems to hold up other groups' fills.
        """
        is_window = bool(block.inner) and kernel.trips[block.loops[-1].name][1] >= _FEWEST_PACED_ROWS
        if self.recipe.reads != "paced" or not is_window:
            return False
        local = {view.access for tile in self.filled(None) for view in tile.box.views if not view.access.guard}
        return all(local.issuperset(part.reads) and not part.writes for part in block.walk())

    def summary(self) -> dict[str, Any]:
        """The chunks, and for each tile its array, extents and pitches, fastest axis first."""
        tiles = [
            [array.name, [box.axes[axis].extent for axis in layout.order], [layout.pitches[a] for a in layout.order]]
            for array, box, layout, *_ in self.tiles
        ]
        return {"chunks": self.chunks, "tiles": tiles} | ({"interior": True} if self.is_interior else {})


NAIVE = Plan((), Recipe(), {}, ())


class Planner:
    """Plans for the subsets of one kernel's arrays, which share most of the work."""

    def __init__(self, kernel: Kernel, recipe: Recipe, local_limit_bytes: int) -> None:
        self.kernel = kernel
        self.recipe = recipe
        self.limit = local_limit_bytes
        self._wishes: dict[tuple[Array, int], dict[str, int]] = {}
        self._tile = cache(partial(make_tile, kernel))

    def candidates(self) -> list[str]:
        """The arrays worth asking about: all that are read, and those written in a scattered way."""
        return [
            array.name
            for array, accesses in self.kernel.arrays.items()
            if any(access.mode == "read" for access in accesses)
            or any(box.is_candidate(self.kernel.group_items) for box in boxes(self.kernel, accesses, {}))
        ]

    def plan(self, stage: Collection[str]) -> Plan:
        arrays = {array: accesses for array, accesses in self.kernel.arrays.items() if array.name in stage}
        for array, accesses in arrays.items():
            if len({access.mode for access in accesses}) > 1:
                raise PlanError("{arrays} is both read and written, so a staged copy could go stale", array.name)
        names = tuple(array.name for array in arrays)
        easy = max(_EASY_BYTES_PER_ITEM * self.kernel.group_items, _LEAST_EASY_BYTES)
        budget = min(self.limit, easy)
        while True:
            chunks: dict[str, int] = {}
            for array in arrays:
                for loop, chunk in self._wish(array, budget).items():
                    chunks[loop] = min(chunk, chunks.get(loop, chunk))
            found = [box for accesses in arrays.values() for box in self._fitting(accesses, chunks)]
            needed = sum(_bytes(box) for box in found)
            last_try = not chunks or budget <= max(256, easy / len(found) / 2)
            if needed <= (self.limit if last_try else min(self.limit, 1.5 * easy)):
                # Give up padding only when shorter chunks cannot make room for it.
                for padded in (self.recipe.pitch == "counted", False)[: 1 + last_try]:
                    tiles = tuple(self._tile(box, padded) for box in found)
                    plan = Plan(names, self.recipe, {t.cut: chunks[t.cut] for t in tiles if t.cut}, tiles)
                    if plan.local_bytes <= self.limit:
                        return plan
            if budget < 256:
                raise self._too_large(arrays, needed)
            budget //= 2

    def _fitting(self, accesses: tuple[Access, ...], chunks: dict[str, int]) -> list[Box]:
        """Reads that no tile can hold stay in global memory, if the array has others that one can."""
        found = boxes(self.kernel, accesses, chunks)
        fitting = [box for box in found if _bytes(box) <= self.limit]
        return fitting if fitting and accesses[0].mode == "read" else list(found)

    def _wish(self, array: Array, budget: int) -> dict[str, int]:
        """The cuts that would suit this array alone."""
        if (array, budget) not in self._wishes:
            nests: dict[tuple[Loop, ...], list[Access]] = {}
            for access in self.kernel.arrays[array]:
                nests.setdefault(access.loops, []).append(access)
            cuts = [self._cut(tuple(accesses), budget) for loops, accesses in nests.items() if loops]
            self._wishes[array, budget] = dict(sorted((cut for cut in cuts if cut), reverse=True))
        return self._wishes[array, budget]

    def _cut(self, accesses: tuple[Access, ...], budget: int) -> tuple[str, int] | None:
        """The outermost loop that brings these accesses within the budget, and its chunk."""
        element_bytes = accesses[0].array.element.bytes

        def size(chunks: dict[str, int]) -> int:
            return sum(box.size for box in boxes(self.kernel, accesses, chunks)) * element_bytes

        moving = frozenset().union(*map(moving_loops, accesses))
        busy = self.kernel.group_items * self.recipe.chunk // _CHUNK_PER_FETCH * element_bytes
        fallback = None
        for loop in self._cuttable(accesses[0].loops):
            trips = self.kernel.trips[loop.name][1]
            if loop.name not in moving:
                continue
            chunk = min(self.recipe.chunk, trips)
            while chunk < min(trips, _MAX_CHUNK) and size({loop.name: chunk}) < busy:
                chunk = min(2 * chunk, trips)
            natural = size({loop.name: chunk})
            # A tile that takes the whole loop for little more saves the chunks' barriers.
            may_take_all = trips <= 4 * chunk or not is_linear(accesses, self.kernel.size_names)
            if fallback is None and may_take_all and size({}) <= min(budget, 2 * natural):
                return None
            while chunk > 1 and size({loop.name: chunk}) > budget:
                chunk = 1 << (chunk - 1).bit_length() - 1
            fallback = loop.name, _dividing(chunk, trips)
            if size({loop.name: chunk}) <= budget:
                break
        if fallback is None or (fallback[1] > 1 and self.kernel.trips[fallback[0]][1] > _LONG_LOOP):
            return fallback
        worthwhile = _WORTHWHILE_CUT if size({}) <= self.limit else 1
        return fallback if size(dict([fallback])) < worthwhile * size({}) else None

    def _cuttable(self, loops: tuple[Loop, ...]) -> list[Loop]:
        """A barrier can stand in a loop only if all work-items of a group run it equally often."""
        found = []
        for loop in loops:
            uniform = _ITEM_IDS.isdisjoint(loop.start.names | loop.stop.names)
            fewest, most = self.kernel.trips[loop.name]
            if uniform or fewest == most:
                found.append(loop)
            if not uniform:
                break
        return found

    def _too_large(self, arrays: dict[Array, tuple[Access, ...]], needed: int) -> PlanError:
        nests = [access.loops for accesses in arrays.values() for access in accesses]
        reason = f"the tiles for {{arrays}} need {needed:,} bytes of {{words.local_memory}}"
        reason += f", and a {{words.group}} has only {self.limit:,}"
        if any(len(self._cuttable(loops)) < len(loops) for loops in nests):
            reason += "; a loop whose length differs between {words.item}s cannot be split into smaller tiles"
        return PlanError(reason, *(array.name for array in arrays))


def _bytes(box: Box) -> int:
    return box.size * box.views[0].access.array.element.bytes


def _dividing(chunk: int, trips: int) -> int:
    """What is left after the last whole chunk runs unstaged, so keep that under a thirtieth of the loop."""
    return next((size for size in range(chunk, chunk // 2, -1) if trips % size * 30 <= trips), chunk)
