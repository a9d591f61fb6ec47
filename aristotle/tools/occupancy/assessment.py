"""One kernel's occupancy with its ways out, as words and as JSON."""

from typing import Any, NamedTuple

from aristotle.costmodel.occupancy.architectures import Architecture
from aristotle.costmodel.occupancy.limits import Occupancy, Resource, Usage, occupancy, waves_per_simd
from aristotle.costmodel.occupancy.steps import better_group, next_step

LIMITS: dict[Resource, str] = {
    "waves": "wave slots",
    "groups": "group slots",
    "registers": "registers",
    "scalar_registers": "scalar registers",
    "local_bytes": "local memory",
    "barriers": "barriers",
}
_AMOUNTS = LIMITS | {"local_bytes": "bytes of local memory"}


class Assessment(NamedTuple):
    arch: Architecture
    usage: Usage
    compiler: str | None = None  # that gave the registers
    spilled_bytes: int = 0  # of a work-item
    is_whole: bool = True  # or else something that it uses is not known, so it may hold fewer

    @property
    def resident(self) -> Occupancy:
        return occupancy(self.arch, self.usage)

    def as_json(self) -> dict[str, Any]:
        arch, usage, resident = self.arch, self.usage, self.resident
        step, group = next_step(arch, usage), better_group(arch, usage)
        return {
            "arch": arch.name,
            **usage._asdict(),
            "registers": usage.registers or None,
            "compiler": self.compiler,
            "spilled_bytes": self.spilled_bytes,
            **_figures(resident),
            "is_upper_bound": not self.is_whole,
            "waves_per_simd": waves_per_simd(arch, usage) if arch.vendor == "amd" else None,
            "limited_by": resident.limited_by,
            "limits": resident.limits,
            "next_step": step and {"at_most": step.most, **_figures(step.reached)},
            "better_group": group and {"group_items": group[0], **_figures(group[1])},
        }

    def sentences(self) -> list[str]:
        arch, usage, resident = self.arch, self.usage, self.resident
        limits = " and ".join(LIMITS[resource] for resource in resident.limited_by)
        holds = f"{'at most ' * (not self.is_whole)}{_held(arch, resident)}"
        if not resident.groups_per_unit:
            said = [f"It cannot be launched: one group needs more {limits} than {arch.name} gives it."]
        else:
            said = [f"Each {arch.unit} holds {holds}" + (f", limited by {limits}." if resident.share < 1 else ".")]
        if arch.vendor == "amd" and resident.groups_per_unit:
            said.append(f"LLVM's figure is {waves_per_simd(arch, usage)} of {arch.simd_waves} waves on a SIMD.")
        if step := next_step(arch, usage):
            cuts = " and ".join(
                f"{most:,} {_AMOUNTS[resource]} ({getattr(usage, resource) - most:,} fewer)"
                for resource, most in step.most.items()
            )
            said.append(f"With at most {cuts}, it would hold {_held(arch, step.reached)}.")
        if group := better_group(arch, usage):
            same = " and the same local memory" * bool(usage.local_bytes)
            said.append(f"With groups of {group[0]}{same}, it would hold {_held(arch, group[1])}.")
        if arch.static_local_bytes < usage.local_bytes <= arch.group_local_bytes:
            said.append(f"Past {arch.static_local_bytes:,} bytes it needs CUDA's opt-in to more dynamic shared memory.")
        if self.spilled_bytes:
            said.append(f"Each work-item already spills {self.spilled_bytes:,} bytes to memory.")
        return said

    def uses(self) -> str:
        amounts = [f"{amount:,} {_AMOUNTS[key]}" for key in _AMOUNTS if (amount := getattr(self.usage, key, 0))]
        # One barrier is what any group can have.
        return ", ".join([f"groups of {self.usage.group_items}", *(text for text in amounts if text != "1 barriers")])


def _figures(resident: Occupancy) -> dict[str, Any]:
    groups, waves, share, _ = resident
    return {"groups_per_unit": groups, "waves_per_unit": waves, "occupancy": share}


def _held(arch: Architecture, resident: Occupancy) -> str:
    groups, waves, share, _ = resident
    return f"{groups} group{'s' * (groups != 1)} ({waves} of {arch.waves} waves, {share:.0%})"
