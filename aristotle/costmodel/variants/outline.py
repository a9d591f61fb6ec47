"""A kernel's accesses as strides along its ids and loops, as they are far from any border."""

from math import prod
from typing import Any, NamedTuple

import numpy as np

from aristotle.costmodel.counts.indexing import operations
from aristotle.ir.arithmetic import place_arithmetic
from aristotle.ir.evaluate import evaluate
from aristotle.ir.expr import GLOBAL_IDS, GROUP_IDS, LOCAL_IDS, ONE, ZERO, Expr, nodes, substitute
from aristotle.ir.kernel import Access, Array, Kernel, Loop, Mode
from aristotle.ir.linear import simplify, terms
from aristotle.ir.tuning import WIDEST_BYTES
from aristotle.transform.plan.interior import SCATTERED

ITEM_IDS = frozenset(GLOBAL_IDS + LOCAL_IDS + GROUP_IDS)

_MOST_UNROLLED_TRIPS = 32
_MOST_UNROLLED_NEST = 1024
_SLOPE_STEP = 12  # ids apart, so that an index such as x/2 or x/3 has its mean slope
_LARGEST_DIVISOR = 4
_WIDEST_BORDER = 160
_MOST_BORDER_ACCESSES = 32


class LoopOutline(NamedTuple):
    name: str
    trips: float  # of an average work-item
    is_fixed: bool  # the compiler knows the trips
    is_unrolled: bool
    axes: frozenset[int]  # the ids on which its bounds depend, so that outputs along them cannot share it


class StridedAccesses(NamedTuple):
    """Accesses to one array, in one loop nest, that differ only by an offset. Distances are in elements."""

    array: Array
    mode: Mode
    loops: tuple[LoopOutline, ...]
    offsets: tuple[int, ...]
    id_strides: tuple[float, ...]
    loop_strides: tuple[float, ...]
    runtime_strides: frozenset[float]  # those that the compiler does not know
    scatter: int  # the range of a part of the index that depends on data
    border_ops: float  # for each access: clamps and tests, which the interior copy lacks
    is_regular: bool

    @property
    def element_bytes(self) -> int:
        return self.array.element.bytes

    @property
    def is_aligned(self) -> bool:
        """Whether every row starts at a multiple of 16 bytes."""
        return all(stride * self.element_bytes % WIDEST_BYTES == 0 for stride in self.runtime_strides)


class KernelOutline(NamedTuple):
    kernel: Kernel
    streams: tuple[StridedAccesses, ...]
    margins: tuple[tuple[int, int], ...]  # for each axis, the ids at each end at which a check fails or a clamp acts
    idle: tuple[tuple[int, int], ...]  # of those, the ids that fail the kernel's bounds check
    active: float  # the share of the interior that passes the kernel's guard
    plain_ops: float
    special_ops: float
    scalar: str

    @property
    def extents(self) -> tuple[int, ...]:
        return tuple(side - high for side, (_, high) in zip(self.kernel.launch_grid, self.idle, strict=True))


def outline_of(kernel: Kernel) -> KernelOutline:
    loops = _loops(kernel)
    probes = _probes(kernel)
    alike: dict[tuple[Any, ...], dict[Access, int]] = {}
    for access in kernel.accesses:
        index = _without_data(access.index)
        base, *moved = np.broadcast_to(evaluate(index, probes), probes["x"].shape).tolist()
        along_ids = tuple((end - base) / _step(kernel, axis) for axis, end in enumerate(moved[:3]))
        by_loop = dict(zip(kernel.loops, moved[6:], strict=True))
        along_loops = tuple(float(by_loop[loop.name] - base) for loop in access.loops)
        is_regular = all(map(_is_steady, (near - base for near in moved[3:6]), along_ids))
        at_first = base - sum(_middle(kernel, at) * by for at, by in zip(access.loops, along_loops, strict=True))
        key = (access.array, access.mode, access.loops, along_ids, along_loops, is_regular, _scatter(kernel, access))
        alike.setdefault(key, {})[access] = round(at_first)
    streams = []
    for (array, mode, nest, along_ids, along_loops, is_regular, scatter), offsets in alike.items():
        accesses = tuple(offsets)
        stream = StridedAccesses(
            array,
            mode,
            tuple(loops[loop.name] for loop in nest),
            tuple(sorted(set(offsets.values()))),
            along_ids,
            along_loops,
            _runtime_strides(kernel, accesses[0].index),
            scatter,
            _border_ops(kernel, accesses),
            is_regular,
        )
        streams.append(stream)
    margins, idle = zip(*(_margins(kernel, axis) for axis in range(3)), strict=True)
    arithmetic = place_arithmetic(kernel)
    updates = sum(kernel.repeats(access.loops) for access in kernel.accesses if access.mode == "update")
    plain = max(kernel.ops.plain, arithmetic.combining, updates)
    active = _active(kernel, margins)
    return KernelOutline(kernel, tuple(streams), margins, idle, active, plain, kernel.ops.special, arithmetic.scalar)


def _is_steady(step: float, mean: float) -> bool:
    """An id that is divided by a small number moves its index at only some of its steps."""
    return abs(step - mean) < 1 or (mean != 0 and step / mean in range(_LARGEST_DIVISOR + 1))


def _loops(kernel: Kernel) -> dict[str, LoopOutline]:
    found: dict[str, LoopOutline] = {}

    def nest_trips(block: Any) -> float:
        """Of the nest once it is unrolled whole, or infinity."""
        inner = max([nest_trips(child) for child in block.inner], default=1)
        loop = block.loops[-1]
        fewest, most = kernel.trips[loop.name]
        hidden = simplify(loop.stop - loop.start).names | loop.step.names
        is_fixed = fewest == most and kernel.runtime_args.isdisjoint(hidden)
        is_unrolled = is_fixed and most <= _MOST_UNROLLED_TRIPS and most * inner <= _MOST_UNROLLED_NEST
        names = loop.start.names | loop.stop.names
        ids = enumerate(zip(GLOBAL_IDS, LOCAL_IDS, GROUP_IDS, strict=True))
        axes = frozenset(axis for axis, spellings in ids if not names.isdisjoint(spellings))
        found[loop.name] = LoopOutline(loop.name, max(1, (fewest + most) / 2), is_fixed, is_unrolled, axes)
        return most * inner if is_unrolled else float("inf")

    for block in kernel.body.inner:
        nest_trips(block)
    return found


def _centre(kernel: Kernel) -> list[int]:
    return [side // 128 * 64 or side // 3 for side in kernel.grid]


def _step(kernel: Kernel, axis: int) -> int:
    return _SLOPE_STEP if kernel.grid[axis] >= 4 * _SLOPE_STEP else 1


def _middle(kernel: Kernel, loop: Loop) -> int:
    return max(0, sum(kernel.trips[loop.name]) // 4 - 1)


def _values(kernel: Kernel, ids: Any, iterations: dict[str, Any]) -> dict[str, Any]:
    values = kernel.values_for(ids)
    for loop in kernel.loops.values():
        values[loop.name] = evaluate(loop.start, values) + iterations[loop.name] * evaluate(loop.step, values)
    return values


def _probes(kernel: Kernel) -> dict[str, Any]:
    """The centre; a long step from it along each id; a short one; and one iteration of each loop."""
    moves = np.eye(7 + len(kernel.loops), dtype=np.int64)
    ids = [at + moves[1 + axis] * _step(kernel, axis) + moves[4 + axis] for axis, at in enumerate(_centre(kernel))]
    loops = enumerate(kernel.loops.values())
    return _values(kernel, ids, {loop.name: _middle(kernel, loop) + moves[7 + number] for number, loop in loops})


def _without_data(index: Expr) -> Expr:
    if not index.is_drawn:
        return index
    return ZERO if index.op == "random" else Expr(index.op, tuple(map(_without_data, index.operands)))


def _scatter(kernel: Kernel, access: Access) -> int:
    if not access.index.is_drawn:
        return 0
    extents = (node.operands[0] for node in nodes(access.index) if node.op == "random")
    return max((int(evaluate(substitute(at, dict.fromkeys(at.names - kernel.size_names, ZERO)), kernel.sizes))
                for at in extents), default=0)  # fmt: skip


def _runtime_strides(kernel: Kernel, index: Expr) -> frozenset[float]:
    hidden = (term for term in terms(index, kernel.size_names) if not kernel.runtime_args.isdisjoint(term.scale.names))
    return frozenset(abs(term.factor * evaluate(term.scale, kernel.sizes)) for term in hidden)


def _border_ops(kernel: Kernel, accesses: tuple[Access, ...]) -> float:
    moving = ITEM_IDS | frozenset(kernel.loops)
    guards = tuple(access.guard for access in accesses if access.guard)
    indices = tuple(access.index for access in accesses)
    return sum(
        operations(exprs, kernel.size_names, moving, kernel.runtime_args) for exprs in (indices, guards) if exprs
    )


def _margins(kernel: Kernel, axis: int) -> tuple[tuple[int, int], tuple[int, int]]:
    """And the idle ids. Walks in from both ends of a line through the centre, with loops at either end."""
    side, centre = kernel.launch_grid[axis], _centre(kernel)
    if side == 1:
        return (0, 0), (0, 0)
    reach = min(_WIDEST_BORDER + kernel.group[axis], side // 3 + 1)
    line = np.concatenate([np.arange(reach), np.arange(side - 1, side - 1 - reach, -1), [centre[axis]]])
    ids = [line if other == axis else np.full(len(line), at) for other, at in enumerate(centre)]
    values = _values(kernel, ids, {name: np.array([[0], [max(0, n - 1)]]) for name, (n, _) in kernel.trips.items()})
    fails = np.zeros((2, len(line)), dtype=bool)
    choices = {kernel.active: None} if kernel.active else {}
    for access in kernel.accesses[:: -(-len(kernel.accesses) // _MOST_BORDER_ACCESSES)]:
        choices |= dict.fromkeys(filter(None, (access.guard, *map(_choice, nodes(_without_data(access.index))))))
    for choice in choices:
        taken = np.broadcast_to(evaluate(choice, values), fails.shape)
        fails |= taken != taken[:, -1:]
    low, high = (np.flatnonzero(end) for end in np.any(fails[:, :-1], axis=0).reshape(2, -1))
    is_idle = np.broadcast_to(evaluate(kernel.active or ONE, values), fails.shape)[0, :-1] == 0
    first, last = np.count_nonzero(is_idle.reshape(2, -1), axis=1).tolist()
    return (int(low.max(initial=-1)) + 1, int(high.max(initial=-1)) + 1), (first, last)


def _choice(node: Expr) -> Expr | None:
    """What changes where a clamp, a mirror or a wrap acts."""
    if node.op in ("min", "max"):
        return Expr("<=" if node.op == "min" else ">=", node.operands)
    if node.op == "%" and not node.operands[1].is_const:
        return Expr("/", node.operands)
    return node.operands[0] if node.op == "?:" else None


def _active(kernel: Kernel, margins: tuple[tuple[int, int], ...]) -> float:
    if kernel.guard is None:
        return 1.0
    # A guard that fails far from the ends is no bounds check: all of the grid counts.
    ends = [pair if max(pair) < side // 3 else (0, 0) for pair, side in zip(margins, kernel.launch_grid, strict=True)]
    spans = [max(1, side - low - high) for side, (low, high) in zip(kernel.launch_grid, ends, strict=True)]
    ids = (SCATTERED * np.array(spans)[:, None]).astype(np.int64) + np.array(ends)[:, :1]
    return max(float(np.mean(evaluate(kernel.guard, kernel.values_for(ids)) != 0)), 1 / SCATTERED.shape[1])


def repeats(loops: tuple[LoopOutline, ...]) -> float:
    return prod(loop.trips for loop in loops)
