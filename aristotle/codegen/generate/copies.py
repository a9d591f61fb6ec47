"""The code that moves tiles between global and local memory."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from math import prod

from aristotle.codegen.generate.writer import Writer
from aristotle.ir.bounds import UnboundedError, bounds
from aristotle.ir.expr import LOCAL_IDS, ZERO, Expr, all_of, apply, name, substitute
from aristotle.ir.kernel import Array, Kernel
from aristotle.transform.plan.box import cell, coordinate_name
from aristotle.transform.plan.copying import BATCH
from aristotle.transform.plan.plan import Plan
from aristotle.transform.plan.tiles import Tile, write_guard
from aristotle.transform.plan.view import first_name

ITEM, _CELL, _TURN = name("#item"), name("#cell"), name("#turn")


class Copier:
    unsigned = "uint"

    def __init__(self, kernel: Kernel, plan: Plan, writer: Writer) -> None:
        self.kernel = kernel
        self.plan = plan
        self.out = writer

    def array_name(self, array: Array) -> str:
        # An array may share its name with a size or a loop.
        return self.out.identifier(f"{array.name}@array")

    def type_name(self, array: Array) -> str:
        return array.element.name

    def in_array(self, array: Array, index: Expr) -> str:
        return f"{self.array_name(array)}[{self.out.expression(index)}]"

    def declare_item(self) -> None:
        """The work-item's number in its group."""
        sides = self.kernel.group
        strides = (1, sides[0], sides[0] * sides[1])
        ids = [name(id_) * stride for id_, side, stride in zip(LOCAL_IDS, sides, strides, strict=True) if side > 1]
        number = " + ".join(map(self.out.expression, ids[::-1])) or 0
        self.out.line(f"const {self.unsigned} {self.out.expression(ITEM)} = {number};")

    def fill_guard(self, tile: Tile) -> Expr | None:
        """Which cells a fill loads, if not all."""
        return None

    def tile_name(self, tile: Tile) -> str:
        return self.out.identifier(self._key(tile, "tile"))

    def declare_places(self) -> None:
        """Where each work-item stands in each tile's patch."""
        for tile in self.plan.tiles if self.plan.recipe.fill in ("unrolled", "pipelined") else ():
            spans = [span for span in tile.copy.spans if span.patch > 1 and not tile.copy.is_flat]
            keys = [self._key(tile, f"at{span.axis}") for span in spans]
            self._declare_digits(ITEM, self.kernel.group_items, keys, [span.patch for span in spans])

    def declare_held(self, cut: str | None) -> None:
        for tile in self.plan.held(cut):
            self.out.line(f"{self.type_name(tile.array)} {self._held(tile)}[{tile.copy.turns}];")

    def load_held(self, cut: str | None, moved: Mapping[str, Expr]) -> None:
        """`moved` can put another chunk in the place of the current one."""
        for tile in self.plan.held(cut):
            with self._each_cell(tile, "#pragma unroll"):
                self.out.line(f"{self._held(tile)}[{self.out.expression(_TURN)}] = {self._source(tile, moved)};")

    def fill(self, cut: str | None, is_loaded: bool) -> None:
        """Stores what is held, after loading it unless that is done, and copies the other tiles."""
        if not is_loaded:
            self.declare_held(cut)
            self.load_held(cut, {})
        held = self.plan.held(cut)
        for tile in held:
            with self._each_cell(tile, "#pragma unroll"):
                self.out.line(f"{self._cell(tile)} = {self._held(tile)}[{self.out.expression(_TURN)}];")
        for tile in self.plan.filled(cut):
            if tile not in held:
                with self._each_cell(tile, f"#pragma unroll {BATCH}"):
                    self.out.line(f"{self._cell(tile)} = {self._source(tile, {})};")

    def write_back(self, tile: Tile) -> None:
        out = self.out
        guard = write_guard(self.kernel, tile.box)
        with self._each_cell(tile, f"#pragma unroll {BATCH}"), out.block_if(guard):
            out.line(f"{self.in_array(tile.array, tile.box.source)} = {self._cell(tile)};")

    def _key(self, tile: Tile, role: str) -> str:
        return f"{tile.array.name}#{role}@{self.plan.tiles.index(tile)}"

    def _held(self, tile: Tile) -> str:
        return self.out.identifier(self._key(tile, "held"))

    def _cell(self, tile: Tile) -> str:
        place = cell([name(coordinate_name(axis)) for axis in range(len(tile.box.axes))], tile.layout.pitches)
        return f"{self.tile_name(tile)}[{self.out.expression(place)}]"

    def _source(self, tile: Tile, moved: Mapping[str, Expr]) -> str:
        load, guard = self.in_array(tile.array, substitute(self.safe_index(tile), moved)), self.fill_guard(tile)
        return f"{self.out.expression(guard)} ? {load} : {self.zero(tile.array)}" if guard else load

    def zero(self, array: Array) -> str:
        return f"({self.type_name(array)})(0)"

    def safe_index(self, tile: Tile) -> Expr:
        """A box has corners that nothing reads; keep them between the addresses that the naive kernel reads."""
        kernel, index = self.kernel, tile.box.source
        low, high = kernel.index_range(tile.array)
        ranges = kernel.ranges | {coordinate_name(n): (0, axis.extent - 1) for n, axis in enumerate(tile.box.axes)}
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
        """A loop over the tile's cells, which declares their coordinates."""
        out, items, size, spans = self.out, self.kernel.group_items, tile.box.size, tile.copy.spans
        item, number, turn = (out.expression(variable) for variable in (ITEM, _CELL, _TURN))
        keys, extents = [coordinate_name(span.axis) for span in spans], [span.extent for span in spans]
        with ExitStack() as scopes:
            test = None
            if self.plan.recipe.fill == "leader":
                scopes.enter_context(out.block(f"if ({item} == 0)"))
                for key, extent in zip(map(out.identifier, keys[::-1]), extents[::-1], strict=True):
                    scopes.enter_context(out.block(f"for (int {key} = 0; {key} < {extent}; {key}++)"))
            elif self.plan.recipe.fill == "loop":
                scopes.enter_context(
                    out.block(f"for ({self.unsigned} {number} = {item}; {number} < {size}; {number} += {items})")
                )
                self._declare_digits(_CELL, size, keys, extents)
            else:
                covered = items if tile.copy.is_flat else prod(span.patch for span in spans)
                scopes.enter_context(out.block_if(apply("<", ITEM, covered) if covered < items else None))
                out.line(unroll)
                scopes.enter_context(out.block(f"for (int {turn} = 0; {turn} < {tile.copy.turns}; {turn}++)"))
                test = self._flat_turn(tile, keys, extents) if tile.copy.is_flat else self._patch_turn(tile)
            for axis in set(tile.layout.order) - {span.axis for span in spans}:
                self._declare(coordinate_name(axis), ZERO)
            scopes.enter_context(out.block_if(test))
            yield

    def _flat_turn(self, tile: Tile, keys: list[str], extents: list[int]) -> Expr | None:
        """Declares the coordinates, and returns the test that they are inside the tile."""
        items = self.kernel.group_items
        self._declare(_CELL.text, ITEM + _TURN * items, self.unsigned)
        self._declare_digits(_CELL, tile.copy.turns * items, keys, extents)
        return _inside(_TURN, tile.copy.turns, _CELL, tile.box.size) if tile.box.size % items else None

    def _patch_turn(self, tile: Tile) -> Expr | None:
        """Declares the coordinates, and returns the test that they are inside the tile."""
        tests = []
        below = 1
        for span in tile.copy.spans:
            step = apply("/", _TURN, below) if span.turns > 1 else ZERO
            below *= span.turns
            step = apply("%", step, span.turns) if below < tile.copy.turns else step
            place = name(self._key(tile, f"at{span.axis}")) if span.patch > 1 else ZERO
            self._declare(coordinate_name(span.axis), place + step * span.patch)
            if span.extent % span.patch:
                tests.append(_inside(step, span.turns, name(coordinate_name(span.axis)), span.extent))
        return all_of(tests)

    def _declare(self, key: str, value: Expr, scalar: str = "int") -> None:
        self.out.line(f"const {scalar} {self.out.identifier(key)} = {self.out.expression(value)};")

    def _declare_digits(self, number: Expr, limit: int, keys: Sequence[str], bases: Sequence[int]) -> None:
        """The mixed-radix digits of an unsigned number below `limit`, lowest first."""
        below = 1
        for key, base in zip(keys, bases, strict=True):
            digit = _quotient(number, below, limit)
            below *= base
            if key != keys[-1]:
                is_mask = base & (base - 1) == 0
                digit = apply("%", digit, base) if is_mask else digit - _quotient(number, below, limit) * base
            self._declare(key, digit)


def _inside(turn: Expr, turns: int, coordinate: Expr, extent: int) -> Expr:
    # Only the last turn can overhang. The compiler does not see that unless told.
    return apply("||", apply("<", turn, turns - 1), apply("<", coordinate, extent))


def _quotient(number: Expr, divisor: int, limit: int) -> Expr:
    """A multiplication and a shift: NVIDIA's compiler spends eight instructions on a division of small numbers."""
    shift = (limit * divisor).bit_length()
    factor = -(-(1 << shift) // divisor)
    if divisor & (divisor - 1) == 0 or factor * limit >= 2**31:
        return apply("/", number, divisor)
    return apply(">>", number * factor, shift)
