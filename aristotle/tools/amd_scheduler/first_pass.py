"""The first pass: branch and bound for the order that allows most waves, whatever its length."""

from collections.abc import Sequence
from time import thread_time
from typing import NamedTuple

from aristotle.tools.amd_scheduler.bounds import least_pressure
from aristotle.tools.amd_scheduler.graph import Graph, Order, Pressure, counts, fits
from aristotle.tools.amd_scheduler.greedy import lean_order, positions

MOST_REMEMBERED = 500_000  # states, so that a long time limit does not fill the memory


class LowestPressureOrder(NamedTuple):
    order: Order
    met: int  # how many of the limits it keeps
    is_proved: bool  # no order keeps one more


def leanest(
    graph: Graph, limits: Sequence[Pressure], deadline: float, known: Sequence[Order] = ()
) -> LowestPressureOrder:
    """`limits` go from loose to tight, and `deadline` is a `thread_time`. On a tie the given order stays."""

    def met(order: Order) -> int:
        peak = graph.peak(order)
        return sum(fits(peak, limit) for limit in limits)

    best = max((graph.given, *known), key=met)
    if met(best) == len(limits):
        return LowestPressureOrder(best, len(limits), True)
    least = least_pressure(graph)
    greedy = [lean_order(graph, scalar_share) for scalar_share in (0.01, 1)]
    best = max((best, *greedy), key=met)
    guide = min((best, *greedy), key=lambda order: (-met(order), counts(graph.peak(order))))
    # What is a dead end under one limit is one under all that are tighter.
    dead_ends: set[int] = set()
    while (reached := met(best)) < len(limits) and fits(least, limits[reached]):
        try:
            found = fitting_order(graph, limits[reached], guide, dead_ends, deadline)
        except TimeoutError:
            return LowestPressureOrder(best, reached, False)
        if found is None:
            break
        best = guide = found
    return LowestPressureOrder(best, reached, True)


def fitting_order(graph: Graph, limit: Pressure, guide: Order, dead_ends: set[int], deadline: float) -> Order | None:
    """None if there is none. What is live depends only on the set that has issued, so each set is tried once."""
    places = positions(guide)

    def branches(done: int, live: Pressure, ready: list[int]) -> list[tuple[int, Pressure]]:
        found = []
        for node in ready:
            after, needed = graph.step(done, live, node)
            if fits(needed, limit):
                if fits(after, live):
                    # It frees at least as much if it comes later, so any order that fits still does with it first.
                    return [(node, after)]
                found.append((node, after))
        return sorted(found, key=lambda branch: -places[branch[0]])

    order: list[int] = []
    stack = [(0, graph.sources, branches(0, graph.entry, graph.sources))]
    while stack:
        done, ready, left = stack[-1]
        if not ready:
            return tuple(order)
        if not left:
            if thread_time() > deadline:
                raise TimeoutError
            if len(dead_ends) < MOST_REMEMBERED:
                dead_ends.add(done)
            stack.pop()
            del order[-1:]
            continue
        node, live = left.pop()
        if (done := done | 1 << node) not in dead_ends:
            ready = [other for other in ready if other != node] + graph.unlocked(done, node)
            order.append(node)
            stack.append((done, ready, branches(done, live, ready)))
    return None
