"""The memory traffic of a whole launch, whichever arrays it stages."""

from math import prod
from typing import NamedTuple

from aristotle.costmodel.counts.streams import Streams
from aristotle.transform.plan.tiles import moving_loops


class Traffic(NamedTuple):
    groups: int
    group_items: int
    group_width: int
    read_bytes: float
    written_bytes: float
    largest_reread_bytes: float  # of the arrays that far-apart groups read again
    rereads: float  # how often that one is read
    doubles: bool
    integers: bool  # no floating point, so sums can be reordered
    has_runtime_sizes: bool
    is_guarded: bool
    arrays: int
    items_per_active: float  # 1 when every work-item passes the kernel's guard
    checks_bounds: bool  # against sizes that are passed at run time, so a fill works out its limits too
    second_pass_bytes: float  # that a later loop reads again
    active_groups: float  # the share, where many work-items fail the guard
    active_warps: float  # within those groups


def traffic(streams: Streams) -> Traffic:
    kernel, footprints, active = streams.kernel, streams.footprints, streams.activity
    groups = prod(kernel.groups)
    read = written = again = 0.0
    reread = (0.0, 1.0)
    for array, footprint in footprints.items():
        modes = {access.mode for access in kernel.arrays[array]}
        moved = footprint.total_bytes * (active.groups if footprint.distinct_groups > 1 else 1)
        read += moved * (modes != {"write"})
        written += moved * (modes != {"read"})
        passes = {a.loops[0] for a in kernel.arrays[array] if a.mode == "read" and moving_loops(a)}
        again += footprint.total_bytes * max(0, len(passes) - 1)
        times = groups * footprint.group.sectors * streams.widths.sector_bytes / footprint.total_bytes
        if footprint.distinct_groups < groups or times > 8:
            reread = max(reread, (footprint.total_bytes, times))
    doubles = any(array.element.scalar == "double" for array in footprints)
    integers = not (kernel.ops.special or any(array.element.is_float for array in footprints))
    return Traffic(
        groups,
        kernel.group_items,
        kernel.group[0],
        read,
        written,
        *reread,
        doubles,
        integers,
        bool(kernel.runtime_args),
        bool(kernel.active),
        len(footprints),
        active.items_per_active,
        kernel.guard is not None and not kernel.runtime_args.isdisjoint(kernel.guard.names),
        again,
        active.groups,
        active.warps,
    )
