"""What a microbenchmark must write, worked out in NumPy for a sample of its work-items."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from aristotle.codegen.generate.buffers import buffers
from aristotle.codegen.generate.sums import DECAY, DRIFT
from aristotle.ir.arithmetic import place_arithmetic
from aristotle.ir.element import Element
from aristotle.ir.evaluate import evaluate, scramble
from aristotle.ir.kernel import Access, Array, Block, Kernel, Ops

SAMPLED_ITEMS = 32
_MOST_SAMPLED_READS = 400_000
_MOST_CHECKED_ELEMENTS = 4096
_WORD = 0xFFFFFFFF


class Expected(NamedTuple):
    array: Array
    positions: NDArray[np.int64]  # of scalars in the array's buffer
    values: NDArray[Any]
    tolerance: float

    def mismatches(self, found: NDArray[Any]) -> int:
        element = self.array.element
        if element.is_float:
            return int(np.sum(~(np.abs(found - self.values) <= self.tolerance * np.abs(self.values))))
        modulus = 2 ** min(32, 8 * element.bytes // element.lanes)
        distance = (found.astype(np.int64) - self.values.astype(np.int64)) % modulus
        # A rounded sum can fall on either side of a whole number.
        slack = np.ceil(self.tolerance * np.abs(self.values))
        return int(np.sum(np.minimum(distance, modulus - distance) > slack))


def initial_values(slot: int, positions: Any) -> Any:
    """What `kernels/harness.cl` puts in buffer number `slot`: whole numbers from 1 to 16."""
    return 1 + (scramble(positions + slot * 0x01000193) >> 28)


def sample_items(kernel: Kernel, seed: int) -> NDArray[np.int64]:
    """Work-items by axis: the grid's first and last, others on its edges and on groups' edges, and random ones."""
    work = sum(kernel.repeats(access.loops) * access.array.element.lanes for access in kernel.accesses)
    count = int(np.clip(_MOST_SAMPLED_READS / (work + sum(kernel.ops) / 8), 8, SAMPLED_ITEMS))
    random = np.random.default_rng(seed)
    grid, group = np.array(kernel.grid)[:, None], np.array(kernel.group)[:, None]
    anywhere = random.integers(0, grid, (3, count))
    group_start = anywhere // group * group
    edges = [0 * anywhere, 0 * anywhere + grid - 1, group_start, np.minimum(group_start + group, grid) - 1]
    items = np.choose(np.minimum(random.integers(0, 7, (3, count)), 4), [*edges, anywhere])
    items[:, :1], items[:, 1:2] = 0, grid - 1
    return np.unique(items, axis=1)


def expected_outputs(kernel: Kernel, seed: int) -> list[Expected]:
    """Holds for kernels in which no element is written by two work-items, or written and also read."""
    return _Interpreter(kernel).run(sample_items(kernel, seed))


class _Interpreter:
    """Each loop adds a leading axis to the arrays of values; the last axis is the work-item."""

    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel
        self.arithmetic = place_arithmetic(kernel)
        self.is_exact = self.arithmetic.scalar == "uint"
        self.slots = {buffer.array: (slot, buffer.margin) for slot, buffer in enumerate(buffers(kernel))}
        self.stores: dict[Array, list[tuple[Access, Any, Any]]] = {}

    def run(self, items: NDArray[np.int64]) -> list[Expected]:
        kernel = self.kernel
        values = kernel.values_for(items)
        running = np.ones(items.shape[1], dtype=bool)
        if kernel.guard:
            running &= evaluate(kernel.guard, values) != 0
        self.block(kernel.body, values, running, np.zeros(items.shape[1], np.int64 if self.is_exact else float))
        roundings = sum(kernel.repeats(access.loops) for access in kernel.accesses) + sum(kernel.ops)
        tolerance = 0 if self.is_exact else 1e-5 + 6e-8 * roundings
        return [self.expected(array, stores, tolerance) for array, stores in self.stores.items()]

    def block(self, block: Block, values: dict[str, Any], running: Any, so_far: Any) -> Any:
        """Runs the block, and returns what it adds to the sum around it."""
        added: Any = 0
        if block.reads:
            added = self.product(block, values) * running
        for inner in block.inner:
            loop = inner.loops[-1]
            counts = np.arange(self.kernel.trips[loop.name][1]).reshape(-1, *[1] * running.ndim)
            variable = evaluate(loop.start, values) + counts * evaluate(loop.step, values)
            inside = running & (variable < evaluate(loop.stop, values))
            before = so_far + added
            nested = {**values, loop.name: variable}
            if not inner.writes and any(part.writes for part in inner.walk()):
                # Stores further in see what this loop's earlier iterations added.
                each = np.broadcast_to(self.without_stores(inner, nested, inside), inside.shape)
                before = before + np.cumsum(each, axis=0) - each
            each = self.block(inner, nested, inside, before)
            added = self.wrapped(added + np.broadcast_to(each, inside.shape).sum(axis=0))
        total = self.wrapped(so_far + added)
        if not block.loops:
            total = self.chain(total, self.arithmetic.once)
        for access in block.writes:
            index, value, stored = np.broadcast_arrays(
                evaluate(access.index, values), total, running & self.allowed(access, values)
            )
            # Transposed, the order is the one in which a work-item stores.
            self.stores.setdefault(access.array, []).append((access, index.T[stored.T], value.T[stored.T]))
        return 0 if block.writes else added

    def without_stores(self, block: Block, values: dict[str, Any], running: Any) -> Any:
        stores, self.stores = self.stores, {}
        added = self.block(block, values, running, 0)
        self.stores = stores
        return added

    def allowed(self, access: Access, values: dict[str, Any]) -> Any:
        return evaluate(access.guard, values) != 0 if access.guard else True

    def wrapped(self, value: Any) -> Any:
        return value & _WORD if self.is_exact else value

    def product(self, block: Block, values: dict[str, Any]) -> Any:
        sums: dict[Array, Any] = {}
        for access in block.reads:
            slot, margin = self.slots[access.array]
            lanes = access.array.element.lanes
            first = (evaluate(access.index, values) + margin) * lanes
            value = sum(initial_values(slot, first + lane) for lane in range(lanes))
            sums[access.array] = sums.get(access.array, 0) + value * self.allowed(access, values)
        product: Any = 1 if self.is_exact else 1.0
        for value in sums.values():
            product = self.wrapped(product * value)
        return self.chain(product, self.arithmetic.each) if block.loops == self.arithmetic.busiest else product

    def chain(self, value: Any, ops: Ops) -> Any:
        if self.is_exact:
            start = value = np.atleast_1d(value)
            for _ in range(ops.plain):
                value = (value * value + start) & _WORD
            return value
        decay = DECAY**ops.plain
        value = value * decay + DRIFT * (1 - decay) / (1 - DECAY)
        for _ in range(ops.special):
            value = value + 1 / np.sqrt(value + 1)
        return value

    def expected(self, array: Array, stores: list[tuple[Access, Any, Any]], tolerance: float) -> Expected:
        slot, margin = self.slots[array]
        element = array.element
        indices = np.unique(np.concatenate([index for _, index, _ in stores]))
        # The last lane stands for a vector, whose lanes all get the same value.
        positions = (indices + margin + 1) * element.lanes - 1
        result = initial_values(slot, positions).astype(float)
        for access, index, value in stores:
            places, value = np.searchsorted(indices, index), self.converted(value, element)
            if access.mode == "update":
                np.add.at(result, places, value)
            else:
                result[places] = value
        kept = slice(None, None, len(indices) // _MOST_CHECKED_ELEMENTS + 1)
        return Expected(array, positions[kept], result[kept], tolerance)

    def converted(self, value: Any, element: Element) -> Any:
        return value if element.is_float or self.is_exact else np.minimum(np.trunc(value), 2**31 - 1)
