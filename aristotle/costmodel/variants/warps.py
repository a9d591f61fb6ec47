"""What one request costs a warp, for many shapes of warp at once."""

from typing import Any, NamedTuple

import numpy as np

from aristotle.costmodel.variants.columns import TuningColumns, distinct_columns
from aristotle.ir.banks import wavefronts

_SHIFTS = np.array([0, 1, 5])[:, None]  # in requests; windows and loops meet every alignment
_FINE = 12  # strides are keys in twelfths of an element


class WarpRequests(NamedTuple):
    addresses: Any
    sectors: Any
    lines: Any
    wavefronts: Any  # if lanes that ask for the same wide element share a pass
    unshared_wavefronts: Any


def warp_requests(columns: TuningColumns, strides: Any, element_bytes: int, width: Any, shifts: bool) -> WarpRequests:
    """`strides` are in elements between the original's work-items, by axis. `width` is a power of two, in bytes."""
    warp, lanes, (_, *units, banks) = columns.warp, np.arange(columns.widths.lanes), columns.widths
    apart = np.round(np.reshape(strides, (3, -1)) * columns.runs * _FINE) * (warp > 1)
    first, second = (np.where(columns.is_swapped, pair[::-1], pair) for pair in (warp[:2], apart[:2]))
    keys, places = distinct_columns(*first, *second, apart[2], width)
    side, depth, along, across, up, widths = keys.T[:, :, None, None]
    elements = (lanes % side * along + lanes // side % depth * across + lanes // (side * depth) * up) // _FINE
    addresses = elements * element_bytes + _SHIFTS[: 3 if shifts else 1] * widths
    ordered = np.sort(addresses, axis=-1)
    found = np.empty((5, len(keys)))
    for row, unit in enumerate((1, *units)):
        found[row] = 1 + np.count_nonzero(np.diff(ordered // unit, axis=-1), axis=-1).mean(axis=-1)
    for size in set(keys[:, -1].tolist()):
        chosen = keys[:, -1] == size
        indices = (addresses[chosen] // size).reshape(-1, min(len(lanes), banks))
        for row, is_local in ((3, True), (4, False)):
            found[row, chosen] = wavefronts(indices, size, is_local, banks).reshape(chosen.sum(), -1).mean(axis=1)
    return WarpRequests(*found[:, places])
