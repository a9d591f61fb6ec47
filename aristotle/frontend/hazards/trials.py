"""Which groups to interpret, and at which sizes, so that every way through a kernel is seen."""

from collections.abc import Iterator
from contextlib import suppress
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from aristotle.frontend.source.facts import LaunchFacts
from aristotle.frontend.source.interpreter import interpret_group, is_interpreted, middle
from aristotle.frontend.source.suiting import GroupRun
from aristotle.frontend.source.timeline import GroupExecution
from aristotle.ir.evaluate import EVALUATION_FAULTS, evaluate
from aristotle.ir.expr import GLOBAL_IDS, GROUP_IDS, LOCAL_IDS, Expr, apply, substitute
from aristotle.ir.kernel import Shape
from aristotle.ir.trace import ControlContext, Event, LoopExit, Trace
from aristotle.ir.unknowns import has_unknown

PLACING = frozenset((*GLOBAL_IDS, *GROUP_IDS))  # the names that differ between groups
_SIDES = ("extent", "total", "length")
_MOST_FLAGS = 3
_MOST_STEPS = 1200  # after which a large kernel gets no further trial
_MOST_KINDS = 4  # of groups along one axis
_SCANNED_END = 2**14  # groups at each end of an axis; the solver looks among the others


class Trial(NamedTuple):
    facts: LaunchFacts
    execution: GroupExecution
    place: Shape
    is_first: bool = False  # the middle group, at the facts as they were settled


def conditions(context: ControlContext) -> tuple[Expr, ...]:
    return (*context.guard, *(part for loop in context.loops for part in (loop.start, loop.step, loop.test)))


def watched(trace: Trace) -> list[Event]:
    return [event for event in trace.events if is_interpreted(event) and not isinstance(event, LoopExit)]


def sampled(trace: Trace, first: GroupRun) -> Iterator[Trial]:
    """One group of each kind, also at sizes that the group does not divide. Then other sizes, while code is unseen."""
    unseen, steps = set(map(id, watched(trace))), 0
    tests = _placed_tests(trace)
    for facts, is_needed in _other_sizes(trace, first.facts, tests):
        if not (unseen or is_needed):
            return
        for place in _places(tests, facts) if is_needed else ((0, 0, 0),):
            for choice in (True, False):
                is_first = facts is first.facts and place == middle(facts) and choice
                execution = first.execution if is_first else interpret_group(trace, facts, place, choice)
                unseen -= execution.reached
                yield Trial(facts, execution, place, is_first)
                if (steps := steps + len(execution.steps)) > _MOST_STEPS:
                    return
                if not (execution.has_choices and (unseen or is_first)):
                    break


def _placed_tests(trace: Trace) -> set[Expr]:
    """What can make one group differ from another: conditions and counts of iterations, in each loop's first."""
    found = set()
    for context in {event.context[:2] for event in trace.events if is_interpreted(event)}:
        loops, guard = context
        counts = (apply("/", loop.stop - loop.start + loop.step - 1, loop.step) for loop in loops if loop.stop)
        for test in (*guard, *counts):
            if not has_unknown(test):
                found.add(reduce(lambda expr, loop: substitute(expr, {loop.name: loop.start}), loops[::-1], test))
    return {test for test in found if test.names & PLACING and not has_unknown(test)}


def _places(tests: set[Expr], facts: LaunchFacts) -> list[Shape]:
    centre = middle(facts)
    kinds = [_kinds_along(axis, tests, facts) for axis in range(3)]
    places = [[at if axis == moved else centre[axis] for axis in range(3)] for moved in range(3) for at in kinds[moved]]
    places += ([pick(own, default=at) for own, at in zip(kinds, centre, strict=True)] for pick in (min, max))
    return list(dict.fromkeys((centre, *((x, y, z) for x, y, z in places))))


@np.errstate(all="ignore")
def _kinds_along(axis: int, tests: set[Expr], facts: LaunchFacts) -> list[int]:
    """Groups whose first and last work-items fare otherwise than the middle group's. Split ones come first."""
    tests = {test for test in tests if test.names & {GLOBAL_IDS[axis], GROUP_IDS[axis]}}
    if not tests:
        return []
    count, centre = facts.groups[axis], middle(facts)
    ends = np.arange(min(count, _SCANNED_END)), np.arange(max(_SCANNED_END, count - _SCANNED_END), count)
    groups = np.concatenate([[centre[axis]], *ends])
    values: dict[str, Any] = dict(facts.sizes)
    for each, side in enumerate(facts.group):
        local, group = np.array([[0], [side - 1]]), groups if each == axis else centre[each]
        values |= {LOCAL_IDS[each]: local, GROUP_IDS[each]: group, GLOBAL_IDS[each]: group * side + local}
    marks, splits = np.zeros(len(groups), dtype=np.int64), np.zeros(len(groups), dtype=bool)
    for test in sorted(tests, key=str):
        with suppress(*EVALUATION_FAULTS):
            first, last = np.broadcast_to(evaluate(test, values), (2, len(groups)))
            marks, splits = (marks * 31 + first) * 31 + last, splits | (first != last)
    changes = np.flatnonzero(np.diff(marks, prepend=marks[0]))
    firsts = changes[np.unique(marks[changes], return_index=True)[1]]
    chosen = sorted((at for at in firsts.tolist() if marks[at] != marks[0]), key=lambda at: not splits[at])
    return [int(groups[at]) for at in chosen[:_MOST_KINDS]]


def _other_sizes(trace: Trace, facts: LaunchFacts, tests: set[Expr]) -> Iterator[tuple[LaunchFacts, bool]]:
    """Each with whether it is tried even once all code was seen."""

    def changed(values: dict[str, int]) -> LaunchFacts:
        return facts._replace(values=facts.values | values)

    yield facts, True
    checked = frozenset().union(*(test.names for test in tests))
    if odd := {size: facts.values[size] - 3 for size, role in facts.guessed.items() if role in _SIDES}:
        yield changed(odd), not checked.isdisjoint(odd)
    steering = frozenset().union(*(test.names for event in trace.events for test in event.context.guard))
    flags = [size for size, role in facts.guessed.items() if role == "offset" and size in steering]
    for size in flags[:_MOST_FLAGS]:
        yield changed({size: int(not facts.values[size])}), False
    # A length may be a block's side, or a count of steps that each eat into a halo.
    for value, roles in ((32, ("length", "pitch", "tile")), (2, ("length",))):
        if smaller := {size: value for size, role in facts.guessed.items() if role in roles}:
            yield changed(smaller), False
