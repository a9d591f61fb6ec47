"""One kernel with some of its arrays staged."""

import re
from collections.abc import Callable, Collection, Iterator
from contextlib import nullcontext
from functools import partial
from typing import NamedTuple

from aristotle.codegen.rewriting.dialect import DIALECTS
from aristotle.codegen.rewriting.filling import Filler
from aristotle.codegen.rewriting.flow import Chunks, Flow
from aristotle.codegen.rewriting.naming import Names
from aristotle.codegen.rewriting.pinning import type_checks
from aristotle.codegen.rewriting.sites import Sites
from aristotle.codegen.rewriting.text import Edit, Text
from aristotle.frontend.source.analysis import Analysis
from aristotle.ir.bounds import UnboundedError
from aristotle.ir.description import shape_text
from aristotle.ir.expr import GLOBAL_IDS, LOCAL_IDS, ONE, ZERO, Expr, apply, name
from aristotle.ir.linear import simplify
from aristotle.ir.logic import conjunction
from aristotle.ir.trace import Region
from aristotle.ir.tree import Node, walk
from aristotle.ir.unknowns import DATA, ITEM_SOURCES
from aristotle.transform.plan.copying import share_out
from aristotle.transform.plan.plan import Plan, Planner
from aristotle.transform.plan.recipe import Recipe
from aristotle.transform.plan.tiles import Tile
from aristotle.transform.plan.view import PlanError, UnstageableError, first_name, step_name
from aristotle.transform.proofs.exact import ExactKernel, exact_kernel
from aristotle.transform.proofs.safety import Safety


class Staged(NamedTuple):
    edits: list[Edit]
    plan: Plan
    assumed: tuple[str, ...]


def stage(analysis: Analysis, recipe: Recipe, local_limit_bytes: int, regions: Collection[Region]) -> Staged:
    """Raises UnstageableError with the reason."""
    entry, facts = analysis.entry, analysis.facts
    if entry.function.span.path:
        raise UnstageableError(f"{analysis.name} is defined in {entry.function.span.path}; rewrite that file")
    if "<" in analysis.name:
        raise UnstageableError("it is a template, and tiles for one set of arguments would be wrong for another")
    if entry.required_group not in (None, facts.group):
        groups = analysis.words.groups_of(shape_text(entry.required_group or ()))
        raise UnstageableError(f"{analysis.name} requires {groups}; leave out --group")
    exact = exact_kernel(analysis.trace, facts, regions)
    try:
        plan = Planner(exact.kernel, recipe, local_limit_bytes).plan([a.name for a in exact.regions])
    except PlanError as error:
        labels = {array.name: region.name for array, region in exact.regions.items()}
        raise UnstageableError(error.worded(analysis.words, labels)) from None
    except UnboundedError:
        raise UnstageableError("an index can overflow or divide by zero at these sizes; check --arg") from None
    plan = plan._replace(tiles=tuple(_for_any_pitch(tile, exact) for tile in plan.tiles))
    return _Stager(analysis, exact, plan).run()


def _for_any_pitch(tile: Tile, exact: ExactKernel) -> Tile:
    """Rows that happen to abut at the sizes planned for cannot be copied as one."""
    if all(stride.names.isdisjoint(exact.kernel.runtime_args) for stride in tile.box.strides):
        return tile
    extents = tuple(axis.extent for axis in tile.box.axes)
    return tile._replace(copy=share_out(tile.layout.order, extents, (False,) * len(extents), exact.kernel.group_items))


class _Stager:
    def __init__(self, analysis: Analysis, exact: ExactKernel, plan: Plan) -> None:
        self.analysis, self.exact, self.plan, self.kernel = analysis, exact, plan, exact.kernel
        self.function = analysis.entry.function
        self.text = Text(analysis.source.input.text)
        self.dialect = DIALECTS[analysis.unit.language]
        body = self.function.body
        if not self.text.of(body).startswith("{"):
            raise UnstageableError(f"the body of {analysis.name} comes from a macro")
        self.margin = self.text.indent_at(self.function.name_span.start)
        self.indent = self.text.indent_at(body.children[0].span.start).removeprefix(self.margin) or "    "
        self.block = partial(self.text.block, indent=self.margin + self.indent)
        self.out = Names(analysis.trace, analysis.source.input.text, self.dialect, self.indent)
        self.out.is_wide = any(map(_is_wide, (site.source_access.node for site in exact.sites)))
        self.safety = Safety(exact, plan)
        self.filler = Filler(exact, plan, self.safety, self.out)
        # A flag, and no early return: PoCL miscompiles a barrier that comes after one.
        self.fills = name("#staged") if self.safety.entry or self.safety.needs else None

    def run(self) -> Staged:
        out, body = self.out, self.function.body
        sites = Sites(self.exact, self.filler, self.text)
        edits = sites.edits()
        written = [tile for tile in self.plan.tiles if tile.cut is None and tile.is_written_back]
        self.fill(None)
        if self.safety.needs and not (self.plan.chunks or written):
            self.fallback("return;")
        fill = out.take()
        edits += sites.counters()
        if self.plan.chunks or written:
            code = self.reshaped(edits, written, sites)
            inside = [
                Edit(body.span.start + 1, body.span.end - 1, self.block([*self.top(), *fill, *code]) + self.margin)
            ]
        else:
            start = self.text.after_comment(body.span.start + 1)
            inside = [Edit(start, start, self.block([*self.top(), *fill])), *edits, *self.paced()]
        assumed = ["distinct pointer arguments do not overlap", *self.safety.assumed]
        assumed += ["staged arrays have fewer than 2^31 elements"] * (not out.is_wide)
        assumed += ["the launch has no global_work_offset"] * (self.analysis.unit.language == "opencl")
        return Staged([*self.attribute(), *inside], self.plan, tuple(assumed))

    def reshaped(self, edits: list[Edit], written: list[Tile], sites: Sites) -> list[str]:
        out = self.out
        if any(
            part.kind == "call" and re.search("shfl|_sync|sub_group|ballot", part.text)
            for part in walk(self.function.body)
        ):
            raise UnstageableError(f"its {self.analysis.words.item}s exchange values, which new barriers could disturb")
        cuts: dict[int, tuple[str, Chunks]] = {}
        for repeat, loop in self.exact.bind.loops.items():
            if loop and loop.name in self.plan.chunks:
                if repeat.is_cut_short or repeat in self.exact.bind.estimated:
                    raise UnstageableError(
                        f"{self.analysis.words.item}s can leave the loop on {repeat.node.span.where} at different times"
                    )
                cuts[id(repeat.node)] = loop.name, partial(self.chunks, loop.name)
        flow = Flow(self.analysis.trace, self.text, out, edits, cuts)
        for repeat in (own for own in self.exact.bind.loops if id(own.node) not in cuts and flow.has_barrier(own.node)):
            steering = self.analysis.trace.unknowns.sources([repeat.start, repeat.step, repeat.test])
            if not steering.isdisjoint(ITEM_SOURCES | DATA):
                raise UnstageableError(
                    f"the loop on {repeat.node.span.where} needs a barrier, but its trip count can differ"
                )
        flow.counters = {id(repeat.node): counter for repeat, counter in sites.counted.items()}
        # Where the tiles do not fit, the group passes the barriers with no work, and then runs the original.
        fits = self.fills if self.safety.needs else None
        with out.block("") if fits else nullcontext():
            flow.write((out.expression(fits),) if fits else (), ends_with_barrier=bool(written))
        if written:
            out.lines(["", self.dialect.barrier])
            with out.block_if(fits):
                for tile in written:
                    self.filler.write_back(tile)
        if fits:
            self.fallback()
        return ["", *[f"bool {flow.active} = true;"] * flow.needs_active, *out.take()]

    def fill(self, cut: str | None, is_loaded: bool = False) -> None:
        if self.plan.filled(cut):
            with self.out.block_if(None if cut else self.fills):
                self.filler.fill(cut, is_loaded)
            self.out.line(self.dialect.barrier)

    def chunks(self, cut: str, iterations: Callable[[str, int], None]) -> None:
        out, loop, chunk = self.out, self.kernel.loops[cut], self.plan.chunks[cut]
        span = self.safety.length(loop)[0]
        if span is None or not span.names.isdisjoint(GLOBAL_IDS + LOCAL_IDS):
            raise UnstageableError(
                f"the trip count of a loop over the tiles differs between {self.analysis.words.item}s"
            )
        first = name(first_name(cut))

        def is_whole(start: Expr) -> Expr:
            if loop.step == ONE:
                return apply("<=", simplify(start + chunk), span)
            return apply("<", simplify(start + (chunk - 1)) * loop.step, span)

        def may_fill(start: Expr) -> Expr:
            return conjunction(filter(None, (self.fills, is_whole(start))))

        def load(start: Expr) -> None:
            with out.block_if(is_whole(start) if start != ZERO else may_fill(start)):
                self.filler.load_held(cut, {first.text: start})

        looks_ahead = self.plan.looks_ahead(self.kernel, cut) and bool(self.plan.held(cut))
        if looks_ahead:
            out.line("// Each chunk is loaded while the one before it is worked on.")
            self.filler.declare_held(cut)
            load(ZERO)
        counter = out.expression(first)
        written = [tile for tile in self.plan.tiles if tile.cut == cut and tile.is_written_back]
        with out.block(f"for (int {counter} = 0; {out.expression(may_fill(first))}; {counter} += {chunk})"):
            self.fill(cut, looks_ahead)
            if looks_ahead:
                load(first + chunk)
            iterations(out.identifier(step_name(cut)), chunk)
            out.line(self.dialect.barrier)
            for tile in written:
                self.filler.write_back(tile)
            out.lines([self.dialect.full_barrier] * bool(written))

    def top(self) -> list[str]:
        """Written last, when it is known which ids and arguments the rest uses."""
        out, safety, filler, group = self.out, self.safety, self.filler, self.kernel.group
        number = self.dialect.wide if out.is_wide else "int"
        if self.fills:
            tests = conjunction((*safety.entry, *safety.needs))
            out.line(f"const bool {out.expression(self.fills)} = {out.expression(tests)};")
        limits = [
            (limit, value) for tile in self.plan.tiles for _, limit, value in filler.limits(tile) if not limit.is_const
        ]
        out.lines(["// A fill stays between the first and the last element that the kernel reads."] * bool(limits))
        for limit, value in limits:
            out.line(f"const {number} {out.expression(limit)} = {out.address(value)};")
        filler.declare_item()
        filler.declare_places()
        rest = out.take()
        for last, value in safety.last_ids.items():
            out.line(f"const int {out.identifier(last)} = {out.expression(value)};")
        lasts = out.take()
        arrays = ", ".join(region.name for region in self.exact.regions.values())
        out.line(f"// Staged in {self.dialect.memory} memory, for groups of {shape_text(group)}: {arrays}.")
        for tile in self.plan.tiles:
            out.line(self.dialect.tile(filler.type_name(tile.array), filler.tile_name(tile), tile.layout.cells))
        out.lines(type_checks(self.analysis, self.exact.regions.values()))
        out.lines(filter(None, [self.dialect.group_check(group)]))
        out.declare_used()
        return [*out.take(), *lasts, *rest]

    def fallback(self, *last_lines: str) -> None:
        out, body = self.out, self.function.body
        if any(part.kind == "label" for part in walk(body)):
            raise UnstageableError(
                "the kernel has labels, so its body cannot be copied as a fallback for sizes that the tiles do not fit"
            )
        with out.block(f"if (!{out.identifier('#staged')})"):
            out.line("// The tiles do not fit these sizes, so the kernel runs as it was written.")
            out.lines(self.text.lines(body.span.start + 1, body.span.end - 1))
            out.lines(last_lines)

    def paced(self) -> Iterator[Edit]:
        for repeat, loop in self.exact.bind.loops.items():
            start = repeat.node.span.start
            block = next((block for block in self.kernel.body.walk() if loop and block.loops[-1:] == (loop,)), None)
            is_fixed = repeat.test.names.union(repeat.start.names).isdisjoint(self.kernel.runtime_args)
            indent = self.text.indent_at(start)
            is_plain = (
                repeat.leader and repeat not in self.exact.bind.renamed and self.text.pragmas_before(start) == start
            )
            starts_line = repeat.node.span.column == len(indent) + 1
            if block and is_fixed and is_plain and starts_line and self.plan.is_paced(self.kernel, block):
                yield Edit(start - len(indent), start - len(indent), f"{indent}#pragma unroll 2{self.text.newline}")

    def attribute(self) -> Iterator[Edit]:
        attribute, span = self.dialect.attribute(self.kernel.group), self.function.span
        if attribute and not self.analysis.entry.required_group:
            keyword = re.match(rb"(__)?kernel\b", self.text.data[span.start : span.start + 9])
            at = span.start + (keyword.end() if keyword else 0)
            yield Edit(at, at, f" {attribute}" if keyword else f"{attribute} ")


def _is_wide(node: Node) -> bool:
    """Whether an index is worked out in 64 bits from more than an id."""
    return any(
        part.kind in ("binary", "variable") and part.type.kind == "int" and part.type.bytes == 8 for part in walk(node)
    )
