"""The two passes over all of a kernel's regions, within one allowance of time."""

from collections.abc import Sequence
from time import thread_time

from aristotle.tools.amd_scheduler.first_pass import leanest
from aristotle.tools.amd_scheduler.graph import Graph, Order, Pressure, counts, fits, highest, pressure
from aristotle.tools.amd_scheduler.second_pass import ShortestOrder, shortest

# Of the time that is left. The register allocator often asks for another round.
_FIRST_SHARE = 0.25
_ROUND_SHARE = 0.4


class Passes:
    """Remembers the orders that it has found, since each round under other limits can start from them."""

    def __init__(self, graphs: Sequence[Graph], seconds: float) -> None:
        self.graphs = graphs
        self.seconds_left = seconds
        self.known: list[list[Order]] = [[graph.given] for graph in graphs]
        self.solved: list[list[tuple[Pressure, ShortestOrder]]] = [[] for _ in graphs]

    def first(self, limits: Sequence[Pressure]) -> tuple[int, bool]:
        """How many of the limits every region can keep, and whether one more is proved out of reach."""
        start, met, is_proved = thread_time(), len(limits), True
        # The fullest region usually decides, and spares the others the search for more than it can do.
        peaks = [counts(graph.peak(graph.given)) for graph in self.graphs]
        end = start + self.seconds_left * _FIRST_SHARE
        for number in sorted(range(len(peaks)), key=peaks.__getitem__, reverse=True):
            found = leanest(self.graphs[number], limits[:met], (thread_time() + end) / 2, self.known[number])
            self.known[number].append(found.order)
            if found.met < met:
                met, is_proved = found.met, found.is_proved
        self.seconds_left -= thread_time() - start
        return met, is_proved

    def second(self, limit: Pressure) -> list[ShortestOrder]:
        """A region that cannot keep the limit comes as near to it as it can."""
        start, found = thread_time(), {}
        end, size_left = start + self.seconds_left * _ROUND_SHARE, sum(map(len, self.graphs))
        # The small ones first, which leave most of their time to the large.
        for number, graph in sorted(enumerate(self.graphs), key=lambda pair: len(pair[1])):
            now = thread_time()
            found[number] = self._shortest(number, limit, now + (end - now) * min(1, 2 * len(graph) / size_left))
            size_left -= len(graph)
        self.seconds_left -= thread_time() - start
        return [found[number] for number in range(len(found))]

    def _shortest(self, number: int, limit: Pressure, deadline: float) -> ShortestOrder:
        graph, known = self.graphs[number], self.known[number]
        for looser, found in self.solved[number]:
            if found.is_proved and fits(limit, looser) and fits(graph.peak(found.order), limit):
                return found
        if not any(fits(graph.peak(order), limit) for order in known):
            steps = _steps_down(min(map(graph.peak, known), key=counts), limit)
            known.append(leanest(graph, steps, (thread_time() + deadline) / 2, known).order)
            limit = highest(limit, graph.peak(known[-1]))
        found = shortest(graph, limit, known, deadline)
        known.append(found.order)
        self.solved[number].append((limit, found))
        return found


def _steps_down(start: Pressure, end: Pressure) -> list[Pressure]:
    """One register of each kind at a time."""
    pairs = list(zip(counts(start), counts(end), strict=True))
    steps = range(max(high - low for high, low in pairs) + 1)
    return [pressure(*(max(low, high - step) for high, low in pairs)) for step in steps]
