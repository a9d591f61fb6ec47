"""The second pass: branch and bound for the shortest order within a limit of registers."""

from collections.abc import Iterator, Sequence
from time import thread_time
from typing import NamedTuple

from aristotle.tools.amd_scheduler.bounds import heads, relaxed_length, tails
from aristotle.tools.amd_scheduler.first_pass import MOST_REMEMBERED
from aristotle.tools.amd_scheduler.graph import Graph, Order, Pressure, fits
from aristotle.tools.amd_scheduler.greedy import hastened, lean_order, load_ranks, positions

_REACHES = (1 << 30, 48, 12)


class ShortestOrder(NamedTuple):
    order: Order
    length: int
    bound: int  # no order within the limit is shorter

    @property
    def is_proved(self) -> bool:
        return self.length == self.bound


class _State(NamedTuple):
    done: int
    live: Pressure
    cycle: int  # of the next issue, at the earliest
    end: int  # a bound on the length, which is exact once all have issued
    waits: dict[int, int]  # for those that what has issued holds back beyond `cycle`, until when
    ready: list[int]


def shortest(graph: Graph, limit: Pressure, known: Sequence[Order], deadline: float) -> ShortestOrder:
    """One of the `known` orders must fit. The first of them stays on a tie. `deadline` is a `thread_time`."""
    guides = [order for order in dict.fromkeys(known) if fits(graph.peak(order), limit)]
    best = min(guides, key=graph.length)
    length, early, late = graph.length(best), heads(graph), tails(graph)
    bound = relaxed_length(zip(early, late, strict=True))
    for order in _greedy_orders(graph, limit, guides, late) if length > bound else ():
        if (cycles := graph.length(order)) < length:
            best, length = order, cycles
        if length == bound or thread_time() > deadline:
            break
    return search(graph, limit, ShortestOrder(best, length, bound), early, late, deadline)


def _greedy_orders(graph: Graph, limit: Pressure, guides: list[Order], late: list[int]) -> Iterator[Order]:
    lean = lean_order(graph, 0.01)
    guides = list(dict.fromkeys([lean, *guides] if fits(graph.peak(lean), limit) else guides))
    for reach in _REACHES:
        for guide in guides:
            for ranks in ([-tail for tail in late], load_ranks(graph, guide), positions(guide)):
                order = hastened(graph, guide, limit, ranks, reach)
                yield order
                yield hastened(graph, order, limit, [-tail for tail in late], reach)


def search(
    graph: Graph, limit: Pressure, best: ShortestOrder, early: list[int], late: list[int], deadline: float
) -> ShortestOrder:
    """Depth first, trying the best order's own choices first."""
    if best.is_proved:
        return best
    places = positions(best.order)
    history: dict[int, list[_State]] = {}
    remembered = 0
    order: list[int] = []
    root = _State(0, graph.entry, 0, 0, {}, graph.sources)
    stack = [(root, _branches(graph, limit, root, places))]
    while stack and not best.is_proved:
        if thread_time() > deadline:
            return best
        parent, left = stack[-1]
        if not left or parent.end >= best.length:
            stack.pop()
            del order[-1:]
            continue
        _, _, node, live = left.pop()
        state = _issued(graph, parent, node, live, late)
        if state.end >= best.length or any(_dominates(old, state) for old in history.get(state.done, ())):
            continue
        if not state.ready:
            best = ShortestOrder((*order, node), state.end, best.bound)
            places = positions(best.order)
            continue
        if remembered < MOST_REMEMBERED:
            history.setdefault(state.done, []).append(state)
            remembered += 1
        if _least_length(graph, state, early, late) < best.length:
            order.append(node)
            stack.append((state, _branches(graph, limit, state, places)))
    return best._replace(bound=best.length)


def _branches(graph: Graph, limit: Pressure, state: _State, places: list[int]) -> list[tuple[int, int, int, Pressure]]:
    """Last first. No order need stall while an instruction that takes no more registers could issue."""
    found, soonest_free = [], 1 << 60
    for node in state.ready:
        after, needed = graph.step(state.done, state.live, node)
        if fits(needed, limit):
            cycle = state.waits.get(node, state.cycle)
            found.append((places[node], cycle, node, after))
            if cycle < soonest_free and fits(after, state.live):
                soonest_free = cycle
    return sorted((branch for branch in found if branch[1] <= soonest_free), reverse=True)


def _issued(graph: Graph, state: _State, node: int, live: Pressure, late: list[int]) -> _State:
    cycle, done = state.waits.get(node, state.cycle), state.done | 1 << node
    waits = {other: until for other, until in state.waits.items() if until > cycle + 1}
    for later, cycles in graph.feeds[node]:
        if cycle + cycles > waits.get(later, cycle + 1):
            waits[later] = cycle + cycles
    ready = [other for other in state.ready if other != node] + graph.unlocked(done, node)
    return _State(done, live, cycle + 1, max(state.end, cycle + late[node]), waits, ready)


def _dominates(old: _State, new: _State) -> bool:
    """The same instructions have issued in both, so the same registers are live."""
    return (
        old.cycle <= new.cycle
        and old.end <= new.end
        and all(until <= new.waits.get(node, new.cycle) for node, until in old.waits.items())
    )


def _least_length(graph: Graph, state: _State, early: list[int], late: list[int]) -> int:
    starts = [max(head, state.cycle) for head in early]
    for node, until in state.waits.items():
        starts[node] = max(starts[node], until)
    left = [node for node in range(min(state.ready), len(early)) if not state.done >> node & 1]
    for node in left:
        start = starts[node]
        for later, cycles in graph.feeds[node]:
            if starts[later] < start + cycles:
                starts[later] = start + cycles
    return relaxed_length((starts[node], late[node]) for node in left)
