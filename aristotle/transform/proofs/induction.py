"""Closed forms for the variables that a loop moves by a fixed step."""

from collections.abc import Iterable, Sequence
from functools import partial, reduce

from aristotle.transform.proofs import terms
from aristotle.transform.proofs.events import Carried, Happening, Repetition
from aristotle.transform.proofs.facts import Facts
from aristotle.transform.proofs.solver import Solver
from aristotle.transform.proofs.terms import FALSE, ZERO, Substitution, Term, at_most, every, literals, negation


class Induction:
    def __init__(self, term: Substitution, facts: Facts, solver: Solver) -> None:
        """The forms are bound in `term`, which is transitive."""
        self.term, self.facts, self.solver = term, facts, solver

    def bind_heads(self, loop: Repetition, labels: Iterable[str]) -> None:
        """To their values after `loop.count` iterations, for those of these variables that have such a form."""
        for carried in (loop.carried[label] for label in labels):
            if carried.head not in self.term.replacements and (form := self._form(loop, carried)):
                self.term.bind(carried.head, form)

    def _form(self, loop: Repetition, carried: Carried) -> Term | None:
        going = self.facts.given(self.term(loop.goes_on))
        after = going.simplified(self.term(carried.next))
        bare = after.operands[0] if after.op == "wrap" else after
        step = bare - going.simplified(carried.head)
        if not step.symbols.isdisjoint(loop.made):
            return None
        form = self.term(carried.entry) + loop.count * step
        if after is bare:
            return form
        low, size = after.value
        never_wraps = self.solver.holds(going, every(at_most(low, bare), at_most(bare, low + size - 1)))
        return form if never_wraps else terms.wrap(form, low, size)

    def trips(self, loop: Repetition) -> Term | None:
        """The iterations that go on, where the loop is reached and its tests fail once the count is large enough."""
        fixed, limits = [], []
        for test in literals(self.facts.given(self.term(loop.condition)).simplified(self.term(loop.goes_on))):
            if test.symbols.isdisjoint(loop.made):
                fixed.append(test)
                continue
            margin = test.operands[0] if test.op == ">=0" else ZERO
            rate = -dict(terms.monomials(margin)).get((loop.count,), 0)
            first = margin + loop.count * rate
            if rate <= 0 or not first.symbols.isdisjoint(loop.made):
                return None
            limits.append(terms.floor_division("div", first, terms.constant(rate)) + 1)
        if FALSE in fixed or not limits:
            return ZERO if FALSE in fixed else None
        least = reduce(partial(terms.extreme, "min"), limits)
        return terms.choose(every(*fixed), terms.extreme("max", least, ZERO), ZERO)

    def bind_finals(self, loop: Repetition, labels: Iterable[str], trips: Term | None) -> None:
        """For those that have forms, and that the last test leaves as they are."""
        leaving = self.facts.given(self.term(loop.condition), negation(self.term(loop.goes_on)))
        for carried in (loop.carried[label] for label in labels):
            head = self.term(carried.head)
            if trips and head is not carried.head and leaving.simplified(self.term(carried.next) - head) is ZERO:
                self.term.bind(carried.final, Substitution({loop.count: trips})(head))

    def bind_all(self, events: Sequence[Happening]) -> None:
        for loop in (event for event in events if isinstance(event, Repetition)):
            self.bind_heads(loop, loop.carried)
            self.bind_all(loop.body)
            # A variable that an inner loop moves has a step once that loop's end is known.
            self.bind_heads(loop, loop.carried if any(isinstance(event, Repetition) for event in loop.body) else ())
            self.bind_finals(loop, loop.carried, self.trips(loop))
