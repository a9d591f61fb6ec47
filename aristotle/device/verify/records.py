"""A kernel's types as NumPy records, and seeded data for them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aristotle.frontend.source.values import scalars
from aristotle.ir.bounds import Range
from aristotle.ir.tree import Type

Bytes = NDArray[np.uint8]

# Positive and below one: safe under roots, logarithms and division, and in an update that is run many times.
FLOAT_RANGE = (0.0625, 1.0)
_PLAIN_INTEGERS = 255
_FLAGS = 4


def scalar_dtype(type_: Type) -> np.dtype[Any] | None:
    if type_.kind == "float" and type_.bytes in (2, 4, 8):
        return np.dtype(f"f{type_.bytes}")
    if type_.kind == "int" and type_.bytes in (1, 2, 4, 8):
        return np.dtype(f"{'i' if type_.is_signed else 'u'}{type_.bytes}")
    return np.dtype(bool) if type_.kind == "bool" else None


def record_dtype(type_: Type) -> np.dtype[Any]:
    """One field for each number in it. Of a union's members, the first counts."""
    fields: dict[str, tuple[np.dtype[Any], int]] = {}
    end = 0
    for offset, label, part in scalars(type_):
        if (dtype := scalar_dtype(part)) is not None and offset >= end:
            fields[label or "value"], end = (dtype, offset), offset + part.bytes
    if not fields:
        return np.dtype([("value", "u1")])
    formats, offsets = zip(*fields.values(), strict=True)
    return np.dtype({"names": list(fields), "formats": formats, "offsets": offsets, "itemsize": max(type_.bytes, end)})


def columns(data: Bytes, dtype: np.dtype[Any]) -> Iterator[tuple[str, NDArray[Any]]]:
    """A view of each field, over the whole records."""
    records = data[: len(data) - len(data) % dtype.itemsize].view(dtype)
    return ((field, records[field]) for field in dtype.names or ())


def integer_range(data: Bytes, dtype: np.dtype[Any]) -> Range:
    found = [column for _, column in columns(data, dtype) if column.dtype.kind != "f" and column.size]
    lows, highs = [int(column.min()) for column in found], [int(column.max()) for column in found]
    return min(lows, default=0), max(highs, default=0)


def random_records(dtype: np.dtype[Any], count: int, seed: tuple[int, ...], largest_index: int | None) -> Bytes:
    """Integers that feed indices are even from 0 to `largest_index`. Half of any others are tiny, to act as flags."""
    random = np.random.default_rng(seed)
    data = np.zeros(count * dtype.itemsize, np.uint8)
    for _, column in columns(data, dtype):
        if column.dtype.kind == "f":
            column[:] = random.uniform(*FLOAT_RANGE, count)
        elif column.dtype.kind == "b":
            column[:] = random.integers(0, 2, count)
        else:
            most = min(np.iinfo(column.dtype).max, _PLAIN_INTEGERS if largest_index is None else largest_index)
            column[:] = random.integers(0, most + 1, count)
            if largest_index is None:
                column[random.random(count) < 0.5] %= _FLAGS
    return data
