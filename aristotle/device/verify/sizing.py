"""How large each array must be, and how large the integers that feed indices may be."""

from bisect import bisect_left
from collections.abc import Mapping

from aristotle.device.verify.extents import Extents
from aristotle.device.verify.records import Bytes, integer_range, record_dtype
from aristotle.errors import AristotleError, InputError
from aristotle.frontend.source.facts import LaunchFacts, option_name
from aristotle.frontend.source.values import scalars
from aristotle.ir.bounds import Range
from aristotle.ir.expr import Expr
from aristotle.ir.trace import MemoryAccess, Region, Trace, span_in_kernel
from aristotle.ir.unknowns import is_unknown

LARGEST_INDEX = 2**15 - 1
_LARGEST_INVENTED_INDEX = 15


class Sizing:
    """With `invents_indices`, an index that only its data could bound gets small data instead of a refusal.

    With `bins`, so does that of an atomic, whose data stays below that number.
    """

    def __init__(
        self,
        trace: Trace,
        facts: LaunchFacts,
        inputs: Mapping[str, Bytes],
        invents_indices: bool,
        bins: int | None = None,
    ) -> None:
        self._trace, self._facts, self._inputs = trace, facts, inputs
        self.written = {access.region for access in trace.accesses if access.mode != "read"}
        self.written |= {access.region for access in trace.unanalysable if access.region and access.may_write}
        loads = {
            access.value.text: access.region
            for access in trace.accesses
            if access.value and access.region.is_argument and access.region not in self.written and _is_integer(access)
        }
        ranges = {
            region: integer_range(inputs[region.name], record_dtype(region.element))
            for region in set(loads.values())
            if region.name in inputs
        }
        self._given = {symbol: ranges[region] for symbol, region in loads.items() if region in ranges}
        self._made = {symbol: region for symbol, region in loads.items() if region not in ranges}
        fed = {access: self._steering(access) & self._made.keys() for access in trace.accesses}
        self.feeding = {self._made[symbol] for symbols in fed.values() for symbol in symbols}
        self._made = {symbol: region for symbol, region in self._made.items() if region in self.feeding}
        tables = [access for access, symbols in fed.items() if symbols and self._fixed_bytes(access.region)]
        most = _LARGEST_INVENTED_INDEX if invents_indices else LARGEST_INDEX
        self._binned: set[MemoryAccess] = set()
        if bins:
            by_type = Extents(trace, facts, self._given)
            self._binned = {
                access for access in fed if fed[access] and access.mode == "atomic" and by_type.bytes(access) is None
            }
            most = min(most, bins - 1) if self._binned else most
        self.largest_index = self._fitting(tables, most)
        self._extents = self._with_indices_to(self.largest_index)
        self._by_type = Extents(trace, facts, self._given) if self._made and not invents_indices else self._extents

    def reach(self, region: Region) -> Range:
        """In bytes from its start, the end excluded. Raises AristotleError where that cannot be told."""
        fixed, low, high = self._fixed_bytes(region), 0, 0
        fix = f"give it with --input {region.name}=FILE.npy or --arg {region.name}=ELEMENTS"
        if region.storage == "local":
            fix = f"give its size in bytes with --value {region.name}=N"
        for unanalysable in self._trace.unanalysable:
            if unanalysable.region in (region, None) and not fixed and self._extents.runs(unanalysable.context):
                where = f"line {span_in_kernel(unanalysable).line}"
                raise AristotleError(f"cannot tell the size of {region.name}: on {where} {unanalysable.reason}; {fix}")
        for access in self._trace.accesses:
            if access.region is region and self._extents.runs(access.context):
                found = self._extents.bytes(access)
                is_bounded = access in self._binned or self._by_type.bytes(access) is not None
                if not fixed and (found is None or not is_bounded):
                    raise AristotleError(f"cannot tell the size of {region.name}: {self._unbounded(access, fix)}")
                low, high = (min(low, found[0]), max(high, found[1])) if found else (low, high)
        if fixed and high > fixed and not region.bytes:
            size = record_dtype(region.element).itemsize
            if region.name not in self._inputs:
                problem = f"is given {fixed // size:,} elements, and the kernel can reach {-(-high // size):,}"
                raise InputError("--arg", f"{region.name} {problem}; give its real length, or other sizes")
            problem = f"has {fixed // size:,} elements, and the kernel can reach {-(-high // size):,}"
            raise InputError("--input", f"the file for {region.name} {problem}; give the sizes with --arg")
        return low, fixed or high

    def _fixed_bytes(self, region: Region) -> int | None:
        stated = region.bytes if region.storage == "local" else self._facts.array_bytes(region)
        if region.bytes or region.name not in self._inputs:
            return stated
        found = len(self._inputs[region.name])
        if stated and found < stated:  # a tile would be filled from beyond its end
            length = self._facts.lengths[region.name]
            raise InputError(
                "--input", f"the file for {region.name} has fewer than the {length:,} elements given for it"
            )
        return found

    def _steering(self, access: MemoryAccess) -> set[str]:
        """The names that its address depends on directly."""
        parts: list[Expr] = [access.offset]
        for loop in access.context.loops:
            parts += (loop.start, loop.step, loop.test)
        return {symbol for part in parts for symbol in part.names}

    def _with_indices_to(self, largest: int) -> Extents:
        made = {symbol: (0, min(largest, self._trace.unknowns[symbol].range[1])) for symbol in self._made}
        return Extents(self._trace, self._facts, self._given | made)

    def _fitting(self, tables: list[MemoryAccess], most: int) -> int:
        """The largest data that keeps these accesses inside their arrays."""

        def outside(largest: int) -> int:
            extents = self._with_indices_to(largest)
            ends = ((extents.bytes(access), self._fixed_bytes(access.region) or 0) for access in tables)
            return sum(found is None or found[1] > size for found, size in ends)

        hopeless = outside(0)
        return bisect_left(range(most + 1), True, key=lambda largest: outside(largest) > hopeless) - 1

    def _unbounded(self, access: MemoryAccess, fix: str) -> str:
        names, trace = sorted(self._steering(access)), self._trace
        start = f"on line {span_in_kernel(access).line} its index"
        if feeders := sorted({self._made[symbol].name for symbol in names if symbol in self._made}):
            return f"{start} depends on the data in {', '.join(feeders)} and has no bound; {fix}, or give that data"
        if unsure := [option_name(trace, s) for s in names if s in trace.sizes and s not in self._facts.values]:
            return f"{start} depends on {', '.join(unsure)}, which the kernel computes; {fix}, or state it with --arg"
        if labels := [trace.unknowns[symbol].label for symbol in names if is_unknown(symbol)]:
            through = next((f" ({label})" for label in labels if label), "")
            return f"{start} depends on a value{through} that has no bound; {fix}"
        sizes = ", ".join(f"{option_name(trace, s)}={self._facts.values[s]}" for s in names if s in trace.sizes)
        ending = f" at {sizes}; give other sizes with --arg" if sizes else f"; {fix}"
        return f"{start} can exceed 2^31 or divide by zero{ending}"


def _is_integer(access: MemoryAccess) -> bool:
    """Whether it reads a number that the array's declared type has."""
    parts = (part[:2] for *_, part in scalars(access.region.element))
    return access.region.storage != "local" and access.type.kind == "int" and access.type[:2] in parts
