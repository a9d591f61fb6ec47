"""The state of a work-item that is executed on symbols.

There is one path, under a condition: an assignment takes effect where the condition holds, and a jump makes it false.
So `if (a) { x; y; }` and `if (a) x; if (a) y;` leave the same terms.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from aristotle.frontend.source.values import alignment
from aristotle.ir.tree import Node, TranslationUnit, Type
from aristotle.transform.proofs import terms
from aristotle.transform.proofs.arithmetic import Arithmetic, tag
from aristotle.transform.proofs.events import Demand, Effect, Happening, Symbols, Touch
from aristotle.transform.proofs.terms import FALSE, TRUE, ZERO, Range, Term, literals
from aristotle.transform.refusals import refuse


class Additions(NamedTuple):
    """How to treat what a step added. The variables are given by name."""

    variables: Collection[str] = ()
    symbols: Mapping[str, Term] = {}  # these variables read as a symbol, and their values are kept beside
    coordinates: Collection[Term] = ()  # among those symbols
    arithmetic: Collection[int] = ()  # the ids of the nodes that must not overflow


class Assignment(NamedTuple):
    condition: Term
    value: Term
    earlier: "Assignment | None"


@dataclass(eq=False)
class Register:
    """A private variable whose address is never taken."""

    key: int
    label: str
    type: Type
    latest: Assignment


class Location(NamedTuple):
    register: Register | None
    offset: Term  # in bytes; the address, if there is no register

    def moved(self, size_bytes: Term | int) -> "Location":
        return Location(self.register, self.offset + size_bytes)


class AddressTakenError(Exception):
    """The variable of this key must be kept in memory, and the execution started again."""


class ItemState(Arithmetic):
    def __init__(self, unit: TranslationUnit, symbols: Symbols, additions: Additions) -> None:
        super().__init__(unit.language)
        self.unit, self.symbols, self.additions = unit, symbols, additions
        self.condition = TRUE
        self.events: list[Happening] = []
        self.calls: tuple[Node, ...] = ()
        self.coordinates: dict[Term, Term] = {}
        self.made: list[Term] = []

    def fresh(self, name: str, within: Range) -> Term:
        self.made.append(terms.symbol(name, within))
        return self.made[-1]

    def read(self, register: Register, condition: Term | None = None) -> Term:
        """Its value where the condition holds."""
        known = set(literals(condition or self.condition))
        cases: list[tuple[Term, Term]] = []
        assignment: Assignment | None = register.latest
        while assignment:
            open_parts = [part for part in literals(assignment.condition) if part not in known]
            test = terms.every(*open_parts)
            is_excluded = any(terms.negation(part) in known for part in open_parts)
            if not is_excluded and (not open_parts or terms.every(*known, test) is not FALSE):
                cases.append((test, assignment.value))
                if test is TRUE:
                    break
                known.update(literals(terms.negation(test)))
            assignment = assignment.earlier
        value = cases.pop()[1]
        for test, then in reversed(cases):
            value = terms.choose(test, then, value)
        return value

    def write(self, register: Register, value: Term) -> None:
        earlier: Assignment | None = register.latest
        if earlier and earlier.condition is self.condition:
            earlier = earlier.earlier
        register.latest = Assignment(self.condition, value, earlier)

    def load(self, where: Location, node: Node, type_: Type, aligned: int = 0) -> Term:
        if where.register is None:
            return self.touch(node, "read", where.offset, type_, None, aligned)
        whole = self.read(where.register)
        return whole if _is_whole(where, type_) else self.part(whole, where.offset, type_)

    def store(self, where: Location, node: Node, type_: Type, value: Term, aligned: int = 0) -> Term:
        if where.register is None:
            self.touch(node, "write", where.offset, type_, value, aligned)
        elif self.coordinates:
            # All copies have the same symbols for their coordinates.
            refuse(node, "a copy changes a variable, which could take a coordinate out of it")
        elif _is_whole(where, type_):
            self.write(where.register, value)
        else:
            self.write(where.register, self.with_part(self.read(where.register), where.offset, type_, value))
        return value

    def address(self, where: Location) -> Term:
        if where.register:
            raise AddressTakenError(where.register.key)
        return where.offset

    def touch(
        self,
        node: Node,
        mode: Literal["read", "write", "atomic"],
        at: Term,
        type_: Type,
        value: Term | None,
        aligned: int,
    ) -> Term:
        value = value or self.fresh(f"loaded on line {node.span.line}", self.range(type_))
        here = node, self.calls, self.condition, self.coordinates
        self.events.append(Touch(*here, mode, at, type_, value, aligned or alignment(type_)))
        return value

    def effect(self, node: Node, name: str, operands: list[Term], type_: Type, is_addressing: bool = True) -> Term:
        value = self.fresh(name, self.range(type_))
        pairs = zip(operands, node.children if is_addressing else (), strict=False)
        addresses = tuple(operand for operand, child in pairs if child.type.kind == "pointer")
        self.events.append(
            Effect(node, self.calls, self.condition, self.coordinates, name, tuple(operands), value, addresses)
        )
        return value

    def demand(self, node: Node, holds: Term, is_division: bool = False) -> None:
        if holds is not TRUE:
            self.events.append(Demand(node, self.calls, self.condition, self.coordinates, holds, is_division))


def _is_whole(where: Location, type_: Type) -> bool:
    return where.offset is ZERO and where.register is not None and tag(where.register.type) == tag(type_)
