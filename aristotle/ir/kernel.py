"""The kernel description that everything else works from."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, lru_cache
from math import prod
from typing import Any, Literal, NamedTuple

from aristotle.ir.bounds import Range, bounds
from aristotle.ir.element import Element
from aristotle.ir.expr import GLOBAL_IDS, GROUP_IDS, LOCAL_IDS, Expr, all_of, apply, name
from aristotle.ir.linear import simplify

Shape = tuple[int, int, int]
Mode = Literal["read", "write", "update"]
Space = Literal["global", "constant"]

GRID_SIZES = ("grid_x", "grid_y", "grid_z")
GROUP_SIZES = ("group_x", "group_y", "group_z")

_INSIDE_GRID = [apply("<", name(id_), name(size)) for id_, size in zip(GLOBAL_IDS, GRID_SIZES, strict=True)]


def groups_covering(grid: Shape, group: Shape) -> Shape:
    x, y, z = (-(-items // side) for items, side in zip(grid, group, strict=True))
    return x, y, z


class Array(NamedTuple):
    name: str
    element: Element
    space: Space = "global"


class Loop(NamedTuple):
    """`for (name = start; name < stop; name += step)`, with a positive step."""

    name: str
    start: Expr
    stop: Expr
    step: Expr


class Access(NamedTuple):
    array: Array
    index: Expr  # type: ignore[assignment]  # hides tuple.index
    mode: Mode = "read"  # `update` is `+=`
    loops: tuple[Loop, ...] = ()  # outermost first
    guard: Expr | None = None


class Ops(NamedTuple):
    """The arithmetic of one work-item. A multiply-add is one plain operation."""

    plain: int = 0
    special: int = 0


class OwnLocal(NamedTuple):
    """What a source's own local arrays ask of a mean warp over its life."""

    arrays: int = 0
    bytes: int = 0  # of the group
    requests: float = 0
    wavefronts: float = 0
    loaded_bytes: float = 0  # by one work-item
    stores: float = 0
    barriers: float = 0
    loops: frozenset[str] = frozenset()  # those that hold a barrier


class Scratch(NamedTuple):
    """A source's private arrays that are indexed at run time, and so live in memory instead of registers."""

    names: tuple[str, ...] = ()
    bytes: int = 0  # that one work-item uses
    requests: tuple[tuple[str, float], ...] = ()  # by one work-item, for each innermost loop; its name may be empty
    # Of those, the ones at an index that differs between work-items.
    scattered_loads: int = 0
    scattered_stores: int = 0


SCATTERED_SCRATCH = Scratch._fields[-2:]


class Block(NamedTuple):
    """The kernel's body or a loop's. It runs its reads, then its inner loops in order, then its writes."""

    loops: tuple[Loop, ...]
    reads: tuple[Access, ...]
    inner: tuple[Block, ...]
    writes: tuple[Access, ...]

    def walk(self) -> list[Block]:
        return [self, *(block for child in self.inner for block in child.walk())]


@dataclass(frozen=True)
class Kernel:
    accesses: tuple[Access, ...]
    grid: Shape  # work-items that do work; the launch rounds it up to whole groups
    group: Shape
    args: tuple[tuple[str, int], ...] = ()
    runtime_args: frozenset[str] = frozenset()  # sizes that the compiler does not see
    guard: Expr | None = None
    ops: Ops = Ops()  # noqa: RUF009 (immutable)
    may_alias: bool = False
    unrolled: frozenset[str] = frozenset()  # loops that a pragma unrolls whole, however long that makes them
    operands: frozenset[str] = frozenset()  # constant arrays whose address the compiler knows
    own_local: OwnLocal = OwnLocal()  # noqa: RUF009 (immutable)
    scratch: Scratch = Scratch()  # noqa: RUF009 (immutable)
    unsigned: frozenset[str] = frozenset()  # arrays whose 32-bit index may wrap, so each access needs its own address

    @cached_property
    def group_items(self) -> int:
        return prod(self.group)

    @cached_property
    def groups(self) -> Shape:
        return groups_covering(self.grid, self.group)

    @cached_property
    def launch_grid(self) -> Shape:
        x, y, z = (count * size for count, size in zip(self.groups, self.group, strict=True))
        return x, y, z

    @cached_property
    def active(self) -> Expr | None:
        """The condition under which a work-item does anything."""
        ragged = (test for test, a, b in zip(_INSIDE_GRID, self.grid, self.launch_grid, strict=True) if a != b)
        return all_of([*ragged, self.guard])

    @cached_property
    def sizes(self) -> dict[str, int]:
        """Every name that has one value for the whole launch."""
        return dict([*zip(GRID_SIZES + GROUP_SIZES, self.grid + self.group, strict=True), *self.args])

    @cached_property
    def size_names(self) -> frozenset[str]:
        return frozenset(self.sizes)

    @cached_property
    def arrays(self) -> dict[Array, tuple[Access, ...]]:
        """Each array's accesses, in order of first use."""
        found: dict[Array, tuple[Access, ...]] = {}
        for access in self.accesses:
            found[access.array] = (*found.get(access.array, ()), access)
        return found

    @cached_property
    def loops(self) -> dict[str, Loop]:
        """All loops, each after those around it."""
        return {loop.name: loop for access in self.accesses for loop in access.loops}

    @cached_property
    def expressions(self) -> tuple[Expr, ...]:
        found = [self.active, *(expr for access in self.accesses for expr in (access.index, access.guard))]
        found += [expr for loop in self.loops.values() for expr in (loop.start, loop.stop, loop.step)]
        return tuple(expr for expr in found if expr)

    @cached_property
    def body(self) -> Block:
        return _block((), self.accesses)

    @cached_property
    def ranges(self) -> dict[str, Range]:
        """The range of every name, over the work-items inside the grid."""
        ranges = {size: (value, value) for size, value in self.sizes.items()}
        counts = self.grid + self.group + self.groups
        for id_, count in zip(GLOBAL_IDS + LOCAL_IDS + GROUP_IDS, counts, strict=True):
            ranges[id_] = (0, count - 1)
        for loop in self.loops.values():
            (first, latest_first), stop = bounds(loop.start, ranges), bounds(loop.stop, ranges)[1]
            last = max(first, stop - 1)
            if first == latest_first:
                last -= (last - first) % max(1, bounds(loop.step, ranges)[0])
            ranges[loop.name] = (first, last)
        return ranges

    @cached_property
    def trips(self) -> dict[str, Range]:
        """The fewest and the most iterations of each loop."""
        return {loop.name: trip_range(loop, self.ranges) for loop in self.loops.values()}

    def repeats(self, loops: tuple[Loop, ...]) -> float:
        """How often the body of this nest runs in an average work-item."""
        return prod(sum(self.trips[loop.name]) / 2 for loop in loops)

    def values_for(self, items: Any) -> dict[str, Any]:
        """The sizes, and every id of the work-items whose global ids are the rows of `items`."""
        local = [ids % side for ids, side in zip(items, self.group, strict=True)]
        groups = [ids // side for ids, side in zip(items, self.group, strict=True)]
        return {**self.sizes, **dict(zip(GLOBAL_IDS + LOCAL_IDS + GROUP_IDS, [*items, *local, *groups], strict=True))}

    def index_range(self, array: Array) -> Range:
        ends = [end for access in self.arrays[array] for end in bounds(access.index, self.ranges)]
        return min(ends), max(ends)


def trip_range(loop: Loop, ranges: dict[str, Range]) -> Range:
    step = bounds(loop.step, ranges)[0]
    low, high = bounds(_length(loop), ranges)
    return max(0, -(-low // step)), max(0, -(-high // step))


@lru_cache(maxsize=1024)
def _length(loop: Loop) -> Expr:
    return simplify(loop.stop - loop.start)


def _block(loops: tuple[Loop, ...], accesses: tuple[Access, ...]) -> Block:
    depth = len(loops)
    direct = [access for access in accesses if len(access.loops) == depth]
    deeper: dict[Loop, list[Access]] = {}
    for access in accesses:
        if len(access.loops) > depth:
            deeper.setdefault(access.loops[depth], []).append(access)
    return Block(
        loops,
        tuple(access for access in direct if access.mode == "read"),
        tuple(_block((*loops, loop), tuple(inside)) for loop, inside in deeper.items()),
        tuple(access for access in direct if access.mode != "read"),
    )
