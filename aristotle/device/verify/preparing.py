"""From a kernel's analysis to a job: its arguments, and buffers as large as its accesses."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aristotle.device.verify.inputs import as_bytes
from aristotle.device.verify.job import Argument, BufferArgument, Program, VerifyJob
from aristotle.device.verify.records import FLOAT_RANGE, Bytes, record_dtype
from aristotle.device.verify.sizing import LARGEST_INDEX, Sizing
from aristotle.device.verify.values import Values
from aristotle.errors import AristotleError, InputError, quoted, suggestion
from aristotle.frontend.source.analysis import Analysis
from aristotle.frontend.source.expressions import UnreadableError
from aristotle.frontend.source.facts import option_name
from aristotle.frontend.source.values import scalars
from aristotle.ir.trace import Region

_LIKELY_LOCAL_BYTES = 32 * 1024


def make_job(
    analysis: Analysis,
    inputs: Mapping[str, NDArray[Any]] | None = None,
    values: Mapping[str, float] | None = None,
    seed: int = 0,
    invents_indices: bool = False,
) -> VerifyJob:
    """`inputs` and `values` are by argument name. Raises AristotleError for a kernel that cannot be run safely.

    With `invents_indices`, an index that only its data could bound gets small data instead of a refusal.
    """
    preparer = Preparer(analysis, inputs or {}, values or {}, invents_indices)
    program = preparer.program()
    buffers = (*map(preparer.buffer, preparer.arrays), *preparer.constants())
    known = [*preparer.values.chosen, *(region.name for region in preparer.sized_by_host)]
    for name in (name for name in values or () if name not in known):
        fix = suggestion(name, known) if known else "it takes none"
        raise InputError("--value", f"{analysis.name} has no scalar argument {quoted(name)}; {fix}")
    return VerifyJob(program, buffers, preparer.assumed(buffers), seed)


class Preparer:
    def __init__(
        self, analysis: Analysis, inputs: Mapping[str, NDArray[Any]], values: Mapping[str, float], invents: bool
    ) -> None:
        if analysis.unit.language == "hip":
            raise AristotleError("Aristotle runs OpenCL and CUDA, not HIP; try the same kernel with --language cuda")
        try:
            trace = analysis.trace
        except UnreadableError as error:
            raise AristotleError(f"{analysis.name} cannot be read: {analysis.locate(error)}") from None
        self._analysis, self._numbers = analysis, values
        # CUDA's host code fills the file's variables that have no initialiser.
        used = _used_variables(analysis)
        self._unset = {
            node.variable.span: node.variable
            for node in analysis.unit.globals
            if node.variable
            and node.variable.key in used
            and not node.children
            and node.variable.storage in ("constant", "global")
        }
        outer = [region for region in trace.regions if region.storage != "local"]
        for region in outer:
            if region.type.kind == "image":
                raise AristotleError(
                    f"cannot run the kernel: {region.name} is an image or a texture, not a plain array"
                )
            if region.type.kind == "pointer" and (not region.is_argument or region.span in self._unset):
                raise AristotleError(
                    f"cannot run the kernel: {region.name} is a pointer kept in memory; pass it as an argument"
                )
        self.arrays = [region for region in outer if region.is_argument or region.span in self._unset]
        self.sized_by_host = [region for region in trace.regions if region.storage == "local" and not region.bytes]
        self._inputs = {name: self._input(name, array) for name, array in inputs.items()}
        self.values = Values(analysis, values, self._inputs)
        self._sizing = Sizing(trace, self.values.facts, self._inputs, invents, analysis.launch.bins)

    def program(self) -> Program:
        analysis = self._analysis
        local = {region.name: self._local_bytes(region) for region in self.sized_by_host}
        arguments = tuple(
            Argument(parameter.name, local_bytes=local.pop(parameter.name))
            if parameter.type.kind == "pointer" and parameter.name in local
            else self.values.argument(parameter.name, parameter.type)
            for parameter in analysis.entry.function.parameters
        )
        facts = analysis.facts
        symbols = [region.name for region in self.arrays if not region.is_argument]
        symbols += [buffer.name for buffer in self.constants()]
        launch = facts.grid, facts.group, arguments, sum(local.values())
        return Program(analysis.source.input, analysis.name, *launch, tuple(symbols))

    def buffer(self, region: Region) -> BufferArgument:
        if any(part.kind == "pointer" for *_, part in scalars(region.element)):
            raise AristotleError(f"cannot run the kernel: {region.name} holds pointers; pass each as an argument")
        low, high = self._sizing.reach(region)
        dtype = record_dtype(region.element)
        return BufferArgument(
            region.name,
            dtype,
            max(1, -(-high // dtype.itemsize)) * dtype.itemsize,
            0 if region.bytes else -low,
            is_written=region in self._sizing.written,
            is_const=self.is_const(region),
            is_constant=region.storage == "constant",
            is_symbol=not region.is_argument,
            largest_index=self._sizing.largest_index if region in self._sizing.feeding else None,
            pins=tuple(self.values.pins.get(region.name, ())),
            given=self._inputs.get(region.name),
        )

    def is_const(self, region: Region) -> bool:
        return region not in self._sizing.written and (region.element.is_const or region.storage == "constant")

    def constants(self) -> list[BufferArgument]:
        """CUDA's `__constant__` numbers and records, which act as arguments."""
        found, trace = [], self._analysis.trace
        for variable in self._unset.values():
            is_number = variable.storage == "constant" and variable.type.kind != "array"
            if is_number and all(region.span != variable.span for region in trace.regions):
                data = np.frombuffer(self.values.argument(variable.name, variable.type).data, np.uint8)
                dtype = record_dtype(variable.type)
                found.append(BufferArgument(variable.name, dtype, len(data), is_const=True, is_symbol=True, given=data))
        return found

    def assumed(self, buffers: tuple[BufferArgument, ...]) -> tuple[str, ...]:
        made = [buffer for buffer in buffers if buffer.given is None]
        feeding = ", ".join(buffer.name for buffer in made if buffer.largest_index is not None)
        numbers = ", ".join(f"{name}={value:g}" for name, value in self.values.assumed.items())
        found = list(filter(None, (*self._analysis.facts.assumed, numbers)))
        stated = (option_name(self._analysis.trace, size) for size in self.values.trusted)
        found += [f"the kernel computes the value that was given for {name}" for name in stated]
        if made:
            names = ", ".join(buffer.name for buffer in made)
            found.append("random data for {} (floats from {:g} to {:g})".format(names, *FLOAT_RANGE))
        if feeding and (largest := self._sizing.largest_index) < LARGEST_INDEX:
            found.append(f"integers of at most {largest} in {feeding}")
        return tuple(found)

    def _input(self, name: str, array: NDArray[Any]) -> Bytes:
        regions = {region.name: region for region in self.arrays}
        if name not in regions:
            raise InputError("--input", f"the kernel has no array {quoted(name)}; {suggestion(name, regions)}")
        return as_bytes(array, regions[name])

    def _local_bytes(self, region: Region) -> int:
        if region.name in self._numbers:
            if not 1 <= self._numbers[region.name] <= 2**24:
                raise InputError("--value", f"the bytes of {region.name} must be from 1 to 2^24")
            return int(self._numbers[region.name])
        # One group's rehearsal is exact for that group, and the bound holds for all but can be far too wide.
        rehearsed, size = self._analysis.local_bytes.get(region, 0), max(1, region.element.bytes)
        try:
            bound = self._sizing.reach(region)[1]
        except AristotleError:
            if not rehearsed:
                raise
            bound = 0
        most = rehearsed if rehearsed and bound > _LIKELY_LOCAL_BYTES else max(rehearsed, bound, 1)
        return -(-most // size) * size


def _used_variables(analysis: Analysis) -> set[int]:
    """The keys of those that this kernel and its helpers name. The unit also holds other kernels' variables."""
    functions, used, seen = analysis.unit.functions, set(), set()
    waiting = [analysis.entry.function.body]
    while waiting:
        node = waiting.pop()
        waiting += node.children
        if node.variable:
            used.add(node.variable.key)
        elif node.kind in ("call", "construct") and node.value in functions and node.value not in seen:
            seen.add(node.value)
            waiting.append(functions[node.value].body)
    return used
