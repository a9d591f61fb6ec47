"""Interprets one work-group with concrete values, recording its barriers and its accesses to local memory."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial, reduce
from itertools import groupby, pairwise
from math import prod
from typing import Any, NamedTuple

import numpy as np

from aristotle.frontend.source.facts import LaunchFacts
from aristotle.frontend.source.timeline import (
    Addressing,
    Arrival,
    BulkStep,
    Gap,
    GroupExecution,
    LocalAccess,
    Mask,
    Moment,
)
from aristotle.ir.evaluate import EVALUATION_FAULTS, evaluate, scramble
from aristotle.ir.expr import GLOBAL_IDS, GROUP_IDS, LOCAL_IDS, OPERATIONS, Expr
from aristotle.ir.kernel import Shape
from aristotle.ir.logic import conjuncts
from aristotle.ir.trace import (
    Barrier,
    CopyFence,
    Event,
    LoopExit,
    MemoryAccess,
    Region,
    SourceLoop,
    Trace,
    UnanalysableAccess,
)
from aristotle.ir.unknowns import CARRIED, DATA, LOADED, SHUFFLED, has_unknown, is_unknown

# A loop with barriers runs whole up to this length, and else at both ends.
WHOLE_LOOP = 16
_END_TURNS = 2
_MOST_CELLS = 2**17  # iterations times work-items, for loops without barriers, which run all at once
_MOST_STEPS = 800
_DATA_TURNS = 2
_LARGEST_TABLE = 4096
_RETURNED = -1  # in place of a loop's depth
_UNADDRESSED: tuple[None, Addressing] = None, "unknown"


class _Passing(NamedTuple):
    """The work-items for which a condition may hold."""

    items: Any
    by_data: bool = False  # data lets it differ between them
    is_vague: bool = False  # it differs between them in a way that cannot be followed, or may only seem to


def interpret_group(
    trace: Trace, facts: LaunchFacts, place: Shape, choice: bool = True, turns: Mapping[str, int] | None = None
) -> GroupExecution:
    """`place` is the group's id, and `choice` settles the conditions on data that the whole group shares.

    `turns` has an iteration to run, besides those at the ends, for long loops with barriers.
    """
    runner = _Runner(trace, facts, place, choice, turns or {})
    events = [event for event in trace.events if is_interpreted(event)]
    with np.errstate(all="ignore"):
        runner.run(events, 0, np.ones((1, prod(facts.group)), dtype=bool), runner.start, is_sure=True)
    flags = runner.is_whole, runner.is_cut_off, runner.has_choices
    return GroupExecution(runner.steps, runner.timeline, *flags, runner.reached, {})


def middle(facts: LaunchFacts) -> Shape:
    x, y, z = (count // 2 for count in facts.groups)
    return x, y, z


def is_interpreted(event: Event) -> bool:
    is_access = isinstance(event, MemoryAccess | UnanalysableAccess)
    return not is_access or bool(_written(event) or (event.region and event.region.storage == "local"))  # type: ignore[union-attr]


def _written(event: Event) -> set[Region | None]:
    """The local array that it may write. None stands for any."""
    if isinstance(event, MemoryAccess):
        return {event.region} if event.mode != "read" and event.region.storage == "local" else set()
    is_write = isinstance(event, UnanalysableAccess) and event.may_write
    return {event.region} if is_write and (not event.region or event.region.storage == "local") else set()  # type: ignore[union-attr]


class _Runner:
    def __init__(self, trace: Trace, facts: LaunchFacts, place: Shape, choice: bool, turns: Mapping[str, int]) -> None:
        self.unknowns = trace.unknowns
        self.loops = {loop.name: loop for loop in trace.loops}
        self.choice = choice
        self.steps: list[LocalAccess] = []
        self.timeline: list[Moment] = []
        self.wanted_turns = turns
        self.lengths: tuple[int, ...] = ()  # of the enclosing loops with barriers
        self.may_have_returned = False  # from a loop, as its own data says
        self.reached: set[int] = set()
        self.phase = self.warp_phase = 0
        self.is_whole, self.is_cut_off, self.has_choices = True, False, False
        self.items = prod(facts.group)
        self.undecided = 0  # enclosing loops whose length data decides for each work-item
        self.left: dict[int, Mask] = {}  # by depth, who has left the loop there
        local = np.unravel_index(np.arange(self.items)[None], facts.group, order="F")
        self.start: dict[str, Any] = {**dict.fromkeys(trace.sizes, 1), **facts.sizes}
        for axis, side in enumerate(facts.group):
            self.start[LOCAL_IDS[axis]], self.start[GROUP_IDS[axis]] = local[axis], place[axis]
            self.start[GLOBAL_IDS[axis]] = local[axis] + place[axis] * side
        # What no loop's variable changes is worked out once.
        self.fixed = frozenset(self.start)
        self.fixed_values: dict[str, Any] = {}
        self.fixed_courses: dict[str, tuple[Any, Any, Any]] = {}

    def run(self, events: Sequence[Event], depth: int, active: Mask, values: dict[str, Any], is_sure: bool) -> None:
        def inner(event: Event) -> SourceLoop | None:
            return event.context.loops[depth] if len(event.context.loops) > depth else None

        holds = cache(partial(self.holds, values=values))
        for loop, run in groupby(events, key=inner):
            if loop is None:
                for event in run:
                    self.event(event, active, values, is_sure, holds)
            else:
                self.loop(loop, list(run), depth, active, values, is_sure)

    def event(
        self,
        event: Event,
        active: Mask,
        values: dict[str, Any],
        is_sure: bool,
        holds: Callable[[Expr], _Passing],
    ) -> None:
        for gone in self.left.values():
            active = active & ~gone
        by_data = is_vague = False
        for passing in map(holds, event.context.guard):
            active, by_data, is_vague = active & passing.items, by_data or passing.by_data, is_vague or passing.is_vague
        if not active.any():
            known = (holds(test).items for test in event.context.guard if not has_unknown(test))
            if any(map(has_unknown, event.context.guard)) and np.any(reduce(np.logical_and, known, True)):
                self.leave_out([event])
            return
        self.reached.add(id(event))
        is_sure = is_sure and not by_data
        if isinstance(event, MemoryAccess):
            addresses, how = _UNADDRESSED if is_vague else self.addresses(event, values)
            if addresses is not None:
                addresses, active = np.broadcast_arrays(addresses, active)
            is_sure = is_sure and how == "exact"
            self.steps.append(LocalAccess(event, active, addresses, values, self.phase, self.warp_phase, is_sure, how))
            self.timeline.append(self.steps[-1])
        elif isinstance(event, UnanalysableAccess):
            bulk = event.bulk
            parts = (
                [self.number(part, values) for part in (bulk.start, bulk.row_bytes, bulk.pitch_bytes)] if bulk else []
            )
            shape = None if is_vague or not parts or any(part is None for part in parts) else parts
            self.timeline.append(BulkStep(event, active, shape, values, self.phase, self.warp_phase, is_sure))
        elif isinstance(event, LoopExit):
            is_return = event.node.kind == "return" and not event.context.calls
            if by_data:
                self.may_have_returned |= is_return
                self.undecided += not is_return
            elif len(active) == 1:
                depth = _RETURNED if is_return else event.depth
                self.left[depth] = self.left.get(depth, False) | active
        elif isinstance(event, CopyFence):
            self.timeline.append(event)
        else:
            self.timeline.append(self.arrival(event, active, holds))
            self.warp_phase += event.fences_local
            self.phase += event.fences_local and event.scope != "warp"

    def arrival(self, barrier: Barrier, active: Mask, holds: Callable[[Expr], _Passing]) -> Arrival:
        returned = self.left.get(_RETURNED, np.zeros_like(active))
        for around in () if active.all() else barrier.returns:
            returned = returned | reduce(np.logical_and, (holds(test).items for test in around.guard), True)
        deciding = {symbol for test in barrier.context.guard if holds(test).by_data for symbol in test.names}
        of_returns = {symbol for around in barrier.returns for test in around.guard for symbol in test.names}
        skips_by_data = bool(self.undecided) or any(map(is_unknown, deciding - of_returns))
        returns_by_data = self.may_have_returned or bool(deciding)
        return Arrival(barrier, active[0], (returned & ~active)[0], skips_by_data, returns_by_data, self.lengths)

    def leave_out(self, events: Sequence[Event]) -> None:
        self.timeline.append(Gap(frozenset().union(*map(_written, events))))

    def loop(
        self, loop: SourceLoop, events: list[Event], depth: int, active: Mask, values: dict[str, Any], is_sure: bool
    ) -> None:
        if all(isinstance(event, LoopExit) for event in events):
            return
        has_barriers = any(isinstance(event, Barrier | CopyFence) for event in events)
        start, step, trips = self.course(loop, values)
        undecided = self.undecided
        if trips is None:
            is_sure = is_sure and not self.varies(loop.test, values)
            self.undecided += not is_sure and self.is_data(loop.test)
        most = _DATA_TURNS if trips is None else int((trips * active).max())

        def run(turn: Any, around: dict[str, Any], present: Mask) -> None:
            inside = {**around, loop.name: start + turn * step} if start is not None and step is not None else around
            self.run(events, depth + 1, present & (turn < (most if trips is None else trips)), inside, is_sure)

        if has_barriers:
            is_short = most <= (WHOLE_LOOP if len(self.steps) < _MOST_STEPS // 4 else 2 * _END_TURNS)
            ends = {
                *range(_END_TURNS),
                *range(most - _END_TURNS, most),
                min(self.wanted_turns.get(loop.name, 0), most - 1),
            }
            lengths, self.lengths = self.lengths, (*self.lengths, most)
            for last, turn in pairwise((-1, *(range(most) if is_short else sorted(ends)))):
                self.is_cut_off |= len(self.steps) > _MOST_STEPS
                if turn > last + 1 or self.is_cut_off:
                    self.phase += 1
                    self.leave_out(events)
                if self.is_cut_off:
                    self.is_whole = False
                    break
                run(turn, values, active)
            self.lengths = lengths
            if trips is None:
                self.leave_out(events)
        elif most:
            moving = values.keys() - self.fixed
            rows = max(map(_rows, (active, trips, *map(values.get, moving))))
            count = max(1, min(most, _MOST_CELLS // (rows * self.items)))
            self.is_whole &= count == most and trips is not None
            if count < most or trips is None:
                self.leave_out(events)
            is_sure = is_sure and not any(isinstance(event, LoopExit) for event in events)
            if rows > 1 and count > 1:
                start, step, trips, active = (_repeated(part, count) for part in (start, step, trips, active))
                values = values | {key: _repeated(values[key], count) for key in moving}
            run(np.arange(rows * count)[:, None] % count, values, active)
        self.left.pop(depth, None)
        self.undecided = undecided

    def course(self, loop: SourceLoop, values: dict[str, Any]) -> tuple[Any, Any, Any]:
        """A loop's start, step and trips for each work-item, each None if data decides."""
        if course := self.fixed_courses.get(loop.name):
            return course
        start, step = self.number(loop.start, values), self.number(loop.step, values)
        course = start, step, None if start is None or step is None else self.trips(loop, start, step, values)
        parts = (loop.start, loop.step, loop.test, loop.stop or loop.start)
        if all(part.names - {loop.name} <= self.fixed for part in parts):
            self.fixed_courses[loop.name] = course
        return course

    def trips(self, loop: SourceLoop, start: Any, step: Any, values: dict[str, Any]) -> Any:
        if loop.stop and (stop := self.number(loop.stop, values)) is not None and np.all(step > 0):
            return np.maximum(0, -((start - stop) // step))
        if has_unknown(loop.test):
            return None
        turns = np.arange(4 * WHOLE_LOOP)[:, None, None]
        running = self.number(loop.test, {**values, loop.name: start + turns * step})
        if running is None or np.ndim(running) < 3:
            return None if running is None or np.any(running) else 0
        return np.cumprod(running != 0, axis=0).sum(axis=0)

    def number(self, expr: Expr, values: dict[str, Any]) -> Any:
        try:
            return np.asarray(self.value(expr, values), dtype=np.int64) if values.keys() >= expr.names else None
        except EVALUATION_FAULTS:
            return None

    def value(self, expr: Expr, values: dict[str, Any]) -> Any:
        if (known := self.fixed_values.get(expr.text)) is not None:
            return known
        if expr.op in OPERATIONS:
            known = OPERATIONS[expr.op](*[self.value(operand, values) for operand in expr.operands])
        else:
            known = evaluate(expr, values)
        if expr.names <= self.fixed:
            self.fixed_values[expr.text] = known
        return known

    def holds(self, test: Expr, values: dict[str, Any]) -> _Passing:
        known = self.number(test, values)
        if known is not None:
            return _Passing(known != 0)
        if test.op in ("&&", "||"):
            parts = [self.holds(part, values) for part in (conjuncts(test) if test.op == "&&" else test.operands)]
            joined = np.logical_and if test.op == "&&" else np.logical_or
            items, by_data, is_vague = zip(*parts, strict=True)
            return _Passing(joined.reduce(np.broadcast_arrays(*items)), any(by_data), any(is_vague))
        if self.varies(test, values):
            is_data = self.is_data(test)
            return _Passing(True, is_data, not is_data)
        self.has_choices = True
        return _Passing((test.op in ("!=", "<", "<=")) == self.choice)

    def is_data(self, expr: Expr) -> bool:
        """Shuffles are how work-items come to agree, so what has been through one is no evidence that they differ."""
        sources = self.unknowns.sources([expr])
        return SHUFFLED not in sources and not sources.isdisjoint(DATA)

    def varies(self, expr: Expr, values: dict[str, Any]) -> bool:
        """Whether it can differ between the work-items of this group."""
        seen, waiting = set(), [expr]
        while waiting:
            expr = waiting.pop()
            if expr in seen:
                continue
            seen.add(expr)
            known = None if has_unknown(expr) else self.number(expr, values)
            if known is not None:
                if np.ndim(known) and np.ptp(known, axis=-1).any():
                    return True
            elif expr.op != "name":
                waiting += expr.operands
            elif is_unknown(expr.text):
                if self.unknowns[expr.text].kind == "exchanged":
                    return True
                waiting += map(self.unknowns.resolve, self.unknowns[expr.text].operands)
            elif expr.text in self.loops:
                waiting.append(self.loops[expr.text].start)
        return False

    def addresses(self, access: MemoryAccess, values: dict[str, Any]) -> tuple[Any, Addressing]:
        offset = self.number(access.offset, values)
        if offset is not None:
            return np.asarray(offset * access.unit), "exact"
        sources = self.unknowns.sources([access.offset])
        if sources.isdisjoint(DATA) or (CARRIED in sources and LOADED not in sources):
            return _UNADDRESSED
        made_up = {}
        for symbol in filter(is_unknown, access.offset.names):
            if self.unknowns[symbol].kind == "carried":
                return _UNADDRESSED  # such as a stack's depth, which data moves but does not choose freely
            low, high = self.unknowns[symbol].range
            varies = self.varies(Expr("name", name=symbol), values)
            if not varies and high >= _LARGEST_TABLE:
                return _UNADDRESSED  # a stride or an offset, which only the right value would suit
            lanes = np.arange(self.items)[None] * varies
            made_up[symbol] = max(0, low) + scramble(lanes + int(symbol[1:])) % min(_LARGEST_TABLE, high + 1)
        offset = self.number(access.offset, {**values, **made_up})
        if offset is None:
            return _UNADDRESSED
        is_bounded = all(
            0 <= low <= high < _LARGEST_TABLE for low, high in (self.unknowns[each].range for each in made_up)
        )
        return np.asarray(offset * access.unit), "bounded" if is_bounded else "made up"


def _rows(value: Any) -> int:
    return len(value) if isinstance(value, np.ndarray) and value.ndim else 1


def _repeated(value: Any, count: int) -> Any:
    return np.repeat(value, count, axis=0) if _rows(value) > 1 else value
