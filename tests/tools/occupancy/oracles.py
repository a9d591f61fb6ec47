"""Occupancy as NVIDIA's cuda_occupancy.h and LLVM work it out, on seeded configurations."""

import random
import shutil
import subprocess
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from aristotle.costmodel.occupancy.architectures import Architecture, architectures
from aristotle.costmodel.occupancy.limits import Usage, occupancy, waves_per_simd
from aristotle.tools.occupancy.amd_compiler import Resources, llc, read_resources

FACTORS = {"waves": 1, "registers": 2, "local_bytes": 4, "groups": 8, "barriers": 16}


def of_vendor(vendor: str) -> list[Architecture]:
    return [arch for arch in architectures().values() if arch.vendor == vendor]


def local_amount(draw: random.Random, arch: Architecture) -> int:
    """Often just at, or just past, a step."""
    step = arch.local_bytes // draw.randint(1, 33) - arch.reserved_local_bytes
    near = step // 128 * 128 + draw.choice([-128, -1, 0, 1, 128])
    return draw.choice([0, draw.randint(1, 9000), draw.randint(1, arch.local_bytes + 999), near, near])


def against_header(count: int) -> tuple[list[tuple[str, Usage]], Counter[str]]:
    """The configurations that differ in groups or in what limits them, and how often each resource is the limit."""
    draw, cases = random.Random(0), []
    for arch in draw.choices(of_vendor("nvidia"), k=count):
        group = draw.choice([draw.randint(1, 1056), 32 * draw.randint(1, 32), 2 ** draw.randint(5, 10)])
        registers = draw.randint(0, draw.choice([64, 255]))
        cases.append((arch, Usage(group, registers, local_amount(draw, arch), barriers=draw.choice([0, 1, 1, 3, 16]))))
    lines = [
        f"{a.name[3:-1]} {a.name[-1]} {a.waves * 32} {a.local_bytes} {a.reserved_local_bytes}"
        f" {u.group_items} {u.registers} {u.local_bytes} {u.barriers}\n"
        for a, u in cases
    ]
    with TemporaryDirectory() as folder:
        headers = Path(shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc").resolve().parent.parent / "include"
        folders = [f"-I{headers}", "-I/usr/local/cuda/include"]
        subprocess.run(["g++", *folders, Path(__file__).with_name("oracle.cpp"), "-o", f"{folder}/oracle"], check=True)
        said = subprocess.run([f"{folder}/oracle"], input="".join(lines), capture_output=True, text=True, check=True)
    different, limits = [], Counter[str]()
    for (arch, usage), line in zip(cases, said.stdout.splitlines(), strict=True):
        own = occupancy(arch, usage)
        limits.update(own.limited_by)
        groups, factors = map(int, line.split())
        if own.limited_by == ["barriers"]:
            # The header goes on listing what was the limit before it counted barriers.
            factors &= FACTORS["barriers"]
        if (groups, factors) != (own.groups_per_unit, sum(FACTORS[resource] for resource in own.limited_by)):
            different.append((arch.name, usage))
    return different, limits


def made_to_measure(arch: Architecture, count: int) -> list[Resources]:
    """Kernels that only take up registers and local memory, to reach every step."""
    draw, parts = random.Random(arch.name), []
    for number in range(count):
        group = draw.choice([64, 128, 256, 256, 64 * draw.randint(1, 16), draw.randint(1, 1024)])
        taken = [f"v{draw.randrange(min(draw.choice([40, 256]), 65536 // -(-group // 256) // 256))}"]
        taken += [f"s{draw.choice([9, draw.randint(70, 99)])}"]
        taken += [f"a{draw.randrange(60)}"] * (arch.name in ("gfx908", "gfx90a", "gfx942") and draw.random() < 0.3)
        size = max(0, min(local_amount(draw, arch), arch.group_local_bytes))
        use = f"store volatile i8 0, ptr addrspace(3) @tile{number}" * bool(size)
        parts.append(
            f"@tile{number} = internal addrspace(3) global [{size or 1} x i8] poison\n"
            f'define amdgpu_kernel void @k{number}() "amdgpu-flat-work-group-size"="1,{group}" {{\n'
            f'call void asm sideeffect "", "{",".join(f"~{{{name}}}" for name in taken)}"()\n{use}\nret void\n}}\n'
        )
    return read_resources(llc("".join(parts), arch.name))


def differs(arch: Architecture, used: Resources) -> bool:
    usage = Usage(used.group_items, used.total_vgprs, used.local_bytes, used.sgprs)
    return waves_per_simd(arch, usage) != used.occupancy
