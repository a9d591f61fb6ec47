"""The proof of a padded kernel. For any launch and any arguments at which the original stays within its arrays:

1. It does just what the original does, but for the addresses of its accesses to the padded arrays.
2. Each such access moves by the padding of the rows before it, which is an injective function of its old address.
3. It lies within one row and keeps its alignment, so its bytes stay together. The new array holds all the rows.
4. The kernel's declared local memory fits the device.

A column is not taken to stay within its row: C says that it must, but `t[0][i]` works. A group's size counts only where
the kernel requires it. The proof does not check local memory that the host sizes, that the terms of a changed subscript
fit in an `int` when their sum does, or a template's other instances, whose tests give them no padding.
"""

from collections.abc import Iterator, Sequence

from aristotle.frontend.syntax.reaching import reached_from
from aristotle.ir.tree import Node, Variable, walk
from aristotle.transform.proofs import terms
from aristotle.transform.proofs.alignment import Alignment, Located, fail
from aristotle.transform.proofs.comparison import Comparison, Parsed
from aristotle.transform.proofs.events import Effect, Touch
from aristotle.transform.proofs.solver import UnprovedError
from aristotle.transform.proofs.terms import TRUE, ZERO, Substitution, Term, at_most, equal, every, floor_division
from aristotle.transform.steps.padding import Padding

# Each adds premises to every question about a subscript.
_MOST_WITNESSES = 16


class RowError(UnprovedError):
    """Some accesses may not go to their old row and column."""

    def __init__(self, name: str, accesses: Sequence[Node]) -> None:
        super().__init__(f"{accesses[0].span.where}: this access to `{name}` may run past the end of its row")
        self.accesses = accesses  # in the original


def prove_padding(original: Parsed, rewrite: Parsed, paddings: Sequence[Padding], local_limit_bytes: int) -> None:
    """Raises RefusalError with the obligation that was not proved."""
    both, declared = Comparison(original, rewrite), _local_variables(rewrite)
    if sum(variable.type.bytes for variable in declared) > local_limit_bytes:
        raise UnprovedError(f"the kernel would declare more than {local_limit_bytes:,} bytes")
    sizes = {(variable.name, variable.type.bytes) for variable in _local_variables(original)}
    arrays: dict[Term, Padding] = {}
    for padding in paddings:
        name, type_ = padding.array.name, padding.array.type
        if [own.type.bytes for own in declared if own.name == name] != [type_.bytes + padding.added_bytes]:
            raise UnprovedError(f"`{name}` does not have the size of its padded rows")
        sizes.add((name, type_.bytes + padding.added_bytes))
        allocations = both.symbols.allocations.items()
        arrays |= {base: padding for base, own in allocations if (own.name, own.storage) == (name, "local")}
    if not {(variable.name, variable.type.bytes) for variable in declared} <= sizes:
        raise UnprovedError("an array that is not padded has another size")
    sides = zip(both.symbols.group_sizes, original[1].required_group or (), strict=False)
    required = every(*(equal(size, side) for size, side in sides))
    alignment = both.aligned(required, is_redirected=lambda address: both.symbols.base_of(address) in arrays)
    for at in alignment.located:
        operands = at.event.operands if isinstance(at.event, Effect) else ()
        others = [at.value, at.condition, *map(alignment.term, operands)]
        base = both.symbols.base_of(at.address)
        others += [at.address - base, at.original_address - base] if base in arrays and base else [at.address]
        if any(not term.symbols.isdisjoint(arrays) for term in others):
            fail(at.event, "the address of a padded array escapes")
        if isinstance(at.event, Effect) and not at.original:
            fail(at.event, "the original has no such barrier")
    for base, padding in arrays.items():
        _check_rows(alignment, base, padding)


def _local_variables(parsed: Parsed) -> list[Variable]:
    unit, entry = parsed
    reached = reached_from(entry.function, unit)
    roots = (entry.function.body, *(function.body for function in reached.functions), *reached.globals)
    variables = (part.variable for root in roots for part in walk(root) if part.kind == "declare")
    return [variable for variable in variables if variable and variable.storage == "local"]


def _check_rows(alignment: Alignment, base: Term, padding: Padding) -> None:
    uses = [at for at in alignment.located if alignment.symbols.base_of(at.address) is base]
    row_bytes, pad_bytes = (count * padding.element_bytes for count in (padding.pitch, padding.pad))
    stray = []
    for at in uses:
        assert isinstance(at.event, Touch) and at.original
        if pad_bytes % at.event.alignment:
            fail(at.event, "this access would lose its alignment")
        old = at.original_address - base
        row, column = (floor_division(op, old, terms.constant(row_bytes)) for op in ("div", "mod"))
        is_moved = equal(terms.wrap(at.address - base - old - row * pad_bytes, 0, 2**64), 0)
        goal = every(is_moved, at_most(column + at.event.type.bytes, row_bytes))
        premise = every(at.condition, _is_inside(at, base, padding))
        if not alignment.holds(premise, goal):
            others = (
                fact for other in uses[:_MOST_WITNESSES] for fact in _shown_by(alignment, other, at, base, padding)
            )
            if not alignment.holds(every(premise, *others), goal):
                stray.append(at.original.node)
    if stray:
        raise RowError(padding.array.name, stray)


def _is_inside(at: Located, base: Term, padding: Padding) -> Term:
    assert isinstance(at.event, Touch)
    old = at.original_address - base
    return every(at_most(0, old), at_most(old + at.event.type.bytes, padding.array.type.bytes))


def _shown_by(alignment: Alignment, other: Located, at: Located, base: Term, padding: Padding) -> Iterator[Term]:
    """That the work-item's other access is inside the array too. So `t[x][y]` bounds the column of `t[y][x]`."""
    fact = terms.implies(other.condition, _is_inside(other, base, padding))
    shared = next((n for n, (a, b) in enumerate(zip(other.loops, at.loops, strict=False)) if a is not b), None)
    apart = other.loops[len(at.loops) if shared is None else shared :]
    if not apart:
        yield fact
        return
    loop = apart[0].loop
    trips = alignment.induction.trips(loop)
    if len(apart) == 1 and trips and fact.symbols.isdisjoint(loop.made - {loop.count}):
        for count in (ZERO, *(running.loop.count for running in at.loops[-1:])):
            runs = every(alignment.simple(loop.condition), at_most(count + 1, trips)) if count is not ZERO else TRUE
            yield terms.implies(runs, Substitution({loop.count: count})(fact))
