"""The run-time tests that a work-item touches no element of its bins, through another pointer, while updates wait.

Only what can follow one of its gathered atomics matters. Other additions commute with them, and a clash with another
work-item's plain access is a race in the original, unless a barrier orders the two.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, NoReturn

from aristotle.frontend.source.analysis import Analysis
from aristotle.ir import build
from aristotle.ir.expr import GROUP_IDS, LOCAL_IDS, ZERO, Expr, apply, const
from aristotle.ir.kernel import GROUP_SIZES
from aristotle.ir.linear import simplify
from aristotle.ir.trace import GROUP_COUNTS, MemoryAccess, Region, UnanalysableAccess
from aristotle.ir.tree import INT, Node
from aristotle.ir.unknowns import is_unknown
from aristotle.transform.gathering.targets import discarded, reached_bodies, sign_of
from aristotle.transform.gathering.windows import Window
from aristotle.transform.legality.arguments import Arguments
from aristotle.transform.legality.overlap import Access, may_overlap
from aristotle.transform.legality.wide import LAUNCH_NAMES, MOST_SIGNED, as_type, given, in_given_names, magnitude, wide
from aristotle.transform.refusals import refuse
from aristotle.transform.steps.effects import synchronisation_finder
from aristotle.transform.steps.gathering import Bins

_MOST_INT = 2**31 - 1
_LONGEST_SIDE = 2**16
_LEAST_LIMIT = 2**10
_MOST_DATA_VALUES = 2**16  # a wider range would take in most other buffers
_UNSIGNED_WRAP = const(2**32 - 1)


class _Stretch(NamedTuple):
    """From `low*unit` bytes into the region, to just before `high*unit + size_bytes`."""

    region: Region
    low: Expr
    high: Expr
    unit: int
    size_bytes: int


class BinOverlaps:
    def __init__(self, analysis: Analysis, arguments: Arguments) -> None:
        self.analysis, self.trace, self.arguments = analysis, analysis.trace, arguments
        self.may_alias = False
        self.pairs: list[tuple[Window, Bins, _Stretch]] = []
        self.naturals: dict[Expr, None] = {}  # with these from 0 to 2^31, the kernel's own indices do not wrap

    def add(self, window: Window, bins: Bins) -> None:
        """Raises RefusalError where no test would do."""
        stretches: dict[object, _Stretch] = {}
        for other in self._following(window):
            is_shared = synchronisation_finder(self.analysis.unit)(self.analysis.entry.function.body)
            if isinstance(other, UnanalysableAccess) or is_shared:
                self._refuse(other, window)
            low, high = map(simplify, self._ends(other.offset, other, window))
            is_below_name = high.op == "-" and high.operands[0].op == "name" and high.operands[1].value > 0
            self.naturals |= dict.fromkeys((low, high.operands[0] if is_below_name else high))
            new = _Stretch(other.region, low, high, other.unit, other.type.bytes)
            key = next((key for key, old in stretches.items() if _joined(old, new)), new)
            stretches[key] = _joined(stretches.get(key, new), new) or new
        self.pairs += [(window, bins, stretch) for stretch in stretches.values()]

    def _following(self, window: Window) -> Iterator[Access]:
        bodies = reached_bodies(self.analysis.entry.function, self.analysis.unit)
        unused, mine = {id(node) for body in bodies for node in discarded(body)}, window.target.accesses
        loops, is_after = {loop for access in mine for loop in access.context.loops}, False
        for event in self.trace.events:
            is_after |= event is mine[0]
            if not isinstance(event, Access) or not may_overlap(window.target.region, event.region):
                continue
            is_sum = isinstance(event, MemoryAccess) and event.mode == "atomic" and sign_of(event.node)
            is_image = event.region and event.region.type.kind == "image"
            if not (is_image or (is_sum and id(event.node) in unused)):
                self.may_alias = True
                if is_after or not loops.isdisjoint(event.context.loops):
                    yield event

    def _refuse(self, other: Access, window: Window) -> NoReturn:
        what = f"`{other.region.name}`" if other.region else "this pointer"
        refuse(
            other.node,
            f"{what} may overlap `{window.name}`, and is accessed while the updates would wait; declare them restrict",
        )

    def _ends(self, expr: Expr, access: MemoryAccess, window: Window) -> tuple[Expr, Expr]:
        """Over the work-item's loops and all data, where arguments are zero or more."""
        expr = in_given_names(expr, self.trace)
        if expr.op == "name":
            return self._ends_of_name(expr, access, window)
        if expr.is_const:
            return expr, expr
        last = expr.operands[-1]
        if expr.op in ("&", "%") and ZERO != last != _UNSIGNED_WRAP and last.is_const and last.value > 0:
            return ZERO, last - (expr.op == "%")
        *_, (a, b), (c, d) = ends = [self._ends(operand, access, window) for operand in expr.operands]
        if (expr.op, last) == ("&", _UNSIGNED_WRAP):
            return a, b
        if all(low == high for low, high in ends):
            return (apply(expr.op, *(low for low, _ in ends)),) * 2
        if expr.op == "-":
            return a - d, b - c
        if expr.op == "*" and min(a.value, c.value) < 0 and ((a == b and a.is_const) or (c == d and c.is_const)):
            return (a * d, a * c) if a == b else (b * c, a * c)
        if expr.op not in ("+", "*", "min", "max") and not (expr.op in ("/", ">>") and c == d):
            self._refuse(access, window)
        return apply(expr.op, a, c), apply(expr.op, b, d)

    def _ends_of_name(self, symbol: Expr, access: MemoryAccess, window: Window) -> tuple[Expr, Expr]:
        size = self.trace.sizes.get(symbol.text)
        if symbol.text in LAUNCH_NAMES or (size and size.type):
            return symbol, symbol
        if is_unknown(symbol.text):
            low, high = self.trace.unknowns[symbol.text].range
            return (const(low), const(high)) if 0 <= low <= high < _MOST_DATA_VALUES else self._refuse(access, window)
        loop = next((loop for loop in access.context.loops if loop.name == symbol.text), None)
        if loop is None or loop.stop is None:
            self._refuse(access, window)
        start, stop, step = (self._ends(part, access, window) for part in (loop.start, loop.stop, loop.step))
        self.naturals |= dict.fromkeys(map(simplify, (*start, step[0], stop[1] + step[1])))
        return start[0], stop[1] - 1

    def tests(self) -> list[Node]:
        naturals = [expr for expr in self.naturals if not expr.is_const]
        most = self._limits(naturals)
        known = dict.fromkeys((*LOCAL_IDS, *GROUP_SIZES), _LONGEST_SIDE)
        known |= dict.fromkeys((*GROUP_IDS, *GROUP_COUNTS), _MOST_INT) if self.trace.language != "opencl" else {}
        names = {key: given(key, self.trace) for key in most}
        tests = [_is_natural(node, most[key]) for key, node in names.items() if most[key] != known.get(key)]
        values = {key: as_type(node, INT) for key, node in names.items()}
        tests += [_is_natural(wide(expr, values, most), _MOST_INT) for expr in naturals if expr.operands]
        for first in {bins.first: None for window, bins, _ in self.pairs if bins.first and not window.start.is_const}:
            tests.append(build.binary("<=", first, build.integer(_MOST_INT)))
            if first.type.is_signed:
                tests.append(build.binary(">=", first, build.integer(-_MOST_INT)))
        for window, bins, (region, low, high, unit, size_bytes) in self.pairs:
            starts = (build.cast(self.arguments.start(own), build.LONG) for own in (window.target.region, region))
            gap = build.binary("-", *starts)
            if bins.first:
                skipped = build.binary("*", as_type(bins.first, build.LONG), build.integer(bins.element.bytes))
                gap = build.binary("+", gap, skipped)
            # The tests before these keep them small.
            small = dict.fromkeys(most, 1)
            above = wide(simplify(high * unit + size_bytes), values, small)
            below = wide(low * unit - window.local_bytes, values, small)
            tests.append(build.binary("||", build.binary(">=", gap, above), build.binary("<=", gap, below)))
        return tests

    def _limits(self, exprs: Sequence[Expr]) -> dict[str, int]:
        """For each argument and id, so that the tests' own products fit in 64 bits."""
        keys = sorted({key for expr in exprs for key in expr.names})
        most = {key: _LONGEST_SIDE if key in (*LOCAL_IDS, *GROUP_SIZES) else _MOST_INT for key in keys}
        planned = self.analysis.facts.ranges
        for expr in exprs:
            while magnitude(expr, most) > MOST_SIGNED:
                spare = max(sorted(expr.names), key=lambda key: most[key] / (1 + abs(planned.get(key, (0, 0))[1])))
                if most[spare] < _LEAST_LIMIT:
                    window, _, stretch = self.pairs[0]
                    self._refuse(next(a for a in self.trace.accesses if a.region is stretch.region), window)
                most[spare] //= 2
        return most


def _is_natural(value: Node, most: int) -> Node:
    """And at most `most`."""
    is_unsigned = value.type.bytes == 8 and not value.type.is_signed
    return build.binary("<=", value if is_unsigned else build.cast(value, build.ULONG), build.integer(most))


def _joined(one: _Stretch, other: _Stretch) -> _Stretch | None:
    """None unless they are a constant apart."""
    lower, higher = simplify(other.low - one.low), simplify(other.high - one.high)
    if not (one.region is other.region and one.unit == other.unit and lower.is_const and higher.is_const):
        return None
    low, high = (other if lower.value < 0 else one).low, (other if higher.value > 0 else one).high
    return one._replace(low=low, high=high, size_bytes=max(one.size_bytes, other.size_bytes))
