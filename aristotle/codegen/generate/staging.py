"""Ties a plan to a lowered microbenchmark. Its launch and buffers are known, so its tiles always serve."""

from functools import partial

from aristotle.codegen.generate.lowering import Lowering
from aristotle.codegen.generate.sums import element_type
from aristotle.ir import build
from aristotle.ir.arithmetic import unrolls
from aristotle.ir.bounds import UnboundedError, bounds
from aristotle.ir.expr import GLOBAL_IDS, LOCAL_IDS, Expr, apply, const, name, substitute, total
from aristotle.ir.kernel import Block, Kernel, Loop
from aristotle.ir.linear import simplify
from aristotle.ir.tree import Node
from aristotle.transform.plan.box import cell, coordinate_name
from aristotle.transform.plan.plan import Plan
from aristotle.transform.plan.tiles import Tile, write_guard
from aristotle.transform.plan.view import first_name, step_name
from aristotle.transform.steps.copies import Copies, TileSource
from aristotle.transform.steps.predication import Predication
from aristotle.transform.steps.staging import Cut, Redirect, Staging, stage

_WIDE_IDS = {id_: name(f"{id_}#wide") for id_ in LOCAL_IDS}


def staged_body(body: Node, lowering: Lowering) -> Node:
    kernel, plan, scope = lowering.kernel, lowering.plan, lowering.scope
    scope.values |= {wide.text: build.launch("local_id", axis) for axis, wide in enumerate(_WIDE_IDS.values())}
    sources = {tile: _source(lowering, tile) for tile in plan.tiles}
    # The stored timings of this GENERATOR_VERSION are of such loops.
    copies = Copies(plan, kernel.group_items, sources, scope, always_loops=True)
    top = [*(build.declare(copies.tile(tile)) for tile in plan.tiles), *copies.places(_item(kernel))]
    views = {view.access: (tile, n) for tile in plan.tiles for n, view in enumerate(tile.box.views)}
    redirects = {
        id(node): Redirect(views[access][0].cut, partial(_in_tile, copies, *views[access]))
        for access, node in lowering.accesses
        if access in views
    }
    cuts = {id(node): _cut(lowering, block) for block, node in lowering.loops if block.loops[-1].name in plan.chunks}
    fill, body = stage(body, Staging(kernel, plan, copies, redirects, cuts), Predication(scope))
    return build.block([*top, *fill, build.BLANK_LINE, *body.children])


def _item(kernel: Kernel) -> Expr:
    """The work-item's number in its group."""
    sides = kernel.group
    strides = (1, sides[0], sides[0] * sides[1])
    ids = [name(id_) * stride for id_, side, stride in zip(LOCAL_IDS, sides, strides, strict=True) if side > 1]
    return total(reversed(ids))


def _source(lowering: Lowering, tile: Tile) -> TileSource:
    kernel, array, element = lowering.kernel, lowering.arrays[tile.array], element_type(tile.array.element.name)
    index = _safe_index(kernel, lowering.plan, tile) if tile.is_filled else tile.box.source
    if not tile.is_written_back:
        return TileSource(build.use(array), element, index)
    return TileSource(build.use(array), element, index, None, write_guard(kernel, tile.box), tile.box.source)


def _safe_index(kernel: Kernel, plan: Plan, tile: Tile) -> Expr:
    """A box has corners that nothing reads; keep them between the addresses that the naive kernel reads."""
    index, (low, high) = tile.box.source, kernel.index_range(tile.array)
    ranges = kernel.ranges | {coordinate_name(n): (0, axis.extent - 1) for n, axis in enumerate(tile.box.axes)}
    if tile.cut:
        chunk = plan.chunks[tile.cut]
        ranges[first_name(tile.cut)] = (0, (kernel.trips[tile.cut][1] // chunk - 1) * chunk)
    try:
        lowest, highest = bounds(index, ranges)
    except UnboundedError:
        lowest, highest = low - 1, high + 1
    guarded = kernel.active or any(view.access.guard for view in tile.box.views)
    if guarded or lowest < low:
        index = apply("max", index, low)
    return apply("min", index, high) if guarded or highest > high else index


def _in_tile(copies: Copies, tile: Tile, number: int, _: Node) -> Node:
    view = tile.box.views[number]
    index = cell([axis.coordinate(number) for axis in tile.box.axes], tile.layout.pitches)
    # Unsigned ids are safe in sums and products only.
    if copies.plan.recipe.reads == "wide" and not any(part.value.operands for part in view.parts):
        index = substitute(index, _WIDE_IDS)
    steps = {
        step_name(loop.name): apply("/", name(loop.name) - loop.start, loop.step)
        for loop in view.access.loops
        if loop.name != tile.cut
    }
    return build.element(build.use(copies.tile(tile)), copies.scope.value(substitute(index, steps)))


def _cut(lowering: Lowering, block: Block) -> Cut:
    kernel, loop = lowering.kernel, block.loops[-1]
    chunk, trips = lowering.plan.chunks[loop.name], _trips(kernel, loop)
    is_unrolled = not any(map(lowering.has_cut, block.inner)) and unrolls(kernel, lowering.arithmetic, block, chunk)
    has_remainder = not trips.is_const or trips.value % chunk != 0
    return Cut(loop, trips * loop.step, "unroll" if is_unrolled else None, True, has_remainder, trips=trips)


def _trips(kernel: Kernel, loop: Loop) -> Expr:
    length = simplify(loop.stop - loop.start)
    fewest, most = kernel.trips[loop.name]
    per_item = not length.names.isdisjoint(GLOBAL_IDS + LOCAL_IDS)
    if fewest == most and (per_item or kernel.runtime_args.isdisjoint(length.names | loop.step.names)):
        return const(most)
    return apply("/", apply("max", length, 0) + (loop.step - 1), loop.step)
