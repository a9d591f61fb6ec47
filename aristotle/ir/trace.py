"""What a kernel does, in program order and with its helpers inlined, for any launch and any arguments."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from aristotle.ir.expr import Expr
from aristotle.ir.tree import Entry, Language, Node, Span, Storage, Type
from aristotle.ir.unknowns import Unknowns

GROUP_COUNTS = ("groups_x", "groups_y", "groups_z")


@dataclass(frozen=True, eq=False)
class Region:
    """An array in global, constant or local memory, or an image."""

    name: str
    storage: Storage
    type: Type  # of the pointer or the array, as declared
    span: Span
    is_argument: bool = False

    @property
    def bytes(self) -> int | None:
        return self.type.bytes if self.type.kind != "pointer" and self.type.bytes > 0 else None

    @property
    def element(self) -> Type:
        element = self.type.inner if self.type.kind == "pointer" and self.type.inner else self.type
        while element.kind == "array" and element.inner:
            element = element.inner
        return element


@dataclass(eq=False)
class Repeat:
    """A loop. Its variable goes from `start` by `step` while `test` holds. A loop that does not count up
    in the source gets a variable that counts its iterations.
    """

    name: str
    node: Node
    start: Expr
    step: Expr
    test: Expr
    stop: Expr | None = None  # where `test` could be solved for the variable
    is_cut_short: bool = False  # it can end before `stop`
    leader: int | None = None  # the key of the source's variable, where that is the loop's


class Context(NamedTuple):
    loops: tuple[Repeat, ...]
    guard: tuple[Expr, ...]  # all of these hold
    calls: tuple[Span, ...]  # the calls that lead from the kernel to here


class Touch(NamedTuple):
    """One access. It starts `offset * unit` bytes into the region."""

    context: Context
    node: Node
    region: Region
    mode: Literal["read", "write", "atomic"]
    offset: Expr
    unit: int
    type: Type
    alignment: int  # in bytes; a compiler splits an access that is wider
    value: Expr | None  # what is read, or written


class Barrier(NamedTuple):
    context: Context
    node: Node
    scope: Literal["group", "warp", "unknown"]


class Leave(NamedTuple):
    """A break or a return from inside loops."""

    context: Context
    node: Node
    depth: int  # the loops that go on


class Gap(NamedTuple):
    """Something that touches memory, or steers the kernel, in a way that cannot be followed."""

    context: Context
    node: Node
    region: Region | None
    reason: str
    may_write: bool = True


Event = Touch | Barrier | Leave | Gap


class Work(NamedTuple):
    """Arithmetic on data, in the loops that it cannot be hoisted from."""

    loops: tuple[Repeat, ...]
    guard: tuple[Expr, ...]
    plain: int
    special: int


class Size(NamedTuple):
    """A whole number that is the same for all work-items."""

    label: str  # how the user names it
    constant: int | None = None
    type: Type | None = None  # of one that the host passes, whose label is then its spelling


@dataclass(frozen=True, eq=False)
class Trace:
    entry: Entry
    language: Language
    events: tuple[Event, ...]
    work: tuple[Work, ...]
    regions: tuple[Region, ...]
    sizes: dict[str, Size]
    unknowns: Unknowns

    @property
    def name(self) -> str:
        return self.entry.function.name

    @cached_property
    def touches(self) -> list[Touch]:
        return [event for event in self.events if isinstance(event, Touch)]

    @cached_property
    def gaps(self) -> list[Gap]:
        return [event for event in self.events if isinstance(event, Gap)]

    @cached_property
    def loops(self) -> list[Repeat]:
        """Each after those around it."""
        return list(dict.fromkeys(loop for event in self.events for loop in event.context.loops))


def span_in_kernel(event: Event) -> Span:
    """Where the event stands in the main file: itself, or else the innermost call there that leads to it."""
    spans = (event.node.span, *reversed(event.context.calls))
    return next((span for span in spans if not span.path), spans[0])
