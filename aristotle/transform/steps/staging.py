"""The step that stages arrays in local memory, for users' kernels and for microbenchmarks alike.

    for (int k = 0; k < n; k++)           __local float a_tile[32];
        s += a[k];                        const bool staged = /* what the tiles need */;
                                          int k_first = 0;
                                          for (; staged && k_first + 32 <= n; k_first += 32) {
                                              /* the group fills a_tile; barrier */
                                              for (int k_step = 0; k_step < 32; k_step++) s += a_tile[k_step];
                                              /* barrier */
                                          }
                                          for (int k = k_first; k < n; k++) s += a[k];

A tile that serves the whole kernel is filled at its top, and the statements that use it stand twice: once for the
tile, and once as they were. A short kernel stands twice as a whole. `proofs/staging.py` has the obligations.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from aristotle.ir import build
from aristotle.ir.expr import ONE, ZERO, Expr, apply, name
from aristotle.ir.kernel import Kernel, Loop
from aristotle.ir.linear import simplify
from aristotle.ir.tree import INT, Node, Variable, walk
from aristotle.transform.plan.plan import Plan
from aristotle.transform.plan.view import first_name, step_name
from aristotle.transform.steps.copies import Copies
from aristotle.transform.steps.effects import assigned_in, declared_in
from aristotle.transform.steps.fencing import fenced
from aristotle.transform.steps.holding import HeldElement, around, register_for
from aristotle.transform.steps.predication import Predication
from aristotle.transform.steps.pruning import taken, without_unused
from aristotle.transform.steps.versioning import can_be_copied, versioned

_MOST_COPIED_NODES = 400


class Redirect(NamedTuple):
    """How one access goes to its tile."""

    cut: str | None
    to_tile: Callable[[Node], Node]  # given the access, with those inside it redirected


class Cut(NamedTuple):
    """A loop that runs in chunks."""

    loop: Loop
    span: Expr  # from its start to its stop, for the work-item of a group that has the least
    unrolling: str | None  # the pragma for the loop over one chunk
    is_counted: bool  # its variable is a plain counter, which each iteration can work out anew
    has_remainder: bool = True
    follows_stores: bool = False  # the first fill may read what the group has stored
    trips: Expr | None = None  # if it is exact, and the same for the whole group


class Staging(NamedTuple):
    """A plan, tied to the nodes of one kernel. The mappings are by the id of a node."""

    kernel: Kernel
    plan: Plan
    copies: Copies
    redirects: Mapping[int, Redirect]
    cuts: Mapping[int, Cut]
    counters: Mapping[int, Variable] = {}  # for loops that have no variable from which to tell the iteration
    pragmas: Mapping[int, str] = {}
    staged: Node | None = None  # the flag under which the tiles serve, unless they always do
    limits: Sequence[Node] = ()  # declarations for the fill at the top
    may_alias: bool = False
    settled: Mapping[int, int] = {}  # the side that a branch takes under the flag
    held: Sequence[HeldElement] = ()  # only where there is no flag


def stage(body: Node, staging: Staging, predication: Predication) -> tuple[list[Node], Node]:
    """The fill for the top of the kernel, and its new body."""
    plan, stager = staging.plan, _Stager(staging, predication.pocl_barrier)
    if staging.staged and _is_short(body, plan, predication):
        fast = [*stager.with_tiles(body).children, build.statement("return")]
        fill, barrier = [*staging.limits, *staging.copies.fill(None)], build.barrier(staging.may_alias)
        if predication.pocl_barrier and not _has_one_way(build.block(fast)):
            # Behind a barrier in a branch, PoCL sends all work-items the way that the first one goes.
            return [build.branch(staging.staged, fill), barrier, build.branch(staging.staged, fast)], body
        return [build.branch(staging.staged, [*fill, barrier, build.BLANK_LINE, *fast])], body
    if staging.staged:
        is_use = {key for key, redirect in staging.redirects.items() if redirect.cut is None}
        body = versioned(body, staging.staged, is_use, stager.with_tiles, stager.with_chunks)
    else:
        body = stager.with_tiles(body)
    if written := [tile for tile in plan.tiles if tile.cut is None and tile.is_written_back]:
        stores = build.when(staging.staged, map(staging.copies.write_back, written))
        last = build.collective([build.BLANK_LINE, build.barrier(staging.may_alias), stores])
        body = build.revised(body, [*body.children, last])
    fill = []
    if plan.filled(None):
        copies = [*staging.limits, *staging.copies.fill(None)]
        fill = [build.when(staging.staged, copies), build.barrier(staging.may_alias)]
    return fill, fenced(predication.apply(body), predication.pocl_barrier)


def _is_short(body: Node, plan: Plan, predication: Predication) -> bool:
    """Whether it all stands twice. In so short a kernel, testing the flag at each use costs several percent."""
    is_filled_once = all(tile.cut is None and not tile.is_written_back for tile in plan.tiles)
    is_plain = can_be_copied(body) and not predication.synchronises(body)
    statements = [part.span for block in walk(body) if block.kind == "block" for part in block.children]
    is_plain &= len(set(statements)) == len(statements)  # or else a macro repeats one
    return is_filled_once and is_plain and sum(1 for _ in walk(body)) <= _MOST_COPIED_NODES


def _has_one_way(code: Node) -> bool:
    """Whether its only branches are loops that all work-items go round equally often."""
    loops = [part for part in walk(code) if part.kind == "loop"]
    counters = {part.variable.key for loop in loops for part in loop.children[0].children if part.variable}
    varying = assigned_in(code) - counters
    varying |= declared_in(code) - counters
    for loop in loops:
        *head, body = loop.children
        parts = [part for node in head for part in walk(node)]
        used = {part.variable.key for part in parts if part.variable}
        if used & (varying | assigned_in(body)) or any(part.kind in ("call", "index", "member") for part in parts):
            return False
    return not any(
        part.kind in ("if", "conditional", "switch", "goto", "break", "continue")
        or (part.kind, part.text) in (("binary", "&&"), ("binary", "||"), ("unary", "*"))
        or (part.kind == "call" and not part.text.startswith("get_"))
        for part in walk(code)
    )


class _Stager:
    def __init__(self, staging: Staging, pocl_barrier: Sequence[Node]) -> None:
        self.staging, self.pocl_barrier = staging, pocl_barrier
        self.plan, self.copies, self.scope = staging.plan, staging.copies, staging.copies.scope

    def with_tiles(self, node: Node) -> Node:
        return self.changed(node, frozenset([None]))

    def with_chunks(self, node: Node) -> Node:
        return self.changed(node, frozenset())

    def changed(self, node: Node, filled: frozenset[str | None]) -> Node:
        """`filled` has the cuts whose tiles hold their data here."""
        held = self.staging.held
        return register_for(node, held) or around(node, self._changed(node, filled), held)

    def _changed(self, node: Node, filled: frozenset[str | None]) -> Node:
        staging = self.staging
        if not node.children and id(node) not in staging.redirects:
            return node
        if cut := staging.cuts.get(id(node)):
            return self.in_chunks(node, cut, filled)
        if id(node) in staging.settled and None in filled:
            return taken(node, self.changed(node.children[staging.settled[id(node)]], filled))
        new = build.revised(node, [self.changed(child, filled) for child in node.children])
        if node.kind == "block" and filled:
            return without_unused(new)
        if (redirect := staging.redirects.get(id(node))) and redirect.cut in filled:
            return redirect.to_tile(new)
        counter = staging.counters.get(id(node))
        if counter and any(part.variable and part.variable.key == counter.key for part in walk(new)):
            *head, body = new.children
            counted = build.block([build.advance(build.use(counter), build.integer(1)), body])
            both = [build.declare(counter, build.integer(-1)), build.revised(new, [*head, counted])]
            return build.sequence([build.block(both)], instead_of=node)
        if id(node) in staging.pragmas and None in filled:
            return build.sequence([build.pragma(staging.pragmas[id(node)]), new], instead_of=node)
        return new

    def in_chunks(self, node: Node, cut: Cut, filled: frozenset[str | None]) -> Node:
        start, test, step, body = node.children
        staging, scope, key = self.staging, self.scope, cut.loop.name
        first, chunk = name(first_name(key)), self.plan.chunks[key]
        counter = build.declare(scope.variable(first.text, INT), build.integer(0))
        looks_ahead = self.plan.looks_ahead(staging.kernel, key) and bool(self.plan.held(key))

        def is_whole(at: Expr, is_known_staged: bool = False) -> Node:
            whole = apply("<=", simplify(at + chunk), cut.trips or cut.span)
            if cut.loop.step != ONE and not cut.trips:
                whole = apply("<", simplify(at + (chunk - 1)) * cut.loop.step, cut.span)
            is_open = staging.staged and not is_known_staged
            return build.every([*([staging.staged] if staging.staged and is_open else []), scope.value(whole)])

        def load(at: Expr) -> Node:
            test = is_whole(at, at != ZERO)
            is_sure = test.kind == "int" and test.value
            return build.when(None if is_sure else test, self.copies.load_held(key, {first.text: at}))

        before = [build.barrier(orders_global=True)] if cut.follows_stores else []
        if looks_ahead:
            note = build.comment("Each chunk is loaded while the one before it is worked on.")
            before += [note, *self.copies.declare_held(key), load(ZERO)]
        fill = [*self.copies.fill(key, looks_ahead), build.barrier()] if self.plan.filled(key) else []
        written = [self.copies.write_back(tile) for tile in self.plan.tiles if tile.cut == key and tile.is_written_back]
        one_chunk = [
            build.collective([*fill, *([load(first + chunk)] if looks_ahead else [])]),
            *([build.pragma(cut.unrolling)] if cut.unrolling else []),
            self.iterations(node, cut, self.changed(body, filled | {key})),
            build.barrier(staging.may_alias and bool(written)),
            build.collective([*written, build.barrier(orders_global=True)] if written else []),
        ]
        advance = build.advance(scope.value(first), build.integer(chunk))
        chunks = build.loop(build.EMPTY, is_whole(first), advance, build.block(one_chunk))
        statements = [*([] if cut.is_counted else [start]), build.collective([counter, *before]), chunks]
        statements += self.pocl_barrier
        if cut.has_remainder:
            done = apply("/", cut.trips, chunk) * chunk if cut.trips else first
            resumed = self.counted_from(start, done * cut.loop.step) if cut.is_counted else build.EMPTY
            rest = build.revised(node, [start if start.kind == "empty" else resumed, test, step, body])
            rest = build.revised(rest, [*rest.children[:3], self.changed(body, filled)])
            statements += [build.comment("What is left after the last whole chunk."), rest]
        return build.sequence([build.block(statements)], instead_of=node)

    def iterations(self, node: Node, cut: Cut, body: Node) -> Node:
        """Those of one chunk. The loop's own test is left out, since it holds for all of them."""
        start, _, step, _ = node.children
        first, number = name(first_name(cut.loop.name)), name(step_name(cut.loop.name))
        counter, stop = self.scope.variable(number.text, INT), build.integer(self.plan.chunks[cut.loop.name])
        loop = build.counting(counter, build.integer(0), stop, [body])
        declare, test, advance, _ = loop.children
        if not cut.is_counted:
            return build.loop(
                declare, test, advance if step.kind == "empty" else build.binary(",", advance, step), body
            )
        variable = start.children[0].variable
        if not any(part.variable == variable for part in walk(body)):
            return build.loop(declare, test, advance, body)
        value = self.counted_from(start, (first + number) * cut.loop.step)
        declared = {part.variable.name for part in walk(body) if part.kind == "declare" and part.variable}
        if body.kind == "block" and variable and variable.name not in declared:
            return build.loop(declare, test, advance, build.revised(body, [value, *body.children]))
        return build.loop(declare, test, advance, build.block([value, body]))

    def counted_from(self, start: Node, distance: Expr) -> Node:
        """The loop's own declaration, this far past its start."""
        (declared,) = start.children
        assert declared.variable
        origin, moved = declared.children[0], self.scope.value(distance)
        is_zero = origin.kind == "int" and not origin.value and origin.span.end - origin.span.start <= 1
        return build.declare(declared.variable, moved if is_zero else build.binary("+", origin, moved))
