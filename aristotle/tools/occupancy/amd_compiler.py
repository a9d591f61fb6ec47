"""Compiling one kernel of a source file for an AMD GPU, and reading what it uses from the assembly.

clang reads whatever the text includes, so pass it no text that came over the network.
"""

import os
import re
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory

from aristotle.device.verify.device_code import device_code
from aristotle.errors import InputError, quoted, suggestion
from aristotle.frontend.syntax.compiling import define_lines, unwrapped_files
from aristotle.frontend.syntax.raw_strings import unwrapped
from aristotle.ir.tree import Input
from aristotle.tools.occupancy.amd_tools import CompileError, device_libraries, hip_root, program, run

TRIPLE = "amdgcn-amd-amdhsa"
_MARK = "aristotle_chosen_kernel"
_DEFINITION = re.compile(r'^define ([^@\n]*)@("[^"]*"|[\w.$]+)(\(.*) \{$', re.MULTILINE)
_LINKAGE = re.compile(r"\b(?:dso_local|hidden|protected|weak|weak_odr|linkonce|linkonce_odr|internal|private) ")
_GROUP_BOUNDS = re.compile(r'"amdgpu-flat-work-group-size"="(\d+),(\d+)"')
# HIP 5's headers call this in `__syncthreads`, and ROCm 6's libraries no longer have it.
_FENCE = """
#if HIP_VERSION_MAJOR == 5 && HIP_VERSION_MINOR < 5
#define ARISTOTLE_FENCE(name) \\
    if (order == __ATOMIC_ACQUIRE) __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, name); \\
    else if (order == __ATOMIC_RELEASE) __builtin_amdgcn_fence(__ATOMIC_RELEASE, name); \\
    else if (order != __ATOMIC_RELAXED) __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, name);
extern "C" __device__ void __atomic_work_item_fence(__cl_mem_fence_flags, __memory_order order, __memory_scope scope) {
    if (scope == __memory_scope_sub_group) { ARISTOTLE_FENCE("wavefront") }
    else if (scope == __memory_scope_work_group) { ARISTOTLE_FENCE("workgroup") }
    else if (scope == __memory_scope_device) { ARISTOTLE_FENCE("agent") }
    else if (scope == __memory_scope_all_svm_devices) { ARISTOTLE_FENCE("") }
}
#endif
"""


@dataclass(frozen=True)
class Resources:
    """What LLVM says of one compiled kernel."""

    symbol: str
    vgprs: int
    agprs: int
    total_vgprs: int  # the two together, as they count against the register file
    sgprs: int  # with VCC and the other reserved ones
    local_bytes: int  # static only
    has_dynamic_local: bool  # the launch adds to `local_bytes`, which `occupancy` does not know
    scratch_bytes: int  # for each work-item
    spills: int  # registers of either kind
    group_items: int  # the largest group that the code may be launched with
    occupancy: int  # waves per SIMD


def kernel_resources(source: Input, kernel: str, arch: str, group_items: int | None = None) -> Resources:
    """Arguments are those of `kernel_ir`."""
    ir = kernel_ir(source, kernel, arch, group_items)
    (found,) = read_resources(llc(ir, arch))
    return replace(found, has_dynamic_local=found.has_dynamic_local or has_extern_shared(ir))


def has_extern_shared(ir: str) -> bool:
    """The assembly does not always show it."""
    return bool(re.search(r"^@\S+ = external .*addrspace\(3\) global", ir, re.MULTILINE))


def kernel_ir(source: Input, kernel: str, arch: str, group_items: int | None = None) -> str:
    """Optimised LLVM IR of one kernel, named as `Analysis.name` has it, with its built-ins linked in.

    `group_items` bounds the group as `__launch_bounds__` would; `reqd_work_group_size` stays as it is. With neither,
    the bound is clang's: 256 in OpenCL, and 1024 in HIP.
    """
    if not re.fullmatch(r"gfx[0-9a-f]{3,4}", arch):
        raise InputError("--arch", f"must name an AMD architecture, such as gfx908, not {quoted(arch)}")
    try:
        module, symbol = (
            (_opencl_ir(source, arch), kernel) if source.language == "opencl" else _hip_ir(source, kernel, arch)
        )
    except CompileError as error:
        raise CompileError(f"{kernel} does not compile for {arch}:\n{error}") from None
    command = [program("clang"), "-x", "ir", "-target", TRIPLE, f"-mcpu={arch}", "-nogpulib", "-O3", "-w"]
    optimised = run([*command, "-S", "-emit-llvm", "-", "-o", "-"], _only(module, symbol, group_items))
    if missing := re.findall(r'^declare [^@\n]*@"?(?!llvm\.|__printf_alloc)([\w.$]+)', optimised, re.MULTILINE):
        raise CompileError(f"{kernel} calls {', '.join(missing[:3])}, which neither it nor the device libraries define")
    if "@llvm.amdgcn.image." in optimised and arch.startswith(("gfx90a", "gfx94")):
        # These lack some or all image instructions, and LLVM prints them all the same.
        try:
            check_assembly(llc(optimised, arch), arch)
        except CompileError:
            raise CompileError(f"{kernel} uses images in a way that {arch} has no instructions for") from None
    return optimised


def llc(code: str, arch: str, *options: str) -> str:
    """Assembly from IR, unless the options ask for something else."""
    return run([program("llc"), f"-mtriple={TRIPLE}", f"-mcpu={arch}", "-O3", *options, "-o", "-"], code)


def check_assembly(assembly: str, arch: str) -> None:
    """Raises CompileError if it does not assemble."""
    run([program("clang"), "-x", "assembler", "-target", TRIPLE, f"-mcpu={arch}", "-c", "-", "-o", "-"], assembly)


def read_resources(assembly: str) -> list[Resources]:
    """Of each kernel, in order."""
    entries = re.split(r"^  - \.", assembly.partition("\namdhsa.kernels:\n")[2], flags=re.MULTILINE)[1:]
    blocks = re.findall(r"^; Kernel info:\n((?:;.*\n)+)", assembly, re.MULTILINE)
    return [_resources(block, entry) for block, entry in zip(blocks, entries, strict=True)]


def _resources(comments: str, metadata: str) -> Resources:
    said = dict(re.findall(r"^; (\w+): (\d+)", comments, re.MULTILINE))
    listed = dict(re.findall(r"^    \.(\w+): +(\S+)", metadata, re.MULTILINE))
    return Resources(
        symbol=listed["name"].strip("'\""),
        vgprs=int(said["NumVgprs"]),
        agprs=int(said.get("NumAgprs", 0)),
        total_vgprs=int(said.get("TotalNumVgprs", said["NumVgprs"])),
        sgprs=int(said["NumSgprs"]),
        local_bytes=int(said["LDSByteSize"]),
        has_dynamic_local="dynamic_shared_pointer" in metadata or "hidden_dynamic_lds_size" in metadata,
        scratch_bytes=int(said["ScratchSize"]),
        spills=int(listed["sgpr_spill_count"]) + int(listed["vgpr_spill_count"]),
        group_items=int(listed["max_flat_workgroup_size"]),
        occupancy=int(said["Occupancy"]),
    )


@lru_cache(maxsize=4)
def _opencl_ir(source: Input, arch: str) -> str:
    options = ["-x", "cl", "-target", TRIPLE, f"-mcpu={arch}"]
    try:
        return _unoptimised(source, arch, [*options, "-cl-std=CL1.2"])
    except CompileError as error:
        try:
            return _unoptimised(source, arch, [*options, "-cl-std=CL2.0"])
        except CompileError:
            raise error from None


def _hip_ir(source: Input, kernel: str, arch: str) -> tuple[str, str]:
    """CUDA is compiled as HIP, without its host code. What HIP lacks is an error."""
    if source.language == "cuda":
        source = source._replace(text=device_code(source, kernel), defines=(), forced_includes=())
    # The variable instantiates a template, and tells the kernel's mangled name.
    source = source._replace(text=f"{source.text}\n{_FENCE}__device__ auto {_MARK} = &{kernel};\n")
    options = ["-x", "hip", "-std=c++17", f"--offload-arch={arch}", "--cuda-device-only", f"--rocm-path={hip_root()}"]
    module = _unoptimised(source, arch, [*options, "-include", "hip/hip_runtime.h"])
    marked = re.search(rf"^(@{_MARK} = .*? ptr )@([\w.$]+)", module, re.MULTILINE)
    if not marked:
        raise CompileError("it is not a kernel")
    return module.replace(marked[0], f"{marked[1]}null"), marked[2]


def _unoptimised(source: Input, arch: str, options: list[str]) -> str:
    command = [program("clang"), *options, f"--rocm-device-lib-path={device_libraries(arch)}", "-Wno-everything"]
    command += ["-O3", "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm", "-o", "-"]
    command += [word for folder in source.include_folders for word in ("-I", folder)]
    path = Path(source.path or "source")
    bare = unwrapped_files(source.forced_includes)
    with TemporaryDirectory() as folder:
        Path(folder, "defines").write_bytes(define_lines(source.defines))
        command += ["-include", f"{folder}/defines", "-iquote", str(path.parent)]
        for number, name in enumerate(source.forced_includes):
            if code := bare.get(os.path.abspath(name)):
                command += ["-iquote", os.path.dirname(os.path.abspath(name))]
                name = f"{folder}/{number}-{Path(name).name}"
                Path(name).write_bytes(code)
            command += ["-include", name]
        # From a folder of its own: for standard input, clang would look for includes in the working folder first.
        named = re.sub(r'["\\\n]', "_", path.name)
        Path(folder, "main").write_bytes(os.fsencode(f'#line 1 "{named}"\n') + unwrapped(source.text.encode()))
        return run([*command, f"{folder}/main"], "")


def _only(module: str, symbol: str, group_items: int | None) -> str:
    """With every other function internal, so that the optimiser drops those that the kernel does not call."""
    kernels = {found[2].strip('"'): found for found in _DEFINITION.finditer(module) if "amdgpu_kernel" in found[1]}
    if symbol not in kernels:
        raise InputError("kernel", f"clang finds no kernel {quoted(symbol)}; {suggestion(symbol, kernels)}")
    chosen, added = kernels[symbol], ""
    rest = re.sub(r" comdat(\(\S+\))?", "", chosen[3])
    if group_items and "!reqd_work_group_size" not in rest and (group := re.search(r" #(\d+)", rest)):
        declared = dict(re.findall(r"^attributes #(\d+) = \{(.*)\}$", module, re.MULTILINE))
        attributes, fresh = _GROUP_BOUNDS.sub("", declared[group[1]]), max(map(int, declared)) + 1
        added = f'attributes #{fresh} = {{{attributes} "amdgpu-flat-work-group-size"="1,{group_items}" }}\n'
        rest = rest.replace(group[0], f" #{fresh}", 1)

    def redefined(found: re.Match[str]) -> str:
        if found.start() == chosen.start():
            return f"define protected {_LINKAGE.sub('', found[1])}@{found[2]}{rest} {{"
        if "available_externally" in found[1]:
            return found[0]
        return f"define internal {_LINKAGE.sub('', found[1])}@{found[2]}{found[3]} {{"

    return _DEFINITION.sub(redefined, module) + added
