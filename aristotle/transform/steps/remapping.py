"""Giving a kernel's code the ids of other work-items."""

from collections.abc import Callable
from typing import NamedTuple

from aristotle.ir import build
from aristotle.ir.kernel import Shape
from aristotle.ir.tree import INT, LaunchValue, Node

_IN_CUDA: dict[str, LaunchValue] = {
    "threadIdx": "local_id",
    "blockIdx": "group_id",
    "blockDim": "group_size",
    "gridDim": "group_count",
}
_IN_OPENCL: dict[str, LaunchValue] = {
    "get_local_id": "local_id",
    "get_group_id": "group_id",
    "get_global_id": "global_id",
    "get_local_size": "group_size",
    "get_num_groups": "group_count",
    "get_global_size": "grid_size",
}


class LaunchUse(NamedTuple):
    value: LaunchValue
    axis: int


def launch_use(node: Node) -> LaunchUse | None:
    """What of the launch this expression is. CUDA's usual sum is the global id."""
    parts = node.children
    if node.kind in ("member", "lanes") and parts[0].variable and parts[0].variable.name in _IN_CUDA:
        return LaunchUse(_IN_CUDA[parts[0].variable.name], node.lanes[0] if node.lanes else node.value // 4)
    if node.kind == "call" and not node.value and node.text in _IN_OPENCL:
        axis = parts[0].children[0] if parts[0].kind == "cast" else parts[0]
        return LaunchUse(_IN_OPENCL[node.text], axis.value) if axis.kind == "int" and 0 <= axis.value < 3 else None
    for product, lane in (parts, parts[::-1]) if (node.kind, node.text) == ("binary", "+") else ():
        if (product.kind, product.text) == ("binary", "*") and (own := launch_use(lane)) and own.value == "local_id":
            factors = set(map(launch_use, product.children))
            if lane.kind != "call" and factors == {("group_id", own.axis), ("group_size", own.axis)}:
                return LaunchUse("global_id", own.axis)
    return None


def is_launch_name(node: Node) -> bool:
    if node.kind == "variable" and node.variable:
        return node.variable.name in (*_IN_CUDA, "warpSize")
    return node.kind == "call" and not node.value and node.text.startswith("get_") and "image" not in node.text


def remapped(code: Node, global_id: Callable[[int], Node], group: Shape) -> Node:
    """As the work-item with that global id runs it in groups of this shape."""

    def value(use: LaunchUse) -> Node | None:
        side = build.integer(group[use.axis])
        if use.value in ("local_id", "group_id"):
            return build.binary("%" if use.value == "local_id" else "/", global_id(use.axis), side)
        return global_id(use.axis) if use.value == "global_id" else side if use.value == "group_size" else None

    def replacement(node: Node) -> Node | None:
        is_int = node.kind == "cast" and node.type[:2] == INT[:2] and node.type.is_signed
        use = None if build.is_added(node) else launch_use(node.children[0] if is_int else node)
        new = use and value(use)
        return new if new is None or (is_int and new.type.bytes == 4) else build.cast(new, node.type)

    return build.replaced(code, replacement)
