"""What a kernel does, in program order and with its helpers inlined, for any launch and any arguments."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from aristotle.ir.bounds import Range
from aristotle.ir.expr import ZERO, Expr
from aristotle.ir.tree import KernelEntry, Language, Node, Span, Storage, Type
from aristotle.ir.unknowns import Unknowns
from aristotle.ir.vocabulary import Vocabulary, vocabulary

GROUP_COUNTS = ("groups_x", "groups_y", "groups_z")


@dataclass(frozen=True, eq=False)
class Region:
    """An array in global, constant or local memory, or an image."""

    name: str
    storage: Storage
    type: Type  # of the pointer or the array, as declared
    span: Span
    is_argument: bool = False
    view_of: Region | None = None  # for another name of a local array. Events are recorded for that array.
    is_remote: bool = False  # the view is of the array in another group of the cluster
    is_aligned: bool = False  # by an attribute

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
class SourceLoop:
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


class ControlContext(NamedTuple):
    loops: tuple[SourceLoop, ...]
    guard: tuple[Expr, ...]  # all of these hold
    calls: tuple[Span, ...]  # the calls that lead from the kernel to here


class MemoryAccess(NamedTuple):
    """One access. It starts `offset * unit` bytes into the region."""

    context: ControlContext
    node: Node
    region: Region
    mode: Literal["read", "write", "atomic"]
    offset: Expr
    unit: int
    type: Type
    alignment: int  # in bytes; a compiler splits an access that is wider
    value: Expr | None  # what is read, or written
    view: Region | None = None  # the name that it goes through, if that is not the region's own


class Barrier(NamedTuple):
    context: ControlContext
    node: Node
    scope: Literal["group", "warp", "unknown"]
    reach: Literal["group", "cluster", "grid"] = "group"  # who else it waits for
    fences_local: bool = True
    returns: tuple[ControlContext, ...] = ()  # of the kernel's own, that come before it


class CopyFence(NamedTuple):
    """The end of a batch of asynchronous copies, or a wait for batches."""

    context: ControlContext
    node: Node
    kind: Literal["commit", "wait", "wait for all"]
    pending: int = 0  # the latest batches, which a wait leaves under way


class LoopExit(NamedTuple):
    """A break or a return from inside loops."""

    context: ControlContext
    node: Node
    depth: int  # the loops that go on


class BulkAccess(NamedTuple):
    """The bytes of a local array that a library's function, or another group, touches. They are rows of one length."""

    kind: Literal["matrix", "copy", "collective", "remote"]
    mode: Literal["read", "write", "atomic"]
    team: Literal["item", "warp", "group"]  # who makes it together
    start: Expr
    row_bytes: Expr
    rows: int = 1
    pitch_bytes: Expr = ZERO
    alignment: int = 1


class UnanalysableAccess(NamedTuple):
    """Something that touches memory, or steers the kernel, in a way that cannot be followed."""

    context: ControlContext
    node: Node
    region: Region | None
    reason: str
    may_write: bool = True
    bulk: BulkAccess | None = None  # enough to look for faults, though not to predict


Event = MemoryAccess | Barrier | CopyFence | LoopExit | UnanalysableAccess


class Decision(NamedTuple):
    """A branch in the kernel's own body, or a call that may give one of its arguments, as a clamp does."""

    context: ControlContext
    node: Node
    value: Expr  # the branch's test, or the call's result
    arguments: tuple[Expr, ...] = ()


class ArithmeticWork(NamedTuple):
    """Arithmetic on data, in the loops that it cannot be hoisted from."""

    loops: tuple[SourceLoop, ...]
    guard: tuple[Expr, ...]
    plain: int
    special: int


class PrivateAccess(NamedTuple):
    """To a private array, at an offset that is no constant."""

    context: ControlContext
    key: int  # of its variable
    offset: Expr  # in bytes
    bytes: int
    is_store: bool


class Size(NamedTuple):
    """A whole number that is the same for all work-items."""

    label: str  # how the user names it
    constant: int | None = None
    type: Type | None = None  # of one that the host passes, whose label is then its spelling


@dataclass(frozen=True, eq=False)
class Trace:
    entry: KernelEntry
    language: Language
    events: tuple[Event, ...]
    work: tuple[ArithmeticWork, ...]
    regions: tuple[Region, ...]
    sizes: dict[str, Size]
    unknowns: Unknowns
    narrowed: tuple[tuple[Expr, Range], ...] = ()  # values that are taken to fit a range, as for a short or mul24
    decisions: tuple[Decision, ...] = ()  # those that depend on no data
    private: tuple[PrivateAccess, ...] = ()

    @property
    def name(self) -> str:
        return self.entry.function.name

    @property
    def words(self) -> Vocabulary:
        return vocabulary(self.language)

    @cached_property
    def accesses(self) -> list[MemoryAccess]:
        return [event for event in self.events if isinstance(event, MemoryAccess)]

    @cached_property
    def unanalysable(self) -> list[UnanalysableAccess]:
        return [event for event in self.events if isinstance(event, UnanalysableAccess)]

    @cached_property
    def loops(self) -> list[SourceLoop]:
        """Each after those around it."""
        return list(dict.fromkeys(loop for event in self.events for loop in event.context.loops))


def span_in_kernel(event: Event) -> Span:
    """Where the event stands in the main file: itself, or else the innermost call there that leads to it."""
    spans = (event.node.span, *reversed(event.context.calls))
    return next((span for span in spans if not span.path), spans[0])
