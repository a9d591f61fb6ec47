"""Making and changing nodes. A step's own nodes have no place in any file."""

from collections.abc import Callable, Iterable
from functools import reduce
from operator import is_

from aristotle.ir.tree import BOOL, INT, VOID, Kind, LaunchValue, Node, Span, Type, Variable

ADDED = Span("<added>", 0, 0, 0, 0)
# These have no names, since each language spells them in its own way.
UINT = Type("int", 4)
LONG = Type("int", 8, is_signed=True)
ULONG = Type("int", 8)
EMPTY = Node("empty", ADDED, VOID)
BLANK_LINE = Node("comment", ADDED, VOID)

_TESTS = ("<", "<=", ">", ">=", "==", "!=", "&&", "||")


def is_added(node: Node) -> bool:
    return node.span is ADDED


def revised(node: Node, children: Iterable[Node]) -> Node:
    """With other children. The rest of its text still holds."""
    children = tuple(children)
    if len(children) == len(node.children) and all(map(is_, children, node.children)):
        return node
    return node._replace(children=children, source=node.source if is_added(node) else node.source or node)


def parsed(node: Node) -> Node:
    """What it was before any step, which identifies it among its copies."""
    return node.source or node


def replaced(node: Node, replacement: Callable[[Node], Node | None]) -> Node:
    """Outermost first. A replacement is not looked into."""
    return replacement(node) or revised(node, (replaced(child, replacement) for child in node.children))


def integer(value: int, type_: Type = INT) -> Node:
    return Node("int", ADDED, type_, value=value)


def use(variable: Variable) -> Node:
    return Node("variable", ADDED, variable.type, variable=variable)


def spelled(text: str, type_: Type) -> Node:
    """A name of the user's, such as `n` or `image.width`."""
    return use(Variable(0, text, type_, "private", ADDED))


def launch(value: LaunchValue, axis: int) -> Node:
    return Node("launch", ADDED, ULONG, text=value, value=axis)


def cast(value: Node, type_: Type) -> Node:
    return Node("cast", ADDED, type_, (value,))


def unary(op: str, operand: Node) -> Node:
    type_ = BOOL if op == "!" else operand.type
    if op in "*&":
        type_ = (operand.type.inner or VOID) if op == "*" else pointer(operand.type)
    return Node("unary", ADDED, type_, (operand,), op)


def binary(op: str, left: Node, right: Node) -> Node:
    wider = max(left.type, right.type, key=lambda type_: (type_.kind != "int", type_.bytes, not type_.is_signed))
    return Node("binary", ADDED, BOOL if op in _TESTS else wider, (left, right), op)


def every(tests: Iterable[Node]) -> Node:
    return reduce(lambda left, right: binary("&&", left, right), tests)


def added_up(parts: Iterable[Node]) -> Node:
    return reduce(lambda left, right: binary("+", left, right), parts)


def conditional(test: Node, then: Node, otherwise: Node) -> Node:
    return Node("conditional", ADDED, then.type, (test, then, otherwise))


def element(array: Node, index: Node) -> Node:
    return Node("index", ADDED, array.type.inner or VOID, (array, index))


def call(function: str, type_: Type, *arguments: Node) -> Node:
    return Node("call", ADDED, type_, arguments, function)


def zero(type_: Type) -> Node:
    return Node("list", ADDED, type_)


def pointer(target: Type) -> Type:
    return Type("pointer", 8, inner=target)


def array_of(element_type: Type, length: int) -> Type:
    return Type("array", element_type.bytes * length, inner=element_type, length=length)


def constant(type_: Type) -> Type:
    return type_._replace(is_const=True)


def statement(kind: Kind, *children: Node, text: str = "", value: int = 0) -> Node:
    return Node(kind, ADDED, VOID, children, text, value)


def assign(target: Node, value: Node, op: str = "=") -> Node:
    return Node("assign", ADDED, target.type, (target, value), op)


def declare(variable: Variable, value: Node | None = None) -> Node:
    return statement(
        "declarations", Node("declare", ADDED, variable.type, (value,) if value else (), variable=variable)
    )


def lengthened(array: Node, elements: Node) -> Node:
    return array._replace(kind="lengthened", children=(elements,), source=array)


def block(statements: Iterable[Node]) -> Node:
    return statement("block", *statements)


def sequence(statements: Iterable[Node], instead_of: Node | None = None) -> Node:
    """It takes over the comments of the statement that it replaces."""
    source = instead_of and (instead_of.source if is_added(instead_of) else parsed(instead_of))
    return Node("sequence", ADDED, VOID, tuple(statements), source=source)


def collective(statements: Iterable[Node]) -> Node:
    return statement("collective", *statements)


def branch(test: Node, then: Iterable[Node], otherwise: Iterable[Node] | None = None) -> Node:
    return statement("if", test, block(then), EMPTY if otherwise is None else block(otherwise))


def when(test: Node | None, statements: Iterable[Node]) -> Node:
    return sequence(statements) if test is None else branch(test, statements)


def loop(start: Node, test: Node, step: Node, body: Node) -> Node:
    return statement("loop", start, test, step, body, text="for")


def advance(counter: Node, step: Node) -> Node:
    return unary("x++", counter) if (step.kind, step.value) == ("int", 1) else assign(counter, step, "+=")


def counting(counter: Variable, start: Node, stop: Node, body: Iterable[Node], step: Node | None = None) -> Node:
    test = binary("<", use(counter), stop)
    return loop(declare(counter, start), test, advance(use(counter), step or integer(1)), block(body))


def barrier(orders_global: bool = False) -> Node:
    return collective([statement("barrier", value=orders_global)])


def comment(text: str) -> Node:
    return statement("comment", text=text)


def pragma(text: str) -> Node:
    return statement("pragma", text=text)
