"""The loads that are left once the compiler has merged those of a work-item's outputs and unrolled iterations."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from aristotle.ir.banks import Integers
from aristotle.ir.tuning import WIDEST_BYTES

# A stride in elements, and how many steps are taken at it.
Walk = tuple[float, int]

_ROW_GAP = 4096  # bytes between addresses that are taken to be in different rows


class MergedAccesses(NamedTuple):
    """Of one run of straight code in one work-item."""

    elements: int
    requests: float
    request_bytes: float
    rows: int


@lru_cache(maxsize=4096)
def merged(offsets: tuple[int, ...], walks: tuple[Walk, ...], element_bytes: int, aligned_bytes: int) -> MergedAccesses:
    """Offset 0 is known to be a multiple of `aligned_bytes`. A request is the widest that holds no unused element."""
    addresses = _addresses(offsets, walks) * element_bytes
    requests, width = len(addresses), element_bytes
    while 2 * width <= min(aligned_bytes, WIDEST_BYTES):
        width *= 2
        blocks, each = addresses // width, width // element_bytes
        requests -= int(np.count_nonzero(blocks[each - 1 :] == blocks[: max(0, len(blocks) - each + 1)]))
    rows = 1 + int(np.count_nonzero(np.diff(addresses) >= _ROW_GAP // 16))
    return MergedAccesses(len(addresses), requests, len(addresses) * element_bytes / requests, rows)


@lru_cache(maxsize=1024)
def _addresses(offsets: tuple[int, ...], walks: tuple[Walk, ...]) -> Integers:
    """Sorted and distinct."""
    if not walks:
        return np.array(offsets, dtype=np.int64)
    stride, count = walks[-1]
    steps = np.floor(np.arange(count) * stride).astype(np.int64)
    found = np.sort((steps[:, None] + _addresses(offsets, walks[:-1])).ravel(), kind="stable")
    distinct: Integers = found[np.append(True, found[1:] != found[:-1])]
    return distinct
