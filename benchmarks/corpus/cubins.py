"""Compiles one CUDA kernel's device code with nvcc. It imports nothing of Aristotle, for a bare GPU machine."""

import re
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory


class CompilerRefusal(Exception):
    pass


def run_compiler(*command: object) -> None:
    done = subprocess.run(list(map(str, command)), capture_output=True, encoding="utf-8", errors="replace")
    if done.returncode:
        lines = (done.stderr + done.stdout).splitlines() or [f"{command[0]} ended with status {done.returncode}"]
        raise CompilerRefusal(next((line for line in lines if "error" in line), lines[0])[:300])


def compile_cubins(code: str, kernel: str, architecture: str, folder: Path, entries: list[str]) -> None:
    """Writes ENTRY.cubin for each entry, with the kernel under that name, which a sanitizer's reports then give."""
    expression = kernel.replace("(anonymous namespace)::", "")
    with TemporaryDirectory() as scratch:
        source, target = Path(scratch, "kernel.cu"), Path(scratch, "kernel.ptx")
        # Taking its address instantiates a template, and keeps a static kernel.
        source.write_text(f"{code}\nvoid *kept_kernel = (void *){expression};\n", encoding="utf-8")
        flags = ["-w", "-std=c++17", "--fmad=false", "--expt-relaxed-constexpr", f"-arch={architecture}"]
        run_compiler("nvcc", *flags, "-ptx", source, "-o", target)
        ptx, name = target.read_text(encoding="utf-8"), expression.partition("<")[0].rpartition("::")[2]
        found = [
            entry for entry in re.findall(r"\.entry\s+(\w+)", ptx) if entry == name or f"{len(name)}{name}" in entry
        ]
        if len(found) != 1:
            raise CompilerRefusal(f"{len(found)} entries are named {name}")
        for entry in entries:
            target.write_text(re.sub(rf"(?<![\w.]){found[0]}(?=\b|_param_)", entry, ptx), encoding="utf-8")
            run_compiler("nvcc", f"-arch={architecture}", "-cubin", target, "-o", folder / f"{entry}.cubin")
