"""What a compiler makes of the accesses as written, in the terms of the microbenchmarks that were measured."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from aristotle.ir.arithmetic import place_arithmetic
from aristotle.ir.banks import LINE_BYTES
from aristotle.ir.expr import GLOBAL_IDS, GROUP_IDS, ONE, ZERO, Expr
from aristotle.ir.kernel import Access, Kernel, Loop, Mode, Ops
from aristotle.ir.trace import MemoryAccess, Trace
from aristotle.ir.tree import INT

_MOST_WAITS = 8


class CompiledAccess(NamedTuple):
    source_access: MemoryAccess
    mode: Mode
    index: Expr  # type: ignore[assignment]  # hides tuple.index
    loops: tuple[Loop, ...]
    guard: tuple[Expr, ...]


def with_updates(uses: list[CompiledAccess]) -> list[CompiledAccess]:
    """A read of an element that the same work-item stores is part of an update."""
    stored = {use.index: use for use in reversed(uses) if use.mode != "read"}
    updated, written = set(), set()
    for use in uses:
        if use.mode != "read":
            written.add((use.index, use.loops))
        elif use.index in stored and (use.index, use.loops) not in written:
            updated.add((use.index, use.loops))
    # A sum that is cleared before its loop, or scaled after it, costs what the loop's stores do.
    deepest = {use.index: use.loops for use in sorted(uses, key=lambda use: len(use.loops)) if use.mode != "read"}
    uses = [use for use in uses if use.mode == "read" or not _is_around(use.loops, deepest[use.index])]
    return [
        use._replace(mode="update") if use.mode == "write" and (use.index, use.loops) in updated else use
        for use in uses
        if use.mode != "read" or use.index not in stored or (use.index, use.loops) in updated - written
    ]


def _is_around(outer: tuple[Loop, ...], inner: tuple[Loop, ...]) -> bool:
    return len(outer) < len(inner) and inner[: len(outer)] == outer


def as_measured(kernel: Kernel) -> Ops:
    """The description's count for which a microbenchmark would do as much arithmetic as was counted."""
    updates = (access for access in kernel.accesses if access.mode == "update")
    additions = sum(kernel.repeats(update.loops) * update.array.element.lanes for update in updates)
    plain, special = kernel.ops.plain - round(additions), kernel.ops.special
    arithmetic = place_arithmetic(replace(kernel, ops=Ops(plain, special)))
    busiest = next((block for block in kernel.body.walk() if block.loops == arithmetic.busiest), None)
    if busiest and any(arithmetic.each) and len({access.array for access in busiest.reads}) > 1:
        # There, arithmetic on a product keeps it from fusing with the sum.
        plain -= round(kernel.repeats(busiest.loops))
    return Ops(plain if plain > round(arithmetic.combining) else 0, special)


def unsigned_arrays(kernel: Kernel, sources: Mapping[Access, Sequence[MemoryAccess]]) -> frozenset[str]:
    """Those whose accesses would share an address, were it not that a 32-bit unsigned index may wrap between them."""

    def is_unsigned(source: MemoryAccess) -> bool:
        index = source.node.children[1].type if source.node.kind == "index" else INT
        return (index.kind, index.bytes, index.is_signed) == ("int", 4, False)

    return frozenset(
        array.name
        for array, accesses in kernel.arrays.items()
        for access in accesses
        if (len(accesses) > 1 or not access.index.names.isdisjoint(kernel.loops))
        and not access.index.names.isdisjoint(GLOBAL_IDS + GROUP_IDS)
        and array.space == "global"
        and any(map(is_unsigned, sources.get(access, ())))
    )


def without_shift(uses: list[CompiledAccess]) -> tuple[int, list[CompiledAccess]]:
    """A pointer that is moved by whole lines before any use costs what it did. The shift comes first."""
    shifts = {use.index.operands[0].value if use.index.op == "+" else 0 for use in uses}
    is_shifted = len(shifts) == 1 and min(shifts) > 0 and min(shifts) % LINE_BYTES == 0
    return (min(shifts), [use._replace(index=use.index.operands[1]) for use in uses]) if is_shifted else (0, uses)


def waiting_loops(trace: Trace) -> dict[int, tuple[Loop, ...]]:
    """A load cannot start before a store that may alias it. In a description, a loop of one turn holds it back."""
    waits: dict[int, tuple[Loop, ...]] = {}
    stored = {access.offset for access in trace.accesses if access.mode != "read"}
    loose = [access for access in trace.accesses if access.region.storage == "global" and not access.context.loops]
    rounds, guard, is_waiting = 0, None, False
    for access in loose if may_alias(trace) else ():
        if access.mode != "read":
            guard, is_waiting = access.context.guard, True
        elif access.offset not in stored and access.context.guard == guard:
            rounds, is_waiting = min(rounds + is_waiting, _MOST_WAITS), False
            waits[id(access)] = (Loop(f"after_store_{rounds}", ZERO, ONE, ONE),)
    return waits


def may_alias(trace: Trace) -> bool:
    """`restrict` on all that is written, or on all that is read, settles it."""
    loose = [t for t in trace.accesses if t.region.storage == "global" and t.region.bytes is None]
    return {access.mode == "read" for access in loose if not access.region.type.is_restrict} == {True, False}
