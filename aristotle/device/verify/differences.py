"""Where, and by how much, two versions of an array differ."""

from math import isfinite
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from aristotle.device.verify.job import BufferArgument
from aristotle.device.verify.records import Bytes, columns


class Difference(NamedTuple):
    array: str
    element: int  # the first that differs; it can lie outside the array
    field: str  # of a record or a vector
    expected: float
    found: float
    values: int  # how many differ
    error: float | None  # the largest relative one; None unless all that differ are finite floats
    is_outside: bool  # some lie in a guard zone

    def __str__(self) -> str:
        element = f"{self.array}[{self.element}]" + ("." if self.field[:1] not in "[" else "") + self.field
        error = "" if self.error is None else f", with a relative error of up to {self.error:.2g}"
        counted = "1 value differs" if self.values == 1 else f"{self.values:,} values differ"
        outside = "; some are stores outside the array" if self.is_outside else ""
        return f"{element} is {self.found:.9g} and should be {self.expected:.9g} ({counted}{error}{outside})"


def difference(
    buffer: BufferArgument, start: int, expected: Bytes, found: Bytes, tolerance: float = 0
) -> Difference | None:
    """Both hold the whole allocation, with the array at `start`.

    Padding and a NaN's payload do not count, nor do floats inside the array that are within a given tolerance.
    """
    size = buffer.dtype.itemsize
    before, cut = divmod(start, size)
    pairs = zip(columns(expected[cut:], buffer.dtype), columns(found[cut:], buffer.dtype), strict=True)
    first, values, errors, is_outside = None, 0, [], False
    for (field, ours), (_, theirs) in pairs:
        bits = f"u{ours.itemsize}"
        at = np.flatnonzero(ours.view(bits) != theirs.view(bits))
        if ours.dtype.kind == "f":
            at = at[~(np.isnan(ours[at]) & np.isnan(theirs[at]))]
        relative = _errors(ours[at], theirs[at]) if ours.dtype.kind == "f" and at.size else np.full(at.size, np.inf)
        outside = ((at - before) * size < -buffer.bytes_before) | ((at - before) * size >= buffer.bytes)
        if tolerance:
            counts = outside | ~(relative <= tolerance)
            at, relative = at[counts], relative[counts]
        if not at.size:
            continue
        is_outside |= bool(outside.any())
        values += at.size
        errors.append(float(relative.max()))
        if first is None or at[0] - before < first[0]:
            first = int(at[0]) - before, "" if field == "value" else field, ours[at[0]].item(), theirs[at[0]].item()
    if first is None:
        return None
    error = max(errors) if all(map(isfinite, errors)) and not is_outside else None
    return Difference(buffer.name, *first, values, error, is_outside)


def _errors(expected: NDArray[Any], found: NDArray[Any]) -> NDArray[np.float64]:
    """A sum that cancels to almost nothing is held against the median size of the values that differ."""
    with np.errstate(all="ignore"):
        sizes = np.abs(expected, dtype=np.float64)
        gaps = np.abs(np.subtract(found, expected, dtype=np.float64))
        return np.where(gaps == 0, 0, gaps / np.maximum(sizes, np.median(sizes)))
