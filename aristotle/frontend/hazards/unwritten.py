"""Reads of cells that nothing wrote. Many are harmless, so each is followed until its value leaves the kernel."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from aristotle.frontend.hazards.trials import PLACING
from aristotle.frontend.hazards.uses import ArrayUses, Use
from aristotle.frontend.hazards.values import carries, compares_data, symbols_behind
from aristotle.frontend.source.timeline import BulkStep, Gap, LocalAccess, Mask
from aristotle.ir.evaluate import EVALUATION_FAULTS, evaluate
from aristotle.ir.expr import Expr
from aristotle.ir.trace import MemoryAccess, Region, Trace
from aristotle.ir.unknowns import has_unknown

_WRITTEN, _UNWRITTEN = -1, -2  # any other mark is the number of the read that a cell's value stems from
_MOST_READS = 400  # that are followed


class UnwrittenRead(NamedTuple):
    step: LocalAccess
    item: int
    address: int
    store: MemoryAccess  # to global memory, which its value reaches


class _Taint(NamedTuple):
    step: LocalAccess
    lanes: Mask  # by iteration and work-item
    origin: int


def unwritten_reads(arrays: dict[Region, ArrayUses], trace: Trace, is_interior: bool) -> Iterator[UnwrittenRead]:
    """Outside the interior, a bounds check that cannot be worked out may keep a value in."""
    return _Follower(arrays, trace, is_interior).run() if arrays else iter(())


class _Follower:
    def __init__(self, arrays: dict[Region, ArrayUses], trace: Trace, is_interior: bool) -> None:
        self.arrays = arrays
        self.trace = trace
        self.is_interior = is_interior
        self.timeline = next(iter(arrays.values())).execution.timeline
        self.marks = {region: np.full(array.size, _UNWRITTEN) for region, array in arrays.items()}
        self.origins: list[tuple[LocalAccess, int, int]] = []
        self.taints: dict[str, _Taint] = {}  # by the symbol of the value that was read
        self.behind = cache(lambda value: symbols_behind(value, trace.unknowns))
        self.followed = 0

    def run(self) -> Iterator[UnwrittenRead]:
        for at, moment in enumerate(self.timeline):
            if isinstance(moment, Gap):
                self.forget(moment.written)
            elif isinstance(moment, LocalAccess | BulkStep):
                region = moment.source_access.region
                use = self.arrays[region].of.get(id(moment)) if region else None
                if isinstance(moment, BulkStep):
                    if moment.source_access.may_write:
                        self.write(moment, use)
                elif region in self.marks:
                    if moment.source_access.mode != "write" and use and self.followed < _MOST_READS:
                        yield from self.read(moment, use, at)
                    if moment.source_access.mode != "read":
                        self.write(moment, use)

    def forget(self, regions: frozenset[Region | None]) -> None:
        self.marks = {} if None in regions else {key: own for key, own in self.marks.items() if key not in regions}

    def write(self, step: LocalAccess | BulkStep, use: Use | None) -> None:
        region = step.source_access.region
        is_placed = (
            step.addressing == "exact"
            if isinstance(step, LocalAccess)
            else use and use.bulk and use.bulk.kind in ("matrix", "copy")
        )
        if isinstance(step, LocalAccess) and step.source_access.mode == "atomic":
            return  # it leaves the cell as it finds it, written or not
        if not (use and region and is_placed):
            if not (isinstance(step, LocalAccess) and self.is_update(step)):
                self.forget(frozenset([region]))
        elif region in self.marks:
            self.marks[region][use.cells] = _WRITTEN
            if isinstance(step, LocalAccess) and self.taints:
                self.spread(step, use)

    def is_update(self, step: LocalAccess) -> bool:
        behind = self.behind(step.source_access.value) if self.taints else ()
        return any(
            key in behind and taint.step.source_access.offset == step.source_access.offset
            for key, taint in self.taints.items()
        )

    def spread(self, step: LocalAccess, use: Use) -> None:
        value, active = step.source_access.value, step.active
        for symbol in self.taints.keys() & self.behind(value):
            taint = self.taints[symbol]
            lanes = taint.lanes if taint.step.values is step.values else taint.lanes.any(axis=0)
            reached = np.broadcast_arrays(lanes & carries(value, symbol, step.values, self.trace.unknowns), active)[0]  # type: ignore[arg-type]
            if reached.shape == active.shape and len(use.cells) % active.sum() == 0:
                stored = reached[active].repeat(len(use.cells) // active.sum())
                self.marks[step.source_access.region][use.cells[stored]] = taint.origin

    def read(self, step: LocalAccess, use: Use, at: int) -> Iterator[UnwrittenRead]:
        access, array = step.source_access, self.arrays[step.source_access.region]
        marks = self.marks[access.region]
        symbol = access.value.text if access.value and access.mode == "read" else ""
        self.taints.pop(symbol, None)
        found = marks[use.cells]
        if (found == _WRITTEN).all() or not len(found) or len(found) % step.active.sum():
            return
        found = np.where((found == _UNWRITTEN) & self.written_beside(step, at)[use.cells], _WRITTEN, found)
        # Of a vector or a record, a kernel may write and use only some parts.
        is_bad = (found != _WRITTEN).reshape(int(step.active.sum()), -1)
        is_bad = is_bad.all(axis=1).repeat(is_bad.shape[1])
        if not is_bad.any() or not (step.is_sure or (marks != _WRITTEN).all()):
            return
        first = int(is_bad.argmax())
        origin = int(found[first])
        if origin == _UNWRITTEN:
            origin = len(self.origins)
            self.origins.append((step, int(use.items[first]), int(use.cells[first]) * array.cell_bytes))
        if access.mode == "atomic":
            marks[use.cells[is_bad]] = origin
            return
        lanes = np.zeros(step.active.shape, dtype=bool)
        lanes[step.active] = is_bad[:: len(found) // step.active.sum()]
        self.taints[symbol], self.followed = _Taint(step, lanes, origin), self.followed + 1
        if store := self.sink(symbol, step, lanes):
            yield UnwrittenRead(*self.origins[origin], store)
            self.forget(frozenset([access.region]))

    def written_beside(self, read: LocalAccess, at: int) -> Mask:
        """Later between the same barriers. That is a race, or an earlier iteration of a loop that runs all at once."""
        array, symbol = self.arrays[read.source_access.region], str(read.source_access.value)
        cells = np.zeros(array.size, dtype=bool)
        for step in (each for each in self.timeline[at + 1 :] if isinstance(each, LocalAccess)):
            if step.phase != read.phase:
                break
            if (use := array.of.get(id(step))) and use.mode == "write":
                is_own_update = step.source_access.offset == read.source_access.offset or step.values is not read.values
                if not (is_own_update and symbol in self.behind(step.source_access.value)):
                    cells[use.cells] = True
        return cells

    def sink(self, symbol: str, read: LocalAccess, lanes: Mask) -> MemoryAccess | None:
        for store in self.trace.accesses:
            if (
                store.region.storage == "global"
                and store.mode != "read"
                and store.value
                and symbol in self.behind(store.value)
            ):
                reaching = lanes & carries(store.value, symbol, read.values, self.trace.unknowns)
                for test in store.context.guard:
                    reaching = reaching & self.passes(test, read.values)
                if reaching.any():
                    return store
        return None

    def passes(self, test: Expr, values: dict[str, Any]) -> Any:
        with suppress(*EVALUATION_FAULTS), np.errstate(all="ignore"):
            return evaluate(test, values) != 0
        if has_unknown(test):
            return compares_data(test, self.trace.unknowns)
        return self.is_interior and bool(test.names & PLACING)
