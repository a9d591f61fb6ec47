"""Finding the kernels among a unit's declarations, those that did not parse too."""

from collections.abc import Iterator

from aristotle.frontend.syntax import internals, kinds, libclang
from aristotle.frontend.syntax.diagnostics import Diagnostics
from aristotle.frontend.syntax.libclang import Cursor
from aristotle.ir.tree import VOID, Function, KernelEntry, Node, Problem, Span

SCOPES = (kinds.NAMESPACE, kinds.LINKAGE, kinds.UNEXPOSED_DECLARATION)
NOT_NAMES = (b"__attribute__", b"__launch_bounds__", b"__cluster_dims__", b"__maxnreg__")
SIGNATURE_BYTES = 4000


def outermost_declarations(scope: Cursor) -> Iterator[Cursor]:
    """Those in namespaces too, but none of the preludes'."""
    for child in libclang.children(scope):
        if libclang.is_built_in(child):
            continue
        if child.kind in SCOPES:
            yield from outermost_declarations(child)
        else:
            yield child


def attributes(function: Cursor) -> dict[str, Cursor]:
    found = [child for child in libclang.children(function) if child.kind >= kinds.UNEXPOSED_ATTRIBUTE]
    return {internals.attribute_name(attribute): attribute for attribute in found}


def is_kernel(declaration: Cursor) -> bool:
    """Whether it defines a kernel or a template for kernels."""
    return (
        declaration.kind in (kinds.FUNCTION, kinds.FUNCTION_TEMPLATE)
        and bool(libclang.is_definition(declaration))
        and not {"kernel", "global"}.isdisjoint(attributes(declaration))
    )


def entry(cursor: Cursor, function: Function, assumed: tuple[str, ...] = ()) -> KernelEntry:
    known = attributes(cursor)
    required, hinted, bound = (known.get(n) for n in ("reqd_work_group_size", "work_group_size_hint", "launch_bounds"))
    return KernelEntry(
        function,
        required_group=None if required is None else internals.group_sizes(required),
        hinted_group=None if hinted is None else internals.group_sizes(hinted),
        most_group_items=None if bound is None else internals.launch_bound(bound),
        assumed=assumed,
    )


def unreadable(name: str, span: Span, name_span: Span, problem: Problem) -> KernelEntry:
    return KernelEntry(Function(name, span, name_span, (), Node("block", span, VOID), problem=problem))


def lost_kernel(mark: Span, diagnostics: Diagnostics) -> KernelEntry | None:
    """The kernel after a `__kernel` or `__global__` from which clang made none, unless it is only declared there."""
    places = diagnostics.places
    file = next(file for file, path in places.paths.items() if file and path == mark.path)
    tokens = places.tokens(file, mark.start, mark.start + SIGNATURE_BYTES)
    name, depth, end = tokens[0], 0, mark.start
    for index, (_, end, text) in enumerate(tokens):  # noqa: B007
        if text == b"{" or (text == b";" and not depth):
            break
        if text == b"(" and not depth and index and tokens[index - 1][2] not in NOT_NAMES:
            name = tokens[index - 1]
        depth += (text == b"(") - (text == b")")
    span = mark._replace(end=end)
    problem = diagnostics.first_within(span)
    if text == b";" and not depth:
        return None
    earlier = [error for error in diagnostics.errors if error.span.path == mark.path and error.span.start < mark.start]
    problem = problem or (earlier[-1] if earlier else diagnostics.errors[0])
    return unreadable(name[2].decode(errors="replace"), span, places.at(places.location(file, name[0])), problem)
