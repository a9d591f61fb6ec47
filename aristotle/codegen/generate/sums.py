"""The arithmetic of a microbenchmark, in the typed IR. `reference.py` does the same in NumPy."""

from collections.abc import Iterable
from functools import cache, partial, reduce

from aristotle.ir import build
from aristotle.ir.element import ELEMENTS
from aristotle.ir.kernel import Ops
from aristotle.ir.tree import INT, Node, Type
from aristotle.transform.steps.scope import Scope

# Near 1 and near 0, so that a long chain neither overflows nor forgets its input.
DECAY = 0.99951171875
DRIFT = 0.015625
_LONGEST_UNROLLED_CHAIN = 32


@cache
def element_type(name: str) -> Type:
    element = ELEMENTS[name]
    if element.lanes > 1:
        return Type("vector", element.bytes, name, inner=element_type(element.scalar), length=element.lanes)
    return Type("float" if element.is_float else "int", element.bytes, name, is_signed=name[0] != "u")


def joined(op: str, values: Iterable[Node]) -> Node:
    return reduce(partial(build.binary, op), values)


def loaded(value: Node, element: Type, scalar: Type, scope: Scope, number: int) -> tuple[list[Node], Node]:
    """An element as one value of the type that the kernel computes in, after the declarations that this needs."""
    if not element.inner:
        return [], value if element == scalar else build.cast(value, scalar)
    vector = scope.variable(f"#vector{number}", build.constant(element))
    lanes = (Node("lanes", build.ADDED, element.inner, (build.use(vector),), lanes=(n,)) for n in range(element.length))
    total = joined("+", (lane if element.inner == scalar else build.cast(lane, scalar) for lane in lanes))
    return [build.declare(vector, value)], total


def stored(value: Node, element: Type) -> Node:
    lane = element.inner or element
    if lane != value.type:
        # A float that a narrow integer cannot hold has no defined conversion; an int's is the low bits.
        if lane.kind == "int" and value.type.kind == "float":
            value = build.call("convert_int_sat", INT, value)
        value = build.cast(value, lane)
    return Node("list", build.ADDED, element, (value,)) if element.inner else value


def chain(value: Node, ops: Ops, scope: Scope) -> list[Node]:
    """`ops` dependent operations on the variable `value`, of a kind that no compiler can shorten."""
    assert value.variable
    scalar, statements = value.type, []

    def literal(number: float) -> Node:
        return Node("float", build.ADDED, scalar, text=str(number))

    factor, addend = literal(DECAY), literal(DRIFT)
    if scalar.kind == "int" and ops.plain:
        start = scope.variable(f"{value.variable.name}#start", build.constant(scalar))
        statements.append(build.declare(start, value))
        factor, addend = value, build.use(start)
    plain = build.assign(value, build.binary("+", build.binary("*", value, factor), addend))
    special = build.assign(value, build.call("rsqrt", scalar, build.binary("+", value, literal(1.0))), "+=")
    for count, statement in zip(ops, (plain, special), strict=True):
        if count > 1:
            loop = build.counting(scope.variable("#op", INT), build.integer(0), build.integer(count), [statement])
            statements += [build.pragma("unroll" if count <= _LONGEST_UNROLLED_CHAIN else "unroll 16"), loop]
        elif count:
            statements.append(statement)
    return statements
