"""One kernel with the atomics on some of its arrays gathered in local memory.

An update that falls outside the local bins goes to global memory as before, and only bins that were updated are
added to it. So the result is right for any data and any launch, whatever was worked out about the index.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from aristotle.codegen.rewriting.calls import Call, written_calls
from aristotle.codegen.rewriting.dialect import DIALECTS
from aristotle.codegen.rewriting.naming import Names
from aristotle.codegen.rewriting.pinning import type_checks
from aristotle.codegen.text import Edit, Text
from aristotle.frontend.project.lexing import code_only
from aristotle.frontend.source.analysis import Analysis
from aristotle.ir.expr import ZERO, Expr, apply
from aristotle.ir.simplify import rebuilt
from aristotle.ir.trace import Barrier
from aristotle.ir.tree import Node, walk
from aristotle.transform.gathering.targets import reached_bodies, sign_of
from aristotle.transform.gathering.windows import Window
from aristotle.transform.plan.view import UnstageableError

_WHOLE_NUMBER = re.compile(r"[0-9]{1,9}[uUlL]*")
_EXCHANGE = re.compile(r"shfl|sync|sub_group|ballot|activemask|cooperative_groups|match|__any|__all")


def gather(analysis: Analysis, windows: Sequence[Window]) -> list[Edit]:
    """Raises UnstageableError with the reason."""
    function = analysis.entry.function
    if function.span.path:
        raise UnstageableError(f"{analysis.name} is defined in {function.span.path}; rewrite that file")
    if "<" in analysis.name:
        raise UnstageableError("it is a template, and bins for one set of arguments would be wrong for another")
    if any(other.name_span == function.name_span for other in analysis.unit.functions.values()):
        raise UnstageableError(
            f"another kernel calls it, and not every {analysis.words.item} may reach the new barriers"
        )
    for window in windows:
        if window.target.obstacle:
            raise UnstageableError(window.target.obstacle)
        if window.are_bins_assumed:
            raise UnstageableError(f"nothing bounds the index of `{window.name}`; give the number of bins with --bins")
    return _Gatherer(analysis, windows).edits()


class _Gatherer:
    def __init__(self, analysis: Analysis, windows: Sequence[Window]) -> None:
        self.analysis, self.windows, self.function = analysis, windows, analysis.entry.function
        self.text, self.dialect = Text(analysis.source.input.text), DIALECTS[analysis.unit.language]
        self.body = self.function.body
        if self.text.of(self.body)[:1] + self.text.of(self.body)[-1:] != "{}":
            raise UnstageableError(f"the body of {analysis.name} comes from a macro")
        self.margin = self.text.indent_at(self.function.name_span.start)
        self.indent = self.text.indent_at(self.body.children[0].span.start).removeprefix(self.margin) or "    "
        # A header's macro can name a variable that the file never spells.
        named = (part.variable.name for part in walk(self.body) if part.variable)
        self.out = Names(analysis.trace, " ".join((analysis.source.input.text, *named)), self.dialect, self.indent)
        self.out.is_wide = True
        self.sums: dict[str, tuple[Window, int]] = {}  # each register's window and cell
        self.arrays = {window.name: self.array(window) for window in windows}

    def block(self, lines: list[str]) -> str:
        indent, newline = self.margin + self.indent, self.text.newline
        return newline + "".join((indent + line if line else "") + newline for line in lines)

    def edits(self) -> list[Edit]:
        inner = [edit for window in self.windows for edit in self.updates(window)]
        jumps = list(self.jumps())
        top = [*type_checks(self.analysis, [window.target.region for window in self.windows]), *self.top()]
        bottom = self.bottom(bool(jumps))
        start, end = self.text.after_comment(self.body.span.start + 1), self.body.span.end - 1
        last = start + len(self.text.data[start:end].rstrip())
        ending = Edit(last, end, self.text.newline + self.block(bottom) + self.margin)
        if jumps and self.dialect.jumps_need_block:
            lines = [self.indent * bool(line) + line for line in self.text.lines(start, last, [*inner, *jumps])]
            return [Edit(start, last, self.block([*top, "{", *lines, "}"]).rstrip()), ending]
        return [Edit(start, start, self.block(top)), *inner, *jumps, ending]

    def own(self, window: Window, part: str) -> str:
        return self.out.identifier(f"{re.sub(r'[^A-Za-z0-9_]+', '_', window.name).lower()}#{part}@{window.name}")

    def type_name(self, window: Window) -> str:
        return self.dialect.integer(window.target.type.bytes, window.target.type.is_signed)

    def array(self, window: Window) -> str:
        """A pointer to the array's start, of the type that is updated, which means the same all through the kernel."""
        region, type_ = window.target.region, window.target.type
        root = re.split(r"[.\[]", region.name)[0]
        is_parameter = any(own.span == region.span and own.name == root for own in self.function.parameters)
        uses = (part for part in walk(self.body) if part.variable and part.variable.span == region.span)
        is_outer = not self.function.span.start <= region.span.start < self.function.span.end or bool(region.span.path)
        is_named = is_outer and any(part.kind == "variable" and self.text.of(part) == root for part in uses)
        if not (is_parameter or (is_named and (region.is_argument or region.type.kind != "pointer"))):
            raise UnstageableError(f"`{region.name}` is neither an argument nor a variable that the kernel names")
        is_indexed = region.type.kind in ("pointer", "array")
        is_plain = is_indexed and region.type.inner is not None and region.type.inner[:4] == type_[:4]
        if is_plain and self.out.is_lasting(region.name) and not region.element.is_volatile:
            return region.name
        pointer, own = self.dialect.pointer(self.type_name(window), "global"), self.own(window, "global")
        self.out.captures[f"{pointer}const {own} = ({pointer}){'&' * (not is_indexed)}{region.name};"] = None
        return own

    def element(self, window: Window, cell: str) -> str:
        start = self.own(window, "first") if window.start.operands or window.start.names else window.start.text
        return f"&{self.arrays[window.name]}[{cell if start == '0' else start if cell == '0' else f'{start} + {cell}'}]"

    def updates(self, window: Window) -> Iterator[Edit]:
        sums = {id(site.source_access.node): site.cell for site in window.sites if window.is_sum(site)}
        ways = Counter(id(access.node) for access in window.target.accesses)
        for call in written_calls(window.target, self.analysis.trace, self.text):
            cell = sums.get(id(call.node))
            if cell is not None and ways[id(call.node)] == 1 and not any(map(_may_act, walk(call.node.children[0]))):
                yield Edit(call.node.span.start, call.end, self.summed(window, call, cell - window.start.value))
            else:
                between = self.text.newline + self.text.indent_at(call.node.span.start)
                yield Edit(call.node.span.start, call.end, between.join(self.binned(window, call)))

    def summed(self, window: Window, call: Call, cell: int) -> str:
        register = self.own(window, f"sum{cell}" if window.cells > 1 else "sum")
        self.sums[register] = window, cell
        amount = call.amount or "1"
        amount = amount if _WHOLE_NUMBER.fullmatch(amount) else f"({self.type_name(window)})({amount})"
        return f"{register} {'+' if sign_of(call.node) == 1 else '-'}= {amount};"

    def binned(self, window: Window, call: Call) -> list[str]:
        out, array, cell = self.out, self.arrays[window.name], self.out.identifier("#bin")
        index = call.index_into(array)
        if index is None:
            index = f"({self.dialect.pointer(self.type_name(window), 'global')})({call.pointer}) - {array}"
        if window.start != ZERO:
            index = f"({index}) - {self.own(window, 'first') if not window.start.is_const else window.start}"
            index = f"({self.dialect.wide}){index}" if call.index_into(array) else index
        amount = call.amount
        with out.block(""):
            out.line(f"const {self.dialect.wide} {cell} = {index};")
            if amount and not _WHOLE_NUMBER.fullmatch(amount):
                amount = out.identifier("#amount")
                out.line(f"const {self.type_name(window)} {amount} = {call.amount};")
            rest = f", {amount}" * bool(amount)
            local = f"&{self.own(window, self.dialect.memory)}[{cell}]"
            out.line(f"if (0 <= {cell} && {cell} < {window.cells}) {call.function}({local}{rest});")
            out.line(f"else {call.function}({self.element(window, cell)}{rest});")
        return out.take()

    def jumps(self) -> Iterator[Edit]:
        """A work-item that would return goes on to the group's last barrier."""
        parts = [part for body in reached_bodies(self.function, self.analysis.unit) for part in walk(body)]
        if any(part.kind == "asm" and re.search(r"\b(exit|ret|s_endpgm)\b", part.text) for part in parts):
            raise UnstageableError(f"assembly code can end a {self.analysis.words.item} before the bins are added up")
        returns = [part for part in walk(self.body) if part.kind == "return"]
        written = re.findall(r"\breturn\b", code_only(self.text.of(self.body)))
        is_plain = all(not own.span.path and self.text.of(own) == "return" for own in returns)
        if not is_plain or not len(written) == len(returns) == len({own.span for own in returns}):
            raise UnstageableError("a return is in a macro or under #if, or has a value; write it as a plain return")
        exchanges = any(part.kind == "call" and _EXCHANGE.search(part.text) and not part.value for part in parts)
        if returns and (exchanges or any(isinstance(event, Barrier) for event in self.analysis.trace.events)):
            raise UnstageableError(
                "it returns early and has barriers or shuffles, so a new barrier at its end could hang"
            )
        for own in returns:
            yield Edit(own.span.start, own.span.end, f"goto {self.out.identifier('#gathered')}")

    def over_cells(self, window: Window, statement: str) -> None:
        out, (item, cell) = self.out, map(self.out.identifier, ("#item", "#bin"))
        if window.cells == 1:
            out.line(f"if ({item} == 0) {statement.replace(chr(0), '0')}".replace(") if (", " && "))
            return
        # Unrolling a loop of so few turns only adds a division.
        out.line("#pragma unroll 1")
        out.line(f"for (int {cell} = {item}; {cell} < {window.cells}; {cell} += {out.identifier('#items')})")
        out.line(self.indent + statement.replace(chr(0), cell))

    def top(self) -> list[str]:
        out, dialect = self.out, self.dialect
        for window in (window for window in self.windows if not window.start.is_const):
            out.line(f"const {dialect.wide} {self.own(window, 'first')} = {out.address(_total(window.start))};")
        for register, (window, _) in self.sums.items():
            out.line(f"{dialect.integer(window.target.type.bytes, is_signed=False)} {register} = 0;")
        for window in self.windows:
            self.over_cells(window, f"{self.own(window, dialect.memory)}[\0] = 0;")
        out.line(dialect.barrier)
        rest = out.take()
        out.line(f"// Gathered in {dialect.memory} memory: {', '.join(window.name for window in self.windows)}.")
        for window in self.windows:
            out.line(dialect.tile(self.type_name(window), self.own(window, dialect.memory), window.cells))
        out.declare_used()
        out.line(f"const int {out.identifier('#item')} = {dialect.item};")
        if any(window.cells > 1 for window in self.windows):
            out.line(f"const int {out.identifier('#items')} = {dialect.items};")
        return [*out.take(), *rest]

    def bottom(self, has_jumps: bool) -> list[str]:
        out, dialect = self.out, self.dialect
        out.lines([f"{out.identifier('#gathered')}:"] * has_jumps)
        for register, (window, cell) in self.sums.items():
            add, local = dialect.atomic_add(window.target.type.bytes), self.own(window, dialect.memory)
            amount = f"({self.type_name(window)})" * window.target.type.is_signed + register
            out.line(f"if ({register}) {add}(&{local}[{cell}], {amount});")
        out.line(dialect.barrier)
        for window in self.windows:
            add, own = dialect.atomic_add(window.target.type.bytes), f"{self.own(window, dialect.memory)}[\0]"
            place = self.element(window, "0" if window.cells == 1 else "\0")
            self.over_cells(window, f"if ({own}) {add}({place}, {own});")
        return out.take()


def _may_act(node: Node) -> bool:
    return node.is_assignment or node.kind in ("call", "construct")


def _total(start: Expr) -> Expr:
    """With no division by zero, since every group works it out, whether or not it has work."""

    def safe(node: Expr) -> Expr:
        is_open = node.op in ("/", "%") and not node.operands[1].is_const
        return apply(node.op, node.operands[0], apply("max", node.operands[1], 1)) if is_open else node

    return rebuilt(start, safe)
