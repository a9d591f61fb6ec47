"""Contention counts for one array's atomics, both direct and gathered in local memory."""

from math import sqrt
from typing import NamedTuple

import numpy as np

from aristotle.costmodel.counts.widths import Widths
from aristotle.frontend.source.binding import Binding
from aristotle.ir.banks import BANK_BYTES, LINE_BYTES, Integers
from aristotle.ir.expr import ONE
from aristotle.transform.gathering.sampling import DataAssumption, Flags, Sample, value_of
from aristotle.transform.gathering.targets import is_retried
from aristotle.transform.gathering.windows import Window, sharing

_WORD_BYTES = 4


class Global(NamedTuple):
    """One group's global atomics. A packet is what a warp sends to one sector, each address at most once."""

    updates: float = 0
    packets: float = 0  # with the updates of a uniform address joined, as compilers for GPUs do
    address_packets: float = 0  # of those, on the address that gets the most
    line_packets: float = 0  # and on the cache line that gets the most
    address_updates: float = 0
    line_updates: float = 0


class Local(NamedTuple):
    """One group's work in local memory. Passes and repeats are by warps."""

    cells: float = 0
    updates: float = 0
    passes: float = 0  # that different addresses in one bank force
    counting_repeats: float = 0  # further passes for lanes that add 1 to one address, which some devices join
    adding_repeats: float = 0  # that add other amounts
    wide_repeats: float = 0  # in 64 bits, where a device may retry until each lane has had its turn
    wide_sums: float = 0  # the warps that bring 64-bit sums to one address


class Contention(NamedTuple):
    direct: Global
    flush: Global
    local: Local
    windows: float  # in the launch
    run: float  # the groups in a row that have one window
    is_wide: float  # of 64 bits, or floats, which count as those
    spacing: float = 0  # from one window to the next, in cells; 0 if that is not known


def contention(window: Window, bind: Binding, data: DataAssumption, widths: Widths) -> Contention:
    size = window.target.type.bytes
    direct, local = np.zeros(2), np.zeros(len(Local._fields))
    cells, weights, reached = [], [], []
    for sample in window.samples:
        addresses, is_made = sample.addresses(data, bind), sample.passing(data.passing_share)
        each = sample.weight / len(addresses)
        warps = _Warps(addresses, is_made, widths)
        sent = warps.requests if sample.site.is_joined else warps.packets(widths.sector_bytes // size)
        direct += each * np.array([is_made.sum(), sent])
        local += _summed(sample, data, widths) if window.is_sum(sample.site) else each * _binned(sample, warps, size)
        bins = np.clip(addresses - value_of(window.start, sample.values), 0, window.cells - 1)
        cells.append(bins[sample.is_made])
        weights.append(np.full(len(cells[-1]), sample.weight * (data.passing_share**sample.site.is_conditional)))
        # The iterations that were left out reach bins too.
        is_reached = sample.passing(data.passing_share * sample.weight)
        reached.append((bins + np.arange(len(bins))[:, None, None] * _padded(window.cells))[is_reached])
    updates, packets = direct.tolist()
    hits = np.concatenate(cells), np.concatenate(weights)
    on_address, on_line = (_busiest_share(hits[0] // span, hits[1]) for span in (1, widths.line_bytes // size))
    address_packets = min(updates * on_address, packets)
    windows, run, spacing = sharing(window, bind)
    return Contention(
        Global(updates, packets, address_packets, packets * on_line, updates * on_address, updates * on_line),
        _flush(np.unique(np.concatenate(reached)), window, size, widths),
        Local._make(local.tolist())._replace(cells=window.cells),
        windows,
        run,
        float(is_retried(window.target.type)),
        spacing,
    )


def _padded(cells: int) -> int:
    return -(-cells // LINE_BYTES) * LINE_BYTES


def _busiest_share(places: Integers, weights: np.ndarray) -> float:
    """Less what chance adds to the greatest of many counts."""
    _, numbers, counts = np.unique(places, return_inverse=True, return_counts=True)
    shares = np.bincount(numbers, weights) / weights.sum()
    chance = sqrt(2 * np.log(len(counts)) * counts.mean()) / len(places)
    return max(float(shares.max()) - chance, float(shares @ shares) - 1 / len(places), 1 / len(places))


def _flush(reached: Integers, window: Window, size: int, widths: Widths) -> Global:
    """`reached` has each group's cells, one padded window after another."""
    groups, cells = len(window.samples[0].steady), reached % _padded(window.cells)
    if not len(reached):
        return Global()
    sectors = np.unique(reached // (widths.sector_bytes // size))
    lines = sectors * widths.sector_bytes % (_padded(window.cells) * size) // widths.line_bytes
    on_address, on_line, line_updates = (
        int(np.unique(places, return_counts=True)[1].max()) / groups
        for places in (cells, lines, cells * size // widths.line_bytes)
    )
    return Global(len(reached) / groups, len(sectors) / groups, on_address, on_line, on_address, line_updates)


def _summed(sample: Sample, data: DataAssumption, widths: Widths) -> np.ndarray:
    """Each work-item brings its sum to local memory once, unless that is zero."""
    has_sum, groups = np.asarray(sample.passing(data.passing_share * sample.weight).any(axis=1)), len(sample.steady)
    warps = int(_by_wave(has_sum, widths, False).any(axis=1).sum()) / groups
    return np.array(
        Local(0, int(has_sum.sum()) / groups, warps, wide_sums=warps * is_retried(sample.site.source_access.type))
    )


def _binned(sample: Sample, warps: "_Warps", size: int) -> np.ndarray:
    updates, is_wide = int(warps.is_made.sum()), is_retried(sample.site.source_access.type)
    if sample.site.is_joined:
        return np.array(Local(0, updates, warps.requests, wide_sums=warps.requests * is_wide))
    passes, turns = warps.passes(size)
    kind = "wide" if is_wide else "counting" if sample.site.source_access.value == ONE else "adding"
    return np.array(Local(0, updates, passes)._replace(**{f"{kind}_repeats": turns - passes * (not is_wide)}))


def _by_wave(items: np.ndarray, widths: Widths, idle: int) -> np.ndarray:
    """The last axis is a group's work-items."""
    padding = [(0, 0)] * (items.ndim - 1) + [(0, -items.shape[-1] % widths.lanes)]
    return np.pad(items, padding, constant_values=idle).reshape(-1, widths.lanes)


class _Warps:
    """The distinct addresses of each request that a warp makes, and how many of its lanes have each."""

    def __init__(self, addresses: Integers, is_made: Flags, widths: Widths) -> None:
        unused = np.iinfo(np.int64).max
        lanes = np.sort(_by_wave(np.where(is_made, addresses, unused), widths, unused))
        self.is_made, self._rows, self._banks = is_made, len(lanes), widths.banks
        firsts = np.flatnonzero(np.c_[np.ones(self._rows, bool), lanes[:, 1:] != lanes[:, :-1]])
        is_used = lanes.flat[firsts] != unused
        self._addresses, self._row = lanes.flat[firsts][is_used], firsts[is_used] // widths.lanes
        self._lanes = np.diff(firsts, append=lanes.size)[is_used]
        self.requests = int(np.count_nonzero(lanes[:, 0] != unused))

    def packets(self, sector_cells: int) -> int:
        if not self.requests:
            return 0
        is_new = (np.diff(self._addresses // sector_cells) != 0) | (np.diff(self._row) != 0)
        return int(np.maximum.reduceat(self._lanes, np.flatnonzero(np.r_[True, is_new])).sum())

    def passes(self, cell_bytes: int) -> tuple[float, float]:
        """If the lanes of one address go together, and if they take turns."""
        banks = self._banks * BANK_BYTES // cell_bytes
        places = self._row * banks + self._addresses % banks
        together, in_turn = (
            float(np.bincount(places, lanes, self._rows * banks).reshape(-1, banks).max(axis=1).sum())
            for lanes in (None, self._lanes)
        )
        return together, in_turn
