"""Loading and storing: private variables change the state, and all else is recorded."""

from collections import Counter
from collections.abc import Callable
from itertools import islice
from typing import Literal

from aristotle.frontend.source.machine import Machine
from aristotle.frontend.source.values import (
    Address,
    Aggregate,
    Pointer,
    PointerChoice,
    Value,
    alignment,
    expressions,
    is_aggregate,
    scalars,
    type_range,
)
from aristotle.ir.expr import ZERO, Expr, apply, const
from aristotle.ir.trace import BulkAccess, MemoryAccess, PrivateAccess, Region, Size
from aristotle.ir.tree import Node, Span, Storage, Type
from aristotle.ir.unknowns import Kind, Unknown, is_unknown

_MOST_PARTS = 128
_LONGEST_CHOICE = 27
_LOST_POINTER = "it goes through a pointer whose target is not known"


class MemoryEvaluator(Machine):
    def __init__(self) -> None:
        super().__init__()
        self._stores: Counter[Region] = Counter()
        self.private: list[PrivateAccess] = []
        self._pointed_at: dict[object, Pointer] = {}

    def region(self, region: Region) -> Pointer:
        self.regions.append(region)
        return Pointer(region)

    def argument(self, label: str, type_: Type, span: Span) -> Value:
        """What the host passes: arrays, sizes, and numbers that only take part in arithmetic."""
        if type_.kind in ("pointer", "image"):
            storage = type_.inner.storage if type_.inner else None
            space: Storage = storage if storage in ("local", "constant") else "global"
            return self.region(Region(label, space, type_, span, is_argument=True))
        if type_.kind in ("int", "bool"):
            return self.size(Size(label, type=type_))
        if not is_aggregate(type_):
            return self.unknown([])
        parts = {
            at: self.argument(label + ("" if field[:1] == "[" else ".") + field, part, span)
            for at, field, part in islice(scalars(type_), _MOST_PARTS)
        }
        return Aggregate({at: part for at, part in parts.items() if not isinstance(part, Aggregate)}, self.unknown([]))

    def part(self, whole: Value, offset: Expr, type_: Type) -> Value:
        """What stands `offset` bytes into a private value."""
        offset = self.folded(offset)
        if not isinstance(whole, Aggregate):
            if isinstance(whole, Expr) and whole.is_const and not is_aggregate(type_):
                return whole
            return self._derived(whole, offset, type_)
        if not offset.is_const:
            return self._looked_up(whole, offset, type_)
        at = offset.value
        if is_aggregate(type_):
            return Aggregate({k - at: cell for k, cell in whole.cells.items() if 0 <= k - at < type_.bytes}, whole.rest)
        return whole.cells[at] if at in whole.cells else self.part(whole.rest, offset, type_)

    def _derived(self, whole: Value, offset: Expr, type_: Type) -> Value:
        if type_.kind == "pointer":
            return Pointer(None)
        part = self.unknown([whole, offset], type_range(type_), how=("part", type_.bytes))
        return self.part_of(part, offset.value) if isinstance(whole, Expr) and offset.is_const else part

    def _looked_up(self, table: Aggregate, offset: Expr, type_: Type) -> Value:
        """A short table of constants, such as a stencil's offsets, is a chain of choices."""
        entries = {at: cell.value for at, cell in table.cells.items() if isinstance(cell, Expr) and cell.is_const}
        if type_.kind != "int" or not entries or len(entries) < len(table.cells) or table.rest != ZERO:
            return self._derived(table, offset, type_)
        is_data = any(is_unknown(symbol) and self.unknowns[symbol].kind != "carried" for symbol in offset.names)
        if len(entries) > _LONGEST_CHOICE or is_data:
            return self.unknown([offset], (min(0, *entries.values()), max(0, *entries.values())))
        chain = ZERO
        for at, entry in entries.items():
            chain = apply("?:", apply("==", offset, at), entry, chain) if entry else chain
        return self.bounded(chain)

    def with_part(self, whole: Value, offset: Expr, type_: Type, value: Value) -> Value:
        offset = self.folded(offset)
        if not offset.is_const:
            return Aggregate({}, self.unknown([whole, offset, value]))
        at = offset.value
        cells, rest = (whole.cells, whole.rest) if isinstance(whole, Aggregate) else ({}, self.unknown([whole]))
        cells = {k: cell for k, cell in cells.items() if not 0 <= k - at < type_.bytes}
        if isinstance(value, Aggregate):
            cells |= {at + k: cell for k, cell in value.cells.items()}
            rest = rest if value.rest in (ZERO, rest) else self.unknown([rest, value.rest])
        elif is_aggregate(type_):
            rest = self.unknown([rest, value])
        else:
            cells[at] = value
        return Aggregate(cells, rest)

    def _each(self, where: PointerChoice, act: Callable[[Address], Value]) -> Value:
        return self.branch(where.test, lambda: act(where.then), lambda: act(where.otherwise))

    def load(self, where: Address, node: Node, type_: Type, aligned: int = 0) -> Value:
        if isinstance(where, PointerChoice):
            return self._each(where, lambda side: self.load(side, node, type_, aligned))
        target = where.target
        if isinstance(target, int):
            whole = self.variables.get(target, ZERO)
            if where.offset == ZERO and self.private_types[target][:2] == type_[:2]:
                return whole
            self._record_private(target, where, type_, is_store=False)
            return self._held(target, where.offset_in(1), self.part(whole, where.offset_in(1), type_))
        if target is None:
            self.record_unanalysable(node, None, _LOST_POINTER, may_write=False)
            return Pointer(None) if type_.kind == "pointer" else self.unknown([], type_range(type_), "exchanged")
        # Local memory is filled anew as loops go round.
        operands = (where.offset, *(self.counters if target.storage == "local" else ()))
        array = target if target.is_remote else target.view_of or target
        key = (array, where.offset_in(1), type_.bytes, self._stores[array], self.loops)
        kind: Kind = "local" if target.storage == "local" else "loaded"
        label = _label(target, where, node)
        value = self.unknowns.new(Unknown(kind, operands, type_range(type_), label, array), key)
        self._record_access(where, node, target, "read", type_, aligned, value)
        return self._loaded_pointer(where, label, node, type_) if type_.kind in ("pointer", "image") else value

    def _record_private(self, key: int, where: Pointer, type_: Type, is_store: bool) -> None:
        if self.private_types[key].kind == "array" and not (offset := self.folded(where.offset_in(1))).is_const:
            self.private.append(PrivateAccess(self.context, key, offset, type_.bytes, is_store))

    def _held(self, key: int, offset: Expr, value: Value) -> Value:
        """Notes where an element of a private array was read, if its value was lost there."""
        is_lost = isinstance(value, Expr) and value.op == "name" and is_unknown(value.text)
        if isinstance(value, Expr) and is_lost and self.folded(offset) in self.unknowns[value.text].operands[1:]:
            self.unknowns.revise(value, self.unknowns[value.text]._replace(held=(key, offset)))
        return value

    def _loaded_pointer(self, where: Pointer, label: str, node: Node, type_: Type) -> Pointer:
        """A pointer kept in a record of parameters is one more array. One picked by work-item is not followed."""
        if not where.offset.is_const:
            return Pointer(None)
        key = (where.target, where.offset_in(1))
        if key not in self._pointed_at:
            self._pointed_at[key] = self.region(Region(label, "global", type_, node.span))
        return self._pointed_at[key]

    def store(self, where: Address, node: Node, type_: Type, value: Value, aligned: int = 0) -> Value:
        if isinstance(where, PointerChoice):
            return self._each(where, lambda side: self.store(side, node, type_, value, aligned))
        target = where.target
        if isinstance(target, int):
            if where.offset == ZERO and self.private_types[target][:2] == type_[:2]:
                self.variables[target] = value
            else:
                whole = self.variables.get(target, ZERO)
                self._record_private(target, where, type_, is_store=True)
                stores = self.unknowns.private_stores.setdefault(target, [])
                stores += [(where.offset_in(1), part) for part in expressions(value)]
                self.variables[target] = self.with_part(whole, where.offset_in(1), type_, value)
        elif target is None:
            self.record_unanalysable(node, None, _LOST_POINTER)
        else:
            stored = value if isinstance(value, Expr) else self.unknown([value])
            self._record_access(where, node, target, "write", type_, aligned, stored)
        return value

    def atomic(self, where: Address, node: Node, type_: Type, operand: Value) -> Value:
        if isinstance(where, PointerChoice):
            return self._each(where, lambda side: self.atomic(side, node, type_, operand))
        if isinstance(where.target, Region):
            self._record_access(where, node, where.target, "atomic", type_, 0, expressions(operand)[0])
        else:
            self.record_unanalysable(node, None, _LOST_POINTER)
        return self.unknown([], type_range(type_), "exchanged")

    def _record_access(
        self,
        where: Pointer,
        node: Node,
        region: Region,
        mode: Literal["read", "write", "atomic"],
        type_: Type,
        aligned: int,
        value: Expr,
    ) -> None:
        array, view = (region.view_of, region) if region.view_of else (region, None)
        self._stores[array] += mode != "read"
        offset, unit = self.bounded(where.offset), where.unit if where.offset != ZERO else max(1, type_.bytes)
        if region.is_remote:
            bulk = BulkAccess("remote", mode, "item", offset * unit, const(type_.bytes))
            self.record_unanalysable(node, array, "another block of the cluster accesses it", mode != "read", bulk)
        else:
            aligned = aligned or alignment(type_)
            self.events.append(MemoryAccess(self.context, node, array, mode, offset, unit, type_, aligned, value, view))

    def is_written(self, region: object) -> bool:
        return isinstance(region, Region) and self._stores[region.view_of or region] > 0

    def temporary(self, type_: Type, value: Value) -> Pointer:
        key = -len(self.private_types) - 1
        self.private_types[key], self.variables[key] = type_, value
        return Pointer(key)


def _label(region: Region, where: Pointer, node: Node) -> str:
    if node.kind == "member":
        return f"{region.name}.{node.text}"
    if region.type.kind in ("pointer", "array") and where.offset.is_const:
        return f"{region.name}[{where.offset_in(1).value // max(1, region.element.bytes)}]"
    return region.name


def at_bytes(where: Address, offset: int, type_: Type) -> Address:
    """A field's place, counted in units as large as its alignment allows."""
    unit = alignment(type_)
    return where.moved(const(offset // unit), unit) if offset % unit == 0 else where.moved(const(offset), 1)
