"""What library functions do to a local array that they are given: WMMA, asynchronous copies, CUB and clusters."""

from collections.abc import Sequence
from dataclasses import replace
from re import fullmatch, search
from typing import Literal

from aristotle.frontend.source.arithmetic import OperatorEvaluator, target_bytes
from aristotle.frontend.source.synchronising import CUB_CLASS
from aristotle.frontend.source.values import Pointer, Value
from aristotle.ir.expr import Expr, const
from aristotle.ir.trace import BulkAccess, Region
from aristotle.ir.tree import Node

_MATRIX_ALIGNMENT = 16  # of each row. The guide asks for 32 at the start, and the device for less.
_FRAGMENT = r"fragment<[\w:]*?(matrix_a|matrix_b|accumulator), (\d+), (\d+), (\d+),(.*)"


def local_view(function: str, node: Node, given: Sequence[Value]) -> Value | None:
    """The result of a call that only makes a way to reach a local array."""
    last = given[1 if function == "map_shared_rank" else -1] if given else None
    if not (isinstance(last, Pointer) and isinstance(last.target, Region) and last.target.storage == "local"):
        return None
    if function == "map_shared_rank":
        return last._replace(target=replace(last.target, view_of=last.target.view_of or last.target, is_remote=True))
    # A collective stands for its storage.
    return last if "cub::" in node.text and fullmatch(CUB_CLASS, function) else None


def bulk_access(
    machine: OperatorEvaluator, function: str, node: Node, given: Sequence[Value], pointer: Value
) -> BulkAccess | None:
    """Through `pointer`, which is one of the arguments."""
    if not isinstance(pointer, Pointer):
        return None
    places = [at for at, child in enumerate(node.children) if child.type.kind == "pointer"]
    at, start = next(at for at, value in enumerate(given) if value is pointer), pointer.offset_in(1)
    if function in ("load_matrix_sync", "store_matrix_sync"):
        return _matrix(machine, node, given, at, start)
    if at not in places[:2] or len(places) < 2 or places[1] + 1 >= len(given):
        return None
    mode: Literal["read", "write"] = "write" if at == places[0] else "read"
    size = machine.folded(machine.number(given[places[1] + 1]))
    if function == "__pipeline_memcpy_async":
        return BulkAccess("copy", mode, "item", start, size, alignment=max(1, size.value))
    if function == "memcpy_async":
        return BulkAccess("copy", mode, "group" if places[0] else "item", start, size) if _is_plain(node) else None
    if fullmatch(r"async_work_group(_strided)?_copy", function):
        return BulkAccess("copy", mode, "group", start, size * target_bytes(node.children[at].type))
    return None


def _is_plain(copy: Node) -> bool:
    """Whether a whole block or one thread makes it."""
    return "tile" not in copy.children[0].type.name


def _matrix(machine: OperatorEvaluator, node: Node, given: Sequence[Value], at: int, start: Expr) -> BulkAccess | None:
    type_ = node.children[1 - at].type
    found = search(_FRAGMENT, (type_.inner if type_.kind == "pointer" and type_.inner else type_).name)
    if not found or at > 1:
        return None
    m, n, k = map(int, found.groups()[1:4])
    rows, columns = {"matrix_a": (m, k), "matrix_b": (k, n), "accumulator": (m, n)}[found[1]]
    layout = machine.folded(machine.number(given[3])).value if found[1] == "accumulator" and given[3:] else 0
    if "col_major" in found[5] or layout:
        rows, columns = columns, rows
    size = target_bytes(node.children[at].type)
    pitch = machine.number(given[2]) * size
    return BulkAccess(
        "matrix", "read" if at else "write", "warp", start, const(columns * size), rows, pitch, _MATRIX_ALIGNMENT
    )
