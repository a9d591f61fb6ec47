"""What each size does in a kernel, which tells what value is plausible for it."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Literal, NamedTuple, get_args

from aristotle.ir.expr import GLOBAL_IDS, GROUP_IDS, LOCAL_IDS, ONE, Expr, nodes
from aristotle.ir.kernel import GRID_SIZES, GROUP_SIZES
from aristotle.ir.linear import Term, terms
from aristotle.ir.logic import slack, unwrapped
from aristotle.ir.trace import GROUP_COUNTS, MemoryAccess, SourceLoop, Trace
from aristotle.ir.unknowns import has_unknown, is_unknown

# In order of precedence, for a size that does several things.
Role = Literal["extent", "bins", "radius", "window", "total", "length", "tile", "pitch", "shift", "stride", "offset"]
_ORDER: tuple[Role, ...] = get_args(Role)

AXIS_OF = {id_: axis for ids in (GLOBAL_IDS, LOCAL_IDS, GROUP_IDS) for axis, id_ in enumerate(ids)}
LAUNCH_SIZES = frozenset((*GRID_SIZES, *GROUP_SIZES, *GROUP_COUNTS))


class SizeRoles(NamedTuple):
    of: dict[str, Role]
    every: dict[str, set[Role]]
    axes: dict[str, int]  # of the sizes that bound an id, or stand for the group's side
    byte_pitches: dict[str, int]  # the size of an element, for pitches that count bytes


def size_names(trace: Trace) -> frozenset[str]:
    return LAUNCH_SIZES.union(trace.sizes)


def sums(expr: Expr, sizes: frozenset[str]) -> Iterator[tuple[Term, ...]]:
    """The terms of an expression, and of every sum inside it."""
    found = terms(expr, sizes)
    yield found
    for term in found:
        for operand in term.atom.operands:
            yield from sums(operand, sizes)


@lru_cache(maxsize=4)
def roles(trace: Trace) -> SizeRoles:
    finder = _Finder(trace)
    for access in trace.accesses:
        finder.index(access)
        if access.mode == "atomic" and access.region.storage == "global":
            finder.bins(access)
    for test in dict.fromkeys(test for event in trace.events for test in event.context.guard):
        finder.bound(test)
    for loop in trace.loops:
        finder.loop(loop)
    every = {size: finder.found[size] for size in trace.sizes if size in finder.found}
    chosen = {size: min(found, key=_ORDER.index) for size, found in every.items()}
    return SizeRoles(chosen, every, finder.axes, finder.byte_pitches)


class _Finder:
    def __init__(self, trace: Trace) -> None:
        self.sizes = size_names(trace)
        self.loops = {loop.name: loop for loop in trace.loops}
        self.found: dict[str, set[Role]] = {}
        self.axes: dict[str, int] = {}
        self.byte_pitches: dict[str, int] = {}
        self.windows: set[str] = set()
        self.shifts: set[str] = set()  # sizes that are added to an index

    def note(self, names: frozenset[str], role: Role) -> None:
        for size in names & self.sizes:
            self.found.setdefault(size, set()).add(role)

    def index(self, access: MemoryAccess) -> None:
        self.note(access.offset.names, "offset")
        whole = terms(access.offset, self.sizes) if access.region.storage != "local" else ()
        pitches = frozenset().union(*(term.scale.names for term in whole if term.atom != ONE))
        self.shifts.update(*(term.scale.names - pitches for term in whole if term.atom == ONE))
        for found in sums(access.offset, self.sizes):
            moving = [term for term in found if term.atom != ONE]
            added = [term.scale.names for term in found if term.atom == ONE and term.scale != ONE]
            for term in moving:
                self.scale(term, moving, access, added)
                self.inside(term.atom)

    def bins(self, access: MemoryAccess) -> None:
        """The sizes that limit the data in an atomic's index."""
        data = frozenset(filter(is_unknown, access.offset.names))
        for part in (part for whole in (access.offset, *access.context.guard) for part in nodes(whole)):
            if part.op in ("%", "min", "<", "<=", ">", ">=") and not data.isdisjoint(part.names):
                for limit in (side for side in part.operands if side.names <= self.sizes):
                    self.note(limit.names, "bins")

    def scale(self, term: Term, moving: list[Term], access: MemoryAccess, added: list[frozenset[str]]) -> None:
        variable = term.atom.text
        for size in term.scale.names:
            finer = [other for other in moving if size not in other.scale.names]
            # `a[i*n + k]` is a column of a matrix, and `x[i*inc + offset]` a strided vector.
            has_column = any(size not in names and "off" not in min(names).lower() for names in added)
            self.note(frozenset([size]), "pitch" if finer or has_column else "stride")
            if finer and access.unit < access.alignment and term.factor == 1:
                self.byte_pitches[size] = access.alignment // access.unit
            is_group_start = variable in GROUP_IDS and term.factor == 1
            is_tile = is_group_start and any(t.atom.text == LOCAL_IDS[AXIS_OF[variable]] for t in finer)
            if is_tile and not any(size in other.scale.names for other in moving if other.atom.text in LOCAL_IDS):
                self.note(frozenset([size]), "tile")
                self.axes.setdefault(size, AXIS_OF[variable])
            elif finer and access.region.storage == "local":
                self.note(frozenset([size]), "tile")
        alongside = (
            other.atom.text for other in moving if (other.scale, abs(other.factor)) == (term.scale, abs(term.factor))
        )
        if variable in self.loops and self.loops[variable].step == ONE and any(id_ in AXIS_OF for id_ in alongside):
            self.windows.add(variable)

    def inside(self, atom: Expr) -> None:
        if atom.op in ("/", "%"):
            self.note(atom.operands[1].names, "pitch")
        elif atom.op in ("<<", ">>"):
            self.note(atom.operands[1].names, "shift")
        elif atom.op in ("min", "&"):
            for limit, limited in (atom.operands, atom.operands[::-1]):
                if limit.names <= self.sizes:
                    self.limit(limit.names, limited.names)
        elif atom.op == "?:":
            self.bound(atom.operands[0])

    def limit(self, sizes: frozenset[str], variables: frozenset[str]) -> None:
        axes = [AXIS_OF[id_] for id_ in sorted(variables) if id_ in GLOBAL_IDS or id_ in GROUP_IDS]
        self.note(sizes, "extent" if axes else "pitch")
        for size in sizes if axes else ():
            self.axes.setdefault(size, axes[0])

    def bound(self, test: Expr) -> None:
        self.note(test.names, "offset")
        if test.op in ("&&", "||"):
            for operand in test.operands:
                self.bound(operand)
        elif test.op in ("<", "<=", ">", ">=") and not has_unknown(test):
            margin = slack(Expr(test.op, tuple(map(unwrapped, test.operands))))
            found = terms(margin, self.sizes) if margin else ()
            limited = frozenset().union(*(term.atom.names for term in found if term.factor < 0)) - self.sizes
            if limited and not any(term.factor > 0 and term.atom.text in AXIS_OF for term in found):
                limits = [term.scale for term in found if term.atom == ONE and term.factor > 0 and term.scale != ONE]
                # In `x - border < width`, the border is no bound.
                for limit in [candidate for candidate in limits if candidate.text not in self.shifts] or limits[-1:]:
                    self.limit((limit.operands[0] if limit.op in ("/", ">>") else limit).names, limited)
            for term in found:
                self.inside(term.atom)

    def loop(self, loop: SourceLoop) -> None:
        self.note(loop.test.names | loop.start.names, "offset")
        self.note(loop.step.names, "stride")
        if loop.stop is None:
            self.note(loop.test.names, "length")
            return
        rising = frozenset().union(*(t.expr.names for t in terms(loop.stop, self.sizes) if t.factor > 0))
        falling = {t.scale.text for t in terms(loop.start, self.sizes) if t.factor < 0 and t.atom == ONE}
        starts_at_item = not loop.start.names.isdisjoint(GLOBAL_IDS + GROUP_IDS)
        if not loop.step.names.isdisjoint((*GRID_SIZES, *GROUP_COUNTS)):
            self.note(rising, "total")
        elif rising & falling:
            self.note(rising & falling, "radius")
        elif loop.name in self.windows or (starts_at_item and not rising.isdisjoint(AXIS_OF)):
            self.note(rising, "window")
        else:
            self.note(rising, "length")
