"""The proof of a gathered kernel. For any launch and any arguments at which the original is defined:

1. It does just what the original does, but that some additions go to a bin, or to a register that is added to a bin.
2. Such an addition has the original's amount, its result is unused, and the bin stands for the original's element.
3. The group zeroes each bin once, and adds each that is not zero to its element once, behind barriers that all reach.
4. Nothing else touches a bin. After a gathered addition, the work-item touches the bins' elements only to add to them,
   and a barrier orders its earlier accesses to them before the flush.
5. No fence tells other groups that the additions are done.
6. No added arithmetic overflows or divides by zero.

It does not check what no memory model promises: that atomics of different widths on the same bytes are ordered, or
that a work-item, another kernel or the host sees an addition by polling while the group runs. Nor does it check that
the bins fit the device, or a template's other instances, whose tests send them to the original statements.
"""

from collections.abc import Iterator, Mapping, Sequence

from aristotle.ir.tree import Node, walk
from aristotle.transform.gathering.targets import discarded, is_fence, reached_bodies
from aristotle.transform.proofs import terms
from aristotle.transform.proofs.alignment import Alignment, Located, fail
from aristotle.transform.proofs.bins import FlushedBins, added_by, flushed_bins, is_same_address
from aristotle.transform.proofs.certificates import GatheringCertificate
from aristotle.transform.proofs.comparison import Comparison, Parsed
from aristotle.transform.proofs.events import PRIVATE, Effect, Happening, Touch, nested
from aristotle.transform.proofs.gathered_parts import parts_of
from aristotle.transform.proofs.solver import UnprovedError
from aristotle.transform.proofs.terms import ONE, TRUE, ZERO, Term, at_most, equal, every, negation
from aristotle.transform.steps.effects import synchronisation_finder
from aristotle.transform.steps.gathering import check_exits

_ADDITION = "atomic addition"


def prove_gathering(original: Parsed, rewrite: Parsed, certificate: GatheringCertificate) -> None:
    """Raises RefusalError with the obligation that was not proved."""
    unit, entry = original
    check_exits(entry.function, unit)
    bodies = reached_bodies(entry.function, unit)
    if any(is_fence(part) for body in bodies for part in walk(body)):
        raise UnprovedError("a fence may tell other groups that the updates are done")
    parts, flag = parts_of(rewrite[1], certificate), terms.symbol("gathers", (0, 1))
    stand_ins = {certificate.gathers: flag} if certificate.gathers else {}
    both = Comparison(original, (rewrite[0], parts.work), stand_ins, flags=certificate.copies)
    bins = flushed_bins(rewrite[0], parts.frame, both.symbols, both.solver, both.added)
    for events in (both.original.events, both.rewrite.events):
        _unify_additions(events)
    tests = terms.as_test(both.rewrite.values.get(certificate.gathers or "", ONE))
    unused = [node for body in bodies for node in discarded(body)]
    for premise, value in [(tests, ONE), *([(TRUE, ZERO)] if stand_ins else [])]:
        alignment = both.aligned(premise, {flag: value}, is_redirected=lambda at: not at.symbols.isdisjoint(bins))
        if alignment.facts.is_contradictory:
            raise UnprovedError("the run-time tests never pass")
        if synchronisation_finder(unit)(entry.function.body) and not alignment.is_uniform(tests):
            raise UnprovedError("the work-items of a group may not agree on the run-time tests")
        _Additions(alignment, bins, unused).check()


def _unify_additions(events: Sequence[Happening]) -> None:
    """An increment, a subtraction and an addition of the same amount become the same event."""
    for event, _ in nested(events):
        if isinstance(event, Touch) and (amount := added_by(event)):
            event.value = terms.function(_ADDITION, terms.ANY, amount)
            event.type = event.type._replace(is_signed=False, is_volatile=False)


class _Additions:
    def __init__(self, alignment: Alignment, bins: Mapping[Term, FlushedBins], unused: Sequence[Node]) -> None:
        self.alignment, self.bins, self.unused = alignment, bins, set(map(id, unused))

    def check(self) -> None:
        located = self.alignment.located
        for at in (at for at in located if isinstance(at.event, Effect) and not at.original):
            fail(at.event, "the original has no such barrier")
        for at in (at for at in located if not at.address.symbols.isdisjoint(self.bins)):
            if not self._is_addition(at):
                fail(at.event, "only an addition whose result is unused can go to a bin")
            used = {self._check_address(at, *way) for way in _ways(at.address, at.condition)}
            for other in (other for other in located if other.original and not self._is_addition(other)):
                is_repeated = bool(at.loops and other.loops) and at.loops[0] is other.loops[0]
                for bins in filter(None, used):
                    if is_repeated or other.position > at.position or not bins.follows_global:
                        self._check_apart(other, bins)

    def _is_addition(self, at: Located) -> bool:
        is_sum = isinstance(at.event, Touch) and at.value.op == "function" and at.value.value[0] == _ADDITION
        return is_sum and at.original is not None and id(at.original.node) in self.unused

    def _check_address(self, at: Located, address: Term, condition: Term) -> FlushedBins | None:
        assert isinstance(at.event, Touch)
        base, goals = self.alignment.symbols.base_of(address), []
        bins = self.bins.get(base) if base else None
        if base and bins:
            offset, size = address - base, bins.cell_bytes
            is_cell = equal(terms.floor_division("mod", offset, terms.constant(size)), 0)
            goals = [
                at_most(0, offset),
                at_most(offset + size, bins.bytes),
                is_cell,
                equal(ZERO + size, at.event.type.bytes),
            ]
            address = bins.start + offset
        if not self.alignment.holds(condition, every(*goals, is_same_address(address, at.original_address))):
            fail(at.event, "this may not go to the original's element, or to the bin that stands for it")
        return bins

    def _check_apart(self, other: Located, bins: FlushedBins) -> None:
        event, is_apart = other.original, True
        if isinstance(event, Effect):
            is_apart = not any(self._may_alias(self.alignment.term(at), bins) for at in event.addresses)
        elif isinstance(event, Touch) and self._may_alias(address := other.original_address, bins):
            sides = at_most(address + event.type.bytes, bins.start), at_most(bins.start + bins.bytes, address)
            is_apart = self.alignment.holds(other.condition, terms.some(sides))
        if not is_apart:
            fail(other.event, "this may touch an element whose updates wait in the bins; declare the pointers restrict")

    def _may_alias(self, address: Term, bins: FlushedBins) -> bool:
        symbols = self.alignment.symbols
        if address.op == "choose":
            return any(self._may_alias(side, bins) for side in address.operands[1:])
        base, own = symbols.base_of(address), symbols.base_of(bins.start)
        if base is PRIVATE or base is None or own is None or base is own:
            return base is not PRIVATE
        one, other = symbols.allocations[base], symbols.allocations[own]
        is_restricted = one.is_argument and other.is_argument and (one.type.is_restrict or other.type.is_restrict)
        return one.storage == other.storage and "pointer" in (one.type.kind, other.type.kind) and not is_restricted


def _ways(address: Term, condition: Term) -> Iterator[tuple[Term, Term]]:
    if address.op != "choose":
        yield address, condition
        return
    test, then, otherwise = address.operands
    yield from _ways(then, every(condition, test))
    yield from _ways(otherwise, every(condition, negation(test)))
