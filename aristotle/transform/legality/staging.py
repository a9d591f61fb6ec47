"""Staging a user's kernel by the plan that was predicted for it."""

from collections.abc import Mapping
from functools import reduce
from math import prod
from typing import NamedTuple

from aristotle.frontend.source.analysis import Analysis
from aristotle.ir import build
from aristotle.ir.description import shape_text
from aristotle.ir.expr import LOCAL_IDS, Expr, name, substitute
from aristotle.ir.trace import Barrier, Region
from aristotle.ir.tree import KernelEntry, Node
from aristotle.transform.legality import whitelist
from aristotle.transform.legality.arguments import Arguments
from aristotle.transform.legality.conditions import Conditions
from aristotle.transform.legality.fills import TileFills, is_stored
from aristotle.transform.legality.fitting import Fitting
from aristotle.transform.legality.interior import require_interior, settled_branches
from aristotle.transform.legality.launch import GroupFrame
from aristotle.transform.legality.limits import Reach
from aristotle.transform.legality.loops import StagedLoops
from aristotle.transform.legality.overlap import Overlaps, Separation, is_store, may_overlap
from aristotle.transform.legality.prologue import Prologue
from aristotle.transform.legality.redirects import Redirects
from aristotle.transform.legality.sites import Site, Sites
from aristotle.transform.plan.box import coordinate_name
from aristotle.transform.plan.copying import share_out
from aristotle.transform.plan.plan import Plan
from aristotle.transform.plan.tiles import Tile
from aristotle.transform.plan.view import first_name
from aristotle.transform.proofs.certificates import StagingCertificate, TileHints, Witness
from aristotle.transform.refusals import RefusalError, refuse
from aristotle.transform.steps.copies import Copies
from aristotle.transform.steps.effects import synchronisation_finder
from aristotle.transform.steps.predication import Predication
from aristotle.transform.steps.staging import Redirect, Staging, stage


class StagedKernel(NamedTuple):
    entry: KernelEntry
    plan: Plan  # without what the source stages itself
    certificate: StagingCertificate
    assumed: tuple[str, ...]
    reordered: frozenset[Region]  # the staged arrays, and those that must not overlap them


def stage_kernel(analysis: Analysis, plan: Plan, local_limit_bytes: int) -> StagedKernel:
    """`plan` is for `analysis.reading.kernel`. Raises RefusalError with the reason."""
    whitelist.check_kernel(analysis)
    whitelist.check_group(analysis)
    words, kept = analysis.words, analysis.already_staged
    tiles = tuple(_for_any_pitch(tile, analysis) for tile in plan.tiles if tile.array.name not in kept)
    if not tiles:
        raise RefusalError(f"the kernel already keeps that in {words.local_memory}")
    chunks = {tile.cut: plan.chunks[tile.cut] for tile in tiles if tile.cut}
    plan = Plan(tuple(array for array in plan.stage if array not in kept), plan.recipe, chunks, tiles)
    if plan.local_bytes + sum(analysis.local_bytes.values()) > local_limit_bytes:
        raise RefusalError(f"its tiles do not fit beside the kernel's own {words.local_memory}")
    assert analysis.reading.kernel
    frame = GroupFrame(analysis, analysis.reading.kernel, has_barrier_loop=bool(plan.chunks))
    return SourceStaging(analysis, plan, frame, "#staged").staged()


def _for_any_pitch(tile: Tile, analysis: Analysis) -> Tile:
    """Rows that happen to abut at the planned sizes cannot be copied as one, nor can those with guards."""
    kernel = analysis.reading.kernel
    assert kernel
    is_steady = all(direction.is_linear for direction in tile.box.origins) and not is_stored(tile, analysis)
    if is_steady and all(stride.names.isdisjoint(kernel.runtime_args) for stride in tile.box.strides):
        return tile
    extents = tuple(axis.extent for axis in tile.box.axes)
    return tile._replace(copy=share_out(tile.layout.order, extents, (False,) * len(extents), kernel.group_items))


class SourceStaging:
    def __init__(self, analysis: Analysis, plan: Plan, frame: GroupFrame, flag: str) -> None:
        self.analysis, self.plan, self.kernel, self.frame = analysis, plan, frame.kernel, frame
        self.sites = Sites(analysis, self.frame)
        self.conditions = Conditions(self.frame, self.sites.signed)
        self.overlaps = Overlaps(analysis.trace, self.sites, self.conditions)
        self.arguments = Arguments(analysis)
        self.scope = self.arguments.scope
        self.prologue = Prologue(analysis, self.arguments, self.sites, self.conditions, flag)
        self.of_tile = {tile: self.sites.of_tile(tile) for tile in plan.tiles}
        self.loops = StagedLoops(analysis, plan, self.prologue, self.of_tile)
        self.fills = TileFills(self.loops)

    def prepared(self, flag: Node | None, settled: Mapping[int, int]) -> tuple[Staging, list[Separation]]:
        """Adds what the tiles need to the conditions."""
        plan, scope = self.plan, self.scope
        fitting, overlaps = Fitting(self.sites, self.conditions), self.overlaps
        for tile, sites in self.of_tile.items():
            self.check(tile, sites)
            fitting.require(tile, sites)
            overlaps.add(tile, sites, self.loops.by_name[tile.cut] if tile.cut else None)
        for loop in dict.fromkeys(loop for site in self.all_sites() for loop in site.source.context.loops):
            self.loops.name_counter(loop)
        copies = Copies(plan, prod(self.frame.sides), {tile: self.fills.source(tile) for tile in plan.tiles}, scope)
        regions = [sites[0].source.region for sites in self.of_tile.values()]
        staging = Staging(
            self.kernel,
            plan,
            copies,
            self.redirects(copies),
            {
                id(self.loops.by_name[key].node): self.loops.cut(self.loops.by_name[key], overlaps)
                for key in plan.chunks
            },
            self.loops.counters,
            self.loops.pragmas(),
            flag,
            self.fills.limits.pop(None, ()),
            any(
                may_overlap(region, event.region) and (is_store(event) or tile.is_written_back)
                for tile, region in zip(plan.tiles, regions, strict=True)
                for event in overlaps.around(region, [site.source for site in self.of_tile[tile]])
            ),
            settled,
        )
        separations = overlaps.separations()
        for site in overlaps.bounded:
            fitting.require_exact(site)
        return staging, separations

    def staged(self) -> StagedKernel:
        analysis, plan, scope, function = self.analysis, self.plan, self.scope, self.analysis.entry.function
        bounded = [site for site in self.all_sites() if not analysis.facts.array_bytes(site.source.region)]
        is_interior = not plan.chunks and require_interior(bounded, self.sites, self.conditions)
        settled = settled_branches(function.body, bounded) if is_interior else {}
        staging, separations = self.prepared(self.prologue.flag, settled)
        copies, regions = staging.copies, [sites[0].source.region for sites in self.of_tile.values()]
        # Without it, PoCL can let work-items with no work run what follows a loop that has barriers.
        pocl_barrier = [build.barrier(staging.may_alias)] if analysis.unit.language == "opencl" else []
        predication = Predication(scope, pocl_barrier, synchronisation_finder(analysis.unit))
        fill, body = stage(function.body, staging, predication)
        certificate = self.certificate(copies, predication)
        arrays = ", ".join(dict.fromkeys(region.name for region in regions))
        words, shape = analysis.words, shape_text(analysis.facts.group)
        top = [
            build.comment(f"Staged in {words.local_memory}, for {words.group}s of {shape}: {arrays}."),
            *(build.comment(f"{fact}.") for fact in self.fills.assumed),
            *(build.declare(copies.tile(tile)) for tile in plan.tiles),
        ]
        places = copies.places(self.frame.item)
        top += self.prologue.statements(separations, self.all_sites())
        top += [*(node for nodes in self.fills.limits.values() for node in nodes), *places, *fill, build.BLANK_LINE]
        body = build.revised(body, [*top, *body.children])
        hint = analysis.entry.hinted_group or (None if analysis.entry.required_group else analysis.facts.group)
        entry = analysis.entry._replace(function=function._replace(body=body), hinted_group=hint)
        reordered = frozenset(regions).union(*(separation[:2] for separation in separations))
        return StagedKernel(entry, plan, certificate, tuple(self.fills.assumed), reordered)

    def all_sites(self) -> list[Site]:
        return [site for sites in self.of_tile.values() for site in sites]

    def check(self, tile: Tile, sites: list[Site]) -> None:
        accesses = [site.source for site in sites]
        region = accesses[0].region
        whitelist.check_accesses(self.analysis, accesses)
        whitelist.check_ordering(self.analysis, accesses)
        if tile.is_written_back and any(isinstance(event, Barrier) for event in self.analysis.trace.events):
            refuse(accesses[0].node, f"the kernel has barriers, which may order its stores to `{region.name}`")
        for site in sites:
            moving = {key for key, _ in tile.box.views[site.view].frame.steps}
            for loop in site.source.context.loops:
                if (loop.name in moving or loop.name in site.index.names) and not self.sites.loop(loop):
                    refuse(loop.node, "this loop has no trip count that is known at the top of the kernel")
            if loaded := sorted((site.index.names & self.frame.sizes) - self.sites.passed):
                label = self.analysis.trace.sizes[loaded[0]].label
                refuse(site.source.node, f"the index of `{region.name}` depends on `{label}`, which is not an argument")

    def redirects(self, copies: Copies) -> dict[int, Redirect]:
        found, redirects = {}, Redirects(self.arguments, self.frame)
        for tile, sites in self.of_tile.items():
            by_node: dict[int, list[Site]] = {}
            for site in sites:
                by_node.setdefault(id(site.source.node), []).append(site)
            for key, parts in by_node.items():
                access, views = parts[0].source, list(dict.fromkeys(site.view for site in parts))
                if key in found:
                    refuse(access.node, f"the parts of this access to `{access.region.name}` fall in different tiles")
                local = self.arguments.as_written(access.region, build.use(copies.tile(tile)))
                found[key] = Redirect(tile.cut, redirects.redirect(access, tile, views, local))
                self.prologue.note(tile, self.plan, parts[:1], redirects.cells[-1:])
        return found

    def certificate(self, copies: Copies, predication: Predication) -> StagingCertificate:
        scope = self.scope

        def spelled(expr: Expr) -> Expr:
            return substitute(expr, {symbol: name(self.prologue.spelling(symbol)) for symbol in expr.names})

        def witness(reach: Reach) -> Witness:
            ids = self.frame.real_local_ids({id_: reach.values[id_] for id_ in LOCAL_IDS if id_ in reach.values})
            loops = (loop for loop in reach.site.source.context.loops if loop.name in reach.values)
            counts = {id(loop.node): spelled(scope.expanded(reach.values[loop.name])) for loop in loops}
            return Witness(reach.access, tuple(spelled(scope.expanded(id_)) for id_ in ids), counts)

        tiles = (
            TileHints(
                copies.tile(tile).name,
                tuple(map(witness, self.fills.reaches[tile])),
                self.analysis.facts.array_bytes(self.of_tile[tile][0].source.region),
            )
            for tile in self.plan.tiles
        )
        axes = reduce(max, (len(tile.box.axes) for tile in self.plan.tiles), 1)
        return StagingCertificate(
            scope.variable(self.prologue.flag_key).name,
            frozenset(predication.flags),
            tuple(scope.variable(coordinate_name(axis)).name for axis in range(axes)),
            frozenset(scope.variable(first_name(cut)).name for cut in self.plan.chunks),
            tuple(tiles),
        )
