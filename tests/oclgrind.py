"""Running a kernel under Oclgrind, at a launch that is small enough for it."""

import os
import subprocess
from math import prod
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from aristotle.device.verify.job import VerifyJob
from aristotle.device.verify.opencl import whole_text
from aristotle.errors import AristotleError
from aristotle.frontend.project.settings import Launch, Settings
from aristotle.frontend.project.sources import Source
from aristotle.frontend.source.analysis import Analysis
from aristotle.ir.tree import Input

MOST_BYTES = 2**22
SECONDS = 30
# Oclgrind cannot run this hint to the optimiser.
_NO_ASSUMING = "#define __builtin_assume(test)\n"
_SMALL_GROUPS = {1: (8,), 2: (4, 3), 3: (4, 2, 2)}
_LARGE_ROLES = ("extent", "length", "pitch", "total")


def as_source(given: Input, settings: Settings | None = None) -> Source:
    return Source(given, settings or Settings(), given.path, Launch(), ())


def tiny(analysis: Analysis, is_ragged: bool) -> Analysis:
    """With two groups along each axis. Ragged sizes differ from each other, and the group need not divide them."""
    facts, trace = analysis.facts, analysis.trace
    axes = [axis for axis in range(3) if facts.grid[axis] > 1]
    group = list(facts.group)
    if not facts.is_group_known and not any(region.storage == "local" for region in trace.regions):
        for axis, side in zip(axes, _SMALL_GROUPS.get(len(axes), ()), strict=True):
            group[axis] = side
    grid = [2 * side if axis in axes else side for axis, side in enumerate(group)]
    large = [size for size, role in facts.guessed.items() if role in _LARGE_ROLES or facts.values[size] > 64]
    side = max(grid) if prod(group) > 16 else 16 if not is_ragged else max(grid) + 1
    sizes = {size: side - is_ragged * (2 + number % 3) for number, size in enumerate(large)}
    return analysis.at(Launch(tuple(grid), tuple(group), sizes))


def grind(
    job: VerifyJob,
    *options: str,
    text: str | None = None,
    environment: dict[str, str] | None = None,
    seconds: float = SECONDS,
) -> str:
    """What Oclgrind reports for the original, or for `text` in its place. Raises AristotleError if it cannot run."""
    program = job.original if text is None else job.original.with_text(text)
    if sum(buffer.bytes for buffer in job.buffers) > MOST_BYTES:
        raise AristotleError("its buffers are too large to simulate")
    grid = [count * side for count, side in zip(program.groups, program.group, strict=True)]
    lines = ["kernel.cl", program.kernel, " ".join(map(str, grid)), " ".join(map(str, program.group))]
    buffers = {buffer.name: buffer for buffer in job.buffers}
    for argument in program.arguments:
        data = np.frombuffer(argument.data, np.uint8)
        if argument.pointers:
            buffer = buffers[argument.pointers[0][1]]
            data = np.resize(buffer.period(job.seed), buffer.bytes)
            for offset, pinned in buffer.pins:
                data[offset : offset + len(pinned)] = pinned
        numbers = " ".join(map(str, data.tolist()))
        lines.append(
            f"<size={argument.local_bytes}>" if argument.local_bytes else f"<size={len(data)} uchar> {numbers}"
        )
    folders = (Path(program.source.path).parent, *program.source.include_folders)
    # Unoptimised code makes the accesses and passes the barriers that the source has.
    build = " ".join(["-w -cl-opt-disable", *(f"-I{folder}" for folder in folders)])
    with TemporaryDirectory() as folder:
        Path(folder, "kernel.cl").write_text(_NO_ASSUMING + whole_text(program.source), encoding="utf-8")
        Path(folder, "run.sim").write_text("\n".join([*lines, ""]), encoding="utf-8")
        command = ["oclgrind-kernel", "--num-threads", "1", "--build-options", build, *options, "run.sim"]
        try:
            done = subprocess.run(
                command, cwd=folder, env=os.environ | (environment or {}), capture_output=True, timeout=seconds
            )
        except subprocess.TimeoutExpired:
            raise AristotleError("Oclgrind takes too long") from None
    report = done.stderr.decode(errors="replace")
    if done.returncode or "FATAL ERROR" in report:
        raise AristotleError(f"Oclgrind cannot run it: {' '.join(report.split())[:200]}")
    return report
