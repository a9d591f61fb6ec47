"""Counting over one run. A group is resident from its start up to, but not at, its end.

That matters, since clocks tick: a group that follows another within a tick has the other's end as its start.
"""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from aristotle.tools.profiling.recording import Run, Times

Levels = NDArray[np.float64]


class Timeline:
    """Arrays that are by unit have only the units that ran a group, in the order of `used`."""

    def __init__(self, run: Run, units: int) -> None:
        self.run, self.units, self.span_ns = run, units, run.span_ns
        counts = np.bincount(run.unit, minlength=units)
        self.used = np.flatnonzero(counts)
        self.groups = counts[self.used]
        starts, ends = _end_to_end(run.start_ns, run.end_ns, run)
        starts.sort()
        ends.sort()
        firsts, offsets = np.cumsum(self.groups) - self.groups, self.used * (self.span_ns + 2)
        self.first_start_ns: Times = starts[firsts] - offsets
        self.last_end_ns: Times = ends[firsts + self.groups - 1] - offsets
        self.peaks: Times = np.maximum(1, np.maximum.reduceat(_resident(starts, ends), firsts))
        starts[1:] = np.maximum(starts[1:], ends[:-1])
        self.busy_ns: Times = np.add.reduceat(ends - starts, firsts)  # with at least one group

    @cached_property
    def ends_ns(self) -> Times:
        """In order."""
        return np.sort(self.run.end_ns)

    @cached_property
    def device_peak(self) -> int:
        return max(1, int(_resident(np.sort(self.run.start_ns), self.ends_ns).max()))

    @property
    def mean_resident(self) -> float:
        """On one unit, idle ones included."""
        return float((self.run.end_ns - self.run.start_ns).sum(dtype=float)) / self.span_ns / self.units

    def levels(self, slices: int) -> Levels:
        """The mean number of resident groups, by unit (of all) and by equal slice of the time."""
        steps, parts = np.zeros((2, self.units * (slices + 1)))
        rows = self.run.unit * np.int64(slices + 1)
        for times, sign in ((self.run.start_ns, 1), (self.run.end_ns, -1)):
            position = times * (slices / self.span_ns)
            whole = position.astype(np.int64)
            position -= whole
            whole += rows
            steps += sign * np.bincount(whole, minlength=len(steps))
            parts += sign * np.bincount(whole, position, len(steps))
        shape = self.units, slices + 1
        levels: Levels = np.maximum(0, steps.reshape(shape).cumsum(axis=1) - parts.reshape(shape))
        return levels[:, :slices]


def slots(run: Run) -> Times:
    """A number for each group, so that no two of a unit with the same one overlap, and a unit has few numbers.

    Where a unit holds P groups at most, its i-th to start follows its (i - P)-th to end.
    """
    # A group that took less than a tick needs room too.
    starts, ends = _end_to_end(run.start_ns, np.maximum(run.end_ns, run.start_ns + 1), run)
    by_start, by_end = np.argsort(starts), np.argsort(ends)
    counts = np.bincount(run.unit)
    counts = counts[counts > 0]
    firsts = np.cumsum(counts) - counts
    peaks = np.repeat(np.maximum.reduceat(_resident(starts[by_start], ends[by_end]), firsts), counts)
    position = np.arange(len(starts))
    rank = position - np.repeat(firsts, counts)
    earlier, numbers = np.empty((2, len(starts)), np.int64)
    earlier[by_start] = np.where(rank < peaks, by_start, by_end[position - peaks])
    numbers[by_start] = rank
    while not np.array_equal(earliest := earlier[earlier], earlier):
        earlier = earliest
    found: Times = numbers[earlier]
    return found


def _end_to_end(start_ns: Times, end_ns: Times, run: Run) -> tuple[Times, Times]:
    """With each unit's times after those of the unit before, one sort serves all units."""
    offsets = run.unit * np.int64(run.span_ns + 2)
    return start_ns + offsets, end_ns + offsets


def _resident(starts: Times, ends: Times) -> Times:
    """Just after each start. Both are in order."""
    return np.arange(1, len(starts) + 1) - np.searchsorted(ends, starts, side="right")
