"""The private arrays that a compiler cannot keep in registers, since it does not know where they are indexed."""

from collections import Counter

from aristotle.frontend.source.binding import Binding
from aristotle.ir.kernel import Scratch
from aristotle.ir.trace import PrivateAccess, SourceLoop
from aristotle.ir.tree import walk
from aristotle.ir.unknowns import ITEM_SOURCES

_LONGEST_UNROLLED = 256  # more turns would need more registers than there are
_SHORTEST_BYTES = 32  # a shorter array becomes a chain of selects


def scratch_of(bind: Binding) -> Scratch:
    trace = bind.trace
    declared = {part.variable.key: part.variable for part in walk(trace.entry.function.body) if part.variable}
    accesses = [each for each in trace.private if each.key in declared and _runs(each, bind)]
    used: dict[int, int] = {}
    for access in (each for each in accesses if not _is_static(each, bind)):
        whole, reach = declared[access.key].type.bytes, bind.reach(bind(access.offset))
        if whole > _SHORTEST_BYTES:
            used[access.key] = max(used.get(access.key, 0), min(whole, reach[1] + access.bytes if reach else whole))
    requests, scattered = Counter[str](), [0, 0]
    for access in (each for each in accesses if each.key in used):
        loops, sources = list(access.context.loops), trace.unknowns.sources([access.offset])
        while loops and loops[-1].name not in sources:
            loops.pop()
        count = round(bind.repeats(tuple(loops)) * max(1, access.bytes / 4))
        requests[loops[-1].name if loops else ""] += count
        scattered[access.is_store] += count * (not ITEM_SOURCES.isdisjoint(sources))
    return Scratch(tuple(declared[key].name for key in used), sum(used.values()), tuple(requests.items()), *scattered)


def _runs(access: PrivateAccess, bind: Binding) -> bool:
    return bind.guard(access.context.guard, access.context.loops) is not None


def _is_static(access: PrivateAccess, bind: Binding) -> bool:
    """Whether its offset is a constant once the loops around it are unrolled."""
    known = {size for size, each in bind.trace.sizes.items() if each.constant is not None}

    def unrolls(loop: SourceLoop) -> bool:
        is_fixed = loop.stop is not None and (loop.start.names | loop.stop.names | loop.step.names) <= known
        return is_fixed and bind.trips[loop] <= _LONGEST_UNROLLED

    for loop in access.context.loops:
        known |= {loop.name} if unrolls(loop) else set()
    return access.offset.names <= known
