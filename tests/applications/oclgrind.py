"""Runs a kernel under Oclgrind with each buffer cut to the elements that the original touches.

The ends are found by Oclgrind itself, so they owe nothing to Aristotle's reading of the kernel: the original runs on
buffers that are too short, and the invalid accesses give its lowest and highest addresses.
"""

import re
import subprocess
from collections.abc import Collection
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from aristotle.device.verify.job import VerifyJob

Cuts = dict[str, tuple[int, int]]  # by buffer: the first element kept, and the one after the last

_INVALID = re.compile(r"Invalid (?:read|write) of size (\d+) at global memory address 0x([0-9a-f]+)")
# Oclgrind keeps a buffer's number in an address's top 16 bits.
_NEAR_BYTES = 2**40
_GROWTH = 16
_TIMEOUT_SECONDS = 300


def touched(job: VerifyJob, whole: Collection[str]) -> Cuts:
    """The buffers in `whole` stay uncut: where indices depend on data, other data would reach other elements."""
    counts = {buffer.name: buffer.bytes // buffer.dtype.itemsize for buffer in job.buffers}
    lows = {name: 0 for name in counts if name in whole}
    highs = {name: counts[name] for name in lows}
    step = 1
    while unsure := [name for name in counts if name not in lows or name not in highs]:
        # Once a cut leaves nothing, every access is reported.
        cuts = {name: (0, count) for name, count in counts.items()}
        for name in unsure:
            low, high = lows.get(name, step), highs.get(name, counts[name] - step)
            cuts[name] = (low, high) if low < high else (counts[name], counts[name] + 1)
        for name, outside in _strays(job, cuts).items():
            if name in unsure:
                (low, high), is_empty = cuts[name], cuts[name][0] == counts[name]
                if is_empty or min(outside, default=low) < low:
                    lows[name] = min(outside, default=0)
                if is_empty or max(outside, default=low) >= high:
                    highs[name] = max(outside, default=0) + 1
        step *= _GROWTH
    return {name: (lows[name], highs[name]) for name in counts}


def complaints(job: VerifyJob, text: str, cuts: Cuts) -> list[str]:
    """Each kind of race, divergence or invalid access once."""
    log = _simulate(job, text, cuts, "", "--data-races", "--max-errors", "20").stderr
    heads = (line for line in log.splitlines() if line.strip() and not line[0].isspace())
    return list(dict.fromkeys(re.sub(r" address 0x\w+", "", line) for line in heads))


def _strays(job: VerifyJob, cuts: Cuts) -> dict[str, list[int]]:
    """The elements that the original touches outside each cut."""
    first = " && ".join(f"get_global_id({axis}) == 0" for axis in range(3))
    prints = "".join(f'printf("%lu ", (ulong){buffer.name});' for buffer in job.buffers)
    run = _simulate(job, job.original.source.text, cuts, f"if ({first}) {{ {prints} }}", "--max-errors", "10000000")
    accesses = {int(address, 16) for _, address in _INVALID.findall(run.stderr)}
    return {
        buffer.name: [(at - origin) // buffer.dtype.itemsize for at in accesses if abs(at - origin) < _NEAR_BYTES]
        for buffer, origin in zip(job.buffers, map(int, run.stdout.split()), strict=True)
    }


def _simulate(job: VerifyJob, text: str, cuts: Cuts, extra: str, *options: str) -> subprocess.CompletedProcess[str]:
    program = job.original
    # A buffer starts at its first kept element, so the kernel's first statements move its pointers back.
    opening = "".join(f" {name} -= {low};" for name, (low, _) in cuts.items() if low) + extra
    text, found = re.subn(rf"\bvoid\s+{program.kernel}\s*\([^{{;]*\{{", lambda head: head[0] + opening, text, count=1)
    if not found:
        raise RuntimeError(f"the body of {program.kernel} was not found")
    grid = (count * side for count, side in zip(program.groups, program.group, strict=True))
    lines = ["kernel.cl", program.kernel, " ".join(map(str, grid)), " ".join(map(str, program.group))]
    buffers = {buffer.name: buffer for buffer in job.buffers}
    for argument in program.arguments:
        data = argument.data
        if argument.pointers:
            buffer = buffers[argument.name]
            low, high = (end * buffer.dtype.itemsize for end in cuts[buffer.name])
            data = np.resize(buffer.period(job.seed), high)[low:].tobytes()
        lines.append(f"<size={len(data)} uchar> {' '.join(map(str, data))}")
    with TemporaryDirectory() as folder:
        Path(folder, "kernel.cl").write_text(text, encoding="utf-8")
        Path(folder, "kernel.sim").write_text("\n".join(lines) + "\n", encoding="utf-8")
        # Unoptimised, since an optimiser can drop or guard a stray load that another compiler would keep.
        command = ["oclgrind-kernel", "--num-threads", "1", "--build-options", "-w -cl-opt-disable", *options]
        run = subprocess.run(
            [*command, "kernel.sim"], cwd=folder, capture_output=True, text=True, timeout=_TIMEOUT_SECONDS
        )
    if run.returncode:
        raise RuntimeError(f"Oclgrind ended with status {run.returncode}: {run.stderr[:400]}")
    return run
