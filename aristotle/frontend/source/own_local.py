"""What a kernel's own local arrays and barriers ask of a warp, as a compiler leaves them."""

from contextlib import suppress

import numpy as np

from aristotle.frontend.source.binding import Binding
from aristotle.frontend.source.merging import WIDEST_BYTES, Instructions, compiled, passes, unrolled_loops
from aristotle.frontend.source.sharing import sharing_of
from aristotle.frontend.source.timeline import GroupExecution, LocalAccess
from aristotle.ir.banks import BANK_BYTES, WARP, Integers
from aristotle.ir.evaluate import EVALUATION_FAULTS, evaluate
from aristotle.ir.expr import name
from aristotle.ir.kernel import OwnLocal
from aristotle.ir.trace import Barrier, MemoryAccess, Region, SourceLoop
from aristotle.ir.unknowns import ITEM_SOURCES, is_unknown

_MOST_KEPT = 64  # values that stay in registers across a loop
_MOST_REQUESTS = 64  # that are sampled
_UNKNOWN_DEGREE = 2  # of the conflicts at addresses that cannot be told


@np.errstate(all="ignore")
def own_local(bind: Binding, execution: GroupExecution, mended: Region | None = None) -> OwnLocal:
    """`mended` counts as free of bank conflicts."""
    running = [event for event in bind.trace.events if id(event) in execution.reached]
    barriers = [event for event in running if isinstance(event, Barrier) and event.scope == "group"]
    fenced = {loop for barrier in barriers for loop in barrier.context.loops}
    steps: dict[int, list[LocalAccess]] = {}
    for step in execution.steps:
        steps.setdefault(id(step.source_access), []).append(step._replace(addresses=_addresses(step, bind)))
    left: dict[int, list[Instructions]] = {}
    placed = [step for own in steps.values() for step in own if step.addresses is not None]
    for instructions in compiled(placed, bind.trace):
        left.setdefault(id(instructions.source_access), []).append(instructions)
    # A compiler loads a cell once between two barriers, however often the source names it.
    distinct: dict[object, MemoryAccess] = {}
    phase = 0
    for event in running:
        phase += isinstance(event, Barrier)
        if isinstance(event, MemoryAccess):
            distinct.setdefault((phase, event.region, event.mode, event.offset, event.context[:2]), event)
    requests = busy = loaded = stores = 0.0
    for access in distinct.values():
        own = steps[id(access)]
        times = _executions(access, unrolled_loops(own[0], bind.trace), bind, fenced)
        count, waves, moved = _per_execution(own, left.get(id(access), []), access.region is mended)
        requests += times * count
        busy += times * waves * (1 + (access.mode == "atomic"))
        loaded += times * moved * (access.mode == "read")
        stores += times * moved / max(1, access.type.bytes) * (access.mode == "write")
    regions = {access.region for access in distinct.values()}
    sharings = (sharing_of(region, execution) for region in regions)
    size = sum(each.region.bytes or bind.facts.dynamic_bytes or each.size * each.cell_bytes for each in sharings)
    waits = sum(bind.repeats(barrier.context.loops) for barrier in barriers)
    return OwnLocal(len(regions), size, requests, busy, loaded, stores, waits, frozenset(loop.name for loop in fenced))


def _executions(
    access: MemoryAccess, unrolled: tuple[SourceLoop, ...], bind: Binding, fenced: set[SourceLoop]
) -> float:
    """A read is hoisted out of the loops that do not move it, as far as registers hold what it reads."""
    loops, moving = access.context.loops, bind.trace.unknowns.sources([access.offset, *access.context.guard])
    written = {loop for other in bind.trace.accesses if _writes(other, access) for loop in other.context.loops}
    times = 1.0
    for depth in reversed(range(len(loops))):
        loop = loops[depth]
        inner = (each for each in loops[depth + 1 :] if each.name in moving)
        is_kept = times <= _MOST_KEPT and all(_is_fixed(each, bind) for each in inner)
        if loop.name in moving or loop in unrolled or loop in fenced or loop in written or not is_kept:
            times *= bind.trips[loop]
    return times


def _writes(other: MemoryAccess, access: MemoryAccess) -> bool:
    return other.region is access.region and other.mode != "read"


def _is_fixed(loop: SourceLoop, bind: Binding) -> bool:
    names = (loop.start + loop.step + (loop.stop or loop.test)).names
    return all(size in bind.trace.sizes and bind.trace.sizes[size].constant is not None for size in names)


def _per_execution(steps: list[LocalAccess], left: list[Instructions], is_mended: bool) -> tuple[float, float, float]:
    """A mean warp's requests and wavefronts, and a work-item's bytes, each time that the source makes an access."""
    access = steps[0].source_access
    warps = sum(len(_by_warp(step.active)) for step in steps)
    if any(step.addresses is None for step in steps):
        size = min(WIDEST_BYTES, max(1, access.alignment))
        count = sum(_by_warp(step.active).any(axis=1).sum() for step in steps) / warps * -(-access.type.bytes // size)
        return count, count * _UNKNOWN_DEGREE * max(1, size // BANK_BYTES), count * size
    count = waves = moved = 0.0
    for width in {each.width for each in left}:
        requests = np.concatenate([each.requests for each in left if each.width == width])
        if share := len(requests) / warps:
            each = float(passes(requests[:: max(1, len(requests) // _MOST_REQUESTS) | 1], width).mean())
            each = min(each, max(1, width / BANK_BYTES)) if is_mended else each
            count, waves, moved = count + share, waves + share * each, moved + share * width
    return count, waves, moved


def _addresses(step: LocalAccess, bind: Binding) -> Integers | None:
    """What is unknown, and the same for the whole group, moves no access against another."""
    access = step.source_access
    unknown = set(filter(is_unknown, access.offset.names))
    if step.addresses is None and bind.trace.unknowns.sources(map(name, unknown)).isdisjoint(ITEM_SOURCES):
        with suppress(*EVALUATION_FAULTS):
            offsets = evaluate(access.offset, step.values | dict.fromkeys(unknown, 0))
            return np.broadcast_to(np.maximum(0, offsets * access.unit), step.active.shape)
    return step.addresses


def _by_warp(lanes: np.ndarray) -> np.ndarray:
    return np.pad(lanes, ((0, 0), (0, -lanes.shape[1] % WARP))).reshape(-1, WARP)
