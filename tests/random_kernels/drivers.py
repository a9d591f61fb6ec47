"""Builds and runs kernels on PoCL and under Oclgrind, each in a long-lived child process that may crash or hang."""

import ctypes
import os
import re
import subprocess
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np

from aristotle.children import Child, ChildEnded, Overrun
from tests.random_kernels.buffers import RunInputs
from tests.random_kernels.kernels import KERNEL

_SECONDS = 120
# Both drivers leak.
_BUILDS_PER_PROCESS = {"oclgrind": 1000, "pocl": 100}
_OCLGRIND_ICD = "/usr/lib/oclgrind/liboclgrind-rt-icd.so"
_NO_FUSING = "#pragma OPENCL FP_CONTRACT OFF\n"
_GUARD_BYTES = 2**14
_BUFFERS = 256
_NOT_NAMES = re.compile(
    r"_.*|typedef|struct|enum|static|inline|const|void|bool|size_t|float\d*|u?(char|short|int|long)\d*"
)


class DriverFault(Exception):
    """The driver crashed or hung, or could not build or launch a kernel."""


class RunOutcome(NamedTuple):
    contents: dict[str, bytes]
    error: str = ""  # the first that Oclgrind reported, or a store outside a buffer on PoCL
    touched: dict[str, tuple[int, int]] | None = None  # the range of bytes in each allocation that was accessed
    local_loads: int = 0
    instructions: int = 0


def build_watch_plugin(folder: Path) -> Path:
    source, target = Path(__file__).with_name("watch_plugin.cpp"), folder / "watch.so"
    subprocess.run(["g++", "-O1", "-shared", "-fPIC", "-fno-rtti", source, "-o", target, "-loclgrind"], check=True)
    return target


class Driver:
    """The parent's end. After a crash or a hang, the next call starts a new process, which has no kernels."""

    def __init__(self, name: str, folder: Path, plugin: Path) -> None:
        self.name, self._child, self._builds = name, None, 0
        self._settings = {
            "oclgrind": {
                "OCL_ICD_VENDORS": _OCLGRIND_ICD,
                "OCLGRIND_PLUGINS": str(plugin),
                "OCLGRIND_DATA_RACES": "1",
                "OCLGRIND_UNIFORM_WRITES": "1",
                "OCLGRIND_MAX_ERRORS": "0",
                "OCLGRIND_LOCAL_MEM_SIZE": str(2**22),
            },
            "pocl": {
                "OCL_ICD_VENDORS": "pocl.icd",
                "POCL_DEVICES": "basic",
                "POCL_WORK_GROUP_SPECIALIZATION": "0",  # one build serves every group size
                "POCL_KERNEL_CACHE": "0",
                "POCL_CACHE_DIR": str(folder),
            },
        }[name]

    def build(self, texts: list[str], is_optimised: bool = False) -> None:
        """They replace the kernels built before, and are known by their places in the list."""
        self._builds += 1
        if self._builds % _BUILDS_PER_PROCESS[self.name] == 0:
            self.stop()
        self._call("build", texts, "-w" if is_optimised else "-w -cl-opt-disable")

    def run(
        self, number: int, inputs: RunInputs, most_instructions: int = 0, allows_races: bool = False
    ) -> RunOutcome | None:
        """None if the kernel declares another group size. Only Oclgrind heeds the last two arguments."""
        return self._call("run", number, inputs, most_instructions, allows_races)

    def stop(self) -> None:
        if self._child:
            self._child.stop()
        self._child = None

    def _call(self, *request):
        if not self._child:
            environment = os.environ | self._settings | {"OMP_NUM_THREADS": "1"}
            self._child = Child(f"{__name__}:serve", self.name, is_quiet=True, environment=environment)
        try:
            self._child.send(request)
            answer = self._child.receive(_SECONDS)
        except (ChildEnded, Overrun) as error:
            self.stop()
            raise DriverFault(f"{self.name} {error}\n{getattr(error, 'output', '')[-600:]}") from None
        if isinstance(answer, DriverFault):
            raise answer
        return answer


def serve(name: str, parent) -> None:
    import pyopencl

    warnings.simplefilter("ignore")
    device = (_Oclgrind if name == "oclgrind" else _Pocl)(pyopencl)
    while True:
        method, *arguments = parent.receive()
        try:
            parent.send(getattr(device, method)(*arguments))
        except pyopencl.Error as error:
            parent.send(DriverFault(f"{name} cannot {method} it\n{str(error)[:1500]}"))


class _OpenCL:
    def __init__(self, cl) -> None:
        self.cl, self.device = cl, cl.get_platforms()[0].get_devices()[0]
        self.context = cl.Context([self.device])
        self.queue = cl.CommandQueue(self.context)

    def compile(self, text, options, names):
        # Below pyopencl's own cache and generated argument setters, which cost more than these launches.
        program = self.cl._cl._Program(self.context, _NO_FUSING + text)
        try:
            program._build(options.encode(), [self.device])
        except self.cl.Error:
            log = program.get_build_info(self.device, self.cl.program_build_info.LOG)
            raise self.cl.RuntimeError(log) from None
        return [self.cl._cl.Kernel(program, name) for name in names]

    def launch(self, kernel, pointers, inputs) -> bool:
        trial, query = inputs.trial, self.cl.kernel_work_group_info.COMPILE_WORK_GROUP_SIZE
        declared = tuple(kernel.get_work_group_info(query, self.device))
        if any(declared) and declared != (*trial.group, 1, 1)[:3]:
            return False
        for number, argument in enumerate((*pointers, *inputs.scalars)):
            kernel.set_arg(number, argument)
        self.cl.enqueue_nd_range_kernel(self.queue, kernel, trial.grid, trial.group, trial.offset).wait()
        return True


class _Watched(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_uint64) for name in ("most_instructions", "allows_races")),
        *((name, ctypes.c_uint64) for name in ("instructions", "local_loads", "newest_buffer")),
        *((name, ctypes.c_uint64 * _BUFFERS) for name in ("low", "high")),
        ("error", ctypes.c_char * 1024),
    )


class _Oclgrind(_OpenCL):
    def __init__(self, cl) -> None:
        super().__init__(cl)
        self.watched = _Watched.in_dll(ctypes.CDLL(os.environ["OCLGRIND_PLUGINS"]), "watched")

    def build(self, texts, options):
        self.kernels = [self.compile(text, options, [KERNEL])[0] for text in texts]

    def run(self, number, inputs, most_instructions, allows_races):
        cl, watched, buffers, numbers = self.cl, self.watched, {}, {}
        for name, data in inputs.contents.items():
            buffers[name] = cl.Buffer(self.context, cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR, hostbuf=data)
            numbers[name] = watched.newest_buffer
        pointers = [buffers[name].get_sub_region(start, 1) for name, start in inputs.pointers]
        watched.most_instructions, watched.allows_races = most_instructions, allows_races
        if not self.launch(self.kernels[number], pointers, inputs):
            return None
        contents = {name: bytearray(len(data)) for name, data in inputs.contents.items()}
        for name, buffer in buffers.items():
            cl.enqueue_copy(self.queue, contents[name], buffer)
        touched = {name: (watched.low[at], watched.high[at]) for name, at in numbers.items() if watched.high[at]}
        return RunOutcome(
            contents, watched.error.decode(errors="replace"), touched, watched.local_loads, watched.instructions
        )


class _Pocl(_OpenCL):
    def build(self, texts, options):
        """As one program, since PoCL takes longer to read its own headers than to compile a kernel."""
        self.kernels = []
        if len(texts) == 1:
            self.kernels = self.compile(texts[0], options, [KERNEL])
        else:
            joined = "".join(_suffixed(text, f"_{number}") for number, text in enumerate(texts))
            self.kernels = self.compile(joined, options, [f"{KERNEL}_{number}" for number in range(len(texts))])

    def run(self, number, inputs, *_):
        """In host memory, as a sub-buffer could not start at every element."""
        arrays, guard = {}, b"\xa5" * _GUARD_BYTES
        for name, data in inputs.contents.items():
            space = np.empty(len(data) + 2 * _GUARD_BYTES + 128, np.uint8)
            arrays[name] = space[-space.ctypes.data % 128 :][: len(space) - 128]
            arrays[name][:] = np.frombuffer(guard + data + guard, np.uint8)
        pointers = [self.cl.SVM(arrays[name][_GUARD_BYTES + start :]) for name, start in inputs.pointers]
        if not self.launch(self.kernels[number], pointers, inputs):
            return None
        after = {name: array.tobytes() for name, array in arrays.items()}
        is_whole = all(data.startswith(guard) and data.endswith(guard) for data in after.values())
        contents = {name: data[_GUARD_BYTES:-_GUARD_BYTES] for name, data in after.items()}
        return RunOutcome(contents, "" if is_whole else "Invalid write outside a buffer")


def _suffixed(text: str, suffix: str) -> str:
    """With a suffix on each name that it declares at file scope, and its macros ended."""
    outer = re.sub(r"(?m)//.*|/\*(?s:.*?)\*/|^\s*#.*", "", text)
    outer = re.sub(r"\benum\s*\{([^{}]*)\}", r"\1", outer)
    count = 1
    while count:
        outer, count = re.subn(r"\{[^{}]*\}|\([^()]*\)|\[[^][]*\]", " ", outer)
    names = re.findall(r"\b[A-Za-z_]\w*", re.sub(r"=[^,;]*", "", outer))
    names = {name for name in names if not _NOT_NAMES.fullmatch(name)}
    renamed = re.sub(r"\b[A-Za-z_]\w*", lambda word: word[0] + suffix * (word[0] in names), text)
    return renamed + "".join(f"\n#undef {name}" for name in re.findall(r"#\s*define\s+(\w+)", renamed)) + "\n"
