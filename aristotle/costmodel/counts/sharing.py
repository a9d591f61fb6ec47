"""The loads that an unrolled nest makes more than once, which the compiler makes once and keeps in registers."""

from functools import lru_cache
from math import prod
from typing import NamedTuple

import numpy as np

MOST_KEPT_WORDS = 235  # with more values to keep, ptxas spills
_MOST_LISTED = 2**16


class SharedLoads(NamedTuple):
    distinct_share: float = 1
    live: int = 0  # the most values that wait for another use at one time


@lru_cache(maxsize=1024)
def shared_loads(walks: tuple[tuple[int, ...], ...]) -> SharedLoads:
    """Each loop, outermost first, has the offset of each turn. ptxas takes about 20 registers more than `live`."""
    if len(walks) < 2 or not 0 < prod(map(len, walks)) <= _MOST_LISTED:
        return SharedLoads()
    offsets = np.zeros(1, dtype=np.int64)
    for walk in walks:
        offsets = (offsets[:, None] + walk).ravel()
    first, from_last = (np.unique(order, return_index=True)[1] for order in (offsets, offsets[::-1]))
    begun, ended = (np.bincount(at, minlength=len(offsets)) for at in (first, len(offsets) - 1 - from_last))
    return SharedLoads(len(first) / len(offsets), int(np.cumsum(begun - ended).max()))
