"""A kernel's launch as one group sees it: where the group starts, and what must hold of the launch.

Expressions here are in the local ids and in the group's origin, which is the global id of its first work-item.
"""

from collections.abc import Callable
from math import prod

import numpy as np

from aristotle.frontend.source.analysis import Analysis
from aristotle.frontend.syntax.reaching import reached_from
from aristotle.ir import build
from aristotle.ir.banks import Integers
from aristotle.ir.evaluate import evaluate
from aristotle.ir.expr import GLOBAL_IDS, GROUP_IDS, LOCAL_IDS, ZERO, Expr, apply, const, name, substitute, total
from aristotle.ir.kernel import GRID_SIZES, GROUP_SIZES, Kernel, Shape
from aristotle.ir.linear import terms
from aristotle.ir.simplify import divisor_of, unfolded
from aristotle.ir.trace import GROUP_COUNTS
from aristotle.ir.tree import Node, walk
from aristotle.transform.refusals import RefusalError

ORIGINS = ("#x0", "#y0", "#z0")
_SAMPLED_GROUPS = 509
_MOST_STRADDLING = 0.26  # of the groups of a flat launch, those that cross from one row into the next


class GroupFrame:
    def __init__(self, analysis: Analysis, kernel: Kernel, has_barrier_loop: bool = False) -> None:
        trace, self.facts = analysis.trace, analysis.facts
        self.kernel, self.sides = kernel, self.facts.group  # the latter of a real group
        self.group, self.unfoldings = kernel.group, analysis.reading.simplifications.unfoldings
        self.sizes = frozenset((*trace.sizes, *GROUP_COUNTS))
        self.calls, self.wide_calls = _launch_calls(analysis)
        # NVIDIA's compiler takes `get_global_id - get_local_id` to differ within a group. Barriers in a loop that
        # depends on it cost an n-body a quarter of its speed.
        self.counts_groups = has_barrier_loop
        # Sizes are tested to be zero or more, so a negative one can only be the one that was planned for.
        self.pinned = {size: value for size, value in self.facts.values.items() if value < 0}
        fixed = {size: known.constant for size, known in trace.sizes.items() if known.constant is not None}
        self._fixed = {size: const(value) for size, value in (self.pinned | fixed).items()}
        for axis, side in enumerate(self.facts.group):
            self._fixed |= {GROUP_SIZES[axis]: const(side), GRID_SIZES[axis]: name(GROUP_COUNTS[axis]) * side}
        is_split = [any(axis in (cut.axis, cut.axis + 1) for cut in self.unfoldings) for axis in range(3)]
        self.real_origins = tuple(f"#start{axis}" if is_split[axis] else ORIGINS[axis] for axis in range(3))
        self.real_ids = tuple(f"#lane{axis}" if is_split[axis] else LOCAL_IDS[axis] for axis in range(3))
        self.definitions: dict[str, Expr] = {}  # of the origins and local ids of a flat launch that is split
        self.needs: list[Expr] = []
        self._real_from_split = [
            name(id_) if side > 1 else ZERO for id_, side in zip(LOCAL_IDS, self.group, strict=True)
        ]
        self._unfold(is_split)

    def _unfold(self, is_split: list[bool]) -> None:
        sides = list(self.facts.group)
        origins = [name(origin) for origin in self.real_origins]
        ids = [name(id_) if side > 1 else ZERO for id_, side in zip(self.real_ids, sides, strict=True)]
        for axis, given, columns in self.unfoldings:
            width, start = substitute(given, self._fixed), origins[axis]
            divisor = width if width.is_const else apply("max", width, 1)
            is_within_row = columns >= sides[axis]
            is_even = max(columns, sides[axis]) % min(columns, sides[axis]) == 0
            if not is_even and sides[axis] > _MOST_STRADDLING * columns:
                raise RefusalError(
                    "too many of its groups cross from one row into the next; launch it in two dimensions"
                )
            if is_within_row:
                origins[axis : axis + 2] = apply("%", start, divisor), apply("/", start, divisor)
                self.needs += [apply(">", width, 0), apply("<=", name(ORIGINS[axis]) + sides[axis], width)]
            else:
                origins[axis : axis + 2] = ZERO, apply("/", start, columns)
                ids[axis : axis + 2] = apply("%", ids[axis], columns), apply("/", ids[axis], columns)
                self.needs += [apply("==", width, columns), apply("==", apply("%", start, columns), 0)]
                sides[axis : axis + 2] = columns, sides[axis] // columns
        for axis, _, columns in reversed(self.unfoldings):
            real = self._real_from_split
            real[axis : axis + 2] = real[axis] + real[axis + 1] * columns, ZERO
        for axis in (axis for axis in range(3) if is_split[axis]):
            self.definitions |= {ORIGINS[axis]: origins[axis], LOCAL_IDS[axis]: ids[axis]}

    @property
    def item(self) -> Expr:
        """The work-item's number in its group."""
        sides = self.sides
        return total(name(self.real_ids[axis]) * prod(sides[:axis]) for axis in (2, 1, 0) if sides[axis] > 1)

    @property
    def spacing(self) -> Shape:
        """From one origin to the next."""
        return self.facts.group

    def real_local_ids(self, values: dict[str, Expr]) -> tuple[Expr, ...]:
        """Those of the work-item that has these local ids in the description."""
        return tuple(substitute(id_, dict.fromkeys(LOCAL_IDS, ZERO) | values) for id_ in self._real_from_split)

    def described(self, bound: Expr) -> Expr:
        """An expression of the binding as the description has it."""
        for axis, width, _ in self.unfoldings:
            self._check_divisors(bound, name(GLOBAL_IDS[axis]), width)
            bound = unfolded(bound, axis, width, self.facts.sizes)
        return bound

    def _check_divisors(self, expr: Expr, flat: Expr, width: Expr) -> None:
        is_division = divisor_of(expr, flat, self.facts.sizes) is not None
        is_other = is_division and expr.operands[1] != width and substitute(expr.operands[1], self._fixed).names
        if is_other or expr.text in GRID_SIZES:
            raise RefusalError("it splits its id by several sizes; launch it in as many dimensions")
        for operand in expr.operands:
            self._check_divisors(operand, flat, width)

    def local(self, described: Expr) -> Expr:
        """An expression of the description in the origins, the local ids and the free sizes."""
        names = dict(self._fixed)
        for axis, side in enumerate(self.group):
            names[LOCAL_IDS[axis]] = name(LOCAL_IDS[axis]) if side > 1 else ZERO
            names[GLOBAL_IDS[axis]] = name(ORIGINS[axis]) + names[LOCAL_IDS[axis]]
        return self._in_origins(substitute(described, names))

    def _in_origins(self, expr: Expr) -> Expr:
        if expr.names.isdisjoint(GROUP_IDS):
            return expr
        found = terms(expr, self.sizes)
        if len(found) == 1 and found[0].atom == expr and expr.operands:
            return apply(expr.op, *map(self._in_origins, expr.operands))
        parts = []
        for factor, scale, atom in found:
            if atom.text in GROUP_IDS:
                axis = GROUP_IDS.index(atom.text)
                side, origin = self.group[axis], name(ORIGINS[axis])
                atom, factor = (apply("/", origin, side), factor) if factor % side else (origin, factor // side)
            else:
                atom = self._in_origins(atom)
            parts.append(atom * scale * factor)
        return total(parts)

    def alignment_needs(self, texts: str) -> list[Expr]:
        """Where a group's number is taken from an origin that need not be a multiple of its side."""
        needs = []
        for axis, (origin, side) in enumerate(zip(ORIGINS, self.group, strict=True)):
            is_free = origin in self.definitions or ("get_global_id", axis) in self.calls
            if is_free and side > 1 and f"{origin} / {side}" in texts:
                needs.append(apply("==", apply("%", name(origin), side), ZERO))
        return needs

    def origin(self, axis: int) -> Node:
        """In its own type, which may be wider than an int."""
        side, group_id = self.facts.group[axis], build.launch("group_id", axis)
        start = build.binary("*", group_id, build.integer(side)) if side > 1 else group_id
        if ("get_global_id", axis) not in self.calls:
            return start
        if self.counts_groups:
            return build.binary("+", build.launch("offset", axis), start)
        global_id = build.launch("global_id", axis)
        return build.binary("-", global_id, build.launch("local_id", axis)) if side > 1 else global_id

    def origin_test(self, axis: int, limit: int, as_int: Callable[[], Node]) -> Node:
        if ("get_global_id", axis) not in self.calls:
            return build.binary("<", build.launch("group_id", axis), build.integer(limit // self.facts.group[axis]))
        # A kernel that keeps only 32 bits of its id is tested in those, which takes half the instructions.
        is_wide = ("get_global_id", axis) in self.wide_calls or ("get_group_id", axis) in self.calls
        return build.binary(
            "<", self.origin(axis) if is_wide else build.cast(as_int(), build.UINT), build.integer(limit)
        )

    def tests(self, used: frozenset[str]) -> list[Node]:
        """That the launch is as planned. `used` has the names that the accesses had before they were bound."""
        equal = [(build.launch("group_size", axis), build.integer(side)) for axis, side in enumerate(self.facts.group)]
        whole = []
        for axis, side in enumerate(self.facts.group):
            is_global = ("get_global_id", axis) in self.calls
            items = build.binary("*", build.launch("group_count", axis), build.integer(side))
            if is_global and self.counts_groups:  # or else this may be the short last one of larger groups
                whole.append(build.binary("<=", build.launch("grid_size", axis), items))
            if is_global and ("get_group_id", axis) in self.calls:
                start = build.binary("*", build.launch("group_id", axis), build.integer(side))
                equal.append((self.origin(axis), start))
            if ("get_global_size", axis) in self.calls and GRID_SIZES[axis] in used:
                equal.append((build.launch("grid_size", axis), items))
            if self.facts.grid[axis] == 1 and used & {GLOBAL_IDS[axis], GROUP_IDS[axis]}:
                equal.append((self.origin(axis), build.integer(0)))
            if self.facts.grid[axis] == 1 and used & {GRID_SIZES[axis], GROUP_COUNTS[axis]}:
                equal.append((build.launch("group_count", axis), build.integer(1)))
        return [*(build.binary("==", *sides) for sides in equal), *whole]

    def sampled_values(self) -> dict[str, Integers | int]:
        """The planned sizes, and the origins of groups from all over the planned grid."""
        random = np.random.default_rng(0)
        values: dict[str, Integers | int] = dict(self.facts.sizes)
        for origin, items, side in zip(self.real_origins, self.facts.grid, self.spacing, strict=True):
            values[origin] = random.integers(-(-items // side), size=_SAMPLED_GROUPS) * side
        zeros = np.zeros(_SAMPLED_GROUPS, dtype=np.int64)
        return values | {
            key: evaluate(value, values) + zeros for key, value in self.definitions.items() if key in ORIGINS
        }


def _launch_calls(analysis: Analysis) -> tuple[set[tuple[str, int]], set[tuple[str, int]]]:
    """OpenCL's functions for ids and sizes that the kernel calls, with their axes; and those not cut to 32 bits."""
    function = analysis.entry.function
    bodies = [function.body, *(other.body for other in reached_from(function, analysis.unit).functions)]
    calls, wide = set(), set()
    for parent in (part for body in bodies for part in walk(body)):
        for call in (part for part in parent.children if part.kind == "call" and part.text.startswith("get_")):
            given = [part for part in walk(call) if not part.children]
            axes = [given[0].value] if len(given) == 1 and given[0].kind == "int" else range(3)
            found = {(call.text.replace("_linear", ""), axis) for axis in axes}
            calls |= found
            if (parent.kind, parent.type.kind, parent.type.bytes) != ("cast", "int", 4):
                wide |= found
    return calls, wide
