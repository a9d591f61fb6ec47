"""An array's accesses as accesses to elements of one type, which is all that a description knows."""

from collections.abc import Sequence

from aristotle.frontend.source.values import scalars
from aristotle.ir.element import ELEMENTS, Element
from aristotle.ir.expr import Expr
from aristotle.ir.simplify import divided
from aristotle.ir.trace import MemoryAccess

_INTEGERS = {1: "char", 2: "short", 4: "int", 8: "long"}
_FLOATS = {4: "float", 8: "double"}
# A copy of a larger record is counted by its start.
_MOST_PARTS = 32


def element_of(accesses: Sequence[MemoryAccess]) -> Element:
    """The widest that every access is aligned to."""
    narrowest = min(accesses, key=lambda access: access.alignment)
    size = narrowest.alignment
    part = next((part for *_, part in scalars(narrowest.type) if 0 < part.bytes <= size), None)
    lane_bytes = part.bytes if part and part.bytes in _INTEGERS else min(size, 4)
    if part and part.kind == "float" and lane_bytes in _FLOATS:
        scalar = _FLOATS[lane_bytes]
    else:
        scalar = ("" if part and part.is_signed else "u") + _INTEGERS[lane_bytes]
    return ELEMENTS[scalar + (str(size // lane_bytes) if size > lane_bytes else "")]


def indices_of(access: MemoryAccess, offset: Expr, element: Element, sizes: frozenset[str]) -> list[Expr]:
    if access.unit % element.bytes == 0:
        first = offset * (access.unit // element.bytes)
    else:
        first = divided(offset * access.unit, element.bytes, sizes)
    return [first + part for part in range(min(_MOST_PARTS, max(1, access.type.bytes // element.bytes)))]
