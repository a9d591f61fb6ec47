"""Reshaping a kernel's body so that every work-item reaches the barriers that are added to it.

A condition or an early return on the way to a barrier becomes a flag. The statements that it covered run under
the flag, and the fills and barriers run for all.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from itertools import pairwise
from typing import NoReturn

from aristotle.codegen.rewriting.naming import Names, assigned_in
from aristotle.codegen.rewriting.text import Edit, Text
from aristotle.ir.trace import Trace
from aristotle.ir.tree import Node, walk
from aristotle.transform.plan.view import UnstageableError

_MOST_UNROLLED_TURNS = 32
_MOST_UNROLLED_OPERATIONS = 1024

Flags = tuple[str, ...]
# Writes a loop's chunks, given a function that writes the iterations of one.
Chunks = Callable[[Callable[[str, int], None]], None]


class Flow:
    def __init__(
        self, trace: Trace, text: Text, out: Names, edits: list[Edit], cuts: dict[int, tuple[str, Chunks]]
    ) -> None:
        """`cuts` has the name and the writer of each loop that is cut, by the id of its node."""
        self.text, self.out, self.edits, self.cuts = text, out, edits, cuts
        self.counters: dict[int, str] = {}  # by the id of a loop that has no plain variable for a fill to use
        self.body, self.words = trace.entry.function.body, trace.words
        self.touched = [span for e in trace.events for span in (e.node.span, *e.context.calls) if not span.path]
        self.active = out.identifier("#active")
        self.needs_active = False  # a return on the way is not at the top level, so the flag is declared there
        self.has_returned = False
        self.stale: set[int] = set()  # variables that only some work-items have worked out
        self.branch_ends: list[int] = []

    def write(self, flags: Flags, ends_with_barrier: bool) -> None:
        self.statements(self.body, flags, ends_with_barrier, is_top=not flags)

    def has_barrier(self, node: Node) -> bool:
        return bool(self.cuts) and any(id(part) in self.cuts for part in walk(node))

    def condition(self, flags: Flags) -> str:
        return " && ".join((*[self.active] * self.has_returned, *flags))

    def under(self, flags: Flags) -> AbstractContextManager[None]:
        return self.out.block(f"if ({self.condition(flags)})") if self.condition(flags) else nullcontext()

    def copy(self, start: int, end: int, more: Sequence[Edit] = ()) -> None:
        self.out.lines(self.text.lines(start, end, [*self.edits, *more]))

    def statements(self, block: Node, flags: Flags, barrier_follows: bool, is_top: bool = False) -> None:
        is_braced = block.kind == "block"
        parts = [part for part in (block.children if is_braced else (block,)) if part.span.end > part.span.start]
        self.check_plain(block, parts)
        position = block.span.start + is_braced if is_braced else self.text.pragmas_before(block.span.start)
        last = max((number for number, part in enumerate(parts) if self.has_barrier(part)), default=-1)
        run: list[tuple[int, int]] = []

        def flush() -> None:
            if run:
                with self.under(flags):
                    self.copy(run[0][0], run[-1][1])
                run.clear()

        for number, part in enumerate(parts):
            start, position = position, self.text.after_comment(self.text.end_of(part))
            is_before = barrier_follows or number < last
            if self.has_barrier(part):
                flush()
                self.path(part, start, flags, is_before)
                self.copy(self.text.end_of(part), position)
            elif is_before and any(inner.kind in ("return", "goto", "label") for inner in walk(part)):
                flush()
                self.returning(part, start, position, flags, is_top)
            elif is_before and self.condition(flags) and part.kind in ("declarations", "declare"):
                flush()
                self.copy(start, position, self.guarded_declarations(part, flags))
            else:
                self.stale |= assigned_in(part) if self.condition(flags) else set()
                run.append((start, position))
        flush()
        if is_braced:
            self.copy(position, block.span.end - 1)

    def check_plain(self, block: Node, parts: list[Node]) -> None:
        spans = [part.span for part in parts]
        is_braced = block.kind != "block" or self.text.of(block)[:1] + self.text.of(block)[-1:] == "{}"
        if not is_braced or any(s.path for s in spans) or any(a.end > b.start for a, b in pairwise(spans)):
            _refuse(block, "comes from a macro or another file")

    def returning(self, part: Node, start: int, end: int, flags: Flags, is_top: bool) -> None:
        returns = list(_last_returns(part))
        if len(returns) != sum(inner.kind in ("return", "goto", "label") for inner in walk(part)):
            _refuse(part, "leaves the kernel from inside a loop, or jumps")
        if any(self.text.of(own) != "return" for own in returns):
            _refuse(part, "returns from inside a macro")
        then = part.children[1] if part.kind == "if" else part
        is_bare = (
            part.kind == "if"
            and part.children[2].kind == "empty"
            and [p for p in walk(then) if p.kind != "block"] == returns
        )
        if (
            is_top
            and is_bare
            and not self.has_returned
            and not self.needs_active
            and "/" not in self.text(part.children[0].span.end, part.span.end)
        ):
            declared = f"bool {self.active} = !({self.text.of(part.children[0], self.edits)});"
            inner = [edit for edit in self.edits if not part.span.start <= edit.start < part.span.end]
            self.out.lines(
                self.text.lines(start, end, [*inner, Edit(part.span.start, self.text.end_of(part), declared)])
            )
        else:
            self.needs_active |= not self.has_returned
            with self.under(flags):
                self.copy(start, end, [Edit(own.span.start, own.span.end, f"{self.active} = false") for own in returns])
            self.stale |= assigned_in(part)
        self.has_returned = True

    def is_safe(self, node: Node) -> bool:
        """Whether a work-item with no work can evaluate it."""
        if any(node.span.start <= span.start and span.end <= node.span.end for span in self.touched):
            return False
        for part in walk(node):
            divides = part.kind == "binary" and part.text in "/%" and part.type.kind != "float"
            if divides and not any(inner.kind == "int" for inner in (part.children[1], *part.children[1].children[:1])):
                return False
            if part.is_assignment or part.kind in ("index", "construct") or (part.kind == "call" and part.value):
                return False
        return True

    def guarded_declarations(self, node: Node, flags: Flags) -> list[Edit]:
        """Declarations must stay in sight of what follows, so only their values are guarded."""
        edits = []
        for declared in (part for part in walk(node) if part.kind == "declare" and part.children and part.variable):
            assert declared.variable
            unsafe = [value for value in _initialisers(declared.children[0], self.text) if not self.is_safe(value)]
            for value in unsafe:
                if declared.variable.is_reference or value.kind == "construct" or value.span == declared.span:
                    _refuse(node, "declares a variable that must be initialised there")
                end = self.text.end(value)
                edits.append(Edit(value.span.start, value.span.start, f"{self.condition(flags)} ? ("))
                edits.append(Edit(end, end, f") : {self.out.dialect.zero(value.type)}", is_closing=True))
            if unsafe or self.reads_stale(declared.children[0]):
                self.stale |= {declared.variable.key} | assigned_in(declared)
        return edits

    def reads_stale(self, node: Node, fresh: frozenset[int] = frozenset()) -> bool:
        return any(part.variable and part.variable.key in self.stale - fresh for part in walk(node))

    def path(self, node: Node, start: int, flags: Flags, barrier_follows: bool) -> None:
        """A statement with a barrier in it."""
        head = self.text.pragmas_before(node.span.start)
        self.copy(start, max(start, head))
        keyword = "{" if node.kind == "block" else node.text if node.kind == "loop" else node.kind
        if keyword not in ("{", "if", "for", "while") or not self.text.of(node).startswith(keyword):
            _refuse(node, "is a switch, a do loop or a macro")
        if node.kind == "block":
            with self.out.block(""):
                self.statements(node, flags, barrier_follows)
        elif node.kind == "if":
            self.branches(node, flags, barrier_follows)
        elif id(node) in self.cuts:
            self.cut_loop(node, head, flags)
        else:
            self.outer_loop(node, head, flags)

    def branches(self, node: Node, flags: Flags, barrier_follows: bool) -> None:
        test, then, otherwise = node.children
        flag, around = self.out.identifier(f"#inside@{node.span.start}"), self.condition(flags)
        written = self.text.of(test, self.edits)
        self.out.line(f"const bool {flag} = {f'{around} && ({written})' if around else written};")
        self.stale |= assigned_in(test)
        for branch, own, follows in (
            (then, (flag,), barrier_follows or self.has_barrier(otherwise)),
            (otherwise, (*flags, f"!{flag}"), barrier_follows),
        ):
            if branch.kind != "empty":
                self.branch_ends.append(branch.span.end)
                with self.out.block(""):
                    self.statements(branch, own, follows)
                self.branch_ends.pop()

    def outer_loop(self, node: Node, head: int, flags: Flags) -> None:
        """All work-items go round it, also those with no work."""
        start, test, step, body = node.children
        if any(part.kind in ("return", "goto") for part in walk(body)) or _jumps_out(body):
            _refuse(node, "can be left early")
        if self.condition(flags):
            declared = {part.variable.key for part in walk(start) if part.kind == "declare" and part.variable}
            fresh, moved = frozenset(assigned_in(start) | declared), assigned_in(start) | assigned_in(step)
            read = {part.variable.key for own in (test, step) for part in walk(own) if part.variable}
            is_safe = all(
                self.is_safe(child)
                for own in (start, step)
                for part in walk(own)
                if part.is_assignment
                for child in part.children
            )
            later = (part for part in walk(self.body) if self.branch_ends and part.span.start >= min(self.branch_ends))
            if (
                not (is_safe and self.is_safe(test))
                or any(self.reads_stale(own, fresh) for own in (start, test, step))
                or not read.isdisjoint(assigned_in(body))
                or any(part.variable and part.variable.key in moved for part in later)
            ):
                _refuse(node, f"depends on values that only some {self.words.item}s compute")
        counter = self.counters.get(id(node))
        self.out.lines([f"int {counter} = -1;"] * bool(counter) + self.text.lines(head, node.span.start))
        with self.out.block(self.header(node, with_start=True)):
            self.out.lines([f"{counter}++;"] * bool(counter))
            self.statements(body, flags, barrier_follows=True)
        self.out.lines(self.out.dialect.after_loop)

    def header(self, node: Node, with_start: bool) -> str:
        start, test, step = (
            "" if part.kind == "empty" else self.text.of(part).rstrip(";") for part in node.children[:3]
        )
        return f"while ({test})" if node.text == "while" else f"for ({start * with_start}; {test}; {step})"

    def cut_loop(self, node: Node, head: int, flags: Flags) -> None:
        start, test, step, body = node.children
        loop, write_chunks = self.cuts[id(node)]
        if self.has_barrier(body):
            _refuse(node, "would have to be tiled, as would a loop inside it")
        if any(part.is_assignment for part in walk(test)) or any(
            own.span.start <= edit.start < own.span.end for own in (start, test, step) for edit in self.edits
        ):
            _refuse(node, "has side effects or staged reads in its header")
        inner = (
            (body.span.start + 1, body.span.end - 1)
            if body.kind == "block"
            else (self.text.pragmas_before(body.span.start), self.text.end_of(body))
        )
        self.check_plain(body, [])

        def iterations(counter: str, chunk: int) -> None:
            advance = "" if step.kind == "empty" else f", {self.text.of(step)}"
            with self.under(flags):
                self.out.lines(_unrolling(body, chunk))
                with self.out.block(f"for (int {counter} = 0; {counter} < {chunk}; {counter}++{advance})"):
                    self.copy(*inner)

        with self.out.block("") if start.kind in ("declarations", "declare") else nullcontext():
            if start.kind in ("declarations", "declare"):
                edits = self.guarded_declarations(start, flags) if self.condition(flags) else []
                self.out.line(self.text.of(start, edits).rstrip(";") + ";")
            elif start.kind != "empty":
                self.out.line(
                    f"if ({self.condition(flags)}) " * bool(self.condition(flags)) + f"{self.text.of(start)};"
                )
            write_chunks(iterations)
            self.out.lines(self.out.dialect.after_loop)
            self.out.line("// What is left after the last whole chunk.")
            with self.under(flags):
                self.out.lines(self.text.lines(head, node.span.start))
                with self.out.block(self.header(node, with_start=False)):
                    self.out.lines(self.text.lines(*inner, [edit for edit in self.edits if edit.cut != loop]))
        self.stale |= assigned_in(node) if self.condition(flags) else set()


def _unrolling(body: Node, chunk: int) -> list[str]:
    """Compilers unroll a long chunk too little to hide the latency of local memory."""
    parts = list(walk(body))
    size = 1 + sum(8 if part.kind == "call" else part.kind in ("binary", "assign") for part in parts)
    times = min(_MOST_UNROLLED_TURNS, _MOST_UNROLLED_OPERATIONS // size)
    if times < 4 or any(part.kind == "loop" for part in parts):
        return []
    return ["#pragma unroll" if chunk <= times else f"#pragma unroll {1 << times.bit_length() - 1}"]


def _refuse(node: Node, why: str) -> NoReturn:
    raise UnstageableError(
        f"staging needs a barrier, which cannot be placed since the statement on line {node.span.line} {why}"
    )


def _last_returns(node: Node) -> list[Node]:
    """Those after which nothing else in the statement would run."""
    if node.kind == "return":
        return [node]
    inner = node.children[1:] if node.kind == "if" else node.children[-1:] if node.kind == "block" else ()
    return [own for child in inner for own in _last_returns(child)]


def _jumps_out(node: Node) -> bool:
    return node.kind in ("break", "continue") or (node.kind != "loop" and any(map(_jumps_out, node.children)))


def _initialisers(value: Node, text: Text) -> list[Node]:
    is_braced = value.kind == "list" and (value.type.kind != "vector" or text.of(value).startswith("{"))
    return [part for child in value.children for part in _initialisers(child, text)] if is_braced else [value]
