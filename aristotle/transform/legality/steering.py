"""A backward slice: the code that may decide where some accesses go, and whether they run."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from aristotle.frontend.source.analysis import Analysis
from aristotle.frontend.syntax.reaching import reached_from
from aristotle.ir.tree import Function, Node, Variable, walk
from aristotle.transform.steps.effects import COLLECTIVE_CALL

_TESTS = {"if": 1, "switch": 1, "conditional": 1, "loop": 3}  # how many of the first children
_PLACES = ("member", "lanes", "index")  # their operands are part of an address


class SteeringCode(NamedTuple):
    """One expression or declaration of the slice."""

    function: Function  # the kernel, for a declaration at file scope
    parts: list[Node]  # the whole comes first
    left_out: list[Node]  # floating-point data inside it, of which no proof knows anything


class Steering:
    """It follows variables and calls without regard to their order."""

    def __init__(self, analysis: Analysis, accesses: Iterable[Node]) -> None:
        self.unit, self.kernel = analysis.unit, analysis.entry.function
        reached = reached_from(self.kernel, self.unit)
        self.functions, self.globals = [self.kernel, *reached.functions], reached.globals
        self.code: list[SteeringCode] = []
        self.labels: list[tuple[Function, Node]] = []  # the cases of its switches
        self.variables: dict[int, Variable] = {}
        self.parents: dict[int, Node] = {}
        self._owners: dict[int, Function] = {}
        self._calls: dict[int, list[Node]] = defaultdict(list)  # by the id of the function
        self._writers: dict[int, list[Node]] = defaultdict(list)
        self._escaped: set[int] = set()
        self._indirect: list[Node] = []  # stores that may go to an escaped variable
        self._taken: set[int] = set()
        self._controlled: set[int] = set()
        self._waiting = list(accesses)
        for node in reached.globals:
            self._index(node, self.kernel)
        for function in self.functions:
            self._index(function.body, function)
        # What never ran may run in another build, and a barrier must stay uniform in all.
        traced = {id(access.node) for access in analysis.trace.accesses}
        for node in (node for function in self.functions for node in walk(function.body)):
            is_collective = node.kind == "call" and COLLECTIVE_CALL.search(node.text)
            if is_collective or (
                _touches_memory(node) and id(node) not in traced and not self._is_within(node, traced)
            ):
                self._control(node)
        while self._waiting:
            self._take(self._waiting.pop())

    def _is_within(self, node: Node, traced: set[int]) -> bool:
        """As the element is in `a[i].x` and in `atomic_inc(&a[i])`."""
        parent = self.parents.get(id(node))
        is_part = parent and (parent.kind in ("member", "lanes") or parent.text == "&")
        return bool(parent and is_part and (parent.text == "&" or id(parent) in traced))

    def _index(self, root: Node, function: Function) -> None:
        for node in walk(root):
            self._owners[id(node)] = function
            self.parents.update(dict.fromkeys(map(id, node.children), node))
            if node.kind == "declare" and node.variable:
                self._writers[node.variable.key].append(node)
                if node.variable.is_reference and node.children:
                    self._escape(node.children[0], node)
            elif node.is_assignment:
                target = _root(node.children[0]).variable
                if target and target.storage == "private":
                    self._writers[target.key].append(node)
                if (target is None or target.is_reference) and node.type.kind != "float":
                    self._indirect.append(node)
            elif (node.kind, node.text) == ("unary", "&"):
                self._escape(node.children[0], self.parents.get(id(node), node))
            elif node.kind in ("call", "construct") and node.value in self.unit.functions:
                called = self.unit.functions[node.value]
                self._calls[id(called)].append(node)
                for parameter, argument in zip(called.parameters, node.children[called.is_method :], strict=False):
                    self._writers[parameter.key].append(argument)
                    if parameter.is_reference or _root(argument).type.kind == "array":
                        self._escape(argument, argument)

    def _escape(self, place: Node, user: Node) -> None:
        variable = _root(place).variable
        if variable and variable.storage == "private" and not variable.type.is_const:
            self._escaped.add(variable.key)
            self._writers[variable.key].append(user)

    def _take(self, whole: Node) -> None:
        if id(whole) in self._taken or whole.kind == "empty":
            return
        code = SteeringCode(self._owners.get(id(whole), self.kernel), [], [])
        self.code.append(code)
        self._control(whole)
        waiting = [whole]
        while waiting:
            node = waiting.pop()
            self._taken.add(id(node))
            code.parts.append(node)
            is_place = node.kind in _PLACES or (node.kind, node.text) == ("unary", "&")
            for part in node.children:
                (code.left_out if _is_float(part) and not is_place else waiting).append(part)
            if node.variable and node.variable.key not in self.variables:
                self.variables[node.variable.key] = node.variable
                self._waiting += self._writers[node.variable.key]
                self._waiting += self._indirect if node.variable.key in self._escaped else ()
            if node.kind in ("call", "construct") and node.value in self.unit.functions:
                called = self.unit.functions[node.value]
                self._waiting += (part for part in walk(called.body) if part.kind == "return")
                self._waiting += self._indirect if node.kind == "construct" or called.is_method else ()

    def _control(self, node: Node) -> None:
        """Takes the tests that decide whether it runs."""
        while id(node) not in self._controlled:
            self._controlled.add(id(node))
            parent = self.parents.get(id(node))
            if parent is None:
                function = self._owners.get(id(node), self.kernel)
                exits = [part for part in walk(node) if part.kind in ("return", "goto")]
                for other in (*exits, *self._calls[id(function)]):
                    self._control(other)
                return
            is_lazy = parent.kind == "binary" and parent.text in ("&&", "||")
            self._waiting += parent.children[: _TESTS.get(parent.kind, is_lazy)]
            if parent.kind in ("loop", "switch") and id(parent) not in self._controlled:
                self._control(parent)
                for jump in (part for part in walk(parent) if part.kind in ("break", "continue")):
                    self._control(jump)
                cases = (part for part in walk(parent) if (parent.kind, part.kind) == ("switch", "case"))
                self.labels += ((self._owners[id(case)], case) for case in cases)
            node = parent


def _root(place: Node) -> Node:
    while place.kind in ("member", "lanes", "index", "cast"):
        inner = place.children[0]
        if inner.type.kind == "pointer" and not (inner.kind == "cast" and inner.children[0].type.kind == "array"):
            break
        place = inner
    return place


def _touches_memory(node: Node) -> bool:
    if node.kind == "call":
        return not node.value and any(part.type.kind == "pointer" for part in node.children)
    if node.kind != "index" and (node.kind, node.text) != ("unary", "*"):
        return False
    variable = _root(node).variable
    return not (variable and variable.storage == "private") and node.type.kind != "array"


def _is_float(node: Node) -> bool:
    type_ = node.type
    return (type_.inner if type_.kind == "vector" and type_.inner else type_).kind == "float"
