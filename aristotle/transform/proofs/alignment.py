"""Running a rewrite in step with its original.

Apart from copies and added barriers, the two must do the same things in the same order, under the same conditions
and with the same values. Loops agree by induction over their iterations. A step's own proof then deals with the
accesses that went elsewhere.
"""

from collections import deque
from collections.abc import Callable, Collection, Sequence
from math import inf
from typing import NamedTuple, NoReturn

from aristotle.transform.proofs import terms
from aristotle.transform.proofs.arithmetic import tag
from aristotle.transform.proofs.events import Demand, Effect, Happening, Repetition, Symbols, Touch, nested
from aristotle.transform.proofs.facts import Facts
from aristotle.transform.proofs.induction import Induction
from aristotle.transform.proofs.library import BARRIER
from aristotle.transform.proofs.solver import Solver, UnprovedError
from aristotle.transform.proofs.terms import FALSE, TRUE, ZERO, Substitution, Term, choose, equal, every, negation


class Running(NamedTuple):
    """A loop of the rewrite."""

    loop: Repetition
    original: Repetition | None  # None for a loop over chunks or over a tile's cells
    offset: Term  # the original's iterations before this loop's first
    goes_on: Term
    variables: dict[str, Term]  # at the start of an iteration, by name
    is_copy: bool = False
    is_defined: Term = TRUE  # the original's counters have not overflowed

    @property
    def has_come(self) -> Term:
        """What holds at the start of an iteration, because the one before it went on."""
        count, others = self.loop.count, self.loop.made - {self.loop.count}
        tests = every(*(test for test in terms.literals(self.goes_on) if test.symbols.isdisjoint(others)))
        return terms.implies(terms.at_most(1, count), Substitution({count: count - 1})(tests))


class Located(NamedTuple):
    """Something that the rewrite does, in terms that are its original's too."""

    event: Happening
    position: int  # in program order
    loops: tuple[Running, ...]
    condition: Term
    address: Term = ZERO
    value: Term = ZERO
    original: Happening | None = None
    original_address: Term = ZERO

    @property
    def premise(self) -> Term:
        """Its condition, and for a loop whose test it comes before, that the test held the last time."""
        known = set(terms.literals(self.condition))
        earlier = (running for running in self.loops if not known.issuperset(terms.literals(running.goes_on)))
        return every(self.condition, *(r.is_defined for r in self.loops), *(running.has_come for running in earlier))


class _Resumed(NamedTuple):
    """Where a loop stands after its chunks."""

    iterations: Term
    values: dict[str, Term]


class _Within(NamedTuple):
    loops: tuple[Running, ...]
    chunk: Term  # holds in the chunks that are around this place; outside them the original goes on alone


def fail(event: Happening, why: str) -> NoReturn:
    raise UnprovedError(f"{why}, on line {event.place.span.line} of the rewrite")


class Alignment:
    def __init__(
        self,
        symbols: Symbols,
        solver: Solver,
        facts: Facts,
        term: Substitution,
        added: Collection[str],
        chunk_counters: Collection[str] = (),
        is_redirected: Callable[[Term], bool] = lambda _: False,
    ) -> None:
        """`term` is transitive, and has the original's closed forms. `is_redirected` is given a new address."""
        self.symbols, self.solver, self.facts, self.term = symbols, solver, facts, term
        self.added, self.chunk_counters, self.is_redirected = added, chunk_counters, is_redirected
        self.forms = Substitution(term.replacements, is_transitive=True)
        self.induction = Induction(term, facts, solver)
        self.uniform = set(symbols.named.values())
        self.located: list[Located] = []

    def align(self, original: Sequence[Happening], rewrite: Sequence[Happening]) -> None:
        """Raises UnprovedError."""
        self._sequence(original, rewrite, _Within((), TRUE))

    def simple(self, term: Term) -> Term:
        return self.facts.simplified(self.term(term))

    def holds(self, premise: Term, goal: Term) -> bool:
        goal = every(*(part for part in terms.literals(goal) if part not in terms.literals(premise)))
        return goal is TRUE or self.solver.holds(self.facts.given(premise), goal)

    def are_equivalent(self, a: Term, b: Term) -> bool:
        return a is b or (self.holds(a, b) and self.holds(b, a))

    def is_uniform(self, *values: Term) -> bool:
        return all(value.symbols <= self.uniform for value in values)

    def _same(self, premise: Term, old: Term, new: Term, event: Happening, what: str) -> None:
        if not self.holds(premise, equal(self.term(old), self.term(new))):
            fail(event, f"{what} may differ from the original's")

    def _sequence(self, olds: Sequence[Happening], news: Sequence[Happening], within: _Within) -> None:
        waiting = deque(old for old in olds if not isinstance(old, Demand))
        resumed, first = None, len(self.located)

        def upcoming(new: Happening | None = None) -> Happening | None:
            while waiting and self._never_runs(waiting[0], new):
                waiting.popleft()
            return waiting[0] if waiting else None

        for new in news:
            if self.simple(new.condition) is FALSE or self._is_extra(new, within):
                continue
            old = upcoming(new)
            if _is_barrier(new) and not (old and _is_barrier(old) and self._runs_alike(old, new, within)):
                self._note(new, within)
            elif old is None or type(old) is not type(new):
                fail(new, "this is not what the original does next")
            elif isinstance(old, Repetition) and isinstance(new, Repetition):
                if new.carried.keys().isdisjoint(self.chunk_counters):
                    self._loop(old, new, within, resumed)
                    waiting.popleft()
                    resumed = None
                else:
                    resumed = fail(new, "a loop is cut twice") if resumed else self._chunks(old, new, within)
            else:
                self._event(waiting.popleft(), new, within)
        if old := upcoming():
            raise UnprovedError(f"the rewrite leaves out what {old.place.span.where} does")
        self._divisions([old for old in olds if isinstance(old, Demand)], first, within)

    def _never_runs(self, old: Happening, new: Happening | None) -> bool:
        """As in the other side of a branch that the group's tests settle. The solver is spared the usual cases."""
        condition, other = self.simple(old.condition), self.simple(new.condition) if new else TRUE
        if condition is FALSE or condition is TRUE or condition is other or (new and _is_barrier(new)):
            return condition is FALSE
        return self.holds(condition, FALSE) and (other is TRUE or not self.holds(other, FALSE))

    def _is_extra(self, new: Happening, within: _Within) -> bool:
        """Takes note of what has no counterpart in the original."""
        if isinstance(new, Repetition) and self._is_idle(new):
            for carried in new.carried.values():
                self.term.bind(carried.head, carried.entry)
                self.term.bind(carried.final, carried.next)
        elif isinstance(new, Repetition):
            inner = [event for event, _ in nested(new.body) if not isinstance(event, Demand | Repetition)]
            if not (inner and all(event.coordinates for event in inner) and set(new.carried) <= set(self.added)):
                return False
            self.induction.bind_heads(new, new.carried)
            running = self._running(new, None, ZERO)._replace(is_copy=True)
            self._sequence((), new.body, within._replace(loops=(*within.loops, running)))
        elif new.coordinates or isinstance(new, Demand):
            self._note(new, within)
        return bool(isinstance(new, Repetition | Demand) or new.coordinates)

    def _is_idle(self, new: Repetition) -> bool:
        """Whether it is a loop over chunks that ends before the first."""
        conditions = (new.goes_on, *(event.condition for event in new.body))
        return not new.carried.keys().isdisjoint(self.chunk_counters) and all(
            self.simple(c) is FALSE for c in conditions
        )

    def _note(self, new: Happening, within: _Within, old: Happening | None = None) -> None:
        located = Located(new, len(self.located), within.loops, self.simple(new.condition), original=old)
        if isinstance(new, Touch):
            located = located._replace(address=self.term(new.address), value=self.term(new.value))
        if isinstance(old, Touch):
            located = located._replace(original_address=self.term(old.address))
        self.located.append(located._replace(value=self.term(new.holds)) if isinstance(new, Demand) else located)

    def _divisions(self, olds: list[Demand], first: int, within: _Within) -> None:
        """A division is defined if the original divides by the same number whenever the rewrite does."""
        defined = every(*(terms.implies(self.simple(old.condition), self.term(old.holds)) for old in olds))
        for number, located in enumerate(self.located[first:], first):
            if isinstance(located.event, Demand) and located.event.is_division and located.loops == within.loops:
                self.located[number] = located._replace(value=terms.implies(defined, located.value))

    def _runs_alike(self, old: Happening, new: Happening, within: _Within) -> bool:
        return self.are_equivalent(every(self.simple(old.condition), within.chunk), self.simple(new.condition))

    def _event(self, old: Happening, new: Happening, within: _Within) -> None:
        if not self._runs_alike(old, new, within):
            fail(new, "this may not run exactly when the original does")
        runs = every(self.simple(old.condition), self.simple(new.condition))
        if isinstance(old, Touch) and isinstance(new, Touch):
            if (old.mode, tag(old.type), old.type.is_volatile) != (new.mode, tag(new.type), new.type.is_volatile):
                fail(new, "this access is of another kind than the original's")
            if not self.is_redirected(self.term(new.address)):
                self._same(runs, old.address, new.address, new, "an address")
            if new.mode == "read":
                self.term.bind(old.value, new.value)
            else:
                self._same(runs, old.value, new.value, new, "a stored value")
        elif isinstance(old, Effect) and isinstance(new, Effect):
            if (old.name, len(old.operands)) != (new.name, len(new.operands)):
                fail(new, "this call is not the original's")
            # An added barrier can stand in for the kernel's own, if it orders at least as much.
            is_stronger = _is_barrier(new) and new.operands[0] is terms.constant(3)
            for before, after in zip(old.operands, new.operands, strict=True) if not is_stronger else ():
                self._same(runs, before, after, new, "an argument")
            self.term.bind(old.value, new.value)
        self._note(new, within, old)

    def _running(self, new: Repetition, old: Repetition | None, offset: Term) -> Running:
        """Also settles whether a whole group goes round it together, and which variables it has alike."""
        alike = {carried.head: carried for carried in new.carried.values() if self.term(carried.head) is carried.head}
        while True:
            known = self.uniform | {new.count, *alike}
            values = {head: (self.simple(carried.entry), self.simple(carried.next)) for head, carried in alike.items()}
            kept = {head: alike[head] for head in alike if all(value.symbols <= known for value in values[head])}
            if len(kept) == len(alike):
                break
            alike = kept
        if self.simple(new.goes_on).symbols <= known:
            self.uniform |= known | {carried.final for carried in alike.values()}
        variables = {label.partition("#")[0]: self.term(carried.head) for label, carried in new.carried.items()}
        running = Running(new, old, offset, self.simple(new.goes_on), variables)
        if not old or self.simple(old.condition) is not self.simple(new.condition):
            return running
        heads = ((self.term(carried.head), carried.head.value[1]) for carried in old.carried.values())
        ends = [
            (low, head, high) for head, (low, high) in heads if head.op == "sum" or head is new.count if -inf < low < 0
        ]
        return running._replace(
            is_defined=every(*(terms.at_most(*pair) for end in ends for pair in (end[:2], end[1:])))
        )

    def _users(self, new: Repetition, old: Repetition) -> list[str]:
        """The labels of the variables that it shares with the original's loop."""
        labels = [label for label in new.carried if label not in self.added]
        if extra := set(labels) - old.carried.keys():
            fail(new, f"this loop changes `{min(extra)}`, and the original's does not")
        return labels

    def _closed(self, old: Repetition, label: str, iterations: Term) -> Term | None:
        """The original's value after so many iterations, where it has a closed form."""
        head = old.carried[label].head
        return (
            self.term(Substitution({old.count: iterations})(self.forms(head)))
            if head in self.forms.replacements
            else None
        )

    def _identify(self, old: Term, new: Term, active: Term, otherwise: Term | None = None) -> None:
        """The two symbols are equal where `active` holds."""
        if old not in self.forms.replacements:
            shared = new if otherwise is None else terms.renamed(new)
            self.term.bind(old, shared)
        if new not in self.term.replacements and (old in self.forms.replacements or otherwise):
            self.term.bind(new, choose(active, self.term(old), otherwise or terms.renamed(new)))

    def _loop(self, old: Repetition, new: Repetition, within: _Within, resumed: _Resumed | None) -> None:
        active, reached = every(self.simple(old.condition), within.chunk), self.simple(new.condition)
        labels = self._users(new, old)
        if len(labels) < len(old.carried) or not self.holds(active, reached):
            fail(new, "this loop may not do all that the original's does")
        # A loop that holds a barrier is also run by the work-items that skip the original's.
        is_wider = not self.holds(reached, active)
        for label in labels:
            entry = resumed.values[label] if resumed else old.carried[label].entry
            self._same(active, entry, new.carried[label].entry, new, f"the first value of `{label}`")
        offset = resumed.iterations if resumed else ZERO
        self.term.bind(old.count, offset + new.count)
        own = [label for label in new.carried if is_wider or label in self.added]
        self.induction.bind_heads(new, own)
        for label in labels:
            self._identify(old.carried[label].head, new.carried[label].head, active if is_wider else TRUE)
        self._sequence(old.body, new.body, within._replace(loops=(*within.loops, self._running(new, old, offset))))
        if not self.are_equivalent(
            every(self.simple(old.goes_on), within.chunk), every(self.simple(new.goes_on), active)
        ):
            fail(new, "this loop may not end when the original's does")
        for label in labels:
            self._same(active, old.carried[label].next, new.carried[label].next, new, f"the next value of `{label}`")
        self.induction.bind_finals(new, own, self.induction.trips(new) if own else None)
        for label in labels:
            entry, head, after, final = new.carried[label]
            is_idle = is_wider and self.holds(
                every(reached, negation(active)), equal(self.term(after), self.term(head))
            )
            self._identify(
                old.carried[label].final, final, active if is_wider else TRUE, self.term(entry) if is_idle else None
            )

    def _chunks(self, old: Repetition, new: Repetition, within: _Within) -> _Resumed:
        """A loop whose every iteration does a fixed number of the original's, before those that are left."""
        active, labels = every(self.simple(old.condition), within.chunk), self._users(new, old)
        own = [label for label in new.carried if label in self.added]
        self.induction.bind_heads(new, own)
        is_users = [
            isinstance(e, Repetition)
            and not all(x.coordinates or isinstance(x, Demand | Repetition) for x, _ in nested(e.body))
            for e in new.body
        ]
        steps = new.body[is_users.index(True)] if sum(is_users) == 1 else None
        if not isinstance(steps, Repetition) or not self.holds(active, self.simple(new.condition)):
            fail(new, "this loop has no one loop over a chunk, or may be skipped")
        self.induction.bind_heads(steps, [label for label in steps.carried if label in self.added])
        size, going = self.induction.trips(steps), self.simple(new.goes_on)
        if (
            size is None
            or size.op != "constant"
            or size is ZERO
            or not self.are_equivalent(every(going, active), self.simple(steps.condition))
        ):
            fail(steps, "a chunk may have no fixed length, or may not run when it should")
        done = new.count * size
        for label in labels:
            self._same(active, old.carried[label].entry, new.carried[label].entry, new, f"the first value of `{label}`")
            if form := self._closed(old, label, done):
                self.term.bind(new.carried[label].head, choose(active, form, terms.renamed(new.carried[label].head)))
        inside, at = within._replace(loops=(*within.loops, self._running(new, None, ZERO))), is_users.index(True)
        self._sequence((), new.body[:at], inside)
        self._one_chunk(old, new, steps, size, inside._replace(chunk=every(within.chunk, going)))
        self._sequence((), new.body[at + 1 :], inside)
        chunks = self.induction.trips(new) or terms.symbol("chunks", (0, inf))
        self.induction.bind_finals(new, own, chunks)
        values = {}
        for label in old.carried:
            values[label] = self._closed(old, label, chunks * size) or terms.symbol(
                label, old.carried[label].head.value[1]
            )
        for label in labels:
            entry, head, after, final = new.carried[label]
            end = steps.carried[label].final if label in steps.carried else head
            self._same(every(going, active), end, after, new, f"the next value of `{label}`")
            self._same(
                every(self.simple(new.condition), negation(every(going, active))), head, after, new, f"`{label}`"
            )
            self.term.bind(final, choose(active, values[label], self.term(entry)))
        return _Resumed(chunks * size, values)

    def _one_chunk(self, old: Repetition, chunks: Repetition, new: Repetition, size: Term, within: _Within) -> None:
        labels, reached, done = self._users(new, old), self.simple(new.condition), chunks.count * size
        for label in old.carried:
            is_carried = label in labels and label in chunks.carried
            entry = self._closed(old, label, done) or (chunks.carried[label].head if is_carried else None)
            if entry is None or (label in chunks.carried and not is_carried):
                fail(new, f"`{label}` is not carried from one chunk to the next")
            if label in labels:
                self._same(reached, entry, new.carried[label].entry, new, f"the first value of `{label}`")
        self.term.bind(old.count, done + new.count)
        for label in labels:
            self._identify(old.carried[label].head, new.carried[label].head, TRUE)
        is_inside = terms.at_most(new.count + 1, size)
        inside = _Within((*within.loops, self._running(new, old, done)), every(within.chunk, is_inside))
        self._sequence(old.body, new.body, inside)
        going, old_going = every(reached, is_inside), self.simple(old.goes_on)
        if not self.holds(going, old_going):
            fail(new, "a chunk may go past the end of the original's loop")
        for label in labels:
            _, head, after, final = new.carried[label]
            self._same(every(going, old_going), old.carried[label].next, after, new, f"the next value of `{label}`")
            self._same(every(reached, negation(is_inside)), head, after, new, f"`{label}`")
            if form := self._closed(old, label, done + size):
                self.term.bind(final, form)


def _is_barrier(event: Happening) -> bool:
    return isinstance(event, Effect) and event.name == BARRIER
