"""The occupancies worth seeking for a kernel, and the registers that each allows."""

from typing import NamedTuple

from aristotle.costmodel.occupancy.architectures import Architecture
from aristotle.costmodel.occupancy.limits import Usage, occupancy, registers_for_waves, waves_per_simd
from aristotle.tools.amd_scheduler.graph import Pressure, pressure
from aristotle.tools.occupancy.amd_compiler import Resources

_MOST_SCALARS = 108  # that LLVM reports, with VCC and the other reserved pairs


class OccupancyTarget(NamedTuple):
    waves: int  # on a SIMD
    groups: int  # on a unit
    vectors: int  # the most that LLVM may report
    scalars: int

    @property
    def limit(self) -> Pressure:
        return pressure(self.vectors, self.scalars, self.vectors)


def usage(resources: Resources, launch_local_bytes: int) -> Usage:
    local_bytes = resources.local_bytes + launch_local_bytes
    return Usage(resources.group_items, resources.total_vgprs, local_bytes, resources.sgprs)


def targets(arch: Architecture, given: Usage, most_waves: int | None = None) -> list[OccupancyTarget]:
    """The occupancy that `given` has, then each higher one that lets in another group, as far as local memory does."""
    found = [_target(arch, given, max(1, waves_per_simd(arch, given)))]
    for waves in range(found[0].waves + 1, min(arch.simd_waves, most_waves or arch.simd_waves) + 1):
        if (target := _target(arch, given, waves)).groups > found[-1].groups:
            found.append(target)
    return found


def ceiling_cause(arch: Architecture, given: Usage, most_waves: int | None) -> str:
    """What keeps the last of `targets` from being higher."""
    groups = targets(arch, given)[-1].groups
    if targets(arch, given, most_waves)[-1].groups < groups:
        return "--waves"
    return "local memory" if groups < occupancy(arch, Usage(given.group_items)).groups_per_unit else "the hardware"


def _target(arch: Architecture, given: Usage, waves: int) -> OccupancyTarget:
    vectors = registers_for_waves(arch, waves)
    scalars = max((most for most, allowed in arch.scalar_steps if allowed >= waves), default=_MOST_SCALARS)
    full = given._replace(registers=vectors, scalar_registers=min(scalars, _MOST_SCALARS))
    return OccupancyTarget(waves, occupancy(arch, full).groups_per_unit, vectors, full.scalar_registers)
