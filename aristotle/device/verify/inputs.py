"""Arrays that the user gives, as `.npy` files."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aristotle.device.verify.records import Bytes, record_dtype
from aristotle.errors import InputError
from aristotle.ir.trace import Region


def read_array(path: Path) -> NDArray[Any]:
    try:
        with path.open("rb") as file:
            return np.lib.format.read_array(file, allow_pickle=False)
    except (ValueError, EOFError, MemoryError) as error:
        raise InputError(str(path), f"is not a plain .npy array ({error}); write it with numpy.save") from None


def as_bytes(array: NDArray[Any], region: Region) -> Bytes:
    """In C order. Nothing is converted, since the user's own program would not convert it either."""
    dtype = record_dtype(region.element)
    kinds = {dtype[field] for field in dtype.names or ()}
    if array.dtype.names is None:
        array = array.astype(array.dtype.newbyteorder("="), copy=False)
    is_record = array.dtype.names is not None and array.dtype.itemsize == dtype.itemsize
    if not (is_record or kinds == {array.dtype} or region.element.kind == "void") or array.dtype.hasobject:
        wanted = kinds.pop().name if len(kinds) == 1 else f"records of {dtype.itemsize} bytes"
        raise InputError("--input", f"{region.name} takes {wanted}, and its file holds {array.dtype.name}; convert it")
    if not array.size or array.nbytes % dtype.itemsize:
        raise InputError("--input", f"the file for {region.name} is empty, or ends inside a {region.element.name}")
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)
