"""Element types of 1 to 16 bytes."""

from typing import NamedTuple

_SCALARS = {
    "char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4",
    "long": "i8", "ulong": "u8", "float": "f4", "double": "f8",
}  # fmt: skip


class Element(NamedTuple):
    name: str
    scalar: str
    lanes: int
    bytes: int
    scalar_dtype: str

    @property
    def is_float(self) -> bool:
        return self.scalar in ("float", "double")


ELEMENTS = {
    element.name: element
    for scalar, dtype in _SCALARS.items()
    for lanes in (1, 2, 4, 8, 16)
    for element in [Element(scalar + (str(lanes) if lanes > 1 else ""), scalar, lanes, lanes * int(dtype[1]), dtype)]
    if element.bytes <= 16
}
