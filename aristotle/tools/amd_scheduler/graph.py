"""A scheduling region's dependence graph, and the length and register pressure of a schedule.

One instruction issues in each cycle, in order, and waits for its operands. Sets of instructions are bit masks.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

# The counts of vector, scalar and accumulation registers share one integer, so that one sum or test serves all.
Pressure = int
Order = tuple[int, ...]
_BITS = 20
VECTOR, SCALAR, ACCUMULATOR = (1 << _BITS * field for field in range(3))
GUARDS = (VECTOR + SCALAR + ACCUMULATOR) << (_BITS - 1)


def pressure(vector: int, scalar: int = 0, accumulator: int = 0) -> Pressure:
    return vector * VECTOR + scalar * SCALAR + accumulator * ACCUMULATOR


def counts(packed: Pressure) -> tuple[int, int, int]:
    return packed % SCALAR, packed // SCALAR % SCALAR, packed // ACCUMULATOR


def fits(used: Pressure, limit: Pressure) -> bool:
    return (limit + GUARDS - used) & GUARDS == GUARDS


def highest(*pressures: Pressure) -> Pressure:
    """Of each kind of register."""
    return pressure(*map(max, zip(*map(counts, pressures), strict=True)))


def members(mask: int) -> Iterator[int]:
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest


class Value(NamedTuple):
    weight: Pressure
    writer: int | None  # None if it is live on entry
    readers: int
    is_live_out: bool


@dataclass(frozen=True, eq=False)
class Graph:
    """Instructions are numbered in LLVM's order, so each comes after those that it needs."""

    needs: tuple[tuple[tuple[int, int], ...], ...]  # an earlier instruction, and the cycles (1 or more) from its issue
    latencies: tuple[int, ...]  # from an instruction's issue to the earliest end of the region
    values: tuple[Value, ...]
    early_clobbers: int = 0  # these may not put a result in an operand's register

    def __len__(self) -> int:
        return len(self.needs)

    @property
    def given(self) -> Order:
        return tuple(range(len(self)))

    @cached_property
    def feeds(self) -> list[list[tuple[int, int]]]:
        feeds: list[list[tuple[int, int]]] = [[] for _ in self.needs]
        for node, needs in enumerate(self.needs):
            for earlier, cycles in needs:
                feeds[earlier].append((node, cycles))
        return feeds

    @cached_property
    def need_masks(self) -> list[int]:
        return [sum(1 << earlier for earlier, _ in needs) for needs in self.needs]

    @cached_property
    def sources(self) -> list[int]:
        return [node for node, needs in enumerate(self.needs) if not needs]

    @cached_property
    def ancestors(self) -> list[int]:
        return _closure(self.needs, self.given)

    @cached_property
    def descendants(self) -> list[int]:
        return _closure(self.feeds, self.given[::-1])

    @property
    def has_choice(self) -> bool:
        return any(not self.need_masks[node] >> (node - 1) & 1 for node in range(1, len(self)))

    @cached_property
    def entry(self) -> Pressure:
        return sum(value.weight for value in self.values if value.writer is None and _is_used(value))

    @cached_property
    def born(self) -> list[Pressure]:
        return self._written(is_used=True)

    @cached_property
    def wasted(self) -> list[Pressure]:
        """Results that nothing reads still need a register for a moment."""
        return self._written(is_used=False)

    @cached_property
    def last_reads(self) -> list[list[tuple[int, Pressure]]]:
        """For each instruction, what it frees once all of some other readers have issued."""
        freed: list[dict[int, Pressure]] = [{} for _ in self.needs]
        for value in self.values:
            for reader in members(0 if value.is_live_out else value.readers):
                if not value.readers & self.descendants[reader]:
                    others = value.readers & ~(1 << reader | self.ancestors[reader])
                    freed[reader][others] = freed[reader].get(others, 0) + value.weight
        return [list(by_readers.items()) for by_readers in freed]

    def step(self, done: int, live: Pressure, node: int) -> tuple[Pressure, Pressure]:
        """What is live after this instruction, and what it needs while it runs."""
        after = whole = live + self.born[node]
        for others, weight in self.last_reads[node]:
            if others & done == others:
                after -= weight
        return after, (whole if self.early_clobbers >> node & 1 else after) + self.wasted[node]

    def unlocked(self, done: int, node: int) -> list[int]:
        """Those that became ready when `node` joined `done`."""
        masks = self.need_masks
        return [later for later, _ in self.feeds[node] if masks[later] & done == masks[later]]

    def profile(self, order: Sequence[int]) -> list[Pressure]:
        done, live, needed = 0, self.entry, []
        for node in order:
            live, now = self.step(done, live, node)
            done |= 1 << node
            needed.append(now)
        return needed

    def peak(self, order: Sequence[int]) -> Pressure:
        return highest(self.entry, *set(self.profile(order)))

    def length(self, order: Sequence[int]) -> int:
        earliest, cycle, end = [0] * len(self), 0, 0
        for node in order:
            cycle = max(cycle, earliest[node])
            end = max(end, cycle + self.latencies[node])
            for later, cycles in self.feeds[node]:
                earliest[later] = max(earliest[later], cycle + cycles)
            cycle += 1
        return end

    def _written(self, is_used: bool) -> list[Pressure]:
        weights = [0] * len(self)
        for value in self.values:
            if value.writer is not None and _is_used(value) == is_used:
                weights[value.writer] += value.weight
        return weights


def _is_used(value: Value) -> bool:
    return value.is_live_out or value.readers != 0


def _closure(edges: Sequence[Sequence[tuple[int, int]]], order: Order) -> list[int]:
    reached = [0] * len(edges)
    for node in order:
        for other, _ in edges[node]:
            reached[node] |= reached[other] | 1 << other
    return reached
