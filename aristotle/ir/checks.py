"""Checks that need the whole kernel: every name is known, and every expression is defined and bounded."""

from collections.abc import Mapping
from math import prod

from aristotle.errors import InputError
from aristotle.ir.bounds import Range, UnboundedError, bounds
from aristotle.ir.expr import Expr, contains
from aristotle.ir.kernel import Kernel, Loop, trip_range

MAX_ITERATIONS = 2**32
CONSTANT_BYTES = 64 * 1024  # what OpenCL guarantees, and what GPUs have


def check_expression(expr: Expr, ranges: Mapping[str, Range], field: str) -> Range:
    try:
        return bounds(expr, ranges)
    except UnboundedError as error:
        raise InputError(field, f"{error}; bound it") from None
    except KeyError as error:
        (unknown,) = error.args
        if unknown.startswith("#"):
            raise InputError(field, "random belongs in an access's index or guard") from None
        raise InputError(
            field, f"{unknown} is not known here; give its value in args (--arg {unknown}=...), or its loop"
        ) from None


def check_kernel(kernel: Kernel, fields: tuple[str, ...]) -> None:
    """`fields` names where each access was given."""
    launch = Kernel((), kernel.grid, kernel.group, kernel.args).ranges
    if kernel.guard:
        check_expression(kernel.guard, launch, "guard")
    scopes: dict[tuple[Loop, ...], dict[str, Range]] = {(): launch}
    for access, field in zip(kernel.accesses, fields, strict=False):
        for depth, loop in enumerate(access.loops, 1):
            if access.loops[:depth] not in scopes:
                outer = scopes[access.loops[: depth - 1]]
                reach = _check_loop(loop, outer, kernel, f"{field}.loops.{loop.name}")
                scopes[access.loops[:depth]] = {**outer, loop.name: reach}
        low, high = check_expression(access.index, scopes[access.loops], f"{field}.index")
        if access.guard:
            check_expression(access.guard, scopes[access.loops], f"{field}.guard")
        if access.array.space == "constant" and (high - low + 1) * access.array.element.bytes > CONSTANT_BYTES:
            raise InputError(f"{field}.space", "constant memory holds 64 KiB and this array is larger; use global")
    for access, field in zip(kernel.accesses, fields, strict=False):
        if prod(kernel.trips[loop.name][1] for loop in access.loops) > MAX_ITERATIONS:
            raise InputError(f"{field}.loops", "these loops run more than 2^32 times a work-item; shorten them")


def _check_loop(loop: Loop, outer: dict[str, Range], kernel: Kernel, field: str) -> Range:
    if loop.name in outer:
        raise InputError(field, f"{loop.name} is also in args; rename one")
    start, stop, step = (check_expression(part, outer, field) for part in (loop.start, loop.stop, loop.step))
    if not loop.step.names <= kernel.size_names or step[0] < 1:
        raise InputError(field, "the step must be positive and the same everywhere; to go down, flip the index")
    if contains(loop.start, "random") or contains(loop.stop, "random"):
        raise InputError(field, "random belongs in an access's index or guard; give the average count")
    if stop[1] <= start[0] or trip_range(loop, outer)[1] == 0:
        raise InputError(field, "this loop never runs; its stop must be above its start")
    return start[0], stop[1] - 1
