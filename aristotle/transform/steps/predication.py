"""Reshaping a kernel's body so that every work-item reaches the barriers that a step has added.

A condition or an early return on the way to a barrier becomes a flag. The statements that it covered run under the
flag, and the collective ones run for all.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import NoReturn

from aristotle.ir import build
from aristotle.ir.tree import BOOL, Node, walk
from aristotle.transform.refusals import refuse
from aristotle.transform.steps.effects import assigned_in, declared_in, is_harmless, overflowing_variables, read_in
from aristotle.transform.steps.scope import Scope

Flags = tuple[Node, ...]
_FLAG = build.constant(BOOL)


class Predication:
    def __init__(
        self, scope: Scope, pocl_barrier: Sequence[Node] = (), synchronises: Callable[[Node], bool] = lambda _: False
    ) -> None:
        """`pocl_barrier` follows each loop that holds a barrier. `synchronises` finds the kernel's own barriers."""
        self.scope, self.pocl_barrier, self.synchronises = scope, pocl_barrier, synchronises
        self.flags: list[str] = []  # the names of those that were made
        self._running: Node | None = None  # false once a work-item has passed a return that is not at the top level
        self._partial: set[int] = set()  # variables that only some work-items have worked out
        self._escaping: list[set[int]] = []  # for each branch that is open, the variables that it declares
        self._withheld: set[int] = set()  # variables whose values could overflow in a work-item that has no work

    def apply(self, body: Node) -> Node:
        if not _has_collective(body):
            return body
        self._withheld = overflowing_variables(body) - _needed_by_all(body)
        statements = self._statements(body.children, (), is_followed=False, is_top=True)
        if self._running and self._running.variable:
            statements.insert(0, build.declare(self._running.variable, build.integer(1, BOOL)))
        return build.revised(body, statements)

    def _flag(self, key: str, value: Node) -> tuple[Node, Node]:
        variable = self.scope.variable(f"#{key}@{len(self.flags)}", _FLAG)
        self.flags.append(variable.name)
        return build.declare(variable, value), build.use(variable)

    def _condition(self, flags: Flags) -> Node | None:
        flags = (self._running, *flags) if self._running else flags
        return build.every(flags) if flags else None

    def _statements(self, given: Iterable[Node], flags: Flags, is_followed: bool, is_top: bool = False) -> list[Node]:
        """`is_followed` says whether a collective statement comes after these."""
        parts = [part for part in given if part.kind != "empty" and (part.children or part.kind != "collective")]
        last = max((number for number, part in enumerate(parts) if _has_collective(part)), default=-1)
        breaks = [n for n, part in enumerate(parts) if n == last or ((is_followed or n < last) and _jumps(part))]
        done: list[Node] = []
        run: list[Node] = []

        def end_run() -> None:
            notes: list[Node] = []
            while run and run[-1].kind in ("comment", "pragma"):
                notes.insert(0, run.pop())
            done.extend([*([build.when(self._condition(flags), run)] if run else []), *notes])
            run.clear()

        for number, part in enumerate(parts):
            is_before, condition = is_followed or number < last, self._condition(flags)
            if condition and is_before and not _has_collective(part) and self.synchronises(part):
                _refuse(part, "synchronises or exchanges values under a condition")
            if is_top and is_before and _is_bare_return(part):
                end_run()
                stays = build.unary("!", part.children[0])
                declaration, active = self._flag("active", build.every([*filter(None, [condition]), stays]))
                self._partial |= assigned_in(part) if condition else set()
                done.append(build.sequence([declaration], instead_of=part))
                flags = (active,)
            elif _has_collective(part) or (is_before and _jumps(part)):
                end_run()
                done.append(self._path(part, flags, is_before))
            elif condition and part.kind == "declarations" and number < max(breaks, default=-1):
                end_run()
                done.append(self._guarded(part, condition))
            else:
                self._partial |= assigned_in(part) if condition else set()
                run.append(part)
        end_run()
        return done

    def _inside(self, node: Node, flags: Flags, is_followed: bool) -> Node:
        """As a block."""
        if node.kind == "block":
            return build.revised(node, self._statements(node.children, flags, is_followed))
        return build.block(self._statements([node], flags, is_followed))

    def _path(self, node: Node, flags: Flags, is_followed: bool) -> Node:
        """A statement that holds a collective one, or a return before one."""
        if node.kind == "collective":
            return node
        if node.kind in ("block", "sequence"):
            return build.revised(node, self._statements(node.children, flags, is_followed))
        if node.kind == "return" and not node.children:
            condition = self._condition(flags)
            self._running = build.use(self.scope.variable("#running", BOOL))
            stop = build.when(condition, [build.assign(self._running, build.integer(0, BOOL))])
            return build.sequence([stop], instead_of=node)
        if node.kind == "if":
            return self._branches(node, flags, is_followed)
        if node.kind == "loop" and node.text != "do" and not _jumps(node):
            return self._loop(node, flags)
        return _refuse(
            node, "leaves the kernel from inside a loop, or jumps" if _jumps(node) else "is a switch or do loop"
        )

    def _branches(self, node: Node, flags: Flags, is_followed: bool) -> Node:
        test, then, otherwise = node.children
        around = self._condition(flags)
        if build.is_added(node):  # its test is a flag already, or never changes
            statements, taken, passed = [], (*flags, test), (*flags, build.unary("!", test))
        else:
            if around and self.synchronises(test):
                _refuse(node, "synchronises or exchanges values under a condition")
            declaration, inside = self._flag("inside", build.every([*filter(None, [around]), test]))
            statements, taken, passed = [declaration], (inside,), (*flags, build.unary("!", inside))
            self._partial |= assigned_in(test) if around else set()
        for side, conditions, follows in (
            (then, taken, is_followed or _has_collective(otherwise)),
            (otherwise, passed, is_followed),
        ):
            if side.kind != "empty":
                self._escaping.append(declared_in(side))
                if _has_collective(side) or (follows and _jumps(side)):
                    statements.append(self._inside(side, conditions, follows))
                else:
                    statements += self._plain_branch(side, conditions, follows)
                self._escaping.pop()
        return build.sequence(statements, instead_of=None if build.is_added(node) else node)

    def _plain_branch(self, side: Node, flags: Flags, is_followed: bool) -> list[Node]:
        if is_followed and self.synchronises(side):
            _refuse(side, "synchronises or exchanges values under a condition")
        self._partial |= assigned_in(side)
        condition = self._condition(flags)
        assert condition
        return [build.statement("if", condition, side, build.EMPTY)]

    def _loop(self, node: Node, flags: Flags) -> Node:
        """All work-items go round it, also those with no work."""
        start, test, step, body = node.children
        if build.is_added(node):
            return build.revised(node, [start, test, step, self._inside(body, flags, is_followed=True)])
        if _leaves_loop(body):
            _refuse(node, "can be left early")
        if self._condition(flags):
            declared = declared_in(start)
            moved = (assigned_in(start) | assigned_in(step)) - declared
            read = {part.variable.key for side in (start, test, step) for part in walk(side) if part.variable}
            values = [part.children[-1] for side in (start, step) for part in walk(side) if part.children]
            if (
                not all(
                    is_harmless(value)
                    for value in (test, *values)
                    if not value.is_assignment and value.kind != "declare"
                )
                or not read.isdisjoint(self._partial - assigned_in(start))
                or not read.isdisjoint(assigned_in(body))
                or any(not moved <= inner for inner in self._escaping[-1:])
            ):
                _refuse(node, "depends on values that only some of the group compute")
        inside = build.revised(node, [start, test, step, self._inside(body, flags, is_followed=True)])
        return build.sequence([inside, *self.pocl_barrier])

    def _guarded(self, node: Node, condition: Node, is_withheld: bool = False) -> Node:
        """Declarations must stay in sight of what follows, so only their values are guarded."""
        if node.kind in ("declarations", "declare") or (node.kind == "list" and node.type.kind != "vector"):
            is_withheld |= node.variable is not None and node.variable.key in self._withheld
            guarded = build.revised(node, (self._guarded(part, condition, is_withheld) for part in node.children))
            if node.variable:
                reads = {part.variable.key for part in walk(node) if part.variable and part is not node}
                if guarded is not node and node.variable.is_reference:
                    _refuse(node, "declares a reference that must be bound there")
                if guarded is not node or not reads.isdisjoint(self._partial):
                    self._partial |= {node.variable.key} | assigned_in(node)
            return guarded
        if is_harmless(node) and not is_withheld:
            return node
        if node.kind == "construct":
            _refuse(node, "declares an object that must be constructed there")
        return build.conditional(condition, node, build.zero(node.type))


def _refuse(node: Node, why: str) -> NoReturn:
    refuse(build.parsed(node), f"staging needs a barrier, which cannot be placed since this statement {why}")


def _has_collective(node: Node) -> bool:
    return any(part.kind == "collective" and part.children for part in walk(node))


def _needed_by_all(body: Node) -> set[int]:
    """The variables from which the collective statements, and the loops around them, are worked out."""
    parts, needed = list(walk(body)), set[int]()
    for part in (part for part in parts if part.kind in ("loop", "collective") and _has_collective(part)):
        needed.update(*map(read_in, part.children[:3] if part.kind == "loop" else part.children))
    for part in reversed(parts):
        if part.kind == "declare" and part.variable and part.variable.key in needed:
            needed |= read_in(part)
    return needed


def _jumps(node: Node) -> bool:
    return any(part.kind in ("return", "goto", "label") for part in walk(node))


def _is_bare_return(node: Node) -> bool:
    if node.kind != "if" or node.children[2].kind != "empty" or build.is_added(node):
        return False
    return [part.kind for part in walk(node.children[1]) if part.kind not in ("block", "empty")] == ["return"]


def _leaves_loop(node: Node) -> bool:
    return node.kind in ("break", "continue") or (node.kind != "loop" and any(map(_leaves_loop, node.children)))
