"""A trace's expressions and loops at one launch, in the terms of a description."""

from contextlib import suppress
from math import prod

from aristotle.frontend.source.facts import LaunchFacts
from aristotle.frontend.source.roles import size_names, sums
from aristotle.frontend.source.trips import longest_in_group, sampled_trips, tried_trips, unclipped
from aristotle.ir.bounds import Range, UnboundedError, bounds
from aristotle.ir.expr import GLOBAL_IDS, GROUP_IDS, LOCAL_IDS, ONE, ZERO, Expr, apply, const, name, substitute
from aristotle.ir.kernel import GRID_SIZES, GROUP_SIZES, Loop, trip_range
from aristotle.ir.linear import join, simplify, terms
from aristotle.ir.logic import conjunction, conjuncts
from aristotle.ir.parse import OPEN_DRAW
from aristotle.ir.simplify import rejoined, with_global_ids, with_local_ids, without_wraps
from aristotle.ir.trace import GROUP_COUNTS, LoopExit, SourceLoop, Trace
from aristotle.ir.unknowns import has_unknown, is_unknown

ASSUMED_TRIPS = 16
_LEAST_NAMED_CONSTANT = 65
_LONG_LOOP = 64
_LOOSEST = 8  # the bound on a length, over the length that is seen
_ITEM_IDS = frozenset(GLOBAL_IDS + LOCAL_IDS)


class Binding:
    def __init__(self, trace: Trace, facts: LaunchFacts, assumed_trips: int = ASSUMED_TRIPS) -> None:
        self.renamed: set[SourceLoop] = set()  # loops whose variable now counts their iterations
        self.estimated: set[SourceLoop] = set()  # loops whose length is only known at these sizes, if at all
        self.trace = trace
        self.facts = facts
        self.ranges: dict[str, Range] = facts.ranges | {OPEN_DRAW: (0, 0)}
        self.sizes = size_names(trace)
        self.loops: dict[SourceLoop, Loop | None] = {}  # None for one that never runs
        self.trips: dict[SourceLoop, float] = {}
        self.guards: dict[SourceLoop, Expr] = {}  # for a loop that was lengthened to be the same for all work-items
        self.own_lengths: dict[str, Expr] = {}  # the iterations of such a loop in one work-item
        self.open_ended: list[SourceLoop] = []  # loops whose length depends on data
        self._assumed_trips = assumed_trips
        self._names = self._launch_names() | self._small_constants()
        self._bound: dict[Expr, Expr] = {}
        nests = (*(work.loops for work in trace.work), *(each.context.loops for each in trace.private))
        for source_loop in dict.fromkeys([*trace.loops, *(loop for nest in nests for loop in nest)]):
            self._add(source_loop)

    def __call__(self, expr: Expr) -> Expr:
        if expr not in self._bound:
            bound = with_global_ids(with_local_ids(substitute(expr, self._names), self.facts.group), self.facts.group)
            for symbol in filter(is_unknown, bound.names):
                self.ranges[symbol] = self.trace.unknowns[symbol].range
            bound = rejoined(without_wraps(bound, self.ranges), self.sizes)
            is_renamed = any(loop.name in expr.names for loop in self.renamed)
            shorter = join(terms(bound, self.sizes)) if is_renamed else bound
            self._bound[expr] = shorter if shorter.names < bound.names else bound
        return self._bound[expr]

    def tests(self, tests: tuple[Expr, ...]) -> tuple[Expr, ...]:
        return tuple(part for whole in tests for part in conjuncts(self(whole)))

    def guard(self, tests: tuple[Expr, ...], loops: tuple[SourceLoop, ...]) -> tuple[Expr, ...] | None:
        """Without what holds for the whole launch, or None if it never runs."""
        if any(self.loops[loop] is None for loop in loops):
            return None
        kept = []
        for test in self.tests(tests):
            is_shared = test.names <= self.sizes
            if is_shared and self.reach(test) == (0, 0):
                return None
            if not is_shared:
                kept.append(test)
        return (*kept, *(self.guards[loop] for loop in loops if loop in self.guards))

    def reach(self, expr: Expr) -> Range | None:
        with suppress(KeyError, UnboundedError):
            return bounds(expr, self.ranges)
        return None

    def _launch_names(self) -> dict[str, Expr]:
        facts, names = self.facts, {}
        for axis, side in enumerate(facts.group):
            names[GROUP_SIZES[axis]] = const(side)
            names[GROUP_COUNTS[axis]] = apply("/", name(GRID_SIZES[axis]), side)
            if side == 1:
                names[LOCAL_IDS[axis]], names[GROUP_IDS[axis]] = ZERO, name(GLOBAL_IDS[axis])
            if facts.grid[axis] == 1:
                names |= dict.fromkeys((GLOBAL_IDS[axis], GROUP_IDS[axis]), ZERO)
                names |= dict.fromkeys((GRID_SIZES[axis], GROUP_COUNTS[axis]), ONE)
        return names

    def _small_constants(self) -> dict[str, Expr]:
        """A named constant stays a name as a pitch or a loop's end. As a radius or a tile's side it is a number."""
        trace = self.trace
        constants = {size: known.label for size, known in trace.sizes.items() if known.constant is not None}
        if not constants:
            return {}
        small = {size for size in constants if self.facts.values[size] < _LEAST_NAMED_CONSTANT}
        numbers: set[str] = set()
        lengths = {loop.stop.text for loop in trace.loops if loop.stop}
        for access in trace.accesses:
            for found in sums(access.offset, self.sizes):
                pitches = {term.scale for term in found if term.atom != ONE}
                for term in found:
                    if term.atom.text in GROUP_IDS and any(t.atom.text in LOCAL_IDS for t in found):
                        numbers |= term.scale.names
                    elif term.atom.op in ("/", "%", "<<", ">>", "&", "^"):
                        numbers |= term.atom.operands[1].names & small
                    elif term.atom == ONE and term.scale.op == "name" and term.scale not in pitches:
                        numbers |= term.scale.names & small - lengths
        for loop in trace.loops:
            numbers |= (loop.start.names | loop.step.names) & small
        numbers &= {size for size, label in constants.items() if label not in GRID_SIZES + GROUP_SIZES}
        return {size: const(self.facts.values[size]) for size in numbers}

    def _add(self, source_loop: SourceLoop) -> None:
        start, step = self(source_loop.start), self(source_loop.step)
        stop = self(source_loop.stop) if source_loop.stop else None
        length = simplify(stop - start) if stop else None
        is_plain = step.names <= self.sizes and (self.reach(step) or (0, 0))[0] > 0
        shorter = join(terms(length, self.sizes)) if length else None
        if length and is_plain and (longest := unclipped(length, self.sizes, self.ranges, self.facts.group)):
            loop = self._guarded(source_loop, length, longest, step)
        elif length and shorter and is_plain and shorter.names < length.names:  # from `y*n` to `(y + 1)*n`
            loop = self._counted(source_loop, shorter)
        elif stop and length and is_plain and not has_unknown(start + stop) and self.reach(length):
            loop = Loop(source_loop.name, start, stop, step)
        else:
            loop = self._counted(source_loop, length if is_plain else None)
        fewest, most = trip_range(loop, self.ranges) if self.reach(loop.stop) else (0, 0)
        if (
            most > _LONG_LOOP
            and source_loop not in self.estimated
            and (found := self._far_fewer(source_loop, loop, most))
        ):
            self.estimated.add(source_loop)
            self.guards.pop(source_loop, None)
            if source_loop not in self.renamed:
                self._rename(source_loop)
            loop, fewest, most = Loop(loop.name, ZERO, const(found), ONE), found, found
        if most > _LONG_LOOP and fewest < most - 1 and not _ITEM_IDS.isdisjoint(loop.start.names | loop.stop.names):
            loop = self._lengthened(source_loop, loop)
        low, high = self.reach(loop.start) or (0, 0), self.reach(loop.stop) or (0, 1)
        runs = most and high[1] > low[0]
        self.loops[source_loop], self.trips[source_loop] = loop if runs else None, (fewest + most) / 2
        self.ranges[loop.name] = (low[0], max(low[0], high[1] - 1))

    def _far_fewer(self, source_loop: SourceLoop, loop: Loop, most: int) -> int | None:
        """The usual iterations, where a break comes early or the bounds are loose, as of `n*(x + 1)/p - n*x/p`."""
        trips = sampled_trips(loop, self.ranges, self.facts.group)
        if trips is not None and trips.max() * _LOOSEST < most:
            return max(1, round(float(trips.mean())))
        tried = self._exits(source_loop) and source_loop not in self.renamed and self._tried_trips(source_loop)
        return tried if tried and tried * _LOOSEST < most else None

    def _exits(self, loop: SourceLoop) -> list[LoopExit]:
        return [each for each in self.trace.events if isinstance(each, LoopExit) and each.context.loops[-1] is loop]

    def _counted(self, loop: SourceLoop, length: Expr | None) -> Loop:
        """A loop over the iterations' numbers."""
        step = self(loop.step)
        if length and not has_unknown(length) and self.reach(length):
            trips = apply("/", length + (step - 1), step)
        else:
            tried = self._tried_trips(loop)
            self.open_ended += [loop] if tried is None else []
            trips = const(self._assumed_trips if tried is None else tried)
            self.estimated.add(loop)
        self._rename(loop)
        return Loop(loop.name, ZERO, trips, ONE)

    def _rename(self, loop: SourceLoop) -> None:
        self._names[loop.name] = self(loop.start) + name(loop.name) * self(loop.step)
        self._bound.clear()
        self.renamed.add(loop)

    def _tried_trips(self, loop: SourceLoop) -> int | None:
        tests = [self(test) for test in conjuncts(loop.test)]
        tests += [apply("==", self(conjunction(leave.context.guard)), 0) for leave in self._exits(loop)]
        counter = Loop(loop.name, self(loop.start), ZERO, self(loop.step))
        return tried_trips(counter, tests, self.ranges, self.facts.group)

    def _lengthened(self, source_loop: SourceLoop, loop: Loop) -> Loop:
        """A triangular loop runs as long as its group's longest, under a guard. Then it can hold barriers."""
        length = simplify(loop.stop - loop.start)
        return self._guarded(source_loop, length, longest_in_group(length, self.sizes, self.facts.group), loop.step)

    def _guarded(self, loop: SourceLoop, length: Expr, longest: Expr, step: Expr) -> Loop:
        self.own_lengths[loop.name] = apply("/", length + (step - 1), step)
        self.guards[loop] = apply("<", name(loop.name) * step, length)
        self._rename(loop)
        return Loop(loop.name, ZERO, apply("/", longest + (step - 1), step), ONE)

    def repeats(self, loops: tuple[SourceLoop, ...]) -> float:
        return prod(self.trips[loop] for loop in loops)
