"""From a trace and its facts to the kernel description that the predictor takes."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from aristotle.errors import InputError
from aristotle.frontend.source.binding import Binding
from aristotle.frontend.source.borders import with_one_border
from aristotle.frontend.source.builtins import IMAGE_REASON
from aristotle.frontend.source.compiled import (
    CompiledAccess,
    as_measured,
    may_alias,
    unsigned_arrays,
    waiting_loops,
    with_updates,
    without_shift,
)
from aristotle.frontend.source.elements import element_of, indices_of
from aristotle.frontend.source.facts import LaunchFacts
from aristotle.frontend.source.folding import Unfolding, changed, unfold_launch
from aristotle.frontend.source.indirect import SUPPOSED_TABLE, item_element, stand_in, table_index, why_not_followed
from aristotle.frontend.source.interpreter import interpret_group, middle
from aristotle.frontend.source.machine import description_name
from aristotle.frontend.source.own_local import own_local
from aristotle.frontend.source.refusals import source_refusal
from aristotle.frontend.source.scratch import scratch_of
from aristotle.ir.arithmetic import place_arithmetic, unrolls
from aristotle.ir.checks import CONSTANT_BYTES
from aristotle.ir.describe import describe
from aristotle.ir.description import has_unused_reads, read_description, shape_text
from aristotle.ir.element import ELEMENTS
from aristotle.ir.expr import GLOBAL_IDS, ONE, ZERO, Expr, all_of, apply, const, name, substitute
from aristotle.ir.kernel import GRID_SIZES, GROUP_SIZES, Access, Array, Kernel, Mode, Ops, OwnLocal
from aristotle.ir.linear import Term, simplify, terms
from aristotle.ir.logic import slack
from aristotle.ir.parse import OPEN_DRAW
from aristotle.ir.simplify import without_splits
from aristotle.ir.trace import Event, MemoryAccess, Region, Trace, UnanalysableAccess
from aristotle.ir.unknowns import has_unknown

_PLAIN_IN_SPECIAL = 2  # what a measured special operation includes
_TEXTURE_SPREAD = 2  # NVIDIA's texture units serve 4 lanes a cycle, so a warp takes as long as 8 wavefronts
_LONGEST_STRIDE = 1024
_MOST_STORE_ARRAYS = 3
_TRIPS = {False: 4, True: 32}


class UnmodelledAccess(NamedTuple):
    region: Region | None
    event: Event
    reason: str
    depends_on_data: bool


class Simplifications(NamedTuple):
    """How a description's expressions come from the trace's. They hold at its sizes; a rewrite must test them."""

    binding: Binding
    shifts: dict[Region, int]  # elements that were taken off every index
    margins: dict[int, list[Expr]]  # by the id of an access: these are zero or more wherever it runs
    unfoldings: list[Unfolding]


class SourceDescription(NamedTuple):
    kernel: Kernel | None  # None if it touches no global memory at this launch
    regions: dict[str, Region]  # of the arrays that can be predicted
    labels: dict[str, str]  # what messages call each of those
    accesses: dict[Access, list[MemoryAccess]]
    unfollowed: tuple[UnmodelledAccess, ...]
    assumed: tuple[str, ...]
    is_ranged: bool  # the description stands for one end of a range that depends on data
    simplifications: Simplifications


def describe_trace(
    trace: Trace, facts: LaunchFacts, is_scattered: bool = True, supposes_tables: bool = False
) -> SourceDescription:
    """What depends on data is taken at its most scattered, or else at its most regular. Raises UnreadableError.

    With `supposes_tables`, a read whose index has no bound is taken for one of a short table.
    """
    describer = _Describer(trace, facts, is_scattered, supposes_tables)
    try:
        return describer.run()
    except InputError as error:
        raise source_refusal(error, describer.map_sources, trace.words) from None


def stand_in_kernel(trace: Trace, facts: LaunchFacts) -> Kernel | None:
    """For a kernel with no description, as none of its arrays is followed: a kernel with like traffic."""
    describer = _Describer(trace, facts, is_scattered=True, supposes_tables=False)
    try:
        describer.run()
        return describer.kernel()[0] if describer.uses else None
    except InputError as error:
        raise source_refusal(error, describer.map_sources, trace.words) from None


class _Describer:
    def __init__(self, trace: Trace, facts: LaunchFacts, is_scattered: bool, supposes_tables: bool) -> None:
        self.trace = trace
        self.facts = facts
        self.is_scattered = is_scattered
        self.supposes_tables = supposes_tables
        self.bind = Binding(trace, facts, _TRIPS[is_scattered])
        self.simplifications = Simplifications(self.bind, {}, {}, [])
        self.uses: list[tuple[Array, CompiledAccess]] = []
        self.regions: dict[str, Region] = {}
        self.labels: dict[str, str] = {}
        self.map_sources: list[Event] = []
        self.unfollowed: dict[Region | None, UnmodelledAccess] = {}
        self.stand_ins: dict[Region | None, Array] = {}
        self.assumed: dict[str, None] = {}
        self.is_ranged = False
        self.names: set[str] = set()
        self.waits = waiting_loops(trace)

    def run(self) -> SourceDescription:
        by_region: dict[Region, list[MemoryAccess]] = {}
        for event in self.trace.events:
            is_access = isinstance(event, MemoryAccess | UnanalysableAccess)
            if is_access and self.bind.guard(event.context.guard, event.context.loops) is not None:
                if isinstance(event, UnanalysableAccess):
                    self.unanalysable(event)
                elif isinstance(event, MemoryAccess) and event.region.storage != "local":
                    by_region.setdefault(event.region, []).append(event)
        for region in (region for region in self.trace.regions if region in by_region):
            self.array(region, by_region[region])
        kernel, accesses = self.kernel() if self.regions else (None, {})
        if kernel and any(loop.name in kernel.loops for loop in self.bind.open_ended):
            self.is_ranged = True
            self.assume("a loop whose length depends on data runs {} to {} times".format(*_TRIPS.values()))
        for loop in (loop for loop, bound in self.bind.loops.items() if bound is None):
            self.assume(f"the loop on line {loop.node.span.line} is skipped at these sizes, with all that it accesses")
        unfollowed, assumed = tuple(self.unfollowed.values()), tuple(self.assumed)
        return SourceDescription(
            kernel, self.regions, self.labels, accesses, unfollowed, assumed, self.is_ranged, self.simplifications
        )

    def assume(self, text: str) -> None:
        self.assumed[text] = None

    def name(self, label: str) -> str:
        self.names.add(chosen := description_name(label, self.names))
        return chosen

    def unanalysable(self, access: UnanalysableAccess) -> None:
        region = access.region
        if region and region.storage == "local":
            return
        self.unfollowed.setdefault(region, UnmodelledAccess(region, access, access.reason, depends_on_data=False))
        self.is_ranged = True
        loops = tuple(filter(None, map(self.bind.loops.get, access.context.loops)))
        is_image = access.reason == IMAGE_REASON
        if self.is_scattered or loops:
            if region not in self.stand_ins:
                element = ELEMENTS["float4" if self.is_scattered or is_image else "float"]
                self.stand_ins[region] = Array(self.name(region.name if region else "unfollowed"), element)
            # It is at another place in every turn, so that no two are taken for one.
            index, stride = item_element(self.facts) * (_TEXTURE_SPREAD if is_image else 1), 1
            for loop in reversed(loops):
                low, high = self.bind.ranges[loop.name]
                index, stride = index + name(loop.name) * stride, min(_LONGEST_STRIDE, stride * (high - low + 1))
            self.uses.append((self.stand_ins[region], CompiledAccess(access, "read", index, loops, ())))  # type: ignore[arg-type]

    def array(self, region: Region, accesses: list[MemoryAccess]) -> None:
        element, uses = element_of(accesses), []
        for access in accesses:
            guard = self.bind.guard(access.context.guard, access.context.loops) or ()
            known = tuple(test for test in guard if not has_unknown(test))
            if known != guard:
                self.assume("conditions that depend on data are true")
            loops = tuple(filter(None, map(self.bind.loops.get, access.context.loops)))
            loops += self.waits.get(id(access), ())
            mode: Mode = "update" if access.mode == "atomic" else access.mode
            for index in indices_of(access, self.bind(access.offset), element, self.bind.sizes):
                followed = self.followed(access, self.without_splits(index, access, known), element.bytes)
                uses.append(CompiledAccess(access, mode, followed, loops, known))
        self.simplifications.shifts[region], uses = without_shift(uses)
        uses = with_updates(self.with_one_border(uses))
        reads = [use for use in uses if use.mode == "read"]
        # Stores that move differently, as to both halves of a symmetric matrix, are modelled as separate arrays.
        stores: dict[frozenset[Term], list[CompiledAccess]] = {}
        for use in (use for use in uses if use.mode != "read"):
            moving = frozenset(term for term in terms(use.index, self.bind.sizes) if term.atom != ONE)
            has_room = moving in stores or len(stores) < _MOST_STORE_ARRAYS
            stores.setdefault(moving if has_room else next(iter(stores)), []).append(use)
        for number, part in enumerate(filter(None, (reads, *stores.values()))):
            if any(use.mode == "update" for use in part):
                part = [use._replace(mode="update") for use in part]
            label = f"{region.name}_stores" if number else region.name
            array = Array(self.name(label), element, "constant" if self.is_constant(region, part) else "global")
            self.uses += [(array, use) for use in part]
            if region not in self.unfollowed:
                self.regions[array.name] = region
                where = part[0].source_access.node.span.where
                self.labels[array.name] = f"{region.name} (stores on {where})" if number else region.name
        if reads and stores and region not in self.unfollowed:
            self.assume(f"no {self.trace.words.item} reads an element of `{region.name}` that another one writes")

    def is_constant(self, region: Region, uses: list[CompiledAccess]) -> bool:
        reaches = [self.bind.reach(use.index) or (0, CONSTANT_BYTES) for use in uses]
        elements = max(high for _, high in reaches) - min(low for low, _ in reaches) + 1
        fits = elements * max(use.source_access.alignment for use in uses) <= CONSTANT_BYTES
        return region.storage == "constant" and fits and uses[0].mode == "read"

    def followed(self, access: MemoryAccess, index: Expr, element_bytes: int) -> Expr:
        region = access.region
        if access.mode == "atomic":
            self.unfollowed.setdefault(region, UnmodelledAccess(region, access, "it is updated by atomics", True))
        if not has_unknown(index) and self.bind.reach(index):
            return index
        self.is_ranged = True
        table = table_index(index, access, element_bytes, self.bind, self.is_scattered)
        if table is not None and access.mode == "read":
            self.assume(
                f"the index into `{region.name}` is anything from the same in all {self.trace.words.item}s to random"
            )
            return table
        if self.supposes_tables and access.mode == "read":
            return stand_in(index, access, element_bytes, self.bind, True, SUPPOSED_TABLE)
        self.unfollowed.setdefault(region, UnmodelledAccess(region, access, *why_not_followed(index, self.trace)))
        return table or stand_in(index, access, element_bytes, self.bind, self.is_scattered)

    def holds(self, access: MemoryAccess, guard: tuple[Expr, ...], *margins: Expr) -> bool:
        """Whether these are zero or more wherever the access runs."""
        slacks = (ZERO, *filter(None, map(slack, guard)))
        for margin in margins:
            if not any((self.bind.reach(simplify(margin - known)) or (-1,))[0] >= 0 for known in slacks):
                return False
        self.simplifications.margins.setdefault(id(access), []).extend(margins)
        return True

    def without_splits(self, index: Expr, access: MemoryAccess, guard: tuple[Expr, ...]) -> Expr:
        return (
            index if has_unknown(index) else without_splits(index, self.bind.sizes, partial(self.holds, access, guard))
        )

    def with_one_border(self, uses: list[CompiledAccess]) -> list[CompiledAccess]:
        def holds(number: int, margin: Expr) -> bool:
            return self.holds(uses[number].source_access, uses[number].guard, margin)

        indices = with_one_border([use.index for use in uses], self.bind.sizes, holds)
        return [use._replace(index=index) for use, index in zip(uses, indices, strict=True)]

    def kernel(self) -> tuple[Kernel, dict[Access, list[MemoryAccess]]]:
        facts, trace = self.facts, self.trace
        # Loops run in the order of their first accesses, and reads after the last store would be given one more.
        if has_unused_reads(
            Kernel(
                tuple(Access(array, use.index, use.mode, use.loops) for array, use in self.uses),
                facts.group,
                facts.group,
            ).body
        ):
            self.uses.sort(key=lambda each: each[1].mode != "read")
        guards = [use.guard for _, use in self.uses if isinstance(use.source_access, MemoryAccess)] or [()]
        loop_names = {loop.name for loop in self.bind.loops}
        common = [t for t in guards[0] if t.names.isdisjoint(loop_names) and all(t in guard for guard in guards)]
        given = [
            Access(array, use.index, use.mode, use.loops, all_of(test for test in use.guard if test not in common))
            for array, use in self.uses
        ]
        used = Kernel(tuple(given), facts.group, facts.group, guard=all_of(common)).expressions
        names = frozenset().union(*(expr.names for expr in used))
        # The kernel sees the launch's size after rounding.
        grid = facts.grid if names.isdisjoint(GRID_SIZES) else tuple(facts.sizes[size] for size in GRID_SIZES)
        launch = dict(zip(GRID_SIZES + GROUP_SIZES, grid + facts.group, strict=True))
        aliases = {size: known.label for size, known in trace.sizes.items() if known.label in launch}
        renamed = {size: key for size, key in aliases.items() if facts.values.get(size, launch[key]) == launch[key]}
        runtime = {size for size, known in trace.sizes.items() if known.constant is None} | (names & set(GRID_SIZES))
        kernel = Kernel(
            tuple(given),
            (grid[0], grid[1], grid[2]),
            facts.group,
            tuple(sorted((size, facts.values.get(size, 0)) for size in names & trace.sizes.keys() - renamed.keys())),
            frozenset(renamed.get(size, size) for size in runtime if size in names or size in renamed),
            all_of(test for test in common if not self.is_bounds_check(test, grid)),
            self.ops(),
            may_alias(trace),
        )
        kernel = self.with_open_lengths(kernel)
        if renamed:
            kernel = changed(kernel, partial(substitute, replacements={s: name(aliases[s]) for s in renamed}))
        kernel, self.simplifications.unfoldings[:] = unfold_launch(kernel)
        if kernel.grid != grid:
            groups = trace.words.groups_of(shape_text(kernel.group))
            self.assume(f"the flat launch behaves like a grid of {shape_text(kernel.grid)} in {groups}")
        sources = {access: use.source_access for access, (_, use) in zip(kernel.accesses, self.uses, strict=True)}
        distinct, self.map_sources = tuple(sources), list(sources.values())
        checked = read_description(_with_open_draws(describe(replace(kernel, accesses=distinct)))).kernel
        final = dict(zip(distinct, checked.accesses, strict=False))
        accesses: dict[Access, list[MemoryAccess]] = {}
        for access, (_, use) in zip(kernel.accesses, self.uses, strict=True):
            accesses.setdefault(final[access], []).append(use.source_access)
        checked = replace(checked, ops=as_measured(checked))
        unrolled, operands = self.unrolled(checked), self.operands(checked)
        checked = replace(checked, unrolled=unrolled, operands=operands, own_local=self.own_local())
        checked = replace(checked, unsigned=unsigned_arrays(checked, accesses))
        return replace(checked, scratch=scratch_of(self.bind)) if trace.private else checked, accesses

    def with_open_lengths(self, kernel: Kernel) -> Kernel:
        """A length that data gives is an argument, since the compiler cannot unroll that loop whole."""
        loops = [kernel.loops[loop.name] for loop in self.bind.open_ended if loop.name in kernel.loops]
        if not loops:
            return kernel
        taken = {*kernel.sizes, *kernel.loops}
        lengths = {loop: description_name(f"{loop.name}_turns", taken) for loop in loops}
        opened = {loop: loop._replace(stop=name(length)) for loop, length in lengths.items()}
        accesses = (each._replace(loops=tuple(map(opened.get, each.loops, each.loops))) for each in kernel.accesses)
        return replace(
            kernel,
            accesses=tuple(accesses),
            args=tuple(sorted((*kernel.args, *((length, loop.stop.value) for loop, length in lengths.items())))),
            runtime_args=kernel.runtime_args.union(lengths.values()),
        )

    def own_local(self) -> OwnLocal:
        if not any(access.region.storage == "local" for access in self.trace.accesses):
            return OwnLocal()
        return own_local(self.bind, interpret_group(self.trace, self.facts, middle(self.facts)))

    def unrolled(self, kernel: Kernel) -> frozenset[str]:
        """Without those that are short enough to count as unrolled anyway."""
        asked, arithmetic = {loop.name for loop in self.trace.loops if loop.node.value}, place_arithmetic(kernel)
        blocks = (block for block in kernel.body.walk()[1:] if block.loops[-1].name in asked)
        return frozenset(block.loops[-1].name for block in blocks if not unrolls(kernel, arithmetic, block))

    def operands(self, kernel: Kernel) -> frozenset[str]:
        regions = ((array, self.regions.get(array.name)) for array in kernel.arrays if array.space == "constant")
        return frozenset(array.name for array, region in regions if region and not region.is_argument)

    def is_bounds_check(self, test: Expr, grid: Sequence[int]) -> bool:
        """A description's grid implies the check for a last group that is not whole."""
        margin = slack(substitute(test, {size: const(value) for size, value in self.facts.values.items()}))
        sides = zip(GLOBAL_IDS, grid, self.facts.group, strict=True)
        return any(items % side and margin == slack(apply("<", name(id_), items)) for id_, items, side in sides)

    def ops(self) -> Ops:
        plain, special = item_ops(self.bind)
        return Ops(*(min(2**40, max(0, round(count))) for count in (plain - _PLAIN_IN_SPECIAL * special, special)))


def item_ops(bind: Binding) -> tuple[float, float]:
    """The plain and the special operations of one work-item."""
    plain = special = 0.0
    for work in bind.trace.work:
        if bind.guard(work.guard, work.loops) is not None:
            times = bind.repeats(work.loops)
            plain, special = plain + times * work.plain, special + times * work.special
    return plain, special


def _with_open_draws(description: dict[str, Any]) -> dict[str, Any]:
    """The description's reader gives each access and iteration its own draw."""
    for entry in description["maps"]:
        entry["index"] = entry["index"].replace(f", {OPEN_DRAW})", ")")
    return description
