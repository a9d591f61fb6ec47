"""From a kernel back to a JSON description that loses nothing."""

from typing import Any

from aristotle.ir.expr import ONE, ZERO, Expr
from aristotle.ir.kernel import SCATTERED_SCRATCH, Access, Kernel, Loop


def describe(kernel: Kernel) -> dict[str, Any]:
    description: dict[str, Any] = {
        "grid": list(kernel.grid),
        "group": list(kernel.group),
        "args": dict(kernel.args),
        "runtime_args": sorted(kernel.runtime_args),
        "ops": kernel.ops._asdict(),
        "may_alias": kernel.may_alias,
        "maps": [_access(access) for access in kernel.accesses],
    }
    if kernel.guard:
        description["guard"] = _plain(kernel.guard)
    if kernel.scratch.bytes:
        description["scratch"] = {"bytes": kernel.scratch.bytes, "accesses": dict(kernel.scratch.requests)}
        description["scratch"] |= {
            field: count for field in SCATTERED_SCRATCH if (count := getattr(kernel.scratch, field))
        }
    hints = {
        "unrolled": sorted(kernel.unrolled),
        "operands": sorted(kernel.operands),
        "unsigned": sorted(kernel.unsigned),
    }
    return description | {field: names for field, names in hints.items() if names}


def _access(access: Access) -> dict[str, Any]:
    array = access.array
    entry: dict[str, Any] = {"name": array.name, "index": access.index.text, "type": array.element.name}
    if access.loops:
        entry["loops"] = {loop.name: _loop(loop) for loop in access.loops}
    if access.mode != "read":
        entry["mode"] = access.mode
    if array.space != "global":
        entry["space"] = array.space
    if access.guard:
        entry["guard"] = _plain(access.guard)
    return entry


def _loop(loop: Loop) -> Any:
    if loop.start == ZERO and loop.step == ONE:
        return _plain(loop.stop)
    return {"start": _plain(loop.start), "stop": _plain(loop.stop), "step": _plain(loop.step)}


def _plain(expr: Expr) -> int | str:
    return expr.value if expr.is_const else expr.text
