"""Bank conflicts, counted from addresses. NVIDIA and AMD both serve 32 lanes from 32 banks of 4 bytes."""

import numpy as np
from numpy.typing import NDArray

WARP = 32
WAVE = 64  # on AMD's gfx9; RDNA's is as wide as a warp
LINE_BYTES = 128  # of a GPU's caches
BANK_BYTES = 4
ROW_BYTES = WARP * BANK_BYTES

Integers = NDArray[np.int64]


def wavefronts(indices: Integers, element_bytes: int, is_local: bool = True, banks: int = WARP) -> Integers:
    """The passes that each request needs. A row of `indices` is the elements that one warp asks for.

    Lanes beyond the number of banks take further passes, and are left out: a probed rate of loads allows for them.

    One pass serves one word from each bank. Wide elements go by half or quarter warps, and in local
    memory two such parts go together when neighbouring lanes ask for the same element.
    """
    indices = indices[:, :banks]
    requests, lanes = indices.shape
    if element_bytes <= BANK_BYTES:
        return _most_in_one_bank(indices if element_bytes == BANK_BYTES else indices * element_bytes >> 2, banks)
    if lanes < banks:
        indices = indices[:, np.minimum(np.arange(banks), lanes - 1)]
    per_pass = max(1, banks * BANK_BYTES // element_bytes)

    def in_parts(part_lanes: int) -> Integers:
        parts = _most_in_one_bank(indices.reshape(-1, part_lanes), per_pass).reshape(requests, -1)
        passes: Integers = parts[:, : -(-lanes // part_lanes)].sum(axis=1)
        return passes

    if not is_local:
        return in_parts(per_pass)
    quads = indices.reshape(requests, -1, 2, 2)
    paired = (quads[..., 0] == quads[..., 1]).all(axis=(1, 2)) | (quads[:, :, 0] == quads[:, :, 1]).all(axis=(1, 2))
    if not paired.any():
        return in_parts(per_pass)
    return np.where(paired, in_parts(2 * per_pass), in_parts(per_pass))


def conflict_degrees(addresses: Integers, element_bytes: int) -> Integers:
    """For each row of a warp's addresses, the most words that one bank serves in a pass. Idle lanes hold -1."""
    size = max(element_bytes, BANK_BYTES)
    parts = (addresses // size).reshape(-1, ROW_BYTES // size)
    busy = np.where(parts < 0, parts.max(axis=1, keepdims=True), parts)
    degrees: Integers = _most_in_one_bank(busy, ROW_BYTES // size).reshape(len(addresses), -1).max(axis=1)
    return degrees


def _most_in_one_bank(words: Integers, banks: int) -> Integers:
    """`banks` is a power of two."""
    words = np.sort(words, axis=1)
    slots = (words & banks - 1) + np.arange(0, len(words) * banks, banks)[:, None]
    # Lanes that repeat a word go to a spare slot past the end.
    slots[:, 1:][words[:, 1:] == words[:, :-1]] = spare = len(words) * banks
    most: Integers = np.bincount(slots.ravel(), minlength=spare)[:spare].reshape(-1, banks).max(axis=1)
    return most
