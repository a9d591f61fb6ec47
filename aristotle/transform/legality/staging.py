"""Staging a user's kernel by the plan that was predicted for it."""

from collections.abc import Mapping, Sequence
from functools import reduce
from math import prod
from typing import NamedTuple

from aristotle.frontend.source.analysis import Analysis
from aristotle.frontend.source.definitions import definitions_of
from aristotle.ir import build
from aristotle.ir.description import shape_text
from aristotle.ir.expr import LOCAL_IDS, ONE, ZERO, Expr, apply, const, name, substitute
from aristotle.ir.kernel import Loop
from aristotle.ir.linear import simplify
from aristotle.ir.trace import Barrier, Region, SourceLoop
from aristotle.ir.tree import INT, KernelEntry, Node, Variable, walk
from aristotle.ir.unknowns import has_unknown
from aristotle.transform.legality import whitelist
from aristotle.transform.legality.arguments import Arguments
from aristotle.transform.legality.cells import is_invertible, touched_cells
from aristotle.transform.legality.conditions import Conditions
from aristotle.transform.legality.fitting import Fitting
from aristotle.transform.legality.forms import factored
from aristotle.transform.legality.interior import require_interior, settled_branches
from aristotle.transform.legality.intervals import Ends
from aristotle.transform.legality.launch import GroupFrame
from aristotle.transform.legality.limits import Reach, extremes, limit
from aristotle.transform.legality.overlap import Overlaps, Separation, is_store, may_overlap
from aristotle.transform.legality.prologue import Prologue
from aristotle.transform.legality.redirects import Redirects
from aristotle.transform.legality.sites import Site, Sites
from aristotle.transform.plan.box import coordinate_name
from aristotle.transform.plan.copying import share_out
from aristotle.transform.plan.plan import Plan
from aristotle.transform.plan.tiles import Tile
from aristotle.transform.plan.view import first_name, step_name
from aristotle.transform.proofs.certificates import StagingCertificate, TileHints, Witness
from aristotle.transform.refusals import RefusalError, refuse
from aristotle.transform.steps.copies import Copies, TileSource, tile_key
from aristotle.transform.steps.effects import assigned_in, is_harmless, synchronisation_finder
from aristotle.transform.steps.predication import Predication
from aristotle.transform.steps.staging import Cut, Redirect, Staging, stage

_MOST_UNROLLED_TURNS = 32
_MOST_UNROLLED_OPERATIONS = 1024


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


def _is_stored(tile: Tile, analysis: Analysis) -> bool:
    """Another group may then be storing to any element that this one does not use, so a fill must load none."""
    region = analysis.reading.regions[tile.array.name]
    return any(access.region is region and access.mode != "read" for access in analysis.trace.accesses)


def _for_any_pitch(tile: Tile, analysis: Analysis) -> Tile:
    """Rows that happen to abut at the planned sizes cannot be copied as one, nor can those with guards."""
    kernel = analysis.reading.kernel
    assert kernel
    is_steady = all(direction.is_linear for direction in tile.box.origins) and not _is_stored(tile, analysis)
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
        self.loops = {loop.name: loop for loop in analysis.trace.loops}
        self.of_tile = {tile: self.sites.of_tile(tile) for tile in plan.tiles}
        self.counters: dict[int, Variable] = {}
        self.limits: dict[str | None, list[Node]] = {}
        self.reaches: dict[Tile, list[Reach]] = {}
        self.assumed: list[str] = []

    def prepared(self, flag: Node | None, settled: Mapping[int, int]) -> tuple[Staging, list[Separation]]:
        """Adds what the tiles need to the conditions."""
        plan, scope = self.plan, self.scope
        fitting, overlaps = Fitting(self.sites, self.conditions), self.overlaps
        for tile, sites in self.of_tile.items():
            self.check(tile, sites)
            fitting.require(tile, sites)
            overlaps.add(tile, sites, self.loops[tile.cut] if tile.cut else None)
        for loop in dict.fromkeys(loop for site in self.all_sites() for loop in site.source.context.loops):
            self.name_loop(loop)
        copies = Copies(plan, prod(self.frame.sides), {tile: self.source(tile) for tile in plan.tiles}, scope)
        regions = [sites[0].source.region for sites in self.of_tile.values()]
        staging = Staging(
            self.kernel,
            plan,
            copies,
            self.redirects(copies),
            {id(self.loops[key].node): self.cut(self.loops[key], overlaps) for key in plan.chunks},
            self.counters,
            self.pragmas(),
            flag,
            self.limits.pop(None, ()),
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
        after_loop = [build.barrier(staging.may_alias)] if analysis.unit.language == "opencl" else []
        predication = Predication(scope, after_loop, synchronisation_finder(analysis.unit))
        fill, body = stage(function.body, staging, predication)
        certificate = self.certificate(copies, predication)
        arrays = ", ".join(dict.fromkeys(region.name for region in regions))
        words, shape = analysis.words, shape_text(analysis.facts.group)
        top = [
            build.comment(f"Staged in {words.local_memory}, for {words.group}s of {shape}: {arrays}."),
            *(build.comment(f"{fact}.") for fact in self.assumed),
            *(build.declare(copies.tile(tile)) for tile in plan.tiles),
        ]
        places = copies.places(self.frame.item)
        top += self.prologue.statements(separations, self.all_sites())
        top += [*(node for nodes in self.limits.values() for node in nodes), *places, *fill, build.BLANK_LINE]
        body = build.revised(body, [*top, *body.children])
        hint = analysis.entry.hinted_group or (None if analysis.entry.required_group else analysis.facts.group)
        entry = analysis.entry._replace(function=function._replace(body=body), hinted_group=hint)
        reordered = frozenset(regions).union(*(separation[:2] for separation in separations))
        return StagedKernel(entry, plan, certificate, tuple(self.assumed), reordered)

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

    def name_loop(self, source: SourceLoop) -> None:
        """Settles how added code tells where a loop has got to."""
        loop, scope = self.sites.loop(source), self.scope
        if loop is None:
            return
        step = step_name(loop.name)
        is_cut = loop.name in self.plan.chunks
        # A fill further in also runs after this loop's last whole chunk, where no steps are counted.
        is_around_fill = any(tile.cut != loop.name and loop.name in tile.box.source.names for tile in self.plan.tiles)
        if is_cut and not is_around_fill:
            scope.definitions[loop.name] = loop.start + (name(first_name(loop.name)) + name(step)) * loop.step
        elif variable := self.own_counter(source):
            is_int = variable.type[:4] == INT[:4] and "<" not in self.analysis.name
            scope.values[loop.name] = build.use(variable) if is_int else build.cast(build.use(variable), INT)
            if not is_cut:
                since = factored(name(loop.name) - loop.start, self.frame.sizes)
                scope.definitions[step] = apply("/", since, loop.step)
        elif is_cut:
            refuse(source.node, "this loop and one inside it would both be cut into chunks, and it has no counter")
        else:
            self.counters[id(source.node)] = scope.variable(step, INT)
            scope.definitions[loop.name] = loop.start + name(step) * loop.step

    def own_counter(self, source: SourceLoop) -> Variable | None:
        """The user's variable, if it holds the description's all through the loop's body."""
        _, _, step, body = source.node.children
        variable = next(
            (part.variable for part in walk(step) if part.variable and part.variable.key == source.leader), None
        )
        if variable is None or variable.type.kind != "int" or source in self.sites.bind.renamed:
            return None
        declared = {part.variable.name for part in walk(body) if part.kind == "declare" and part.variable}
        return None if variable.key in assigned_in(body) or variable.name in declared else variable

    def source(self, tile: Tile) -> TileSource:
        sites, conditions = self.of_tile[tile], self.conditions
        region = sites[0].source.region
        shift = self.analysis.reading.simplifications.shifts[region]
        index = conditions.prover.simplified(self.frame.local(tile.box.source + shift))
        element = self.arguments.element_type(region, tile.array.element)
        source = TileSource(self.arguments.array(region, element, not tile.is_written_back), element, index)
        self.prologue.note(tile, self.plan, sites, [index])
        self.reaches[tile], size = [], self.analysis.facts.array_bytes(region)
        if size and not _is_stored(tile, self.analysis):
            if not region.bytes:
                self.assumed.append(f"`{region.name}` has {self.analysis.facts.lengths[region.name]} elements")
            source = source._replace(index=self.clamped(tile, index, ZERO, const(size // element.bytes - 1)))
        elif not size and any(has_unknown(site.index) for site in sites):
            why = f"data indexes `{region.name}`, whose length is not known; give it with --arg {region.name}=ELEMENTS"
            refuse(sites[0].source.node, why)
        elif not _is_stored(tile, self.analysis) and (ends := self.ends(tile, may_try=not is_invertible(tile))):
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
            latest = prover.ends(self.span(loop) - self.plan.chunks[tile.cut], cells)[1] if loop.step == ONE else None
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

    def span(self, loop: Loop) -> Expr:
        """Of the work-item whose loop is shortest."""
        ids: dict[str, Ends] = {
            id_: (ZERO, const(side - 1)) for id_, side in zip(LOCAL_IDS, self.frame.group, strict=True)
        }
        least = self.conditions.prover.ends(loop.stop - loop.start, ids)[0]
        if least is None:
            refuse(self.loops[loop.name].node, f"this loop's trip count differs between {self.analysis.words.item}s")
        return least

    def cut(self, source: SourceLoop, overlaps: Overlaps) -> Cut:
        tiles = [tile for tile in self.plan.tiles if tile.cut == source.name]
        site = self.of_tile[tiles[0]][0]
        loop, context = next(loop for loop in site.loops if loop.name == source.name), site.source.context
        whitelist.check_cut(self.analysis, source, context.loops[: context.loops.index(source)], bool(context.guard))
        if context.guard and any(
            outer.name in self.plan.chunks for outer in context.loops[: context.loops.index(source)]
        ):
            refuse(source.node, "this loop and the one around it would both be cut into chunks, under a condition")
        span, chunk = self.span(loop), self.plan.chunks[source.name]
        self.prologue.note(tiles[0], self.plan, [site], [span, (name(first_name(loop.name)) + 2 * chunk) * loop.step])
        mine = ([site.source for site in self.of_tile[tile]] for tile in tiles)
        follows = any(
            overlaps.follows_others(tile, accesses, source) for tile, accesses in zip(tiles, mine, strict=True)
        )
        unrolling = _unrolling(source.node.children[3], chunk)
        return Cut(loop, span, unrolling, self.is_counted(source, loop), follows_stores=follows)

    def is_counted(self, source: SourceLoop, loop: Loop) -> bool:
        start, _, step, _ = source.node.children
        variable = self.own_counter(source)
        if not (variable and start.kind == "declarations" and len(start.children) == 1 and loop.step.is_const):
            return False
        (declared,) = start.children
        read = {part.variable.key for value in declared.children for part in walk(value) if part.variable}
        is_steady = all(map(is_harmless, declared.children)) and read.isdisjoint(assigned_in(source.node))
        is_own = declared.variable == variable and bool(declared.children) and assigned_in(step) == {variable.key}
        return is_steady and is_own and variable.type[:4] == INT[:4] and "<" not in self.analysis.name

    def pragmas(self) -> dict[int, str]:
        paced = (block for block in self.kernel.body.walk() if block.loops and self.plan.is_paced(self.kernel, block))
        loops = filter(None, (self.loops.get(block.loops[-1].name) for block in paced))
        # A window of bytes is 10% faster unrolled whole, on an H100.
        pragma = "unroll 2" if any(tile.array.element.bytes > 1 for tile in self.plan.tiles) else "unroll"
        return {id(loop.node): pragma for loop in loops if self.may_unroll(loop) and self.has_fixed_length(loop)}

    def has_fixed_length(self, loop: SourceLoop) -> bool:
        """As far as the compiler can see."""
        length = simplify(loop.stop - loop.start) if loop.stop else loop.test
        constants = {size for size, known in self.analysis.trace.sizes.items() if known.constant is not None}
        return length.names <= constants

    def may_unroll(self, loop: SourceLoop) -> bool:
        """Whether it is a counted loop, for which the user has written no pragma."""
        start = loop.node.span.start
        before = definitions_of(self.analysis).data[""][max(0, start - 200) : start].rstrip().lower().splitlines()
        return bool(self.own_counter(loop)) and not (before and (b"pragma" in before[-1] or b"unroll" in before[-1]))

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
                tuple(map(witness, self.reaches[tile])),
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


def _unrolling(body: Node, chunk: int) -> str | None:
    """Compilers unroll a long chunk too little to hide the latency of local memory."""
    parts: Sequence[Node] = list(walk(body))
    size = 1 + sum(8 if part.kind == "call" else part.kind in ("binary", "assign") for part in parts)
    times = min(_MOST_UNROLLED_TURNS, _MOST_UNROLLED_OPERATIONS // size)
    if times < 4 or any(part.kind == "loop" for part in parts):
        return None
    return "unroll" if chunk <= times else f"unroll {1 << times.bit_length() - 1}"
