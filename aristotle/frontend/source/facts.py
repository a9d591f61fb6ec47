"""The launch and the sizes: those given, then those that the source implies, then stated defaults."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from math import prod
from typing import NamedTuple

from aristotle.frontend.project.settings import USUAL_BINS, Launch
from aristotle.frontend.source.grouping import FROM_TILES, grouping, used_ids
from aristotle.frontend.source.roles import Role, SizeRoles, roles, size_names
from aristotle.ir.bounds import Range, UnboundedError, bounds
from aristotle.ir.description import as_shape, shape_text
from aristotle.ir.expr import GLOBAL_IDS, GROUP_IDS, LOCAL_IDS, ONE, Expr, const, substitute
from aristotle.ir.kernel import GRID_SIZES, GROUP_SIZES, Shape
from aristotle.ir.linear import terms
from aristotle.ir.logic import slack, unwrapped
from aristotle.ir.simplify import with_global_ids
from aristotle.ir.trace import GROUP_COUNTS, Region, Trace
from aristotle.ir.unknowns import is_unknown

STREAM_ITEMS = 2**22
_LARGE: tuple[Role, ...] = ("extent", "length", "pitch")
_SMALL: dict[Role, int] = {"radius": 2, "window": 5, "shift": 4, "stride": 1, "offset": 0}
_LEAST_ROW = 64
_NESTED_LENGTH = 32  # as of clusters and their features
# What a size is called says more than what it does, in these few cases.
_BY_NAME = {
    ("offset", "pad_", "padding"): 0,
    ("dilation",): 1,
    ("radius",): 2,
    ("kernel_", "taps", "filter_"): 5,
}


class LaunchFacts(NamedTuple):
    grid: Shape
    group: Shape
    values: dict[str, int]  # of the trace's sizes that matter
    assumed: tuple[str, ...]
    guessed: dict[str, Role]  # the sizes that nobody gave
    is_group_known: bool
    is_grid_known: bool
    lengths: Mapping[str, int] = {}  # the elements of the arrays for which the user gave them

    def array_bytes(self, region: Region) -> int | None:
        pointed_at = region.type.inner.bytes if region.type.inner else 0
        return region.bytes or self.lengths.get(region.name, 0) * pointed_at or None

    @property
    def groups(self) -> Shape:
        x, y, z = (-(-items // side) for items, side in zip(self.grid, self.group, strict=True))
        return x, y, z

    @property
    def sizes(self) -> dict[str, int]:
        """With the launch's own, as the kernel sees them."""
        whole = [count * side for count, side in zip(self.groups, self.group, strict=True)]
        launch = zip((*GRID_SIZES, *GROUP_SIZES, *GROUP_COUNTS), (*whole, *self.group, *self.groups), strict=True)
        return {**self.values, **dict(launch)}

    @property
    def ranges(self) -> dict[str, Range]:
        counts = zip(GLOBAL_IDS + LOCAL_IDS + GROUP_IDS, self.grid + self.group + self.groups, strict=True)
        return {size: (value, value) for size, value in self.sizes.items()} | {id_: (0, n - 1) for id_, n in counts}


def given_values(trace: Trace, args: Mapping[str, int]) -> dict[str, int]:
    """A size answers to its name in the source, and to its name in the description."""
    free = {size: known for size, known in trace.sizes.items() if known.constant is None}
    return {size: args[key] for size, known in free.items() for key in (size, known.label) if key in args}


def settle(trace: Trace, launch: Launch, guessed_group: Shape | None = None) -> LaunchFacts:
    used, found = used_ids(trace), roles(trace)
    group, origin = (as_shape(launch.group), "") if launch.group else grouping(trace, used)
    group, origin = (guessed_group, FROM_TILES) if guessed_group else (group, origin)
    given = given_values(trace, launch.args)
    constants = {size: known.constant for size, known in trace.sizes.items() if known.constant is not None}
    axes = [axis for axis in range(3) if used & {GLOBAL_IDS[axis], GROUP_IDS[axis]}]
    guessed = {size: role for size, role in found.of.items() if size not in given and size not in constants}
    values = {**constants, **given}
    side = _side(trace, found, values, launch, axes)
    for size, role in guessed.items():
        values[size] = _guess(trace, found, size, role, side, group, launch, len(axes))
    lengths = {region.name: launch.args[region.name] for region in trace.regions if launch.args.get(region.name, 0) > 0}
    facts = LaunchFacts(group, group, values, (), guessed, not origin, bool(launch.grid), lengths)
    grid = as_shape(launch.grid) if launch.grid else _grid(trace, facts, found, axes, side)
    facts = facts._replace(grid=as_shape(tuple(max(pair) for pair in zip(grid, group, strict=True))))
    facts = _enable_accesses(trace, facts, side)
    assumed = [*trace.entry.assumed]
    if origin:
        assumed.append(f"{trace.words.groups_of(shape_text(group))} ({origin})")
    if not launch.grid:
        assumed.append(f"a grid of {shape_text(facts.grid)} {trace.words.item}s")
    if listed := [size for size in trace.sizes if size in guessed]:
        assumed.append(", ".join(f"{option_name(trace, size)}={facts.values[size]}" for size in listed))
    return facts._replace(assumed=tuple(assumed))


def option_name(trace: Trace, size: str) -> str:
    """What to write after `--arg`."""
    label = trace.sizes[size].label
    return label if label.isidentifier() and label.isascii() else size


def _side(trace: Trace, found: SizeRoles, known: dict[str, int], launch: Launch, axes: list[int]) -> int:
    """The length of an array's side, for all sizes that look like one."""
    is_matrix = len(axes) > 1 or any(uses & {"pitch", "length"} for uses in found.every.values())
    for size, value in known.items():
        is_side = found.of.get(size) in _LARGE and (len(axes) > 1 or found.every[size] & {"pitch", "length"})
        if is_side and value >= _LEAST_ROW:
            return value
    if launch.grid and is_matrix and (len(axes) > 1 or launch.grid[0] <= 16384):
        return launch.grid[0]
    if row := _constant_row(trace):
        return row
    nesting = _nesting(trace, found)
    return 256 if len(axes) == 3 else 512 if nesting > 1 else 4096 if (len(axes), nesting) == (1, 1) else 2048


def _nesting(trace: Trace, found: SizeRoles) -> int:
    """How deep the loops over whole sides go."""
    long = {loop for loop in trace.loops if any(found.of.get(size) in ("length", "extent") for size in loop.test.names)}
    return max((len(long.intersection(access.context.loops)) for access in trace.accesses), default=0)


def _constant_row(trace: Trace) -> int | None:
    """The pitch of `a[i*1024 + j]`."""
    sizes, steps = size_names(trace), {loop.name for loop in trace.loops if loop.step == ONE}
    rows = []
    for access in (access for access in trace.accesses if access.region.storage == "global"):
        found = terms(with_global_ids(access.offset, None), sizes)
        factors = {
            abs(term.factor)
            for term in found
            if (term.scale == ONE and term.atom.text in (*GLOBAL_IDS, *steps))
            or (term.atom == ONE and term.scale.op == "name")
        }
        rows += [factor for factor in factors if factor >= _LEAST_ROW and 1 in factors | {abs(t.factor) for t in found}]
    return min(rows, default=None)


def _guess(
    trace: Trace, found: SizeRoles, size: str, role: Role, side: int, group: Shape, launch: Launch, axes: int
) -> int:
    label, axis = trace.sizes[size].label.lower(), found.axes.get(size, 0)
    if launch.grid and label in GRID_SIZES:
        return as_shape(launch.grid)[GRID_SIZES.index(label)]
    if role == "bins":
        return launch.bins or USUAL_BINS
    for words, value in _BY_NAME.items():
        if any(word in label for word in words) and role not in ("tile", "total") and (role != "extent" or not value):
            return value
    is_nested = _nesting(trace, found) > 1
    if role == "length" and is_nested:
        return _NESTED_LENGTH
    if role in _SMALL:
        return _SMALL[role]
    if role == "tile":
        return group[axis]
    is_alone = found.every[size] <= {"extent", "total", "offset"}
    if role == "total":
        is_whole = is_alone and axes == 1 and list(found.of.values()).count("total") == 1
        return 4 * (prod(launch.grid) if launch.grid else STREAM_ITEMS) if is_whole else side
    if role == "extent":
        partners = sum(found.of[other] == "extent" and found.axes.get(other) == axis for other in found.of)
        if launch.grid and (partners == 1 or axes > 1):
            return as_shape(launch.grid)[axis]
        is_stream = axes == 1 and is_alone and partners == 1
        if is_stream and "length" not in found.of.values() and not _constant_row(trace):
            return STREAM_ITEMS
        if axes == partners == 1 and is_nested and "length" not in found.every[size]:
            return STREAM_ITEMS // 64
    return side * found.byte_pitches.get(size, 1)


def _grid(trace: Trace, facts: LaunchFacts, found: SizeRoles, axes: list[int], side: int) -> Shape:
    """As many work-items as the kernel's bounds checks let through."""
    sizes = {size: const(value) for size, value in facts.values.items()}
    sizes |= {size: const(side) for size, side in zip(GROUP_SIZES, facts.group, strict=True)}
    guards = {access.context.guard for access in trace.accesses if access.region.storage != "local"}
    limits = [_limits(with_global_ids(substitute(test, sizes), facts.group) for test in guard) for guard in guards]
    indices = (with_global_ids(substitute(access.offset, sizes), facts.group) for access in trace.accesses)
    by_item = frozenset().union(*(index.names for index in indices), *(loop.start.names for loop in trace.loops))
    is_stream = len(axes) == 1 and not {"length", "pitch"} & set(found.of.values()) and not _constant_row(trace)
    is_stream |= "total" in found.of.values() and len(axes) == 1
    grid = list(facts.group)
    for axis in axes:
        limit = max((by_axis[axis] for by_axis in limits if axis in by_axis), default=None)
        if limit and (limit > facts.group[axis] or all(axis in by_axis for by_axis in limits)):
            # A border that stays idle is still launched.
            nearest = [value for value in facts.values.values() if 0 < value - limit <= 8]
            grid[axis] = min([*nearest] or [limit])
        elif is_stream:
            grid[axis] = STREAM_ITEMS
        else:
            is_by_group = GLOBAL_IDS[axis] not in by_item and len(axes) == 1
            grid[axis] = side * (facts.group[axis] if is_by_group else 1)
            grid[axis] = -(-grid[axis] // facts.group[axis]) * facts.group[axis]
    return as_shape(tuple(min(items, 2**30) for items in grid))


def _limits(guard: Iterable[Expr]) -> dict[int, int]:
    limits: dict[int, int] = {}
    for test in guard:
        op = "<=" if test.op == "==" else test.op
        margin = slack(Expr(op, tuple(map(unwrapped, test.operands)))) if len(test.operands) == 2 else None
        found = terms(margin, frozenset()) if margin else ()
        moving = [term for term in found if term.atom != ONE]
        is_plain = len(moving) == 1 and all(term.scale == ONE for term in found)
        if is_plain and moving[0].atom.text in GLOBAL_IDS and moving[0].factor < 0:
            axis = GLOBAL_IDS.index(moving[0].atom.text)
            limit = sum(term.factor for term in found if term.atom == ONE) // -moving[0].factor + 1
            limits[axis] = min(limit, limits.get(axis, limit))
    return limits


def _enable_accesses(trace: Trace, facts: LaunchFacts, side: int) -> LaunchFacts:
    """Gives each flag and offset the first value at which the most accesses can run, and none below its array."""
    guards = [access.context.guard for access in trace.accesses]
    for size in (size for size, role in facts.guessed.items() if role == "offset"):
        tests = {test for guard in guards for test in guard if size in test.names}
        offsets = {access.offset for access in trace.accesses if size in access.offset.names}
        options = sorted({0, 1, 2, *(leaf.value for test in tests for leaf in test.operands if leaf.is_const)})
        scores = {}
        for value in (*options, side // 2):
            ranges = facts.ranges | {size: (value, value)}
            barred = {test for test in tests if _never(test, ranges)}
            below = sum(_is_negative(offset, ranges) for offset in offsets)
            scores[value] = sum(barred.isdisjoint(guard) for guard in guards), -below
        facts = facts._replace(values=facts.values | {size: max(scores, key=scores.__getitem__)})
    return facts


def _never(test: Expr, ranges: dict[str, Range]) -> bool:
    with suppress(KeyError, UnboundedError):
        return bounds(margin, ranges)[1] < 0 if (margin := slack(test)) else bounds(test, ranges) == (0, 0)
    return False


def _is_negative(offset: Expr, ranges: dict[str, Range]) -> bool:
    """For the work-item in the middle."""
    middle = {name: ((low + high) // 2,) * 2 for name, (low, high) in ranges.items()}
    with suppress(UnboundedError):
        rest = {name: (0, 0) for name in offset.names if name not in ranges or is_unknown(name)}
        return bounds(offset, {**middle, **rest})[1] < 0
    return False
