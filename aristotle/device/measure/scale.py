"""How large a device's microbenchmarks may be."""

from math import log2, prod
from typing import Any, NamedTuple

from aristotle.codegen.generate.buffers import buffers, fits_int
from aristotle.device.measure.groups import GroupLimits
from aristotle.device.measure.pool import largest_array_bytes
from aristotle.ir.description import read_description
from aristotle.ir.kernel import Kernel
from aristotle.store.records import Device, Rates

# A kernel may do what the device loads from its nearest cache in this time. Conflicts make some 30 times
# slower on a GPU; on a CPU, a kernel can run longer before that outweighs compiling it.
_GPU_TARGET_NS = 5e5
_CPU_TARGET_NS = 1e7
# On a GPU, the catalogue at the paper's largest size is worth a longer wait than any other kernel.
_GPU_REFERENCE_LEEWAY = 40
# Starting a work-item and storing its result costs about as much as this many loads.
_ITEM_WORK = 8


class Scale(NamedTuple):
    work: float
    reference_work: float
    items: int
    array_bytes: int
    limits: GroupLimits
    has_doubles: bool


def scale_for(device: Device, rates: Rates, limits: GroupLimits | None = None) -> Scale:
    """Without `limits`, for a device that is known only by its stored facts."""
    limits = limits or GroupLimits(device.group_items)
    # A power of two, so that like devices measure the same kernels.
    target_ns = _GPU_TARGET_NS if device.kind == "gpu" else _CPU_TARGET_NS
    work = 2 ** round(log2(rates.cached_loads_per_ns * target_ns))
    array_bytes = largest_array_bytes(device)
    reference_work = work * (_GPU_REFERENCE_LEEWAY if device.kind == "gpu" else 3)
    return Scale(work, reference_work, array_bytes // 8, array_bytes, limits, device.has_doubles)


def work_per_item(kernel: Kernel) -> float:
    loads = sum(kernel.repeats(access.loops) for access in kernel.accesses)
    return _ITEM_WORK + loads + kernel.ops.plain / 4 + kernel.ops.special * 2


def fits(kernel: Kernel, scale: Scale, work: float) -> bool:
    return (
        prod(kernel.grid) * work_per_item(kernel) <= work
        and not scale.limits.problem(kernel.group)
        and all(buffer.bytes <= scale.array_bytes for buffer in buffers(kernel))
        and fits_int(kernel)
    )


def largest_fitting(description: dict[str, Any], scale: Scale, work: float) -> dict[str, Any] | None:
    """The description with the largest square grid that fits, up to 4096 a side or 4096 squared in a line.

    Its group shrinks to the device's limits.
    """
    group = list(scale.limits.shrunk(description["group"]))
    for power in range(24 // len(group), 5, -1):
        sized = {**description, "group": group, "grid": [max(2**power, side) for side in group]}
        if fits(read_description(sized).kernel, scale, work):
            return sized
    return None
