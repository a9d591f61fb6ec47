"""A kernel and its rewrite, both executed on the same symbols, and what every step must show of them."""

from collections.abc import Callable, Collection, Iterator, Mapping

from aristotle.frontend.syntax.reaching import reached_from
from aristotle.frontend.syntax.soundness import first_problem
from aristotle.ir.logic import OPPOSITES
from aristotle.ir.tree import KernelEntry, Node, TranslationUnit, walk
from aristotle.transform.proofs import terms
from aristotle.transform.proofs.alignment import Alignment, fail
from aristotle.transform.proofs.arithmetic import tag
from aristotle.transform.proofs.enumeration import Enumeration
from aristotle.transform.proofs.events import Demand, Symbols, Viewpoint
from aristotle.transform.proofs.execution import execute
from aristotle.transform.proofs.facts import Facts
from aristotle.transform.proofs.induction import Induction
from aristotle.transform.proofs.solver import Solver, UnprovedError
from aristotle.transform.proofs.state import Additions
from aristotle.transform.proofs.terms import TRUE, Substitution, Term, at_most, every

Parsed = tuple[TranslationUnit, KernelEntry]


class Comparison:
    def __init__(
        self,
        original: Parsed,
        rewrite: Parsed,
        stand_ins: Mapping[str, Term] = {},
        coordinates: Collection[Term] = (),
        flags: Collection[str] = (),
        launches: tuple[Symbols, Viewpoint, Viewpoint] | None = None,
    ) -> None:
        """`stand_ins` are symbols for added variables. `flags` are added variables that hold the user's values.

        `launches` says which work-item each of the two runs as, where that differs.
        """
        if problem := first_problem(rewrite[1], rewrite[0]):
            raise UnprovedError(f"the rewrite does not compile ({problem.message})")
        before, after = original[1].function, rewrite[1].function
        signatures = [[(part.name, tag(part.type)) for part in side.parameters] for side in (before, after)]
        if signatures[0] != signatures[1] or original[1].required_group != rewrite[1].required_group:
            raise UnprovedError("the rewrite has another signature")
        self.symbols, self.solver = launches[0] if launches else Symbols(), Solver()
        old, new = launches[1:] if launches else (self.symbols.viewpoint,) * 2
        self.added = {node.variable.name for node in walk(after.body) if node.variable} - _names(original)
        arithmetic = set(_added_arithmetic(before.body, after.body, self.added - set(flags)))
        self.symbols.viewpoint = new
        self.rewrite = execute(*rewrite, self.symbols, Additions(self.added, stand_ins, coordinates, arithmetic))
        self.symbols.viewpoint = old
        self.original = execute(*original, self.symbols)
        ids = zip(self.symbols.local_ids, self.symbols.group_sizes, strict=True)
        self.launch = every(*(at_most(id_ + 1, side) for id_, side in ids))

    def aligned(
        self,
        premise: Term = TRUE,
        values: Mapping[Term, Term] = {},
        chunk_counters: Collection[str] = (),
        is_redirected: Callable[[Term], bool] = lambda _: False,
    ) -> Alignment:
        """Where the premise holds and the stand-ins have these values. Added arithmetic is also shown to be defined."""
        facts = Facts().given(premise).given(self.launch)
        term = Substitution(values, is_transitive=True)
        Induction(term, facts, self.solver).bind_all(self.original.events)
        alignment = Alignment(self.symbols, self.solver, facts, term, self.added, chunk_counters, is_redirected)
        alignment.align(self.original.events, self.rewrite.events)
        _check_demands(alignment)
        return alignment


def _check_demands(alignment: Alignment) -> None:
    enumeration = Enumeration(alignment)
    goals: dict[Term, list[tuple[Term, Demand]]] = {}
    for at in alignment.located:
        if isinstance(at.event, Demand):
            premise = every(
                at.premise, enumeration.of(at).box if at.event.coordinates.keys() & at.value.symbols else TRUE
            )
            goals.setdefault(premise, []).append((at.value, at.event))
    for premise, listed in goals.items():
        if not alignment.holds(premise, terms.every(*(goal for goal, _ in listed))):
            for goal, demand in listed:
                if not alignment.holds(premise, goal):
                    fail(demand, "this may divide by zero" if demand.is_division else "added arithmetic may overflow")


def _names(parsed: Parsed) -> set[str]:
    unit, entry = parsed
    reached = reached_from(entry.function, unit)
    functions = (entry.function, *reached.functions)
    nodes = (node for root in (*(function.body for function in functions), *reached.globals) for node in walk(root))
    parameters = (parameter.name for function in functions for parameter in function.parameters)
    return {node.variable.name for node in nodes if node.variable}.union(
        parameters, ("threadIdx", "blockIdx", "blockDim", "gridDim")
    )


def _added_arithmetic(before: Node, after: Node, added: Collection[str]) -> Iterator[int]:
    """The ids of the operations that the original does not have, or that work out an added variable.

    The user's own arithmetic may now also run for a work-item with no work, which never uses the result.
    """
    shapes: dict[object, int] = {}

    def shape(node: Node, found: dict[int, int]) -> int:
        label = node.variable.name if node.variable else node.value if node.kind == "int" else node.text
        key = (node.kind, label, *(shape(part, found) for part in node.children))
        found[id(node)] = shapes.setdefault(key, len(shapes))
        return found[id(node)]

    old: dict[int, int] = {}
    new: dict[int, int] = {}
    shape(before, old)
    known = len(shapes)
    shape(after, new)

    def mentions_added(node: Node) -> bool:
        """Other than in an access, since arithmetic on what a tile holds is the user's."""
        if node.variable:
            return node.variable.name in added
        return not (
            node.kind == "index" or (node.kind, node.text) == ("unary", "*") or node.text.startswith("vload")
        ) and any(map(mentions_added, node.children))

    for node in walk(after):
        is_own = node.kind == "declare" and node.variable and node.variable.name in added
        is_subscript = node.kind == "index" and any(map(mentions_added, node.children))
        is_own = is_own or (node.kind == "binary" and node.text in OPPOSITES and mentions_added(node))
        for part in walk(node) if is_own or is_subscript else [node]:
            if is_own or (new[id(part)] >= known and (is_subscript or mentions_added(part))):
                yield id(part)
