"""A kernel's occupancy, and the resource that limits it."""

from typing import Literal, NamedTuple

from aristotle.costmodel.occupancy.architectures import Architecture

Resource = Literal["waves", "groups", "registers", "scalar_registers", "local_bytes", "barriers"]


class Usage(NamedTuple):
    """What one group asks for. A resource at 0 limits nothing."""

    group_items: int
    registers: int = 0  # of a work-item; on AMD, vector and accumulation registers as LLVM totals them
    local_bytes: int = 0
    scalar_registers: int = 0  # of a wave, on AMD
    barriers: int = 0  # named ones, on NVIDIA


class Occupancy(NamedTuple):
    groups_per_unit: int  # 0 if the kernel cannot be launched
    waves_per_unit: int
    share: float  # of the unit's wave slots
    limits: dict[Resource, int]  # the groups that each resource alone would allow

    @property
    def limited_by(self) -> list[Resource]:
        return [resource for resource, groups in self.limits.items() if groups == self.groups_per_unit]


def occupancy(arch: Architecture, usage: Usage) -> Occupancy:
    waves = group_waves(arch, usage.group_items)
    limits: dict[Resource, int] = {"waves": arch.waves // waves if usage.group_items <= arch.group_items else 0}
    if waves > 1 or not arch.one_wave_groups_are_free:
        limits["groups"] = arch.groups
    if usage.registers:
        limits["registers"] = _waves_by_registers(arch, usage.registers) * arch.simds // waves
    if usage.scalar_registers and arch.scalar_steps:
        limits["scalar_registers"] = _waves_by_scalars(arch, usage.scalar_registers) * arch.simds // waves
    if usage.local_bytes:
        taken = _rounded(usage.local_bytes + arch.reserved_local_bytes, arch.local_granule_bytes)
        limits["local_bytes"] = arch.local_bytes // taken if usage.local_bytes <= arch.group_local_bytes else 0
    if usage.barriers and arch.barriers:
        limits["barriers"] = arch.barriers // usage.barriers
    groups = min(limits.values())
    return Occupancy(groups, groups * waves, groups * waves / arch.waves, limits)


def waves_per_simd(arch: Architecture, usage: Usage) -> int:
    """LLVM's `; Occupancy:`, which AMD's tools show.

    It can exceed what `occupancy` allows: it counts the waves of a group that only partly fits the registers, and
    does not round local memory up.
    """
    groups = occupancy(arch, Usage(usage.group_items)).groups_per_unit
    if usage.local_bytes:
        groups = min(groups, arch.local_bytes // usage.local_bytes)
    bounds = [arch.simd_waves, -(-groups * group_waves(arch, usage.group_items) // arch.simds)]
    if usage.registers:
        bounds.append(_waves_by_registers(arch, usage.registers))
    if usage.scalar_registers and arch.scalar_steps:
        bounds.append(_waves_by_scalars(arch, usage.scalar_registers))
    return min(bounds)


def registers_for_waves(arch: Architecture, simd_waves: int) -> int:
    """The most that leave room for this many waves on a SIMD."""
    return min(arch.most_registers, arch.simd_registers // simd_waves // arch.register_granule * arch.register_granule)


def group_waves(arch: Architecture, group_items: int) -> int:
    return -(-group_items // arch.wave_items)


def _waves_by_registers(arch: Architecture, registers: int) -> int:
    return arch.simd_registers // _rounded(registers, arch.register_granule) if registers <= arch.most_registers else 0


def _waves_by_scalars(arch: Architecture, registers: int) -> int:
    return next((waves for most, waves in arch.scalar_steps if registers <= most), 0)


def _rounded(amount: int, granule: int) -> int:
    return -(-amount // granule) * granule
