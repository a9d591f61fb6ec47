"""The built-in functions whose meaning a proof needs. Any other is uninterpreted, or else an effect."""

from re import fullmatch

from aristotle.ir.tree import INT, Node, Type
from aristotle.transform.proofs import terms
from aristotle.transform.proofs.arithmetic import is_integer
from aristotle.transform.proofs.evaluation import Evaluation
from aristotle.transform.proofs.events import Symbols
from aristotle.transform.proofs.state import Location
from aristotle.transform.proofs.terms import Term, at_most, every, extreme
from aristotle.transform.steps.effects import is_pure_call

BARRIER = "barrier"  # the name of its effect, whose one operand has the flags of its fences
LOCAL_FENCE, GLOBAL_FENCE = 1, 2
_MOST_IDS = 2**62
_CUDA_IDS = {
    "threadIdx": "get_local_id",
    "blockIdx": "get_group_id",
    "blockDim": "get_local_size",
    "gridDim": "get_num_groups",
}
_UNIFORM = ("get_group_id", "get_num_groups", "get_global_size", "get_enqueued_local_size")


def launch_value(symbols: Symbols, function: str, axis: int, is_opencl: bool) -> Term | None:
    if symbols.viewpoint.value:
        return symbols.viewpoint.value(function, axis)
    if function in ("get_local_id", "get_local_size"):
        return (symbols.local_ids if function == "get_local_id" else symbols.group_sizes)[axis]
    if function == "get_global_id":
        return _origin(symbols, axis) + symbols.local_ids[axis]
    if function == "get_global_offset":
        return _offset(symbols, axis)
    most = _MOST_IDS if is_opencl else 2**31 - 1
    return symbols.shared(f"#{function} {axis}", (0, most)) if function in _UNIFORM else None


def _origin(symbols: Symbols, axis: int) -> Term:
    """In two halves, since most kernels keep only the lower."""
    low = symbols.shared(f"#origin {axis}", (0, 2**32 - 1))
    return low + symbols.shared(f"#high origin {axis}", (0, _MOST_IDS >> 32)) * 2**32


def _offset(symbols: Symbols, axis: int) -> Term:
    """A group starts that far on from its number times its size, unless it is the short last one of larger groups.

    The grid is then larger than so many groups of this size.
    """
    group, groups, items, other = (
        symbols.shared(f"#get_{name} {axis}", (0, _MOST_IDS))
        for name in ("group_id", "num_groups", "global_size", "global_offset")
    )
    side = symbols.group_sizes[axis]
    is_even = at_most(items, terms.wrap(groups * side, 0, 2**64))  # as a kernel tests it; a wrap only makes it less
    return terms.choose(is_even, _origin(symbols, axis) - group * side, other)


def built_in_variable(machine: Evaluation, name: str, type_: Type) -> Term | None:
    if name == "warpSize":
        return terms.constant(32) if machine.language == "cuda" else machine.symbols.shared(name, (32, 64))
    if name not in _CUDA_IDS:
        return None
    values = (launch_value(machine.symbols, _CUDA_IDS[name], axis, is_opencl=False) for axis in range(3))
    unknown = terms.symbol(name, (0, 2**32 - 1))
    return machine.composed([(4 * axis, type_.inner or INT, value or unknown) for axis, value in enumerate(values)])


def call_library(machine: Evaluation, node: Node) -> Term:
    function = node.text.rpartition("::")[2].partition("<")[0]
    given, types = [machine.value(part) for part in node.children], [part.type for part in node.children]
    is_axis = len(given) == 1 and given[0].op == "constant" and 0 <= given[0].value < 3
    if is_axis and (value := launch_value(machine.symbols, function, given[0].value, is_opencl=True)):
        return value
    is_integral = is_integer(node.type) and all(type_.kind in ("int", "bool") for type_ in types)
    if is_integral and (value := _integer_function(machine, function, given, types, node.type)):
        return value
    if function.startswith("make_") and node.type.kind == "vector" and len(given) == node.type.length:
        return machine.composed([(number * types[0].bytes, types[0], value) for number, value in enumerate(given)])
    if value := _memory_function(machine, function, node, given):
        return value
    if function in ("barrier", "work_group_barrier", "__syncthreads"):
        return machine.effect(node, BARRIER, given[:1] or [terms.constant(LOCAL_FENCE | GLOBAL_FENCE)], node.type)
    if is_pure_call(node):
        # One with no arguments, or that asks about the launch, may tell work-items apart.
        ids = machine.symbols.viewpoint.ids if not given or function.startswith("get_") else ()
        return machine.opaque(f"{node.text}{[type_[:2] for type_ in types]}", node.type, *given, *ids)
    return machine.effect(node, node.text, given, node.type)


def _integer_function(
    machine: Evaluation, function: str, given: list[Term], types: list[Type], type_: Type
) -> Term | None:
    if len(given) == 1 and fullmatch(r"(convert|as)_u?(char|short|int|long)", function):
        return machine.converted(given[0], types[0], type_)
    if len(given) == 1 and function == "abs":
        return extreme("max", given[0], given[0] * -1)
    values = [machine.converted(value, source, type_) for value, source in zip(given, types, strict=True)]
    if len(given) == 2 and (found := fullmatch(r"u?(?:ll)?(min|max)", function)):
        return extreme(found[1], *values)
    if len(given) == 3 and function == "clamp":
        return extreme("min", extreme("max", values[0], values[1]), values[2])
    if len(given) == 3 and function == "select":
        return terms.choose(terms.as_test(given[2]), values[1], values[0])
    if function in ("mul24", "mad24", "__mul24", "__umul24"):
        low, high = (-(2**23), 2**23 - 1) if type_.is_signed else (0, 2**24 - 1)
        fits = every(*(test for value in values[:2] for test in (at_most(low, value), at_most(value, high))))
        product = terms.choose(fits, values[0] * values[1], machine.opaque(function, type_, *values[:2]))
        return machine.wrapped(product + (values[2] if function == "mad24" else 0), type_)
    return None


def _memory_function(machine: Evaluation, function: str, node: Node, given: list[Term]) -> Term | None:
    types = [part.type for part in node.children]
    if vector := fullmatch(r"v(load|store)(a?)(_half)?(\d*)(_rt.)?", function):
        lane, lanes = types[-1].inner or INT, int(vector[4] or 1)
        moved = Type("vector", lane.bytes * lanes, inner=lane, length=lanes) if lanes > 1 else lane
        stride = (lanes + (lanes == 3 and bool(vector[2]))) * lane.bytes
        where, aligned = Location(None, given[-1] + given[-2] * stride), stride if vector[2] else lane.bytes
        if vector[1] == "store":
            value = machine.opaque(function, moved, given[0]) if vector[3] else given[0]
            return machine.store(where, node, moved, value, aligned)
        value = machine.load(where, node, moved, aligned)
        return machine.opaque(function, node.type, value) if vector[3] else value
    if not types or types[0].kind != "pointer" or types[0].inner is None:
        return None
    if fullmatch(r"__ld(g|ca|cs|lu)", function):
        return machine.load(Location(None, given[0]), node, types[0].inner)
    if function.startswith(("atomic", "atom_", "unsafeAtomic")) and not any(t.kind == "pointer" for t in types[1:]):
        operation = machine.opaque(function, types[0].inner, *given[1:])
        machine.touch(node, "atomic", given[0], types[0].inner, operation, 0)
        return machine.effect(node, "atomic's result", [], node.type)
    return None
