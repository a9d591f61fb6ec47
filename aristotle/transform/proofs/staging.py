"""The proof of a staged kernel. For any launch and any arguments at which the original is defined:

1. Where a run-time test fails, it does just what the original does.
2. Otherwise it does the same, but that some accesses go to a cell which stands for the original's element.
3. A fill stays within what the original reads, and a write-back stores just what the original stores.
4. A whole group reaches each barrier, and barriers separate a tile's fills, uses and write-backs.
5. Accesses that change their order touch different bytes.
6. No added arithmetic overflows or divides by zero.
"""

from collections.abc import Mapping

from aristotle.transform.proofs import terms
from aristotle.transform.proofs.alignment import Alignment, Located, fail
from aristotle.transform.proofs.certificates import StagingCertificate, TileHints
from aristotle.transform.proofs.comparison import Comparison, Parsed
from aristotle.transform.proofs.enumeration import Enumeration
from aristotle.transform.proofs.events import Touch
from aristotle.transform.proofs.facts import Facts
from aristotle.transform.proofs.ordering import Ordering, Span, common_loops, span_of
from aristotle.transform.proofs.solver import UnprovedError
from aristotle.transform.proofs.terms import ONE, TRUE, ZERO, Term, at_most, equal, every
from aristotle.transform.proofs.transfers import Transfer, Transfers, coordinates_of, is_prefix
from aristotle.transform.proofs.witnesses import Witnesses

_MOST_COORDINATE = 2**31 - 1


def prove_staging(original: Parsed, rewrite: Parsed, certificate: StagingCertificate) -> None:
    """Raises RefusalError with the obligation that was not proved."""
    staged = terms.symbol(certificate.staged, (0, 1))
    coordinates = coordinate_symbols(certificate)
    stand_ins = {certificate.staged: staged, **coordinates}
    both = Comparison(original, rewrite, stand_ins, list(coordinates.values()), certificate.flags)
    tests, symbols, tiles = both.rewrite.values.get(certificate.staged), both.symbols, tiles_of(both, certificate)

    fallback = both.aligned(TRUE, {staged: ZERO}, certificate.chunk_counters)
    if tests is None or not _is_uniform(terms.as_test(tests), fallback):
        raise UnprovedError("the work-items of a group may not agree on the run-time tests")
    for at in (at for at in fallback.located if at.event.coordinates):
        fail(at.event, "a copy runs although a run-time test has failed")
    Ordering(fallback).check_barriers()

    alignment = both.aligned(
        terms.as_test(tests), {staged: ONE}, certificate.chunk_counters, lambda at: symbols.base_of(at) in tiles
    )
    prove_tiles(both, alignment, tiles)


def coordinate_symbols(certificate: StagingCertificate) -> dict[str, Term]:
    return {name: terms.symbol(name, (-_MOST_COORDINATE - 1, _MOST_COORDINATE)) for name in certificate.coordinates}


def tiles_of(both: Comparison, certificate: StagingCertificate) -> dict[Term, TileHints]:
    named = both.symbols.named
    return {named[hints.name]: hints for hints in certificate.tiles if hints.name in both.added & named.keys()}


def prove_tiles(both: Comparison, alignment: Alignment, tiles: Mapping[Term, TileHints]) -> None:
    """Where the run-time tests pass."""
    if alignment.facts.is_contradictory:
        raise UnprovedError("the run-time tests never pass")
    ordering = Ordering(alignment)
    ordering.check_barriers()
    transfers = Transfers(alignment, Enumeration(alignment), list(tiles))
    proof = _TileProof(alignment, Witnesses(alignment, both.original.events, both.rewrite.values))
    for tile, hints in tiles.items():
        fills, drains = transfers.fills[tile], transfers.drains[tile]
        uses = [at for at in alignment.located if at.original and both.symbols.base_of(at.address) is tile]
        ordering.check_tile([fill.in_tile for fill in fills], uses, [drain.in_tile for drain in drains])
        proof.check(tile, hints, uses, fills, drains)
    ordering.check_arrays(proof.tiles, proof.spans)


def _is_uniform(test: Term, alignment: Alignment) -> bool:
    """A local id is uniform where the group's side along it has been tested to be 1."""
    alike = every(*(part for part in terms.literals(test) if alignment.is_uniform(part)))
    return alignment.is_uniform(Facts().given(alike).given(*alignment.facts.premises).simplified(test))


def _comes_between(other: Located, use: Located, fill: Transfer | None, drain: Transfer | None) -> bool:
    """Whether another fill can run after the use's own, and before the use or its write-back."""
    if drain and use.position < other.position < drain.in_tile.position:
        return True
    return any(not is_prefix(common_loops(other, use), own.stretch) for own in (fill, drain) if own)


class _TileProof:
    def __init__(self, alignment: Alignment, witnesses: Witnesses) -> None:
        self.alignment, self.witnesses = alignment, witnesses
        self.tiles: dict[int, Term] = {}
        self.spans: dict[int, Span] = {}

    def check(
        self, tile: Term, hints: TileHints, uses: list[Located], fills: list[Transfer], drains: list[Transfer]
    ) -> None:
        if self.alignment.symbols.allocations[tile].storage != "local":
            raise UnprovedError(f"`{hints.name}` is not in local memory")
        stores: dict[int, list[Located]] = {drain.in_tile.position: [] for drain in drains}
        for use in uses:
            assert isinstance(use.event, Touch)
            fill = next((t for t in reversed(fills) if t.in_tile.position < use.position), None)
            drain = next((t for t in drains if t.in_tile.position > use.position), None)
            if any(_comes_between(other.in_tile, use, fill, drain) for other in fills if other is not fill):
                fail(use.event, "the tile may be filled again while this cell is in use")
            if fill and drain and fill.stretch != drain.stretch:
                fail(use.event, "a tile is filled and written back in different loops")
            if (
                use.event.mode == "atomic"
                or use.event.type.is_volatile
                or not (drain if use.event.mode == "write" else fill or drain)
            ):
                fail(use.event, "this cell is never filled, or never written back")
            for transfer in filter(None, (fill, drain)):
                self._check_cell(use, tile, transfer, hints.table_bytes)
            if drain and use.event.mode == "write":
                stores[drain.in_tile.position].append(use)
            elif (
                drain and not fill and not any(self._has_stored(store, use) for store in stores[drain.in_tile.position])
            ):
                fail(use.event, "this cell may be read before it is written")
            self.tiles[use.position], self.spans[use.position] = tile, span_of(use.event.mode, fill, drain)
        for fill in fills:
            self.witnesses.check_bounds(fill, hints.witnesses, hints.table_bytes)
        for drain in drains:
            self.witnesses.check_stored(drain, hints.witnesses, stores[drain.in_tile.position], tile)

    def _check_cell(self, use: Located, tile: Term, transfer: Transfer, table_bytes: int | None) -> None:
        """Each cell that the access covers is copied from or to the element that the original accesses."""
        assert isinstance(use.event, Touch)
        size, premise = use.event.type.bytes, use.premise
        if table_bytes and (base := self.alignment.symbols.base_of(use.original_address)):
            premise = every(
                premise, at_most(base, use.original_address), at_most(use.original_address + size, base + table_bytes)
            )
        facts = self.alignment.facts.given(premise)
        goals = [transfer.runs]
        for offset in range(0, size, transfer.bytes):
            place = facts.simplified(use.address - tile + offset)
            at = coordinates_of(transfer, place, facts, self.alignment.solver)
            is_element = equal(at(transfer.address), use.original_address + offset)
            goals.append(every(at(transfer.box), equal(at(transfer.cell), place), at(transfer.guard), is_element))
        is_whole = size % transfer.bytes == 0 and use.event.alignment <= transfer.bytes
        if not (
            is_whole
            and is_prefix(transfer.stretch, use.loops)
            and all(self.alignment.holds(premise, goal) for goal in goals)
        ):
            fail(use.event, "this cell may not stand for the element that the original accesses")

    def _has_stored(self, store: Located, load: Located) -> bool:
        assert isinstance(store.event, Touch) and isinstance(load.event, Touch)
        is_covering = is_prefix(store.loops, load.loops) and store.event.type.bytes >= load.event.type.bytes
        return is_covering and self.alignment.holds(
            load.condition, every(store.condition, equal(store.address, load.address))
        )
