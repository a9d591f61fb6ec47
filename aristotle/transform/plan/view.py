"""One access as a work-group sees it: what stays fixed between two fills, and what moves."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from aristotle.ir.bounds import Range, bounds
from aristotle.ir.expr import GLOBAL_IDS, GROUP_IDS, LOCAL_IDS, ONE, ZERO, Expr, apply, name, substitute, total
from aristotle.ir.kernel import Access, Shape
from aristotle.ir.linear import Term, join, simplify, terms
from aristotle.ir.vocabulary import OPENCL_WORDS, Vocabulary, as_code
from aristotle.transform.refusals import RefusalError

HOLE = name("#hole")


class UnstageableError(RefusalError):
    """No plan stages these arrays; the message says why."""


class PlanError(UnstageableError):
    """The planner knows neither a kernel's language nor its source, so its caller fills in `{words}` and `{arrays}`."""

    def __init__(self, template: str, *arrays: str) -> None:
        super().__init__(template, *arrays)

    def worded(self, words: Vocabulary, labels: Mapping[str, str]) -> str:
        template: str = self.args[0]
        return template.format(words=words, arrays=as_code(labels.get(array, array) for array in self.args[1:]))

    def __str__(self) -> str:
        return self.worded(OPENCL_WORDS, {})


def step_name(loop: str) -> str:
    """Counts a loop's iterations from the last fill."""
    return f"{loop}#step"


def first_name(loop: str) -> str:
    """The number of a chunk's first iteration."""
    return f"{loop}#first"


class Frame(NamedTuple):
    """The stretch of a loop nest that one fill serves."""

    cut: str | None  # the loop whose chunks each get a fill; None for one fill before all loops
    steps: tuple[tuple[str, int], ...]  # the iterations of that loop and of each loop inside it


class Direction(NamedTuple):
    """A way through the array: an offset put in for HOLE gives this direction's share of the index.

    That is `HOLE*pitch` for a plain axis. For `clamp(y + i, 0, m)*pitch` the tile follows `y + i`, so
    the clamp is in the template and only the fill pays for it.
    """

    template: Expr
    stride: Expr
    is_linear: bool = True


class Part(NamedTuple):
    """A share of the offset along one direction: `factor * value`, with `value` below `extent`."""

    direction: Direction
    factor: int
    value: Expr
    extent: int


class View(NamedTuple):
    access: Access
    frame: Frame
    base: frozenset[Term]  # the same for the whole group
    parts: tuple[Part, ...]
    offsets: dict[Direction, int]
    local_names: dict[str, Expr]  # global ids and loop variables, in local ids and steps


def view(access: Access, frame: Frame, group: Shape, sizes: frozenset[str], ranges: Mapping[str, Range]) -> View:
    """`ranges` is only read for an index that is not linear."""
    names = dict(_local_ids(group))
    extents = dict(zip(LOCAL_IDS, group, strict=True))
    steps, courses = dict(frame.steps), {}
    for loop in access.loops:
        if loop.name in steps:
            count = name(step_name(loop.name)) if steps[loop.name] > 1 else ZERO
            if loop.name == frame.cut:
                count = name(first_name(loop.name)) + count
            names[loop.name] = substitute(loop.start, names) + count * loop.step
            extents[step_name(loop.name)] = steps[loop.name]
            # Steps have no ranges, so a start that is not linear in an outer loop is bounded by that loop's variable.
            if any(term.atom.operands and "#" in term.atom.text for term in terms(names[loop.name], sizes)):
                courses[loop.name] = loop.start + count * loop.step
    splitter = _Splitter(names, courses, extents, sizes, ranges)
    splitter.add(access.index, 1, ONE)
    base = frozenset(terms(join(splitter.base), sizes))
    return View(access, frame, base, tuple(splitter.parts), splitter.offsets, names)


@lru_cache(maxsize=256)
def _local_ids(group: Shape) -> dict[str, Expr]:
    names = {}
    for global_id, local_id, group_id, side in zip(GLOBAL_IDS, LOCAL_IDS, GROUP_IDS, group, strict=True):
        names[local_id] = name(local_id) if side > 1 else ZERO
        names[global_id] = name(group_id) * side + names[local_id]
    return names


def skewed(straight: View) -> View:
    """The same access, with an id that moves along several directions given one direction of its own."""
    by_value: dict[tuple[Expr, Direction | None], list[Part]] = {}
    for part in straight.parts:
        by_value.setdefault((part.value, None if part.direction.is_linear else part.direction), []).append(part)
    parts = []
    for first, *others in by_value.values():
        if others and first.direction.is_linear:
            stride = total(part.direction.stride * part.factor for part in (first, *others))
            parts.append(first._replace(direction=Direction(HOLE * stride, stride), factor=1))
        else:
            parts += [first, *others]
    return straight._replace(parts=tuple(parts)) if len(parts) < len(straight.parts) else straight


@dataclass
class _Splitter:
    names: dict[str, Expr]
    courses: dict[str, Expr]
    extents: dict[str, int]
    sizes: frozenset[str]
    ranges: Mapping[str, Range]
    base: list[Term] = field(default_factory=list)
    parts: list[Part] = field(default_factory=list)
    offsets: dict[Direction, int] = field(default_factory=dict)

    def add(self, expr: Expr, factor: int, scale: Expr) -> None:
        for term in terms(expr * scale * factor, self.sizes):
            local = substitute(term.atom, self.names)
            direction = Direction(HOLE * term.scale, term.scale)
            if term.atom == ONE:
                self.shift(direction, term.factor)
            elif not self.moves(local):
                self.base.append(term._replace(atom=local))
            elif term.atom.text in self.extents:
                self.parts.append(Part(direction, term.factor, local, self.extents[local.text]))
            elif term.atom.op == "name":
                self.add(self.courses.get(term.atom.text, local), term.factor, term.scale)
            else:
                self.add_nonlinear(term, local, direction)

    def shift(self, direction: Direction, offset: int) -> None:
        self.offsets[direction] = self.offsets.get(direction, 0) + offset

    def moves(self, local: Expr) -> bool:
        # Only `random` still has global ids in it.
        return not local.names.isdisjoint(self.extents) or "x" in local.names

    def add_nonlinear(self, term: Term, local: Expr, direction: Direction) -> None:
        """Take the smallest of three tiles: a quotient's, the one linear sum's inside, or the whole range's."""
        if self.add_quotient(term, local, direction):
            return
        low, high = bounds(term.atom, self.ranges)
        sums = self.linear_sums(local)
        inner = min(sums, key=self.plainness, default=ZERO)
        signs = {other: sign for other in sums for sign in (1, -1) if not self.moves(simplify(other - inner * sign))}
        # A mirrored border has one sum in several spellings: `x + i`, `-(x + i)` and `2*w - 2 - (x + i)`.
        if not local.is_drawn and sums and len(signs) == len(sums):
            fixed, moving, offset = self.split(inner)
            if sum(abs(part.factor) * (self.extents[part.atom.text] - 1) for part in moving) < high - low:
                holed = join(fixed) + HOLE
                spellings = {
                    other: apply("+" if sign > 0 else "-", simplify(other - inner * sign), holed)
                    for other, sign in signs.items()
                }
                template = _replace(local, spellings) * term.scale * term.factor
                wrapped = Direction(template, term.scale * term.factor, is_linear=False)
                self.parts += [Part(wrapped, part.factor, part.atom, self.extents[part.atom.text]) for part in moving]
                self.shift(wrapped, offset)
                return
        self.parts.append(Part(direction, term.factor, local - low, high - low + 1))
        self.shift(direction, term.factor * low)

    def plainness(self, linear: Expr) -> tuple[bool, int, str]:
        return any(term.factor < 0 for term in self.split(linear)[1][:1]), len(linear.text), linear.text

    def add_quotient(self, term: Term, local: Expr, direction: Direction) -> bool:
        """`(16*gx + lx)/2` is `8*gx + lx/2`."""
        if local.op not in ("/", ">>") or term.atom.op != local.op or not local.operands[1].is_const:
            return False
        dividend, divisor = local.operands[0], local.operands[1].value
        divisor = divisor if local.op == "/" else 1 << divisor
        if divisor < 1 or self.linear_sums(dividend) != {dividend}:
            return False
        fixed, moving, offset = self.split(dividend)
        if bounds(term.atom.operands[0], self.ranges)[0] < 0 or any(part.factor % divisor for part in fixed):
            return False
        rest = join(moving) + offset
        low, high = bounds(rest, {id_: (0, extent - 1) for id_, extent in self.extents.items()})
        if low < 0:
            return False
        whole = join(part._replace(factor=part.factor // divisor) for part in fixed)
        self.base += terms(whole * term.scale * term.factor, self.sizes)
        self.parts.append(Part(direction, term.factor, apply("/", rest, divisor), high // divisor + 1))
        return True

    def split(self, linear: Expr) -> tuple[list[Term], list[Term], int]:
        found = terms(linear, self.sizes)
        offset = [term for term in found if term.atom == term.scale == ONE]
        moving = [term for term in found if self.moves(term.atom)]
        return [term for term in found if term not in offset + moving], moving, sum(t.factor for t in offset)

    def linear_sums(self, local: Expr) -> set[Expr]:
        """The largest parts of an expression that move, and do so by constant strides."""
        if not self.moves(local):
            return set()
        if local.op == "random":
            return set()
        moving = self.split(local)[1]
        if all(term.atom.op == "name" and term.scale == ONE for term in moving):
            return {local}
        return set().union(*(self.linear_sums(operand) for operand in local.operands))


def _replace(expr: Expr, replacements: Mapping[Expr, Expr]) -> Expr:
    if expr in replacements:
        return replacements[expr]
    return apply(expr.op, *(_replace(operand, replacements) for operand in expr.operands)) if expr.operands else expr
