"""The edits that send each access to its tile."""

import re
from collections.abc import Iterator

from aristotle.codegen.rewriting.filling import Filler, is_element
from aristotle.codegen.rewriting.naming import assigned_in
from aristotle.codegen.rewriting.text import Edit, Text
from aristotle.frontend.source.values import is_aggregate, lane_type
from aristotle.ir.expr import ZERO, Expr, apply, const, name, substitute
from aristotle.ir.linear import simplify
from aristotle.ir.trace import MemoryAccess, SourceLoop
from aristotle.ir.tree import Node, Type, walk
from aristotle.ir.unknowns import has_unknown
from aristotle.transform.plan.box import cell, coordinate_name
from aristotle.transform.plan.tiles import Tile
from aristotle.transform.plan.view import UnstageableError, step_name
from aristotle.transform.proofs.exact import AccessSite, ExactKernel


class Sites:
    def __init__(self, exact: ExactKernel, filler: Filler, text: Text) -> None:
        self.exact, self.filler, self.text, self.names, self.plan = exact, filler, text, filler.names, filler.plan
        self.slots = {view.access: (tile, n) for tile in self.plan.tiles for n, view in enumerate(tile.box.views)}
        self.nodes = list(walk(exact.bind.trace.entry.function.body))
        self.counted: dict[SourceLoop, str] = {}  # loops that get a counter of their iterations

    def edits(self) -> list[Edit]:
        by_touch: dict[int, list[AccessSite]] = {}
        for site in self.exact.sites:
            by_touch.setdefault(id(site.source_access), []).append(site)
        staged = [sites for sites in by_touch.values() if all(site.access in self.slots for site in sites)]
        for loop in dict.fromkeys(loop for sites in staged for loop in sites[0].source_access.context.loops):
            self._name_loop(loop)
        edits: dict[tuple[int, int], Edit] = {}
        for sites in staged:
            access = sites[0].source_access
            if access.context.calls or access.node.span.path:
                raise UnstageableError(
                    f"`{access.region.name}` is used inside a called function that does more than load it"
                )
            for edit in self._edits(sites, [other[0].source_access.node for other in staged]):
                if edits.setdefault(edit[:2], edit) != edit:
                    raise UnstageableError(f"line {access.node.span.line} expands to several different accesses")
        # An access that only feeds another's index goes with that index.
        return [edit for edit in edits.values() if not any(_is_inside(edit, other) for other in edits.values())]

    def counters(self) -> Iterator[Edit]:
        """For the loops that have no barrier in them, and whose iterations some access counts."""
        cuts = [own.node for own in self.exact.bind.loops if own.name in self.plan.chunks]
        for loop, counter in self.counted.items():
            if step_name(loop.name) in self.names.used and not any(self._is_within(c, loop.node) for c in cuts):
                node, body, text = loop.node, loop.node.children[3], self.text
                start = text.pragmas_before(node.span.start)
                gap = " " if start == node.span.start else text.newline
                yield Edit(start, start, f"{{ int {counter} = -1;{gap}")
                yield Edit(body.span.start, body.span.start, f"{{ {counter}++; ")
                yield Edit(text.end_of(body), text.end_of(body), " }", is_closing=True)
                yield Edit(text.end_of(node), text.end_of(node), " }", is_closing=True)

    def _name_loop(self, repeat: SourceLoop) -> None:
        """Settles how added code says where a loop has got to."""
        loop, names, (_, _, step, body) = self.exact.bind.loops[repeat], self.names, repeat.node.children
        if loop is None or loop.name in self.plan.chunks:
            return
        is_own = repeat.node.text == "for" and repeat not in self.exact.bind.renamed and repeat.leader is not None
        variable = next(
            (part.variable for part in walk(step) if part.variable and part.variable.key == repeat.leader), None
        )
        declared = {part.variable.name for part in walk(body) if part.kind == "declare" and part.variable}
        is_lasting = variable and variable.key not in assigned_in(body) and variable.name not in declared
        if is_own and variable and variable.type.kind == "int" and is_lasting:
            is_int = variable.type.bytes == 4 and variable.type.is_signed
            names.spelled[loop.name] = variable.name if is_int else f"(int){variable.name}"
            names.definitions[step_name(loop.name)] = apply("/", simplify(name(loop.name) - loop.start), loop.step)
        else:
            self.counted[repeat] = names.identifier(step_name(loop.name))
            names.definitions[loop.name] = loop.start + name(step_name(loop.name)) * loop.step

    def _edits(self, sites: list[AccessSite], staged: list[Node]) -> Iterator[Edit]:
        access, tile = sites[0].source_access, self.slots[sites[0].access][0]
        if has_unknown(sites[0].index):
            yield from self._redirected(access, tile)
            return
        node = access.node
        cells = [self._cell(site) for site in sites]
        if len({self.slots[site.access][0].cut for site in sites}) > 1:
            raise UnstageableError(f"the parts of one access to `{access.region.name}` fall in different tiles")
        if sites[0].access.mode != "read" and not (
            len(sites) == 1 and is_element(access.type, tile.array) and node.kind != "call"
        ):
            raise UnstageableError(f"`{access.region.name}` is stored in pieces of different types")
        value = self._value(access.type, 0, cells, tile)
        if node.kind == "call" and node.type[:2] != access.type[:2]:
            if is_aggregate(node.type) or "half" in node.text:
                raise UnstageableError(f"{node.text} converts what it reads from `{access.region.name}`")
            value = f"(({node.type.name}){value})"
        effects = list(self._effects(node))
        casts = self._casts_in_macro(node, staged, access)
        if effects and (
            casts is not None or any(self._is_within(other, effect) for effect in effects for other in staged)
        ):
            raise UnstageableError(f"the index on line {node.span.line} has side effects")
        for cast in casts or ():
            value = f"(({cast.name}){value})"
        if effects:
            listed = ", ".join(f"(void)({self.text.of(effect)})" for effect in effects)
            value = f"({listed}, {value})" if access.mode == "read" else f"(*({listed}, &{value}))"
        yield Edit(node.span.start, node.span.end, value, tile.cut)

    def _cell(self, site: AccessSite) -> str:
        tile, number = self.slots[site.access]
        index = cell([axis.coordinate(number) for axis in tile.box.axes], tile.layout.pitches)
        return f"{self.filler.tile_name(tile)}[{self.names.expression(index)}]"

    def _value(self, type_: Type, offset: int, cells: list[str], tile: Tile) -> str:
        """A value of any type from the cells that hold it."""
        element, dialect = tile.array.element, self.names.dialect
        position, rest = divmod(offset, element.bytes)
        is_one_cell = type_.bytes == element.bytes and not rest and position < len(cells)
        if is_one_cell and type_.kind in ("int", "float", "vector"):
            held = cells[position]
            return held if is_element(type_, tile.array) else dialect.reinterpreted(held, element, type_)
        is_union = len({field.offset_bytes for field in type_.fields}) < len(type_.fields)
        if type_.kind == "record" and type_.fields and not is_union:
            parts = [self._value(field.type, offset + field.offset_bytes, cells, tile) for field in type_.fields]
            return dialect.composed(type_, parts)
        if type_.kind in ("vector", "array") and type_.inner and type_.length:
            parts = [self._value(type_.inner, offset + n * type_.inner.bytes, cells, tile) for n in range(type_.length)]
            return dialect.composed(type_, parts) if type_.kind == "vector" else f"{{{', '.join(parts)}}}"
        raise UnstageableError(
            f"`{self.exact.regions[tile.array].name}` is read in pieces of different sizes ({lane_type(type_).name})"
        )

    def _effects(self, node: Node) -> Iterator[Node]:
        for child in node.children:
            if child.is_assignment:
                yield child
            elif (
                child.kind in ("conditional", "asm")
                or child.text in ("&&", "||")
                or (child.kind == "call" and _may_act(child))
            ):
                if any(part.is_assignment or (part.kind == "call" and _may_act(part)) for part in walk(child)):
                    yield child
            else:
                yield from self._effects(child)

    @staticmethod
    def _is_within(inner: Node, outer: Node) -> bool:
        return outer.span.start <= inner.span.start and inner.span.end <= outer.span.end

    def _casts_in_macro(self, node: Node, staged: list[Node], access: MemoryAccess) -> list[Type] | None:
        """None for an access that is written out. A macro must stand for the access alone, but may cast it."""
        own = {id(part) for twin in staged if twin.span == node.span for part in walk(twin)}
        others = [
            part for part in self.nodes if id(part) not in own and self._is_within(part, node) and part.kind != "empty"
        ]
        around = [part for part in others if part.kind == "cast" and any(inner is node for inner in walk(part))]
        word = re.match(r"\w*", self.text.of(node))
        macro = word[0] if word else ""
        is_written_out = any(
            part.span != node.span and part.variable for part in walk(node) if part.span.start == node.span.start
        )
        is_written_out |= (
            not macro or macro == node.text.rpartition("::")[2].partition("<")[0] or node.kind == "variable"
        )
        if any(part.kind != "cast" or part.span != node.span for part in others):
            raise UnstageableError(
                f"the macro {macro} on line {node.span.line} does more than read `{access.region.name}`"
            )
        if is_written_out:
            return None
        if not re.search(rf"#\s*define\s+{macro}\b", self.text.data.decode()):
            raise UnstageableError(
                f"`{access.region.name}` is used inside the macro {macro}, which another file defines"
            )
        return [part.type for part in reversed(around)]

    def _redirected(self, access: MemoryAccess, tile: Tile) -> Iterator[Edit]:
        """An index that depends on data stays as it is, and the tile lies as the table does."""
        node, names, region = access.node, self.names, access.region
        while node.kind in ("member", "lanes"):
            node = node.children[0]
        base = node.children[0] if node.kind == "index" else node
        base = base.children[0] if base.kind == "cast" and base.children[0].type.kind == "array" else base
        strides = tuple(stride.value for stride in tile.box.strides)
        is_direct = base.variable is not None and self.text.of(base) == region.name and names.is_lasting(region.name)
        if not is_direct or node.kind != "index" or strides != tile.layout.pitches:
            raise UnstageableError(
                f"`{region.name}` is indexed by data through a pointer or a macro, or in several pieces"
            )
        origin = simplify(substitute(tile.box.source, {coordinate_name(n): ZERO for n in range(len(strides))}))
        start: Expr | None = origin
        target = self.filler.tile_name(tile)
        if not is_element(node.type, tile.array):
            count = node.type.bytes // tile.array.element.bytes
            start = const(origin.value // count) if origin.is_const and origin.value % count == 0 else None
            target = f"(({names.dialect.pointer(f'const {node.type.name}', 'local')}){target})"
        if start is None:
            raise UnstageableError(f"only some fields of the table `{region.name}` are read")
        yield Edit(base.span.start, base.span.end, target, tile.cut)
        if start != ZERO:
            opening = self.text.data.index(b"[", base.span.end)
            yield Edit(opening, opening + 1, "[(int)(", tile.cut)
            yield Edit(node.span.end - 1, node.span.end, f") - ({names.expression(start)})]", tile.cut)


def _may_act(call: Node) -> bool:
    """Whether a call in an index could change a variable."""
    return any(
        child.type.kind == "pointer" and not (child.type.inner and child.type.inner.is_const) for child in call.children
    )


def _is_inside(edit: Edit, other: Edit) -> bool:
    return edit is not other and other.start <= edit.start and edit.end <= other.end and other.cut in (None, edit.cut)
