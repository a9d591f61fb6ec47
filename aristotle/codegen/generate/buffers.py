"""The buffers that a microbenchmark needs."""

from typing import NamedTuple

from aristotle.ir.bounds import bounds
from aristotle.ir.expr import Expr, contains
from aristotle.ir.kernel import Array, Kernel

_ALIGNED_ELEMENTS = 128
_INT_MAX = 2**31 - 1


class Buffer(NamedTuple):
    array: Array
    margin: int  # elements before index 0, for indices that can be negative
    elements: int
    is_written: bool

    @property
    def bytes(self) -> int:
        return self.elements * self.array.element.bytes


def buffers(kernel: Kernel) -> list[Buffer]:
    found = []
    for array, accesses in kernel.arrays.items():
        low, high = kernel.index_range(array)
        margin = _aligned(max(0, -low))
        is_written = any(access.mode != "read" for access in accesses)
        found.append(Buffer(array, margin, _aligned(margin + high + 1), is_written))
    return found


def _aligned(elements: int) -> int:
    return -(-elements // _ALIGNED_ELEMENTS) * _ALIGNED_ELEMENTS


def fits_int(kernel: Kernel) -> bool:
    """Whether every value that the kernel works out fits the 32-bit integers that it indexes with."""

    def fits(expr: Expr) -> bool:
        low, high = bounds(expr, kernel.ranges)
        return max(-low, high) <= _INT_MAX and all(map(fits, expr.operands))

    return max(kernel.ops) <= _INT_MAX and all(map(fits, kernel.expressions))


def uses_random(kernel: Kernel) -> bool:
    return any(contains(expr, "random") for expr in kernel.expressions)
