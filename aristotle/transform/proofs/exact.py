"""The accesses to be staged, as a description that holds for any grid and any sizes."""

from collections.abc import Collection
from typing import NamedTuple

from aristotle.frontend.source.binding import Binding
from aristotle.frontend.source.borders import with_one_border
from aristotle.frontend.source.elements import element_of, indices_of
from aristotle.frontend.source.facts import LaunchFacts
from aristotle.frontend.source.indirect import table_index, why_not_followed
from aristotle.frontend.source.machine import description_name
from aristotle.ir.expr import ZERO, Expr, all_of, const, nodes, substitute
from aristotle.ir.kernel import GRID_SIZES, Access, Array, Kernel, Mode
from aristotle.ir.linear import simplify
from aristotle.ir.logic import slack, unwrapped
from aristotle.ir.parse import OPEN_DRAW
from aristotle.ir.trace import Barrier, MemoryAccess, Region, Trace, UnanalysableAccess
from aristotle.ir.unknowns import has_unknown
from aristotle.transform.plan.view import UnstageableError
from aristotle.transform.proofs.proving import Prover


class AccessSite(NamedTuple):
    """One element of one access in the source."""

    source_access: MemoryAccess
    access: Access
    index: Expr  # type: ignore[assignment]  # as it is, with any data in it
    guard: tuple[Expr, ...]  # without conditions on data
    is_certain: bool  # it has no such condition, and its loops run to their ends


class ExactKernel(NamedTuple):
    kernel: Kernel
    sites: list[AccessSite]
    regions: dict[Array, Region]
    bind: Binding
    common: tuple[Expr, ...]  # the conditions under which a work-item does anything


def exact_kernel(trace: Trace, facts: LaunchFacts, staged: Collection[Region]) -> ExactKernel:
    if any(isinstance(event, Barrier) for event in trace.events) or any(r.storage == "local" for r in trace.regions):
        raise UnstageableError(f"the kernel already uses {trace.words.local_memory} or barriers")
    bind = Binding(trace, facts, is_exact=True)
    events = (event for event in trace.events if isinstance(event, MemoryAccess | UnanalysableAccess))
    guards = [bind.tests(event.context.guard) for event in events]
    common = tuple(
        test for test in guards[0] if _is_launch_only(test, trace) and all(test in guard for guard in guards)
    )
    regions: dict[Array, Region] = {}
    sites: list[AccessSite] = []
    for region in staged:
        accesses = [access for access in trace.accesses if access.region is region]
        _check(trace, region, accesses)
        array = Array(description_name(region.name, (own.name for own in regions)), element_of(accesses))
        regions[array] = region
        sites += _sites(array, accesses, bind, common)
    grid = facts.sizes
    kernel = Kernel(
        tuple(dict.fromkeys(site.access for site in sites)),
        (grid[GRID_SIZES[0]], grid[GRID_SIZES[1]], grid[GRID_SIZES[2]]),
        facts.group,
        tuple(sorted((size, facts.values.get(size, 0)) for size in trace.sizes)),
        frozenset((*GRID_SIZES, *(size for size, known in trace.sizes.items() if known.constant is None))),
        all_of(common),
    )
    return ExactKernel(kernel, sites, regions, bind, common)


def _is_launch_only(test: Expr, trace: Trace) -> bool:
    """Whether it can be worked out at the top of the kernel."""
    passed = all(
        trace.sizes[size].type or trace.sizes[size].constant is not None for size in test.names & trace.sizes.keys()
    )
    return passed and not has_unknown(test) and test.names.isdisjoint(loop.name for loop in trace.loops)


def _check(trace: Trace, region: Region, accesses: list[MemoryAccess]) -> None:
    for gap in trace.unanalysable:
        if gap.region is region or (gap.region is None and gap.may_write):
            raise UnstageableError(f"line {gap.node.span.line} may access {region.name}: {gap.reason}")
    if any(access.mode == "atomic" or access.type.is_volatile for access in accesses) or region.element.is_volatile:
        raise UnstageableError(f"`{region.name}` is volatile or updated by atomics, so a staged copy could go stale")
    for access in accesses:
        headers = (part.span for loop in access.context.loops for part in loop.node.children[1:3])
        if any(span.start <= access.node.span.start < span.end for span in headers):
            raise UnstageableError(f"`{region.name}` is used in a loop's test or step on {access.node.span.where}")
        if any(
            node.op in ("/", "%", ">>") and unwrapped(node.operands[0]) != node.operands[0]
            for node in nodes(access.offset)
        ):
            raise UnstageableError(
                f"the index of `{region.name}` divides an unsigned number that may wrap around; use a signed type"
            )
    stored = {(access.offset, access.unit) for access in accesses if access.mode == "write"}
    if stored and any((access.offset, access.unit) not in stored for access in accesses):
        raise UnstageableError(f"a {trace.words.item} may write an element of `{region.name}` that another one reads")


def _sites(array: Array, accesses: list[MemoryAccess], bind: Binding, common: tuple[Expr, ...]) -> list[AccessSite]:
    modes = {source_access.mode for source_access in accesses}
    mode: Mode = "update" if len(modes) > 1 else "write" if "write" in modes else "read"
    sites = []
    for source_access in accesses:
        loops = source_access.context.loops
        guard = bind.guard(source_access.context.guard, loops)
        if guard is None and mode == "read":
            continue  # it does not run at the sizes that are planned for, and stays as it is
        known = tuple(test for test in guard or () if not has_unknown(test))
        is_certain = known == guard and not any(loop.is_cut_short or loop in bind.estimated for loop in loops)
        if mode != "read" and not is_certain:
            raise UnstageableError(
                f"the store on {source_access.node.span.where} is conditional, or in a loop that can end early"
            )
        nest = tuple(filter(None, map(bind.loops.get, loops)))
        for index in indices_of(source_access, bind(source_access.offset), array.element, bind.sizes):
            own = all_of(test for test in known if test not in common)
            access = Access(array, _described(index, source_access, array, bind), mode, nest, own)
            sites.append(AccessSite(source_access, access, index, known, is_certain))
    if not sites:
        raise UnstageableError("it is never read at these sizes; give the real ones with --arg")
    return _with_one_border(sites, bind) if mode == "read" else sites


def _described(index: Expr, access: MemoryAccess, array: Array, bind: Binding) -> Expr:
    for loop in access.context.loops:
        if loop in bind.estimated and loop.name in index.names:
            raise UnstageableError(
                f"the loop on {loop.node.span.where} has no trip count that is known before it starts"
            )
    if not has_unknown(index) and bind.reach(index):
        return index
    table = table_index(index, access, array.element.bytes, bind, is_scattered=True) if access.mode == "read" else None
    if table is None:
        raise UnstageableError(f"on {access.node.span.where}, {why_not_followed(index, bind.trace)[0]}")
    return substitute(table, {OPEN_DRAW: ZERO})


def _with_one_border(sites: list[AccessSite], bind: Binding) -> list[AccessSite]:
    constants = {size: const(own.constant) for size, own in bind.trace.sizes.items() if own.constant is not None}

    def holds(number: int, margin: Expr) -> bool:
        known = (substitute(own, constants) for own in map(slack, sites[number].guard) if own)
        return Prover(known).is_natural(simplify(substitute(margin, constants)))

    if any(site.index != site.access.index for site in sites):
        return sites
    indices = with_one_border([site.index for site in sites], bind.sizes, holds)
    return [
        site._replace(access=site.access._replace(index=index), index=index)
        for site, index in zip(sites, indices, strict=True)
    ]
