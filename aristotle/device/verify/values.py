"""A kernel's scalar arguments, and the sizes that it loads from memory."""

from collections.abc import Mapping
from zlib import crc32

import numpy as np

from aristotle.device.verify.job import Argument
from aristotle.device.verify.records import Bytes, scalar_dtype
from aristotle.errors import AristotleError, InputError
from aristotle.frontend.source.analysis import Analysis
from aristotle.frontend.source.facts import LaunchFacts, given_values
from aristotle.frontend.source.values import scalars
from aristotle.ir.evaluate import evaluate
from aristotle.ir.trace import MemoryAccess
from aristotle.ir.tree import Type
from aristotle.ir.unknowns import is_unknown

_PLAIN_INTEGER = 3


class Values:
    """`given` is by name, such as `alpha` or `box.width`; `inputs` holds the arrays that come from files."""

    def __init__(self, analysis: Analysis, given: Mapping[str, float], inputs: Mapping[str, Bytes]) -> None:
        trace, facts = analysis.trace, analysis.facts
        self._trace = trace
        self._given = {**analysis.launch.args, **given}
        self.chosen: dict[str, float] = {}  # every number passed so far
        self.assumed: dict[str, float] = {}
        self.pins: dict[str, list[tuple[int, Bytes]]] = {}
        self.trusted: list[str] = []  # sizes that the kernel works out, taken on the user's word
        passed = {origin.label: size for size, origin in trace.sizes.items() if origin.type}
        self._sizes = {label: facts.values[size] for label, size in passed.items() if size in facts.values}
        sure = {size: origin.constant for size, origin in trace.sizes.items() if origin.constant is not None}
        sure |= {size: self._integer(label) for label, size in passed.items()}
        self.facts: LaunchFacts = facts._replace(values=sure)
        stated = given_values(trace, analysis.launch.args)
        for size in (size for size in trace.sizes if size in facts.values and size not in sure):
            if (loaded := self._loaded(size, facts.values[size], inputs)) is not None:
                sure[size] = loaded
            elif size in stated:
                sure[size] = stated[size]
                self.trusted.append(size)

    def argument(self, name: str, type_: Type) -> Argument:
        data, pointers = bytearray(type_.bytes), []
        for offset, field, part in scalars(type_):
            label = name + ("." if field and field[0] != "[" else "") + field
            if part.kind == "pointer":
                pointers.append((offset, label))
            elif part.kind == "image":
                raise AristotleError(f"cannot run the kernel: {label} is an image or a texture, not a plain array")
            elif scalar_dtype(part) is not None:
                value = self._float(label) if part.kind == "float" else self._integer(label)
                self.chosen[label] = value
                data[offset : offset + part.bytes] = _packed(label, value, part).tobytes()
        return Argument(name, bytes(data), tuple(pointers))

    def _integer(self, label: str) -> int:
        value = self._given.get(label, self._sizes.get(label))
        if value is None:
            value = self.assumed[label] = _PLAIN_INTEGER
        if value != int(value):
            raise InputError("--value", f"{label} must be an integer, not {value}")
        return int(value)

    def _float(self, label: str) -> float:
        # Each gets its own, so that two that are mixed up show.
        if label not in self._given:
            self.assumed[label] = (50 + crc32(label.encode()) % 50) / 100
        return self._given.get(label, self.assumed.get(label, 0))

    def _loaded(self, size: str, wanted: int, inputs: Mapping[str, Bytes]) -> int | None:
        """The value of a size that the kernel loads from one place, which is set there unless a file gives it."""
        trace, known = self._trace, self.facts.sizes
        label = trace.sizes[size].label
        loads = [
            access for access in trace.accesses if self._label(access) == label and access.offset.names <= known.keys()
        ]
        places = {(access.region, evaluate(access.offset, known) * access.unit, access.type) for access in loads}
        if len(places) != 1 or sum(origin.label == label for origin in trace.sizes.values()) > 1:
            return None
        ((region, offset, type_),) = places
        if not region.is_argument or offset < 0 or type_.kind not in ("int", "bool"):
            return None
        if region.name in inputs:
            found = inputs[region.name][offset : offset + type_.bytes]
            return int(found.view(scalar_dtype(type_) or np.int32)[0]) if len(found) == type_.bytes else None
        self.pins.setdefault(region.name, []).append((offset, _packed(label, wanted, type_)))
        return wanted

    def _label(self, access: MemoryAccess) -> str | None:
        is_load = access.mode == "read" and access.value is not None and is_unknown(access.value.text)
        return self._trace.unknowns[access.value.text].label if is_load and access.value else None


def _packed(label: str, value: float, type_: Type) -> Bytes:
    try:
        with np.errstate(over="raise"):
            return np.array([value], scalar_dtype(type_)).view(np.uint8)
    except (OverflowError, FloatingPointError):
        raise InputError(label, f"{value} does not fit its type, {type_.name}; give another value") from None
