"""Finished assembly with its figures, and which of two is better."""

import re
from math import inf
from typing import NamedTuple

from aristotle.costmodel.occupancy.architectures import Architecture
from aristotle.costmodel.occupancy.limits import occupancy, waves_per_simd
from aristotle.tools.amd_scheduler.assembly import modelled_length
from aristotle.tools.amd_scheduler.targets import usage
from aristotle.tools.occupancy.amd_compiler import Resources, read_resources

# A smaller saving says nothing, in so plain a model.
LEAST_SAVING = 0.01
_COUNTS = re.compile(r"gpr_count|spill_count|next_free_|accum_offset|reserve_|private_segment(_fixed_size|_wave| \d)")
_ARGUMENTS = re.compile(r"^  [ -] \.args:\n(?:      .*\n)+", re.MULTILINE)


class Compiled(NamedTuple):
    assembly: str
    resources: Resources
    waves: int  # on a SIMD
    groups: int  # on a unit
    length: float  # modelled cycles

    def is_better_than(self, other: "Compiled") -> bool:
        """More groups that repay their length, or as many and shorter; never with fewer waves or more spilling."""
        ours, theirs = self.resources, other.resources
        if self.waves < other.waves or ours.spills > theirs.spills or ours.scratch_bytes > theirs.scratch_bytes:
            return False
        if self.groups > other.groups:
            return self.length <= other.break_even_length(self.groups)
        return self.groups == other.groups and self.length <= other.length * (1 - LEAST_SAVING)

    def break_even_length(self, groups: int) -> float:
        """Even if waves never had to share anything, more groups of a greater length would finish less work."""
        return self.length * groups / self.groups if self.groups else inf

    @property
    def interface(self) -> list[str]:
        """What the runtime is told of the kernel, but for its registers and scratch."""
        lines = re.findall(r"^\t\t\.amdhsa_.*", self.assembly, re.MULTILINE)
        lines += self.assembly.partition("\t.amdgpu_metadata\n")[2].splitlines()
        return [line for line in lines if not _COUNTS.search(line)]


def with_arguments_of(original: str, assembly: str) -> str:
    """Machine IR forgets the hidden argument for `extern __shared__`, and no order changes a kernel's arguments."""
    found = _ARGUMENTS.search(original)
    return _ARGUMENTS.sub(lambda _: found[0], assembly) if found else assembly


def measured(assembly: str, arch: Architecture, launch_local_bytes: int) -> Compiled:
    (resources,) = read_resources(assembly)
    used = usage(resources, launch_local_bytes)
    groups, length = occupancy(arch, used).groups_per_unit, modelled_length(assembly, resources.symbol, arch.name)
    return Compiled(assembly, resources, waves_per_simd(arch, used), groups, length)
