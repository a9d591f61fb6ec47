"""The accesses of a user's kernel in one group's terms, and which of them a plan sends to its tiles."""

from collections.abc import Sequence
from typing import NamedTuple

from aristotle.frontend.source.analysis import Analysis
from aristotle.frontend.source.elements import indices_of
from aristotle.ir.expr import LOCAL_IDS, ONE, ZERO, Expr, apply, const, name, substitute
from aristotle.ir.kernel import Loop
from aristotle.ir.trace import MemoryAccess, SourceLoop
from aristotle.ir.unknowns import INT_RANGE, has_unknown, is_unknown
from aristotle.transform.legality.intervals import Ends, Prover
from aristotle.transform.legality.launch import GroupFrame
from aristotle.transform.plan.tiles import Tile


class Site(NamedTuple):
    """One element of one access."""

    source: MemoryAccess
    index: Expr  # type: ignore[assignment]  # hides tuple.index
    guard: tuple[Expr, ...]  # without conditions on data
    loops: tuple[Loop, ...]  # as each work-item runs them
    is_certain: bool  # it has no condition on data, and its loops run to their ends
    view: int = 0  # its number among the tile's views


class Sites:
    def __init__(self, analysis: Analysis, frame: GroupFrame) -> None:
        self.trace, self.reading, self.frame = analysis.trace, analysis.reading, frame
        self.bind = self.reading.simplifications.binding
        self.passed = frame.sizes - {size for size, known in self.trace.sizes.items() if not known.type}
        self.signed = frozenset(loop.name for loop in self.trace.loops).union(
            f"?{number}" for number in range(self.trace.unknowns.count)
        )

    def local(self, raw: Expr) -> Expr:
        """An expression of the trace."""
        return self.bound(self.bind(raw))

    def bound(self, expr: Expr) -> Expr:
        return self.frame.local(self.frame.described(expr))

    def is_known(self, expr: Expr) -> bool:
        """Whether it comes from the ids, the loops and the arguments alone."""
        return not has_unknown(expr) and (expr.names & self.frame.sizes) <= self.passed

    def loop(self, source: SourceLoop) -> Loop | None:
        """None if its length is not known before it starts."""
        loop = self.bind.loops.get(source)
        if loop is None or source in self.bind.estimated:
            return None
        parts = [self.bound(part) for part in (loop.start, self.bind.own_lengths.get(loop.name, loop.stop), loop.step)]
        return Loop(loop.name, *parts) if all(map(self.is_known, parts)) else None

    def site(self, access: MemoryAccess, index: Expr, view: int = 0) -> Site:
        guard = [self.bound(test) for test in self.bind.tests(access.context.guard)]
        loops = [self.loop(loop) for loop in access.context.loops]
        hidden = {source.name for source, loop in zip(access.context.loops, loops, strict=True) if not loop}
        known = tuple(test for test in guard if self.is_known(test) and test.names.isdisjoint(hidden))
        is_certain = len(known) == len(guard) and not hidden
        is_certain &= not any(loop.is_cut_short for loop in access.context.loops)
        return Site(access, index, known, tuple(filter(None, loops)), is_certain, view)

    def of_tile(self, tile: Tile) -> list[Site]:
        region = self.reading.regions[tile.array.name]
        shift, found = self.reading.simplifications.shifts[region], []
        for number, view in enumerate(tile.box.views):
            sources = self.reading.accesses[view.access]
            if tile.is_written_back:
                # The description leaves out what costs nothing more, such as a sum that is cleared before its loop.
                places = {(source.offset, source.unit, source.type.bytes) for source in sources}
                accesses = (access for access in self.trace.accesses if access.region is region)
                sources = [access for access in accesses if (access.offset, access.unit, access.type.bytes) in places]
            for source in {id(source): source for source in sources}.values():
                index = self.frame.local(view.access.index + shift)
                if has_unknown(source.offset):
                    index = self.bound(
                        indices_of(source, self.bind(source.offset), tile.array.element, self.bind.sizes)[0]
                    )
                found.append(self.site(source, index, number))
        return found

    def in_loops(self, loops: Sequence[SourceLoop], prover: Prover) -> dict[str, Ends]:
        """The range of each name that changes within a group, whatever the guard."""
        variables: dict[str, Ends] = {
            id_: (ZERO, const(side - 1)) for id_, side in zip(LOCAL_IDS, self.frame.group, strict=True)
        }
        variables |= {loop.name: (None, None) for loop in loops}
        for loop in filter(None, map(self.loop, loops)):
            variables[loop.name] = prover.ends(loop.start, variables)[0], prover.ends(loop.stop - 1, variables)[1]
        return variables | dict.fromkeys(self.frame.sizes - self.passed, (None, None))

    def variables(self, site: Site, prover: Prover) -> dict[str, Ends]:
        variables = self.in_loops(site.source.context.loops, prover)
        for symbol in filter(is_unknown, site.index.names):
            low, high = self.trace.unknowns[symbol].range
            variables[symbol] = (
                None if low <= INT_RANGE[0] else const(low),
                None if high >= INT_RANGE[1] else const(high),
            )
        return variables


def counted(site: Site) -> tuple[Site, dict[str, Expr]]:
    """With each strided loop over its iterations' numbers. The mapping gives every loop's iteration."""
    values: dict[str, Expr] = {}
    loops, guard, counts = [], [], {}
    for loop in site.loops:
        start, stop, step = (substitute(part, values) for part in loop[1:])
        if step == ONE:
            loops.append(Loop(loop.name, start, stop, step))
            counts[loop.name] = name(loop.name) - start
        else:
            loops.append(Loop(loop.name, ZERO, apply("/", stop - start - 1, step) + 1, ONE))
            guard.append(apply("<", start, stop))
            values[loop.name], counts[loop.name] = start + name(loop.name) * step, name(loop.name)
    guard += [substitute(test, values) for test in site.guard]
    return site._replace(index=substitute(site.index, values), guard=tuple(guard), loops=tuple(loops)), counts
