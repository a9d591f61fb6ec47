"""One kernel's occupancy and what would raise it, as text and as JSON."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from aristotle.costmodel.occupancy.architectures import Architecture
from aristotle.costmodel.occupancy.limits import Occupancy, Resource, Usage, occupancy, waves_per_simd
from aristotle.costmodel.occupancy.steps import better_group, next_step
from aristotle.errors import counted
from aristotle.ir.vocabulary import Vocabulary


def limits_text(resources: Iterable[Resource], words: Vocabulary, wave: str) -> str:
    """`wave` is the vendor's term: warp or wave."""
    names = {"waves": f"{wave} slots", "groups": f"{words.group} slots", "local_bytes": words.local_memory}
    return " and ".join(names.get(resource, resource.replace("_", " ")) for resource in resources)


class Assessment(NamedTuple):
    arch: Architecture
    usage: Usage
    compiler: str | None = None  # that gave the registers
    spilled_bytes: int = 0  # of a work-item
    is_whole: bool = True  # or else something that it uses is not known, so it may hold fewer

    @property
    def resident(self) -> Occupancy:
        return occupancy(self.arch, self.usage)

    @property
    def wave(self) -> str:
        return "warp" if self.arch.vendor == "nvidia" else "wave"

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

    def sentences(self, words: Vocabulary) -> list[str]:
        arch, usage, resident = self.arch, self.usage, self.resident
        limits = limits_text(resident.limited_by, words, self.wave)
        holds = f"{'' if self.is_whole else 'at most '}{self._held(resident, words)}"
        if not resident.groups_per_unit:
            said = [f"It cannot be launched: one {words.group} needs more {limits} than {arch.name} allows."]
        else:
            said = [f"Each {arch.unit} holds {holds}" + (f", limited by {limits}." if resident.share < 1 else ".")]
        if arch.vendor == "amd" and resident.groups_per_unit:
            said.append(
                f"As LLVM counts it, that is {waves_per_simd(arch, usage)} of {arch.simd_waves} waves per SIMD."
            )
        if step := next_step(arch, usage):
            cuts = " and ".join(
                f"{most:,} {_amounts(words)[resource]} ({getattr(usage, resource) - most:,} fewer)"
                for resource, most in step.most.items()
            )
            said.append(f"With at most {cuts}, it would hold {self._held(step.reached, words)}.")
        if group := better_group(arch, usage):
            same = f" and the same {words.local_memory}" if usage.local_bytes else ""
            size = f"{words.group}s of {group[0]} {words.item}s"
            said.append(f"With {size}{same}, it would hold {self._held(group[1], words)}.")
        if arch.static_local_bytes < usage.local_bytes <= arch.group_local_bytes:
            said.append(f"Past {arch.static_local_bytes:,} bytes it needs CUDA's opt-in to more dynamic shared memory.")
        if self.spilled_bytes:
            said.append(f"Each {words.item} already spills {self.spilled_bytes:,} bytes to memory.")
        return said

    def uses(self, words: Vocabulary) -> str:
        amounts = [
            f"{amount:,} {noun}" for key, noun in _amounts(words).items() if (amount := getattr(self.usage, key))
        ]
        size = f"{words.group}s of {counted(self.usage.group_items, words.item)}"
        # One barrier is what any group can have.
        return ", ".join([size, *(text for text in amounts if text != "1 barriers")])

    def _held(self, resident: Occupancy, words: Vocabulary) -> str:
        groups, waves, share, _ = resident
        return f"{counted(groups, words.group)} ({waves} of {self.arch.waves} {self.wave}s, {share:.0%} occupancy)"


def _figures(resident: Occupancy) -> dict[str, Any]:
    groups, waves, share, _ = resident
    return {"groups_per_unit": groups, "waves_per_unit": waves, "occupancy": share}


def _amounts(words: Vocabulary) -> dict[Resource, str]:
    return {
        "registers": f"registers per {words.item}",
        "scalar_registers": "scalar registers",
        "local_bytes": f"bytes of {words.local_memory}",
        "barriers": "barriers",
    }
