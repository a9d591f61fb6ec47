"""The code that moves tiles between global and local memory."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager

from aristotle.generate.writer import Writer
from aristotle.kernel.bounds import UnboundedError, bounds
from aristotle.kernel.expr import Expr, apply, name, substitute
from aristotle.kernel.kernel import Array, Kernel
from aristotle.plan.box import cell, coordinate_name
from aristotle.plan.plan import Plan
from aristotle.plan.tiles import Tile, write_guard
from aristotle.plan.view import first_name

# Loads that are held back for a later store sit in registers; past this many, copy in batches.
MOST_HELD_WORDS = 32
BATCH = 8


def tile_key(plan: Plan, tile: Tile) -> str:
    number = next(number for number, other in enumerate(plan.tiles) if other is tile)
    return f"{tile.array.name}#tile@{number}"


def passes(kernel: Kernel, tile: Tile) -> int:
    return -(-tile.box.size // kernel.group_items)


def held_tiles(kernel: Kernel, plan: Plan, tiles: Sequence[Tile]) -> list[Tile]:
    """The tiles of one fill whose loads all go out before the first store."""
    held, words = [], 0
    for tile in tiles if plan.recipe.fill in ("unrolled", "pipelined") else ():
        needed = passes(kernel, tile) * -(-tile.array.element.bytes // 4)
        if words + needed <= MOST_HELD_WORDS:
            held.append(tile)
            words += needed
    return held


class Copier:
    def __init__(self, kernel: Kernel, plan: Plan, writer: Writer) -> None:
        self.kernel = kernel
        self.plan = plan
        self.out = writer

    def array_name(self, array: Array) -> str:
        # An array may share its name with a size or a loop.
        return self.out.identifier(f"{array.name}@array")

    def declare_held(self, tiles: Sequence[Tile]) -> None:
        for tile in held_tiles(self.kernel, self.plan, tiles):
            self.out.line(f"{tile.array.element.name} {self._held(tile)}[{passes(self.kernel, tile)}];")

    def load_held(self, tiles: Sequence[Tile], moved: Mapping[str, Expr]) -> None:
        """`moved` can put another chunk in the place of the current one."""
        for tile in held_tiles(self.kernel, self.plan, tiles):
            source = self._source(tile, moved)
            with self._each_cell(tile, "#pragma unroll"):
                self.out.line(f"{self._held(tile)}[{self.out.identifier('#turn')}] = {source};")

    def fill(self, tiles: Sequence[Tile]) -> None:
        """Stores what is held, and copies the other tiles."""
        held = held_tiles(self.kernel, self.plan, tiles)
        for tile in held:
            with self._each_cell(tile, "#pragma unroll"):
                self.out.line(f"{self._cell(tile)} = {self._held(tile)}[{self.out.identifier('#turn')}];")
        for tile in tiles:
            if tile not in held:
                with self._each_cell(tile, f"#pragma unroll {BATCH}"):
                    self.out.line(f"{self._cell(tile)} = {self._source(tile, {})};")

    def write_back(self, tile: Tile) -> None:
        out = self.out
        guard = write_guard(self.kernel, tile.box)
        with self._each_cell(tile, f"#pragma unroll {BATCH}"), out.block_if(guard and out.expression(guard)):
            out.line(
                f"{self.array_name(tile.array)}[{out.expression(tile.box.source)}] = {self._cell(tile)};"
            )

    def _cell(self, tile: Tile) -> str:
        place = cell([name(coordinate_name(axis)) for axis in range(len(tile.box.axes))], tile.layout.pitches)
        return f"{self.out.identifier(tile_key(self.plan, tile))}[{self.out.expression(place)}]"

    def _held(self, tile: Tile) -> str:
        return self.out.identifier(tile_key(self.plan, tile).replace("#tile", "#held"))

    def _source(self, tile: Tile, moved: Mapping[str, Expr]) -> str:
        return (
            f"{self.array_name(tile.array)}[{self.out.expression(substitute(self._safe_index(tile), moved))}]"
        )

    def _safe_index(self, tile: Tile) -> Expr:
        """A box has corners that nothing reads; keep them between the addresses that the naive kernel reads."""
        kernel, index = self.kernel, tile.box.source
        low, high = kernel.index_range(tile.array)
        ranges = kernel.ranges | {
            coordinate_name(n): (0, axis.extent - 1) for n, axis in enumerate(tile.box.axes)
        }
        if tile.cut:
            chunk = self.plan.chunks[tile.cut]
            ranges[first_name(tile.cut)] = (0, (kernel.trips[tile.cut][1] // chunk - 1) * chunk)
        try:
            lowest, highest = bounds(index, ranges)
        except UnboundedError:
            lowest, highest = low - 1, high + 1
        guarded = kernel.active or any(view.access.guard for view in tile.box.views)
        if guarded or lowest < low:
            index = apply("max", index, low)
        return apply("min", index, high) if guarded or highest > high else index

    @contextmanager
    def _each_cell(self, tile: Tile, unroll: str) -> Iterator[None]:
        """A loop over the tile's cells, in the order of their global addresses."""
        out, items, size = self.out, self.kernel.group_items, tile.box.size
        item, number, turn = (out.identifier(key) for key in ("#item", "#cell", "#turn"))
        axes = [
            (out.identifier(coordinate_name(axis)), tile.box.axes[axis].extent) for axis in tile.layout.order
        ]
        with ExitStack() as scopes:
            if self.plan.recipe.fill == "leader":
                scopes.enter_context(out.block_if(f"{item} == 0"))
                for coordinate, extent in reversed(axes):
                    head = f"for (int {coordinate} = 0; {coordinate} < {extent}; {coordinate}++)"
                    scopes.enter_context(out.block(head))
            elif self.plan.recipe.fill == "loop":
                scopes.enter_context(
                    out.block(f"for (uint {number} = {item}; {number} < {size}; {number} += {items})")
                )
                self._coordinates(axes, by_turn=False)
            else:
                out.line(unroll)
                scopes.enter_context(
                    out.block(f"for (int {turn} = 0; {turn} < {passes(self.kernel, tile)}; {turn}++)")
                )
                out.line(f"const uint {number} = {item} + {turn}*{items};")
                self._coordinates(axes, by_turn=True)
                scopes.enter_context(out.block_if(f"{number} < {size}" if size % items else None))
            yield

    def _coordinates(self, axes: list[tuple[str, int]], by_turn: bool) -> None:
        items = self.kernel.group_items
        item, number, turn = (name(self.out.identifier(key)) for key in ("#item", "#cell", "#turn"))
        below = 1
        for level, (coordinate, extent) in enumerate(axes):
            last = level == len(axes) - 1
            # Where turns are whole rows apart, say so: the compiler then makes each a constant offset.
            if by_turn and not last and items % (below * extent) == 0:
                value = apply("/", item, below)
            elif by_turn and level and items % below == 0:
                value = apply("/", item, below) + turn * (items // below)
            else:
                value = apply("/", number, below)
            self.out.line(f"const int {coordinate} = {value if last else apply('%', value, extent)};")
            below *= extent
