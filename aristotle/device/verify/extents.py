"""The bytes that each access of a kernel can reach in one launch."""

from collections.abc import Mapping

from aristotle.frontend.ranges import RangeAnalysis
from aristotle.frontend.source.facts import LaunchFacts
from aristotle.ir.bounds import Range
from aristotle.ir.expr import GLOBAL_IDS, GROUP_IDS, LOCAL_IDS, Expr, apply, const, name, substitute
from aristotle.ir.simplify import rejoined, with_global_ids, without_wraps
from aristotle.ir.trace import ControlContext, MemoryAccess, SourceLoop, Trace
from aristotle.ir.unknowns import INT_RANGE, is_unknown

# An index that can take this many values is limited by its type alone.
_UNBOUNDED_SPAN = 2**31 - 1


class Extents:
    """`facts` holds the sizes that are sure, and `data` the ranges of the loaded values that are known."""

    def __init__(self, trace: Trace, facts: LaunchFacts, data: Mapping[str, Range]) -> None:
        self._trace, self._group, self._data = trace, facts.group, data
        self._sizes = {size: const(value) for size, value in facts.sizes.items()}
        self._ranges = dict.fromkeys(trace.sizes, INT_RANGE) | facts.ranges
        for id_, count, side in zip(GLOBAL_IDS, facts.groups, facts.group, strict=True):
            self._ranges[id_] = (0, count * side - 1)
        self._bound: dict[Expr, Expr] = {}
        self._reaches: dict[tuple[tuple[SourceLoop, ...], tuple[Expr, ...]], RangeAnalysis] = {}

    def runs(self, context: ControlContext) -> bool:
        """False only if no work-item can get there."""
        return self._reach(context).is_possible

    def bytes(self, access: MemoryAccess) -> Range | None:
        """The first byte and the one after the last, or None if the index has no bound."""
        offset = self._bind(access.offset)
        low, high = self._reach(access.context)(offset)
        if high - low >= _UNBOUNDED_SPAN or high >= 2**40:
            return None
        return low * access.unit, high * access.unit + access.type.bytes

    def _bind(self, expr: Expr) -> Expr:
        if expr not in self._bound:
            for symbol in filter(is_unknown, expr.names):
                self._ranges[symbol] = self._data.get(symbol, self._trace.unknowns[symbol].range)
            bound = with_global_ids(substitute(expr, self._sizes), self._group)
            self._bound[expr] = rejoined(without_wraps(bound, self._ranges), frozenset())
        return self._bound[expr]

    def _reach(self, context: ControlContext) -> RangeAnalysis:
        key = context.loops, context.guard
        if key not in self._reaches:
            tests = [test for loop in context.loops for test in self._inside(loop)]
            tests += map(self._bind, context.guard)
            for whole, group, local, side in zip(GLOBAL_IDS, GROUP_IDS, LOCAL_IDS, self._group, strict=True):
                if self._ranges[whole][1]:
                    tests.append(apply("==", name(whole), name(group) * side + name(local)))
            self._reaches[key] = RangeAnalysis(self._ranges, tests)
        return self._reaches[key]

    def _inside(self, loop: SourceLoop) -> list[Expr]:
        variable, start, step = name(loop.name), self._bind(loop.start), self._bind(loop.step)
        self._ranges[loop.name] = INT_RANGE
        tests = [apply(">=", variable, start), self._bind(loop.test)]
        if loop.stop:
            stop = self._bind(loop.stop)
            if start.is_const and stop.is_const and step.value > 0:
                stop -= (stop.value - 1 - start.value) % step.value
            tests.append(apply("<", variable, stop))
        return tests
