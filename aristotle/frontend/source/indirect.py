"""Indices that depend on data: a range for a small table, and a stand-in for the traffic of any other."""

from collections.abc import Iterator
from math import prod

from aristotle.frontend.source.binding import Binding
from aristotle.frontend.source.facts import LaunchFacts
from aristotle.ir.bounds import Range
from aristotle.ir.expr import GLOBAL_IDS, GROUP_IDS, ONE, ZERO, Expr, apply, name, substitute, total
from aristotle.ir.linear import terms
from aristotle.ir.parse import OPEN_DRAW
from aristotle.ir.trace import MemoryAccess, SourceLoop, Trace
from aristotle.ir.unknowns import CARRIED, DATA, INT_RANGE, ITEM_SOURCES, has_unknown, is_unknown

LARGEST_TABLE_BYTES = 48 * 1024
SUPPOSED_TABLE = 256  # elements
_DRAWS_APART = 1021  # more than most loops' turns
_SCATTERED_ELEMENTS = 2**18  # more than L1 holds
_SEGMENTS_APART = 61
_MOST_SEGMENTED_ELEMENTS = 2**26


def drawn_parts(
    index: Expr, element_bytes: int, bind: Binding, most_bytes: int = LARGEST_TABLE_BYTES
) -> dict[Expr, Range] | None:
    """The range of each summand that depends on data, if together they pick from a small table."""

    def parts(part: Expr) -> Iterator[Expr]:
        if part.op in ("+", "-") or (part.op == "*" and any(side.names <= bind.sizes for side in part.operands)):
            yield from (inner for operand in part.operands for inner in parts(operand))
        elif has_unknown(part):
            yield part

    ranges = {part: bind.reach(part) or INT_RANGE for part in parts(index)}
    for part, (low, high) in ranges.items():
        # What a remainder leaves of a negative number would be below the table.
        if part.op == "%":
            ranges[part] = max(0, low), high
    elements = prod(high - low + 1 for low, high in ranges.values())
    return ranges if elements * element_bytes <= most_bytes else None


def table_index(
    index: Expr,
    access: MemoryAccess,
    element_bytes: int,
    bind: Binding,
    is_scattered: bool,
    most_bytes: int = LARGEST_TABLE_BYTES,
) -> Expr | None:
    """With each part that depends on data replaced by a draw from its range, if that range is small."""
    ranges = drawn_parts(index, element_bytes, bind, most_bytes)

    def drawn(part: Expr) -> Expr:
        if ranges and part in ranges:
            low, high = ranges[part]
            return _draw(part, high - low + 1, access.context.loops, bind, is_scattered) + low
        return apply(part.op, *map(drawn, part.operands)) if has_unknown(part) else part

    size = bind.facts.array_bytes(access.region) or 0
    if ranges and (reach := bind.reach(ranged := drawn(index))):
        # A negative remainder can still be in the table, as in `t[v % 8 + 8]`.
        is_trimmed = any(part.op == "%" and (bind.reach(part) or INT_RANGE)[0] < 0 for part in ranges)
        if not (is_trimmed and access.mode == "read" and reach[0] > 0 and 0 < size <= most_bytes):
            return ranged
    if 0 < size <= most_bytes:
        return _draw(index, max(1, size // element_bytes), access.context.loops, bind, is_scattered)
    return None


def _draw(atom: Expr, extent: int, loops: tuple[SourceLoop, ...], bind: Binding, is_scattered: bool) -> Expr:
    sources = bind.trace.unknowns.sources([atom])
    turns = total(name(loop.name) for loop in loops if loop.name in sources)
    if is_scattered and not sources.isdisjoint(ITEM_SOURCES):
        # Reads around one index, as in an interpolation, share its draw.
        symbols = set(filter(is_unknown, atom.names))
        users = [number for number, each in enumerate(bind.trace.accesses) if not symbols.isdisjoint(each.offset.names)]
        drawing = [number for number, each in enumerate(bind.trace.accesses) if has_unknown(each.offset)]
        if len(users) > 1 and turns != ZERO:
            return apply("random", extent, turns + _DRAWS_APART * drawing.index(users[0]))
        return apply("random", extent, name(OPEN_DRAW))
    # All work-items read one element, which changes from one iteration to the next.
    return apply("%", apply("max", turns, 0) * 7 + extent - 1, extent)


def item_element(facts: LaunchFacts) -> Expr:
    axes = (axis for axis in range(3) if facts.grid[axis] > 1)
    return total(name(GLOBAL_IDS[axis]) * prod(facts.grid[:axis]) for axis in axes)


def stand_in(
    index: Expr,
    access: MemoryAccess,
    element_bytes: int,
    bind: Binding,
    is_scattered: bool,
    elements: int = _SCATTERED_ELEMENTS,
) -> Expr:
    """Anywhere among so many elements, as far as the index can reach, or else the work-item's own element."""
    most_bytes = elements * element_bytes
    is_drawn = is_scattered and has_unknown(index)
    if is_drawn and (bounded := table_index(index, access, element_bytes, bind, True, most_bytes)):
        return bounded
    unknowns = bind.trace.unknowns
    rest = substitute(index, dict.fromkeys(filter(is_unknown, index.names), ZERO))
    rest = rest if bind.reach(rest) else ZERO
    sources = unknowns.sources(map(name, filter(is_unknown, index.names)))
    if sources.isdisjoint(ITEM_SOURCES):
        return rest + _segment_start(rest, sources, access, bind, is_scattered) if elements > SUPPOSED_TABLE else rest
    extent = min(prod(bind.facts.grid), elements)
    return rest + (apply("random", extent, name(OPEN_DRAW)) if is_scattered else item_element(bind.facts))


def _segment_start(
    within: Expr, sources: frozenset[str], access: MemoryAccess, bind: Binding, is_scattered: bool
) -> Expr:
    """For a base that data gives a whole group, as a row's or a cell's start. Each group has a segment of its own.

    A loop that picks the base visits other groups' segments: the next ones, or ones far apart.
    """
    counts = [-(-items // side) for items, side in zip(bind.facts.grid, bind.facts.group, strict=True)]
    segment, segments = ZERO, 1
    for axis, count in enumerate(counts):
        if GROUP_IDS[axis] in sources and within.names.isdisjoint((GROUP_IDS[axis], GLOBAL_IDS[axis])):
            segment, segments = segment + bind(name(GROUP_IDS[axis])) * segments, segments * count
    for loop in access.context.loops:
        if loop.name in sources - within.names and bind.loops.get(loop):
            low, high = bind.ranges[loop.name]
            apart = _SEGMENTS_APART if is_scattered and sources & DATA else 1
            segment, segments = segment + (name(loop.name) - low) * apart, segments + (high - low) * apart
    # Members of one record, and a cell's neighbours, must agree on the length.
    reach = bind.reach(total(term.expr for term in terms(within, bind.sizes) if term.atom != ONE)) or (0, 0)
    return segment * max(1, min(reach[1] - reach[0] + 1, _MOST_SEGMENTED_ELEMENTS // segments))


def why_not_followed(index: Expr, trace: Trace) -> tuple[str, bool]:
    """The reason, and whether it is that the index depends on data."""
    symbols = sorted(filter(is_unknown, index.names))
    sources = trace.unknowns.sources(map(name, symbols))
    label = next(filter(None, (trace.unknowns[symbol].label for symbol in symbols)), "")
    through = f" ({label})" if label else ""
    if not sources.isdisjoint(DATA):
        fix = "if the index stays small, show that with a mask such as `& 255` or with a narrower type"
        return f"its index depends on data{through} and has no small bound; {fix}", True
    if CARRIED in sources:
        return f"its index uses a variable{through} that does not change by a fixed step in its loop", False
    if symbols:
        return f"its index comes from floating-point or other arithmetic that Aristotle cannot analyse{through}", False
    return "its index can overflow or divide by zero at these sizes; give the real ones with --arg", False
