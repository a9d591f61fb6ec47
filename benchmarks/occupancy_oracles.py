"""Aristotle's occupancy against NVIDIA's cuda_occupancy.h, ptxas, and LLVM 19's figure for compiled kernels.

python benchmarks/occupancy_oracles.py [nvidia] [amd]

`nvidia` needs the CUDA toolkit and g++, and `amd` what docs/guide/occupancy.md lists. No GPU is used.
"""

import random
import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from aristotle.advisor.prediction.platforms import choose_platform
from aristotle.advisor.rewriting.rewrite import rewrite
from aristotle.costmodel.occupancy.architectures import Architecture, architectures
from aristotle.costmodel.occupancy.limits import Usage, occupancy, waves_per_simd
from aristotle.errors import AristotleError
from aristotle.frontend.project.settings import Settings
from aristotle.frontend.project.sources import read_source
from aristotle.frontend.source.analysis import chosen_kernels
from aristotle.tools.occupancy.amd_compiler import Resources, kernel_resources, llc, read_resources

HERE = Path(__file__).parent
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
        subprocess.run(["g++", *folders, HERE / "occupancy_oracle.cpp", "-o", f"{folder}/oracle"], check=True)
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


def takes_launch_bounds(arch: Architecture, items: int, groups: int) -> bool | None:
    """None if this ptxas does not have the architecture."""
    code = f".version 9.0\n.target {arch.name}\n.entry k() .maxntid {items},1,1 .minnctapersm {groups} {{ ret; }}\n"
    with TemporaryDirectory() as folder:
        Path(folder, "k.ptx").write_text(code)
        done = subprocess.run(["ptxas", f"-arch={arch.name}", "k.ptx"], cwd=folder, capture_output=True, text=True)
    return None if done.returncode else "out of range" not in done.stderr


def nvidia() -> None:
    count = 200_000
    different, limits = against_header(count)
    print(f"cuda_occupancy.h: {len(different)} of {count:,} configurations differ {different[:5]}; {dict(limits)}")
    # The header is told how many work-items an SM holds. ptxas knows it, and warns of bounds that ask for more.
    for arch in of_vendor("nvidia"):
        edges = [(128, arch.waves // 4), (128, arch.waves // 4 + 1), (32, arch.groups), (32, arch.groups + 1)]
        taken = [takes_launch_bounds(arch, *edge) for edge in edges]
        found = "not in this ptxas" if None in taken else "the same" if taken == [True, False] * 2 else "DIFFERENT"
        print(f"ptxas, {arch.name}: wave and group slots {found}")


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


def applications() -> Iterator[tuple[Architecture, Resources]]:
    """Each kernel of the suite, plain and staged, for two architectures in turn."""
    known, targets = choose_platform("h100")[0], of_vendor("amd")
    for number, path in enumerate(sorted((HERE.parent / "kernels/applications").glob("*.cl"))):
        analysis = chosen_kernels(read_source(path, Settings()))[0]
        sources, (x, y, z) = [analysis.source.input], analysis.facts.group
        try:
            sources.append(sources[0]._replace(text=rewrite(analysis, known).text))
        except AristotleError:
            print(f"{path.name} is not staged", file=sys.stderr)
        for arch in (targets[number % len(targets)], targets[(number + 3) % len(targets)]):
            yield from ((arch, kernel_resources(source, analysis.name, arch.name, x * y * z)) for source in sources)


def differs(arch: Architecture, used: Resources) -> bool:
    usage = Usage(used.group_items, used.total_vgprs, used.local_bytes, used.sgprs)
    return waves_per_simd(arch, usage) != used.occupancy


def amd() -> None:
    made = [(arch, used) for arch in of_vendor("amd") for used in made_to_measure(arch, 300)]
    for name, kernels in (("made to measure", made), ("applications", list(applications()))):
        different = [(arch.name, used) for arch, used in kernels if differs(arch, used)]
        figures = dict(sorted(Counter(used.occupancy for _, used in kernels).items()))
        print(f"LLVM, {name}: {len(different)} of {len(kernels):,} differ {different[:5]}; figures seen {figures}")


if __name__ == "__main__":
    for part in sys.argv[1:] or ("nvidia", "amd"):
        {"nvidia": nvidia, "amd": amd}[part]()
