"""`schedule`."""

import re
import sys
from argparse import Namespace
from contextlib import redirect_stdout
from math import prod
from pathlib import Path

from aristotle.app.cli.output import print_assumed, print_json, print_paragraph, print_table
from aristotle.app.cli.sources import source_from
from aristotle.costmodel.occupancy.architectures import Architecture, architecture
from aristotle.errors import InputError
from aristotle.frontend.source.analysis import Analysis, chosen_kernels
from aristotle.ir.vocabulary import Vocabulary
from aristotle.outputs import FileKind, check_output, is_stdout, write_output
from aristotle.tools.amd_scheduler import report
from aristotle.tools.amd_scheduler.kernel import Options, ScheduleResult, schedule
from aristotle.tools.amd_scheduler.latencies import ARCHITECTURES
from aristotle.tools.occupancy.amd_compiler import has_extern_shared, kernel_ir

# Only directives and comments come before the target.
_ASSEMBLY = FileKind(
    "AMD GPU assembly", re.compile(rb"(\xef\xbb\xbf)?(\s*+(?:[.;]|//).*\n)*?\s*\.amdgcn_target\b").match
)
_NOT_TIMED = (
    "Nothing was run: the registers are the compiler's counts, and the cycles are a model's, not a measurement."
)


def run_schedule(options: Namespace) -> None:
    arch = architecture(options.arch)
    if arch.name not in ARCHITECTURES:
        raise InputError("--arch", f"only AMD's machine code can be scheduled; use one of {', '.join(ARCHITECTURES)}")
    to_stdout = options.output is not None and (options.output == "-" or is_stdout(Path(options.output)))
    path = None if options.output is None or to_stdout else Path(options.output)
    if path:
        check_output(path, _ASSEMBLY, options.force, [options.file, *options.forced_includes])
    kernels = chosen_kernels(source_from(options))
    if options.output is not None and len(kernels) > 1:
        names = ", ".join(kernel.name for kernel in kernels)
        raise InputError("--output", f"takes one kernel's assembly; choose with --kernel from {names}")
    listed, assembly = [], ""
    with redirect_stdout(sys.stderr if to_stdout else sys.stdout):
        for kernel in kernels:
            result, assumed = _scheduled(kernel, arch, options)
            listed.append({"kernel": kernel.name, **report.as_json(result), "assumed": assumed})
            assembly = result.kept.assembly
            if options.format != "json":
                _print(f"{kernel.name} on {arch.name}", result, assumed, kernel.words)
        if path:
            write_output(path, _ASSEMBLY, assembly.encode(), options.force)
        if options.format == "json":
            print_json({"arch": arch.name, "kernels": listed})
        else:
            print_paragraph(_NOT_TIMED + (" To write the assembly, give --output." if options.output is None else ""))
    if to_stdout:
        sys.stdout.write(assembly)


def _scheduled(kernel: Analysis, arch: Architecture, options: Namespace) -> tuple[ScheduleResult, list[str]]:
    items = prod(kernel.launch.group) if kernel.launch.group else None
    required, words = kernel.entry.required_group, kernel.words
    if items and items > arch.group_items:
        raise InputError("--group", f"{arch.name} allows at most {arch.group_items} {words.item}s, not {items}")
    if items and required and items != prod(required):
        raise InputError("--group", f"{kernel.name} requires {words.group}s of {'x'.join(map(str, required))}")
    ir = kernel_ir(kernel.source.input, kernel.name, arch.name, items)
    result = schedule(ir, arch, Options(options.time_limit, options.local_bytes or 0, options.waves))
    used, assumed = result.default.resources, list(kernel.entry.assumed)
    if not (items or required or kernel.entry.most_group_items):
        assumed.append(f"{words.group}s of {used.group_items} (--group)")
    if options.local_bytes is None and (used.has_dynamic_local or has_extern_shared(ir)):
        assumed.append(f"the launch adds no {words.local_memory} (--local-bytes)")
    return result, assumed


def _print(title: str, result: ScheduleResult, assumed: list[str], words: Vocabulary) -> None:
    used = result.default.resources
    size = f"{words.group}s of up to {used.group_items} {words.item}s"
    print_paragraph(f"{title}: {size}, {used.local_bytes:,} bytes of static {words.local_memory}")
    print_table(report.rows(result, words), indent="  ")
    for sentence in report.sentences(result, words):
        print_paragraph(sentence, indent="  ")
    print_assumed(assumed, indent="  ")
    print(flush=True)
