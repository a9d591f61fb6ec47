"""A jammed kernel as one of its outputs sees it: each loop over the outputs runs once, for that output.

That is all that the output sees if no output can change what another one has. This is checked on the syntax.
"""

from typing import NamedTuple, NoReturn

from aristotle.ir import build
from aristotle.ir.tree import INT, KernelEntry, Node, Variable, walk
from aristotle.transform.proofs.solver import UnprovedError
from aristotle.transform.steps.effects import changed_in, declared_in, escapes, exposed_in


class Projection(NamedTuple):
    entry: KernelEntry
    repeated: set[int]  # the ids of its nodes that run once for each output


def projected(entry: KernelEntry, counter: str, count: int, flags: frozenset[str]) -> Projection:
    """Jammed code stands in the branches at the kernel's top level that test one of these flags."""
    function, repeated = entry.function, set[int]()
    output = Variable(-1, counter, build.constant(INT), "private", build.ADDED)
    statements = [build.declare(output, build.integer(0))]
    for node in function.body.children:
        test = node.children[0].variable if node.kind == "if" else None
        if test and test.name in flags:
            node = _Projector(node, output, count, repeated).visit(node, None)
        elif any(part.variable and part.variable.name == counter for part in walk(node)):
            _fail(node, "a loop over outputs is outside the tuned code")
        statements.append(node)
    body = function.body._replace(children=tuple(statements))
    return Projection(entry._replace(function=function._replace(body=body)), repeated)


class _Projector:
    def __init__(self, branch: Node, output: Variable, count: int, repeated: set[int]) -> None:
        self.output, self.count, self.repeated = output, count, repeated
        loops = [node for node in walk(branch) if self.counter_of(node)]
        inside = {id(part) for loop in loops for part in walk(loop)}
        declared = [part.variable for part in walk(branch) if part.kind == "declare" and id(part) not in inside]
        outside = {variable.key: variable for variable in declared if variable}
        subscripted = (self.array_of(part) for loop in loops for part in walk(loop))
        self.arrays = {array.key for array in subscripted if array and array.key in outside}
        self.exposed = exposed_in(branch) - self.arrays
        if any(variable.is_reference for variable in outside.values()):
            _fail(branch, "the outputs share a reference")

    def counter_of(self, node: Node) -> Variable | None:
        start = node.children[0] if node.kind == "loop" else None
        variable = start.children[0].variable if start and start.kind == "declarations" and start.children else None
        return variable if variable and variable.name == self.output.name else None

    def array_of(self, node: Node) -> Variable | None:
        """For `array[o]`."""
        if node.kind != "index" or node.children[0].kind != "cast":
            return None
        array, index = node.children[0].children[0].variable, node.children[1].variable
        is_each = (
            array and array.storage == "private" and array.type.kind == "array" and array.type.length == self.count
        )
        return array if is_each and index and index.name == self.output.name else None

    def visit(self, node: Node, counter: Variable | None) -> Node:
        """`counter` is that of the loop over outputs around it."""
        array, variable = self.array_of(node), node.variable
        if own := self.counter_of(node):
            return self.once(node, own) if not counter else _fail(node, "loops over outputs are nested")
        if counter and array and array.key in self.arrays and node.children[1].variable == counter:
            new = node._replace(kind="variable", children=(), variable=_element(array))
        elif variable and variable.key in self.arrays:
            if node.kind != "declare" or node.children:
                _fail(node, f"`{variable.name}` is used for another output than the current one")
            new = node._replace(variable=_element(variable), type=_element(variable).type)
        elif variable and variable.name == self.output.name:
            new = node._replace(variable=self.output) if variable == counter else _fail(node, "a counter is hidden")
        else:
            new = node._replace(children=tuple(self.visit(child, counter) for child in node.children))
        if counter:
            self.repeated.add(id(new))
        return new

    def once(self, loop: Node, counter: Variable) -> Node:
        start, test, step, body = loop.children
        shape = [
            (part.kind, part.variable or (part.value if part.kind == "int" else part.text))
            for head in (start.children[0], test, step)
            for part in walk(head)
            if part.kind != "cast" or part.type.kind != "bool"
        ]
        wanted = [("declare", counter), ("int", 0), ("binary", "<"), ("variable", counter), ("int", self.count)]
        if shape != [*wanted, ("unary", "x++"), ("variable", counter)] or len(start.children) > 1:
            _fail(loop, "this loop does not go through the outputs")
        if counter.type[:4] != INT[:4] or escapes(body) - {"continue"}:
            _fail(loop, "this loop may end before the last output")
        own = self.arrays | declared_in(body)
        used = {part.variable.key for part in walk(body) if part.variable}
        if (changed_in(body) | (self.exposed & used)) - own:
            _fail(loop, "one output may change a variable of another")
        return loop._replace(
            text="do", children=(build.EMPTY, build.integer(0), build.EMPTY, self.visit(body, counter))
        )


def _element(array: Variable) -> Variable:
    assert array.type.inner
    return array._replace(type=array.type.inner)


def _fail(node: Node, why: str) -> NoReturn:
    raise UnprovedError(f"{why}, on line {node.span.line} of the rewrite")
