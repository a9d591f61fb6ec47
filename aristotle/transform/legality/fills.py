"""Where each tile is copied from, such that its fill touches no element that the original leaves alone."""

from aristotle.frontend.source.analysis import Analysis
from aristotle.ir import build
from aristotle.ir.expr import ONE, ZERO, Expr, apply, const, name
from aristotle.ir.tree import Node, walk
from aristotle.ir.unknowns import has_unknown
from aristotle.transform.legality.cells import is_invertible, touched_cells
from aristotle.transform.legality.limits import Reach, extremes, limit
from aristotle.transform.legality.loops import StagedLoops
from aristotle.transform.plan.box import coordinate_name
from aristotle.transform.plan.tiles import Tile
from aristotle.transform.plan.view import first_name
from aristotle.transform.refusals import refuse
from aristotle.transform.steps.copies import TileSource, tile_key


def is_stored(tile: Tile, analysis: Analysis) -> bool:
    """Another group may then be storing to any element that this one does not use, so a fill must load none."""
    region = analysis.reading.regions[tile.array.name]
    return any(access.region is region and access.mode != "read" for access in analysis.trace.accesses)


class TileFills:
    def __init__(self, loops: StagedLoops) -> None:
        self.loops, self.analysis, self.plan, self.of_tile = loops, loops.analysis, loops.plan, loops.of_tile
        self.prologue, self.sites, self.conditions = loops.prologue, loops.sites, loops.conditions
        self.frame, self.arguments, self.scope = loops.frame, loops.prologue.arguments, loops.scope
        self.limits: dict[str | None, list[Node]] = {}
        self.reaches: dict[Tile, list[Reach]] = {}
        self.assumed: list[str] = []

    def source(self, tile: Tile) -> TileSource:
        sites, conditions = self.of_tile[tile], self.conditions
        region = sites[0].source.region
        shift = self.analysis.reading.simplifications.shifts[region]
        index = conditions.prover.simplified(self.frame.local(tile.box.source + shift))
        element = self.arguments.element_type(region, tile.array.element)
        source = TileSource(self.arguments.array(region, element, not tile.is_written_back), element, index)
        self.prologue.note(tile, self.plan, sites, [index])
        self.reaches[tile], size = [], self.analysis.facts.array_bytes(region)
        if size and not is_stored(tile, self.analysis):
            if not region.bytes:
                self.assumed.append(f"`{region.name}` has {self.analysis.facts.lengths[region.name]} elements")
            source = source._replace(index=self.clamped(tile, index, ZERO, const(size // element.bytes - 1)))
        elif not size and any(has_unknown(site.index) for site in sites):
            why = f"data indexes `{region.name}`, whose length is not known; give it with --arg {region.name}=ELEMENTS"
            refuse(sites[0].source.node, why)
        elif not is_stored(tile, self.analysis) and (ends := self.ends(tile, may_try=not is_invertible(tile))):
            source = source._replace(index=self.clamped(tile, index, *ends))
        elif is_invertible(tile):
            guard, self.reaches[tile] = touched_cells(tile, sites, self.plan.chunks.get(tile.cut or "", 0), conditions)
            folded = set(range(len(tile.box.axes))) - {span.axis for span in tile.copy.spans}
            if any(tile.box.axes[axis].extent > 1 for axis in folded) and not guard.names <= conditions.uniform:
                refuse(sites[0].source.node, f"only part of each row of `{region.name}` is used, and its rows abut")
            source = source._replace(fill_guard=guard, write_guard=guard)
            self.prologue.note(tile, self.plan, sites, [guard])
        else:
            refuse(sites[0].source.node, f"the index of `{region.name}` turns back and forth, so a fill has no limits")
        return source

    def ends(self, tile: Tile, may_try: bool) -> tuple[Expr, Expr] | None:
        sites, conditions = self.of_tile[tile], self.conditions
        lows, highs = (extremes(sites, sign, conditions, may_try) for sign in (-1, 1))
        if lows is None or highs is None:
            return None
        (first, below), (last, above) = limit(lows, -1, conditions), limit(highs, 1, conditions)
        self.reaches[tile] = [*below, *above]
        if any(
            part.type.kind == "int" and not part.type.is_signed for site in sites for part in walk(site.source.node)
        ):
            why = f"{sites[0].source.node.span.where}: this unsigned index can wrap around; use signed ids and sizes"
            conditions.need(apply(">=", first, 0), why, least_share=0)
        return first, last

    def clamped(self, tile: Tile, index: Expr, first: Expr, last: Expr) -> Expr:
        """A box has corners that nothing reads, and a group at the edge reads only part of its box."""
        site, prover = self.of_tile[tile][0], self.conditions.prover
        cells = self.sites.variables(site, prover)
        cells |= {coordinate_name(n): (ZERO, const(axis.extent - 1)) for n, axis in enumerate(tile.box.axes)}
        if tile.cut:
            loop = next(loop for loop in site.loops if loop.name == tile.cut)
            latest = (
                prover.ends(self.loops.span(loop) - self.plan.chunks[tile.cut], cells)[1] if loop.step == ONE else None
            )
            cells[first_name(tile.cut)] = ZERO, latest
        least, most = prover.ends(index, cells)
        for op, role, end, is_idle in (
            ("max", "first", first, least and prover.is_ordered(first, least)),
            ("min", "last", last, most and prover.is_ordered(most, last)),
        ):
            if not is_idle:
                index = apply(op, index, self.named_limit(tile, role, end))
        return index

    def named_limit(self, tile: Tile, role: str, value: Expr) -> Expr:
        self.prologue.note(tile, self.plan, [], [value])
        if not value.operands:
            return value
        key, node = tile_key(self.plan, tile, role), self.scope.value(value)
        # It may overflow where the tests have failed.
        node = build.conditional(self.prologue.flag, node, build.integer(0)) if tile.cut else node
        declared = self.limits.setdefault(tile.cut and "", [])
        if not declared:
            declared.append(build.comment("A fill stays between the first and the last element that its group reads."))
        declared.append(self.scope.declare(key, node))
        return name(key)
