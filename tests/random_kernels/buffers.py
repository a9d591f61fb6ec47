"""The memory of one run: seeded data, and where each of the kernel's pointers points."""

import re
from typing import NamedTuple

import numpy as np

from tests.random_kernels.kernels import DrawnKernel
from tests.random_kernels.launches import INTEGERS, TrialLaunch

_ELEMENTS = 4096
# Before each pointer, so that a small negative index is in bounds.
ELEMENTS_BEFORE = 256


class RunInputs(NamedTuple):
    trial: TrialLaunch
    contents: dict[str, bytes]  # of each allocation, which has the name of an array in it
    pointers: tuple[tuple[str, int], ...]  # for each array, its allocation and the offset in bytes
    scalars: tuple[bytes, ...]


def _numbers(kind: str, count: int, random: np.random.Generator) -> np.ndarray:
    """Small where a sum could overflow or be rounded, and otherwise of the type's whole range."""
    if kind in ("float", "int", "long"):
        return (random.integers(1, 200, count) * random.choice((1, 1, -1), count)).astype(INTEGERS.get(kind, "f4"))
    return np.frombuffer(random.bytes(count * np.dtype(INTEGERS[kind]).itemsize), INTEGERS[kind])


def _data(element: str, count: int, random: np.random.Generator) -> bytes:
    if element.startswith("Item_"):
        kinds = (element.removeprefix("Item_"), "int", element.removeprefix("Item_"))
        fields = [_numbers(kind, count, random) for kind in kinds]
        records = np.zeros(count, np.dtype([("", field.dtype) for field in fields], align=True))
        for name, field in zip(records.dtype.names, fields, strict=True):
            records[name] = field
        return records.tobytes()
    kind, width = re.fullmatch(r"(\D+)(\d*)", element).groups()
    return _numbers(kind, count * int(width or 1), random).tobytes()


class KernelData:
    def __init__(self, kernel: DrawnKernel, seed: int) -> None:
        random, count = np.random.default_rng(seed), ELEMENTS_BEFORE + _ELEMENTS
        self.kernel = kernel
        self.contents = {array.name: _data(array.element, count, random) for array in kernel.arrays}
        self.element_bytes = {name: len(data) // count for name, data in self.contents.items()}

    def inputs(self, trial: TrialLaunch) -> RunInputs:
        pointers = {name: (name, ELEMENTS_BEFORE * size) for name, size in self.element_bytes.items()}
        if trial.overlap:
            moved, host, elements = trial.overlap
            pointers[moved] = host, (ELEMENTS_BEFORE + elements) * self.element_bytes[host]
        contents = {name: self.contents[name] for name, _ in pointers.values()}
        scalars = (
            np.array(trial.scalars[name], INTEGERS[kind]).tobytes() for name, kind in self.kernel.scalars.items()
        )
        return RunInputs(trial, contents, tuple(pointers.values()), tuple(scalars))

    def allowed(self, inputs: RunInputs, touched: dict[str, tuple[int, int]]) -> dict[str, tuple[int, int]]:
        """The bytes from the original's first element to its last, and all of a table of stated length."""
        ranges = {name: [extent] for name, extent in touched.items()}
        for array, (name, start) in zip(self.kernel.arrays, inputs.pointers, strict=True):
            if array.length:
                ranges.setdefault(name, []).append((start, start + array.length * self.element_bytes[name]))
        allowed = {}
        for name, extents in ranges.items():
            size, (lows, highs) = self.element_bytes[name], zip(*extents, strict=True)
            allowed[name] = min(lows) // size * size, -(-max(highs) // size) * size
        return allowed
