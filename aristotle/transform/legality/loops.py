"""The loops of a kernel that is being staged: how added code counts their turns, and how they are cut and unrolled."""

from collections.abc import Mapping, Sequence

from aristotle.frontend.source.analysis import Analysis
from aristotle.frontend.source.definitions import definitions_of
from aristotle.ir import build
from aristotle.ir.expr import LOCAL_IDS, ZERO, Expr, apply, const, name
from aristotle.ir.kernel import Loop
from aristotle.ir.linear import simplify
from aristotle.ir.trace import SourceLoop
from aristotle.ir.tree import INT, Node, Variable, walk
from aristotle.transform.legality import whitelist
from aristotle.transform.legality.forms import factored
from aristotle.transform.legality.intervals import Ends
from aristotle.transform.legality.overlap import Overlaps
from aristotle.transform.legality.prologue import Prologue
from aristotle.transform.legality.sites import Site
from aristotle.transform.plan.plan import Plan
from aristotle.transform.plan.tiles import Tile
from aristotle.transform.plan.view import first_name, step_name
from aristotle.transform.refusals import refuse
from aristotle.transform.steps.effects import assigned_in, is_harmless
from aristotle.transform.steps.staging import Cut

_MOST_UNROLLED_TURNS = 32
_MOST_UNROLLED_OPERATIONS = 1024


class StagedLoops:
    def __init__(self, analysis: Analysis, plan: Plan, prologue: Prologue, of_tile: Mapping[Tile, list[Site]]) -> None:
        self.analysis, self.plan, self.prologue, self.of_tile = analysis, plan, prologue, of_tile
        self.sites, self.conditions, self.scope = prologue.sites, prologue.conditions, prologue.arguments.scope
        self.frame = self.conditions.frame
        self.by_name = {loop.name: loop for loop in analysis.trace.loops}
        self.counters: dict[int, Variable] = {}

    def name_counter(self, source: SourceLoop) -> None:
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

    def span(self, loop: Loop) -> Expr:
        """Of the work-item whose loop is shortest."""
        ids: dict[str, Ends] = {
            id_: (ZERO, const(side - 1)) for id_, side in zip(LOCAL_IDS, self.frame.group, strict=True)
        }
        least = self.conditions.prover.ends(loop.stop - loop.start, ids)[0]
        if least is None:
            refuse(self.by_name[loop.name].node, f"this loop's trip count differs between {self.analysis.words.item}s")
        return least

    def cut(self, source: SourceLoop, overlaps: Overlaps) -> Cut:
        tiles = [tile for tile in self.plan.tiles if tile.cut == source.name]
        site = self.of_tile[tiles[0]][0]
        loop, context = next(loop for loop in site.loops if loop.name == source.name), site.source.context
        around = context.loops[: context.loops.index(source)]
        whitelist.check_cut(self.analysis, source, around, bool(context.guard))
        if context.guard and any(outer.name in self.plan.chunks for outer in around):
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
        paced = (
            block
            for block in self.frame.kernel.body.walk()
            if block.loops and self.plan.is_paced(self.frame.kernel, block)
        )
        loops = filter(None, (self.by_name.get(block.loops[-1].name) for block in paced))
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


def _unrolling(body: Node, chunk: int) -> str | None:
    """Compilers unroll a long chunk too little to hide the latency of local memory."""
    parts: Sequence[Node] = list(walk(body))
    size = 1 + sum(8 if part.kind == "call" else part.kind in ("binary", "assign") for part in parts)
    times = min(_MOST_UNROLLED_TURNS, _MOST_UNROLLED_OPERATIONS // size)
    if times < 4 or any(part.kind == "loop" for part in parts):
        return None
    return "unroll" if chunk <= times else f"unroll {1 << times.bit_length() - 1}"
