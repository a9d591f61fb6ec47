"""Interprets several groups and sizes, to cover as much of a kernel as possible when looking for hazards."""

from collections.abc import Iterator
from math import prod
from typing import NamedTuple

from aristotle.frontend.project.settings import Launch
from aristotle.frontend.source.facts import LaunchFacts, option_name, settle
from aristotle.frontend.source.interpreter import GroupExecution, interpret_group, middle
from aristotle.frontend.source.sharing import sharing_of
from aristotle.ir.trace import Barrier, MemoryAccess, Trace

_SIDES = ("extent", "total", "length")
_MOST_FLAGS = 3
_MOST_STEPS = 800  # after which a large kernel gets no further trial
_MOST_ITEMS = 1024


class HazardRun(NamedTuple):
    facts: LaunchFacts
    execution: GroupExecution
    changed: str = ""  # the sizes that differ from those assumed


def suited(trace: Trace, launch: Launch) -> HazardRun:
    """At the facts as settled, unless the group is a guess and another one suits the tiles better."""
    facts = settle(trace, launch)
    first = HazardRun(facts, interpret_group(trace, facts, middle(facts)))
    if facts.is_group_known or len(first.execution.steps) > _MOST_STEPS / 4 or _suits(trace, first.execution):
        return first
    for group in _other_groups(facts):
        other = settle(trace, launch, guessed_group=group)
        if _suits(trace, execution := interpret_group(trace, other, middle(other))):
            return HazardRun(other, execution)
    return first


def _suits(trace: Trace, execution: GroupExecution) -> bool:
    return all(sharing_of(region, execution).is_consistent for region in trace.regions if region.storage == "local")


def _other_groups(facts: LaunchFacts) -> Iterator[tuple[int, int, int]]:
    x, y, z = facts.group
    for scale in (2, 0.5, 4, 0.25):
        groups = [(int(x * scale), y, z)]
        if y > 1:
            groups += [(int(x * scale), int(y * scale), z), (x, int(y * scale), z)]
        yield from (group for group in groups[: 3 if scale in (2, 0.5) else 1] if 4 <= prod(group) <= _MOST_ITEMS)


def trials(trace: Trace, first: HazardRun, with_edges: bool) -> Iterator[HazardRun]:
    """The middle group, and then other groups and sizes while some barrier or local access has not been reached.

    `with_edges` always tries the first and the last group, also at sizes that the group does not divide.
    """
    unseen = {
        id(event)
        for event in trace.events
        if isinstance(event, Barrier) or (isinstance(event, MemoryAccess) and event.region.storage == "local")
    }
    steps = 0
    for number, (facts, changed) in enumerate(_other_sizes(trace, first.facts)):
        x, y, z = (count - 1 for count in facts.groups)
        for place in dict.fromkeys((middle(facts), (0, 0, 0), (x, y, z)) if number < 2 else ((0, 0, 0),)):
            for choice in (True, False):
                is_first = facts is first.facts and place == middle(facts) and choice
                if not (unseen or is_first or (with_edges and number < 2 and choice)):
                    break
                execution = first.execution if is_first else interpret_group(trace, facts, place, choice)
                unseen -= execution.reached
                yield HazardRun(facts, execution, changed)
                if (steps := steps + len(execution.steps)) > _MOST_STEPS:
                    return
                if not execution.has_choices:
                    break
        if not unseen and number >= with_edges:
            return


def _other_sizes(trace: Trace, facts: LaunchFacts) -> Iterator[tuple[LaunchFacts, str]]:
    def changed(values: dict[str, int]) -> tuple[LaunchFacts, str]:
        text = ", ".join(f"{option_name(trace, size)}={value}" for size, value in values.items())
        return facts._replace(values=facts.values | values), text

    yield facts, ""
    if odd := {size: facts.values[size] - 3 for size, role in facts.guessed.items() if role in _SIDES}:
        yield changed(odd)
    steering = frozenset().union(*(test.names for event in trace.events for test in event.context.guard))
    flags = [size for size, role in facts.guessed.items() if role == "offset" and size in steering]
    for size in flags[:_MOST_FLAGS]:
        yield changed({size: int(not facts.values[size])})
    # A length may be a block's side, or a count of steps that each eat into a halo.
    for value, roles in ((32, ("length", "pitch", "tile")), (2, ("length",))):
        if smaller := {size: value for size, role in facts.guessed.items() if role in roles}:
            yield changed(smaller)
