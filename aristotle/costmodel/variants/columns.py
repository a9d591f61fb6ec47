"""Many tunings of one kernel, as arrays with a place for each. The first place is the kernel as given."""

from collections.abc import Sequence
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from aristotle.costmodel.counts.widths import NVIDIA_WIDTHS, Widths
from aristotle.ir.banks import Integers
from aristotle.ir.kernel import Kernel
from aristotle.ir.tuning import Tuning


class TuningColumns(NamedTuple):
    """Shapes are by axis and then by variant."""

    group: Integers
    outputs: Integers
    runs: Integers
    is_swapped: Any
    is_wide: Any
    is_free: Any
    is_tuned: Any
    is_held: Any
    jams_edges: Any
    is_shifted: Any  # by axis
    chunk: Integers
    unrolled: Integers
    is_staged: dict[str, Any]  # for each array
    widths: Widths

    @property
    def count(self) -> Any:
        return self.outputs.prod(axis=0)

    @property
    def items(self) -> Any:
        return self.group.prod(axis=0)

    @property
    def covered(self) -> Integers:
        return self.group * self.outputs

    @property
    def warp(self) -> Integers:
        """The lanes of a warp along each id."""
        lanes = self.widths.lanes
        first = np.minimum(np.where(self.is_swapped, self.group[1], self.group[0]), lanes)
        second = np.minimum(np.where(self.is_swapped, self.group[0], self.group[1]), -(-lanes // first))
        third = np.minimum(self.group[2], -(-lanes // (first * second)))
        return np.array([np.where(self.is_swapped, second, first), np.where(self.is_swapped, first, second), third])


def columns_of(kernel: Kernel, tunings: Sequence[Tuning], widths: Widths = NVIDIA_WIDTHS) -> TuningColumns:
    every = [Tuning(kernel.group), *tunings]
    flagged = attrgetter("is_swapped", "is_wide", "is_free", "is_held", "jams_edges", "chunk", "unrolled")
    rows = [(*tuning.group, *tuning.outputs, *tuning.runs, *flagged(tuning)) for tuning in every]
    table = np.array(rows, dtype=np.int64).T
    is_swapped, is_wide, is_free, is_held, jams_edges = table[9:14] > 0
    is_shifted = np.array([[axis in tuning.shifted for tuning in every] for axis in range(3)])
    staged = {array.name: np.array([array.name in tuning.stage for tuning in every]) for array in kernel.arrays}
    is_tuned = np.arange(len(every)) > 0
    flags = is_swapped, is_wide, is_free, is_tuned, is_held, jams_edges, is_shifted
    return TuningColumns(table[:3], table[3:6], table[6:9], *flags, table[14], table[15], staged, widths)


def distinct_columns(*keys: Any) -> tuple[Integers, Integers]:
    """The distinct combinations of the keys, as rows, and each variant's row. Work is done once for each."""
    table = np.array(np.broadcast_arrays(*keys), dtype=np.int64)
    order = np.lexsort(table)
    is_new = np.append(True, (np.diff(table[:, order], axis=1) != 0).any(axis=0))
    places = np.empty(len(order), dtype=np.int64)
    places[order] = np.cumsum(is_new) - 1
    return table[:, order[is_new]].T, places
