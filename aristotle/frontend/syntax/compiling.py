"""Running clang's parser: its arguments, the preludes, and the files that it may see."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import byref, c_char_p, c_void_p
from itertools import filterfalse
from pathlib import Path

from aristotle.frontend.syntax import libclang
from aristotle.frontend.syntax.headers import COMPLEX_HEADERS, TORCH_HEADERS, is_vendors
from aristotle.frontend.syntax.libclang import PRELUDE_FOLDER, UnsavedFile
from aristotle.frontend.syntax.limits import MOST_TEXT_BYTES, Refusal
from aristotle.frontend.syntax.raw_strings import unwrapped
from aristotle.ir.tree import Input, Language

USUAL_CPP = 17
KEEP_GOING = 0x200
FOR_SAVING = 0x12  # incomplete, and for serialisation
DEFINES = "/aristotle/defines"
NAMELESS = "/aristotle/source"
STAND_INS = PRELUDE_FOLDER + "include/"
TORCH_PRELUDE = PRELUDE_FOLDER + "torch_prelude.h"
COMPLEX_PRELUDE = PRELUDE_FOLDER + "complex_prelude.h"
_TORCH = re.compile(rb"\b(?:torch|c10)::|\bat::[A-Z]|\bAT_DISPATCH_")

COMMON = (
    *("-nostdinc", "-ferror-limit=0", "-fno-spell-checking"),
    # The preludes raise these two warnings on purpose, to mark kernels and their uses.
    *("-Wno-everything", "-W#pragma-messages", "-Wdeprecated-declarations"),
)
OPENCL = ("-x", "cl", "-target", "spir64", "-cl-no-stdinc", "-Xclang", "-fdeclare-opencl-builtins")
CUDA = (
    *("-x", "cuda", "-target", "x86_64-unknown-linux-gnu", "--cuda-device-only"),
    *("--cuda-gpu-arch=sm_90", "-nocudainc", "-nocudalib"),
    *("-Xclang", "-fnative-half-type", "-Xclang", "-fnative-half-arguments-and-returns"),
    # Otherwise the driver searches the disk for toolkits at each parse.
    *("--cuda-path=/aristotle", "--rocm-path=/aristotle", "--gcc-toolchain=/aristotle", "--sysroot=/aristotle"),
)
HIP = ("-D__HIP__", "-D__HIPCC__", "-D__HIP_DEVICE_COMPILE__", "-D__HIP_PLATFORM_AMD__", "-D__HIP_PLATFORM_HCC__")


class Compiler:
    def __init__(self, data_folder: str, scratch_folder: str) -> None:
        self.scratch_folder = Path(scratch_folder)
        self.index = c_void_p(libclang.create_index(0, 0))
        self.preludes = {PRELUDE_FOLDER + path.name: path.read_bytes() for path in Path(data_folder).glob("*.h")}
        self.preludes |= {STAND_INS + name: f'#include "{TORCH_PRELUDE}"'.encode() for name in TORCH_HEADERS}
        self.preludes |= {STAND_INS + name: f'#include "{COMPLEX_PRELUDE}"'.encode() for name in COMPLEX_HEADERS}
        self.preludes[STAND_INS + "cupy/complex.cuh"] += b"\nusing thrust::complex;"
        self.has_parsed: set[Language] = set()

    @contextmanager
    def parsed(self, given: Input, text: bytes, opencl_version: str = "1.2") -> Iterator[c_void_p]:
        version = opencl_version if given.language == "opencl" else str(given.standard or USUAL_CPP)
        options = language_options(given.language, version)
        precompiled = self.precompiled(given.language, version)
        options += ["-include-pch", str(precompiled)] if precompiled else prelude_options(given.language)
        # Not by `-D`, which would reach into the preludes.
        files = {main_name(given): text, DEFINES: architecture_lines(given) + define_lines(given.defines)}
        options += ["-include", DEFINES]
        if given.language != "opencl":
            # `load_inline` adds the include itself.
            options += ["-idirafter", STAND_INS, *(("-include", TORCH_PRELUDE) if _TORCH.search(text) else ())]
        if given.path:
            for folder in filterfalse(is_vendors, given.include_folders):
                options += ["-I", folder]
            files |= unwrapped_files(given.forced_includes)
        else:
            options += ["-ivfsoverlay", self.empty_file_system(precompiled)]
        for name in given.forced_includes:
            options += ["-include", os.path.abspath(name) if os.path.abspath(name) in files else name]
        with self.run(main_name(given), options, files, KEEP_GOING) as unit:
            yield unit

    @contextmanager
    def run(self, name: str, options: list[str], files: dict[str, bytes], flags: int) -> Iterator[c_void_p]:
        files = self.preludes | files
        unit = c_void_p()
        words = (c_char_p * len(options))(*map(os.fsencode, options))
        unsaved = (UnsavedFile * len(files))(
            *(UnsavedFile(os.fsencode(path), contents, len(contents)) for path, contents in files.items())
        )
        if libclang.parse_unit(
            self.index, os.fsencode(name), words, len(words), unsaved, len(files), flags, byref(unit)
        ):
            raise Refusal("the parser could not start on this file; check its forced includes")
        try:
            yield unit
        finally:
            libclang.dispose_unit(unit)

    def precompiled(self, language: Language, version: str) -> Path | None:
        """CUDA's prelude takes longer to read than most files. A process that parses only once need not save it."""
        if language == "opencl" or language not in self.has_parsed:
            self.has_parsed.add(language)
            return None
        path = self.scratch_folder / f"{language}{version}.pch"
        if not path.exists():
            self.scratch_folder.mkdir(mode=0o700, exist_ok=True)
            name, options = PRELUDE_FOLDER + "all", language_options(language, version) + prelude_options(language)
            with self.run(name, options, {name: b""}, FOR_SAVING) as unit:
                libclang.save_unit(unit, os.fsencode(path), 0)
        return path if path.exists() else None

    def empty_file_system(self, precompiled: Path | None) -> str:
        """The file that describes it to clang. Source cannot name the saved prelude, whose folder's name is random."""
        saved = {"type": "file", "name": str(precompiled), "external-contents": str(precompiled)}
        path = self.scratch_folder / f"{precompiled.stem if precompiled else 'empty'}.yaml"
        if not path.exists():
            self.scratch_folder.mkdir(mode=0o700, exist_ok=True)
            overlay = {"version": 0, "fallthrough": False, "roots": [saved] if precompiled else []}
            path.write_bytes(os.fsencode(json.dumps(overlay, ensure_ascii=False)))
        return str(path)


def language_options(language: Language, version: str) -> list[str]:
    if language == "opencl":
        return [*COMMON, *OPENCL, f"-cl-std=CL{version}"]
    return [*COMMON, *CUDA, f"-std=c++{version}", *(HIP if language == "hip" else ())]


def prelude_options(language: Language) -> list[str]:
    prelude_name = "opencl_prelude.h" if language == "opencl" else "cuda_prelude.h"
    return ["-include", PRELUDE_FOLDER + "limits_prelude.h", "-include", PRELUDE_FOLDER + prelude_name]


def architecture_lines(given: Input) -> bytes:
    """Not by clang's own option, which knows no newer GPU than itself."""
    is_set = given.architecture and given.language == "cuda"
    return f"#undef __CUDA_ARCH__\n#define __CUDA_ARCH__ {given.architecture}\n".encode() if is_set else b""


def define_lines(defines: tuple[str, ...]) -> bytes:
    split = (" ".join(define.splitlines()).partition("=") for define in defines)
    # The blank line keeps a final backslash from joining two of them.
    lines = (f"#define {name} {value if equals else 1}\n\n" for name, equals, value in split)
    return "".join(lines).encode(errors="replace")


def main_name(given: Input) -> str:
    return os.path.abspath(given.path) if given.path else NAMELESS


def unwrapped_files(paths: tuple[str, ...]) -> dict[str, bytes]:
    """The code of those that are wrapped in a raw string. clang reads the others, and reports the missing."""
    found = {}
    for path in paths:
        try:
            with open(path, "rb") as file:
                text = file.read(MOST_TEXT_BYTES + 1)
        except OSError:
            continue
        if len(text) <= MOST_TEXT_BYTES and (code := unwrapped(text)) != text:
            found[os.path.abspath(path)] = code
    return found
