"""What one work-item does, exactly: the result of executing a kernel on symbols."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from aristotle.ir.tree import Node, Storage, Type
from aristotle.transform.proofs import terms
from aristotle.transform.proofs.terms import Range, Term

_LONGEST_SIDE = 2**16
_HIGHEST_ADDRESS = 2**62


class Allocation(NamedTuple):
    """What a base address points at."""

    name: str
    storage: Storage
    type: Type  # of the pointer or the array
    is_argument: bool


class Viewpoint(NamedTuple):
    """The work-item that code runs as."""

    ids: tuple[Term, ...]  # symbols that tell it from the others of its group
    sides: tuple[Term, ...]
    value: Callable[[str, int], Term | None] | None = None  # of OpenCL's function for an axis, if not the launch's own


class Symbols:
    """Those that a kernel shares with its rewrite: its arguments, its arrays and its launch."""

    def __init__(self) -> None:
        self.named: dict[str, Term] = {}
        self.allocations: dict[Term, Allocation] = {}
        self.local_ids = tuple(terms.symbol(f"l{axis}", (0, _LONGEST_SIDE - 1)) for axis in "xyz")
        self.group_sizes = tuple(self.shared(f"#group size {axis}", (1, _LONGEST_SIDE)) for axis in "xyz")
        self.viewpoint = Viewpoint(
            self.local_ids, self.group_sizes
        )  # the original's, unless a rewrite is being executed
        self._unset: dict[str, Term] = {}

    def shared(self, name: str, within: Range) -> Term:
        """A value that all work-items of a group see alike."""
        if name not in self.named:
            self.named[name] = terms.symbol(name, within)
        return self.named[name]

    def base(self, key: str, allocation: Allocation) -> Term:
        address = self.shared(key, (0, _HIGHEST_ADDRESS))
        self.allocations.setdefault(address, allocation)
        return address

    def unset(self, label: str, within: Range) -> Term:
        if label not in self._unset:
            self._unset[label] = terms.symbol(f"unset {label}", within)
        return self._unset[label]

    def base_of(self, address: Term) -> Term | None:
        """None where it may point into any of several arrays, or came from memory."""
        if any(
            atoms and atoms[0].op == "function" and atoms[0].value[0] == "private"
            for atoms, _ in terms.monomials(address)
        ):
            return PRIVATE
        bases = address.symbols & self.allocations.keys()
        base = next(iter(bases)) if len(bases) == 1 else None
        return base if base and base not in (address - base).symbols else None


PRIVATE = terms.symbol("private")  # stands for the base of every private variable whose address is taken


@dataclass(eq=False)
class Happening:
    node: Node
    calls: tuple[Node, ...]  # that lead from the kernel to it
    condition: Term
    coordinates: Mapping[Term, Term]  # inside a copy: the symbols for a cell's coordinates, and their values

    @property
    def place(self) -> Node:
        return self.calls[0] if self.calls else self.node


@dataclass(eq=False)
class Touch(Happening):
    """An access to memory."""

    mode: Literal["read", "write", "atomic"]
    address: Term  # in bytes
    type: Type
    value: Term  # a new symbol for what is read, or else what is stored
    alignment: int


@dataclass(eq=False)
class Effect(Happening):
    """A barrier, an exchange, an atomic's operation, or any other call that is more than arithmetic."""

    name: str
    operands: tuple[Term, ...]
    value: Term
    addresses: tuple[Term, ...]  # those among the operands


@dataclass(eq=False)
class Demand(Happening):
    """What an operation needs in order to be defined."""

    holds: Term
    is_division: bool


class Carried(NamedTuple):
    """A variable that a loop changes."""

    entry: Term
    head: Term  # a symbol for its value at the start of an iteration
    next: Term  # at the end of that iteration, or where it leaves the loop
    final: Term  # a symbol for its value after the loop


@dataclass(eq=False)
class Repetition(Happening):
    """One iteration of a loop, from its test to its step."""

    count: Term  # a symbol for the iterations before this one
    goes_on: Term
    carried: dict[str, Carried]  # by the variable's label, which is its name unless that hides another
    body: list[Happening] = field(default_factory=list)
    made: set[Term] = field(default_factory=set)  # the symbols that can differ between iterations


def nested(
    events: Sequence[Happening], loops: tuple[Repetition, ...] = ()
) -> Iterator[tuple[Happening, tuple[Repetition, ...]]]:
    for event in events:
        yield event, loops
        if isinstance(event, Repetition):
            yield from nested(event.body, (*loops, event))
