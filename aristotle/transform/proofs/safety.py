"""What makes a plan safe for any sizes: the limits of each fill, and the conditions that its tiles need."""

from contextlib import suppress
from functools import reduce
from itertools import product
from math import prod

from aristotle.frontend.source.indirect import drawn_parts
from aristotle.ir.bounds import bounds
from aristotle.ir.evaluate import evaluate
from aristotle.ir.expr import GLOBAL_IDS, GROUP_IDS, LOCAL_IDS, ONE, ZERO, Expr, apply, const, name, substitute
from aristotle.ir.kernel import GRID_SIZES, Loop
from aristotle.ir.linear import simplify
from aristotle.ir.logic import conjuncts
from aristotle.ir.unknowns import INT_RANGE, has_unknown, is_unknown
from aristotle.transform.plan.plan import Plan
from aristotle.transform.plan.tiles import Tile
from aristotle.transform.plan.view import UnstageableError, View, first_name, step_name
from aristotle.transform.proofs.exact import AccessSite, ExactKernel
from aristotle.transform.proofs.extremes import Extreme, domain, extreme, id_ends
from aristotle.transform.proofs.proving import Ends, Prover, margins_of

_MOST_ALTERNATIVES = 8


class Safety:
    def __init__(self, exact: ExactKernel, plan: Plan) -> None:
        self.exact, self.kernel = exact, exact.kernel
        trace = exact.bind.trace
        self.constants = {size: const(own.constant) for size, own in trace.sizes.items() if own.constant is not None}
        self.values = dict(self.kernel.sizes)
        self.last_ids: dict[str, Expr] = {}  # the highest id that has work, along each axis
        self.entry: list[Expr] = []  # unless these hold, no work-item has work
        self.needs: dict[Expr, None] = {}  # unless these hold, the tiles do not serve
        self.limits: dict[Tile, tuple[Expr | None, Expr | None]] = {}  # None where a fill cannot go past
        self.assumed: dict[str, None] = {}
        unsigned = (name(size) for size, own in trace.sizes.items() if own.type and not own.type.is_signed)
        self.prover = Prover([*(name(size) - 1 for size in GRID_SIZES), *unsigned])
        self.ids = self._active_ids()
        self.sizes = self.kernel.size_names.union(self.last_ids)
        for tile in plan.tiles:
            for view in tile.box.views:
                self._fit(view, tile)
        for tile in plan.tiles:
            if not tile.is_written_back:
                self._limit(tile)

    def known(self, expr: Expr) -> Expr:
        return substitute(expr, self.constants)

    def is_met(self, need: Expr) -> bool:
        with suppress(KeyError, ZeroDivisionError):
            return bool(evaluate(need, self.values))
        return False

    def need(self, test: Expr, why: str) -> None:
        if not self.prover.holds(test):
            if not self.is_met(test):
                raise UnstageableError(why)
            self.needs[test] = None
            self.prover = self.prover.given(margins_of([test]))

    def _active_ids(self) -> dict[str, tuple[Expr, Expr]]:
        sizes = self.kernel.size_names
        whole = id_ends(self.kernel.group)
        ends, tests = domain(whole, (), tuple(map(self.known, self.exact.common)), sizes, self.prover)
        self.entry = [test for test in tests if test.names <= sizes]
        known = margins_of(self.entry)
        for id_ in (id_ for id_ in GLOBAL_IDS if ends[id_] != whole[id_]):
            (low, high), last = ends[id_], name(f"{id_}#last")
            self.last_ids[last.text], self.values[last.text] = high, evaluate(high, self.values)
            ends[id_] = low, last
            self.entry.append(apply(">=", last, low))
            known += [simplify(last - low), *(simplify(side - last) for side in _sides(high, "min"))]
            known += [simplify(top - bottom) for top in _sides(high, "min") for bottom in _sides(low, "max")]
        self.prover = self.prover.given(known)
        return ends

    def length(self, loop: Loop) -> Ends:
        """The least and the most that a loop spans in one group."""
        span = simplify(self._as_run(loop).stop - self.known(loop.start))
        ends: dict[str, Ends] = {}
        for axis, side in enumerate(self.kernel.group):
            start = name(GROUP_IDS[axis]) * side
            ends |= {LOCAL_IDS[axis]: (ZERO, const(side - 1)), GLOBAL_IDS[axis]: (start, start + (side - 1))}
        return self.prover.ends(span, ends)

    def _as_run(self, loop: Loop) -> Loop:
        """A loop that the plan sees as lengthened to its group's longest has its own length again."""
        stop = self.exact.bind.own_lengths.get(loop.name, loop.stop)
        return Loop(loop.name, self.known(loop.start), self.known(stop), self.known(loop.step))

    def _variables(self, loops: tuple[Loop, ...]) -> dict[str, Ends]:
        variables: dict[str, Ends] = dict(id_ends(self.kernel.group))
        for loop in loops:
            low, high = self.prover.ends(self.known(loop.start), variables)[0], self.known(loop.stop) - 1
            variables[loop.name] = low, self.prover.ends(high, variables)[1]
        return variables

    def _fit(self, view: View, tile: Tile) -> None:
        """The tile was shaped at one set of sizes. These are the conditions under which it holds what is read."""
        array, loops = self.exact.regions[tile.array].name, {loop.name: loop for loop in view.access.loops}
        variables = self._variables(view.access.loops)
        for loop, steps in ((loops[own], steps) for own, steps in view.frame.steps):
            step = self.known(loop.step)
            self.need(apply(">", step, 0), f"a loop over `{array}` does not count up")
            variables[step_name(loop.name)] = ZERO, const(steps - 1)
            variables[first_name(loop.name)] = ZERO, None
            if loop.name != tile.cut:
                least, most = self.prover.ends(simplify(self.known(loop.stop - loop.start)), variables)
                why = f"the length of a loop over `{array}` has no bound"
                self.need(apply("<=", most, step * steps) if most else ZERO, why)
                if tile.is_written_back:
                    self.need(apply(">", least, step * (steps - 1)) if least else ZERO, why)
        inside = view.access.loops[list(loops).index(tile.cut) + 1 :] if tile.cut else view.access.loops
        for loop in inside if tile.is_written_back else ():
            least = self.prover.ends(simplify(self.known(loop.stop - loop.start)), variables)[0]
            self.need(apply(">", least, 0) if least else ZERO, f"a loop that stores to `{array}` may not run")
        for part in (part for part in view.parts if part.value.operands and "random" not in part.value.text):
            least, most = self.prover.ends(self.known(part.value), variables)
            why = f"the index of `{array}` has no bound that holds for other sizes"
            self.need(apply(">=", least, 0) if least else ZERO, why)
            self.need(apply("<", most, part.extent) if most else ZERO, why)

    def _limit(self, tile: Tile) -> None:
        accesses = {view.access for view in tile.box.views}
        sites = [site for site in self.exact.sites if site.access in accesses]
        around = sites[0].access.loops
        around = around[: [loop.name for loop in around].index(tile.cut) + 1] if tile.cut else ()
        # A fill only happens inside the loops that are around it.
        running = (simplify(self.known(loop.stop - loop.start - 1)) for loop in around)
        running_margins = [margin for margin in running if margin.names <= self.sizes]
        limits = [self._limit_of(tile, sites, sign, running_margins) for sign in (-1, 1)]
        prover = self.prover.given(running_margins)
        source = self.known(tile.box.source)
        cells: dict[str, Ends] = {f"#{n}": (ZERO, const(axis.extent - 1)) for n, axis in enumerate(tile.box.axes)}
        cells |= {**id_ends(self.kernel.group), **self._variables(around), first_name(tile.cut or ""): (ZERO, None)}
        least, most = prover.ends(source, cells)
        self.limits[tile] = (
            None if least and prover.is_ordered(limits[0], least) else limits[0],
            None if most and prover.is_ordered(most, limits[1]) else limits[1],
        )

    def _limit_of(self, tile: Tile, sites: list[AccessSite], sign: int, running: list[Expr]) -> Expr:
        prover = self.prover.given(running)
        ways = (site._replace(guard=guard) for site in sites for guard in _alternatives(site.guard))
        distinct = {(site.index, site.guard, site.access.loops, site.is_certain): site for site in ways}
        found = sorted(
            (self._extreme(site, tile, sign, prover) for site in distinct.values()),
            key=lambda own: (own.needs is None, len(own.needs or ()), -sign * evaluate(own.address, self.values)),
        )
        kept: list[Expr] = []
        for address, needs in found:
            if any(prover.is_natural(simplify((other - address) * sign)) for other in kept):
                continue
            if needs is None:
                raise UnstageableError(
                    f"a condition decides which elements of `{self.exact.regions[tile.array].name}` are read,"
                    " so a tile could go out of bounds"
                )
            for need in needs:
                self.need(need, "")
            prover = self.prover.given(running)
            kept = [other for other in kept if not prover.is_natural(simplify((address - other) * sign))] + [address]
        return reduce(lambda a, b: apply("max" if sign > 0 else "min", a, b), kept)

    def _extreme(self, site: AccessSite, tile: Tile, sign: int, prover: Prover) -> Extreme:
        loops = tuple(map(self._as_run, site.access.loops))
        index, guard = self.known(site.index), tuple(map(self.known, site.guard))
        if not has_unknown(index):
            names = index.names.union(
                *(test.names for test in guard), *(part.names for loop in loops for part in loop[1:])
            )
            split, ids = {}, dict(self.ids)
            for axis, side in enumerate(self.kernel.group):
                whole, own, group = GLOBAL_IDS[axis], LOCAL_IDS[axis], GROUP_IDS[axis]
                if names & {own, group}:
                    split[whole] = name(group) * side + name(own)
                for id_ in (whole,) if whole in split else (own, group):
                    del ids[id_]
            loops = tuple(Loop(loop.name, *(substitute(part, split) for part in loop[1:])) for loop in loops)
            settled = set(map(self.known, self.exact.common)) - set(self._unsettled())
            own_tests = tuple(
                substitute(test, split) for test in guard if test not in settled or test.names & split.keys()
            )
            where = domain(ids, loops, own_tests, self.sizes, prover)
            if found := extreme(substitute(index, split), where, sign, self.sizes, prover, self.is_met):
                return found if site.is_certain else found._replace(needs=None)
        return self._table_end(site, tile, sign)

    def _unsettled(self) -> tuple[Expr, ...]:
        common = tuple(map(self.known, self.exact.common))
        tests = domain(id_ends(self.kernel.group), (), common, self.kernel.size_names, self.prover).tests
        return tuple(test for test in tests if test not in self.entry)

    def _table_end(self, site: AccessSite, tile: Tile, sign: int) -> Extreme:
        """Data, or a remainder, picks from a table. The table is taken to reach as far as its index can."""
        array, bind = self.exact.regions[tile.array].name, self.exact.bind
        variables = self._variables(site.access.loops)
        for symbol in filter(is_unknown, site.index.names):
            low, high = bind.trace.unknowns[symbol].range
            variables[symbol] = (
                None if low <= INT_RANGE[0] else const(low),
                None if high >= INT_RANGE[1] else const(high),
            )
        moving, size = site.index.names - self.sizes, site.source_access.region.bytes
        guard = (test for test in bind.tests(site.source_access.context.guard) if test not in self.exact.common)
        if not size and any(not moving.isdisjoint(test.names) for test in guard):
            raise UnstageableError(
                f"a condition decides how much of `{array}` is read, so a tile could go out of bounds"
            )
        if not size and bounds(site.access.index, self.kernel.ranges)[0] < 0:
            raise UnstageableError(f"the index of `{array}` can be negative; make it unsigned, or mask it")
        for part, (low, high) in (drawn_parts(site.index, tile.array.element.bytes, bind) or {}).items():
            least, most = self.prover.ends(self.known(part), variables)
            why = f"the index of `{array}` has no bound that holds for other sizes"
            self.need(apply("<=", most, high) if most else ZERO, why)
            self.need(ONE if part == site.index and low == 0 else apply(">=", least, low) if least else ZERO, why)
        end = self.prover.ends(self.known(site.index), variables)[sign > 0]
        if size or sign < 0:
            limit = const(size // tile.array.element.bytes - 1) if size and sign > 0 else ZERO
            end = self.prover.simplified(apply("min" if sign > 0 else "max", end or limit, limit))
        if end is None or not end.names.isdisjoint(GRID_SIZES):
            raise UnstageableError(f"the index of `{array}` is not linear, and has no small bound")
        if not size:
            self.assumed[f"`{array}` is large enough for every value that its index can take"] = None
        return Extreme(end, ())


def _sides(expr: Expr, op: str) -> list[Expr]:
    return [side for operand in expr.operands for side in _sides(operand, op)] if expr.op == op else [expr]


def _alternatives(guard: tuple[Expr, ...]) -> list[tuple[Expr, ...]]:
    """Guards without `||`, of which one holds whenever this does."""
    options = [[conjuncts(side) for side in _sides(test, "||")] for test in guard]
    if prod(map(len, options)) > _MOST_ALTERNATIVES:
        return [guard]
    return [tuple(test for tests in chosen for test in tests) for chosen in product(*options)]
