"""The statements that move tiles between global and local memory."""

from collections.abc import Mapping, Sequence
from math import prod
from typing import NamedTuple

from aristotle.ir import build
from aristotle.ir.expr import ZERO, Expr, all_of, apply, name, substitute
from aristotle.ir.tree import INT, Node, Type, Variable
from aristotle.transform.plan.box import cell, coordinate_name
from aristotle.transform.plan.copying import BATCH
from aristotle.transform.plan.plan import Plan
from aristotle.transform.plan.tiles import Tile
from aristotle.transform.steps.scope import CONSTANT_INT, Scope

ITEM, _CELL, _TURN = name("#item"), name("#cell"), name("#turn")
_CONSTANT_UINT = build.constant(build.UINT)


class TileSource(NamedTuple):
    """Where a tile's cells lie in global memory. The expressions are in a cell's coordinates."""

    array: Node
    element: Type
    index: Expr  # type: ignore[assignment]  # hides tuple.index
    fill_guard: Expr | None = None
    write_guard: Expr | None = None
    write_index: Expr | None = None  # if it is not `index`


def tile_key(plan: Plan, tile: Tile, role: str) -> str:
    return f"{tile.array.name}#{role}@{plan.tiles.index(tile)}"


class Copies:
    def __init__(
        self, plan: Plan, group_items: int, sources: Mapping[Tile, TileSource], scope: Scope, always_loops: bool = False
    ) -> None:
        """With `always_loops`, a copy of one turn is a loop like any other. Compilers can treat that differently."""
        self.plan, self.items, self.sources, self.scope = plan, group_items, sources, scope
        self.always_loops = always_loops

    def tile(self, tile: Tile) -> Variable:
        type_ = build.array_of(self.sources[tile].element, tile.layout.cells)
        return self.scope.variable(tile_key(self.plan, tile, "tile"), type_, "local")

    def held(self, tile: Tile) -> Variable:
        type_ = build.array_of(self.sources[tile].element, tile.copy.turns)
        return self.scope.variable(tile_key(self.plan, tile, "held"), type_)

    def places(self, item: Expr) -> list[Node]:
        """The work-item's number in its group, and where it stands in each tile's patch."""
        declared = [self.scope.declare(ITEM.text, item, _CONSTANT_UINT)]
        for tile in self.plan.tiles if self.plan.recipe.fill in ("unrolled", "pipelined") else ():
            spans = [span for span in tile.copy.spans if span.patch > 1 and not tile.copy.is_flat]
            keys = [tile_key(self.plan, tile, f"at{span.axis}") for span in spans]
            declared += self._digits(ITEM, self.items, keys, [span.patch for span in spans])
        return declared

    def declare_held(self, cut: str | None) -> list[Node]:
        return [build.declare(self.held(tile)) for tile in self.plan.held(cut)]

    def load_held(self, cut: str | None, moved: Mapping[str, Expr]) -> list[Node]:
        """`moved` can put another chunk in the place of the current one."""
        return [
            self._each_cell(tile, "unroll", build.assign(self._in_held(tile), self._loaded(tile, moved)))
            for tile in self.plan.held(cut)
        ]

    def fill(self, cut: str | None, is_loaded: bool = False) -> list[Node]:
        """Stores what is held, after loading it unless that is done, and copies the other tiles."""
        held = [tile for tile in self.plan.held(cut) if is_loaded or not self._is_one_load(cut)]
        statements = [] if is_loaded or not held else [*self.declare_held(cut), *self.load_held(cut, {})]
        for tile in sorted(self.plan.filled(cut), key=lambda tile: tile not in held):
            value, unroll = (self._in_held(tile), "") if tile in held else (self._loaded(tile, {}), f" {BATCH}")
            statements.append(self._each_cell(tile, f"unroll{unroll}", build.assign(self._in_tile(tile), value)))
        return statements

    def write_back(self, tile: Tile) -> Node:
        source = self.sources[tile]
        target = build.element(source.array, self.scope.value(source.write_index or source.index))
        store = build.assign(target, self._in_tile(tile))
        return self._each_cell(tile, f"unroll {BATCH}", build.when(self.scope.test(source.write_guard), [store]))

    def _is_one_load(self, cut: str | None) -> bool:
        return not self.always_loops and sum(tile.copy.turns for tile in self.plan.filled(cut)) == 1

    def _turn(self, tile: Tile) -> Expr:
        return _TURN if tile.copy.turns > 1 or self.always_loops else ZERO

    def _in_held(self, tile: Tile) -> Node:
        return build.element(build.use(self.held(tile)), self.scope.value(self._turn(tile)))

    def _in_tile(self, tile: Tile) -> Node:
        place = cell([name(coordinate_name(axis)) for axis in range(len(tile.box.axes))], tile.layout.pitches)
        return build.element(build.use(self.tile(tile)), self.scope.value(place))

    def _loaded(self, tile: Tile, moved: Mapping[str, Expr]) -> Node:
        source = self.sources[tile]
        load = build.element(source.array, self.scope.value(substitute(source.index, moved)))
        guard = self.scope.test(source.fill_guard and substitute(source.fill_guard, moved))
        return build.conditional(guard, load, build.zero(source.element)) if guard else load

    def _each_cell(self, tile: Tile, unroll: str, statement: Node) -> Node:
        """Runs it once for each of the tile's cells, with their coordinates declared."""
        scope, size, spans = self.scope, tile.box.size, tile.copy.spans
        keys, extents = [coordinate_name(span.axis) for span in spans], [span.extent for span in spans]
        # A tile of one cell has a coordinate too, by which the proof knows a copy.
        folded = [axis for axis in tile.layout.order or (0,) if coordinate_name(axis) not in keys]
        body = [scope.declare(coordinate_name(axis), ZERO) for axis in folded]
        if self.plan.recipe.fill == "leader":
            counters = [f"#i{number}" for number in range(len(keys))]
            body = [*(scope.declare(key, name(counter)) for key, counter in zip(keys, counters, strict=True)), *body]
            body.append(statement)
            for counter, extent in zip(counters, extents, strict=True):
                body = [build.counting(scope.variable(counter, INT), build.integer(0), build.integer(extent), body)]
            return build.branch(scope.value(apply("==", ITEM, 0)), body)
        if self.plan.recipe.fill == "loop":
            body = [*self._digits(_CELL, size, keys, extents), *body, statement]
            number = scope.variable(_CELL.text, build.UINT)
            return build.counting(number, scope.value(ITEM), build.integer(size), body, build.integer(self.items))
        turn = self._turn(tile)
        declared, test = self._flat_turn(tile, turn, keys, extents) if tile.copy.is_flat else self._patch_turn(tile)
        body = [*declared, *body, build.when(scope.test(test), [statement])]
        covered = self.items if tile.copy.is_flat else prod(span.patch for span in spans)
        is_covered = scope.test(apply("<", ITEM, covered) if covered < self.items else None)
        if turn == ZERO:
            return build.branch(is_covered, body) if is_covered else build.block(body)
        turns = build.counting(scope.variable(_TURN.text, INT), build.integer(0), build.integer(tile.copy.turns), body)
        return build.when(is_covered, [build.pragma(unroll), turns])

    def _flat_turn(self, tile: Tile, turn: Expr, keys: list[str], extents: list[int]) -> tuple[list[Node], Expr | None]:
        """The coordinates' declarations, and the test that they are inside the tile."""
        declared = [self.scope.declare(_CELL.text, ITEM + turn * self.items, _CONSTANT_UINT)]
        declared += self._digits(_CELL, tile.copy.turns * self.items, keys, extents)
        return declared, _inside(turn, tile.copy.turns, _CELL, tile.box.size) if tile.box.size % self.items else None

    def _patch_turn(self, tile: Tile) -> tuple[list[Node], Expr | None]:
        declared, tests, below = [], [], 1
        for span in tile.copy.spans:
            step = apply("/", _TURN, below) if span.turns > 1 else ZERO
            below *= span.turns
            step = apply("%", step, span.turns) if below < tile.copy.turns else step
            place = name(tile_key(self.plan, tile, f"at{span.axis}")) if span.patch > 1 else ZERO
            declared.append(self.scope.declare(coordinate_name(span.axis), place + step * span.patch))
            if span.extent % span.patch:
                tests.append(_inside(step, span.turns, name(coordinate_name(span.axis)), span.extent))
        return declared, all_of(tests)

    def _digits(self, number: Expr, limit: int, keys: Sequence[str], bases: Sequence[int]) -> list[Node]:
        """The mixed-radix digits of an unsigned number below `limit`, lowest first."""
        declared, below = [], 1
        for key, base in zip(keys, bases, strict=True):
            digit = _quotient(number, below, limit)
            below *= base
            if key != keys[-1]:
                is_mask = base & (base - 1) == 0
                digit = apply("%", digit, base) if is_mask else digit - _quotient(number, below, limit) * base
            declared.append(self.scope.declare(key, digit, CONSTANT_INT))
        return declared


def _inside(turn: Expr, turns: int, coordinate: Expr, extent: int) -> Expr:
    inside = apply("<", coordinate, extent)
    # Only the last turn can overhang. The compiler does not see that unless told.
    return apply("||", apply("<", turn, turns - 1), inside) if turns > 1 else inside


def _quotient(number: Expr, divisor: int, limit: int) -> Expr:
    """A multiplication and a shift: NVIDIA's compiler spends eight instructions on a division of small numbers."""
    shift = (limit * divisor).bit_length()
    factor = -(-(1 << shift) // divisor)
    if divisor & (divisor - 1) == 0 or factor * limit >= 2**31:
        return apply("/", number, divisor)
    return apply(">>", number * factor, shift)
