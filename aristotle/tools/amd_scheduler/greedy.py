"""Greedy list schedules, which seed the searches."""

from collections.abc import Sequence

import numpy as np

from aristotle.tools.amd_scheduler.graph import GUARDS, Graph, Order, Pressure, counts, fits, members

_MOST_REFUSALS = 3  # of instructions that need more registers, before a cycle goes to one that needs none
_MOST_CANDIDATES = 64


def lean_order(graph: Graph, scalar_share: float) -> Order:
    """From the end backwards, always the instruction that adds least to what is live, and of those the newest."""
    costs = [
        vector + accumulator + scalar * scalar_share
        for vector, scalar, accumulator in (counts(value.weight) for value in graph.values)
    ]
    growth = [0.0] * len(graph)
    reads: list[list[int]] = [[] for _ in graph.needs]
    for number, value in enumerate(graph.values):
        if value.writer is not None and (value.readers or value.is_live_out):
            growth[value.writer] -= costs[number]
        for reader in members(0 if value.is_live_out else value.readers):
            growth[reader] += costs[number]
            reads[reader].append(number)
    waiting = [len(feeds) for feeds in graph.feeds]
    ready = [node for node in graph.given if not waiting[node]]
    order, live = [], set()
    while ready:
        node = min(ready[: -_MOST_CANDIDATES - 1 : -1], key=growth.__getitem__)
        ready.remove(node)
        order.append(node)
        for number in reads[node]:
            if number not in live:
                live.add(number)
                for reader in members(graph.values[number].readers):
                    growth[reader] -= costs[number]
        for earlier, _ in sorted(graph.needs[node]):
            waiting[earlier] -= 1
            if not waiting[earlier]:
                ready.append(earlier)
    return tuple(reversed(order))


def hastened(graph: Graph, guide: Order, limit: Pressure, ranks: Sequence[float], reach: int) -> Order:
    """List scheduling that cannot run out of registers, given a `guide` that does not.

    An instruction jumps the guide's queue only if all that it passes still fit, and if it needs more registers, by
    at most `reach` places. Low ranks go first.
    """
    places = positions(guide)
    room = limit + GUARDS - np.array(graph.profile(guide), np.int64)
    is_left = np.ones(len(graph), bool)
    earliest, ready, order = [0] * len(graph), list(graph.sources), []
    done, cycle, front, live = 0, 0, 0, graph.entry
    while ready:
        ready.sort(key=lambda node: (earliest[node] if earliest[node] > cycle else cycle, ranks[node]))
        refusals = 0
        for node in (*ready[:_MOST_CANDIDATES], guide[front]):
            after, needed = graph.step(done, live, node)
            if (place := places[node]) == front:
                break
            grows = not fits(after, live)
            if not fits(needed, limit) or (grows and (refusals >= _MOST_REFUSALS or place - front > reach)):
                continue
            passed = room[front:place] - graph.born[node]
            for others, weight in graph.last_reads[node]:
                frees = (places[other] + (graph.early_clobbers >> other & 1) for other in members(others & ~done))
                passed[max(frees, default=front) - front :] += weight
            if not grows or (passed[is_left[front:place]] & GUARDS == GUARDS).all():
                room[front:place] = passed
                break
            refusals += 1
        ready.remove(node)
        order.append(node)
        done, live, cycle = done | 1 << node, after, max(cycle, earliest[node])
        for later, cycles in graph.feeds[node]:
            earliest[later] = max(earliest[later], cycle + cycles)
        ready += graph.unlocked(done, node)
        cycle += 1
        is_left[place] = False
        while front < len(graph) and not is_left[front]:
            front += 1
    return tuple(order)


def load_ranks(graph: Graph, guide: Order) -> list[float]:
    """The slowest instructions go first, in the guide's order, each with all that it needs."""
    places, slowest = positions(guide), max(graph.latencies)
    first = [places[node] if graph.latencies[node] == slowest else len(graph) for node in graph.given]
    for node in reversed(graph.given):
        first[node] = min([first[node], *(first[later] for later, _ in graph.feeds[node])])
    return [first[node] + places[node] / len(graph) for node in graph.given]


def positions(order: Order) -> list[int]:
    return sorted(range(len(order)), key=order.__getitem__)
