"""The occupancy of a kernel in a file, and of its staged rewrite, from what the compiler says they use."""

from collections.abc import Collection
from math import prod
from typing import NamedTuple

from aristotle.advisor.prediction.platforms import PlatformModel
from aristotle.advisor.rewriting.rewrite import rewrite
from aristotle.costmodel.occupancy.architectures import Architecture
from aristotle.costmodel.occupancy.limits import Usage
from aristotle.errors import AristotleError, InputError
from aristotle.frontend.source.analysis import Analysis
from aristotle.frontend.source.expressions import UnreadableError
from aristotle.ir.description import shape_text
from aristotle.ir.tree import Input
from aristotle.tools.occupancy.amd_compiler import kernel_resources
from aristotle.tools.occupancy.amd_tools import CompileError
from aristotle.tools.occupancy.assessment import Assessment
from aristotle.tools.occupancy.nvidia_compiler import NoCompilerError, compile_for_nvidia

_USUAL_GROUP = (256, 1, 1)


class GivenResources(NamedTuple):
    registers: int | None = None  # in place of the compiler's
    scalar_registers: int = 0
    launch_local_bytes: int | None = None


class OccupancyComparison(NamedTuple):
    original: Assessment
    staged: Assessment | None
    stage: tuple[str, ...]
    refusal: str | None  # why nothing is staged
    assumed: tuple[str, ...]


def compare(
    analysis: Analysis,
    arch: Architecture,
    platform_model: PlatformModel,
    given: GivenResources,
    stage: Collection[str] | None = None,
) -> OccupancyComparison:
    """The staging is planned for `platform_model`."""
    group, assumed = _group(analysis)
    added_bytes, is_added_known = _launch_local_bytes(analysis, given, assumed)
    declared = sum(region.bytes or 0 for region in analysis.local_bytes) if analysis.is_readable else 0

    def assessed(source: Input, declared_bytes: int) -> Assessment:
        assessment = Assessment(arch, Usage(prod(group), given.registers or 0, declared_bytes, given.scalar_registers))
        if given.registers is None:
            try:
                assessment = _compiled(source, analysis.name, arch, prod(group))
            except NoCompilerError as error:
                assumed.append(f"registers are not the limit, since no compiler could count them ({error})")
        usage = assessment.usage._replace(local_bytes=assessment.usage.local_bytes + added_bytes)
        is_whole = bool(usage.registers) and is_added_known and bool(assessment.compiler or analysis.is_readable)
        return assessment._replace(usage=usage, is_whole=is_whole)

    original = assessed(analysis.source.input, declared)
    if original.compiler == "clang and ptxas":
        assumed.append("the driver's compiler, which is not installed, uses as many registers as clang and ptxas")
    try:
        written = rewrite(analysis, platform_model, stage)
    except InputError:
        raise
    except AristotleError as error:
        return OccupancyComparison(original, None, (), str(error), tuple(assumed))
    staged = assessed(analysis.source.input._replace(text=written.text), declared + written.local_bytes)
    assumed = [*assumed, *analysis.facts.assumed, f"the rewrite is tuned for {platform_model.name}"]
    return OccupancyComparison(original, staged, written.stage, None, tuple(dict.fromkeys(assumed)))


def _group(analysis: Analysis) -> tuple[tuple[int, ...], list[str]]:
    if analysis.is_readable:
        return analysis.facts.group, [fact for fact in analysis.facts.assumed if fact.startswith(analysis.words.group)]
    # The compiler may take what Aristotle cannot read.
    if group := analysis.launch.group or analysis.entry.required_group:
        return group, []
    group = (analysis.entry.most_group_items, 1, 1) if analysis.entry.most_group_items else _USUAL_GROUP
    return group, [f"{analysis.words.group} {shape_text(group)}"]


def _launch_local_bytes(analysis: Analysis, given: GivenResources, assumed: list[str]) -> tuple[int, bool]:
    """What the host adds to the kernel's own, and whether that is known."""
    if given.launch_local_bytes is not None:
        return given.launch_local_bytes, True
    words = analysis.words
    try:
        regions, sizes = analysis.trace.regions, analysis.local_bytes
    except UnreadableError:
        assumed.append(f"the launch adds no {words.local_memory} (--local-bytes)")
        return 0, False
    sized_by_host = [region for region in regions if region.storage == "local" and region.bytes is None]
    for region in sized_by_host:
        size = f"the {sizes[region]:,} bytes that a {words.group} accesses" if region in sizes else "no bytes"
        assumed.append(f"the launch gives {region.name} {size} (--local-bytes)")
    dynamic_bytes = [sizes.get(region, 0) for region in sized_by_host]
    # All of a CUDA kernel's `extern __shared__` arrays start at one address.
    total = sum(dynamic_bytes) if analysis.unit.language == "opencl" else max(dynamic_bytes, default=0)
    return total, not dynamic_bytes


def _compiled(source: Input, kernel: str, arch: Architecture, group_items: int) -> Assessment:
    if arch.vendor == "nvidia":
        report, compiler = compile_for_nvidia(source, kernel, arch.name)
        usage = Usage(group_items, report.registers, report.local_bytes, barriers=report.barriers)
        return Assessment(arch, usage, compiler, report.spilled_bytes)
    try:
        used = kernel_resources(source, kernel, arch.name, min(group_items, arch.group_items))
    except (CompileError, InputError):
        raise
    except AristotleError as error:
        raise NoCompilerError(str(error)) from None
    usage = Usage(group_items, max(1, used.total_vgprs), used.local_bytes, used.sgprs)
    return Assessment(arch, usage, "clang", used.scratch_bytes if used.spills else 0)
