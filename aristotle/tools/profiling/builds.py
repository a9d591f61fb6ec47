"""Choosing a build of an instrumented kernel for NVIDIA, where any change can move ptxas to other code."""

from collections.abc import Callable, Iterable, Iterator

from aristotle.costmodel.occupancy.architectures import Architecture
from aristotle.costmodel.occupancy.limits import Usage, occupancy
from aristotle.device.verify.job import Program
from aristotle.frontend.source.grids import MOST_BLOCKS
from aristotle.tools.profiling.instrumenting import with_definitions
from aristotle.tools.profiling.summary import MOST_OVERHEAD

# ptxas ignores a cap on the registers of a kernel that declares its group's size.
_NO_BOUNDS = """#ifdef __CUDACC__
#undef __launch_bounds__
#define __launch_bounds__(...)
#else
#define reqd_work_group_size(x, y, z) work_group_size_hint(x, y, z)
#endif"""


def is_same_occupancy(arch: Architecture, usage: Usage | None, other: Usage | None) -> bool:
    """Also if the compiler told of neither."""
    if usage is None or other is None:
        return usage is other
    return occupancy(arch, usage).groups_per_unit == occupancy(arch, other).groups_per_unit


def with_same_occupancy(
    arch: Architecture, plain: Program, probed: Program, usage_of: Callable[[Program], Usage | None]
) -> Iterator[Program]:
    """The builds that keep the occupancy, each made when it is asked for. If none does, `probed`.

    The probes need no register for long, but can move ptxas a step up or down. Under a cap, it takes about all of it.
    """
    usage = usage_of(plain)
    if usage is None:
        yield probed
        return

    counts = range(usage.registers, arch.most_registers + 1)
    most = max(count for count in counts if is_same_occupancy(arch, usage, usage._replace(registers=count)))
    forms = [probed]
    # OpenCL's driver runs a taller or deeper grid in pieces, and the hardware numbers each piece's groups from zero.
    if max(probed.groups[1:]) <= MOST_BLOCKS:
        forms.append(with_definitions(probed, "#define ARISTOTLE_HARDWARE_IDS"))
    capped = (with_definitions(form, _NO_BOUNDS)._replace(most_registers=most) for form in forms)
    builds = (build for build in (*forms, *capped) if is_same_occupancy(arch, usage, usage_of(build)))
    yield next(builds, probed)
    yield from builds


def least_slowed(builds: Iterable[Program], overhead_of: Callable[[Program], float]) -> Program:
    """Or the first whose overhead is small. A worse schedule of a hot loop can cost a third of the time."""
    overheads: dict[Program, float] = {}
    for build in builds:
        overheads[build] = overhead_of(build)
        if overheads[build] <= MOST_OVERHEAD / 2:
            break
    return min(overheads, key=overheads.__getitem__)
