"""Expressions in arguments and ids as 64-bit code that cannot overflow or divide by zero, at any launch."""

from collections.abc import Mapping

from aristotle.ir import build
from aristotle.ir.expr import GLOBAL_IDS, GROUP_IDS, LOCAL_IDS, Expr, const, name, substitute
from aristotle.ir.kernel import GRID_SIZES, GROUP_SIZES
from aristotle.ir.trace import GROUP_COUNTS, Trace
from aristotle.ir.tree import LaunchValue, Node, Type
from aristotle.transform.refusals import RefusalError

MOST_SIGNED = 2**63 - 1
_KINDS: dict[LaunchValue, tuple[str, ...]] = {
    "global_id": GLOBAL_IDS,
    "local_id": LOCAL_IDS,
    "group_id": GROUP_IDS,
    "group_size": GROUP_SIZES,
    "group_count": GROUP_COUNTS,
    "grid_size": GRID_SIZES,
}
LAUNCH_NAMES = {key: build.launch(kind, axis) for kind, keys in _KINDS.items() for axis, key in enumerate(keys)}


def in_given_names(expr: Expr, trace: Trace) -> Expr:
    """With constants put in. CUDA has no global id or grid size of its own, and their 32-bit products can wrap."""
    values = {key: const(size.constant) for key, size in trace.sizes.items() if size.constant is not None}
    for axis, side in enumerate(map(name, GROUP_SIZES)) if trace.language != "opencl" else ():
        values[GLOBAL_IDS[axis]] = name(GROUP_IDS[axis]) * side + name(LOCAL_IDS[axis])
        values[GRID_SIZES[axis]] = name(GROUP_COUNTS[axis]) * side
    return substitute(expr, values)


def given(key: str, trace: Trace) -> Node:
    """An argument or an id, in its own type."""
    if key in LAUNCH_NAMES:
        return LAUNCH_NAMES[key]
    size = trace.sizes.get(key)
    if size is None or size.type is None:
        raise RefusalError(f"the bins depend on {size.label if size else 'data'}, which is not a kernel argument")
    return build.spelled(size.label, size.type)


def magnitude(expr: Expr, most: Mapping[str, int]) -> int:
    """No value is further from zero, if no name's is further than `most`."""
    if not expr.operands:
        return abs(expr.value) if expr.is_const else most[expr.text]
    sizes = [magnitude(operand, most) for operand in expr.operands]
    if expr.op in ("+", "-", "*"):
        return sizes[0] * sizes[1] if expr.op == "*" else sum(sizes)
    if expr.op in ("/", ">>") and expr.operands[1].is_const:
        return sizes[0] // (sizes[1] if expr.op == "/" else 1 << sizes[1]) + 1
    return max(sizes) if expr.op in ("/", "%", "min", "max") else MOST_SIGNED + 1


def wide(expr: Expr, values: Mapping[str, Node], most: Mapping[str, int]) -> Node:
    """What could overflow wraps around instead."""
    if not expr.operands:
        return build.integer(expr.value) if expr.is_const else values[expr.text]
    operands = [wide(operand, values, most) for operand in expr.operands]
    if expr.op == "?:":
        return build.conditional(*operands)
    left, right = operands
    if expr.op in ("min", "max"):
        return build.conditional(build.binary("<" if expr.op == "min" else ">", left, right), left, right)._replace(
            type=max(left.type, right.type, key=lambda type_: type_.bytes)
        )
    if expr.op in ("/", "%") and not expr.operands[1].is_const:
        # Every group works it out, whether or not it has work.
        one = build.integer(1)
        right = build.conditional(build.binary(">", right, one), right, one)
    if expr.op not in ("+", "-", "*", "<<"):
        return build.binary(expr.op, left, right)
    if magnitude(expr, most) > MOST_SIGNED:
        return build.cast(build.binary(expr.op, build.cast(left, build.ULONG), right), build.LONG)
    return build.binary(expr.op, left if right.type.bytes == 8 else as_type(left, build.LONG), right)


def as_type(value: Node, type_: Type) -> Node:
    is_same = (value.type.kind, value.type.bytes, value.type.is_signed) == ("int", type_.bytes, type_.is_signed)
    return value if is_same else build.cast(value, type_)
