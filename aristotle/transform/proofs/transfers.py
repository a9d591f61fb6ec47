"""What a fill or a write-back does: which element of which array goes with each cell of a tile."""

from collections.abc import Sequence
from math import inf, prod
from typing import NamedTuple

import numpy as np

from aristotle.transform.proofs import terms
from aristotle.transform.proofs.alignment import Alignment, Located, Running, fail
from aristotle.transform.proofs.arithmetic import tag
from aristotle.transform.proofs.enumeration import Enumeration, Listing, UnlistableError
from aristotle.transform.proofs.events import Touch
from aristotle.transform.proofs.facts import Facts
from aristotle.transform.proofs.solver import Solver
from aristotle.transform.proofs.terms import TRUE, ZERO, Substitution, Term, equal, every, literals


class Transfer(NamedTuple):
    """Under `runs`, each cell whose coordinates are in `box` and pass `guard` is copied exactly once."""

    in_tile: Located
    in_array: tuple[Located, ...]  # in program order; two where each chunk is loaded ahead
    cell: Term  # in bytes from the tile's start
    address: Term
    runs: Term
    box: Term
    guard: Term

    @property
    def bytes(self) -> int:
        assert isinstance(self.in_tile.event, Touch)
        return self.in_tile.event.type.bytes

    @property
    def stretch(self) -> tuple[Running, ...]:
        return outer_loops(self.in_tile)


def outer_loops(located: Located) -> tuple[Running, ...]:
    return tuple(running for running in located.loops if not running.is_copy)


def is_prefix(outer: Sequence[Running], inner: Sequence[Running]) -> bool:
    return len(outer) <= len(inner) and all(a is b for a, b in zip(outer, inner, strict=False))


class Transfers:
    def __init__(self, alignment: Alignment, enumeration: Enumeration, tiles: Sequence[Term]) -> None:
        self.alignment, self.listing = alignment, enumeration.of
        self.copies = [at for at in alignment.located if at.event.coordinates and at.address is not ZERO]
        self.loads = {at.value: at for at in self.copies if self.mode(at) == "read"}
        self.checked: set[int] = set()  # the positions of the accesses to registers that a fill accounts for
        self.fills: dict[Term, list[Transfer]] = {tile: [] for tile in tiles}
        self.drains: dict[Term, list[Transfer]] = {tile: [] for tile in tiles}
        for at in alignment.located:
            if at.event.coordinates and not hasattr(at.event, "holds") and self.mode(at) not in ("read", "write"):
                fail(at.event, "a copy does more than load and store")
        for store in (at for at in self.copies if self.mode(at) == "write"):
            if (base := self.base(store)) in self.fills:
                self.fills[base].append(self._fill(store, base))
            elif not self._is_held(store):
                load, guard = self._loaded(store)
                if (tile := self.base(load)) not in self.drains or guard is not TRUE:
                    fail(store.event, "a copy stores something that is not a tile's cell")
                self.drains[tile].append(self._transfer(load, store, tile))
        used = {
            at.position
            for found in (self.fills, self.drains)
            for some in found.values()
            for t in some
            for at in (t.in_tile, *t.in_array)
        }
        for at in self.copies:
            if at.position not in used and at.position not in self.checked:
                fail(at.event, "a copy moves something that goes to no tile")

    def mode(self, located: Located) -> str:
        return located.event.mode if isinstance(located.event, Touch) else ""

    def base(self, located: Located) -> Term:
        return self.alignment.symbols.base_of(located.address) or fail(located.event, "a copy's array is not known")

    def _is_held(self, located: Located) -> bool:
        allocation = self.alignment.symbols.allocations.get(self.base(located))
        return allocation is not None and allocation.storage == "private" and allocation.name in self.alignment.added

    def _loaded(self, store: Located) -> tuple[Located, Term]:
        """The load whose value it stores, and the further condition under which that is so."""
        facts = self.alignment.facts.given(store.condition)
        value = facts.simplified(store.value)
        load = next((self.loads[side] for side in (value, *value.operands[1:]) if side in self.loads), None)
        if load is None or load.loops != store.loops or load.event.coordinates != store.event.coordinates:
            fail(store.event, "a copy stores something that it has not just loaded")
        assert isinstance(load.event, Touch) and isinstance(store.event, Touch)
        is_kept = self.alignment.holds(every(store.condition, load.condition), equal(store.value, load.value))
        if (
            not is_kept
            or tag(load.event.type) != tag(store.event.type)
            or not self.alignment.holds(load.condition, store.condition)
        ):
            fail(store.event, "a copy changes what it moves")
        return load, every(*(test for test in literals(load.condition) if test not in literals(store.condition)))

    def _transfer(self, in_tile: Located, in_array: Located, tile: Term, guard: Term = TRUE) -> Transfer:
        """`guard` is the further condition under which a cell gets its element."""
        alignment, coordinates = self.alignment, in_tile.event.coordinates.keys()
        is_drain = self.mode(in_tile) == "read"
        listing = self.listing(in_tile)
        runs = every(*(test for test in literals(listing.condition) if test.symbols.isdisjoint(coordinates)))
        guard = every(guard, *(test for test in literals(listing.condition) if test not in literals(runs)))
        facts = alignment.facts.given(listing.box, runs)
        cell, address = facts.simplified(in_tile.address - tile), facts.given(guard).simplified(in_array.address)
        loops = (running.loop.count for running in outer_loops(in_tile))
        if not (every(guard, runs).symbols | address.symbols).union(loops) <= alignment.uniform.union(coordinates):
            fail(in_tile.event, "the work-items of a group may not agree on this copy")
        rows = self._cells(in_tile, listing, cell, alignment.symbols.allocations[tile].type.bytes)
        if not is_drain and rows < prod(int(np.ptp(listing.values[at])) + 1 for at in coordinates):
            fail(in_tile.event, "a fill leaves out some cells")
        # Tests of the coordinates alone were used up in the listing.
        alone = (test for test in literals(in_tile.condition) if test.symbols and test.symbols <= coordinates)
        guard = every(guard, *alone) if is_drain else guard
        if is_drain and rows < self._passing(
            listing, every(*(t for t in literals(guard) if t.symbols <= coordinates)), in_tile
        ):
            fail(in_tile.event, "a write-back leaves out some cells")
        return Transfer(in_tile, (in_array,), cell, address, runs, listing.box, guard)

    def _cells(self, at: Located, listing: Listing, cell: Term, tile_bytes: int) -> int:
        assert isinstance(at.event, Touch)
        size = at.event.type.bytes
        if not cell.symbols <= at.event.coordinates.keys():
            fail(at.event, "a cell's place depends on more than its coordinates")
        places = listing.column(cell)
        if places.min() < 0 or places.max() + size > tile_bytes or (places % size).any():
            fail(at.event, "a copy goes outside its tile")
        if len(np.unique(places)) < len(places):
            fail(at.event, "a cell is copied twice")
        return len(places)

    def _passing(self, listing: Listing, test: Term, at: Located) -> int:
        """How many cells of the box pass a test of their coordinates."""
        ends = {key: (listing.values[key].min(), listing.values[key].max() + 1) for key in at.event.coordinates}
        grid = np.meshgrid(*(np.arange(*pair) for pair in ends.values()))
        return int(
            Listing({key: side.ravel() for key, side in zip(ends, grid, strict=True)}, TRUE, TRUE).column(test).sum()
        )

    def _fill(self, store: Located, tile: Term) -> Transfer:
        load, guard = self._loaded(store)
        if not self._is_held(load):
            return self._transfer(store, load, tile, guard)
        stretch = outer_loops(store)
        holding = [at for at in self.copies if self.mode(at) == "write" and self.base(at) is self.base(load)]
        before = [at for at in holding if at.position < store.position][-1:]
        after = [at for at in holding if stretch and at.position > store.position and is_prefix(stretch, at.loops)]
        if guard is not TRUE or not before or len(after) > 1:
            fail(store.event, "a fill stores registers that may not have been loaded")
        first, *later = (self._held(at, load, store) for at in (*before, *after))
        fill = self._transfer(store, first[0], tile, first[1])
        is_ahead = bool(stretch) and not is_prefix(stretch, before[0].loops)
        if not is_ahead:
            if outer_loops(before[0]) != stretch or not self.alignment.are_equivalent(first[2], fill.runs):
                fail(store.event, "a fill's loads and stores may not run together")
            return fill
        if not later or outer_loops(before[0]) != stretch[:-1] or outer_loops(after[0]) != stretch:
            fail(store.event, "a chunk is not loaded anew")
        return self._ahead(fill, first, later[0], tile)

    def _held(self, holding: Located, load: Located, store: Located) -> tuple[Located, Term, Term]:
        """The load from the array, its guard, and when it runs. Each register must go to the cell it was loaded for."""
        ids, coordinates = self.alignment.symbols.local_ids, sorted(store.event.coordinates, key=id)
        assert isinstance(holding.event, Touch) and isinstance(load.event, Touch)
        if tag(holding.event.type) != tag(load.event.type):
            fail(load.event, "a register is read as another type than it was loaded as")
        self.checked |= {holding.position, load.position}
        tables = []
        for at in (holding, load):
            listing, base = self.listing(at), self.base(at)
            try:
                slots = listing.column(self.alignment.facts.simplified(at.address - base))
                tables.append(
                    np.unique(
                        np.column_stack([*map(listing.column, ids), slots, *map(listing.column, coordinates)]), axis=0
                    )
                )
            except UnlistableError:
                fail(at.event, "a register's number depends on more than the local ids")
            assert isinstance(at.event, Touch)
            is_inside = (
                0
                <= slots.min()
                <= slots.max()
                <= self.alignment.symbols.allocations[base].type.bytes - at.event.type.bytes
            )
            if not is_inside or len(np.unique(tables[-1][:, :4], axis=0)) < len(slots):
                fail(at.event, "a register is used twice, or does not exist")
        runs = self.listing(holding).condition
        if not np.array_equal(tables[0], tables[1]) or not self.alignment.is_uniform(runs):
            fail(store.event, "a register goes to another cell than it was loaded for")
        return *self._loaded(holding), runs

    def _ahead(
        self, fill: Transfer, first: tuple[Located, Term, Term], later: tuple[Located, Term, Term], tile: Term
    ) -> Transfer:
        """By induction over the chunks, the registers hold the current one whenever it is stored."""
        alignment, loop = self.alignment, fill.stretch[-1]
        count, following = loop.loop.count, self._transfer(fill.in_tile, later[0], tile, later[1])
        at_first, ahead = Substitution({count: ZERO}), Substitution({count: count + 1})
        # The facts about the current chunk do not hold of the one before it.
        back = Substitution({count: count - 1})
        address, guard = (
            back(alignment.facts.given(fill.box).simplified(part)) for part in (later[0].address, later[1])
        )
        current = following._replace(
            in_array=(first[0], later[0]),
            address=address,
            guard=every(guard, *(t for t in literals(following.guard) if t not in literals(later[1]))),
        )
        starts = every(at_first(fill.runs), fill.box)
        if not (
            alignment.are_equivalent(fill.runs, loop.goes_on)
            and alignment.are_equivalent(first[2], at_first(fill.runs))
            and alignment.are_equivalent(later[2], every(fill.runs, ahead(fill.runs)))
            and alignment.are_equivalent(every(starts, first[1]), every(starts, at_first(guard)))
            and alignment.holds(every(starts, first[1]), equal(first[0].address, at_first(address)))
        ):
            fail(fill.in_tile.event, "the chunk that is loaded ahead may not be the next one")
        return current


def coordinates_of(transfer: Transfer, place: Term, facts: Facts, solver: Solver) -> Substitution:
    """Those of the cell that is `place` bytes into the tile, if there is such a cell."""
    found = dict.fromkeys(transfer.in_tile.event.coordinates, ZERO)
    rest = place - terms.offset_of(transfer.cell)
    for atoms, pitch in sorted(terms.monomials(transfer.cell), key=lambda part: -part[1]):
        if len(atoms) == 1 and pitch > 0:
            digit = facts.simplified(terms.floor_division("div", rest, terms.constant(pitch)))
            # A quotient that intervals leave open is mostly a constant, and products with it are hard for the solver.
            for quotient in [part for part in (digit, *digit.operands) if part.op == "div"][:1]:
                if (low := facts.range(quotient)[0]) > -inf and solver.holds(facts, equal(quotient, int(low))):
                    digit = digit - quotient + int(low)
            found[atoms[0]], rest = digit, rest - digit * pitch
    return Substitution(found)
