"""From a JSON description to a kernel, with every default named."""

from collections.abc import Mapping
from math import prod
from operator import mul
from typing import Any, NamedTuple

from aristotle.errors import InputError, quoted
from aristotle.ir.checks import check_expression, check_kernel
from aristotle.ir.entries import read_maps
from aristotle.ir.evaluate import evaluate
from aristotle.ir.expr import Expr
from aristotle.ir.fields import as_expression, as_integer, as_object, as_sizes, as_variable
from aristotle.ir.kernel import GRID_SIZES, SCATTERED_SCRATCH, Access, Array, Block, Kernel, Ops, Scratch, Shape
from aristotle.ir.parse import parse

SHAPES = ("grid", "group", "blocks", "block")
FIELDS = (
    "maps",
    *SHAPES,
    "args",
    "runtime_args",
    "guard",
    "ops",
    "may_alias",
    "unrolled",
    "operands",
    "scratch",
    "unsigned",
)
MAX_GRID_SIDE = 2**31 - 1
MAX_GRID_ITEMS = 2**40
MAX_GROUP_ITEMS = 8192
MAX_ARGS = 64
MAX_OPS = 2**40
MAX_SCRATCH_BYTES = 2**24

_DEFAULT_GRIDS = ((4194304,), (2048, 2048), (256, 256, 256))
DEFAULT_GROUPS = ((256,), (16, 16), (32, 4, 2))
_COALESCED = ("x", "y*grid_x + x", "(z*grid_y + y)*grid_x + x")
_NAMES_BY_DIMENSION = {
    3: frozenset(("z", "lz", "gz", "grid_z", "group_z")),
    2: frozenset(("y", "ly", "gy", "grid_y", "group_y")),
}


class DescribedKernel(NamedTuple):
    kernel: Kernel
    assumed: tuple[str, ...]
    map_ids: dict[str, str]  # the catalogue id of each array that was given as one


def read_description(description: Any) -> DescribedKernel:
    given = as_object(description, "description", FIELDS)
    maps = read_maps(given.get("maps"))
    guard = as_expression(given["guard"], "guard") if "guard" in given else None
    used = _names_used(maps.accesses) | (guard.names if guard else frozenset())
    assumed: list[str] = []
    grid, group = _launch(given, used, bool(maps.map_ids), assumed)
    args = _args(given.get("args", {}))
    if "n" in used and "n" not in args and not any(loop.name == "n" for a in maps.accesses for loop in a.loops):
        args["n"] = grid[0]
        assumed.append(f"n = {grid[0]}, the grid's width")
    if maps.untyped:
        assumed.append(f"float elements in {', '.join(maps.untyped)}")
    bare = Kernel(maps.accesses, grid, group, tuple(sorted(args.items())))
    accesses = maps.accesses
    if has_unused_reads(bare.body):
        accesses += (_coalesced_store(bare),)
        assumed.append(f"one coalesced store per work-item, to {accesses[-1].array.name}")
    if "ops" not in given:
        assumed.append("no arithmetic beyond adding up what is read")
    if "may_alias" not in given:
        assumed.append("the arrays do not overlap (restrict pointers)")
    if not isinstance(given.get("may_alias", False), bool):
        raise InputError("may_alias", f"must be true or false, not {quoted(given['may_alias'])}")
    if "runtime_args" not in given:
        assumed.append("the sizes are known at compile time")
    kernel = Kernel(
        accesses,
        grid,
        group,
        tuple(arg for arg in bare.args if arg[0] in used),
        _runtime_args(given.get("runtime_args", []), [*GRID_SIZES, *args]) & (used | set(GRID_SIZES)),
        guard,
        _ops(given.get("ops", 0), bare),
        given.get("may_alias", False),
        _some_of(given, "unrolled", list(bare.loops)),
        _some_of(given, "operands", [array.name for array in bare.arrays if array.space == "constant"]),
        scratch=_scratch(given["scratch"]) if "scratch" in given else Scratch(),
        unsigned=_some_of(given, "unsigned", [array.name for array in bare.arrays]),
    )
    check_kernel(kernel, maps.fields)
    if kernel.launch_grid != grid:
        assumed.append(f"a launch rounded up to {shape_text(kernel.launch_grid)}, with a bounds check")
    return DescribedKernel(kernel, tuple(assumed), maps.map_ids)


def shape_sides(shape: tuple[int, ...]) -> tuple[int, ...]:
    """Without the unused dimensions."""
    sides = list(shape)
    while len(sides) > 1 and sides[-1] == 1:
        sides.pop()
    return tuple(sides)


def shape_text(shape: tuple[int, ...]) -> str:
    return "x".join(map(str, shape_sides(shape)))


def _names_used(accesses: tuple[Access, ...]) -> frozenset[str]:
    parts = [part for access in accesses for part in (access.index, access.guard) if part]
    parts += [part for access in accesses for loop in access.loops for part in loop[1:]]
    return frozenset().union(*map(_written_names, parts))


def _written_names(expr: Expr) -> frozenset[str]:
    """Without the ids that `random` depends on unseen."""
    has_random = "random(" in expr.text
    return frozenset().union(*map(_written_names, expr.operands)) if has_random else expr.names


def launch_shapes(given: Mapping[str, Any], prefix: str = "") -> list[tuple[int, ...] | None]:
    """The grid, the group and the blocks. `block` is CUDA's word for the group, and `blocks` is the grid in groups."""
    limits = MAX_GRID_SIDE, MAX_GROUP_ITEMS, MAX_GRID_SIDE, MAX_GROUP_ITEMS
    grid, group, blocks, block = (
        None if given.get(field) is None else as_sizes(given[field], prefix + field, most)
        for field, most in zip(SHAPES, limits, strict=True)
    )
    if grid and blocks:
        raise InputError(f"{prefix}blocks", f"gives the grid in groups, and {prefix}grid in work-items; keep one")
    if group and block and as_shape(group) != as_shape(block):
        raise InputError(f"{prefix}block", f"is another name for {prefix}group; keep one")
    return [grid, group or block, blocks]


def grid_of(blocks: tuple[int, ...], group: tuple[int, ...]) -> tuple[int, ...]:
    grid = tuple(map(mul, as_shape(blocks), as_shape(group)))[: max(len(blocks), len(group))]
    if max(grid) > MAX_GRID_SIDE:
        raise InputError(
            "blocks", f"{shape_text(blocks)} of {shape_text(group)} is over 2^31 along an axis; give fewer"
        )
    return grid


def _launch(given: dict[str, Any], used: frozenset[str], planar: bool, assumed: list[str]) -> tuple[Shape, Shape]:
    grid, group, blocks = (shape or () for shape in launch_shapes(given))
    if blocks and not group:
        raise InputError("blocks", "needs the block's shape too; give block")
    grid = grid_of(blocks, group) if blocks else grid
    needed = next((count for count, names in _NAMES_BY_DIMENSION.items() if used & names), 1 + planar)
    if grid and len(grid) < needed:
        raise InputError("grid", f"the accesses are in {needed} dimensions; give {needed} sizes")
    if not grid:
        grid = _DEFAULT_GRIDS[max(needed, len(group)) - 1]
        assumed.append(f"a grid of {shape_text(grid)} work-items")
    if not group:
        usual = DEFAULT_GROUPS[len(shape_sides(grid)) - 1]
        group = tuple(min(sides) for sides in zip(usual, grid, strict=False))
        assumed.append(f"groups of {shape_text(group)} work-items")
    if prod(grid) > MAX_GRID_ITEMS:
        raise InputError("grid", "has more than 2^40 work-items; give a smaller one")
    if prod(group) > MAX_GROUP_ITEMS:
        raise InputError("group", f"has {prod(group)} work-items, more than any device runs; GPUs take 1024")
    if any(side > items for side, items in zip(as_shape(group), as_shape(grid), strict=True)):
        raise InputError(
            "group", f"{shape_text(group)} does not fit in the grid {shape_text(grid)}; the grid counts work-items"
        )
    return as_shape(grid), as_shape(group)


def as_shape(sides: tuple[int, ...]) -> Shape:
    x, y, z = (*sides, 1, 1)[:3]
    return x, y, z


def _args(given: Any) -> dict[str, int]:
    members = as_object(given, "args")
    if len(members) > MAX_ARGS:
        raise InputError("args", f"has more than {MAX_ARGS} sizes; leave out the unused ones")
    return {
        as_variable(arg, "args"): as_integer(value, f"args.{arg}", -MAX_GRID_SIDE, MAX_GRID_SIDE)
        for arg, value in members.items()
    }


def _runtime_args(given: Any, known: list[str]) -> frozenset[str]:
    if isinstance(given, bool):
        return frozenset(known if given else ())
    if not isinstance(given, list | tuple) or any(arg not in known for arg in given):
        raise InputError("runtime_args", f"must be true, or a list of names among {', '.join(known)}")
    return frozenset(given)


def _some_of(given: Mapping[str, Any], field: str, known: list[str]) -> frozenset[str]:
    names = given.get(field, [])
    if not isinstance(names, list | tuple) or any(name not in known for name in names):
        raise InputError(field, f"must be a list of names among: {', '.join(known) or 'none'}")
    return frozenset(names)


def _scratch(given: Any) -> Scratch:
    members = as_object(given, "scratch", ("bytes", "accesses", *SCATTERED_SCRATCH))
    counts = as_object(members.get("accesses", {}), "scratch.accesses")
    requests = ((loop, as_integer(count, f"scratch.accesses.{loop}", 0, MAX_OPS)) for loop, count in counts.items())
    size = as_integer(members.get("bytes"), "scratch.bytes", 1, MAX_SCRATCH_BYTES)
    scattered = (as_integer(members.get(field, 0), f"scratch.{field}", 0, MAX_OPS) for field in SCATTERED_SCRATCH)
    return Scratch(("scratch",), size, tuple(requests), *scattered)


def _ops(given: Any, kernel: Kernel) -> Ops:
    members = as_object(given, "ops", Ops._fields) if isinstance(given, Mapping) else {"plain": given}
    counts = {}
    for kind, value in members.items():
        field = f"ops.{kind}" if isinstance(given, Mapping) else "ops"
        expr = as_expression(value, field)
        check_expression(expr, {size: (value, value) for size, value in kernel.sizes.items()}, field)
        counts[kind] = as_integer(evaluate(expr, kernel.sizes), field, 0, MAX_OPS)
    return Ops(**counts)


def has_unused_reads(block: Block) -> bool:
    """Whether some read reaches no write, so that a compiler would drop it."""
    if block.writes:
        return False
    unused = bool(block.reads)
    for inner in block.inner:
        unused = has_unused_reads(inner) or (unused and not any(part.writes for part in inner.walk()))
    return unused


def _coalesced_store(kernel: Kernel) -> Access:
    taken = {array.name for array in kernel.arrays}
    name = next(name for name in ("out" + "_" * count for count in range(len(taken) + 1)) if name not in taken)
    element = max((array.element for array in kernel.arrays), key=lambda element: (element.bytes, element))
    return Access(Array(name, element), parse(_COALESCED[len(shape_sides(kernel.grid)) - 1]), "write")


def duration_text(microseconds: float) -> str:
    size, unit = (1e6, "s") if microseconds >= 1e6 else (1e3, "ms") if microseconds >= 1e3 else (1, "us")
    value = microseconds / size
    return f"{value:.3g} {unit}" if value < 999 else f"{value:,.0f} {unit}"
