"""Lower bounds on a scheduling region's length and register pressure."""

from collections.abc import Iterable, Sequence
from heapq import heappop, heappush

import numpy as np

from aristotle.tools.amd_scheduler.graph import Graph, Pressure, highest, members

# The stronger bound on tails takes quadratic time.
_MOST_FOR_STRONG_TAILS = 250


def least_pressure(graph: Graph) -> Pressure:
    """A value is live across every instruction that must follow its writer and come before one of its readers."""
    everything = (1 << len(graph)) - 1
    spans: dict[int, Pressure] = {}
    for value in graph.values:
        after = everything if value.writer is None else graph.descendants[value.writer]
        before = everything if value.is_live_out else 0
        for reader in members(value.readers):
            before |= graph.ancestors[reader] | graph.early_clobbers & 1 << reader
        span = after & before | (0 if value.writer is None else 1 << value.writer)
        spans[span] = spans.get(span, 0) + value.weight
    needed = np.zeros(len(graph), np.int64)
    for span, weight in spans.items():
        bits = np.frombuffer(span.to_bytes(len(graph) // 8 + 1, "little"), np.uint8)
        needed += np.unpackbits(bits, count=len(graph), bitorder="little") * np.int64(weight)
    leaving = sum(value.weight for value in graph.values if value.is_live_out)
    return highest(graph.entry, leaving, *set(needed.tolist()))


def heads(graph: Graph) -> list[int]:
    """The earliest cycle at which each instruction can issue."""
    return _distances(graph.needs, graph.ancestors, graph.given, [0] * len(graph))


def tails(graph: Graph) -> list[int]:
    """The fewest cycles from each instruction's issue to the region's end."""
    return _distances(graph.feeds, graph.descendants, graph.given[::-1], graph.latencies)


def relaxed_length(jobs: Iterable[tuple[int, int]]) -> int:
    """The exact length if only heads and tails bound the order: always issue the longest tail (Jackson's rule)."""
    waiting: list[int] = []
    cycle = end = 0
    for head, tail in (*sorted(jobs), (1 << 60, 0)):
        while waiting and cycle < head:
            end = max(end, cycle - heappop(waiting))
            cycle += 1
        cycle = head
        heappush(waiting, -tail)
    return end


def _distances(
    edges: Sequence[Sequence[tuple[int, int]]], beyond: list[int], order: Sequence[int], least: Sequence[int]
) -> list[int]:
    """Longest paths, raised where all that lies beyond an instruction cannot share the issue slots of its path."""
    found = list(least)
    for node in order:
        found[node] = max([found[node], *(found[other] + cycles for other, cycles in edges[node])])
        if len(edges[node]) > 1 and len(edges) <= _MOST_FOR_STRONG_TAILS:
            apart = dict(edges[node])
            for other in sorted(members(beyond[node]), reverse=order[0] == 0):
                for further, cycles in edges[other]:
                    if apart.get(further, 0) < apart[other] + cycles:
                        apart[further] = apart[other] + cycles
            found[node] = max(found[node], relaxed_length((cycles, found[other]) for other, cycles in apart.items()))
    return found
