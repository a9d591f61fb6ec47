"""Interprets one work-group with concrete values, recording its barriers and its accesses to local memory."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import groupby
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from aristotle.frontend.source.facts import LaunchFacts
from aristotle.ir.banks import Integers
from aristotle.ir.evaluate import evaluate, scramble
from aristotle.ir.expr import GLOBAL_IDS, GROUP_IDS, LOCAL_IDS, OPERATIONS, Expr
from aristotle.ir.kernel import Shape
from aristotle.ir.logic import conjuncts
from aristotle.ir.trace import Barrier, Event, LoopExit, MemoryAccess, Region, SourceLoop, Trace
from aristotle.ir.unknowns import CARRIED, DATA, LOADED, SHUFFLED, has_unknown, is_unknown

Mask = NDArray[np.bool_]

# A loop with barriers runs whole up to this length, and else at both ends.
_WHOLE_LOOP = 12
_END_TURNS = 2
_MOST_CELLS = 2**17  # iterations times work-items, for loops without barriers, which run all at once
_MOST_STEPS = 800
_DATA_TURNS = 2
_LARGEST_TABLE = 4096
_FAULTS = (KeyError, ZeroDivisionError, OverflowError, ValueError)


class LocalAccess(NamedTuple):
    """An access to local memory. Arrays are by iteration and work-item."""

    source_access: MemoryAccess
    active: Mask
    addresses: Integers | None  # in bytes; None where they cannot be told
    values: dict[str, Any]
    phase: int  # the barriers before it
    warp_phase: int
    is_sure: bool  # no data decides who takes part, or where


class _Passing(NamedTuple):
    """The work-items for which a condition may hold."""

    items: Any
    by_data: bool = False  # data lets it differ between them
    is_vague: bool = False  # it differs between them in a way that cannot be followed, or may only seem to


class Divergence(NamedTuple):
    barrier: Barrier
    arriving: int | None  # None where data decides


class GroupExecution(NamedTuple):
    steps: list[LocalAccess]
    divergences: list[Divergence]
    is_whole: bool  # no iteration without barriers was left out
    has_choices: bool  # some condition on data was the same for the whole group, and was taken one way
    reached: set[int]  # the ids of the events that some work-item ran
    sharings: dict[Region, Any]  # kept by `sharing_of`


def interpret_group(trace: Trace, facts: LaunchFacts, place: Shape, choice: bool = True) -> GroupExecution:
    """`place` is the group's id, and `choice` settles the conditions on data that the whole group shares."""
    runner = _Runner(trace, facts, place, choice)
    events = [event for event in trace.events if isinstance(event, Barrier | LoopExit) or _is_local(event)]
    with np.errstate(all="ignore"):
        runner.run(events, 0, np.ones((1, prod(facts.group)), dtype=bool), runner.start, is_sure=True)
    return GroupExecution(
        runner.steps, list(runner.divergences.values()), runner.is_whole, runner.has_choices, runner.reached, {}
    )


def middle(facts: LaunchFacts) -> Shape:
    x, y, z = (count // 2 for count in facts.groups)
    return x, y, z


def _is_local(event: Event) -> bool:
    return isinstance(event, MemoryAccess) and event.region.storage == "local"


class _Runner:
    def __init__(self, trace: Trace, facts: LaunchFacts, place: Shape, choice: bool) -> None:
        self.unknowns = trace.unknowns
        self.loops = {loop.name: loop for loop in trace.loops}
        self.choice = choice
        self.steps: list[LocalAccess] = []
        self.divergences: dict[int, Divergence] = {}
        self.reached: set[int] = set()
        self.phase = self.warp_phase = 0
        self.is_whole, self.has_choices = True, False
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
            return
        self.reached.add(id(event))
        if isinstance(event, MemoryAccess):
            addresses, is_exact = (None, False) if is_vague else self.addresses(event, values)
            if addresses is not None:
                addresses, active = np.broadcast_arrays(addresses, active)
            is_sure = is_sure and is_exact and not by_data
            self.steps.append(LocalAccess(event, active, addresses, values, self.phase, self.warp_phase, is_sure))
        elif isinstance(event, LoopExit):
            if by_data:
                self.undecided += 1
            elif len(active) == 1:
                self.left[event.depth] = self.left.get(event.depth, False) | active
        elif isinstance(event, Barrier):
            self.warp_phase += 1
            self.phase += event.scope != "warp"
            if event.scope == "group" and (by_data or self.undecided or not active.all()):
                arriving = None if active.all() else int(active.sum())
                self.divergences.setdefault(id(event.node), Divergence(event, arriving))

    def loop(
        self, loop: SourceLoop, events: list[Event], depth: int, active: Mask, values: dict[str, Any], is_sure: bool
    ) -> None:
        if all(isinstance(event, LoopExit) for event in events):
            return
        has_barriers = any(isinstance(event, Barrier) for event in events)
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
            is_short = most <= (_WHOLE_LOOP if len(self.steps) < _MOST_STEPS // 4 else 2 * _END_TURNS)
            for turn in range(most) if is_short else (*range(_END_TURNS), *range(most - _END_TURNS, most)):
                self.phase += not is_short and turn == most - _END_TURNS
                if len(self.steps) > _MOST_STEPS:
                    self.is_whole, self.phase = False, self.phase + 1
                    break
                run(turn, values, active)
        elif most:
            moving = values.keys() - self.fixed
            rows = max(map(_rows, (active, trips, *map(values.get, moving))))
            count = max(1, min(most, _MOST_CELLS // (rows * self.items)))
            self.is_whole &= count == most and trips is not None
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
        turns = np.arange(4 * _WHOLE_LOOP)[:, None, None]
        running = self.number(loop.test, {**values, loop.name: start + turns * step})
        if running is None or np.ndim(running) < 3:
            return None if running is None or np.any(running) else 0
        return np.cumprod(running != 0, axis=0).sum(axis=0)

    def number(self, expr: Expr, values: dict[str, Any]) -> Any:
        try:
            return np.asarray(self.value(expr, values), dtype=np.int64) if values.keys() >= expr.names else None
        except _FAULTS:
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

    def addresses(self, access: MemoryAccess, values: dict[str, Any]) -> tuple[Any, bool]:
        offset = self.number(access.offset, values)
        if offset is not None:
            return np.asarray(offset * access.unit), True
        sources = self.unknowns.sources([access.offset])
        if sources.isdisjoint(DATA) or (CARRIED in sources and LOADED not in sources):
            return None, False
        made_up = {}
        for symbol in filter(is_unknown, access.offset.names):
            if self.unknowns[symbol].kind == "carried":
                return None, False  # such as a stack's depth, which data moves but does not choose freely
            low, high = self.unknowns[symbol].range
            varies = self.varies(Expr("name", name=symbol), values)
            if not varies and high >= _LARGEST_TABLE:
                return None, False  # a stride or an offset, which only the right value would suit
            lanes = np.arange(self.items)[None] * varies
            made_up[symbol] = max(0, low) + scramble(lanes + int(symbol[1:])) % min(_LARGEST_TABLE, high + 1)
        offset = self.number(access.offset, {**values, **made_up})
        return (None if offset is None else np.asarray(offset * access.unit)), False


def _rows(value: Any) -> int:
    return len(value) if isinstance(value, np.ndarray) and value.ndim else 1


def _repeated(value: Any, count: int) -> Any:
    return np.repeat(value, count, axis=0) if _rows(value) > 1 else value
