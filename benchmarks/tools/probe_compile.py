"""Compiles the integer sum's family for GPUs that are not here. Nothing is run.

python -m benchmarks.tools.probe_compile [--clang CLANG] [--flag=FLAG ...]

HIP goes to gfx908 against HIP's own headers, CUDA through nvcc, and OpenCL with its inline PTX through clang and ptxas.
"""

import re
import subprocess
import sys
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

from aristotle.device.probing.sum_family import ReductionVariant
from aristotle.device.probing.sum_source import sum_source
from benchmarks import script_parser

# What NVIDIA's OpenCL compiler has built in.
_NVIDIA_BUILT_INS = """
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#define get_local_id(axis) __nvvm_read_ptx_sreg_tid_x()
#define get_group_id(axis) __nvvm_read_ptx_sreg_ctaid_x()
#define get_num_groups(axis) __nvvm_read_ptx_sreg_nctaid_x()
#define barrier(flags) __syncthreads()
#define atomic_add __sync_fetch_and_add
#define atom_add __sync_fetch_and_add
#define atom_xchg __sync_lock_test_and_set
"""


def members() -> list[ReductionVariant]:
    """Every way of combining, reading and finishing, at a few sizes."""
    sizes = ((64, 1, 1), (128, 2, 3), (256, 4, 16), (1024, 4, 8), (64, 16, 4))
    ways = product(("global", "local", "tree", "warp"), sizes, ("striped", "blocked"), ("none", "bypass", "stream"))
    every = [
        ReductionVariant(way, *size, *rest, finish) for way, size, *rest in ways for finish in ("cleared", "counted")
    ]
    return [member for member in every if member.is_sound()]


def main() -> int:
    parser = script_parser(__doc__)
    parser.add_argument("--clang", default="clang-15", help="one that finds HIP's headers and ROCm's device libraries")
    parser.add_argument("--flag", action="append", default=[], help="for HIP, such as --flag=--rocm-path=/usr")
    options = parser.parse_args()
    nvptx = ["-target", "nvptx64-nvidia-nvcl", "-march=sm_80", "-Xclang", "-target-feature", "-Xclang", "+ptx75"]
    commands = {
        "hip": [[options.clang, "-xhip", "--offload-arch=gfx908", "--cuda-device-only", "-O3", "-S", *options.flag]],
        "cuda": [["nvcc", "-x", "cu", "-arch=sm_90", "-ptx"], ["ptxas", "-arch=sm_90", "-v"]],
        "opencl": [[options.clang, "-xcl", *nvptx, "-O3", "-S"], ["ptxas", "-arch=sm_90", "-v"]],
    }
    failed = 0
    for language, steps in commands.items():
        sources = dict.fromkeys(sum_source(member, language, "NAME") for member in members())
        text = "\n".join(source.replace("NAME", f"sum{number}") for number, source in enumerate(sources))
        try:
            report = compiled(_NVIDIA_BUILT_INS * (language == "opencl") + text, steps)
        except (subprocess.CalledProcessError, OSError) as error:
            failed += 1
            print(f"{language}: FAILED {getattr(error, 'stderr', error)}"[:2000])
            continue
        registers = [int(count) for count in re.findall(r"(?:; NumVgprs:|Used) (\d+)", report)]
        spills = sum(int(size) > 0 for size in re.findall(r"(?:; ScratchSize: |frame, )(\d+)", report))
        failed += len(registers) != len(sources)
        print(f"{language}: {len(registers)} of {len(sources)} compile, not run", end="; ")
        print(f"{min(registers)} to {max(registers)} registers; {spills} spill")
    return int(failed > 0)


def compiled(text: str, steps: list[list[str]]) -> str:
    """What the compilers print and write."""
    with TemporaryDirectory() as folder:
        path, report = Path(folder, "source"), ""
        path.write_text(text)
        for number, command in enumerate(steps):
            source, path = path, Path(folder, f"{number}.ptx")
            run = subprocess.run([*command, source, "-o", path], capture_output=True, text=True, check=True)
            report += run.stderr + (path.read_text() if number == 0 else "")
    return report


if __name__ == "__main__":
    sys.exit(main())
