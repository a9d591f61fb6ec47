"""The kernel as it would be without its tiles: each read of a tile goes to the element that was copied there."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from aristotle.frontend.source.facts import LaunchFacts
from aristotle.frontend.source.interpreter import GroupExecution, LocalAccess, interpret_group, middle
from aristotle.frontend.source.sharing import sharing_of
from aristotle.ir.banks import Integers
from aristotle.ir.evaluate import evaluate
from aristotle.ir.expr import GROUP_IDS, LOCAL_IDS, Expr, name, total
from aristotle.ir.trace import Barrier, Event, MemoryAccess, Region, Trace

_NOTHING = -(2**62)
_MOST_SAMPLES = 96


class Unstaged(NamedTuple):
    trace: Trace
    sources: dict[Region, Region]  # each tile that was taken out, and the array that it copies


def unstage(trace: Trace, facts: LaunchFacts, execution: GroupExecution) -> Unstaged:
    loads = {
        access.value: access for access in trace.accesses if access.mode == "read" and access.region.storage != "local"
    }
    copies = {region: fed for region in trace.regions if (fed := _copied(trace, region, loads))}
    if not copies:
        return Unstaged(trace, {})
    centre = middle(facts)
    beside = [axis for axis in range(3) if facts.groups[axis] > 1]
    others = [tuple(at - (axis == moved) for axis, at in enumerate(centre)) for moved in beside]
    executions = [execution, *(interpret_group(trace, facts, (x, y, z)) for x, y, z in others)]
    direct: dict[int, MemoryAccess] = {}
    sources, dropped = {}, set()
    for tile, fed in copies.items():
        if found := _direct_reads(tile, fed, loads, executions):
            direct |= found
            sources[tile] = fed[0].region
            dropped |= {load.value for load in fed}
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


def _leaves(value: Expr) -> Iterator[Expr]:
    if value.op == "?:":
        for side in value.operands[1:]:
            yield from _leaves(side)
    else:
        yield value


def _copied(trace: Trace, tile: Region, loads: dict[Expr | None, MemoryAccess]) -> list[MemoryAccess]:
    """The loads that fill a tile, if it holds nothing but copies from one array that never changes."""
    if tile.storage != "local" or any(lost.region is tile for lost in trace.unanalysable):
        return []
    fed = []
    for access in (access for access in trace.accesses if access.region is tile and access.mode != "read"):
        if access.mode == "atomic" or access.value is None:
            return []
        for leaf in _leaves(access.value):
            if leaf in loads:
                fed.append(loads[leaf])
            elif trace.unknowns.sources([leaf]) - {"#computed", *trace.sizes}:
                return []
    regions = {load.region for load in fed}
    is_steady = not any(access.region in regions and access.mode != "read" for access in trace.accesses)
    return fed if len(regions) == 1 and is_steady else []


def _origin(value: Expr, values: dict[str, Any], loads: dict[Expr | None, MemoryAccess]) -> Any:
    """The address in bytes that a stored value came from."""
    with suppress(KeyError, ZeroDivisionError):
        if value.op != "?:":
            return evaluate(loads[value].offset, values) * loads[value].unit
        test, then, otherwise = value.operands
        return np.where(evaluate(test, values), _origin(then, values, loads), _origin(otherwise, values, loads))
    return _NOTHING


def _direct_reads(
    tile: Region, fed: list[MemoryAccess], loads: dict[Expr | None, MemoryAccess], executions: list[GroupExecution]
) -> dict[int, MemoryAccess] | None:
    samples: dict[int, list[tuple[LocalAccess, Integers]]] = {}
    for execution in executions:
        sharing = sharing_of(tile, execution)
        if not sharing.is_consistent or not all(step.is_sure for step in sharing.steps):
            return None
        origins = np.full(sharing.size, _NOTHING)
        for step, cells, _ in sharing.used:
            access = step.source_access
            parts = max(1, access.type.bytes // sharing.cell_bytes)
            if access.mode == "read":
                samples.setdefault(id(access), []).append((step, origins[cells[::parts]]))
            elif access.value:
                first = np.broadcast_to(_origin(access.value, step.values, loads), step.active.shape)[step.active]
                origins[cells] = (first[:, None] + np.arange(parts) * sharing.cell_bytes).ravel()
    direct = {}
    for key, seen in samples.items():
        access, load = seen[0][0].source_access, fed[0]
        # A tile may hold its elements in a wider type than the array does.
        is_scalar = access.type.kind != "vector" and load.type.kind not in ("vector", "record")
        is_widened = tile.element.bytes != load.region.element.bytes and access.type.bytes == load.type.bytes
        like = load if is_scalar or is_widened else access
        offset = _fitted(access, seen, like.alignment)
        if offset is None:
            return None
        direct[key] = access._replace(
            region=load.region, offset=offset, unit=like.alignment, type=like.type, alignment=like.alignment
        )
    return direct


def _fitted(access: MemoryAccess, seen: list[tuple[LocalAccess, Integers]], unit: int) -> Expr | None:
    """The sum of ids and loop variables that gives every address seen, if there is one."""
    names = [*LOCAL_IDS, *GROUP_IDS, *(loop.name for loop in access.context.loops)]
    columns, addresses = [], []
    for step, origins in seen:
        known = origins > _NOTHING // 2
        chosen = np.flatnonzero(known)[:: max(1, len(origins) // _MOST_SAMPLES) | 1]
        where = np.unravel_index(np.flatnonzero(step.active)[chosen], step.active.shape)
        columns.append([np.broadcast_to(step.values.get(variable, 0), step.active.shape)[where] for variable in names])
        addresses.append(origins[chosen] // unit)
    variables, wanted = np.concatenate(columns, axis=1).T, np.concatenate(addresses)
    if not len(wanted):
        return None
    factors = np.rint(np.linalg.lstsq(variables - variables[0], wanted - wanted[0], rcond=None)[0]).astype(np.int64)
    rest = wanted - variables @ factors
    if np.ptp(rest):
        return None
    return total(name(symbol) * factor for symbol, factor in zip(names, factors.tolist(), strict=True)) + int(rest[0])
