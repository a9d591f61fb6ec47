"""Reading what NVIDIA's assembler reports, in `ptxas -v` and in an OpenCL driver's build log."""

import re
from typing import NamedTuple

from aristotle.errors import AristotleError


class PtxasReport(NamedTuple):
    registers: int
    local_bytes: int  # declared in the kernel
    barriers: int
    spilled_bytes: int


def report_of(log: str, kernel: str) -> PtxasReport:
    """`kernel` is the name in the source, which C++ mangles."""
    _, *parts = re.split(r"Compiling entry function '([^']+)'", log)
    entries = dict(zip(parts[::2], parts[1::2], strict=True))
    bare = kernel.partition("<")[0].rpartition("::")[2].strip()
    names = [bare] if bare in entries else [name for name in entries if f"{len(bare)}{bare}" in name]
    if len(names) != 1:
        raise AristotleError(f"the compiler reports {len(names)} kernels named {bare}; give --registers")
    # The functions that it calls are reported after it.
    entry = entries[names[0]]
    registers = re.search(r"Used (\d+) registers(.*)", entry)
    if not registers:
        raise AristotleError(f"the compiler does not report the registers of {bare}; give --registers")

    def amount(words: str, text: str) -> int:
        found = re.search(rf"(\d+) {words}", text)
        return int(found[1]) if found else 0

    counts = amount("bytes smem", registers[2]), amount("barriers", registers[2])
    return PtxasReport(int(registers[1]), *counts, amount("bytes spill stores", entry))
