"""A tile was shaped at one set of sizes. These are the tests under which it holds what a group touches."""

from collections.abc import Sequence

from aristotle.frontend.source.indirect import drawn_parts
from aristotle.ir.expr import ONE, ZERO, Expr, apply, const, nodes, total
from aristotle.ir.logic import slack
from aristotle.ir.unknowns import has_unknown
from aristotle.transform.legality.conditions import Conditions
from aristotle.transform.legality.intervals import Ends
from aristotle.transform.legality.sites import Site, Sites
from aristotle.transform.plan.tiles import Tile
from aristotle.transform.plan.view import first_name, step_name
from aristotle.transform.refusals import refuse


class Fitting:
    def __init__(self, sites: Sites, conditions: Conditions) -> None:
        self.sites, self.conditions, self.frame = sites, conditions, sites.frame

    def require(self, tile: Tile, sites: Sequence[Site]) -> None:
        for site in sites:
            variables = self.sites.variables(site, self.conditions.prover)
            self.require_exact(site)
            self._extents(tile, site, variables)
        if tile.is_written_back:
            self._distinct_cells(tile, sites[0])

    def _at_least(self, expr: Expr, least: int, site: Site, variables: dict[str, Ends], why: str) -> None:
        """Wherever the access runs."""
        prover = self.conditions.prover
        if not prover.given(site.guard).is_natural(expr - least):
            low = prover.ends(expr, variables)[0]
            self.conditions.need(low and apply(">=", low, least), f"{site.source.node.span.where}: {why}")

    def require_exact(self, site: Site) -> None:
        """That C works out the access as the description does, which took some things from the planned sizes."""
        access, bind, variables = site.source, self.sites.bind, self.sites.variables(site, self.conditions.prover)
        why = f"the index of `{access.region.name}` may wrap around or divide by zero; use signed ids and sizes"
        for margin in self.sites.reading.simplifications.margins.get(id(access), ()):
            if (plain := slack(apply(">=", self.sites.bound(margin), 0))) and self.sites.is_known(plain):
                self._at_least(plain, 0, site, variables, why)
        raw = [access.offset, *access.context.guard, *(loop.test for loop in access.context.loops)]
        parts = dict.fromkeys(part for expr in raw for part in nodes(expr))
        for value, (low, high) in self.sites.trace.narrowed:
            if value in parts and self.sites.is_known(local := self.sites.local(value)):
                self._at_least(local, low, site, variables, why)
                self._at_least(const(high) - local, 0, site, variables, why)
        for part in (part for part in parts if part.op == "&"):
            value, mask = part.operands
            if mask.is_const and bind(part) == bind(value) and self.sites.is_known(local := self.sites.local(value)):
                self._at_least(local, 0, site, variables, why)
                if mask.value < 2**31:
                    self._at_least(mask - local, 0, site, variables, why)
        for part in dict.fromkeys(
            part for expr in (site.index, *site.guard) for part in nodes(expr) if part.op in ("/", "%")
        ):
            if self.sites.is_known(part.operands[1]):
                self._at_least(part.operands[1], 1, site, variables, why)
        # A tile for `(16*gx + lx)/2` starts at `8*gx`, which holds for dividends of zero or more.
        for part in dict.fromkeys(part for part in nodes(site.index) if part.op == "/" and not has_unknown(part)):
            least = self.conditions.prover.ends(part.operands[0], variables)[0]
            if least and self.conditions.share([apply(">=", least, 0)]) == 1:
                self._at_least(part.operands[0], 0, site, variables, why)

    def _extents(self, tile: Tile, site: Site, variables: dict[str, Ends]) -> None:
        view, array = tile.box.views[site.view], site.source.region.name
        loops = {loop.name: loop for loop in site.loops}
        for key, steps in view.frame.steps:
            why = f"the length of a loop over `{array}` has no bound"
            variables |= {step_name(key): (ZERO, const(steps - 1)), first_name(key): (ZERO, None)}
            if key in loops:
                _, start, stop, step = loops[key]
                self._at_least(step, 1, site, variables, f"a loop over `{array}` does not count up")
                if key != tile.cut:
                    self._at_least(step * steps - (stop - start), 0, site, variables, why)
                if key != tile.cut and tile.is_written_back:
                    self._at_least(stop - start - step * (steps - 1), 1, site, variables, why)
        why = f"the index of `{array}` has no bound that holds for other sizes"
        for part in (part for part in view.parts if part.value.operands and not part.value.is_drawn):
            self._at_least(self.frame.local(part.value), 0, site, variables, why)
            self._at_least(const(part.extent - 1) - self.frame.local(part.value), 0, site, variables, why)
        if has_unknown(site.index):
            self._table(tile, site, variables, why)

    def _table(self, tile: Tile, site: Site, variables: dict[str, Ends], why: str) -> None:
        """An index that stays within the table needs no test where the tile holds all of that."""
        bind, element_bytes = self.sites.bind, tile.array.element.bytes
        access, size = site.source, bind.facts.array_bytes(site.source.region) or 0
        # A length that no index reaches suggests a pointer to the table's middle.
        lowest, highest = bind.reach(bind(access.offset)) or (0, 0)
        if not access.region.bytes and lowest < 0 and (highest + 1) * access.unit < size:
            mend = "a table's length counts from where its pointer points"
            refuse(access.node, f"the index of `{access.region.name}` can be negative, and {mend}")
        if size > tile.box.size * element_bytes:
            for part, (low, high) in (drawn_parts(bind(site.source.offset), element_bytes, bind) or {}).items():
                self._at_least(const(high) - self.sites.bound(part), 0, site, variables, why)
                if low or part != bind(site.source.offset):
                    self._at_least(self.sites.bound(part), low, site, variables, why)

    def _distinct_cells(self, tile: Tile, site: Site) -> None:
        """A write-back has no order, so one work-item's cells must be different elements."""
        reached: list[Expr] = []
        for axis in (tile.box.axes[number] for number in tile.layout.order):
            is_stepped = any("#" in part.value.text for part in axis.shares[0][0])
            if is_stepped or len({offset for _, offset in axis.shares}) > 1:
                stride = self.frame.local(axis.stride)
                stride = stride * (1 if self.conditions.typical(stride) >= 0 else -1)
                why = f"{site.source.node.span.where}: the stores to `{site.source.region.name}` may overlap"
                self.conditions.need(apply(">=", stride, total(reached) + ONE), why)
                reached.append(stride * (axis.extent - 1))
