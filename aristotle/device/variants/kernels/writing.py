"""The parts that all generated kernels share: the language, the launch, the ids and the bounds check."""

from collections.abc import Sequence
from math import log2, prod
from random import Random
from textwrap import indent
from typing import NamedTuple, TypeVar

from aristotle.frontend.project.settings import Launch, Settings
from aristotle.frontend.project.sources import sent_source
from aristotle.frontend.source.analysis import Analysis, chosen_kernels
from aristotle.ir.tree import Language

_Option = TypeVar("_Option")
_GROUPS: dict[int, dict[tuple[int, ...], int]] = {
    1: {(256,): 6, (128,): 2, (64,): 1, (512,): 1, (1024,): 1},
    2: {(16, 16): 8, (32, 8): 5, (32, 32): 2, (8, 8): 1, (32, 4): 1, (32, 16): 1, (64, 4): 1, (128, 1): 1},
    3: {(8, 8, 4): 2, (32, 4, 2): 2, (32, 8, 1): 2, (16, 16, 1): 2, (8, 8, 8): 1, (16, 4, 4): 1},
}
_MOST_OPENCL_ITEMS = 256
_CUDA_TYPES = {"uchar": "unsigned char", "uint": "unsigned"}
GPU_WORK = 2**32  # about the loads that a large GPU makes in half a millisecond
_MOST_ITEMS = 2**25


class GeneratedKernel(NamedTuple):
    family: str
    seed: int
    language: Language
    text: str
    grid: tuple[int, ...]  # in work-items
    group: tuple[int, ...]
    sizes: dict[str, int]

    def analysis(self) -> Analysis:
        launch = Launch(self.grid, self.group, self.sizes)
        return chosen_kernels(sent_source(self.text, Settings(launch=launch, language=self.language)))[0]


class KernelWriter:
    """A family declares sizes and arrays, and then gives its body in terms of the ids `x`, `y` and `z`."""

    def __init__(self, family: str, seed: int, language: Language, random: Random, work: float = GPU_WORK) -> None:
        self.family, self.seed, self.language, self.random = family, seed, language, random
        self.is_restrict = self.chance(0.4)
        self.multiple = self.weighted({0: 5, 256: 2, 8: 3, 1: 1})
        self.real = self.weighted({"float": 7, "double": 1})
        self._sizes: dict[str, int] = {}
        self._pointers: list[str] = []
        self._globals = ""
        self._work = work * 2 ** -Random(f"{family} {seed} work").triangular(0, 5, 0)
        self._group: tuple[int, ...] = ()
        self._id_type = "int"

    def chance(self, share: float) -> bool:
        return self.random.random() < share

    def pick(self, *options: _Option) -> _Option:
        return self.random.choice(options)

    def weighted(self, weights: dict[_Option, int]) -> _Option:
        return self.random.choices(list(weights), list(weights.values()))[0]

    def extent(self, least: float, most: float) -> int:
        """A power of two, or a multiple of what this kernel's sizes are multiples of."""
        logarithm = self.random.uniform(log2(least), log2(most))
        step = self.multiple if 4 * self.multiple <= 2**logarithm else 8
        return max(1, round(2**logarithm / step)) * step if step else 1 << round(logarithm)

    def items(self, loads: float) -> float:
        """How many work-items with so many loads each suit the device. Starting one costs about as much as eight."""
        return min(self._work / (loads + 8), _MOST_ITEMS)

    def may_be_unsigned(self, share: float = 0.35) -> str:
        """Chooses the type of the ids, and returns it."""
        self._id_type = self.type("uint") if self.chance(share) else "int"
        return self._id_type

    def choose_group(self, groups: dict[tuple[int, ...], int]) -> tuple[int, ...]:
        if self.language == "opencl":  # NVIDIA's compiler does not leave room for larger ones
            groups = {shape: weight for shape, weight in groups.items() if prod(shape) <= _MOST_OPENCL_ITEMS}
        self._group = self.weighted(groups)
        return self._group

    def group_id(self, axis: int) -> str:
        return f"(int)blockIdx.{'xyz'[axis]}" if self.language == "cuda" else f"(int)get_group_id({axis})"

    def local_id(self, axis: int) -> str:
        return f"(int)threadIdx.{'xyz'[axis]}" if self.language == "cuda" else f"(int)get_local_id({axis})"

    def size(self, name: str, value: int, is_fixed: bool = False) -> int:
        if is_fixed:
            self._globals += f"#define {name} {value}\n"
        else:
            self._sizes[name] = value
        return value

    def array(self, name: str, element: str = "", is_written: bool = False) -> None:
        qualified = ("" if is_written else "const ") + self.type(element or self.real)
        if self.language == "cuda":
            self._pointers.append(f"{qualified} *{'__restrict__ ' * self.is_restrict}{name}")
        else:
            self._pointers.append(f"__global {qualified} *{'restrict ' * self.is_restrict}{name}")

    def weights(self, name: str, length: int) -> None:
        """A small array, in constant memory for half of the kernels."""
        if self.chance(0.5):
            self.array(name)
        elif self.language == "cuda":
            self.table(name, length)
        else:
            self._pointers.append(f"__constant {self.real} *{name}")

    def table(self, name: str, length: int) -> None:
        """A constant array of the file."""
        values = ", ".join(f"{self.random.uniform(0.1, 1):.3f}f" for _ in range(length))
        space = "__constant__" if self.language == "cuda" else "__constant"
        self._globals += f"{space} {self.real} {name}[{length}] = {{{values}}};\n"

    def type(self, element: str) -> str:
        return _CUDA_TYPES.get(element, element) if self.language == "cuda" else element

    def call(self, function: str, *arguments: str) -> str:
        suffix = "f" if self.language == "cuda" and self.real == "float" else ""
        return f"{function}{suffix}({', '.join(arguments)})"

    def worked(self, value: str) -> str:
        """Statements that do some arithmetic on a variable: often none, and seldom much."""
        steps = self.weighted({0: 6, 2: 2, 6: 2, 20: 1, 60: 1})
        text = "".join(f"{value} = {value} * 0.{9 - step % 5}f + 0.{step + 1}f;\n" for step in range(steps))
        if self.chance(0.2):
            text += f"{value} = {self.call(self.pick('sqrt', 'rsqrt'), f'{value} * {value} + 1.0f')};\n"
        return text

    def finish(self, extents: Sequence[str], body: str, margin: int = 0, is_checked: bool = True) -> GeneratedKernel:
        """`extents` name the size that bounds each id. Work-items within `margin` of an end do nothing."""
        group = self._group or self.choose_group(_GROUPS[len(extents)])
        grid = tuple(-(-self._sizes[size] // side) * side for size, side in zip(extents, group, strict=True))
        ids, is_cuda = "xyz"[: len(extents)], self.language == "cuda"
        lines = [
            f"{self._id_type} {id_} = "
            + (f"blockIdx.{id_} * blockDim.{id_} + threadIdx.{id_};" if is_cuda else f"get_global_id({axis});")
            for axis, id_ in enumerate(ids)
        ]
        pairs = list(zip(ids, extents, strict=True))
        if not is_checked:
            lines.append(body)
        elif self.chance(0.5):
            tests = (
                f"{id_} < {margin} || {id_} >= {size} - {margin}" if margin else f"{id_} >= {size}"
                for id_, size in pairs
            )
            lines += [f"if ({' || '.join(tests)}) return;", body]
        else:
            tests = (
                f"{id_} >= {margin} && {id_} < {size} - {margin}" if margin else f"{id_} < {size}"
                for id_, size in pairs
            )
            lines += [f"if ({' && '.join(tests)}) {{", indent(body, "    "), "}"]
        parameters = ", ".join([*self._pointers, *(f"int {name}" for name in self._sizes)])
        head = 'extern "C" __global__' if is_cuda else "__kernel"
        statements = indent("\n".join(lines), "    ")
        text = f"{self._globals}{head} void {self.family}({parameters})\n{{\n{statements}\n}}\n"
        return GeneratedKernel(self.family, self.seed, self.language, text, grid, group, self._sizes)


def loop(header: str, body: str) -> str:
    return f"for ({header}) {{\n{indent(body, '    ')}\n}}"


def counted(name: str, stop: str, body: str, start: str = "0") -> str:
    return loop(f"int {name} = {start}; {name} < {stop}; {name}++", body)
