"""Finding and running LLVM and ROCm's device libraries, which are optional."""

import os
import re
import shutil
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from aristotle.children import Overrun, run_capped
from aristotle.errors import AristotleError

# Other versions count occupancy differently, and print other machine code.
LLVM_VERSION = 19
ROOT_VARIABLES = ("ARISTOTLE_ROCM", "ROCM_PATH", "CONDA_PREFIX")
MOST_SECONDS = 600
_SYSTEM_ROOTS = ("/opt/rocm", "/usr")
_PROGRAM_FOLDERS = ("bin", "llvm/bin", "lib/llvm/bin")
_LIBRARY_FOLDERS = ("amdgcn/bitcode", "lib/amdgcn/bitcode", "lib/*-linux-gnu/amdgcn/bitcode")
_ELSEWHERE = "if it is installed elsewhere, set ARISTOTLE_ROCM to its prefix"


class CompileError(AristotleError):
    """LLVM is there, and refuses the code."""


def program(name: str) -> str:
    """`clang` or `llc`."""
    folders = [root / folder for root in _roots() for folder in _PROGRAM_FOLDERS]
    first = folders[: len(_PROGRAM_FOLDERS)] if os.environ.get(ROOT_VARIABLES[0]) else []
    for folder in (*map(str, first), None, *map(str, folders)):
        for spelling in (f"{name}-{LLVM_VERSION}", name):
            if (found := shutil.which(spelling, path=folder)) and _version(found) == LLVM_VERSION:
                return found
    raise AristotleError(
        f"AMD code needs {name} of LLVM {LLVM_VERSION}: apt install clang-{LLVM_VERSION} llvm-{LLVM_VERSION}, "
        f"or ROCm 6.4; {_ELSEWHERE}"
    )


def device_libraries(arch: str) -> Path:
    """Without them clang turns each built-in into a call, and the register counts mean nothing."""
    name = f"oclc_isa_version_{arch.removeprefix('gfx')}.bc"
    for root in _roots():
        for found in (path for folder in _LIBRARY_FOLDERS for path in root.glob(f"{folder}/{name}")):
            return found.parent
    raise AristotleError(
        f"AMD code needs ROCm's device libraries for {arch}: apt install rocm-device-libs (Debian 12's lacks gfx942 "
        f"and gfx1100), or conda install -c conda-forge rocm-device-libs=6.4; {_ELSEWHERE}"
    )


def hip_root() -> Path:
    for root in _roots():
        if (root / "include/hip/hip_runtime.h").is_file():
            return root
    raise AristotleError(f"CUDA and HIP source needs HIP's headers for AMD: apt install libamdhip64-dev; {_ELSEWHERE}")


def run(command: list[str], text: str) -> str:
    """With `text` as its input. Raises CompileError with the tool's own first errors."""
    name = Path(command[0]).name
    try:
        done = run_capped(command, MOST_SECONDS, text)
    except Overrun as overrun:
        raise CompileError(f"{name} {overrun}") from None
    if done.returncode:
        lines = done.stderr.splitlines()
        errors = [line for line in lines if re.search("error:|ERROR:|Bad machine code", line)] or lines
        raise CompileError("\n".join(line[:300] for line in errors[:3]) or f"{name} ended with {done.returncode}")
    return done.stdout


def _roots() -> Iterator[Path]:
    return map(Path, filter(None, (*map(os.environ.get, ROOT_VARIABLES), *_SYSTEM_ROOTS)))


@cache
def _version(path: str) -> int | None:
    try:
        found = re.search(r"version (\d+)\.", run([path, "--version"], ""))
    except (CompileError, OSError):
        return None
    return int(found[1]) if found else None
