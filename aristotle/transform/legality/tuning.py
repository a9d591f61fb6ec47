"""Tuning a user's kernel: new ids, several outputs for each work-item, wide accesses and tiles.

    if (tuned) {                        // the launch is as planned, and this patch of the grid is interior
        if (!works) return;             // at the caller's launch, most groups are spare
        ...                             // the jammed copy, with no bounds checks
        return;
    }
    if (shrunk) { ...; return; }        // with a free launch: a border group does its outputs in turn
    ...                                 // the original

Where indices are clamped, a patch that passes the bounds checks and is not interior runs a second jammed copy.
`proofs/tuning.py` has the obligations.
"""

from collections.abc import Callable, Mapping, Sequence
from math import prod
from typing import NamedTuple

from aristotle.frontend.source.analysis import Analysis
from aristotle.frontend.source.launch_limits import MOST_BLOCK_THREADS
from aristotle.frontend.syntax.reaching import reached_from
from aristotle.ir import build
from aristotle.ir.description import shape_text
from aristotle.ir.evaluate import evaluate
from aristotle.ir.expr import GLOBAL_IDS, GROUP_IDS, LOCAL_IDS, Expr, name
from aristotle.ir.trace import Decision
from aristotle.ir.tree import BOOL, KernelEntry, Node, walk
from aristotle.ir.tuning import LARGEST_ROOMY_GROUP, MANY_OUTPUTS, MOST_UNROLLED, Tuning
from aristotle.ir.vocabulary import as_code
from aristotle.transform.legality import whitelist
from aristotle.transform.legality.alignment import Multiple, claims, multiples
from aristotle.transform.legality.holding import held_elements
from aristotle.transform.legality.interior import settle_decisions
from aristotle.transform.legality.launch import ORIGINS
from aristotle.transform.legality.patches import BORDER_IDS, SHIFTS, TURN, WORKS, PatchFrame
from aristotle.transform.legality.shifting import OWN, Shifting
from aristotle.transform.legality.shrinking import FreeLaunch, free_launch, labelled
from aristotle.transform.legality.staging import SourceStaging
from aristotle.transform.plan.plan import NAIVE, Plan
from aristotle.transform.plan.tuned import tuned_plan
from aristotle.transform.proofs.certificates import StagingCertificate, TuningCertificate
from aristotle.transform.refusals import RefusalError, refuse
from aristotle.transform.steps.effects import COMMUNICATING_CALL, changed_in, is_store
from aristotle.transform.steps.holding import HeldElement
from aristotle.transform.steps.jamming import Jamming
from aristotle.transform.steps.predication import Predication
from aristotle.transform.steps.remapping import is_launch_name, launch_use, remapped
from aristotle.transform.steps.staging import Staging, stage
from aristotle.transform.steps.versioning import can_be_copied
from aristotle.transform.steps.whole_ids import uses_id_parts, with_whole_ids

_MOST_OUTPUTS = 128
_INSIDE = "#inside"
_MOST_PARTLY_UNROLLED = 16  # outputs


class TunedKernel(NamedTuple):
    entry: KernelEntry
    plan: Plan
    certificate: TuningCertificate
    assumed: tuple[str, ...]
    launch: FreeLaunch | None  # if it is not the caller's


def check_tunable(analysis: Analysis) -> None:
    """Raises RefusalError unless the work-items are independent, and told apart by their global ids alone."""
    whitelist.check_kernel(analysis)
    whitelist.check_group(analysis)
    function, words, kernel = analysis.entry.function, analysis.words, analysis.reading.kernel
    helpers = [other.body for other in reached_from(function, analysis.unit).functions]
    for part in (part for body in (function.body, *helpers) for part in walk(body)):
        is_call = part.kind == "call" and not part.value and COMMUNICATING_CALL.search(part.text)
        is_local = part.variable and "local" in (part.variable.storage, part.type.inner and part.type.inner.storage)
        if is_call or is_local or part.kind == "asm" or part.type.is_volatile:
            refuse(part, f"{words.item}s may communicate here, so they keep their {words.group}")
    for part in (part for body in helpers for part in walk(body) if is_launch_name(part)):
        refuse(part, f"a helper asks for the {words.item}'s place; pass that as an argument")
    _check_ids(function.body)
    if not can_be_copied(function.body):
        raise RefusalError("the kernel has a label, a static variable or a type of its own, so it cannot be copied")
    if kernel is None:
        raise RefusalError("none of its accesses can be followed")
    if analysis.reading.simplifications.unfoldings:
        raise RefusalError("it splits a flat id into rows and columns; launch it in two dimensions")
    if any(not access.index.names.isdisjoint(LOCAL_IDS + GROUP_IDS) for access in kernel.accesses):
        raise RefusalError(f"its indices depend on the {words.group}, and not on the global id alone")
    if any(not expr.names.isdisjoint(LOCAL_IDS + GROUP_IDS) for expr in kernel.expressions):
        raise RefusalError(f"a condition or a loop's length differs between the {words.item}s of a {words.group}")


def _check_ids(node: Node) -> None:
    if is_launch_name(node) and not launch_use(node):
        refuse(node, "Aristotle cannot tell which id or size of the launch this is")
    for child in () if launch_use(node) else node.children:
        _check_ids(child)


def tune_kernel(analysis: Analysis, tuning: Tuning, local_limit_bytes: int) -> TunedKernel:
    """Raises RefusalError with the reason."""
    check_tunable(analysis)
    _check_shapes(analysis, tuning)
    kernel = analysis.reading.kernel
    assert kernel
    for array in (array for array in tuning.stage if array not in analysis.reading.regions):
        raise RefusalError(f"`{array}` has no accesses that can be analysed at these sizes")
    plan = tuned_plan(kernel, tuning, local_limit_bytes)
    return _SourceTuning(analysis, tuning, plan, PatchFrame(analysis, kernel, tuning)).tuned()


def _check_shapes(analysis: Analysis, tuning: Tuning) -> None:
    facts, words, entry = analysis.facts, analysis.words, analysis.entry
    if tuning.output_count > _MOST_OUTPUTS or any(
        each % run for each, run in zip(tuning.outputs, tuning.runs, strict=True)
    ):
        raise RefusalError(f"a {words.item} has at most {_MOST_OUTPUTS} outputs, in whole runs")
    if any(side > 1 and items == 1 for side, items in zip(tuning.covered, facts.grid, strict=True)):
        raise RefusalError("the launch does not have that dimension")
    if not tuning.is_free and tuning.items != prod(facts.group):
        raise RefusalError(f"at the caller's launch a {words.group} keeps its {prod(facts.group)} {words.item}s")
    if tuning.items > (entry.most_group_items or MOST_BLOCK_THREADS):
        raise RefusalError(f"{analysis.name} cannot have a {words.group} of {tuning.items} {words.item}s")
    if tuning.jams_edges and (tuning.is_held or tuning.shifted):
        raise RefusalError("a patch near an edge can neither hold sums nor move back")
    if tuning.stage and tuning.patch(facts.group) != tuning.covered:
        raise RefusalError(f"a tile must cover whole {words.group}s of the caller's launch")


def _changes_by_reference(node: Node) -> bool:
    """The parser gives it an address that the text does not take."""
    addresses = (
        part for part in node.children if (part.kind, part.text) == ("unary", "&") and not build.is_added(part)
    )
    return node.kind == "call" and any(part.span == part.children[0].span for part in addresses)


def _is_bounds_check(decision: Decision) -> bool:
    is_outermost = decision.node.kind == "if" and not decision.context.loops
    return is_outermost and any(part.kind == "return" or is_store(part) for part in walk(decision.node))


class _SourceTuning:
    def __init__(self, analysis: Analysis, tuning: Tuning, plan: Plan, frame: PatchFrame) -> None:
        self.analysis, self.tuning, self.plan, self.frame = analysis, tuning, plan, frame
        self.staging = SourceStaging(analysis, plan, frame, flag="#tuned")
        self.scope = self.staging.scope
        self.jamming = Jamming(self.scope, tuning.output_count)
        self.body = analysis.entry.function.body

    def tuned(self) -> TunedKernel:
        analysis, tuning, frame, scope, source = self.analysis, self.tuning, self.frame, self.scope, self.staging
        launch = free_launch(analysis, frame, source.sites) if tuning.is_free else None
        shifting = self.shifting(launch) if tuning.shifted else None
        bounds_checks = filter(_is_bounds_check, analysis.trace.decisions) if tuning.jams_edges else ()
        at_edges = settle_decisions(list(bounds_checks), source.sites, source.conditions)
        weaker = (_INSIDE, source.conditions.tests()) if tuning.jams_edges else None
        settled = settle_decisions(analysis.trace.decisions, source.sites, source.conditions)
        held = held_elements(source) if tuning.is_held else []
        staging, separations = source.prepared(None, settled)
        pocl_barrier = [build.barrier(staging.may_alias)] if frame.is_opencl else []
        predication = Predication(scope, pocl_barrier)
        fill, fast = stage(self.body, staging._replace(pragmas=self.pragmas(), held=held), predication)
        self.jamming.held += [element.variable.name for element in held]
        limits = [node for nodes in source.fills.limits.values() for node in nodes]
        own = [shifting.ownership()] if shifting else []
        fast = shifting.with_own_loads(fast) if shifting else fast
        local_ids = self.declared(frame.local_ids(name("#o")))
        jammed = self.jamming.jammed([*local_ids, *own, *self.as_jammed(fast)])
        closing = pocl_barrier if self.plan.tiles else []
        if closing and (early := next((part for node in jammed for part in walk(node) if part.kind == "return"), None)):
            refuse(build.parsed(early), "some work-items leave here, and would miss the barrier that ends a tile's use")
        edge = self.edge(staging._replace(settled=at_edges)) if weaker else []
        aligned = multiples(analysis, tuning) if tuning.is_wide else []
        passed, claimed = claims(aligned, scope, frame.is_opencl)
        shrinking, border = self.shrunk(launch) if launch else ([], [])
        firsts = self.declared(frame.first_ids())
        places = staging.copies.places(frame.item) if self.plan.tiles or "#item" in scope.used else []
        sharing = frame.sharing_out(scope)
        certificate = self.certificate(source.certificate(staging.copies, predication), aligned, launch, held)
        for axis in (axis for axis in range(3) if ORIGINS[axis] in scope.used):
            source.prologue.magnitudes.add(name(ORIGINS[axis]) + frame.group[axis], {})
        *ids, note, flag = source.prologue.statements(
            separations, source.all_sites(), [m.test for m in aligned], weaker
        )
        if border or weaker:
            fails = "is not inside" if weaker else "fails any of these tests"
            does = "does its outputs in turn" if border else "runs the original code"
            note = build.comment(f"A {analysis.words.group} that {fails} {does}.")
        leave = build.statement("return")
        interior = [*claimed, *limits, *fill, *jammed, *closing, leave]
        if weaker:
            interior = [build.branch(source.prologue.flag, interior), *edge, leave]
        outer = scope.value(name(_INSIDE)) if weaker else source.prologue.flag
        top = [
            *map(build.comment, self.summary(launch)),
            *(build.declare(staging.copies.tile(tile)) for tile in self.plan.tiles),
            *(shifting.distances() if shifting else []),
            *(*ids, *shrinking, note, flag, *passed),
            build.branch(outer, [*sharing, *places, *firsts, *interior]),
            *(*border, build.BLANK_LINE),
        ]
        entry = self.with_bounds(build.revised(self.body, [*top, *self.body.children]))
        needs = (
            f"`{parameter.name}` is a multiple of {of}" for parameter, of in aligned if parameter.type.kind == "int"
        )
        return TunedKernel(entry, self.plan, certificate, (*source.fills.assumed, *needs), launch)

    def edge(self, staging: Staging) -> list[Node]:
        """Jammed, with its clamps and without tiles."""
        plain = Staging(staging.kernel, NAIVE, staging.copies, {}, {}, pragmas=self.pragmas(), settled=staging.settled)
        body = stage(self.body, plain, Predication(self.scope, []))[1]
        jamming, ids = Jamming(self.scope, self.tuning.output_count), self.declared(self.frame.local_ids(name("#o")))
        statements = jamming.jammed([*ids, *self.as_jammed(body)])
        self.jamming.held += jamming.held
        return [build.comment("Near an edge, the indices keep their clamps."), *statements]

    def shifting(self, launch: FreeLaunch | None) -> Shifting:
        frame, scope = self.frame, self.scope
        shifting = Shifting(self.analysis, frame, scope, launch.extents if launch else {})
        for axis in self.tuning.shifted:
            planned = evaluate(shifting.extents[axis], frame.facts.sizes)
            frame.shifts[axis] = scope.value(name(SHIFTS[axis])), int(planned)
        self.staging.conditions.values = frame.sampled_values()
        self.staging.overlaps.add_repeated()
        self.jamming.finish = shifting.with_own_stores
        return shifting

    def declared(self, ids: Mapping[str, Expr]) -> list[Node]:
        return [self.scope.declare(key, value) for key, value in ids.items()]

    def interior_id(self, axis: int) -> Node:
        return self.scope.value(self.frame.local(name(GLOBAL_IDS[axis])))

    def border_id(self, axis: int) -> Node:
        """In 64 bits, since no test of its range can be afforded: nothing else would do this work."""
        side, number = self.frame.group[axis], build.cast(self.frame.number(axis), build.ULONG)
        if side == 1:
            return number
        return build.binary(
            "+", build.binary("*", number, build.integer(side)), self.scope.value(name(BORDER_IDS[axis]))
        )

    def as_jammed(self, body: Node) -> list[Node]:
        sizes, words = self.analysis.trace.sizes.values(), self.analysis.words
        constants = {size.label: size.constant for size in sizes if size.constant is not None}
        body = with_whole_ids(body, self.interior_id, self.frame.given, constants)
        if self.tuning.output_count > 1:
            if uses_id_parts(body):
                raise RefusalError(f"it keeps the {words.group}'s id and the {words.item}'s apart; add them up first")
            for call in filter(_changes_by_reference, walk(body)):
                refuse(call, "this library function changes a variable by reference, so it serves one output only")
        return self.as_another(body, self.interior_id)

    def as_another(self, body: Node, global_id: Callable[[int], Node]) -> list[Node]:
        """Its statements, with an output's ids, and with a copy of each parameter that they change."""
        scope, changed = self.scope, changed_in(body)
        parameters = [parameter for parameter in self.analysis.entry.function.parameters if parameter.key in changed]
        own = {
            parameter.key: scope.variable(f"{parameter.name}#own", parameter.type._replace(is_restrict=False))
            for parameter in parameters
        }

        self.jamming.held += [variable.name for variable in own.values()]

        def copied(node: Node) -> Node | None:
            return build.use(own[node.variable.key]) if node.variable and node.variable.key in own else None

        body = remapped(build.replaced(body, copied), global_id, self.frame.given)
        return [*(build.declare(own[parameter.key], build.use(parameter)) for parameter in parameters), *body.children]

    def pragmas(self) -> dict[int, str]:
        """A window is unrolled whole, so that its outputs share their loads."""
        source, count, found = self.staging, self.tuning.output_count, {}
        loops = self.analysis.trace.loops
        nests = dict.fromkeys(event.context.loops for event in self.analysis.trace.events)
        for loop in (loop for loop in loops if source.loops.may_unroll(loop)):
            inside = [nest[nest.index(loop) :] for nest in nests if loop in nest]
            is_fixed = all(source.loops.has_fixed_length(inner) for nest in inside for inner in nest)
            if is_fixed and max(map(source.sites.bind.repeats, inside)) * count <= MOST_UNROLLED:
                found[id(loop.node)] = "unroll"
            elif all(len(nest) == 1 for nest in inside) and count <= _MOST_PARTLY_UNROLLED:
                found[id(loop.node)] = f"unroll {self.tuning.unrolled}"
        return found

    def shrunk(self, launch: FreeLaunch) -> tuple[list[Node], list[Node]]:
        """The flag for the new launch, and what a border group of it does."""
        frame, scope = self.frame, self.scope
        flag = scope.declare("#shrunk", build.every(launch.tests), build.constant(BOOL))
        frame.launch_tests = [scope.value(name("#shrunk"))]
        ids = self.declared(frame.border_ids(name("#o")))
        each = self.jamming.in_turn([*ids, *self.as_another(self.body, self.border_id)])
        return [flag], [build.branch(frame.launch_tests[0], [*each, build.statement("return")])]

    def summary(self, launch: FreeLaunch | None) -> list[str]:
        words, tuning = self.analysis.words, self.tuning
        does = [f"{words.item}s run along y"] if tuning.is_swapped else []
        does += [f"{shape_text(tuning.outputs)} outputs for each {words.item}"] if tuning.output_count > 1 else []
        does += ["sums in registers"] if tuning.is_held else []
        does += [f"{as_code(tuning.stage)} in {words.local_memory}"] if tuning.stage else []
        lines = [f"Tuned for {words.groups_of(shape_text(self.frame.sides))}: {'; '.join(does) or 'reshaped'}."]
        if launch:
            lines.append(f"{launch.rule}.")
        return [*lines, *(f"{fact}." for fact in self.staging.fills.assumed)]

    def with_bounds(self, body: Node) -> KernelEntry:
        """The jammed copy's registers must not keep the kernel from starting where it did."""
        entry, frame = self.analysis.entry, self.frame
        most = max(prod(frame.sides), prod(frame.given)) if self.tuning.is_free else MOST_BLOCK_THREADS
        # With 64 outputs a product takes 130 registers, and is 1.6 times as fast when it is held to 128.
        is_crowded = self.tuning.output_count >= MANY_OUTPUTS and most < LARGEST_ROOMY_GROUP
        return entry._replace(
            function=entry.function._replace(body=body),
            hinted_group=entry.hinted_group or (None if entry.required_group else frame.sides),
            most_group_items=entry.most_group_items or most,
            least_groups=LARGEST_ROOMY_GROUP // most if is_crowded else None,
        )

    def certificate(
        self,
        staging: StagingCertificate,
        aligned: Sequence[Multiple],
        launch: FreeLaunch | None,
        held: Sequence[HeldElement],
    ) -> TuningCertificate:
        def named(key: str) -> str:
            return self.scope.variable(key).name

        return TuningCertificate(
            staging._replace(flags=staging.flags.union(self.jamming.held)),
            self.frame.given,
            self.frame.sides,
            self.frame.group,
            tuple(self.frame.axes),
            self.tuning.output_count,
            self.jamming.counter.name,
            tuple(map(named, LOCAL_IDS)),
            tuple(map(named, BORDER_IDS)),
            named(TURN),
            named(WORKS),
            named("#shrunk") if launch else None,
            {axis: labelled(end, self.analysis.trace) for axis, end in launch.extents.items()} if launch else {},
            {parameter.name: of for parameter, of in aligned if parameter.type.kind == "pointer"},
            tuple(held),
            {axis: named(SHIFTS[axis]) for axis in self.tuning.shifted},
            named(OWN),
            named(_INSIDE) if self.tuning.jams_edges else None,
        )
