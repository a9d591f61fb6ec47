"""The kernel as it would be without its tiles: each read of a tile goes to the element that was copied there.

It is an estimate from a few interpreted groups, which serves predictions. A rewrite removes tiles exactly.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from math import gcd
from typing import Any, NamedTuple

import numpy as np

from aristotle.frontend.source.facts import LaunchFacts
from aristotle.frontend.source.interpreter import interpret_group, middle
from aristotle.frontend.source.roles import size_names
from aristotle.frontend.source.sharing import sharing_of
from aristotle.frontend.source.tile_fills import Fills
from aristotle.frontend.source.timeline import GroupExecution, LocalAccess
from aristotle.ir.banks import Integers
from aristotle.ir.evaluate import EVALUATION_FAULTS, evaluate
from aristotle.ir.expr import GROUP_IDS, LOCAL_IDS, ONE, Expr, name, total
from aristotle.ir.linear import terms
from aristotle.ir.logic import conjuncts
from aristotle.ir.trace import Barrier, Event, MemoryAccess, Region, Trace
from aristotle.ir.unknowns import ITEM_SOURCES, has_unknown, is_unknown

_NOTHING = -(2**62)
_ARRAY_BYTES = 2**48  # the room of each array, in one space of addresses
_MOST_SAMPLES = 96
_LEAST_FITTING = 0.75  # of the addresses; the others are a border's


class Unstaged(NamedTuple):
    trace: Trace
    sources: Mapping[Region, tuple[Region, ...]]  # each tile that was taken out, and the arrays that it copies

    @property
    def arrays(self) -> list[Region]:
        return list(dict.fromkeys(array for arrays in self.sources.values() for array in arrays))


@np.errstate(all="ignore")
def unstage(trace: Trace, facts: LaunchFacts, execution: GroupExecution) -> Unstaged:
    fills = Fills(trace)
    hidden = {lost.region for lost in trace.unanalysable}
    copies = [tile for tile in trace.regions if tile not in hidden and fills.of(tile) and not fills.overwritten(tile)]
    if not copies:
        return Unstaged(trace, {})
    centre = middle(facts)
    beside = [axis for axis in range(3) if facts.groups[axis] > 1]
    others = [tuple(at - (axis == moved) for axis, at in enumerate(centre)) for moved in beside]
    executions = [execution, *(interpret_group(trace, facts, (x, y, z)) for x, y, z in others)]
    direct: dict[int, MemoryAccess] = {}
    sources, dropped = {}, set()
    for tile in copies:
        if found := _direct_reads(tile, fills, executions):
            direct |= found
            sources[tile] = tuple(fills.arrays(tile))
            dropped |= {load.value for load in fills.of(tile) if not fills.is_used_directly(load)}
    keeps_local = any(access.region.storage == "local" and access.region not in sources for access in trace.accesses)

    def events() -> Iterator[Event]:
        for event in trace.events:
            if id(event) in direct:
                yield direct[id(event)]
            elif isinstance(event, MemoryAccess):
                if event.region not in sources and not (event.mode == "read" and event.value in dropped):
                    yield event
            elif keeps_local or not isinstance(event, Barrier):
                yield event

    return Unstaged(replace(trace, events=tuple(events())), sources) if sources else Unstaged(trace, {})


def _origin(value: Expr, values: dict[str, Any], fills: Fills, arrays: list[Region]) -> Any:
    """The address that a stored value came from. What data adds to it, alike for the whole group, counts as zero."""
    found: Any = _NOTHING
    depth = 0
    # A load ahead, inside the loop, moves as the tile does. The one before the loop does not.
    for load, address, test in sorted(fills.origins(value) or (), key=lambda origin: -len(origin.load.context.loops)):
        data = set(filter(is_unknown, address.names))
        with suppress(*EVALUATION_FAULTS):
            is_shared = fills.trace.unknowns.sources(map(name, data)).isdisjoint(ITEM_SOURCES)
            if is_shared and len(load.context.loops) >= depth:
                holds = [evaluate(part, values) != 0 for part in conjuncts(test) if not has_unknown(part)]
                at = _start(arrays.index(load.region)) + evaluate(address, values | dict.fromkeys(data, 0))
                found, depth = np.where(reduce(np.logical_and, holds, found < 0), at, found), len(load.context.loops)
    return found


def _start(array_number: int) -> int:
    return array_number * _ARRAY_BYTES + _ARRAY_BYTES // 2


def _direct_reads(tile: Region, fills: Fills, executions: list[GroupExecution]) -> dict[int, MemoryAccess] | None:
    arrays = fills.arrays(tile)
    samples: dict[int, list[tuple[LocalAccess, Integers]]] = {}
    for execution in executions:
        sharing = sharing_of(tile, execution)
        if not sharing.is_inside or len(sharing.used) < len(sharing.steps):
            return None
        origins = np.full(sharing.size, _NOTHING)
        for step, cells, _ in sharing.used:
            access = step.source_access
            parts = max(1, access.type.bytes // sharing.cell_bytes)
            if len(cells) != parts * step.active.sum():
                return None
            if access.mode == "read":
                samples.setdefault(id(access), []).append((step, origins[cells[::parts]]))
            elif access.value:
                first = np.broadcast_to(_origin(access.value, step.values, fills, arrays), step.active.shape)
                origins[cells] = (first[step.active][:, None] + np.arange(parts) * sharing.cell_bytes).ravel()
        if all(step.is_sure for step in sharing.steps) and not sharing.is_consistent:
            return None
    direct = {}
    for key, seen in samples.items():
        numbers = np.unique(np.concatenate([origins[origins > 0] for _, origins in seen]) // _ARRAY_BYTES)
        if len(numbers) != 1:
            return None
        access, array = seen[0][0].source_access, arrays[numbers[0]]
        loads = [load for load in fills.of(tile) if load.region is array]
        like = _as_loaded(access, loads[0])
        unit = gcd(like.alignment, access.unit) if like is access else like.alignment
        offset = _fitted(access, seen, _start(int(numbers[0])), unit, fills.trace)
        # A tile that is filled anew as a loop goes round does not hold the same elements throughout.
        moving = {loop.name for loop in access.context.loops if any(loop.name in load.offset.names for load in loads)}
        if offset is None or not moving <= offset.names:
            return None
        offset += _base_from_data(access, loads, unit, fills.trace)
        direct[key] = access._replace(region=array, offset=offset, unit=unit, type=like.type, alignment=like.alignment)
    return direct


def _base_from_data(read: MemoryAccess, loads: list[MemoryAccess], unit: int, trace: Trace) -> Expr:
    """What the fit left out, as a cell's start. Without it, every fill would seem to load the same elements."""
    load = max(loads, key=lambda each: len(each.context.loops))
    others = {loop.name for loop in load.context.loops if loop not in read.context.loops}
    data = [term for term in terms(load.offset, size_names(trace)) if has_unknown(term.atom)]
    shared = [term.expr for term in data if trace.unknowns.sources([term.atom]).isdisjoint(ITEM_SOURCES | others)]
    return total(shared) * max(1, load.unit // unit)


def _as_loaded(read: MemoryAccess, load: MemoryAccess) -> MemoryAccess:
    """The one whose type the read would have, since a tile may hold its elements in a wider type than the array."""
    is_whole = load.type.bytes == load.region.element.bytes  # and not several elements at once
    is_scalar = is_whole and read.type.kind != "vector" and load.type.kind not in ("vector", "record")
    is_widened = read.region.element.bytes != load.region.element.bytes and read.type.bytes == load.type.bytes
    return load if is_scalar or is_widened else read


def _fitted(
    access: MemoryAccess, seen: list[tuple[LocalAccess, Integers]], start: int, unit: int, trace: Trace
) -> Expr | None:
    """A sum of ids, loop variables or parts of the read's index that gives the addresses seen, if there is one."""
    around = [*map(name, GROUP_IDS), *(name(loop.name) for loop in access.context.loops)]
    parts = [term.atom for term in terms(access.offset, size_names(trace)) if term.atom != ONE]
    outer = [each for each in around if each.text not in trace.unknowns.sources([access.offset])]
    choices = [[*map(name, LOCAL_IDS), *around], [*dict.fromkeys((*parts, *around))]]
    for variables in [[access.offset, *outer]] if has_unknown(access.offset) else choices:
        columns, addresses = [], []
        for step, origins in seen:
            chosen = np.flatnonzero(origins > 0)[:: max(1, len(origins) // _MOST_SAMPLES) | 1]
            where = np.unravel_index(np.flatnonzero(step.active)[chosen], step.active.shape)
            columns.append([np.broadcast_to(_value(each, step), step.active.shape)[where] for each in variables])
            addresses.append((origins[chosen] - start) // unit)
        if factors := _factors(np.concatenate(columns, axis=1).T, np.concatenate(addresses)):
            return total(variable * factor for variable, factor in zip([*variables, ONE], factors, strict=True))
    return None


def _value(variable: Expr, step: LocalAccess) -> Any:
    if step.addresses is not None and variable == step.source_access.offset:
        return step.addresses // step.source_access.unit
    with suppress(*EVALUATION_FAULTS):
        return evaluate(variable, step.values)
    return 0


def _factors(variables: Integers, wanted: Integers) -> Sequence[int] | None:
    """Of each variable, and then the constant. The addresses that fit worst are left out, a few at a time."""
    kept, variables = np.arange(len(wanted)), variables * _is_independent(variables)
    while len(kept) >= max(1, _LEAST_FITTING * len(wanted)):
        moves, changes = variables[kept] - variables[kept].mean(axis=0), wanted[kept] - wanted[kept].mean()
        solution = np.linalg.lstsq(moves, changes, rcond=None)[0]
        factors = np.rint(solution).astype(np.int64)
        rests, counts = np.unique(wanted - variables @ factors, return_counts=True)
        if counts.max() >= _LEAST_FITTING * len(wanted):
            return [*factors.tolist(), int(rests[counts.argmax()])]
        kept = kept[np.argsort(np.abs(changes - moves @ solution))[: len(kept) * 19 // 20]]
    return None


def _is_independent(variables: Integers) -> Any:
    """For each column, of those before it. Least squares would share a factor among columns that move together."""
    moves, chosen = (variables - variables[:1]).astype(float), np.zeros(variables.shape[1], dtype=bool)
    for column in np.flatnonzero(moves.any(axis=0)):
        chosen[column] = True
        chosen[column] = np.linalg.matrix_rank(moves[:, chosen]) == chosen.sum()
    return chosen
